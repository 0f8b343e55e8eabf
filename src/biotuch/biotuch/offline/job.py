"""One input as part of a batch: where its result goes, and whether that is already done."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from biotuch_core.errors import BioTuchError
from biotuch_core.records import Array, Contact, Status
from biotuch_io.importers.inputs import Input
from biotuch_io.results import folder as result_folder
from biotuch_io.results.estimate_cache import ESTIMATES, load_estimates, save_estimates
from biotuch_io.results.labels_file import Label, labels_in, read_labels, stored_labels
from biotuch_io.results.listed_touches import listed_touches
from biotuch_io.results.result import POSES, Result, load_result, read_keys
from biotuch_io.results.touch_table import touch_cells

from biotuch.offline.fingerprints import Fingerprints, fingerprints_of
from biotuch.offline.guided.correction import corrected, has_labels, is_made_from
from biotuch.offline.guided.kept_labels import check_same_frames, keep_labels, merged_labels
from biotuch.offline.guided.shared_shape import Vote, Wearer
from biotuch.offline.opened import Take
from biotuch.offline.pipeline import Prepared, open_take, participant_of, prepare, refine_prepared
from biotuch.offline.refine_options import Options


@dataclass(frozen=True)
class Job:
    given: Input
    folder: Path
    options: Options
    report: bool
    shows_progress: bool = False
    force: bool = False
    labels: Path | None = None
    betas: Array | None = field(default=None, compare=False)
    """The participant's shape, once their takes have agreed on it."""


def plan(
    inputs: Sequence[Input], output: Path, options: Options, report: bool, force: bool, labels: Path | None
) -> list[Job]:
    """A job for each input. Its result is named after its stem, and where stems repeat, the folders above as well."""
    inputs = list({given.path: given for given in inputs}.values())
    names = result_folder.unique_names([(*given.path.parent.parts[1:], _stem(given.path)) for given in inputs])
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise BioTuchError(f"two inputs would both be written to '{output / repeated[0]}': rename one")
    is_alone = len(inputs) == 1
    return [
        Job(given, output / name, options, report, is_alone, force, labels)
        for given, name in zip(inputs, names, strict=True)
    ]


def run_job(job: Job) -> str | Vote:
    """Refine one input and save it, unless that is already done. Returns a line for the user.

    A participant's take instead stops once it is estimated, with a vote. It is then run again with their `betas`.
    """
    job = replace(job, given=job.given.with_companions())
    prints = fingerprints_of(job.given, job.options, job.folder, job.labels)
    is_same = result_folder.earlier_job(job.folder, str(job.given.path)) == prints.result
    is_refined = is_same and not job.force and job.betas is None and (job.folder / ESTIMATES).exists()
    given_labels = read_labels(job.labels) if job.labels else None
    labels = merged_labels(stored_labels(job.folder) or [], given_labels)
    if is_refined and _is_complete(job, labels):
        return "already done"
    take = open_take(job.given, job.options)
    result = _resumed(job, take, labels) if is_refined else None
    is_new = result is None
    if result is None:
        prepared = _prepared(job, take, prints, labels)
        if job.betas is None and participant_of(take) and not job.options.causal:
            return _vote(prepared)
        result = replace(refine_prepared(prepared, labels, job.betas, job.shows_progress), job=prints.result)
    if given_labels is not None:
        keep_labels(job.folder, given_labels)
    images = take.source.frames() if job.report and take.source.frames else ()
    result_folder.save_folder(job.folder, result, take.model if job.report else None, images, is_new)
    return _summary(result)


def _is_complete(job: Job, labels: list[Label]) -> bool:
    has_them = labels_in(read_keys(job.folder / POSES, ["label_rows"])["label_rows"]) == labels
    return has_them and result_folder.is_complete(job.folder, job.report)


def _resumed(job: Job, take: Take, labels: list[Label]) -> Result | None:
    """The saved result under these labels, or None if its estimates are lost."""
    result = load_result(job.folder)
    if has_labels(result, labels):
        return result
    estimated = load_estimates(job.folder / ESTIMATES)
    return corrected(result, take.model, estimated, labels) if estimated and is_made_from(result, estimated) else None


def _prepared(job: Job, take: Take, prints: Fingerprints, labels: list[Label]) -> Prepared:
    """The estimates are saved at once, so that nothing that fails later costs them."""
    earlier = None if job.force else load_estimates(job.folder / ESTIMATES)
    if earlier and earlier.key in (prints.alone, prints.in_company):
        return prepare(take, earlier)
    prepared = prepare(take, None, job.shows_progress)
    check_same_frames(job.folder, labels, np.array([estimate.stamp_ns for estimate in prepared.estimated.estimates]))
    key = prints.in_company if take.findings.is_in_company else prints.alone
    save_estimates(job.folder / ESTIMATES, replace(prepared.estimated, key=key))
    return prepared


def _vote(prepared: Prepared) -> Vote:
    take, _, estimated = prepared
    frame_count = sum(estimate.body is not None for estimate in estimated.estimates)
    return Vote(Wearer(participant_of(take), take.model.hash), estimated.mean_betas, frame_count)


def _summary(result: Result) -> str:
    touches = listed_touches("", touch_cells("", result))
    parts = [f"{len(result.time_s)} frames", f"{len(touches)} touch{'' if len(touches) == 1 else 'es'}"]
    if result.guessed:
        parts[-1] += " guessed from the video"
    is_excluded = result.status == Status.EXCLUDED
    counts = {
        "doubtful": sum(touch.needs_review for touch in touches),
        "of the frames excluded": int(is_excluded.sum()),
        "of the frames with no body": int((~result.has_body).sum()),
        "of the frames with contact unknown": int(((result.contact == Contact.UNKNOWN) & ~is_excluded).sum()),
    }
    parts += [f"{count} {what}" for what, count in counts.items() if count]
    return ", ".join(parts) + (f"; camera offset {result.camera_offset_note}" if result.signal_ohm.size else "")


def _stem(path: Path) -> str:
    return path.name if path.is_dir() else path.stem
