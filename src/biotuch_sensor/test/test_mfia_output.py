"""The MFIA's output: nothing unverified is ever live, and it comes on only when the operator asks."""

import os
import threading
from types import SimpleNamespace
from unittest import mock

import pytest
from biotuch_core.errors import BioTuchError
from biotuch_sensor.mfia.mfia_driver import Mfia
from biotuch_sensor.mfia.permit import grant_permit, use_permit
from biotuch_sensor.settings import MfiaSettings
from fake_labone import (
    ALL_OPTIONS,
    AMPLITUDES,
    FREQUENCIES,
    MUST_BE_ZERO,
    SWITCHES,
    FakeLabOne,
    driver_of,
)
from hypothesis import given, settings
from hypothesis import strategies as st

OUTPUT, MODULE = "imps/0/output/on", "imps/0/enable"
DANGEROUS = [*FakeLabOne().matching(MUST_BE_ZERO), *AMPLITUDES, *FREQUENCIES]
ROUND = 80
"""More reads than it takes to read every watched node back."""


pytestmark = pytest.mark.usefixtures("no_waiting")


@pytest.fixture
def driver(server):
    return driver_of(server)


def read(driver, times):
    return [block for _ in range(times) for block in driver.read()]


def ask(driver, on):
    done = driver.ask(on)
    driver.read()
    return done.result(0)


def starts(server):
    """How many writes could have switched the output on."""
    return sum(write in ((OUTPUT, 1), (MODULE, 1)) for write in server.writes)


@pytest.mark.parametrize(
    "careless",
    [
        [(MODULE, 1)],
        [("sigouts/0/offset", 0.0)],
        [("sigouts/0/on", 0), (MODULE, 1)],
    ],
)
def test_the_fake_notes_a_careless_write(server, careless):
    server.set([(f"/dev1234/{node}", value) for node, value in careless])
    assert server.hazards


@pytest.mark.parametrize("one_switch", [True, False])
def test_the_first_write_switches_off_and_nothing_unverified_is_live_after_it(one_switch):
    server = FakeLabOne(one_switch=one_switch)
    write, live_after = server.set, []
    server.set = lambda items: (write(items), live_after.append(server.is_live))
    driver = driver_of(server)
    assert driver.read()
    assert live_after == [False] * (len(live_after) - 1) + [True]
    assert server.hazards == []
    assert [server[node] for node in (*AMPLITUDES, "sigouts/0/offset", "sigouts/0/enables/1")] == [0.05, 0.05, 0, 1]
    driver.close()
    assert not server.is_live


@pytest.mark.parametrize("node", DANGEROUS)
def test_a_setting_that_does_not_take_is_named_and_the_output_never_comes_on(server, driver, node):
    server.stuck.add(node)
    with pytest.raises(BioTuchError, match=f"{node} at 1,"):
        driver.read()
    assert (server.is_live, server.when_switched_on, server.hazards) == (False, [], [])


def test_a_frequency_beyond_the_instrument_names_the_option():
    server = FakeLabOne(options=())
    with pytest.raises(BioTuchError, match="5 MHz option"):
        driver_of(server).read()
    assert server.when_switched_on == []


def test_nothing_else_is_written_to_an_output_that_will_not_go_off(server, driver, caplog):
    server.stuck.update(server.matching(SWITCHES))
    with pytest.raises(BioTuchError, match="take the straps off"):
        driver.read()
    driver.close()
    assert server.hazards == []
    assert "MAY STILL BE ON" in caplog.text


def test_a_write_that_is_undone_late_is_made_again(driver, server):
    driver.read()
    for number, write in enumerate(server.writes):
        if write not in ((OUTPUT, 1), (MODULE, 1)):
            fresh = FakeLabOne()
            fresh.undone[number] = 2
            assert driver_of(fresh).read(), write
            assert fresh.hazards == [], write


def test_a_stop_during_the_set_up_leaves_the_output_off(server):
    stopping = threading.Event()
    stopping.set()
    driver = Mfia("", MfiaSettings(mfia_amplitude_v=0.05), connect=server.connect, stopping=stopping)
    assert driver.read() == []
    assert (OUTPUT, 1) not in server.writes
    assert not server.is_live


def test_off_asked_at_any_write_of_the_set_up_keeps_the_output_from_coming_on():
    undisturbed = FakeLabOne()
    driver_of(undisturbed).read()
    for number in range(1, len(undisturbed.writes)):  # the last write is the one that switches on
        server = FakeLabOne()
        driver, write, asked = driver_of(server), server.set, []

        def write_and_ask(items, server=server, driver=driver, write=write, asked=asked, number=number):
            write(items)
            if len(server.writes) >= number and not asked:
                asked.append((driver.ask(False), starts(server)))

        server.set = write_and_ask
        assert read(driver, 3) == [], number
        ((done, starts_before),) = asked
        assert done.result(0), number
        assert (starts(server), server.is_live, server.hazards) == (starts_before, False, []), number


def test_off_that_waits_behind_on_keeps_the_output_from_coming_on(server):
    driver = driver_of(server, held_because="it was restarted")
    driver.read()
    on, off = driver.ask(True), driver.ask(False)
    assert read(driver, 3) == []
    assert (on.result(0), off.result(0), starts(server)) == (False, True, 0)
    assert ask(driver, True)


@pytest.mark.parametrize("driver_answers", [True, False])
@pytest.mark.parametrize("held_because", ["", "it was restarted"])
def test_a_failed_request_says_whether_the_output_will_come_on_all_the_same(server, held_because, driver_answers):
    pytest.importorskip("rclpy")
    from biotuch_sensor.ros.mfia_switch import SwitchTuning, serve_switch

    driver, node = driver_of(server, held_because), mock.Mock(**{"get_namespace.return_value": "/lab"})
    server.failure = RuntimeError("refused")
    driver.read()
    if driver_answers:
        request = driver.ask
        driver.ask = lambda on: (request(on), driver.read())[0]
    serve_switch(node, driver, SwitchTuning(switching_s=0))
    _, _, switch = node.create_service.call_args.args
    answer = switch(SimpleNamespace(data=True), SimpleNamespace())
    assert not answer.success

    server.failure = None
    read(driver, 3)
    assert server.is_live == (not held_because)
    assert ("WILL COME ON" in answer.message) == server.is_live
    assert ("'biotuch mfia off namespace:=lab'" in answer.message) == server.is_live


@pytest.mark.parametrize(("reports_changes", "reads"), [(True, 1), (False, ROUND)])
@pytest.mark.parametrize("node", DANGEROUS)
def test_a_change_behind_its_back_switches_off_until_asked(server, driver, node, reports_changes, reads):
    server.reports_changes = reports_changes
    driver.read()
    server.tamper(node, 1)
    read(driver, reads)
    assert not server.is_live
    assert "is off because the MFIA has /dev1234/" in driver.waiting_for
    assert read(driver, 3) == []
    assert ask(driver, True)
    assert driver.read()
    assert server.hazards == []


def test_a_change_that_is_put_back_at_once_is_caught_too(server, driver):
    driver.read()
    server.tamper("sigouts/0/offset", 0.5)
    server.tamper("sigouts/0/offset", 0.0)
    assert driver.read() == []
    assert not server.is_live


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_any_exception_switches_the_output_off(server, driver, error):
    def fail(*_):
        raise error

    driver.read()
    server.poll = fail
    with pytest.raises(error):
        driver.read()
    assert not server.is_live


def test_it_waits_for_an_instrument_that_it_has_not_yet_reached(server, driver):
    server.failure = RuntimeError("refused")
    assert read(driver, 2) == []
    server.failure = None
    assert driver.read()


@pytest.mark.parametrize("error", [RuntimeError, ConnectionError, TimeoutError, EOFError])
def test_after_a_cut_link_the_output_goes_off_and_stays_off_until_asked(server, driver, error):
    driver.read()
    server.failure = error("lost")
    assert driver.read() == []
    assert "may still be on" in driver.waiting_for
    server.failure = None
    assert driver.read() == []
    assert not server.is_live
    assert read(driver, 5) == []
    assert "is off because the link to it failed (lost)" in driver.waiting_for
    assert ask(driver, True)
    assert (server.is_live, driver.waiting_for, server.hazards) == (True, "", [])


def test_silence_counts_as_a_cut_link(server, driver):
    driver.read()
    server.poll = lambda *_: {}
    read(driver, 2)
    assert not server.is_live
    assert "stopped sending" in driver.waiting_for


@pytest.mark.parametrize("on", [True, False])
def test_a_request_while_the_link_is_down_fails_and_never_switches_on_later(server, driver, on):
    driver.read()
    server.failure = RuntimeError("lost")
    driver.read()
    assert not ask(driver, on)
    server.failure = None
    assert read(driver, 3) == []
    assert not server.is_live


def test_a_withdrawn_request_does_nothing(server, driver):
    assert ask(driver, False)
    driver.ask(True).cancel()
    assert read(driver, 3) == []
    assert starts(server) == 0


def test_a_held_output_that_someone_switches_on_is_switched_off_again(server, driver):
    driver.read()
    assert ask(driver, False)
    server.tamper("sigouts/0/on", 1)
    driver.read()
    assert not server.is_live


def test_a_refused_second_start_does_not_end_the_run(server, driver):
    driver.read()
    server.stuck.add("sigouts/0/add")
    server.tamper("sigouts/0/add", 1)
    read(driver, 2)
    assert not ask(driver, True)
    assert "sigouts/0/add at 1" in driver.waiting_for
    assert (server.is_live, server.hazards) == (False, [])


def test_a_permit_allows_one_start(tmp_path):
    permit = grant_permit(tmp_path)
    assert use_permit(permit) == ""
    assert "restarted" in use_permit(permit)
    assert "on its own" in use_permit("")


@pytest.mark.parametrize("reachable", [True, False])
def test_closing_after_a_lost_link_switches_off_or_says_that_it_could_not(server, driver, caplog, reachable):
    driver.read()
    server.failure = RuntimeError("lost")
    driver.read()
    server.failure = None if reachable else server.failure
    driver.close()
    assert server.is_live != reachable
    assert ("MAY STILL BE ON" in caplog.text) != reachable


def test_a_link_cut_at_any_call_of_a_start_leaves_nothing_unverified_and_no_second_start():
    for calls in range(10_000):
        server = FakeLabOne(options=("F5M",))
        server.calls_until_cut = calls
        driver = driver_of(server)
        if driver.read():
            break
        had_written, before = bool(server.writes), starts(server)
        server.failure = None
        read(driver, 2)
        assert server.hazards == [], calls
        assert not had_written or (starts(server), server.is_live) == (before, False), calls
    assert 100 < calls < 9_999


@st.composite
def hostile_servers(draw):
    options = ("F5M", *draw(st.sets(st.sampled_from(ALL_OPTIONS))))
    server = FakeLabOne(options=options, one_switch=draw(st.booleans()))
    nodes = [node for node in DANGEROUS if node in server.tree]
    for node in draw(st.lists(st.sampled_from([*nodes, MODULE, *server.matching(SWITCHES)]), max_size=30)):
        server.tamper(node, draw(st.sampled_from([0, 1])))
    server.stuck = draw(st.just(set()) | st.sets(st.sampled_from([*nodes, OUTPUT, MODULE]), max_size=1))
    server.undone = draw(st.dictionaries(st.integers(0, 120), st.integers(1, 2), max_size=12))
    server.reports_changes = draw(st.booleans())
    return server


EVENTS = st.one_of(
    st.tuples(st.just("cut"), st.integers(0, 10) | st.integers(0, 900)),
    st.tuples(st.just("tamper"), st.sampled_from([*DANGEROUS, "sigouts/0/on"])),
    st.tuples(st.sampled_from(["mend", "restart", "off", "on"]), st.none()),
    st.just(("on", None)),
)


@settings(max_examples=300)
@given(hostile_servers(), st.lists(EVENTS, min_size=1, max_size=10))
def test_whatever_happens_nothing_unverified_is_live_and_no_start_is_unasked(server, events):
    driver = driver_of(server)
    for event, detail in events:
        if event == "cut":
            server.calls_until_cut = detail
        elif event == "mend":
            server.failure = None
        elif event == "tamper" and detail in server.tree:
            server.tamper(detail, 1)
        elif event == "restart":  # as after SIGKILL, the old driver is not closed
            driver = driver_of(server, held_because="it was restarted")
        elif event in ("on", "off"):
            driver.ask(event == "on")
        may_start = event == "on" or not (server.writes or driver.held_because)
        before = starts(server)
        try:
            read(driver, 3)
        except BioTuchError:
            assert not before
        assert server.hazards == []
        assert starts(server) - before <= (2 if may_start else 0)

    server.failure, server.calls_until_cut, server.undone, server.stuck = None, None, {}, set()
    read(driver, 3)
    assert server.is_live != bool(driver.held_because)
    driver.close()
    assert (server.is_live, server.hazards) == (False, [])


@pytest.mark.parametrize(("network", "expected"), [("", ("LOCALHOST", "")), ("environment", ("SUBNET", "lab:11811"))])
def test_the_switch_looks_for_the_graph_where_its_nodes_are(network, expected):
    rclpy = pytest.importorskip("rclpy")
    from biotuch_sensor.ros.mfia_switch import call_switch

    shell = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "ROS_DISCOVERY_SERVER": "lab:11811"}
    with mock.patch.dict(os.environ, shell, clear=True), mock.patch.object(rclpy, "init", side_effect=RuntimeError):
        with pytest.raises(BioTuchError, match="a node cannot start"):
            call_switch("/biotuch", False, network)
        assert tuple(os.environ[name] for name in shell) == expected
