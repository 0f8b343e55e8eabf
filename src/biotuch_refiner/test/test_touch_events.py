import numpy as np
from biotuch_core.records import HANDS, Contact, RefinedBody, Status, Touch
from biotuch_refiner.live.touch_events import TouchTracker, missing_ends
from hypothesis import given
from hypothesis import strategies as st

MS = 1_000_000


def frame(time_ms, hands=(), contact=Contact.FREE):
    touches = tuple(Touch(hand, "face", np.zeros(3), 0.02, 0.0) for hand in hands)
    if touches:
        return RefinedBody(time_ms * MS, None, Contact.CONTACT, Status.REFINED, touches, guessed=True)
    return RefinedBody(time_ms * MS, None, contact, Status.FREE if contact is Contact.FREE else Status.UNKNOWN)


def test_a_touch_that_the_camera_lost_ends_where_it_was_last_seen():
    for finish in (TouchTracker.end_all, lambda tracker: tracker.update(frame(60_000))):
        tracker = TouchTracker()
        (began,) = [event for time_ms in (0, 33, 66) for event in tracker.update(frame(time_ms, ["left"]))]
        (ended,) = finish(tracker)
        assert (began.guessed, ended.guessed, ended.began, ended.cut_short) == (True, True, False, True)
        assert ended.stamp_ns == 66 * MS


@given(
    st.lists(
        st.tuples(st.sampled_from([33, 300, 5000, -2000]), st.sets(st.sampled_from(HANDS)), st.sampled_from(Contact))
    ),
    st.booleans(),
)
def test_every_touch_that_begins_also_ends_whether_frames_stop_or_the_refiner_restarts(steps, is_killed):
    tracker, time_ms, events = TouchTracker(), 10**6, []
    for step_ms, hands, contact in steps:
        time_ms += step_ms
        events += tracker.update(frame(time_ms, sorted(hands), contact))
    events += missing_ends(events) if is_killed else tracker.end_all()
    for hand in HANDS:
        own = [event for event in events if event.touch.hand == hand]
        assert [event.began for event in own] == [True, False] * (len(own) // 2)
        assert all(began.stamp_ns <= ended.stamp_ns for began, ended in zip(own[::2], own[1::2], strict=True))
