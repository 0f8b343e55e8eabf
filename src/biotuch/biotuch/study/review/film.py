"""A take's images, zoomed to the person, in any order."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path

from biotuch_core.errors import BioTuchError
from biotuch_core.messages import stamp_of
from biotuch_core.pixels import rgb_of
from biotuch_core.records import NS_PER_S, Array, Frame
from biotuch_io.bags.bag import Bag, is_bag
from biotuch_io.importers.companions import video_of
from biotuch_io.importers.folder_source import folder_images
from biotuch_io.importers.footage import of_images
from biotuch_io.importers.inputs import frames_of
from biotuch_io.importers.numbered import read_image
from biotuch_io.results.pictures import Painter, images_for
from biotuch_io.results.result import Result
from biotuch_io.video.seeking import SeekingVideo


@dataclass(frozen=True)
class FilmTuning:
    size: tuple[int, int] = (420, 420)
    kept_frames: int = 240
    run_up_frames: int = 8
    """A jump lands this far before its frame, so that the first steps back need no other."""
    longest_walk_frames: int = 40
    """A frame that is further ahead is jumped to."""
    clock_step_s: float = 0.1
    """A bag whose images come this much later or sooner than at its start has had a step in its clock."""
    lag_samples: int = 10


TUNING = FilmTuning()
FramesFrom = Callable[[int], Iterable[Frame]]
"""Gives the frames from a stamp on, or from earlier."""


class Film:
    def __init__(self, result: Result, painter: Painter) -> None:
        self._result, self._painter, self._frames_from = result, painter, _opened(result)
        self._kept = OrderedDict[int, Array | None]()
        self._coming: Iterator[Array | None] = iter(())
        self._next_row = len(result.time_s)

    def photo(self, row: int) -> Array | None:
        """In the view `Painter.zoomed`, or None if the row has no image. It must not be written to."""
        if row not in self._kept and not 0 <= row - self._next_row <= TUNING.longest_walk_frames:
            self._next_row = first = max(row - TUNING.run_up_frames, 0)
            from_ns = int(self._result.stamps_ns[first] - NS_PER_S / self._result.fps / 2)
            self._coming = images_for(self._result, self._frames_from(max(from_ns, 0)), slice(first, None))
        while row not in self._kept:
            rgb, view = next(self._coming, None), self._painter.zoomed(self._next_row, TUNING.size)
            self._kept[self._next_row] = None if rgb is None else self._painter.photo(rgb, view)
            self._next_row += 1
        self._kept.move_to_end(row)
        while len(self._kept) > TUNING.kept_frames:
            self._kept.popitem(last=False)
        return self._kept[row]


def _opened(result: Result) -> FramesFrom:
    if (path := result.filmed_in) is None:
        return lambda _: ()

    def from_start(_: int) -> Iterable[Frame]:
        return frames_of(path, result.source_fps, result.source_topics)

    if is_bag(path):
        return partial(_bag_frames, Bag(path, result.source_topics), from_start)
    if video := video_of(path):
        return SeekingVideo(video, result.source_fps).frames_from
    if path.is_dir() and (images := folder_images(path)):
        stamped = of_images(images, result.source_fps).stamp_of
        return partial(_image_frames, {stamped(number): Path(file) for number, file in images.items()})
    return from_start


def _image_frames(files: dict[int, Path], from_ns: int) -> Iterator[Frame]:
    return (Frame(stamp_ns, read_image(file)) for stamp_ns, file in files.items() if stamp_ns >= from_ns)


def _bag_frames(bag: Bag, from_start: FramesFrom, from_ns: int) -> Iterator[Frame]:
    """A bag is searched by when its messages came. If its clock has stepped, only reading it whole mends the stamps."""
    if (kind := bag.image_type) is None:
        return

    def stamped(since_ns: int) -> Iterator[tuple[int, int, object]]:
        """Each image's stamp, how much later it came, and its message."""
        for _, stored in bag.serialized([kind], since_ns):
            message = bag.parsed(kind, stored)
            yield stamp_of(message), stored.received_ns - stamp_of(message), message

    lag_ns = min(lag_ns for _, lag_ns, _ in islice(stamped(0), TUNING.lag_samples))
    step_ns = round(TUNING.clock_step_s * NS_PER_S)
    images = stamped(max(from_ns + lag_ns - step_ns, 0))
    firsts = list(islice(images, TUNING.lag_samples))
    if not firsts or abs(min(own_ns for _, own_ns, _ in firsts) - lag_ns) > step_ns:
        yield from from_start(from_ns)
        return
    last_ns = -1
    for stamp_ns, _, message in chain(firsts, images):
        if stamp_ns < last_ns:
            yield from from_start(from_ns)
            return
        last_ns = stamp_ns
        if stamp_ns >= from_ns:
            with suppress(BioTuchError):
                yield Frame(stamp_ns, rgb_of(message))
