"""One known body, saved under each tool's conventions, comes back as that body."""

import json
import pickle
import zipfile

import cv2
import numpy as np
import pytest
import torch
from biotuch_body.model.axes import Y_UP_FROM_OPTICAL, Z_UP_FROM_OPTICAL, rotated
from biotuch_body.model.joints import JOINT, POSE_PARTS
from biotuch_core.errors import BioTuchError
from biotuch_core.records import Body
from biotuch_io.importers.numbered import read_contact_frames
from biotuch_io.importers.openpose import read_keypoints
from estimators_files import assert_same, parts, person, read, with_fingers
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation


def multi_hmr(model, body):
    joints, pose = model.chain(body).joints, body.pose_rotvecs
    values = {"rotvec": np.vstack([pose[:22], pose[25:], pose[22:23]]), "shape": body.betas, "expression": np.ones(10)}
    values |= {"transl": joints[JOINT["head"]], "transl_pelvis": joints[:1]}
    return {name: torch.tensor(value) for name, value in values.items()}


def dump(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pickle.dumps(data))


def test_multi_hmr_has_its_jaw_last_and_its_place_at_the_pelvis(tmp_path, smplx):
    dump(tmp_path / "000007.pkl", [multi_hmr(smplx, person())])
    (estimate,) = read(tmp_path, smplx)
    assert_same(smplx, estimate.body, person())
    assert estimate.stamp_ns == round(7e9 / 30)


def test_aios_adds_the_hand_mean(tmp_path, smplx):
    dump(tmp_path / "0003_personId_0.pkl", {"params": parts(person(), smplx.hand_means), "joints": np.zeros((144, 3))})
    assert_same(smplx, read(tmp_path, smplx)[0].body, person())


def test_smpler_x_adds_the_hand_mean_and_has_a_camera_for_each_crop(tmp_path, smplx):
    for folder in ("smplx", "meta"):
        (tmp_path / folder).mkdir()
    for frame, zoom in ((1, 1.0), (2, 1.5)):
        pelvis = smplx.chain(person()).joints[0]
        farther = Body(person().pose_rotvecs, person().trans + pelvis * (0, 0, zoom - 1), person().betas)
        np.savez(tmp_path / f"smplx/{frame:05}_0.npz", **parts(farther, smplx.hand_means))
        meta = {"focal": [9000 * zoom] * 2, "princpt": [500, 400]}
        (tmp_path / f"meta/{frame:05}_0.json").write_text(json.dumps(meta))
    first, second = read(tmp_path, smplx)
    assert (first.stamp_ns, second.stamp_ns) == (0, round(1e9 / 30))
    assert_same(smplx, first.body, person())
    np.testing.assert_allclose(second.body.trans, person().trans, atol=1e-6)


def test_the_authors_layout_has_flat_hands_which_may_be_pca(tmp_path, smplx):
    weights, body = np.linspace(-1, 1, 12), person()
    body.pose_rotvecs[POSE_PARTS["left_hand_pose"]] = (weights @ smplx.hand_components[0, :12]).reshape(15, 3)
    dump(tmp_path / "initialization/frame_000012.pkl", parts(body) | {"left_hand_pose": weights[None]})
    assert_same(smplx, read(tmp_path, smplx)[0].body, body)


def test_smpl_rotation_matrices_give_the_body_with_relaxed_hands(tmp_path, smplx):
    rotmats = Rotation.from_rotvec(person().pose_rotvecs[:24]).as_matrix()[None]
    dump(tmp_path / "00000.pkl", {"global_orient": rotmats[:, :1], "body_pose": rotmats[:, 1:], "betas": np.ones(10)})
    body = read(tmp_path, smplx)[0].body
    np.testing.assert_allclose(body.pose_rotvecs[1:22], person().pose_rotvecs[1:22], atol=1e-9)
    assert np.array_equal(body.pose_rotvecs[25:].ravel(), smplx.hand_means.ravel())
    assert not body.betas.any()


@pytest.mark.parametrize("world_from_optical", [Z_UP_FROM_OPTICAL, Y_UP_FROM_OPTICAL])
def test_amass_in_either_world_faces_the_camera(tmp_path, smplx, world_from_optical):
    world = rotated(smplx, person(), world_from_optical)
    poses, trans = np.tile(world.pose_rotvecs.ravel(), (3, 1)), np.tile(world.trans, (3, 1))
    np.savez(tmp_path / "walk.npz", poses=poses, trans=trans, betas=world.betas, mocap_frame_rate=120, gender="neutral")
    estimates = read(tmp_path / "walk.npz", smplx)
    assert estimates[1].stamp_ns == round(1e9 / 120)
    assert_same(smplx, Body(estimates[0].body.pose_rotvecs, person().trans, world.betas), person())


def test_files_that_do_not_tell_their_source_ask_for_it(tmp_path, smplx):
    dump(tmp_path / "00000.pkl", parts(person(), smplx.hand_means))
    with pytest.raises(BioTuchError, match="--source"):
        read(tmp_path, smplx)
    assert_same(smplx, read(tmp_path, smplx, source="aios")[0].body, person())


@pytest.mark.parametrize(("who", "x_m"), [(0, 0.8), (1, -0.8), (2, 0.8)])
def test_one_person_is_followed_through_shuffles_and_absence(tmp_path, smplx, who, x_m):
    left, near = person(-0.8, 4.0), person(0.8, 3.0)
    for frame, people in enumerate([[left, near], [near, left], [left], [near], [], [left, near]]):
        dump(tmp_path / f"{frame}.pkl", [multi_hmr(smplx, body) for body in people])
    places = [estimate.body and round(estimate.body.trans[0], 3) for estimate in read(tmp_path, smplx, who)]
    assert places == [x_m, x_m, *([x_m, None] if x_m < 0 else [None, x_m]), None, x_m]
    with pytest.raises(BioTuchError, match="--person 3"):
        read(tmp_path, smplx, 3)


@pytest.mark.parametrize("wrong", [{"body_pose": np.zeros(50)}, {"betas": "ten"}, {"transl": np.zeros(2)}])
def test_a_damaged_estimate_is_refused_by_name(tmp_path, smplx, wrong):
    dump(tmp_path / "initialization/00004.pkl", parts(person()) | wrong)
    with pytest.raises(BioTuchError, match=r"00004\.pkl"):
        read(tmp_path, smplx)


@given(st.lists(st.integers(2, 10**6)), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_contact_lists_come_back(tmp_path, frames, encoding):
    (tmp_path / "contact.json").write_text(json.dumps(frames, indent=1), encoding)
    assert read_contact_frames(tmp_path / "contact.json").tolist() == frames


@pytest.mark.parametrize("text", ["[[3, 9]]", '{"frames": [1]}', "[1.5]", "[true]", "[0, 0, 1, 1, 0]", "1,2", "[-1]"])
def test_other_shapes_of_contact_list_are_refused(tmp_path, text):
    (tmp_path / "contact.json").write_text(text)
    with pytest.raises(BioTuchError, match=r"contact\.json"):
        read_contact_frames(tmp_path / "contact.json")


@given(st.integers(0, 80), st.sampled_from([0, 21]))
def test_openpose_is_read_in_either_layout_and_refused_in_any_other(tmp_path, count, on_hand):
    points = np.arange(3.0 * count).reshape(-1, 3) + 1
    listed = {"pose_keypoints_2d": points.ravel().tolist(), "hand_right_keypoints_2d": [7] * 3 * on_hand}
    (tmp_path / "0.json").write_text(json.dumps({"people": [listed]}))
    if count not in (0, 18, 25):
        with pytest.raises(BioTuchError, match="pose_keypoints_2d"):
            read_keypoints(tmp_path / "0.json")
        return
    (keypoints,) = read_keypoints(tmp_path / "0.json")
    assert np.array_equal(keypoints[keypoints[:, 2] > 0], np.vstack([points, np.full((on_hand, 3), 7)]))
    assert keypoints[8].any() == (count == 25)


def test_a_passer_by_who_is_seen_first_or_left_alone_is_not_taken_for_the_person(tmp_path, smplx):
    far, near, back = person(-1.5, 6.0), person(0.0, 3.0), person(0.9, 3.0)
    for frame, people in {0: [], 1: [far], 2: [far, near], 60: [far], 61: [far, back], 62: [back]}.items():
        dump(tmp_path / f"{frame}.pkl", [multi_hmr(smplx, body) for body in people])
    places = [estimate.body and round(estimate.body.trans[0], 3) for estimate in read(tmp_path, smplx)]
    assert places[2:] == [0.0, None, 0.9, 0.9]


def test_a_digit_before_the_frame_number_is_not_taken_for_a_crowd(tmp_path, smplx):
    for frame in range(3):
        dump(tmp_path / f"S1_{frame:05}.pkl", [multi_hmr(smplx, person())])
    assert [estimate.stamp_ns for estimate in read(tmp_path, smplx, fps=10)] == [0, 10**8, 2 * 10**8]


def test_the_lines_for_multi_hmr_and_tuch_give_files_that_are_read(tmp_path, smplx):
    (tmp_path / "hmr/params").mkdir(parents=True)
    keys = "rotvec", "shape", "expression", "transl_pelvis"
    torch.save([{key: multi_hmr(smplx, person())[key] for key in keys}], tmp_path / "hmr/params/000007.jpg.pt")
    assert_same(smplx, read(tmp_path / "hmr", smplx)[0].body, person())

    (tmp_path / "tuch/params").mkdir(parents=True)
    rotmats = torch.tensor(Rotation.from_rotvec(person().pose_rotvecs[:24]).as_matrix()[None])
    torch.save({"pred_rotmat": rotmats}, tmp_path / "tuch/params/000007.pt")
    wanted = Body(with_fingers(person(), smplx.hand_means).pose_rotvecs, np.zeros(3), np.zeros(10))
    assert_same(smplx, read(tmp_path / "tuch", smplx)[0].body, wanted)


def test_the_folder_that_aios_writes_is_read_with_its_images(tmp_path, smplx):
    for folder in ("temp_img", "res_img"):
        (tmp_path / folder).mkdir()
        cv2.imwrite(str(tmp_path / folder / "000000.png"), np.zeros((48, 64, 3), np.uint8))
    dump(tmp_path / "predictions/000000_personId_0.pkl", {"params": parts(person(), smplx.hand_means)})
    (estimate,) = read(tmp_path, smplx)
    assert_same(smplx, estimate.body, person())
    assert (estimate.stamp_ns, estimate.camera.width) == (0, 64)


@pytest.mark.parametrize("wrap", [lambda people: people, lambda people: {"annots": people}])
def test_easymocap_turns_about_the_origin_and_has_six_values_a_hand(tmp_path, smplx, wrap):
    weights, unturned = np.linspace(-1, 1, 12).reshape(2, 6), person()
    unturned.pose_rotvecs[25:] = np.einsum("hc,hcv->hv", weights, smplx.hand_components[:, :6]).reshape(-1, 3)
    unturned.pose_rotvecs[0], unturned.trans[:] = 0, 0
    poses = [*unturned.pose_rotvecs[:22].flat, *weights.flat, *unturned.pose_rotvecs[22:25].flat]
    saved = {"id": 0, "Rh": [[2.9, 0.3, -0.2]], "Th": [[0.1, 0.2, 3]], "poses": [poses], "shapes": [[*unturned.betas]]}
    (tmp_path / "smpl").mkdir()
    (tmp_path / "smpl/000004.json").write_text(json.dumps(wrap([saved])))
    wanted = Rotation.from_rotvec(saved["Rh"][0]).apply(smplx.vertices(unturned)) + saved["Th"]
    np.testing.assert_allclose(smplx.vertices(read(tmp_path, smplx)[0].body), wanted, atol=1e-5)


def test_other_names_are_read_and_unknown_ones_are_never_dropped_silently(tmp_path, smplx, caplog):
    names = {"global_orient": "root_pose", "left_hand_pose": "lhand_pose", "right_hand_pose": "rhand_pose"}
    path = tmp_path / "initialization/0.pkl"
    dump(path, {names.get(key, key): value for key, value in parts(person()).items()} | {"scale": 1.1})
    assert_same(smplx, read(tmp_path, smplx)[0].body, person())
    assert "not used: scale" in caplog.text
    dump(path, {key.replace("left_hand", "hand_l"): value for key, value in parts(person()).items()})
    with pytest.raises(BioTuchError, match="'hand_l_pose' is not known"):
        read(tmp_path, smplx)


@pytest.mark.parametrize("gender", ["female", b"female", np.array(["F"])])
def test_another_genders_parameters_ask_for_its_model(tmp_path, smplx, gender):
    np.savez(tmp_path / "walk.npz", poses=person().pose_rotvecs.reshape(1, -1), gender=gender)
    dump(tmp_path / "take/initialization/0.pkl", parts(person()) | {"gender": gender})
    for name in ("walk.npz", "take"):
        with pytest.raises(BioTuchError, match="SMPLX_FEMALE"):
            read(tmp_path / name, smplx)


def test_too_many_frames_are_refused_from_the_header_alone(tmp_path, smplx):
    with zipfile.ZipFile(tmp_path / "long.npz", "w") as archive, archive.open("poses.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f2", "fortran_order": False, "shape": (2_000_001, 165)})
    with pytest.raises(BioTuchError, match="limit of 2,000,000 frames"):
        read(tmp_path / "long.npz", smplx)


@pytest.mark.parametrize("wrong", [None, float("inf")])
@pytest.mark.parametrize("key", ["Rh", "Th", "poses"])
def test_an_easymocap_frame_without_numbers_costs_only_that_frame(tmp_path, smplx, key, wrong):
    saved = {"id": 0, "Rh": [[2.9, 0.3, -0.2]], "Th": [[0.1, 0.2, 3]], "poses": [[0.1] * 87], "shapes": [[0] * 10]}
    (tmp_path / "smpl").mkdir()
    for frame, each in enumerate([saved, saved | {key: [[wrong] * len(saved[key][0])]}, saved]):
        (tmp_path / f"smpl/{frame:06}.json").write_text(json.dumps([each]))
    assert [bool(each.body and each.body.is_sound) for each in read(tmp_path, smplx)] == [True, False, True]
