"""`--contacts vision`."""

import json

import numpy as np
import pandas as pd
from offline_commands import refine, refused


def test_contacts_are_guessed_only_on_request_and_the_result_says_so(folder, tmp_path, capsys):
    touching = json.loads((folder / "contact.json").read_text())
    (folder / "contact.json").unlink()
    out = tmp_path / "out"
    assert refine(folder, "-o", out) != 0
    assert "--contacts vision" in capsys.readouterr().err
    assert refine(folder, "-o", out, "--contacts", "vision") == 0
    assert "1 touch guessed from the video" in capsys.readouterr().out
    poses = np.load(out / "take/poses.npz")
    assert poses["guessed"]
    assert np.mean(poses["contact"][touching] == 1) > 0.7
    assert pd.read_csv(out / "take/touches.csv")["guessed"].all()

    (folder / "contact.json").write_text(json.dumps(touching))
    assert refine(folder, "-o", out) == 0
    assert not np.load(out / "take/poses.npz")["guessed"]


def test_a_signal_and_a_guess_together_are_refused(folder, tmp_path, capsys):
    options = "--contacts", "vision", "--impedance", folder / "contact.json"
    assert "only one" in refused(capsys, "refine", folder, "-o", tmp_path / "out", *options)
