"""RViz's layout, the browser view, tf, VMC and the examples, on two real graphs that run side by side."""

import contextlib
import io
import os
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")

import yaml
from biotuch.live.rviz import rviz_arguments
from biotuch_body.model.joints import JOINT
from biotuch_bridge.ros.topics import TF
from biotuch_core.messages import read_refined, stamp_of
from biotuch_core.ros import topics
from biotuch_io.importers.bag_source import open_bag
from browser import MESH_HAS_MOVED, open_view, press, viewer_url, wait_for_text
from disturbances import deaf_subscriber, frozen_browser, mismatches, stopped
from live_graph import START_S, Capture, Probe, wait_for
from PIL import Image
from rcl_interfaces.srv import DescribeParameters, ListParameters
from scipy.spatial.transform import Rotation

ROOT = Path(__file__).resolve().parents[2]
VIEWER = ("viewer:=true", "viewer_port:=0", "viewer_fps:=5")
ROW_STAYS_PUT = """() => {
  const row = (number) => ({ number, cells: ["0:01.0", "left", "1.0 s", "3"], is_open: false, is_kept: true });
  const list = (count) => show.touches({ rows: Array.from({ length: count }, (_, index) => row(count - index)) });
  const place = () => Math.round(document.querySelector("[data-number='30']").getBoundingClientRect().top);
  list(50);
  document.querySelector("#list").scrollTop = 300;
  const before = place();
  list(53);
  return Math.abs(place() - before) <= 1 && document.querySelector("#list").scrollTop > 300;
}"""


def install_layout_listener(prefix, patch):
    """As the package rviz2."""
    script = f'#!/bin/sh\nexec "{sys.executable}" "{ROOT}/tests/helpers/layout_listener.py" "$@"\n'
    for name in ("bin/rviz2", "lib/rviz2/rviz2", "share/ament_index/resource_index/packages/rviz2"):
        (prefix / name).parent.mkdir(parents=True)
        (prefix / name).write_text(script)
        (prefix / name).chmod(0o755)
    patch.setenv("PATH", str(prefix / "bin"), prepend=os.pathsep)
    patch.setenv("AMENT_PREFIX_PATH", str(prefix), prepend=os.pathsep)
    patch.setenv("DISPLAY", "unused")


@contextlib.contextmanager
def example(name, namespace):
    command = [sys.executable, ROOT / "examples" / name, "--ros-args", "-r", f"__ns:=/{namespace}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def links(probe, suffix):
    """By stamp, the transforms of each message on /tf that is about this person."""
    ours = (
        message.transforms for message in probe.messages(TF) if message.transforms[0].child_frame_id.endswith(suffix)
    )
    return {stamp_of(transforms[0]): transforms for transforms in ours}


def wait_until_rviz_has_shown_all_and_closed(capture):
    displays = "Camera, Contact patches, Contact points, Estimate, Frames, Refined body"
    wait_for(lambda: f"the layout shows {displays}" in capture.output, "RViz")
    wait_for(lambda: "rviz" not in capture.nodes(), "RViz to close")


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """A camera and a protocol, and no sensor or estimator."""
    arguments = ("sensor:=none", "camera:=sim", "estimator:=topic", "image_rate_hz:=5", *VIEWER)
    folder = tmp_path_factory.mktemp("bare")
    (folder / "protocol.csv").write_text("gesture,prompt\nnose,Touch <b>it</b>\nchin,Touch your chin\n")
    study = (f"protocol:={folder}/protocol.csv", "participant:=P07", "prompt_s:=0")
    with contextlib.chdir(folder):
        capture = Capture(*arguments, *study)
    with capture, Probe(capture.namespace, (topics.REFINED,)) as probe:
        yield capture, probe


class TestWholeGraph:
    @pytest.fixture(scope="class")
    @classmethod
    def folder(cls, tmp_path_factory):
        return tmp_path_factory.mktemp("outputs")

    @pytest.fixture(scope="class")
    @classmethod
    def avatar(cls):
        with socket.socket(type=socket.SOCK_DGRAM) as receiver:
            receiver.bind(("127.0.0.1", 0))
            receiver.settimeout(30)
            yield receiver

    @pytest.fixture(scope="class")
    @classmethod
    def running(cls, folder, avatar):
        arguments = ("sensor:=sim", "camera:=sim", "gestures:=nose", "image_rate_hz:=10", "rviz:=true", *VIEWER)
        with pytest.MonkeyPatch.context() as patch:
            install_layout_listener(folder / "rviz", patch)
            patch.chdir(folder)
            capture = Capture(*arguments, "vmc:={}:{}".format(*avatar.getsockname()))
        with capture, Probe(capture.namespace, (topics.ESTIMATE, topics.REFINED, TF)) as probe:
            probe.wait_until_started()
            probe.wait_for_new(topics.REFINED, count=3)
            yield capture, probe

    def test_every_display_of_the_layout_gets_data_and_rviz_stays_closed_once_closed(self, running):
        capture, _ = running
        wait_until_rviz_has_shown_all_and_closed(capture)
        layout = yaml.safe_load((ROOT / "config" / "biotuch.rviz").read_text())
        assert layout["Visualization Manager"]["Global Options"]["Fixed Frame"] in rviz_arguments("biotuch")

    def test_an_avatar_and_the_example_hear_of_a_face_touch(self, running, avatar):
        with example("react_to_face_touch.py", running[0].namespace) as process:
            heard = b""
            while b"/VMC/Thru/BioTUCH/RightTouch" not in heard:
                heard += avatar.recv(2000)
            assert b"RightIndexDistal" in heard
            assert process.stdout.readline().startswith("The right hand touched the face at")

    def test_the_nodes_that_can_skip_frames_give_way(self, running):
        niceness = {node: os.getpriority(os.PRIO_PROCESS, pid) for node, pid in running[0].nodes().items()}
        assert niceness["viewer"] > niceness["estimator"] > niceness["recorder"] == niceness["sensor"]

    def test_every_node_reports_its_health_and_describes_its_parameters(self, running):
        capture, probe = running
        wait_until_rviz_has_shown_all_and_closed(capture)
        wait_for(lambda: probe.health().keys() == capture.nodes().keys(), "every node's report")
        for node in capture.nodes():
            names = set(probe.call(ListParameters, f"{node}/list_parameters").result.names)
            names -= {"use_sim_time", "start_type_description_service"}  # rclpy's own
            for described in probe.call(
                DescribeParameters, f"{node}/describe_parameters", names=list(names)
            ).descriptors:
                assert described.description
                assert described.type not in (2, 3) or described.integer_range or described.floating_point_range

    def test_a_browser_sees_the_mesh_move_and_a_touch_again_and_records_a_take(self, running, folder):
        url = viewer_url(running[1])
        with open_view(url) as page:
            page.fill("#name", "first <take>")
            page.dblclick("#record", force=True)
            wait_for_text(page, "#take", "Recording 0:")
            wait_for_text(page, "#status", "simulated")
            page.wait_for_function(MESH_HAS_MOVED, arg=0.2, polling=200)
            shot = Image.open(io.BytesIO(page.screenshot(clip=page.locator("#scene").bounding_box())))
            red, green, blue = np.moveaxis(np.asarray(shot.convert("RGB"), int), 2, 0)
            assert ((red > 120) & (red > green + 15) & (blue > green + 15)).sum() > 1000  # the refined body's colour
            page.wait_for_function("document.querySelector('#contacts').getAttribute('d')", polling=50)
            touch = page.locator("#rows tr.kept:not(.touch)", has_text="right → face").last
            touch.click(force=True)
            wait_for_text(page, "#paused-detail", "Right hand on face")
            assert f"{touch.inner_text().split()[0]}  right hand touches face" in running[0].output
            press(page, "Go live")
            wait_for_text(page, "#mode", "Live")
            page.fill("#note", "strap <b>moved")
            page.press("#note", "Enter")
            wait_for_text(page, "#take", "the signal, 1 note")
            wait_for_text(page, "#health", " ms")
            press(page, "Stop")
            wait_for_text(page, "#take", "Saved")
            assert page.title() == "BioTUCH"
            assert not [address for address in page.requests if not address.startswith((url, "blob:", "data:"))]
        (bag,) = (folder / "recordings").iterdir()
        source = open_bag(bag)
        assert (bag.name, source.notes[0][1]) == ("first <take>", "strap <b>moved")
        assert len(source.estimates()) > 3
        assert next(source.frames()).rgb.shape == (480, 640, 3)
        assert source.signal().blocks

    def test_slow_stopped_and_closed_viewers_cost_no_frame(self, running):
        capture, probe = running

        def let_bodies_pass():
            count = len(probe.heard[topics.REFINED])
            wait_for(lambda: len(probe.heard[topics.REFINED]) > count + 15, "bodies")

        wait_until_rviz_has_shown_all_and_closed(capture)
        url = viewer_url(probe)
        wait_for(lambda: probe.figures("viewer")["browsers"] == "0", "no browser")
        first_ns = stamp_of(probe.messages(topics.REFINED)[-1])
        with frozen_browser(url), deaf_subscriber(probe):
            wait_for(lambda: float(probe.figures("viewer")["rate_hz"]) > 0, "the viewer to draw")
            let_bodies_pass()
            with stopped(capture.nodes()["viewer"]):
                let_bodies_pass()
        wait_for(lambda: probe.figures("viewer")["rate_hz"] == "0.0", "the viewer to rest")
        assert [found.node_name for found in probe.node.get_subscriptions_info_by_topic("impedance")] == ["detector"]
        refined = [stamp_of(body) for body in probe.messages(topics.REFINED) if stamp_of(body) >= first_ns]
        assert {
            stamp for stamp in map(stamp_of, probe.messages(topics.ESTIMATE)) if first_ns <= stamp <= refined[-1]
        } <= set(refined)
        assert capture.output.count("the layout shows") == 1

    def test_tf_matches_the_mesh_and_two_graphs_keep_apart(self, running, bare, model):
        (capture, probe), (other, other_probe) = running, bare
        with example("own_estimator.py", other.namespace):
            wait_for(lambda: len(links(probe, other.namespace)) > 2, "the example's bodies", START_S)
        for namespace, source in ((capture.namespace, probe), (other.namespace, other_probe)):
            frames, bodies = links(probe, namespace), {stamp_of(body): body for body in source.messages(topics.REFINED)}
            stamp_ns = max(frames.keys() & bodies.keys())
            assert bodies[stamp_ns].header.frame_id == f"{namespace}_camera_optical_frame"
            by_name = {link.child_frame_id.removesuffix(f"_{namespace}"): link for link in frames[stamp_ns]}
            assert by_name["body"].header.frame_id == f"{namespace}_camera_link"
            assert by_name[f"{namespace}_camera_level"].header.frame_id == f"{namespace}_camera_link"
            assert by_name["r_wrist"].header.frame_id == f"body_{namespace}"
            at, turn, offset = (
                [getattr(value, axis) for axis in value.get_fields_and_field_types()]
                for value in (
                    by_name["body"].transform.translation,
                    by_name["body"].transform.rotation,
                    by_name["r_wrist"].transform.translation,
                )
            )
            x, y, z = model.chain(read_refined(bodies[stamp_ns]).body).joints[JOINT["right_wrist"]]
            assert at + Rotation.from_quat(turn).apply(offset) == pytest.approx([z, -x, -y], abs=1e-6)
        assert {body.status for body in other_probe.messages(topics.REFINED)} <= {"unknown", "no_person"}


def test_the_log_and_the_view_name_a_topic_that_is_silent_or_mismatched(bare):
    capture, probe = bare
    with open_view(viewer_url(probe), with_scene=False) as page:
        for words in mismatches(probe):
            wait_for_text(page, "#problems", f"/{capture.namespace}/{words}")
            assert f"/{capture.namespace}/{words}" in capture.output
        with stopped(capture.nodes()["detector"]):
            wait_for_text(page, "#problems", "detector: it has stopped reporting")


def test_the_page_runs_a_protocol_sets_the_offset_and_says_when_it_is_not_live(bare):
    capture, probe = bare
    with open_view(viewer_url(probe), with_scene=False) as page:
        press(page, "Next")
        wait_for_text(page, "#prompt", "This is not being recorded")
        press(page, "Record")
        wait_for_text(page, "#take", "The take has no signal")
        press(page, "Redo")
        wait_for_text(page, "#prompt", "1 of 2 · again")
        assert page.inner_text("#prompt-text") == "Touch <b>it</b>"
        for typed, said in (("9", "out of range"), ("soon", "must be a number"), ("0,25", "")):
            page.fill("#offset", typed)
            page.press("#offset", "Enter")
            wait_for_text(page, "#offset-remark", said)
        wait_for(lambda: probe.figures("refiner")["camera_offset_s"] == "0.25", "the offset")
        for size in ({"width": 360, "height": 700}, {"width": 900, "height": 600}):
            page.set_viewport_size(size)
            assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
        assert page.evaluate("document.documentElement.scrollHeight") == 600
        assert page.evaluate(ROW_STAYS_PUT)

        with stopped(capture.nodes()["viewer"]):
            time.sleep(3)
            assert "Nothing on this page is live" in (words := page.inner_text("body"))
            assert not re.search("Live|Recording", words)
        wait_for_text(page, "#take", "Recording")
        bag = Path(page.inner_text("#bag"))
        press(page, "Stop")
        wait_for_text(page, "#take", "Saved")
    prompts = [(prompt.participant, prompt.number, prompt.is_redo) for prompt in open_bag(bag).prompts]
    assert (bag.name[:4], prompts) == ("P07_", [("P07", 1, False), ("P07", 1, True)])
