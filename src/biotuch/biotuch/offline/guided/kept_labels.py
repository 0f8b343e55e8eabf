"""The labels that are kept beside a result: those that were last given with it, and then the review's decisions."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from biotuch_core.errors import BioTuchError, log
from biotuch_core.records import NS_PER_S, Array
from biotuch_io.atomic import sole_writer
from biotuch_io.results.labels_file import LABELS, REPLACED_LABELS, Label, Ruling, stored_labels, write_labels
from biotuch_io.results.result import POSES, read_keys

_SAME_FRAME_S = 0.001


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


def check_same_frames(folder: Path, labels: Sequence[Label], stamps_ns: Array) -> None:
    """Refuses new frames, with these stamps, on which those of `labels` that are stored would mean other moments.

    A bag's frames are numbered as they come. They are its recorded estimates, or with --camera all of its images.
    """
    kept = set(labels) & set(stored_labels(folder) or [])
    earlier = read_keys(folder / POSES, ["start_ns", "time_s"]) if kept and (folder / POSES).is_file() else {}
    if not earlier.get("start_ns"):  # Only a bag has one.
        return
    count = min(max(label.last_frame for label in kept) + 1, len(earlier["time_s"]), len(stamps_ns))
    time_s = (stamps_ns[:count] - earlier["start_ns"]) / NS_PER_S
    if np.abs(time_s - earlier["time_s"][:count]).max() > _SAME_FRAME_S:
        raise BioTuchError(
            f"the bag's frames are now numbered otherwise, as --camera or --topics can cause, so '{folder / LABELS}' "
            "would label the wrong ones: refine it as before, or choose another -o, or move that file away"
        )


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
