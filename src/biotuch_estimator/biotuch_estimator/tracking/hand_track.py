"""What is known of one hand between images, and how soon it must be looked for again."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from biotuch_core.records import Array

from biotuch_estimator.tracking.flow import usual_move
from biotuch_estimator.tracking.landmarks import POSE, Hand, Pose


@dataclass(frozen=True)
class TrackTuning:
    """Distances are in palm lengths."""

    palm_m: float = 0.095
    """The length of a palm."""

    # When to look.
    in_view_confidence: float = 0.1
    """A lost hand is looked for only if the pose has more confidence than this in its wrist or index finger."""
    fast_period_s: float = 1 / 22
    """How often a hand is looked for while it is fast: in every image at 30 fps, and in every third at 60."""
    moving_period_s: float = 1 / 15
    """How often one is that moves more slowly."""
    still_period_s: float = 1 / 7.5
    """How often one is that is still, and raised or next to the other."""
    eager_s: float = 0.25
    """A hand lost for longer than this is looked for only as often as an idle one."""
    moved_palms: float = 0.2
    """A hand counts as moving if the pose's wrist has moved this far since the last look."""
    still_palms_per_s: float = 1.8
    """It does too if it is faster than this."""
    fast_palms_per_s: float = 10.0
    """A hand that is faster than this is a blur."""

    # A hand that vanishes.
    remembered_s: float = 0.32
    """How long it is taken to be where it was."""
    moved_away_palms: float = 0.5
    """It is forgotten sooner if the pose's wrist moves this far."""
    fleeing_palms_per_s: float = 12.0
    """It is forgotten at once if it was this fast."""


TUNING = TrackTuning()


def palm_px_of(pose: Pose) -> float:
    return TUNING.palm_m * pose.pixels_per_metre


@dataclass
class HandTrack:
    side: str
    hand: Hand | None = None
    """As the network last saw it, moved to where it has gone since."""
    waited_s: float = math.inf
    """The time since it was last looked for."""
    lost_s: float = 0.0
    misses: int = 0
    searches: int = 0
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

    def point(self, pose: Pose, part: str) -> Array:
        return np.asarray(pose.points_px[POSE[f"{self.side}_{part}"], :2])

    def wait(self, elapsed_s: float) -> None:
        self.waited_s += elapsed_s
        self.lost_s += 0.0 if self.seen else elapsed_s
        self.hand = self.hand and replace(self.hand, age_s=self.hand.age_s + elapsed_s)

    def carry(self, moves_px: Array, elapsed_s: float) -> None:
        """Move the hand as most of its landmarks have moved. If all are lost, it is taken to be fast."""
        assert self.hand
        followed_px = moves_px[np.isfinite(moves_px[:, 0])]
        self.speed_px_s = math.inf
        if len(followed_px):
            self.hand = replace(self.hand, points_px=self.hand.points_px + usual_move(followed_px))
            self.speed_px_s = float(np.hypot(*followed_px.T).mean()) / elapsed_s

    def found(self, hand: Hand, pose: Pose) -> None:
        self.hand = hand
        self.waited_s = self.lost_s = 0.0
        self.misses = self.searches = 0
        self.sought_wrist_px = self.found_wrist_px = self.point(pose, "wrist")

    def missed(self, pose: Pose) -> None:
        palm_px = palm_px_of(pose)
        self.sought_wrist_px = self.point(pose, "wrist")
        stayed = math.dist(self.sought_wrist_px, self.found_wrist_px) < TUNING.moved_away_palms * palm_px
        was_slow = self.speed_px_s < TUNING.fleeing_palms_per_s * palm_px
        if self.hand and self.hand.age_s < TUNING.remembered_s and stayed and was_slow:
            self.hand = replace(self.hand, is_remembered=True)
        else:
            self.hand = None
        self.waited_s = 0.0
        self.misses += 1
        self.speed_px_s = 0.0

    def is_fast(self, pose: Pose) -> bool:
        moved_px = math.dist(self.point(pose, "wrist"), self.sought_wrist_px)
        return max(self.speed_px_s, moved_px / self.waited_s) > TUNING.fast_palms_per_s * palm_px_of(pose)

    def period_s(self, pose: Pose, is_beside_other: bool, idle_period_s: float) -> float:
        """How often to look for the hand: the faster it moves the more often, and never if it is out of view."""
        palm_px = palm_px_of(pose)
        is_busy = math.dist(self.point(pose, "wrist"), self.sought_wrist_px) > TUNING.moved_palms * palm_px
        if self.hand is None:
            confidence = max(pose.confidence[POSE[f"{self.side}_{part}"]] for part in ("wrist", "index"))
            if confidence <= TUNING.in_view_confidence:
                return math.inf
            is_busy |= self.lost_s < TUNING.eager_s
        else:
            is_busy |= self.hand.is_remembered or self.speed_px_s > TUNING.still_palms_per_s * palm_px
        if self.is_fast(pose):
            return TUNING.fast_period_s
        if is_busy:
            return TUNING.moving_period_s
        is_raised = self.hand and self.point(pose, "wrist")[1] < self.point(pose, "elbow")[1] + palm_px
        return min(TUNING.still_period_s, idle_period_s) if is_beside_other or is_raised else idle_period_s
