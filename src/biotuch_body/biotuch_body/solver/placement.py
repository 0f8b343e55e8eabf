"""Places a body on the keypoints of its trunk, by turning and moving its root."""

from dataclasses import dataclass

import numpy as np
from biotuch_core.records import HANDS, Array, Body, BodyEstimate

from biotuch_body.model import BodyModel
from biotuch_body.model.joints import ROOT
from biotuch_body.model.keypoints import KEYPOINT, Riders, keypoint_riders
from biotuch_body.model.kinematics import TRANS, forward, place_all
from biotuch_body.projection import rays_of
from biotuch_body.solver.least_squares import Prior, solve, unknowns
from biotuch_body.solver.terms import image_terms


@dataclass(frozen=True)
class PlacementTuning:
    """How the root is fitted to the trunk's keypoints."""

    least_confidence: float = 0.1
    """A keypoint with no more confidence than this is unseen."""
    keypoint_sigma_m: float = 0.02
    """The error of a fully confident keypoint, measured at the person."""
    robust_sigmas: float = 2.0
    """The error beyond which a keypoint starts to count as an outlier."""
    lean_sigma_rad: float = 0.3
    """How far the root is expected to lean from upright."""
    position_weight: float = 0.1
    """How firmly the body is held at the first guess of its position: one over sigma, with sigma in depths."""
    start_count: int = 8
    """With no earlier root to start from, this many directions to face are tried."""
    first_rounds: int = 3
    """How often each of those is solved, with the prior turned each time to face as the last solution does."""
    iterations: int = 15
    """The solver's steps in one round."""
    height_in_view_m: float = 2.2
    """With no keypoints, the person is put at the depth where the image spans this height."""
    drop_m: float = 0.3
    """With no keypoints, the body's origin is put this far below the camera's axis."""


TUNING = PlacementTuning()
FEWEST_KEYPOINTS = 4
"""How many of the trunk's keypoints it takes to place a body."""
_PARTS = ("eye", "ear", "shoulder", "hip", "knee", "ankle")
_TRUNK = np.array([KEYPOINT["nose"], *(KEYPOINT[f"{side}_{part}"] for side in HANDS for part in _PARTS)])
_FREE = unknowns([ROOT, TRANS])
_FACING_CAMERA = np.array([np.pi, 0, 0])
_HALF_TURNS_RAD = np.arange(TUNING.start_count) * np.pi / TUNING.start_count
_UPRIGHT = np.pi * np.array([(np.cos(half), 0, np.sin(half)) for half in _HALF_TURNS_RAD])
"""The rotation vectors of a standing root, turned about the vertical in even steps."""


def fitted_root(model: BodyModel, estimate: BodyEstimate, near: Body | None) -> Body:
    """The estimate's body, placed on its keypoints starting from the root of `near`, which it takes if it has none."""
    assert estimate.body is not None
    last = model.angles_of(near) if near else None
    angles = _fitted(model, estimate, estimate.body, last)
    pose_rotvecs = estimate.body.pose_rotvecs.copy()
    pose_rotvecs[ROOT] = angles[ROOT]
    return Body(pose_rotvecs, angles[TRANS].copy(), estimate.body.betas)


def has_trunk(estimate: BodyEstimate) -> bool:
    """Whether enough of the trunk's keypoints are seen to place the body."""
    return bool((estimate.keypoints[_TRUNK, 2] > TUNING.least_confidence).sum() >= FEWEST_KEYPOINTS)


def seen_trunk(model: BodyModel, estimate: BodyEstimate, body: Body) -> tuple[Riders, Array, Array]:
    """The trunk's visible keypoints: where they ride, their rays and their confidence."""
    which = _TRUNK[estimate.keypoints[_TRUNK, 2] > TUNING.least_confidence]
    joints, offsets = keypoint_riders(model, body.betas)
    rays = rays_of(estimate.camera, estimate.keypoints[which, :2]) if len(which) else np.zeros((0, 2))
    return Riders(joints[which], offsets[which]), rays, estimate.keypoints[which, 2].astype(float)


def _fitted(model: BodyModel, estimate: BodyEstimate, body: Body, last: Array | None) -> Array:
    """The angles of `body` with its root fitted. `last` is the angles of an earlier frame, if there is one."""
    angles = model.angles_of(body)
    rest_joints = model.rest_joints(body.betas)
    riders, rays, confidence = seen_trunk(model, estimate, body)
    if len(rays) < FEWEST_KEYPOINTS:
        if last is None:
            depth_m = TUNING.height_in_view_m * estimate.camera.fy / estimate.camera.height
            angles[ROOT] = _FACING_CAMERA
            angles[TRANS] = 0, TUNING.drop_m, depth_m
        else:
            angles[[ROOT, TRANS]] = last[[ROOT, TRANS]]
        return angles
    turns = _UPRIGHT if last is None else [last[ROOT]]
    rounds = TUNING.first_rounds if last is None else 1
    fits = []
    for turn in turns:
        angles[ROOT] = turn
        angles[TRANS] = 0
        points = place_all(forward(angles, rest_joints), *riders)
        # The first guess is the depth at which the keypoints would spread as widely as they are seen to.
        depth_m = np.sqrt(points[:, :2].var(0).sum() / max(rays.var(0).sum(), 1e-12))
        angles[TRANS] = np.append(rays.mean(0), 1) * depth_m - points.mean(0)
        weight = np.zeros_like(angles)
        weight[ROOT] = 1 / TUNING.lean_sigma_rad
        weight[TRANS] = TUNING.position_weight / depth_m
        terms = image_terms(*riders, rays, confidence * depth_m / TUNING.keypoint_sigma_m, TUNING.robust_sigmas)
        fit = angles
        for _ in range(rounds):  # The prior is to stand upright, whichever way that faces.
            prior = Prior(np.vstack([_upright(fit[ROOT]), angles[1:]]), weight)
            fit, cost = solve(fit, rest_joints, _FREE, prior, terms, TUNING.iterations)
        fits.append((fit, cost))
    return min(fits, key=lambda fit: fit[1])[0]


def _upright(rotvec: Array) -> Array:
    """The nearest orientation that turns about the vertical alone. Facing the camera is half a turn about x."""
    level = rotvec * (1, 0, 1)
    return np.asarray(np.pi * level / max(np.linalg.norm(level), 1e-9))
