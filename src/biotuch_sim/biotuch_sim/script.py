"""When each gesture happens. The script repeats, and needs no body model."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from biotuch_core.records import HANDS, Array

from biotuch_sim.gestures import GESTURES, gesture_names
from biotuch_sim.reaches import Gesture
from biotuch_sim.settings import SimSettings

Span = tuple[float, float]
"""The least and the most of a value that is drawn at random."""


class Wave(NamedTuple):
    """A sinusoid."""

    size: float
    hz: float


@dataclass(frozen=True)
class ScriptTuning:
    rest_s: Span = (0.5, 0.8)
    """How long the hands rest before a gesture."""
    move_s: Span = (0.85, 1.15)
    """How long they take to arrive, and to return."""
    hold_s: Span = (0.9, 1.5)
    """How long they stay."""
    lead_in_s: float = 0.2
    """More rest before the first gesture."""
    arrival_speed: float = 0.8
    """A hand's speed on arrival, as a share of its mean speed. It is stopped by what it touches, and does not creep."""


TUNING = ScriptTuning()


@dataclass(frozen=True)
class Act:
    """One gesture: the hands leave rest, arrive, leave and are back at rest."""

    name: str
    hand: int
    """The leading hand, as an index into `HANDS`."""
    start_s: float
    arrive_s: float
    leave_s: float
    end_s: float

    @property
    def gesture(self) -> Gesture:
        return GESTURES[self.name]

    @property
    def touches(self) -> bool:
        return self.gesture.reach.gap_m == 0


class Script:
    """The gestures that the settings ask for, each with its hand and its times."""

    def __init__(self, settings: SimSettings) -> None:
        random = np.random.default_rng([settings.seed, *b"script"])
        self.acts: list[Act] = []
        time_s = TUNING.lead_in_s
        for number, name in enumerate(gesture_names(settings.gestures)):
            move_s = np.multiply(TUNING.move_s, GESTURES[name].slowness)
            steps_s = [random.uniform(*span) for span in (TUNING.rest_s, move_s, TUNING.hold_s, move_s)]
            hand = (settings.seed + number + 1) % 2 if settings.hand == "either" else HANDS.index(settings.hand)
            self.acts.append(Act(name, hand, *(time_s + np.cumsum(steps_s)).tolist()))
            time_s = self.acts[-1].end_s
        self.duration_s = time_s + min(TUNING.rest_s)
        self._times_s = np.array([(act.start_s, act.arrive_s, act.leave_s, act.end_s) for act in self.acts])
        self._touches = np.array([act.touches for act in self.acts])

    def act_index(self, time_s: Array | float) -> Array:
        """The act under way, or else the last one begun, or the first."""
        begun = np.searchsorted(self._times_s[:, 0], time_s % self.duration_s, "right")
        return np.asarray(np.maximum(begun - 1, 0))

    def progress(self, time_s: Array | float) -> Array:
        """How far the hands are along their way: 0 at rest, 1 once they have arrived."""
        start_s, arrive_s, leave_s, end_s = self._times_s[self.act_index(time_s)].T
        time_s = time_s % self.duration_s
        going = (time_s - start_s) / (arrive_s - start_s)
        returning = (end_s - time_s) / (end_s - leave_s)
        share = np.clip(np.minimum(going, returning), 0, 1)
        minimum_jerk = share**3 * (10 - 15 * share + 6 * share**2)
        return np.asarray(minimum_jerk - TUNING.arrival_speed * share**3 * (1 - share))

    def time_in_touch_s(self, time_s: Array | float) -> Array:
        """The time from the nearer end of a touch; negative outside one."""
        index = self.act_index(time_s)
        _, arrive_s, leave_s, _ = self._times_s[index].T
        inside_s = np.minimum(time_s % self.duration_s - arrive_s, leave_s - time_s % self.duration_s)
        return np.where(self._touches[index], inside_s, -np.inf)
