"""When each gesture happens. The script repeats or follows prompts, and needs no body model."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from biotuch_core.records import HANDS, Array

from biotuch_sim.gestures import GESTURES, chosen_gestures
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


class _Cue(NamedTuple):
    """From the time `at_s`, the script's own clock runs from `from_s` and stops at `until_s`."""

    at_s: float
    from_s: float
    until_s: float


class Script:
    """The gestures that the settings ask for, each with its hand and its times.

    They follow one another without end. If the script `is_prompted`, each waits for its `cue` instead.
    """

    def __init__(self, settings: SimSettings, is_prompted: bool = False) -> None:
        self._cues = [_Cue(-math.inf, 0.0, 0.0)] if is_prompted else None
        random = np.random.default_rng([settings.seed, *b"script"])
        self.acts: list[Act] = []
        time_s = TUNING.lead_in_s
        for number, (name, side) in enumerate(chosen_gestures(settings.gestures)):
            move_s = np.multiply(TUNING.move_s, GESTURES[name].slowness)
            steps_s = [random.uniform(*span) for span in (TUNING.rest_s, move_s, TUNING.hold_s, move_s)]
            side = side or settings.hand
            hand = (settings.seed + number + 1) % 2 if side == "either" else HANDS.index(side)
            self.acts.append(Act(name, hand, *(time_s + np.cumsum(steps_s)).tolist()))
            time_s = self.acts[-1].end_s
        self.duration_s = time_s + min(TUNING.rest_s)
        self._times_s = np.array([(act.start_s, act.arrive_s, act.leave_s, act.end_s) for act in self.acts])
        self._touches = np.array([act.touches for act in self.acts])

    def cue_s(self, index: int) -> float:
        """When the rest before an act begins, on the script's own clock."""
        return self.acts[index - 1].end_s if index else TUNING.lead_in_s

    def cue(self, number: int, time_s: float) -> None:
        """A prompt came then. Its gesture follows the one that is under way, in place of any that was waiting."""
        if self._cues is None:
            return
        begun = [cue for cue in self._cues if cue.at_s <= time_s]
        if 1 <= number <= len(self.acts):
            last = begun[-1]
            free_s = last.at_s + last.until_s - last.from_s
            begun.append(_Cue(max(time_s, free_s), self.cue_s(number - 1), self.acts[number - 1].end_s))
        self._cues = begun

    def own_time_s(self, time_s: Array | float) -> Array:
        """The time on the script's own clock, which its acts are timed by."""
        if self._cues is None:
            return np.asarray(time_s % self.duration_s)
        at_s, from_s, until_s = np.transpose(self._cues)
        latest = np.searchsorted(at_s, time_s, "right") - 1
        return np.asarray(np.minimum(from_s[latest] + time_s - at_s[latest], until_s[latest]))

    def act_index(self, time_s: Array | float) -> Array:
        """The act under way, or else the last one begun, or the first."""
        begun = np.searchsorted(self._times_s[:, 0], self.own_time_s(time_s), "right")
        return np.asarray(np.maximum(begun - 1, 0))

    def progress(self, time_s: Array | float) -> Array:
        """How far the hands are along their way: 0 at rest, 1 once they have arrived."""
        start_s, arrive_s, leave_s, end_s = self._times_s[self.act_index(time_s)].T
        time_s = self.own_time_s(time_s)
        going = (time_s - start_s) / (arrive_s - start_s)
        returning = (end_s - time_s) / (end_s - leave_s)
        share = np.clip(np.minimum(going, returning), 0, 1)
        minimum_jerk = share**3 * (10 - 15 * share + 6 * share**2)
        return np.asarray(minimum_jerk - TUNING.arrival_speed * share**3 * (1 - share))

    def time_in_touch_s(self, time_s: Array | float) -> Array:
        """The time from the nearer end of a touch; negative outside one."""
        index = self.act_index(time_s)
        _, arrive_s, leave_s, _ = self._times_s[index].T
        time_s = self.own_time_s(time_s)
        inside_s = np.minimum(time_s - arrive_s, leave_s - time_s)
        return np.where(self._touches[index], inside_s, -np.inf)
