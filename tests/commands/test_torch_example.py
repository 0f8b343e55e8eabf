import runpy
from pathlib import Path

import numpy as np
import pytest
from biotuch_core.records import Contact
from biotuch_io.results.frame_rows import frame_arrays
from biotuch_io.results.result import Result, save_result
from biotuch_refiner.live.live_refiner import Refiner
from biotuch_refiner.settings import RefinerSettings

pytest.importorskip("torch")


def test_results_load_into_a_dataset_without_their_doubtful_frames(model, perform, tmp_path, capsys, monkeypatch):
    estimates, contacts = zip(*perform("nose")[1], strict=True)
    refined = list(map(Refiner(model, RefinerSettings()).step, estimates, [Contact.UNKNOWN] * 10 + list(contacts[10:])))
    arrays = frame_arrays(estimates, refined, 10)
    time_s = np.arange(len(refined)) / 30
    result = Result(**arrays, betas=np.zeros(10), time_s=time_s, body_model=model.name, body_model_hash=model.hash)
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
        save_result(tmp_path / name / "poses.npz", result)

    monkeypatch.setattr("sys.argv", ["torch_dataset.py", str(tmp_path)])
    runpy.run_path(str(Path(__file__).resolve().parents[2] / "examples" / "torch_dataset.py"), run_name="__main__")
    trusted = sum(body.status not in ("unknown", "closing") for body in refined)
    on_face = sum(body.status == "refined" for body in refined)
    assert 0 < on_face < trusted < len(refined)
    assert capsys.readouterr().out == f"{2 * trusted} frames, {2 * on_face} with a hand on the face\n"
