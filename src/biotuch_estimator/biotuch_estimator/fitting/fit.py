"""Fits one person's SMPL-X parameters to their landmarks, frame by frame, without looking ahead."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.joints import FINGER_JOINTS, PARENTS, ROOT, SHOULDERS
from biotuch_body.model.kinematics import TRANS, forward, place_all
from biotuch_body.projection import project, rays_of
from biotuch_body.seen.figure import SEEN_OFFSETS_M, Figure, Figures, figures_of
from biotuch_body.seen.priors import BODY_ROWS, RELAXED, following
from biotuch_body.seen.residuals import sighting_terms
from biotuch_body.seen.stance import hanging_terms
from biotuch_body.solver.least_squares import Prior, Unknowns, solve, unknowns
from biotuch_body.solver.terms import IMAGE, join
from biotuch_core.records import Array, Body, Camera, Sightings
from scipy.spatial.transform import Rotation

from biotuch_estimator.fitting.build import measured_widths
from biotuch_estimator.fitting.in_front import in_front_terms
from biotuch_estimator.fitting.restarts import LIMBS, restarted
from biotuch_estimator.fitting.shape import Constants, ShapeEstimate
from biotuch_estimator.fitting.sightings import Seen, sightings_of, with_face_scaled
from biotuch_estimator.tracking.landmarks import POSE, Landmarks, Pose, Silhouette
from biotuch_estimator.tracking.networks import Crop


@dataclass(frozen=True)
class FitTuning:
    """How much work each frame gets, and how quickly the fit learns and forgets."""

    iterations: int = 2
    """The solver's steps in each of a frame's two stages."""
    lenience: float = 5.0
    """How many times wider the robust loss of the image's terms is in the first stage."""
    first_iterations: int = 25
    """The solver's steps when the pose is found afresh."""
    first_shape_rounds: int = 3
    """How often pose and shape are then fitted in turn."""
    restart_period_frames: int = 6
    """Each limb is tried from other poses once in this many frames."""
    velocity_s: float = 0.4
    """The time constant with which the root's velocity is learnt."""
    relax_s: float = 1.0
    """The time constant with which the fingers of a lost hand relax."""


TUNING = FitTuning()
_SIZED_JOINTS = ~np.isin(PARENTS, FINGER_JOINTS)
"""All joints up to the knuckles."""


@cache
def _unknowns(hands: tuple[bool, ...]) -> Unknowns:
    """The body's angles, and the fingers of each hand that is marked in `hands`."""
    return unknowns([*BODY_ROWS, *FINGER_JOINTS[list(hands)].ravel()])


class BodyFit:
    """One person's pose and shape, each fitted from where the last frame left it."""

    def __init__(self, figures: Figures, height_m: float = 0.0) -> None:
        """`height_m` is the person's, or 0 if it is not known."""
        self._figures = figures
        self._shape = ShapeEstimate(figures, height_m)
        self._angles = RELAXED.mean.copy()
        self._velocity_m_s = np.zeros(3)
        self._frame = 0
        self._had_hands: tuple[bool, ...] = (False, False)

    @property
    def pitch_rad(self) -> float:
        """How far the camera looks down, as far as the frames so far show it."""
        return self._shape.constants.pitch_rad

    @property
    def _figure(self) -> Figure:
        return self._shape.constants.figure

    def step(self, landmarks: Landmarks, camera: Camera, elapsed_s: float | None) -> tuple[Body, Array, Sightings]:
        """The body, its (67,3) keypoints, and the sightings that it was fitted to.

        `elapsed_s` is the time since the last step, or None to find the pose afresh.
        """
        seen = sightings_of(landmarks)
        hands = tuple(hand is not None for hand in landmarks.hands)
        if elapsed_s is None:
            self._start(landmarks, camera, seen, _unknowns(hands))
        else:
            self._follow(camera, seen, hands, elapsed_s)
        body = self._figures.model.body_of(self._angles, self._shape.betas)
        keypoints = self._model_keypoints(seen.keypoints, camera)
        self._frame = self._frame + 1
        self._had_hands = hands
        sightings = with_face_scaled(seen.sightings, self._shape.constants.face_scale)
        if elapsed_s is not None and landmarks.silhouette:
            self._learn_shape(landmarks, camera, seen)
        return body, keypoints, replace(sightings, pitch_rad=self.pitch_rad)

    def _model_keypoints(self, keypoints: Array, camera: Camera) -> Array:
        """The keypoints, moved from where the networks put each to where the body model does."""
        figure = self._figure
        chain = forward(self._angles, figure.rest_joints)
        places = [place_all(chain, figure.joints, figure.offsets - offsets) for offsets in (0.0, SEEN_OFFSETS_M)]
        as_networks_see, as_modelled = project(camera, np.concatenate(places)).reshape(len(places), -1, 2)
        pixels = keypoints[:, :2] + (as_modelled - as_networks_see)[: len(keypoints)]
        confidence = keypoints[:, 2]
        inside = ((pixels >= 0) & (pixels < (camera.width, camera.height))).all(axis=1)
        is_kept = inside & (confidence > 0)
        return np.asarray(np.column_stack([pixels, confidence]) * is_kept[:, None])

    def _start(self, landmarks: Landmarks, camera: Camera, seen: Seen, free: Unknowns) -> None:
        """Find the pose afresh, from a relaxed posture."""
        self._angles = _standing_at(landmarks.pose, camera, self._figure.rest_joints)
        self._velocity_m_s = np.zeros(3)
        for _ in range(TUNING.first_shape_rounds):
            terms = self._terms(camera, seen)
            for limb in LIMBS:
                self._angles = restarted(self._angles, limb, self._figure.rest_joints, terms)
            self._solve(free, RELAXED, terms, TUNING.first_iterations)
            self._learn_shape(landmarks, camera, seen)
        self._solve(free, RELAXED, self._terms(camera, seen), TUNING.first_iterations)

    def _follow(self, camera: Camera, seen: Seen, hands: tuple[bool, ...], elapsed_s: float) -> None:
        """Move the last frame's pose to this frame's sightings."""
        self._angles[TRANS] += self._velocity_m_s * elapsed_s
        expected = self._angles[TRANS].copy()
        terms = self._terms(camera, seen)
        for number, limb in enumerate(LIMBS):
            if self._is_restart_due(number, hands):
                self._angles = restarted(self._angles, limb, self._figure.rest_joints, terms)
        for side, has_hand in enumerate(hands):
            if not has_hand:
                fingers = FINGER_JOINTS[side]
                relaxed_share = -np.expm1(-elapsed_s / TUNING.relax_s)
                self._angles[fingers] += (RELAXED.mean - self._angles)[fingers] * relaxed_share
        # A lenient loss first, so that a hand which has moved far is not taken for an outlier.
        prior = following(self._angles, elapsed_s)
        lenient = terms.copy()
        lenient["robust"][lenient["kind"] == IMAGE] *= TUNING.lenience
        for stage in (lenient, terms):
            self._solve(_unknowns(hands), prior, stage, TUNING.iterations)
        self._velocity_m_s += (self._angles[TRANS] - expected) / max(TUNING.velocity_s, 2 * elapsed_s)

    def _is_restart_due(self, limb_number: int, hands: tuple[bool, ...]) -> bool:
        """Whether to try a limb from other poses. The limbs take turns, and an arm that had no hand gets more."""
        is_own_turn = self._frame % TUNING.restart_period_frames == limb_number
        is_arm = limb_number < len(hands)
        if not is_arm or self._had_hands[limb_number]:
            return is_own_turn
        has_found_hand = hands[limb_number]
        is_arms_turn = self._frame % len(hands) == limb_number
        return is_own_turn or has_found_hand or is_arms_turn

    def _terms(self, camera: Camera, seen: Seen) -> Array:
        sightings, rays = _as_fitted(camera, seen, self._shape.constants)
        figure = self._figure
        chain = forward(self._angles, figure.rest_joints)
        sighted = sighting_terms(figure, self.pitch_rad, chain, sightings, rays)
        in_front = in_front_terms(self._figures.bulk, figure, chain, seen.keypoints, rays)
        return join(sighted, hanging_terms(self.pitch_rad), in_front)

    def _solve(self, free: Unknowns, prior: Prior, terms: Array, iterations: int) -> None:
        self._angles = solve(self._angles, self._figure.rest_joints, free, prior, terms, iterations)[0]

    def _learn_shape(self, landmarks: Landmarks, camera: Camera, seen: Seen) -> None:
        """Add this frame to the estimate of the shape and, if it shows a foot, of the pitch.

        The fingers are left out: they say little of shape, and equations that large would wake BLAS's threads.
        """
        chain = forward(self._angles, self._figure.rest_joints)

        feet_seen, _ = seen.sightings.legs

        def terms_of(constants: Constants) -> Array:
            # Without a foot, a camera that looks down is just like a person who leans.
            pitch_rad = constants.pitch_rad if feet_seen.any() else self.pitch_rad
            terms = sighting_terms(constants.figure, pitch_rad, chain, *_as_fitted(camera, seen, constants))
            return np.asarray(terms[_SIZED_JOINTS[terms["joint"]]])

        widths = []
        if silhouette := landmarks.silhouette:
            widths = measured_widths(self._figures.model, self._angles, self._shape.betas, camera, silhouette)
        self._angles = self._shape.add(self._angles, _unknowns((False, False)), RELAXED, terms_of, widths)


def _as_fitted(camera: Camera, seen: Seen, constants: Constants) -> tuple[Sightings, Array]:
    """The sightings with the face at the model's size, and their rays."""
    sightings = with_face_scaled(seen.sightings, constants.face_scale)
    return sightings, rays_of(camera, sightings.points[:, :2])


def compile_kernels(model: BodyModel) -> None:
    """Fit a made-up frame, so that the first real one does not wait for Numba."""
    points = np.random.default_rng(0).uniform(size=(len(POSE), 3))
    pose = Pose(100 * points, points, np.ones(len(POSE)))
    silhouette = Silhouette(np.zeros((2, 2)), Crop.along(np.zeros(2), 1.0, np.ones(2)), (100, 100))
    landmarks = Landmarks(pose, (None, None), None, silhouette=silhouette)
    BodyFit(figures_of(model)).step(landmarks, Camera.guess(100, 100), None)


def _standing_at(pose: Pose, camera: Camera, rest_joints: Array) -> Array:
    """The relaxed posture, turned and placed as the pose network sees the trunk."""
    shoulders = [POSE["left_shoulder"], POSE["right_shoulder"]]
    hips = [POSE["left_hip"], POSE["right_hip"]]
    spine = (pose.points_m[shoulders] - pose.points_m[hips]).mean(axis=0)
    up = spine * (1, 1, 0) + (0, -1e-6, 0)  # It lies across the view, and is never zero.
    left = pose.points_m[shoulders[0]] - pose.points_m[shoulders[1]]
    turn = Rotation.align_vectors([up, left], [(0, 1, 0), (1, 0, 0)], [np.inf, 1])[0]
    ray = rays_of(camera, pose.points_px[shoulders, :2]).mean(axis=0)
    chest = np.append(ray, 1) * camera.fx / pose.pixels_per_metre
    angles = RELAXED.mean.copy()
    angles[ROOT] = turn.as_rotvec()
    angles[TRANS] = chest - forward(angles, rest_joints).joints[SHOULDERS].mean(axis=0)
    return angles
