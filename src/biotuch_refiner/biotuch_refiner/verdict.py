"""A fitted frame as users get it: its body, its status, its contacts and what is doubtful about it."""

import copy

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.kinematics import TRANS
from biotuch_body.surface.closing import hand_gap
from biotuch_body.surface.contacts import contact_patches
from biotuch_body.surface.patches import Surface
from biotuch_core.records import HANDS, Array, Body, Contact, Doubt, RefinedBody, Status, Touch

from biotuch_refiner.doubts import JointDoubts
from biotuch_refiner.expectation import is_unprompted
from biotuch_refiner.faults import kept
from biotuch_refiner.fit.following import Fit
from biotuch_refiner.hypotheses import NOTHING, goals_of
from biotuch_refiner.moments import Moment


class Judge:
    """Makes the results of a stream of fits."""

    def __init__(self, surface: Surface) -> None:
        self._surface = surface
        self._joint_doubts = JointDoubts()

    def copy(self, surface: Surface) -> "Judge":
        twin = Judge(surface)
        twin._joint_doubts = copy.deepcopy(self._joint_doubts)
        return twin

    def result(self, fit: Fit, away_s: float, doubts: Doubt, is_closing: bool = False) -> RefinedBody:
        """`away_s` is the time from the nearest closed touch, and `doubts` are those about the choice of this one."""
        moment = fit.moment
        estimate, contact = moment.estimate, moment.contact
        is_eased = away_s < moment.tuning.following.ease_s
        status = _status(fit, is_eased, is_closing)
        # A frame that cannot be closed still shows the correction of the frames around it, or the wrist would jump.
        is_as_estimated = status is Status.OUT_OF_REACH and not is_eased and not moment.is_sighted
        if status is Status.OTHER_PERSON or is_as_estimated:
            return kept(estimate, contact, status)
        angles = _kept_angles(moment, fit.closure.angles)
        body = _body_of(self._surface.model, moment, angles)
        joint_doubts = self._joint_doubts.step(moment, angles, fit.closure.depths_m)
        if status not in (Status.REFINED, Status.CLOSING):
            return RefinedBody(
                estimate.stamp_ns, body, contact, status, (), estimate.simulated, joint_doubts=joint_doubts
            )
        patches = contact_patches(self._surface, angles, moment.person.shape)
        touches = self._touches(fit, fit.closure.angles[TRANS] - angles[TRANS])
        if is_unprompted(touches, patches, moment.expected):
            doubts |= Doubt.UNPROMPTED
        return RefinedBody(
            estimate.stamp_ns, body, contact, status, touches, estimate.simulated, patches, doubts, joint_doubts
        )

    def _touches(self, fit: Fit, shift: Array) -> tuple[Touch, ...]:
        """The main touch of each hand. Hand to hand is a touch of both, but for a hand that has another."""
        touches: dict[str, Touch] = {}
        angles, shape = fit.moment.angles, fit.moment.person.shape
        for link, goal, gap in zip(fit.hypothesis.links, goals_of(fit.hypothesis), fit.closure.gaps, strict=False):
            hands = [hand for hand in (HANDS if link.family == "hand" else [HANDS[link.hand]]) if hand not in touches]
            if gap is not None and hands:
                before = hand_gap(self._surface, angles, shape, link.hand, goal.regions)
                before = before or hand_gap(self._surface, angles, shape, link.hand) or gap
                for hand in hands:
                    touches[hand] = Touch(hand, gap.region, gap.point_camera - shift, before.distance_m, gap.distance_m)
        return tuple(touches[hand] for hand in HANDS if hand in touches)


def _status(fit: Fit, is_eased: bool, is_closing: bool) -> Status:
    moment = fit.moment
    if moment.contact is Contact.UNKNOWN:
        return Status.UNKNOWN
    if moment.contact is Contact.FREE:
        return Status.EASED if is_eased else Status.FREE
    if not moment.may_touch:
        return Status.OTHER_PERSON
    if fit.hypothesis == NOTHING:
        return Status.OUT_OF_REACH
    return Status.CLOSING if is_closing else Status.REFINED


def _kept_angles(moment: Moment, angles: Array) -> Array:
    """The fit's angles, less any change too small to matter, and less the shift that another estimate was allowed."""
    if angles is moment.angles:
        return angles
    is_changed = np.abs(angles - moment.angles).max(1) > moment.tuning.following.least_change
    is_changed[TRANS] &= moment.is_sighted
    return np.asarray(np.where(is_changed[:, None], angles, moment.angles))


def _body_of(model: BodyModel, moment: Moment, angles: Array) -> Body:
    """The body that `angles` pose. A joint that they leave alone keeps exactly the values that it had."""
    is_changed = (angles != moment.angles).any(1)
    if not is_changed.any():
        return moment.body
    moved = model.body_of(angles, moment.body.betas)
    pose_rotvecs = np.where(is_changed[:TRANS, None], moved.pose_rotvecs, moment.body.pose_rotvecs)
    return Body(pose_rotvecs, moved.trans, moved.betas)
