import pickle

import numpy as np
import pytest
import smplx
import torch
from biotuch_body.model import OPEN_BODY, load_body_model
from biotuch_body.model.axes import ROS_FROM_OPTICAL, Y_UP_FROM_OPTICAL, Z_UP_FROM_OPTICAL, facing_camera, rotated
from biotuch_body.model.joints import JOINT, POSE_PARTS, ROOT
from biotuch_body.model.keypoints import KEYPOINT, keypoint_positions
from biotuch_body.projection import project, rays_of, seen_by
from biotuch_body.render.raster import draw_mesh
from biotuch_core.errors import BioTuchError
from biotuch_core.records import Body, Camera


def random_body(seed):
    random = np.random.default_rng(seed)
    return Body(random.normal(0, 0.5, (55, 3)), random.normal(size=3), random.normal(size=10))


def facing_us(left_arm_raised=False):
    pose_rotvecs = np.zeros((55, 3))
    pose_rotvecs[ROOT], pose_rotvecs[JOINT["left_shoulder"], 2] = (np.pi, 0, 0), 1.2 * left_arm_raised
    return Body(pose_rotvecs, np.array([0.2, 0.3, 3.0]), np.zeros(10))


@pytest.mark.parametrize("kind", ["open", "dense", "sloped"])
def test_vertices_and_joints_agree_with_the_smplx_package(kind, dense_model_path, sloped_model_path):
    path = {"open": OPEN_BODY, "dense": dense_model_path, "sloped": sloped_model_path}[kind]
    ours, theirs = load_body_model(path), smplx.SMPLX(str(path), use_pca=False, flat_hand_mean=True)
    for body in map(random_body, range(3)):
        values = {name: body.pose_rotvecs[rows] for name, rows in POSE_PARTS.items()}
        values |= {"betas": body.betas, "transl": body.trans}
        wanted = theirs(**{name: torch.tensor(value).float().reshape(1, -1) for name, value in values.items()})
        assert np.abs(ours.vertices(body) - wanted.vertices[0].detach().numpy()).max() < 1e-5
        assert np.abs(ours.chain(body).joints - wanted.joints[0, :55].detach().numpy()).max() < 1e-5


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda arrays: arrays.pop("posedirs"), "posedirs"),
        (lambda arrays: arrays.update(weights=arrays["weights"][:, :24]), "weights"),
        (lambda arrays: arrays.update(kintree_table=arrays["kintree_table"][::-1]), "skeleton"),
        (lambda arrays: arrays.update(v_template=arrays["v_template"] * np.nan), "NaN"),
        (lambda arrays: arrays.update(f=np.array([print], object)), "not a readable"),
    ],
)
def test_a_wrong_model_is_refused_with_the_cause(tmp_path, change, said):
    arrays = dict(np.load(OPEN_BODY))
    change(arrays)
    np.savez(tmp_path / "model.npz", **arrays)
    with pytest.raises(BioTuchError, match=said):
        load_body_model(tmp_path / "model.npz")


@pytest.mark.parametrize("data", [b"", pickle.dumps({"v_template": 1}), OPEN_BODY.read_bytes()[:9999]], ids=len)
def test_a_file_that_is_no_npz_names_the_one_to_pass(tmp_path, data):
    (tmp_path / "SMPLX_NEUTRAL.pkl").write_bytes(data)
    with pytest.raises(BioTuchError, match=r"SMPLX_NEUTRAL\.npz"):
        load_body_model(tmp_path / "SMPLX_NEUTRAL.pkl")


def test_a_raised_left_arm_stays_left_and_raised_in_every_frame(model):
    body = facing_us(left_arm_raised=True)
    for target_from_optical, left, up in (
        (ROS_FROM_OPTICAL, (0, -1, 0), (0, 0, 1)),
        (Z_UP_FROM_OPTICAL, (1, 0, 0), (0, 0, 1)),
        (Y_UP_FROM_OPTICAL, (1, 0, 0), (0, 1, 0)),
    ):
        turned = rotated(model, body, target_from_optical)
        np.testing.assert_allclose(model.vertices(turned), model.vertices(body) @ target_from_optical.T, atol=1e-6)
        chain = model.chain(turned)
        apart = chain.joints[JOINT["left_wrist"]] - chain.joints[JOINT["right_wrist"]]
        assert apart @ left > 0.5
        assert apart @ up > 0.3
        np.testing.assert_allclose(facing_camera(chain.glob_rotmats[:1]), target_from_optical.T, atol=1e-9)


def test_rays_undo_the_projection_of_a_distorting_lens():
    camera = Camera(640, 480, 500, 510, 330, 235, (-0.2, 0.05, 0.001, 0.0, 0.0))
    points = np.random.default_rng(0).uniform((-0.6, -0.5, 1.8), (0.6, 0.5, 2.5), (20, 3))
    np.testing.assert_allclose(rays_of(camera, project(camera, points)), points[:, :2] / points[:, 2:], atol=1e-4)


def test_a_body_moved_to_another_camera_looks_the_same(model):
    crop, whole, body = Camera(640, 480, 900, 900, 200, 260), Camera.guess(640, 480), facing_us(True)
    moved = seen_by(whole, crop, body, model.rest_joints(body.betas)[ROOT])
    apart = project(whole, keypoint_positions(model, moved)) - project(crop, keypoint_positions(model, body))
    assert np.abs(apart[[KEYPOINT[name] for name in ("pelvis", "left_hip", "neck", "nose")]]).max() < 6


def test_the_rasteriser_shows_the_nearest_surface(model):
    body, camera, rgb = facing_us(), Camera.guess(320, 240), np.zeros((240, 320, 3), np.uint8)
    depth = draw_mesh(rgb, camera, model.vertices(body), model.faces, (200, 0, 0))
    chest = model.chain(body).joints[JOINT["spine3"]]
    x, y = np.rint(project(camera, chest[None])[0]).astype(int)
    assert chest[2] - 0.25 < depth[y, x] < chest[2]
    assert np.array_equal(rgb[..., 0] > 0, np.isfinite(depth))
