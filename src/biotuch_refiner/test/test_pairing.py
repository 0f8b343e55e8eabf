import pytest
from biotuch_core.messages import stamp_of
from biotuch_core.records import BodyEstimate, Camera, Contact, ContactState

write = pytest.importorskip("biotuch_core.ros.topics").write
pairing_module = pytest.importorskip("biotuch_refiner.ros.pairing")

MS = 1_000_000
BASE_MS = 100_000


def run(frames, contacts, offset_s=0.0):
    """Each of `frames` and `contacts` is (arrival, stamp) in ms. Contact lasts from 500 to 1000 ms."""
    pairing, out = pairing_module.Pairing(), []
    pairing.camera_offset_s = offset_s
    events = sorted([(*frame, True) for frame in frames] + [(*contact, False) for contact in contacts])
    for now_ms, stamp_ms, is_frame in [*events, (events[-1][0] + 5000, 0, None)]:
        stamp_ns = (BASE_MS + stamp_ms) * MS
        if is_frame:
            pairing.add_estimate(write.estimate(BodyEstimate(stamp_ns, None, Camera.guess(64, 48))), now_ms * MS)
        elif is_frame is not None:
            pairing.add_contact(write.contact(ContactState(stamp_ns, Contact(500 <= stamp_ms < 1000))), now_ms * MS)
        out += [(stamp_of(message) // MS - BASE_MS, state.contact) for message, state in pairing.ready(now_ms * MS)]
    return out


def stream(start_ms, end_ms, step_ms, delay_ms):
    return [(ms + delay_ms, ms) for ms in range(start_ms, end_ms, step_ms)]


def truth(frames, offset_ms=0):
    return [(ms, Contact(495 < ms - offset_ms < 995)) for _, ms in frames]


@pytest.mark.parametrize("delay_ms", [5, 150, 900])
def test_every_estimate_gets_the_nearest_contact_however_late_it_is(delay_ms):
    frames = stream(102, 1500, 32, delay_ms)
    assert run(frames, stream(0, 3000, 10, 30)) == truth(frames)


@pytest.mark.parametrize("offset_ms", [-800, 800])
def test_the_offset_moves_the_pairing_and_leaves_the_stamps(offset_ms):
    frames = [(arrival, ms + offset_ms) for arrival, ms in stream(102, 1500, 32, 20)]
    assert run(frames, stream(0, 3000, 10, 30), offset_ms / 1000) == truth(frames, offset_ms)


def test_while_the_detector_is_down_estimates_go_out_unknown_and_in_order():
    frames = stream(102, 3000, 32, 20)
    out = run(frames, stream(0, 1200, 10, 30) + stream(2500, 3100, 10, 30))
    # The estimate that arrives just before the detector's return does not wait for it.
    assert out == [(ms, Contact.UNKNOWN if 1195 < ms < 2510 else contact) for ms, contact in truth(frames)]


def test_a_loop_does_not_jam_it_and_repeats_are_dropped():
    frames, contacts = stream(102, 4000, 32, 20), stream(0, 4100, 10, 30)
    again = [[(arrival + 4200, ms) for arrival, ms in messages] for messages in (frames, contacts)]
    assert run(frames * 2 + again[0], contacts * 2 + again[1]) == truth(frames) * 2


@pytest.mark.parametrize("step_ms", [4, 8])
@pytest.mark.parametrize("delay_ms", [5, 150])
def test_estimates_that_come_faster_than_contacts_all_keep_theirs(step_ms, delay_ms):
    frames = stream(102, 1500, step_ms, delay_ms)
    assert run(frames, stream(0, 3000, 10, 30)) == truth(frames)


def test_the_upcoming_estimate_is_the_oldest_that_waits_with_the_newest_contact():
    pairing = pairing_module.Pairing()
    for stamp_ms, contact in ((0, Contact.FREE), (10, Contact.CONTACT)):
        pairing.add_contact(write.contact(ContactState((BASE_MS + stamp_ms) * MS, contact)), 0)
    assert pairing.upcoming() is None
    for stamp_ms in (30, 46):
        pairing.add_estimate(write.estimate(BodyEstimate((BASE_MS + stamp_ms) * MS, None, Camera.guess(64, 48))), 0)
    assert pairing.ready(0) == []
    message, contact = pairing.upcoming()
    assert (stamp_of(message), contact) == ((BASE_MS + 30) * MS, Contact.CONTACT)
