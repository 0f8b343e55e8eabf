"""Follows one person's two hands, and keeps them apart when they touch."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from biotuch_core.records import HANDS, Array

from biotuch_estimator.tracking.detection import PalmDetector
from biotuch_estimator.tracking.flow import moves_of
from biotuch_estimator.tracking.hand_track import HandTrack, palm_px_of
from biotuch_estimator.tracking.landmarks import MIDDLE_KNUCKLE, PALM, WRIST, Hand, Landmarks, Pose
from biotuch_estimator.tracking.networks import Crop, Network
from biotuch_estimator.tracking.turns import Turn


@dataclass(frozen=True)
class HandTuning:
    """Where each hand is looked for, and whose it is. Distances are in palm lengths."""

    found_presence: float = 0.4
    """The network's score that starts a track."""
    kept_presence: float = 0.25
    """The score that continues one."""

    # Whose hand it is.
    near_palms: float = 1.5
    """A hand further than this from an arm's wrist is not that arm's. Two hands nearer than this are a pair."""
    same_hand_palms: float = 0.15
    """Two hands whose landmarks are this near are one hand, found twice."""
    even_side_agreement: float = 0.3
    """The side agreement that a hand needs if it is equally near both arms. A palm nearer the other adds 1 to that."""
    sure_side_agreement: float = 0.8
    """The side agreement that a hand needs to be believed across the other hand."""

    # Where to look.
    aside_palms: float = 0.3
    """Next to the other hand, the crop moves this far towards the hand's own arm."""
    search_aside_palms: float = 0.6
    """A lost hand is sought this far to that side of the other hand."""
    beside_period: int = 3
    """One search in this many does not look there."""
    detector_period: int = 4
    """One search in this many uses the palm detector in place of the pose's landmarks."""
    detector_crop_palms: float = 7
    """The side of the palm detector's crop."""
    rough_crop_spans: float = 5.4
    """The side of a crop from the pose's landmarks, in their distances from wrist to knuckles."""
    least_rough_crop_palms: float = 3
    recrop_shift_share: float = 0.1
    """The crop that the network makes from that one is moved towards the fingers by this share of its side."""
    hand_margin: float = 1.5
    """The side of a tracked hand's crop, as a multiple of the hand's size."""
    palm_margin: float = 2.2
    """It is at least this multiple of the palm's size, so that a fist has room to open."""


TUNING = HandTuning()


class HandTracker:
    """Finds both hands near the arms of a pose, with as few runs of a network as it can."""

    def __init__(self, idle_period_s: float) -> None:
        self._exact = Network("hand_landmark/hand_landmark_full")
        self._quick = Network("hand_landmark/hand_landmark_lite")
        self._recrop = Network("holistic_landmark/hand_recrop")
        self._palms = PalmDetector()
        self._idle_period_s = idle_period_s
        self._tracks = [HandTrack(side) for side in HANDS]
        self._last_rgb = np.empty(0)

    def step(self, rgb: Array, body: Landmarks, deadline_s: float = math.inf) -> Landmarks:
        """`body` with its hands. The one that has waited longest is looked for first."""
        pose = body.pose
        if body.elapsed_s is None:
            self._tracks = [HandTrack(side) for side in HANDS]
        else:
            self._carry(rgb, pose, body.elapsed_s)
        self._last_rgb = rgb
        turn = Turn(body.elapsed_s or 0.0, deadline_s)
        for track in sorted(self._tracks, key=lambda track: -track.waited_s):
            period_s = track.period_s(pose, bool(self._beside(track, pose)), self._idle_period_s)
            if turn.is_due(track.waited_s, period_s):
                if hand := self._find(rgb, track, pose):
                    track.found(hand, pose)
                else:
                    track.missed(pose)
        return replace(body, hands=(self._tracks[0].hand, self._tracks[1].hand))

    def _carry(self, rgb: Array, pose: Pose, elapsed_s: float) -> None:
        for track in self._tracks:
            track.wait(elapsed_s)
            if hand := track.seen:
                track.carry(moves_of(hand.points_px, self._last_rgb, rgb, pose.pixels_per_metre), elapsed_s)

    def _find(self, rgb: Array, track: HandTrack, pose: Pose) -> Hand | None:
        """The track's hand, from the first crop that shows it. On a blur, the larger network gains nothing."""
        wrists_apart_px = math.dist(track.point(pose, "wrist"), self._other(track).point(pose, "wrist"))
        is_paired = wrists_apart_px < TUNING.near_palms * palm_px_of(pose)
        is_sharp = track.hand and not track.is_fast(pose)
        network = self._exact if is_sharp or is_paired else self._quick
        for crop, threshold in self._crops(rgb, track, pose):
            raw, presence, rightness, metric = network(rgb, crop)
            points_px = network.landmarks_px(raw.reshape(-1, 3), crop)[:, :2]
            agreement = rightness[0] if track.side == "right" else 1 - rightness[0]
            hand = Hand(points_px, metric.reshape(-1, 3).astype(float), float(presence[0]), float(agreement))
            if hand.confidence > threshold and self._claim(hand, track, pose):
                return hand
        return None

    def _claim(self, hand: Hand, track: HandTrack, pose: Pose) -> bool:
        """Whether `hand` is this track's. If the other track has the same hand, it goes to the likelier side."""
        other, palm_px = self._other(track), palm_px_of(pose)
        from_own_palms = math.dist(hand.points_px[WRIST], track.point(pose, "wrist")) / palm_px
        from_other_palms = math.dist(hand.points_px[WRIST], other.point(pose, "wrist")) / palm_px
        # A hand far from this arm is a bystander's. One nearer the other arm must look like this side's.
        is_bystanders = from_own_palms > TUNING.near_palms
        is_other_arms = from_own_palms - from_other_palms > hand.side_agreement - TUNING.even_side_agreement
        if is_bystanders or is_other_arms:
            return False
        if other.hand and hand.side_agreement < TUNING.sure_side_agreement:  # Nor do arms cross on a doubt.
            across_px = hand.points_px[WRIST] - other.hand.points_px[WRIST]
            if across_px @ self._outward(track, pose) < 0 and np.hypot(*across_px) < palm_px:
                return False
        if other.hand and _mean_apart_px(hand, other.hand) < TUNING.same_hand_palms * palm_px:
            if hand.side_agreement < other.hand.side_agreement:
                return False
            other.hand = None
        return True

    def _crops(self, rgb: Array, track: HandTrack, pose: Pose) -> Iterator[tuple[Crop, float]]:
        """Where to look, and the score needed there. A lost hand is sought in one way a frame, in turn."""
        wrist_px, palm_px = track.point(pose, "wrist"), palm_px_of(pose)
        beside = self._beside(track, pose)
        # Shown two hands, the network answers with the more central one: look a little towards this hand's own arm.
        outward = self._outward(track, pose)
        if track.hand and (track.seen or track.misses % 2 == 0):
            aside_px = TUNING.aside_palms * palm_px if beside else 0.0
            yield _hand_crop(track.hand).shifted(aside_px * outward), TUNING.kept_presence
            if beside:
                return
        track.searches += 1
        if beside and track.searches % TUNING.beside_period != 0:
            yield _hand_crop(beside).shifted(outward * (TUNING.search_aside_palms * palm_px)), TUNING.found_presence
        elif track.searches % TUNING.detector_period != 0:
            yield self._crop_from_pose(rgb, track, pose), TUNING.found_presence
        else:
            forearm_px = wrist_px - track.point(pose, "elbow")
            around_wrist = Crop.along(wrist_px, TUNING.detector_crop_palms * palm_px, forearm_px)
            if palms := self._palms(rgb, around_wrist):
                _, nearest_crop = min(palms, key=lambda palm: math.dist(palm[0], wrist_px))
                yield nearest_crop, TUNING.found_presence

    def _crop_from_pose(self, rgb: Array, track: HandTrack, pose: Pose) -> Crop:
        """A hand's crop, placed roughly by the pose's landmarks and then exactly by a small network."""
        wrist_px = track.point(pose, "wrist")
        knuckles_px = (2 * track.point(pose, "index") + track.point(pose, "pinky")) / 3
        span_px = math.dist(knuckles_px, wrist_px)
        side_px = max(TUNING.rough_crop_spans * span_px, TUNING.least_rough_crop_palms * palm_px_of(pose))
        rough = Crop.along(knuckles_px, side_px, knuckles_px - wrist_px)
        raw = self._recrop(rgb, rough)[0]
        centre_px, base_px = rough.to_image(raw.reshape(2, 2) / self._recrop.size)
        crop = Crop.along(centre_px, 2 * math.dist(centre_px, base_px), centre_px - base_px)
        return crop.shifted(TUNING.recrop_shift_share * crop.side_px * crop.up)

    def _other(self, track: HandTrack) -> HandTrack:
        return self._tracks[1 - HANDS.index(track.side)]

    def _outward(self, track: HandTrack, pose: Pose) -> Array:
        """The direction in the image from the other arm to this one."""
        across_px = track.point(pose, "elbow") - self._other(track).point(pose, "elbow")
        return np.asarray(across_px / (np.linalg.norm(across_px) + 1))

    def _beside(self, track: HandTrack, pose: Pose) -> Hand | None:
        """The other hand, if it is next to this one."""
        other = self._other(track).hand
        reach_px = TUNING.near_palms * palm_px_of(pose)
        is_near = other and math.dist(other.points_px[WRIST], track.point(pose, "wrist")) < reach_px
        return other if is_near else None


def _mean_apart_px(hand: Hand, other: Hand) -> float:
    return float(np.hypot(*(hand.points_px - other.points_px).T).mean())


def _hand_crop(hand: Hand) -> Crop:
    """The crop around a hand's last landmarks."""
    up = hand.points_px[MIDDLE_KNUCKLE] - hand.points_px[WRIST]
    whole = Crop.around(hand.points_px, up, TUNING.hand_margin)
    palm = Crop.around(hand.points_px[PALM], up, TUNING.palm_margin)
    return replace(whole, side_px=max(whole.side_px, palm.side_px))
