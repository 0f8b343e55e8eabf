"""The banded solver of a whole clip, against a general least-squares solver."""

import numpy as np
import pytest
from biotuch_body.model.joints import ARMS, WRISTS
from biotuch_body.model.kinematics import TRANS, forward
from biotuch_body.solver.clip import Motion, clip_step
from biotuch_body.solver.least_squares import Prior, unknowns
from biotuch_body.solver.terms import plane_terms
from scipy.optimize import least_squares


@pytest.mark.parametrize("count", [1, 2, 6])
@pytest.mark.parametrize("seed", range(3))
def test_the_steps_reach_the_least_squares_solution_within_the_limits(model, seed, count):
    random, rest_joints, free = np.random.default_rng(seed), model.joint_template, unknowns(ARMS[0])
    is_free = free.columns >= 0
    start = np.zeros((count, TRANS + 1, 3))
    start[:, ARMS[0, 1], 1] = -0.5
    prior = Prior(start[0], np.full_like(start[0], 3.0))
    wanted = forward(start[0], rest_joints).joints[WRISTS[0]] + random.normal(0, 0.04, (count, 3))
    motion = Motion(random.normal(0, 0.02, start[1:].shape), random.uniform(2, 8, start[1:].shape))
    frames = [(free, prior, plane_terms(WRISTS[0], 0.0, place, np.eye(3), 20.0)) for place in wanted]

    def residuals(values):
        angles = start.copy()
        angles[:, is_free] = values.reshape(count, -1)
        wrists = [forward(pose, rest_joints).joints[WRISTS[0]] for pose in angles]
        steps = motion.weights * (np.diff(angles, axis=0) - motion.steps)
        parts = 20 * (wrists - wanted), 3 * (angles - prior.mean)[:, is_free], steps[:, is_free]
        return np.concatenate([part.ravel() for part in parts])

    bounds = np.tile(free.low, count), np.tile(free.high, count)
    best = least_squares(residuals, start[:, is_free].ravel(), bounds=bounds).x
    angles = start
    for _ in range(30):
        angles = clip_step(angles, rest_joints, frames, motion, 1.0)
    np.testing.assert_allclose(angles[:, is_free].ravel(), best, atol=1e-3)
    assert (angles[:, ~is_free] == start[:, ~is_free]).all()
