"""What there is to look at in a take. It is read from its small files, so that a whole study is listed at once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from biotuch_core.records import Array
from biotuch_io.results.labels_file import Label, Ruling, labels_in
from biotuch_io.results.listed_touches import Cells, listed_touches, missed_prompts
from biotuch_io.results.result import PROMPT_COLUMNS, runs_of

_NOTHING = np.zeros(0, int)


class State(StrEnum):
    DOUBTFUL = "doubtful"
    UNREVIEWED = "unreviewed"
    ACCEPTED = "accepted"
    CORRECTED = "corrected"
    EXCLUDED = "excluded"


@dataclass(frozen=True)
class Entry:
    """A touch, or else frames that were excluded or cleared, a prompt without its touch, or a take without any."""

    take: str
    first_frame: int
    last_frame: int
    title: str
    state: State
    number: int = 0
    """A touch's, as in touches.csv and the report; 0 for the rest."""
    doubts: tuple[str, ...] = ()

    def overlap(self, first_frame: int, last_frame: int) -> int:
        """The count of frames in common, or less than 1 by how far apart they are."""
        return min(self.last_frame, last_frame) - max(self.first_frame, first_frame) + 1


class Outline(NamedTuple):
    """The keys of poses.npz that the list needs. All but the first may be missing."""

    contact: Array
    frame: Array = _NOTHING
    sensed_contact: Array = _NOTHING
    label_rows: Array = _NOTHING
    prompt: Array = _NOTHING
    prompts: Array = _NOTHING


def entries_of(take: str, table: Iterable[Cells], outline: Outline) -> list[Entry]:
    """In the order of their frames. `table` has the rows of the take's touches.csv."""
    numbers = outline.frame if outline.frame.size else np.arange(len(outline.contact))
    labels = labels_in(outline.label_rows)
    entries = [
        Entry(
            take,
            touch.first_frame,
            touch.last_frame,
            touch.title,
            State(touch.review or (State.DOUBTFUL if touch.doubts else State.UNREVIEWED)),
            touch.number,
            touch.doubts,
        )
        for touch in listed_touches(take, table)
    ]
    entries += _struck_out(take, numbers, outline, labels)
    entries += _missed(take, numbers, outline, labels, entries)
    if not entries:
        is_seen = any(label.contact is Ruling.ACCEPT for label in labels)
        state = State.ACCEPTED if is_seen else State.UNREVIEWED
        entries = [Entry(take, int(numbers[0]), int(numbers[-1]), "no touch in this take", state)]
    return sorted(entries, key=lambda entry: entry.first_frame)


def _struck_out(take: str, numbers: Array, outline: Outline, labels: Sequence[Label]) -> list[Entry]:
    """The frames that labels exclude, and the sensor's contacts that they clear whole."""
    if not labels:
        return []
    rulings = np.full(len(numbers), None)
    for label in labels:
        if label.contact is not Ruling.ACCEPT:
            rulings[label.rows_in(numbers)] = label.contact
    excluded = runs_of(rulings == Ruling.EXCLUDE)
    cleared = [run for run in runs_of(outline.sensed_contact == 1) if (rulings[slice(*run)] == Ruling.FREE).all()]
    return [
        Entry(take, int(numbers[start]), int(numbers[stop - 1]), title, state)
        for runs, title, state in ((excluded, "left out", State.EXCLUDED), (cleared, "not a touch", State.CORRECTED))
        for start, stop in runs
    ]


def _missed(
    take: str, numbers: Array, outline: Outline, labels: Sequence[Label], others: Sequence[Entry]
) -> list[Entry]:
    entries = []
    for prompt in missed_prompts(outline.prompt, outline.prompts, outline.contact):
        first, last = numbers[outline.prompt == prompt][[0, -1]].tolist()
        if all(other.overlap(first, last) < 1 for other in others):
            is_seen = any(label.first_frame <= first and last <= label.last_frame for label in labels)
            title = f"no touch for “{outline.prompts[prompt, PROMPT_COLUMNS.index('gesture')]}”"
            doubts = ("the prompt asked for a touch, and there is none",)
            entries.append(Entry(take, first, last, title, State.ACCEPTED if is_seen else State.DOUBTFUL, 0, doubts))
    return entries
