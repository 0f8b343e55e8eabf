"""The residuals of one image's sightings, as the solver's terms. Each is in sigmas.

seen       (projection of a point - where it is seen) * depth / sigma
slope      (ray . bone / |bone| - the network's cosine) / sigma
alongside  neighbouring fingers tend to point the same way
together   two hands that meet in the image are at about one depth

Those of gravity are in `stance.py`.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from biotuch_core.records import HANDS, Array, Sightings

from biotuch_body.model.joints import JOINT
from biotuch_body.model.keypoints import HAND_KEYPOINTS, KEYPOINT
from biotuch_body.model.kinematics import Chain, place_all
from biotuch_body.seen.figure import Figure
from biotuch_body.seen.stance import down_of, stance_terms
from biotuch_body.solver.terms import image_terms, join, plane_terms


@dataclass(frozen=True)
class ResidualTuning:
    """The sigmas of the residuals that no network supplies."""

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
_KNUCKLES = [KEYPOINT[f"{side}_middle1"] for side in HANDS]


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
    points = place_all(chain, figure.joints, figure.offsets)
    shown = np.flatnonzero(seen.points[:, 2])
    depth_m = chain.joints[_CHEST, 2]
    weights = seen.points[shown, 2] * depth_m
    ends, starts = seen.slopes[:, :2].T.astype(int)
    seen_cosines, slope_weights, per_dip = seen.slopes[:, 2:].T
    lengths_m = np.linalg.norm(points[ends] - points[starts], axis=1)
    middles = points[ends] + points[starts]
    towards = middles / np.linalg.norm(middles, axis=1, keepdims=True)
    cosines = np.clip(seen_cosines + per_dip * (towards @ down_of(pitch_rad)), -1, 1)
    slopes = plane_terms(
        figure.joints[ends],
        figure.offsets[ends],
        figure.offsets[starts],
        towards,
        slope_weights / lengths_m,
        anchor_joints=figure.joints[starts],
        distances=cosines * lengths_m,
        robust=TUNING.robust_sigmas,
    )
    image = image_terms(figure.joints[shown], figure.offsets[shown], rays[shown], weights, TUNING.robust_sigmas)
    together = _together_terms(figure, rays, seen, depth_m)
    stance = stance_terms(figure.rest_joints, pitch_rad, seen.legs)
    return join(image, slopes, stance, _ALONGSIDE, together)


def _together_terms(figure: Figure, rays: Array, seen: Sightings, depth_m: float) -> Array:
    """The term that holds both hands at one depth. Its weight falls off with their distance across the view."""
    left_seen, right_seen = (rows[seen.points[rows, 2] > 0] for rows in HAND_KEYPOINTS)
    rays_apart = np.linalg.norm(rays[left_seen, None] - rays[right_seen], axis=-1)
    apart_m = rays_apart.min(initial=np.inf) * depth_m
    nearness = math.exp(-((apart_m / TUNING.meet_m) ** 2))
    left, right = _KNUCKLES
    return plane_terms(
        figure.joints[left],
        figure.offsets[left],
        figure.offsets[right],
        np.array([[0, 0, 1.0]]),
        nearness / TUNING.together_sigma_m,
        anchor_joints=figure.joints[right],
        robust=TUNING.robust_sigmas,
    )
