"""Follows one person's two hands, and keeps them apart when they touch."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from biotuch_core.records import HANDS, Array

from biotuch_estimator.tracking.detection import PalmDetector
from biotuch_estimator.tracking.landmarks import MIDDLE_KNUCKLE, PALM, POSE, WRIST, Hand, Landmarks, Pose
from biotuch_estimator.tracking.networks import Crop, Network, is_due


@dataclass(frozen=True)
class HandTuning:
    """When and where each hand is looked for, and whose it is. Distances are in palm lengths."""

    palm_m: float = 0.095
    """The length of a palm."""
    found_presence: float = 0.4
    """The network's score that starts a track."""
    kept_presence: float = 0.25
    """The score that continues one."""

    # When to look.
    in_view_confidence: float = 0.1
    """A lost hand is looked for only if the pose has more confidence than this in its wrist or index finger."""
    fast_period_s: float = 1 / 60
    """How often a hand is looked for while it is fast."""
    moving_period_s: float = 1 / 30
    """How often one is that moves more slowly."""
    still_period_s: float = 2 / 30
    """How often one is that is still, and raised or next to the other."""
    grace_share: float = 0.4
    """A look may come this share of its period late, if another network has run on the frame."""
    eager_s: float = 0.25
    """A hand lost for longer than this is looked for only as often as an idle one."""
    moved_palms: float = 0.2
    """A hand counts as moving if the pose's wrist has moved this far since the last look."""
    still_palms_per_s: float = 1.8
    """It does too if it is faster than this."""
    fast_palms_per_s: float = 10.0
    """A hand that is faster than this is a blur, on which the larger network gains nothing."""

    # A hand that vanishes.
    remembered_s: float = 0.32
    """How long it is taken to be where it was."""
    moved_away_palms: float = 0.5
    """It is forgotten sooner if the pose's wrist moves this far."""
    fleeing_palms_per_s: float = 12.0
    """It is forgotten at once if it was this fast."""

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
    lead_share: float = 0.7
    """The crop moves on from the last look at this share of the hand's velocity."""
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


def _distance(a: Array, b: Array) -> float:
    """The mean distance in the image between the points of `a` and those of `b`."""
    return float(np.hypot(a[..., 0] - b[..., 0], a[..., 1] - b[..., 1]).mean())


@dataclass
class _Track:
    """What is known of one of the person's hands."""

    side: str
    hand: Hand | None = None
    """As the network last saw it."""
    waited_s: float = math.inf
    """The time since it was last looked for."""
    lost_s: float = 0.0
    misses: int = 0
    searches: int = 0
    velocity_px_s: Array = field(default_factory=lambda: np.zeros(2))
    speed_px_s: float = 0.0
    """The mean speed of its landmarks, which counts the fingers' own movement."""
    sought_wrist_px: Array = field(default_factory=lambda: np.zeros(2))
    """The pose's wrist when the hand was last looked for."""
    found_wrist_px: Array = field(default_factory=lambda: np.zeros(2))
    """The pose's wrist when the hand was last found."""

    @property
    def seen(self) -> Hand | None:
        """The hand, unless it is only remembered."""
        return None if self.hand and self.hand.is_remembered else self.hand

    def wait(self, elapsed_s: float) -> None:
        self.waited_s += elapsed_s
        self.lost_s += 0.0 if self.seen else elapsed_s
        self.hand = self.hand and replace(self.hand, age_s=self.hand.age_s + elapsed_s)

    def point(self, pose: Pose, part: str) -> Array:
        return np.asarray(pose.points_px[POSE[f"{self.side}_{part}"], :2])

    def is_raised(self, pose: Pose, palm_px: float) -> bool:
        return bool(self.point(pose, "wrist")[1] < self.point(pose, "elbow")[1] + palm_px)

    def found(self, hand: Hand, pose: Pose) -> None:
        self.velocity_px_s = (self.point(pose, "wrist") - self.sought_wrist_px) / self.waited_s
        self.speed_px_s = math.inf
        if self.hand:
            velocities_px_s = (hand.points_px - self.hand.points_px) / self.hand.age_s
            self.velocity_px_s = velocities_px_s[PALM].mean(axis=0)
            self.speed_px_s = float(np.hypot(*velocities_px_s.T).mean())
        self.hand = hand
        self.waited_s = self.lost_s = 0.0
        self.misses = self.searches = 0
        self.sought_wrist_px = self.found_wrist_px = self.point(pose, "wrist")

    def missed(self, pose: Pose, palm_px: float) -> None:
        self.sought_wrist_px = self.point(pose, "wrist")
        stayed = _distance(self.sought_wrist_px, self.found_wrist_px) < TUNING.moved_away_palms * palm_px
        was_slow = self.speed_px_s < TUNING.fleeing_palms_per_s * palm_px
        if self.hand and self.hand.age_s < TUNING.remembered_s and stayed and was_slow:
            self.hand = replace(self.hand, is_remembered=True)
        else:
            self.hand = None
        self.waited_s = 0.0
        self.misses += 1
        self.velocity_px_s = np.zeros(2)
        self.speed_px_s = 0.0


class HandTracker:
    """Finds both hands near the arms of a pose, with as few runs of a network as it can."""

    def __init__(self, idle_period: int) -> None:
        self._exact = Network("hand_landmark/hand_landmark_full")
        self._quick = Network("hand_landmark/hand_landmark_lite")
        self._recrop = Network("holistic_landmark/hand_recrop")
        self._palms = PalmDetector()
        self._idle_period_s = idle_period * TUNING.moving_period_s
        self._tracks = [_Track(side) for side in HANDS]

    def step(self, rgb: Array, body: Landmarks) -> Landmarks:
        """`body` with its hands."""
        pose = body.pose
        if body.elapsed_s is None:
            self._tracks = [_Track(side) for side in HANDS]
        palm_px = TUNING.palm_m * pose.pixels_per_metre
        for track in self._tracks:
            track.wait(body.elapsed_s or 0.0)
        due = self._due(pose, palm_px, body.elapsed_s or 0.0)
        for track in sorted(due, key=lambda track: track.seen is None):
            if hand := self._find(rgb, track, pose, palm_px):
                track.found(hand, pose)
            else:
                track.missed(pose, palm_px)
        return replace(body, hands=(self._tracks[0].hand, self._tracks[1].hand))

    def _due(self, pose: Pose, palm_px: float, step_s: float) -> list[_Track]:
        """The hands to look for now. To even out the work, one that can wait leaves a frame to another network."""
        due = []
        is_taken = not pose.age_s
        for track in sorted(self._tracks, key=lambda track: -track.waited_s):
            period_s = self._period_s(track, pose, palm_px)
            grace_s = TUNING.grace_share * period_s if is_taken else 0.0
            if math.isfinite(period_s) and is_due(track.waited_s, period_s + grace_s, step_s):
                due.append(track)
                is_taken = True
        return due

    def _period_s(self, track: _Track, pose: Pose, palm_px: float) -> float:
        """How often to look for a hand: the faster it moves the more often, and never if it is out of view."""
        moved_px = _distance(track.point(pose, "wrist"), track.sought_wrist_px)
        is_busy = moved_px > TUNING.moved_palms * palm_px
        if track.hand is None:
            confidence = max(pose.confidence[POSE[f"{track.side}_{part}"]] for part in ("wrist", "index"))
            if confidence <= TUNING.in_view_confidence:
                return math.inf
            is_busy |= track.lost_s < TUNING.eager_s
        else:
            is_busy |= track.hand.is_remembered or track.speed_px_s > TUNING.still_palms_per_s * palm_px
        if max(track.speed_px_s, moved_px / track.waited_s) > TUNING.fast_palms_per_s * palm_px:
            return TUNING.fast_period_s
        if is_busy:
            return TUNING.moving_period_s
        is_in_use = self._beside(track, pose, palm_px) or (track.hand and track.is_raised(pose, palm_px))
        return min(TUNING.still_period_s, self._idle_period_s) if is_in_use else self._idle_period_s

    def _find(self, rgb: Array, track: _Track, pose: Pose, palm_px: float) -> Hand | None:
        """The track's hand, from the first crop that shows it."""
        is_slow = track.hand and track.speed_px_s < TUNING.fast_palms_per_s * palm_px
        wrists_apart_px = _distance(track.point(pose, "wrist"), self._other(track).point(pose, "wrist"))
        is_paired = wrists_apart_px < TUNING.near_palms * palm_px
        network = self._exact if is_slow or is_paired else self._quick
        for crop, threshold in self._crops(rgb, track, pose, palm_px):
            raw, presence, rightness, metric = network(rgb, crop)
            points_px = network.landmarks_px(raw.reshape(-1, 3), crop)[:, :2]
            agreement = rightness[0] if track.side == "right" else 1 - rightness[0]
            hand = Hand(points_px, metric.reshape(-1, 3).astype(float), float(presence[0]), float(agreement))
            if hand.confidence > threshold and self._claim(hand, track, pose, palm_px):
                return hand
        return None

    def _claim(self, hand: Hand, track: _Track, pose: Pose, palm_px: float) -> bool:
        """Whether `hand` is this track's. If the other track has the same hand, it goes to the likelier side."""
        other = self._other(track)
        from_own_palms = _distance(hand.points_px[WRIST], track.point(pose, "wrist")) / palm_px
        from_other_palms = _distance(hand.points_px[WRIST], other.point(pose, "wrist")) / palm_px
        # A hand far from this arm is a bystander's. One nearer the other arm must look like this side's.
        is_bystanders = from_own_palms > TUNING.near_palms
        is_other_arms = from_own_palms - from_other_palms > hand.side_agreement - TUNING.even_side_agreement
        if is_bystanders or is_other_arms:
            return False
        if other.hand and hand.side_agreement < TUNING.sure_side_agreement:  # Nor do arms cross on a doubt.
            across_px = hand.points_px[WRIST] - other.hand.points_px[WRIST]
            if across_px @ self._outward(track, pose) < 0 and np.hypot(*across_px) < palm_px:
                return False
        if other.hand and _distance(hand.points_px, other.hand.points_px) < TUNING.same_hand_palms * palm_px:
            if hand.side_agreement < other.hand.side_agreement:
                return False
            other.hand = None
        return True

    def _crops(self, rgb: Array, track: _Track, pose: Pose, palm_px: float) -> Iterator[tuple[Crop, float]]:
        """Where to look, and the score needed there. A lost hand is sought in one way a frame, in turn."""
        wrist_px = track.point(pose, "wrist")
        beside = self._beside(track, pose, palm_px)
        # Shown two hands, the network answers with the more central one: look a little towards this hand's own arm.
        outward = self._outward(track, pose)
        if track.hand and (track.seen or track.misses % 2 == 0):
            shift_px = TUNING.lead_share * track.waited_s * track.velocity_px_s
            if beside:
                shift_px += outward * (TUNING.aside_palms * palm_px)
            yield _hand_crop(track.hand).shifted(shift_px), TUNING.kept_presence
            if beside:
                return
        track.searches += 1
        if beside and track.searches % TUNING.beside_period != 0:
            yield _hand_crop(beside).shifted(outward * (TUNING.search_aside_palms * palm_px)), TUNING.found_presence
        elif track.searches % TUNING.detector_period != 0:
            yield self._crop_from_pose(rgb, track, pose, palm_px), TUNING.found_presence
        else:
            forearm_px = wrist_px - track.point(pose, "elbow")
            around_wrist = Crop.along(wrist_px, TUNING.detector_crop_palms * palm_px, forearm_px)
            if palms := self._palms(rgb, around_wrist):
                _, nearest_crop = min(palms, key=lambda palm: _distance(palm[0], wrist_px))
                yield nearest_crop, TUNING.found_presence

    def _crop_from_pose(self, rgb: Array, track: _Track, pose: Pose, palm_px: float) -> Crop:
        """A hand's crop, placed roughly by the pose's landmarks and then exactly by a small network."""
        wrist_px = track.point(pose, "wrist")
        knuckles_px = (2 * track.point(pose, "index") + track.point(pose, "pinky")) / 3
        span_px = _distance(knuckles_px, wrist_px)
        side_px = max(TUNING.rough_crop_spans * span_px, TUNING.least_rough_crop_palms * palm_px)
        rough = Crop.along(knuckles_px, side_px, knuckles_px - wrist_px)
        raw = self._recrop(rgb, rough)[0]
        centre_px, base_px = rough.to_image(raw.reshape(2, 2) / self._recrop.size)
        crop = Crop.along(centre_px, 2 * _distance(centre_px, base_px), centre_px - base_px)
        return crop.shifted(TUNING.recrop_shift_share * crop.side_px * crop.up)

    def _other(self, track: _Track) -> _Track:
        return self._tracks[1 - HANDS.index(track.side)]

    def _outward(self, track: _Track, pose: Pose) -> Array:
        """The direction in the image from the other arm to this one."""
        across_px = track.point(pose, "elbow") - self._other(track).point(pose, "elbow")
        return np.asarray(across_px / (np.linalg.norm(across_px) + 1))

    def _beside(self, track: _Track, pose: Pose, palm_px: float) -> Hand | None:
        """The other hand, if it is next to this one."""
        other = self._other(track).hand
        is_near = other and _distance(other.points_px[WRIST], track.point(pose, "wrist")) < TUNING.near_palms * palm_px
        return other if is_near else None


def _hand_crop(hand: Hand) -> Crop:
    """The crop around a hand's last landmarks."""
    up = hand.points_px[MIDDLE_KNUCKLE] - hand.points_px[WRIST]
    whole = Crop.around(hand.points_px, up, TUNING.hand_margin)
    palm = Crop.around(hand.points_px[PALM], up, TUNING.palm_margin)
    return replace(whole, side_px=max(whole.side_px, palm.side_px))
