"""Which parts of a hand usually touch, and where."""

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.joints import ELBOWS, ROOT, WRISTS
from biotuch_body.surface.closing import Gap
from biotuch_body.surface.patches import Surface

from biotuch_refiner.fit.evidence import Evidence
from biotuch_refiner.hypotheses import Link
from biotuch_refiner.search.candidates import facing_away, wrong_side_cost


def place_cost(surface: Surface, evidence: Evidence, link: Link, gap: Gap | None) -> float:
    """How unlikely it is that this part of the hand rests on this side of the body."""
    tuning = evidence.tuning.choice
    if gap is None:
        return tuning.unmet_cost
    if link.family == "hand":
        return 0.0
    model = surface.model
    normals = surface.mesh.rest_normals
    from_wrist_m = np.linalg.norm(model.template[gap.hand_vertex] - model.joint_template[WRISTS[link.hand]])
    is_wrist = from_wrist_m < tuning.wrist_radius_m
    is_hand_back = normals[gap.hand_vertex, 1] > tuning.hand_back_cosine and from_wrist_m < tuning.knuckle_radius_m
    is_body_back = normals[gap.body_vertex, 2] < -tuning.body_back_cosine and link.family != "arm"
    cost = tuning.awkward_cost * (int(is_wrist) + int(is_hand_back) + int(is_body_back))
    if link.family == "trunk" and hangs_at_hip(model, evidence, link.hand, gap.body_vertex):
        cost += tuning.hip_cost
    cosine = float(gap.normal @ facing_away(evidence, link.hand))
    return cost + wrong_side_cost(cosine, evidence.tuning.search)


def hangs_at_hip(model: BodyModel, evidence: Evidence, hand: int, trunk_vertex: int) -> bool:
    """Whether the arm hangs, and this vertex is below the waist. Such a hand is always near, and seldom on skin."""
    tuning = evidence.tuning.choice
    is_hip = model.template[trunk_vertex, 1] < model.joint_template[ROOT, 1] + tuning.waist_m
    return bool(is_hip and abs(evidence.angles[ELBOWS[hand], 1]) < tuning.hanging_rad)
