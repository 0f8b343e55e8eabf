"""What a fit expects of a pose before it looks: a relaxed posture, and little change since the last frame."""

from dataclasses import dataclass

import numpy as np
from biotuch_core.records import Array

from biotuch_body.model.joints import FINGERS, JOINT, ROOT
from biotuch_body.model.kinematics import TRANS
from biotuch_body.solver.least_squares import Prior

_Triple = tuple[float, float, float]


@dataclass(frozen=True)
class Habit:
    """How a joint is usually held, about each of the solver's axes, and how fast it typically turns."""

    mean_deg: _Triple
    sigma_deg: _Triple
    speed_deg_s: float


@dataclass(frozen=True)
class PostureTuning:
    """The habits of the joints. A limb's are those of the left side."""

    spine: Habit = Habit((0, 0, 0), (3, 4, 3), 30)
    neck: Habit = Habit((0, 0, 0), (9, 18, 9), 90)
    head: Habit = Habit((0, 0, 0), (9, 18, 9), 90)
    hip: Habit = Habit((0, 0, 0), (50, 6, 8), 90)
    knee: Habit = Habit((8, 0, 0), (55, 2, 2), 120)
    ankle: Habit = Habit((-4, 0, 0), (20, 8, 4), 90)
    foot: Habit = Habit((0, 0, 0), (2, 2, 2), 90)
    collar: Habit = Habit((0, 0, -3), (3, 8, 7), 60)
    shoulder: Habit = Habit((0, -15, -68), (40, 35, 45), 240)
    elbow: Habit = Habit((-10, -35, 0), (35, 70, 4), 300)
    wrist: Habit = Habit((-10, 0, 0), (30, 14, 25), 320)
    finger_base: Habit = Habit((0, 0, -15), (3, 9, 30), 600)
    finger_middle: Habit = Habit((0, 0, -20), (1, 1, 35), 600)
    finger_end: Habit = Habit((0, 0, -10), (1, 1, 20), 600)
    thumb: Habit = Habit((0, 5, -5), (15, 20, 18), 500)
    typical_step_s: float = 1 / 30
    """The speeds are those over this time. A pose wanders as a random walk, so that its lag is the same at any rate."""
    root_speed_rad_s: float = 1.0
    """How fast the whole body typically turns."""
    trans_speed_per_s: _Triple = (0.4, 0.4, 0.15)
    """How fast it typically moves in x, y and z, as a share of its distance from the camera."""
    nearest_m: float = 1.0
    """That distance is taken to be at least this."""


TUNING = PostureTuning()
_SINGLE_JOINTS = ("neck", "head", "hip", "knee", "ankle", "foot", "collar", "shoulder", "elbow", "wrist")
_HABITS: dict[str, Habit] = {
    **{part: getattr(TUNING, part) for part in _SINGLE_JOINTS},
    **{f"spine{bone}": TUNING.spine for bone in (1, 2, 3)},
    **{f"{finger}1": TUNING.finger_base for finger in FINGERS},
    **{f"{finger}2": TUNING.finger_middle for finger in FINGERS},
    **{f"{finger}3": TUNING.finger_end for finger in FINGERS},
    **{f"thumb{bone}": TUNING.thumb for bone in (1, 2, 3)},
}


def _tables() -> tuple[Array, Array, Array]:
    """(56,3) each: the mean of every angle, one over its sigma, and its speed."""
    mean = np.zeros((TRANS + 1, 3))
    weight = np.zeros((TRANS + 1, 3))
    speed = np.ones((TRANS + 1, 3))
    for part, habit in _HABITS.items():
        for name, mirror in ((part, 1), (f"left_{part}", 1), (f"right_{part}", -1)):
            if name in JOINT:
                mean[JOINT[name]] = np.radians(habit.mean_deg) * (1, mirror, mirror)
                weight[JOINT[name]] = 1 / np.radians(habit.sigma_deg)
                speed[JOINT[name]] = np.radians(habit.speed_deg_s)
    speed[ROOT] = TUNING.root_speed_rad_s
    speed[TRANS] = TUNING.trans_speed_per_s
    return mean, weight, speed


_MEAN, _WEIGHT, _SPEED = _tables()
RELAXED = Prior(_MEAN, _WEIGHT)
BODY_ROWS = [TRANS, *(joint for name, joint in JOINT.items() if joint < JOINT["jaw"] and not name.endswith("foot"))]
"""The rows of `angles` that the sightings tell, besides the fingers'."""


def speeds_of(angles: Array) -> Array:
    """(56,3): how fast each angle typically changes, per second, for a body that is as far away as this one."""
    speeds = _SPEED.copy()
    speeds[TRANS] *= max(angles[TRANS, 2], TUNING.nearest_m)
    return speeds


def following(last_angles: Array, elapsed_s: float) -> Prior:
    """The product of `RELAXED` and a Gaussian about the last pose, which widens with the time since."""
    steady_precision = 1 / (speeds_of(last_angles) ** 2 * TUNING.typical_step_s * elapsed_s)
    relaxed_precision = RELAXED.weight**2
    precision = steady_precision + relaxed_precision
    mean = (steady_precision * last_angles + relaxed_precision * RELAXED.mean) / precision
    return Prior(mean, np.sqrt(precision))
