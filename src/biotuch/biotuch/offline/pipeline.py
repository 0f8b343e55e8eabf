"""One input, from its files to refined bodies: open, find contacts, estimate, align, refine.

It uses the same objects as the live graph, and writes nothing. `job.py` adds resuming and saving.
"""

import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from biotuch_body.model import load_body_model
from biotuch_core.errors import BioTuchError
from biotuch_core.records import NS_PER_S, Array, BodyEstimate, Contact, RefinedBody, Status
from biotuch_core.signals import usual_rate_hz
from biotuch_estimator.settings import EstimatorSettings
from biotuch_io.bags.bag import is_bag
from biotuch_io.importers.inputs import Input, open_input
from biotuch_io.results.result import LABEL_KEYS, Result, frame_arrays
from biotuch_io.settings import USUAL_FPS, InputSettings
from biotuch_refiner.faults import fault_of
from biotuch_refiner.live_refiner import Refiner
from biotuch_refiner.moments import Observation
from biotuch_refiner.offline_refiner import OfflineRefiner
from biotuch_refiner.paper.method import refine_as_paper
from biotuch_refiner.settings import RefinerSettings
from threadpoolctl import threadpool_limits

from biotuch.offline.estimates import find_estimates, with_progress
from biotuch.offline.opened import Take
from biotuch.offline.refine_options import Options
from biotuch.offline.sensed_contacts import Contacts, align, find_contacts

_KEPT_AS_ESTIMATED = [Status.NO_PERSON, Status.INVALID_ESTIMATE, Status.OTHER_PERSON, Status.OUT_OF_REACH]


def open_take(given: Input, options: Options) -> Take:
    model = load_body_model(options.body_model)
    source = open_input(given, model, options.settings(InputSettings), options.settings(EstimatorSettings).person)
    if source.needs_smplx and not options.body_model:
        raise BioTuchError(
            f"'{given.path}' holds SMPL-X estimates, which need your SMPL-X file: pass --body-model "
            "SMPLX_NEUTRAL.npz (or --body-model open, if they were made for the open body)"
        )
    return Take(given, options, model, source)


def refine_take(take: Take, shows_progress: bool = False) -> Result:
    with threadpool_limits(1, "blas"):  # The matrices are small, so further threads would only spin.
        return _result_of(take, shows_progress)


def _result_of(take: Take, shows_progress: bool) -> Result:
    contacts = find_contacts(take)
    estimates = find_estimates(take, contacts, shows_progress)
    start_ns = estimates[0].stamp_ns if is_bag(take.given.path) else 0
    if take.given.impedance:  # A file's time counts from the first frame.
        contacts = contacts.shifted(start_ns)
    numbers = _frame_numbers(take, estimates)
    states, offset = align(take, contacts, estimates, numbers)
    betas = _mean_betas(take, estimates)
    refined = _refined(take, betas, list(map(Observation, estimates, map(Contact, states))))
    refined = with_progress(refined, "refining", len(estimates), shows_progress)
    return Result(
        **_bodies(take, estimates, refined, betas),
        **_provenance(take, estimates),
        **_on_frame_clock(take, contacts, estimates, start_ns, offset.seconds),
        frame=numbers,
        camera_offset_note=offset.note,
    )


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
    return np.asarray(np.mean([betas for betas in shapes if len(betas) == usual_count], axis=0))


def _refined(take: Take, betas: Array, observations: list[Observation]) -> Iterator[RefinedBody]:
    settings = take.options.settings(RefinerSettings, take.source.live_settings)
    if take.options.method != "ours":
        return refine_as_paper(take.model, settings, betas, observations, take.options.method)
    if take.options.causal:
        refiner = Refiner(take.model, settings)
        return (refiner.step(*observation) for observation in observations)
    return OfflineRefiner(take.model, settings, betas).refine(observations)


def _bodies(
    take: Take, estimates: Sequence[BodyEstimate], refined: Iterator[RefinedBody], betas: Array
) -> dict[str, Any]:
    """A result's bodies and their shape. With `causal` the shape is the mean so far, so each frame has its own."""
    arrays = frame_arrays(estimates, refined, len(betas))
    if take.options.causal:
        shapes_so_far = arrays["frame_betas"][~np.isin(arrays["status"], _KEPT_AS_ESTIMATED)]
        betas = shapes_so_far[-1] if len(shapes_so_far) else betas
    else:
        del arrays["frame_betas"]
    if take.options.method != "ours":  # The paper's method looks for neither patches nor doubts.
        arrays = {key: values for key, values in arrays.items() if key not in LABEL_KEYS}
    return arrays | {"betas": betas.astype(np.float32)}


def _provenance(take: Take, estimates: Sequence[BodyEstimate]) -> dict[str, Any]:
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
        "simulated": take.source.simulated or estimates[0].simulated,
        "source": str(take.given.path),
        "source_topics": options.settings(InputSettings).topics,
        "source_video": str(take.given.video or ""),
        "source_fps": take.source.fps or _measured_fps(estimates),
    }


def _measured_fps(estimates: Sequence[BodyEstimate]) -> float:
    stamps_ns = np.array([estimate.stamp_ns for estimate in estimates])
    return usual_rate_hz((stamps_ns - stamps_ns[0]) / NS_PER_S) if len(stamps_ns) > 1 else USUAL_FPS


def _on_frame_clock(
    take: Take, contacts: Contacts, estimates: Sequence[BodyEstimate], start_ns: int, offset_s: float
) -> dict[str, Any]:
    """A result's times, and what the input holds besides bodies, counted from `start_ns`."""
    stamps_ns, source = np.array([estimate.stamp_ns for estimate in estimates]), take.source
    expression_size = max(map(len, source.expressions.values()), default=0)
    expression = np.zeros((len(stamps_ns), expression_size), np.float16)
    for stamp_ns, values in source.expressions.items():
        expression[stamps_ns.searchsorted(stamp_ns), : len(values)] = values
    return {
        "time_s": (stamps_ns - start_ns) / NS_PER_S,
        "start_ns": start_ns,
        "camera_offset_s": offset_s,
        "signal_time_s": (contacts.signal_ns - start_ns) / NS_PER_S + offset_s,
        "signal_ohm": contacts.signal_ohm,
        "note_time_s": np.array([(stamp_ns - start_ns) / NS_PER_S for stamp_ns, _ in source.notes]),
        "notes": np.array([text for _, text in source.notes], str),
        "expression": expression,
    }
