"""A subscription that can say why nothing useful arrives."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import QoSCompatibility, qos_check_compatible

from biotuch_core.errors import BioTuchError
from biotuch_core.messages import stamp_of
from biotuch_core.records import NS_PER_S
from biotuch_core.ros.subscriber import MessageInfo, Subscriber
from biotuch_core.ros.topics import Topic


@dataclass(frozen=True)
class ListenerTuning:
    silence_s: float = 1.5
    """A steady topic with no message for this long is reported as silent."""
    clock_tolerance_s: float = 1.5
    """Stamps further than this from the present are on another clock. A camera's can be off by up to a second."""


TUNING = ListenerTuning()


class Problem(NamedTuple):
    text: str
    """Empty if there is none."""
    silent_node: str = ""
    """The node that sends nothing, if that is the whole problem. Its own report then says why."""


class Listener:
    """Calls `callback` with each message. If that raises `BioTuchError`, the message is counted and reported.

    With `newest_only`, messages that a slow callback had no time for are dropped, and counted in `missed`.
    """

    def __init__(self, node: Node, topic: Topic, callback: Callable[[Any], None], newest_only: bool = False) -> None:
        self.refused = 0
        self._node = node
        self._topic = topic
        self._callback = callback
        self._subscriber = Subscriber(node, topic, 1 if newest_only else topic.depth, self._receive)
        self._heard_at = time.monotonic()
        self._latest: Any = None
        self._sent_ns = 0
        self._refusal = ""
        self._clock_is_off = False
        self._behind_s = 0.0

    @property
    def missed(self) -> int:
        return self._subscriber.missed

    def close(self) -> None:
        self._subscriber.close()

    def expect_nothing_yet(self) -> None:
        self._heard_at = time.monotonic()

    def take_waiting(self) -> None:
        self._subscriber.take_waiting()

    def match_publishers(self) -> None:
        self._subscriber.match_publishers()

    def latencies_ns(self) -> dict[str, int]:
        """By publishing node: from the latest message's stamp to its publication, however late it was read."""
        if self._latest is None:
            return {}
        latency_ns = self._node.latency_ns(self._sent_ns, stamp_of(self._latest))
        return {found.node_name: latency_ns for found in self._subscriber.publishers()}

    def problem(self) -> Problem:
        """What has been wrong with this topic since the last call."""
        name = self._subscriber.name
        latest, self._latest = self._latest, None
        refusal, self._refusal = self._refusal, ""
        if refusal:
            return Problem(f"{name}: {refusal}")
        silent_s = (time.monotonic() - self._heard_at) * min(self._node.rate, 1)  # a slow replay is given longer
        if silent_s > TUNING.silence_s:
            why, silent_node = self._why_silent()
            return Problem(f"{name} is silent: {why}", silent_node)
        return Problem("" if latest is None else self._clock_problem(name, latest))

    def _clock_problem(self, name: str, latest: Any) -> str:
        """Says if the stamps are on another clock. That takes two reports in a row: one message may have waited."""
        behind_s = (self._node.now_ns() - stamp_of(latest)) / NS_PER_S / self._node.rate
        behind_s -= time.monotonic() - self._heard_at
        was_off, self._clock_is_off = self._clock_is_off, abs(behind_s) > TUNING.clock_tolerance_s
        if not (was_off and self._clock_is_off):
            return ""
        if abs(behind_s - self._behind_s) > TUNING.clock_tolerance_s:  # else the same words, which are logged once
            self._behind_s = behind_s
        return (
            f"{name} is on another clock, {abs(self._behind_s):.0f} s {'behind' if behind_s > 0 else 'ahead'}: "
            "stamp messages when they are acquired, synchronise the machines, and match use_sim_time"
        )

    def _receive(self, message: Any, info: MessageInfo) -> None:
        self._heard_at = time.monotonic()
        self._latest = message
        self._sent_ns = info["source_timestamp"]
        try:
            self._callback(message)
        except BioTuchError as error:
            self.refused += 1
            self._refusal = str(error)

    def _mismatches(self) -> list[str]:
        mismatches = []
        for found in self._subscriber.publishers():
            verdict, reason = qos_check_compatible(found.qos_profile, self._subscriber.qos)
            if verdict == QoSCompatibility.ERROR:
                reason = reason.removeprefix("ERROR: ").strip("; ")
                mismatches.append(f"the QoS of '{found.node_name}' does not match ({reason})")
        return mismatches

    def _why_silent(self) -> Problem:
        publishers = self._subscriber.publishers()
        if not publishers:
            return Problem(
                "nothing publishes it. Start what should, and if that is on another machine, pass network:=subnet"
            )
        wanted = self._topic.kind
        for found in publishers:
            if found.topic_type != wanted:
                return Problem(f"'{found.node_name}' publishes {found.topic_type}, not {wanted}")
        if mismatches := self._mismatches():
            return Problem("; ".join(mismatches))
        return Problem(f"'{publishers[0].node_name}' is there but sends nothing", publishers[0].node_name)
