"""A result's folder: poses.npz, and the files that are made from it."""

import shutil
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from biotuch_body.model import BodyModel
from biotuch_core.errors import BioTuchError
from biotuch_core.records import Frame

from biotuch_io.atomic import sole_writer
from biotuch_io.results.estimate_cache import ESTIMATES
from biotuch_io.results.labels_file import LABELS, REPLACED_LABELS
from biotuch_io.results.result import POSES, Result, read_keys, save_result
from biotuch_io.results.touch_table import TOUCHES, write_touch_table
from biotuch_io.settings import DATA_CARD, EXPORT_NAMES

REPORT = "report.html"
EVALUATION = "evaluation.json"
EVALUATION_PLOT = "evaluation.png"
_DERIVED = (TOUCHES, REPORT, EVALUATION, EVALUATION_PLOT, *EXPORT_NAMES.values())
_IN_TRAINING_SET = {DATA_CARD, "images", "train.npz", "val.npz"}
FILE_NAMES = (POSES, ESTIMATES, LABELS, REPLACED_LABELS, *_DERIVED)


def unique_names(paths: list[tuple[str, ...]]) -> list[str]:
    """For each path's parts, the last one, or as many of the last as tell it from the others."""
    names = [parts[-1] for parts in paths]
    for depth in range(2, max(map(len, paths)) + 1):
        counts = Counter(name.lower() for name in names)
        for index, parts in enumerate(paths):
            if counts[names[index].lower()] > 1:
                names[index] = "_".join(parts[-depth:])
    return names


def own_files(folder: Path) -> set[Path]:
    """If the folder holds a result, the paths that BioTUCH writes there."""
    return {folder / name for name in FILE_NAMES} if (folder / POSES).is_file() else set()


def earlier_job(folder: Path, source: str) -> str | None:
    """The `job` of the result in this folder, or None if there is none. The result of another source is refused."""
    path = folder / POSES
    if not path.is_file():
        return None
    earlier = read_keys(path, ("job", "source"))
    if not _may_be_same(earlier.get("source", source), source):
        raise BioTuchError(
            f"'{path}' was made from another input, '{earlier['source']}': remove its folder, or choose another -o"
        )
    return str(earlier.get("job", ""))


def check_folder(folder: Path, source: str) -> None:
    """Whether a result of this source may be saved there."""
    if folder.is_file():
        raise BioTuchError(f"'{folder}' is a file: name a folder")
    earlier_job(folder, source)


def is_complete(folder: Path, with_report: bool) -> bool:
    return has_current_table(folder) and (not with_report or (folder / REPORT).exists())


def has_current_table(folder: Path) -> bool:
    """touches.csv is written after poses.npz, so an older one is left from a save that was cut short."""
    table = folder / TOUCHES
    return table.exists() and table.stat().st_mtime_ns >= (folder / POSES).stat().st_mtime_ns


def save_folder(
    folder: Path, result: Result, model: BodyModel | None, frames: Iterable[Frame], is_new: bool = False
) -> Path:
    """Write a result and its table of touches, and with a `model` its report. Returns the path of poses.npz.

    What was made from an earlier result is removed, unless that has the same `job` and labels, and this one is not
    `is_new`.
    """
    check_folder(folder, result.source)
    with sole_writer(folder):
        job = earlier_job(folder, result.source)
        if job is not None and (is_new or not job or job != result.job or _has_other_labels(folder, result)):
            _remove_derived(folder, result)
        save_result(folder / POSES, result)
        write_touch_table(folder / TOUCHES, folder.name, result)
        if model:
            from biotuch_io.results.report import write_report  # OpenCV takes long to load.

            write_report(folder / REPORT, folder.name, result, model, frames)
    return folder / POSES


def is_training_set(folder: Path) -> bool:
    """Whether it holds one of ours and nothing else, so that removing it loses nothing of the user's."""
    return (folder / DATA_CARD).is_file() and {path.name for path in folder.glob("[!.]*")} <= _IN_TRAINING_SET


def _has_other_labels(folder: Path, result: Result) -> bool:
    earlier = read_keys(folder / POSES, ["label_rows"])
    return bool((earlier["label_rows"].tolist() if earlier else []) != result.label_rows.tolist())


def _remove_derived(folder: Path, result: Result) -> None:
    """What was made from the earlier result would pass for the new one's."""
    inputs = {_place(result.source), _place(result.source_video)}
    for path in (folder / name for name in _DERIVED if name != TOUCHES):
        if _is_our_export(path):
            shutil.rmtree(path)
        elif path.is_file() and _place(str(path)) not in inputs:
            path.unlink()


def _is_our_export(path: Path) -> bool:
    is_authors = (path / "output.mp4").is_file() and (path / "results").is_dir()
    return (is_authors or is_training_set(path)) and not path.is_symlink()


def _may_be_same(source: str, other: str) -> bool:
    """A result that was copied without its paths knows only its input's name."""
    if Path(source).is_absolute() and Path(other).is_absolute():
        return _place(source) == _place(other)
    return Path(source).name == Path(other).name


def _place(source: str) -> Path:
    """The same however its folder was reached. A link is not its target, since it has its own companions."""
    return Path(source).parent.resolve() / Path(source).name
