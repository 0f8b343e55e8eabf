"""Dates, times of day and elapsed times in a table's cells, as seconds."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from biotuch_core.records import Array

from biotuch_io.signals.clock_patterns import DAY, DAY_WITHOUT_YEAR

_FROM_SECONDS = r":(?P<second>\d\d)(?:[.,:](?P<fraction>\d+))?(?P<zone>(?:[^\d:].*)?)$"
_DAY_S, _HOUR_S = 86_400, 3_600
_LATEST_ELAPSED_S = 60
"""A bare time that starts before this is the time since the video began, and not one just after midnight."""


class ClockTimes:
    """One column, a piece at a time. Elapsed times keep their zero; dates and times of day count from the first."""

    def __init__(self, first: str, says_elapsed: bool, is_wall_clock: bool) -> None:
        self._first = first
        self._lacks_hours = first.count(":") == 1
        has_date = bool(re.match(DAY, first)) and "day" not in first
        self._has_year = has_date and not re.match(DAY_WITHOUT_YEAR, first)
        first_s = self._elapsed_s(self._parts(pd.Series([first])))[0]
        is_no_time_of_day = first_s < _LATEST_ELAPSED_S or first_s >= _DAY_S or "day" in first
        is_bare = not has_date and first[-1].isdigit()
        self.is_elapsed = is_bare and not is_wall_clock and (says_elapsed or is_no_time_of_day)
        self._last_s: float | None = None

    def seconds(self, cells: Any) -> Array:
        """NaN for other text."""
        parts = self._parts(pd.concat([pd.Series([self._first]), cells], ignore_index=True))
        seconds = self._elapsed_s(parts) if self.is_elapsed or self._lacks_hours else self._dated_s(parts)
        seconds = seconds[1:] - (0 if self.is_elapsed else seconds[0])
        known = np.isfinite(seconds)
        if known.any() and not self._has_year:  # Such a clock starts again: on the hour, at midnight or at New Year.
            before_s = seconds[known][0] if self._last_s is None else self._last_s
            turn_s = _HOUR_S if self._lacks_hours else _DAY_S
            seconds[known] = np.unwrap(np.append(before_s, seconds[known]), period=turn_s)[1:]
            self._last_s = seconds[known][-1]
        return np.asarray(seconds)

    def _parts(self, cells: Any) -> Any:
        """Each cell's text up to its minute, its seconds as a number, and what follows them."""
        minute = r"\d\d?" if self._lacks_hours else r".*?\d:\d\d"
        parts = cells.astype(str).str.extract(f"^(?P<minute>{minute}){_FROM_SECONDS}")
        parts["second"] = pd.to_numeric(parts["second"] + "." + parts["fraction"].fillna("0"), errors="coerce")
        return parts

    def _elapsed_s(self, parts: Any) -> Array:
        codes, minutes = pd.factorize(("00:" if self._lacks_hours else "") + parts["minute"] + ":00")
        minutes_s = pd.to_timedelta(minutes, errors="coerce").total_seconds()
        return np.asarray(np.append(minutes_s, np.nan)[codes] + parts["second"], float)

    def _dated_s(self, parts: Any) -> Array:
        """From the first's minute. Each minute is parsed once, since a parser that takes any form is slow.

        Only differences matter, so 03/04 may be either date. If the day changes, the next day is the one meant.
        """
        codes, minutes = pd.factorize(parts["minute"] + ":00" + parts["zone"])
        minutes = minutes.str.replace("_", " ")
        if codes[0] < 0:
            return np.full(len(codes), np.nan)
        readings = [_since_first_s(minutes, is_day_first) for is_day_first in (False, True)]
        nearest_s = min(readings, key=lambda since_s: np.nan_to_num(np.abs(since_s), nan=1e12).sum())
        return np.asarray(np.append(nearest_s, np.nan)[codes] + parts["second"], float)


def _since_first_s(texts: Any, is_day_first: bool) -> Array:
    with warnings.catch_warnings(action="ignore"):  # of dates that fit only the other order
        times = pd.to_datetime(texts, format="mixed", dayfirst=is_day_first, utc=True, errors="coerce")
    return np.asarray((times - times[0]).total_seconds(), float)
