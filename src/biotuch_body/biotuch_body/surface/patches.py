"""The skin as small patches, so that a query skins and searches only those near a hand."""

import copy
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from biotuch_core.records import Array

from biotuch_body.jit import kernel
from biotuch_body.model import BodyModel, Shape
from biotuch_body.model.joints import WRISTS
from biotuch_body.model.kinematics import Chain, forward
from biotuch_body.model.skinning import Skin, bind_chain, corrective, pose_features, skinned
from biotuch_body.render.raster import vertex_normals
from biotuch_body.surface.regions import HIDDEN, REGION, SOLID, TRUNK, vertex_parts, vertex_regions
from biotuch_body.vectors import Vector, add, norm, put, row, sub


class PatchTuning(NamedTuple):
    """How finely the skin is divided. It is a NamedTuple so that kernels can read it."""

    hand_radius_m: float = 0.012
    """The radius of a patch on a hand."""
    face_radius_m: float = 0.014
    head_radius_m: float = 0.016
    solid_radius_m: float = 0.05
    """The radius on the legs and eyeballs, which are never said to be touched."""
    usual_radius_m: float = 0.025
    """The radius everywhere else."""
    heel_m: float = 0.065
    """The heel of the hand reaches this far from the wrist joint."""
    stale_feature: float = 0.02
    """Pose correctives are kept until an entry of a rotation matrix has changed this much: well under a millimetre."""


TUNING = PatchTuning()


class Patches(NamedTuple):
    """The vertices in small groups, sorted by part and then by region.

    Each patch's first vertex is its seed, and the rest lie within `radii` of that.
    """

    starts: Array
    """(P + 1,) into `members`."""
    members: Array
    radii: Array
    regions: Array
    part_starts: Array
    """(4,): part k's patches are `part_starts[k]` up to `part_starts[k + 1]`."""


class Mesh(NamedTuple):
    """What no pose changes about each vertex: where it belongs, and its neighbours."""

    regions: Array
    parts: Array
    owners: Array
    rest_normals: Array
    bind_normals: Array
    on_rim: Array
    """Whether the vertex is next to another part."""
    on_pad: Array
    """Whether it is on the part of a hand that people touch with: the fingers, and the palm but for its heel."""
    fan_starts: Array
    """(V + 1,) into `fans`."""
    fans: Array
    """(N, 2): the other two corners of each triangle around the vertex."""


class Posed(NamedTuple):
    """One pose of the surface, skinned on demand.

    The arrays from `features` on are its `Surface`'s scratch space, which the next `Surface.pose` overwrites.
    """

    skin: Skin
    shape: Shape
    chain: Chain
    bind_chain: Chain
    features: Array
    """The pose features that `corrections` were made for."""
    corrections: Array
    """(V, 3): each vertex's pose corrective, valid where `is_corrected`."""
    is_corrected: Array
    points: Array
    """(V, 3), valid where `is_skinned`, as are `normals`."""
    normals: Array
    is_skinned: Array
    seeds: Array
    """(3, P) float32: where each patch's seed is."""
    seed_normals: Array
    """(P, 3)."""


class Surface:
    """A model's patches, and the scratch space to pose them. It must not be shared between threads."""

    def __init__(self, model: BodyModel) -> None:
        self.model = model
        self.mesh, self.patches = _topology(model)
        count = len(model.template)
        patch_count = len(self.patches.radii)
        self._features = np.full(len(model.skin.features), np.inf, np.float32)
        self._corrections = np.zeros((count, 3))
        self._is_corrected = np.zeros(count, bool)
        self._points = np.zeros((count, 3))
        self._normals = np.zeros((count, 3))
        self._is_skinned = np.zeros(count, bool)
        self._seeds = np.zeros((3, patch_count), np.float32)
        self._seed_normals = np.zeros((patch_count, 3))

    def copy(self) -> "Surface":
        """A surface with its own copy of the pose correctives that are kept. The two must stay in one thread."""
        twin = copy.copy(self)
        twin._features = self._features.copy()
        twin._corrections = self._corrections.copy()
        twin._is_corrected = self._is_corrected.copy()
        return twin

    def pose(self, angles: Array, shape: Shape) -> Posed:
        """The surface at `angles`, which is valid only until this surface is posed again.

        `close` and `hand_gap` pose it too, so copy whatever must outlive a call to either. The arrays are reused
        because a pose near the last one keeps its pose correctives, which are costly to compute.
        """
        chain = forward(angles, shape.joints)
        posed = Posed(
            skin=self.model.skin,
            shape=shape,
            chain=chain,
            bind_chain=bind_chain(chain, self.model.bind_turns.rotmats),
            features=self._features,
            corrections=self._corrections,
            is_corrected=self._is_corrected,
            points=self._points,
            normals=self._normals,
            is_skinned=self._is_skinned,
            seeds=self._seeds,
            seed_normals=self._seed_normals,
        )
        _restart(posed, self.mesh, self.patches)
        return posed


@kernel
def _skinned(posed: Posed, mesh: Mesh, vertex: int) -> tuple[Vector, Vector]:
    """A vertex's position and normal, with whatever correction it last had."""
    rest = add(row(posed.shape.bind_vertices, vertex), row(posed.corrections, vertex))
    return skinned(posed.skin, posed.bind_chain, posed.shape.bind_joints, vertex, rest, row(mesh.bind_normals, vertex))


@kernel
def _restart(posed: Posed, mesh: Mesh, patches: Patches) -> None:
    """Forget what was skinned for the last pose, and place the seeds for this one."""
    features = pose_features(posed.bind_chain, posed.skin.features)
    stale = False
    for index in range(len(features)):
        stale |= not abs(features[index] - posed.features[index]) <= TUNING.stale_feature
    if stale:
        for index in range(len(features)):
            posed.features[index] = features[index]
        posed.is_corrected.fill(False)
    posed.is_skinned.fill(False)
    # Seeds only guide the search, so they make do with whatever correction they last had.
    for patch in range(len(patches.radii)):
        seed = patches.members[patches.starts[patch]]
        point, normal = _skinned(posed, mesh, seed)
        posed.seeds[0, patch], posed.seeds[1, patch], posed.seeds[2, patch] = point
        put(posed.seed_normals, patch, normal)


@kernel
def skin_vertex(posed: Posed, mesh: Mesh, vertex: int) -> None:
    """Make `points` and `normals` valid for one vertex. Callers check `is_skinned` first."""
    if not posed.is_corrected[vertex]:
        put(posed.corrections, vertex, corrective(posed.skin, posed.features, vertex))
    point, normal = _skinned(posed, mesh, vertex)
    put(posed.points, vertex, point)
    put(posed.normals, vertex, normal)
    posed.is_corrected[vertex] = posed.is_skinned[vertex] = True


@kernel
def _nearest_seeds(points: Array, radius: float) -> Array:
    """Pick seeds farthest first until every point is within `radius` of one. Returns each point's seed."""
    seeds = np.zeros(len(points), np.int64)
    distances = np.full(len(points), np.inf)
    seed = 0
    while distances[seed] > radius:
        farthest = 0
        for index in range(len(points)):
            distance = norm(sub(row(points, index), row(points, seed)))
            if distance < distances[index]:
                seeds[index] = seed
                distances[index] = distance
            if distances[index] > distances[farthest]:
                farthest = index
        seed = farthest
    return seeds


@lru_cache(maxsize=2)
def _topology(model: BodyModel) -> tuple[Mesh, Patches]:
    regions = vertex_regions(model)
    parts = vertex_parts(model)
    template = model.template.astype(float)
    corners = np.concatenate([np.roll(model.faces, turn, axis=1) for turn in range(3)])
    within_part = (parts[corners] == parts[corners[:, :1]]).all(1)
    on_rim = np.zeros(len(template), bool)
    on_rim[corners[~within_part, 0]] = True
    corners = corners[np.argsort(corners[:, 0], kind="stable")]
    fan_starts = np.searchsorted(corners[:, 0], np.arange(len(template) + 1))
    normals = vertex_normals(template, model.faces)
    bind_normals = vertex_normals(model.bind_template.astype(float), model.faces)
    fans = np.ascontiguousarray(corners[:, 1:])
    from_wrist_m = np.linalg.norm(template[:, None] - model.joint_template[WRISTS], axis=2).min(1)
    on_pad = (regions == REGION["hand"]) & (from_wrist_m > TUNING.heel_m)
    mesh = Mesh(regions, parts, model.owners, normals, bind_normals, on_rim, on_pad, fan_starts, fans)
    return mesh, _patches(mesh, template)


def _patches(mesh: Mesh, template: Array) -> Patches:
    """The visible skin in patches. No patch spans two joints, so that none is torn apart by a pose."""
    radii = np.full(HIDDEN + 1, TUNING.usual_radius_m)
    radii[REGION["hand"]] = TUNING.hand_radius_m
    radii[REGION["face"]] = TUNING.face_radius_m
    radii[REGION["head"]] = TUNING.head_radius_m
    radii[SOLID] = TUNING.solid_radius_m
    groups = mesh.owners * len(radii) + mesh.regions
    seed_of = np.zeros(len(template), int)
    outside = np.flatnonzero(mesh.regions != HIDDEN)
    for group in np.unique(groups[outside]):
        vertices = np.flatnonzero(groups == group)
        radius_m = radii[mesh.regions[vertices[0]]]
        seed_of[vertices] = vertices[_nearest_seeds(template[vertices], radius_m)]
    # The last key sorts first: by part, by region, by patch, and then the seed before the rest.
    keys = seed_of[outside] != outside, seed_of[outside], mesh.regions[outside], mesh.parts[outside]
    members = outside[np.lexsort(keys)]
    starts = np.flatnonzero(seed_of[members] == members)
    seeds = members[starts]
    part_starts = np.searchsorted(mesh.parts[seeds], np.arange(TRUNK + 2))
    regions = mesh.regions[seeds]
    return Patches(np.append(starts, len(members)), members, radii[regions], regions, part_starts)
