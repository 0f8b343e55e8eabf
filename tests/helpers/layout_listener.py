"""Stands in for rviz2: takes its arguments, listens as its layout says, and closes once every display has had data."""

import argparse
from pathlib import Path

import rclpy
import yaml
from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSProfile, ReliabilityPolicy
from rclpy.utilities import remove_ros_args
from sensor_msgs.msg import Image
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker

TYPES = {"rviz_default_plugins/Image": Image, "rviz_default_plugins/Marker": Marker}
POLICIES = {"durability": DurabilityPolicy, "history": HistoryPolicy, "reliability": ReliabilityPolicy}

parser = argparse.ArgumentParser()
parser.add_argument("-d", type=Path)
parser.add_argument("-f")
args = parser.parse_args(remove_ros_args()[1:])
rclpy.init()
node, frames, parents = rclpy.create_node("rviz"), {}, {}


def take_transforms(message):
    parents.update({link.child_frame_id: link.header.frame_id for link in message.transforms})


def root_of(frame):
    return root_of(parents[frame]) if frame in parents else frame


def subscribe(name, kind, topic):
    def take(data):
        frames[name] = data[16 : data.index(0, 16)].decode()  # the header's frame, without reading a whole mesh

    policies = {
        key: policy[topic[f"{key.title()} Policy"].upper().replace(" ", "_")] for key, policy in POLICIES.items()
    }
    node.create_subscription(kind, topic["Value"], take, QoSProfile(depth=topic["Depth"], **policies), raw=True)


latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
node.create_subscription(TFMessage, "/tf_static", take_transforms, latched)
displays = yaml.safe_load(args.d.read_text())["Visualization Manager"]["Displays"]
for display in displays:
    if display["Class"] == "rviz_default_plugins/TF":
        node.create_subscription(TFMessage, "/tf", take_transforms, 100)
        frames[display["Name"]] = "body_" + args.f.removesuffix("_camera_level")
    else:
        subscribe(display["Name"], TYPES[display["Class"]], display["Topic"])
while len(frames) < len(displays) or any(root_of(frame) != root_of(args.f) for frame in frames.values()):
    rclpy.spin_once(node)
print(f"the layout shows {', '.join(sorted(frames))}", flush=True)
