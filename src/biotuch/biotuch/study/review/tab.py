"""One browser's place in the review, and what each of its keys and buttons does."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from biotuch_core.errors import BioTuchError
from biotuch_core.prompts import read_regions
from biotuch_core.records import HANDS
from biotuch_io.results.labels_file import Label, Ruling, labels_in
from biotuch_io.results.strip import Strip

from biotuch.study.review.decisions import Decision, Selection
from biotuch.study.review.desk import Desk
from biotuch.study.review.entries import Entry, State
from biotuch.study.review.open_take import OpenTake


@dataclass(frozen=True)
class TabTuning:
    margin_s: float = 1.0
    """The timeline shows at least this much on each side of the touch."""
    play_margin_s: float = 0.5
    """Playing begins this long before it, and goes on this long after."""


TUNING = TabTuning()


class Tab:
    """Actions are a word and its arguments, such as "step -1". `act` lists them."""

    entry: Entry
    row: int
    """The one that is shown."""
    side: int
    """The hand that the number keys set."""

    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self.remark, self.is_error = "", False
        self.on_progress: Callable[[OpenTake | None], None] = lambda _: None
        """While a correction is made, it shows `remark`, and the frame as a take that is given has it."""
        self.action_count = 0
        """The page watches it, to tell when an action gets no answer."""
        self.is_playing = False
        self.wants_aim = False
        """Whether the 3D view is to be turned to the contact when it is next drawn."""
        self._decided: list[tuple[str, list[Label]]] = []
        self._selection: Selection | None = None
        waiting = (entry for entry in desk.entries if entry.state in (State.DOUBTFUL, State.UNREVIEWED))
        self._select(next(waiting, desk.entries[0]))

    @property
    def take(self) -> OpenTake:
        return self.desk.open(self.entry.take)

    @property
    def selection(self) -> Selection:
        """It follows its entry through the changes that any tab makes."""
        result = self.take.result
        if self._selection is None or self._selection.result is not result:
            self.entry = self._nearest(self.entry.take, (self.entry.first_frame, self.entry.last_frame))
            self._selection = Selection.of(result, self.entry)
            self.row = min(self.row, len(result.time_s) - 1)
        return self._selection

    @property
    def place(self) -> int:
        """Of its entry, in the desk's list."""
        _ = self.selection
        return self.desk.entries.index(self.entry)

    @property
    def strip(self) -> Strip:
        """Around the selection, or a stretch as long around the frame, once that has left it."""
        result, selection = self.take.result, self.selection
        start_s, end_s = result.time_s[[selection.first, selection.last]] + (-TUNING.margin_s, TUNING.margin_s)
        pages = (result.time_s[self.row] - start_s) // (end_s - start_s)
        return Strip(result, *(np.array([start_s, end_s]) + pages * (end_s - start_s)).tolist())

    def act(self, action: str) -> None:
        name, *arguments = action.split(" ")
        self.action_count += 1
        actions: dict[str, Callable[..., None]] = {
            "move": lambda by: self._select_at(self.place + int(by)),
            "select": self._select_named,
            "step": lambda by: self._go_to(self.row + int(by)),
            "seek": self._seek,
            "jump": lambda end: self._go_to(self.selection.first if end == "start" else self.selection.last),
            "play": self._toggle_playing,
            "accept": lambda: self._settle(self.selection.accept()),
            "exclude": lambda: self._settle(self.selection.exclude()),
            "clear": lambda: self._settle(self.selection.clear()),
            "start": partial(self._move_end, is_start=True),
            "end": partial(self._move_end, is_start=False),
            "hand": self._choose_hand,
            "region": self._set_region,
            "swap": lambda: self._decide(self.selection.swap_hands()),
            "add": lambda: self._decide(self.selection.add_touch(self.row)),
            "undo": self._undo,
        }
        if name != "play":
            self.is_playing = False
        if self.is_error:
            self.remark, self.is_error = "", False
        actions[name](*arguments)

    def play_on(self, seconds: float) -> None:
        """Round and round the selection."""
        time_s, selection = self.take.result.time_s, self.selection
        start_s, end_s = time_s[[selection.first, selection.last]] + (-TUNING.play_margin_s, TUNING.play_margin_s)
        row = max(self._row_at(time_s[self.row] + seconds), self.row + 1)
        self.row = row if row < len(time_s) and start_s <= time_s[row] <= end_s else self._row_at(start_s)

    def _select(self, entry: Entry) -> None:
        self._selection = selection = Selection.of(self.desk.open(entry.take).result, entry)
        self.entry = self._nearest(entry.take, (entry.first_frame, entry.last_frame))
        self.row, self.wants_aim = selection.middle, True
        self.side = int(not selection.hands[0] and bool(selection.hands[1]))

    def _select_at(self, place: int) -> None:
        self._select(self.desk.entries[min(max(place, 0), len(self.desk.entries) - 1)])

    def _select_named(self, frame: str, *take: str) -> None:
        self._select(self._nearest(" ".join(take), (int(frame), int(frame))))

    def _nearest(self, take: str, frames: tuple[int, int]) -> Entry:
        return max(self.desk.entries_in(take), key=lambda entry: entry.overlap(*frames))

    def _go_to(self, row: int) -> None:
        self.row = min(max(row, 0), len(self.take.result.time_s) - 1)

    def _row_at(self, time_s: float) -> int:
        return int(np.abs(self.take.result.time_s - time_s).argmin())

    def _seek(self, time_s: str) -> None:
        self._go_to(self._row_at(float(time_s)))

    def _toggle_playing(self) -> None:
        self.is_playing = not self.is_playing

    def _choose_hand(self, hand: str) -> None:
        self.side = HANDS.index(hand)

    def _set_region(self, text: str, hand: str = "", joined: str = "") -> None:
        """`text` is as in a labels file. If it is `joined`, it is added to the hand's regions, or taken from them."""
        self.side = HANDS.index(hand) if hand else self.side
        regions = read_regions(text)
        if joined and regions:
            regions = tuple(sorted({*(self.selection.hands[self.side] or ())} ^ {*regions}))
        self._decide(self.selection.set_hand(self.side, regions))
        self.wants_aim = True

    def _move_end(self, time_s: str = "", *, is_start: bool) -> None:
        """To the frame that is shown, or to where it was dragged."""
        if time_s:
            self._seek(time_s)
        selection = self.selection
        ends = (self.row, selection.last) if is_start else (selection.first, self.row)
        if ends != (selection.first, selection.last):
            self._decide(selection.move_ends(*ends))

    def _settle(self, decision: Decision) -> None:
        """Decides, and goes on to the next entry."""
        following = self.desk.entries[self.place + 1 :][:1]
        self._decide(decision)
        for entry in following:
            self._select(entry)

    def _decide(self, decision: Decision) -> None:
        name = self.entry.take
        saved = "Saved: {}, frames {} to {} of {}".format(decision.words, *decision.frames, name)

        def on_saved(labels: list[Label]) -> None:
            self._decided.append((name, labels))
            self.remark = f"{saved}. Refining…"
            self.on_progress(None)
            if any(label.contact is Ruling.TOUCH for label in labels):
                take = self.take
                self.on_progress(take.glimpsed([*labels_in(take.result.label_rows), *labels], self.row))

        self.desk.decide(name, decision, on_saved)
        self.entry, self.remark = self._nearest(name, decision.frames), saved
        if self.selection.is_touch and not any(self.take.result.touched[self.selection.rows].flat):
            self.remark += ". But no plausible pose closes it, so it is in no training set."
            self.is_error = True

    def _undo(self) -> None:
        """This tab's last decision, or else the last that was made about this take, whenever that was."""
        name, labels = self._decided[-1] if self._decided else (self.entry.take, None)
        if not (labels := labels or self.desk.last_decision(name)):
            raise BioTuchError("there is no decision to undo in this take")
        self.desk.undo(name, labels)
        del self._decided[-1:]
        self._select(self._nearest(name, (labels[-1].first_frame, labels[-1].last_frame)))
        self.remark = f"Undone: {labels[-1].note.partition(': ')[2]}"
