from itertools import islice

import numpy as np
from biotuch_core.live.schedule import Schedule
from biotuch_core.records import Contact
from biotuch_core.signals import ContactTrack, even_blocks, live_blocks, sample_stamps_ns
from biotuch_core.streams import Arrival, StampOrder
from hypothesis import given
from hypothesis import strategies as st

MS = 1_000_000


@given(st.lists(st.sampled_from([0, MS // 2, MS, MS, MS, MS, 3 * MS, 200 * MS]), min_size=1, max_size=300))
def test_even_blocks_keep_every_sample_within_two_milliseconds_of_its_time(steps_ns):
    stamps_ns, values = np.cumsum(steps_ns), np.arange(len(steps_ns))
    blocks = [small for block in even_blocks(stamps_ns, values, MS) for small in live_blocks(block)]
    assert np.concatenate([block.magnitude_ohm for block in blocks]).tolist() == values.tolist()
    assert np.abs(np.concatenate([sample_stamps_ns(block) for block in blocks]) - stamps_ns).max() <= 2 * MS + 1


def test_a_gap_is_counted_as_lost_samples():
    stamps_ns = np.r_[0:10, 110:120] * MS
    assert [block.lost_before for block in even_blocks(stamps_ns, np.ones(20), MS)] == [0, 100]


def test_a_track_is_unknown_outside_its_states_and_its_frames_agree_with_it():
    track = ContactTrack.from_states(np.array([0, 100, 150, 200]) * MS, [0, 1, 1, 0], 300 * MS)
    assert track.at(np.array([-1, 0, 100, 199, 200, 300]) * MS).tolist() == [-1, 0, 1, 1, 0, -1]
    assert track.spans(Contact.CONTACT) == [(100 * MS, 200 * MS)]
    assert track.frames(30) == [3, 4, 5]


def test_late_and_repeated_stamps_are_stale_but_a_loop_is_a_jump():
    order = StampOrder()
    arrivals = [order.admit(ms * MS) for ms in (5000, 5033, 5033, 4900, 0, 33)]
    assert arrivals == [Arrival.NEXT, Arrival.NEXT, Arrival.STALE, Arrival.STALE, Arrival.JUMP, Arrival.NEXT]


def test_a_restarted_source_joins_the_pass_under_way():
    assert list(islice(Schedule(1000, 100, loop=True).pass_starts_ns(1250), 2)) == [1200, 1300]
    assert list(Schedule(1000, 100).pass_starts_ns(1250)) == [1000]
