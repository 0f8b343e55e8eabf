"""Where a hand might be touching: for each family of regions, the pair of patches that is cheapest to bring together.

The distance is weighted before the search, so a cheek straight behind the hand beats a nearer shoulder beside it.
A pair that would leave the rest of the hand inside the body pays for that.
"""

from typing import NamedTuple

import numpy as np
from biotuch_body.jit import kernel
from biotuch_body.model.joints import WRISTS
from biotuch_body.model.kinematics import offset_from
from biotuch_body.solver.terms import plane_terms
from biotuch_body.surface.patches import Patches, Posed, Surface
from biotuch_body.surface.proximity import HAND, nearest_patches, probe_patches, rough_distance, seed_point
from biotuch_body.surface.regions import HIDDEN
from biotuch_body.vectors import Vector, add, dot, norm, put, rotate, row, sub, vector
from biotuch_core.records import Array

from biotuch_refiner.fit.evidence import Evidence
from biotuch_refiner.hypotheses import FAMILIES
from biotuch_refiner.tuning import SearchTuning

_FAMILY_OF_REGION = np.select(list(FAMILIES.values()), range(len(FAMILIES)), np.full(HIDDEN + 1, -1))


class Candidate(NamedTuple):
    """A patch of the hand, the patch that it might touch, and about what it costs to bring them together."""

    rough_cost: float
    probe: int
    target: int


def candidates(
    surface: Surface, posed: Posed, evidence: Evidence, hand: int, allowed: Array | bool = True
) -> dict[str, Candidate]:
    """The hand's cheapest candidate in each family, among the patches that are `allowed`."""
    tuning = evidence.tuning.search
    across_m = tuning.seen_across_sigma_m if evidence.is_seen(hand) else tuning.unseen_across_sigma_m
    is_hidden = evidence.seen[hand] <= evidence.tuning.evidence.seen_confidence
    depth_m = evidence.depth_sigma_m * (tuning.unseen_depth_factor if is_hidden else 1)
    sigmas_m = np.array([across_m, across_m, depth_m])
    whitening = evidence.view_axes[hand] / sigmas_m[:, None]
    away = facing_away(evidence, hand)
    families = np.where(allowed, _FAMILY_OF_REGION[surface.patches.regions], -1)
    probes, costs, partners = _partners(posed, surface.patches, hand, families, whitening[None], away, tuning)
    found = {}
    for index, family in enumerate(FAMILIES):
        cheapest = _cheapest_outside(posed, surface.patches, hand, probes, costs[index], partners[index], tuning)
        found[family] = Candidate(*cheapest)
    return found


def approach_terms(surface: Surface, posed: Posed, hand: int, candidate: Candidate, tuning: SearchTuning) -> Array:
    """Terms that carry the hand until its patch is just outside the other. The wrist moves alongside the patch."""
    _, probe, target = candidate
    seed_vertices = surface.patches.members[surface.patches.starts[[probe, target]]]
    joint, anchor_joint = surface.mesh.owners[seed_vertices]
    start = posed.seeds[:, probe].astype(float)
    end = posed.seeds[:, target] + tuning.approach_gap_m * posed.seed_normals[target]
    wrist_end = posed.chain.joints[WRISTS[hand]] + end - start
    joints = [[joint], [WRISTS[hand]]]
    offsets = [[offset_from(posed.chain, joint, vector(start))], [(0.0, 0.0, 0.0)]]
    anchors = [[offset_from(posed.chain, anchor_joint, vector(point))] for point in (end, wrist_end)]
    directions = np.array([np.eye(3)] * 2)
    weights = [[1 / tuning.approach_sigma_m], [1 / tuning.approach_wrist_sigma_m]]
    return plane_terms(joints, offsets, anchors, directions, weights, anchor_joints=anchor_joint)


def facing_away(evidence: Evidence, hand: int) -> Array:
    """The direction that the touched skin should not face: zero if the keypoints do not tell.

    It is short for a wrist that is seen without its fingers, which may be behind the neck or may have been missed.
    """
    if np.isnan(evidence.seen[hand]):
        return np.zeros(3)
    ray: Array = np.array(evidence.view_axes[hand, 2])
    if not evidence.is_seen(hand):
        return -ray
    lacks_fingers = evidence.fingers_seen[hand] <= evidence.tuning.evidence.seen_confidence
    return -evidence.tuning.search.lone_wrist_share * ray if lacks_fingers else ray


@kernel
def wrong_side_cost(cosine: float, tuning: SearchTuning) -> float:
    """The cost of touching skin whose normal has this `cosine` with `facing_away`."""
    share = (cosine - tuning.edge_on_cosine) / tuning.wrong_side_span
    return tuning.wrong_side_cost * min(max(share, 0.0), 1.0)


@kernel
def _partners(
    posed: Posed, patches: Patches, hand: int, families: Array, whitening: Array, away: Array, tuning: SearchTuning
) -> tuple[Array, Array, Array]:
    """The hand's patches, and for each family and each of them the cheapest partner's cost and number.

    `families` has the family of each patch, or -1 for one that is left out.
    """
    probes = np.array([patch for patch in probe_patches(patches, hand) if patches.regions[patch] == HAND])
    points = np.empty((3, len(probes)), np.float32)
    normals = np.empty((3, len(probes)), np.float32)
    for index, probe in enumerate(probes):
        put(points.T, index, rotate(whitening, 0, seed_point(posed, probe)))
        put(normals.T, index, row(posed.seed_normals, probe))
    costs = np.full((_FAMILY_OF_REGION.max() + 1, len(probes)), np.float32(np.inf))
    partners = np.zeros(costs.shape, np.int32)
    for target in range(len(patches.regions)):
        family = families[target]
        if family >= 0 and not _is_on_arm(patches, target, hand):
            normal = row(posed.seed_normals, target)
            side = 0.0 if patches.regions[target] == HAND else wrong_side_cost(dot(normal, vector(away)), tuning)
            point = rotate(whitening, 0, seed_point(posed, target))
            _offer(points, normals, point, normal, side, tuning.skew_cost, target, costs[family], partners[family])
    return probes, costs, partners


@kernel
def _is_on_arm(patches: Patches, patch: int, hand: int) -> bool:
    return bool(patches.part_starts[hand] <= patch < patches.part_starts[hand + 1])


@kernel
def _offer(
    points: Array,
    normals: Array,
    point: Vector,
    normal: Vector,
    side_cost: float,
    skew_cost: float,
    target: int,
    best: Array,
    partners: Array,
) -> None:
    """Let each probe take `target` as its partner, if that is cheaper than the one it has."""
    label = np.int32(target)
    x, y, z = np.float32(point[0]), np.float32(point[1]), np.float32(point[2])
    a, b, c = np.float32(normal[0]), np.float32(normal[1]), np.float32(normal[2])
    base = np.float32(side_cost + skew_cost)
    skew = np.float32(skew_cost)
    for index in range(len(best)):
        dx, dy, dz = points[0, index] - x, points[1, index] - y, points[2, index] - z
        facing = a * normals[0, index] + b * normals[1, index] + c * normals[2, index]
        cost = base + dx * dx + dy * dy + dz * dz + skew * facing
        cheaper = cost < best[index]
        partners[index] = label if cheaper else partners[index]
        best[index] = cost if cheaper else best[index]


@kernel
def _cheapest_outside(
    posed: Posed, patches: Patches, hand: int, probes: Array, costs: Array, partners: Array, tuning: SearchTuning
) -> tuple[float, int, int]:
    """The cheapest pair, once each has paid for what it buries. Dearer pairs are checked ever more thinly."""
    order = np.argsort(costs)
    centre = seed_point(posed, partners[order[0]])
    near = _other_patches_within(posed, patches, hand, centre, tuning.sample_reach_m)
    best = max(costs[order[0]], tuning.hopeless_cost)
    chosen = order[0]
    unchecked_count = len(order) - tuning.most_checked
    for check in range(tuning.most_checked):
        skipped_count = unchecked_count * check**2 // tuning.most_checked**2
        index = order[check + skipped_count]
        if costs[index] >= best:
            break
        shift = sub(seed_point(posed, partners[index]), seed_point(posed, probes[index]))
        cost = costs[index] + _burial_cost(posed, patches, probes, shift, near, tuning)
        if cost < best:
            best = cost
            chosen = index
    return float(best), probes[chosen], int(partners[chosen])


@kernel
def _other_patches_within(posed: Posed, patches: Patches, hand: int, centre: Vector, reach_m: float) -> Array:
    """The patches within `reach_m` of `centre`, but for those of this hand's own arm."""
    near = []
    for patch in range(len(patches.regions)):
        if not _is_on_arm(patches, patch, hand) and norm(sub(seed_point(posed, patch), centre)) < reach_m:
            near.append(patch)
    return np.array(near)


@kernel
def _burial_cost(
    posed: Posed, patches: Patches, probes: Array, shift: Vector, near: Array, tuning: SearchTuning
) -> float:
    """What it costs that samples of the hand, moved by `shift`, lie under the patches `near`."""
    samples = np.empty((3, tuning.sample_count), np.float32)
    for index in range(tuning.sample_count):
        probe = probes[index * len(probes) // tuning.sample_count]
        put(samples.T, index, add(seed_point(posed, probe), shift))
    cost = 0.0
    for index, target in enumerate(nearest_patches(posed.seeds, samples, near)):
        distance_m = rough_distance(posed, patches, row(samples.T, index), target)
        excess_m = min(distance_m + tuning.give_m, 0.0)
        cost += (excess_m / tuning.sunk_sigma_m) ** 2
    return cost
