"""How much time the live estimator gives an image, and which networks then run."""

import time

import pytest
from biotuch_estimator.pace import Pace
from biotuch_estimator.tracking.turns import Turn

OFFSET_S = 1234.5


def spare_s(fps, waits_s):
    """How long after work on the last image begins a network may start, and whether that image is stale."""
    pace = Pace()
    for frame, waited_s in enumerate(waits_s):
        now_s = OFFSET_S + frame / fps + waited_s
        deadline_s, is_stale = pace.allowance(frame / fps, now_s)
    return deadline_s - now_s, is_stale


def test_an_image_that_has_waited_gets_no_time_for_networks_and_one_that_has_waited_long_is_stale():
    on_time, late, very_late = (spare_s(60, [0.0] * 20 + [waited_s]) for waited_s in (0.0, 0.02, 0.2))
    assert on_time[0] > 0 > late[0]
    assert (on_time[1], late[1], very_late[1]) == (False, False, True)


def test_a_slower_camera_leaves_more_time_and_its_constant_delay_costs_none():
    assert spare_s(30, [0.3] * 20)[0] == pytest.approx(2 * spare_s(60, [0.0] * 20)[0])


def test_stamps_that_go_back_are_no_wait():
    pace = Pace()
    for now_s, stamp_s in enumerate([100, 101, 102, 5]):
        deadline_s, is_stale = pace.allowance(stamp_s, now_s)
    assert (deadline_s > now_s, is_stale) == (True, False)


def test_without_time_a_network_is_put_off_but_not_for_ever():
    hurried, free = Turn(1 / 60, time.perf_counter() - 1), Turn(1 / 60)
    assert [free.is_due(waited_s, 0.05) for waited_s in (0.033, 0.05, 0.2)] == [False, True, True]
    assert [hurried.is_due(waited_s, 0.05) for waited_s in (0.033, 0.05, 0.2)] == [False, False, True]
