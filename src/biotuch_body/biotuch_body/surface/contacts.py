"""Every place where a hand or a forearm touches the body, as the vertices that touch on both surfaces.

A vertex touches if it is within `TOUCHING_M` of the other surface, or inside it. The nearest vertex of that surface
then touches too, so that a fingertip between the vertices of a coarse chest still marks both.
"""

from typing import NamedTuple

import numpy as np
from biotuch_core.records import HANDS, REGIONS, Array, ContactPatch

from biotuch_body.jit import kernel
from biotuch_body.model import Shape
from biotuch_body.surface.patches import Mesh, Patches, Posed, Surface, skin_vertex
from biotuch_body.surface.proximity import (
    FOREARM,
    PROXIMITY,
    measure_vertex,
    nearest_patches,
    nearest_vertex,
    patches_near,
    probe_patches,
    rough_distance,
    seed_point,
)
from biotuch_body.surface.regions import SOLID, TRUNK
from biotuch_body.surface.thresholds import TOUCHING_M
from biotuch_body.vectors import dot, norm, row, sub


class LabelTuning(NamedTuple):
    """What is measured exactly. It is a NamedTuple so that kernels can read it."""

    slack_m: float = 0.004
    """How much nearer the skin may be than the flat disc that stands for its patch."""


TUNING = LabelTuning()
_LEFT, _RIGHT = range(len(HANDS))


def contact_patches(surface: Surface, angles: Array, shape: Shape) -> tuple[ContactPatch, ...]:
    """The contacts of one pose, by side, part and region. This poses `surface` anew.

    A contact between the arms is given once: as the hand's if it is on a forearm, and as the left's if the two parts
    are alike.
    """
    mesh = surface.mesh
    pairs = _touching_pairs(surface.pose(angles, shape), mesh, surface.patches)
    if not len(pairs):
        return ()
    sizes = (len(HANDS), len(REGIONS), len(REGIONS))
    kinds = np.ravel_multi_index((mesh.parts[pairs[:, 0]], *mesh.regions[pairs.T]), sizes)
    found = []
    for kind in np.unique(kinds):
        side, part, region = np.unravel_index(kind, sizes)
        vertices = np.unique(pairs[kinds == kind])
        found.append(ContactPatch(HANDS[side], REGIONS[part], REGIONS[region], vertices))
    return tuple(found)


@kernel
def _touching_pairs(posed: Posed, mesh: Mesh, patches: Patches) -> Array:
    """(N, 2) int32: a vertex of a hand or forearm, and one that it touches."""
    # A vertex is measured against each of the two other parts at most once.
    pairs = np.empty((2 * len(mesh.parts), 2), np.int32)
    count = 0
    for arm, other in ((_LEFT, TRUNK), (_RIGHT, TRUNK), (_LEFT, _RIGHT)):
        limb = probe_patches(patches, arm) if other == TRUNK else _patches_of(patches, arm)
        probes = np.arange(limb.start, limb.stop)
        count, nearby = _add_pairs(posed, mesh, patches, probes, other, pairs, count)
        count, _ = _add_pairs(posed, mesh, patches, nearby, arm, pairs, count)
    return pairs[:count]


@kernel
def _patches_of(patches: Patches, part: int) -> range:
    return range(patches.part_starts[part], patches.part_starts[part + 1])


@kernel
def _add_pairs(
    posed: Posed, mesh: Mesh, patches: Patches, probes: Array, part: int, pairs: Array, count: int
) -> tuple[int, Array]:
    """Add the vertices of the patches `probes` that touch `part`. Returns the new count, and its patches near them."""
    targets = _patches_of(patches, part)
    close, nearest = _close_patches(posed, patches, probes, targets)
    nearby = patches_near(posed, patches, targets, close, nearest)
    measured = np.empty(1, PROXIMITY)
    for index in range(len(close)):
        patch = close[index]
        around = _within_reach(posed, patches, nearby, patch, nearest[index])
        for member in range(patches.starts[patch], patches.starts[patch + 1]):
            vertex = patches.members[member]
            if not posed.is_skinned[vertex]:
                skin_vertex(posed, mesh, vertex)
            point = row(posed.points, vertex)
            if rough_distance(posed, patches, point, nearest[index]) > TOUCHING_M + TUNING.slack_m:
                continue
            target = nearest_vertex(posed, mesh, patches, around, nearest[index], point)
            measure_vertex(posed, mesh, vertex, target, measured, 0)
            if measured[0].distance <= TOUCHING_M:
                count = _add_pair(mesh, vertex, target, pairs, count)
    return count, nearby


@kernel
def _close_patches(posed: Posed, patches: Patches, probes: Array, targets: range) -> tuple[Array, Array]:
    """The probes that could hold a touching vertex, and the target nearest to each."""
    points = np.empty((3, len(probes)), np.float32)
    for index in range(len(probes)):
        for axis in range(3):
            points[axis, index] = posed.seeds[axis, probes[index]]
    nearest = nearest_patches(posed.seeds, points, targets)
    close = np.empty(len(probes), np.int64)
    count = 0
    for index in range(len(probes)):
        probe = probes[index]
        distance_m = rough_distance(posed, patches, seed_point(posed, probe), nearest[index])
        if distance_m < TOUCHING_M + patches.radii[probe]:
            close[count] = probe
            nearest[count] = nearest[index]
            count += 1
    return close[:count], nearest[:count]


@kernel
def _within_reach(posed: Posed, patches: Patches, targets: Array, probe: int, nearest: int) -> Array:
    """Those of `targets` that could hold the nearest vertex to a touching vertex of the patch `probe`."""
    centre = seed_point(posed, probe)
    reach_m = norm(sub(centre, seed_point(posed, nearest))) + patches.radii[probe]
    within = np.empty(len(targets), np.int64)
    count = 0
    for target in targets:
        offset = sub(centre, seed_point(posed, target))
        within[count] = target
        count += dot(offset, offset) < (reach_m + patches.radii[target]) ** 2
    return within[:count]


@kernel
def _add_pair(mesh: Mesh, first: int, second: int, pairs: Array, count: int) -> int:
    """Add two touching vertices, with the one whose contact it is first, unless it is no hand's or forearm's."""
    regions = mesh.regions
    # `REGIONS` ends with the forearm and the hand.
    is_alike = regions[first] == regions[second]
    if regions[second] > regions[first] or (is_alike and mesh.parts[second] == _LEFT):
        first, second = second, first
    if not FOREARM <= regions[first] < SOLID:
        return count
    pairs[count, 0] = first
    pairs[count, 1] = second
    return count + 1
