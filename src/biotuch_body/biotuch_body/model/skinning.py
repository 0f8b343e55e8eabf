"""Linear blend skinning with pose correctives, for all vertices or just those in play.

Skinning starts from the bind pose of the model's file, as SMPL-X's does. So every `chain` here is a `bind_chain`.
"""

from typing import NamedTuple

import numpy as np
from biotuch_core.records import Array

from biotuch_body.jit import kernel
from biotuch_body.model.joints import PARENTS
from biotuch_body.model.kinematics import Chain
from biotuch_body.vectors import Vector, add, put, rotate, row, scale, sub, unit


class Skin(NamedTuple):
    """What binds vertices to joints, with the zeros left out."""

    starts: Array
    """(V + 1,): vertex v's influences are `starts[v]` up to `starts[v + 1]`."""
    joints: Array
    weights: Array
    corrective_rows: Array
    """(V,): each vertex's row in `correctives`, or -1."""
    correctives: Array
    """(C, 3, F) float32: the rows and columns of `posedirs` that are not all zero."""
    features: Array
    """(F,): the columns of `posedirs` that were kept."""


@kernel
def bind_chain(chain: Chain, bind_rotmats: Array) -> Chain:
    """The same skeleton, with each joint's turn measured from the bind pose instead of the T-pose."""
    glob_rotmats = np.empty_like(chain.glob_rotmats)
    for joint in range(len(glob_rotmats)):
        for axis in range(3):
            column = rotate(chain.glob_rotmats, joint, row(bind_rotmats[joint], axis))
            glob_rotmats[joint, 0, axis], glob_rotmats[joint, 1, axis], glob_rotmats[joint, 2, axis] = column
    return Chain(glob_rotmats, chain.joints)


@kernel
def pose_features(chain: Chain, features: Array) -> Array:
    """The chosen entries of R - I, flattened over every joint's local rotation R but the root's."""
    values = np.empty(len(features), np.float32)
    glob = chain.glob_rotmats
    for index in range(len(features)):
        joint = features[index] // 9 + 1
        i, j = features[index] // 3 % 3, features[index] % 3  # The entry's row and column in R.
        value = -1.0 if i == j else 0.0
        for k in range(3):
            value += glob[PARENTS[joint], k, i] * glob[joint, k, j]
        values[index] = value
    return values


@kernel
def corrective(skin: Skin, features: Array, vertex: int) -> Vector:
    """How far the pose correctives move a vertex at rest."""
    index = skin.corrective_rows[vertex]
    x = y = z = np.float32(0)
    if index >= 0:
        for feature in range(len(features)):
            x += skin.correctives[index, 0, feature] * features[feature]
            y += skin.correctives[index, 1, feature] * features[feature]
            z += skin.correctives[index, 2, feature] * features[feature]
    return float(x), float(y), float(z)


@kernel
def skinned(
    skin: Skin, chain: Chain, bind_joints: Array, vertex: int, rest: Vector, normal: Vector
) -> tuple[Vector, Vector]:
    """Where a vertex's rest position and normal go."""
    position = direction = 0.0, 0.0, 0.0
    for influence in range(skin.starts[vertex], skin.starts[vertex + 1]):
        joint = skin.joints[influence]
        weight = skin.weights[influence]
        from_joint = sub(rest, row(bind_joints, joint))
        moved = add(row(chain.joints, joint), rotate(chain.glob_rotmats, joint, from_joint))
        position = add(position, scale(moved, weight))
        direction = add(direction, scale(rotate(chain.glob_rotmats, joint, normal), weight))
    return position, unit(direction)


@kernel
def skin_vertices(skin: Skin, chain: Chain, bind_vertices: Array, bind_joints: Array, which: Array) -> Array:
    """(len(which), 3) posed vertices."""
    features = pose_features(chain, skin.features)
    posed = np.empty((len(which), 3))
    for index in range(len(which)):
        vertex = which[index]
        rest = add(row(bind_vertices, vertex), corrective(skin, features, vertex))
        position, _ = skinned(skin, chain, bind_joints, vertex, rest, (0.0, 0.0, 1.0))
        put(posed, index, position)
    return posed
