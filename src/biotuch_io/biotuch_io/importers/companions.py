"""What is to be refined, and the files that go with it."""

import filecmp
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from biotuch_core.errors import BioTuchError

from biotuch_io.bags.bag import is_bag
from biotuch_io.importers.folder_source import has_frame_folders
from biotuch_io.importers.numbered import numbered_files
from biotuch_io.importers.safe_load import SUFFIXES
from biotuch_io.importers.sequence_source import sequence_file
from biotuch_io.results.folder import own_files
from biotuch_io.signals.signal_files import is_signal

_VIDEO = (".mp4", ".mov", ".mkv", ".avi", ".webm", ".m4v", ".mts", ".m2ts", ".ts", ".mpg", ".wmv", ".h264", ".h265")
_SIGNAL = (".csv", ".tsv", ".txt", ".log", ".mat", ".npz")
_CALIBRATION = (".yaml", ".yml")


@dataclass(frozen=True)
class Input:
    path: Path
    """As the user named it: a link keeps its own name and neighbours."""
    impedance: Path | None = None
    contacts: Path | None = None
    camera: Path | None = None
    video: Path | None = None
    """The one that the input's estimates were made from."""
    guesses_contacts: bool = False
    """Whether contact is to be guessed from the video, whatever signal the input may have."""

    def with_companions(self) -> "Input":
        """What was not named is looked for. Of two that could both be meant, neither is taken."""
        if not self.path.exists():
            raise BioTuchError(f"input '{self.path}' is not there")
        camera = self.camera or _only(self.path, _named_after(self.path, "camera", _CALIBRATION), "--camera")
        found = replace(self, camera=camera, video=self.video or video_beside(self.path))
        if self.impedance or self.contacts or self.guesses_contacts or is_bag(self.path):
            return found
        rivals = [*_named_after(self.path, "contact", (".json",)), *_named_after(self.path, "impedance", _SIGNAL)]
        if len(rivals) > 1:  # Notes and a camera's own metadata may have the same name.
            rivals = list(filter(_could_tell_contacts, rivals)) or rivals
        chosen = _only(self.path, rivals, "--impedance or --contacts")
        if chosen and chosen.suffix.lower() == ".json":
            return replace(found, contacts=chosen)
        return replace(found, impedance=chosen)


def video_beside(path: Path) -> Path | None:
    """For estimates that come in one file, without the frames' times."""
    return _only(path, _named_after(path, "video", _VIDEO), "--video") if sequence_file(path) else None


def video_of(path: Path) -> Path | None:
    """The file itself, or the one video in a folder that holds no estimates or frames. An export is not one."""
    if sequence_file(path) or is_bag(path):
        return None
    if not path.is_dir():
        return None if path.suffix.lower() == ".npz" else path
    exports = own_files(path)
    videos = sorted(file for file in _visible(path) if file.suffix.lower() in _VIDEO and file not in exports)
    if not videos or has_frame_folders(path) or _has_estimates(path, videos):
        return None
    if len(videos) > 1:
        raise BioTuchError(f"'{path}' holds {len(videos)} videos: name each, as in {path}/*{videos[0].suffix}")
    return videos[0]


def _has_estimates(folder: Path, videos: list[Path]) -> bool:
    """Beside take2.mp4, take2.npz is its signal and not frame 2."""
    names = {folder.name, *(video.stem for video in videos)}
    return any(Path(paths[0]).stem not in names for paths in numbered_files(folder, SUFFIXES).values())


def _named_after(path: Path, usual_stem: str, suffixes: tuple[str, ...]) -> list[Path]:
    """Those beside `path` with its name. In a folder, also those with its name, its video's or the usual one."""
    if not path.is_dir():
        is_all_of_folder = sequence_file(path) and sequence_file(path.parent) == path
        in_folder = _named_after(path.parent, usual_stem, suffixes) if is_all_of_folder else []
        beside = _with_stems(path.parent, {path.stem}, suffixes)
        return [file for file in dict.fromkeys([*beside, *in_folder]) if file != path]
    names = {path.name, path.name.removesuffix("_out")}  # AiOS adds that to its video's name.
    video = video_of(path)
    inside = _with_stems(path, {usual_stem, *names, *([video.stem] if video else [])}, suffixes)
    exports = own_files(path)
    return [*(file for file in inside if file not in exports), *_with_stems(path.parent, names, suffixes)]


def _with_stems(folder: Path, stems: set[str], suffixes: tuple[str, ...]) -> list[Path]:
    wanted = {f"{stem}{suffix}".casefold() for stem in stems for suffix in suffixes}
    return sorted(file for file in folder.iterdir() if file.name.casefold() in wanted and not file.is_dir())


def _visible(folder: Path) -> Iterable[Path]:
    return (file for file in folder.iterdir() if not file.name.startswith("."))


def _could_tell_contacts(file: Path) -> bool:
    if file.suffix.lower() != ".json":
        return is_signal(file)
    with file.open("rb") as opened:
        return b"{" not in opened.read(64)


def _only(path: Path, rivals: list[Path], option: str) -> Path | None:
    """Copies of one file are no rivals."""
    for rival in rivals[1:]:
        if not filecmp.cmp(rivals[0], rival, shallow=False):
            raise BioTuchError(f"'{rivals[0]}' and '{rival}' could both go with '{path.name}': choose with {option}")
    return rivals[0] if rivals else None
