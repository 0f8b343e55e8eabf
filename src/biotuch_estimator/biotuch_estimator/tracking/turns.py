"""When a network runs. Each has a period, and between its runs the landmarks are carried by optical flow."""

import math
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class TurnTuning:
    most_delay_s: float = 0.1
    """A run that is this late is made even if there is no time for it."""


TUNING = TurnTuning()


@dataclass(frozen=True)
class Turn:
    """One image's turn."""

    step_s: float
    """The time since the last image."""
    deadline_s: float = math.inf
    """By `time.perf_counter`. After it, a network that can wait is left to a later image."""

    def is_due(self, waited_s: float, period_s: float) -> bool:
        """Whether a network that runs once in `period_s` should run now, and not after another step."""
        late_s = waited_s - period_s
        has_time = time.perf_counter() < self.deadline_s
        return late_s >= (-self.step_s / 2 if has_time else TUNING.most_delay_s)
