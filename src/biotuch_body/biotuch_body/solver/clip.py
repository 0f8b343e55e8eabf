"""Gauss-Newton over all the frames of a clip at once.

Each frame has its own prior and terms, and is tied to the frame before it:

    motion    r = weight * (angles - last angles - expected step)

So each frame's normal equations are one block of a banded system, which costs no more to solve than the frames alone.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from biotuch_core.records import Array
from scipy.linalg import solveh_banded

from biotuch_body.jit import kernel
from biotuch_body.model.kinematics import forward
from biotuch_body.solver.least_squares import IMMOVABLE, Prior, Unknowns, held_at_limits, normal_equations


class Motion(NamedTuple):
    """How the angles are expected to change from each frame to the next."""

    steps: Array
    """(T - 1, 56, 3)."""
    weights: Array
    """(T - 1, 56, 3): one over each step's sigma."""


def clip_step(
    angles: Array, rest_joints: Array, frames: Sequence[tuple[Unknowns, Prior, Array]], motion: Motion, damping: float
) -> Array:
    """(T, 56, 3) `angles` after one damped step, within the limits.

    `frames` has each frame's unknowns, prior and terms. The unknowns may differ only in their limits.
    """
    unknowns = [free for free, _, _ in frames]
    rows, axes = unknowns[0].entries.T
    values = angles[:, rows, axes]
    stiffness = motion.weights[:, rows, axes] ** 2
    pull = stiffness * (np.diff(values, axis=0) - motion.steps[:, rows, axes])
    count = len(rows)
    bands = np.zeros((len(angles), count, count + 1))
    gradient = np.zeros_like(values)
    gradient[1:] += pull
    gradient[:-1] -= pull
    for frame, (free, prior, terms) in enumerate(frames):
        _add_frame(angles[frame], rest_joints, free, prior, terms, bands[frame], gradient[frame])
    bands[:, :, 0] += damping
    bands[1:, :, 0] += stiffness
    bands[:-1, :, 0] += stiffness
    bands[:-1, :, count] = -stiffness
    lower_bands = bands.reshape(-1, count + 1).T
    step = solveh_banded(lower_bands, -gradient.ravel(), overwrite_ab=True, lower=True, check_finite=False)
    low, high = [free.low for free in unknowns], [free.high for free in unknowns]
    moved = angles.copy()
    moved[:, rows, axes] = np.clip(values + step.reshape(values.shape), low, high)
    return moved


@kernel
def _add_frame(
    angles: Array, rest_joints: Array, free: Unknowns, prior: Prior, terms: Array, bands: Array, gradient: Array
) -> None:
    """Add one frame's normal equations. Row i of `bands` is the Hessian's column i, from its diagonal down."""
    hessian, own_gradient = normal_equations(angles, forward(angles, rest_joints), free, prior, terms)
    for column in range(len(gradient)):
        gradient[column] += own_gradient[column]
    held = held_at_limits(angles, free, gradient)
    for column in range(len(gradient)):
        for below in range(len(gradient) - column):
            bands[column, below] = hessian[column, column + below]
        bands[column, 0] += IMMOVABLE * held[column]
