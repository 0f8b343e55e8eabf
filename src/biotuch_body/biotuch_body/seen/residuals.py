"""The residuals of one image's sightings, as the solver's terms. Each is in sigmas.

seen       (projection of a point - where it is seen) * depth / sigma
slope      (ray . bone / |bone| - the network's cosine) / sigma
alongside  neighbouring fingers tend to point the same way
together   two hands that meet in the image are at about one depth

Those of gravity are in `stance.py`.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np
from biotuch_core.records import HANDS, Array, Sightings

from biotuch_body.jit import kernel
from biotuch_body.model.joints import JOINT
from biotuch_body.model.keypoints import HAND_KEYPOINTS, KEYPOINT
from biotuch_body.model.kinematics import Chain, place
from biotuch_body.seen.figure import Figure, rider_of
from biotuch_body.seen.stance import down_of, stance_terms
from biotuch_body.solver.terms import PLANE, TERM, image_terms, join, plane_terms, put_term
from biotuch_body.vectors import add, dot, norm, sub, unit


class ResidualTuning(NamedTuple):
    """The sigmas of the residuals that no network supplies. It is a NamedTuple so that kernels can read it."""

    robust_sigmas: float = 1.6
    """The size beyond which a residual starts to count as an outlier."""
    index_middle_sigma_rad: float = 0.6
    """How differently the index and middle fingers point."""
    middle_ring_sigma_rad: float = 0.35
    ring_pinky_sigma_rad: float = 0.35
    meet_m: float = 0.06
    """Hands meet if they are about this near across the view."""
    together_sigma_m: float = 0.02
    """How far apart in depth hands are that meet."""


TUNING = ResidualTuning()
_CHEST = JOINT["spine3"]
_KNUCKLES = tuple(KEYPOINT[f"{side}_middle1"] for side in HANDS)


def _alongside_terms() -> Array:
    neighbours = [
        ("index", "middle", TUNING.index_middle_sigma_rad),
        ("middle", "ring", TUNING.middle_ring_sigma_rad),
        ("ring", "pinky", TUNING.ring_pinky_sigma_rad),
    ]
    along_bone = (1, 0, 0)
    groups = []
    for side, (first, second, sigma_rad), bone in itertools.product(HANDS, neighbours, (1, 2)):
        joint = JOINT[f"{side}_{first}{bone}"]
        neighbour = JOINT[f"{side}_{second}{bone}"]
        terms = plane_terms(
            joint,
            along_bone,
            along_bone,
            np.eye(3),
            1 / sigma_rad,
            anchor_joints=neighbour,
            robust=TUNING.robust_sigmas,
        )
        groups.append(terms)
    return join(*groups)


_ALONGSIDE = _alongside_terms()


def sighting_terms(figure: Figure, pitch_rad: float, chain: Chain, seen: Sightings, rays: Array) -> Array:
    """All the terms of one frame.

    `rays` (P,2) are those of `seen.points`. `chain` is a pose near the answer, which scales the weights.
    """
    weights = seen.points[:, 2] * chain.joints[_CHEST, 2]
    return join(
        image_terms(figure.joints, figure.offsets, rays, weights, TUNING.robust_sigmas),
        _slope_terms(figure, pitch_rad, chain, seen.slopes),
        stance_terms(figure.rest_joints, pitch_rad, seen.legs),
        _ALONGSIDE,
        _together_terms(figure, chain, rays, weights),
    )


@kernel
def _slope_terms(figure: Figure, pitch_rad: float, chain: Chain, slopes: Array) -> Array:
    terms = np.empty(len(slopes), TERM)
    for index in range(len(slopes)):
        end, start = rider_of(figure, int(slopes[index, 0])), rider_of(figure, int(slopes[index, 1]))
        seen_cosine, weight, per_dip = slopes[index, 2], slopes[index, 3], slopes[index, 4]
        end_at, start_at = place(chain, *end), place(chain, *start)
        length_m = norm(sub(end_at, start_at))
        towards = unit(add(end_at, start_at))
        cosine = min(max(seen_cosine + per_dip * dot(towards, down_of(pitch_rad)), -1.0), 1.0)
        put_term(terms, index, PLANE, end, start, towards, cosine * length_m, weight / length_m, TUNING.robust_sigmas)
    return terms


@kernel
def _together_terms(figure: Figure, chain: Chain, rays: Array, weights: Array) -> Array:
    """The term that holds both hands at one depth. Its weight falls off with their distance across the view."""
    least_squared = np.inf
    for left in HAND_KEYPOINTS[0]:
        for right in HAND_KEYPOINTS[1]:
            if weights[left] != 0 and weights[right] != 0:
                squared = (rays[left, 0] - rays[right, 0]) ** 2 + (rays[left, 1] - rays[right, 1]) ** 2
                least_squared = min(least_squared, squared)
    apart_m = math.sqrt(least_squared) * chain.joints[_CHEST, 2]
    weight = math.exp(-((apart_m / TUNING.meet_m) ** 2)) / TUNING.together_sigma_m
    left_knuckle, right_knuckle = rider_of(figure, _KNUCKLES[0]), rider_of(figure, _KNUCKLES[1])
    terms = np.empty(1, TERM)
    put_term(terms, 0, PLANE, left_knuckle, right_knuckle, (0.0, 0.0, 1.0), 0.0, weight, TUNING.robust_sigmas)
    return terms
