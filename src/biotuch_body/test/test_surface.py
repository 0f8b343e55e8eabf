import numpy as np
import pytest
from biotuch_body.model import load_body_model
from biotuch_body.model.joints import ARMS, FINGER_JOINTS, JOINT, LANDMARK_VERTICES
from biotuch_body.model.kinematics import forward
from biotuch_body.solver.least_squares import Prior, solve, unknowns
from biotuch_body.solver.terms import TERM, plane_terms
from biotuch_body.surface.closing import Goal, Problem, close, hand_gap, region_mask
from biotuch_body.surface.patches import Surface
from biotuch_body.surface.proximity import nearest_patches
from biotuch_body.surface.regions import HIDDEN, REGION, SOLID, vertex_regions
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

RIGHT = 1


def held_pose(perform, gesture):
    touching = [truth.body for truth in perform(gesture)[0] if truth.contact]
    return touching[len(touching) // 2]


def hand_moved(angles, shape, shift_m):
    joints = FINGER_JOINTS[RIGHT][:, None]
    targets = forward(angles, shape.joints).joints[joints] + shift_m
    terms = plane_terms(joints, 0.0, targets, np.tile(np.eye(3), (len(joints), 1, 1)), 1000.0)
    return solve(angles, shape.joints, unknowns(ARMS[RIGHT]), Prior(angles, np.ones_like(angles)), terms, 20)[0]


def vertex_gap_m(model, surface, body):
    """By brute force, and never less than the true gap."""
    vertices, mesh = model.vertices(body), surface.mesh
    hand, others = (mesh.parts == RIGHT) & (mesh.regions == REGION["hand"]), mesh.parts != RIGHT
    return KDTree(vertices[others]).query(vertices[hand])[0].min()


def test_landmarks_lie_in_their_regions_and_nothing_inside_the_head_is_a_target(model):
    regions = vertex_regions(model)
    for landmark, region in (("nose", "face"), ("left_ear", "head"), ("right_index4", "hand")):
        assert regions[LANDMARK_VERTICES[landmark]] == REGION[region]
    assert set(regions[model.owners == JOINT["left_eye"]]) <= {HIDDEN, SOLID}
    behind_lips = np.linalg.norm(model.template - model.template[LANDMARK_VERTICES["nose"]] + (0, 0.045, 0.06), axis=1)
    assert set(regions[behind_lips < 0.02]) == {HIDDEN}


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("away_m", [0.08, 0.02, -0.012])
def test_the_gap_is_signed_and_closing_shuts_it(model, dense_model_path, perform, dense, away_m):
    model = load_body_model(dense_model_path) if dense else model
    body, surface = held_pose(perform, "cheek"), Surface(model)
    angles, shape = model.angles_of(body), model.shape(body.betas)
    angles = hand_moved(angles, shape, away_m * hand_gap(surface, angles, shape, RIGHT).normal)
    gap = hand_gap(surface, angles, shape, RIGHT)
    if away_m > 0:
        assert gap.distance_m == pytest.approx(
            vertex_gap_m(model, surface, model.body_of(angles, body.betas)), abs=0.003
        )
    assert np.sign(gap.distance_m) == np.sign(away_m)

    problem = Problem(shape, unknowns(ARMS[RIGHT]), Prior(angles, np.full_like(angles, 5.0)), np.empty(0, TERM))
    closure = close(surface, angles, problem, [Goal(RIGHT, region_mask(["face"]))])
    assert abs(closure.gaps[0].distance_m) < 0.003
    assert max(closure.depths_m) < 0.003
    assert vertex_gap_m(model, surface, model.body_of(closure.angles, body.betas)) < 0.005


@given(st.integers(0, 10**6))
def test_the_nearest_patch_is_the_one_that_brute_force_finds(seed):
    random = np.random.default_rng(seed)
    seeds, points = random.normal(size=(3, 90)).astype(np.float32), random.normal(size=(3, 20)).astype(np.float32)
    targets = random.permutation(90)[: random.integers(1, 90)]
    distances = np.linalg.norm(seeds[:, None, targets] - points[..., None], axis=0)
    assert nearest_patches(seeds, points, targets).tolist() == targets[distances.argmin(1)].tolist()
