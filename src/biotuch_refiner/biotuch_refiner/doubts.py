"""Why each joint of a fitted frame may be wrong. `Doubt` lists the reasons."""

import math

import numpy as np
from biotuch_body.model.joints import ARMS, ELBOWS, NAMES, WRISTS
from biotuch_body.model.keypoints import KEYPOINT
from biotuch_body.model.kinematics import forward, place_all
from biotuch_body.model.limits import HIGH, LOW
from biotuch_body.projection import project
from biotuch_core.records import JOINT_COUNT, Array, Doubt

from biotuch_refiner.moments import Moment

_SHOWN_BY = {
    **dict.fromkeys(("spine1", "spine2", "spine3", "left_collar", "right_collar"), "neck"),
    **dict.fromkeys(("head", "jaw"), "nose"),
    "left_foot": "left_ankle",
    "right_foot": "right_ankle",
}
"""The keypoint that shows each joint that has none of its own."""
_KEYPOINTS = np.array([KEYPOINT[_SHOWN_BY.get(name, name)] for name in NAMES])
_HAS_OWN_KEYPOINT = np.array([name not in _SHOWN_BY for name in NAMES])
_CAN_STRAIN = np.zeros((JOINT_COUNT, 3, 2), bool)
"""For each angle, whether it is a strain to be at its lower limit, and at its upper."""
_CAN_STRAIN[ARMS] = True
_CAN_STRAIN[ELBOWS, 1] = [[True, False], [False, True]]  # A straight elbow is at a limit, and at ease.


class JointDoubts:
    """Judges the joints of one frame after another."""

    def __init__(self) -> None:
        self._joints: Array | None = None
        self._velocities_m_s: Array | None = None

    def step(self, moment: Moment, angles: Array, depths_m: tuple[float, ...]) -> Array:
        """(55,) uint8. `depths_m` is how far each arm is sunk."""
        tuning = moment.tuning.doubts
        chain = forward(angles, moment.person.shape.joints)
        points = place_all(chain, *moment.person.riders)[_KEYPOINTS]
        is_unseen, is_misfit = _against_image(moment, points)
        room_rad = np.stack([angles - LOW, HIGH - angles], axis=-1)[:JOINT_COUNT]
        is_strained = ((room_rad < tuning.strained_rad) & _CAN_STRAIN).any((1, 2))
        is_buried = np.zeros(JOINT_COUNT, bool)
        is_buried[WRISTS] = np.greater(depths_m, tuning.buried_m)
        jumps = self._jumps(moment, chain.joints - chain.joints[0])
        reasons = {
            Doubt.UNSEEN: is_unseen,
            Doubt.MISFIT: is_misfit,
            Doubt.STRAINED: is_strained,
            Doubt.JUMPS: jumps,
            Doubt.BURIED: is_buried,
        }
        return np.asarray(np.dot(list(reasons), list(reasons.values())), np.uint8)

    def _jumps(self, moment: Moment, joints: Array) -> Array:
        """Whether each joint's velocity has changed by more in one frame than a body's can."""
        last_joints, self._joints = self._joints, joints
        last_velocities_m_s, self._velocities_m_s = self._velocities_m_s, None
        if last_joints is not None and 0 < moment.elapsed_s < math.inf:
            self._velocities_m_s = (joints - last_joints) / moment.elapsed_s
        if last_velocities_m_s is None or self._velocities_m_s is None:
            return np.zeros(JOINT_COUNT, bool)
        tuning = moment.tuning.doubts
        off_course_m = np.linalg.norm(self._velocities_m_s - last_velocities_m_s, axis=1) * moment.elapsed_s
        return np.asarray(off_course_m > tuning.jitter_m + tuning.hardest_m_s2 * moment.elapsed_s**2)


def _against_image(moment: Moment, points: Array) -> tuple[Array, Array]:
    """Whether each joint was unseen, and whether it is far from where it was seen.

    Without any keypoints, a joint counts as seen if it is within the image.
    """
    tuning = moment.tuning.doubts
    camera, keypoints = moment.estimate.camera, moment.estimate.keypoints[_KEYPOINTS]
    pixels = project(camera, points)
    is_seen = (keypoints[:, 2] > tuning.seen_confidence) & np.isfinite(keypoints).all(1)
    if not is_seen.any():
        is_inside = ((pixels >= 0) & (pixels < (camera.width, camera.height))).all(1)
        return ~is_inside, is_seen
    misses_m = (keypoints[:, :2] - pixels) * points[:, 2:] / camera.fx
    # Another estimator may put the whole body a little to one side, which is no joint's fault.
    trunk = is_seen[: WRISTS[0]].nonzero()
    shared_m = misses_m[trunk].sum(0) / max(len(trunk[0]), 1)
    is_far = np.linalg.norm(misses_m - shared_m, axis=1) > tuning.misfit_m
    return ~is_seen, is_seen & is_far & _HAS_OWN_KEYPOINT
