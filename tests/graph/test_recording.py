"""Recording and replay, on the real graph."""

import json
import re
import resource
import shutil
import time
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")

from biotuch.cli import main
from biotuch_core.messages import read_refined, stamp_of
from biotuch_core.records import Contact
from biotuch_core.ros import topics
from biotuch_io.bags.bag import IMPEDANCE, REFINED, Bag
from biotuch_io.importers.bag_source import open_bag
from biotuch_io.results.result import load_result
from live_graph import SMALL_SIMULATION, START_S, Capture, Probe, SharedGraph, wait_for
from rosbags.rosbag2 import Reader

from biotuch_msgs.srv import AddNote, StartRecording, StopRecording

MOST_LOST_NS = 2_000_000_000
STORED_TO = 2**-14
"""The step to which poses.npz rounds."""


def biotuch(*words):
    assert main([str(word) for word in words]) == 0


def touches(probe):
    return [(event.touch.hand, event.touch.region) for event in probe.messages(topics.TOUCH) if event.began]


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    """One touch of the face, with settings that are not the defaults."""
    folder = tmp_path_factory.mktemp("recording") / "first session"
    arguments = (*SMALL_SIMULATION, "gestures:=nose", "smoothing_cutoff_hz:=2", f"record:={folder}")
    with Capture(*arguments) as capture, Probe(capture.namespace) as probe:
        probe.wait_until_started()
        wait_for(lambda: any(not event.began for event in probe.messages(topics.TOUCH)), "a touch to end", 60)
        assert probe.call(AddNote, "add_note", text="née <b>").success
        probe.wait_for_new(topics.REFINED, count=5)
    return folder


def test_simulate_record_replay_refine_evaluate_and_export(bag, tmp_path, model):
    with Reader(bag) as reader:
        recorded = {name.rpartition("/")[2] for name in reader.topics}
    assert recorded >= {"impedance", "compressed", "camera_info", "contact", "estimate", "refined", "touch", "note"}
    settings = Bag(bag).settings
    assert (settings["gestures"], settings["body_model_hash"]) == ("nose", model.hash)

    with Capture(replay=bag) as replay, Probe(replay.namespace) as probe:
        assert replay.process.wait(START_S) == 0
        assert not re.search("silent|another clock|Traceback", replay.output)
    assert set(touches(probe)) == {("right", "face")}
    replayed = probe.messages(topics.REFINED)
    assert {stamp_of(body) for body in replayed} <= {frame.stamp_ns for frame in open_bag(bag).frames()}
    assert all(body.simulated for body in replayed)

    biotuch("refine", bag, "-o", tmp_path)
    folder = tmp_path / bag.name
    result = load_result(folder / "poses.npz")
    assert (result.simulated, result.notes.tolist()) == (True, ["née <b>"])
    assert np.nanmedian(np.abs(result.gap_m)) < 0.005
    biotuch("evaluate", folder, "--truth", bag)
    scores = json.loads((folder / "evaluation.json").read_text())["all"]
    assert scores["detector"]["sensitivity"] > 0.8
    assert scores["after"]["pa_v2v_mm"] < 60
    for form, name in (("amass", "amass.npz"), ("gltf", "body.glb"), ("video", "overlay.mp4")):
        biotuch("export", folder, "--to", form)
        assert (folder / name).stat().st_size > 10_000


def test_causal_on_a_bag_reproduces_what_was_refined_live(bag, tmp_path):
    biotuch("refine", bag, "-o", tmp_path, "--causal", "--no-report")
    result, live = load_result(tmp_path / bag.name / "poses.npz"), list(map(read_refined, Bag(bag).messages(REFINED)))
    assert result.status.tolist() == [body.status for body in live]
    assert "refined" in result.status
    seen = [body.body for body in live if body.body]
    np.testing.assert_allclose(
        result.poses[result.has_body], [body.pose_rotvecs.ravel() for body in seen], atol=STORED_TO
    )
    np.testing.assert_allclose(result.trans[result.has_body], [body.trans for body in seen], atol=STORED_TO)


@pytest.mark.parametrize("name", ["bag_format_1", "bag_format_2"])
def test_the_estimates_of_a_stored_bag_reach_todays_refiner(name):
    stored = Path(__file__).parents[1] / "data" / name
    with Capture("estimator:=topic", "loop:=true", replay=stored) as replay, Probe(replay.namespace) as probe:
        probe.wait_until_started()
        bodies = probe.wait_for_new(topics.REFINED, count=5)
    assert all(read_refined(body).body.is_sound for body in bodies)


def test_in_slow_motion_the_sensor_is_not_taken_to_be_silent(bag):
    with Capture("rate:=0.07", "estimator:=topic", replay=bag) as replay, Probe(replay.namespace) as probe:
        probe.wait_until_started()
        probe.wait_for_new(topics.CONTACT, lambda state: state.contact == Contact.FREE)
        states = probe.wait_for_new(topics.CONTACT, count=10)
        schedule, heard_ns = probe.messages(topics.SCHEDULE)[0], time.time_ns()
    assert {state.contact for state in states} == {Contact.FREE}
    assert stamp_of(states[-1]) - stamp_of(schedule) < 0.07 * (heard_ns - schedule.host_start_ns)


def test_a_bag_loops_at_twice_the_speed_and_its_player_can_be_killed(bag):
    arguments = ("loop:=true", "rate:=2", "estimator:=topic")
    with Capture(*arguments, replay=bag) as replay, Probe(replay.namespace) as probe:
        probe.wait_until_started()
        probe.wait_for_new(topics.TOUCH, lambda event: event.began, count=2)
        replay.kill("player")
        probe.wait_for_new(topics.TOUCH, lambda event: event.began)
    schedule = probe.messages(topics.SCHEDULE)[0]
    touching_ns = [stamp_ns for stamp_ns, state in open_bag(bag).live_contacts.items() if state is Contact.CONTACT]
    for state in filter(lambda state: state.contact == Contact.CONTACT, probe.messages(topics.CONTACT)):
        in_bag_ns = stamp_of(schedule) + (stamp_of(state) - stamp_of(schedule)) % (schedule.period_s * 1e9)
        assert min(touching_ns) - 1e9 < in_bag_ns < max(touching_ns) + 1e9
    arrived_ns, stamps_ns = np.transpose([(ns, stamp_of(body)) for ns, body in probe.heard[topics.REFINED]])
    assert np.diff(stamps_ns).min() > 0
    assert np.ptp(stamps_ns) / np.ptp(arrived_ns) == pytest.approx(2, rel=0.25)


class TestRecorder:
    @pytest.fixture(scope="class")
    @classmethod
    def graph(cls):
        with SharedGraph(*SMALL_SIMULATION) as graph:
            yield graph

    @pytest.fixture
    def running(self, graph):
        """Each test leaves the recorder idle, and with its usual limit on the size of files."""
        capture, probe = graph.running()
        usual_limits = resource.prlimit(capture.nodes()["recorder"], resource.RLIMIT_FSIZE)
        yield capture, probe
        resource.prlimit(capture.nodes()["recorder"], resource.RLIMIT_FSIZE, usual_limits)
        probe.call(StopRecording, "stop_recording")

    @staticmethod
    def start(probe, folder):
        started = probe.call(StartRecording, "start_recording", folder=str(folder))
        assert started.success, started.message
        probe.wait_for_new(topics.CONTACT, count=250)
        return started.bag

    def test_the_services_say_what_they_cannot_do(self, running, tmp_path):
        _, probe = running
        (tmp_path / "file").touch()
        assert "cannot record to" in probe.call(StartRecording, "start_recording", folder=f"{tmp_path}/file/x").message
        assert not probe.call(StopRecording, "stop_recording").success
        assert not probe.call(AddNote, "add_note", text="lost").success
        assert "no '/'" in probe.call(StartRecording, "start_recording", name="../up").message

    def test_a_take_whose_folder_has_gone_says_so_and_goes_on(self, running, tmp_path):
        _, probe = running
        bag = probe.call(StartRecording, "start_recording", folder=str(tmp_path), name="first try").bag
        shutil.rmtree(tmp_path / "first try")
        probe.wait_until_said("recorder", "folder was moved or removed")
        wait_for(lambda: "images" in probe.figures("recorder")["holds"], "images in the new bag")
        assert "folder was moved or removed" in probe.call(StopRecording, "stop_recording").message
        assert open_bag(Path(bag)).signal().blocks

    def test_after_a_kill_the_recording_carries_on_in_the_same_bag(self, running, tmp_path):
        capture, probe = running
        self.start(probe, tmp_path / "bag")
        assert "already recording" in probe.call(StartRecording, "start_recording").message
        killed_ns = time.time_ns()
        capture.kill("recorder")
        probe.wait_for_new(topics.DIAGNOSTICS, lambda message: message.status[0].name.endswith("recorder"), count=2)
        probe.wait_until_said("recorder", "the recorder restarted")
        assert probe.call(StopRecording, "stop_recording").bag == str(tmp_path / "bag")
        stamps_ns = np.array([stamp_of(block) for block in Bag(tmp_path / "bag").messages(IMPEDANCE)])
        assert killed_ns - stamps_ns[stamps_ns < killed_ns].max() < MOST_LOST_NS
        assert stamps_ns.max() > killed_ns
        biotuch("refine", tmp_path / "bag" / "bag_0.mcap", "-o", tmp_path, "--no-report")

    def test_a_full_disk_ends_the_recording_and_not_the_graph(self, running, tmp_path):
        """A limit on the size of files fails a write part-way, as a full disk does."""
        capture, probe = running
        self.start(probe, tmp_path / "bag")
        limit, full_ns = (tmp_path / "bag" / "bag_0.mcap").stat().st_size + 1000, time.time_ns()
        resource.prlimit(capture.nodes()["recorder"], resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
        probe.wait_until_said("recorder", "recording has stopped")
        assert probe.figures("recorder")["bag"] == ""
        probe.wait_for_new(topics.REFINED)
        assert full_ns - open_bag(tmp_path / "bag").signal().end_ns < MOST_LOST_NS
        biotuch("refine", tmp_path / "bag", "-o", tmp_path / "out", "--no-report")
