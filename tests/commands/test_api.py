"""The Python API, as a notebook uses it."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from biotuch.cli import main
from biotuch_io.bags.bag_storage import McapFile

import biotuch

ROOT = Path(__file__).resolve().parents[2]
BAG = ROOT / "tests/data/bag_format_1"


@pytest.fixture(scope="module")
def result():
    return biotuch.refine(BAG)


def test_every_public_name_is_there():
    assert all(callable(getattr(biotuch, name)) for name in biotuch.__all__)


def test_the_notebook_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["simulate", "-o", "take", "--gestures", "nose", "--hand", "right"]) == 0
    made = runpy.run_path(str(ROOT / "examples/notebook.py"))
    assert made["detection"].events.state.tolist() == ["contact"]
    assert (made["touch"].hand, made["touch"].region) == ("right", "face")
    assert made["frame"] in made["detection"].frames
    written = {path.name for path in (tmp_path / "out/notebook").glob("[!.]*")}
    assert written == {"poses.npz", "estimates.npz", "touches.csv", "report.html", "body.glb"}


def test_refining_writes_and_prints_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    before = sorted(BAG.iterdir())
    assert len(biotuch.refine(BAG, causal=True, smoothing_cutoff_hz=5).touches) == 1
    assert (list(tmp_path.iterdir()), sorted(BAG.iterdir()), capsys.readouterr()) == ([], before, ("", ""))


def test_the_mesh_is_closed_at_the_touch_and_its_joints_are_inside_it(result):
    frame = result.touches.last_frame[0]
    vertices, joints = result.vertices(frame), result.joints(frame)
    assert np.linalg.norm(vertices - result.touch_point[frame, 1], axis=1).min() < 0.005
    assert result.faces.max() < len(vertices)
    assert joints.shape == (len(result.joint_names), 3)
    assert ((vertices.min(0) < joints) & (joints < vertices.max(0))).all()
    assert not np.allclose(vertices, result.vertices(frame, refined=False), atol=1e-4)


def test_what_is_saved_is_what_the_command_writes_and_loads_the_same(result, tmp_path):
    assert main(["refine", str(BAG), "-o", str(tmp_path / "command"), "--no-report"]) == 0
    result.save(tmp_path / "api" / BAG.name, report=False)
    for door in ("command", "api"):
        loaded = biotuch.load(tmp_path / door / BAG.name)
        np.testing.assert_array_equal(loaded.vertices(2), result.vertices(2))
        table = pd.read_csv(tmp_path / door / BAG.name / "touches.csv", keep_default_na=False)
        pd.testing.assert_frame_equal(loaded.touches, table, check_dtype=False)


def test_frames_go_by_their_numbers_and_one_without_a_body_says_so(tmp_path):
    stored = dict(np.load(ROOT / "tests/data/poses_format_1.npz"))
    stored["frame"] = 100 + 2 * np.arange(len(stored["frame"]))
    stored["poses"][0] = np.nan
    np.savez(tmp_path / "poses.npz", **stored)
    loaded = biotuch.load(tmp_path)
    np.testing.assert_array_equal(loaded.vertices(102), loaded.model.vertices(loaded.body(1)))
    for frame, cause in ((1, "no frame 1"), (101, "no frame 101"), (10**6, "no frame"), (100, "no body")):
        with pytest.raises(biotuch.BioTuchError, match=cause):
            loaded.joints(frame)


def test_the_result_of_another_input_is_never_replaced(result, tmp_path):
    biotuch.load(ROOT / "tests/data/poses_format_1.npz").save(tmp_path, report=False)
    before = (tmp_path / "poses.npz").read_bytes()
    with pytest.raises(biotuch.BioTuchError, match="another input"):
        result.save(tmp_path)
    assert (tmp_path / "poses.npz").read_bytes() == before


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: biotuch.refine("gone.mp4"), "not there"),
        (lambda: biotuch.refine(BAG, cuasal=True), "did you mean 'causal'"),
        (lambda: biotuch.refine(BAG, impedence="take.csv"), "did you mean 'impedance'"),
        (lambda: biotuch.refine(BAG, source="nonsense"), "source must be"),
        (lambda: biotuch.refine(BAG, height_m=1.8), "already holds bodies"),
        (lambda: biotuch.refine([BAG]), "refine_all"),
        (lambda: biotuch.refine(BAG).vertices([1, 2]), "one frame's number"),
        (lambda: biotuch.refine(BAG, fps="fast"), "fps must be a number"),
        (lambda: biotuch.refine(BAG, camera_offset_s=np.nan), "camera_offset_s must be"),
        (lambda: biotuch.refine(BAG, impedance=np.ones(9)), "a path is needed"),
        (lambda: biotuch.refine(BAG).export("gltf"), "has not been saved"),
        (lambda: biotuch.refine(BAG).export("fbx"), "unknown form"),
        (lambda: biotuch.refine(BAG).save(Path(__file__) / "inside"), "Not a directory"),
        (lambda: biotuch.refine_all([], "out"), "nothing to refine"),
        (lambda: biotuch.load(__file__), "not a result"),
        (lambda: biotuch.detect("gone.csv", polarity="up"), "falls, rises"),
    ],
)
def test_every_mistake_is_our_error_and_names_its_cause(call, cause):
    with pytest.raises(biotuch.BioTuchError, match=cause):
        call()


def test_a_bag_is_read_once(monkeypatch):
    passes, read = [], McapFile.read
    monkeypatch.setattr(McapFile, "read", lambda *arguments: passes.append(arguments) or read(*arguments))
    assert biotuch.refine(BAG).notes.tolist() == ["simulated"]
    assert len(passes) == 1


def test_importing_loads_nothing_heavy():
    script = "import sys, biotuch; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "biotuch.api" in loaded
    assert not {"numpy", "numba", "cv2", "pandas", "rclpy"} & set(loaded)
