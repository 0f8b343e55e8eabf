"""Our writer against the `rosbags` reader, and its writer, standing in for `ros2 bag record`, against our reader."""

import itertools
import shutil

import cv2
import numpy as np
import pytest
from biotuch_core.errors import BioTuchError
from biotuch_core.messages import MessageWriter, stamp_of
from biotuch_core.records import BodyEstimate, Camera, Contact, ContactState, ImpedanceBlock
from biotuch_io.bags import bag_writer
from biotuch_io.bags.bag import COMPRESSED_IMAGE, IMPEDANCE, RAW_IMAGE, Bag, is_bag, typestore
from biotuch_io.bags.bag_writer import BagWriter, new_bag_folder
from biotuch_io.importers.bag_source import open_bag
from biotuch_recorder.playback import Playback
from hypothesis import given
from hypothesis import strategies as st
from rosbags.rosbag2 import CompressionFormat, CompressionMode, Reader, StoragePlugin, Writer

START_NS, STEP_NS, STEPS = 1_800_000_000_000_000_000, 100_000_000, 30
STAMPS_NS = [START_NS + step * STEP_NS for step in range(STEPS)]
CAMERA, COLOUR = Camera(32, 24, 30.0, 31.0, 16.0, 12.0), (200, 100, 20)
types = typestore().types
write = MessageWriter(types.__getitem__)


def image(stamp_ns, raw):
    bgr = np.full((24, 32, 3), COLOUR[::-1], np.uint8)
    if not raw:
        return types[COMPRESSED_IMAGE](write.header(stamp_ns), "jpeg", cv2.imencode(".jpg", bgr)[1].ravel())
    padded = np.pad(bgr.reshape(24, -1), ((0, 0), (0, 4)))
    return types[RAW_IMAGE](write.header(stamp_ns), 24, 32, "bgr8", 0, padded.shape[1], padded.ravel())


def session(stamps_ns=STAMPS_NS, namespace="/biotuch", raw=False):
    for stamp_ns in stamps_ns:
        yield f"{namespace}/image_raw" + "/compressed" * (not raw), image(stamp_ns, raw)
        yield f"{namespace}/camera_info", write.camera_info(CAMERA, stamp_ns)
        yield f"{namespace}/impedance", write.impedance(ImpedanceBlock(stamp_ns, 1e6, np.full(100, 850.0)))
        yield f"{namespace}/estimate", write.estimate(BodyEstimate(stamp_ns, None, CAMERA))


def record(folder, messages, settings=(), close=True):
    folder.mkdir(exist_ok=True)
    writer = BagWriter(folder, dict(settings))
    for number, (topic, message) in enumerate(messages):
        data = bytes(typestore().serialize_cdr(message, message.__msgtype__))
        writer.write(topic, message.__msgtype__, stamp_of(message) + 1000, data)
        if number % 20 == 19:
            writer.flush()
    writer.close() if close else writer.abandon()
    return folder


def record_elsewhere(folder, messages, storage=StoragePlugin.MCAP, mode=CompressionMode.NONE):
    writer, connections = Writer(folder, version=9, storage_plugin=storage), {}
    writer.set_compression(mode, CompressionFormat.ZSTD)
    with writer:
        for number, (topic, message) in enumerate(messages):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=typestore())
            writer.write(connections[topic], number, typestore().serialize_cdr(message, message.__msgtype__))
    return folder


def assert_holds(path, stamps_ns=STAMPS_NS, topics=""):
    source = open_bag(path, topics)
    frames = list(source.frames())
    assert source.estimates()[0].camera == CAMERA
    for records in (frames, source.estimates(), source.signal().blocks):
        assert [record.stamp_ns for record in records] == stamps_ns
    assert np.abs(frames[-1].rgb - np.array(COLOUR)).max() <= 2


def test_our_bag_is_a_standard_one(tmp_path, monkeypatch):
    monkeypatch.setattr(bag_writer, "FILE_SPAN_NS", 9 * STEP_NS)
    folder = record(tmp_path / "bag", session(), {"seed": 3})
    assert len(list(folder.glob("*.mcap"))) > 2
    with Reader(folder) as reader:
        assert reader.message_count == len(list(reader.messages())) == 4 * STEPS
        assert (reader.start_time, reader.end_time) == (STAMPS_NS[0] + 1000, STAMPS_NS[-1] + 1001)
    assert_holds(folder)
    assert open_bag(folder / "bag_1.mcap").live_settings == {"seed": 3}


@pytest.mark.parametrize(
    ("storage", "mode", "raw"),
    [
        *itertools.product(StoragePlugin, [CompressionMode.NONE], [False, True]),
        *itertools.product(StoragePlugin, [CompressionMode.FILE, CompressionMode.MESSAGE], [True]),
        (StoragePlugin.MCAP, CompressionMode.STORAGE, True),
    ],
)
def test_the_bags_of_other_recorders_are_read(tmp_path, storage, mode, raw):
    folder = record_elsewhere(tmp_path / "bag", session(namespace="/lab/left", raw=raw), storage, mode)
    folder = folder.rename(tmp_path / "100% a bag?")
    (folder / "metadata.yaml").unlink()
    assert is_bag(folder)
    assert_holds(folder)


def test_the_files_of_a_split_bag_are_read_in_the_order_of_their_numbers(tmp_path):
    (tmp_path / "bag").mkdir()
    for number, stamps_ns in enumerate(np.array_split(STAMPS_NS, 12)):
        part = record_elsewhere(tmp_path / f"bag_{number}", session(stamps_ns), StoragePlugin.SQLITE3)
        shutil.move(part / f"bag_{number}.db3", tmp_path / "bag")
    assert_holds(tmp_path / "bag")


def test_a_second_writer_carries_on_where_a_killed_one_stopped(tmp_path):
    record(tmp_path / "bag", session(STAMPS_NS[:10]), close=False)
    assert_holds(record(tmp_path / "bag", session(STAMPS_NS[10:])))


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return record(tmp_path_factory.mktemp("whole") / "bag", session()) / "bag_0.mcap"


@given(share=st.floats(0, 1))
def test_a_bag_cut_anywhere_gives_what_came_before(whole, share):
    data, cut = whole.read_bytes(), whole.parents[1] / "cut.mcap"
    cut.write_bytes(data[: round(share * len(data))])
    try:
        stamps_ns = [frame.stamp_ns for frame in open_bag(cut).frames()]
    except BioTuchError:
        stamps_ns = []
    assert stamps_ns == STAMPS_NS[: len(stamps_ns)]
    assert len(stamps_ns) >= share * STEPS - 10


@given(share=st.floats(0, 1), damage=st.binary(min_size=1, max_size=16))
def test_damage_costs_one_chunk_or_is_refused(whole, share, damage):
    data, damaged = bytearray(whole.read_bytes()), whole.parents[1] / "damaged.mcap"
    at = round(share * len(data))
    data[at : at + len(damage)] = damage
    damaged.write_bytes(data)
    try:
        stamps_ns = [stamp_of(block) for block in Bag(damaged).messages(IMPEDANCE)]
    except BioTuchError:
        return
    assert set(stamps_ns) <= set(STAMPS_NS)
    assert len(stamps_ns) >= STEPS - 5 or share > 0.9 or share < 0.01  # the index, or the signature


def test_late_repeated_and_leaping_stamps_are_left_out(tmp_path, caplog):
    disordered = [*STAMPS_NS[:10], STAMPS_NS[9], STAMPS_NS[7], START_NS + 10**12, *STAMPS_NS[10:]]
    assert_holds(record_elsewhere(tmp_path / "bag", session(disordered)))
    assert not caplog.text


def test_with_two_graphs_in_a_bag_the_user_chooses(tmp_path):
    folder = record_elsewhere(tmp_path / "bag", [*session(namespace="/a"), *session(STAMPS_NS[:5], "/ab")])
    with pytest.raises(BioTuchError, match=r"/a/impedance and /ab/impedance.*--topics"):
        open_bag(folder)
    assert_holds(folder, topics="/a")
    assert_holds(folder, STAMPS_NS[:5], "/ab")


def test_recorded_contacts_are_unknown_where_they_pause(tmp_path):
    states = [write.contact(ContactState(START_NS + ms * 10**6, Contact.CONTACT)) for ms in (0, 10, 500)]
    messages = [("/image_raw", image(START_NS, raw=True)), *(("/contact", state) for state in states)]
    track = open_bag(record_elsewhere(tmp_path / "bag", messages)).track
    assert track.at(START_NS + np.array([5, 250, 505, 600]) * 10**6).tolist() == [1, -1, 1, -1]


def test_what_cannot_be_used_is_refused_with_the_cause(tmp_path, monkeypatch):
    with pytest.raises(BioTuchError, match="no messages"):
        open_bag(record(tmp_path / "empty", []))
    (tmp_path / "text.db3").write_text("not a database" * 100)
    with pytest.raises(BioTuchError, match="cannot be read as a bag"):
        open_bag(tmp_path / "text.db3")
    monkeypatch.setattr(bag_writer, "FORMAT_VERSION", bag_writer.FORMAT_VERSION + 1)
    with pytest.raises(BioTuchError, match="later BioTUCH"):
        open_bag(record(tmp_path / "newer", session()))


def test_nothing_is_overwritten(tmp_path):
    folders = [record(new_bag_folder(tmp_path / "bag"), session(STAMPS_NS[:1])) for _ in range(3)]
    assert [folder.name for folder in folders] == ["bag", "bag_2", "bag_3"]
    among_others = new_bag_folder(tmp_path)
    assert among_others.parent == tmp_path
    assert among_others not in folders


def test_a_later_pass_is_the_first_with_its_stamps_moved(whole):
    playback = Playback(Bag(whole), with_estimates=False)
    start_ns = playback.start_ns + playback.period_ns
    blocks = [(due_ns, data) for due_ns, kind, data in playback.one_pass(start_ns, start_ns) if kind == IMPEDANCE]
    stamps_ns = [stamp_of(typestore().deserialize_cdr(data, IMPEDANCE)) for _, data in blocks]
    assert stamps_ns == [stamp_ns + playback.period_ns for stamp_ns in STAMPS_NS]
    assert [due_ns - 1000 for due_ns, _ in blocks] == stamps_ns
    assert stamps_ns[0] > STAMPS_NS[-1] + STEP_NS


def test_takes_go_inside_a_folder_of_takes_and_a_name_goes_beside_a_bag(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for wanted in ("recordings", "", "study/", "study/"):
        folder = record(new_bag_folder(wanted, prefix="P07_"), session(STAMPS_NS[:1]))
        assert (folder.parent.name, folder.name[:6]) == (wanted.strip("/") or "recordings", "P07_20")
    assert new_bag_folder("recordings", "warm-up") == tmp_path / "recordings" / "warm-up"
    assert new_bag_folder(folder, "second") == tmp_path / "study" / "second"
    assert {path.name for path in tmp_path.iterdir()} == {"recordings", "study"}


@pytest.mark.parametrize("guessed", [False, True])
def test_a_bag_says_whether_its_contacts_were_guessed(tmp_path, guessed):
    bag = BagWriter(tmp_path, {})
    estimate = write.estimate(BodyEstimate(STAMPS_NS[0], None, Camera.guess(64, 48)))
    state = write.contact(ContactState(STAMPS_NS[0], Contact.CONTACT, guessed=guessed))
    for message in (estimate, state):
        kind = message.__msgtype__
        bag.write(f"/{kind}", kind, STAMPS_NS[0], bytes(typestore().serialize_cdr(message, kind)))
    bag.close()
    source = open_bag(tmp_path)
    assert (source.guessed, source.track.at(STAMPS_NS[0])) == (guessed, Contact.CONTACT)


def test_the_count_of_lost_messages_outlives_the_recorder_and_is_warned_of(tmp_path, caplog):
    record(tmp_path / "bag", session(STAMPS_NS[:10]), {"lost_messages": 7})
    restarted = BagWriter(tmp_path / "bag", {})
    restarted.close()
    assert restarted.lost_before == 7
    open_bag(tmp_path / "bag")
    assert "7 messages were lost" in caplog.text
