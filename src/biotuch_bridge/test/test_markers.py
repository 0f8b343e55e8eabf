"""Markers and vertices, sent over real DDS."""

import os
import time
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

pytest.importorskip("rclpy")

import rclpy
from biotuch_body.model.axes import rotated
from biotuch_bridge.ros import topics
from biotuch_bridge.ros.markers import MeshMarker, cloud_cdr
from biotuch_bridge.ros.outputs import Outputs
from biotuch_bridge.ros.transforms import camera_transform
from biotuch_core.colours import AFTER
from biotuch_core.records import Body, Contact, ContactPatch, RefinedBody, Status, Touch
from biotuch_core.ros.node import BioTuchNode
from biotuch_core.ros.topics import write
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Vector3
from rclpy.executors import SingleThreadedExecutor
from rclpy.serialization import deserialize_message
from rclpy.signals import SignalHandlerOptions
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker

BODY = Body(np.random.default_rng(0).normal(0, 0.3, (55, 3)), np.array([0.1, 0.2, 2.0]), np.ones(10))
HEADER = write.header(1_234_567_890_123, "their_camera")
FREE = RefinedBody(0, BODY, Contact.FREE, Status.FREE)
TOUCHING = replace(FREE, touches=(Touch("left", "face", np.array([0.1, -0.2, 1.9]), 0.05, 0.0),))


def ordinary_marker(header, vertices, faces):
    red, green, blue = (np.array(AFTER) / 255).astype(np.float32).tolist()
    return Marker(
        header=header,
        ns="refined",
        type=Marker.TRIANGLE_LIST,
        scale=Vector3(x=1.0, y=1.0, z=1.0),
        color=ColorRGBA(r=red, g=green, b=blue, a=1.0),
        lifetime=Duration(sec=1),
        points=[Point(x=x, y=y, z=z) for x, y, z in vertices[faces.ravel()].tolist()],
    )


@pytest.fixture
def node():
    arguments = ["--ros-args", "-r", f"__ns:=/markers_{os.getpid()}"]
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    node = BioTuchNode("bridge")
    yield node
    node.destroy_node()
    rclpy.shutdown()


def arrival(node, topic, send):
    heard, executor, deadline = [], SingleThreadedExecutor(), time.monotonic() + 30
    subscription = node.create_subscription(topic.message_class, topic.name, heard.append, topic.qos)
    executor.add_node(node)
    while not heard:
        assert time.monotonic() < deadline
        send()
        executor.spin_once(0.1)
    node.destroy_subscription(subscription)
    return heard[0]


def test_nothing_is_built_until_someone_listens_and_then_it_equals_the_ordinary_message(node, model):
    watched = mock.Mock(wraps=model, faces=model.faces)
    outputs = Outputs(node, watched, 0.0)

    def send(refined=TOUCHING):
        outputs.publish(HEADER, refined)

    send()
    contacts = arrival(node, topics.CONTACT_POINTS, send)
    assert watched.mock_calls == []
    assert (contacts.type, contacts.points) == (Marker.SPHERE_LIST, [Point(x=0.1, y=-0.2, z=1.9)])
    assert arrival(node, topics.CONTACT_POINTS, lambda: send(FREE)).action == Marker.DELETE

    vertices = model.vertices(BODY)
    cloud = arrival(node, topics.VERTICES, send)
    assert (cloud.header, cloud.height, cloud.width, cloud.point_step) == (HEADER, 1, len(vertices), 12)
    assert [(field.name, field.offset) for field in cloud.fields] == [("x", 0), ("y", 4), ("z", 8)]
    assert bytes(cloud.data) == vertices.astype(np.float32).tobytes()
    is_equal = arrival(node, topics.MESH, send) == ordinary_marker(HEADER, vertices, model.faces)
    assert is_equal  # apart, or pytest would print both


def test_the_vertices_of_every_patch_are_marked_but_none_that_the_model_lacks(node, model):
    outputs = Outputs(node, model, 0.0)
    patches = (
        ContactPatch("left", "hand", "face", np.array([5, 900, -1])),
        ContactPatch("right", "forearm", "torso", np.array([900, 7000, 10**6])),
    )
    marker = arrival(node, topics.CONTACT_PATCHES, lambda: outputs.publish(HEADER, replace(TOUCHING, patches=patches)))
    assert (marker.header, marker.action) == (HEADER, Marker.ADD)
    assert [[point.x, point.y, point.z] for point in marker.points] == model.vertices(BODY)[[5, 900, 7000]].tolist()
    assert arrival(node, topics.CONTACT_PATCHES, lambda: outputs.publish(HEADER, FREE)).action == Marker.DELETE


@pytest.mark.parametrize("pitch_deg", [-20, 0, 30])
def test_a_person_stands_upright_in_the_level_frame_which_outlasts_them(node, model, pitch_deg):
    outputs, pose = Outputs(node, model, 0.0), np.zeros((55, 3))
    pose[0, 0] = np.pi
    optical_from_level = Rotation.from_euler("x", pitch_deg, degrees=True).as_matrix()
    seen = replace(FREE, body=rotated(model, Body(pose, BODY.trans, np.zeros(10)), optical_from_level))
    body, *_, level = arrival(node, topics.TF, lambda: outputs.publish(HEADER, seen)).transforms
    assert level.child_frame_id.endswith("_camera_level")
    assert level.header.frame_id == body.header.frame_id == level.child_frame_id.replace("_level", "_link")
    link_from_body, link_from_level = (
        Rotation.from_quat([getattr(frame.transform.rotation, axis) for axis in "xyzw"]) for frame in (body, level)
    )
    assert (link_from_level.inv() * link_from_body).as_matrix() == pytest.approx(np.diag([-1, -1, 1]), abs=1e-6)
    nobody = RefinedBody(0, None, Contact.FREE, Status.NO_PERSON)
    assert arrival(node, topics.TF, lambda: outputs.publish(HEADER, nobody)).transforms == [level]


@pytest.mark.parametrize("length", range(8))
def test_the_bytes_hold_at_every_alignment(length):
    header, faces = write.header(1, "f" * length), np.array([[0, 1, 2]] * (1 + length % 2))
    vertices = np.arange(9.0).reshape(3, 3)
    marker = deserialize_message(MeshMarker("refined", faces, AFTER).cdr(header, vertices), Marker)
    assert marker == ordinary_marker(header, vertices, faces)
    cloud = deserialize_message(cloud_cdr(header, vertices), PointCloud2)
    assert (np.frombuffer(cloud.data, np.float32).tolist(), cloud.is_dense) == (list(range(9)), True)


def test_another_drivers_frame_keeps_its_parent():
    (ours,) = camera_transform("/biotuch", write.header(0, "camera_optical_frame")).transforms
    (theirs,) = camera_transform("/biotuch", HEADER).transforms
    assert (ours.header.frame_id, ours.child_frame_id) == ("biotuch_camera_link", "camera_optical_frame")
    assert (theirs.header.frame_id, theirs.child_frame_id) == ("their_camera", "biotuch_camera_link")
    one, other = ours.transform.rotation, theirs.transform.rotation
    assert np.array([one.x, one.y, one.z]) / one.w == pytest.approx([-1, 1, -1])  # as every camera's URDF has it
    assert np.array([other.x, other.y, other.z]) / other.w == pytest.approx([1, -1, 1])
