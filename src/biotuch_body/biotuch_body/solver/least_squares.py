"""Levenberg-Marquardt over chosen angles, with analytic Jacobians and hard joint limits.

It minimises the cost of `terms` plus sum(((angles - prior.mean) * prior.weight)^2).
"""

from typing import NamedTuple

import numpy as np
from biotuch_core.records import Array

from biotuch_body.jit import kernel
from biotuch_body.model.joints import PARENTS
from biotuch_body.model.kinematics import TRANS, Chain, forward, turning_axis
from biotuch_body.model.limits import HIGH, LOW
from biotuch_body.solver.terms import loss, residual
from biotuch_body.vectors import Vector, cross, dot, put, row, sub


class SolverTuning(NamedTuple):
    """How boldly the solver steps, and when it stops. It is a NamedTuple so that kernels can read it."""

    longest_step: float = 0.8
    """The most that one step changes any unknown, in radians or metres. More can land in a contorted minimum."""
    settled_share: float = 1e-3
    """A step that gains less than this share of the cost is the last."""
    first_damping: float = 1.0
    """What is added to the Hessian's diagonal for the first step."""
    damping_fall: float = 4.0
    """The damping is divided by this after a step that lowers the cost."""
    damping_rise: float = 8.0
    """It is multiplied by this after a step that does not."""
    least_retry_damping: float = 10.0
    """A step that is tried again is damped at least this much."""
    most_attempts: int = 8
    """How often one step is tried before the solver gives up."""


TUNING = SolverTuning()
IMMOVABLE = 1e20
"""A stiffness so large that the unknown which has it does not move."""


class Unknowns(NamedTuple):
    """The entries of `angles` that may change, and their bounds. Make it with `unknowns`."""

    columns: Array
    """(56, 3): each entry's column in the Jacobian, or -1."""
    entries: Array
    """(N, 2): each column's row and axis in `angles`."""
    low: Array
    high: Array


class Prior(NamedTuple):
    """An independent Gaussian on each entry of `angles`."""

    mean: Array
    """(56, 3)."""
    weight: Array
    """(56, 3): one over sigma."""


def unknowns(rows: Array | list[int], low: Array = LOW, high: Array = HIGH) -> Unknowns:
    """Free these rows of `angles` (joints, and `TRANS`), but for axes whose bounds leave no room."""
    free = np.zeros((TRANS + 1, 3), bool)
    free[rows] = True
    free &= low < high
    columns = np.where(free, np.cumsum(free).reshape(free.shape) - 1, -1)
    return Unknowns(columns, np.ascontiguousarray(np.argwhere(free)), low[free], high[free])


@kernel
def _turning_axes(angles: Array, chain: Chain, free: Unknowns) -> Array:
    """(N, 3): the axis about which each unknown turns the body, or zero for the translation."""
    axes = np.zeros((len(free.entries), 3))
    for column in range(len(axes)):
        joint, axis = free.entries[column, 0], free.entries[column, 1]
        if joint != TRANS:
            put(axes, column, turning_axis(angles, chain.glob_rotmats, joint, axis))
    return axes


@kernel
def _add_pull(
    jacobian: Array, joints: Array, axes: Array, columns: Array, joint: int, point: Vector, pull: Vector, sign: float
) -> None:
    """Add `sign * pull . d(point)/d(angle)` to a row of the Jacobian, for a point that rides on `joint`."""
    if joint >= 0:
        for axis in range(3):
            if columns[TRANS, axis] >= 0:
                jacobian[columns[TRANS, axis]] += sign * pull[axis]
    while joint >= 0:
        torque = cross(sub(point, row(joints, joint)), pull)
        for axis in range(3):
            column = columns[joint, axis]
            if column >= 0:
                jacobian[column] += sign * dot(row(axes, column), torque)
        joint = PARENTS[joint]


@kernel
def _add_outer(matrix: Array, values: Array, count: int, weight: float) -> None:
    """Add `weight` times the outer product of the first `count` values to the lower triangle. Most are zero."""
    for first in range(count):
        if values[first] != 0:
            factor = weight * values[first]
            for second in range(first + 1):
                matrix[first, second] += factor * values[second]


@kernel
def normal_equations(angles: Array, chain: Chain, free: Unknowns, prior: Prior, terms: Array) -> tuple[Array, Array]:
    """J'J and J'r: half the cost's Gauss-Newton Hessian, and half its gradient."""
    count = len(free.entries)
    axes = _turning_axes(angles, chain, free)
    hessian = np.zeros((count, count))
    gradient = np.zeros(count)
    jacobian = np.zeros(count)
    for column in range(count):
        joint, axis = free.entries[column, 0], free.entries[column, 1]
        hessian[column, column] = prior.weight[joint, axis] ** 2
        gradient[column] = hessian[column, column] * (angles[joint, axis] - prior.mean[joint, axis])
    for index in range(len(terms)):
        error, pull, point, anchor = residual(terms, index, chain)
        if dot(pull, pull) == 0:
            continue
        jacobian.fill(0.0)
        _add_pull(jacobian, chain.joints, axes, free.columns, terms[index].joint, point, pull, 1.0)
        _add_pull(jacobian, chain.joints, axes, free.columns, terms[index].anchor_joint, anchor, pull, -1.0)
        _, weight = loss(error, terms[index].robust)
        _add_outer(hessian, jacobian, count, weight)
        for column in range(count):
            gradient[column] += weight * error * jacobian[column]
    for column in range(count):
        for other in range(column):
            hessian[other, column] = hessian[column, other]
    return hessian, gradient


@kernel
def cost(angles: Array, chain: Chain, free: Unknowns, prior: Prior, terms: Array) -> float:
    """The sum that the solver minimises, at `angles`, whose skeleton is `chain`."""
    total = 0.0
    for column in range(len(free.entries)):
        joint, axis = free.entries[column, 0], free.entries[column, 1]
        total += (prior.weight[joint, axis] * (angles[joint, axis] - prior.mean[joint, axis])) ** 2
    for index in range(len(terms)):
        error = residual(terms, index, chain)[0]
        total += loss(error, terms[index].robust)[0]
    return total


@kernel
def _damped_step(hessian: Array, gradient: Array, damping: float, held: Array) -> Array:
    """Solve (H + damping I) step = -gradient, with the `held` columns left at zero.

    The unknowns are eliminated from the last to the first. That takes each limb from its tip inwards, so the zeros
    between one limb and another stay zeros.
    """
    count = len(gradient)
    lower = hessian.copy()
    step = -gradient
    pivot_row = np.empty(count)
    for done in range(count):
        last = count - 1 - done
        lower[last, last] = pivot = max(lower[last, last] + damping + IMMOVABLE * held[last], 1e-12)
        share = step[last] / pivot
        for column in range(last):
            pivot_row[column] = lower[last, column]
            step[column] -= share * pivot_row[column]
        _add_outer(lower, pivot_row, last, -1 / pivot)
    for first in range(count):
        value = step[first]
        for column in range(first):
            value -= lower[first, column] * step[column]
        step[first] = value / lower[first, first]
    return step


@kernel
def _moved(angles: Array, free: Unknowns, step: Array) -> Array:
    """A copy of `angles` after `step`, which is shortened if too long and stops at the limits."""
    moved = angles.copy()
    longest = TUNING.longest_step
    for column in range(len(step)):
        longest = max(longest, abs(step[column]))
    for column in range(len(step)):
        joint, axis = free.entries[column, 0], free.entries[column, 1]
        angle = angles[joint, axis] + step[column] * TUNING.longest_step / longest
        moved[joint, axis] = min(max(angle, free.low[column]), free.high[column])
    return moved


@kernel
def held_at_limits(angles: Array, free: Unknowns, gradient: Array) -> Array:
    """(N,): whether each unknown is at a limit that the gradient presses it against."""
    held = np.zeros(len(gradient), np.bool_)
    for column in range(len(gradient)):
        angle = angles[free.entries[column, 0], free.entries[column, 1]]
        held[column] = angle <= free.low[column] if gradient[column] > 0 else angle >= free.high[column]
    return held


@kernel
def solve(
    start: Array, rest_joints: Array, free: Unknowns, prior: Prior, terms: Array, iterations: int
) -> tuple[Array, float]:
    """The best angles within the limits that `iterations` steps from `start` reach, and their cost."""
    angles = _moved(start, free, np.zeros(len(free.entries)))  # A step of zero brings the start within the limits.
    damping = TUNING.first_damping
    chain = forward(angles, rest_joints)
    best = cost(angles, chain, free, prior, terms)
    for _ in range(iterations):
        hessian, gradient = normal_equations(angles, chain, free, prior, terms)
        held = held_at_limits(angles, free, gradient)
        gain = 0.0
        for _attempt in range(TUNING.most_attempts):
            trial = _moved(angles, free, _damped_step(hessian, gradient, damping, held))
            trial_chain = forward(trial, rest_joints)
            trial_cost = cost(trial, trial_chain, free, prior, terms)
            if trial_cost < best:
                gain = best - trial_cost
                angles = trial
                chain = trial_chain
                best = trial_cost
                damping /= TUNING.damping_fall
                break
            damping = max(damping * TUNING.damping_rise, TUNING.least_retry_damping)
        if gain <= TUNING.settled_share * best:
            break
    return angles, best
