"""A stored picture, turned and mirrored as its display matrix tells a player to."""

from fractions import Fraction

import cv2
import numpy as np
from av.video.frame import VideoFrame
from av.video.reformatter import VideoReformatter
from biotuch_core.records import Array

_LEAST_TILT_DEGREES = 1.0
"""FFmpeg's own player ignores a smaller one."""


class Display:
    """Shows one video's frames in their order. A frame without a display matrix keeps that of the one before."""

    def __init__(self, aspect: Fraction) -> None:
        self._aspect, self._matrix, self._converter = aspect, np.eye(2), VideoReformatter()

    def skip(self, frame: VideoFrame) -> None:
        if (stated := _display_matrix(frame)) is not None:
            self._matrix = stated

    def rgb_of(self, frame: VideoFrame) -> Array:
        self.skip(frame)
        stored = self._converter.reformat(frame, round(frame.width * self._aspect), frame.height, "rgb24", threads=1)
        return _as_displayed(stored.to_ndarray(), self._matrix)


def _display_matrix(frame: VideoFrame) -> Array | None:
    """(2, 2): it takes a stored point (x, y), as a row, to where it is shown. Its scale is in the pixels' aspect."""
    stored = frame.side_data.get("DISPLAYMATRIX")
    if stored is None:
        return None
    matrix = np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2, :2].astype(float)
    return matrix / np.linalg.norm(matrix, axis=0) if np.linalg.det(matrix) else None


def _as_displayed(rgb: Array, matrix: Array) -> Array:
    """Quarter turns and mirrors are exact. Any tilt that is left turns the picture within its own bounds."""
    is_transposed = abs(matrix[0, 1]) > abs(matrix[0, 0])
    if is_transposed:
        rgb, matrix = rgb.transpose(1, 0, 2), matrix[::-1]
    x_step, y_step = np.where(np.diag(matrix) < 0, -1, 1)
    rgb = np.ascontiguousarray(rgb[::y_step, ::x_step])
    clockwise_degrees = np.degrees(np.arctan2(x_step * matrix[0, 1], x_step * matrix[0, 0]))
    if abs(clockwise_degrees) <= _LEAST_TILT_DEGREES:
        return rgb
    height, width = rgb.shape[:2]
    turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), -clockwise_degrees, 1)
    return cv2.warpAffine(rgb, turn, (width, height))
