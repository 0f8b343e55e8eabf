"""Our method, one frame at a time and with no look at the future. The live node and `--causal` both run this."""

import math
from collections import deque
from dataclasses import replace

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.joints import ARMS, WRISTS
from biotuch_body.model.keypoints import keypoint_riders
from biotuch_body.model.kinematics import TRANS, forward
from biotuch_body.surface.closing import Closure, Gap, hand_gap
from biotuch_body.surface.patches import Surface
from biotuch_core.records import (
    JOINT_COUNT,
    LONGEST_STEP_S,
    NS_PER_S,
    Array,
    Body,
    BodyEstimate,
    Camera,
    Contact,
    RefinedBody,
    Status,
)

from biotuch_refiner.arms.clearance import Clearance
from biotuch_refiner.arrival import wrists_from_chest
from biotuch_refiner.candidates import wrong_side_cost
from biotuch_refiner.evidence import Evidence, gather
from biotuch_refiner.faults import fault_of, kept
from biotuch_refiner.frames import Outcome, corrected, fade, result_of, touches_of, without_contact
from biotuch_refiner.hypotheses import Hypothesis, arms_of, goals_of
from biotuch_refiner.live_touch import LiveTouch
from biotuch_refiner.settings import RefinerSettings
from biotuch_refiner.smoothing import OneEuro
from biotuch_refiner.tuning import TUNING, RefinerTuning


class Refiner:
    """Refines a stream of estimates, each as it comes."""

    def __init__(self, model: BodyModel, settings: RefinerSettings, tuning: RefinerTuning = TUNING) -> None:
        self._model = model
        self._settings = settings
        self._tuning = tuning
        self._surface = Surface(model)
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._stamp_ns: int | None = None
        self._smooth = OneEuro(self._settings, self._tuning.smoothing)
        self._betas = np.zeros(0)
        self._betas_count = 0
        self._wrists: deque[tuple[int, Array]] = deque()
        self._touch: LiveTouch | None = None
        self._correction = np.zeros((TRANS + 1, 3))
        self._correction_age_s = np.full((TRANS + 1, 1), math.inf)
        self._unclosed_s = math.inf
        self._clearance = Clearance(self._surface, self._tuning)

    def step(self, estimate: BodyEstimate, contact: Contact) -> RefinedBody:
        if fault := fault_of(estimate, self._model):
            return kept(estimate, contact, fault)
        body, elapsed_s = self._smoothed(estimate)
        angles = self._model.angles_of(body)
        outcome = self._refine(estimate, body, angles, elapsed_s) if contact is Contact.CONTACT else None
        if outcome is None or not outcome.touches:
            self._let_go(contact, elapsed_s)
        correction = self._faded_correction()
        is_eased = bool(correction.any())
        if outcome is None:
            self._remember_wrists(estimate.stamp_ns, angles)
            outcome = without_contact(contact, is_eased)
        body = corrected(self._model, body, angles, correction, self._tuning.evidence)
        body = self._clearance.step(estimate.stamp_ns, body, self._model.shape(body.betas), outcome.placed)
        return result_of(estimate, contact, outcome, body, is_eased)

    def _let_go(self, contact: Contact, elapsed_s: float) -> None:
        """Let the correction fade on a frame that closed nothing, unless that may be a brief lapse within a touch."""
        self._unclosed_s = math.inf if contact is Contact.FREE else self._unclosed_s + elapsed_s
        if self._unclosed_s > self._tuning.following.silence_s:
            self._correction_age_s += elapsed_s
            if contact is not Contact.CONTACT:
                self._touch = None

    def _faded_correction(self) -> Array:
        """What is left of each joint's correction, at its age."""
        return np.asarray(self._correction * fade(self._correction_age_s, self._tuning.following))

    def _refine(self, estimate: BodyEstimate, body: Body, angles: Array, elapsed_s: float) -> Outcome:
        """Close this frame's contact, and take on its correction."""
        if self._touch is None:
            self._touch = LiveTouch(self._surface, np.array([wrists for _, wrists in self._wrists]))
            self._wrists.clear()
            self._shape = self._model.shape(body.betas)
            self._riders = keypoint_riders(self._model, body.betas)
        evidence = gather(estimate, angles, self._shape, self._riders, self._settings, self._tuning)
        if evidence.is_other_person:
            return Outcome(Status.OTHER_PERSON)
        closure = self._touch.step(evidence, elapsed_s)
        if closure is None:
            return Outcome(Status.OUT_OF_REACH)
        shown_last = self._faded_correction()
        self._correction_age_s += elapsed_s
        self._unclosed_s = 0.0
        return self._approach(self._touch, evidence, closure, shown_last)

    def _approach(self, touch: LiveTouch, evidence: Evidence, closure: Closure, shown_last: Array) -> Outcome:
        """Take on the closure's correction: at once, or over a touch's opening frames if the wrist would jump."""
        joints = ARMS[list(arms_of(touch.hypothesis))].ravel()
        shown_last = shown_last + self._clearance.hand_over(joints)
        step = np.zeros_like(shown_last)
        step[joints] = (closure.angles - evidence.angles - shown_last)[joints]
        share = self._share_of_step(touch, evidence, shown_last, step)
        self._correction[joints] = (shown_last + share * step)[joints]
        self._correction_age_s[joints] = 0.0
        status = Status.REFINED
        if share < 1:
            status = Status.CLOSING
            shown = evidence.angles + shown_last + share * step
            closure = closure._replace(gaps=self._gaps_left(touch.hypothesis, evidence, closure, shown))
        touches = touches_of(self._surface, evidence, touch.hypothesis, closure)
        return Outcome(status, touches, arms_of(touch.hypothesis))

    def _share_of_step(self, touch: LiveTouch, evidence: Evidence, shown_last: Array, step: Array) -> float:
        """How much of `step` to take: as much as makes no jump, but enough to arrive within the opening frames."""
        tuning = self._tuning.live
        if touch.frames_held >= tuning.opening_frames:
            return 1.0
        before = forward(evidence.angles + shown_last, evidence.shape.joints)
        after = forward(evidence.angles + shown_last + step, evidence.shape.joints)
        jump_m = np.linalg.norm((after.joints - before.joints)[WRISTS], axis=1).max()
        without_jump = tuning.largest_jump_m / max(jump_m, tuning.largest_jump_m)
        frames_left = tuning.opening_frames - touch.frames_held + 1
        return float(max(without_jump, 1 / frames_left))

    def _gaps_left(
        self, hypothesis: Hypothesis, evidence: Evidence, closure: Closure, shown: Array
    ) -> tuple[Gap | None, ...]:
        """The closure's gaps, with the distances that are still open in the angles `shown`."""
        gaps = []
        for goal, gap in zip(goals_of(hypothesis), closure.gaps, strict=True):
            now = hand_gap(self._surface, shown, evidence.shape, goal.hand, goal.regions)
            gaps.append(gap._replace(distance_m=now.distance_m) if gap and now else None)
        return tuple(gaps)

    def _smoothed(self, estimate: BodyEstimate) -> tuple[Body, float]:
        """The estimate's body, filtered and with the mean shape so far, and the time since the last one."""
        assert estimate.body is not None
        elapsed_s = math.inf if self._stamp_ns is None else (estimate.stamp_ns - self._stamp_ns) / NS_PER_S
        betas = estimate.body.betas
        if not 0 <= elapsed_s <= LONGEST_STEP_S or betas.shape != self._betas.shape:
            self._start_afresh()
            self._betas = betas
            elapsed_s = LONGEST_STEP_S
        self._stamp_ns = estimate.stamp_ns
        if self._touch is None:  # The shape holds still during a touch.
            self._betas_count = min(self._betas_count + 1, self._tuning.live.shape_memory_frames)
            self._betas = self._betas + (betas - self._betas) / self._betas_count
        return self._smooth(replace(estimate.body, betas=self._betas), elapsed_s), elapsed_s

    def _remember_wrists(self, stamp_ns: int, angles: Array) -> None:
        chain = forward(angles, self._model.joint_template)
        self._wrists.append((stamp_ns, wrists_from_chest(chain)))
        while self._wrists[0][0] < stamp_ns - self._tuning.arrival.window_s * NS_PER_S:
            self._wrists.popleft()


def warm_up(model: BodyModel) -> None:
    """Load or compile every kernel now, so that the first touch does not wait for them."""
    pose_rotvecs = np.zeros((JOINT_COUNT, 3))
    pose_rotvecs[ARMS[:, :2], 1] = [[-1.4, -0.6], [1.4, 0.6]]  # The hands meet in front of the chest.
    body = Body(pose_rotvecs, np.array([0, 0, 2.0]), np.zeros(1))
    estimate = BodyEstimate(0, body, Camera.guess(640, 480))
    refiner = Refiner(model, RefinerSettings())
    for frame, contact in enumerate((Contact.FREE, Contact.CONTACT, Contact.CONTACT, Contact.FREE)):
        refiner.step(replace(estimate, stamp_ns=frame * NS_PER_S // 30), contact)
    wrong_side_cost(0.0, TUNING.search)  # Hand to hand is the one touch that does not use this.
