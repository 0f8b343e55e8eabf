"""A simulated pose regressor: the truth, with the kind of error that image-based estimators make.

Its errors drift over about a second. They are largest along the camera ray, at the hands. The sizes are assumptions,
chosen to put the wrist about as far off as the paper reports for Multi-HMR (65 mm).
"""

from dataclasses import dataclass

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.joints import ARMS, FINGER_JOINTS, JOINT, ROOT, WRISTS
from biotuch_body.model.keypoints import keypoint_positions
from biotuch_body.model.kinematics import TRANS, forward
from biotuch_body.model.limits import HIGH, LOW
from biotuch_body.projection import project
from biotuch_body.render.raster import draw_mesh
from biotuch_body.solver.least_squares import Prior, solve, unknowns
from biotuch_body.solver.terms import plane_terms
from biotuch_core.records import KEYPOINT_COUNT, NS_PER_S, Array, Body, BodyEstimate, Camera

from biotuch_sim.script import Span


@dataclass(frozen=True)
class MistakeTuning:
    """Each sigma is the standard deviation of an error, unless it says otherwise."""

    wrist_sigma_m: tuple[float, float, float] = (0.016, 0.016, 0.06)
    """Of a wrist: in the two directions across the camera's ray, and along it."""
    wrist_bias_m: float = -0.025
    """A wrist's mean error along the ray. Regressors leave hands floating in front of what they touch."""
    trans_sigma_m: tuple[float, float, float] = (0.005, 0.005, 0.03)
    """Of the whole body's place, in the camera's axes."""
    trunk_sigma_rad: float = 0.015
    """Of each angle of the trunk, the legs and the head."""
    arm_sigma_rad: float = 0.07
    """Of each angle of the arms."""
    finger_sigma_rad: float = 0.1
    """Of each angle of the fingers."""
    beta_sigma: float = 0.2
    """Of each shape coefficient. This error does not drift."""
    keypoint_sigma_m: float = 0.005
    """Of a keypoint, measured at the body."""
    drift_hz: Span = (0.03, 0.4)
    """The frequencies of the sinusoids that a drifting error is the sum of."""
    drift_waves: int = 6
    """How many of them there are."""
    jitter: float = 0.06
    """Noise from frame to frame, as a share of each drifting error."""
    hidden_behind_m: float = 0.12
    """A keypoint that is this far behind the nearest surface is not seen."""
    seen_confidence: Span = (0.7, 0.95)
    """The confidence of a keypoint that is seen."""
    reach_sigma_m: float = 0.01
    """How closely the arms are made to bring the wrists to their wrong places."""
    reach_prior_sigma_rad: float = 0.2
    """How freely the arms turn to do that."""
    reach_iterations: int = 20
    """The most steps that the solver takes for it."""


TUNING = MistakeTuning()
_ARM_ROWS = unknowns(ARMS.ravel())


class _Drift:
    """Smooth random curves of unit variance, with a little jitter."""

    def __init__(self, random: np.random.Generator, shape: tuple[int, ...]) -> None:
        self._random = random
        self._hz = random.uniform(*TUNING.drift_hz, (TUNING.drift_waves, *shape))
        self._phases = random.uniform(0, 2 * np.pi, (TUNING.drift_waves, *shape))

    def at(self, time_s: float) -> Array:
        slow = np.sin(2 * np.pi * self._hz * time_s + self._phases).sum(axis=0) * np.sqrt(2 / len(self._hz))
        return np.asarray(slow + TUNING.jitter * self._random.standard_normal(slow.shape))


class SimulatedEstimator:
    """Turns true bodies into estimates. The same seed and the same calls give the same errors."""

    def __init__(self, model: BodyModel, camera: Camera, seed: int) -> None:
        self._model, self._camera = model, camera
        self._random = random = np.random.default_rng([seed, *b"mistakes"])
        self._angles = _Drift(random, (TRANS + 1, 3))
        self._wrists = _Drift(random, (len(WRISTS), 3))
        self._keypoints = _Drift(random, (KEYPOINT_COUNT, 2))
        self._beta_errors = random.normal(0, TUNING.beta_sigma, model.beta_count)
        self._sigmas = np.zeros((TRANS + 1, 3))
        self._sigmas[ROOT : JOINT["jaw"]] = TUNING.trunk_sigma_rad
        self._sigmas[TRANS] = TUNING.trans_sigma_m
        self._sigmas[ARMS] = TUNING.arm_sigma_rad
        self._sigmas[FINGER_JOINTS] = TUNING.finger_sigma_rad

    def estimate(self, stamp_ns: int, truth: Body) -> BodyEstimate:
        time_s = stamp_ns / NS_PER_S
        body, keypoints = self._body(time_s, truth), self._seen_keypoints(time_s, truth)
        return BodyEstimate(stamp_ns, body, self._camera, keypoints, body_model=self._model.hash, simulated=True)

    def _body(self, time_s: float, truth: Body) -> Body:
        """The truth with errors in every angle, and then with the arms bent to put the wrists in wrong places."""
        betas = truth.betas + self._beta_errors[: len(truth.betas)]
        rest_joints, true_angles = self._model.rest_joints(betas), self._model.angles_of(truth)
        angles = np.clip(true_angles + self._sigmas * self._angles.at(time_s), LOW, HIGH)
        wrists = forward(true_angles, rest_joints).joints[WRISTS] + (angles - true_angles)[TRANS]
        errors = np.array(TUNING.wrist_sigma_m) * self._wrists.at(time_s)
        rays = wrists / np.linalg.norm(wrists, axis=1, keepdims=True)
        targets = wrists + errors * (1, 1, 0) + rays * (errors[:, 2:] + TUNING.wrist_bias_m)
        axes = np.stack([np.eye(3)] * len(WRISTS))
        terms = plane_terms(WRISTS[:, None], 0.0, targets[:, None], axes, 1 / TUNING.reach_sigma_m)
        prior = Prior(angles, np.full_like(angles, 1 / TUNING.reach_prior_sigma_rad))
        reached = solve(angles, rest_joints, _ARM_ROWS, prior, terms, TUNING.reach_iterations)[0]
        return self._model.body_of(reached, betas)

    def _seen_keypoints(self, time_s: float, truth: Body) -> Array:
        """The keypoints with noise. Those outside the image or well behind something are absent."""
        camera, points = self._camera, keypoint_positions(self._model, truth)
        canvas = np.zeros((camera.height, camera.width, 3), np.uint8)
        depth = draw_mesh(canvas, camera, self._model.vertices(truth), self._model.faces, (0, 0, 0))
        pixels = project(camera, points)
        nearest = np.clip(np.rint(pixels).astype(int), 0, (camera.width - 1, camera.height - 1))
        inside = np.abs(pixels - nearest).max(axis=1) < 1
        seen = inside & (points[:, 2] < depth[nearest[:, 1], nearest[:, 0]] + TUNING.hidden_behind_m)
        noise = (self._keypoints.at(time_s) + self._random.standard_normal(pixels.shape)) / np.sqrt(2)
        pixels += noise * TUNING.keypoint_sigma_m * camera.fx / points[:, 2:]
        confidences = self._random.uniform(*TUNING.seen_confidence, len(pixels))
        return np.asarray(np.column_stack([pixels, confidences]) * seen[:, None])
