"""The steps that the live and the offline refiner both take on one frame."""

import math
from typing import NamedTuple

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.joints import ARMS
from biotuch_body.model.kinematics import TRANS
from biotuch_body.solver.least_squares import solve
from biotuch_body.surface.closing import Closure, close, hand_gap, held
from biotuch_body.surface.patches import Surface
from biotuch_body.surface.thresholds import TOUCHING_M
from biotuch_core.records import HANDS, Array, Body, BodyEstimate, Contact, RefinedBody, Status, Touch

from biotuch_refiner.evidence import Evidence, limits_around
from biotuch_refiner.faults import kept
from biotuch_refiner.hypotheses import (
    CROSSED,
    Hypothesis,
    Trial,
    arms_of,
    correction_of,
    goals_of,
    problem_of,
    try_links,
    with_arms,
)
from biotuch_refiner.tuning import EvidenceTuning, FollowingTuning

_SHORTEST_STEP_S = 1e-3
"""No step counts as shorter than this, so that the drift's sigma is never zero."""


class Outcome(NamedTuple):
    """What became of a frame's contact."""

    status: Status
    touches: tuple[Touch, ...] = ()
    placed: tuple[int, ...] = ()
    """The arms that the contact places, and itself keeps out of the body."""


def without_contact(contact: Contact, is_eased: bool) -> Outcome:
    """The outcome of a frame that is free or unknown. `is_eased` says whether it carries a touch's correction."""
    if contact is Contact.UNKNOWN:
        return Outcome(Status.UNKNOWN)
    return Outcome(Status.EASED if is_eased else Status.FREE)


def result_of(estimate: BodyEstimate, contact: Contact, outcome: Outcome, body: Body, is_eased: bool) -> RefinedBody:
    """A frame's result, which shows `body` unless the estimate has to be kept.

    A frame that cannot be closed still shows the correction of the frames around it, or the wrist would jump.
    """
    if outcome.status is Status.OTHER_PERSON or (outcome.status is Status.OUT_OF_REACH and not is_eased):
        return kept(estimate, contact, outcome.status)
    return RefinedBody(estimate.stamp_ns, body, contact, outcome.status, outcome.touches, estimate.simulated)


def follow(
    surface: Surface, evidence: Evidence, hypothesis: Hypothesis, correction: Array, elapsed_s: float
) -> Closure | None:
    """Close the contact near `correction`, the change of angles that did so `elapsed_s` away, if that is plausible."""
    tuning = evidence.tuning.following
    arms = arms_of(hypothesis)
    problem = unheld = problem_of(evidence, hypothesis)
    start = with_arms(evidence.angles, evidence.angles + correction, arms)
    drift_sigma_rad = tuning.drift_rad_per_root_s * math.sqrt(max(elapsed_s, _SHORTEST_STEP_S))
    problem = problem._replace(prior=held(problem.prior, start, 1 / drift_sigma_rad))
    closure = close(surface, start, problem, goals_of(hypothesis), tuning=evidence.tuning.closing)
    shape, free, prior, terms = unheld
    _, free_cost = solve(closure.angles, shape.joints, free, prior, terms, evidence.tuning.evidence.iterations)
    is_plausible = closure.cost - free_cost < tuning.most_added_cost * len(hypothesis)
    return closure if is_plausible and is_closed(closure, hypothesis, tuning) else None


def carried_over(hypothesis: Hypothesis, correction: Array, before: Evidence, now: Evidence) -> Array:
    """The correction that `now` starts from, given that of a neighbouring frame, `before`.

    Crossed arms keep their pose and not its correction, since their estimate leaps in depth from frame to frame.
    """
    return correction + before.angles - now.angles if hypothesis in CROSSED else correction


def found_again(surface: Surface, evidence: Evidence, hypothesis: Hypothesis) -> Closure | None:
    """Close the contact from a fresh start, after following it has failed."""
    not_worth_resuming = Trial(math.inf, evidence.angles)
    trials = try_links(surface, evidence, None, dict.fromkeys(hypothesis, not_worth_resuming))
    return follow(surface, evidence, hypothesis, correction_of(hypothesis, trials), math.inf)


def fade(away_s: Array, tuning: FollowingTuning) -> Array:
    """The share of a correction that is left `away_s` from the touch."""
    progress = np.minimum(away_s / tuning.ease_s, 1)
    return np.asarray((1 + np.cos(np.pi * progress)) / 2)


def is_closed(closure: Closure, hypothesis: Hypothesis, tuning: FollowingTuning) -> bool:
    """Whether every link touches, with no hand deep in anything."""
    gaps = closure.gaps[: len(hypothesis)]
    return closure.sunk_m < tuning.deepest_m and all(gap is not None and gap.distance_m < TOUCHING_M for gap in gaps)


def corrected(model: BodyModel, body: Body, angles: Array, correction: Array, tuning: EvidenceTuning) -> Body:
    """`body`, whose angles are `angles`, with its arms corrected but no further past a limit. Nothing else changes."""
    if not correction.any():
        return body
    low, high = limits_around(angles, tuning)
    moved = model.body_of(np.clip(angles + correction, low, high), body.betas).pose_rotvecs
    pose_rotvecs = body.pose_rotvecs.copy()
    joints = ARMS.ravel()
    joints = joints[correction[joints].any(1)]
    pose_rotvecs[joints] = moved[joints]
    return Body(pose_rotvecs, body.trans, body.betas)


def touches_of(surface: Surface, evidence: Evidence, hypothesis: Hypothesis, closure: Closure) -> tuple[Touch, ...]:
    """The touches that a closure makes. Hand to hand is a touch of each hand."""
    touches = []
    shift = closure.angles[TRANS] - evidence.angles[TRANS]
    for link, goal, gap in zip(hypothesis, goals_of(hypothesis), closure.gaps, strict=False):
        if gap is not None:
            before = hand_gap(surface, evidence.angles, evidence.shape, link.hand, goal.regions)
            before = before or hand_gap(surface, evidence.angles, evidence.shape, link.hand) or gap
            hands = HANDS if link.family == "hand" else [HANDS[link.hand]]
            touches += [
                Touch(hand, gap.region, gap.point_camera - shift, before.distance_m, gap.distance_m) for hand in hands
            ]
    return tuple(touches)
