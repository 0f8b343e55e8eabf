"""The names of a graph's tf frames. All graphs share /tf, so each names its frames after its namespace."""

from biotuch_core.messages import CAMERA_FRAME

DEFAULT_NAMESPACE = "biotuch"


def body_id(namespace: str) -> str:
    """ROS4HRI's suffix for the person whom this graph follows."""
    return namespace.strip("/").replace("/", "_") or DEFAULT_NAMESPACE


def link_frame(namespace: str) -> str:
    """At the camera, and tilted with it: x along its view, y left, z towards the top of its image."""
    return f"{body_id(namespace)}_camera_link"


def level_frame(namespace: str) -> str:
    """At the camera, without its pitch: x level and ahead, y left, z up."""
    return f"{body_id(namespace)}_camera_level"


def optical_frame(namespace: str) -> str:
    """Of the graph's own camera. Other people's drivers name theirs."""
    name = body_id(namespace)
    return CAMERA_FRAME if name == DEFAULT_NAMESPACE else f"{name}_{CAMERA_FRAME}"
