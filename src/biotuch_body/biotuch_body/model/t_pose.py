"""The T-pose from which the solver's `angles` are measured, whatever pose a model's file rests in.

SMPL-X's arms slope and bend at rest, and the open body's do not. So that one set of limits, priors and postures serves
every model, each joint has a fixed *bind turn* C, which takes its bone from the T-pose to the file's *bind pose*:

    T-pose bone  = C_parent^-1 bind bone
    our rotation = C_parent^-1 R C            where R is the joint's rotation in `Body.pose_rotvecs`
    our frame    = G C                        where G is SMPL-X's global rotation

Posed joints and vertices are the same either way. The trunk and legs have no turn, since every model stands upright.
"""

from typing import NamedTuple

import numpy as np
from biotuch_core.records import HANDS, Array
from scipy.spatial.transform import Rotation

from biotuch_body.model.joints import FINGERS, JOINT, PARENTS, ROOT

_OUTWARD = np.array([1.0, 0.0, 0.0])
_FORWARD = np.array([0.0, 0.0, 1.0])
_FINGER_BONES: dict[str, list[tuple[float, float, float]]] = {
    "index": [(1, 0, 0.08)] * 2,
    "middle": [(1, 0, 0)] * 2,
    "ring": [(1, 0, -0.12)] * 2,
    "pinky": [(1, 0, -0.35)] * 2,
    "thumb": [(0.37, -0.67, 0.64), (0.70, -0.49, 0.52)],
}
"""Where the first two bones of each left finger point in the T-pose. The palm faces down."""


class BindTurns(NamedTuple):
    """Each joint's C, in the two forms that kernels take."""

    quaternions: Array
    """(55, 4)."""
    rotmats: Array
    """(55, 3, 3)."""


def bind_turns(bind_joints: Array) -> BindTurns:
    """The turns of a model whose file has these (55, 3) joints."""
    rotmats = np.tile(np.eye(3), (len(PARENTS), 1, 1))
    for side, mirror in zip(HANDS, ((1, 1, 1), (-1, 1, 1)), strict=True):
        joint = {name.removeprefix(f"{side}_"): index for name, index in JOINT.items() if name.startswith(side)}
        at = {name: bind_joints[index] for name, index in joint.items()}
        outward = _OUTWARD * mirror
        rotmats[joint["shoulder"]] = _least_turn(outward, at["elbow"] - at["shoulder"])
        rotmats[joint["elbow"]] = _least_turn(outward, at["wrist"] - at["elbow"])
        palm = _frame(at["middle1"] - at["wrist"], at["index1"] - at["pinky1"])
        rotmats[joint["wrist"]] = palm @ _frame(outward, _FORWARD).T
        for finger in FINGERS:
            turn = rotmats[joint["wrist"]]
            for bone, direction in enumerate(_FINGER_BONES[finger], 1):
                bind_bone = at[f"{finger}{bone + 1}"] - at[f"{finger}{bone}"]
                turn = _least_turn(turn @ np.multiply(direction, mirror), bind_bone) @ turn
                rotmats[joint[f"{finger}{bone}"]] = turn
            rotmats[joint[f"{finger}3"]] = turn  # No joint marks the tip.
    return BindTurns(Rotation.from_matrix(rotmats).as_quat(), rotmats)


def t_posed_joints(bind_joints: Array, turns: BindTurns) -> Array:
    """(..., 55, 3) joints in the T-pose. The map is linear, so it serves for shape directions too."""
    joints = bind_joints.copy()
    for joint in range(ROOT + 1, len(PARENTS)):
        parent = PARENTS[joint]
        bind_bone = bind_joints[..., joint, :] - bind_joints[..., parent, :]
        joints[..., joint, :] = joints[..., parent, :] + bind_bone @ turns.rotmats[parent]
    return joints


def _least_turn(start: Array, end: Array) -> Array:
    """The smallest rotation that takes the direction `start` to the direction `end`."""
    axis = np.cross(start, end)
    sine = max(float(np.linalg.norm(axis)), 1e-12)
    return np.asarray(Rotation.from_rotvec(axis / sine * np.arctan2(sine, start @ end)).as_matrix())


def _frame(first: Array, second: Array) -> Array:
    """Orthonormal columns: along `first`, towards `second`, and across both."""
    across = np.cross(first, second)
    axes = np.column_stack([first, np.cross(across, first), across])
    return np.asarray(axes / np.linalg.norm(axes, axis=0))
