"""Signed distances from a hand and its forearm to the rest of the body.

Seeds are compared with seeds first. Only the patches that come nearest, or sink in, are measured exactly.
"""

import math
from typing import NamedTuple

import numpy as np
from biotuch_core.records import Array

from biotuch_body.jit import kernel
from biotuch_body.surface.patches import Mesh, Patches, Posed, skin_vertex
from biotuch_body.surface.regions import REGION, TRUNK
from biotuch_body.vectors import Vector, add, dot, norm, row, scale, sub, unit, vector

PROXIMITY = np.dtype(
    [
        ("probe", np.int64),  # A vertex of the hand or forearm,
        ("target", np.int64),  # and the vertex nearest to it on the other part.
        ("probe_point", np.float64, 3),
        ("target_point", np.float64, 3),  # On a triangle around `target`.
        ("normal", np.float64, 3),  # Out of the other part.
        ("distance", np.float64),  # Negative inside.
    ],
    align=True,
)
HAND = REGION["hand"]
FOREARM = REGION["forearm"]


class ProximityTuning(NamedTuple):
    """What is measured exactly, and what counts as inside. It is a NamedTuple so that kernels can read it."""

    near_m: float = 0.012
    """Patches this close to the surface, or to the nearest patch, are measured exactly."""
    second_look_m: float = 0.006
    """A patch this close to the surface is searched again for its nearest vertex, along the normal just found."""
    inside_cosine: float = -0.3
    """A point is inside if the cosine between the skin's normal and the way to the point is below this."""
    inside_cosine_on_rim: float = -0.9
    """The same at the edge of a part, where a point to the side is merely beyond the edge."""
    thickest_arm_m: float = 0.08
    """Nothing is deeper than this in an arm. A point that seems so only faces its open end, at the shoulder."""
    on_skin_m: float = 1e-3
    """Nearer than this, the way to a point is too short to give a direction, so the skin's normal is used."""


TUNING = ProximityTuning()


@kernel
def seed_point(posed: Posed, patch: int) -> Vector:
    return float(posed.seeds[0, patch]), float(posed.seeds[1, patch]), float(posed.seeds[2, patch])


@kernel
def nearest_patches(seeds: Array, points: Array, targets: Array | range) -> Array:
    """For each of (3, N) float32 `points`, the nearest of `targets`."""
    nearest = np.zeros(points.shape[1], np.int32)
    if not len(targets):
        return nearest
    gathered = np.empty((3, len(targets)), np.float32)
    labels = np.empty(len(targets), np.int32)
    for index, target in enumerate(targets):
        labels[index] = target
        for axis in range(3):
            gathered[axis, index] = seeds[axis, target]
    squared = np.empty(len(targets), np.float32)
    for index in range(len(nearest)):
        x, y, z = points[0, index], points[1, index], points[2, index]
        for other in range(len(squared)):
            dx, dy, dz = gathered[0, other] - x, gathered[1, other] - y, gathered[2, other] - z
            squared[other] = dx * dx + dy * dy + dz * dz
        nearest[index] = labels[_least_of(squared)]
    return nearest


@kernel
def _least_of(values: Array) -> int:
    """`argmin` of float32 values that are not negative. They sort as their bits do, and loops on those vectorise."""
    bits = values.view(np.int32)
    least = bits[0]
    for index in range(len(bits)):
        least = min(least, bits[index])
    first = np.int32(len(bits))
    for index in range(len(bits)):
        first = min(first, np.int32(index) if bits[index] == least else np.int32(len(bits)))
    return int(first)


@kernel
def rough_distance(posed: Posed, patches: Patches, point: Vector, target: int) -> float:
    """The signed distance from `point` to the patch `target` taken as a disc."""
    offset = sub(point, seed_point(posed, target))
    height = dot(offset, row(posed.seed_normals, target))
    across = math.sqrt(max(dot(offset, offset) - height**2, 0.0))
    beyond = max(across - patches.radii[target], 0.0)
    sign = -1.0 if height < -beyond else 1.0
    return math.hypot(height, beyond) * sign


@kernel
def _share_of_edge(along: float, length_squared: float) -> float:
    """From 0 to 1: the place on an edge nearest to a point, given the dot product of the edge and the point."""
    return min(max(along / max(length_squared, 1e-15), 0.0), 1.0)


@kernel
def _closest_shares(point: Vector, first: Vector, second: Vector) -> tuple[float, float]:
    """(s, t) of the place s * first + t * second nearest to `point`, in the triangle that those edges span."""
    a, b, c = dot(first, first), dot(first, second), dot(second, second)
    u, v = dot(point, first), dot(point, second)
    determinant = max(a * c - b * b, 1e-30)
    s = (c * u - b * v) / determinant
    t = (a * v - b * u) / determinant
    if s >= 0 and t >= 0 and s + t <= 1:
        return s, t
    # The point is not over the triangle, so the nearest place is on one of its three edges.
    s = _share_of_edge(u, a)
    t = _share_of_edge(v, c)
    far = _share_of_edge(v - u + a - b, a - 2 * b + c)
    # The squared distance to each of those places, less the point's own squared length.
    on_first = s * (s * a - 2 * u)
    on_second = t * (t * c - 2 * v)
    on_far = (1 - far) * ((1 - far) * a + 2 * far * b - 2 * u) + far * (far * c - 2 * v)
    if on_far < min(on_first, on_second):
        return 1 - far, far
    return (s, 0.0) if on_first < on_second else (0.0, t)


@kernel
def nearest_vertex(posed: Posed, mesh: Mesh, patches: Patches, nearby: Array, guess: int, point: Vector) -> int:
    """The vertex nearest to `point` in the patches `nearby`. The patch `guess` is searched first."""
    points = posed.points
    is_skinned = posed.is_skinned
    seeds = posed.seeds
    radii = patches.radii
    nearest = -1
    best = np.inf
    for index in range(-1, len(nearby)):
        patch = guess if index < 0 else nearby[index]
        offset = point[0] - seeds[0, patch], point[1] - seeds[1, patch], point[2] - seeds[2, patch]
        is_too_far = dot(offset, offset) > (best + radii[patch]) ** 2
        if is_too_far or (index >= 0 and patch == guess):
            continue
        for member in range(patches.starts[patch], patches.starts[patch + 1]):
            vertex = patches.members[member]
            if not is_skinned[vertex]:
                skin_vertex(posed, mesh, vertex)
            offset = sub(point, row(points, vertex))
            if dot(offset, offset) < best * best or nearest < 0:
                nearest = vertex
                best = norm(offset)
    return nearest


@kernel
def measure_vertex(posed: Posed, mesh: Mesh, probe: int, target: int, found: Array, index: int) -> None:
    """Fill `found[index]` from the triangles around `target`."""
    points = posed.points
    normals = posed.normals
    is_skinned = posed.is_skinned
    corner = row(points, target)
    point = row(points, probe)
    offset = away = sub(point, corner)
    normal = row(normals, target)
    for triangle in range(mesh.fan_starts[target], mesh.fan_starts[target + 1]):
        a, b = mesh.fans[triangle, 0], mesh.fans[triangle, 1]
        for vertex in (a, b):
            if not is_skinned[vertex]:
                skin_vertex(posed, mesh, vertex)
        first = sub(row(points, a), corner)
        second = sub(row(points, b), corner)
        s, t = _closest_shares(offset, first, second)
        left = sub(offset, add(scale(first, s), scale(second, t)))
        if dot(left, left) < dot(away, away):
            away = left
            from_others = add(scale(row(normals, a), s), scale(row(normals, b), t))
            normal = add(scale(row(normals, target), 1 - s - t), from_others)
    # From inside, the way to the nearest point is along its normal. Sideways is beyond an edge: of an ear, or a part.
    normal = unit(normal)
    distance = norm(away)
    inside_cosine = TUNING.inside_cosine_on_rim if mesh.on_rim[target] else TUNING.inside_cosine
    could_be_inside = mesh.parts[target] == TRUNK or distance < TUNING.thickest_arm_m
    if could_be_inside and dot(away, normal) < inside_cosine * distance:
        distance = -distance
    record = found[index]
    record.probe = probe
    record.target = target
    record.distance = distance
    normal = normal if abs(distance) < TUNING.on_skin_m else scale(away, 1 / distance)
    for axis in range(3):
        record.probe_point[axis] = point[axis]
        record.target_point[axis] = point[axis] - away[axis]
        record.normal[axis] = normal[axis]


@kernel
def _leading_vertex(posed: Posed, mesh: Mesh, patches: Patches, patch: int, normal: Vector) -> int:
    """The patch's vertex that lies farthest against `normal`."""
    leading = -1
    lowest = np.inf
    for member in range(patches.starts[patch], patches.starts[patch + 1]):
        vertex = patches.members[member]
        if not posed.is_skinned[vertex]:
            skin_vertex(posed, mesh, vertex)
        height = dot(row(posed.points, vertex), normal)
        if height < lowest or leading < 0:
            leading = vertex
            lowest = height
    return leading


@kernel
def _measure_patch(
    posed: Posed, mesh: Mesh, patches: Patches, patch: int, guess: int, nearby: Array, found: Array, index: int
) -> None:
    """Fill `found[index]` for the patch's nearest vertex. It may overwrite `found[index + 1]`."""
    probe = _leading_vertex(posed, mesh, patches, patch, row(posed.seed_normals, guess))
    target = nearest_vertex(posed, mesh, patches, nearby, guess, row(posed.points, probe))
    measure_vertex(posed, mesh, probe, target, found, index)
    if abs(found[index].distance) < TUNING.second_look_m:
        better = _leading_vertex(posed, mesh, patches, patch, vector(found[index].normal))
        if better != probe:
            target = nearest_vertex(posed, mesh, patches, nearby, guess, row(posed.points, better))
            measure_vertex(posed, mesh, better, target, found, index + 1)
            if found[index + 1].distance < found[index].distance:
                found[index] = found[index + 1]


@kernel
def patches_near(posed: Posed, patches: Patches, targets: range, probes: Array, nearest: Array) -> Array:
    """The targets that could hold the nearest vertex to any vertex of `probes`, whose nearest seeds are `nearest`."""
    low = np.full(3, np.inf)
    high = np.full(3, -np.inf)
    nearby = np.empty(len(targets), np.int64)
    count = 0
    for index in range(len(probes)):
        point = seed_point(posed, probes[index])
        reach = norm(sub(point, seed_point(posed, nearest[index]))) + patches.radii[probes[index]]
        for axis in range(3):
            low[axis] = min(low[axis], point[axis] - reach)
            high[axis] = max(high[axis], point[axis] + reach)
    for target in targets:
        inside = True
        for axis in range(3):
            radius = patches.radii[target]
            inside &= low[axis] - radius <= posed.seeds[axis, target] <= high[axis] + radius
        nearby[count] = target
        count += inside
    return nearby[:count]


@kernel
def probe_patches(patches: Patches, hand: int) -> range:
    """An arm's forearm and hand patches, which are its last."""
    first = patches.part_starts[hand]
    while patches.regions[first] < FOREARM:
        first += 1
    return range(first, patches.part_starts[hand + 1])


@kernel
def _worth_measuring(
    posed: Posed, mesh: Mesh, patches: Patches, probes: range, targets: range, wanted: Array
) -> tuple[Array, Array]:
    """The probes that come near the targets, or nearest to a `wanted` region, and the target nearest to each."""
    nearest = nearest_patches(posed.seeds, posed.seeds[:, probes.start : probes.stop].copy(), targets)
    rough = np.empty(len(probes))
    is_wanted = np.empty(len(probes), np.bool_)
    least = np.inf
    for index, probe in enumerate(probes):
        rough[index] = rough_distance(posed, patches, seed_point(posed, probe), nearest[index])
        is_wanted[index] = patches.regions[probe] == HAND and wanted[patches.regions[nearest[index]]]
        if is_wanted[index] and mesh.on_pad[patches.members[patches.starts[probe]]]:
            least = min(least, rough[index])
    chosen = np.empty(len(probes), np.int64)
    count = 0
    for index, probe in enumerate(probes):
        allowance = max(least, 0.0) if is_wanted[index] else 0.0
        if rough[index] < TUNING.near_m + allowance:
            chosen[count] = probe
            nearest[count] = nearest[index]
            count += 1
    return chosen[:count], nearest[:count]


@kernel
def proximities(posed: Posed, mesh: Mesh, patches: Patches, hand: int, wanted: Array) -> Array:
    """`PROXIMITY` records for where `hand` or its forearm is close to the trunk or the other arm, or inside them.

    They include the hand's nearest approach, however far, to the regions that the mask `wanted` marks, unless some
    other region is nearer to all of it.
    """
    probes = probe_patches(patches, hand)
    found = np.empty(2 * len(probes) + 1, PROXIMITY)
    count = 0
    for part in (TRUNK, 1 - hand):
        targets = range(patches.part_starts[part], patches.part_starts[part + 1])
        chosen, nearest = _worth_measuring(posed, mesh, patches, probes, targets, wanted)
        nearby = patches_near(posed, patches, targets, chosen, nearest)
        for index in range(len(chosen)):
            _measure_patch(posed, mesh, patches, chosen[index], nearest[index], nearby, found, count)
            count += 1
    return found[:count]


@kernel
def closest(found: Array, mesh: Mesh, wanted: Array, pads_only: bool) -> int:
    """The index of the least distance from the hand itself, or just its pads, to a `wanted` region. It may be -1."""
    best = -1
    for index in range(len(found)):
        probe = found[index].probe
        is_on_hand = mesh.on_pad[probe] if pads_only else mesh.regions[probe] == HAND
        counts = is_on_hand and wanted[mesh.regions[found[index].target]]
        if counts and (best < 0 or found[index].distance < found[best].distance):
            best = index
    return best
