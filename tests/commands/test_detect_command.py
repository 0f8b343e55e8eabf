import csv
import json
import subprocess
import sys
from importlib import metadata

import numpy as np
import pytest
from biotuch.cli import main


@pytest.fixture
def signal(tmp_path):
    time_s = np.arange(3000) / 1000
    ohm = np.where((time_s > 1.015) & (time_s < 1.49), 600, 850)
    path = tmp_path / "signal.csv"
    np.savetxt(path, np.c_[time_s, ohm][(time_s < 2) | (time_s > 2.3)], "%.3f", ",", header="time_s,ohm", comments="")
    return path


@pytest.mark.parametrize("options", [[], ["--causal"], ["--method", "paper"]])
def test_the_frames_in_contact_are_written(signal, tmp_path, options):
    assert main(["detect", str(signal), "-o", str(tmp_path / "contact.json"), *options]) == 0
    assert json.loads((tmp_path / "contact.json").read_text()) == list(range(31, 45))


def test_the_event_table_shows_the_gap_too_and_the_plot_goes_beside_it(signal, tmp_path):
    assert main(["detect", str(signal), "-o", str(tmp_path / "events.tsv"), "--plot"]) == 0
    rows = [line.split("\t") for line in (tmp_path / "events.tsv").read_text().splitlines()[1:]]
    assert [(round(float(row[0]), 1), round(float(row[1]), 1), row[3]) for row in rows] == [
        (1.0, 1.5, "contact"),
        (2.0, 2.3, "unknown"),
    ]
    assert (tmp_path / "events.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("options", [[], ["--causal"], ["--method", "paper"]])
def test_unknown_stretches_at_both_ends_are_listed_with_their_reasons(tmp_path, capsys, options):
    time_s = np.arange(500, 4000) / 1000
    ohm = np.where((time_s < 1) | (time_s > 3), np.nan, 850)
    np.savetxt(tmp_path / "signal.csv", np.c_[time_s, ohm], "%.3f", ",", header="time_s,ohm", comments="")
    assert main(["detect", str(tmp_path / "signal.csv"), *options]) == 0
    rows = list(csv.DictReader(capsys.readouterr().out.splitlines()))
    assert {row["state"] for row in rows} == {"unknown"}
    rows = [row for row in rows if "measure its noise" not in row["reason"]]  # live, that takes a moment
    spans_s = [(float(row["start_s"]), float(row["end_s"])) for row in rows]
    np.testing.assert_allclose(spans_s, [(0, 0.5), (0.5, 1), (3, 4)], atol=0.02)
    assert rows[0]["reason"] == "the signal has not begun"
    assert all("samples" in row["reason"] for row in rows[1:])


@pytest.mark.parametrize("options", [[], ["--causal"], ["--method", "paper"]])
def test_a_signal_that_rises_on_touch_takes_a_setting(signal, tmp_path, options):
    rows = np.loadtxt(signal, delimiter=",", skiprows=1)
    np.savetxt(signal, np.c_[rows[:, 0], 1e6 / rows[:, 1]], "%.3f", ",", header="time_s,value", comments="")
    assert main(["detect", str(signal), "-o", str(tmp_path / "contact.json"), "--polarity", "rises", *options]) == 0
    assert json.loads((tmp_path / "contact.json").read_text()) == list(range(31, 45))


def test_the_signal_is_never_overwritten(signal):
    before = signal.read_bytes()
    assert main(["detect", str(signal), "-o", str(signal)]) == 2
    assert signal.read_bytes() == before


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "biotuch", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "biotuch.cli" in loaded
    assert not loaded & {"numba", "cv2", "scipy", "pandas", "matplotlib", "rclpy", "torch", "av"}


def test_the_version_is_the_installed_one():
    command = [sys.executable, "-m", "biotuch", "--version"]
    assert subprocess.check_output(command, text=True) == f"biotuch {metadata.version('biotuch')}\n"
