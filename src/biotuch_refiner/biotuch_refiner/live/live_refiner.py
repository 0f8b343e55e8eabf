"""Our method, one frame at a time and with no look at the future. The live node and `--causal` both run this."""

import copy
import math
from dataclasses import replace

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.joints import ARMS, WRISTS
from biotuch_body.model.kinematics import forward
from biotuch_body.seen.stance import down_of
from biotuch_body.surface.closing import measure
from biotuch_body.surface.patches import Surface
from biotuch_core.records import (
    ANYTHING,
    JOINT_COUNT,
    NS_PER_S,
    SIGHTED_POINT_COUNT,
    SLOPE_COLUMNS,
    Array,
    Body,
    BodyEstimate,
    Camera,
    Contact,
    Doubt,
    Expected,
    RefinedBody,
    Sightings,
)

from biotuch_refiner.faults import fault_of, kept
from biotuch_refiner.fit.following import Fit, follow
from biotuch_refiner.fit.objective import Aim
from biotuch_refiner.hypotheses import NOTHING, all_goals_of, arms_of
from biotuch_refiner.moments import Moment, Observation, Observer, Person, person_of
from biotuch_refiner.search.candidates import wrong_side_cost
from biotuch_refiner.search.choice import FIRST_REVIEW, closed, doubts_of, review
from biotuch_refiner.settings import RefinerSettings
from biotuch_refiner.smoothing import OneEuro
from biotuch_refiner.tuning import TUNING, RefinerTuning
from biotuch_refiner.verdict import Judge


class Refiner:
    """Refines a stream of estimates, each as it comes."""

    def __init__(self, model: BodyModel, settings: RefinerSettings, tuning: RefinerTuning = TUNING) -> None:
        self._model = model
        self._settings = settings
        self._tuning = tuning
        self._surface = Surface(model)
        self._start_afresh(np.zeros(1))

    def _start_afresh(self, betas: Array) -> None:
        self._observer = Observer(self._model, self._settings, self._tuning)
        self._judge = Judge(self._surface)
        self._smooth = OneEuro(self._settings, self._tuning.smoothing)
        self._person = person_of(self._model, betas)
        self._mean_betas = betas
        self._betas_count = 0
        self._fit: Fit | None = None
        self._shown: Fit | None = None
        self._away_s = [math.inf, math.inf]
        self._begin_touch()

    def _begin_touch(self) -> None:
        self._review = FIRST_REVIEW
        self._frames_tried = 0
        self._frames_held = 0
        """The frames since the touch began, or since its hypothesis was last replaced after the opening frames."""
        self._since_review_s = math.inf

    def copy(self) -> "Refiner":
        """A refiner that goes on from here. Its steps leave this one as it is."""
        twin = copy.copy(self)
        twin._surface = self._surface.copy()
        twin._observer = self._observer.copy()
        twin._judge = self._judge.copy(twin._surface)
        twin._smooth = self._smooth.copy()
        return twin

    def step(self, estimate: BodyEstimate, contact: Contact, expected: Expected = ANYTHING) -> RefinedBody:
        if fault := fault_of(estimate, self._model):
            return kept(estimate, contact, fault)
        moment = self._observe(Observation(estimate, contact, expected))
        self._away_s = [away_s + moment.elapsed_s for away_s in self._away_s]
        if self._fit is None or moment.episode is not self._fit.moment.episode or moment.episode is None:
            self._begin_touch()
        fit = self._touching(moment) if moment.may_touch else None
        fit = fit or follow(self._surface, moment, Aim(NOTHING, tuple(self._away_s)), self._fit)
        assert fit is not None
        for arm in arms_of(fit.hypothesis):
            self._away_s[arm] = 0.0
        self._fit = fit
        self._shown = self._on_the_way(fit)
        doubts = doubts_of(self._review, fit.hypothesis, moment) if fit.hypothesis.links else Doubt.NONE
        return self._judge.result(self._shown, min(self._away_s), doubts, is_closing=self._shown is not fit)

    def _observe(self, observation: Observation) -> Moment:
        estimate = observation.estimate
        assert estimate.body is not None
        betas = estimate.body.betas
        if math.isinf(self._observer.elapsed_s(estimate.stamp_ns)) or betas.shape != self._mean_betas.shape:
            self._start_afresh(betas)
        person = self._learn_shape(betas, estimate.sightings is not None)
        body = self._smooth(replace(estimate.body, betas=person.betas), self._observer.elapsed_s(estimate.stamp_ns))
        pitch_rad = estimate.sightings.pitch_rad if estimate.sightings else 0.0
        return self._observer.step(observation, body, person, pitch_rad)

    def _learn_shape(self, betas: Array, is_learnt: bool) -> Person:
        """The person with the shape as learnt so far.

        Our own estimator's shape `is_learnt` from all the frames so far already, and is taken as it comes. Another
        estimator's is averaged here, and holds still during a touch.
        """
        tuning = self._tuning.live
        if is_learnt:
            self._mean_betas = betas
        elif self._frames_tried == 0:
            self._betas_count = min(self._betas_count + 1, tuning.shape_memory_frames)
            self._mean_betas = self._mean_betas + (betas - self._mean_betas) / self._betas_count
        if np.abs(self._mean_betas - self._person.betas).max(initial=0) > tuning.least_beta_change:
            self._person = person_of(self._model, self._mean_betas)
        return self._person

    def _touching(self, moment: Moment) -> Fit | None:
        """The frame with its contacts closed, if any plausible pose closes them. The choice is reviewed when due."""
        tuning = self._tuning.live
        last = self._fit
        self._frames_tried += 1
        self._frames_held += 1
        self._since_review_s += moment.elapsed_s
        held = self._review.best
        is_held = last is not None and last.hypothesis == held != NOTHING
        is_opening = self._frames_tried <= tuning.opening_frames
        if is_opening or self._since_review_s >= (tuning.review_s if is_held else tuning.retry_s):
            correction = last.closure.angles - last.moment.angles if last and is_held else None
            self._review = review(self._surface, moment, self._review, correction)
            self._since_review_s = 0.0
        hypothesis = self._review.best
        if hypothesis != held and not is_opening:
            self._frames_held = 1
        if hypothesis == NOTHING:
            return None
        aim = Aim(hypothesis, tuple(self._away_s))
        return closed(self._surface, moment, aim, last, self._review.trials.get(hypothesis))

    def _on_the_way(self, fit: Fit) -> Fit:
        """What to show: `fit`, or in a touch's opening frames as much of it as makes no wrist jump."""
        tuning = self._tuning.live
        moment, last = fit.moment, self._shown
        frames_left = tuning.opening_frames - self._frames_held + 1
        if last is None or fit.hypothesis == NOTHING or frames_left <= 1:
            return fit
        before: Array = moment.angles + last.closure.angles - last.moment.angles
        wrists = [forward(angles, moment.person.shape.joints).joints[WRISTS] for angles in (before, fit.closure.angles)]
        jump_m = np.linalg.norm(wrists[1] - wrists[0], axis=1).max()
        if jump_m <= tuning.largest_jump_m:
            return fit
        share = max(tuning.largest_jump_m / jump_m, 1 / frames_left)
        shown = before + share * (fit.closure.angles - before)
        return fit._replace(closure=measure(self._surface, shown, moment.person.shape, all_goals_of(fit.hypothesis)))


def warm_up(model: BodyModel) -> None:
    """Load or compile every kernel now, so that the first touch does not wait for them."""
    pose_rotvecs = np.zeros((JOINT_COUNT, 3))
    pose_rotvecs[ARMS[:, :2], 1] = [[-1.4, -0.6], [1.4, 0.6]]  # The hands meet in front of the chest.
    body = Body(pose_rotvecs, np.array([0, 0, 2.0]), np.zeros(1))
    estimate = BodyEstimate(0, body, Camera.guess(640, 480))
    nothing_seen = Sightings(np.zeros((SIGHTED_POINT_COUNT, 3)), np.zeros((0, SLOPE_COLUMNS)), np.zeros((2, 2)))
    for sightings in (None, nothing_seen):
        refiner = Refiner(model, RefinerSettings())
        for frame, contact in enumerate((Contact.FREE, Contact.CONTACT, Contact.CONTACT, Contact.FREE)):
            refiner.step(replace(estimate, stamp_ns=frame * NS_PER_S // 30, sightings=sightings), contact)
    down_of(0.0)  # Only planted feet use this.
    wrong_side_cost(0.0, TUNING.search)  # Hand to hand is the one touch that does not use this.
