"""Each thing that a reviewer can decide, as the labels that say it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np
from biotuch_core.errors import BioTuchError
from biotuch_core.records import HANDS, REGIONS, Array, Contact, Status
from biotuch_io.results.labels_file import Label, Ruling, labels_in
from biotuch_io.results.result import Result

from biotuch.offline.guided.guidance import Unlabelled, guidance_of
from biotuch.study.review.entries import Entry

Regions = tuple[str, ...] | None
Hands = tuple[Regions, Regions]
_REFINERS_CHOICE: Hands = (None, None)
_ON_OTHER_HAND = ("hand",)
_NEW_TOUCH_S = 0.3
"""How long a touch that is added lasts, until its end is moved."""
_THROUGHOUT = 0.8
"""A hand that touches on this share of the frames is taken to touch on them all."""


class Decision(NamedTuple):
    words: str
    labels: list[Label]
    frames: tuple[int, int]
    """The first and the last of what it leaves to look at."""


@dataclass(frozen=True)
class Selection:
    """The rows of a result that a decision is about, from `first` to `last`."""

    result: Result
    first: int
    last: int

    @classmethod
    def of(cls, result: Result, entry: Entry) -> Self:
        """A touch has with it the frames at its ends that are in contact, but were not closed."""
        first, last = result.rows_of(entry.first_frame, entry.last_frame)
        if entry.number:
            is_open = (result.contact == Contact.CONTACT) & (result.touched == "").all(1)
            first -= int(np.append(is_open[:first][::-1], False).argmin())
            last += int(np.append(is_open[last + 1 :], False).argmin())
        return cls(result, first, last)

    @property
    def rows(self) -> slice:
        return slice(self.first, self.last + 1)

    @property
    def middle(self) -> int:
        return (self.first + self.last) // 2

    @property
    def is_touch(self) -> bool:
        return bool(self.result.contact[self.middle] == Contact.CONTACT)

    @cached_property
    def hands(self) -> Hands:
        """What a label has set each hand on, or else what it was found on."""
        bound = self._bound[self.middle] if self.is_touch else _REFINERS_CHOICE
        left, right = (self._found(side) if bound[side] is None else bound[side] for side in range(len(HANDS)))
        return left, right

    def accept(self) -> Decision:
        if self.result.status[self.middle] == Status.EXCLUDED:
            return self._decision("restored", *self._as_sensed())
        seen = (set(own.tolist()) for own in self.result.touched[self.rows].T)
        left, right = (tuple(region for region in REGIONS if region in own) for own in seen)
        return self._decision("accepted", self._label(self.first, self.last, Ruling.ACCEPT, (left, right)))

    def exclude(self) -> Decision:
        return self._decision("excluded", self._label(self.first, self.last, Ruling.EXCLUDE))

    def clear(self) -> Decision:
        return self._decision("not a touch", self._label(self.first, self.last, Ruling.FREE))

    def set_hand(self, side: int, regions: Regions) -> Decision:
        own, other = self.hands[side], self.hands[1 - side]
        if regions == _ON_OTHER_HAND and not other:
            other = _ON_OTHER_HAND
        elif own == other == _ON_OTHER_HAND and "hand" not in (regions or ()):
            other = () if regions else None
        elif regions == other == ():
            other = None
        return self._with_hands((other, regions) if side else (regions, other))

    def swap_hands(self) -> Decision:
        return self._with_hands((self.hands[1], self.hands[0]))

    def move_ends(self, first: int, last: int) -> Decision:
        """Frames that it gives up become free, or else part of the touch that they adjoin."""
        self._check_is_touch()
        if first > last:
            raise BioTuchError("a touch cannot end before it starts: move its other end first")
        labels = self._given_up(self.first, first - 1, beyond=self.first - 1)
        labels += self._given_up(last + 1, self.last, beyond=self.last + 1)
        rows = np.arange(first, last + 1)
        gained = rows[(rows < self.first) | (rows > self.last)]
        takes_from_another = (self.result.touched[gained] != "").any()
        hands = (
            [self.hands] * len(rows) if takes_from_another else self._bound[rows.clip(self.first, self.last)].tolist()
        )
        for own, run in groupby(rows.tolist(), lambda row: hands[row - first]):
            own_rows = list(run)
            labels.append(self._label(own_rows[0], own_rows[-1], Ruling.TOUCH, own))
        words = "moved the start" if first != self.first else "moved the end"
        return Selection(self.result, first, last)._decision(words, *labels)

    def add_touch(self, row: int) -> Decision:
        """From this row on. It stops short of the next touch."""
        contact, time_s = self.result.contact, self.result.time_s
        if contact[row] == Contact.CONTACT:
            raise BioTuchError("this frame is already in a touch: step to where the missed one starts")
        is_room = contact[row : time_s.searchsorted(time_s[row] + _NEW_TOUCH_S) + 1] != Contact.CONTACT
        last = row + max(int(np.append(is_room, False).argmin()) - 2, 0)
        return Selection(self.result, row, last)._decision("added a touch", self._label(row, last, Ruling.TOUCH))

    @cached_property
    def _bound(self) -> Array:
        """(T,) of `Hands`: what labels bind each frame to."""
        bound = np.empty(len(self.result.time_s), object)
        bound.fill(_REFINERS_CHOICE)
        if self.result.label_rows.size:
            expected = guidance_of(Unlabelled.of(self.result), labels_in(self.result.label_rows)).expected
            for row in (row for row, each in enumerate(expected) if each.is_binding):
                bound[row] = expected[row].left, expected[row].right
        return bound

    def _found(self, side: int) -> Regions:
        touched = self.result.touched[self.rows]
        closed = touched[(touched != "").any(1), side]
        if not len(closed) or 0 < (closed != "").mean() < _THROUGHOUT:
            return None
        regions, counts = np.unique(closed[closed != ""], return_counts=True)
        return (str(regions[counts.argmax()]),) if len(regions) else ()

    def _with_hands(self, hands: Hands) -> Decision:
        self._check_is_touch()
        return self._decision("changed the hands", self._label(self.first, self.last, Ruling.TOUCH, hands))

    def _given_up(self, first: int, last: int, beyond: int) -> list[Label]:
        if first > last:
            return []
        if 0 <= beyond < len(self.result.time_s) and (self.result.touched[beyond] != "").any():
            return [self._label(first, last, Ruling.TOUCH, Selection(self.result, beyond, beyond).hands)]
        return [self._label(first, last, Ruling.FREE)]

    def _as_sensed(self) -> list[Label]:
        """Labels that take these rows back in, as the sensor or an earlier label had them."""
        guidance = guidance_of(Unlabelled.of(self.result), labels_in(self.result.label_rows))
        rows, labels = range(self.first, self.last + 1), []
        for _, run in groupby(rows, lambda row: (guidance.contact[row], self._bound[row])):
            own = list(run)
            if (state := guidance.contact[own[0]]) != Contact.UNKNOWN:
                ruling = Ruling.TOUCH if state == Contact.CONTACT else Ruling.FREE
                labels.append(self._label(own[0], own[-1], ruling, self._bound[own[0]]))
        return labels

    def _check_is_touch(self) -> None:
        if not self.is_touch:
            raise BioTuchError("there is no touch here to change: add one, or take this back in")

    def _label(self, first: int, last: int, ruling: Ruling, hands: Hands = _REFINERS_CHOICE) -> Label:
        numbers = self.result.frame_numbers
        return Label(int(numbers[first]), int(numbers[last]), ruling, *hands)

    def _decision(self, words: str, *labels: Label) -> Decision:
        numbers = self.result.frame_numbers
        return Decision(words, list(labels), (int(numbers[self.first]), int(numbers[self.last])))
