"""One touch, offline: what touches what is judged over all its frames, and then followed from where it shows best."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from biotuch_body.surface.patches import Surface
from biotuch_core.records import Array, Doubt

from biotuch_refiner.fit.following import Fit, expected_from
from biotuch_refiner.fit.objective import Aim
from biotuch_refiner.hypotheses import Hypothesis
from biotuch_refiner.moments import Moment
from biotuch_refiner.search.choice import FIRST_REVIEW, closed, doubts_of, likeliest_path, review
from biotuch_refiner.search.trials import Trial


class Start(NamedTuple):
    """What a frame of a touch brings to the fit of the whole clip."""

    hypothesis: Hypothesis
    angles: Array
    """A pose that has each hand on the right side of the skin."""
    doubts: Doubt


def solve_touch(surface: Surface, moments: Sequence[Moment]) -> dict[Moment, Start]:
    """A start for each moment whose contacts a plausible pose closes."""
    tuning = moments[0].tuning
    review_count = min(int(moments[0].seconds_to(moments[-1]) / tuning.offline.review_s) + 1, len(moments))
    spans = np.array_split(np.arange(len(moments)), review_count)
    middles = [int(span[len(span) // 2]) for span in spans]
    reviews = [FIRST_REVIEW]
    for frame in middles:
        reviews.append(review(surface, moments[frame], reviews[-1]))
    del reviews[0]
    path = likeliest_path(reviews, tuning.choice.switch_cost)
    starts: dict[Moment, Start] = {}
    for hypothesis, group in itertools.groupby(range(review_count), path.__getitem__):
        own = list(group)
        trials = {number: reviews[number].trials[hypothesis] for number in own if hypothesis in reviews[number].trials}
        if not trials:
            continue
        best = min(trials, key=lambda number: trials[number].cost)
        forwards = moments[middles[best] : spans[own[-1]][-1] + 1]
        backwards = moments[spans[own[0]][0] : middles[best] + 1][::-1]
        poses = _track(surface, forwards, hypothesis, trials[best])
        poses |= _track(surface, backwards, hypothesis, trials[best])
        for number in own:
            doubts = doubts_of(reviews[number], hypothesis, moments[middles[number]])
            closed_moments = (moments[frame] for frame in spans[number] if moments[frame] in poses)
            starts |= {moment: Start(hypothesis, poses[moment], doubts) for moment in closed_moments}
    return starts


def _track(surface: Surface, moments: Sequence[Moment], hypothesis: Hypothesis, trial: Trial) -> dict[Moment, Array]:
    """Follow the contacts from the first of these moments, in which `trial` was made.

    A frame that comes very soon after one that was closed takes its pose from that.
    """
    poses = {}
    last: Fit | None = None
    aim = Aim(hypothesis, (np.inf, np.inf))
    for moment in moments:
        if last and last.moment.seconds_to(moment) < moment.tuning.offline.carried_s:
            poses[moment], _ = expected_from(last, moment, hypothesis)
        elif fit := closed(surface, moment, aim, last, trial):
            poses[moment], last = fit.closure.angles, fit
    return poses
