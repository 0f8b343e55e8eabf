"""Hands and forearms are kept out of the body and the other arm, on every frame.

A buried arm is moved to the surface and no further, mostly along the camera ray, where the estimate is weakest. So a
hand that rests on clothing stays there.

Each push starts from the last, so the arm leaves by the same side. To keep it from jumping, a push changes no faster
than an arm moves, is bounded, and shrinks with the depth that it undoes. An estimate that sweeps right through the
body is therefore let through.
"""

import math

import numpy as np
from biotuch_body.model import Shape
from biotuch_body.model.joints import ARMS, WRISTS
from biotuch_body.model.kinematics import TRANS, forward
from biotuch_body.solver.least_squares import Prior, unknowns
from biotuch_body.solver.terms import join
from biotuch_body.surface.clearing import sunk_depths
from biotuch_body.surface.closing import NO_REGION, Goal, Problem, close
from biotuch_body.surface.patches import Surface
from biotuch_core.records import NS_PER_S, Array, Body

from biotuch_refiner.evidence import BOTH_HANDS, facing_terms, limits_around, place_terms, view_axes_at
from biotuch_refiner.frames import corrected
from biotuch_refiner.hypotheses import with_arms
from biotuch_refiner.tuning import RefinerTuning


class Clearance:
    """Pushes buried arms out, frame after frame."""

    def __init__(self, surface: Surface, tuning: RefinerTuning) -> None:
        self._surface = surface
        self._model = surface.model
        self._tuning = tuning
        self._push = np.zeros((TRANS + 1, 3))
        self._stamp_ns = -math.inf

    def hand_over(self, joints: Array) -> Array:
        """The last push on these joints, as a change of all angles. A touch takes it over, so it is forgotten here."""
        push = np.zeros_like(self._push)
        push[joints], self._push[joints] = self._push[joints], 0.0
        return push

    def step(self, stamp_ns: int, body: Body, shape: Shape, placed: tuple[int, ...]) -> Body:
        """`body` with its buried arms pushed out, but for those that a touch has `placed`. A clear body is kept."""
        tuning = self._tuning
        loose = tuple(arm for arm in BOTH_HANDS if arm not in placed and tuning.closing.keeps_out)
        angles = self._model.angles_of(body)
        last_push, self._push = self._push, np.zeros_like(angles)
        elapsed_s, self._stamp_ns = (stamp_ns - self._stamp_ns) / NS_PER_S, stamp_ns
        depths_m = sunk_depths(self._surface, angles, shape, loose) if loose else np.zeros(len(ARMS))
        buried = np.flatnonzero(depths_m > tuning.clearance.deepest_m).tolist()
        if not buried:
            return body
        start = with_arms(angles, angles + last_push, buried)
        wanted = angles + math.exp(-elapsed_s / tuning.clearance.memory_s) * (start - angles)
        problem = self._least_change(wanted, shape, buried)
        goals = [Goal(arm, NO_REGION) for arm in buried]
        cleared = close(self._surface, start, problem, goals, tuning=tuning.closing).angles
        shown = _towards(start, cleared, shape, np.full(len(ARMS), tuning.clearance.fastest_m_per_s * elapsed_s))
        longest_m = np.minimum(tuning.clearance.push_per_depth * depths_m, tuning.clearance.longest_push_m)
        shown = _towards(angles, shown, shape, longest_m)
        self._push = shown - angles
        return corrected(self._model, body, angles, self._push, tuning.evidence)

    def eased_out(self, body: Body, cleared: Body, next_push: Array, shape: Shape, step_s: float) -> Body:
        """`cleared`, which `step` made of `body`, with its push within reach of the one `step_s` later.

        Only a whole recording tells when an arm will come clear, and so lets a push be undone in good time.
        """
        angles, pushed = self._model.angles_of(body), self._model.angles_of(cleared)
        arms = [arm for arm in BOTH_HANDS if (pushed != angles)[ARMS[arm]].any()]
        longest_m = np.full(len(ARMS), self._tuning.clearance.fastest_m_per_s * step_s)
        shown = _towards(with_arms(angles, angles + next_push, arms), pushed, shape, longest_m)
        return corrected(self._model, body, angles, shown - angles, self._tuning.evidence)

    def _least_change(self, angles: Array, shape: Shape, arms: list[int]) -> Problem:
        """Asks that these arms stay as they are, and go no further past a limit."""
        trust = self._tuning.evidence
        tuning = self._tuning.clearance
        free = unknowns(ARMS[arms].ravel(), *limits_around(angles, trust))
        chain = forward(angles, shape.joints)
        view_axes = view_axes_at(chain.joints[WRISTS])
        places = place_terms(chain, view_axes, tuning.depth_sigma_m, False, trust)
        terms = join(places[arms].ravel(), facing_terms(chain, trust)[arms].ravel())
        return Problem(shape, free, Prior(angles, np.full_like(angles, 1 / tuning.angle_sigma_rad)), terms)


def _towards(start: Array, end: Array, shape: Shape, longest_m: Array) -> Array:
    """The angles on the way from `start` to `end` at which no wrist or elbow has moved more than `longest_m` (2,)."""
    moves_m = forward(end, shape.joints).joints[ARMS] - forward(start, shape.joints).joints[ARMS]
    angles = end.copy()
    for joints, move_m, limit_m in zip(ARMS, np.linalg.norm(moves_m, axis=2).max(1), longest_m, strict=True):
        if move_m > limit_m:
            angles[joints] = start[joints] + (end - start)[joints] * limit_m / move_m
    return angles
