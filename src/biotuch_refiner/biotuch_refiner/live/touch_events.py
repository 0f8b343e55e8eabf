"""Refined bodies to the moments when a touch begins and ends."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from biotuch_core.records import NS_PER_S, Contact, RefinedBody, Status, Touch, TouchEvent
from biotuch_core.streams import JUMP_NS

from biotuch_refiner.hypotheses import could_slide


@dataclass(frozen=True)
class EventTuning:
    patience_ns: int = NS_PER_S // 5
    """A touch outlives this long a run of frames that say nothing about it."""


TUNING = EventTuning()


class TouchTracker:
    """Follows each hand's touch, and announces it once its gap has closed, under the stamp of its first frame.

    It may slide, as from face to head or from upper arm to shoulder. From the other hand to the face is a new touch.
    """

    def __init__(self) -> None:
        self._first_seen_ns: dict[str, int] = {}
        self._announced: dict[str, Touch] = {}
        self._last: dict[str, TouchEvent] = {}
        """For each hand that touches, the event that would end its touch if nothing more were seen."""

    def update(self, refined: RefinedBody) -> list[TouchEvent]:
        """The touches that end with this frame, and then those that begin."""
        events = []
        now_ns = refined.stamp_ns
        touching = {touch.hand for touch in refined.touches}
        closed = {touch.hand: touch for touch in refined.touches if refined.status is Status.REFINED}
        is_conclusive = refined.contact is Contact.FREE or refined.status is Status.REFINED
        for hand, last in list(self._last.items()):
            unseen_ns = now_ns - last.stamp_ns
            has_left = is_conclusive and hand not in touching
            is_comparable = hand in closed and hand in self._announced
            has_moved = is_comparable and not could_slide(self._announced[hand].region, closed[hand].region)
            if not 0 <= unseen_ns <= (JUMP_NS if is_conclusive or hand in touching else TUNING.patience_ns):
                events += self._end(last)
            elif has_left or has_moved:
                events += self._end(replace(last, stamp_ns=now_ns, cut_short=False))
        for touch in refined.touches:
            first_ns = self._first_seen_ns.setdefault(touch.hand, now_ns)
            last_closed = touch if touch.hand in closed else self._announced.get(touch.hand, touch)
            event = TouchEvent(first_ns, True, last_closed, refined.simulated, refined.guessed)
            self._last[touch.hand] = _cut_short(event, now_ns)
            if touch.hand in closed and touch.hand not in self._announced:
                self._announced[touch.hand] = touch
                events.append(event)
        return events

    def end_all(self) -> list[TouchEvent]:
        """For when no more frames come."""
        return [event for last in list(self._last.values()) for event in self._end(last)]

    def _end(self, event: TouchEvent) -> list[TouchEvent]:
        """A touch that was never announced ends without an event."""
        hand = event.touch.hand
        del self._last[hand], self._first_seen_ns[hand]
        return [event] if self._announced.pop(hand, None) else []


def missing_ends(events: Iterable[TouchEvent]) -> list[TouchEvent]:
    """The ends of the touches that begin in `events` and do not end there."""
    latest = {event.touch.hand: event for event in events}
    return [_cut_short(event, event.stamp_ns) for event in latest.values() if event.began]


def _cut_short(began: TouchEvent, last_seen_ns: int) -> TouchEvent:
    return replace(began, stamp_ns=last_seen_ns, began=False, cut_short=True)
