"""Smoothing of joint rotations and the translation: One Euro (Casiez et al. 2012) live, and without lag offline."""

import copy
import math
from collections.abc import Sequence

import numpy as np
from biotuch_body.jit import kernel
from biotuch_body.rotations import (
    compose,
    put_quaternion,
    quaternion,
    quaternion_row,
    rotvec_of,
    turned_by,
    turns_between,
)
from biotuch_body.vectors import Vector, add, norm, put, row, scale, sub
from biotuch_core.records import JOINT_COUNT, LONGEST_STEP_S, Array, Body

from biotuch_refiner.settings import RefinerSettings
from biotuch_refiner.tuning import SmoothingTuning

WINDOW_SIGMAS = 3
"""A Gaussian window is cut off this many sigmas from its centre."""


class OneEuro:
    """A filter that smooths a body less the faster it moves.

    Each joint is filtered on the sphere of rotations, so a root that passes half a turn does not flip.
    """

    def __init__(self, settings: RefinerSettings, tuning: SmoothingTuning) -> None:
        self._speed_cutoff_hz = tuning.speed_cutoff_hz
        self._cutoff_hz = settings.smoothing_cutoff_hz
        self._speed_gain = settings.smoothing_speed_gain
        self._last: Body | None = None
        self._speeds = np.zeros((JOINT_COUNT + 1, 3))

    def copy(self) -> "OneEuro":
        twin = copy.copy(self)
        twin._speeds = self._speeds.copy()
        return twin

    def __call__(self, body: Body, elapsed_s: float) -> Body:
        last = self._last
        if last is None or not 0 < elapsed_s <= LONGEST_STEP_S:
            self._speeds.fill(0.0)
        else:
            steps = np.empty_like(self._speeds)
            steps[:-1] = turns_between(last.pose_rotvecs, body.pose_rotvecs)
            steps[-1] = body.trans - last.trans
            _shorten(steps, self._speeds, elapsed_s, self._cutoff_hz, self._speed_gain, self._speed_cutoff_hz)
            body = Body(turned_by(last.pose_rotvecs, steps), last.trans + steps[-1], body.betas)
        self._last = body
        return body


def smoothed_without_lag(
    bodies: Sequence[Body], time_s: Array, settings: RefinerSettings, tuning: SmoothingTuning
) -> list[Body]:
    """Fit a parabola through each frame's neighbours in time, and keep what it misses if too large for noise."""
    if not bodies:
        return []
    poses = np.array([body.pose_rotvecs for body in bodies])
    trans = np.array([body.trans for body in bodies])
    poses, trans = _local_parabolas(poses, trans, time_s, settings.smoothing_window_s, tuning.noise_rad, tuning.noise_m)
    return [Body(poses[frame], trans[frame], body.betas) for frame, body in enumerate(bodies)]


@kernel
def _parabola_weights(away: Array) -> Array:
    """What each sample, `away` in units of the window, adds to a weighted parabola's value at zero."""
    weights = np.exp(-(away**2) / 2)
    moments = np.zeros(5)
    for power in range(5):
        moments[power] = (weights * away**power).sum()
    _, m1, m2, m3, m4 = moments
    ridge = 1e-6  # Two samples, or one, fix no parabola.
    bend = m4 + ridge
    slope = m2 + ridge
    # The first row of the normal matrix's inverse, but for a factor that the last line divides out.
    constant = slope * bend - m3 * m3
    linear = m2 * m3 - m1 * bend
    quadratic = m1 * m3 - slope * m2
    weights *= constant + linear * away + quadratic * away**2
    return np.asarray(weights / weights.sum())


@kernel
def _local_parabolas(
    poses: Array, trans: Array, time_s: Array, window_s: float, noise_rad: float, noise_m: float
) -> tuple[Array, Array]:
    """The smoothed poses and translations. A joint's neighbours in time are taken as small turns from its own."""
    fitted_poses = np.empty_like(poses)
    fitted_trans = np.empty_like(trans)
    quaternions = np.empty((JOINT_COUNT, len(poses), 4))
    for frame, joint in np.ndindex(len(poses), JOINT_COUNT):
        put_quaternion(quaternions[joint], frame, quaternion(row(poses[frame], joint)))
    firsts = np.searchsorted(time_s, time_s - WINDOW_SIGMAS * window_s)
    lasts = np.searchsorted(time_s, time_s + WINDOW_SIGMAS * window_s, "right")
    for frame in range(len(poses)):
        near = range(firsts[frame], lasts[frame])
        weights = _parabola_weights((time_s[near.start : near.stop] - time_s[frame]) / window_s)
        for joint in range(JOINT_COUNT):
            own = quaternion(row(poses[frame], joint))
            inverse = (-own[0], -own[1], -own[2], own[3])
            turn = (0.0, 0.0, 0.0)
            for index, other in enumerate(near):
                x, y, z, w = compose(inverse, quaternion_row(quaternions[joint], other))
                turn = add(turn, scale((x, y, z), 2 * weights[index] * math.copysign(1.0, w)))
            fitted = compose(own, quaternion(_as_noise(turn, noise_rad)))
            put(fitted_poses[frame], joint, rotvec_of(fitted))
        move = 0.0, 0.0, 0.0
        for index, other in enumerate(near):
            to_other = sub(row(trans, other), row(trans, frame))
            move = add(move, scale(to_other, weights[index]))
        put(fitted_trans, frame, add(row(trans, frame), _as_noise(move, noise_m)))
    return fitted_poses, fitted_trans


@kernel
def _as_noise(change: Vector, largest: float) -> Vector:
    """`change`, shortened smoothly so that it is never longer than `largest`."""
    return scale(change, 1 / math.sqrt(1 + (norm(change) / largest) ** 2))


@kernel
def _share(cutoff_hz: float, elapsed_s: float) -> float:
    """The share of a step that a first-order low-pass filter lets through."""
    return 1 / (1 + 1 / (2 * math.pi * cutoff_hz * elapsed_s))


@kernel
def _shorten(
    steps: Array, speeds: Array, elapsed_s: float, cutoff_hz: float, speed_gain: float, speed_cutoff_hz: float
) -> None:
    """Scale each step down to what the filter lets through, and update the filtered speeds."""
    share = _share(speed_cutoff_hz, elapsed_s)
    for index in range(len(steps)):
        speed = add(scale(row(speeds, index), 1 - share), scale(row(steps, index), share / elapsed_s))
        put(speeds, index, speed)
        let_through = _share(cutoff_hz + speed_gain * norm(speed), elapsed_s)
        put(steps, index, scale(row(steps, index), let_through))
