"""What of a bag is played through the graph, and when."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from biotuch_core.camera_info import read_camera_info
from biotuch_core.errors import BioTuchError
from biotuch_core.messages import MessageWriter, stamp_of
from biotuch_core.records import NS_PER_S
from biotuch_io.bags.bag import (
    CAMERA_INFO,
    COMPRESSED_IMAGE,
    CONTACT,
    ESTIMATE,
    IMPEDANCE,
    PROMPT,
    RAW_IMAGE,
    Bag,
    in_current_format,
    typestore,
)


@dataclass(frozen=True)
class PlaybackTuning:
    pause_ns: int = 500_000_000
    """The pause between passes, so that the step from the signal's end to its start is a gap and not a touch."""
    other_clock_ns: int = 1_500_000_000
    """Stamps that are further than this from their times of arrival are on another clock."""
    latest_ns: int = 500_000_000
    """A message later than this in host time is dropped, so that a slow machine or a restart catches up."""
    longest_tail_ns: int = 5 * NS_PER_S
    """A recording goes on a little after its inputs have ended. Up to this much of that is not played."""


TUNING = PlaybackTuning()
_STAMP_AT = 4
"""The offset of the stamp that every message begins with, after CDR's own four bytes."""
_STAMP_END = _STAMP_AT + 8
_LAST_STAMP_NS = 2**31 * NS_PER_S - 1
"""The latest time that a stamp can hold."""


class Playback:
    """The graph's inputs, at the times when they were received. The graph works out the rest anew."""

    def __init__(self, bag: Bag, with_estimates: bool, with_contacts: bool = True) -> None:
        self._bag = bag
        wanted = [IMPEDANCE, RAW_IMAGE, COMPRESSED_IMAGE, CAMERA_INFO]
        if with_contacts and IMPEDANCE not in bag.topics:
            wanted.append(CONTACT)
        if with_estimates:
            wanted.append(ESTIMATE)
        self.kinds = [kind for kind in wanted if kind in bag.topics]
        _, first = next(bag.serialized(self.kinds), (None, None))
        if first is None or len(first.data) < _STAMP_END:
            raise BioTuchError(f"'{bag.path}' holds nothing intact to play")
        self._prompts = [stored for _, stored in bag.serialized([PROMPT])]
        self._first_ns, stamp_ns = first.received_ns, _stamp(first.data)
        self.start_ns = stamp_ns if abs(stamp_ns - self._first_ns) > TUNING.other_clock_ns else self._first_ns
        """When the bag begins, on the clock of its stamps."""
        tail = bag.serialized(self.kinds, bag.last_ns - TUNING.longest_tail_ns)
        last_ns = max((stored.received_ns for _, stored in tail), default=bag.last_ns)
        self.period_ns = last_ns - self._first_ns + TUNING.pause_ns

    def one_pass(self, start_ns: int, from_ns: int) -> Iterator[tuple[int, str, bytes]]:
        """When each message is due, its type and its bytes, restamped for a pass that begins at `start_ns`.

        Of those due before `from_ns`, only the last prompt is given, since it still holds.
        """
        first_ns = self._first_ns + from_ns - start_ns
        shown_before = [(PROMPT, stored) for stored in self._prompts if stored.received_ns < first_ns]
        for kind, stored in chain(shown_before[-1:], self._bag.serialized([*self.kinds, PROMPT], first_ns)):
            due_ns = start_ns + stored.received_ns - self._first_ns
            data = in_current_format(stored.data, kind)
            if kind == CAMERA_INFO and self._bag.is_rectified:
                data = _for_rectified(self._bag.parsed(kind, stored))
            yield due_ns, kind, _shifted(data, start_ns - self.start_ns)


def _for_rectified(info: Any) -> bytes:
    """Images are played as image_raw, so rectified ones need a camera_info that describes them as raw."""
    write = MessageWriter(typestore().types.__getitem__)
    message = write.camera_info(read_camera_info(info, rectified=True), stamp_of(info), info.header.frame_id)
    return bytes(typestore().serialize_cdr(message, CAMERA_INFO))


def _layout(data: bytes) -> str:
    """The stamp's format for `struct`, in the byte order that the message declares."""
    return "<iI" if data[1] & 1 else ">iI"


def _stamp(data: bytes) -> int:
    sec, nanosec = struct.unpack_from(_layout(data), data, _STAMP_AT)
    return int(sec * NS_PER_S + nanosec)


def _shifted(data: bytes, shift_ns: int) -> bytes:
    if not shift_ns or len(data) < _STAMP_END:
        return data
    stamp_ns = min(_stamp(data) + shift_ns, _LAST_STAMP_NS)
    stamp = struct.pack(_layout(data), *divmod(stamp_ns, NS_PER_S))
    return b"".join((data[:_STAMP_AT], stamp, memoryview(data)[_STAMP_END:]))
