"""Touches as people count them. Rows of touches.csv that overlap in time, as of two hands on the face, are one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from biotuch_core.prompts import read_regions
from biotuch_core.records import HANDS, Array, Contact

from biotuch_io.results.result import PROMPT_COLUMNS, Review

Cells = Mapping[str, str]


@dataclass(frozen=True)
class ListedTouch:
    """The report, the review and the summary all list these."""

    take: str
    number: int
    """From 1, in its take."""
    first_frame: int
    last_frame: int
    start_s: float
    end_s: float
    title: str
    """Such as "left hand on the face"."""
    doubts: tuple[str, ...]
    review: str
    rows: tuple[Cells, ...]

    @property
    def needs_review(self) -> bool:
        return bool(self.doubts) and not self.review

    @property
    def contacts(self) -> tuple[str, ...]:
        return _listed_in(self.rows, "contacts")

    def cell(self, column: str) -> str:
        """Of a column that its rows share, such as `gesture`."""
        return self.rows[0][column]


def touch_numbers(spans: Iterable[tuple[int, int]]) -> list[int]:
    """For each first and last frame, in the order in which they begin, the number of its touch."""
    numbers, count, reach = [], 0, -1
    for first, last in spans:
        count += count == 0 or first > reach
        reach = max(reach, last)
        numbers.append(count)
    return numbers


def listed_touches(take: str, table: Iterable[Cells]) -> list[ListedTouch]:
    """`table` has the rows of one take's touches.csv."""
    rows = sorted(table, key=lambda row: int(row["first_frame"]))
    numbers = touch_numbers((int(row["first_frame"]), int(row["last_frame"])) for row in rows)
    groups = groupby(zip(numbers, rows, strict=True), key=lambda pair: pair[0])
    return [_listed(take, number, [row for _, row in pairs]) for number, pairs in groups]


def joint_review(reviews: Iterable[str]) -> str:
    """Of a whole whose parts have these: empty unless they all have one."""
    kinds = set(reviews)
    return "" if "" in kinds else str(Review.CORRECTED if Review.CORRECTED in kinds else Review.ACCEPTED)


def _listed(take: str, number: int, rows: Sequence[Cells]) -> ListedTouch:
    last = max(rows, key=lambda row: int(row["last_frame"]))
    frames = int(rows[0]["first_frame"]), int(last["last_frame"])
    times_s = float(rows[0]["start_s"]), float(last["end_s"])
    review = joint_review(row["review"] for row in rows)
    return ListedTouch(take, number, *frames, *times_s, _title(rows), _listed_in(rows, "doubts"), review, tuple(rows))


def _title(rows: Sequence[Cells]) -> str:
    places = dict.fromkeys((row["hand"], row["region"].replace("_", " ")) for row in rows)
    if {hand for hand, _ in places} == set(HANDS) and len({region for _, region in places}) == 1:
        region = next(iter(places))[1]
        return f"both hands on the {region}{'s' if region in ('upper arm', 'forearm') else ''}"
    words = {"both": "hand to hand", "": "not closed"}
    return ", ".join(words.get(hand, f"{hand} hand on the {region}") for hand, region in places)


def _listed_in(rows: Iterable[Cells], column: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item for row in rows for item in row[column].split("; ") if item))


def missed_prompts(prompt: Array, prompts: Array, contact: Array) -> list[int]:
    """The prompts that asked for a touch, and whose frames are all free. The arguments are a result's keys."""
    if not prompt.size:
        return []
    hands = [PROMPT_COLUMNS.index(hand) for hand in HANDS]
    unanswered = np.setdiff1d(prompt[prompt >= 0], prompt[contact != Contact.FREE]).tolist()
    return [number for number in unanswered if any(map(read_regions, prompts[number, hands].tolist()))]
