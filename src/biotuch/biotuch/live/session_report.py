"""What the operator reads: each touch as it happens, and a summary at the end."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from biotuch_core.live.touch_log import TouchLog
from biotuch_core.records import NS_PER_S, Prompt, TouchEvent
from biotuch_core.words import clock, millimetres

_NS_PER_MS = 1_000_000
_LONGEST_LATENCY_MS = 5000


class SessionReport:
    def __init__(self) -> None:
        self._latencies_ms = np.zeros(_LONGEST_LATENCY_MS + 1, np.int64)
        self._statuses: Counter[str] = Counter()
        self._figures: dict[str, Mapping[str, str]] = {}
        self.touches = TouchLog()
        self._simulated = self._guessed = False

    def touch_line(self, event: TouchEvent, start_ns: int) -> str:
        """Empty if the event adds nothing, as when the second of two hands joins their touch."""
        if (logged := self.touches.add(event)) is None:
            return ""
        touch = logged.touch
        line = f"{_time(event.stamp_ns, start_ns)}  {'one' if logged.is_hand_to_hand else touch.hand} hand"
        region = "the other" if logged.is_hand_to_hand else touch.region
        if not event.began:
            return f"{line} {'is last seen on' if event.cut_short else 'leaves'} {region}"
        gaps = f"gap {millimetres(touch.gap_before_m)} mm -> {millimetres(touch.gap_m)} mm"
        return f"{line} touches {region}: {gaps}" + " (guessed)" * event.guessed + " (simulated)" * event.simulated

    def last_lines(self, last_seen_ns: int, start_ns: int) -> list[str]:
        """For the touches that are under way as the graph ends."""
        ends = [
            TouchEvent(last_seen_ns, False, replace(logged.touch, hand=hand), cut_short=True)
            for logged in self.touches.touches
            for hand in logged.hands
        ]
        return [self.touch_line(event, start_ns) for event in ends]

    def add_body(self, latency_ns: int, status: str, simulated: bool, guessed: bool) -> None:
        self._latencies_ms[min(max(0, round(latency_ns / _NS_PER_MS)), _LONGEST_LATENCY_MS)] += 1
        self._statuses[status] += 1
        self._simulated |= simulated
        self._guessed |= guessed

    def add_figures(self, node: str, figures: Mapping[str, str]) -> None:
        if {"output", "count", "mean_rate_hz", "dropped"} <= figures.keys():
            self._figures[node] = figures

    def summary(self) -> str:
        lines = ["", "Summary" + " (simulated data)" * self._simulated]
        lines += [
            f"  {node:<10}{row['count']:>10} {row['output']:<10}{row['mean_rate_hz']:>9} Hz{row['dropped']:>7} dropped"
            for node, row in sorted(self._figures.items())
        ]
        if total := self._statuses.total():
            median, high = np.searchsorted(np.cumsum(self._latencies_ms), [0.5 * total, 0.95 * total])
            lines.append(f"  latency from image to refined body: median {median} ms, 95th percentile {high} ms")
            lines.append(
                "  bodies: "
                + ", ".join(f"{count / total:.0%} {status}" for status, count in self._statuses.most_common())
            )
        return "\n".join([*lines, f"  touches: {self.touches.count}" + ", guessed from the video" * self._guessed])


def prompt_line(prompt: Prompt, start_ns: int) -> str:
    """Empty while nothing is asked."""
    again = ", again" if prompt.is_redo else ""
    line = f"{_time(prompt.stamp_ns, start_ns)}  prompt {prompt.number} of {prompt.count}{again}: {prompt.text}"
    return line if prompt.number else ""


def _time(stamp_ns: int, start_ns: int) -> str:
    return f"{clock((stamp_ns - start_ns) / NS_PER_S):>8}"
