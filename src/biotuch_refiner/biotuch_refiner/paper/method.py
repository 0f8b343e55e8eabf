"""The paper's steps over a recording: one shape, one root, each contact frame on its own, then smoothing."""

import importlib.util
import math
from collections.abc import Iterator, Sequence

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.joints import ROOT
from biotuch_body.solver.placement import fitted_root
from biotuch_body.surface.closing import hand_gap
from biotuch_body.surface.patches import Surface
from biotuch_body.surface.thresholds import TOUCHING_M
from biotuch_core.errors import BioTuchError
from biotuch_core.records import HANDS, NS_PER_S, Array, Body, Contact, RefinedBody, Status, Touch

from biotuch_refiner.faults import fault_of, kept
from biotuch_refiner.moments import Observation
from biotuch_refiner.settings import RefinerSettings
from biotuch_refiner.smoothing import OneEuro
from biotuch_refiner.tuning import SmoothingTuning


def check_installed() -> None:
    if not all(importlib.util.find_spec(name) for name in ("torch", "smplx")):
        raise BioTuchError("the paper's method needs torch and smplx: install BioTUCH with its 'paper' extra")


def refine_as_paper(
    model: BodyModel,
    settings: RefinerSettings,
    betas: Array,
    observations: Sequence[Observation],
    method: str,
) -> Iterator[RefinedBody]:
    """One result for each observation. `method` is "paper", or "paper-2d" or "paper-contact" to keep one loss."""
    check_installed()
    from biotuch_refiner.paper.optimiser import optimise

    use_2d = method != "paper-contact"
    use_contact = method != "paper-2d"
    surface = Surface(model)
    smooth = OneEuro(settings, SmoothingTuning())
    first = None
    last_s = -math.inf
    for estimate, contact, *_ in observations:
        if fault := fault_of(estimate, model):
            yield kept(estimate, contact, fault)
            continue
        assert estimate.body is not None
        first = first or fitted_root(model, estimate, estimate.body)
        pose_rotvecs = estimate.body.pose_rotvecs.copy()
        pose_rotvecs[ROOT] = first.pose_rotvecs[ROOT]
        body = before = Body(pose_rotvecs, first.trans, betas)
        hands: list[int] = []
        if contact is Contact.CONTACT:
            body, hands = optimise(model, surface.mesh, estimate, body, use_2d, use_contact)
        time_s = estimate.stamp_ns / NS_PER_S
        body = smooth(body, time_s - last_s)
        last_s = time_s
        touches = tuple(_touches(surface, before, body, hands))
        yield RefinedBody(estimate.stamp_ns, body, contact, _status(contact, touches), touches, estimate.simulated)


def _touches(surface: Surface, before: Body, after: Body, hands: list[int]) -> Iterator[Touch]:
    for hand in sorted(hands):
        was = hand_gap(surface, surface.model.angles_of(before), surface.model.shape(before.betas), hand)
        now = hand_gap(surface, surface.model.angles_of(after), surface.model.shape(after.betas), hand)
        if now:
            gap_before_m = was.distance_m if was else np.nan
            yield Touch(HANDS[hand], now.region, now.point_camera, gap_before_m, now.distance_m)


def _status(contact: Contact, touches: tuple[Touch, ...]) -> Status:
    if contact is not Contact.CONTACT:
        return Status.FREE if contact is Contact.FREE else Status.UNKNOWN
    return Status.REFINED if any(touch.gap_m <= TOUCHING_M for touch in touches) else Status.LEFT_OPEN
