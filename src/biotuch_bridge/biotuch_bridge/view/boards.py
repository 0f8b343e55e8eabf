"""Each node's health. Times named `_s` are on any steady clock."""

import statistics
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass, replace

from biotuch_core.records import NS_PER_S


@dataclass(frozen=True)
class BoardTuning:
    silent_s: float = 2.2
    """A node that has not reported for this long is listed as silent. Nodes report once a second."""
    latency_samples: int = 30
    """How many of a node's latest latencies its median is taken over."""
    longest_latency_s: float = 5.0
    """A longer latency is not shown, since the stamps must be on another clock."""


TUNING = BoardTuning()
_SILENT = "it has stopped reporting: it has died or is stuck. If it does not come back, look at the terminal"
_ORDER = ("sim", "player", "camera", "sensor", "detector", "estimator", "refiner", "bridge", "prompter", "recorder")
"""The order in which nodes are listed, with causes before their effects. Any others follow by name."""


@dataclass(frozen=True)
class Health:
    node: str
    problem: str
    figures: Mapping[str, str]
    heard_s: float
    is_silent: bool = False
    latency_ms: float | None = None
    """The time from acquisition to the moment that this node published its result."""


class HealthBoard:
    def __init__(self) -> None:
        self._reports: dict[str, Health] = {}
        self._latencies_s: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=TUNING.latency_samples))

    def add_report(self, report: Health) -> None:
        self._reports[report.node] = report

    def add_latency(self, node: str, latency_ns: int) -> None:
        self._latencies_s[node].append(latency_ns / NS_PER_S)

    def of(self, node: str, now_s: float) -> Health | None:
        """None if the node has never reported."""
        return self._row(self._reports[node], now_s) if node in self._reports else None

    def rows(self, now_s: float) -> list[Health]:
        names = sorted(self._reports, key=_place_in_list)
        return [self._row(self._reports[name], now_s) for name in names]

    def _row(self, report: Health, now_s: float) -> Health:
        if now_s - report.heard_s > TUNING.silent_s:
            return Health(report.node, _SILENT, {}, report.heard_s, True)
        latencies_s = self._latencies_s[report.node]
        if report.problem or not latencies_s or not 0 <= statistics.median(latencies_s) < TUNING.longest_latency_s:
            return report
        return replace(report, latency_ms=1000 * statistics.median(latencies_s))


def causes(rows: list[Health]) -> dict[str, str]:
    """Each node's problem, by its name. A node that only waits for one with a problem of its own is left out."""
    troubled = {row.node for row in rows if row.problem}
    found = {}
    for row in rows:
        waits_for = set(filter(None, row.figures.get("waits_for", "").split(",")))
        is_explained = bool(waits_for) and waits_for <= troubled
        if problem := row.figures.get("own_problem", "") if is_explained else row.problem:
            found[row.node] = problem
    return found


def _place_in_list(node: str) -> tuple[int, str]:
    return _ORDER.index(node) if node in _ORDER else len(_ORDER), node
