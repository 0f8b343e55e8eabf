"""The live graph. `ros2 launch biotuch capture.launch.py --show-args` lists its arguments."""

from biotuch.live.graph import capture_arguments
from biotuch.live.ros.launching import launch_description


def generate_launch_description():
    return launch_description(__file__, "capture", capture_arguments())
