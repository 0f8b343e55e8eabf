"""Subscriptions that are emptied in batches, which costs much less than waking for every message.

They belong to a hidden node, which the owner's executor does not spin. Meanwhile the middleware holds the messages.
"""

import dataclasses
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.node import Node

from biotuch_core.ros.subscriber import MessageInfo, Subscriber
from biotuch_core.ros.topics import Topic


class Received(NamedTuple):
    received_ns: int
    """When it arrived. If the middleware does not say, when it was fetched."""
    message: Any


class UnnumberedLosses:
    """Counts losses for a middleware that does not number its messages, such as Cyclone DDS.

    It reports those that never arrived, but not those that a full queue pushed out. Those are told from the hole in
    the times at which the messages were sent.
    """

    def __init__(self, depth: int) -> None:
        self._depth = depth
        self._never_arrived = self._pushed_out = 0
        self._batch_ns: list[int] = []
        self._before_batch_ns = time.time_ns()
        self.is_in_use = False

    def add(self, sent_ns: int) -> None:
        self._batch_ns.append(sent_ns)
        self.is_in_use = True

    def hear_event(self, status: Any) -> None:
        self._never_arrived += status.total_count_change

    def count(self) -> int:
        """All so far. The messages added since the last call were fetched together."""
        batch_ns, self._batch_ns = self._batch_ns, []
        if len(batch_ns) >= self._depth > 1:
            period_ns = max(1, (batch_ns[-1] - batch_ns[0]) / (len(batch_ns) - 1))
            self._pushed_out += max(0, round((batch_ns[0] - self._before_batch_ns) / period_ns) - 1)
        self._before_batch_ns = batch_ns[-1] if batch_ns else self._before_batch_ns
        return self._never_arrived + self._pushed_out if self.is_in_use else 0


class Tap:
    """One topic's messages, from when they are fetched until they are taken. With `raw`, they stay CDR bytes."""

    def __init__(self, node: Node, topic: Topic, name: str, depth: int, raw: bool) -> None:
        """`name` is the topic's full name. Beyond `depth` waiting messages, the oldest is lost."""
        self.topic = topic
        self.name = name
        self._fetched: deque[Received] = deque(maxlen=depth)
        self.latest_sent_ns = 0
        """When the latest message was published, on the host's clock."""
        self._overflowed = 0
        self._reported_lost = 0
        self._unnumbered = UnnumberedLosses(depth)
        events = SubscriptionEventCallbacks(message_lost=self._unnumbered.hear_event, use_default_callbacks=False)
        named = dataclasses.replace(topic, name=name)
        self.subscriber = Subscriber(node, named, depth, self.keep, raw=raw, event_callbacks=events)
        self.subscriber.match_publishers()

    def __len__(self) -> int:
        return len(self._fetched)

    @property
    def is_unnumbered(self) -> bool:
        """Whether the middleware has been seen not to number its messages."""
        return self._unnumbered.is_in_use

    def keep(self, message: Any, info: MessageInfo) -> None:
        if len(self._fetched) == self._fetched.maxlen:
            self._overflowed += 1
        self.latest_sent_ns = info["source_timestamp"]
        if not info.get("publication_sequence_number"):
            self._unnumbered.add(self.latest_sent_ns)
        self._fetched.append(Received(info.get("received_timestamp") or time.time_ns(), message))

    def take(self) -> Iterator[Received]:
        """The fetched messages, oldest first."""
        while self._fetched:
            yield self._fetched.popleft()

    def newly_lost(self) -> int:
        """How many messages were lost since the last call, which follows each fetch."""
        lost = self.subscriber.missed + self._overflowed + self._unnumbered.count()
        reported, self._reported_lost = self._reported_lost, lost
        return self._reported_lost - reported


class Taps:
    """The taps of one node, in the order in which they were opened."""

    def __init__(self, owner: Node) -> None:
        self._owner = owner
        self._node = Node(
            f"_{owner.get_name()}_taps",
            context=owner.context,
            namespace=owner.get_namespace(),
            use_global_arguments=False,  # they would give it the owner's name
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._executor = SingleThreadedExecutor(context=owner.context)
        self._executor.add_node(self._node)
        self._taps: list[Tap] = []

    def __iter__(self) -> Iterator[Tap]:
        return iter(self._taps)

    def open(self, topic: Topic, depth: int, raw: bool) -> Tap:
        """The owner's remappings apply to the topic's name."""
        tap = Tap(self._node, topic, self._owner.resolve_topic_name(topic.name), depth, raw)
        self._taps.append(tap)
        return tap

    def remove(self, tap: Tap) -> None:
        self._taps.remove(tap)
        tap.subscriber.close()

    def fetch(self) -> None:
        """Move every waiting message from the middleware into its tap.

        It ends at a moment when nothing waits on any topic, so a result never comes without the inputs that arrived
        before it. A full tap grows no more, so a flooded topic neither keeps this running nor starves the others.
        """
        if any(tap.is_unnumbered for tap in self._taps):
            self._hear_events()
        while True:
            count = self._fetched_count()
            for tap in self._taps:
                tap.subscriber.take_waiting()
            if self._fetched_count() == count:
                return

    def close(self) -> None:
        self._executor.shutdown()
        self._node.destroy_node()

    def _fetched_count(self) -> int:
        return sum(map(len, self._taps))

    def _hear_events(self) -> None:
        """One round of the executor, which is how the middleware says that messages never arrived."""
        with suppress(TimeoutException):
            while True:
                handler, _, _ = self._executor.wait_for_ready_callbacks(timeout_sec=0)
                handler()
                handler.result()  # raises whatever the callback raised
