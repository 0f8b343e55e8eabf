"""The results that a study's folder holds, as their labels now say."""

from pathlib import Path

from biotuch_core.errors import BioTuchError
from biotuch_core.records import Array
from biotuch_io.results.estimate_cache import ESTIMATES, load_estimates
from biotuch_io.results.labels_file import Label, labels_in, stored_labels
from biotuch_io.results.result import POSES, Result, load_result, model_for


def result_files(path: Path) -> list[Path]:
    """Every poses.npz in the folders of `path`, or else the one result that it is."""
    if not path.exists():
        raise BioTuchError(f"'{path}' is not there: name the folder that 'biotuch refine' wrote with -o")
    if not path.is_dir():
        return [path]
    files = [path / POSES] if (path / POSES).is_file() else sorted(path.glob(f"*/{POSES}"))
    if not files:
        raise BioTuchError(f"'{path}' holds no result: name the folder that 'biotuch refine' wrote with -o")
    return files


def changed_labels(file: Path, label_rows: Array) -> list[Label] | None:
    """The labels beside a result, if they are not those that it has: they were edited, or a review was killed.

    A result that was copied away from its estimates and its labels keeps those that it has.
    """
    labels = stored_labels(file.parent) if file.name == POSES else None
    if labels is None and file.name == POSES and file.with_name(ESTIMATES).exists():
        labels = []
    return None if labels == labels_in(label_rows) else labels


def current_result(file: Path, body_model: str) -> Result:
    """As the labels beside it now say."""
    result = load_result(file)
    if (labels := changed_labels(file, result.label_rows)) is None:
        return result
    from biotuch.offline.guided.correction import corrected  # The refiner is slow to load.

    try:
        return corrected(result, model_for(result, file, body_model), load_estimates(file.with_name(ESTIMATES)), labels)
    except BioTuchError as error:
        raise BioTuchError(f"the labels beside '{file}' have changed, and {error}") from None
