"""The real graph, over real DDS."""

import itertools
import os
import re
import signal
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")

import cv2
from biotuch_core.messages import stamp_of
from biotuch_core.records import Contact, Frame, ImpedanceBlock
from biotuch_core.ros import topics
from biotuch_core.ros.topics import write
from biotuch_io.importers.bag_source import open_bag
from biotuch_io.video import VideoWriter
from biotuch_sim.virtual_port import VirtualPort
from graph_checks import ARGUMENTS, CHECKS
from live_graph import START_S, Capture, Probe, SharedGraph, wait_for
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock

from biotuch_msgs.srv import StartRecording, StopRecording

NO_VISION = ("camera:=topic", "estimator:=topic")


class TestSimulated:
    @pytest.fixture(scope="class")
    @classmethod
    def graph(cls):
        with SharedGraph(*map(":=".join, ARGUMENTS.items())) as graph:
            yield graph

    @pytest.fixture
    def running(self, graph):
        return graph.running()

    @pytest.mark.parametrize("check", CHECKS)
    def test_the_graph(self, running, check):
        check(running[1])

    def test_ctrl_c_prints_a_summary_and_leaves_nothing_behind(self, running):
        capture, _ = running
        wait_for(lambda: re.search(r"hand touches \w+: gap .* mm -> .* mm \(simulated\)", capture.output), "a touch")
        assert capture.interrupt() == 0
        assert capture.nodes() == {}
        assert re.search(r"refiner +\d+ bodies .* dropped", capture.output)
        assert "latency from image to refined body" in capture.output
        assert "Traceback" not in capture.output


def test_files_share_one_start_and_the_graph_ends_when_they_have_drained(tmp_path):
    with VideoWriter(tmp_path / "empty room.mp4", 10) as video:
        for index in range(15):
            video.write(Frame(index * 100_000_000, np.full((120, 160, 3), 128, np.uint8)))
    time_s = np.arange(1600) / 1000
    rows = np.c_[time_s, np.where((time_s > 0.55) & (time_s < 0.95), 600, 850)]
    np.savetxt(tmp_path / "007", rows, "%.3f", ",", header="time_s,ohm", comments="")
    arguments = (f"camera:={tmp_path}/empty room.mp4", "sensor:=file", f"impedance:={tmp_path}/007")
    with Capture(*arguments) as capture, Probe(capture.namespace) as probe:
        assert capture.process.wait(START_S) == 0
    start_ns = stamp_of(probe.messages(topics.SCHEDULE)[0])
    contacts = {round((stamp_of(body) - start_ns) / 1e8): body.contact for body in probe.messages(topics.REFINED)}
    known = {frame: contact for frame, contact in contacts.items() if contact != Contact.UNKNOWN}
    assert known == {frame: int(6 <= frame <= 9) for frame in known}
    assert set(known.values()) == {Contact.FREE, Contact.CONTACT}


def test_a_node_that_refuses_its_input_ends_the_graph_with_one_line(tmp_path):
    (tmp_path / "signal.csv").write_text("time,z\n1,850\n2,850\n3,850\n")
    with Capture(f"impedance:={tmp_path}/signal.csv", *NO_VISION) as capture:
        assert capture.process.wait(START_S) == 2
        (line,) = capture.output.splitlines()
    assert "time_unit:=" in line


def test_a_wearable_that_comes_and_goes_and_a_supervisor_that_is_killed(tmp_path):
    def stream_until_free(port):
        def free_after_sending():
            port.send(ImpedanceBlock(time.time_ns() - 19_000_000, 1e6, np.full(20, 850.0)))
            return [state.contact for state in probe.messages(topics.CONTACT)[-30:]] == [Contact.FREE] * 30

        wait_for(free_after_sending, "FREE")

    with Capture(f"port:={tmp_path}/board", *NO_VISION) as capture, Probe(capture.namespace) as probe:
        probe.wait_until_started()
        probe.wait_until_said("sensor", "biotuch capture sensor:=sim camera:=sim")
        probe.wait_until_said("refiner", "estimate is silent: nothing publishes it")
        for _ in range(2):
            with VirtualPort(tmp_path / "board") as port:
                stream_until_free(port)
            unplugged_ns = time.time_ns()
            wait_for(lambda ns=unplugged_ns: stamp_of(probe.messages(topics.CONTACT)[-1]) > ns + 1e8, "more states")
            since = {state.contact for state in probe.messages(topics.CONTACT) if stamp_of(state) > unplugged_ns}
            assert since == {Contact.UNKNOWN}
        assert Contact.CONTACT not in {state.contact for state in probe.messages(topics.CONTACT)}

        os.kill(capture.nodes()["sensor"], signal.SIGKILL)
        with VirtualPort(tmp_path / "board") as port:
            stream_until_free(port)
        capture.process.kill()
        wait_for(lambda: not capture.nodes(), "the nodes to end")


def test_outside_drivers_are_heard_or_told_what_is_wrong_and_an_empty_take_is_not_kept(tmp_path):
    with Capture("sensor:=none", "camera:=topic") as capture, Probe(capture.namespace) as probe:
        probe.wait_until_started()
        assert probe.call(StartRecording, "start_recording", folder=str(tmp_path / "take")).success
        probe.wait_until_said("recorder", "the take is empty")
        assert "nothing was saved" in probe.call(StopRecording, "stop_recording").message
        assert not (tmp_path / "take").exists()
        probe.publisher(topics.IMPEDANCE, qos_profile_sensor_data)
        images = probe.publisher(topics.COMPRESSED_IMAGE, qos_profile_sensor_data)
        jpeg = cv2.imencode(".jpg", np.zeros((120, 160, 3), np.uint8))[1].tobytes()

        def publish_until(node, words, data):
            def said():
                header = write.header(time.time_ns() - 60 * 10**9, "their_camera")
                images.publish(topics.COMPRESSED_IMAGE.message_class(header=header, format="jpeg", data=data))
                return node in probe.health() and words in probe.health()[node].message

            wait_for(said, words)

        publish_until("estimator", "on another clock, 60 s behind", jpeg)
        publish_until("estimator", "an image cannot be read", jpeg[:10])
        probe.wait_until_said("detector", "the QoS of 'probe' does not match")
        body = probe.messages(topics.REFINED)[-1]
        assert (body.header.frame_id, body.contact, body.status) == ("their_camera", Contact.UNKNOWN, "no_person")


def test_without_a_sensor_all_that_comes_out_is_marked_as_guessed(tmp_path):
    *_, touching = open_bag(Path(__file__).parents[1] / "data/bag_format_2").estimates()
    with Capture("sensor:=vision", *NO_VISION, f"record:={tmp_path}") as capture, Probe(capture.namespace) as probe:
        probe.wait_until_started()
        estimates = probe.publisher(topics.ESTIMATE)

        def is_touching_after_a_frame():
            """The first frames may pass before the recorder has found this publisher, so there must be many."""
            estimates.publish(write.estimate(replace(touching, stamp_ns=time.time_ns())))
            has_lasted = len(probe.heard[topics.REFINED]) > 100
            return has_lasted and "(guessed)" in capture.output and probe.heard[topics.TOUCH]

        wait_for(is_touching_after_a_frame, "a guessed touch")
    assert all(message.guessed for topic in (topics.CONTACT, topics.REFINED) for message in probe.messages(topic))
    assert probe.messages(topics.TOUCH)[0].guessed
    assert open_bag(tmp_path).guessed


def test_with_use_sim_time_the_graph_follows_the_clock_and_a_pause_is_no_silence():
    with Capture("use_sim_time:=true", "sensor:=none", *NO_VISION) as capture, Probe(capture.namespace) as probe:
        wait_for(lambda: "waiting for /clock" in capture.output, "the session to ask for a clock", START_S)
        clock, blocks = probe.node.create_publisher(Clock, "/clock", 10), probe.publisher(topics.IMPEDANCE)
        stamps_ns, noise = itertools.count(1000 * 10**9, 20_000_000), np.random.default_rng(0)

        def is_free_after_a_tick():
            stamp_ns = next(stamps_ns)
            clock.publish(Clock(clock=write.header(stamp_ns + 20_000_000).stamp))
            blocks.publish(write.impedance(ImpedanceBlock(stamp_ns, 1e6, noise.normal(850, 0.5, 20))))
            return [state.contact for state in probe.messages(topics.CONTACT)[-30:]] == [Contact.FREE] * 30

        wait_for(lambda: is_free_after_a_tick() and probe.heard[topics.SCHEDULE], "FREE")
        time.sleep(0.5)
        last = probe.messages(topics.CONTACT)[-1]
        assert 1000e9 < stamp_of(probe.messages(topics.SCHEDULE)[0]) < 1100e9
        assert (last.contact, stamp_of(last) < next(stamps_ns)) == (Contact.FREE, True)


@pytest.mark.parametrize("name", ["capture", "replay"])
def test_under_ros2_launch(name):
    pytest.importorskip("launch_ros", reason="ROS 2 from PyPI has no launch")
    subprocess.run(["launch_test", Path(__file__).parents[1] / f"launch/{name}_launch.py"], check=True)
