"""An estimate for each frame: the input's own, or else our estimator's."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np
from biotuch_core.errors import BioTuchError
from biotuch_core.records import MOST_FRAMES, BodyEstimate, Camera
from biotuch_estimator.settings import EstimatorSettings
from biotuch_io.calibration import at_size
from biotuch_io.results.result import check_model
from tqdm import tqdm

from biotuch.offline.completion import completed
from biotuch.offline.opened import Take
from biotuch.offline.roots import with_roots

Item = TypeVar("Item")


def find_estimates(take: Take, shows_progress: bool) -> list[BodyEstimate]:
    source = take.source
    if source.estimates and take.options.settings(EstimatorSettings).height_m:
        raise BioTuchError(f"'{take.given.path}' already holds bodies, which keep their size: drop --height-m")
    estimates = source.estimates() if source.estimates else list(_from_images(take, shows_progress))
    if other_hashes := {estimate.body_model for estimate in estimates} - {"", take.model.hash}:
        name = source.live_settings.get("body_model_name") or "unnamed"
        check_model(take.given.path, name, min(other_hashes), take.model)
    lacks_keypoints = not any(estimate.keypoints.any() for estimate in estimates)
    if source.frames and (source.lacks_fingers or (source.needs_root and lacks_keypoints)):
        ours = {estimate.stamp_ns: estimate for estimate in _from_images(take, shows_progress)}
        estimates = list(completed(take.model, source, estimates, ours, lacks_keypoints))
    if take.options.causal and source.live_contacts:  # Leave out what the live refiner dropped.
        estimates = [estimate for estimate in estimates if estimate.stamp_ns in source.live_contacts]
    if not estimates:
        raise BioTuchError(f"'{take.given.path}' holds no frames")
    return list(with_roots(take.model, estimates)) if source.needs_root else estimates


def with_progress(items: Iterator[Item], doing: str, total: int | None, is_shown: bool) -> Iterator[Item]:
    """The bar is drawn only on a terminal."""
    yield from tqdm(items, doing, total, leave=False, unit=" frames", disable=None if is_shown else True)


def _from_images(take: Take, shows_progress: bool) -> Iterator[BodyEstimate]:
    from biotuch_estimator.estimator import Estimator  # Only images need it, and it is slow to load.

    source = take.source
    if source.frames is None:
        raise BioTuchError(f"'{take.given.path}' holds neither images nor estimates")
    estimator = Estimator(take.model, take.options.settings(EstimatorSettings))
    for count, frame in enumerate(with_progress(source.frames(), "estimating", None, shows_progress)):
        if count == MOST_FRAMES:
            raise BioTuchError(f"'{take.given.path}' is past the limit of {MOST_FRAMES:,} frames: split it")
        height, width, _ = frame.rgb.shape
        known = source.camera_at(frame.stamp_ns) if source.camera_at else source.camera
        camera = at_size(known, width, height) if known else Camera.guess(width, height)
        estimate = estimator.step(frame, camera)
        yield replace(estimate, keypoints=estimate.keypoints.astype(np.float32))
