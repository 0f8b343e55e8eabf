"""Frames to and from image topics."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from cv_bridge import CvBridge

from biotuch_core.camera_clock import CameraClock
from biotuch_core.errors import BioTuchError
from biotuch_core.frame_names import optical_frame
from biotuch_core.messages import stamp_of
from biotuch_core.pixels import rgb_of
from biotuch_core.records import NS_PER_S, Camera, Frame
from biotuch_core.ros import topics
from biotuch_core.ros.listener import Listener
from biotuch_core.ros.node import BioTuchNode
from biotuch_core.ros.topics import write
from biotuch_core.streams import Arrival, StampOrder


@dataclass(frozen=True)
class ImageTuning:
    smallest_side_px: int = 16
    """An image that is narrower or lower than this is refused."""
    choose_s: float = 0.5
    """Between looks at whether raw or compressed images are published."""


TUNING = ImageTuning()
_bridge = CvBridge()


def read_frame(message: Any) -> Frame:
    """The frame in a raw or a compressed image message."""
    try:
        rgb = rgb_of(message)
    except BioTuchError as error:
        raise BioTuchError(f"an image cannot be read: {error}") from None
    if min(rgb.shape[:2]) < TUNING.smallest_side_px:
        raise BioTuchError(f"an image is only {rgb.shape[1]}x{rgb.shape[0]} pixels")
    return Frame(stamp_of(message), rgb)


def published_image_topic(node: BioTuchNode, otherwise: topics.Topic) -> topics.Topic:
    """The raw image topic if that is published, else the compressed one if that is, else `otherwise`."""
    for topic in (topics.IMAGE, topics.COMPRESSED_IMAGE):
        if node.count_publishers(topic.name):
            return topic
    return otherwise


class ImagePublisher:
    """Publishes image_raw with its camera_info, and counts the frames on the node's meter."""

    def __init__(self, node: BioTuchNode) -> None:
        self._meter = node.meter
        self._frame_id = optical_frame(node.get_namespace())
        self._images = node.publisher(topics.IMAGE)
        self._infos = node.publisher(topics.CAMERA_INFO)

    def publish(self, frame: Frame, camera: Camera) -> None:
        self._infos.publish(write.camera_info(camera, frame.stamp_ns, self._frame_id))
        self._images.publish(_bridge.cv2_to_imgmsg(frame.rgb, "rgb8", write.header(frame.stamp_ns, self._frame_id)))
        self._meter.add()


class ImageListener:
    """Calls back with raw images, or with compressed ones while only those are published.

    It never takes both, because a driver compresses only while someone listens.
    """

    def __init__(
        self, node: BioTuchNode, callback: Callable[[Any], None], newest_only: bool, steady: bool = True
    ) -> None:
        self._node = node
        self._listen = partial(node.listen, callback=callback, newest_only=newest_only, steady=steady)
        self._topic = topics.IMAGE
        self.listener = self._listen(self._topic)
        self._missed_before = 0
        self._timer = node.every(TUNING.choose_s, self._choose)

    @property
    def missed(self) -> int:
        return self._missed_before + self.listener.missed

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        self._node.stop_listening(self.listener)

    def _choose(self) -> None:
        topic = published_image_topic(self._node, self._topic)
        if topic is not self._topic:
            self._missed_before = self.missed
            self._node.stop_listening(self.listener)
            self._topic, self.listener = topic, self._listen(topic)


class ImageStamps:
    """Drops late and repeated frames, and mends stamps that step back. It hears the sensor only after such a step."""

    def __init__(self, node: BioTuchNode) -> None:
        self._node, self._clock, self._order = node, CameraClock(), StampOrder()
        self._sensor: Listener | None = None

    def admit(self, frame: Frame) -> Frame | None:
        shift_before_ns = self._clock.shift_ns
        stamp_ns = self._clock.mended(frame.stamp_ns, self._node.now_ns())
        if (step_ns := self._clock.shift_ns - shift_before_ns) > 0:
            self._node.get_logger().warning(
                f"the camera's stamps stepped back by {step_ns / NS_PER_S:.2f} s: later ones are moved on by that"
            )
        if self._clock.is_checking and self._sensor is None:
            self._sensor = self._node.listen(topics.IMPEDANCE, self._take_block, newest_only=True, steady=False)
        elif self._sensor and not self._clock.is_checking:
            self._node.stop_listening(self._sensor)
            self._sensor = None
        if stamp_ns is None or self._order.admit(stamp_ns) is Arrival.STALE:
            return None
        return Frame(stamp_ns, frame.rgb)

    def _take_block(self, message: Any) -> None:
        self._clock.sensor_lag_ns = self._node.now_ns() - stamp_of(message)
