"""Trying hypotheses on one frame. A cost is twice a negative log likelihood."""

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from biotuch_body.solver.least_squares import solve
from biotuch_body.solver.terms import join
from biotuch_body.surface.closing import close
from biotuch_body.surface.patches import Posed, Surface
from biotuch_core.records import Array

from biotuch_refiner.expectation import expected_links, open_hands
from biotuch_refiner.fit.objective import Aim, problem_of
from biotuch_refiner.fit.posture_prior import posture_start, recognised
from biotuch_refiner.hypotheses import BOTH_HANDS, Hypothesis, Link, arms_of, goals_of, with_arms
from biotuch_refiner.moments import Moment
from biotuch_refiner.search.candidates import Candidate, approach_terms, candidates
from biotuch_refiner.search.places import place_cost
from biotuch_refiner.tuning import ChoiceTuning


class Trial(NamedTuple):
    """How well a link or a hypothesis fits one frame, and the change of angles that closes it."""

    cost: float
    correction: Array


def try_hypotheses(
    surface: Surface, moment: Moment, arrivals: Array, held: dict[Hypothesis, Trial]
) -> dict[Hypothesis, Trial]:
    """Close the most promising hypotheses, and any `held` from an earlier frame.

    `arrivals` (2,) is how clearly each hand has arrived. Arms that are recognised as a posture are tried only as that.
    """
    expected, tuning = moment.expected, moment.tuning.choice
    if postures := recognised(moment.evidence, expected):
        return {each: _try_posture(surface, moment, each, cost, held.get(each)) for each, cost in postures.items()}
    held_links = {link: trial for each, trial in held.items() if not each.posture for link in each.links}
    trials = _try_links(surface, moment, arrivals, _untried(expected_links(expected), moment) | held_links)
    scored = _scores({link: trial.cost for link, trial in trials.items()}, arrivals, moment)
    if expected.is_binding:
        scored = {hypothesis: min(cost, tuning.worst_labelled_cost) for hypothesis, cost in scored.items()}
    return {hypothesis: Trial(cost, _correction_of(hypothesis, trials)) for hypothesis, cost in scored.items()}


def retried(surface: Surface, moment: Moment, hypothesis: Hypothesis) -> Array:
    """The change of angles that closes a hypothesis from a fresh start, after following it has failed."""
    if hypothesis.posture:
        return posture_start(moment.evidence, hypothesis.posture) - moment.angles
    return _correction_of(hypothesis, _try_links(surface, moment, None, _untried(hypothesis.links, moment)))


def _untried(links: Iterable[Link], moment: Moment) -> dict[Link, Trial]:
    """Links with a trial that is not worth resuming."""
    return dict.fromkeys(links, Trial(math.inf, moment.angles))


def _try_posture(
    surface: Surface, moment: Moment, hypothesis: Hypothesis, match_cost: float, held: Trial | None
) -> Trial:
    """Close all of a posture's links at once."""
    tuning = moment.tuning.postures
    problem = problem_of(moment, Aim(hypothesis, (0.0, 0.0)))
    start = moment.angles + (held.correction if held else retried(surface, moment, hypothesis))
    start = np.where(problem.free.columns >= 0, start, moment.angles)
    closure = close(surface, start, problem, goals_of(hypothesis), tuning.rounds, moment.tuning.closing)
    cost = match_cost + tuning.fit_share * closure.cost
    bounded_cost = tuning.worst_cost * cost / (cost + tuning.worst_cost)
    return Trial(bounded_cost, closure.angles - moment.angles)


def _try_links(surface: Surface, moment: Moment, arrivals: Array | None, held: dict[Link, Trial]) -> dict[Link, Trial]:
    """Close each of the most promising links on its own, and those `held`. Without `arrivals`, just those.

    A cost is what the contact adds to the best fit without it.
    """
    evidence, tuning = moment.evidence, moment.tuning
    free_fit, free_costs = evidence.free_fit
    posed = surface.pose(free_fit, evidence.shape)
    found = _candidates_of(surface, posed, moment)
    rough_costs = {link: candidate.rough_cost for link, candidate in found.items()}
    promising = [] if arrivals is None else _promising(rough_costs, arrivals, moment)
    chosen = list(dict.fromkeys([*held, *promising]))[: max(tuning.choice.most_tried, len(held) + 1)]
    # All the approaches are made first, because closing a link overwrites `posed`.
    approaches = {link: approach_terms(surface, posed, link.hand, found[link], tuning.search) for link in chosen}
    trials = {}
    for link, approach in approaches.items():
        problem = evidence.problem(link.arms)
        if moment.overruling:
            problem = moment.overruling.applied_to(problem)
        if link in held and held[link].cost < tuning.choice.worth_resuming_cost:
            start = with_arms(free_fit, evidence.angles + held[link].correction, link.arms)
        else:
            shape, free, prior, terms = problem
            iterations = tuning.search.approach_iterations
            start, _ = solve(free_fit, shape.joints, free, prior, join(terms, approach), iterations)
        goals = goals_of(Hypothesis((link,)))
        closure = close(surface, start, problem, goals, tuning.choice.rounds, tuning.trying)
        added_cost = max(closure.cost - sum(free_costs[arm] for arm in link.arms), 0.0)
        cost = tuning.choice.fit_share * added_cost + place_cost(surface, evidence, link, closure.gaps[0])
        if moment.overruling:
            cost = max(cost, moment.overruling.added_costs.get(link, 0.0))
        if len(link.arms) > 1:
            cost = min(cost, rough_costs[link] + tuning.choice.tangle_cost)
        trials[link] = Trial(cost, closure.angles - evidence.angles)
    return trials


def _candidates_of(surface: Surface, posed: Posed, moment: Moment) -> dict[Link, Candidate]:
    """The cheapest candidate of each hand on each family, and of each link that a label names."""
    found = {
        Link(hand, family): candidate
        for hand in BOTH_HANDS
        for family, candidate in candidates(surface, posed, moment.evidence, hand).items()
        if (hand, family) != (0, "hand")
    }
    return found | moment.overruling.candidates if moment.overruling else found


def _scores(costs: dict[Link, float], arrivals: Array, moment: Moment) -> dict[Hypothesis, float]:
    """The score of every hypothesis of one of these links, or of one for each hand, besides those of a label."""
    labelled = expected_links(moment.expected) if moment.expected.is_binding else ()
    hands = open_hands(moment.expected)
    separate = [link for link in costs if link.family != "hand" and link.hand in hands]
    choices: list[tuple[Link, ...]] = [(link,) for link in separate]
    choices += [(first, second) for first, second in itertools.permutations(separate, 2) if first.hand < second.hand]
    if hands == BOTH_HANDS:
        choices += [(link,) for link in costs if link.family == "hand"]
    if labelled:
        choices.append(())
    explained = arms_of(Hypothesis(labelled))
    open_arrivals = [arrivals[hand] if hand in hands and hand not in explained else 0.0 for hand in BOTH_HANDS]
    scored = {}
    for chosen in choices:
        links = tuple(sorted((*labelled, *chosen), key=lambda link: link.family == "hand"))
        fit_cost = sum(costs[link] for link in links)
        scored[Hypothesis(links)] = fit_cost + _prior(Hypothesis(chosen), open_arrivals, moment.tuning.choice)
    return scored


def _correction_of(hypothesis: Hypothesis, trials: dict[Link, Trial]) -> Array:
    """The trials' corrections together. Each hand keeps that of its own link."""
    correction = np.zeros_like(trials[hypothesis.links[0]].correction)
    for link in sorted(hypothesis.links, key=lambda link: -len(link.arms)):
        correction = with_arms(correction, trials[link].correction, link.arms)
    return correction


def _prior(hypothesis: Hypothesis, arrivals: list[float], tuning: ChoiceTuning) -> float:
    """How unlikely a hypothesis is before any pose is fitted to it."""
    cost = tuning.second_contact_cost * max(len(hypothesis.links) - 1, 0)
    for link in hypothesis.links:
        arrival = max(arrivals) if link.family == "hand" else arrivals[link.hand]
        cost += getattr(tuning.family_costs, link.family) + tuning.still_hand_cost * (1 - arrival)
    explained = arms_of(hypothesis)
    unexplained = sum(arrivals[hand] for hand in BOTH_HANDS if hand not in explained)
    return cost + tuning.unexplained_arrival_cost * unexplained


def _promising(rough_costs: dict[Link, float], arrivals: Array, moment: Moment) -> list[Link]:
    """The links of the hypotheses that score nearly as well as the best, best first."""
    scored = _scores(rough_costs, arrivals, moment)
    ranked = sorted(scored, key=scored.__getitem__)
    worst_score = min(scored.values(), default=0.0) + moment.tuning.choice.worth_trying_cost
    return [link for hypothesis in ranked if scored[hypothesis] <= worst_score for link in hypothesis.links]
