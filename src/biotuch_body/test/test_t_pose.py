"""Angles, limits and keypoints mean the same on a model that rests as SMPL-X does."""

import numpy as np
import pytest
from biotuch_body.model.joints import ARMS, ELBOWS, SHOULDERS
from biotuch_body.model.keypoints import KEYPOINT, keypoint_positions
from biotuch_body.model.kinematics import TRANS
from biotuch_body.model.limits import HIGH, LOW
from biotuch_body.surface.patches import Surface, skin_vertex
from biotuch_core.records import Body
from scipy.spatial.transform import Rotation

BETAS = np.zeros(10)
# The directions of the left upper arm and forearm: x to the left, y up, z forward.
REAL_ARMS = {
    "hug": ((-0.45, -0.65, 0.6), (-0.95, 0.3, -0.1)),
    "far shoulder": ((-0.6, -0.1, 0.8), (-0.6, 0.2, -0.8)),
    "hand behind the head": ((0.75, 0.65, -0.1), (-1, 0.1, -0.15)),
    "hand between the shoulder blades": ((0.1, 0.9, 0.4), (-0.4, -0.4, -0.8)),
    "hand behind the back": ((0.1, -0.75, -0.65), (-0.9, 0.3, 0.05)),
    "arm overhead": ((-0.15, 1, 0.1), (-0.9, 0.3, 0)),
    "throwing": ((0.9, 0, -0.4), (0, 1, -0.2)),
}
ABSURD_ARMS = {
    "elbow behind the spine": ((-0.6, 0, -0.8), (-1, 0, 0.3)),
    "elbow bent backwards": ((1, 0, 0), (0.3, 0, -1)),
}


def arm_angles(model, upper_arm, forearm):
    """The angles of a left arm with a hinge for an elbow, by way of the model's own `pose_rotvecs`."""
    bend = np.arccos(np.dot(upper_arm, forearm) / np.linalg.norm(upper_arm) / np.linalg.norm(forearm))
    shoulder = Rotation.align_vectors([upper_arm, forearm], [(1, 0, 0), (0, 0, 1)], [np.inf, 1])[0]
    binds = Rotation.from_matrix(model.bind_turns.rotmats[ARMS[0]])
    pose_rotvecs = np.zeros((55, 3))
    pose_rotvecs[SHOULDERS[0]] = (shoulder * binds[0].inv()).as_rotvec()
    pose_rotvecs[ELBOWS[0]] = (binds[0] * Rotation.from_rotvec((0, -bend, 0)) * binds[1].inv()).as_rotvec()
    body = Body(pose_rotvecs, np.zeros(3), BETAS)
    bones = np.diff(model.chain(body).joints[ARMS[0]], axis=0)
    assert np.cross(bones, [upper_arm, forearm]) == pytest.approx(0, abs=1e-6)
    return model.angles_of(body)


def are_within_limits(angles):
    return ((angles >= LOW) & (angles <= HIGH))[ARMS[0]].all()


def test_a_straight_arm_has_no_elbow_angles(sloped_model):
    angles = arm_angles(sloped_model, (1, 0, 0), (1, 0, 1e-7))
    assert angles[ELBOWS[0]] == pytest.approx(0, abs=1e-6)
    assert are_within_limits(angles)


@pytest.mark.parametrize("name", [*REAL_ARMS, *ABSURD_ARMS])
def test_the_limits_admit_real_postures_with_a_still_collar_and_no_absurd_ones(sloped_model, name):
    angles = arm_angles(sloped_model, *(REAL_ARMS | ABSURD_ARMS)[name])
    assert are_within_limits(angles) == (name in REAL_ARMS)


def test_the_same_angles_put_the_keypoints_in_the_same_places(model, sloped_model):
    angles = np.random.default_rng(0).normal(0, 0.5, (TRANS + 1, 3))
    points = [keypoint_positions(each, each.body_of(angles, BETAS)) for each in (model, sloped_model)]
    on_legs = ("knee", "ankle", "toe", "heel")
    compared = [index for name, index in KEYPOINT.items() if not name.endswith(on_legs)]
    assert np.abs(points[0] - points[1])[compared].max() < 0.002


def test_the_surface_is_the_models_skin(sloped_model):
    angles = np.random.default_rng(0).normal(0, 0.3, (TRANS + 1, 3))
    surface = Surface(sloped_model)
    posed = surface.pose(angles, sloped_model.shape(BETAS))
    chosen = np.arange(0, len(sloped_model.template), 50)
    for vertex in chosen:
        skin_vertex(posed, surface.mesh, vertex)
    wanted = sloped_model.vertices(sloped_model.body_of(angles, BETAS), chosen)
    assert posed.points[chosen] == pytest.approx(wanted, abs=1e-6)
