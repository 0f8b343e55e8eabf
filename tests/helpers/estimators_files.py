"""One known, asymmetric body for the tests of other estimators' files, and reading it back."""

import numpy as np
from biotuch_body.model.joints import JOINT, POSE_PARTS
from biotuch_core.records import Body
from biotuch_io.importers.inputs import Input, open_input
from biotuch_io.settings import InputSettings


def person(x_m=0.0, z_m=3.0):
    random = np.random.default_rng(1)
    pose_rotvecs = random.normal(0, 0.2, (55, 3))
    pose_rotvecs[0], pose_rotvecs[[JOINT["left_eye"], JOINT["right_eye"]]] = (np.pi, 0, 0), 0
    return Body(pose_rotvecs, np.array([x_m, 0.3, z_m]), random.normal(size=10))


def parts(body, less=(0, 0)):
    values = {name: body.pose_rotvecs[rows].reshape(1, -1) for name, rows in POSE_PARTS.items()}
    for name, mean in zip(("left_hand_pose", "right_hand_pose"), less, strict=True):
        values[name] = values[name] - mean
    return values | {"betas": body.betas[None], "transl": body.trans[None]}


def read(path, model, who=0, **settings):
    return open_input(Input(path), model, InputSettings(**settings), who).estimates()


def assert_same(model, found, wanted):
    np.testing.assert_allclose(model.vertices(found), model.vertices(wanted), atol=1e-5)


def with_fingers(body, fingers):
    body.pose_rotvecs[22:25], body.pose_rotvecs[25:] = 0, np.reshape(fingers, (-1, 3))
    return body
