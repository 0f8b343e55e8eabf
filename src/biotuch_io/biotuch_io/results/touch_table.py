"""A result's touches, one a row, with whatever makes each doubtful."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from biotuch_core.errors import BioTuchError
from biotuch_core.records import HANDS, LONGEST_STEP_S, TOUCHING_PARTS, Array, Contact

from biotuch_io.atomic import atomic_path
from biotuch_io.results.doubt_words import doubts_of_contact, doubts_of_fit, doubts_without_flags
from biotuch_io.results.result import Result

if TYPE_CHECKING:
    import pandas as pd

TOUCHES = "touches.csv"
_COLUMNS = {
    "input": str,
    "start_s": float,
    "end_s": float,
    "first_frame": int,
    "last_frame": int,
    "hand": str,
    "region": str,
    "gap_before_mm": float,
    "gap_mm": float,
    "doubts": str,
    "contacts": str,
}
_DECIMALS = {"start_s": 3, "end_s": 3, "gap_before_mm": 1, "gap_mm": 1}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
"""A spreadsheet would run a cell that begins so."""
_NOT_RECORDED = "not recorded"
"""The `contacts` of a result without patches. An empty cell would say that there were none."""


class TouchRow(NamedTuple):
    first: int
    last: int
    """Rows of the result, as is `first`."""
    hand: str
    """Empty if the contact was not closed."""
    region: str
    shown: int
    """The row that a picture should show."""
    gap_before_m: float
    gap_m: float
    doubts: tuple[str, ...]
    contacts: tuple[str, ...]
    """Such as "left hand on face". Empty too if the result has no patches."""


def touch_rows(result: Result) -> list[TouchRow]:
    rows = np.flatnonzero(result.contact == Contact.CONTACT)
    longest_step_s = max(LONGEST_STEP_S, 1.5 / result.fps)
    is_break = (np.diff(rows) > 1) | (np.diff(result.time_s[rows]) > longest_step_s)
    contacts = (run for run in np.split(rows, np.flatnonzero(is_break) + 1) if len(run))
    return [touch for run in contacts for touch in _touches_in_contact(result, run[0], run[-1] + 1)]


def touch_table(name: str, result: Result) -> "pd.DataFrame":
    """The touches with the columns and values of touches.csv."""
    import pandas as pd  # It is slow to load, and writing the file does without it.

    return pd.DataFrame(_records(name, result), columns=list(_COLUMNS)).astype(_COLUMNS).round(_DECIMALS)


def write_touch_table(path: Path, name: str, result: Result) -> None:
    name = f"'{name}" if name.startswith(_FORMULA_STARTS) else name
    _write(path, [map(_cell, _COLUMNS, record) for record in _records(name, result)])


def join_touch_tables(folder: Path) -> None:
    """Write one table for all the results in `folder`."""
    rows = []
    for table in sorted(folder.glob(f"*/{TOUCHES}")):
        with table.open(newline="", encoding="utf-8", errors="replace") as file:
            lines = list(csv.reader(file))[1:]
        # A table that was written beside a result of format 1 lacks the last column.
        rows += [[*line, _NOT_RECORDED][: len(_COLUMNS)] for line in lines if line]
    _write(folder / TOUCHES, rows)


def _touches_in_contact(result: Result, start: int, stop: int) -> Iterator[TouchRow]:
    """One for each hand that touches in these rows, and one for both where they touch each other."""
    doubts, touched = doubts_of_contact(result, start, stop), result.touched[start:stop]
    if not (touched != "").any():
        yield _unclosed(result, np.arange(start, stop), doubts or ["it was not closed"])
    is_mutual = (touched == "hand").all(1)
    if is_mutual.any():
        yield _touch(result, start + np.flatnonzero(is_mutual), "both", doubts)
    for side, hand in enumerate(HANDS):
        is_touching = (touched[:, side] != "") & ~is_mutual
        if is_touching.any():
            yield _touch(result, start + np.flatnonzero(is_touching), hand, doubts)


def _unclosed(result: Result, rows: Array, doubts: list[str]) -> TouchRow:
    if result.is_labelled:
        doubts = doubts + doubts_of_fit(result, rows, sides=())
    contacts = _contacts(result, rows, "")
    return TouchRow(rows[0], rows[-1], "", "", rows[len(rows) // 2], np.nan, np.nan, tuple(doubts), contacts)


def _touch(result: Result, rows: Array, hand: str, doubts: list[str]) -> TouchRow:
    sides = [HANDS.index(hand)] if hand in HANDS else range(len(HANDS))
    side = sides[0]
    ((region, count),) = Counter(result.touched[rows, side].tolist()).most_common(1)
    before_m = float(np.median(result.gap_before_m[rows, side])) if result.gap_before_m.size else np.nan
    gap_m = float(np.median(result.gap_m[rows, side]))
    if result.is_labelled:
        doubts = doubts + doubts_of_fit(result, rows, sides)
    else:
        doubts = doubts + doubts_without_flags(before_m, gap_m, count / len(rows))
    contacts = _contacts(result, rows, hand)
    return TouchRow(rows[0], rows[-1], hand, region, rows[len(rows) // 2], before_m, gap_m, tuple(doubts), contacts)


def _contacts(result: Result, rows: Array, hand: str) -> tuple[str, ...]:
    """The contacts in these rows, longest first, without those that belong to the other hand's own touch."""
    counts = Counter[str]()
    for row in rows if result.is_labelled else ():
        for patch in result.patch_arrays.in_row(row):
            is_shared = hand in (patch.side, "both") or patch.region in TOUCHING_PARTS
            has_own_touch = result.touched[row, HANDS.index(patch.side)] != ""
            if is_shared or not has_own_touch:
                counts[str(patch)] += 1
    return tuple(contact for contact, _ in counts.most_common())


def _records(name: str, result: Result) -> list[tuple[Any, ...]]:
    """Each touch's values, in the order of the columns."""
    records, numbers = [], result.frame_numbers
    for touch in touch_rows(result):
        ends = [touch.first, touch.last]
        gaps_mm = 1000 * touch.gap_before_m, 1000 * touch.gap_m
        contacts = "; ".join(touch.contacts) if result.is_labelled else _NOT_RECORDED
        words = "; ".join(touch.doubts), contacts
        records.append((name, *result.time_s[ends], *numbers[ends], touch.hand, touch.region, *gaps_mm, *words))
    return records


def _cell(column: str, value: Any) -> object:
    if column not in _DECIMALS:
        return value
    return "" if np.isnan(value) else f"{value:.{_DECIMALS[column]}f}"


def _write(path: Path, rows: Iterable[Iterable[object]]) -> None:
    if path.is_file() and path.stat().st_size and b"first_frame" not in path.read_bytes()[:200]:
        raise BioTuchError(f"'{path}' was not written by BioTUCH: move it, or choose another -o")
    with atomic_path(path) as partial, partial.open("w", newline="", encoding="utf-8", errors="replace") as file:
        csv.writer(file).writerows([_COLUMNS, *rows])
