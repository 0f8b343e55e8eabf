"""From a file's times, in whatever unit and from whatever start, to stamps."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from biotuch_core.errors import BioTuchError, log
from biotuch_core.records import NS_PER_S, Array, ImpedanceBlock
from biotuch_core.signals import GAP_NS, SLOWEST_RATE_HZ, even_blocks
from numpy.lib.stride_tricks import sliding_window_view

from biotuch_io.settings import NS_PER_UNIT, SignalLayout, unix_ns_per_unit
from biotuch_io.signals import signal_arrays
from biotuch_io.signals.columns import LABONE_CLOCK_HZ, Columns, is_labone, time_unit
from biotuch_io.signals.tables import Table

FASTEST_RATE_HZ = 1e6
LONGEST_S = 7 * 86_400


@dataclass(frozen=True)
class TimelineTuning:
    date_s: float = 1e6
    """A first time beyond this is a date, not the time since the video began."""
    neighbours: int = 3
    """A time is damaged if it is out of line with so many rows on each side."""
    lone_end_ns: int = NS_PER_S
    """The first and the last row have one side only, and must be this far out."""


TUNING = TimelineTuning()


class Timeline:
    """Turns a file's times into stamps. The first piece settles the unit, the origin and the period."""

    def __init__(self, source: Table | signal_arrays.Arrays, columns: Columns, layout: SignalLayout) -> None:
        self._start = layout.start
        self._ns_per_unit = 0.0
        host_column = source.host_column if isinstance(source, Table) else None
        # A board's clock counts from when it was switched on, and a host's from midnight.
        self._from_first = (
            isinstance(source, Table) and columns.time is not None and source.has_other_zero(columns.time)
        )
        self._comes_in_bursts = host_column is not None and columns.time == host_column
        self.damaged = 0
        """How many rows were left out for a time that cannot be theirs."""
        if columns.time is None:
            self._ns_per_unit = NS_PER_S / layout.sample_rate_hz
        elif source.holds_clock_times(columns.time):
            self._ns_per_unit = NS_PER_S
        elif (unit := time_unit(source.names, columns.time, layout)) == "ticks":
            clock_hz = layout.clock_hz or LABONE_CLOCK_HZ * is_labone(source.names)
            if not clock_hz:
                raise BioTuchError("its time is in ticks: pass --clock-hz, which is 60e6 for an MFIA")
            self._ns_per_unit, self._from_first = NS_PER_S / clock_hz, True
        elif unit:
            self._ns_per_unit = NS_PER_UNIT[unit]
        self._origin = self._period_ns = 0.0
        self._latest_ns: int | None = None

    def blocks(self, times: Array, magnitude_ohm: Array) -> Iterator[ImpedanceBlock]:
        if self._latest_ns is None:
            self._settle(times)
        is_sound = self._in_line(times)
        self.damaged += int(np.count_nonzero(~is_sound))
        times, magnitude_ohm = times[is_sound], magnitude_ohm[is_sound]
        if self._comes_in_bursts:
            times = _spread(times, self._period_ns / self._ns_per_unit)
        if self._latest_ns is None:
            self._origin = self._find_origin(float(times[0]))
        since_ns = (times - self._origin) * self._ns_per_unit
        if np.abs(since_ns).max() > LONGEST_S * NS_PER_S:
            raise BioTuchError(f"its time {times[np.abs(since_ns).argmax()]:g} is over a week from its start")
        stamps_ns = np.rint(since_ns).astype(np.int64)
        steps_ns = np.diff(stamps_ns, prepend=stamps_ns[0] if self._latest_ns is None else self._latest_ns)
        if steps_ns.min() < -GAP_NS:
            raise BioTuchError(
                f"its time goes back by {-steps_ns.min() / NS_PER_S:g} s to {times[steps_ns.argmin()]:g}: "
                "keep one recording or trace in a file, in order of time"
            )
        if steps_ns.min() < 0:
            order = np.argsort(stamps_ns, kind="stable")
            stamps_ns, magnitude_ohm = stamps_ns[order], magnitude_ohm[order]
        self._latest_ns = int(stamps_ns[-1])
        return even_blocks(stamps_ns, magnitude_ohm, self._period_ns)

    def _settle(self, times: Array) -> None:
        steps = np.diff(times)
        if not (steps > 0).any() or np.count_nonzero(steps < 0) > 0.9 * np.count_nonzero(steps):
            raise BioTuchError("its time does not rise from row to row: sort it by time, or pass --time-column")
        step = float(steps[np.abs(steps) <= 3 * np.median(steps[steps > 0])].clip(0).mean())
        self._ns_per_unit = self._ns_per_unit or unix_ns_per_unit(float(np.median(times)))
        if not self._ns_per_unit and not 1 / FASTEST_RATE_HZ <= step <= 1.01 / SLOWEST_RATE_HZ:
            raise BioTuchError(
                f"its time rises by {step:g} a row, in no stated unit: pass --time-unit s|ms|us|ns|ticks"
            )
        self._ns_per_unit = self._ns_per_unit or NS_PER_S
        self._period_ns = step * self._ns_per_unit
        if not NS_PER_S / FASTEST_RATE_HZ <= self._period_ns <= 1.01 * NS_PER_S / SLOWEST_RATE_HZ:
            raise BioTuchError(
                f"its rate, {NS_PER_S / self._period_ns:g} Hz, is not from {SLOWEST_RATE_HZ} Hz to 1 MHz: "
                "check --time-unit"
            )
        if np.median(steps[steps > 0]) * self._ns_per_unit > GAP_NS:
            raise BioTuchError("its times are rounded too coarsely to place a touch: save them with more decimals")

    def _in_line(self, times: Array) -> Array:
        """Which times lie among their neighbours'. Those on either side of a gap do."""
        tolerance = GAP_NS / self._ns_per_unit
        is_sound = np.ones(len(times), bool)
        if len(times) <= 2 * TUNING.neighbours or np.abs(np.diff(times)).max() <= tolerance:
            return is_sound
        windows = sliding_window_view(np.pad(times, TUNING.neighbours, "reflect"), 2 * TUNING.neighbours + 1)
        tolerances = np.full(len(times), 2 * tolerance)
        tolerances[: TUNING.neighbours] = tolerances[-TUNING.neighbours :] = TUNING.lone_end_ns / self._ns_per_unit
        return np.asarray(np.abs(times - np.median(windows, axis=1)) <= tolerances)

    def _find_origin(self, first: float) -> float:
        first_s = first * self._ns_per_unit / NS_PER_S
        if self._start == "first" or (self._start == "auto" and (self._from_first or abs(first_s) > TUNING.date_s)):
            return first
        if self._start == "auto":
            if abs(first_s) > 1:
                log.warning("the signal begins at %g s, and frame 0 is at 0: if not, pass --start first", first_s)
            return 0.0
        try:
            start_s = float(self._start)
        except ValueError:
            start_s = math.nan
        if not math.isfinite(start_s):
            raise BioTuchError(f"--start must be a number of seconds or 'first', not '{self._start}'")
        return start_s * NS_PER_S / self._ns_per_unit


def _spread(times: Array, period: float) -> Array:
    """A monitor gives one time to all the lines that it finds waiting. They were taken in the time before that."""
    lasts = np.flatnonzero(np.diff(times, append=np.inf))
    counts = np.diff(lasts, prepend=-1)
    steps = np.minimum(np.diff(times[lasts], prepend=-np.inf) / counts, 1.5 * period).clip(0)
    steps[0] = period
    rows_to_last = np.repeat(lasts, counts) - np.arange(len(times))
    return np.asarray(times - rows_to_last * np.repeat(steps, counts))
