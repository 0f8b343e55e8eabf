"""Patches and doubts, from the refiner's records through poses.npz to the table, the report and the exports."""

import csv
import pickle
from dataclasses import replace

import numpy as np
import pygltflib
import pytest
from biotuch_body.model.joints import JOINT
from biotuch_core.errors import BioTuchError
from biotuch_core.records import (
    HANDS,
    REGIONS,
    TOUCHING_PARTS,
    Body,
    BodyEstimate,
    Camera,
    Contact,
    ContactPatch,
    Doubt,
    RefinedBody,
    Status,
    Touch,
)
from biotuch_io.exports.forms import FORMS
from biotuch_io.results.folder import save_folder
from biotuch_io.results.frame_rows import frame_arrays
from biotuch_io.results.result import LABEL_KEYS, Result, load_result, save_result
from biotuch_io.results.touch_table import join_touch_tables, touch_table
from biotuch_io.settings import EXPORT_NAMES
from hypothesis import given
from hypothesis import strategies as st

BODY = Body(np.pi * np.eye(55, 3) * (1, 0, 0), np.array([0, 0.4, 2.0]), np.zeros(10))
FREE = RefinedBody(0, BODY, Contact.FREE, Status.FREE)
NOBODY = RefinedBody(0, None, Contact.FREE, Status.NO_PERSON)
ON_FACE = ContactPatch("left", "hand", "face", np.array([3, 9000], np.int32))
ON_HAND = ContactPatch("left", "hand", "hand", np.array([3, 4, 7000], np.int32))


def touching(patches=(ON_FACE,), doubts=Doubt.NONE, hands=("left",), gap_before_m=0.05, **of_joints):
    touches = tuple(Touch(hand, "face", np.array([0, 0, 2.0]), gap_before_m, 0.0) for hand in hands)
    joint_doubts = np.zeros(55, np.uint8)
    for joint, flags in of_joints.items():
        joint_doubts[JOINT[joint]] = flags
    return RefinedBody(0, BODY, Contact.CONTACT, Status.REFINED, touches, False, patches, doubts, joint_doubts)


def result_of(model, frames, labelled=True):
    estimates = [BodyEstimate(0, frame.body, Camera.guess(640, 480)) for frame in frames]
    arrays = {
        key: values for key, values in frame_arrays(estimates, frames, 10).items() if labelled or key not in LABEL_KEYS
    }
    numbers = np.arange(len(frames))
    about = {"body_model": model.name, "body_model_hash": model.hash}
    return Result(**arrays, **about, betas=BODY.betas, time_s=numbers / 30, frame=numbers)


def plain(patches):
    return [(patch.side, patch.part, patch.region, patch.vertices.tolist()) for patch in patches]


any_patch = st.builds(
    ContactPatch,
    *map(st.sampled_from, (HANDS, TOUCHING_PARTS, REGIONS)),
    st.lists(st.integers(0, 10_000), max_size=5).map(np.array),
)
any_doubt = st.integers(0, 127).map(Doubt)
any_frame = st.builds(touching, st.lists(any_patch, max_size=4), any_doubt, right_pinky3=any_doubt)


@given(frames=st.lists(any_frame, min_size=1, max_size=6))
def test_any_patches_and_doubts_survive_the_file(model, tmp_path, frames):
    save_result(tmp_path / "poses.npz", result_of(model, frames))
    loaded = load_result(tmp_path)
    for row, frame in enumerate(frames):
        assert plain(loaded.patch_arrays.in_row(row)) == plain(frame.patches)
        assert (loaded.doubts[row], loaded.joint_doubts[row].tolist()) == (frame.doubts, frame.joint_doubts.tolist())


@pytest.mark.parametrize(
    "damage",
    [
        {"patch_spans": np.array([[0, 5]])},
        {"patch_spans": np.zeros(0)},
        {"patch_vertex_spans": np.array([[2, 0]])},
        {"patch_names": np.array([["left", "foot", "face"]])},
        {"patch_vertices": np.array([-1, 3])},
        {"patch_vertices": np.array([0.5, 3])},
        {"joint_doubts": np.zeros((1, 24), np.uint8)},
        {"doubts": np.zeros(1)},
        {"doubts": 3},
    ],
)
def test_labels_that_do_not_fit_together_are_refused(model, tmp_path, damage):
    save_result(tmp_path / "poses.npz", replace(result_of(model, [touching()]), **damage))
    with pytest.raises(BioTuchError, match="damaged"):
        load_result(tmp_path)


@pytest.mark.parametrize(
    ("odd", "count", "said"),
    [
        (touching(doubts=Doubt.APART), 5, "the image shows the hand clear of the skin"),
        (touching(doubts=Doubt.APART), 4, ""),
        (touching(doubts=Doubt.JUMPS), 1, "the pose jumps"),
        (touching(doubts=Doubt.JUMPS, left_wrist=Doubt.JUMPS), 1, "the left wrist jumps"),
        (touching(left_shoulder=Doubt.STRAINED), 5, "the left shoulder is at the limit of its range"),
        (touching(left_wrist=Doubt.UNSEEN), 5, "the left wrist is hidden or out of view"),
        (touching(left_elbow=Doubt.UNSEEN, left_thumb1=Doubt.UNSEEN), 10, ""),
        (touching(right_wrist=Doubt.MISFIT, left_knee=Doubt.MISFIT), 10, ""),
        (touching(left_wrist=Doubt.BURIED), 5, "the left wrist is inside the body"),
        (touching(left_ring1=Doubt.MISFIT, left_ring2=Doubt.JUMPS), 10, ""),
        (touching(gap_before_m=0.3), 10, ""),
    ],
)
def test_a_touch_is_doubted_for_the_flags_that_last_on_its_own_arm(model, odd, count, said):
    frames = [FREE, *[odd] * count, *[touching()] * (10 - count), FREE]
    assert touch_table("take", result_of(model, frames)).doubts.tolist() == [said]


def test_a_contact_that_was_not_closed_has_its_flags_too(model):
    frame = RefinedBody(0, BODY, Contact.CONTACT, Status.OUT_OF_REACH, doubts=Doubt.APART)
    (said,) = touch_table("take", result_of(model, [frame] * 6)).doubts
    assert said == "no plausible pose closes it in 6 of 6 frames; the image shows the hand clear of the skin"


def test_each_touch_lists_its_contacts_in_the_table_and_the_report(model, tmp_path):
    right = replace(ON_FACE, side="right")
    both = touching((ON_FACE, ON_HAND, right), Doubt.RIVAL, HANDS)
    alone = touching((ON_FACE, ContactPatch("right", "forearm", "upper_arm", ON_FACE.vertices)))
    result = result_of(model, [*[both] * 4, FREE, *[alone] * 4])
    assert touch_table("take", result).contacts.tolist() == [
        "left hand on face; left hand on right hand",
        "left hand on right hand; right hand on face",
        "left hand on face; right forearm on left upper arm",
    ]
    save_folder(tmp_path, result, model, ())
    page = (tmp_path / "report.html").read_text()
    assert "left hand on face; left hand on right hand" in page
    assert "another hand or region fits nearly as well" in page
    assert "does not record" not in page


def test_a_result_without_labels_says_so_and_is_judged_by_its_gaps(model, tmp_path):
    save_folder(tmp_path, result_of(model, [touching(gap_before_m=0.3)] * 6, labelled=False), model, ())
    (row,) = csv.DictReader((tmp_path / "touches.csv").read_text().splitlines())
    assert (row["doubts"], row["contacts"]) == ("the hand had far to go", "not recorded")
    assert "does not record" in (tmp_path / "report.html").read_text()


def test_a_table_from_before_the_last_column_joins_the_others(model, tmp_path):
    for name in ("new", "old"):
        save_folder(tmp_path / name, result_of(model, [touching()] * 6), None, ())
    old = tmp_path / "old" / "touches.csv"
    old.write_text("".join(",".join(line.split(",")[:10]) + "\n" for line in old.read_text().splitlines()))
    join_touch_tables(tmp_path)
    rows = csv.DictReader((tmp_path / "touches.csv").read_text().splitlines())
    assert [row["contacts"] for row in rows] == ["left hand on face", "not recorded"]


@pytest.fixture
def exported(model, tmp_path):
    """Exports a free frame, a missing one, and a touch with a hidden knee."""

    def exported(form):
        frames = [FREE, NOBODY, touching((ON_FACE, ON_HAND), Doubt.RIVAL, left_knee=Doubt.UNSEEN)]
        path = tmp_path / EXPORT_NAMES[form]
        FORMS[form].write(path, result_of(model, frames), model, ())
        return path

    return exported


def test_amass_has_the_labels_and_marks_a_blended_frame_unseen(exported):
    file = np.load(exported("amass"))
    assert [stop - start for start, stop in file["patch_spans"]] == [0, 0, 2]
    last = file["patch_spans"][2, 1] - 1
    assert file["patch_names"][last].tolist() == ["left", "hand", "hand"]
    assert file["patch_vertices"][slice(*file["patch_vertex_spans"][last])].tolist() == [3, 4, 7000]
    assert file["doubts"].tolist() == [0, 0, Doubt.RIVAL]
    assert file["joints_seen"].sum(1).tolist() == [55, 0, 54]
    assert np.array_equal(file["joints_seen"], file["joint_doubts"] != Doubt.UNSEEN)


def test_the_authors_pickles_have_the_labels_in_the_type_of_their_other_values(exported):
    values = pickle.loads((exported("authors") / "results/00002.pkl").read_bytes())
    assert {(value.dtype, len(value)) for value in values.values()} == {(np.dtype(np.float32), 1)}
    assert np.flatnonzero(values["contact_vertices"]).tolist() == [3, 4, 7000, 9000]
    assert np.flatnonzero(values["joints_seen"] == 0).tolist() == [JOINT["left_knee"]]


def test_gltf_has_the_labels_of_each_keyframe(exported):
    document = pygltflib.GLTF2.load(exported("gltf"))
    extras = document.animations[0].extras
    assert [len(contacts) for contacts in extras["contacts"]] == [0, 2]
    assert extras["contacts"][1][0] == {"side": "left", "part": "hand", "region": "face", "vertices": [3, 9000]}
    assert [[document.nodes[node].name for node in nodes] for nodes in extras["unseen_joints"]] == [[], ["left_knee"]]
