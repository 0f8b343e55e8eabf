"""Things that go wrong around a running graph."""

import contextlib
import os
import signal
import threading
import time

import msgspec
import rclpy
import viser
from biotuch_bridge.ros import topics as outputs
from biotuch_bridge.view.gate import SCENE_PATH
from biotuch_core.records import BodyEstimate, Camera
from biotuch_core.ros import topics
from biotuch_core.ros.topics import write
from rclpy.qos import qos_profile_sensor_data
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect


def mismatches(probe):
    """For a graph with no sensor and no estimator. Yields what the operator must be told, as each fault begins."""
    publisher, done, behind_s = probe.publisher(topics.ESTIMATE), threading.Event(), 0

    def publish():
        while not done.wait(0.05):
            nobody = BodyEstimate(time.time_ns() - behind_s * 10**9, None, Camera.guess(640, 480))
            publisher.publish(write.estimate(nobody))

    thread = threading.Thread(target=publish)
    thread.start()
    try:
        probe.wait_until_said("refiner", "ok")
        behind_s = 60
        yield "estimate is on another clock, 60 s behind"
    finally:
        done.set()
        thread.join()
    yield "estimate is silent: 'probe' is there but sends nothing"
    probe.publisher(topics.IMPEDANCE, qos_profile_sensor_data)
    yield "impedance is silent: the QoS of 'probe' does not match"


@contextlib.contextmanager
def frozen_browser(url):
    """It opens the page and the scene and says where its camera is, as a browser does, and then reads no more."""
    camera = {"wxyz": (1, 0, 0, 0), "position": (0, 0, 1), "look_at": (0, 0, 0), "up_direction": (0, 0, 1)}
    camera |= {"fov": 1.0, "near": 0.1, "far": 10.0, "image_height": 480, "image_width": 640}
    address, options = url.replace("http", "ws"), {"proxy": None, "max_size": None, "close_timeout": 0, "max_queue": 1}
    with (
        connect(f"{address}/live", **options) as page,
        connect(address + SCENE_PATH, subprotocols=[f"viser-v{viser.__version__}"], **options) as scene,
    ):
        scene.send(msgspec.msgpack.encode({"type": "ViewerCameraMessage", **camera}))
        yield page, scene


@contextlib.contextmanager
def reading_browser(url):
    """It takes all that it is sent, and draws nothing. Yields a list of (time, "page" or "scene", message)."""
    heard = []

    def read(name, connection):
        with contextlib.suppress(ConnectionClosed):
            for message in connection:
                heard.append((time.time(), name, message))
                if isinstance(message, str):
                    connection.send('"more"')

    with frozen_browser(url) as connections:
        for name_and_connection in zip(("page", "scene"), connections, strict=True):
            threading.Thread(target=read, args=name_and_connection, daemon=True).start()
        yield heard


@contextlib.contextmanager
def deaf_subscriber(probe):
    """Subscribes to the meshes, and takes none."""
    node = rclpy.create_node("deaf", namespace=probe.node.get_namespace(), context=probe.node.context)
    for topic in (outputs.MESH, outputs.ESTIMATE_MESH):
        node.create_subscription(topic.message_class, topic.name, print, topic.qos)
    try:
        yield
    finally:
        node.destroy_node()


@contextlib.contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)
