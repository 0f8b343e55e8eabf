"""The labels that are kept beside a result: those that were last given with it, and then the review's decisions."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from biotuch_core.errors import log
from biotuch_io.atomic import sole_writer
from biotuch_io.results.labels_file import LABELS, REPLACED_LABELS, Label, Ruling, stored_labels, write_labels


@contextmanager
def editing_labels(folder: Path) -> Iterator[list[Label]]:
    """A result's labels, to change in place. Nobody else changes them meanwhile, and they are saved at the end."""
    with sole_writer(folder, LABELS):
        stored = stored_labels(folder) or []
        labels = stored.copy()
        yield labels
        if labels != stored:
            write_labels(folder / LABELS, labels)


def merged_labels(stored: Sequence[Label], given: Sequence[Label] | None) -> list[Label]:
    if given is None:
        return list(stored)
    already = set(given)
    return [*given, *(label for label in stored if label.decision and label not in already)]


def keep_labels(folder: Path, given: Sequence[Label]) -> None:
    with editing_labels(folder) as labels:
        merged = merged_labels(labels, given)
        if set(labels) - set(merged):
            shutil.copyfile(folder / LABELS, folder / REPLACED_LABELS)
        _warn_of_overruled(set(given) - set(labels), merged[len(given) :], folder)
        labels[:] = merged


def _warn_of_overruled(new: set[Label], decisions: Sequence[Label], folder: Path) -> None:
    for decision in decisions:
        overlaps = (
            label.first_frame <= decision.last_frame and decision.first_frame <= label.last_frame for label in new
        )
        if decision.contact is not Ruling.ACCEPT and any(overlaps):
            log.warning(
                "on frames %d to %d, a decision of the review overrules the new labels: to drop it, edit '%s'",
                decision.first_frame,
                decision.last_frame,
                folder / LABELS,
            )
