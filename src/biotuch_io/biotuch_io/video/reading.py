"""A video's frames as a player shows them, each at its own time. Damage costs only the frames that it hits."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import chain, islice, pairwise
from pathlib import Path

import av
import numpy as np
from av.video.frame import VideoFrame
from biotuch_core.errors import BioTuchError, log
from biotuch_core.records import NS_PER_S, Array, Frame
from biotuch_core.signals import usual_rate_hz

from biotuch_io.video.container import open_video, read_index, readable_packets
from biotuch_io.video.display import Display


@dataclass(frozen=True)
class VideoTuning:
    probed_frames: int = 250
    """How many are decoded to see whether the stored times are in the wrong order: x264's longest group."""
    cut_s: float = 0.1
    """A file that ends this much, and a frame, before its header says is cut short."""
    pause_s: float = 0.5
    """A step between frames that is longer than this..."""
    pause_frames: float = 5.0
    """...and than this many usual steps, is reported."""
    rounding_s: float = 0.001
    """Some files keep their times in whole milliseconds."""
    usual_fps: int = 30
    """For a file of one frame, which has no rate."""


TUNING = VideoTuning()


class Video:
    """Stamps count from the first frame and always increase. `fps` is for a raw stream, which has no times."""

    def __init__(self, path: Path | str, fps: float = 0.0) -> None:
        self.path = path
        self._index = index = read_index(path)
        self._has_warned = False
        self._is_intact = False
        """Whether a whole pass has found no damage. Threads then decode it, which would blur where damage lies."""
        rate = index.stated_fps if index.is_timed or not fps else Fraction(fps)
        if not (rate or index.is_timed):
            raise BioTuchError(f"video '{path}' states no frame rate: pass --fps, or put it in an .mp4 at its rate")
        self._period_s = 1 / Fraction(rate or TUNING.usual_fps)

    @cached_property
    def stamps_ns(self) -> Array:
        """The stamp of each frame that the file stores, by its number, whether or not it can be decoded."""
        index, clock = self._index, _Clock(self._period_s)
        if index.is_interlaced:  # Each field may be a packet.
            return np.array([stamp_ns for frame, stamp_ns in self._timed() if frame] or [0])
        ticks = sorted(tick for tick in index.ticks if tick is not None)
        if index.first_tick is not None:  # No player can show those before it.
            ticks = [tick for tick in ticks if tick >= index.first_tick]
        if not ticks:
            return np.array([clock.stamp_ns(None) for _ in index.ticks])
        return np.array([clock.stamp_ns(tick * index.tick_s) for tick in ticks])

    @property
    def fps(self) -> float:
        """From the usual step between frames, since headers may state any rate."""
        if len(self.stamps_ns) < 2:
            return float(1 / self._period_s)
        measured = usual_rate_hz(self.stamps_ns / NS_PER_S)
        error_s = abs(1 / measured - self._period_s) * (len(self.stamps_ns) - 1)
        is_as_stated = error_s <= TUNING.rounding_s
        return float(1 / self._period_s) if is_as_stated else measured

    @property
    def duration_s(self) -> float:
        """From the first frame to the end of the last."""
        return float(self.stamps_ns[-1] / NS_PER_S + 1 / self.fps)

    def number_of(self, stamp_ns: int) -> int:
        """A frame keeps its number when earlier ones cannot be decoded."""
        later = min(int(self.stamps_ns.searchsorted(stamp_ns)), len(self.stamps_ns) - 1)
        is_nearer_earlier = later > 0 and stamp_ns - self.stamps_ns[later - 1] < self.stamps_ns[later] - stamp_ns
        return later - bool(is_nearer_earlier)

    def frames(self) -> Iterator[Frame]:
        """Every frame that can be decoded. At the end of the first pass, warnings say what was missing."""
        display, stamps_ns, damaged_ns = Display(self._index.aspect), list[int](), list[int]()
        for frame, stamp_ns in self._timed():
            if frame is None or frame.is_corrupt:
                damaged_ns.append(stamp_ns)
            if frame is None:
                continue
            stamps_ns.append(stamp_ns)
            yield Frame(stamp_ns, display.rgb_of(frame))
        if not stamps_ns:
            raise BioTuchError(f"video '{self.path}' holds no frame that can be decoded")
        if not damaged_ns:  # Some codecs have packets that show no frame.
            self.stamps_ns = np.array(stamps_ns)
            self._is_intact = True
        if not self._has_warned:
            self._has_warned = True
            for loss in self._losses(len(stamps_ns), damaged_ns):
                log.warning("video '%s' %s", self.path, loss)

    def _timed(self) -> Iterator[tuple[VideoFrame | None, int]]:
        """Each of `_decoded` with its stamp, or where there is no frame, the last one's."""
        index, clock, is_scrambled = self._index, _Clock(self._period_s), self._has_scrambled_times
        for frame in self._decoded():
            if frame is None:
                yield None, round(clock.time_s * NS_PER_S) if index.is_timed else clock.stamp_ns(None)
                continue
            tick = frame.dts if is_scrambled or frame.pts is None else frame.pts
            if tick is None or not index.is_timed:
                yield frame, clock.stamp_ns(None)
                continue
            if clock.origin_s is None and not is_scrambled and index.first_tick is not None:
                clock.origin_s = min(tick, index.first_tick) * index.tick_s
            yield frame, clock.stamp_ns(tick * index.tick_s)

    def _decoded(self) -> Iterator[VideoFrame | None]:
        """Each frame, or None for a packet that cannot be decoded."""
        with open_video(self.path) as (container, stream):
            if self._is_intact:
                stream.cctx.thread_type = "AUTO"
            for packet in chain(readable_packets(container, stream), [None]):
                try:
                    yield from stream.cctx.decode(packet)
                except av.FFmpegError:
                    yield None

    @cached_property
    def _has_scrambled_times(self) -> bool:
        """AVI, and files copied from it or from a raw stream, stamp frames in the order in which they are decoded."""
        ticks = [tick for tick in self._index.ticks if tick is not None]
        if not (ticks and self._index.may_reorder and ticks == sorted(ticks)):
            return False
        probed = islice(self._decoded(), TUNING.probed_frames)
        shown = (frame.pts for frame in probed if frame and frame.pts is not None)
        return any(later < earlier for earlier, later in pairwise(shown))

    def _losses(self, count: int, damaged_ns: list[int]) -> Iterator[str]:
        index, lost = self._index, len(self.stamps_ns) - count
        if index.end_s + TUNING.cut_s + 1 / self.fps < index.stated_end_s:
            yield f"is cut short: it ends at {self.duration_s:.2f} s of {index.stated_end_s:.2f} s"
        if damaged_ns:
            loss = f"{lost} of its {len(self.stamps_ns)} frames are lost, and " if lost > 0 else ""
            yield f"is damaged from {max(damaged_ns[0], 0) / NS_PER_S:.2f} s: {loss}later frames may be smeared"
        steps_s = np.diff(self.stamps_ns) / NS_PER_S
        pauses = np.flatnonzero(steps_s > max(TUNING.pause_s, TUNING.pause_frames / self.fps))
        if len(pauses):
            first_s = self.stamps_ns[pauses[0]] / NS_PER_S
            yield f"has no frames for {steps_s[pauses].sum():.2f} s in all, first after {first_s:.2f} s"


class _Clock:
    """From stored times to stamps. A frame with no time, or with a repeated one, follows the one before."""

    def __init__(self, period_s: Fraction) -> None:
        self._period_s = period_s
        self.origin_s: Fraction | None = None
        self.time_s = -period_s

    def stamp_ns(self, stored_s: Fraction | None) -> int:
        following_s = self.time_s + self._period_s
        if stored_s is None:
            self.time_s = following_s
        else:
            self.origin_s = stored_s - following_s if self.origin_s is None else self.origin_s
            since_s = stored_s - self.origin_s
            self.time_s = since_s if since_s > self.time_s else following_s
        return round(self.time_s * NS_PER_S)


def read_video(path: Path | str) -> Iterator[Frame]:
    yield from Video(path).frames()
