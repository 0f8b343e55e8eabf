"""Carries landmarks from one image to the next by optical flow, which costs a twentieth of a network."""

import statistics
from dataclasses import dataclass

import cv2
import numpy as np
from biotuch_core.records import Array


@dataclass(frozen=True)
class FlowTuning:
    pixels_per_metre: float = 125.0
    """A person who is larger in the image is scaled down to this."""
    window_px: int = 9
    """The side of the patch that is followed around each point."""
    halvings: int = 2
    """How often the image is halved, to follow larger moves."""
    margin_m: float = 0.15
    """How much of the image is read around the points."""
    most_difference: float = 25.0
    """A point is lost if its patch has changed by more than this, on average, out of 255."""


TUNING = FlowTuning()
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)


def moves_of(points_px: Array, last_rgb: Array, rgb: Array, pixels_per_metre: float) -> Array:
    """(N,2): how far each of (N,2) points of `last_rgb` has moved in `rgb`. It is NaN for one that is lost."""
    margin_px = TUNING.margin_m * pixels_per_metre
    height, width, _ = rgb.shape
    xs, ys = points_px.T.tolist()
    left, right = _span(xs, margin_px, width)
    top, bottom = _span(ys, margin_px, height)
    scale = min(TUNING.pixels_per_metre / pixels_per_metre, 1.0)
    if scale * min(right - left, bottom - top) < TUNING.window_px:
        return np.full_like(points_px, np.nan)
    before, after = (_small_and_grey(image[top:bottom, left:right], scale) for image in (last_rgb, rgb))
    starts = ((points_px - (left, top)) * scale).astype(np.float32)
    window = (TUNING.window_px, TUNING.window_px)
    ends, is_found, differences = cv2.calcOpticalFlowPyrLK(
        before, after, starts, starts.copy(), winSize=window, maxLevel=TUNING.halvings, criteria=_STOP
    )
    is_followed = (is_found > 0) & (differences < TUNING.most_difference)
    return np.where(is_followed, (ends - starts) / scale, np.nan).astype(float)


def usual_move(moves_px: Array) -> Array:
    """The median of each column. `np.median` takes five times as long on so few rows."""
    return np.array([statistics.median(column) for column in moves_px.T.tolist()])


def _span(places_px: list[float], margin_px: float, size_px: int) -> tuple[int, int]:
    return int(max(min(places_px) - margin_px, 0)), int(min(max(places_px) + margin_px, size_px))


def _small_and_grey(rgb: Array, scale: float) -> Array:
    return cv2.cvtColor(cv2.resize(rgb, None, fx=scale, fy=scale), cv2.COLOR_RGB2GRAY)
