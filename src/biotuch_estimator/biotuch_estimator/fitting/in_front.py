"""A hand that is seen is nearer than the head or trunk behind it. Ellipsoids stand in for their skin."""

import math
from dataclasses import dataclass

import numpy as np
from biotuch_body.jit import kernel
from biotuch_body.model.joints import JOINT
from biotuch_body.model.keypoints import HAND_KEYPOINTS
from biotuch_body.model.kinematics import Chain, offset_from
from biotuch_body.seen.figure import BULK_JOINTS, Figure, Figures
from biotuch_body.solver.terms import BARRIER, plane_terms
from biotuch_body.vectors import dot, row, sub, unrotate
from biotuch_core.records import Array

from biotuch_estimator.tracking.landmarks import FINGERS, PALM


@dataclass(frozen=True)
class InFrontTuning:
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


def in_front_terms(figures: Figures, figure: Figure, chain: Chain, keypoints: Array, rays: Array) -> Array:
    """Barriers that keep each seen point of a hand nearer than the head or trunk on its ray."""
    shown = _SOLID_POINTS[keypoints[_SOLID_POINTS, 2] > 0]
    directions = np.column_stack([rays[shown], np.ones(len(shown))])
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    ranges_m = _first_hits(chain, BULK_JOINTS, figures.bulk_centres, figures.bulk_radii, directions)
    hit = np.isfinite(ranges_m)
    # Measured from the chest, so that the body cannot get out of the way by leaving its hands behind in depth.
    distances_m = directions[hit] @ chain.joints[_CHEST] - ranges_m[hit] + TUNING.half_hand_m
    return plane_terms(
        figure.joints[shown[hit]],
        figure.offsets[shown[hit]],
        0.0,
        -directions[hit],
        1 / TUNING.sigma_m,
        anchor_joints=_CHEST,
        distances=distances_m,
        robust=TUNING.robust_sigmas,
        kind=BARRIER,
    )


@kernel
def _first_hits(chain: Chain, joints: Array, centres: Array, radii: Array, directions: Array) -> Array:
    """How far each ray from the camera runs before it meets one of the ellipsoids; inf if it meets none."""
    ranges = np.full(len(directions), np.inf)
    for part in range(len(joints)):
        # The camera and each ray, in axes in which the ellipsoid is the unit sphere.
        x, y, z = sub(offset_from(chain, joints[part], (0.0, 0.0, 0.0)), row(centres, part))
        origin = x / radii[part, 0], y / radii[part, 1], z / radii[part, 2]
        for ray in range(len(directions)):
            x, y, z = unrotate(chain.glob_rotmats, joints[part], row(directions, ray))
            step = x / radii[part, 0], y / radii[part, 1], z / radii[part, 2]
            discriminant = dot(origin, step) ** 2 - dot(step, step) * (dot(origin, origin) - 1)
            if discriminant > 0:
                entry = (-dot(origin, step) - math.sqrt(discriminant)) / dot(step, step)
                ranges[ray] = min(ranges[ray], entry)
    return ranges
