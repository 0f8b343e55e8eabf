"""When file sources play. They share one start and one loop period, so that their stamps stay aligned."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Schedule:
    """The graph's start, the length of its files, and how its time runs."""

    start_ns: int
    period_ns: int = 0
    """The length of one pass through the files; 0 if there are none."""
    loop: bool = False
    rate: float = 1.0
    host_start_ns: int | None = None
    """In a replay the graph's time is the bag's: it reads `start_ns` at this host time, and runs at `rate`."""

    def time_at(self, host_ns: int) -> int:
        if self.host_start_ns is None:
            return host_ns
        return self.start_ns + round((host_ns - self.host_start_ns) * self.rate)

    def pass_starts_ns(self, now_ns: int) -> Iterator[int]:
        """The start of the pass that is under way, and of those to come."""
        if not (self.loop and self.period_ns):
            return iter([self.start_ns])
        passes_done = max(0, (now_ns - self.start_ns) // self.period_ns)
        return itertools.count(self.start_ns + passes_done * self.period_ns, self.period_ns)

    def has_ended(self, now_ns: int) -> bool:
        return bool(self.period_ns) and not self.loop and now_ns > self.start_ns + self.period_ns
