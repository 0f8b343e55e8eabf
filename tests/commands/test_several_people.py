"""With several people in view, `refine` follows the one whose hands agree with the signal, and says whom."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from biotuch_core.records import NS_PER_S, Frame
from biotuch_io.results.result import load_result
from biotuch_io.video import VideoWriter
from crowds import cut_out, scene
from offline_commands import refine, refused

FPS = 5
FRAMES = range(12)
WEARER_TOUCHES, BYSTANDER_TOUCHES = range(3, 6), range(8, 11)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """The wearer is on the right, and further away. The bystander touches their face too, a second later."""
    path = tmp_path_factory.mktemp("people") / "take.mp4"
    with VideoWriter(path, FPS) as writer:
        for frame in FRAMES:
            bystander = cut_out(1, is_touching=frame in BYSTANDER_TOUCHES), 250, 1.0
            wearer = cut_out(0, is_touching=frame in WEARER_TOUCHES), 700, 0.8
            writer.write(Frame(frame * NS_PER_S // FPS, scene(bystander, wearer)))
    time_s = np.arange(0, len(FRAMES) / FPS, 0.005)
    rows = np.c_[time_s, np.where(np.isin(np.rint(time_s * FPS), WEARER_TOUCHES), 700, 800)]
    np.savetxt(path.with_suffix(".csv"), rows, "%.3f", ",", header="time_s,value", comments="")
    return path


def sides(result):
    """For each frame, -1 for a body on the left, 1 on the right, and 0 for none."""
    return np.where(result.has_body, np.sign(result.trans[:, 0]), 0).tolist()


def test_in_a_video_the_signal_finds_the_wearer_behind_a_bystander(video, tmp_path, capsys):
    assert refine(video, "-o", tmp_path) == 0
    assert sides(load_result(tmp_path / "take")) == [1] * len(FRAMES)
    assert "2 people are in view: following number 2 from the left at 0.0 s, whose hands" in capsys.readouterr().err


@pytest.mark.parametrize("options", [("--person", 1), ("--causal",)])
def test_a_named_person_overrules_the_signal_and_causal_takes_the_nearest(video, tmp_path, options):
    assert refine(video, "-o", tmp_path, *options) == 0
    assert sides(load_result(tmp_path / "take")) == [-1] * len(FRAMES)


def test_a_person_who_is_not_there_is_refused(video, tmp_path, capsys):
    assert "--person 3 is more than the 2 in view" in refused(capsys, "refine", video, "-o", tmp_path, "--person", 3)


@pytest.mark.parametrize(("has_contacts", "side", "why"), [(True, 1, "hands agree"), (False, -1, "the nearest")])
def test_in_another_tools_files_the_signal_chooses_or_else_the_nearest(
    model, perform, tmp_path, capsys, has_contacts, side, why
):
    observations = perform("cheek")[1][::6]
    (tmp_path / "take").mkdir()
    for frame, (estimate, _) in enumerate(observations):
        bystander = replace(observations[0][0].body, trans=np.array([-0.6, 0.3, 2.0]))
        wearer = replace(estimate.body, trans=np.array([0.6, 0.3, 3.0]))
        people = [as_multi_hmr(model, body) for body in (bystander, wearer)]
        (tmp_path / f"take/{frame}.pkl").write_bytes(pickle.dumps(people[:: (-1) ** frame]))
    touching = [frame for frame, (_, contact) in enumerate(observations) if contact and has_contacts]
    (tmp_path / "take/contact.json").write_text(json.dumps(touching))
    assert refine(tmp_path / "take", "-o", tmp_path / "out", "--fps", FPS) == 0
    result = load_result(tmp_path / "out/take")
    assert sides(result) == [side] * len(observations)
    assert np.sign(result.expression[:, 0]).tolist() == sides(result)
    assert why in capsys.readouterr().err


def as_multi_hmr(model, body):
    pose, pelvis = body.pose_rotvecs, model.chain(body).joints[:1]
    rotvec = np.vstack([pose[:22], pose[25:], pose[22:23]])
    return {"rotvec": rotvec, "shape": body.betas, "transl_pelvis": pelvis, "expression": np.full(10, body.trans[0])}
