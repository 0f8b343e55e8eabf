"""Follows one person's pose and face. Each network looks where the flow has led; the detector runs now and then."""

import math
from dataclasses import dataclass, replace

import numpy as np
from biotuch_core.records import NS_PER_S, Array, Frame

from biotuch_estimator.tracking.detection import PersonDetector
from biotuch_estimator.tracking.flow import moves_of, usual_move
from biotuch_estimator.tracking.landmarks import FACE, POSE, Landmarks, Pose, Silhouette
from biotuch_estimator.tracking.networks import Crop, Network
from biotuch_estimator.tracking.poses import PoseFinder, Sight
from biotuch_estimator.tracking.roster import Roster
from biotuch_estimator.tracking.turns import Turn


@dataclass(frozen=True)
class BodyTuning:
    """How the person and their face are followed from image to image."""

    same_head_m: float = 0.2
    """The detector's face is somebody's if it is this near their nose."""
    same_body_m: float = 0.12
    """Two poses whose noses or chests are this near are one person, found twice."""
    moving_period_s: float = 1 / 15
    """How often the pose network runs while the body moves."""
    slow_period_s: float = 1 / 9
    """How often it runs while the body is slow."""
    slow_m_s: float = 0.3
    """The body is slow if no landmark is faster than this."""
    cut_share: float = 0.3
    """The network runs at once if the flow loses more than this share of the landmarks, as at a cut."""
    face_period_s: float = 1 / 15
    """How often the face network runs."""
    longest_step_s: float = 0.1
    """A longer time between two images counts as this, and so does a step back."""
    silhouette_share: float = 0.06
    """The time between silhouettes, as a share of the time for which the person has been followed."""
    silhouette_periods_s: tuple[float, float] = (0.25, 2.0)
    """The least and the most that it can be."""
    first_face_crop_m: float = 0.28
    """The side of the face's crop when there is only the pose to place it."""
    face_margin: float = 1.5
    """The side of the face's crop otherwise, as a multiple of the last face's size."""
    same_nose_m: float = 0.07
    """A face is this person's if its nose is this near the pose's."""


TUNING = BodyTuning()
_HEAD = slice(POSE["nose"], POSE["left_shoulder"])


class BodyTracker:
    """Finds the pose and the face of the roster's wearer in each image of a stream."""

    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        self._people = PersonDetector()
        self._poses = PoseFinder()
        self._face_network = Network("face_landmark/face_landmark")
        self._stamp_ns = 0
        self._followed_s = 0.0
        """How long this wearer has been in view."""
        self._silhouette_due_s = 0.0
        self.reset()

    def reset(self) -> None:
        """Forget where the wearer was in the last image."""
        self._sight: Sight | None = None
        """The latest, with its pose carried to the last image."""
        self._last_rgb = np.empty(0)
        self._pose_period_s = TUNING.slow_period_s
        self._face_px: Array | None = None
        self._face_age_s = math.inf

    @property
    def is_following(self) -> bool:
        return self._sight is not None

    def step(self, frame: Frame, deadline_s: float = math.inf) -> Landmarks | None:
        """The wearer's landmarks without the hands, or None when they are not in view."""
        wearer = self.roster.wearer
        elapsed_s = (frame.stamp_ns - self._stamp_ns) / NS_PER_S
        self._stamp_ns = frame.stamp_ns
        elapsed_s = min(elapsed_s, TUNING.longest_step_s) if elapsed_s > 0 else TUNING.longest_step_s
        turn = Turn(elapsed_s, deadline_s)
        self._carry(frame.rgb, elapsed_s)
        is_unbroken = True
        if self._sight is None or turn.is_due(self._sight.pose.age_s, self._pose_period_s):
            is_unbroken = self._renew_pose(frame)
        self._last_rgb = frame.rgb
        if self._sight is None:
            return None
        pose = self._sight.pose
        if Turn(elapsed_s).is_due(self._face_age_s, TUNING.face_period_s):  # It is too quick to be put off.
            self._face_px, self._face_age_s = self._find_face(frame.rgb, pose), 0.0
        is_new = self.roster.wearer is not wearer
        self._followed_s += elapsed_s
        if is_new:
            self._followed_s = self._silhouette_due_s = 0.0
        silhouette = self._silhouette(self._sight)
        return Landmarks(pose, (None, None), self._face_px, is_new, silhouette, elapsed_s if is_unbroken else None)

    def _carry(self, rgb: Array, elapsed_s: float) -> None:
        """Move the pose, its crop and the face to where they have gone in this image."""
        if self._sight is None:
            return
        pose = self._sight.pose
        moves_px = moves_of(pose.points_px[:, :2], self._last_rgb, rgb, pose.pixels_per_metre)
        speeds_m_s = np.hypot(*moves_px.T) / pose.pixels_per_metre / elapsed_s
        self._pose_period_s = min(self._pose_period_s, self._period_for(speeds_m_s, pose.confidence))
        shifts_px = np.zeros_like(pose.points_px)
        np.copyto(shifts_px[:, :2], moves_px, where=np.isfinite(moves_px))
        head_move_px = usual_move(shifts_px[_HEAD])
        carried = replace(pose, points_px=pose.points_px + shifts_px, age_s=pose.age_s + elapsed_s)
        self._sight = replace(self._sight, pose=carried, next_crop=self._sight.next_crop.shifted(head_move_px[:2]))
        self._face_age_s += elapsed_s
        if self._face_px is not None:
            self._face_px = self._face_px + head_move_px

    def _period_for(self, speeds_m_s: Array, confidence: Array) -> float:
        """How often the pose network must run, if the landmarks have these speeds. That of a lost one is NaN."""
        lost_share = confidence @ np.isnan(speeds_m_s) / max(confidence.sum(), 1)
        if lost_share > TUNING.cut_share:
            return 0.0
        is_slow = (confidence * speeds_m_s <= TUNING.slow_m_s)[confidence > 0].all()
        is_sure = self._face_px is not None  # A face that is not where the pose has it may mean a wrong pose.
        return TUNING.slow_period_s if is_slow and is_sure else TUNING.moving_period_s

    def _renew_pose(self, frame: Frame) -> bool:
        """Run the pose network. Returns whether the track is unbroken."""
        sight = self._find(frame)
        if sight is None:
            self.reset()
            return False
        last, self._sight = self._sight, sight
        self._pose_period_s = TUNING.slow_period_s
        return last is not None

    def _silhouette(self, sight: Sight) -> Silhouette | None:
        """That of a fresh pose, now and then: often at first, and ever more seldom as the shape becomes known."""
        if sight.pose.age_s or self._followed_s < self._silhouette_due_s:
            return None
        wait_s = np.clip(TUNING.silhouette_share * self._followed_s, *TUNING.silhouette_periods_s)
        self._silhouette_due_s = self._followed_s + float(wait_s)
        return sight.find_silhouette()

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
