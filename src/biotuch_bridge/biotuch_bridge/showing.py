"""Which bodies may be shown or passed on."""

import numpy as np
from biotuch_core.records import FARTHEST_M, Array, Body, BodyEstimate, RefinedBody, Status


def refined_body(refined: RefinedBody) -> Body | None:
    return None if refined.status in (Status.NO_PERSON, Status.INVALID_ESTIMATE) else _if_sound(refined.body)


def estimated_body(estimate: BodyEstimate, model_hash: str) -> Body | None:
    return _if_sound(estimate.body) if estimate.body_model in ("", model_hash) else None


def touch_points(refined: RefinedBody) -> Array:
    """The touched points (N, 3), in the camera's frame."""
    points = [touch.point_camera for touch in refined.touches if (abs(touch.point_camera) < FARTHEST_M).all()]
    return np.reshape(points, (-1, 3))


def touching_vertices(refined: RefinedBody, vertices: Array) -> Array:
    """Those of the (V, 3) `vertices` that are in any patch. Numbers that this model lacks are left out."""
    numbers = np.concatenate([np.empty(0, int), *(patch.vertices for patch in refined.patches)])
    return np.asarray(vertices[np.unique(numbers[(numbers >= 0) & (numbers < len(vertices))])])


def _if_sound(body: Body | None) -> Body | None:
    return body if body and body.is_sound else None
