"""The session's node: starts the files when every node is ready, reports to the operator, and ends the graph."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from biotuch_core.live.network import RANGE
from biotuch_core.live.schedule import Schedule
from biotuch_core.messages import read_prompt, read_touch_event, stamp_of
from biotuch_core.records import NS_PER_S
from biotuch_core.ros import topics
from biotuch_core.ros.node import BioTuchNode, run_node
from biotuch_core.ros.parameters import declare_settings
from biotuch_core.ros.roll_call import SESSION
from biotuch_core.ros.touch_journal import TouchJournal

from biotuch.live.session_report import SessionReport, prompt_line
from biotuch.settings import SessionSettings, SessionWiring


@dataclass(frozen=True)
class SessionTuning:
    tick_s: float = 0.05
    lead_ns: int = 150_000_000
    """From the schedule's announcement to its start."""
    drain_ns: int = 1_100_000_000
    """For the last frame to get through, and for every node to report its final counts."""
    slow_start_s: float = 10.0
    """After this long, the operator is told which nodes are still awaited."""


TUNING = SessionTuning()


class SessionNode(BioTuchNode):
    def __init__(self) -> None:
        super().__init__(SESSION)
        self._settings = declare_settings(self, SessionSettings)
        self._wiring = declare_settings(self, SessionWiring)
        self._nodes = set(filter(None, self._wiring.nodes.split(","))) | {SESSION}
        self._report = SessionReport()
        for event in TouchJournal(self).events():
            self._report.touches.add(event)
        self._born = time.monotonic()
        self._all_ready = False
        self._last_body_ns = 0
        self.listen(topics.REFINED, self._take_body, steady=False)
        self.listen(topics.TOUCH, self._take_touch, steady=False)
        self.listen(topics.PROMPT, self._take_prompt, steady=False)
        self.listen(topics.DIAGNOSTICS, self._take_diagnostics, steady=False)
        self.every(TUNING.tick_s, self._tick)

    def close(self) -> None:
        if self.schedule:
            for line in self._report.last_lines(self._last_body_ns, self.schedule.start_ns):
                _say(line)
            _say(self._report.summary())

    def _tick(self) -> None:
        if self.schedule is None:
            self._prepare()
            return
        now_ns, duration_ns = self.now_ns(), round(self._settings.duration * self.rate * NS_PER_S)
        has_drained = self.schedule.has_ended(now_ns - round(TUNING.drain_ns * self.rate))
        if has_drained or 0 < duration_ns <= now_ns - self.schedule.start_ns:
            self.stopping.set()

    def _prepare(self) -> None:
        """Waits one more tick when all are ready, to hear of any schedule from before a restart."""
        missing = self.roll_call.missing(self._nodes)
        if self._all_ready and self.now_ns():
            period_ns = round(self.roll_call.longest_file_s * NS_PER_S)
            start_ns, loop = self.now_ns() + TUNING.lead_ns, self._settings.loop
            if rate := self._wiring.replay_rate:
                self.adopt(Schedule(self._wiring.replay_start_ns, period_ns, loop, rate, start_ns))
            else:
                self.adopt(Schedule(start_ns, period_ns, loop))
            is_local = os.environ.get(RANGE) == "LOCALHOST" and not os.environ.get("ROS_STATIC_PEERS")
            reach = "on this machine alone" if is_local else "and other machines can watch and record"
            self.get_logger().info(f"every node is ready, {reach}; Ctrl-C stops")
        elif self._all_ready:
            message = "waiting for /clock, since use_sim_time is set: play a bag with --clock, or start the simulator"
            self.get_logger().warning(message, throttle_duration_sec=TUNING.slow_start_s)
        elif missing and time.monotonic() - self._born > TUNING.slow_start_s:
            message = f"waiting for {', '.join(sorted(missing))} to start; a first start compiles kernels"
            self.get_logger().warning(message, throttle_duration_sec=TUNING.slow_start_s)
        self._all_ready = not missing and (self.roll_call.outsiders_are_found or not self.roll_call.longest_file_s)

    def _take_body(self, message: Any) -> None:
        self._last_body_ns = stamp_of(message)
        latency_ns = round((self.now_ns() - stamp_of(message)) / self.rate)
        self._report.add_body(latency_ns, message.status, message.simulated, message.guessed)

    def _take_touch(self, message: Any) -> None:
        event = read_touch_event(message)
        _say(self._report.touch_line(event, self.schedule.start_ns if self.schedule else event.stamp_ns))

    def _take_prompt(self, message: Any) -> None:
        prompt = read_prompt(message)
        _say(prompt_line(prompt, self.schedule.start_ns if self.schedule else prompt.stamp_ns))

    def _take_diagnostics(self, message: Any) -> None:
        for node, status in self.own_statuses(message).items():
            self._report.add_figures(node, {pair.key: pair.value for pair in status.values})


def _say(text: str) -> None:
    with suppress(OSError, UnicodeError):  # a closed terminal or pipe must not end a recording
        print(text, end="\n" if text else "", flush=True)


def main() -> int:
    return run_node(SessionNode)
