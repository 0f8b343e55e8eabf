"""Turns one image's landmarks into what the fit uses: where each point is seen, and which is deeper than which."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from biotuch_body.jit import kernel
from biotuch_body.model.keypoints import HAND_KEYPOINTS, KEYPOINT, NAMES
from biotuch_body.seen.figure import POINT
from biotuch_body.vectors import put, row, sub, unit
from biotuch_core.records import HANDS, SLOPE_COLUMNS, Array, Sightings

from biotuch_estimator.tracking.landmarks import FACE, FINGERS, POSE, WRIST, Hand, Landmarks, Pose


@dataclass(frozen=True)
class SlopeDoubt:
    """How wrong the pose network is about a bone's cosine with the camera ray."""

    sigma: float
    bias: float = 0.0
    """What is added to the cosine of a bone that lies across the view, since the network sees it lean forwards."""
    levelled: float = 0.0
    """The share of the camera's angle from above that the network misses: it sees a hanging bone across the view."""


@dataclass(frozen=True)
class SightingTuning:
    """How far each network's landmarks are trusted."""

    # How far each of the pose network's points typically is from the body model's, across the view.
    nose_sigma_m: float = 0.01
    eye_sigma_m: float = 0.012
    ear_sigma_m: float = 0.02
    shoulder_sigma_m: float = 0.008
    elbow_sigma_m: float = 0.012
    wrist_sigma_m: float = 0.015
    hip_sigma_m: float = 0.04
    knee_sigma_m: float = 0.015
    ankle_sigma_m: float = 0.015
    heel_sigma_m: float = 0.02
    big_toe_sigma_m: float = 0.02
    rough_hand_sigma_m: float = 0.025
    """The same for its points on a hand, which stand in when the hand network has found none."""

    # The same for the face and hand networks.
    face_sigma_m: float = 0.002
    """The error of the nose and the eyes."""
    chin_sigma_m: float = 0.004
    hand_wrist_sigma_m: float = 0.008
    thumb_sigmas_m: tuple[float, ...] = (0.012, 0.009, 0.007, 0.004)
    """The errors from its base to its tip."""
    finger_sigmas_m: tuple[float, ...] = (0.008, 0.008, 0.007, 0.003)

    # The errors of slopes, which are cosines.
    upper_arm_slope: SlopeDoubt = SlopeDoubt(0.2, levelled=0.6)
    forearm_slope: SlopeDoubt = SlopeDoubt(0.38, bias=0.25, levelled=0.4)
    trunk_slope: SlopeDoubt = SlopeDoubt(0.3, bias=0.37, levelled=0.65)
    thigh_slope: SlopeDoubt = SlopeDoubt(0.35, levelled=0.7)
    shin_slope: SlopeDoubt = SlopeDoubt(0.3, bias=-0.27, levelled=0.5)
    sideways_slope: SlopeDoubt = SlopeDoubt(0.22)
    """The error from one shoulder, hip or ear to the other."""
    face_slope_sigma: float = 0.06
    hand_slope_sigma: float = 0.45
    whole_arm_slope_sigma: float = 0.15

    # Confidence.
    unseen_confidence: float = 0.15
    """A point of the pose with no more confidence than this is unseen."""
    guessed_trust: float = 0.7
    """The weight of the network's guess at a hidden arm, which is better than none. Its guess at hidden legs is not."""
    hidden_confidence: float = 0.35
    """A wrist that is in the image with less confidence than this is taken to be behind the pelvis."""
    hidden_cosine: float = 0.7
    """The slope from the pelvis to such a wrist."""
    straight_knee_deg: tuple[float, float] = (45, 60)
    """A leg is straight if the network bends its knee by less than the first, and bent beyond the second."""
    pose_doubt_per_s: float = 10.0
    """The share by which a pose's sigmas grow with its age."""
    hand_doubt_per_s: float = 3.0
    """The same for a hand."""
    disagreement_m: float = 0.02
    """The sigmas of a hand of no confidence double if it is this far from the pose's wrist."""
    phantom_m: float = 0.005
    """The same by the other elbow, which the hand network readily takes for a hand."""
    by_elbow_m: float = 0.18
    """A hand is by that elbow if its middle is this near."""


TUNING = SightingTuning()
# The columns of the table of what is seen, which follow each point's x and y.
_CONFIDENCE = 2
_WEIGHT = 3

_FACE_SIGMA_M = {
    "nose": TUNING.face_sigma_m,
    "left_eye": TUNING.face_sigma_m,
    "right_eye": TUNING.face_sigma_m,
    "chin": TUNING.chin_sigma_m,
}
_FACE_POINTS = np.array([POINT[name] for name in _FACE_SIGMA_M])
_FACE_WEIGHTS = 1 / np.array(list(_FACE_SIGMA_M.values()))
_FACE_VERTICES = np.array([(vertices[0], vertices[-1]) for vertices in FACE.values()])
_FROM_FACE = np.array([list(FACE).index(name) for name in _FACE_SIGMA_M])
_HAND_SIGMA_M = np.array([TUNING.hand_wrist_sigma_m, *TUNING.thumb_sigmas_m, *TUNING.finger_sigmas_m * 4])
_ROUGH_HAND = {"index": "index2", "pinky": "pinky2", "thumb": "thumb3"}
"""The keypoint that each of the pose network's points on a hand stands in for."""
_ARMS = slice(POSE["left_elbow"], POSE["left_pinky"])

_BODY_NAMES = [name for name in POSE if name in KEYPOINT]
_FROM_POSE = np.array([POSE[name] for name in _BODY_NAMES])
_TO_POINT = np.array([POINT[name] for name in _BODY_NAMES])
_BODY_PARTS = [name.removeprefix("left_").removeprefix("right_") for name in _BODY_NAMES]
_BODY_SIGMA_M = np.array([getattr(TUNING, f"{part}_sigma_m") for part in _BODY_PARTS])

_LIMBS = {
    ("elbow", "shoulder"): TUNING.upper_arm_slope,
    ("wrist", "elbow"): TUNING.forearm_slope,
    ("shoulder", "hip"): TUNING.trunk_slope,
    ("knee", "hip"): TUNING.thigh_slope,
    ("ankle", "knee"): TUNING.shin_slope,
}
_BONES = {
    **{(f"{side}_{end}", f"{side}_{start}"): error for side in HANDS for (end, start), error in _LIMBS.items()},
    **{(f"left_{part}", f"right_{part}"): TUNING.sideways_slope for part in ("shoulder", "hip", "ear")},
}
"""The bones whose slope into the image the pose network knows, each by its end and its start."""
_POSE_BONES = np.array([[POSE[name] for name in bone] for bone in _BONES])
_POINT_BONES = np.array([[POINT[name] for name in bone] for bone in _BONES])
_BONE_SIGMAS = np.array([error.sigma for error in _BONES.values()])
_BONE_BIASES = np.array([error.bias for error in _BONES.values()])
_BONES_LEVELLED = np.array([error.levelled for error in _BONES.values()])
_HIPS, _KNEES, _ANKLES = np.array([[POSE[f"{side}_{part}"] for side in HANDS] for part in ("hip", "knee", "ankle")])
_THIGHS = np.column_stack([_KNEES, _HIPS])
_SHINS = np.column_stack([_ANKLES, _KNEES])
_HAND_BONES = np.array(
    [
        *((end, start) for finger in FINGERS for end, start in zip(finger, [WRIST, *finger], strict=False)),
        (FINGERS[1][0], FINGERS[-1][0]),
    ]
)
_FACE_BONES = {("left_ear", "right_ear"): ("left_cheek", "right_cheek"), ("brow", "chin"): ("brow", "chin")}
_POINT_FACE_BONES = np.array([[POINT[name] for name in bone] for bone in _FACE_BONES])
_MESH_FACE_BONES = np.array([[list(FACE).index(name) for name in bone] for bone in _FACE_BONES.values()])


class Seen(NamedTuple):
    """What one image shows of the body."""

    keypoints: Array
    """(67,3) pixels and confidence, in OpenPose's order."""
    sightings: Sightings


def sightings_of(landmarks: Landmarks) -> Seen:
    pose = landmarks.pose
    seen = np.zeros((len(POINT), 4))
    trust = np.where(pose.confidence > TUNING.unseen_confidence, pose.confidence, 0.0)
    seen[_TO_POINT, :2] = pose.points_px[_FROM_POSE, :2]
    seen[_TO_POINT, _CONFIDENCE] = trust[_FROM_POSE]
    trust[_ARMS] = np.maximum(trust[_ARMS], TUNING.guessed_trust * (pose.confidence[_ARMS] > 0))
    seen[_TO_POINT, _WEIGHT] = trust[_FROM_POSE] / _BODY_SIGMA_M / (1 + TUNING.pose_doubt_per_s * pose.age_s)
    slopes = [_pose_slopes(pose, trust)]
    for middle, part in (("neck", "shoulder"), ("pelvis", "hip")):
        left, right = (seen[POINT[f"{side}_{part}"]] for side in HANDS)
        seen[POINT[middle], :2] = (left[:2] + right[:2]) / 2
        seen[POINT[middle], _CONFIDENCE] = min(left[_CONFIDENCE], right[_CONFIDENCE])
    if landmarks.face_px is not None:
        slopes.append(_add_face(seen, landmarks.face_px))
    for side, hand in zip(HANDS, landmarks.hands, strict=True):
        if hand:
            slopes.append(_add_hand(seen, side, hand, pose))
        else:
            slopes.append(_add_unseen_hand(seen, side, pose, trust))
    keypoints = seen[: len(NAMES), :3]
    points = seen.take((0, 1, _WEIGHT), axis=1)
    return Seen(keypoints, Sightings(points, np.concatenate(slopes), _legs(pose, trust)))


def with_face_scaled(sightings: Sightings, scale: float) -> Sightings:
    """The same, with the eyes and the chin this many times as far from the nose."""
    points = sightings.points.copy()
    nose_px = points[POINT["nose"], :2]
    points[_FACE_POINTS, :2] = nose_px + scale * (points[_FACE_POINTS, :2] - nose_px)
    return replace(sightings, points=points)


def _slopes(bones: Array, cosines: Array, weights: Array | float, per_dip: Array | float = 0.0) -> Array:
    """(N,5), as `Sightings` has them."""
    slopes = np.empty((len(bones), SLOPE_COLUMNS))
    slopes[:, :2], slopes[:, 2], slopes[:, 3], slopes[:, 4] = bones, cosines, weights, per_dip
    return slopes


def _add_hand(seen: Array, side: str, hand: Hand, pose: Pose) -> Array:
    """Write a hand's landmarks into `seen`, and return the slopes of its bones."""
    rows = HAND_KEYPOINTS[HANDS.index(side)]
    confidence = _hand_trust(side, hand, pose)
    seen[rows, :2] = hand.points_px
    seen[rows, _WEIGHT] = confidence / _HAND_SIGMA_M
    if not hand.is_remembered:  # A memory is good enough to hold the hand steady, not to publish.
        seen[rows, _CONFIDENCE] = confidence
    return _slopes(rows[_HAND_BONES], _cosines(hand.points_m, _HAND_BONES), confidence / TUNING.hand_slope_sigma)


def _hand_trust(side: str, hand: Hand, pose: Pose) -> float:
    """An unsure hand that is not at the pose's wrist may be a phantom."""
    wrist, other_elbow = POSE[f"{side}_wrist"], POSE[f"{HANDS[1 - HANDS.index(side)]}_elbow"]
    apart_m = math.dist(hand.points_px[WRIST], pose.points_px[wrist, :2]) / pose.pixels_per_metre
    from_elbow_m = math.dist(hand.points_px.mean(axis=0), pose.points_px[other_elbow, :2]) / pose.pixels_per_metre
    scale_m = TUNING.phantom_m if from_elbow_m < TUNING.by_elbow_m else TUNING.disagreement_m
    disagreement = pose.confidence[wrist] * (apart_m / scale_m) ** 2
    doubt = TUNING.hand_doubt_per_s * hand.age_s + (1 - hand.confidence) * disagreement
    return float(hand.confidence / (1 + doubt))


def _add_unseen_hand(seen: Array, side: str, pose: Pose, trust: Array) -> Array:
    """Write the pose's rough points of a hand into `seen`, and return the slope of the whole arm."""
    for part, name in _ROUGH_HAND.items():  # Good enough to aim the hand, not to publish.
        index = POSE[f"{side}_{part}"]
        seen[POINT[f"{side}_{name}"]] = *pose.points_px[index, :2], 0.0, trust[index] / TUNING.rough_hand_sigma_m
    # With no hand to tell its size, an arm that points at the camera looks just like one that points away.
    wrist = f"{side}_wrist"
    shoulder = f"{side}_shoulder"
    if 0 < pose.confidence[POSE[wrist]] < TUNING.hidden_confidence:
        bone = (wrist, "pelvis")
        cosines = np.array([TUNING.hidden_cosine])
        weight = 1 / TUNING.whole_arm_slope_sigma
    else:
        bone = (wrist, shoulder)
        weight = trust[POSE[wrist]] / TUNING.whole_arm_slope_sigma
        cosines = _cosines(pose.points_m, np.array([[POSE[wrist], POSE[shoulder]]]))
    return _slopes(np.array([[POINT[name] for name in bone]]), cosines, weight)


@kernel
def _directions(points: Array, bones: Array) -> Array:
    """(N,3): a unit vector along each of (N,2) `bones`, whose ends and starts are rows of `points`."""
    directions = np.empty((len(bones), 3))
    for index in range(len(bones)):
        put(directions, index, unit(sub(row(points, bones[index, 0]), row(points, bones[index, 1]))))
    return directions


def _cosines(points: Array, bones: Array) -> Array:
    """(N,): the cosine between each bone and the camera ray."""
    return _directions(points, bones)[:, 2]


def _pose_slopes(pose: Pose, trust: Array) -> Array:
    ends, starts = _POSE_BONES.T
    is_upper = starts < POSE["left_hip"]
    trust = np.maximum(np.minimum(trust[ends], trust[starts]), TUNING.guessed_trust * is_upper)
    _, hanging, cosines = _directions(pose.points_m, _POSE_BONES).T
    cosines = cosines + _BONE_BIASES * (1 - cosines**2)
    return _slopes(_POINT_BONES, cosines, trust / _BONE_SIGMAS, _BONES_LEVELLED * hanging)


def _legs(pose: Pose, trust: Array) -> Array:
    cosines = (_directions(pose.points_m, _THIGHS) * _directions(pose.points_m, _SHINS)).sum(axis=1)
    bends_deg = np.degrees(np.arccos(np.minimum(cosines, 1.0)))
    return np.array([trust[_ANKLES], np.interp(bends_deg, TUNING.straight_knee_deg, (1, 0))])


def _add_face(seen: Array, face_px: Array) -> Array:
    """Write the face's points into `seen`, and return its slopes."""
    points_px = face_px[_FACE_VERTICES].mean(axis=1)
    seen[_FACE_POINTS, :2] = points_px[_FROM_FACE, :2]
    seen[_FACE_POINTS, _CONFIDENCE] = 1.0
    seen[_FACE_POINTS, _WEIGHT] = _FACE_WEIGHTS
    return _slopes(_POINT_FACE_BONES, _cosines(points_px, _MESH_FACE_BONES), 1 / TUNING.face_slope_sigma)
