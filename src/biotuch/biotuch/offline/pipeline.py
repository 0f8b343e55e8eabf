"""One input, from its files to refined bodies: open, find contacts, estimate, align, refine.

It uses the same objects as the live graph, and writes nothing. `job.py` adds resuming and saving.
"""

import dataclasses
import json
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from biotuch_body.model import load_body_model
from biotuch_core.errors import BioTuchError, log
from biotuch_core.records import NS_PER_S, Array, BodyEstimate
from biotuch_core.signals import usual_rate_hz
from biotuch_estimator.settings import EstimatorSettings
from biotuch_io.bags.bag import is_bag
from biotuch_io.importers.inputs import Input, open_input
from biotuch_io.results.estimate_cache import Estimated
from biotuch_io.results.labels_file import Label, check_frames
from biotuch_io.results.result import Result
from biotuch_io.settings import USUAL_FPS, InputSettings
from biotuch_refiner.faults import fault_of
from biotuch_refiner.settings import RefinerSettings
from threadpoolctl import threadpool_limits

from biotuch.offline.estimates import find_estimates
from biotuch.offline.guided.guidance import guidance_of, marked, unlabelled
from biotuch.offline.guided.refining import Recipe, refined_arrays
from biotuch.offline.opened import Findings, Take, noting, without_folders
from biotuch.offline.refine_options import Options
from biotuch.offline.sensed_contacts import Contacts, align, find_contacts
from biotuch.settings import ParticipantSettings


class Prepared(NamedTuple):
    """A take with its contacts found and its bodies estimated."""

    take: Take
    contacts: Contacts
    estimated: Estimated


def open_take(given: Input, options: Options) -> Take:
    model = load_body_model(options.body_model)
    findings = Findings()
    with noting(findings.warnings):
        source = open_input(given, model, options.settings(InputSettings), options.settings(EstimatorSettings).person)
    if source.needs_smplx and not options.body_model:
        raise BioTuchError(
            f"'{given.path}' holds SMPL-X estimates, which need your SMPL-X file: pass --body-model "
            "SMPLX_NEUTRAL.npz (or --body-model open, if they were made for the open body)"
        )
    return Take(given, options, model, source, findings)


def prepare(take: Take, earlier: Estimated | None = None, shows_progress: bool = False) -> Prepared:
    """With the `earlier` estimates of the same input, the estimator does not run."""
    with threadpool_limits(1, "blas"), noting(take.findings.warnings):
        contacts = find_contacts(take)
        for warning in earlier.warnings if earlier else ():
            log.warning("%s", warning)
        return Prepared(take, contacts, earlier or _estimated(take, contacts, shows_progress))


def refine_prepared(
    prepared: Prepared, labels: Sequence[Label] = (), betas: Array | None = None, shows_progress: bool = False
) -> Result:
    """`betas` is the participant's shape, if it is not to be this take's own."""
    take, contacts, estimated = prepared
    estimates, numbers, options = estimated.estimates[:], estimated.numbers, take.options
    check_frames(labels, numbers)
    stamps_ns = np.array([estimate.stamp_ns for estimate in estimates])
    start_ns = int(stamps_ns[0]) if is_bag(take.given.path) else 0
    if take.given.impedance:  # A file's time counts from the first frame.
        contacts = contacts.shifted(start_ns)
    with threadpool_limits(1, "blas"), noting(take.findings.warnings):
        states, offset = align(take, contacts, estimates, numbers)
    late_ns = 0 if options.causal else round(offset.seconds * NS_PER_S)
    frames = unlabelled(numbers, stamps_ns - late_ns, states, take.source.prompts, options.causal)
    guidance = guidance_of(frames, labels)
    settings = options.settings(RefinerSettings, take.source.live_settings)
    betas = estimated.mean_betas if betas is None else betas
    recipe = Recipe(take.model, settings, options.method, options.causal, betas, estimated.mean_betas)
    result = Result(
        **refined_arrays(recipe, estimates, guidance, shows_progress),
        **frames._asdict(),
        **_provenance(take, estimates, settings),
        **_on_frame_clock(take, contacts, stamps_ns, start_ns, offset.seconds),
        expression=estimated.expression,
        guessed=contacts.guessed,
        camera_offset_note=offset.note,
    )
    return marked(result, labels, guidance.is_excluded)


def participant_of(take: Take) -> str:
    """Empty if nothing says who it is. A folder counts only on request, since it may hold anybody's takes."""
    settings = take.options.settings(ParticipantSettings)
    recorded = next((prompt.participant for prompt in take.source.prompts if prompt.participant), "")
    return settings.participant or recorded or (take.given.path.parent.name if settings.participant_from_folder else "")


def _estimated(take: Take, contacts: Contacts, shows_progress: bool) -> Estimated:
    warnings: list[str] = []
    with noting(warnings):
        estimates = find_estimates(take, contacts, shows_progress)
    numbers, betas = _frame_numbers(take, estimates), _mean_betas(take, estimates)
    return Estimated(estimates, numbers, _expression(take, estimates), betas, tuple(dict.fromkeys(warnings)))


def _frame_numbers(take: Take, estimates: Sequence[BodyEstimate]) -> Array:
    if take.source.frame_number is None:
        return np.arange(len(estimates))
    rows = np.arange(len(estimates))
    numbers = np.array([take.source.frame_number(estimate.stamp_ns) for estimate in estimates])
    return np.asarray(rows + np.maximum.accumulate(numbers - rows))  # They rise, whatever a video's times do.


def _mean_betas(take: Take, estimates: Sequence[BodyEstimate]) -> Array:
    usable = (estimate for estimate in estimates if fault_of(estimate, take.model) is None)
    shapes = [estimate.body.betas for estimate in usable if estimate.body]
    if not shapes:
        raise BioTuchError(f"nobody is in view in '{take.given.path}', or all its estimates hold NaNs")
    usual_count = statistics.mode(map(len, shapes))
    mean = np.mean([betas for betas in shapes if len(betas) == usual_count], axis=0)
    return np.asarray(mean.astype(np.float32), float)  # As it is stored, so that a correction has the very same.


def _expression(take: Take, estimates: Sequence[BodyEstimate]) -> Array:
    stamps_ns, by_stamp = np.array([estimate.stamp_ns for estimate in estimates]), take.source.expressions
    expression = np.zeros((len(stamps_ns), max(map(len, by_stamp.values()), default=0)), np.float16)
    for stamp_ns, values in by_stamp.items():
        expression[stamps_ns.searchsorted(stamp_ns), : len(values)] = values
    return expression


def _provenance(take: Take, estimates: Sequence[BodyEstimate], settings: RefinerSettings) -> dict[str, Any]:
    """How a result was made, and from what."""
    camera, options = next(estimate.camera for estimate in estimates if estimate.body), take.options
    return {
        "body_model": take.model.name,
        "body_model_hash": take.model.hash,
        "body_model_path": options.body_model if Path(options.body_model).is_file() else "",
        "camera_matrix": camera.matrix,
        "distortion": np.array(camera.distortion),
        "fisheye": camera.fisheye,
        "image_size": np.array([camera.width, camera.height]),
        "method": options.method,
        "causal": options.causal,
        "refiner_settings": json.dumps(dataclasses.asdict(settings)),
        "participant": participant_of(take),
        "warnings": np.array(
            [without_folders(text, take.given) for text in dict.fromkeys(take.findings.warnings)], str
        ),
        "simulated": take.source.simulated or estimates[0].simulated,
        "source": str(take.given.path),
        "source_topics": options.settings(InputSettings).topics,
        "source_video": str(take.given.video or ""),
        "source_fps": take.source.fps or _measured_fps(estimates),
    }


def _measured_fps(estimates: Sequence[BodyEstimate]) -> float:
    stamps_ns = np.array([estimate.stamp_ns for estimate in estimates])
    return usual_rate_hz((stamps_ns - stamps_ns[0]) / NS_PER_S) if len(stamps_ns) > 1 else USUAL_FPS


def _on_frame_clock(take: Take, contacts: Contacts, stamps_ns: Array, start_ns: int, offset_s: float) -> dict[str, Any]:
    """A result's times, and what the input holds besides bodies, counted from `start_ns`."""
    source = take.source
    return {
        "time_s": (stamps_ns - start_ns) / NS_PER_S,
        "start_ns": start_ns,
        "camera_offset_s": offset_s,
        "signal_time_s": (contacts.signal_ns - start_ns) / NS_PER_S + offset_s,
        "signal_ohm": contacts.signal_ohm,
        "note_time_s": np.array([(stamp_ns - start_ns) / NS_PER_S for stamp_ns, _ in source.notes]),
        "notes": np.array([text for _, text in source.notes], str),
    }
