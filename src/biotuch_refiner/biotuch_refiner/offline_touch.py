"""One touch, offline: what touches what is judged over all its frames, and then followed from where it shows best."""

import itertools
from collections.abc import Sequence

import numpy as np
from biotuch_body.surface.patches import Surface
from biotuch_core.records import NS_PER_S, Doubt

from biotuch_refiner.fit.following import Fit
from biotuch_refiner.fit.objective import Aim
from biotuch_refiner.hypotheses import Hypothesis
from biotuch_refiner.moments import Moment
from biotuch_refiner.search.choice import FIRST_REVIEW, closed, doubts_of, likeliest_path, review
from biotuch_refiner.search.trials import Trial


def solve_touch(surface: Surface, moments: Sequence[Moment]) -> dict[Moment, tuple[Fit, Doubt]]:
    """Each moment that a plausible pose closes, with that pose and the doubts about its choice."""
    tuning = moments[0].tuning
    duration_s = (moments[-1].estimate.stamp_ns - moments[0].estimate.stamp_ns) / NS_PER_S
    review_count = min(int(duration_s / tuning.offline.review_s) + 1, len(moments))
    spans = np.array_split(np.arange(len(moments)), review_count)
    middles = [int(span[len(span) // 2]) for span in spans]
    reviews = [FIRST_REVIEW]
    for frame in middles:
        reviews.append(review(surface, moments[frame], reviews[-1]))
    del reviews[0]
    path = likeliest_path(reviews, tuning.choice.switch_cost)
    solved = {}
    for hypothesis, group in itertools.groupby(range(review_count), path.__getitem__):
        own = list(group)
        tried = [number for number in own if hypothesis in reviews[number].trials]
        if not tried:
            continue
        best = min(tried, key=lambda number: reviews[number].trials[hypothesis].cost)
        forwards = moments[middles[best] : spans[own[-1]][-1] + 1]
        backwards = moments[spans[own[0]][0] : middles[best] + 1][::-1]
        trial = reviews[best].trials[hypothesis]
        fits = _track(surface, forwards, hypothesis, trial) | _track(surface, backwards, hypothesis, trial)
        for number in own:
            doubts = doubts_of(reviews[number], hypothesis, tuning.doubts)
            solved |= {
                moments[frame]: (fits[moments[frame]], doubts) for frame in spans[number] if moments[frame] in fits
            }
    return solved


def _track(surface: Surface, moments: Sequence[Moment], hypothesis: Hypothesis, trial: Trial) -> dict[Moment, Fit]:
    """Follow the contacts from the first of these moments, in which `trial` was made."""
    fits = {}
    last = None
    aim = Aim(hypothesis, (np.inf, np.inf))
    for moment in moments:
        if fit := closed(surface, moment, aim, last, trial):
            fits[moment] = last = fit
    return fits
