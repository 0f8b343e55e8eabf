"""Why each joint of a fitted frame may be wrong. `Doubt` lists the reasons."""

import math

import numpy as np
from biotuch_body.jit import kernel
from biotuch_body.model.joints import ARMS, ELBOWS, NAMES, ROOT, WRISTS
from biotuch_body.model.keypoints import KEYPOINT
from biotuch_body.model.kinematics import forward, place_all
from biotuch_body.model.limits import HIGH, LOW
from biotuch_body.projection import project
from biotuch_body.vectors import add, norm, put, row, scale, sub
from biotuch_core.records import JOINT_COUNT, Array, Doubt

from biotuch_refiner.moments import Moment
from biotuch_refiner.tuning import DoubtTuning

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
# Kernels take plain numbers.
_UNSEEN = Doubt.UNSEEN.value
_MISFIT = Doubt.MISFIT.value
_STRAINED = Doubt.STRAINED.value
_JUMPS = Doubt.JUMPS.value
_BURIED = Doubt.BURIED.value


class JointDoubts:
    """Judges the joints of one frame after another."""

    def __init__(self) -> None:
        self._joints = np.full((JOINT_COUNT, 3), np.nan)
        self._velocities_m_s = np.full((JOINT_COUNT, 3), np.nan)

    def step(self, moment: Moment, angles: Array, depths_m: tuple[float, ...]) -> Array:
        """(55,) uint8. `depths_m` is how far each arm is sunk."""
        tuning = moment.tuning.doubts
        chain = forward(angles, moment.person.shape.joints)
        points = place_all(chain, *moment.person.riders)[_KEYPOINTS]
        camera, keypoints = moment.estimate.camera, moment.estimate.keypoints[_KEYPOINTS].astype(float)
        image_size_px = float(camera.width), float(camera.height)
        metres_per_px = points[:, 2] / camera.fx
        doubts = _against_image(keypoints, project(camera, points), metres_per_px, image_size_px, tuning)
        _add_strains(doubts, angles, tuning)
        for wrist, depth_m in zip(WRISTS, depths_m, strict=True):
            if depth_m > tuning.buried_m:
                doubts[wrist] |= _BURIED
        known_s = moment.elapsed_s if 0 < moment.elapsed_s < math.inf else math.nan
        _add_jumps(doubts, chain.joints, self._joints, self._velocities_m_s, known_s, tuning)
        return doubts


@kernel
def _against_image(
    keypoints: Array, pixels: Array, metres_per_px: Array, image_size_px: tuple[float, float], tuning: DoubtTuning
) -> Array:
    """(55,) uint8: whether each joint was unseen, or is far from where it was seen.

    Without any keypoints, a joint counts as seen if it is within the image.
    """
    doubts = np.zeros(JOINT_COUNT, np.uint8)
    is_seen = np.zeros(JOINT_COUNT, np.bool_)
    misses_m = np.zeros((JOINT_COUNT, 3))
    # Another estimator may put the whole body a little to one side, which is no joint's fault.
    shared_m, shared_count = (0.0, 0.0, 0.0), 0
    for joint in range(JOINT_COUNT):
        x, y, confidence = row(keypoints, joint)
        is_seen[joint] = confidence > tuning.seen_confidence and math.isfinite(x + y + confidence)
        put(misses_m, joint, scale((x - pixels[joint, 0], y - pixels[joint, 1], 0.0), metres_per_px[joint]))
        if is_seen[joint] and joint < WRISTS[0]:
            shared_m, shared_count = add(shared_m, row(misses_m, joint)), shared_count + 1
    shared_m = scale(shared_m, 1 / max(shared_count, 1))
    has_keypoints = is_seen.any()
    for joint in range(JOINT_COUNT):
        is_inside = 0 <= pixels[joint, 0] < image_size_px[0] and 0 <= pixels[joint, 1] < image_size_px[1]
        if not (is_seen[joint] if has_keypoints else is_inside):
            doubts[joint] = _UNSEEN
        elif has_keypoints and _HAS_OWN_KEYPOINT[joint] and norm(sub(row(misses_m, joint), shared_m)) > tuning.misfit_m:
            doubts[joint] = _MISFIT
    return doubts


@kernel
def _add_strains(doubts: Array, angles: Array, tuning: DoubtTuning) -> None:
    """Mark each joint that has an angle at a limit where that is a strain."""
    for joint, axis in np.ndindex(JOINT_COUNT, 3):
        is_low = _CAN_STRAIN[joint, axis, 0] and angles[joint, axis] - LOW[joint, axis] < tuning.strained_rad
        is_high = _CAN_STRAIN[joint, axis, 1] and HIGH[joint, axis] - angles[joint, axis] < tuning.strained_rad
        if is_low or is_high:
            doubts[joint] |= _STRAINED


@kernel
def _add_jumps(
    doubts: Array, joints: Array, last_joints: Array, velocities_m_s: Array, elapsed_s: float, tuning: DoubtTuning
) -> None:
    """Mark each joint whose velocity has changed by more in one frame than a body's can.

    It updates `last_joints`, which are measured from the pelvis, and their velocities. What is NaN marks nothing.
    """
    for joint in range(JOINT_COUNT):
        place = sub(row(joints, joint), row(joints, ROOT))
        velocity_m_s = scale(sub(place, row(last_joints, joint)), 1 / elapsed_s)
        off_course_m = norm(sub(velocity_m_s, row(velocities_m_s, joint))) * elapsed_s
        if off_course_m > tuning.jitter_m + tuning.hardest_m_s2 * elapsed_s**2:
            doubts[joint] |= _JUMPS
        put(last_joints, joint, place)
        put(velocities_m_s, joint, velocity_m_s)
