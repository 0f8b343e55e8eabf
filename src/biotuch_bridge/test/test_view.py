"""The browser view's parts, without a browser."""

import ipaddress
import json
import queue
import socket

import numpy as np
import pytest

pytest.importorskip("viser")

import viser
from biotuch_body.model.axes import rotated
from biotuch_bridge.settings import ViewerSettings
from biotuch_bridge.view import captions, trace
from biotuch_bridge.view.boards import Health, HealthBoard, causes
from biotuch_bridge.view.channel import Channel
from biotuch_bridge.view.gate import SCENE_PATH
from biotuch_bridge.view.page import Page
from biotuch_bridge.view.server import PrivateServer
from biotuch_core.errors import BioTuchError
from biotuch_core.live.touch_log import TouchLog
from biotuch_core.records import (
    Body,
    BodyEstimate,
    Camera,
    Contact,
    ContactPatch,
    ContactState,
    ImpedanceBlock,
    RefinedBody,
    Status,
    Touch,
    TouchEvent,
)
from scipy.spatial.transform import Rotation
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

SECOND = 10**9


@pytest.fixture(scope="module")
def commands():
    return queue.SimpleQueue()


@pytest.fixture(scope="module")
def channel(commands):
    channel = Channel(commands.put)
    yield channel
    channel.stop()


@pytest.fixture(scope="module")
def server(channel):
    server = PrivateServer(ViewerSettings().viewer_host, 0, channel.address)
    yield server
    server.stop()


@pytest.fixture
def log():
    return TouchLog()


@pytest.fixture
def page(server, channel, model, log):
    return Page(server, channel, model, log)


def open_channel(server, **options):
    return connect(f"{server.url.replace('http', 'ws')}/live", proxy=None, **options)


def parts_shown(server):
    with open_channel(server) as browser:
        return json.loads(next(message for message in browser if isinstance(message, str)))


def play(plot, start_s, stop_s, contact):
    for stamp_ns in range(start_s * SECOND, stop_s * SECOND, SECOND // 100):
        if contact is not Contact.UNKNOWN:
            plot.add_block(ImpedanceBlock(stamp_ns, 1e6, np.full(10, 800 - 100 * contact, np.float32)))
        plot.add_state(ContactState(stamp_ns, contact))


def test_the_plot_scrolls_shades_and_breaks_where_the_sensor_was_silent():
    plot, second = trace.Trace(), trace.TUNING.width_px // trace.TUNING.span_s
    for span in (
        (100, 105, Contact.FREE),
        (105, 106, Contact.CONTACT),
        (106, 108, Contact.UNKNOWN),
        (108, 110, Contact.FREE),
    ):
        play(plot, *span)
    drawn = plot.plot()
    assert (drawn.contacts, drawn.unknowns) == ([(3 * second, second)], [(4 * second, 2 * second)])
    assert drawn.line.count("M") == 2
    assert drawn.bottom_ohm < 700 < 800 < drawn.top_ohm
    play(plot, 3, 4, Contact.FREE)  # time goes back
    assert (plot.plot().contacts, plot.plot().line.count("L")) == ([], second - 1)


def test_a_node_that_stops_reporting_is_shown_as_such_and_causes_come_first():
    board = HealthBoard()
    board.add_report(Health("refiner", "", {}, 10.0))
    board.add_report(Health("camera", "", {}, 8.0))
    board.add_latency("refiner", 30_000_000)
    rows = [(row.node, row.is_silent, row.latency_ms) for row in board.rows(10.5)]
    assert rows == [("camera", True, None), ("refiner", False, 30.0)]


def test_a_missing_camera_and_a_missing_sensor_give_one_card_each():
    def waiting(node, source, own=""):
        return Health(node, f"{source} sends nothing{own}", {"waits_for": source, "own_problem": own}, 0.0)

    rows = [Health("camera", "unplugged", {}, 0.0), Health("sensor", "not found", {}, 0.0)]
    rows += [waiting("detector", "sensor"), waiting("estimator", "camera"), waiting("refiner", "estimator")]
    assert causes(rows) == {"camera": "unplugged", "sensor": "not found"}
    others = [waiting("bridge", "refiner", "VMC fails"), waiting("theirs", "driver")]
    assert causes(rows + others) == causes(rows) | {"bridge": "VMC fails", "theirs": "driver sends nothing"}


def test_the_words_have_no_negative_zero_one_hand_to_hand_and_no_invented_duration(log):
    left, right = (Touch(hand, "hand", np.zeros(3), -1e-4, -1e-5) for hand in ("left", "right"))
    refined = RefinedBody(0, None, Contact.CONTACT, Status.REFINED, (left, right), guessed=True)
    assert list(captions.status(refined).values())[1:] == ["Hand to hand", "Gap 0 → 0.0 mm", ["guessed from video"]]
    for time_s, began, touch in ((1, True, left), (1, True, right), (3, False, left), (3, False, right)):
        log.add(TouchEvent(time_s * SECOND, began, touch, cut_short=not began))
    log.add(TouchEvent(70 * SECOND, True, left))
    log.add(TouchEvent(90 * SECOND, True, left))
    rows = [row["cells"][:3] for row in captions.touches(log, 0, ())["rows"]]
    assert rows == [
        [at, "hand to hand", lasted] for at, lasted in (("1:30.0", "now"), ("1:10.0", "?"), ("0:01.0", "≥ 2.0 s"))
    ]


def test_a_page_gets_only_what_has_changed_since_it_last_asked(server, channel, commands):
    channel.clear()
    channel.show(clock="1", count=1)
    with open_channel(server) as browser:
        assert json.loads(browser.recv(10)) == {"clock": "1", "count": 1}
        for count in range(2, 100):
            channel.show(clock="1", count=count)
        for message in ({"name": "pause"}, 7, "more"):
            browser.send(json.dumps(message))
        assert json.loads(browser.recv(10)) == {"count": 99}
    assert commands.get(timeout=10) == {"name": "pause"}


def test_a_touch_can_be_seen_again_after_its_frames_have_left_the_recent_ones(server, page, log):
    touch = Touch("left", "face", np.zeros(3), 0.02, 0.0)
    log.add(TouchEvent(SECOND, True, touch))
    log.add(TouchEvent(2 * SECOND, False, touch))
    for tenth in range(30):
        touches = (touch,) if 10 <= tenth < 20 else ()
        page.add_frame(RefinedBody(tenth * SECOND // 10, None, Contact(len(touches)), Status.FREE, touches), None, None)
    page.lookback.tidy()
    page.lookback.recent.clear()
    page.see_touch(1)
    page.add_frame(None, None, None)
    page.show_controls()
    parts = parts_shown(server)
    assert (parts["paused"]["text"], parts["paused"]["count"]) == ("Touch 1, at 0:01.5", 21)
    assert (parts["status"]["title"], parts["view"]["is_close"]) == ("Waiting", True)
    page.go_live()
    page.see_touch(2)
    page.show_controls()
    assert parts_shown(server)["paused"] is None


@pytest.mark.parametrize(("value", "is_drawn"), [(0.1, True), (np.nan, False), (1e30, False)])
def test_only_sound_bodies_are_drawn(server, page, value, is_drawn):
    body = Body(np.full((55, 3), value), np.array([0, 0, 2.0]), np.zeros(10))
    touches = (Touch("left", "face", np.full(3, np.nan), np.nan, np.nan),)
    refined = RefinedBody(0, body, Contact.CONTACT, Status.REFINED, touches)
    page.add_frame(refined, BodyEstimate(0, body, Camera.guess(4000, 2)), None)
    assert [server.scene.get_handle_by_name(name).visible for name in ("/before", "/after")] == [is_drawn] * 2


def test_a_body_stands_upright_under_a_camera_that_looks_down_with_its_patches_marked(server, page, model):
    pose = np.zeros((55, 3))
    pose[0, 0] = np.pi
    optical_from_level = Rotation.from_euler("x", 25, degrees=True).as_matrix()
    body = rotated(model, Body(pose, np.array([0, 0.4, 2.0]), np.zeros(10)), optical_from_level)
    ends = np.array([model.template[:, 1].argmin(), model.template[:, 1].argmax()])
    patches = (ContactPatch("left", "hand", "head", ends),)
    page.add_frame(RefinedBody(0, body, Contact.CONTACT, Status.REFINED, patches=patches), None, None)
    dots = server.scene.get_handle_by_name("/after/patches")
    assert dots.visible
    left_up_forward = np.ptp(model.template[ends], axis=0)
    assert np.ptp(dots.points, axis=0) == pytest.approx(left_up_forward[[0, 2, 1]], abs=0.005)
    page.add_frame(RefinedBody(0, body, Contact.FREE, Status.FREE), None, None)
    assert not dots.visible


def test_it_is_for_this_machines_own_pages(server):
    assert server.get_host() == "127.0.0.1"
    address = server.url.replace("http", "ws") + SCENE_PATH
    options = {"subprotocols": [f"viser-v{viser.__version__}"], "proxy": None, "max_size": None}
    with connect(address, origin=server.url, **options) as own:
        assert own.recv(10)
    with pytest.raises(InvalidStatus, match="403"):
        connect(address, origin="http://localhost.site.invalid", **options)
    with pytest.raises(InvalidStatus, match="403"):
        open_channel(server, origin="http://localhost.site.invalid")


def test_the_server_behind_the_gate_is_not_where_a_page_would_look(server):
    host, port = viser.ViserServer.get_host(server), viser.ViserServer.get_port(server)
    assert ipaddress.ip_address(host).is_loopback
    assert host != server.get_host()
    with socket.create_server(("127.0.0.1", port)):  # it would be taken if viser listened on every address
        pass


def test_a_stopped_server_lets_go_of_its_port():
    first = PrivateServer("127.0.0.1", 0)
    first.stop()
    second = PrivateServer("127.0.0.1", first.get_port())
    second.stop()
    assert second.url == first.url


def test_a_taken_port_is_passed_over_and_a_wrong_host_refused(server):
    second = PrivateServer("127.0.0.1", server.get_port())
    second.stop()
    assert second.url != server.url
    with pytest.raises(BioTuchError, match="not an address of this machine"):
        PrivateServer("x" * 300, 0)
    with pytest.raises(BioTuchError, match="empty"):
        ViewerSettings("")
