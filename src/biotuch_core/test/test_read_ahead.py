"""An iterator that runs on a thread of its own."""

import itertools
import threading

import pytest
from biotuch_core.read_ahead import read_ahead
from hypothesis import given
from hypothesis import strategies as st


@given(st.lists(st.none() | st.integers()), st.integers(1, 5))
def test_the_items_come_in_order(items, count):
    assert list(read_ahead(iter(items), count)) == items


def test_an_error_comes_in_its_place():
    ahead = read_ahead((1 / number for number in (1, 2, 0, 4)), 3)
    assert (next(ahead), next(ahead)) == (1, 0.5)
    with pytest.raises(ZeroDivisionError):
        next(ahead)


def test_it_stays_near_and_stops_with_its_reader():
    numbers, thread_count = itertools.count(), threading.active_count()
    ahead = read_ahead(numbers, 3)
    assert next(ahead) == 0
    ahead.close()
    assert next(numbers) <= 4
    assert threading.active_count() <= thread_count
