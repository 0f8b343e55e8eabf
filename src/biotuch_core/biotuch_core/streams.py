"""Keeping order and count in a live stream."""

import time
from enum import Enum, auto
from typing import NamedTuple

from biotuch_core.signals import GAP_NS

JUMP_NS = 500_000_000
"""A stamp this much older than the newest means that time itself went back, as when a bag loops."""


class Arrival(Enum):
    """How a stamp stands to those that came before it."""

    NEXT = auto()
    STALE = auto()
    """Late or repeated: to be dropped."""
    JUMP = auto()
    """Time went back: whatever was remembered no longer applies."""


class StampOrder:
    """Tells, for each stamp of a stream, whether it is the next one, a stale one or a jump back."""

    def __init__(self) -> None:
        self.newest_ns: int | None = None

    def admit(self, stamp_ns: int) -> Arrival:
        behind_ns = -1 if self.newest_ns is None else self.newest_ns - stamp_ns
        if 0 <= behind_ns <= JUMP_NS:
            return Arrival.STALE
        self.newest_ns = stamp_ns
        return Arrival.NEXT if behind_ns < 0 else Arrival.JUMP


class SetBackGuard:
    """Makes a gap in a signal whose clock was set back. One late block makes none.

    Such a clock's stamps are stale until they catch up, and the signal then seems unbroken. Without a gap, whatever it
    did meanwhile would look like an edge.
    """

    def __init__(self) -> None:
        self._newest_ns: int | None = None
        self._stale_from_ns: int | None = None
        self._gap_until_ns: int | None = None

    def is_in_gap(self, stamp_ns: int) -> bool:
        if self._newest_ns is None or stamp_ns > self._newest_ns:
            self._newest_ns, self._stale_from_ns = stamp_ns, None
        elif self._stale_from_ns is None:
            self._stale_from_ns = stamp_ns
        elif stamp_ns - self._stale_from_ns > GAP_NS:
            self._gap_until_ns = self._newest_ns + 2 * GAP_NS
        return self._gap_until_ns is not None and stamp_ns < self._gap_until_ns


class _Tally(NamedTuple):
    """A meter's count at one moment."""

    time_s: float
    total: int


class Meter:
    """Counts what a node puts out, and what it had to drop."""

    def __init__(self, what: str) -> None:
        self.what = what
        self.count = 0
        self.dropped = 0
        self._reported_dropped = 0
        self._first = self._latest = self._read = _Tally(time.monotonic(), 0)

    def add(self, count: int = 1) -> None:
        self.count += count
        self._latest = _Tally(time.monotonic(), self.count)
        if not self._first.total:
            self._first = self._latest

    def has_dropped_more(self) -> bool:
        """Whether anything was dropped since this was last asked."""
        reported, self._reported_dropped = self._reported_dropped, self.dropped
        return self._reported_dropped > reported

    def read(self) -> dict[str, str]:
        """The figures for /diagnostics. `rate_hz` covers the time since the last reading."""
        before, self._read = self._read, _Tally(time.monotonic(), self.count)
        return {
            "output": self.what,
            "count": str(self.count),
            "dropped": str(self.dropped),
            "rate_hz": _rate(before, self._read),
            "mean_rate_hz": _rate(self._first, self._latest),
        }


def _rate(earlier: _Tally, later: _Tally) -> str:
    elapsed_s = max(later.time_s - earlier.time_s, 1e-3)
    return f"{(later.total - earlier.total) / elapsed_s:.1f}"


class Stopwatch:
    """Adds up how far a clock has run forwards. Its steps back count for nothing."""

    def __init__(self) -> None:
        self._elapsed_ns = self._last_ns = 0

    def elapsed_ns(self, now_ns: int) -> int:
        self._elapsed_ns += max(0, now_ns - self._last_ns) if self._last_ns else 0
        self._last_ns = now_ns
        return self._elapsed_ns
