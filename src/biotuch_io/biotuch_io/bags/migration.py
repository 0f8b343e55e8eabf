"""The messages whose definitions have changed since format 1, and how each becomes today's."""

from collections.abc import Callable
from typing import Any

import numpy as np

_ESTIMATE = "biotuch_msgs/msg/BodyEstimate"
_REFINED = "biotuch_msgs/msg/RefinedBody"
_CONTACT = "biotuch_msgs/msg/ContactState"
_TOUCH_EVENT = "biotuch_msgs/msg/TouchEvent"
_INTRINSICS = "biotuch_msgs/msg/Intrinsics"
FORMAT_1 = {
    _INTRINSICS: """
uint32 width
uint32 height
float64 fx
float64 fy
float64 cx
float64 cy
float64[] distortion
bool calibrated
""",
    _ESTIMATE: """
std_msgs/Header header
biotuch_msgs/Body body
biotuch_msgs/IntrinsicsFormat1 camera
float64[] keypoints
float64 depth_sigma_m
string body_model
bool simulated
""",
    _REFINED: """
std_msgs/Header header
biotuch_msgs/Body body
int8 contact
string status
biotuch_msgs/Touch[] touches
bool simulated
""",
    _CONTACT: """
std_msgs/Header header
int8 contact
bool simulated
""",
    _TOUCH_EVENT: """
std_msgs/Header header
bool began
biotuch_msgs/Touch touch
bool simulated
""",
}
"""Their definitions in format 1. The other types that they contain are the same today."""


def format_1_name(kind: str) -> str:
    """The name under which a type store holds the old definition beside today's."""
    return f"{kind}Format1"


def from_format_1(old: Any, kind: str, message_class: Callable[[str], Any]) -> Any:
    """Every field of `old`, with those that it lacks left empty."""
    added: dict[str, dict[str, Any]] = {
        _INTRINSICS: {"fisheye": False},
        _ESTIMATE: {"sightings": []},
        _REFINED: {"patches": [], "doubts": 0, "joint_doubts": np.empty(0, np.uint8), "guessed": False},
        _CONTACT: {"guessed": False},
        _TOUCH_EVENT: {"guessed": False, "cut_short": False},
    }
    kept = {name: value for name, value in vars(old).items() if not name.startswith("_")}
    if kind == _ESTIMATE:
        kept["camera"] = from_format_1(old.camera, _INTRINSICS, message_class)
    return message_class(kind)(**kept, **added[kind])
