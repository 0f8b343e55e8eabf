"""One recording: the graph's topics, on their way into a bag."""

import array
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
from biotuch_core.errors import BioTuchError
from biotuch_core.pixels import JPEG_FORMAT, jpeg_of
from biotuch_core.records import NS_PER_S
from biotuch_core.ros import topics
from biotuch_core.ros.images import published_image_topic, read_frame
from biotuch_core.ros.node import BioTuchNode
from biotuch_core.ros.tap import Tap, Taps
from biotuch_io.bags.bag import LOST_MESSAGES
from biotuch_io.bags.bag_writer import BagWriter
from rclpy.serialization import serialize_message

from biotuch_recorder.holdings import Holdings


@dataclass(frozen=True)
class RecordingTuning:
    flush_s: float = 0.4
    """Between flushes of the bag. A recorder that is killed loses what came since the last one."""
    depth: int = 1000
    """How many messages of one topic may wait while the disk or the processor is busy."""
    image_depth: int = 240
    """The same for images, which are far larger. It is four seconds at 60 fps."""
    first_messages_s: float = 1.0
    """How long a new recording is given to hear the others, before it is said to lack anything."""


TUNING = RecordingTuning()
_AS_THEY_COME = (topics.TOUCH, topics.REFINED, topics.CONTACT, topics.ESTIMATE, topics.IMPEDANCE, topics.CAMERA_INFO)
"""The topics that are stored as they arrive, with results ahead of what they were made from."""
_FROM_THE_REFINER = ("body_model_name", "body_model_hash", "camera_offset_s")
"""The figures in the refiner's diagnostics that are kept among the bag's settings."""


class Recording:
    def __init__(self, node: BioTuchNode, folder: Path, settings: Mapping[str, Any], jpeg_quality: int) -> None:
        self.bag = BagWriter(folder, settings)
        self._node = node
        self._needs_signal = bool(settings.get("has_detector"))
        self._dropped_before = node.meter.dropped
        self._jpeg_quality = jpeg_quality
        self._taps = Taps(node)
        for topic in (*_AS_THEY_COME, topics.NOTE, topics.PROMPT):
            self._taps.open(topic, TUNING.depth, raw=True)
        self._diagnostics = self._taps.open(topics.DIAGNOSTICS, TUNING.depth, raw=False)
        self._images = self._open_images(published_image_topic(node, topics.IMAGE))
        self._jpeg_topic = f"{node.resolve_topic_name(topics.IMAGE.name)}/compressed"
        self._opened = self._flushed = time.monotonic()

    @property
    def holdings(self) -> Holdings:
        return Holdings(self.bag.counts, self._needs_signal)

    @property
    def elapsed_s(self) -> float:
        """A take that was begun with the graph counts from when every node was ready."""
        schedule, since_began_s = self._node.schedule, (time.time_ns() - self.bag.began_ns) / NS_PER_S
        since_ready_s = (self._node.now_ns() - schedule.start_ns) / NS_PER_S / schedule.rate if schedule else 0.0
        return max(0.0, min(since_began_s, since_ready_s))

    @property
    def lost(self) -> int:
        """How many messages did not reach the bag, before a restart of the recorder too."""
        return self.bag.lost_before + self._node.meter.dropped - self._dropped_before

    def problems(self) -> list[str]:
        is_settled = time.monotonic() - self._opened > TUNING.first_messages_s
        return [self.holdings.lack if is_settled else "", "messages are missing from the take" if self.lost else ""]

    def finish(self) -> tuple[bool, str]:
        """Closes the bag, and removes one with nothing in it. Returns whether it is kept, and a report."""
        self._store_losses()
        self.bag.close()
        holdings = self.holdings
        if not holdings.is_worth_keeping:
            self.bag.remove()
            return False, "nothing was saved: no images and no signal reached the take"
        lost = f"{self.lost:,} messages are missing from it" if self.lost else ""
        saved = f"saved {self.bag.folder}: {self.elapsed_s:.1f} s with {holdings}"
        return True, "; ".join(filter(None, (saved, holdings.lack, lost)))

    def collect(self) -> None:
        """Write what has arrived since the last call."""
        if self._node.schedule:
            self.bag.update_settings({"start_ns": self._node.schedule.start_ns})
        self._taps.fetch()
        for tap in self._taps:
            lost = tap.newly_lost()
            if tap is not self._diagnostics:  # many nodes publish those, so their sequence numbers mean nothing
                self._node.meter.dropped += lost
            for received_ns, message in tap.take():
                if tap is self._diagnostics:
                    self._write_diagnostics(received_ns, message)
                elif tap.topic is topics.IMAGE:
                    self._write_image(received_ns, message)
                else:
                    self._write(tap.name, tap.topic, received_ns, message)
        if time.monotonic() - self._flushed > TUNING.flush_s:
            self._flushed = time.monotonic()
            self._store_losses()
            self.bag.flush()
            self._follow_drivers()

    def stop_listening(self) -> None:
        self._taps.close()

    def _store_losses(self) -> None:
        if self.lost:
            self.bag.update_settings({LOST_MESSAGES: self.lost})

    def _open_images(self, topic: topics.Topic) -> Tap:
        """Raw images are read, to be compressed. Compressed ones stay bytes."""
        return self._taps.open(topic, TUNING.image_depth, raw=topic is not topics.IMAGE)

    def _follow_drivers(self) -> None:
        published = published_image_topic(self._node, self._images.topic)
        if published is not self._images.topic:
            self._taps.remove(self._images)
            self._images = self._open_images(published)
        for tap in self._taps:
            tap.subscriber.match_publishers()

    def _write(self, name: str, topic: topics.Topic, received_ns: int, data: bytes) -> None:
        self.bag.write(name, topic.kind, received_ns, data)
        self._node.meter.add()

    def _write_image(self, received_ns: int, message: Any) -> None:
        try:
            jpeg = jpeg_of(read_frame(message).rgb, self._jpeg_quality)
        except (BioTuchError, cv2.error):  # the estimator says what is wrong with it
            self._node.meter.dropped += 1
            return
        compressed = topics.COMPRESSED_IMAGE.message_class(
            header=message.header, format=JPEG_FORMAT, data=array.array("B", jpeg)
        )
        self._write(self._jpeg_topic, topics.COMPRESSED_IMAGE, received_ns, serialize_message(compressed))

    def _write_diagnostics(self, received_ns: int, message: Any) -> None:
        """Writes this graph's diagnostics only. The refiner's give its body model, and the offset as it is now."""
        ours = self._node.own_statuses(message)
        if ours:
            self._write(topics.DIAGNOSTICS.name, topics.DIAGNOSTICS, received_ns, serialize_message(message))
        if refiner := ours.get("refiner"):
            self.bag.update_settings({pair.key: pair.value for pair in refiner.values if pair.key in _FROM_THE_REFINER})
