"""How much time the live estimator has for an image. One that has had to wait gets less, so the next need not."""

import math
import statistics
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class PaceTuning:
    starting_share: float = 0.4
    """A network is started only within this share of the time between images."""
    most_wait_s: float = 0.05
    """An image that has waited longer is skipped, if there is a newer one."""
    overloaded_share: float = 0.4
    """So is any, while most images wait for more than this share of the time between them."""
    remembered: int = 60
    """The usual times are those of this many images."""


TUNING = PaceTuning()


class Allowance(NamedTuple):
    deadline_s: float
    """When it is too late to start a network."""
    is_stale: bool


class Pace:
    """The time between images, and the least time from an image's stamp until work on it begins."""

    def __init__(self) -> None:
        self._stamp_s = -math.inf
        self._lags_s: deque[float] = deque(maxlen=TUNING.remembered)
        self._periods_s: deque[float] = deque(maxlen=TUNING.remembered)

    def allowance(self, stamp_s: float, now_s: float) -> Allowance:
        """For each image in turn. The two clocks must run at one speed, but may differ by any offset."""
        if stamp_s <= self._stamp_s:
            self._lags_s.clear()
        self._periods_s.append(abs(stamp_s - self._stamp_s))
        self._stamp_s = stamp_s
        self._lags_s.append(now_s - stamp_s)
        least_lag_s = min(self._lags_s)
        waited_s = self._lags_s[-1] - least_lag_s
        period_s = statistics.median(self._periods_s)
        is_overloaded = statistics.median(self._lags_s) - least_lag_s > TUNING.overloaded_share * period_s
        deadline_s = now_s - waited_s + TUNING.starting_share * period_s
        return Allowance(deadline_s, is_overloaded or waited_s > TUNING.most_wait_s)
