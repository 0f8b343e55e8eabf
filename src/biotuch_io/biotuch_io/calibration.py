"""ROS camera calibration files, as `camera_calibration` writes them."""

from pathlib import Path
from typing import Any

import numpy as np
import yaml
from biotuch_core.camera_info import checked_camera, with_lens
from biotuch_core.errors import BioTuchError, existing_file
from biotuch_core.records import Camera


def read_calibration(path: Path | str, rectified: bool = False) -> Camera:
    """An all-zero camera matrix means uncalibrated, as it does in ROS."""
    data = existing_file(path, "calibration").read_bytes()
    try:
        fields = yaml.safe_load(data.removeprefix(b"%YAML:1.0"))
        width, height = int(fields["image_width"]), int(fields["image_height"])
        (fx, _, cx), (_, fy, cy), _ = matrix = np.array(fields["camera_matrix"]["data"], float).reshape(3, 3)
        distortion = np.array(fields.get("distortion_coefficients", {}).get("data", []), float).ravel()
    except yaml.YAMLError as error:
        raise BioTuchError(f"calibration '{path}' is not YAML: {' '.join(str(error).split())}") from None
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
        raise BioTuchError(
            f"calibration '{path}' must be a ROS calibration file, with image_width, image_height and camera_matrix"
        ) from None
    if min(width, height) > 0 and not matrix.any():
        return Camera.guess(width, height)
    if not (np.isfinite([*matrix.flat, *distortion]).all() and min(width, height, fx, fy) > 0):
        raise BioTuchError(f"calibration '{path}' must have a positive size and focal length, and finite numbers")
    camera = Camera(width, height, float(fx), float(fy), float(cx), float(cy))
    if rectified:
        return _rectified(path, fields, camera)
    try:
        return with_lens(camera, str(fields.get("distortion_model") or ""), distortion.tolist())
    except BioTuchError as error:
        raise BioTuchError(f"calibration '{path}': {error}") from None


def _rectified(path: Path | str, fields: dict[str, Any], camera: Camera) -> Camera:
    try:
        (fx, _, cx, _), (_, fy, cy, _), _ = np.array(fields["projection_matrix"]["data"], float).reshape(3, 4).tolist()
    except (KeyError, TypeError, ValueError):
        raise BioTuchError(f"calibration '{path}' needs a projection_matrix, since the images are rectified") from None
    projected = checked_camera(camera.width, camera.height, (fx, fy, cx, cy))
    return projected if projected.calibrated else camera


def write_calibration(path: Path, camera: Camera) -> None:
    distortion = np.array([camera.distortion or (0.0,) * 5])
    matrices = {
        "camera_matrix": camera.matrix,
        "distortion_coefficients": distortion,
        "rectification_matrix": np.eye(3),
        "projection_matrix": camera.matrix @ np.eye(3, 4),
    }
    fields = {
        "image_width": camera.width,
        "image_height": camera.height,
        "camera_name": "camera",
        "distortion_model": camera.distortion_model,
        **{name: {"rows": len(m), "cols": m.shape[1], "data": m.ravel().tolist()} for name, m in matrices.items()},
    }
    path.write_text(yaml.safe_dump(fields, default_flow_style=None, sort_keys=False))


def at_size(camera: Camera, width: int, height: int) -> Camera:
    """The camera for images of this size. A calibration for another aspect ratio is refused, not guessed around."""
    resized = camera.resized(width, height)
    if camera.calibrated and not resized.calibrated:
        raise BioTuchError(
            f"the calibration is for {camera.width}x{camera.height} images, not {width}x{height}: calibrate again"
        )
    return resized
