"""A limb can settle with its palm, elbow or knee the wrong way round, so now and then it is tried from other poses."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from biotuch_body.model.joints import ARMS, FINGER_JOINTS, JOINT, PARENTS
from biotuch_body.model.kinematics import TRANS
from biotuch_body.seen.priors import RELAXED
from biotuch_body.solver.least_squares import Unknowns, solve, unknowns
from biotuch_core.records import HANDS, Array

_Triple = tuple[float, float, float]
_LimbPose = tuple[_Triple, _Triple, _Triple]
"""The angles of a left limb's three joints, from the trunk outwards."""


@dataclass(frozen=True)
class RestartTuning:
    """Where a limb is tried from, and when another pose replaces the one that is followed."""

    iterations: int = 12
    """The solver's steps from each start."""
    own_iterations: int = 2
    """The followed pose gets only the few steps that following would give it."""
    distinct_rad: float = 0.6
    """A rival must differ from the followed pose by this much in some angle."""
    hope_cost: float = 12.0
    """Without the fingers, a rival may cost at most this much more."""
    gain_cost: float = 8.0
    """With them, it replaces the followed pose only if it costs this much less."""
    arm_starts_deg: tuple[_LimbPose, ...] = (
        ((0, -30, -60), (-65, -60, 0), (-65, 0, 0)),  # The forearm forward, palm up.
        ((0, -30, -60), (35, -60, 0), (35, 0, 0)),  # Forward, palm down.
        ((0, -30, -60), (-65, -130, 0), (-65, 0, 0)),  # Raised, palm up.
        ((0, -30, -60), (35, -130, 0), (35, 0, 0)),  # Raised, palm down.
        ((80, 35, -65), (-20, -70, 0), (-15, 0, 0)),  # Behind the back.
    )
    leg_starts_deg: tuple[_LimbPose, ...] = (
        ((0, 0, 0), (0, 0, 0), (0, 0, 0)),  # Standing.
        ((-85, 0, 0), (85, 0, 0), (0, 0, 0)),  # Seated.
    )


TUNING = RestartTuning()


class Part(NamedTuple):
    """Some joints of a limb, which are solved on their own."""

    free: Unknowns
    moves: Array
    """(55,) the joints whose terms judge it."""


class Limb(NamedTuple):
    """An arm or a leg, and the poses to try it from."""

    joints: Array
    digits: Array
    """The joints of its fingers, or its foot."""
    rough: Part
    """The limb with its digits held still."""
    whole: Part
    starts: Array
    """(N,3,3) angles for `joints`."""


def _limb(side: str, joints: Array, digits: Array, starts_deg: tuple[_LimbPose, ...]) -> Limb:
    mirror = -1 if side == "right" else 1
    starts = np.radians(np.array(starts_deg, float)) * (1, mirror, mirror)
    knuckles = digits[np.isin(PARENTS[digits], joints)]
    every_joint = np.arange(TRANS)
    rough = Part(unknowns(joints), np.isin(every_joint, [*joints, *knuckles]))
    whole = Part(unknowns([*joints, *digits]), np.isin(every_joint, [*joints, *digits]))
    return Limb(joints, digits, rough, whole, starts)


def _joints(side: str, *parts: str) -> Array:
    return np.array([JOINT[f"{side}_{part}"] for part in parts])


LIMBS = [
    *(_limb(side, ARMS[hand], FINGER_JOINTS[hand], TUNING.arm_starts_deg) for hand, side in enumerate(HANDS)),
    *(
        _limb(side, _joints(side, "hip", "knee", "ankle"), _joints(side, "foot"), TUNING.leg_starts_deg)
        for side in HANDS
    ),
]
"""The arms come first, in the order of `HANDS`."""


def restarted(angles: Array, limb: Limb, rest_joints: Array, terms: Array) -> Array:
    """`angles`, with `limb` replaced if another start leads to a clearly better pose.

    The starts are solved without the fingers, which is quick. Only the best rival is then compared with them.
    """
    rough = terms[limb.rough.moves[terms["joint"]]]
    whole = terms[limb.whole.moves[terms["joint"]]]
    trials = np.stack([angles] * (1 + len(limb.starts)))
    trials[1:, limb.joints] = limb.starts
    solved = [solve(trial, rest_joints, limb.rough.free, RELAXED, rough, TUNING.iterations) for trial in trials]
    _, rough_own_cost = solved[0]
    rivals = []
    for pose, cost in solved:
        is_distinct = np.abs(pose - angles).max() > TUNING.distinct_rad
        if is_distinct and cost < rough_own_cost + TUNING.hope_cost:
            rivals.append((pose, cost))
    if not rivals:
        return angles
    rival = min(rivals, key=lambda found: found[1])[0]
    rival[limb.digits] = RELAXED.mean[limb.digits]
    rival, rival_cost = solve(rival, rest_joints, limb.whole.free, RELAXED, whole, TUNING.iterations)
    _, own_cost = solve(angles, rest_joints, limb.whole.free, RELAXED, whole, TUNING.own_iterations)
    return rival if rival_cost < own_cost - TUNING.gain_cost else angles
