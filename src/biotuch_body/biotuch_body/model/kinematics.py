"""Forward kinematics, and the axis about which each angle turns the body.

`angles` is the (56, 3) array that the solver works on: the root's rotation vector, every other joint's twist and swing
(see `rotations`), and the translation in row `TRANS`. All are zero in the T-pose (see `t_pose`).
"""

from typing import NamedTuple

import numpy as np
from biotuch_core.records import Array

from biotuch_body.jit import kernel
from biotuch_body.model.joints import PARENTS, ROOT
from biotuch_body.rotations import (
    compose,
    inverted,
    left_jacobian_times,
    put_quaternion,
    quaternion,
    quaternion_row,
    rotvec_of,
    turned,
    twist_swing_of,
    twist_swing_quaternion,
)
from biotuch_body.vectors import Vector, add, put, rotate, row, sub, unrotate, vector

TRANS = len(PARENTS)
_BASIS = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


class Chain(NamedTuple):
    """A posed skeleton, in the camera's frame."""

    glob_rotmats: Array
    """(55, 3, 3): each joint's turn from the T-pose."""
    joints: Array
    """(55, 3)."""


@kernel
def to_angles(pose_rotvecs: Array, trans: Array, bind_quaternions: Array) -> Array:
    """(56, 3) `angles` of a pose and its translation."""
    angles = np.empty((TRANS + 1, 3))
    put(angles, ROOT, row(pose_rotvecs, ROOT))
    for joint in range(ROOT + 1, TRANS):
        above, own = quaternion_row(bind_quaternions, PARENTS[joint]), quaternion_row(bind_quaternions, joint)
        from_bind_pose = quaternion(row(pose_rotvecs, joint))
        put(angles, joint, twist_swing_of(compose(inverted(above), compose(from_bind_pose, own))))
    put(angles, TRANS, vector(trans))
    return angles


@kernel
def to_rotvecs(angles: Array, bind_quaternions: Array) -> Array:
    """(55, 3) `pose_rotvecs`."""
    pose_rotvecs = np.empty((TRANS, 3))
    put(pose_rotvecs, ROOT, rotvec_of(quaternion(row(angles, ROOT))))
    for joint in range(ROOT + 1, TRANS):
        above, own = quaternion_row(bind_quaternions, PARENTS[joint]), quaternion_row(bind_quaternions, joint)
        from_t_pose = twist_swing_quaternion(row(angles, joint))
        put(pose_rotvecs, joint, rotvec_of(compose(above, compose(from_t_pose, inverted(own)))))
    return pose_rotvecs


@kernel
def forward(angles: Array, rest_joints: Array) -> Chain:
    """The skeleton that `angles` pose."""
    glob_rotmats = np.empty((TRANS, 3, 3))
    joints = np.empty((TRANS, 3))
    glob_quaternions = np.empty((TRANS, 4))
    for joint in range(TRANS):
        if joint == ROOT:
            turn = quaternion(row(angles, ROOT))
            put(joints, ROOT, add(row(rest_joints, ROOT), row(angles, TRANS)))
        else:
            parent = PARENTS[joint]
            above = quaternion_row(glob_quaternions, parent)
            turn = compose(above, twist_swing_quaternion(row(angles, joint)))
            bone = turned(above, sub(row(rest_joints, joint), row(rest_joints, parent)))
            put(joints, joint, add(row(joints, parent), bone))
        put_quaternion(glob_quaternions, joint, turn)
        for axis in range(3):
            column = turned(turn, _BASIS[axis])
            glob_rotmats[joint, 0, axis], glob_rotmats[joint, 1, axis], glob_rotmats[joint, 2, axis] = column
    return Chain(glob_rotmats, joints)


@kernel
def turning_axis(angles: Array, glob_rotmats: Array, joint: int, axis: int) -> Vector:
    """w such that a point p below `joint` moves by w x (p - joint) for each radian of `angles[joint, axis]`."""
    if joint == ROOT:
        return left_jacobian_times(row(angles, ROOT), _BASIS[axis])
    if axis == 0:
        return rotate(glob_rotmats, joint, _BASIS[0])
    swing = 0.0, angles[joint, 1], angles[joint, 2]
    return rotate(glob_rotmats, PARENTS[joint], left_jacobian_times(swing, _BASIS[axis]))


@kernel
def place(chain: Chain, joint: int, offset: Vector) -> Vector:
    """Where a point is that rides on `joint`, at `offset` in that joint's frame."""
    return add(row(chain.joints, joint), rotate(chain.glob_rotmats, joint, offset))


@kernel
def offset_from(chain: Chain, joint: int, point: Vector) -> Vector:
    """The inverse of `place`."""
    return unrotate(chain.glob_rotmats, joint, sub(point, row(chain.joints, joint)))


@kernel
def place_all(chain: Chain, joints: Array, offsets: Array) -> Array:
    """(N, 3): `place` for each of several points."""
    points = np.empty((len(joints), 3))
    for index in range(len(joints)):
        put(points, index, place(chain, joints[index], row(offsets, index)))
    return points
