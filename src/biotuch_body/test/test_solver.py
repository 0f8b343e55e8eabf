import numpy as np
import pytest
from biotuch_body.model.joints import ARMS, ELBOWS, JOINT
from biotuch_body.model.keypoints import keypoint_riders
from biotuch_body.model.kinematics import TRANS, forward, place_all
from biotuch_body.model.limits import HIGH, LOW
from biotuch_body.solver.least_squares import TUNING, Prior, cost, normal_equations, solve, unknowns
from biotuch_body.solver.terms import BARRIER, CAMERA, IMAGE, PLANE, plane_terms
from biotuch_core.records import Body
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation


@given(st.integers(0, 10**6))
def test_angles_and_rotation_vectors_are_the_same_rotations(sloped_model, seed):
    rotations = Rotation.random(55, seed)
    angles = sloped_model.angles_of(Body(rotations.as_rotvec(), np.zeros(3), np.zeros(10)))
    back = Rotation.from_rotvec(sloped_model.body_of(angles, np.zeros(10)).pose_rotvecs)
    assert (back * rotations.inv()).magnitude().max() < 1e-9


@pytest.mark.parametrize("robust", [0.0, 1.5])
@pytest.mark.parametrize(("kind", "rides"), [(PLANE, False), (PLANE, True), (BARRIER, True), (IMAGE, False)])
def test_every_jacobian_agrees_with_finite_differences(model, kind, rides, robust):
    random, count, rest = np.random.default_rng(kind), 40, model.joint_template
    angles = random.normal(0, 0.6, (TRANS + 1, 3))
    angles[TRANS, 2] = 3
    offsets, anchors, directions = random.normal(0, 0.2, (3, count, 3))
    joints, anchor_joints = random.integers(0, TRANS, (2, count))
    anchor_joints = anchor_joints if rides else CAMERA
    terms = plane_terms(
        joints, offsets, anchors, directions, 9.0, anchor_joints=anchor_joints, robust=robust, kind=kind
    )
    free = unknowns(np.arange(TRANS + 1), np.full_like(LOW, -np.inf), np.full_like(HIGH, np.inf))
    prior = Prior(np.zeros_like(angles), np.full_like(angles, 0.3))

    def total(at):
        return cost(at, forward(at, rest), free, prior, terms)

    steps = 1e-6 * np.eye(angles.size).reshape(-1, *angles.shape)
    numeric = [(total(angles + step) - total(angles - step)) / 2e-6 for step in steps]
    analytic = 2 * normal_equations(angles, forward(angles, rest), free, prior, terms)[1]
    np.testing.assert_allclose(analytic, numeric, atol=1e-4, rtol=1e-5)


@given(st.integers(0, 10**6))
def test_one_step_solves_the_damped_normal_equations(model, seed):
    random, count, rest = np.random.default_rng(seed), 60, model.joint_template
    angles = random.normal(0, 0.6, (TRANS + 1, 3))
    offsets, anchors, directions = random.normal(0, 0.2, (3, count, 3))
    joints, anchor_joints = random.integers(0, TRANS, (2, count))
    terms = plane_terms(joints, offsets, anchors, directions, 9.0, anchor_joints=anchor_joints)
    free = unknowns(np.arange(TRANS + 1), np.full_like(LOW, -np.inf), np.full_like(HIGH, np.inf))
    prior = Prior(angles, np.full_like(angles, 30.0))
    hessian, gradient = normal_equations(angles, forward(angles, rest), free, prior, terms)
    step = np.linalg.solve(hessian + TUNING.first_damping * np.eye(len(hessian)), -gradient)
    np.testing.assert_allclose(solve(angles, rest, free, prior, terms, 1)[0].ravel(), angles.ravel() + step, atol=1e-9)


def reach_for(model, wanted, start):
    riders, rest = keypoint_riders(model, np.zeros(1)), model.joint_template
    targets = place_all(forward(wanted, rest), *riders)
    axes = np.tile(np.eye(3), (len(targets), 1, 1))
    terms = plane_terms(riders.joints[:, None], riders.offsets[:, None], targets[:, None], axes, 1000.0)
    found, _ = solve(start, rest, unknowns(ARMS.ravel()), Prior(start, np.full_like(start, 0.01)), terms, 60)
    return found, np.abs(place_all(forward(found, rest), *riders) - targets).max()


def test_a_known_arm_pose_is_recovered_and_nothing_else_moves(model):
    wanted = np.zeros((TRANS + 1, 3))
    wanted[ARMS[0]] = (0.3, -0.8, -0.6), (-0.4, -1.7, 0.0), (-0.2, 0.1, 0.4)
    found, error_m = reach_for(model, wanted, wanted / 3)
    assert error_m < 1e-4
    assert not np.delete(found, ARMS.ravel(), axis=0).any()


def test_an_elbow_is_never_bent_backwards_to_reach(model):
    wanted = np.zeros((TRANS + 1, 3))
    wanted[JOINT["left_elbow"], 1], wanted[JOINT["right_elbow"], 1] = 1.0, -1.0
    found, _ = reach_for(model, wanted, wanted)
    assert found[ELBOWS[0], 1] <= 0 <= found[ELBOWS[1], 1]
    assert ((found >= LOW) & (found <= HIGH)).all()
