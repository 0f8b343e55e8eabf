import numpy as np
import pytest
from biotuch_core.records import Touch, TouchEvent

rclpy = pytest.importorskip("rclpy")
TouchJournal = pytest.importorskip("biotuch_core.ros.touch_journal").TouchJournal
announcer = pytest.importorskip("biotuch_refiner.ros.announcer")


class Listeners:
    """Stands for the publisher, and for the clock."""

    def __init__(self, count):
        self.count, self.now_s, self.heard = count, 0.0, []

    def get_subscription_count(self):
        return self.count

    def publish(self, message):
        self.heard.append((message.header.stamp.nanosec, message.began))


def began(stamp_ns):
    return TouchEvent(stamp_ns, True, Touch("left", "face", np.zeros(3), 0.02, 0.0))


@pytest.fixture
def restarted(tmp_path):
    """An announcer that has found one of the three listeners who heard its predecessor begin a touch."""
    context = rclpy.Context()
    rclpy.init(context=context)
    file = rclpy.Parameter("touch_file", value=str(tmp_path / "touches"))
    journal = TouchJournal(rclpy.create_node("refiner", context=context, parameter_overrides=[file]))
    before, listeners = Listeners(3), Listeners(1)
    announcer.Announcer(before, journal).announce([began(10)], "camera")
    assert before.heard == [(10, True)]
    yield announcer.Announcer(listeners, journal, lambda: listeners.now_s), listeners
    rclpy.shutdown(context=context)


def test_the_end_of_an_open_touch_waits_for_all_who_heard_it_begin_and_so_do_later_events(restarted):
    successor, listeners = restarted
    successor.announce([began(20)], "camera")
    assert listeners.heard == []
    listeners.count = 3
    successor.announce([], "camera")
    assert listeners.heard == [(10, False), (20, True)]
    listeners.count = 2
    successor.announce([began(30)], "camera")
    assert listeners.heard[2:] == [(30, True)]


def test_a_listener_that_has_gone_is_not_awaited_for_ever(restarted):
    successor, listeners = restarted
    listeners.now_s = announcer.TUNING.longest_hold_s
    successor.announce([], "camera")
    assert listeners.heard == [(10, False)]


def test_nothing_is_held_when_the_node_closes(restarted):
    successor, listeners = restarted
    successor.announce([], "camera", may_hold=False)
    assert listeners.heard == [(10, False)]
