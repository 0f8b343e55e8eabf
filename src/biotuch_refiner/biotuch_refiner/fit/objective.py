"""The one objective: all that is asked of a frame, and of its step from the frame before.

Contact and non-penetration are added by `biotuch_body/surface/closing.py`, since they need the skin.

                   with our estimator's sightings              with any other estimate
    unknowns       the whole body and the fingers              arms and fingers
    what is seen   the sightings (`biotuch_body/seen/`)        a touching arm's `evidence.py`
    anatomy        a relaxed posture, gravity, joint limits    the estimate's angles, ease, joint limits
    the floor      `feet.py`
    the posture    `posture_prior.py`                          the same
    time           r = (step of angle - expected step) / sigma, for both

An arm of another estimate that touches nothing is held to that estimate, ever more firmly away from a touch. That
eases its correction in and out.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from biotuch_body.model.joints import ARMS, COLLARS, FINGER_JOINTS, JOINT, ROOT
from biotuch_body.model.kinematics import TRANS
from biotuch_body.model.limits import HIGH, LOW
from biotuch_body.projection import rays_of
from biotuch_body.seen.priors import BODY_ROWS, RELAXED, speeds_of
from biotuch_body.seen.residuals import sighting_terms
from biotuch_body.seen.stance import hanging_terms
from biotuch_body.solver.least_squares import Prior, Unknowns, unknowns
from biotuch_body.solver.terms import IMAGE, join, plane_terms
from biotuch_body.surface.closing import Problem
from biotuch_core.records import Array

from biotuch_refiner.fit.feet import feet_terms
from biotuch_refiner.fit.posture_prior import is_crossed, posture_collars, posture_terms
from biotuch_refiner.hypotheses import BOTH_HANDS, HAND_TO_HAND, Hypothesis, arms_of
from biotuch_refiner.moments import Moment, hidden_hands
from biotuch_refiner.tuning import MotionTuning, PostureTuning

ARM_ROWS = np.hstack([ARMS, FINGER_JOINTS])
"""(2, 18): the joints of each arm that may move in any estimate."""
_WHOLE_BODY = unknowns([*BODY_ROWS, *FINGER_JOINTS.ravel()])
_ARMS_AND_SHIFT = unknowns([*ARM_ROWS.ravel(), TRANS])
_UPPER_BACK = [JOINT["spine2"], JOINT["spine3"]]
_IS_FINGER = np.isin(np.arange(TRANS), FINGER_JOINTS)
_SHORTEST_STEP_S = 1e-3
"""No step counts as shorter than this, so that its sigma is never zero."""


class Aim(NamedTuple):
    """What a frame is fitted for."""

    hypothesis: Hypothesis
    away_s: tuple[float, ...]
    """Each arm's time from the nearest frame in which a touch places it."""


class Step(NamedTuple):
    """How the angles are expected to change into a frame."""

    expected: Array
    weight: Array
    """(56, 3): one over its sigma."""


def problem_of(moment: Moment, aim: Aim) -> Problem:
    """What is asked of one frame, besides contact and time."""
    problem = _sighted_problem(moment, aim.hypothesis) if moment.is_sighted else _estimated_problem(moment, aim)
    if aim.hypothesis.posture:
        return problem._replace(terms=join(problem.terms, posture_terms(moment.evidence, aim.hypothesis.posture)))
    return moment.overruling.applied_to(problem) if moment.overruling and aim.hypothesis.links else problem


def step_into(moment: Moment, last: Moment, hypothesis: Hypothesis, tuning: MotionTuning) -> Step:
    """The step from `last`, which may also be a later frame. Each joint is expected to follow its estimate, in part."""
    elapsed_s = max(last.seconds_to(moment), _SHORTEST_STEP_S)
    expected = moment.angles - last.angles
    if moment.is_sighted:
        weight = tuning.sighted_stiffness / (speeds_of(moment.angles) * elapsed_s)
        expected[ROOT + 1 : TRANS] *= tuning.sighted_share
    else:
        weight = np.full_like(expected, 1 / (tuning.drift_rad_per_s * elapsed_s))
    if hypothesis.posture:  # The estimate of such arms leaps in depth from frame to frame.
        expected[ARM_ROWS] *= tuning.posture_share
    return Step(expected, weight)


def _sighted_problem(moment: Moment, hypothesis: Hypothesis) -> Problem:
    sightings = moment.estimate.sightings
    assert sightings is not None
    rays = rays_of(moment.estimate.camera, sightings.points[:, :2])
    terms = [
        sighting_terms(moment.person.figure, moment.pitch_rad, moment.chain, sightings, rays),
        hanging_terms(moment.pitch_rad),
        feet_terms(moment.plants, moment.pitch_rad, moment.tuning.feet),
    ]
    if hypothesis == HAND_TO_HAND:
        terms.append(_abreast_terms(moment))
    mean = RELAXED.mean.copy()
    hidden_fingers = FINGER_JOINTS[hidden_hands(moment.estimate)]
    mean[hidden_fingers] = moment.angles[hidden_fingers]
    if hypothesis.posture:
        mean[COLLARS] = posture_collars(hypothesis.posture)
    problem = Problem(moment.person.shape, _WHOLE_BODY, Prior(mean, RELAXED.weight), join(*terms))
    if hypothesis.posture and is_crossed(hypothesis.posture):
        _allow_for_crossed_arms(problem, moment.tuning.postures)
    return problem


def _allow_for_crossed_arms(problem: Problem, tuning: PostureTuning) -> None:
    """Round the back and doubt the fingers, in place."""
    problem.prior.mean[_UPPER_BACK, 0] = tuning.hunch_rad
    terms = problem.terms
    terms["weight"][_IS_FINGER[terms["joint"]] & (terms["kind"] == IMAGE)] *= tuning.gripping_finger_trust


def _abreast_terms(moment: Moment) -> Array:
    """Hands that hold each other have their elbows, and their wrists, about equally far in front of the chest."""
    forward = moment.chain.glob_rotmats[JOINT["spine3"]][:, 2]
    left, right = ARMS[:, 1:]
    tuning = moment.tuning.postures
    weight = 1 / tuning.abreast_sigma_m
    return plane_terms(left, 0.0, 0.0, [forward] * 2, weight, anchor_joints=right, robust=tuning.abreast_robust_sigmas)


def _estimated_problem(moment: Moment, aim: Aim) -> Problem:
    tuning = moment.tuning.following
    placed = arms_of(aim.hypothesis)
    prior = Prior(moment.angles.copy(), np.full_like(moment.angles, 1 / tuning.held_sigma_rad))
    terms = join()
    if placed:
        touching = moment.evidence.problem(placed, trusts_depth=not aim.hypothesis.posture)
        rows = [*ARM_ROWS[list(placed)].ravel(), TRANS]
        prior.mean[rows], prior.weight[rows] = touching.prior.mean[rows], touching.prior.weight[rows]
        terms = touching.terms
    for arm in set(BOTH_HANDS).difference(placed):
        progress = min(aim.away_s[arm] / tuning.ease_s, 1.0)
        eased_sigma_rad = tuning.loose_sigma_rad * math.pow(tuning.held_sigma_rad / tuning.loose_sigma_rad, progress)
        prior.weight[ARM_ROWS[arm]] = 1 / eased_sigma_rad
    return Problem(moment.person.shape, widened(_ARMS_AND_SHIFT, moment.angles, placed), prior, terms)


@cache
def arm_unknowns(arms: tuple[int, ...]) -> Unknowns:
    """These arms and their fingers."""
    return unknowns(ARM_ROWS[list(arms)].ravel())


def widened(free: Unknowns, angles: Array, placed: tuple[int, ...]) -> Unknowns:
    """`free`, with room for an estimate that is past a limit. Only an arm that a touch places is brought within it."""
    low, high = np.minimum(LOW, angles), np.maximum(HIGH, angles)
    for arm in placed:
        low[ARMS[arm]], high[ARMS[arm]] = LOW[ARMS[arm]], HIGH[ARMS[arm]]
    is_free = free.columns >= 0
    return free._replace(low=low[is_free], high=high[is_free])
