"""A bag, played through the live graph: `ros2 launch biotuch replay.launch.py bag:=BAG`."""

from biotuch.live.graph import replay_arguments
from biotuch.live.ros.launching import launch_description


def generate_launch_description():
    return launch_description(__file__, "replay", replay_arguments())
