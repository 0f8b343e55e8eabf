"""A result's touches, one a row, with whatever makes each doubtful."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from biotuch_core.errors import BioTuchError
from biotuch_core.records import HANDS, LONGEST_STEP_S, TOUCHING_PARTS, Array, Contact, ContactPatch

from biotuch_io.atomic import atomic_path
from biotuch_io.results.doubt_words import doubts_of_contact, doubts_of_fit, doubts_without_flags
from biotuch_io.results.listed_touches import joint_review, touch_numbers
from biotuch_io.results.result import Result
from biotuch_io.signals.cells import as_text_cell, from_text_cell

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
    "touch": int,
    "participant": str,
    "gesture": str,
    "category": str,
    "review": str,
    "guessed": bool,
}
_DECIMALS = {"start_s": 3, "end_s": 3, "gap_before_mm": 1, "gap_mm": 1}
_NO_VERTICES = np.zeros(0, np.int32)
_NOT_RECORDED = "not recorded"
"""The `contacts` of a result without patches. An empty cell would say that there were none."""
_LATER_CELLS = dict.fromkeys(_COLUMNS, "") | {"contacts": _NOT_RECORDED, "guessed": "False"}
"""For a table that was written beside a result of format 1, which lacks the last columns."""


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
    review: str
    """A `Review`, or empty unless all its frames have one."""


def touch_rows(result: Result) -> list[TouchRow]:
    """In the order in which they begin."""
    rows = np.flatnonzero(result.contact == Contact.CONTACT)
    contacts = _unbroken(result, rows, is_break=np.diff(rows) > 1)
    touches = (touch for run in contacts for touch in _touches_in_contact(result, run[0], run[-1] + 1))
    return sorted(touches, key=lambda touch: touch.first)


def touch_table(name: str, result: Result) -> "pd.DataFrame":
    """The touches with the columns and values of touches.csv."""
    import pandas as pd  # It is slow to load, and writing the file does without it.

    return pd.DataFrame(_records(name, result), columns=list(_COLUMNS)).astype(_COLUMNS).round(_DECIMALS)


def touch_cells(name: str, result: Result) -> list[dict[str, str]]:
    """The same as text, by column, as `read_touch_table` gives them."""
    records = _records(name, result)
    return [{column: _cell(column, value) for column, value in zip(_COLUMNS, each, strict=True)} for each in records]


def write_touch_table(path: Path, name: str, result: Result) -> None:
    _write(path, touch_cells(name, result))


def read_touch_table(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8-sig", errors="replace") as file:
        rows = list(csv.DictReader(file, restval=""))
    return [{column: from_text_cell(row.get(column, cell)) for column, cell in _LATER_CELLS.items()} for row in rows]


def join_touch_tables(folder: Path) -> None:
    """Write one table for all the results in `folder`."""
    _write(folder / TOUCHES, [row for table in sorted(folder.glob(f"*/{TOUCHES}")) for row in read_touch_table(table)])


def _unbroken(result: Result, rows: Array, is_break: Array | bool = False) -> list[Array]:
    """`rows` in runs, which end at a long step in time, and at any step that `is_break`."""
    is_break = is_break | (np.diff(result.time_s[rows]) > max(LONGEST_STEP_S, 1.5 / result.fps))
    return [run for run in np.split(rows, np.flatnonzero(is_break) + 1) if len(run)]


def _touches_in_contact(result: Result, start: int, stop: int) -> Iterator[TouchRow]:
    """One for each time that a hand touches in these rows, and one for both where they touch each other."""
    doubts, touched = doubts_of_contact(result, start, stop), result.touched[start:stop]
    if not (touched != "").any():
        yield _unclosed(result, np.arange(start, stop), doubts or ["it was not closed"])
    is_mutual = (touched == "hand").all(1)
    by_hand = {"both": is_mutual} | {hand: (touched[:, side] != "") & ~is_mutual for side, hand in enumerate(HANDS)}
    for hand, is_touching in by_hand.items():
        for rows in _unbroken(result, start + np.flatnonzero(is_touching)):
            yield _touch(result, rows, hand, doubts)


def _unclosed(result: Result, rows: Array, doubts: list[str]) -> TouchRow:
    if result.is_labelled:
        doubts = doubts + doubts_of_fit(result, rows, sides=())
    return _row(result, rows, "", "", (np.nan, np.nan), doubts)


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
    return _row(result, rows, hand, region, (before_m, gap_m), doubts)


def _row(
    result: Result, rows: Array, hand: str, region: str, gaps_m: tuple[float, float], doubts: list[str]
) -> TouchRow:
    review = joint_review(result.review[rows].tolist()) if result.review.size else ""
    first, shown, last = rows[[0, len(rows) // 2, -1]].tolist()
    return TouchRow(first, last, hand, region, shown, *gaps_m, tuple(doubts), _contacts(result, rows, hand), review)


def _contacts(result: Result, rows: Array, hand: str) -> tuple[str, ...]:
    """The contacts in these rows, longest first, without those that belong to the other hand's own touch."""
    if not result.is_labelled:
        return ()
    names, counts = result.patch_names, Counter[tuple[str, str, str]]()
    for touched, (start, stop) in zip(result.touched[rows].tolist(), result.patch_spans[rows].tolist(), strict=True):
        for side, part, region in names[start:stop].tolist():
            is_shared = hand in (side, "both") or region in TOUCHING_PARTS
            if is_shared or not touched[HANDS.index(side)]:
                counts[side, part, region] += 1
    return tuple(str(ContactPatch(*name, _NO_VERTICES)) for name, _ in counts.most_common())


def _records(name: str, result: Result) -> list[tuple[Any, ...]]:
    """Each touch's values, in the order of the columns."""
    records, numbers, touches = [], result.frame_numbers, touch_rows(result)
    for number, touch in zip(touch_numbers((touch.first, touch.last) for touch in touches), touches, strict=True):
        ends = [touch.first, touch.last]
        gaps_mm = 1000 * touch.gap_before_m, 1000 * touch.gap_m
        contacts = "; ".join(touch.contacts) if result.is_labelled else _NOT_RECORDED
        prompt = result.prompt_in(touch.shown)
        study = number, result.participant, prompt["gesture"], prompt["category"], touch.review, result.guessed
        words = "; ".join(touch.doubts), contacts, *study
        records.append((name, *result.time_s[ends], *numbers[ends], touch.hand, touch.region, *gaps_mm, *words))
    return records


def _cell(column: str, value: Any) -> str:
    if column not in _DECIMALS:
        return str(value)
    return "" if np.isnan(value) else f"{value:z.{_DECIMALS[column]}f}"


def _write(path: Path, rows: Iterable[dict[str, str]]) -> None:
    if path.is_file() and path.stat().st_size and b"first_frame" not in path.read_bytes()[:200]:
        raise BioTuchError(f"'{path}' was not written by BioTUCH: move it, or choose another -o")
    with atomic_path(path) as partial, partial.open("w", newline="", encoding="utf-8", errors="replace") as file:
        table = csv.writer(file)
        table.writerow(_COLUMNS)
        for row in rows:
            table.writerow(as_text_cell(row[name]) if kind is str else row[name] for name, kind in _COLUMNS.items())
