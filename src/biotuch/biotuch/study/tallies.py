"""A study's touches, counted by participant and by category."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from biotuch_core.records import Array, Contact, Status
from biotuch_io.results.listed_touches import ListedTouch, listed_touches, missed_prompts
from biotuch_io.results.result import PROMPT_COLUMNS, Result, runs_of
from biotuch_io.results.touch_table import touch_cells

ALL = "all"
_UNNAMED = "(none)"
_FRAME_COUNT = re.compile(r" in \d+ of \d+ frames$")
COLUMNS = ("touches", "total_s", "median_s", "doubtful", "accepted", "corrected", "excluded", "prompts", "missed")


class Item(NamedTuple):
    """One thing to count: a touch, an excluded touch, or a prompt."""

    participant: str
    category: str
    counts_as: tuple[str, ...]
    """Some of `COLUMNS`."""
    duration_s: float = np.nan
    doubts: tuple[str, ...] = ()
    """Of a touch that has not been reviewed."""


def items_of(result: Result) -> list[Item]:
    touches = listed_touches("", touch_cells("", result))
    return [*(_of_touch(touch, result) for touch in touches), *_excluded(result), *_prompts(result)]


def tally(items: Sequence[Item], by: Sequence[str]) -> pd.DataFrame:
    """A row for each value of the fields `by` that occurs, and a last one for all."""
    groups: dict[tuple[str, ...], list[Item]] = {}
    for item in items:
        groups.setdefault(tuple(getattr(item, name) or _UNNAMED for name in by), []).append(item)
    rows = [(*key, *_counted(group)) for key, group in [*sorted(groups.items()), ((ALL,) * len(by), items)]]
    return pd.DataFrame(rows, columns=[*by, *COLUMNS]).round(2)


def usual_doubts(items: Iterable[Item]) -> list[tuple[str, int]]:
    """Each reason with its count of touches, commonest first. Reasons that differ only in their figures are one."""
    reasons = (dict.fromkeys(_FRAME_COUNT.sub("", doubt) for doubt in item.doubts) for item in items)
    return Counter(reason for own in reasons for reason in own).most_common()


def _counted(items: Sequence[Item]) -> tuple[float, ...]:
    counts: dict[str, float] = dict(Counter(column for item in items for column in item.counts_as))
    durations_s: Array = np.array([item.duration_s for item in items if "touches" in item.counts_as])
    counts |= {"total_s": durations_s.sum(), "median_s": float(np.median(durations_s)) if len(durations_s) else np.nan}
    return tuple(counts.get(column, 0) for column in COLUMNS)


def _of_touch(touch: ListedTouch, result: Result) -> Item:
    states = ["doubtful"] if touch.needs_review else [touch.review] if touch.review else []
    duration_s = touch.end_s - touch.start_s + 1 / result.fps
    doubts = touch.doubts if touch.needs_review else ()
    return Item(result.participant, touch.cell("category"), ("touches", *states), duration_s, doubts)


def _excluded(result: Result) -> list[Item]:
    """The sensor's contacts that are excluded whole."""
    runs = runs_of(result.sensed_contact == Contact.CONTACT)
    starts = [start for start, stop in runs if (result.status[start:stop] == Status.EXCLUDED).all()]
    return [Item(result.participant, result.prompt_in(start)["category"], ("excluded",)) for start in starts]


def _prompts(result: Result) -> list[Item]:
    """Those that were filmed, and not redone."""
    missed = missed_prompts(result.prompt, result.prompts, result.contact)
    category = PROMPT_COLUMNS.index("category")
    filmed = np.unique(result.prompt[result.prompt >= 0]).astype(int).tolist()
    return [
        Item(result.participant, str(result.prompts[prompt, category]), ("prompts", *["missed"] * (prompt in missed)))
        for prompt in filmed
        if not result.prompt_redone[prompt]
    ]
