"""One input as part of a batch: where its result goes, and whether that is already done."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from biotuch_core.errors import BioTuchError
from biotuch_core.records import Contact
from biotuch_io.importers.inputs import Input
from biotuch_io.results import folder as result_folder
from biotuch_io.results.result import Result, load_result
from biotuch_io.results.touch_table import touch_rows
from biotuch_io.settings import EXPORT_NAMES

from biotuch.offline.code_version import code_version
from biotuch.offline.pipeline import open_take, refine_take
from biotuch.offline.refine_options import Options


@dataclass(frozen=True)
class Job:
    given: Input
    folder: Path
    options: Options
    report: bool
    shows_progress: bool = False
    force: bool = False

    def fingerprint(self) -> str:
        """A text that changes when an option, an input file or the code does."""
        total = _hashed((self.given, self.options, code_version()))
        named = self.given.path, self.given.impedance, self.given.contacts, self.given.camera, self.given.video
        body_model = Path(self.options.body_model) if self.options.body_model else None
        for path in filter(None, (*named, body_model)):
            for file in self._files(path):
                status = file.stat()
                total += _hashed((file.name, status.st_size, status.st_mtime_ns))
        return f"{total:016x}"

    def _files(self, path: Path) -> Iterable[Path]:
        """A file, or those in a folder and its subfolders, the output's aside."""
        if not path.is_dir():
            return [path] if path.exists() else []
        outputs = (self.folder, self.folder.parent, self.folder / EXPORT_NAMES["authors"])
        subfolders = [inside for inside in path.iterdir() if inside.is_dir() and inside.resolve() not in outputs]
        files = (file for folder in (path, *subfolders) for file in folder.iterdir() if file.is_file())
        return (file for file in files if file.name not in result_folder.FILE_NAMES and not file.name.startswith("."))


def plan(inputs: Sequence[Input], output: Path, options: Options, report: bool, force: bool) -> list[Job]:
    """A job for each input. Its result is named after its stem, and where stems repeat, the folders above as well."""
    inputs = list({given.path: given for given in inputs}.values())
    names = _unique_names([(*given.path.parent.parts[1:], _stem(given.path)) for given in inputs])
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise BioTuchError(f"two inputs would both be written to '{output / repeated[0]}': rename one")
    is_alone = len(inputs) == 1
    return [
        Job(given, output / name, options, report, is_alone, force) for given, name in zip(inputs, names, strict=True)
    ]


def run_job(job: Job) -> str:
    """Refine one input and save it, unless that is already done. Returns a line for the user."""
    job = replace(job, given=job.given.with_companions())
    fingerprint = job.fingerprint()
    is_refined = result_folder.earlier_job(job.folder, str(job.given.path)) == fingerprint and not job.force
    if is_refined and result_folder.is_complete(job.folder, job.report):
        return "already done"
    take = open_take(job.given, job.options)
    result = load_result(job.folder) if is_refined else replace(refine_take(take, job.shows_progress), job=fingerprint)
    images = take.source.frames() if job.report and take.source.frames else ()
    result_folder.save_folder(job.folder, result, take.model if job.report else None, images, is_new=not is_refined)
    return _summary(result)


def _summary(result: Result) -> str:
    rows = touch_rows(result)
    parts = [f"{len(result.time_s)} frames", f"{len(rows)} touch{'' if len(rows) == 1 else 'es'}"]
    counts = {
        "doubtful": sum(bool(row.doubts) for row in rows),
        "of the frames with no body": int((~result.has_body).sum()),
        "of the frames with contact unknown": int((result.contact == Contact.UNKNOWN).sum()),
    }
    parts += [f"{count} {what}" for what, count in counts.items() if count]
    return ", ".join(parts) + (f"; camera offset {result.camera_offset_note}" if result.signal_ohm.size else "")


def _unique_names(paths: list[tuple[str, ...]]) -> list[str]:
    """For each path's parts, the last one, or as many of the last as tell it from the others."""
    names = [parts[-1] for parts in paths]
    for depth in range(2, max(map(len, paths)) + 1):
        counts = Counter(name.lower() for name in names)
        for index, parts in enumerate(paths):
            if counts[names[index].lower()] > 1:
                names[index] = "_".join(parts[-depth:])
    return names


def _hashed(value: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(value).encode(errors="replace")).digest()[:8])


def _stem(path: Path) -> str:
    return path.name if path.is_dir() else path.stem
