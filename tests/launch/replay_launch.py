"""A stored bag under `ros2 launch`. Run it with `launch_test tests/launch/replay_launch.py`."""

import os
import sys
import unittest
from pathlib import Path

import launch_testing
from ament_index_python.packages import get_package_share_path
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource

from launch import LaunchDescription

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "helpers"))
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ.setdefault("ROS_DOMAIN_ID", "49")

from biotuch_core.ros import topics
from live_graph import Probe, new_namespace

NAMESPACE = new_namespace()
BAG = Path(__file__).resolve().parents[1] / "data/bag_format_2"
ARGUMENTS = {"bag": str(BAG), "loop": "true", "rviz": "false", "viewer": "false"}


def generate_test_description():
    source = PythonLaunchDescriptionSource(str(get_package_share_path("biotuch") / "launch" / "replay.launch.py"))
    replay = IncludeLaunchDescription(source, launch_arguments=(ARGUMENTS | {"namespace": NAMESPACE}).items())
    return LaunchDescription([replay, launch_testing.actions.ReadyToTest()])


class TestRunning(unittest.TestCase):
    def test_the_bag_is_refined_and_its_prompt_is_shown(self):
        with Probe(NAMESPACE, (topics.REFINED, topics.PROMPT)) as probe:
            probe.wait_until_started()
            probe.wait_for_new(topics.REFINED, lambda body: body.touches)
            self.assertEqual(probe.messages(topics.PROMPT)[0].gesture, "nose")


@launch_testing.post_shutdown_test()
class TestStopped(unittest.TestCase):
    def test_every_node_exits_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
