"""The graph's topics, each with its type and quality of service, and the writer of their messages."""

import array
import functools
import importlib
from dataclasses import dataclass
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from biotuch_core.messages import MessageWriter
from biotuch_core.records import Array
from biotuch_msgs import msg


@dataclass(frozen=True)
class Topic:
    """One topic, as its publishers and its listeners both declare it."""

    name: str
    """Its name, relative to the graph's namespace."""
    message_class: Any
    depth: int
    """How many messages may wait for a slow listener."""
    latched: bool = False
    """Whether a listener that joins late still gets the last messages."""
    from_drivers: bool = False
    """Whether other people's drivers may publish it. Some are best-effort, and listeners then follow suit."""

    @property
    def kind(self) -> str:
        """The type's name, such as "std_msgs/msg/Header"."""
        return f"{self.message_class.__module__.partition('.')[0]}/msg/{self.message_class.__name__}"

    @property
    def qos(self) -> QoSProfile:
        """A new profile for this topic, which is always reliable."""
        durability = DurabilityPolicy.TRANSIENT_LOCAL if self.latched else DurabilityPolicy.VOLATILE
        return QoSProfile(depth=self.depth, durability=durability)


IMPEDANCE = Topic("impedance", msg.ImpedanceBlock, depth=500)
CONTACT = Topic("contact", msg.ContactState, depth=200)
IMAGE = Topic("image_raw", Image, depth=4, from_drivers=True)
COMPRESSED_IMAGE = Topic("image_raw/compressed", CompressedImage, depth=4, from_drivers=True)
CAMERA_INFO = Topic("camera_info", CameraInfo, depth=4, from_drivers=True)
ESTIMATE = Topic("estimate", msg.BodyEstimate, depth=8, from_drivers=True)
REFINED = Topic("refined", msg.RefinedBody, depth=30)
TOUCH = Topic("touch", msg.TouchEvent, depth=100)
NOTE = Topic("note", msg.Note, depth=100)
PROMPT = Topic("prompt", msg.Prompt, depth=1, latched=True)
READY = Topic("ready", msg.Ready, depth=32, latched=True)
SCHEDULE = Topic("schedule", msg.Schedule, depth=1, latched=True)
DIAGNOSTICS = Topic("/diagnostics", DiagnosticArray, depth=50)


@functools.cache
def _message_class(name: str) -> Any:
    module, _, class_name = name.rpartition("/")
    return getattr(importlib.import_module(module.replace("/", ".")), class_name)


def _sequence(values: Array) -> "array.array[Any]":
    """The values as an `array.array`. rclpy takes that as it is, and converts anything else element by element."""
    return array.array(values.dtype.char, values.tobytes())


write = MessageWriter(_message_class, _sequence)
