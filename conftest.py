"""What every test shares: repeatable property tests, a ROS domain that nothing else is on, and bodies."""

import functools
import os

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("repeatable")

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(50 + os.getpid() % 50)
os.environ.pop("ROS_STATIC_PEERS", None)


@pytest.fixture(scope="session")
def model():
    from biotuch_body.model import load_body_model

    return load_body_model()


@pytest.fixture(scope="session")
def dense_model_path(tmp_path_factory):
    """The open body with what real SMPL-X has and it lacks: dense correctives, a hand mean and hand components."""
    from biotuch_body.model import OPEN_BODY

    arrays, random = dict(np.load(OPEN_BODY)), np.random.default_rng(0)
    arrays["posedirs"] = 2e-4 * random.standard_normal(arrays["posedirs"].shape, np.float32)
    for side in "lr":
        arrays[f"hands_mean{side}"] = random.normal(0, 0.2, 45)
        arrays[f"hands_components{side}"] = np.linalg.qr(random.normal(size=(45, 45)))[0]
    path = tmp_path_factory.mktemp("model") / "SMPLX_NEUTRAL.npz"
    np.savez(path, **arrays, joint2num=np.array({"Pelvis": 0}, object))
    return path


@pytest.fixture
def smplx(dense_model_path):
    from biotuch_body.model import load_body_model

    return load_body_model(dense_model_path)


@pytest.fixture(scope="session")
def sloped_model_path(model, tmp_path_factory):
    """The open body with SMPL-X's rest skeleton: arms that slope and bend, and low, close hip joints."""
    from biotuch_body.model import OPEN_BODY
    from biotuch_body.model.joints import ARMS, JOINT, ROOT
    from biotuch_core.records import Body
    from scipy.spatial.transform import Rotation

    pose_rotvecs, mirrors = np.zeros((55, 3)), np.array([(1, 1, 1), (-1, 1, 1)])
    for (shoulder, elbow, _), mirror in zip(ARMS, mirrors, strict=True):
        upper_arm = Rotation.align_vectors(mirror * (0.254, -0.072, -0.043), mirror * (1, 0, 0))[0]
        forearm = Rotation.align_vectors(mirror * (0.252, 0.023, -0.003), mirror * (1, 0, 0))[0]
        pose_rotvecs[shoulder], pose_rotvecs[elbow] = upper_arm.as_rotvec(), (upper_arm.inv() * forearm).as_rotvec()
    bodies = [Body(pose_rotvecs, np.zeros(3), betas) for betas in (np.zeros(10), *np.eye(10))]
    vertices, *others = map(model.vertices, bodies)
    joints = model.chain(bodies[0]).joints
    joints[[JOINT["left_hip"], JOINT["right_hip"]]] = joints[ROOT] + mirrors * (0.058, -0.093, -0.008)

    arrays = dict(np.load(OPEN_BODY))
    regressor = arrays["J_regressor"].astype(float)
    for joint, weights in zip(joints, regressor, strict=True):  # The least change that gives the new joint.
        near = np.argsort(np.linalg.norm(vertices - joint, axis=1))[:400]
        system = np.vstack([vertices[near].T, np.ones(len(near))])
        weights[near] += np.linalg.lstsq(system, np.append(joint - weights @ vertices, 0), rcond=None)[0]
    arrays["shapedirs"][:, :, :10] = np.stack(others, axis=2) - vertices[:, :, None]
    path = tmp_path_factory.mktemp("model") / "sloped.npz"
    np.savez(path, **arrays | {"v_template": vertices, "J_regressor": regressor})
    return path


@pytest.fixture(scope="session")
def sloped_model(sloped_model_path):
    from biotuch_body.model import load_body_model

    return load_body_model(sloped_model_path)


@pytest.fixture(scope="session")
def perform(model):
    """Gestures to (true frames, observations), with a simulated estimator's errors."""
    from biotuch_sim.mistakes import SimulatedEstimator
    from biotuch_sim.participant import Participant
    from biotuch_sim.settings import SimSettings

    @functools.cache
    def perform(gestures, **more):
        participant = Participant(model, SimSettings(gestures, **{"seed": 3, "hand": "right", **more}))
        truths = [participant.truth_at(time_s) for time_s in np.arange(0, participant.script.duration_s, 1 / 30)]
        estimator = SimulatedEstimator(model, participant.camera, 3)
        stamps_ns = np.rint(np.arange(len(truths)) * 1e9 / 30).astype(int).tolist()
        estimates = map(estimator.estimate, stamps_ns, (truth.body for truth in truths))
        return truths, list(zip(estimates, (truth.contact for truth in truths), strict=True))

    return perform
