"""`biotuch refine`, `evaluate` and `export`, as a user runs them."""

import csv
import json
import pickle
import shutil
import struct
from dataclasses import replace

import numpy as np
import pytest
import smplx
import torch
from biotuch_body.model import OPEN_BODY
from biotuch_body.model.axes import Y_UP_FROM_OPTICAL, rotated
from biotuch_body.model.joints import JOINT, POSE_PARTS
from biotuch_core.records import Body
from biotuch_io.results.result import load_result, save_result
from biotuch_io.video import read_video
from offline_commands import biotuch, refine, refused, shortened, write_folder
from scipy.spatial.transform import Rotation


def test_a_video_and_its_signal_give_a_closed_touch_nearer_the_truth(session):
    folder, out = session
    result, truth = np.load(out / "poses.npz"), np.load(folder / "truth.npz")
    assert result["poses"].shape == result["estimate_poses"].shape == truth["poses"].shape
    assert (result["contact"] != truth["contact"])[15:-1].sum() <= 2
    touching = result["contact"] == 1
    assert {tuple(row) for row in result["touched"][touching]} == {("", "face")}
    assert np.abs(result["gap_m"][touching, 1]).max() < 0.005
    assert result["simulated"]

    assert biotuch("evaluate", out, "--truth", folder / "truth.npz") == 0
    head = json.loads((out / "evaluation.json").read_text())["head"]
    assert head["after"]["pa_v2v_mm"] < head["before"]["pa_v2v_mm"]
    assert head["after"]["clean_pct"] > 90
    assert (head["detector"]["missed_events"], head["detector"]["false_events"]) == (0, 0)
    assert (out / "evaluation.png").read_bytes().startswith(b"\x89PNG")


def test_a_signal_that_rises_on_touch_is_contradicted_by_the_video_until_it_has_its_setting(folder, tmp_path, capsys):
    touching = json.loads((folder / "contact.json").read_text())
    (folder / "contact.json").unlink()
    time_s = np.arange(0, len(list(folder.glob("keypoints/*"))) / 30, 0.001)
    rows = np.c_[time_s, np.where(np.isin(np.rint(30 * time_s), touching), 900, 800)]
    np.savetxt(folder / "impedance.csv", rows, "%.3f", ",", header="time_s,value", comments="")
    assert refine(folder, "-o", tmp_path / "out") == 0
    assert "the video disagrees with the signal" in capsys.readouterr().err
    assert refine(folder, "-o", tmp_path / "out", "--polarity", "rises") == 0
    assert not capsys.readouterr().err
    assert np.flatnonzero(load_result(tmp_path / "out/take").contact == 1).tolist() == touching


def test_the_truth_measured_against_itself_has_no_error(session, tmp_path):
    shutil.copy(session[0] / "truth.npz", tmp_path / "poses.npz")
    assert biotuch("evaluate", tmp_path, "--truth", session[0]) == 0
    after = json.loads((tmp_path / "evaluation.json").read_text())["all"]["after"]
    assert max(after[name] for name in ("pa_v2v_mm", "wrist_mm", "free_v2v_mm", "jitter_mm")) < 1e-3
    assert after["right_place_pct"] == 100


def test_the_report_stands_alone_and_a_name_stays_text(session):
    page = (session[1] / "report.html").read_text()
    assert "right hand on the face" in page
    assert page.count('src="data:image/') == page.count("src=") > 5
    assert "<b>" not in page
    assert str(session[0].parent) not in page
    (row,) = csv.DictReader((session[1].parent / "touches.csv").read_text().splitlines())
    assert (row["input"], row["hand"], row["region"]) == ("'=<b>take", "right", "face")


def test_the_smplx_package_gives_our_vertices_from_poses_npz_and_the_authors_layout(session, model, tmp_path):
    file, frame = np.load(session[1] / "poses.npz"), 70
    values = {name: file["poses"][frame].reshape(55, 3)[rows] for name, rows in POSE_PARTS.items()}
    values |= {"betas": file["betas"], "transl": file["trans"][frame]}
    theirs = smplx.SMPLX(str(OPEN_BODY), use_pca=False, flat_hand_mean=True)
    wanted = theirs(**{name: torch.tensor(value).reshape(1, -1) for name, value in values.items()}).vertices.detach()

    assert biotuch("export", shortened(session[1], frame, tmp_path), "--to", "authors", "-o", tmp_path / "theirs") == 0
    saved = pickle.loads((tmp_path / f"theirs/results/{frame:05}.pkl").read_bytes())
    np.testing.assert_allclose(saved["vertices"], wanted, atol=1e-5)
    assert (saved["body_pose"].shape, saved["body_pose"].dtype) == ((1, 63), np.float32)
    mesh = np.loadtxt(tmp_path / f"theirs/meshes/{frame:05}.obj", usecols=(1, 2, 3))
    np.testing.assert_allclose(mesh[: len(model.template)], wanted[0].numpy() * (1, -1, -1), atol=1e-5)
    assert np.array_equal(mesh[len(model.template) :], model.faces + 1)
    assert len(list(read_video(tmp_path / "theirs/output.mp4"))) == len(list(tmp_path.glob("theirs/images/*"))) == 2


def test_amass_stands_on_the_floor_with_z_up_and_can_be_refined_again(session, model, tmp_path, caplog):
    assert biotuch("export", session[1], "--to", "amass", "-o", tmp_path / "motion.npz") == 0
    file = np.load(tmp_path / "motion.npz")
    body = Body(file["poses"][0].reshape(55, 3), file["trans"][0], file["betas"])
    assert (file["mocap_frame_rate"], len(file["poses"])) == (30, len(load_result(session[1]).poses))
    assert abs(model.vertices(body)[:, 2].min()) < 0.1
    assert model.chain(body).joints[JOINT["head"], 2] > 1.2
    (tmp_path / "motion.json").write_text(json.dumps(np.flatnonzero(file["contact"] == 1).tolist()))
    assert biotuch("refine", tmp_path / "motion.npz", "-o", tmp_path, "--no-report") == 0
    assert set(load_result(tmp_path / "motion").touched[file["contact"] == 1, 1]) == {"face"}
    assert "not known" not in caplog.text


def test_amass_stands_upright_though_the_camera_looked_down(session, model, tmp_path):
    result = load_result(session[1])
    optical_from_level = Rotation.from_euler("x", 20, degrees=True).as_matrix()
    bodies = [rotated(model, result.body(row), optical_from_level) for row in range(len(result.poses))]
    poses, trans = np.array([body.pose_rotvecs.ravel() for body in bodies]), np.array([body.trans for body in bodies])
    save_result(tmp_path / "poses.npz", replace(result, poses=poses, trans=trans))
    assert biotuch("export", tmp_path, "--to", "amass", "-o", tmp_path / "motion.npz") == 0
    up = Rotation.from_rotvec(np.load(tmp_path / "motion.npz")["poses"][:, :3]).apply((0, 1, 0))
    assert np.degrees(np.arccos(up[:, 2])).mean() < 6


def test_the_gltf_skinned_by_its_own_rules_is_our_mesh(session, model, tmp_path):
    assert biotuch("export", session[1], "--to", "gltf", "-o", tmp_path / "body.glb") == 0
    data, frame = (tmp_path / "body.glb").read_bytes(), 70
    (length,) = struct.unpack_from("<I", data, 12)
    gltf, binary = json.loads(data[20 : 20 + length]), data[28 + length :]

    def values(index):
        accessor = gltf["accessors"][index]
        view, kind = gltf["bufferViews"][accessor["bufferView"]], {5121: "u1", 5126: "f4"}[accessor["componentType"]]
        return np.frombuffer(binary[view["byteOffset"] :][: view["byteLength"]], kind).reshape(accessor["count"], -1)

    world, (animation,), (skin,) = np.tile(np.eye(4), (55, 1, 1)), gltf["animations"], gltf["skins"]
    world[:, :3, 3] = [node["translation"] for node in gltf["nodes"][:55]]
    for channel in animation["channels"]:
        node, value = channel["target"]["node"], values(animation["samplers"][channel["sampler"]]["output"])[frame]
        if channel["target"]["path"] == "rotation":
            world[node, :3, :3] = Rotation.from_quat(value).as_matrix()
        else:
            world[node, :3, 3] = value
    for parent, node in enumerate(gltf["nodes"]):
        for child in node.get("children", []):
            world[child] = world[parent] @ world[child]
    moves = world @ values(skin["inverseBindMatrices"]).reshape(-1, 4, 4).transpose(0, 2, 1)
    mesh = {name: values(index) for name, index in gltf["meshes"][0]["primitives"][0]["attributes"].items()}
    rest = np.column_stack([mesh["POSITION"], np.ones(len(mesh["POSITION"]))])
    posed = np.einsum("vk,vkab,vb->va", mesh["WEIGHTS_0"], moves[mesh["JOINTS_0"]], rest)[:, :3]
    errors_m = np.linalg.norm(posed - model.vertices(load_result(session[1]).body(frame)) @ Y_UP_FROM_OPTICAL.T, axis=1)
    assert np.percentile(errors_m, 90) < 0.001
    assert errors_m.max() < 0.03


def test_the_film_has_every_frame_and_marks_the_touch(session, tmp_path):
    assert biotuch("export", session[1], "--to", "video", "-o", tmp_path / "film.mp4") == 0
    result, frames = load_result(session[1]), [frame.rgb[:480, 752:] for frame in read_video(tmp_path / "film.mp4")]
    marked = [((rgb[..., 0] > 170) & (rgb[..., 1] < 80) & (rgb[..., 2] < 100)).any() for rgb in frames]
    assert marked == (result.contact == 1).tolist()


def test_missing_frames_stay_aligned_with_their_contacts(tmp_path, perform):
    touching = write_folder(tmp_path / "take", perform("cheek")[1], first=100)
    for frame in (103, 104, touching[5]):
        next((tmp_path / "take/keypoints").glob(f"*{frame}_keypoints.json")).unlink()
    for frame in (103, 104, touching[5], touching[9]):
        (tmp_path / f"take/initialization/{frame:05}.pkl").unlink()
    assert refine(tmp_path / "take", "-o", tmp_path / "out", "--fps", 25) == 0
    result = load_result(tmp_path / "out/take")
    np.testing.assert_allclose(result.time_s, result.frame / 25)
    assert result.frame[result.status == "refined"].tolist() == sorted(set(touching) - {touching[5], touching[9]})
    assert (
        result.frame[~result.has_body].tolist() == result.frame[result.status == "no_person"].tolist() == [touching[9]]
    )
    assert (result.expression[result.has_body] == 0.5).all()


def test_a_planted_camera_offset_is_found_applied_and_can_be_overruled(tmp_path, perform):
    observations = perform("nose,cheek,palms,chest,forehead")[1]
    touching = write_folder(tmp_path / "take", observations)
    time_s = np.arange(0, len(observations) / 30, 0.002)
    ohm = (
        800 - 100 * np.isin(np.rint((time_s + 0.5) * 30), touching) + np.random.default_rng(0).normal(size=len(time_s))
    )
    np.savetxt(tmp_path / "z.csv", np.c_[time_s, ohm], delimiter=",", header="time_s,magnitude_ohm", comments="")
    assert refine(tmp_path / "take", "--impedance", tmp_path / "z.csv", "-o", tmp_path) == 0
    result = load_result(tmp_path / "take")
    assert result.camera_offset_s == pytest.approx(0.5, abs=1 / 30)
    assert len(set(result.frame[result.status == "refined"]) ^ set(touching)) <= 10
    assert refine(tmp_path / "take", "--impedance", tmp_path / "z.csv", "-o", tmp_path, "--camera-offset-s", 0.2) == 0
    assert load_result(tmp_path / "take").camera_offset_s == 0.2


def test_a_bad_input_stops_no_other_and_a_second_run_carries_on(folder, tmp_path, capsys):
    others = [shutil.copytree(folder, tmp_path / name) for name in ("anna/take", "broken")]
    good = (others[1] / "initialization/00003.pkl").read_bytes()
    (others[1] / "initialization/00003.pkl").write_bytes(good[:99])
    assert refine(folder, *others, "-o", tmp_path / "out", "--jobs", 2) == 2
    assert "00003.pkl' is damaged" in capsys.readouterr().err
    done = {path: path.stat().st_mtime_ns for path in tmp_path.glob("out/*/poses.npz")}
    assert {path.parent.name for path in done} == {"anna_take", f"{tmp_path.name}_take"}

    (others[1] / "initialization/00003.pkl").write_bytes(good)
    assert refine(folder, *others, "-o", tmp_path / "out") == 0
    assert capsys.readouterr().out.count("already done") == 2
    assert done == {path: path.stat().st_mtime_ns for path in done}
    assert len((tmp_path / "out/touches.csv").read_text().splitlines()) == 1 + 3


def test_a_dask_cluster_gives_the_same_result(folder, tmp_path):
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster:
        other = shutil.copytree(folder, tmp_path / "other")
        assert refine(folder, other, "-o", tmp_path / "there", "--scheduler", cluster.scheduler_address) == 0
    assert refine(folder, "-o", tmp_path / "here") == 0
    for name in ("take", "other"):
        assert np.array_equal(load_result(tmp_path / "there" / name).poses, load_result(tmp_path / "here/take").poses)


def test_mistakes_are_one_line_that_names_the_cause(folder, session, dense_model_path, tmp_path, capsys):
    out, signal = ("-o", tmp_path / "out"), tmp_path / "late.csv"
    signal.write_text("time_s,magnitude_ohm\n" + "".join(f"{500 + n / 100},800\n" for n in range(300)))
    assert "--body-model" in refused(capsys, "refine", folder, *out)
    assert "not there" in refused(capsys, "refine", tmp_path / "gone.mp4", *out)
    assert "--impedance" in refused(capsys, "refine", session[0] / "video.mp4", *out)
    assert "not SMPL-X" in refused(capsys, "refine", folder, "--body-model", session[0] / "truth.npz", *out)
    assert "--cuasal" in refused(capsys, "refine", folder, "--cuasal", *out)
    assert "do not overlap" in refused(capsys, "refine", folder, "--body-model", "open", "--impedance", signal, *out)
    assert [path.name for path in tmp_path.glob("out/*/*")] == ["estimates.npz"]

    other = dict(np.load(dense_model_path, allow_pickle=True))
    np.savez(tmp_path / "other.npz", **other | {"v_template": 1.1 * other["v_template"]})
    assert "another body model" in refused(
        capsys, "export", session[1], "--to", "gltf", "--body-model", tmp_path / "other.npz"
    )
    assert "already exists" in refused(capsys, "export", session[1], "--to", "amass", "-o", session[1] / "poses.npz")
    assert "another input" in refused(
        capsys, "refine", shutil.copytree(folder, tmp_path / session[0].name), "-o", session[1].parent
    )


def test_a_bad_last_frame_spoils_neither_the_shape_nor_an_export(folder, tmp_path):
    last = max(folder.glob("initialization/*"))
    values = pickle.loads(last.read_bytes())
    last.write_bytes(pickle.dumps(values | {"betas": np.full(10, 80.0)}))
    assert refine(folder, "-o", tmp_path, "--causal") == biotuch("export", folder, "--to", "amass") == 0
    np.testing.assert_allclose(load_result(folder).betas, values["betas"], atol=1e-6)
    assert np.load(folder / "amass.npz")["valid"][-2:].tolist() == [True, False]


def test_an_export_that_failed_can_be_run_again(session, tmp_path, capsys):
    out = (shortened(session[1], 70, tmp_path), "--to", "authors", "-o", tmp_path / "theirs")
    whole = (session[0] / "video.mp4").read_bytes()
    start, stop = whole.index(b"mdat") + 4, whole.rindex(b"moov") - 4
    damaged = whole[:start] + bytes(stop - start) + whole[stop:]
    assert "not there" in refused(capsys, "export", *out, "--input", tmp_path / "gone.mp4")
    (tmp_path / "cut.mp4").write_bytes(damaged)
    assert "can be decoded" in refused(capsys, "export", *out, "--input", tmp_path / "cut.mp4")
    assert not any((tmp_path / "theirs").iterdir())
    assert biotuch("export", *out) == 0
    assert [path.name for path in sorted((tmp_path / "theirs/images").iterdir())] == ["00070.png", "00071.png"]
