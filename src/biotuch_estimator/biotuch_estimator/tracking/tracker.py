"""Follows one person through images. Each network looks where the last frame says; detectors run only when lost."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from biotuch_core.records import NS_PER_S, Array, Frame

from biotuch_estimator.settings import EstimatorSettings
from biotuch_estimator.tracking.detection import PersonDetector, body_crop
from biotuch_estimator.tracking.hands import HandTracker
from biotuch_estimator.tracking.landmarks import FACE, POSE, POSE_NAMES, Landmarks, Pose, Silhouette
from biotuch_estimator.tracking.networks import Crop, Network, sigmoid


@dataclass(frozen=True)
class TrackerTuning:
    """How the person and their face are followed from image to image."""

    least_presence: float = 0.5
    """With a lower score from the pose network, nobody is in its crop."""
    wait_s: float = 2.0
    """For this long after losing someone, only a person near the same place is taken to be them."""
    same_place_m: float = 0.3
    """How far the face may be from where it last was."""
    walking_m_s: float = 1.5
    """How fast that distance grows while the person is followed."""
    held_s: float = 0.05
    """A pose may serve for a second frame only if that comes within this time."""
    slow_m: float = 0.025
    """The body is slow if no landmark has moved this far since the last pose."""
    first_face_crop_m: float = 0.28
    """The side of the face's crop when there is only the pose to place it."""
    face_margin: float = 1.5
    """The side of the face's crop otherwise, as a multiple of the last face's size."""
    same_nose_m: float = 0.07
    """A face is this person's if its nose is this near the pose's."""
    least_crop_share: float = 0.1
    """The share of a change that the pose's crop always follows."""
    crop_share_gain: float = 8
    """How much more it follows, for a change as large as its own side."""
    heatmap_reach_cells: int = 3
    """How far from a landmark its heatmap is read."""
    least_heat: float = 0.5
    """A heatmap whose peak is no higher than this does not move its landmark."""


TUNING = TrackerTuning()
_HEAD = slice(POSE["nose"], POSE["left_shoulder"])
_MASK_OUTPUT = 2
"""The pose network's mask is 40% of its cost, so it is computed only on request."""
_POSE_COUNT = len(POSE_NAMES)
_HIPS_CENTRE = _POSE_COUNT
_BODY_RIM = _POSE_COUNT + 1
"""After the named landmarks, the network gives two that place its next crop."""


class Tracker:
    """Finds the landmarks of the same person in each image of a stream."""

    def __init__(self, settings: EstimatorSettings) -> None:
        self._person = settings.person
        self._people = PersonDetector()
        self._pose_network = Network("pose_landmark/pose_landmark_full", late_output=_MASK_OUTPUT)
        self._face_network = Network("face_landmark/face_landmark")
        self._hands = HandTracker(settings.idle_hand_period)
        self._seen_ns = 0
        self.reset()

    def reset(self) -> None:
        """Forget whom we follow."""
        self._pose: Pose | None = None
        self._crop: Crop | None = None
        self._face_px: Array | None = None
        self._is_slow = False
        self._find_silhouette: Callable[[], Silhouette] | None = None

    def step(self, frame: Frame) -> Landmarks | None:
        """The person's landmarks, or None when they are not in view."""
        unseen_s = (frame.stamp_ns - self._seen_ns) / NS_PER_S
        reach_m = TUNING.same_place_m + TUNING.walking_m_s * abs(unseen_s)
        pose = self._held(unseen_s) or self._follow(frame.rgb, reach_m)
        if pose is None:
            if not 0 <= unseen_s < TUNING.wait_s:
                self.reset()
            self._face_px = None
            self._hands.reset()
            pose = self._search(frame.rgb)
        if pose is None:
            self._crop = None
            return None
        if self._pose and not pose.age:
            moves_px = np.abs(pose.points_px - self._pose.points_px)[:, :2].max(axis=1) * pose.confidence
            self._is_slow = moves_px.max() < TUNING.slow_m * pose.pixels_per_metre
        is_new = self._pose is None
        self._pose = pose
        self._seen_ns = frame.stamp_ns
        self._face_px = self._find_face(frame.rgb, pose)
        return Landmarks(pose, self._hands.step(frame.rgb, pose), self._face_px, is_new, self._find_silhouette)

    def _held(self, unseen_s: float) -> Pose | None:
        """The last pose serves once more while the body is slow or both hands are busy, if its face was in view."""
        is_recent = 0 <= unseen_s < TUNING.held_s and self._face_px is not None
        is_worth_skipping = self._is_slow or self._hands.both_busy
        if self._pose and not self._pose.age and is_recent and is_worth_skipping:
            return replace(self._pose, age=1)
        return None

    def _follow(self, rgb: Array, reach_m: float) -> Pose | None:
        """The pose in the current crop, if its face is within `reach_m` of where it last was."""
        pose = self._find_pose(rgb, self._crop) if self._crop else None
        return pose if pose and self._is_within(reach_m, pose.points_px[POSE["nose"], :2]) else None

    def _is_within(self, reach_m: float, face_px: Array) -> bool:
        """Whether a face is near that of the person we follow, if there is one."""
        if self._pose is None:
            return True
        moved_px = np.linalg.norm(face_px - self._pose.points_px[POSE["nose"], :2])
        return bool(moved_px < reach_m * self._pose.pixels_per_metre)

    def _search(self, rgb: Array) -> Pose | None:
        """The pose of the person whom we follow or should follow, sought in the whole image."""
        people = [person for person in self._people(rgb) if self._is_within(TUNING.same_place_m, person.face_px)]
        if self._person and self._pose is None:
            people = sorted(people, key=lambda person: person.face_px[0])[self._person - 1 :]
        else:
            people = sorted(people, key=lambda person: -person.face_side_px)
        # The detector's crop is rough, so the first look only places the second.
        return self._follow(rgb, TUNING.same_place_m) if people and self._find_pose(rgb, people[0].crop) else None

    def _find_pose(self, rgb: Array, crop: Crop) -> Pose | None:
        """The pose in `crop`, if there is one. Finding one also places the next crop."""
        raw, presence, heatmaps, metric = self._pose_network(rgb, crop)
        if presence[0] < TUNING.least_presence:
            return None
        raw = raw.reshape(-1, 5)  # x, y, depth, and two logits of confidence
        raw[:, :2] = _sharpened(raw[:, :2] / self._pose_network.size, heatmaps) * self._pose_network.size
        points_px = self._pose_network.landmarks_px(raw, crop)
        self._crop = _steadied(crop, body_crop(points_px[_HIPS_CENTRE, :2], points_px[_BODY_RIM, :2]))
        points_px = points_px[:_POSE_COUNT]
        points_m = metric.reshape(-1, 3)[:_POSE_COUNT].astype(float)
        points_m[:, :2] = points_m[:, :2] @ crop.axes
        height, width, _ = rgb.shape
        self._find_silhouette = cache(lambda: Silhouette(self._pose_network.finish()[..., 0], crop, (width, height)))
        inside = np.all((points_px[:, :2] >= 0) & (points_px[:, :2] < (width, height)), axis=1)
        confidence = sigmoid(raw[:_POSE_COUNT, 3:]).min(axis=1)
        return Pose(points_px, points_m, confidence * inside)

    def _find_face(self, rgb: Array, pose: Pose) -> Array | None:
        """(468,3): the face's landmarks, if they are found where the pose has the head."""
        head_px = pose.points_px[_HEAD, :2]
        eyes = head_px[POSE["left_eye"]] - head_px[POSE["right_eye"]]
        if self._face_px is None:
            up = np.array([eyes[1], -eyes[0]])
            crop = Crop.along(head_px.mean(axis=0), TUNING.first_face_crop_m * pose.pixels_per_metre, up)
        else:
            up = self._face_px[FACE["brow"][0], :2] - self._face_px[FACE["chin"][0], :2]
            crop = Crop.around(self._face_px[:, :2], up, TUNING.face_margin)
        raw, logit = self._face_network(rgb, crop)
        face_px = self._face_network.landmarks_px(raw.reshape(-1, 3), crop)
        off_px = np.linalg.norm(face_px[FACE["nose"][0], :2] - head_px[POSE["nose"]])
        return face_px if logit.item() > 0 and off_px < TUNING.same_nose_m * pose.pixels_per_metre else None


def _steadied(old: Crop, new: Crop) -> Crop:
    """A crop part of the way from `old` to `new`. Small changes are followed slowly, or the landmarks would shake."""
    change_px = np.linalg.norm(new.centre_px - old.centre_px) + abs(new.side_px - old.side_px)
    share = min(1.0, TUNING.least_crop_share + TUNING.crop_share_gain * float(change_px / old.side_px))
    centre_px = old.centre_px + share * (new.centre_px - old.centre_px)
    side_px = old.side_px + share * (new.side_px - old.side_px)
    up = old.up + share * (new.up - old.up)
    return Crop.along(centre_px, side_px, up)


def _sharpened(unit_points: Array, heatmaps: Array) -> Array:
    """Move each point (N,2) to the centre of its heatmap (S,S,N) nearby, where that has a clear peak."""
    size = len(heatmaps)
    offsets = np.arange(-TUNING.heatmap_reach_cells, TUNING.heatmap_reach_cells + 1)
    cells = np.floor(unit_points * size).astype(int)
    # These three broadcast to (N, window's rows, window's columns).
    points = np.arange(len(unit_points))[:, None, None]
    rows = cells[:, 1, None, None] + offsets[:, None]
    columns = cells[:, 0, None, None] + offsets
    inside = (rows >= 0) & (rows < size) & (columns >= 0) & (columns < size)
    heat = sigmoid(heatmaps[rows % size, columns % size, points]) * inside
    total = heat.sum(axis=(1, 2)) + 1e-9
    centres = np.column_stack([(heat * columns).sum(axis=(1, 2)), (heat * rows).sum(axis=(1, 2))]) / total[:, None]
    has_peak = heat.max(axis=(1, 2)) > TUNING.least_heat
    return np.where(has_peak[:, None], centres / size, unit_points)
