"""The results that a study's folder holds, as their labels now say."""

from pathlib import Path

from biotuch_core.errors import BioTuchError
from biotuch_io.results.estimate_cache import ESTIMATES, load_estimates
from biotuch_io.results.labels_file import labels_in, stored_labels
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


def current_result(file: Path, body_model: str) -> Result:
    """The labels file is what counts. It is ahead of poses.npz once it is edited, or if a review was killed."""
    result = load_result(file)
    labels = stored_labels(file.parent) if file.name == POSES else None
    if labels is None or labels == labels_in(result.label_rows):
        return result
    from biotuch.offline.guided.correction import corrected  # The refiner is slow to load.

    try:
        return corrected(result, model_for(result, file, body_model), load_estimates(file.with_name(ESTIMATES)), labels)
    except BioTuchError as error:
        raise BioTuchError(f"the labels beside '{file}' have changed, and {error}") from None
