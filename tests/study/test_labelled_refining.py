"""Labels, prompts and participants, through `biotuch refine` and `biotuch summary`."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from biotuch.offline import pipeline
from biotuch.offline.guided.guidance import guidance_of, unlabelled
from biotuch_core.records import ANYTHING, NS_PER_S, Expected, Prompt
from biotuch_io.results.result import load_result, save_result
from offline_commands import biotuch as command
from offline_commands import refine, refused, write_folder

import biotuch

HEADER = "first_frame,last_frame,contact,left,right\n"


def spans(result):
    return biotuch.load(result).touches[["first_frame", "last_frame"]].to_numpy().tolist()


@pytest.fixture
def labels(study, tmp_path):
    """For take a: the cheek becomes the neck and starts later, and the chest is excluded."""
    (first, last), chest, _ = spans(study / "out/a")
    rows = f"{first},{first + 1},free,,\n{first + 2},{last},touch,none,neck\n{chest[0]},{chest[1]},exclude,,\n"
    (tmp_path / "mine.csv").write_text(HEADER + rows)
    return tmp_path / "mine.csv"


def assert_follows_labels(result, before):
    (first, last), chest, nose = spans(before)
    assert result.touches[["first_frame", "last_frame", "region", "review"]].to_numpy().tolist() == [
        [first + 2, last, "neck", "corrected"],
        [*nose, "face", ""],
    ]
    assert result.frame[result.status == "excluded"].tolist() == list(range(chest[0], chest[1] + 1))
    assert (result.contact[chest[0]], result.contacts(chest[0]), result.contact[first]) == (-1, [], 0)


def test_labels_correct_a_result_in_place_as_a_fresh_run_would_and_survive_force(study, out, labels, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(pipeline, "find_estimates", None)
        assert command("refine", study / "a", "-o", out, "--labels", labels) == 0
    spliced, before = biotuch.load(out / "a"), biotuch.load(study / "out/a")
    assert_follows_labels(spliced, study / "out/a")
    nose = slice(spans(study / "out/a")[2][0], None)
    np.testing.assert_array_equal(spliced.poses[nose], before.poses[nose])
    assert "right hand on the neck" in (out / "a/report.html").read_text()

    labels.unlink()
    assert command("refine", study / "a", "-o", out, "--force", "--no-report") == 0
    fresh = biotuch.load(out / "a")
    assert_follows_labels(fresh, study / "out/a")
    assert max(np.abs(spliced.joints(frame) - fresh.joints(frame)).max() for frame in fresh.frame) < 0.03


def test_the_api_takes_labels_and_saves_them_and_an_edit_of_them_counts(study, labels, tmp_path):
    result = biotuch.refine(study / "a", labels=labels)
    assert_follows_labels(result, study / "out/a")
    result.save(tmp_path / "saved", report=False)
    assert_follows_labels(biotuch.load(tmp_path / "saved"), study / "out/a")
    (tmp_path / "saved/labels.csv").write_text(HEADER)
    assert spans(tmp_path / "saved") == spans(study / "out/a")


def test_new_labels_replace_the_old_but_not_a_reviews_decisions_and_bad_ones_change_nothing(study, out, labels, capsys):
    kept = HEADER.replace("\n", ",note\n") + "0,0,exclude,,,mine\n1,1,exclude,,,review 1: excluded\n"
    (out / "a/labels.csv").write_text(kept)
    assert "one input" in refused(capsys, "refine", study / "a", study / "b", "-o", out, "--labels", labels)
    labels.write_text(HEADER + "9000,9001,free,,\n")
    assert "has only 0 to" in refused(capsys, "refine", study / "a", "-o", out, "--labels", labels)
    assert (out / "a/labels.csv").read_text() == kept
    labels.write_text(HEADER + "2,2,exclude,,\n")
    assert command("refine", study / "a", "-o", out, "--labels", labels, "--no-report") == 0
    assert np.flatnonzero(load_result(out / "a").status == "excluded").tolist() == [1, 2]
    assert (out / "a/labels_replaced.csv").read_text() == kept


def test_an_acceptance_lapses_if_the_touch_is_no_longer_the_one_that_was_seen(out):
    (cheek, chest, _), rows = spans(out / "a"), "{},{},accept,none,face\n"
    (out / "a/labels.csv").write_text(HEADER + rows.format(*cheek) + rows.format(*chest))
    assert biotuch.load(out / "a").touches.review.tolist() == ["accepted", "", ""]


def test_estimates_outlast_another_list_of_contacts_but_not_another_input(tmp_path, perform, monkeypatch):
    calls, find = [], pipeline.find_estimates
    monkeypatch.setattr(pipeline, "find_estimates", lambda *arguments: calls.append(1) or find(*arguments))
    take = tmp_path / "P7/take"
    write_folder(take, perform("cheek")[1][:6])
    assert refine(take, "-o", tmp_path / "out") == 0
    (take / "contact.json").write_text("[3]")
    assert refine(take, "-o", tmp_path / "out", "--participant-from-folder") == 0
    result = load_result(tmp_path / "out/take")
    assert (len(calls), result.contact.sum(), result.participant) == (1, 1, "P7")
    (take / "initialization/00005.pkl").unlink()
    assert refine(take, "-o", tmp_path / "out") == 0
    assert len(calls) == 2


def test_a_participant_has_one_shape_which_a_later_take_leaves_alone(study, out, tmp_path):
    a, b, c = (load_result(out / take) for take in "abc")
    np.testing.assert_array_equal(a.betas, b.betas)
    assert not np.allclose(a.betas, c.betas)
    assert not np.allclose(a.betas, a.estimate_betas.mean(0), atol=0.01)
    later = shutil.copytree(study / "c", tmp_path / "d")
    assert command("refine", later, "-o", out, "--participant", "P1", "--no-report") == 0
    np.testing.assert_array_equal(load_result(out / "d").betas, a.betas)
    table = pd.read_csv(out / "touches.csv")
    assert table[["participant", "gesture", "category"]].to_numpy().tolist()[1] == ["P1", "chest", "torso"]


def test_a_redone_attempt_is_excluded_and_a_lingering_touch_keeps_its_prompt():
    face, torso = Expected((), ("face",)), Expected((), ("torso",))
    shown = [
        Prompt(1 * NS_PER_S, "P1", 1, "nose", expected=face),
        Prompt(3 * NS_PER_S, "P1", 1, "nose", expected=face, is_redo=True),
        Prompt(5 * NS_PER_S, "P1", 2, "chest", expected=torso),
        Prompt(8 * NS_PER_S, "P1"),
    ]
    numbers, states = np.arange(9), np.array([0, 0, 1, 0, 1, 1, 0, 1, 0])
    guidance = guidance_of(unlabelled(numbers, numbers * NS_PER_S, states, shown, causal=False), [])
    assert np.flatnonzero(guidance.is_excluded).tolist() == [1, 2]
    assert guidance.expected.tolist() == [ANYTHING, *[face] * 5, torso, torso, ANYTHING]


def test_the_summary_of_the_shipped_protocol_has_its_counts(tmp_path, capsys):
    small = "--image-width", 160, "--image-height", 120, "--image-rate-hz", 4, "--impedance-rate-hz", 200
    made = "--protocol", "standard", "--participant", "=S01", "--with-estimates"
    assert command("simulate", "-o", tmp_path / "take", *made, *small) == 0
    assert command("refine", tmp_path / "take", "-o", tmp_path / "out", "--no-report") == 0
    assert command("summary", tmp_path / "out") == 0
    assert "1 take, 1 named participant" in capsys.readouterr().out
    table = pd.read_csv(tmp_path / "out/summary.csv", index_col="category")
    counts = {"head": 6, "hand": 4, "neck": 3, "torso": 3, "behind": 1, "two": 3, "hover": 0, "all": 20}
    assert table.touches.to_dict() == counts
    assert (table.prompts["all"], table.missed["all"], table.participant["head"]) == (23, 0, "'=S01")
    assert table.total_s["all"] == pytest.approx(load_result(tmp_path / "out/take").contact.sum() / 4, rel=0.05)
    assert (tmp_path / "out/summary.png").read_bytes().startswith(b"\x89PNG")


def test_the_summary_counts_decisions_and_a_prompt_without_its_touch(out, labels):
    (out / "a/labels.csv").write_text(labels.read_text() + "{},{},free,,\n".format(*spans(out / "a")[2]))
    p1 = biotuch.summary(out).by_participant.iloc[0]
    assert (p1.participant, p1.touches, p1.corrected, p1.excluded, p1.prompts, p1.missed) == ("P1", 2, 1, 1, 4, 1)


def test_the_report_links_touches_to_the_plot_and_shows_notes_and_damage_without_a_path(tmp_path, perform):
    take = tmp_path / "it's here/take"
    write_folder(take, perform("cheek")[1][:8])
    (take / "contact.json").write_text("[3, 4, 900]")
    result = biotuch.refine(take, body_model="open")
    result.note_time_s, result.notes = np.array([0.1]), np.array(["<b>strap</b>"])
    result.save(tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text()
    for words in ('href="#touch-1"', 'id="touch-1"', 'href="#plot-1"', 'id="plot-1"', "&lt;b&gt;strap", "lasts under"):
        assert words in page
    assert "1 of the frames in &#39;contact.json&#39; are beyond" in page
    assert "s here" not in page


def test_guessed_contacts_are_marked_wherever_they_go(out):
    save_result(out / "b/poses.npz", replace(load_result(out / "b"), guessed=True))
    result = biotuch.load(out / "b")
    result.save(out / "b")
    assert pd.read_csv(out / "b/touches.csv").guessed.all()
    assert "guessed from the video" in (out / "b/report.html").read_text()
    assert np.load(result.export("amass"))["guessed"]
    assert b'"guessed":true' in result.export("gltf").read_bytes().replace(b" ", b"")
    assert np.load(result.export("bedlam") / "train.npz")["guessed"].all()
    assert "guessed from the video" in (out / "b/bedlam/DATA_CARD.md").read_text()


def test_labels_are_never_applied_to_a_bag_whose_frames_are_numbered_otherwise(study, out, capsys):
    fresh, earlier = biotuch.load(out / "b"), load_result(out / "b")
    earlier.time_s = 2 * earlier.time_s  # as if the live estimator had skipped every other image
    save_result(out / "b/poses.npz", earlier)
    (out / "b/labels.csv").write_text("first_frame,last_frame,contact\n3,5,exclude\n")
    before = (out / "b/poses.npz").read_bytes()
    assert "would label the wrong ones" in refused(capsys, "refine", study / "b", "-o", out, "--force")
    with pytest.raises(biotuch.BioTuchError, match="would label the wrong ones"):
        fresh.save(out / "b")
    assert (out / "b/poses.npz").read_bytes() == before
