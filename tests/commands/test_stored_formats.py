"""The samples in tests/data, one of each format that a release has written. Every later release must open them."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest
from biotuch.cli import main
from biotuch_core.messages import read_estimate, read_refined
from biotuch_core.records import Doubt
from biotuch_io.bags import bag as bags
from biotuch_io.exports.forms import FORMS, TRAINING_SET
from biotuch_io.results import result as results
from biotuch_io.settings import EXPORT_NAMES
from biotuch_recorder.playback import Playback
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin, Writer

import biotuch

DATA = Path(__file__).parents[1] / "data"
BAGS = [DATA / f"bag_format_{version}" for version in range(1, bags.FORMAT_VERSION + 1)]
RESULTS = [DATA / f"poses_format_{version}.npz" for version in range(1, results.FORMAT_VERSION + 1)]
each_bag = pytest.mark.parametrize("path", BAGS, ids=lambda path: path.name)
each_result = pytest.mark.parametrize("path", RESULTS, ids=lambda path: path.name)


def as_recorded(path, kind):
    """Messages as dicts, read by the definitions that the bag itself holds."""
    with AnyReader([path]) as reader:
        wanted = [connection for connection in reader.connections if connection.msgtype == kind]
        return [dataclasses.asdict(reader.deserialize(data, kind)) for _, _, data in reader.messages(wanted)]


def assert_holds_all(messages, recorded):
    assert recorded
    for message, fields in zip(messages, recorded, strict=True):
        found = dataclasses.asdict(message)
        if "camera" in fields and "fisheye" not in fields["camera"]:
            assert found["camera"].pop("fisheye") is False
        np.testing.assert_equal({name: found[name] for name in fields}, fields)


@each_bag
def test_every_field_of_every_message_is_read(path):
    bag = bags.Bag(path)
    for kind in bag.topics:
        assert_holds_all(bag.messages(kind), as_recorded(path, kind))


@each_bag
def test_a_bag_is_refined(path, tmp_path):
    assert main(["refine", str(path), "-o", str(tmp_path)]) == 0
    result = biotuch.load(tmp_path / path.name)
    assert result.touched[:, 1].tolist() == ["", "face", "face", "face", "face"]
    assert (result.simulated, result.notes.tolist(), result.is_labelled) == (True, ["simulated"], True)


@each_bag
def test_estimates_are_played_as_they_are_defined_today(path):
    playback = Playback(bags.Bag(path), with_estimates=True)
    played = [data for _, kind, data in playback.one_pass(playback.start_ns, 0) if kind == bags.ESTIMATE]
    messages = [bags.typestore().deserialize_cdr(data, bags.ESTIMATE) for data in played]
    assert_holds_all(messages, as_recorded(path, bags.ESTIMATE))


@each_bag
def test_messages_that_another_recorder_stored_without_our_version_are_read(path, tmp_path):
    with AnyReader([path]) as reader, Writer(tmp_path / "bag", version=9, storage_plugin=StoragePlugin.SQLITE3) as copy:
        copies = {
            connection.id: copy.add_connection(connection.topic, connection.msgtype, typestore=reader.typestore)
            for connection in reader.connections
        }
        for connection, received_ns, data in reader.messages():
            copy.write(copies[connection.id], received_ns, data)
    for kind in (bags.ESTIMATE, bags.REFINED):
        assert_holds_all(bags.Bag(tmp_path / "bag").messages(kind), as_recorded(path, kind))


def test_sightings_and_labels_begin_with_format_2():
    first, second = map(bags.Bag, BAGS[:2])
    assert {read_estimate(message).sightings for message in first.messages(bags.ESTIMATE)} == {None}
    assert {len(message.joint_doubts) for message in first.messages(bags.REFINED)} == {0}
    assert all(read_estimate(message).sightings.is_sound for message in second.messages(bags.ESTIMATE))
    *_, last = map(read_refined, second.messages(bags.REFINED))
    assert (str(last.patches[0]), last.doubts) == ("right hand on face", Doubt.RIVAL)


@each_result
def test_a_result_opens_whole_and_is_saved_whole(path, tmp_path):
    biotuch.load(path).save(tmp_path)
    stored = np.load(path)
    for result in map(biotuch.load, (path, tmp_path)):
        for key in stored:
            np.testing.assert_array_equal(getattr(result, key), stored[key])
        assert result.is_labelled == (stored["format_version"] > 1)


@each_result
@pytest.mark.parametrize("form", sorted(FORMS.keys() - {TRAINING_SET}))  # That needs images, which the samples lack.
def test_a_result_gives_every_export(path, form, tmp_path):
    assert main(["export", str(path), "--to", form, "-o", str(tmp_path / EXPORT_NAMES[form])]) == 0
    assert sum(file.stat().st_size for file in tmp_path.rglob("*")) > 1000


@pytest.mark.parametrize("by_paper", [False, True])
def test_format_1_and_the_papers_method_say_that_they_have_no_labels(by_paper, tmp_path):
    frames = tmp_path / "contact.json"
    frames.write_text("[3, 4]")
    result = biotuch.refine(BAGS[0], contacts=frames, method="paper") if by_paper else biotuch.load(RESULTS[0])
    for ask in (result.contacts, result.contact_vertices, result.joints_seen, result.reasons_to_doubt):
        with pytest.raises(biotuch.BioTuchError, match="does not record"):
            ask(result.frame[-1])
    assert set(result.touches.contacts) == {"not recorded"}
    assert not {*results.LABEL_KEYS, "joints_seen"} & set(np.load(result.export("amass", tmp_path)))


def test_the_api_gives_the_labels_of_a_frame():
    result = biotuch.load(RESULTS[1])
    on_face, labels = result.contacts(4)[0], result.contact_vertices(4)
    assert (on_face.side, on_face.part, on_face.region) == ("right", "hand", "face")
    assert (labels.shape, labels.dtype) == ((len(result.vertices(4)),), bool)
    assert labels[on_face.vertices].all()
    assert np.linalg.norm(result.vertices(4)[labels] - result.touch_point[4, 1], axis=1).min() < 0.005
    assert (result.contacts(0), result.contact_vertices(0).any()) == ([], False)
    seen = dict(zip(result.joint_names, result.joints_seen(4), strict=True))
    assert (seen["right_wrist"], seen["left_knee"]) == (True, False)
    assert result.reasons_to_doubt(4) == ["another hand or region fits nearly as well"]
    assert result.reasons_to_doubt(4, "right_wrist") == ["the right wrist is at the limit of its range"]
    assert result.reasons_to_doubt(4, "head") == []
    with pytest.raises(biotuch.BioTuchError, match="did you mean 'right_wrist'"):
        result.reasons_to_doubt(4, "right wrist")
