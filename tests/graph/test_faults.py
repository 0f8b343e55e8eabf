"""Bad messages, stepping clocks and overload, on the real graph."""

import dataclasses
import threading
import time

import numpy as np
import pytest

pytest.importorskip("rclpy")

from biotuch.cli import main
from biotuch_core.messages import read_estimate, stamp_of
from biotuch_core.records import NS_PER_S, Contact, ImpedanceBlock, Status
from biotuch_core.ros import topics
from biotuch_core.ros.topics import write
from biotuch_sim.participant import Participant
from biotuch_sim.settings import SimSettings
from biotuch_sim.studio import Studio
from cv_bridge import CvBridge
from live_graph import Capture, Probe, wait_for


class Drivers:
    """Someone else's camera and sensor. A hand hovers at the mouth, so any false contact would become a touch."""

    def __init__(self, probe, model):
        settings = SimSettings("hover_mouth", image_width=320, image_height=240)
        participant = Participant(model, settings)
        hovering = participant.body_at(participant.script.acts[0].arrive_s + 0.3)
        self._rgb = Studio(model, participant.camera, settings).photograph(hovering)
        inputs = (topics.IMPEDANCE, topics.IMAGE, topics.CAMERA_INFO, topics.ESTIMATE)
        self.publishers = {topic: probe.publisher(topic) for topic in inputs}
        self.clock_and_level = (0, 850.0)
        self.images_a_second = 10
        self.camera_behind_ns = 0
        self.has_released_a_fall = False
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def now_ns(self):
        return time.time_ns() + self.clock_and_level[0]

    def image(self, stamp_ns):
        return CvBridge().cv2_to_imgmsg(self._rgb, "rgb8", write.header(stamp_ns))

    def stop(self):
        self._done.set()
        self._thread.join()

    def _run(self):
        noise, block_ns, image_ns = np.random.default_rng(0), time.time_ns(), 0
        while not self._done.wait(0.001):
            (shift_ns, ohm), now_ns = self.clock_and_level, time.time_ns()
            while block_ns + 10_000_000 < now_ns:
                block = ImpedanceBlock(block_ns + shift_ns, 1e6, noise.normal(ohm, 1, 10))
                self.publishers[topics.IMPEDANCE].publish(write.impedance(block))
                block_ns += 10_000_000
            if (now_ns - image_ns) * self.images_a_second > NS_PER_S:
                self.publishers[topics.IMAGE].publish(self.image(now_ns + shift_ns - self.camera_behind_ns))
                image_ns = now_ns


def changed(message, **fields):
    """Fields are named by their path, as in `body__betas`."""
    for path, value in fields.items():
        *parents, name = path.split("__")
        owner = message
        for parent in parents:
            owner = getattr(owner, parent)
        setattr(owner, name, value)
    return message


def bad_blocks(now_ns):
    def block(ago_s, values, period_ns=1e6):
        return write.impedance(ImpedanceBlock(now_ns() - round(ago_s * NS_PER_S), period_ns, np.array(values)))

    yield from [block(0.3, [400.0] * 10)] * 2
    yield topics.IMPEDANCE.message_class()
    for values in ([], [np.nan] * 10, [np.inf] * 10, [0.0] * 10, [-5.0] * 10, [850.0] * 200_000):
        yield block(0.01, values, 1e6 if len(values) < 100 else 10)
    for period_ns in (0, -1, np.nan, 1e30, 1e-300):
        yield block(0.01, [850.0] * 10, period_ns)
    yield block(60, [400.0] * 10)
    yield block(-3600, [400.0] * 10)


def bad_images(image, now_ns):
    yield from [image(now_ns() - NS_PER_S // 4)] * 2
    yield topics.IMAGE.message_class()
    for fields in ({"height": 4000}, {"width": 0}, {"step": 1}, {"data": b""}, {"encoding": "16UC1"}, {"height": 1}):
        yield changed(image(now_ns()), **fields)
    yield changed(image(now_ns()), height=100)


def bad_camera_infos():
    yield topics.CAMERA_INFO.message_class(width=320, height=240, k=np.full(9, np.nan))
    yield topics.CAMERA_INFO.message_class(width=320, height=240, k=np.full(9, 1e-300))
    yield topics.CAMERA_INFO.message_class(width=1, height=2**31, k=np.full(9, 1e300), d=[1.0] * 3)
    wild = {"distortion_model": "plumb_bob", "d": [1e30] * 5}
    yield topics.CAMERA_INFO.message_class(width=320, height=240, k=np.full(9, 200.0), **wild)
    yield topics.CAMERA_INFO.message_class()


def bad_estimates(good, now_ns):
    def estimate(ago_ns=0, **fields):
        return changed(write.estimate(dataclasses.replace(good, stamp_ns=now_ns() - ago_ns)), **fields)

    yield from [estimate(NS_PER_S // 4)] * 2
    yield topics.ESTIMATE.message_class()
    for values in ([], [0.0] * 7, [np.nan] * 165, [1e300] * 165, [np.inf] * 201):
        yield from (estimate(**{path: values}) for path in ("body__pose_rotvecs", "body__betas", "keypoints"))
    for value in (np.nan, 0.0, -1.0, 1e300):
        yield from (estimate(**{path: value}) for path in ("body__trans__z", "camera__fx", "depth_sigma_m"))
    yield estimate(body__betas=[1e300] * 10)
    yield estimate(header__stamp__sec=-5)


def the_bag_is_still_refined(bag, output, has_clasp):
    """Offline, a hidden fall whose release is seen is a touch, from the gap that hid it to the release. No other is."""
    assert main(["refine", str(bag), "-o", str(output), "--no-report"]) == 0
    result = np.load(output / bag.name / "poses.npz")
    assert "free" in result["status"]
    time_s, is_touching = result["time_s"], (result["touched"] != "").any(1)
    if not has_clasp:
        assert not is_touching.any()
        return
    signal_s, ohm = result["signal_time_s"], result["signal_ohm"]
    release_s = signal_s[ohm < 0.9 * np.nanmedian(ohm[-10:])][-1]
    gap_end_s = signal_s[np.isnan(ohm) & (signal_s < release_s)][-1]
    is_clear_of_edges = np.minimum(abs(time_s - gap_end_s), abs(time_s - release_s)) > 0.03
    is_in_clasp = (gap_end_s < time_s) & (time_s < release_s)
    np.testing.assert_array_equal(is_touching[is_clear_of_edges], is_in_clasp[is_clear_of_edges])
    assert is_touching.any()
    assert not is_touching[-1]  # The graph was seen to be free again after the release.


class TestBadInput:
    @pytest.fixture(scope="class")
    @classmethod
    def graph(cls, model, tmp_path_factory):
        """Whichever faults it has been through, the graph ends cleanly, and the bag of them all is still refined."""
        bag = tmp_path_factory.mktemp("bad") / "bag"
        heard = (topics.CONTACT, topics.ESTIMATE, topics.REFINED, topics.TOUCH)
        with (
            Capture("sensor:=none", "camera:=topic", f"record:={bag}") as capture,
            Probe(capture.namespace, heard) as probe,
        ):
            drivers = Drivers(probe, model)
            try:
                probe.wait_until_started()
                yield capture, probe, drivers
                assert capture.interrupt() == 0
            finally:
                drivers.stop()
        the_bag_is_still_refined(bag, tmp_path_factory.mktemp("refined"), drivers.has_released_a_fall)

    @pytest.fixture
    def running(self, graph):
        """After each fault the graph is at work again, with the same processes, and has reported no touch.

        A clock that the test has moved is then put right for the next.
        """
        capture, probe, drivers = graph

        def is_at_work():
            since_ns = drivers.now_ns()
            probe.wait_for_new(
                topics.REFINED, lambda body: since_ns < stamp_of(body) < drivers.now_ns() and body.status == "free"
            )

        is_at_work()
        nodes = capture.nodes()
        yield probe, drivers
        is_at_work()
        shift_ns, ohm = drivers.clock_and_level
        if shift_ns:
            drivers.clock_and_level = (0, ohm)
            is_at_work()
        assert capture.nodes() == nodes
        assert "Traceback" not in capture.output
        assert Contact.CONTACT not in {state.contact for state in probe.messages(topics.CONTACT)}
        assert not probe.messages(topics.TOUCH)

    def test_the_camera_stops_and_returns(self, running):
        probe, drivers = running
        drivers.images_a_second = 0
        probe.wait_until_said("estimator", "image_raw is silent")
        drivers.images_a_second = 10
        probe.wait_until_said("estimator", "ok")

    def test_a_camera_whose_stamps_step_back_is_kept_on_the_sensors_time(self, graph, running):
        probe, drivers = running
        drivers.camera_behind_ns = 4 * NS_PER_S // 10
        wait_for(lambda: "stamps stepped back by 0." in graph[0].output, "the warning")
        for behind_ns in (drivers.camera_behind_ns, 0):
            drivers.camera_behind_ns = behind_ns
            probe.wait_for_new(topics.ESTIMATE, count=6)
            lags_ns = [ns - stamp_of(estimate) for ns, estimate in probe.heard[topics.ESTIMATE][-4:]]
            assert -NS_PER_S // 10 < min(lags_ns) < 3 * NS_PER_S // 10

    def test_a_webcams_own_encoding_is_read(self, running):
        probe, drivers = running
        drivers.images_a_second = 0
        probe.wait_for_new(topics.CONTACT, count=15)
        image, before = drivers.image(drivers.now_ns()), len(probe.heard[topics.ESTIMATE])
        drivers.publishers[topics.IMAGE].publish(changed(image, encoding="yuyv", width=image.width * 3 // 2))
        wait_for(lambda: stamp_of(image) in map(stamp_of, probe.messages(topics.ESTIMATE)[before:]), "its estimate")
        drivers.images_a_second = 10

    def test_overload_drops_the_oldest_frames_and_latency_does_not_grow(self, graph, running):
        probe, drivers = running
        wait_for(lambda: "estimator" in probe.health(), "the estimator's report")
        dropped = int(probe.figures("estimator")["dropped"])
        drivers.images_a_second = 1000
        before = len(probe.heard[topics.REFINED])
        probe.wait_for_new(topics.REFINED, count=120)
        wait_for(lambda: int(probe.figures("estimator")["dropped"]) > dropped + 60, "drops to be counted")
        drivers.images_a_second = 10
        arrived_ns, stamps_ns = np.transpose(
            [(ns, stamp_of(body)) for ns, body in probe.heard[topics.REFINED][before:]]
        )
        assert np.ptp(stamps_ns) > 0.75 * np.ptp(arrived_ns)  # with a queue, the stamps would fall far behind

        with graph[0].frozen("estimator"):
            probe.wait_for_new(topics.CONTACT, count=150)
            before, resumed_ns = len(probe.heard[topics.ESTIMATE]), time.time_ns()
        probe.wait_for_new(topics.ESTIMATE, lambda estimate: stamp_of(estimate) > resumed_ns)
        assert sum(stamp_of(estimate) < resumed_ns for estimate in probe.messages(topics.ESTIMATE)[before:]) < 10

    @pytest.mark.parametrize("topic", ["IMPEDANCE", "IMAGE", "CAMERA_INFO", "ESTIMATE"])
    def test_late_repeated_empty_wrongly_sized_and_nan_messages(self, running, topic):
        probe, drivers = running
        messages = {
            "IMPEDANCE": bad_blocks(drivers.now_ns),
            "IMAGE": bad_images(drivers.image, drivers.now_ns),
            "CAMERA_INFO": bad_camera_infos(),
            "ESTIMATE": bad_estimates(read_estimate(probe.messages(topics.ESTIMATE)[-1]), drivers.now_ns),
        }
        for message in messages[topic]:
            drivers.publishers[getattr(topics, topic)].publish(message)
            probe.wait_for_new(topics.REFINED)
        if topic == "ESTIMATE":
            assert Status.INVALID_ESTIMATE in {body.status for body in probe.messages(topics.REFINED)}

    @pytest.mark.parametrize(("jump_s", "step"), [(0.3, 0.99), (3600, 0.99), (-3600, 0.8), (-2, 0.8)])
    def test_time_jumps_and_the_level_with_it_as_when_a_bag_loops(self, running, jump_s, step):
        probe, drivers = running
        shift_ns, ohm = drivers.clock_and_level
        drivers.clock_and_level = (shift_ns + round(jump_s * NS_PER_S), step * ohm)
        probe.wait_for_new(topics.CONTACT, count=100)

    def test_a_fall_hidden_by_a_small_step_back_may_be_a_clasp_and_is_unknown_until_the_level_returns(self, running):
        probe, drivers = running
        shift_ns, ohm = drivers.clock_and_level
        drivers.clock_and_level = (shift_ns - round(0.3 * NS_PER_S), 0.8 * ohm)
        probe.wait_for_new(topics.CONTACT, count=200)
        assert {state.contact for state in probe.messages(topics.CONTACT)[-50:]} == {Contact.UNKNOWN}
        drivers.clock_and_level = (drivers.clock_and_level[0], ohm)
        drivers.has_released_a_fall = True
        probe.wait_for_new(topics.CONTACT, count=50)
