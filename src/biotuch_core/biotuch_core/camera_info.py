"""The camera that a `CameraInfo` describes, by that message's definition. Reading trusts nothing."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from biotuch_core.errors import BioTuchError
from biotuch_core.records import DISTORTION_MODELS, DISTORTION_SIZES, FISHEYE_MODELS, FISHEYE_SIZE, Camera

LARGEST_PX = 1e6
"""No focal length or image coordinate is larger. Wild ones would overflow the arithmetic."""
_LARGEST_COEFFICIENT = 1e6
"""Of distortion. An overfitted rational polynomial has some in the thousands."""
_FALLBACK_SIZE = (640, 480)
Pinhole = tuple[float, float, float, float]
"""fx, fy, cx and cy."""


def is_rectified(image_topic: str) -> bool:
    """By the names that image_proc and drivers give: `image_rect`, `image_rect_color`, `rect/image` and the like."""
    parts = image_topic.removesuffix("/compressed").split("/")[-2:]
    return any(word in ("rect", "rectified", "undistorted") for part in parts for word in part.split("_"))


def read_camera_info(message: Any, rectified: bool = False) -> Camera:
    """The camera of the images as they are published: raw or `rectified`, cropped, and binned."""
    k, p = list(map(float, message.k)), list(map(float, message.p))
    camera = checked_camera(message.width, message.height, (k[0], k[4], k[2], k[5]))
    if rectified:
        projected = checked_camera(message.width, message.height, (p[0], p[5], p[2], p[6]))
        camera = projected if projected.calibrated else camera
    elif camera.calibrated:
        camera = with_lens(camera, message.distortion_model, message.d)
    return _binned(_cropped(camera, message.roi), message.binning_x or 1, message.binning_y or 1)


def checked_camera(width: int, height: int, pinhole: Pinhole) -> Camera:
    """A guess, unless these are a camera's."""
    if not (width and height):
        width, height = _FALLBACK_SIZE
    if all(abs(value) < LARGEST_PX for value in pinhole) and min(pinhole[:2]) >= 1:
        return Camera(width, height, *pinhole)
    return Camera.guess(width, height)


def with_lens(camera: Camera, model: str, coefficients: Sequence[float]) -> Camera:
    """`model` is ROS's name. A lens that we cannot undo is refused, since a pinhole would misplace every point."""
    values = tuple(map(float, coefficients))
    if all(abs(value) < _LARGEST_COEFFICIENT for value in values):
        if model in FISHEYE_MODELS and not any(values[FISHEYE_SIZE:]):
            padded = values + (0.0,) * FISHEYE_SIZE
            return replace(camera, distortion=padded[:FISHEYE_SIZE], fisheye=True)
        if not any(values):
            return camera
        if model in ("", *DISTORTION_MODELS) and len(values) in DISTORTION_SIZES:
            return replace(camera, distortion=values)
    raise BioTuchError(
        f"the distortion model '{model}' with these {len(values)} coefficients is not known: "
        "calibrate with plumb_bob, rational_polynomial or equidistant"
    )


def _cropped(camera: Camera, roi: Any) -> Camera:
    """A region that does not fit the calibrated image is from a driver that has already applied it."""
    fits = roi.x_offset + roi.width <= camera.width and roi.y_offset + roi.height <= camera.height
    if not (roi.width and roi.height and fits):
        return camera
    return replace(camera, width=roi.width, height=roi.height, cx=camera.cx - roi.x_offset, cy=camera.cy - roi.y_offset)


def _binned(camera: Camera, across: int, down: int) -> Camera:
    width, height = max(camera.width // across, 1), max(camera.height // down, 1)
    if not camera.calibrated:
        return Camera.guess(width, height)
    fx, cx = camera.fx / across, camera.cx / across
    fy, cy = camera.fy / down, camera.cy / down
    return replace(camera, width=width, height=height, fx=fx, fy=fy, cx=cx, cy=cy)
