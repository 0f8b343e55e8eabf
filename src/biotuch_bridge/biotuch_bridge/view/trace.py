"""The last seconds of impedance and contact, as the shapes of a scrolling plot."""

from dataclasses import dataclass

import numpy as np
from biotuch_core.records import NS_PER_S, Array, Contact, ContactState, ImpedanceBlock
from biotuch_core.signals import GAP_NS, sample_stamps_ns


@dataclass(frozen=True)
class TraceTuning:
    span_s: int = 8
    """How much of the signal the plot shows."""
    width_px: int = 400
    """The plot's width. Each column is the mean of its samples."""
    height_px: int = 230
    """The plot's height."""
    least_range: float = 0.02
    """The smallest range shown, as a share of the signal's level, so that noise does not look like touches."""
    margin: float = 0.12
    """The room above the signal and below it, as a share of its range."""


TUNING = TraceTuning()
_COLUMNS = TUNING.width_px
_COLUMN_NS = TUNING.span_s * NS_PER_S // _COLUMNS
_HELD_NS = NS_PER_S // 4
"""A state holds until the next for this long at most. Guessed or listed ones come only with each frame."""


@dataclass(frozen=True)
class Plot:
    line: str
    """An SVG path, broken where the signal is."""
    contacts: list[tuple[int, int]]
    unknowns: list[tuple[int, int]]
    """Like `contacts`, the first column and the width of each span."""
    top_ohm: float
    bottom_ohm: float
    size_px: tuple[int, int] = (TUNING.width_px, TUNING.height_px)
    span_s: int = TUNING.span_s


class Trace:
    """The plot's columns, in a ring.

    The right edge is the newest time heard of, so the plot scrolls on while the detector says UNKNOWN.
    """

    def __init__(self) -> None:
        self._newest = self._state_column = 0
        self._sums, self._counts = np.zeros(_COLUMNS), np.zeros(_COLUMNS)
        self._states = np.zeros(_COLUMNS, np.int8)

    def add_block(self, block: ImpedanceBlock) -> None:
        if len(block.magnitude_ohm):
            columns = sample_stamps_ns(block) // _COLUMN_NS
            self._reach(int(columns[-1]))
            kept = np.isfinite(block.magnitude_ohm) & (columns > self._newest - _COLUMNS)
            np.add.at(self._sums, columns[kept] % _COLUMNS, block.magnitude_ohm[kept].astype(float))
            np.add.at(self._counts, columns[kept] % _COLUMNS, 1.0)

    def add_state(self, state: ContactState) -> None:
        column = state.stamp_ns // _COLUMN_NS
        self._reach(column)
        since_last = column - self._state_column
        held = np.arange(column - since_last + 1, column) if since_last * _COLUMN_NS <= _HELD_NS else np.arange(0)
        self._states[held % _COLUMNS] = self._states[self._state_column % _COLUMNS]
        self._states[column % _COLUMNS], self._state_column = state.contact, column

    def plot(self) -> Plot:
        order = (np.arange(_COLUMNS) + self._newest + 1) % _COLUMNS
        states = self._states[order]
        x = np.flatnonzero(self._counts[order])  # the columns that have samples
        spans = _spans(states == Contact.CONTACT), _spans(states == Contact.UNKNOWN)
        if not len(x):
            return Plot("", *spans, 0.0, 0.0)
        ohm = self._sums[order[x]] / self._counts[order[x]]
        middle = (ohm.max() + ohm.min()) / 2
        reach = max(np.ptp(ohm), TUNING.least_range * abs(middle), 1e-9) * (0.5 + TUNING.margin)
        y = TUNING.height_px * (middle + reach - ohm) / (2 * reach)
        follows_gap = np.diff(x, prepend=-_COLUMNS) * _COLUMN_NS > GAP_NS
        moves = np.where(follows_gap, "M", "L")
        line = "".join(map("{}{} {:.1f}".format, moves.tolist(), x.tolist(), y.tolist()))
        return Plot(line, *spans, float(middle + reach), float(middle - reach))

    def _reach(self, column: int) -> None:
        """Scroll until `column` is in the plot. If time has jumped either way, that empties it."""
        ahead = column - self._newest
        if -_COLUMNS < ahead <= 0:
            return
        fresh = (column - np.arange(min(abs(ahead), _COLUMNS))) % _COLUMNS
        self._sums[fresh] = self._counts[fresh] = self._states[fresh] = 0
        self._newest = column


def _spans(chosen: Array) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)
    return [(start, stop - start) for start, stop in edges.tolist()]
