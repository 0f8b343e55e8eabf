"""What somebody looks like: the colours of their face and clothes, by which they are known again.

A look is (parts, 3, 3): for each part, three quantiles of the brightness and of two hues. All are logarithms, so a
change of exposure or of white balance adds the same to every part. A part that is out of view is NaN.
"""

from dataclasses import dataclass

import numpy as np
from biotuch_core.records import Array

from biotuch_estimator.tracking.landmarks import POSE, POSE_NAMES, Pose


@dataclass(frozen=True)
class LookTuning:
    dark_share: float = 0.2
    """This share of the room's brightness is added to each colour, so that noise in black clothes is no hue."""
    room_step_px: int = 24
    """The room's brightness is the mean of one pixel in this many, each way."""
    quantiles: tuple[float, ...] = (0.25, 0.5, 0.75)
    """The outer ones tell a pattern from a plain cloth."""
    hue_weight: float = 3.0
    """Hues count this many times as much as brightness, which shadows change."""
    strongest_hue: float = 1.0
    """Weighted hues level off here, or every fold in a vivid cloth would outweigh all else."""
    light_change: tuple[float, float, float] = (0.2, 0.25, 0.25)
    """As much of a difference in brightness and in each weighted hue is forgiven, if all parts share it."""
    most_difference: float = 0.6
    """No part counts for more, since it may be behind a hand."""
    least_confidence: float = 0.5
    """A part is in view if the pose has this much confidence in the landmarks at its upper end."""
    least_seen_share: float = 0.4
    """That also takes this share of it to be in the image, and clear of the arms."""
    arm_radius_m: float = 0.08
    """How far to each side a forearm or a hand may hide things."""
    square_breadth_m: float = 0.24
    """The shoulders of somebody who is square on to the camera seem at least this broad..."""
    square_height_m: float = 0.38
    """...and this far above their hips."""
    fewest_parts: int = 3
    """Fewer than this say little about who somebody is..."""
    missing_part: float = 0.04
    """...so each that is missing, and was once seen, adds this to a difference."""


TUNING = LookTuning()
_SIDE = 8
_SAMPLES = _SIDE**2
_BRIGHTNESS_AND_HUES = np.array([[1, 1, 1], [1, -1, 0], [0, -1, 1]]).T * (1 / 3, TUNING.hue_weight, TUNING.hue_weight)
Span = tuple[float, float]


def _patch(upper: str, lower: str, down: Span, *across: Span) -> Array:
    """(samples, 33): a grid on the body, as weights of the landmarks.

    `down` runs from 0 at the `upper` pair of landmarks to 1 at the `lower`, and `across` from left to right.
    """
    columns = np.concatenate([np.linspace(*span, _SIDE // len(across)) for span in across])
    right, low = (grid.ravel() for grid in np.meshgrid(columns, np.linspace(*down, _SIDE)))
    weights = np.zeros((_SAMPLES, len(POSE_NAMES)))
    for part, share in ((upper, 1 - low), (lower, low)):
        weights[:, POSE[f"left_{part}"]] = share * (1 - right)
        weights[:, POSE[f"right_{part}"]] = share * right
    return weights


_LIMBS = (-0.05, 0.05), (0.95, 1.05)
_PARTS = {
    "face": ("ear", _patch("ear", "shoulder", (-0.15, 0.2), (0.25, 0.75))),
    "chest": ("shoulder", _patch("shoulder", "hip", (0.08, 0.4), (0.15, 0.85))),
    "belly": ("shoulder", _patch("shoulder", "hip", (0.45, 0.75), (0.1, 0.9))),
    "sleeves": ("shoulder", _patch("shoulder", "elbow", (0.1, 0.6), *_LIMBS)),
    "forearms": ("wrist", _patch("elbow", "wrist", (0.2, 0.7), (-0.02, 0.02), (0.98, 1.02))),
    "thighs": ("hip", _patch("hip", "knee", (0.0, 0.4), *_LIMBS)),
}
_WEIGHTS = np.stack([weights for _, weights in _PARTS.values()])
_UPPER_ENDS = np.array([[POSE[f"left_{upper}"], POSE[f"right_{upper}"]] for upper, _ in _PARTS.values()])
_TRUNK = [POSE[f"{side}_{part}"] for part in ("shoulder", "hip") for side in ("left", "right")]
_IS_ARM = np.array([part == "forearms" for part in _PARTS])
_ELBOWS, _WRISTS, _KNUCKLES = ([POSE[f"left_{part}"], POSE[f"right_{part}"]] for part in ("elbow", "wrist", "index"))


def room_light(rgb: Array) -> float:
    """The image's mean brightness. It is never 0."""
    return float(rgb[:: TUNING.room_step_px, :: TUNING.room_step_px].mean()) + 1


def look_of(rgb: Array, pose: Pose, light: float) -> Array:
    """`light` is the image's `room_light`."""
    height, width, _ = rgb.shape
    points_px = _WEIGHTS @ pose.points_px[:, :2]
    pixels = points_px.astype(int)
    inside = pixels.clip(0, (width - 1, height - 1))
    is_seen = (pixels == inside).all(axis=-1) & (_IS_ARM[:, None] | ~_is_behind_an_arm(points_px, pose))
    colours = np.log(rgb[inside[..., 1], inside[..., 0]] / light + TUNING.dark_share) @ _BRIGHTNESS_AND_HUES
    colours[..., 1:] = TUNING.strongest_hue * np.tanh(colours[..., 1:] / TUNING.strongest_hue)
    colours[~is_seen] = np.nan  # which sorts last
    counts = is_seen.sum(axis=1)
    ranks = np.outer(counts, TUNING.quantiles).astype(int)
    look = np.take_along_axis(np.sort(colours, axis=1), ranks[..., None], axis=1)
    is_unsure = pose.confidence[_UPPER_ENDS].min(axis=1) < TUNING.least_confidence
    look[is_unsure | (counts < TUNING.least_seen_share * _SAMPLES)] = np.nan
    return np.asarray(look)


def _is_behind_an_arm(points_px: Array, pose: Pose) -> Array:
    """Whether each point (...,2) is near one of a row of places from the middle of a forearm to its fingers."""
    elbows, wrists, knuckles = (pose.points_px[part, :2] for part in (_ELBOWS, _WRISTS, _KNUCKLES))
    forearms = [elbows + share * (wrists - elbows) for share in (0.4, 0.7, 1.0)]
    arms_px = np.concatenate([*forearms, knuckles, 2 * knuckles - wrists])
    apart_px = np.hypot(points_px[..., :1] - arms_px[:, 0], points_px[..., 1:] - arms_px[:, 1])
    return np.asarray(apart_px.min(axis=-1) < TUNING.arm_radius_m * pose.pixels_per_metre)


def is_square_on(pose: Pose) -> bool:
    """Whether the trunk shows its front or its back. Side-on or stooping, a look is as much of the room as of them."""
    trunk_px = pose.points_px[_TRUNK, :2].reshape(2, 2, 2)
    (left_px, right_px), _ = trunk_px
    shoulders_px, hips_px = trunk_px.mean(axis=1)
    is_broad = np.linalg.norm(left_px - right_px) > TUNING.square_breadth_m * pose.pixels_per_metre
    return bool(is_broad and hips_px[1] - shoulders_px[1] > TUNING.square_height_m * pose.pixels_per_metre)


def unlikeness(look: Array, known: Array) -> float:
    """How far a look is from the nearest of the `known` (N, parts, 3, 3). NaN if no part is in both."""
    differences = known - look
    is_shared = np.isfinite(differences[..., 0, 0])
    is_comparable = is_shared.any(axis=1)
    if not is_comparable.any():
        return np.nan
    differences = np.where(is_shared[..., None, None], differences, 0)[is_comparable]
    is_shared = is_shared[is_comparable]
    counts = is_shared.sum(axis=1)
    shared_change = differences.mean(axis=2).sum(axis=1) / counts[:, None]
    light = shared_change.clip(np.negative(TUNING.light_change), TUNING.light_change)
    by_part = np.abs(differences - light[:, None, None]).mean(axis=(2, 3)).clip(max=TUNING.most_difference)
    wanted = min(TUNING.fewest_parts, np.isfinite(known[..., 0, 0]).sum(axis=1).max())
    for_missing = TUNING.missing_part * np.maximum(wanted - counts, 0)
    return float(((by_part * is_shared).sum(axis=1) / counts + for_missing).min())
