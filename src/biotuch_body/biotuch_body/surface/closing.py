"""Move the body until chosen hands rest on chosen regions, with neither hand nor forearm sunk in.

Each round measures the surface, and solves with the terms that `skin_terms.py` makes of that.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from biotuch_core.records import HANDS, REGIONS, Array

from biotuch_body.model import Shape
from biotuch_body.solver.least_squares import Prior, Unknowns, cost, solve
from biotuch_body.solver.terms import BARRIER, join
from biotuch_body.surface.patches import Mesh, Posed, Surface
from biotuch_body.surface.proximity import closest, proximities
from biotuch_body.surface.regions import HIDDEN, REGION
from biotuch_body.surface.skin_terms import loosen, settling_terms, sunk_depth, surface_terms


@dataclass(frozen=True)
class ClosingTuning:
    """How firmly a hand is drawn to the skin and kept out of it, and when that is done."""

    keeps_out: bool = True
    """Whether there are penetration terms. Without them, only the contacts are closed."""
    settles: bool = False
    """Whether fingers and forearms that are near the skin are drawn onto it."""
    widest_gap_m: float = 0.0015
    """The rounds go on while any gap is wider than this."""
    deepest_m: float = 0.003
    """They also go on while the `sunk_depth` of an arm is more than this."""
    miss_sigma_m: float = 0.005
    """The scale of the cost for what is left beyond those two limits."""
    steps_a_round: int = 6
    """The solver's steps between two measurements of the surface."""
    patient_rounds: int = 3
    """A hand that is still too deep after this many rounds is pushed out in one direction."""
    hold_per_rad: float = 12.0
    """How much harder each later round is tied to the one before, so that two tangent planes cannot take turns."""


TUNING = ClosingTuning()


def region_mask(names: Iterable[str]) -> Array:
    """For each region's number, whether it is among `names`."""
    mask = np.zeros(HIDDEN + 1, bool)
    mask[[REGION[name] for name in names]] = True
    return mask


ANY_REGION = region_mask(REGIONS)
NO_REGION = region_mask(())
_OTHER_HAND = region_mask(["hand"])


class Goal(NamedTuple):
    """A hand, and the regions that it should rest on."""

    hand: int
    """0 for the left, 1 for the right."""
    regions: Array
    """A `region_mask`. With `NO_REGION` the hand is only kept out of the body."""
    grips: bool = False
    """Whether it grips the other arm, so that its forearm too settles on whatever is near."""
    is_loose: bool = False
    """Whether it is only kept out gently, and is not waited for."""


class Gap(NamedTuple):
    """Where a hand is nearest to the body, or deepest in it."""

    distance_m: float
    region: str
    point_camera: Array
    normal: Array
    hand_vertex: int
    body_vertex: int


class Problem(NamedTuple):
    """All that is asked of the pose besides contact."""

    shape: Shape
    free: Unknowns
    prior: Prior
    terms: Array


class Closure(NamedTuple):
    """The pose that `close` reached, and how well that meets its goals."""

    angles: Array
    cost: float
    """The problem's cost, plus that of any gap or penetration that is left."""
    gaps: tuple[Gap | None, ...]
    """The gap of each goal, or None if nothing of the hand faces its regions."""
    depths_m: tuple[float, ...]
    """The `sunk_depth` of the left arm and the right. It is zero for one that has no goal."""


class _Survey(NamedTuple):
    """What one round finds for one goal."""

    gap: Gap | None
    depth_m: float
    """The arm's `sunk_depth`."""
    terms: Array


def has_grip(goals: Sequence[Goal]) -> bool:
    return any(goal.grips for goal in goals)


def hand_gap(surface: Surface, angles: Array, shape: Shape, hand: int, regions: Array = ANY_REGION) -> Gap | None:
    """The hand's gap to `regions`, or None if nothing of it faces them. This poses `surface` anew."""
    found = proximities(surface.pose(angles, shape), surface.mesh, surface.patches, hand, regions)
    return _gap(found, closest(found, surface.mesh, regions, False), surface.mesh)


def close(
    surface: Surface,
    start: Array,
    problem: Problem,
    goals: Sequence[Goal],
    rounds: int = 10,
    tuning: ClosingTuning = TUNING,
) -> Closure:
    """Solve from `start`, which should have each hand on the right side of its regions.

    This poses `surface` anew.
    """
    shape, free, prior, terms = problem
    angles = start
    settles_grip = tuning.settles and has_grip(goals)
    for done in range(rounds + 1):
        posed = surface.pose(angles, shape)
        surveys = [_survey(posed, surface, goal, done, tuning) for goal in goals]
        firm = [survey for survey, goal in zip(surveys, goals, strict=True) if not goal.is_loose]
        misses_m = _misses_m(firm, tuning)
        owes_a_round = done == 0 and (len(terms) or settles_grip or max(_misses_m(surveys, tuning)) > 0)
        if done == rounds or (max(misses_m) <= 0 and not owes_a_round):
            break
        tied = held(prior, angles, tuning.hold_per_rad * max(done - 1, 0))
        all_terms = join(terms, *(survey.terms for survey in surveys))
        angles, _ = solve(angles, shape.joints, free, tied, all_terms, tuning.steps_a_round)
    miss_cost = sum((max(miss_m, 0) / tuning.miss_sigma_m) ** 2 for miss_m in misses_m)
    return _closure(angles, cost(angles, posed.chain, free, prior, terms) + miss_cost, goals, surveys)


def measure(surface: Surface, angles: Array, shape: Shape, goals: Sequence[Goal]) -> Closure:
    """How well `angles` meet the goals as they are, at no cost. This poses `surface` anew."""
    posed = surface.pose(angles, shape)
    return _closure(angles, 0.0, goals, [_survey(posed, surface, goal, 0, TUNING) for goal in goals])


def loose_terms(surface: Surface, angles: Array, shape: Shape, goals: Sequence[Goal], tuning: ClosingTuning) -> Array:
    """One round's terms, all loosened, for a solver that does not check its steps. This poses `surface` anew."""
    posed = surface.pose(angles, shape)
    return join(*(_survey(posed, surface, goal, 0, tuning, is_loosened=True).terms for goal in goals))


def _closure(angles: Array, total_cost: float, goals: Sequence[Goal], surveys: Sequence[_Survey]) -> Closure:
    depths_m = [0.0] * len(HANDS)
    for goal, survey in zip(goals, surveys, strict=True):
        depths_m[goal.hand] = survey.depth_m
    return Closure(angles, total_cost, tuple(survey.gap for survey in surveys), tuple(depths_m))


def _misses_m(surveys: Sequence[_Survey], tuning: ClosingTuning) -> list[float]:
    """By how much the deepest arm is too deep, and each gap too wide."""
    sunk_m = max([0.0, *(survey.depth_m for survey in surveys)])
    too_wide_m = [survey.gap.distance_m - tuning.widest_gap_m for survey in surveys if survey.gap]
    return [sunk_m - tuning.deepest_m, *too_wide_m]


def _survey(
    posed: Posed, surface: Surface, goal: Goal, rounds_done: int, tuning: ClosingTuning, is_loosened: bool = False
) -> _Survey:
    mesh = surface.mesh
    found = proximities(posed, mesh, surface.patches, goal.hand, goal.regions)
    if not len(found):
        return _Survey(None, 0.0, join())
    contact = closest(found, mesh, goal.regions, True)
    if contact < 0:
        contact = closest(found, mesh, goal.regions, False)
    gap = _gap(found, contact, mesh)
    depth_m = sunk_depth(found, mesh)
    is_stuck = rounds_done >= tuning.patient_rounds and depth_m > tuning.deepest_m and not goal.is_loose
    if is_stuck:
        found = _one_way_out(found)
        contact = -1
    terms = surface_terms(found, contact, mesh, posed.chain, goal.grips or goal.is_loose)
    settling = join()
    if tuning.settles and not (goal.is_loose or is_stuck):
        # A hand with no regions of its own is the one that is touched, and its fingers rest on the other hand.
        regions = goal.regions if contact >= 0 else _OTHER_HAND
        settling = settling_terms(found, terms, mesh, regions, goal.grips)
    if not tuning.keeps_out:
        terms = terms[terms["kind"] != BARRIER]
    if goal.is_loose or is_loosened:
        loosen(terms)
    return _Survey(gap, depth_m, join(terms, settling))


def _one_way_out(found: Array) -> Array:
    """A copy of `found` in which every point that is inside leaves by the mean normal, and none opposes that.

    Fingers that cross would otherwise be pushed out of each other both ways at once.
    """
    way = found["normal"].sum(0)
    way /= max(np.linalg.norm(way), 1e-9)
    found = found[(found["distance"] < 0) | (found["normal"] @ way > 0)]
    inside = found["distance"] < 0
    found["normal"][inside] = way
    found["target_point"][inside] = found["probe_point"][inside] - way * found["distance"][inside, None]
    return np.asarray(found)


def _gap(found: Array, index: int, mesh: Mesh) -> Gap | None:
    if index < 0:
        return None
    probe, target, _, point, normal, distance = found[index].item()
    return Gap(distance, REGIONS[mesh.regions[target]], point.copy(), normal.copy(), probe, target)


def held(prior: Prior, angles: Array, weight: float | Array) -> Prior:
    """The product of `prior` and one of `weight` around `angles`."""
    if not np.any(weight):
        return prior
    precision = np.maximum(prior.weight**2 + weight**2, 1e-12)
    return Prior(prior.mean + (angles - prior.mean) * weight**2 / precision, np.sqrt(precision))
