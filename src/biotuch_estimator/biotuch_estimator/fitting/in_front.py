"""A hand that is seen is nearer than the head or trunk behind it. Ellipsoids stand in for their skin."""

import math
from typing import NamedTuple

import numpy as np
from biotuch_body.jit import kernel
from biotuch_body.model.joints import JOINT
from biotuch_body.model.keypoints import HAND_KEYPOINTS
from biotuch_body.model.kinematics import Chain, offset_from
from biotuch_body.seen.figure import Bulk, Figure, rider_of
from biotuch_body.solver.terms import BARRIER, ORIGIN, TERM, put_term
from biotuch_body.vectors import Vector, dot, row, scale, sub, unit, unrotate
from biotuch_core.records import Array

from biotuch_estimator.tracking.landmarks import FINGERS, PALM


class InFrontTuning(NamedTuple):
    """It is a NamedTuple so that kernels can read it."""

    sigma_m: float = 0.015
    """How far a hand that is seen may sink into the head or trunk."""
    robust_sigmas: float = 1.6
    """The depth beyond which that starts to count as an outlier."""
    half_hand_m: float = 0.012
    """Half a hand's thickness, by which its keypoints stand off the body."""


TUNING = InFrontTuning()
_CHEST = JOINT["spine3"]
_SOLID_POINTS = HAND_KEYPOINTS[:, [*PALM, *(finger[-1] for finger in FINGERS)]].ravel()
"""The points of the palms and fingertips, which are kept in front of the body."""


@kernel
def in_front_terms(bulk: Bulk, figure: Figure, chain: Chain, keypoints: Array, rays: Array) -> Array:
    """Barriers that keep each seen point of a hand nearer than the head or trunk on its ray."""
    terms = np.empty(len(_SOLID_POINTS), TERM)
    count = 0
    for point in _SOLID_POINTS:
        direction = unit((rays[point, 0], rays[point, 1], 1.0))
        range_m = _first_hit(chain, bulk, direction)
        if keypoints[point, 2] > 0 and range_m < np.inf:
            # It is measured from the chest, so that the body cannot get out of the way by leaving its hands behind.
            distance_m = dot(direction, row(chain.joints, _CHEST)) - range_m + TUNING.half_hand_m
            rider, chest, nearer = rider_of(figure, point), (_CHEST, ORIGIN), scale(direction, -1.0)
            put_term(terms, count, BARRIER, rider, chest, nearer, distance_m, 1 / TUNING.sigma_m, TUNING.robust_sigmas)
            count += 1
    return terms[:count]


@kernel
def _first_hit(chain: Chain, bulk: Bulk, direction: Vector) -> float:
    """How far a ray from the camera runs before it meets one of the ellipsoids; inf if it meets none."""
    range_m = np.inf
    for part, joint in enumerate(bulk.joints):
        # The camera and the ray, in axes in which the ellipsoid is the unit sphere.
        width, height, depth = row(bulk.radii, part)
        x, y, z = sub(offset_from(chain, joint, ORIGIN), row(bulk.centres, part))
        origin = x / width, y / height, z / depth
        x, y, z = unrotate(chain.glob_rotmats, joint, direction)
        step = x / width, y / height, z / depth
        discriminant = dot(origin, step) ** 2 - dot(step, step) * (dot(origin, origin) - 1)
        if discriminant > 0:
            range_m = min(range_m, (-dot(origin, step) - math.sqrt(discriminant)) / dot(step, step))
    return range_m
