"""The frames that the page has had lately, and those of each touch, for seeing them again."""

from collections import deque
from dataclasses import dataclass

from biotuch_core.live.touch_log import LoggedTouch, TouchLog
from biotuch_core.records import NS_PER_S, BodyEstimate, RefinedBody


@dataclass(frozen=True)
class LookbackTuning:
    recent_frames: int = 450
    """How many of the latest frames are kept: half a minute's, at the usual rate."""
    margin_ns: int = NS_PER_S // 2
    """How much is kept before a touch, and after it."""
    kept_touches: int = 60
    """How many of the latest touches keep their frames."""
    frames_a_touch: int = 60
    """A longer touch is thinned to this many."""


TUNING = LookbackTuning()


@dataclass(frozen=True)
class Still:
    """One frame, small enough to keep."""

    refined: RefinedBody
    estimate: BodyEstimate | None
    jpeg: bytes
    """The camera's image as the page shows it, with nothing drawn on it."""

    @property
    def stamp_ns(self) -> int:
        return self.refined.stamp_ns


class Lookback:
    def __init__(self, log: TouchLog) -> None:
        self.recent: deque[Still] = deque(maxlen=TUNING.recent_frames)
        self._log = log
        self._clips: dict[int, list[Still]] = {}
        """By the touch's number, once it is over. It is empty if the page had none of its frames."""

    def add(self, still: Still) -> None:
        if self.recent and still.stamp_ns < self.recent[-1].stamp_ns:
            self.recent.clear()
        self.recent.append(still)

    def tidy(self) -> None:
        """Keeps the frames of the touches that are over, before they leave the recent ones."""
        latest = list(self._log.touches)[-TUNING.kept_touches :]
        newest_ns = self.recent[-1].stamp_ns if self.recent else 0
        self._clips = {
            logged.number: self._clips[logged.number] if logged.number in self._clips else self._around(logged)
            for logged in latest
            if logged.number in self._clips or (logged.ended_ns or newest_ns) + TUNING.margin_ns < newest_ns
        }

    def numbers(self) -> set[int]:
        """Of the touches that can be seen again."""
        latest = list(self._log.touches)[-TUNING.kept_touches :]
        return {logged.number for logged in latest if self.clip(logged.number)}

    def clip(self, number: int) -> list[Still]:
        if number in self._clips:
            return self._clips[number]
        return next((self._around(logged) for logged in self._log.touches if logged.number == number), [])

    def _around(self, logged: LoggedTouch) -> list[Still]:
        from_ns = logged.began_ns - TUNING.margin_ns
        until_ns = float("inf") if logged.ended_ns is None else logged.ended_ns + TUNING.margin_ns
        stills = [still for still in self.recent if from_ns <= still.stamp_ns <= until_ns]
        if not any(still.refined.touches for still in stills):
            return []
        return stills[:: len(stills) // TUNING.frames_a_touch + 1]
