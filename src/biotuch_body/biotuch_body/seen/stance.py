"""What gravity says of a pose, as the solver's terms. The first three also show the camera's pitch.

upright  the trunk is about vertical
balance  the knee and ankle of a straight leg are under the pelvis
flat     the feet are level
hanging  the bones of an arm tend to be vertical, where they take least effort to hold
"""

import math
from dataclasses import dataclass

import numpy as np
from biotuch_core.records import HANDS, Array

from biotuch_body.model.joints import ARMS, JOINT, ROOT
from biotuch_body.solver.terms import join, plane_terms


@dataclass(frozen=True)
class StanceTuning:
    upright_sigma_rad: float = 0.07
    """How far the trunk leans towards the camera or away from it."""
    upright_robust_sigmas: float = 1.0
    """The lean beyond which it starts to count as an outlier, as it must in a stoop."""
    balance_sigma_m: float = 0.06
    """How far a straight leg is in front of the pelvis or behind it."""
    flat_sigma_rad: float = 0.07
    """How far a foot tips towards the camera or away from it."""
    robust_sigmas: float = 1.6
    """The size beyond which a leg's residual starts to count as an outlier, as it must in a step or a kick."""
    upper_arm_sigma_m: float = 0.06
    """How far the elbow of a resting arm is in front of its shoulder, or behind it."""
    forearm_sigma_m: float = 0.06
    """The same for the wrist and the elbow."""
    arm_robust_sigmas: float = 0.7
    """An arm that is further out than this is at work, and is hardly drawn back."""


TUNING = StanceTuning()
_TRUNK = [ROOT, JOINT["spine3"]]
_KNEES = [JOINT[f"{side}_knee"] for side in HANDS]
_ANKLES = [JOINT[f"{side}_ankle"] for side in HANDS]


def down_of(pitch_rad: float) -> Array:
    """The direction of gravity in the frame of a camera that looks down by this angle."""
    return np.array([0, math.cos(pitch_rad), math.sin(pitch_rad)])


def _ahead_of(pitch_rad: float) -> Array:
    """The level direction in which that camera looks."""
    return np.array([0, -math.sin(pitch_rad), math.cos(pitch_rad)])


def stance_terms(rest_joints: Array, pitch_rad: float, legs: Array) -> Array:
    """`legs` is as `Sightings` has it."""
    feet_seen, straight = legs
    ahead = _ahead_of(pitch_rad)
    upright = _vertical_terms(_TRUNK, ahead, np.full(2, 1 / TUNING.upright_sigma_rad), TUNING.upright_robust_sigmas)
    if not feet_seen.any():
        return upright
    flat = _vertical_terms(_ANKLES, ahead, feet_seen / TUNING.flat_sigma_rad, TUNING.robust_sigmas)
    standing = feet_seen * straight
    joints = [*_KNEES, *_ANKLES]
    above_each = (rest_joints[joints] - rest_joints[ROOT]) * (1, 0, 1)
    balance = plane_terms(
        joints,
        0.0,
        above_each,
        [ahead] * len(joints),
        np.tile(standing, 2) / TUNING.balance_sigma_m,
        anchor_joints=ROOT,
        robust=TUNING.robust_sigmas,
    )
    return join(upright, flat, balance)


def hanging_terms(pitch_rad: float) -> Array:
    """These are kept out of the fit of shape and pitch, since arms that rest on a lap would tip the camera."""
    weights = 1 / np.array([TUNING.upper_arm_sigma_m, TUNING.forearm_sigma_m])
    directions = np.tile(_ahead_of(pitch_rad), (len(HANDS), 2, 1))
    ends, starts = ARMS[:, 1:], ARMS[:, :2]
    return plane_terms(ends, 0.0, 0.0, directions, weights, anchor_joints=starts, robust=TUNING.arm_robust_sigmas)


def _vertical_terms(joints: list[int], ahead: Array, weights: Array, robust: float) -> Array:
    """Terms that keep each joint's own up axis from tipping along `ahead`."""
    return plane_terms(joints, (0, 1, 0), 0.0, [ahead] * len(joints), weights, anchor_joints=joints, robust=robust)
