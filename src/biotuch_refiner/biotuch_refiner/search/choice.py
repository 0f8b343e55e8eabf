"""The likeliest account of one touch, by Viterbi's algorithm over the frames in which hypotheses were tried.

Live, the account so far is taken after each review. Offline, the reviews are traced back from the last.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from biotuch_body.surface.patches import Surface
from biotuch_core.records import Array, Doubt

from biotuch_refiner.expectation import agrees
from biotuch_refiner.fit.following import Fit, follow
from biotuch_refiner.fit.objective import Aim
from biotuch_refiner.hypotheses import HAND_TO_HAND, NOTHING, Hypothesis
from biotuch_refiner.moments import Moment
from biotuch_refiner.search.arrival import arrivals
from biotuch_refiner.search.trials import Trial, retried, try_hypotheses


class Review(NamedTuple):
    """The hypotheses that were tried in one frame, and what they come to over the touch so far."""

    trials: dict[Hypothesis, Trial]
    totals: dict[Hypothesis, float]
    """The cost of the best account that ends in each."""
    untried_total: float
    """The same for any hypothesis that has never been tried."""

    def total(self, hypothesis: Hypothesis) -> float:
        return self.totals.get(hypothesis, self.untried_total)

    @property
    def best(self) -> Hypothesis:
        return min(self.totals, key=self.totals.__getitem__)


FIRST_REVIEW = Review({}, {NOTHING: 0.0}, 0.0)
"""What stands before a touch's first review."""


def review(surface: Surface, moment: Moment, last: Review, correction: Array | None = None) -> Review:
    """Try the promising hypotheses, and the best so far again, from `correction` or else its last trial's."""
    assert moment.episode is not None
    tuning = moment.tuning.choice
    held = {}
    if trial := last.trials.get(last.best):
        held[last.best] = trial if correction is None else trial._replace(correction=correction)
    arrived = arrivals(moment.chain, moment.episode.wrists_before, moment.tuning.arrival)
    trials = try_hypotheses(surface, moment, arrived, held)
    costs = {each: min(trial.cost, tuning.worst_cost) + _prompt_cost(each, moment) for each, trial in trials.items()}
    untried_cost = min(min(costs.values(), default=math.inf) + tuning.untried_cost, tuning.worst_cost)
    costs[NOTHING] = tuning.implausible_cost + _prompt_cost(NOTHING, moment)
    by_switching = last.total(last.best) + tuning.switch_cost
    totals = {
        hypothesis: min(last.total(hypothesis), by_switching) + costs.get(hypothesis, untried_cost)
        for hypothesis in [*last.totals, *trials]
    }
    return Review(trials, totals, min(last.untried_total, by_switching) + untried_cost)


def likeliest_path(reviews: Sequence[Review], switch_cost: float) -> list[Hypothesis]:
    """Each review's hypothesis, in the best account of the whole touch."""
    path = [reviews[-1].best]
    for earlier in reversed(reviews[:-1]):
        stays = earlier.total(path[-1]) <= earlier.total(earlier.best) + switch_cost
        path.append(path[-1] if stays else earlier.best)
    return path[::-1]


def closed(surface: Surface, moment: Moment, aim: Aim, last: Fit | None, trial: Trial | None) -> Fit | None:
    """Close the aim's contacts: from `last` if that had them too, or else from `trial`, or else from a fresh start."""
    fit = None
    if last and last.hypothesis == aim.hypothesis:
        fit = follow(surface, moment, aim, last)
    elif trial:
        fit = follow(surface, moment, aim, last, moment.angles + trial.correction)
    return fit or follow(surface, moment, aim, last, moment.angles + retried(surface, moment, aim.hypothesis))


def doubts_of(review: Review, hypothesis: Hypothesis, moment: Moment) -> Doubt:
    """What a review has against a hypothesis: the cost of closing it, and its nearest rival."""
    tuning = moment.tuning.doubts
    trial = review.trials.get(hypothesis)
    if trial is None:
        return Doubt.RIVAL
    apart_cost = tuning.apart_hands_cost if hypothesis == HAND_TO_HAND else tuning.apart_cost
    is_apart = trial.cost > apart_cost and not hypothesis.posture  # A posture is recognised by its places.
    doubts = Doubt.APART if is_apart else Doubt.NONE
    costs = {each: other.cost + _prompt_cost(each, moment) for each, other in review.trials.items()}
    rival_costs = [cost for rival, cost in costs.items() if _contradicts(rival, hypothesis)]
    if min(rival_costs, default=math.inf) < costs[hypothesis] + tuning.rival_cost:
        doubts |= Doubt.RIVAL
    return doubts


def _prompt_cost(hypothesis: Hypothesis, moment: Moment) -> float:
    return 0.0 if agrees(hypothesis, moment.expected) else moment.tuning.choice.unprompted_cost


def _contradicts(rival: Hypothesis, hypothesis: Hypothesis) -> bool:
    """Whether a rival does without one of the hypothesis's links. One that only adds a link does not."""
    return not set(hypothesis.links) <= set(rival.links)
