"""Refined bodies to the moments when a touch begins and ends."""

from dataclasses import dataclass

from biotuch_body.surface.regions import REGION
from biotuch_core.records import NS_PER_S, Contact, RefinedBody, Status, Touch, TouchEvent
from biotuch_core.streams import JUMP_NS

from biotuch_refiner.hypotheses import FAMILIES


@dataclass(frozen=True)
class EventTuning:
    patience_ns: int = NS_PER_S // 5
    """A touch outlives this long a run of frames that say nothing about it."""


TUNING = EventTuning()


class TouchTracker:
    """Follows each hand's touch, and announces it once its gap has closed, under the stamp of its first frame.

    It may slide, as from face to head. From the other hand to the face is a new touch.
    """

    def __init__(self) -> None:
        self._first_seen_ns: dict[str, int] = {}
        self._announced: dict[str, Touch] = {}
        self._last: dict[str, tuple[int, Touch]] = {}

    def update(self, refined: RefinedBody) -> list[TouchEvent]:
        """The touches that end with this frame, and then those that begin."""
        events = []
        now_ns = refined.stamp_ns
        touching = {touch.hand for touch in refined.touches}
        closed = {touch.hand: touch for touch in refined.touches if refined.status is Status.REFINED}
        is_conclusive = refined.contact is Contact.FREE or refined.status is Status.REFINED
        for hand, (last_ns, touch) in list(self._last.items()):
            patience_ns = JUMP_NS if hand in touching else TUNING.patience_ns
            has_left = is_conclusive and hand not in touching
            is_comparable = hand in closed and hand in self._announced
            has_moved = is_comparable and not _could_slide(self._announced[hand], closed[hand])
            has_lapsed = not 0 <= now_ns - last_ns <= patience_ns
            if has_left or has_moved or has_lapsed:
                if self._announced.pop(hand, None):
                    events.append(TouchEvent(max(now_ns, last_ns), False, touch, refined.simulated))
                del self._last[hand], self._first_seen_ns[hand]
        for touch in refined.touches:
            first_ns = self._first_seen_ns.setdefault(touch.hand, now_ns)
            last_closed = touch if touch.hand in closed else self._announced.get(touch.hand, touch)
            self._last[touch.hand] = now_ns, last_closed
            if touch.hand in closed and touch.hand not in self._announced:
                self._announced[touch.hand] = touch
                events.append(TouchEvent(first_ns, True, touch, refined.simulated))
        return events


def _could_slide(first: Touch, second: Touch) -> bool:
    return any(regions[REGION[first.region]] and regions[REGION[second.region]] for regions in FAMILIES.values())
