"""`biotuch.export`: any number of saved results, in one form."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from biotuch_core.errors import BioTuchError
from biotuch_core.settings import read_groups
from biotuch_io.exports.bedlam_export import Member, export_all, validation_participants
from biotuch_io.exports.forms import TRAINING_SET, destination, form_named
from biotuch_io.results.folder import unique_names
from biotuch_io.results.result import POSES, read_keys
from biotuch_io.settings import TrainingSettings
from tqdm import tqdm

from biotuch.api.refinement import Refinement
from biotuch.study.saved_takes import result_files


def export_results(
    paths: Sequence[Path],
    to: str,
    output: Path | None,
    source: Path | None,
    body_model: str,
    options: Mapping[str, str],
) -> list[Path]:
    form_named(to)
    read_groups([TrainingSettings], options)
    settings = TrainingSettings.from_own(options)
    files = list(dict.fromkeys(file.resolve() for path in paths for file in result_files(path)))
    if not files:
        raise BioTuchError("there is nothing to export: name at least one result")
    if len(files) > 1 and source:
        raise BioTuchError(
            "--input belongs to one result: export that one alone, or refine the inputs where they are now"
        )
    if to == TRAINING_SET:
        return [_training_set(files, _usual_place(paths, files), output, source, body_model, settings)]
    if options.keys() - {"blur_faces"}:
        raise BioTuchError(f"--every and --validation are for --to {TRAINING_SET}: drop them")
    if len(files) > 1 and output:
        raise BioTuchError(
            f"-o names one export, and there are {len(files)} results: drop it to write each beside its own"
        )
    results = (Refinement.saved(file, body_model) for file in _with_progress(files))
    return [result.export(to, output, source=source, blur_faces=settings.blur_faces) for result in results]


def _training_set(
    files: list[Path],
    beside: Path | None,
    output: Path | None,
    source: Path | None,
    body_model: str,
    settings: TrainingSettings,
) -> Path:
    if not (beside or output):
        raise BioTuchError("these results are not all of one folder: say where the training set goes with -o")
    folder = destination(TRAINING_SET, output, beside)
    validation_participants(
        {read_keys(file, ["participant"]).get("participant", "") for file in files}, settings.validation
    )
    names = unique_names([file.parent.parts if file.name == POSES else file.with_suffix("").parts for file in files])

    def members() -> Iterator[Member]:
        for name, file in zip(names, _with_progress(files), strict=True):
            result = Refinement.saved(file, body_model)
            yield Member(name, result, result.images(source, blur_faces=settings.blur_faces))

    export_all(folder, members(), Refinement.saved(files[0], body_model).model, settings)
    return folder


def _usual_place(paths: Sequence[Path], files: list[Path]) -> Path | None:
    """A file beside which the export goes by default: in the one result or the one study that was named."""
    if len(paths) > 1:
        return None
    return paths[0].resolve() / POSES if paths[0].is_dir() else files[0]


def _with_progress(files: list[Path]) -> Iterator[Path]:
    yield from tqdm(files, unit=" results", leave=False, disable=len(files) == 1 or None)
