"""The body as the fifteen links of ROS4HRI (REP-155).

Every link has x forward, y left and z up when the person stands with their arms hanging.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from biotuch_body.model.axes import ROS_FROM_OPTICAL, ROS_FROM_REST
from biotuch_body.model.joints import JOINT
from biotuch_body.model.kinematics import Chain
from biotuch_core.records import HANDS, Array
from scipy.spatial.transform import Rotation

_ARM_PARTS = ("shoulder", "elbow", "wrist")
_LEG_PARTS = ("hip", "knee", "ankle")


class _Link(NamedTuple):
    turns_with: str
    """The joint whose rotation the link has."""
    between: tuple[str, str]
    """The link's origin is midway between these joints."""
    raised_deg: float = 0.0
    """The link's turn about the forward axis, from hanging to the T-pose."""


def _limb_links() -> Iterator[tuple[str, _Link]]:
    for side, arm_raised_deg in zip(HANDS, (90, -90), strict=True):
        for part in (*_ARM_PARTS, *_LEG_PARTS):
            joint = f"{side}_{part}"
            yield f"{side[0]}_{part}", _Link(joint, (joint, joint), arm_raised_deg if part in _ARM_PARTS else 0)


_LINKS = {
    "body": _Link("pelvis", ("left_hip", "right_hip")),
    "torso": _Link("spine3", ("left_shoulder", "right_shoulder")),
    "head": _Link("head", ("head", "head")),
    **dict(_limb_links()),
}
LINK_NAMES = tuple(_LINKS)
_TURNS_WITH = [JOINT[link.turns_with] for link in _LINKS.values()]
_BETWEEN = np.array([[JOINT[joint] for joint in link.between] for link in _LINKS.values()])
_RAISED = Rotation.from_rotvec([(link.raised_deg, 0, 0) for link in _LINKS.values()], degrees=True)
_REST_FROM_LINK = ROS_FROM_REST.T @ _RAISED.as_matrix()


def link_poses(chain: Chain) -> tuple[Array, Array]:
    """(15, 3) positions and (15, 4) xyzw rotations: `body` in the camera's link, then the rest in `body`."""
    positions = chain.joints[_BETWEEN].mean(1) @ ROS_FROM_OPTICAL.T
    rotmats = ROS_FROM_OPTICAL @ chain.glob_rotmats[_TURNS_WITH] @ _REST_FROM_LINK
    positions[1:] = (positions[1:] - positions[0]) @ rotmats[0]
    rotmats[1:] = rotmats[0].T @ rotmats[1:]
    return positions, Rotation.from_matrix(rotmats).as_quat()
