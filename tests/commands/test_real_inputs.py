"""The offline commands on inputs as they really come: links, reruns, odd rates and other tools' files."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch
from biotuch.offline import fingerprints, job
from biotuch_body.model import load_body_model
from biotuch_core.messages import MessageWriter
from biotuch_io.bags.bag import RAW_IMAGE, typestore
from biotuch_io.bags.bag_writer import BagWriter
from biotuch_io.results.folder import save_folder
from biotuch_io.results.result import load_result, save_result
from biotuch_io.video import VideoWriter, read_video
from offline_commands import biotuch, refine, refused


def test_a_touch_that_was_not_filmed_is_reported(folder, tmp_path, capsys):
    (folder / "contact.json").unlink()
    time_s = np.arange(0, 12, 0.005)
    rows = np.c_[time_s, np.where((time_s > 9) & (time_s < 10), 700, 800)]
    np.savetxt(folder / "impedance.csv", rows, "%.3f", ",", header="time_s,value", comments="")
    assert refine(folder, "-o", tmp_path / "out") == 0
    assert "a touch lies beyond the video's end, from 9.0" in capsys.readouterr().err


def test_a_link_keeps_its_own_name_and_neighbours(folder, tmp_path):
    touching = json.loads((folder / "contact.json").read_text())
    (folder / "contact.json").rename(tmp_path / "take.json")
    (tmp_path / "study").mkdir()
    (tmp_path / "study/p01").symlink_to(folder)
    (tmp_path / "study/p01.json").write_text(json.dumps(touching[:5]))
    assert refine(tmp_path / "study/p01", "-o", tmp_path / "out") == 0
    assert np.flatnonzero(load_result(tmp_path / "out/p01").contact).tolist() == touching[:5]


def test_a_result_is_redone_for_new_code_or_on_request_and_loses_its_exports(folder, tmp_path, capsys, monkeypatch):
    def is_done(*more):
        assert refine(folder, "-o", tmp_path / "out", *more) == 0
        return "already done" in capsys.readouterr().out

    out = tmp_path / "out/take"
    assert not is_done()
    for name in ("amass.npz", "body.glb", "overlay.mp4", "authors/output.mp4", "authors/results/0.pkl", "notes.txt"):
        (out / name).parent.mkdir(exist_ok=True)
        (out / name).touch()
    assert is_done()
    assert "already a result" in refused(capsys, "refine", out, "-o", tmp_path / "again")
    assert not is_done("--force")
    assert {path.name for path in out.glob("[!.]*")} == {"poses.npz", "estimates.npz", "touches.csv", "notes.txt"}
    monkeypatch.setattr(fingerprints, "code_version", lambda: "later")
    assert not is_done()


def test_of_two_inputs_saved_in_one_place_at_once_one_is_refused(session, tmp_path):
    results = [replace(load_result(session[1]), source=f"/{name}/take.mkv") for name in ("p1", "p2")]
    with ThreadPoolExecutor(2) as pool:
        errors = [done.exception() for done in [pool.submit(save_folder, tmp_path, each, None, ()) for each in results]]
    assert "another input" in str(errors[1] or errors[0])
    assert load_result(tmp_path).source == results[errors.index(None)].source


def test_an_unexpected_error_is_one_line_and_its_traceback_is_kept(folder, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr(job, "open_take", lambda *_: 1 / 0)
    line = refused(capsys, "refine", folder, "-o", tmp_path / "out")
    (log,) = tmp_path.glob("state/**/*.log")
    assert str(log) in line
    assert "in run_job" in log.read_text()


@pytest.mark.parametrize(("fps", "exported_fps"), [(10, 30), (25, 30), (29.97, 30), (50, 60), (120, 120)])
def test_amass_has_a_rate_that_blender_plays_and_a_true_label(session, tmp_path, caplog, fps, exported_fps):
    result = load_result(session[1])
    save_result(tmp_path / "poses.npz", replace(result, time_s=result.frame / fps))
    assert biotuch("export", tmp_path, "--to", "amass") == 0
    file = np.load(tmp_path / "amass.npz")
    assert file["mocap_frame_rate"] == exported_fps
    assert len(file["poses"]) - 1 == pytest.approx(result.frame[-1] / fps * exported_fps, abs=0.5)
    assert file["valid"].all()
    assert file["surface_model_type"] == "biotuch_open_body"
    assert "--body-model SMPLX_NEUTRAL.npz" in caplog.text


def test_an_export_past_the_limit_of_frames_is_refused(session, tmp_path, capsys):
    result = load_result(session[1])
    save_result(tmp_path / "poses.npz", replace(result, time_s=np.append(result.time_s[:-1], 675_000)))
    assert "limit of 2,000,000" in refused(capsys, "export", tmp_path, "--to", "amass")


@pytest.mark.parametrize("aside_m", [0.0, 1.0])
def test_an_estimator_without_fingers_gets_its_own_persons_from_the_video(session, tmp_path, aside_m):
    ours, rows = load_result(session[1]), slice(12)
    with VideoWriter(tmp_path / "clip.mp4") as clip:
        for frame in islice(read_video(session[0] / "video.mp4"), rows.stop):
            clip.write(frame)
    poses, trans = ours.estimate_poses[rows], ours.estimate_trans[rows] + (aside_m, 0, 0)
    incam = {
        "global_orient": poses[:, :3],
        "body_pose": poses[:, 3:66],
        "transl": trans,
        "betas": ours.estimate_betas[rows],
    }
    torch.save({"smpl_params_incam": incam, "K_fullimg": ours.camera_matrix[None]}, tmp_path / "clip.pt")
    (tmp_path / "clip.json").write_text("[]")
    assert refine(tmp_path / "clip.pt", "-o", tmp_path) == 0
    found = load_result(tmp_path / "clip")
    np.testing.assert_array_equal(found.estimate_poses[:, 3:66], poses[:, 3:66])
    means = load_body_model().hand_means.ravel()
    from_ours, from_mean = (np.abs(found.estimate_poses[:, 75:] - each).mean() for each in (poses[:, 75:], means))
    assert from_mean < 1e-4 if aside_m else from_ours < from_mean / 2
    assert found.source_video == str(tmp_path / "clip.mp4")


def test_one_of_a_bags_two_cameras_is_refined_and_drawn(session, tmp_path):
    (bag := tmp_path / "bag").mkdir()
    writer, types = BagWriter(bag, {}), typestore().types
    for number, frame in enumerate(islice(read_video(session[0] / "video.mp4"), 3)):
        header = MessageWriter(types.__getitem__).header(10**18 + number * 10**9 // 60)
        for camera, rgb in (("left", frame.rgb), ("right", 0 * frame.rgb)):
            image = types[RAW_IMAGE](header, *rgb.shape[:2], "rgb8", 0, rgb[0].size, rgb.ravel())
            writer.write(f"/{camera}/image_raw", RAW_IMAGE, number, bytes(typestore().serialize_cdr(image, RAW_IMAGE)))
    writer.close()
    (tmp_path / "none.json").write_text("[]")
    assert refine(bag, "--topics", "/left", "--contacts", tmp_path / "none.json", "-o", tmp_path / "out") == 0
    assert load_result(tmp_path / "out/bag").source_fps == pytest.approx(60)
    assert biotuch("export", tmp_path / "out/bag", "--to", "video") == 0
    wall = next(read_video(tmp_path / "out/bag/overlay.mp4")).rgb[100:200, 10:40]
    assert wall.mean() == pytest.approx(frame.rgb[100:200, 80:160].mean(), abs=10)
