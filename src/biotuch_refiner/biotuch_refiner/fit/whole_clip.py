"""The objective over many frames at once."""

from collections.abc import Iterator, Sequence

import numpy as np
from biotuch_body.solver.clip import Motion, clip_step
from biotuch_body.solver.least_squares import Prior
from biotuch_body.solver.terms import join
from biotuch_body.surface.closing import Problem, close, held, loose_terms, measure
from biotuch_body.surface.patches import Surface
from biotuch_core.records import Array
from scipy.ndimage import binary_dilation

from biotuch_refiner.fit.following import Fit, is_closed
from biotuch_refiner.fit.objective import Aim, Step, arm_unknowns, problem_of, step_into, widened
from biotuch_refiner.hypotheses import NOTHING, all_goals_of, arms_of
from biotuch_refiner.moments import Moment


def fit_run(
    surface: Surface, moments: Sequence[Moment], aims: Sequence[Aim], followed: Sequence[Fit | None], before: Fit | None
) -> Iterator[Fit]:
    """Fit frames that follow on from one another, and from the fixed frame `before`.

    Those with a contact start as they were `followed`. A long run is solved in overlapping windows, to bound the
    memory. Another estimator's frames are passed on as they are, unless they are near a touch or a buried arm.
    """
    tuning = moments[0].tuning.offline
    fits = [fit or _measured(surface, moment, moment.angles) for moment, fit in zip(moments, followed, strict=True)]
    angles = np.array([fit.closure.angles for fit in fits])
    may_move = _may_move(fits, aims)
    frame = 0
    while frame < len(moments):
        if not may_move[frame]:
            before = fits[frame]
            yield before
            frame += 1
            continue
        run_length = int(
            np.append(may_move[frame : frame + tuning.window_frames + tuning.overlap_frames], False).argmin()
        )
        window = slice(frame, frame + run_length)
        angles[window] = _fit_window(surface, moments[window], aims[window], angles[window], before)
        for _ in range(min(run_length, tuning.window_frames)):
            before = _settled(surface, fits[frame], angles[frame])
            yield before
            frame += 1


def _may_move(fits: Sequence[Fit], aims: Sequence[Aim]) -> Array:
    """(T,): which frames the fit may change."""
    tuning = fits[0].moment.tuning
    if fits[0].moment.is_sighted:
        return np.ones(len(fits), bool)
    is_buried = [max(fit.closure.depths_m) > tuning.closing.deepest_m for fit in fits]
    is_near_burial = binary_dilation(is_buried, iterations=tuning.offline.clearing_frames)
    return np.asarray(is_near_burial | [min(aim.away_s) < tuning.following.ease_s for aim in aims])


def _measured(surface: Surface, moment: Moment, angles: Array) -> Fit:
    """The fit of a frame without contact that has these angles."""
    return Fit(moment, NOTHING, measure(surface, angles, moment.person.shape, all_goals_of(NOTHING)))


def _settled(surface: Surface, start: Fit, angles: Array) -> Fit:
    """The frame at `angles`, with the last millimetres of its contacts closed. If they will not close, its `start`."""
    moment, hypothesis = start.moment, start.hypothesis
    if hypothesis == NOTHING:
        return _measured(surface, moment, angles)
    tuning = moment.tuning
    free = widened(arm_unknowns(arms_of(hypothesis)), angles, ())
    stay = Prior(angles, np.full_like(angles, 1 / tuning.offline.settle_sigma_rad))
    problem = Problem(moment.person.shape, free, stay, join())
    closure = close(surface, angles, problem, all_goals_of(hypothesis), tuning=tuning.trying)
    return Fit(moment, hypothesis, closure) if is_closed(closure, hypothesis, tuning.following) else start


def _fit_window(
    surface: Surface, moments: Sequence[Moment], aims: Sequence[Aim], angles: Array, before: Fit | None
) -> Array:
    tuning = moments[0].tuning
    problems = [problem_of(moment, aim) for moment, aim in zip(moments, aims, strict=True)]
    if before:
        step = step_into(moments[0], before.moment, aims[0].hypothesis, tuning.offline_motion)
        problems[0] = problems[0]._replace(
            prior=held(problems[0].prior, before.closure.angles + step.expected, step.weight)
        )
    steps = [
        step_into(moment, last, aim.hypothesis, tuning.offline_motion)
        for last, moment, aim in zip(moments, moments[1:], aims[1:], strict=False)
    ]
    shape = moments[0].person.shape
    for _ in range(tuning.offline.rounds):
        frames = []
        for problem, aim, pose in zip(problems, aims, angles, strict=True):
            skin = loose_terms(surface, pose, shape, all_goals_of(aim.hypothesis), tuning.closing)
            frames.append((problem.free, problem.prior, join(problem.terms, skin)))
        angles = clip_step(angles, shape.joints, frames, _motion(steps, angles), tuning.offline.damping)
    return angles


def _motion(steps: Sequence[Step], angles: Array) -> Motion:
    sizes = angles[1:].shape
    return Motion(
        np.reshape([step.expected for step in steps], sizes), np.reshape([step.weight for step in steps], sizes)
    )
