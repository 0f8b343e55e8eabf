"""An operator's way through a protocol."""

import json
from dataclasses import replace

from biotuch_core.errors import BioTuchError
from biotuch_core.records import Prompt

NOT_BEGUN = "Rest your hands at your sides."
FINISHED = "That was the last one. Thank you."


class Prompter:
    """Steps through `prompts`. Before the first and after the last, nothing is asked."""

    def __init__(self, prompts: list[Prompt], participant: str, now_ns: int) -> None:
        idle = Prompt(0, participant, count=len(prompts))
        self._steps = [replace(idle, text=NOT_BEGUN), *prompts, replace(idle, text=FINISHED)] if prompts else [idle]
        self._go(0, now_ns)

    @property
    def is_finished(self) -> bool:
        return self._place == len(self._steps) - 1

    @property
    def has_begun(self) -> bool:
        return self._place > 0

    def next(self, now_ns: int) -> None:
        if self.is_finished:
            raise BioTuchError("there are no more prompts")
        self._go(self._place + 1, now_ns)

    def back(self, now_ns: int) -> None:
        """It replaces nothing, so that a slip of the finger costs no attempt."""
        if not self.has_begun:
            raise BioTuchError("there is no earlier prompt")
        self._go(self._place - 1, now_ns)

    def redo(self, now_ns: int) -> None:
        if not self.prompt.number:
            raise BioTuchError("nothing is being asked, so there is nothing to redo")
        self._go(self._place, now_ns, is_redo=True)

    def saved(self) -> str:
        return json.dumps([self._place, self.prompt.stamp_ns, self.prompt.is_redo])

    def restore(self, saved: str) -> None:
        place, stamp_ns, is_redo = json.loads(saved)
        self._go(min(place, len(self._steps) - 1), stamp_ns, is_redo)

    def _go(self, place: int, stamp_ns: int, is_redo: bool = False) -> None:
        self._place = place
        self.prompt = replace(self._steps[place], stamp_ns=stamp_ns, is_redo=is_redo)
