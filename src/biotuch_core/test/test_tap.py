"""Taps, over real DDS."""

import os
import time
from types import SimpleNamespace

import pytest

pytest.importorskip("rclpy")

import rclpy
from biotuch_core.ros import topics
from biotuch_core.ros.subscriber import Subscriber
from biotuch_core.ros.tap import Taps, UnnumberedLosses
from live_graph import wait_for
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions

SETTLE_S = 0.3
"""Enough for what was published in this process to arrive."""


@pytest.fixture
def node():
    context = rclpy.Context()
    rclpy.init(context=context, signal_handler_options=SignalHandlerOptions.NO)
    remap = ["--ros-args", "-r", "note:=remark"]
    node = rclpy.create_node("recorder", namespace=f"taps_{os.getpid()}", context=context, cli_args=remap)
    yield node
    node.destroy_node()
    rclpy.shutdown(context=context)


@pytest.fixture
def taps(node):
    taps = Taps(node)
    yield taps
    taps.close()


def matched_publisher(node, topic, qos=None):
    publisher = node.create_publisher(topic.message_class, topic.name, qos or topic.qos)
    wait_for(publisher.get_subscription_count, "the tap to be found")
    return publisher


def send_notes(publisher, count):
    for number in range(count):
        publisher.publish(topics.NOTE.message_class(text=str(number)))
    time.sleep(SETTLE_S)


def speak_as_cyclone(monkeypatch):
    """rmw_cyclonedds numbers nothing, and gives the time at which a message is taken as that of its arrival."""
    receive = Subscriber._receive

    def as_cyclone(self, message, info):
        unnumbered = {"publication_sequence_number": None, "reception_sequence_number": None}
        receive(self, message, {**info, **unnumbered, "received_timestamp": time.time_ns()})

    monkeypatch.setattr(Subscriber, "_receive", as_cyclone)


@pytest.mark.parametrize("is_cyclone", [False, True])
def test_one_fetch_takes_all_that_waits_whatever_the_middleware_says_of_it(node, taps, monkeypatch, is_cyclone):
    if is_cyclone:
        speak_as_cyclone(monkeypatch)
    tap, began_ns = taps.open(topics.NOTE, 100, raw=False), time.time_ns()
    send_notes(matched_publisher(node, topics.NOTE), 80)
    taps.fetch()
    taken = list(tap.take())
    assert tap.name.endswith("/remark")
    assert [message.text for _, message in taken] == [str(number) for number in range(80)]
    assert all(began_ns < received_ns <= time.time_ns() for received_ns, _ in taken)
    assert tap.newly_lost() == 0


def test_what_finds_no_room_is_counted_once(node, taps):
    tap = taps.open(topics.NOTE, 10, raw=True)
    publisher = matched_publisher(node, topics.NOTE)
    for count in (1, 25):
        send_notes(publisher, count)
        taps.fetch()
    assert len(list(tap.take())) + tap.newly_lost() == 26
    assert tap.newly_lost() == 0


def test_without_sequence_numbers_a_full_queue_is_still_a_loss(node, taps, monkeypatch):
    speak_as_cyclone(monkeypatch)
    tap = taps.open(topics.NOTE, 10, raw=True)
    send_notes(matched_publisher(node, topics.NOTE), 25)
    taps.fetch()
    assert (len(tap), tap.newly_lost() > 0) == (10, True)
    taps.fetch()
    assert len(tap) == 10


def test_the_loss_from_a_steady_topic_is_counted_from_the_times_of_sending():
    losses, start_ns = UnnumberedLosses(depth=10), time.time_ns()
    for fetched, lost in ((range(5), 0), (range(5, 15), 0), (range(52, 62), 37), (range(100, 103), 37)):
        for number in fetched:
            losses.add(start_ns + number * 10_000_000)
        assert losses.count() == lost
    losses.hear_event(SimpleNamespace(total_count_change=3))
    assert losses.count() == 40


def test_a_flood_on_one_topic_neither_holds_up_a_fetch_nor_starves_another(node, taps, monkeypatch):
    notes, flooded = taps.open(topics.NOTE, 100, raw=True), taps.open(topics.CONTACT, 5, raw=True)
    send_notes(matched_publisher(node, topics.NOTE), 50)
    flood, keep = matched_publisher(node, topics.CONTACT), flooded.keep
    monkeypatch.setattr(flooded.subscriber, "_callback", lambda *taken: (flood.publish(flood.msg_type()), keep(*taken)))
    flood.publish(flood.msg_type())
    time.sleep(SETTLE_S)
    taps.fetch()
    assert (len(notes), len(flooded)) == (50, 5)
    assert flooded.newly_lost() > 0


def test_a_best_effort_driver_is_followed(node, taps):
    topic = topics.CAMERA_INFO
    tap = taps.open(topic, 10, raw=True)
    publisher = node.create_publisher(topic.message_class, topic.name, qos_profile_sensor_data)

    def is_heard():
        tap.subscriber.match_publishers()
        publisher.publish(topic.message_class())
        taps.fetch()
        return len(tap)

    wait_for(is_heard, "the driver to be heard")
