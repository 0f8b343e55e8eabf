"""What gravity says of a pose, as the solver's terms. The first three also show the camera's pitch.

upright  the trunk is about vertical
balance  the knee and ankle of a straight leg are under the pelvis
flat     the feet are level
hanging  the bones of an arm tend to be vertical, where they take least effort to hold
"""

import math
from typing import NamedTuple

import numpy as np
from biotuch_core.records import HANDS, Array

from biotuch_body.jit import kernel
from biotuch_body.model.joints import ARMS, JOINT, ROOT
from biotuch_body.solver.terms import ORIGIN, PLANE, TERM, put_term
from biotuch_body.vectors import Vector, row, sub


class StanceTuning(NamedTuple):
    """How people stand. It is a NamedTuple so that kernels can read it."""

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
_TRUNK = ROOT, JOINT["spine3"]
_KNEES = tuple(JOINT[f"{side}_knee"] for side in HANDS)
_ANKLES = tuple(JOINT[f"{side}_ankle"] for side in HANDS)
_TERMS_A_LEG = 3


@kernel
def down_of(pitch_rad: float) -> Vector:
    """The direction of gravity in the frame of a camera that looks down by this angle."""
    return 0.0, math.cos(pitch_rad), math.sin(pitch_rad)


@kernel
def _ahead_of(pitch_rad: float) -> Vector:
    """The level direction in which that camera looks."""
    return 0.0, -math.sin(pitch_rad), math.cos(pitch_rad)


@kernel
def stance_terms(rest_joints: Array, pitch_rad: float, legs: Array) -> Array:
    """`legs` is as `Sightings` has it."""
    ahead = _ahead_of(pitch_rad)
    terms = np.empty(len(_TRUNK) + _TERMS_A_LEG * len(HANDS), TERM)
    for index, joint in enumerate(_TRUNK):
        _put_vertical(terms, index, joint, ahead, 1 / TUNING.upright_sigma_rad, TUNING.upright_robust_sigmas)
    for side in range(len(HANDS)):
        first = len(_TRUNK) + _TERMS_A_LEG * side
        foot_seen, straight = legs[0, side], legs[1, side]
        _put_vertical(terms, first, _ANKLES[side], ahead, foot_seen / TUNING.flat_sigma_rad, TUNING.robust_sigmas)
        weight = foot_seen * straight / TUNING.balance_sigma_m
        for index, joint in enumerate((_KNEES[side], _ANKLES[side]), first + 1):
            x, _, z = sub(row(rest_joints, joint), row(rest_joints, ROOT))
            above = ROOT, (x, 0.0, z)
            put_term(terms, index, PLANE, (joint, ORIGIN), above, ahead, 0.0, weight, TUNING.robust_sigmas)
    return terms


@kernel
def hanging_terms(pitch_rad: float) -> Array:
    """These are kept out of the fit of shape and pitch, since arms that rest on a lap would tip the camera."""
    sigmas_m = TUNING.upper_arm_sigma_m, TUNING.forearm_sigma_m
    terms = np.empty(len(HANDS) * len(sigmas_m), TERM)
    ahead = _ahead_of(pitch_rad)
    for index in range(len(terms)):
        side, bone = divmod(index, len(sigmas_m))
        end, start = (ARMS[side, bone + 1], ORIGIN), (ARMS[side, bone], ORIGIN)
        put_term(terms, index, PLANE, end, start, ahead, 0.0, 1 / sigmas_m[bone], TUNING.arm_robust_sigmas)
    return terms


@kernel
def _put_vertical(terms: Array, index: int, joint: int, ahead: Vector, weight: float, robust: float) -> None:
    """A term that keeps a joint's own up axis from tipping along `ahead`."""
    put_term(terms, index, PLANE, (joint, (0.0, 1.0, 0.0)), (joint, ORIGIN), ahead, 0.0, weight, robust)
