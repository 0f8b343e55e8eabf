import numpy as np
import pytest
from biotuch_core.live.touch_log import TouchLog
from biotuch_core.records import Touch, TouchEvent
from biotuch_core.streams import Stopwatch
from biotuch_core.words import clock


def logged(*events):
    log = TouchLog()
    for time_s, began, hand, region in events:
        log.add(TouchEvent(time_s * 10**9, began, Touch(hand, region, np.zeros(3), 0.02, 0.0)))
    return [(touch.number, touch.touch.region, touch.duration_s, touch.is_cut_short) for touch in log.touches]


def test_hand_to_hand_counts_once_and_both_hands_on_the_face_twice():
    ends = ((3, False, "left"), (4, False, "right"))
    both = ((1, True, "left"), (2, True, "right"), *ends)
    assert logged(*((*event, "hand") for event in both)) == [(1, "hand", 3.0, False)]
    assert logged(*((*event, "face") for event in both)) == [(1, "face", 2.0, False), (2, "face", 2.0, False)]


def test_an_event_that_comes_twice_counts_once():
    events = ((1, True, "left", "face"), (2, False, "left", "face"), (5, True, "left", "neck"))
    assert logged(*events, *events[1:]) == [(1, "face", 1.0, False), (2, "neck", None, False)]


def test_a_touch_whose_end_was_lost_is_given_no_duration():
    assert logged((1, True, "left", "face"), (60, True, "left", "face"))[0] == (1, "face", 0.0, True)
    assert logged((1, False, "left", "face")) == []


@pytest.mark.parametrize(
    ("time_s", "text"), [(-0.04, "0:00.0"), (2.87, "0:02.9"), (59.97, "1:00.0"), (3725, "62:05.0")]
)
def test_the_clock(time_s, text):
    assert clock(time_s) == text


def test_a_stopwatch_passes_over_pauses_and_steps_back():
    assert list(map(Stopwatch().elapsed_ns, [0, 100, 130, 130, 50, 60])) == [0, 0, 30, 30, 30, 40]
