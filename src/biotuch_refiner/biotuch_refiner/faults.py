"""Estimates that cannot be refined are passed on as they came, with the reason."""

import math

from biotuch_body.model import BodyModel
from biotuch_core.records import KEYPOINT_COUNT, BodyEstimate, Contact, RefinedBody, Status


def fault_of(estimate: BodyEstimate, model: BodyModel) -> Status | None:
    """Why the estimate cannot be used, if it cannot."""
    body = estimate.body
    camera = estimate.camera
    if body is None:
        return Status.NO_PERSON
    has_lens = math.isfinite(camera.cx + camera.cy + sum(camera.distortion)) and 0 < camera.fx * camera.fy < math.inf
    is_sound = (
        body.is_sound
        and has_lens
        and estimate.keypoints.shape == (KEYPOINT_COUNT, 3)
        and estimate.body_model in ("", model.hash)
        and (estimate.sightings is None or estimate.sightings.is_sound)
        and 0 <= estimate.depth_sigma_m < math.inf
    )
    return None if is_sound else Status.INVALID_ESTIMATE


def kept(estimate: BodyEstimate, contact: Contact, status: Status) -> RefinedBody:
    """The estimate exactly as it came."""
    return RefinedBody(estimate.stamp_ns, estimate.body, contact, status, (), estimate.simulated)
