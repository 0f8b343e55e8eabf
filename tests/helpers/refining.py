"""Running either refiner, and estimates with sightings that need no network."""

from dataclasses import replace

import numpy as np
import pytest
from biotuch_body.model.joints import FINGERS
from biotuch_body.model.keypoints import HAND_KEYPOINTS
from biotuch_body.model.kinematics import place_all
from biotuch_body.projection import project
from biotuch_body.seen.figure import POINT, figures_of
from biotuch_core.records import HANDS, KEYPOINT_COUNT, Sightings
from biotuch_refiner.live.live_refiner import Refiner
from biotuch_refiner.offline_refiner import OfflineRefiner
from biotuch_refiner.settings import RefinerSettings
from biotuch_refiner.tuning import TUNING

both_ways = pytest.mark.parametrize("causal", [False, True], ids=["offline", "causal"])
_LIMBS = [("elbow", "shoulder"), ("wrist", "elbow"), ("middle1", "wrist"), ("knee", "hip"), ("ankle", "knee")]
_LIMBS += [(f"{finger}{bone + 1}", f"{finger}{bone}") for finger in FINGERS for bone in (1, 2, 3)]
_BONES = np.array(
    [
        *([POINT[f"{side}_{part}"] for part in limb] for side in HANDS for limb in _LIMBS),
        *([POINT[f"{side}_{part}"] for side in HANDS] for part in ("shoulder", "hip", "ear")),
    ]
)


def refine(model, observations, causal, settings=None, tuning=TUNING):
    settings = settings or RefinerSettings()
    if causal:
        refiner = Refiner(model, settings, tuning)
        return [refiner.step(*observation) for observation in observations]
    betas = next(estimate.body.betas for estimate, *_ in observations if estimate.body)
    return list(OfflineRefiner(model, settings, betas, tuning).refine(observations))


def sighted(model, truths, observations):
    """The observations with noisy sightings of the truth, as our own estimator's have."""
    random = np.random.default_rng(0)
    figure = figures_of(model).of(truths[0].body.betas)
    changed = []
    for truth, (estimate, contact) in zip(truths, observations, strict=True):
        points = place_all(model.chain(truth.body), figure.joints, figure.offsets)
        camera = estimate.camera
        pixels = project(camera, points + random.normal(0, 0.005, points.shape))
        is_inside = ((pixels >= 0) & (pixels < (camera.width, camera.height))).all(1)
        ends, starts = points[_BONES.T]
        cosines = np.einsum("bx,bx->b", _unit(ends - starts), _unit(ends + starts)) + random.normal(0, 0.2, len(ends))
        slopes = np.column_stack([_BONES, cosines, is_inside[_BONES].all(1) / 0.2, 0 * cosines])
        legs = np.array([is_inside[[POINT[f"{side}_ankle"] for side in HANDS]], (1, 1)], float)
        sightings = Sightings(np.column_stack([pixels, is_inside / 0.008]), slopes, legs)
        keypoints = np.column_stack([pixels, is_inside])[:KEYPOINT_COUNT]
        body = replace(estimate.body, betas=truth.body.betas)
        changed.append((replace(estimate, body=body, keypoints=keypoints, sightings=sightings), contact))
    return changed


def with_fingers_hidden(estimate, hand):
    """The estimate of a frame in which the hand's network has lost this hand."""
    keypoints, points = estimate.keypoints.copy(), estimate.sightings.points.copy()
    keypoints[HAND_KEYPOINTS[hand], 2] = points[HAND_KEYPOINTS[hand], 2] = 0
    slopes = estimate.sightings.slopes
    slopes = slopes[~np.isin(slopes[:, 0], HAND_KEYPOINTS[hand])]
    return replace(estimate, keypoints=keypoints, sightings=replace(estimate.sightings, points=points, slopes=slopes))


def _unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
