"""Whether the live estimator has time for the images that piled up behind a slow one."""

from dataclasses import dataclass

from biotuch_core.records import NS_PER_S


@dataclass(frozen=True)
class PaceTuning:
    new_share: float = 0.05
    """The weight of each new image in the running means."""
    busiest_share: float = 0.85
    """An estimator that is busy for more of the time than this would take too long to catch up."""
    longest_period_s: float = 0.1
    """Images that are further apart than this count as this far."""


TUNING = PaceTuning()


class Pace:
    """The usual time between images, and the usual time that one takes."""

    def __init__(self) -> None:
        self._stamp_ns = 0
        self._period_s = 0.0
        self._work_s = 0.0

    def add_image(self, stamp_ns: int) -> None:
        period_s = min(abs(stamp_ns - self._stamp_ns) / NS_PER_S, TUNING.longest_period_s)
        self._stamp_ns = stamp_ns
        self._period_s += TUNING.new_share * (period_s - self._period_s)

    def add_work(self, work_s: float) -> None:
        self._work_s += TUNING.new_share * (work_s - self._work_s)

    @property
    def can_catch_up(self) -> bool:
        return self._work_s < TUNING.busiest_share * self._period_s
