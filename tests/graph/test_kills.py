"""Killed nodes, on the real graph. How soon they recover is measured by benchmarks/restarts.py."""

import json
import os
import resource
import signal
import time
from contextlib import nullcontext, suppress

import numpy as np
import pytest

pytest.importorskip("rclpy")

from biotuch_core.messages import stamp_of
from biotuch_core.records import NS_PER_S, Contact, Frame
from biotuch_core.ros import topics
from biotuch_io.video import VideoWriter
from biotuch_sim.script import Script
from biotuch_sim.settings import SimSettings
from browser import viewer_url
from disturbances import reading_browser
from live_graph import SMALL_SIMULATION, Capture, Probe, SharedGraph, wait_for
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter


def bodies_flow(probe):
    """Bodies from after now, with the contact known: every stage is at work."""
    since_ns = time.time_ns()
    probe.wait_for_new(topics.REFINED, lambda body: stamp_of(body) > since_ns and body.contact != Contact.UNKNOWN)


def no_touch_was_invented(probe):
    (start_ns,) = {stamp_of(schedule) for schedule in probe.messages(topics.SCHEDULE)}
    began_ns = np.array([stamp_of(event) for event in probe.messages(topics.TOUCH) if event.began])
    assert (Script(SimSettings()).time_in_touch_s((began_ns - start_ns) / NS_PER_S) > -0.3).all()


class TestKills:
    @pytest.fixture(scope="class")
    @classmethod
    def graph(cls, tmp_path_factory):
        arguments = ("viewer:=true", "viewer_port:=0", f"record:={tmp_path_factory.mktemp('kills')}")
        # Not the busy contact topic: a node that is frozen in the middle of writing to the probe may deafen it.
        with SharedGraph(*SMALL_SIMULATION, *arguments, listen_to=(topics.REFINED, topics.TOUCH)) as graph:
            yield graph

    @pytest.fixture
    def running(self, graph):
        """Every stage is at work before each fault, and no fault invents a touch."""
        capture, probe = graph.running()
        bodies_flow(probe)
        yield capture, probe
        no_touch_was_invented(probe)

    @pytest.mark.parametrize(
        "node", ["sim", "sensor", "detector", "estimator", "refiner", "bridge", "recorder", "session"]
    )
    def test_a_killed_node_is_restarted_and_the_stream_resumes(self, running, node):
        capture, probe = running
        capture.kill(node)
        since_ns = time.time_ns()
        probe.wait_for_new(
            topics.DIAGNOSTICS, lambda said: stamp_of(said) > since_ns and said.status[0].name.endswith(f"/{node}")
        )
        bodies_flow(probe)

    def test_while_the_detector_is_down_bodies_flow_as_unknown(self, running):
        capture, probe = running
        with capture.frozen("detector"):
            since_ns = time.time_ns() + NS_PER_S // 10
            bodies = probe.wait_for_new(topics.REFINED, lambda body: stamp_of(body) > since_ns, count=8)
        assert {(body.contact, body.status, len(body.touches)) for body in bodies} == {(Contact.UNKNOWN, "unknown", 0)}
        bodies_flow(probe)

    def test_touches_are_reported_and_none_is_invented(self, running):
        _, probe = running
        wait_for(lambda: probe.messages(topics.TOUCH), "a touch", 60)
        no_touch_was_invented(probe)

    @pytest.mark.parametrize("fault", ["the camera stops", "the refiner is killed"])
    def test_a_touch_that_is_cut_short_still_ends_and_an_offset_that_was_set_is_kept(self, running, fault):
        capture, probe = running
        offset = Parameter("camera_offset_s", value=0.001).to_parameter_msg()
        assert probe.call(SetParameters, "refiner/set_parameters", parameters=[offset]).results[0].successful
        (began,) = probe.wait_for_new(topics.TOUCH, lambda event: event.began)

        def ends():
            """The other hand has its own events, with the same stamps if the two touch each other."""
            own = [each for each in probe.messages(topics.TOUCH) if each.touch.hand == began.touch.hand]
            return [each for each in own if not each.began and stamp_of(each) >= stamp_of(began)]

        if fault == "the refiner is killed":
            capture.kill("refiner")
        with capture.frozen("estimator") if fault == "the camera stops" else nullcontext():
            ended = wait_for(ends, "the touch to end", 60)[0]
        assert 0 <= stamp_of(ended) - stamp_of(began) < 2 * NS_PER_S
        (kept,) = probe.call(GetParameters, "refiner/get_parameters", names=["camera_offset_s"]).values
        assert kept.double_value == 0.001

    def test_a_viewer_that_has_restarted_lists_the_touches_from_before(self, running):
        capture, probe = running
        wait_for(lambda: probe.messages(topics.TOUCH), "a touch", 60)
        old_url, count = viewer_url(probe), sum(event.began for event in probe.messages(topics.TOUCH))
        capture.kill("viewer")
        wait_for(lambda: viewer_url(probe) != old_url, "the new viewer", 60)
        with reading_browser(viewer_url(probe)) as heard:
            lists = wait_for(
                lambda: [text for *_, text in heard if isinstance(text, str) and '"touches"' in text], "the list"
            )
        rows = json.loads(lists[0])["touches"]["rows"]
        assert len(rows) > count // 2
        assert f"{rows[-1]['cells'][0]}  " in next(line for line in capture.output.splitlines() if " touches " in line)

    def test_a_crashing_viewer_ends_nothing_and_a_killed_supervisor_leaves_no_child_and_a_closed_bag(self, running):
        capture, probe = running

        def crash_until_given_up():
            if pid := capture.nodes().get("viewer"):
                with suppress(ProcessLookupError):
                    resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))
                    os.kill(pid, signal.SIGABRT)
            return "go on without it" in capture.output

        wait_for(crash_until_given_up, "the viewer to be given up")
        bodies_flow(probe)
        assert "] saved " not in capture.output
        capture.process.kill()
        capture.process.wait()
        wait_for(lambda: not capture.nodes(), "the nodes to end")
        assert "] saved " in capture.output
        assert "Traceback" not in capture.output


def test_a_killed_camera_rejoins_its_video_and_its_list_of_contacts(tmp_path):
    with VideoWriter(tmp_path / "video.mp4", 10) as video:
        for index in range(10):
            video.write(Frame(index * NS_PER_S // 10, np.zeros((48, 64, 3), np.uint8)))
    (tmp_path / "list.json").write_text("[3, 4, 5]")
    arguments = (f"camera:={tmp_path}/video.mp4", f"contacts:={tmp_path}/list.json", "loop:=true", "estimator:=topic")
    with Capture(*arguments) as capture, Probe(capture.namespace, [topics.CAMERA_INFO, topics.CONTACT]) as probe:
        probe.wait_until_started()
        capture.kill("camera")
        since_ns = time.time_ns()
        (info,) = probe.wait_for_new(topics.CAMERA_INFO, lambda info: stamp_of(info) > since_ns)
        states = probe.wait_for_new(topics.CONTACT, count=10)
    start_ns = stamp_of(probe.messages(topics.SCHEDULE)[0])
    frames = (stamp_of(info) - start_ns) * 10 / NS_PER_S
    assert frames == pytest.approx(round(frames), abs=0.01)
    for state in states:
        assert state.contact == (round((stamp_of(state) - start_ns) * 10 / NS_PER_S) % 10 in (3, 4, 5))
