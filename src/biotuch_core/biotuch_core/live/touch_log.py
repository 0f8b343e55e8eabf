"""The touches so far, as the terminal and the page both list and count them."""

from collections import deque
from dataclasses import dataclass, field

from biotuch_core.records import NS_PER_S, Touch, TouchEvent

_KEPT_TOUCHES = 200


@dataclass
class LoggedTouch:
    number: int
    """From 1."""
    began_ns: int
    touch: Touch
    guessed: bool = False
    ended_ns: int | None = None
    """None while it lasts."""
    is_cut_short: bool = False
    """Whether its end was not seen, so that it lasted until `ended_ns` at least."""
    hands: set[str] = field(default_factory=set)
    """Those that are still in it."""

    @property
    def duration_s(self) -> float | None:
        return None if self.ended_ns is None else max(0, self.ended_ns - self.began_ns) / NS_PER_S

    @property
    def is_hand_to_hand(self) -> bool:
        return self.touch.region == "hand"


class TouchLog:
    """Each hand has its own events, but two hands that touch each other are one touch."""

    def __init__(self) -> None:
        self.touches: deque[LoggedTouch] = deque(maxlen=_KEPT_TOUCHES)
        """The latest, in the order in which they were announced."""
        self._open: dict[str, LoggedTouch] = {}
        self._heard: deque[tuple[int, str, bool]] = deque(maxlen=_KEPT_TOUCHES)

    @property
    def count(self) -> int:
        return self.touches[-1].number if self.touches else 0

    def add(self, event: TouchEvent) -> LoggedTouch | None:
        """The touch that begins or ends with this event, if one does. An event that comes twice counts once."""
        hand = event.touch.hand
        if (key := (event.stamp_ns, hand, event.began)) in self._heard:
            return None
        self._heard.append(key)
        if not event.began:
            return self._leave(hand, event.stamp_ns, event.cut_short)
        if earlier := self._open.get(hand):  # its end was lost, so nothing is known of how long it lasted
            self._leave(hand, earlier.began_ns, is_cut_short=True)
        shared = next((touch for touch in self._open.values() if touch.is_hand_to_hand), None)
        if shared and event.touch.region == "hand":
            self._enter(hand, shared)
            return None
        self.touches.append(LoggedTouch(self.count + 1, event.stamp_ns, event.touch, event.guessed))
        self._enter(hand, self.touches[-1])
        return self.touches[-1]

    def _enter(self, hand: str, touch: LoggedTouch) -> None:
        self._open[hand] = touch
        touch.hands.add(hand)

    def _leave(self, hand: str, stamp_ns: int, is_cut_short: bool) -> LoggedTouch | None:
        if (touch := self._open.pop(hand, None)) is None:
            return None
        touch.hands.remove(hand)
        if touch.hands:
            return None
        touch.ended_ns, touch.is_cut_short = stamp_ns, is_cut_short
        return touch
