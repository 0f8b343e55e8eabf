"""The busy topics, heard only while a browser is open."""

import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from biotuch_core.errors import BioTuchError
from biotuch_core.messages import read_contact, read_estimate, read_impedance, read_refined, stamp_of
from biotuch_core.records import Array, BodyEstimate, RefinedBody
from biotuch_core.ros import topics
from biotuch_core.ros.images import ImageListener, read_frame
from biotuch_core.ros.node import BioTuchNode
from biotuch_core.ros.tap import Tap, Taps

from biotuch_bridge.view.boards import HealthBoard
from biotuch_bridge.view.trace import Plot, Trace


@dataclass(frozen=True)
class StreamTuning:
    kept_frames: int = 8
    """How many of a topic's messages are kept, to find the one that belongs to a body."""
    stale_s: float = 1.0
    """A topic that has been silent for this long is no longer shown."""


TUNING = StreamTuning()


class _Recent:
    """A topic's last few messages, unread."""

    def __init__(self) -> None:
        self._messages: deque[Any] = deque(maxlen=TUNING.kept_frames)
        self._heard_s = 0.0

    def add(self, message: Any) -> None:
        self._messages.append(message)
        self._heard_s = time.monotonic()

    def nearest(self, other: Any = None) -> Any:
        """The message nearest to the stamp of `other`, or else the newest. None if the topic has fallen silent."""
        if not self._messages or time.monotonic() - self._heard_s > TUNING.stale_s:
            return None
        if other is None:
            return self._messages[-1]
        return min(self._messages, key=lambda message: abs(stamp_of(message) - stamp_of(other)))


class Streams:
    """Listens to the signal, the images and the bodies until it is closed."""

    def __init__(self, node: BioTuchNode, health: HealthBoard) -> None:
        self._trace = Trace()
        self._node, self._health = node, health
        self._images, self._estimates, self._bodies = _Recent(), _Recent(), _Recent()
        listen = partial(node.listen, steady=False)  # the nodes that need these topics say what is wrong with them
        self._listeners = [
            listen(topics.ESTIMATE, self._estimates.add, newest_only=True),
            listen(topics.REFINED, self._bodies.add, newest_only=True),
        ]
        self._taps = Taps(node)  # a hundred messages a second each, which cost far less in batches
        self._blocks = self._taps.open(topics.IMPEDANCE, topics.IMPEDANCE.depth, raw=False)
        self._states = self._taps.open(topics.CONTACT, topics.IMPEDANCE.depth, raw=False)
        self._image_listener = ImageListener(node, self._images.add, newest_only=True, steady=False)

    def close(self) -> None:
        self._taps.close()
        self._image_listener.close()
        for listener in self._listeners:
            self._node.stop_listening(listener)

    def sample_latencies(self) -> None:
        for listener in (*self._listeners, self._image_listener.listener):
            for node, latency_ns in listener.latencies_ns().items():
                self._health.add_latency(node, latency_ns)

    def plot(self) -> Plot:
        """The signal up to now."""
        self._taps.fetch()
        for message in self._taken(self._blocks):
            with suppress(BioTuchError):  # the detector reports a block that makes no sense
                self._trace.add_block(read_impedance(message))
        for message in self._taken(self._states):
            self._trace.add_state(read_contact(message))
        return self._trace.plot()

    def newest(self) -> tuple[RefinedBody | None, BodyEstimate | None, Array | None]:
        """The newest refined body, with the estimate and the image that it came from."""
        body = self._bodies.nearest()
        estimate = self._estimates.nearest(body)
        image = self._images.nearest(body)
        rgb = None
        with suppress(BioTuchError):  # the estimator reports an unreadable image
            rgb = image and read_frame(image).rgb
        return body and read_refined(body), estimate and read_estimate(estimate), rgb

    def _taken(self, tap: Tap) -> list[Any]:
        """The tap's messages. The last one's latency is noted."""
        messages = [received.message for received in tap.take()]
        tap.newly_lost()  # the detector reports losses; asking lets the tap forget this batch
        if messages:
            latency_ns = self._node.latency_ns(tap.latest_sent_ns, stamp_of(messages[-1]))
            for publisher in tap.subscriber.publishers():
                self._health.add_latency(publisher.node_name, latency_ns)
        return messages
