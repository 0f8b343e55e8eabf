"""Contact patches, against a search of every vertex and triangle."""

from collections import defaultdict

import numpy as np
import pytest
from biotuch_body.model.joints import JOINT
from biotuch_body.render.raster import vertex_normals
from biotuch_body.surface.contacts import contact_patches
from biotuch_body.surface.patches import Surface
from biotuch_body.surface.regions import HIDDEN, REGION, SOLID
from biotuch_body.surface.thresholds import TOUCHING_M
from biotuch_core.records import HANDS, REGIONS, Body
from scipy.spatial import KDTree

STEPS = 6
SHARES = np.array([(a, b, STEPS - a - b) for a in range(STEPS + 1) for b in range(STEPS + 1 - a)]) / STEPS
"""Places all over a triangle."""
DEEPEST_M = 0.02


def patches_of(model, body):
    found = contact_patches(Surface(model), model.angles_of(body), model.shape(body.betas))
    return {(patch.side, patch.part, patch.region): set(patch.vertices.tolist()) for patch in found}


def held_pose(perform, gesture):
    touching = [truth.body for truth in perform(gesture)[0] if truth.contact]
    return touching[len(touching) // 2]


def brute_force(model, body, within_m):
    mesh, vertices, found = Surface(model).mesh, model.vertices(body).astype(float), defaultdict(set)
    normals, is_skin = vertex_normals(vertices, model.faces), mesh.regions != HIDDEN
    for part in np.unique(mesh.parts):
        is_own = (mesh.parts == part) & is_skin
        faces, own, others = model.faces[is_own[model.faces].all(1)], *map(np.flatnonzero, (is_own, is_skin & ~is_own))
        places, outwards = (np.reshape(SHARES @ values[faces], (-1, 3)) for values in (vertices, normals))
        distances_m, nearest = KDTree(places).query(vertices[others], distance_upper_bound=DEEPEST_M)
        others, distances_m, nearest = (values[distances_m < np.inf] for values in (others, distances_m, nearest))
        heights_m = ((vertices[others] - places[nearest]) * outwards[nearest]).sum(1)
        touching = others[(distances_m <= within_m) | (heights_m < -0.5 * distances_m)]
        for pair in zip(touching, own[KDTree(vertices[own]).query(vertices[touching])[1]], strict=True):
            limb, other = sorted(pair, key=lambda vertex: (-mesh.regions[vertex], mesh.parts[vertex]))
            if mesh.regions[limb] in (REGION["hand"], REGION["forearm"]):
                found[HANDS[mesh.parts[limb]], REGIONS[mesh.regions[limb]], REGIONS[mesh.regions[other]]] |= set(pair)
    return found


@pytest.mark.parametrize(
    ("gesture", "wanted"),
    [
        ("nose", {("right", "hand", "face")}),
        ("both_cheeks", {("left", "hand", "face"), ("right", "hand", "face")}),
        ("palms", {("left", "hand", "hand")}),
        ("hug", {("left", "hand", "upper_arm"), ("right", "hand", "upper_arm")}),
    ],
)
def test_the_patches_are_those_that_a_full_search_finds(model, perform, gesture, wanted):
    body = held_pose(perform, gesture)
    found = patches_of(model, body)
    surely, possibly = (brute_force(model, body, TOUCHING_M + margin_m) for margin_m in (-0.001, 0.001))
    assert wanted <= found.keys()
    assert surely.keys() <= found.keys() <= possibly.keys()
    regions = Surface(model).mesh.regions
    for (_, part, region), vertices in found.items():
        assert set(regions[list(vertices)]) == {REGION[part], REGION[region]}
    missed = sum(len(vertices - found[kind]) for kind, vertices in surely.items())
    extra = sum(len(vertices - possibly[kind]) for kind, vertices in found.items())
    assert missed + extra <= 0.03 * sum(map(len, found.values()))


def test_a_body_with_its_arms_out_has_no_contact(model):
    assert patches_of(model, Body(np.zeros((55, 3)), np.zeros(3), np.zeros(10))) == {}


def test_a_buried_forearm_touches_and_a_hand_in_the_thigh_does_not_touch_the_leg(model):
    pose = np.zeros((55, 3))
    pose[JOINT["left_shoulder"], 2] = np.radians(-100)
    body = Body(pose, np.zeros(3), np.zeros(10))
    found, regions = patches_of(model, body), Surface(model).mesh.regions
    assert found["left", "forearm", "torso"] >= brute_force(model, body, 0.0)["left", "forearm", "torso"]
    assert all(regions[list(vertices)].max() < SOLID for vertices in found.values())
