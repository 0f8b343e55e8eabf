"""What the estimate, the keypoints and anatomy say about the arms, as residuals for the solver.

    angles      r = (angle - estimated angle) / sigma
    places      r = d . (p - estimated p) / sigma_d      of elbow and wrist; d runs across the camera ray, or along it
    facing      r = (estimated axis i) . (axis i + 1) / sigma      of the hand, which estimators see better than the arm
    ease        r = angle / sigma      of the elbow's sideways play and the wrist's bend
    keypoints   r = (projected p - seen p + offset) / sigma

Keypoints and depths are robust; places across the ray are too, where keypoints can overrule them. The offset is what
the face, shoulders and hips show: how far each is seen from where the estimate puts it. Only the arms may move, so a
hand belongs where it is seen relative to those. The offset's own error is shared by all keypoints, so the solver may
shift the whole body a little; that shift is never kept.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from biotuch_body.model import Shape
from biotuch_body.model.joints import ARMS, ELBOWS, FINGER_JOINTS, WRISTS
from biotuch_body.model.keypoints import HAND_KEYPOINTS, KEYPOINT, Riders
from biotuch_body.model.kinematics import TRANS, Chain, forward, place_all
from biotuch_body.projection import rays_of
from biotuch_body.solver.least_squares import Prior, Unknowns, solve, unknowns
from biotuch_body.solver.terms import IMAGE, image_terms, join, plane_terms
from biotuch_body.surface.closing import Problem
from biotuch_core.records import HANDS, Array, BodyEstimate

from biotuch_refiner.hypotheses import BOTH_HANDS, with_arms
from biotuch_refiner.settings import RefinerSettings
from biotuch_refiner.tuning import EvidenceTuning, RefinerTuning

_ANCHORS = np.array(
    [KEYPOINT["nose"], *(KEYPOINT[f"{side}_{name}"] for side in HANDS for name in ("eye", "ear", "shoulder", "hip"))]
)
"""The keypoints that show the offset. The neck and pelvis are left out, since detectors place them differently."""
_ON_ARMS = np.hstack([[[KEYPOINT[f"{side}_elbow"], KEYPOINT[f"{side}_wrist"]] for side in HANDS], HAND_KEYPOINTS])
"""(2, 23): each arm's keypoints."""
_WRIST_KEYPOINTS = _ON_ARMS[:, 1]
_PLACED = np.stack([ELBOWS, WRISTS], 1)[..., None]
_NEXT_AXIS = np.roll(np.eye(3), 1, 0)
_HAND_SETS: list[tuple[int, ...]] = [(0,), (1,), BOTH_HANDS]


class Anatomy(NamedTuple):
    """The part of the problem that is the same in every frame."""

    free: dict[tuple[int, ...], Unknowns]
    """The unknowns for each set of arms that may move."""
    prior_share: Array
    """(56, 3): the share of each estimated angle that is left once it is weighed against ease, which wants zero."""
    prior_weight: Array


@cache
def anatomy_of(tuning: EvidenceTuning) -> Anatomy:
    """The unknowns and priors that a tuning gives. They are cached, so callers must not write to the arrays."""
    free = {hands: unknowns([*ARMS[list(hands)].ravel(), TRANS]) for hands in _HAND_SETS}
    estimate_precision = np.full((TRANS + 1, 3), tuning.angle_sigma_rad**-2)
    estimate_precision[FINGER_JOINTS] = tuning.finger_sigma_rad**-2
    estimate_precision[TRANS] = np.power(tuning.shift_sigmas_m, -2)
    ease_precision = np.zeros((TRANS + 1, 3))
    ease_precision[ELBOWS, 2] = tuning.elbow_play_sigma_rad**-2
    ease_precision[WRISTS, 1:] = tuning.wrist_bend_sigma_rad**-2
    precision = estimate_precision + ease_precision
    return Anatomy(free, estimate_precision / precision, np.sqrt(precision))


@dataclass(frozen=True)
class Evidence:
    """What one frame says about the arms. Whatever is given for each hand has the left first."""

    angles: Array
    shape: Shape
    riders: Riders
    chain: Chain
    terms: list[Array]
    """The residuals of each arm."""
    view_axes: Array
    """(2, 3, 3): at each wrist, two rows across the camera ray, then the ray."""
    depth_sigma_m: float
    seen: Array
    """(2,): the confidence in each hand or its wrist, or NaN if the frame has no keypoints."""
    fingers_seen: Array
    """(2,): the confidence in each hand alone, or NaN if the frame has no keypoints of either."""
    is_other_person: bool
    is_sighted: bool
    """Whether the estimate is our own, which has no idea of where a hidden hand is."""
    tuning: RefinerTuning
    """The tuning that it was gathered with, which every later step on this frame uses too."""

    def is_seen(self, hand: int) -> bool:
        return bool(self.seen[hand] > self.tuning.evidence.seen_confidence)

    def problem(self, hands: tuple[int, ...], trusts_depth: bool = True) -> Problem:
        """What is asked of these arms, besides contact. A posture knows depth and facing better than the estimate."""
        anatomy = anatomy_of(self.tuning.evidence)
        prior = Prior(self.angles * anatomy.prior_share, anatomy.prior_weight)
        terms = join(*(self.terms[hand] for hand in hands))
        if not trusts_depth:
            trust = self.tuning.evidence
            places = place_terms(self.chain, self.view_axes, trust.posture_depth_sigma_m, True, trust)
            terms = join(terms.compress(terms["kind"] == IMAGE), places[list(hands)].ravel())
        return Problem(self.shape, anatomy.free[hands], prior, terms)

    @cached_property
    def free_fit(self) -> tuple[Array, list[float]]:
        """The angles that the evidence alone gives, with no thought of contact, and each arm's cost."""
        angles, costs = self.angles, []
        for hand in BOTH_HANDS:
            fitted, cost = self._fit_arm(hand)
            angles = with_arms(angles, fitted, (hand,))
            costs.append(cost)
        return angles, costs

    def _fit_arm(self, hand: int) -> tuple[Array, float]:
        """An estimate that is far out takes the keypoints for outliers, so a poor fit is tried again from those."""
        tuning = self.tuning.evidence
        shape, free, prior, terms = self.problem((hand,))
        fit = solve(self.angles, shape.joints, free, prior, terms, tuning.iterations)
        if fit[1] <= tuning.poor_cost:
            return fit
        keypoints = terms.compress(terms["kind"] == IMAGE)
        keypoints["robust"] = 0.0
        start, _ = solve(self.angles, shape.joints, free, prior, keypoints, tuning.iterations)
        rival = solve(start, shape.joints, free, prior, terms, tuning.iterations)
        return rival if rival[1] < fit[1] else fit

    @cached_property
    def free_chain(self) -> Chain:
        return forward(self.free_fit[0], self.shape.joints)


def gather(
    estimate: BodyEstimate,
    angles: Array,
    shape: Shape,
    riders: Riders,
    settings: RefinerSettings,
    tuning: RefinerTuning,
) -> Evidence:
    """The evidence of `estimate`, whose smoothed pose is `angles`."""
    trust = tuning.evidence
    chain = forward(angles, shape.joints)
    depth_sigma_m = min(estimate.depth_sigma_m or settings.depth_sigma_m, trust.largest_depth_sigma_m)
    view_axes = view_axes_at(chain.joints[WRISTS])
    pixels, confidence = _usable(estimate.keypoints, trust)
    points = place_all(chain, *riders)
    has_keypoints = bool(confidence[_ANCHORS].any() and points[:, 2].min() > 0)
    seen, fingers_seen = _sight_of_hands(confidence) if has_keypoints else np.full((2, 2), np.nan)
    places = place_terms(chain, view_axes, depth_sigma_m, has_keypoints, trust)
    terms = [join(*pair) for pair in zip(places, facing_terms(chain, trust), strict=True)]
    for hand in np.flatnonzero(seen < trust.seen_confidence):
        terms[hand]["weight"] *= trust.guess_trust
    is_other = False
    if has_keypoints:
        rays = rays_of(estimate.camera, pixels)
        seen_terms, is_other = _keypoint_terms(points, riders, rays, confidence, settings.keypoint_sigma_m, trust)
        terms = [join(*pair) for pair in zip(terms, seen_terms, strict=True)]
    is_sighted = estimate.sightings is not None
    return Evidence(
        angles, shape, riders, chain, terms, view_axes, depth_sigma_m, seen, fingers_seen, is_other, is_sighted, tuning
    )


def _sight_of_hands(confidence: Array) -> Array:
    """(2, 2): `Evidence.seen`, and then `Evidence.fingers_seen`."""
    fingers = confidence[HAND_KEYPOINTS].mean(1)
    return np.array([np.maximum(fingers, confidence[_WRIST_KEYPOINTS]), fingers if fingers.any() else [np.nan] * 2])


def _keypoint_terms(
    points: Array, riders: Riders, rays: Array, confidence: Array, sigma_m: float, trust: EvidenceTuning
) -> tuple[list[Array], bool]:
    """Each arm's terms, and whether the keypoints are someone else's. `points` are where the estimate has them."""
    depth_m = points[:, 2:]
    weights_per_m = confidence**trust.confidence_power / sigma_m
    seen_m = rays * depth_m
    offsets_m = _offset_field(points, seen_m - points[:, :2], weights_per_m, trust)
    wanted_m = seen_m - offsets_m
    wanted_rays = wanted_m / depth_m
    weights = weights_per_m * depth_m[:, 0]
    terms = [
        image_terms(riders.joints[on], riders.offsets[on], wanted_rays[on], weights[on], trust.robust_sigmas)
        for on in _ON_ARMS
    ]
    return terms, _is_other_person(offsets_m, wanted_m - points[:, :2], confidence, trust)


def _usable(keypoints: Array, tuning: EvidenceTuning) -> tuple[Array, Array]:
    """The keypoints' pixels, and their confidence from 0 to 1. One that is faint or not finite has none."""
    is_finite = np.isfinite(keypoints).all(1, keepdims=True)
    keypoints = np.where(is_finite, keypoints, 0.0)
    stated = keypoints[:, 2]
    return keypoints[:, :2], np.minimum(stated, 1.0) * (stated > tuning.least_confidence)


def place_terms(
    chain: Chain, view_axes: Array, depth_sigma_m: float, has_keypoints: bool, tuning: EvidenceTuning
) -> Array:
    """(2, 6) terms: each elbow and wrist stays where `chain` has it, tightly across the ray and loosely along it."""
    elbow_m = tuning.elbow_across_sigma_m, tuning.elbow_across_sigma_m, tuning.elbow_depth_share * depth_sigma_m
    wrist_m = tuning.wrist_across_sigma_m, tuning.wrist_across_sigma_m, depth_sigma_m
    weights = 1 / np.array([elbow_m, wrist_m])
    directions = view_axes[:, None].repeat(2, 1)
    robust_across = tuning.robust_sigmas if has_keypoints else 0.0
    robust = robust_across, robust_across, tuning.depth_robust_sigmas
    return plane_terms(_PLACED, 0.0, chain.joints[_PLACED], directions, weights, robust=robust).reshape(2, -1)


def facing_terms(chain: Chain, tuning: EvidenceTuning) -> Array:
    """(2, 3) terms: each hand faces the way that `chain` has it."""
    wrists = WRISTS[:, None]
    axes = chain.glob_rotmats[WRISTS].transpose(0, 2, 1)
    return plane_terms(wrists, _NEXT_AXIS, 0.0, axes, 1 / tuning.facing_sigma_rad, anchor_joints=wrists).reshape(2, -1)


def view_axes_at(points: Array) -> Array:
    """(N, 3, 3): at each point, two unit vectors across the camera ray, and then one along it."""
    axes = np.empty((len(points), 3, 3))
    for index, (x, y, z) in enumerate(points.tolist()):
        x, y, z = (x, y, z) if z > 0 else (0.0, 0.0, 1.0)
        axes[index] = (z, 0, -x), (-x * y, x * x + z * z, -y * z), (x, y, z)
    return np.asarray(axes / np.sqrt((axes * axes).sum(2, keepdims=True)))


def _offset_field(points: Array, offsets_m: Array, weights: Array, tuning: EvidenceTuning) -> Array:
    """(67, 2): the anchors' offsets carried to every keypoint, by Gaussian process regression."""
    apart = points[:, None] - points[_ANCHORS]
    squared_apart = np.einsum("kax,kax->ka", apart, apart)
    nearness = np.exp(squared_apart / (-2 * tuning.local_offset_reach_m**2))
    covariance = tuning.offset_sigma_m**2 + tuning.local_offset_sigma_m**2 * nearness
    noise = stated_noise = 1 / (weights[_ANCHORS] ** 2 + 1e-9)
    for _ in range(2):  # The second pass doubts the anchors that the first could not explain.
        shares = np.linalg.solve(covariance[_ANCHORS] + np.diag(noise), offsets_m[_ANCHORS])
        noise = stated_noise * (1 + noise * (shares**2).sum(1))
    return np.asarray(covariance @ shares)


def _is_other_person(offsets_m: Array, left_over_m: Array, confidence: Array, tuning: EvidenceTuning) -> bool:
    """Whether the keypoints stand somewhere else, or hold an arm quite differently."""
    if np.hypot(*offsets_m[KEYPOINT["neck"]]) > tuning.other_person_m:
        return True
    is_sure = confidence > tuning.sure_confidence
    is_far = is_sure & (np.hypot(*left_over_m.T) > tuning.other_person_m)
    # An arm is held differently if most of its sure keypoints are far off, and more than one is.
    tolerated_counts = np.maximum(is_sure[_ON_ARMS].sum(1) / 2, 1)
    return bool((is_far[_ON_ARMS].sum(1) > tolerated_counts).any())
