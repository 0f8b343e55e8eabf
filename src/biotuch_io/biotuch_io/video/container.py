"""Opening a video, and what its packets tell without being decoded."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer
from av.format import Flags
from av.packet import Packet
from av.rational import AVRational
from av.stream import Disposition
from av.video.stream import VideoStream
from biotuch_core.errors import BioTuchError, existing_file
from biotuch_core.records import MOST_IMAGE_PIXELS

from biotuch_io.frame_limit import check_frame_count

_PROGRESSIVE = 1
"""In FFmpeg's orders of fields. Only "unknown" comes before it."""


@contextmanager
def open_video(path: Path | str) -> Iterator[tuple[InputContainer, VideoStream]]:
    # An absolute path is never taken for a URL, and the whitelist keeps a playlist from naming one.
    name = str(existing_file(path, "video").absolute())
    options = {"protocol_whitelist": "file"}
    try:
        with av.open(name, options=options) as container:
            yield container, _picture_stream(path, container)
    except av.FFmpegError as error:
        raise BioTuchError(
            f"video '{path}' cannot be read ({error.strerror}): it is no video, or it was cut off before its index"
        ) from None


def _picture_stream(path: Path | str, container: InputContainer) -> VideoStream:
    moving = (stream for stream in container.streams.video if Disposition.attached_pic not in stream.disposition)
    stream = next((stream for stream in moving if stream.cctx), None)
    if stream is None:
        raise BioTuchError(f"'{path}' holds no video: pass a file such as .mp4, .mov or .mkv")
    width, height = round(stream.cctx.width * (stream.sample_aspect_ratio or 1)), stream.cctx.height
    if width * height > MOST_IMAGE_PIXELS:
        raise BioTuchError(f"video '{path}' is {width}x{height}, past the limit of {MOST_IMAGE_PIXELS:,} pixels")
    return stream


def readable_packets(container: InputContainer, *streams: VideoStream) -> Iterator["Packet[av.stream.Stream]"]:
    """Those of `streams`, or of all, up to the end of the file or to damage that cannot be passed."""
    with suppress(av.FFmpegError, IndexError):  # Damage can make a packet name a stream that is not there.
        yield from (packet for packet in container.demux(*streams) if packet.size)


@dataclass
class Index:
    """A video's packets, as a rule one for each frame, in the order in which they are decoded."""

    tick_s: Fraction
    stated_fps: Fraction | None
    aspect: Fraction
    """A pixel's width over its height."""
    is_interlaced: bool
    may_reorder: bool
    """Whether frames may be decoded in another order than they are shown in."""
    ticks: list[int | None] = field(default_factory=list)
    """When each is to be shown; None where the file does not say."""
    first_tick: int | None = None
    """Where the video starts, even if that frame is damaged. A broadcast stream starts at its first key frame."""
    end_s: float = 0.0
    """Where the last packet of any stream ends."""
    stated_end_s: float = 0.0
    """Where the header says that it does; 0 if it does not say."""

    @property
    def is_timed(self) -> bool:
        """False for a raw stream, whose frames simply follow one another."""
        return any(tick is not None for tick in self.ticks)


def read_index(path: Path | str) -> Index:
    with open_video(path) as (container, stream):
        is_raw = Flags.no_timestamps in Flags(container.format.flags)
        starts_anywhere = Flags.ts_discont in Flags(container.format.flags)
        index = Index(
            tick_s=_fraction(stream.time_base) or Fraction(0),
            stated_fps=_stated_fps(stream, is_raw),
            aspect=_fraction(stream.sample_aspect_ratio) or Fraction(1),
            is_interlaced=stream.cctx.field_order > _PROGRESSIVE,
            may_reorder=stream.cctx.has_b_frames,
        )
        index.stated_end_s = 0.0 if is_raw else _stated_end_s(container, stream)
        for packet in readable_packets(container):
            tick = packet.dts if packet.pts is None else packet.pts
            index.end_s = max(index.end_s, float(((tick or 0) + (packet.duration or 0)) * (packet.time_base or 0)))
            if packet.stream_index != stream.index or packet.is_discard:
                continue
            index.ticks.append(None if is_raw else tick)
            if index.first_tick is None and (packet.is_keyframe or not starts_anywhere):
                index.first_tick = index.ticks[-1]
            check_frame_count(path, max(len(index.ticks), stream.frames))
    if not index.ticks:
        raise BioTuchError(f"video '{path}' holds no frames")
    return index


def _stated_fps(stream: VideoStream, is_raw: bool) -> Fraction | None:
    """For a raw stream, FFmpeg's other rates are a default of its own."""
    return _fraction(stream.cctx.framerate if is_raw else stream.average_rate or stream.guessed_rate)


def _fraction(ratio: AVRational) -> Fraction | None:
    """None where the file does not say."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else None


def _stated_end_s(container: InputContainer, stream: VideoStream) -> float:
    if container.format.name == "avi":  # FFmpeg shrinks a cut AVI's duration to fit, but not its count.
        return float(stream.frames * (stream.time_base or 0))
    return (container.duration or 0) / av.time_base
