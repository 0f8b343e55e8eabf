"""Tell what kind of input a path is, and open it."""

from collections.abc import Iterable
from pathlib import Path

from biotuch_body.model import BodyModel
from biotuch_core.errors import BioTuchError, log
from biotuch_core.records import Camera, Frame

from biotuch_io.bags.bag import Bag, is_bag
from biotuch_io.calibration import read_calibration
from biotuch_io.importers.amass_source import open_amass
from biotuch_io.importers.bag_source import bag_frames, open_bag
from biotuch_io.importers.companions import Input, video_beside, video_of
from biotuch_io.importers.folder_source import folder_images, has_frame_folders, open_folder
from biotuch_io.importers.footage import of_images, of_video
from biotuch_io.importers.sequence_source import open_sequence, sequence_file, sequence_footage
from biotuch_io.importers.source import Source
from biotuch_io.results.folder import own_files
from biotuch_io.settings import USUAL_FPS, InputSettings
from biotuch_io.video import Video

__all__ = ["Input", "frames_of", "open_input"]
_SAME_RATE = 0.01
"""Rates that differ by less than this share agree."""


def open_input(given: Input, model: BodyModel, settings: InputSettings, person: int) -> Source:
    """Chooses the importer. A new kind of input is a module beside this one that makes a `Source`."""
    path, video, sequence = given.path, video_of(given.path), sequence_file(given.path)
    if given.video and not sequence and (video or is_bag(path) or not path.is_dir()):
        raise BioTuchError(f"--video goes with another tool's estimates, and '{path}' is not such: drop it")
    if is_bag(path):
        return open_bag(path, settings.topics, given.camera)
    camera = read_calibration(given.camera) if given.camera else None
    source = _open_files(given, model, camera, settings, person)
    if settings.fps and abs(source.fps / settings.fps - 1) > _SAME_RATE:
        log.warning("'%s' has its own times, so --fps %g is not used", given.video or path, settings.fps)
    return source


def _open_files(given: Input, model: BodyModel, camera: Camera | None, settings: InputSettings, person: int) -> Source:
    path = given.path
    if video := video_of(path):
        source = of_video(Video(video, settings.fps)).as_source()
        source.camera, source.simulated = camera, (path / "truth.npz").exists()
        return source
    if sequence := sequence_file(path):
        if given.impedance and not (given.video or settings.fps):
            raise BioTuchError(f"'{sequence}' does not say when its frames were taken: pass --video FILE or --fps")
        return open_sequence(sequence, model, camera, sequence_footage(sequence, given.video, settings.fps), person)
    if not path.is_dir():
        return open_amass(path, model, settings.fps or USUAL_FPS)
    if own_files(path) and not has_frame_folders(path) and not any(path.glob("*[0-9]*.*")):
        raise BioTuchError(f"'{path}' is already a result: refine what it was made from")
    return open_folder(path, model, camera, given.video, settings, person)


def frames_of(path: Path, fps: float, topics: str = "") -> Iterable[Frame]:
    """An input's images alone, if it has any, with the stamps that `open_input` gives them."""
    if is_bag(path):
        return bag_frames(Bag(path, topics))
    if video := video_of(path):
        return Video(video, fps).frames()
    sequence = sequence_file(path)
    footage = sequence_footage(sequence, video_beside(path), fps) if sequence else of_images(folder_images(path), fps)
    return footage.frames() if footage.frames else ()
