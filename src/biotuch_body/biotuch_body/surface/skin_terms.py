"""The residuals of skin on skin, in which the surface is replaced by its tangent planes.

contact      r = (n . (p - a)) / sigma           at the hand's nearest point to the regions
penetration  r = min(0, n . (p - a)) / sigma     at every point that is near anything
settling     r = (n . (p - a)) / sigma           at the nearest point of each finger and of the forearm, if it is near
"""

from typing import NamedTuple

import numpy as np
from biotuch_core.records import Array

from biotuch_body.jit import kernel
from biotuch_body.model.joints import ELBOWS, FINGER_JOINTS, FINGERS, NAMES
from biotuch_body.model.kinematics import Chain, offset_from
from biotuch_body.solver.terms import BARRIER, PLANE, TERM, put_term
from biotuch_body.surface.patches import Mesh
from biotuch_body.surface.proximity import HAND
from biotuch_body.surface.regions import TRUNK
from biotuch_body.vectors import scale, sub, vector


class SkinTuning(NamedTuple):
    """How stiff the skin is. It is a NamedTuple so that kernels can read it."""

    contact_sigma_m: float = 0.0007
    """The sigma of the contact term."""
    hand_sigma_m: float = 0.001
    """The sigma of a penetration term on a hand."""
    forearm_sigma_m: float = 0.003
    """The sigma of a penetration term on a forearm."""
    press_m: float = 0.0005
    """How far the hand is asked to press in."""
    forearm_give_m: float = 0.008
    """How far a forearm may sink in. Forearm and trunk are soft, and real ones overlap as meshes."""
    settling_reach_m: float = 0.007
    """A finger that is this near the skin, in a touch, is drawn onto it. One that is further off may be held so."""
    gripping_reach_m: float = 0.012
    """The same for the fingers and the forearm of a hand that grips the other arm."""
    settled_m: float = 0.003
    """It comes to rest this much less deep than the main contact, which so stays the deepest."""
    settling_share: float = 0.25
    """The weight with which it is, as a share of its penetration term's."""
    settling_robust_sigmas: float = 1.0
    """The pull dies away beyond this gap, so that it does not start with a jerk."""
    loose_share: float = 0.3
    """The share of their weight that terms keep when they are loosened."""
    loose_robust_sigmas: float = 5.0
    """Beyond this depth a loosened term gives way, so an estimate that sweeps through the body is let through."""


SKIN = SkinTuning()
_FOREARM_PIECE = len(FINGERS)
_PIECES = np.full(len(NAMES), -1)
"""For each joint, which of the pieces that settle it moves: a finger, the forearm, or none."""
_PIECES[FINGER_JOINTS] = np.arange(FINGER_JOINTS.shape[1]) // 3
_PIECES[ELBOWS] = _FOREARM_PIECE


@kernel
def sunk_depth(found: Array, mesh: Mesh) -> float:
    """How deep the hand is in anything, or the forearm beyond its give. It is zero if neither is."""
    depth_m = 0.0
    for index in range(len(found)):
        give_m = 0.0 if mesh.regions[found[index].probe] == HAND else SKIN.forearm_give_m
        depth_m = max(depth_m, -found[index].distance - give_m)
    return depth_m


@kernel
def surface_terms(found: Array, contact: int, mesh: Mesh, chain: Chain, gives: bool) -> Array:
    """The contact term for `found[contact]`, and a penetration term for each of the others.

    Unless the trunk `gives`, a forearm only rests on it.
    """
    terms = np.empty(len(found), TERM)
    for index in range(len(found)):
        near = found[index]
        on_hand = mesh.regions[near.probe] == HAND
        kind = PLANE if index == contact else BARRIER
        barrier_sigma_m = SKIN.hand_sigma_m if on_hand else SKIN.forearm_sigma_m
        sigma_m = SKIN.contact_sigma_m if index == contact else barrier_sigma_m
        normal = vector(near.normal)
        sinks_in = not on_hand and (gives or mesh.parts[near.target] != TRUNK)
        plane = sub(vector(near.target_point), scale(normal, SKIN.forearm_give_m if sinks_in else SKIN.press_m))
        joint, anchor_joint = mesh.owners[near.probe], mesh.owners[near.target]
        point = joint, offset_from(chain, joint, vector(near.probe_point))
        anchor = anchor_joint, offset_from(chain, anchor_joint, plane)
        put_term(terms, index, kind, point, anchor, normal, 0.0, 1 / sigma_m, 0.0)
    return terms


def settling_terms(found: Array, terms: Array, mesh: Mesh, regions: Array, grips: bool) -> Array:
    """Terms that settle the fingers on `regions`, and the forearm if it `grips`, from `found` and its `terms`."""
    settling = terms[_nearest_of_each_piece(found, mesh, regions, grips)]
    settling["kind"] = PLANE
    settling["distance"] = SKIN.settled_m
    settling["weight"] *= SKIN.settling_share
    settling["robust"] = SKIN.settling_robust_sigmas
    return np.asarray(settling)


def loosen(terms: Array) -> None:
    """Make terms softer, and robust, in place."""
    terms["weight"] *= SKIN.loose_share
    terms["robust"] = SKIN.loose_robust_sigmas


@kernel
def _nearest_of_each_piece(found: Array, mesh: Mesh, regions: Array, grips: bool) -> Array:
    """The indices of each piece's nearest approach to the trunk, and to the other arm, if it is within reach."""
    reach_m = SKIN.gripping_reach_m if grips else SKIN.settling_reach_m
    nearest = np.full(2 * (_FOREARM_PIECE + 1), -1)
    for index in range(len(found)):
        near = found[index]
        piece = _PIECES[mesh.owners[near.probe]]
        region = mesh.regions[near.target]
        is_wanted = grips and region < HAND if piece == _FOREARM_PIECE else piece >= 0 and regions[region]
        if is_wanted and near.distance < reach_m:
            slot = 2 * piece + (mesh.parts[near.target] == TRUNK)
            if nearest[slot] < 0 or near.distance < found[nearest[slot]].distance:
                nearest[slot] = index
    return nearest[nearest >= 0]
