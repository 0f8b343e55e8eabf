"""How RViz is started on config/biotuch.rviz, whose names are those of the default namespace."""

import os
import shutil

from biotuch_core.errors import BioTuchError
from biotuch_core.frame_names import DEFAULT_NAMESPACE, level_frame

RVIZ = "rviz2"
"""The package, and its executable."""
CONFIG = "$(config)"
"""In a node's arguments, this stands for the installed config folder."""
_TOPICS = ("image_raw", "mesh", "estimate_mesh", "contact_points", "contact_patches")


def why_no_rviz() -> str:
    if not shutil.which(RVIZ):
        return "RViz is not installed (it is ros-jazzy-rviz2, and ROS from PyPI has none)"
    return "" if os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY") else "RViz has no display to open on"


def opens_rviz(wish: str) -> bool:
    """`wish` is auto, true or false."""
    if wish == "true" and (reason := why_no_rviz()):
        raise BioTuchError(f"{reason}: pass viewer:=true for the browser view, instead of rviz:=true")
    return wish != "false" and not why_no_rviz()


def rviz_arguments(namespace: str) -> tuple[str, ...]:
    remaps = [word for topic in _TOPICS for word in ("-r", f"/{DEFAULT_NAMESPACE}/{topic}:={topic}")]
    return ("-d", f"{CONFIG}/biotuch.rviz", "-f", level_frame(namespace), "--ros-args", *remaps, "--")
