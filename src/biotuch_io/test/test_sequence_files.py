"""One known body comes back from the tools that write a whole video in one file."""

from collections import defaultdict

import joblib
import numpy as np
import pytest
import torch
from biotuch_body.model.axes import rotated
from biotuch_core.errors import BioTuchError
from biotuch_core.records import Body, Camera, Frame
from biotuch_io.importers.body_parameters import SMPL_PELVIS_M
from biotuch_io.importers.inputs import Input, open_input
from biotuch_io.settings import InputSettings
from biotuch_io.video import VideoWriter
from estimators_files import assert_same, parts, person, read, with_fingers
from scipy.spatial.transform import Rotation


def film(path, count, fps=25, size=(64, 48)):
    with VideoWriter(path, fps) as video:
        for frame in range(count):
            video.write(Frame(round(frame * 1e9 / fps), np.zeros((size[1], size[0], 3), np.uint8)))
    return path


def test_gvhmr_has_mean_hands_and_the_times_of_its_video(tmp_path, smplx):
    (folder := tmp_path / "take").mkdir()
    body = with_fingers(person(), smplx.hand_means)
    incam = {
        key: torch.tensor(parts(body)[key]).repeat(3, 1) for key in ("body_pose", "betas", "global_orient", "transl")
    }
    matrix = torch.tensor([[80.0, 0, 32], [0, 80, 24], [0, 0, 1]]).repeat(3, 1, 1)
    torch.save({"smpl_params_incam": incam, "K_fullimg": matrix, "net_outputs": {}}, folder / "hmr4d_results.pt")
    film(folder / "0_input_video.mp4", 3, 30)
    (tmp_path / "take.csv").touch()
    with pytest.raises(BioTuchError, match="--video FILE or --fps"):
        open_input(Input(folder).with_companions(), smplx, InputSettings(), 0)
    source = open_input(Input(folder).with_companions(), smplx, InputSettings(fps=50), 0)
    assert (
        [each.stamp_ns for each in source.frames()] == [each.stamp_ns for each in source.estimates()] == [0, 2e7, 4e7]
    )
    film(tmp_path / "take.mp4", 3)
    for path in (folder, folder / "hmr4d_results.pt"):
        last = open_input(Input(path).with_companions(), smplx, InputSettings(), 0).estimates()[-1]
        assert (last.stamp_ns, last.camera) == (8e7, Camera(64, 48, 80, 80, 32, 24, calibrated=False))
        assert_same(smplx, last.body, body)
    with pytest.raises(BioTuchError, match="has 2 frames"):
        open_input(Input(folder, video=film(tmp_path / "other.mp4", 2)), smplx, InputSettings(), 0).estimates()


@pytest.mark.parametrize("compress", [0, 3])
def test_wham_keeps_its_frames_its_person_and_the_place_of_the_pelvis(tmp_path, smplx, compress):
    results, near = defaultdict(dict), person(0.8, 3.0)
    for track, (body, frames) in enumerate([(person(-0.8, 5.0), [2, 3, 4, 5]), (near, [2, 3, 5])]):
        values = {
            "pose": body.pose_rotvecs[:24].ravel(),
            "trans": body.trans,
            "betas": body.betas,
            "verts": np.ones((9, 3)),
        }
        results[np.int64(track)] = {key: np.float32([value] * len(frames)) for key, value in values.items()}
        results[np.int64(track)]["frame_ids"] = np.array(frames)
    joblib.dump(results, tmp_path / "wham_output.pkl", compress)
    estimates = read(tmp_path, smplx)
    assert [estimate.body is not None for estimate in estimates] == [False, False, True, True, False, True]
    trans = SMPL_PELVIS_M + near.trans - smplx.rest_joints(np.zeros(10))[0]
    assert_same(smplx, estimates[-1].body, Body(with_fingers(near, smplx.hand_means).pose_rotvecs, trans, np.zeros(10)))


@pytest.mark.parametrize(("fps", "numbers"), [(25, [1, 2]), (120, [3, 5])])
def test_prompthmr_comes_back_from_its_world_and_its_smaller_slower_video(tmp_path, smplx, fps, numbers):
    body, turn, shift = (
        with_fingers(person(), np.zeros(90)),
        Rotation.from_rotvec([2.9, 0.3, -0.2]),
        np.array([1, 2, 3.0]),
    )
    world = rotated(smplx, body, turn.as_matrix())
    values = {"pose": world.pose_rotvecs.ravel(), "shape": body.betas, "trans": world.trans + shift}
    people = {
        1: {"frames": np.array([1, 2]), "smplx_world": {key: np.float32([each] * 2) for key, each in values.items()}}
    }
    moves = {"Rcw": np.float32([turn.inv().as_matrix()] * 3), "Tcw": np.float32([-turn.inv().apply(shift)] * 3)}
    camera = {"img_focal": np.int64(32), "img_center": [16.0, 12.0]}
    joblib.dump({"people": people, "camera": camera, "camera_world": moves}, tmp_path / "results.pkl")
    given = Input(tmp_path, video=film(tmp_path / "clip.mp4", numbers[-1] + 1, fps))
    source = open_input(given, smplx, InputSettings(), 0)
    nobody, *seen = source.estimates()
    assert (nobody.body, [source.frame_number(each.stamp_ns) for each in seen], seen[0].camera.fx) == (
        None,
        numbers,
        64,
    )
    assert_same(smplx, seen[0].body, body)


@pytest.mark.parametrize("key", ["pose", "trans", "Rcw"])
def test_a_prompthmr_frame_without_numbers_costs_only_that_frame(tmp_path, smplx, key):
    world = {"pose": np.full((3, 165), 0.1), "shape": np.zeros((3, 10)), "trans": np.tile([0, 0, 3.0], (3, 1))}
    moves = {"Rcw": np.array([np.eye(3)] * 3), "Tcw": np.zeros((3, 3))}
    (world | moves)[key][1] = np.nan
    people, camera = {1: {"frames": np.arange(3), "smplx_world": world}}, {"img_focal": 32, "img_center": [16, 12]}
    joblib.dump({"people": people, "camera": camera, "camera_world": moves}, tmp_path / "results.pkl")
    assert [bool(each.body and each.body.is_sound) for each in read(tmp_path, smplx)] == [True, False, True]
