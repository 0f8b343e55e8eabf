"""A video's frames from any time on, without decoding all that comes before."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
from biotuch_core.records import NS_PER_S, Frame

from biotuch_io.video.container import open_video, read_index, readable_packets
from biotuch_io.video.display import Display
from biotuch_io.video.reading import Video


class SeekingVideo:
    """Its frames have the stamps that `Video` gives them. A file whose stored times do not tell those is read whole."""

    def __init__(self, path: Path, fps: float) -> None:
        self._path, self._fps, self._index = path, fps, read_index(path)
        ticks = [tick for tick in self._index.ticks if tick is not None]
        may_be_scrambled = self._index.may_reorder and ticks == sorted(ticks)
        self._can_seek = len(set(ticks)) == len(self._index.ticks) and not may_be_scrambled
        self._origin = self._index.first_tick or 0

    def frames_from(self, stamp_ns: int) -> Iterator[Frame]:
        """They may begin earlier."""
        if self._can_seek:
            frames = self._sought(stamp_ns)
            if (first := next(frames, None)) and first[0] <= stamp_ns:
                return (frame for _, frame in chain([first], frames) if frame)
        return Video(self._path, self._fps).frames()

    def _sought(self, wanted_ns: int) -> Iterator[tuple[int, Frame | None]]:
        """The stamps from the key frame before `wanted_ns` on, each with its frame unless that is too early to want."""
        index, display = self._index, Display(self._index.aspect)
        with open_video(self._path) as (container, stream), suppress(av.FFmpegError):
            container.seek(self._origin + int(Fraction(wanted_ns, NS_PER_S) / index.tick_s), stream=stream)
            for packet in chain(readable_packets(container, stream), [None]):
                with suppress(av.FFmpegError):
                    for frame in stream.cctx.decode(packet):
                        stamp_ns = round(((frame.pts or 0) - self._origin) * index.tick_s * NS_PER_S)
                        if stamp_ns < wanted_ns:
                            display.skip(frame)
                            yield stamp_ns, None
                        else:
                            yield stamp_ns, Frame(stamp_ns, display.rgb_of(frame))
