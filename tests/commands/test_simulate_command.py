import subprocess
import sys

import numpy as np
from biotuch.cli import main
from biotuch_core.signals import sample_stamps_ns
from biotuch_io.calibration import read_calibration
from biotuch_io.importers.bag_source import open_bag
from biotuch_io.signals.signal_files import read_signal
from biotuch_io.video import read_video


def simulate(*arguments):
    command = [sys.executable, "-m", "biotuch", "simulate", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_files_agree_with_one_another_and_are_never_overwritten(tmp_path):
    assert simulate("-o", tmp_path, "--gestures", "nose", "--hand", "right", "--seated").returncode == 0
    truth, frames = np.load(tmp_path / "truth.npz"), list(read_video(tmp_path / "video.mp4"))
    camera, touching = read_calibration(tmp_path / "camera.yaml"), truth["contact"] == 1
    assert frames[0].rgb.shape == (camera.height, camera.width, 3)
    np.testing.assert_allclose([frame.stamp_ns / 1e9 for frame in frames], truth["time_s"], atol=1e-4)
    assert truth["poses"].shape == (len(frames), 165)
    assert {tuple(row) for row in truth["touched"][touching]} == {("", "face")}
    assert np.array_equal((truth["pairs"][:, 1] >= 0).all(axis=1), touching)
    assert set(truth["category"]) == {"head"}
    (block,) = read_signal(tmp_path / "impedance.csv").blocks
    at_frames = block.magnitude_ohm[(truth["time_s"] * 1e9 / block.period_ns).astype(int)]
    assert np.median(at_frames[touching]) < 0.97 * np.median(at_frames[~touching])

    before, again = (tmp_path / "truth.npz").read_bytes(), simulate("-o", tmp_path)
    assert (again.returncode, again.stderr.count("\n")) == (2, 1)
    assert "already exists" in again.stderr
    assert (tmp_path / "truth.npz").read_bytes() == before


def test_a_misspelt_gesture_is_one_line_and_writes_nothing(tmp_path):
    result = simulate("-o", tmp_path / "out", "--gestures", "noes")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert not (tmp_path / "out").exists()


def test_a_protocol_gives_a_bag_whose_touches_follow_its_prompts(tmp_path):
    (tmp_path / "protocol.csv").write_text("gesture,left,right\nnose,face,none\nhover_nose,none,none\n")
    small = ("--image-width", "160", "--image-height", "120", "--image-rate-hz", "5", "--with-estimates")
    study = ("--protocol", str(tmp_path / "protocol.csv"), "--participant", "S01")
    assert main(["simulate", "-o", str(tmp_path / "bag"), *study, *small]) == 0
    source = open_bag(tmp_path / "bag")
    idle, nose, hover = source.prompts
    assert [(each.participant, each.number) for each in source.prompts] == [("S01", 0), ("S01", 1), ("S01", 2)]
    assert (idle.gesture, nose.expected.left, source.simulated) == ("", ("face",), True)
    assert [each.stamp_ns for each in source.estimates()] == [frame.stamp_ns for frame in source.frames()]
    blocks = source.signal().blocks
    lowest = min(blocks, key=lambda block: block.magnitude_ohm.min())
    assert nose.stamp_ns < sample_stamps_ns(lowest)[lowest.magnitude_ohm.argmin()] < hover.stamp_ns
    assert main(["simulate", "-o", str(tmp_path / "bag"), *study]) == 2
