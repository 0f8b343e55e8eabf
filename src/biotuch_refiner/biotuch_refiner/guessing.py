"""With no sensor: a guess, from the estimates alone, at whether a hand touches the body.

One camera cannot tell a hand on the skin from one just in front of it. So a hand is taken to touch where little would
have to change for it to do so, and where it has come to rest.
"""

import math
from dataclasses import replace

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.surface.patches import Surface
from biotuch_core.records import Array, BodyEstimate, Contact

from biotuch_refiner.faults import fault_of
from biotuch_refiner.fit.posture_prior import recognised
from biotuch_refiner.hypotheses import BOTH_HANDS
from biotuch_refiner.moments import Moment, Observation, Observer, person_of
from biotuch_refiner.search.arrival import wrists_from_chest
from biotuch_refiner.search.candidates import candidates
from biotuch_refiner.search.places import hangs_at_hip
from biotuch_refiner.settings import RefinerSettings
from biotuch_refiner.tuning import TUNING, RefinerTuning


class ContactGuesser:
    """Guesses the contact state of a stream of estimates, each as it comes."""

    def __init__(self, model: BodyModel, tuning: RefinerTuning = TUNING) -> None:
        self._model = model
        self._tuning = tuning
        self._surface = Surface(model)
        self._observer = Observer(model, RefinerSettings(), tuning)
        self._person = person_of(model, np.zeros(1))
        self._wrists = np.zeros((2, 3))
        self._velocities_m_s = np.zeros((2, 3))
        self._cost = 0.0
        self._contact = Contact.FREE

    def step(self, estimate: BodyEstimate) -> Contact:
        """It is UNKNOWN where there is no body to judge."""
        if fault_of(estimate, self._model):
            return Contact.UNKNOWN
        tuning = self._tuning.guessing
        moment = self._observe(estimate)
        share = -math.expm1(-moment.elapsed_s / tuning.memory_s)
        self._follow_wrists(moment, share)
        self._cost += share * (min(self._touch_cost(moment), tuning.worst_cost) - self._cost)
        was_touching = self._contact is Contact.CONTACT and math.isfinite(moment.elapsed_s)
        most_cost = tuning.ending_cost if was_touching else tuning.beginning_cost
        self._contact = Contact.CONTACT if self._cost < most_cost else Contact.FREE
        return self._contact

    def _observe(self, estimate: BodyEstimate) -> Moment:
        assert estimate.body is not None
        betas, known = estimate.body.betas, self._person.betas
        if betas.shape != known.shape or np.abs(betas - known).max(initial=0) > self._tuning.guessing.least_beta_change:
            self._person = person_of(self._model, betas)
        body = replace(estimate.body, betas=self._person.betas)
        return self._observer.step(Observation(estimate, Contact.FREE), body, self._person, 0.0)

    def _follow_wrists(self, moment: Moment, share: float) -> None:
        """Learn each wrist's velocity relative to the chest. That in depth counts for little."""
        wrists = wrists_from_chest(moment.chain) * (1, 1, self._tuning.arrival.depth_trust)
        if moment.elapsed_s:
            self._velocities_m_s += share * ((wrists - self._wrists) / moment.elapsed_s - self._velocities_m_s)
        self._wrists = wrists

    def _touch_cost(self, moment: Moment) -> float:
        """That of the likeliest touch in this frame."""
        evidence, tuning = moment.evidence, self._tuning.guessing
        left_m_s, right_m_s = self._velocities_m_s
        if recognised(evidence):
            return tuning.posture_cost + self._speed_cost(left_m_s) + self._speed_cost(right_m_s)
        posed = self._surface.pose(evidence.free_fit[0], evidence.shape)
        patches = self._surface.patches
        costs = []
        for hand in BOTH_HANDS:
            for family, candidate in candidates(self._surface, posed, evidence, hand).items():
                vertex = patches.members[patches.starts[candidate.target]]
                if family == "trunk" and hangs_at_hip(self._model, evidence, hand, vertex):
                    continue
                velocity_m_s = left_m_s - right_m_s if family in ("hand", "arm") else self._velocities_m_s[hand]
                costs.append(
                    candidate.rough_cost + getattr(tuning.family_costs, family) + self._speed_cost(velocity_m_s)
                )
        return float(min(costs))

    def _speed_cost(self, velocity_m_s: Array) -> float:
        return float(velocity_m_s @ velocity_m_s) / self._tuning.guessing.speed_sigma_m_s**2
