"""The objective over many frames at once."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from biotuch_body.model.joints import FINGER_JOINTS
from biotuch_body.solver.clip import Motion, clip_step
from biotuch_body.solver.least_squares import Prior
from biotuch_body.solver.terms import join
from biotuch_body.surface.closing import Problem, close, has_grip, held, loose_terms, measure
from biotuch_body.surface.patches import Surface
from biotuch_core.records import Array
from scipy.ndimage import binary_dilation, distance_transform_edt

from biotuch_refiner.fit.following import Fit, follow, is_closed
from biotuch_refiner.fit.objective import Aim, arm_unknowns, problem_of, step_into, widened
from biotuch_refiner.hypotheses import NOTHING, all_goals_of, arms_of
from biotuch_refiner.moments import Moment


class Solved(NamedTuple):
    """A frame of the clip's fit, whose contacts may still be a few millimetres out."""

    moment: Moment
    aim: Aim
    angles: Array
    untouched: Fit | None = None
    """Its fit, if the frame is passed on as it is."""


def fit_run(
    surface: Surface, moments: Sequence[Moment], aims: Sequence[Aim], starts: Array, before: Solved | None
) -> Iterator[Solved]:
    """Fit frames that follow on from one another, and from the fixed frame `before`, beginning at `starts` (T, 56, 3).

    A long run is solved in overlapping windows, to bound the memory.
    """
    tuning = moments[0].tuning.offline
    angles = _led_in_and_out(moments, aims, starts)
    untouched = _untouched(surface, moments, aims)
    frame = 0
    while frame < len(moments):
        if frame in untouched:
            before = Solved(moments[frame], aims[frame], moments[frame].angles, untouched[frame])
            yield before
            frame += 1
            continue
        longest_stop = min(frame + tuning.window_frames + tuning.overlap_frames, len(moments))
        stop = next((later for later in range(frame, longest_stop) if later in untouched), longest_stop)
        window = slice(frame, stop)
        angles[window] = _fit_thinned(surface, moments[window], aims[window], angles[window], before)
        for _ in range(min(stop - frame, tuning.window_frames)):
            before = Solved(moments[frame], aims[frame], angles[frame])
            yield before
            frame += 1


def _led_in_and_out(moments: Sequence[Moment], aims: Sequence[Aim], starts: Array) -> Array:
    """`starts`, with each touch's correction fading into the frames beside it.

    Arms that cross would otherwise begin those frames in another order, and have to leap through each other.
    """
    is_free = [aim.hypothesis == NOTHING for aim in aims]
    angles = starts.copy()
    if not all(is_free):
        (nearest,) = distance_transform_edt(is_free, return_distances=False, return_indices=True)
        for frame in np.flatnonzero(is_free).tolist():
            touching = moments[nearest[frame]]
            share = max(1 - touching.seconds_to(moments[frame]) / touching.tuning.offline.lead_s, 0)
            angles[frame] += share * (starts[nearest[frame]] - touching.angles)
    return angles


def _untouched(surface: Surface, moments: Sequence[Moment], aims: Sequence[Aim]) -> dict[int, Fit]:
    """The frames that are passed on as they are: another estimator's, far from any touch and any buried arm."""
    tuning = moments[0].tuning
    if moments[0].is_sighted:
        return {}
    away = [frame for frame, aim in enumerate(aims) if min(aim.away_s) >= tuning.following.ease_s]
    fits = {frame: _measured(surface, moments[frame], moments[frame].angles) for frame in away}
    is_buried = np.zeros(len(moments), bool)
    is_buried[away] = [max(fit.closure.depths_m) > tuning.closing.deepest_m for fit in fits.values()]
    is_near_burial = binary_dilation(is_buried, iterations=tuning.offline.clearing_frames)
    return {frame: fit for frame, fit in fits.items() if not is_near_burial[frame]}


def _fit_thinned(
    surface: Surface, moments: Sequence[Moment], aims: Sequence[Aim], angles: Array, before: Solved | None
) -> Array:
    """Fit the key frames, and interpolate between them: our own estimate's pose, or any other's correction."""
    keys = _key_frames(moments, aims)
    fitted = _fit_window(surface, [moments[key] for key in keys], [aims[key] for key in keys], angles[keys], before)
    base = np.zeros_like(angles) if moments[0].is_sighted else np.array([moment.angles for moment in moments])
    for (first, last), ends in zip(itertools.pairwise(keys), itertools.pairwise(fitted - base[keys]), strict=True):
        base[first + 1 : last] += np.linspace(*ends, last - first + 1)[1:-1]
    base[keys] = fitted
    return base


def _key_frames(moments: Sequence[Moment], aims: Sequence[Aim]) -> list[int]:
    """Frames that are a little apart in time, and those at either end of each hypothesis."""
    shortest_s = moments[0].tuning.offline.shortest_step_s
    keys = [0]
    for frame in range(1, len(moments)):
        is_end = frame == len(moments) - 1 or len({aim.hypothesis for aim in aims[frame - 1 : frame + 2]}) > 1
        if is_end or moments[keys[-1]].seconds_to(moments[frame]) >= shortest_s:
            keys.append(frame)
    return keys


def _fit_window(
    surface: Surface, moments: Sequence[Moment], aims: Sequence[Aim], angles: Array, before: Solved | None
) -> Array:
    """Take a few steps over all these frames. A frame's skin is measured again whenever it has moved."""
    tuning = moments[0].tuning
    problems = [problem_of(moment, aim) for moment, aim in zip(moments, aims, strict=True)]
    if before:
        step = step_into(moments[0], before.moment, aims[0].hypothesis, tuning.offline_motion)
        prior = held(problems[0].prior, before.angles + step.expected, step.weight)
        problems[0] = problems[0]._replace(prior=prior)
    motion = _motion(moments, aims)
    frames = [(problem.free, problem.prior, problem.terms) for problem in problems]
    measured_at = np.full_like(angles, np.inf)
    for _ in range(tuning.offline.rounds):
        moved = np.flatnonzero(np.abs(angles - measured_at).max((1, 2)) > tuning.offline.stale_rad)
        if not len(moved):
            break
        for frame, measured, skin in _skins(surface, moments, aims, angles, moved.tolist()):
            _, free, prior, terms = problems[frame]
            measured_at[frame] = angles[measured]
            frames[frame] = free, prior, join(terms, skin)
        angles = clip_step(angles, moments[0].person.shape.joints, frames, motion, tuning.offline.damping)
    return angles


def _skins(
    surface: Surface, moments: Sequence[Moment], aims: Sequence[Aim], angles: Array, frames: list[int]
) -> Iterator[tuple[int, int, Array]]:
    """Each of `frames`, the frame whose skin was measured for it, and those terms. Frames that are alike share them."""
    tuning, shape = moments[0].tuning, moments[0].person.shape
    measured, skin = None, join()
    for frame in frames:
        hypothesis = aims[frame].hypothesis
        if (
            measured is None
            or aims[measured].hypothesis != hypothesis
            or np.abs(angles[frame] - angles[measured]).max() > tuning.offline.stale_rad
        ):
            measured = frame
            skin = loose_terms(surface, angles[frame], shape, all_goals_of(hypothesis), tuning.closing)
        yield frame, measured, skin


def _motion(moments: Sequence[Moment], aims: Sequence[Aim]) -> Motion:
    size = (len(moments) - 1, *moments[0].angles.shape)
    motion = Motion(np.empty(size), np.empty(size))
    for frame, moment in enumerate(moments[1:]):
        step = step_into(moment, moments[frame], aims[frame + 1].hypothesis, moment.tuning.offline_motion)
        motion.steps[frame], motion.weights[frame] = step
    return motion


def settled(surface: Surface, solved: Solved, last: Fit | None) -> Fit:
    """The frame with the last millimetres of its contacts closed, or else with no contact."""
    moment, aim, angles, untouched = solved
    hypothesis = aim.hypothesis
    if hypothesis == NOTHING:
        return untouched or _measured(surface, moment, angles)
    tuning = moment.tuning
    free = widened(arm_unknowns(arms_of(hypothesis)), angles, ())
    goals = all_goals_of(hypothesis)
    grips = has_grip(goals)
    sigma_rad = tuning.offline.settle_grip_sigma_rad if grips else tuning.offline.settle_sigma_rad
    stay = Prior(angles, np.full_like(angles, 1 / sigma_rad))
    stay.weight[FINGER_JOINTS] = 1 / tuning.offline.settle_finger_sigma_rad
    problem = Problem(moment.person.shape, free, stay, join())
    closure = close(surface, angles, problem, goals, tuning=replace(tuning.settling, settles=grips))
    if is_closed(closure, hypothesis, tuning.following):
        return Fit(moment, hypothesis, closure)
    return follow(surface, moment, aim, last) or _measured(surface, moment, angles)


def _measured(surface: Surface, moment: Moment, angles: Array) -> Fit:
    """The fit of a frame without contact that has these angles."""
    return Fit(moment, NOTHING, measure(surface, angles, moment.person.shape, all_goals_of(NOTHING)))
