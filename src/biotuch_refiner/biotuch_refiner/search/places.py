"""Which parts of a hand usually touch, and where."""

import numpy as np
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

    waist_height_m = model.joint_template[ROOT, 1] + tuning.waist_m
    is_hip = link.family == "trunk" and model.template[gap.body_vertex, 1] < waist_height_m
    is_hanging = abs(evidence.angles[ELBOWS[link.hand], 1]) < tuning.hanging_rad
    if is_hip and is_hanging:
        cost += tuning.hip_cost
    cosine = float(gap.normal @ facing_away(evidence, link.hand))
    return cost + wrong_side_cost(cosine, evidence.tuning.search)
