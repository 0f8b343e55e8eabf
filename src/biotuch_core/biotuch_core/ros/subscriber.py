"""A subscription that follows a driver's quality of service, and counts the messages that it misses."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy

from biotuch_core.ros.topics import Topic

MessageInfo = Mapping[str, Any]
"""What the middleware says of a message. Its sequence numbers and its time of arrival may be absent."""


class Subscriber:
    """Calls `callback` with each message and its info. Up to `depth` messages wait for it.

    `options` are those of `Node.create_subscription`.
    """

    def __init__(
        self, node: Node, topic: Topic, depth: int, callback: Callable[[Any, MessageInfo], None], **options: Any
    ) -> None:
        self.qos = dataclasses.replace(topic, depth=depth).qos
        self.missed = 0
        """Messages that were published and never arrived. It stays 0 if the middleware does not number them."""
        self._node = node
        self._topic = topic
        self._callback = callback
        self._options = options
        self._sequence_number = 0
        self._subscription = self._subscribe()

    @property
    def name(self) -> str:
        """The topic's full name."""
        return str(self._subscription.topic_name)

    def publishers(self) -> list[Any]:
        return list(self._node.get_publishers_info_by_topic(self.name))

    def match_publishers(self) -> None:
        """Become best-effort if a driver is. Until then stay reliable, since best-effort loses large images."""
        if not self._topic.from_drivers or self.qos.reliability == ReliabilityPolicy.BEST_EFFORT:
            return
        if any(found.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT for found in self.publishers()):
            self.close()
            self.qos.reliability = ReliabilityPolicy.BEST_EFFORT
            self._subscription = self._subscribe()

    def take_waiting(self) -> None:
        """Calls back with the messages that wait, up to a queue's worth.

        This is the call that rclpy's executor makes, without its costly wait before each message.
        """
        subscription = self._subscription
        with subscription.handle:
            for _ in range(self.qos.depth):
                if (taken := subscription.handle.take_message(subscription.msg_type, subscription.raw)) is None:
                    return
                self._receive(*taken)

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def _subscribe(self) -> Any:
        topic = self._topic
        return self._node.create_subscription(topic.message_class, topic.name, self._receive, self.qos, **self._options)

    def _receive(self, message: Any, info: MessageInfo) -> None:
        number = info.get("publication_sequence_number") or 0
        if self._sequence_number:
            self.missed += max(0, number - self._sequence_number - 1)
        self._sequence_number = number
        self._callback(message, info)
