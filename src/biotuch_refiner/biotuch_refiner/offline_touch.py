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


class _Track(NamedTuple):
    """One hypothesis, followed through a stretch of a touch."""

    hypothesis: Hypothesis
    poses: dict[Moment, Array]
    """Of the moments in which it closes."""
    mean_cost: float
    """Of its fits, raised for the frames in which it does not close."""


_Tried = dict[Moment, dict[Hypothesis, Trial]]
"""The trials of each moment that was reviewed."""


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
        stretch = moments[spans[own[0]][0] : spans[own[-1]][-1] + 1]
        tried = {moments[middles[number]]: reviews[number].trials for number in own}
        tracks = [_track(surface, stretch, each, tried) for each in _variants(hypothesis, tried)]
        if not tracks:
            continue
        track = min(tracks, key=lambda track: track.mean_cost)
        for number in own:
            doubts = doubts_of(reviews[number], hypothesis, moments[middles[number]])
            closed_moments = (moments[frame] for frame in spans[number].tolist() if moments[frame] in track.poses)
            starts |= {moment: Start(track.hypothesis, track.poses[moment], doubts) for moment in closed_moments}
    return starts


def _variants(hypothesis: Hypothesis, tried: _Tried) -> list[Hypothesis]:
    """The hypothesis, if it was tried, and for a posture any others that were and that have the same contacts.

    One frame hardly tells which of two crossed arms is in front. Only following them shows which gets tangled.
    """
    every = dict.fromkeys(each for trials in tried.values() for each in trials)
    return [each for each in every if each.links == hypothesis.links and bool(each.posture) == bool(hypothesis.posture)]


def _track(surface: Surface, moments: Sequence[Moment], hypothesis: Hypothesis, tried: _Tried) -> _Track:
    """Follow the contacts both ways from the moment of their best trial.

    A frame that comes very soon after one that was closed takes its pose from that.
    """
    trials = {moment: each[hypothesis] for moment, each in tried.items() if hypothesis in each}
    best = min(trials, key=lambda moment: trials[moment].cost)
    first = moments.index(best)
    tuning = best.tuning.offline
    carried_s = tuning.posture_carried_s if hypothesis.posture else tuning.carried_s
    aim = Aim(hypothesis, (np.inf, np.inf))
    poses, costs = {}, []
    for way in (moments[first:], moments[first::-1]):
        last: Fit | None = None
        for moment in way:
            if last and last.moment.seconds_to(moment) < carried_s:
                poses[moment], _ = expected_from(last, moment, hypothesis)
            elif fit := closed(surface, moment, aim, last, trials[best]):
                poses[moment], last = fit.closure.angles, fit
                costs.append(fit.closure.cost)
    closed_share = len(poses) / len(moments)
    return _Track(hypothesis, poses, float(np.mean(costs)) / closed_share if costs else np.inf)
