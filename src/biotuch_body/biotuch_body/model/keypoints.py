"""OpenPose's BODY_25 and two hands of 21, and where each rides on the body."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from biotuch_core.records import HANDS, Array, Body

from biotuch_body.model import BodyModel
from biotuch_body.model.joints import JOINT, LANDMARK_VERTICES, ROOT
from biotuch_body.model.kinematics import place_all

_BODY_25 = (
    *("nose", "neck", "right_shoulder", "right_elbow", "right_wrist", "left_shoulder", "left_elbow", "left_wrist"),
    *("pelvis", "right_hip", "right_knee", "right_ankle", "left_hip", "left_knee", "left_ankle"),
    *("right_eye", "left_eye", "right_ear", "left_ear"),
    *(f"{hand}_{part}" for hand in HANDS for part in ("big_toe", "small_toe", "heel")),
)
_HAND = ("hand", *(f"{finger}{n}" for finger in ("thumb", "index", "middle", "ring", "pinky") for n in (1, 2, 3, 4)))
NAMES = (*_BODY_25, *(f"{hand}_{part}" for hand in HANDS for part in _HAND))
KEYPOINT = {name: index for index, name in enumerate(NAMES)}
HAND_KEYPOINTS = np.array([[KEYPOINT[f"{hand}_{part}"] for part in _HAND] for hand in HANDS])
"""(2, 21), in MediaPipe's order too. The first of each, `left_hand` or `right_hand`, is the wrist again."""

_ON_SKIN = np.array([KEYPOINT[name] for name in LANDMARK_VERTICES])
_VERTICES = np.array(list(LANDMARK_VERTICES.values()))
_JOINTS = np.array([JOINT.get(name.replace("_hand", "_wrist"), ROOT) for name in NAMES])
_HIPS = [JOINT[f"{hand}_hip"] for hand in HANDS]
_HIP_KEYPOINTS = [KEYPOINT[f"{hand}_hip"] for hand in HANDS]


@dataclass(frozen=True)
class HipPlace:
    """Where the hips' keypoints are on any model's mean body. The shares are those of the open body's hip joints."""

    height_share: float = 0.642
    """Their height, from 0 at the ankles to 1 at the shoulders."""
    breadth_share: float = 0.618
    """The distance between them, over the body's breadth at that height."""
    slice_m: float = 0.02
    """That breadth is measured on the skin this far above and below."""


HIPS = HipPlace()


class Riders(NamedTuple):
    """Points that ride rigidly on joints, as `place_all` and the solver's terms take them."""

    joints: Array
    """(N,)."""
    offsets: Array
    """(N, 3) in each joint's frame."""


def keypoint_riders(model: BodyModel, betas: Array) -> Riders:
    """All 67 keypoints of a person with these `betas`."""
    count = min(len(betas), model.beta_count)
    moves = np.einsum("b,bvx->vx", betas[:count], model.bind_directions[:count, _VERTICES])
    on_skin = model.bind_template[_VERTICES] + moves
    joints = _JOINTS.copy()
    offsets = np.zeros((len(NAMES), 3))
    joints[_ON_SKIN] = model.owners[_VERTICES]
    bind_offsets = on_skin - model.bind_joints(betas)[joints[_ON_SKIN]]
    offsets[_ON_SKIN] = np.einsum("va,vab->vb", bind_offsets, model.bind_turns.rotmats[joints[_ON_SKIN]])
    rest_joints = model.rest_joints(betas)
    joints[_HIP_KEYPOINTS] = ROOT
    offsets[_HIP_KEYPOINTS] = rest_joints[_HIPS] + _steps_to_hip_keypoints(model) - rest_joints[ROOT]
    return Riders(joints, offsets)


@lru_cache(maxsize=2)
def _steps_to_hip_keypoints(model: BodyModel) -> Array:
    """(2, 3): from each hip joint to its keypoint. SMPL-X's hip joints are far lower and closer than detectors mark."""
    joints = model.joint_template
    ankle_y, shoulder_y = joints[[JOINT["left_ankle"], JOINT["left_shoulder"]], 1]
    height = ankle_y + HIPS.height_share * (shoulder_y - ankle_y)
    level = model.template[np.abs(model.template[:, 1] - height) < HIPS.slice_m]
    low, high = level.min(0), level.max(0)
    half_span = HIPS.breadth_share * (high[0] - low[0]) / 2
    keypoints = np.column_stack([joints[ROOT, 0] + np.array([half_span, -half_span]), [height] * 2, joints[_HIPS, 2]])
    return np.asarray(keypoints - joints[_HIPS])


def keypoint_positions(model: BodyModel, body: Body) -> Array:
    """(67, 3): where the body's keypoints are, in the camera's frame."""
    return place_all(model.chain(body), *keypoint_riders(model, body.betas))
