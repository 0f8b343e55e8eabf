"""Unit quaternions (x, y, z, w) as tuples, and the twist-and-swing angles that the solver works in.

A joint's rotation is a twist about x followed by a swing about an axis in the y-z plane:

    R = exp((0, swing_y, swing_z)) exp((twist, 0, 0))

An arm lies along x in the T-pose, so for an elbow these are pronation, flexion and sideways play, and anatomical limits
are plain bounds on each.
"""

import math

import numpy as np
from biotuch_core.records import Array

from biotuch_body.jit import kernel
from biotuch_body.vectors import Vector, add, cross, dot, norm, put, row, scale

Quaternion = tuple[float, float, float, float]


@kernel
def quaternion_row(quaternions: Array, index: int) -> Quaternion:
    return quaternions[index, 0], quaternions[index, 1], quaternions[index, 2], quaternions[index, 3]


@kernel
def put_quaternion(quaternions: Array, index: int, q: Quaternion) -> None:
    quaternions[index, 0], quaternions[index, 1], quaternions[index, 2], quaternions[index, 3] = q


@kernel
def quaternion(rotvec: Vector) -> Quaternion:
    angle = max(norm(rotvec), 1e-12)
    x, y, z = scale(rotvec, math.sin(angle / 2) / angle)
    return x, y, z, math.cos(angle / 2)


@kernel
def rotvec_of(q: Quaternion) -> Vector:
    """The rotation vector no longer than pi."""
    axis = q[0], q[1], q[2]
    sine = max(norm(axis), 1e-12)
    angle = 2 * math.atan2(sine, abs(q[3]))
    return scale(axis, math.copysign(angle / sine, q[3]))


@kernel
def compose(a: Quaternion, b: Quaternion) -> Quaternion:
    """The rotation that is `b`, then `a`."""
    u, v = (a[0], a[1], a[2]), (b[0], b[1], b[2])
    x, y, z = add(add(scale(v, a[3]), scale(u, b[3])), cross(u, v))
    return x, y, z, a[3] * b[3] - dot(u, v)


@kernel
def inverted(q: Quaternion) -> Quaternion:
    return -q[0], -q[1], -q[2], q[3]


@kernel
def turned(q: Quaternion, point: Vector) -> Vector:
    axis = q[0], q[1], q[2]
    lever = scale(cross(axis, point), 2.0)
    return add(point, add(scale(lever, q[3]), cross(axis, lever)))


@kernel
def twist_swing_quaternion(angles: Vector) -> Quaternion:
    return compose(quaternion((0.0, angles[1], angles[2])), quaternion((angles[0], 0.0, 0.0)))


@kernel
def twist_swing_of(q: Quaternion) -> Vector:
    twist = 2 * math.atan2(q[0] * math.copysign(1.0, q[3]), abs(q[3]))
    swing = rotvec_of(compose(q, quaternion((-twist, 0.0, 0.0))))
    return twist, swing[1], swing[2]


@kernel
def left_jacobian_times(rotvec: Vector, change: Vector) -> Vector:
    """The turn, in the parent's frame, that adding a small `change` to `rotvec` makes."""
    angle = max(norm(rotvec), 1e-4)
    once = cross(rotvec, change)
    first = (1 - math.cos(angle)) / angle**2
    second = (angle - math.sin(angle)) / angle**3
    return add(change, add(scale(once, first), scale(cross(rotvec, once), second)))


@kernel
def turns_between(from_rotvecs: Array, to_rotvecs: Array) -> Array:
    """(N, 3): the shortest turns that `turned_by` needs to take each rotation to its partner."""
    turns = np.empty((len(from_rotvecs), 3))
    for index in range(len(turns)):
        inverse = quaternion(scale(row(from_rotvecs, index), -1.0))
        turn = compose(inverse, quaternion(row(to_rotvecs, index)))
        put(turns, index, rotvec_of(turn))
    return turns


@kernel
def turned_by(rotvecs: Array, turns: Array) -> Array:
    """(N, 3): each rotation after a further turn in its own frame."""
    result = np.empty((len(rotvecs), 3))
    for index in range(len(result)):
        before = quaternion(row(rotvecs, index))
        after = compose(before, quaternion(row(turns, index)))
        put(result, index, rotvec_of(after))
    return result
