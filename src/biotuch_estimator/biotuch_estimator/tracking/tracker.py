"""Follows one person through images. Each network looks where the last frame says; the detector runs now and then."""

from dataclasses import dataclass, replace

import numpy as np
from biotuch_core.records import NS_PER_S, Array, Frame

from biotuch_estimator.settings import EstimatorSettings
from biotuch_estimator.tracking.detection import PersonDetector
from biotuch_estimator.tracking.hands import HandTracker
from biotuch_estimator.tracking.landmarks import FACE, POSE, Landmarks, Pose
from biotuch_estimator.tracking.networks import Crop, Network
from biotuch_estimator.tracking.poses import PoseFinder, Sight
from biotuch_estimator.tracking.roster import Roster


@dataclass(frozen=True)
class TrackerTuning:
    """How the person and their face are followed from image to image."""

    same_head_m: float = 0.2
    """The detector's face is somebody's if it is this near their nose."""
    same_body_m: float = 0.12
    """Two poses whose noses or chests are this near are one person, found twice."""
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


TUNING = TrackerTuning()
_HEAD = slice(POSE["nose"], POSE["left_shoulder"])


class Tracker:
    """Finds the landmarks of the roster's wearer in each image of a stream."""

    def __init__(self, settings: EstimatorSettings, roster: Roster | None = None) -> None:
        self.roster = roster or Roster(settings.person)
        self._people = PersonDetector()
        self._poses = PoseFinder()
        self._face_network = Network("face_landmark/face_landmark")
        self._hands = HandTracker(settings.idle_hand_period)
        self._seen_ns = 0
        self.reset()

    def reset(self) -> None:
        """Forget where the wearer was in the last image."""
        self._sight: Sight | None = None
        self._face_px: Array | None = None
        self._is_slow = False
        self._hands.reset()

    def step(self, frame: Frame) -> Landmarks | None:
        """The wearer's landmarks, or None when they are not in view."""
        wearer = self.roster.wearer
        sight = self._held(frame.stamp_ns) or self._find(frame)
        if sight is None:
            self.reset()
            return None
        pose = sight.pose
        if self._sight and not pose.age:
            moves_px = np.abs(pose.points_px - self._sight.pose.points_px)[:, :2].max(axis=1) * pose.confidence
            self._is_slow = moves_px.max() < TUNING.slow_m * pose.pixels_per_metre
        self._sight = sight
        self._seen_ns = frame.stamp_ns
        self._face_px = self._find_face(frame.rgb, pose)
        is_new = self.roster.wearer is not wearer
        return Landmarks(pose, self._hands.step(frame.rgb, pose), self._face_px, is_new, sight.find_silhouette)

    def _held(self, stamp_ns: int) -> Sight | None:
        """The last pose serves once more while the body is slow or both hands are busy, if its face was in view."""
        is_recent = 0 <= (stamp_ns - self._seen_ns) / NS_PER_S < TUNING.held_s and self._face_px is not None
        is_worth_skipping = self._is_slow or self._hands.both_busy
        if self._sight and not self._sight.pose.age and is_recent and is_worth_skipping:
            return replace(self._sight, pose=replace(self._sight.pose, age=1))
        return None

    def _find(self, frame: Frame) -> Sight | None:
        """The wearer where they last were, or else among everybody in the image."""
        followed = self._poses.follow(frame.rgb, self._sight.next_crop) if self._sight else None
        if followed and self.roster.follows(followed, frame.stamp_ns):
            return followed
        sight = self.roster.pick(self._everybody(frame, followed), frame.stamp_ns)
        if sight is not followed:
            self.reset()
        return sight

    def _everybody(self, frame: Frame, followed: Sight | None) -> list[Sight]:
        sights = [followed] if followed else []
        for person in self._people(frame.rgb):
            if any(_is_near(person.face_px, seen.nose_px, TUNING.same_head_m, seen) for seen in sights):
                continue
            is_expected = not followed and self.roster.expects(person.face_px, frame.stamp_ns)
            sight = self._poses.confirm(frame.rgb, person.crop, is_expected)
            if sight and not any(_is_same_body(sight, seen) for seen in sights):
                sights.append(sight)
        return sights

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


def _is_same_body(sight: Sight, other: Sight) -> bool:
    pairs_px = (sight.nose_px, other.nose_px), (sight.chest_px, other.chest_px)
    return any(_is_near(one_px, other_px, TUNING.same_body_m, other) for one_px, other_px in pairs_px)


def _is_near(one_px: Array, other_px: Array, reach_m: float, at: Sight) -> bool:
    return bool(np.linalg.norm(one_px - other_px) < reach_m * at.pose.pixels_per_metre)
