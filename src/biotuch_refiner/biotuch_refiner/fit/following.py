"""The objective on one frame, with the frame next to it fixed."""

import math
from typing import NamedTuple

import numpy as np
from biotuch_body.model import Shape
from biotuch_body.model.kinematics import forward
from biotuch_body.solver.least_squares import cost, solve
from biotuch_body.surface.closing import Closure, Problem, close, hand_gap, held
from biotuch_body.surface.patches import Surface
from biotuch_body.surface.thresholds import TOUCHING_M
from biotuch_core.records import Array

from biotuch_refiner.expectation import expected_links
from biotuch_refiner.fit.objective import Aim, problem_of, step_into
from biotuch_refiner.hypotheses import FAMILIES, HAND_TO_HAND, NOTHING, Hypothesis, all_goals_of, arms_of, with_arms
from biotuch_refiner.moments import Moment
from biotuch_refiner.tuning import FollowingTuning


class Fit(NamedTuple):
    """A frame's pose, and the contacts that it closes."""

    moment: Moment
    hypothesis: Hypothesis
    closure: Closure


def follow(surface: Surface, moment: Moment, aim: Aim, last: Fit | None, arms_start: Array | None = None) -> Fit | None:
    """Fit a frame from where `last` leads, or None if no plausible pose closes its contacts.

    With `arms_start` the touching arms begin there, and owe nothing to `last`.
    """
    tuning = moment.tuning
    hypothesis = aim.hypothesis
    problem = problem_of(moment, aim)
    start, weight = expected_from(last, moment, hypothesis)
    if arms_start is not None:
        start = with_arms(start, arms_start, arms_of(hypothesis))
        weight = with_arms(weight, np.zeros_like(weight), arms_of(hypothesis))
    prior = held(problem.prior, start, weight)
    if not len(problem.terms):  # The prior's mean is then the answer already, unless it is inside the body.
        start = prior.mean
    start = np.where(problem.free.columns >= 0, start, moment.angles)
    tied = problem._replace(prior=prior)
    closure = close(surface, start, tied, all_goals_of(hypothesis), tuning.following.rounds, tuning.closing)
    fit = Fit(moment, hypothesis, closure)
    return fit if hypothesis == NOTHING or _is_plausible(surface, problem, fit) else None


def _is_plausible(surface: Surface, problem: Problem, fit: Fit) -> bool:
    """Whether the contacts are closed, and cost not much more than the nearest pose without them.

    The cost is not held against a label's contacts, nor against hands that already meet in that pose.
    """
    moment, hypothesis, closure = fit
    tuning = moment.tuning.following
    if not is_closed(closure, hypothesis, tuning):
        return False
    if moment.expected.is_binding and expected_links(moment.expected):
        return True
    shape, free, prior, terms = problem
    closed_cost = cost(closure.angles, forward(closure.angles, shape.joints), free, prior, terms)
    unclosed, unclosed_cost = solve(closure.angles, shape.joints, free, prior, terms, tuning.unclosed_iterations)
    if closed_cost - unclosed_cost < tuning.most_added_cost * len(hypothesis.links):
        return True
    return hypothesis == HAND_TO_HAND and _do_hands_meet(surface, unclosed, shape)


def _do_hands_meet(surface: Surface, angles: Array, shape: Shape) -> bool:
    """Clasped hands are seen inside each other. Parting them may cost much, but they are not out of reach."""
    gap = hand_gap(surface, angles, shape, HAND_TO_HAND.links[0].hand, FAMILIES["hand"])
    return gap is not None and gap.distance_m < TOUCHING_M


def is_closed(closure: Closure, hypothesis: Hypothesis, tuning: FollowingTuning) -> bool:
    """Whether every link touches, with none of the arms that it places deep in anything."""
    gaps = closure.gaps[: len(hypothesis.links)]
    is_clear = all(closure.depths_m[arm] < tuning.deepest_m for arm in arms_of(hypothesis))
    return is_clear and all(gap is not None and gap.distance_m < TOUCHING_M for gap in gaps)


def expected_from(last: Fit | None, moment: Moment, hypothesis: Hypothesis) -> tuple[Array, Array]:
    """The angles that `last` leads to, and one over their sigma.

    A fixed frame is surer than it should be, so its tie is loosened to last about `memory_s` at any frame rate.
    """
    if last is None:
        return moment.angles, np.zeros_like(moment.angles)
    tuning = moment.tuning
    step = step_into(moment, last.moment, hypothesis, tuning.live_motion)
    elapsed_s = last.moment.seconds_to(moment)
    return last.closure.angles + step.expected, step.weight * math.sqrt(min(elapsed_s / tuning.following.memory_s, 1))
