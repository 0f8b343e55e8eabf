"""Gives the topics of a bag rising stamps again, after their clock stepped back."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, pairwise
from statistics import median_low
from typing import Any, NamedTuple

from biotuch_core.streams import JUMP_NS


@dataclass(frozen=True)
class StepTuning:
    remembered: int = 15
    """Messages over which the usual period, and the usual lag from stamp to arrival, are taken."""
    following_periods: float = 1.6
    """A message that is behind has stepped back if the next follows it within this. If not, it was merely late."""
    longest_wait_ns: int = 1_500_000_000
    """When a clock comes back from being ahead, messages are left out until it catches up, for this long at most."""


TUNING = StepTuning()


class Stamped(NamedTuple):
    stamp_ns: int
    received_ns: int
    value: Any
    place: int = 0
    """Among the messages of every topic, in the order received."""


class Mended(NamedTuple):
    """A record with its true stamp."""

    stamp_ns: int
    record: Stamped

    @property
    def shift_ns(self) -> int:
        return self.stamp_ns - self.record.stamp_ns


class StampSteps:
    """After a step back, the times of arrival say how far to move the later stamps on."""

    def __init__(self) -> None:
        self.steps_ns: list[int] = []
        """The size of each step so far."""
        self._shift_ns = 0
        self._first_lag_ns: int | None = None
        self._stamps_ns: deque[int] = deque(maxlen=TUNING.remembered)
        self._lags_ns: deque[int] = deque(maxlen=TUNING.remembered)

    def rising(self, records: Iterable[Stamped]) -> Iterator[Mended]:
        """Each record with its true stamp. Late and repeated ones are left out, as is one that leaps ahead alone."""
        for record, following in pairwise(chain(records, [Stamped(-1, -1, None)])):
            newest_ns = self._stamps_ns[-1] if self._stamps_ns else None
            to_next_ns = following.stamp_ns - record.stamp_ns
            if to_next_ns < -JUMP_NS and following.stamp_ns + self._shift_ns > (newest_ns or 0):
                continue
            if newest_ns is not None and record.stamp_ns + self._shift_ns <= newest_ns:
                if not self._follows_step(record, to_next_ns, newest_ns):
                    continue
            elif self._shift_ns and newest_ns is not None:
                self._follow_return(record, newest_ns)
            self._stamps_ns.append(record.stamp_ns + self._shift_ns)
            self._lags_ns.append(record.received_ns - self._stamps_ns[-1])
            if self._first_lag_ns is None and len(self._lags_ns) == TUNING.remembered:
                self._first_lag_ns = median_low(self._lags_ns)
            yield Mended(self._stamps_ns[-1], record)

    def _period_ns(self, otherwise_ns: int) -> int:
        return median_low([later - earlier for earlier, later in pairwise(self._stamps_ns)] or [otherwise_ns])

    def _follows_step(self, record: Stamped, to_next_ns: int, newest_ns: int) -> bool:
        period_ns, stamp_ns = self._period_ns(to_next_ns), record.stamp_ns + self._shift_ns
        if stamp_ns == newest_ns or not 0 < to_next_ns < TUNING.following_periods * period_ns:
            return False
        if self._first_lag_ns is not None and newest_ns - stamp_ns < TUNING.longest_wait_ns:
            off_by_ns = abs(record.received_ns - stamp_ns - self._first_lag_ns)
            if off_by_ns < (newest_ns - stamp_ns + period_ns) / 2:  # It had leapt ahead, and is right again.
                return False
        due_ns = record.received_ns - median_low(self._lags_ns)
        if due_ns <= newest_ns:  # The recorder's own clock went back too.
            due_ns = newest_ns + period_ns
            self._lags_ns.clear()
        self.steps_ns.append(due_ns - stamp_ns)
        self._shift_ns += due_ns - stamp_ns
        return True

    def _follow_return(self, record: Stamped, newest_ns: int) -> None:
        """If the clock has stepped forward again, less of the shift is needed, or none."""
        needed_ns = record.received_ns - median_low(self._lags_ns) - record.stamp_ns
        period_ns, leap_ns = self._period_ns(0), record.stamp_ns + self._shift_ns - newest_ns
        if leap_ns > 2 * period_ns and needed_ns < self._shift_ns - period_ns:
            self._shift_ns = max(needed_ns if needed_ns > period_ns else 0, newest_ns + 1 - record.stamp_ns)


def beside_signal(estimates: Sequence[Mended], blocks: Sequence[Mended]) -> list[Mended]:
    """The estimates, moved on by the signal's own shift wherever their clock stepped back with the sensor's.

    Their own stamps may show no step, since the live estimator drops images until the clock has caught up. The step was
    shared if the signal's shift leaves them at their usual age: how far they trail the newest block when they arrive.
    """
    places = [block.record.place for block in blocks]

    def newest_block(estimate: Mended) -> Mended:
        return blocks[max(bisect_left(places, estimate.record.place) - 1, 0)]

    def age_ns(estimate: Mended) -> int:
        return newest_block(estimate).stamp_ns - estimate.stamp_ns

    usual_ages_ns = [age_ns(each) for each in estimates if blocks and not newest_block(each).shift_ns]
    if not usual_ages_ns:
        return list(estimates)
    usual_age_ns = median_low(usual_ages_ns)

    def misfit_ns(run: list[Mended]) -> int:
        return abs(median_low(map(age_ns, run)) - usual_age_ns)

    kept: list[Mended] = []
    shift_before_ns = 0
    for shift_ns, group in groupby(estimates, lambda each: newest_block(each).shift_ns):
        run = list(group)
        shifted = [Mended(record.stamp_ns + shift_ns, record) for _, record in run]
        if shift_ns and misfit_ns(shifted) < misfit_ns(run):
            # Images from before the step were still being estimated when it came, and would now seem too young.
            youngest_ns = usual_age_ns - abs(shift_ns - shift_before_ns) // 2
            first = next((index for index, each in enumerate(shifted) if age_ns(each) >= youngest_ns), len(shifted))
            run = shifted[first:]
        for each in run:
            if not kept or each.stamp_ns > kept[-1].stamp_ns:
                kept.append(each)
        shift_before_ns = shift_ns
    return kept
