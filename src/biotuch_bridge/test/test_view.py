"""The browser view's parts, without a browser."""

import ipaddress
import socket

import numpy as np
import pytest

pytest.importorskip("viser")

import viser
from biotuch_body.model.axes import rotated
from biotuch_bridge.settings import ViewerSettings
from biotuch_bridge.view import trace
from biotuch_bridge.view.boards import Health, HealthBoard, TouchList
from biotuch_bridge.view.page import Page
from biotuch_bridge.view.server import PrivateServer
from biotuch_core.errors import BioTuchError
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
def server():
    server = PrivateServer(ViewerSettings().viewer_host, 0)
    yield server
    server.stop()


@pytest.fixture(scope="module")
def page(server, model):
    return Page(server, model, lambda: None)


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


def test_text_from_outside_stays_text(page):
    markup, touches = "<img src=x>", TouchList()
    touch = Touch(markup, markup, np.zeros(3), 0.0, 0.0)
    touches.add(TouchEvent(0, True, touch))
    page.show_touches(touches, 0)
    page.show_health([Health(markup, markup, {"rate_hz": markup, "dropped": markup}, 0.0)])
    page.show_recording(True, markup, "")
    page.show_bodies(RefinedBody(0, None, Contact.CONTACT, Status.REFINED, (touch,)), None, None)
    shown = [part.content.lower() for part in vars(page).values() if isinstance(part, viser.GuiHtmlHandle)]
    assert sum("&lt;img" in content for content in shown) == 5
    assert not any("<img" in content for content in shown)


@pytest.mark.parametrize(("value", "is_drawn"), [(0.1, True), (np.nan, False), (1e30, False)])
def test_only_sound_bodies_are_drawn(server, page, value, is_drawn):
    body = Body(np.full((55, 3), value), np.array([0, 0, 2.0]), np.zeros(10))
    touches = (Touch("left", "face", np.full(3, np.nan), np.nan, np.nan),)
    refined = RefinedBody(0, body, Contact.CONTACT, Status.REFINED, touches)
    page.show_bodies(refined, BodyEstimate(0, body, Camera.guess(4000, 2)), None)
    assert [server.scene.get_handle_by_name(name).visible for name in ("/before", "/after")] == [is_drawn] * 2


def test_a_body_stands_upright_under_a_camera_that_looks_down_with_its_patches_marked(model, request):
    server = PrivateServer("127.0.0.1", 0)
    request.addfinalizer(server.stop)
    page, pose = Page(server, model, lambda: None), np.zeros((55, 3))
    pose[0, 0] = np.pi
    optical_from_level = Rotation.from_euler("x", 25, degrees=True).as_matrix()
    body = rotated(model, Body(pose, np.array([0, 0.4, 2.0]), np.zeros(10)), optical_from_level)
    ends = np.array([model.template[:, 1].argmin(), model.template[:, 1].argmax()])
    patches = (ContactPatch("left", "hand", "head", ends),)
    page.show_bodies(RefinedBody(0, body, Contact.CONTACT, Status.REFINED, patches=patches), None, None)
    dots = server.scene.get_handle_by_name("/after/patches")
    assert dots.visible
    left_up_forward = np.ptp(model.template[ends], axis=0)
    assert np.ptp(dots.points, axis=0) == pytest.approx(left_up_forward[[0, 2, 1]], abs=0.005)
    page.show_bodies(RefinedBody(0, body, Contact.FREE, Status.FREE), None, None)
    assert not dots.visible


def test_it_is_for_this_machines_own_pages(server):
    assert server.get_host() == "127.0.0.1"
    address = server.url.replace("http", "ws")
    options = {"subprotocols": [f"viser-v{viser.__version__}"], "proxy": None, "max_size": None}
    with connect(address, origin=server.url, **options) as own:
        assert own.recv(10)
    with pytest.raises(InvalidStatus, match="403"):
        connect(address, origin="http://localhost.site.invalid", **options)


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
