"""A stretch of a result's signal and contacts, as shapes that a page or a film can draw.

Places run from 0 to 1, across the stretch and down from its top.
"""

import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from biotuch_core.records import Array, Contact, Status

from biotuch_io.results.result import Result, runs_of

_COLUMNS = 600
_LEAST_RANGE = 0.02
"""The smallest range shown, as a share of the signal's level, so that noise does not look like touches."""
_MARGIN = 0.12
"""The room above the signal and below it, as a share of its range."""
_OUTLIERS_PCT = 0.5
_GAP_STEPS = 4
"""The line is broken at a step that is this many times the usual one."""


class Band(NamedTuple):
    kind: str
    """One of `contact`, `unknown`, `excluded`, and `cleared` for a contact that a label made free."""
    left: float
    width: float


@dataclass(frozen=True)
class Strip:
    result: Result
    start_s: float
    end_s: float

    def place_of(self, row: int) -> float:
        return float((self.result.time_s[row] - self.start_s) / (self.end_s - self.start_s))

    def span_of(self, first_row: int, last_row: int) -> tuple[float, float]:
        """The left edge and the width of these rows, each of which is a frame wide."""
        half_frame = 0.5 / self.result.fps / (self.end_s - self.start_s)
        left, right = max(self.place_of(first_row) - half_frame, 0), min(self.place_of(last_row) + half_frame, 1)
        return left, max(right - left, 0)

    @property
    def rows(self) -> slice:
        return slice(*self.result.time_s.searchsorted((self.start_s, self.end_s)).tolist())

    def bands(self) -> list[Band]:
        result, rows = self.result, self.rows
        contact, is_excluded = result.contact[rows], result.status[rows] == Status.EXCLUDED
        sensed = result.sensed_contact[rows] if result.sensed_contact.size else contact
        kinds = {
            "contact": contact == Contact.CONTACT,
            "unknown": (contact == Contact.UNKNOWN) & ~is_excluded,
            "excluded": is_excluded,
            "cleared": (sensed == Contact.CONTACT) & (contact == Contact.FREE),
        }
        return [
            Band(kind, *self.span_of(rows.start + start, rows.start + stop - 1))
            for kind, is_of_kind in kinds.items()
            for start, stop in runs_of(is_of_kind)
        ]

    def ticks(self, most: int) -> list[int]:
        """Up to so many rows, whose frames have round numbers."""
        rows = self.rows
        numbers = self.result.frame_numbers[rows]
        if not len(numbers):
            return []
        least = max((numbers[-1] - numbers[0]) / most, 1)
        power = 10 ** math.floor(math.log10(least))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
        return list(map(int, rows.start + np.flatnonzero(numbers % step == 0)))

    def lines(self) -> list[Array]:
        """The signal's unbroken pieces, each as (N, 2) places."""
        time_s, ohm = self._samples()
        if len(ohm) < 2:
            return []
        low_ohm, high_ohm = self.range_ohm()
        across = (time_s - self.start_s) / (self.end_s - self.start_s)
        places = np.column_stack([across, ((high_ohm - ohm) / (high_ohm - low_ohm)).clip(0, 1)])
        steps = np.diff(across)
        pieces = np.split(places, np.flatnonzero(steps > max(_GAP_STEPS * np.median(steps), 1 / _COLUMNS)) + 1)
        return list(map(_thinned, pieces))

    def range_ohm(self) -> tuple[float, float]:
        """The magnitudes at the bottom and at the top. There must be `lines`."""
        low, high = np.percentile(self._samples()[1], [_OUTLIERS_PCT, 100 - _OUTLIERS_PCT])
        middle = float(low + high) / 2
        reach = max(float(high - low), _LEAST_RANGE * abs(middle), 1e-9) * (0.5 + _MARGIN)
        return middle - reach, middle + reach

    def _samples(self) -> tuple[Array, Array]:
        shown = slice(*self.result.signal_time_s.searchsorted((self.start_s, self.end_s)))
        time_s, ohm = self.result.signal_time_s[shown], self.result.signal_ohm[shown]
        return time_s[np.isfinite(ohm)], ohm[np.isfinite(ohm)]


def strips_of(result: Result, length_s: float, most: int) -> list[Strip]:
    """The whole result in strips of one length, which is `length_s` or less unless that would take too many."""
    half_frame_s = 0.5 / result.fps
    start_s, end_s = result.time_s[0] - half_frame_s, result.time_s[-1] + half_frame_s
    edges_s = np.linspace(start_s, end_s, min(math.ceil((end_s - start_s) / length_s), most) + 1).tolist()
    return [Strip(result, *ends_s) for ends_s in itertools.pairwise(edges_s)]


def _thinned(places: Array) -> Array:
    """With at most one point in a column, which is the mean of those that were there."""
    starts = np.flatnonzero(np.diff((places[:, 0] * _COLUMNS).astype(int), prepend=-1))
    return np.asarray(np.add.reduceat(places, starts) / np.diff(starts, append=len(places))[:, None])
