"""The pictures that go with numbered estimates, and when each frame was taken."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from biotuch_core.errors import BioTuchError
from biotuch_core.records import NS_PER_S, Frame

from biotuch_io.importers.numbered import LARGEST_NUMBER, read_image, stamp_of
from biotuch_io.importers.source import Source
from biotuch_io.video import Video


@dataclass(frozen=True)
class Footage:
    fps: float
    """0 if the frames' names are their times."""
    stamp_of: Callable[[int], int]
    """From the number in a file's name."""
    number_of: Callable[[int], int]
    """From a stamp to the number in results and contact lists."""
    numbers: Sequence[int] = ()
    """Of the frames that have a picture."""
    frames: Callable[[], Iterator[Frame]] | None = None

    @property
    def size(self) -> tuple[int, int] | None:
        """Width and height."""
        if self.frames is None:
            return None
        height, width, _ = next(self.frames()).rgb.shape
        return width, height

    def as_source(self) -> Source:
        return Source(frames=self.frames, frame_number=self.number_of, fps=self.fps)


def of_video(video: Video) -> Footage:
    def own_stamp(number: int) -> int:
        if number >= len(video.stamps_ns):
            raise BioTuchError(
                f"there is an estimate for frame {number}, but '{video.path}' has {len(video.stamps_ns)} frames: "
                "pass the video that was estimated with --video"
            )
        return int(video.stamps_ns[number])

    return Footage(video.fps, own_stamp, video.number_of, range(len(video.stamps_ns)), video.frames)


def of_copy(video: Video, fps: float) -> Footage:
    """A copy that has the original's frames, but not its rate."""

    def frames() -> Iterator[Frame]:
        return (Frame(stamp_of(video.number_of(frame.stamp_ns), fps), frame.rgb) for frame in video.frames())

    return replace(of_images({}, fps), numbers=range(len(video.stamps_ns)), frames=frames)


def of_images(images: dict[int, str], fps: float, other_numbers: Sequence[int] = ()) -> Footage:
    """Frames that are named by Unix time are numbered from 0, as a video's are."""
    numbers = list(images)
    footage = Footage(fps, partial(stamp_of, fps=fps), lambda stamp_ns: round(stamp_ns * fps / NS_PER_S), numbers)
    every_number = sorted({*numbers, *other_numbers})
    if every_number and every_number[-1] > LARGEST_NUMBER:
        if every_number[0] <= LARGEST_NUMBER:
            raise BioTuchError("some files are named by Unix time and some by frame: name images and estimates alike")
        start_ns = (numbers or every_number)[0]
        footage = Footage(0.0, lambda ns: ns - start_ns, lambda ns: bisect_left(every_number, ns + start_ns), numbers)

    def frames() -> Iterator[Frame]:
        return (Frame(footage.stamp_of(number), read_image(Path(path))) for number, path in images.items())

    return replace(footage, frames=frames) if images else footage
