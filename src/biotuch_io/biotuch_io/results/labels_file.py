"""A labels file: what a person says of some frames, which overrules the sensor.

Where rows overlap, the later one holds. So a review only ever appends, and undoes a decision by removing its rows.
"""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np
from biotuch_core.errors import BioTuchError
from biotuch_core.prompts import read_regions, regions_text
from biotuch_core.records import HANDS, Array
from biotuch_core.settings import unknown_name

from biotuch_io.atomic import atomic_path
from biotuch_io.signals.cells import GROUPING, as_text_cell, from_text_cell, with_ascii_digits
from biotuch_io.text_table import read_rows

LABELS = "labels.csv"
REPLACED_LABELS = "labels_replaced.csv"
"""A copy of those, made before newly given labels drop any of their rows."""
COLUMNS = ("first_frame", "last_frame", "contact", *HANDS, "note")
_REQUIRED_COUNT = 3
_ALIASES = {"left_hand": "left", "right_hand": "right", "notes": "note"}
_WHOLE = re.compile(r"\+?(\d{1,12})([.,]0{1,2}|[.,]0{4,})?")
_GROUPED = re.compile(rf"[1-9]\d{{0,2}}(({GROUPING}|[.,])\d{{3}}){{1,3}}")
_THOUSANDS_OR_ZEROS = re.compile(r"[1-9]\d{0,2}[.,]000")
_DECISION = re.compile(r"review (\d{1,9}): ")


class Ruling(StrEnum):
    """The values of the column `contact`."""

    TOUCH = "touch"
    FREE = "free"
    EXCLUDE = "exclude"
    ACCEPT = "accept"
    """The frames were looked at and found right. It moves nothing, and lapses if the hands come to touch elsewhere."""


@dataclass(frozen=True)
class Label:
    first_frame: int
    last_frame: int
    contact: Ruling
    left: tuple[str, ...] | None = None
    right: tuple[str, ...] | None = None
    """As in `Expected`, like `left`."""
    note: str = ""

    @property
    def cells(self) -> tuple[str, ...]:
        frames = str(self.first_frame), str(self.last_frame)
        return *frames, str(self.contact), regions_text(self.left), regions_text(self.right), self.note

    @property
    def decision(self) -> int:
        """The number of the review's decision that it is part of, or 0 if it was written by other means."""
        return int(match[1]) if (match := _DECISION.match(self.note)) else 0

    def rows_in(self, numbers: Array) -> slice:
        """Its rows among rising frame `numbers`."""
        return slice(int(numbers.searchsorted(self.first_frame)), int(numbers.searchsorted(self.last_frame, "right")))


def decision_note(number: int, words: str) -> str:
    """The note that the rows of one decision share."""
    return f"review {number}: {words}"


def read_labels(path: Path) -> list[Label]:
    labels = []
    for line, cells in read_rows(path, "labels", COLUMNS[:_REQUIRED_COUNT], COLUMNS[_REQUIRED_COUNT:], _ALIASES):
        try:
            labels.append(_label_of(cells | {"note": from_text_cell(cells["note"])}))
        except BioTuchError as error:
            raise BioTuchError(f"labels '{path}', line {line}: {error}") from None
    return labels


def stored_labels(folder: Path) -> list[Label] | None:
    """Those beside a result, if it has such a file."""
    return read_labels(folder / LABELS) if (folder / LABELS).exists() else None


def write_labels(path: Path, labels: Iterable[Label]) -> None:
    rows = [(*label.cells[:-1], as_text_cell(label.note)) for label in labels]
    with atomic_path(path, is_precious=True) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([COLUMNS, *rows])


def label_array(labels: Iterable[Label]) -> Array:
    """(L, 6) text, as poses.npz keeps them."""
    return np.array([label.cells for label in labels], str).reshape(-1, len(COLUMNS))


def labels_in(array: Array) -> list[Label]:
    """The inverse of `label_array`."""
    return [_label_of(dict(zip(COLUMNS, cells, strict=True))) for cells in array.tolist()]


def check_frames(labels: Sequence[Label], numbers: Array) -> None:
    """A label that lies outside the frames `numbers` was meant for another take, or counts in other units."""
    for label in labels:
        if label.first_frame > numbers[-1] or label.last_frame < numbers[0]:
            raise BioTuchError(
                f"there is a label for frames {label.first_frame} to {label.last_frame}, but the take has only "
                f"{numbers[0]} to {numbers[-1]}: correct it in the --labels file, or in the result's {LABELS}"
            )


def _label_of(cells: Mapping[str, str]) -> Label:
    first, last = (_frame_number(name, cells[name]) for name in COLUMNS[:2])
    if last < first:
        raise BioTuchError(f"last_frame {last} is before first_frame {first}")
    word = cells["contact"].lower()
    if word not in list(Ruling):
        raise unknown_name("contact", cells["contact"], Ruling)
    ruling = Ruling(word)
    left, right = (read_regions(cells[hand]) for hand in HANDS)
    if ruling is Ruling.TOUCH and left == right == ():
        raise BioTuchError("it is a touch by neither hand: name a region, or make it free")
    if ruling is Ruling.FREE and (left or right):
        raise BioTuchError("it is free, and names a region: empty that cell, or make it a touch")
    return Label(first, last, ruling, left, right, cells["note"])


def _frame_number(name: str, cell: str) -> int:
    """A spreadsheet may have given it decimals, or grouped its thousands."""
    text = with_ascii_digits(cell)
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    if _GROUPED.fullmatch(text) and not _THOUSANDS_OR_ZEROS.fullmatch(text):
        return int(re.sub(r"\D", "", text))
    raise BioTuchError(f"{name} must be a frame's number in plain digits, such as 1200, not '{cell}'")
