"""Tell what kind of input a path is, and find the files that belong with it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from biotuch_body.model import BodyModel
from biotuch_core.errors import BioTuchError
from biotuch_core.records import Frame

from biotuch_io.bags.bag import Bag, is_bag
from biotuch_io.calibration import read_calibration
from biotuch_io.importers.amass_source import open_amass
from biotuch_io.importers.bag_source import bag_frames, open_bag
from biotuch_io.importers.folder_source import ESTIMATE_FOLDERS, folder_images, open_folder
from biotuch_io.importers.numbered import numbered_files, read_images
from biotuch_io.importers.safe_load import SUFFIXES
from biotuch_io.importers.source import Source
from biotuch_io.settings import USUAL_FPS, InputSettings
from biotuch_io.video import Video

_VIDEO_SUFFIXES = (
    ".mp4",
    ".mov",
    ".mkv",
    ".avi",
    ".webm",
    ".m4v",
    ".mts",
    ".m2ts",
    ".ts",
    ".mpg",
    ".wmv",
    ".h264",
    ".h265",
)
_SIGNAL_SUFFIXES = (".csv", ".tsv", ".txt", ".mat", ".npz")


@dataclass(frozen=True)
class Input:
    """What is to be refined, and the files that go with it."""

    path: Path
    impedance: Path | None = None
    contacts: Path | None = None
    camera: Path | None = None

    def with_companions(self) -> "Input":
        """What was not named is looked for: in a folder by its usual name, and beside a file by that file's stem."""
        if not self.path.exists():
            raise BioTuchError(f"input '{self.path}' is not there")
        folder = self.path if self.path.is_dir() else self.path.parent
        signal, contacts, camera = ("impedance", "contact", "camera") if self.path.is_dir() else (self.path.stem,) * 3
        beside = {path.name.lower(): path for path in folder.iterdir() if path.name != self.path.name}

        def find(stem: str, suffixes: tuple[str, ...]) -> Path | None:
            return next((beside[name] for suffix in suffixes if (name := f"{stem}{suffix}".lower()) in beside), None)

        calibration = self.camera or find(camera, (".yaml", ".yml"))
        if self.impedance or self.contacts or is_bag(self.path):
            return Input(self.path, self.impedance, self.contacts, calibration)
        listed = find(contacts, (".json",))
        return Input(self.path, None if listed else find(signal, _SIGNAL_SUFFIXES), listed, calibration)


def open_input(given: Input, model: BodyModel, settings: InputSettings, person: int) -> Source:
    """Chooses the importer. A new kind of input is a module beside this one that makes a `Source`."""
    path = given.path
    if is_bag(path):
        return open_bag(path, settings.topics, given.camera)
    camera = read_calibration(given.camera) if given.camera else None
    if file := _video(path):
        video, simulated = Video(file, settings.fps), (path / "truth.npz").exists()
        return Source(
            frames=video.frames, frame_number=video.number_of, fps=video.fps, camera=camera, simulated=simulated
        )
    if path.is_dir():
        return open_folder(path, model, camera, settings, person)
    return open_amass(path, model, settings.fps or USUAL_FPS)


def frames_of(path: Path, fps: float) -> Iterable[Frame]:
    """An input's images alone, if it has any."""
    if is_bag(path):
        return bag_frames(Bag(path))
    video = _video(path)
    return Video(video, fps).frames() if video else read_images(folder_images(path), fps)


def _video(path: Path) -> Path | None:
    """The file itself, or the one video in a folder that holds nothing by frame."""
    if not path.is_dir():
        return None if path.suffix.lower() == ".npz" else path
    names = {inside.name for inside in path.iterdir()}
    videos = sorted(name for name in names if name.lower().endswith(_VIDEO_SUFFIXES) and not name.startswith("."))
    if not videos or names & {"frames", *ESTIMATE_FOLDERS} or numbered_files(path, SUFFIXES):
        return None
    if len(videos) > 1:
        raise BioTuchError(f"'{path}' holds {len(videos)} videos: name each, as in {path}/*{Path(videos[0]).suffix}")
    return path / videos[0]
