"""Publishes touch events so that a restart of the refiner costs no listener any.

DDS drops what is published before it has found a listener, which can take seconds. So after a restart the events are
held until there are as many listeners as before. The first of them end the touches that were left open.
"""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from biotuch_core.records import TouchEvent
from biotuch_core.ros.topics import write
from biotuch_core.ros.touch_journal import TouchJournal

from biotuch_refiner.live.touch_events import missing_ends


@dataclass(frozen=True)
class AnnouncerTuning:
    longest_hold_s: float = 7.0
    """A listener that is not found in this time, which is two of Fast DDS's announcements, is taken to have gone."""


TUNING = AnnouncerTuning()


class Announcer:
    def __init__(self, publisher: Any, journal: TouchJournal, clock_s: Callable[[], float] = time.monotonic) -> None:
        self._publisher = publisher
        self._journal = journal
        self._clock_s = clock_s
        self._held = missing_ends(journal.events())
        self._awaited_listeners = journal.last_listeners()
        self._deadline_s = clock_s() + TUNING.longest_hold_s

    def announce(self, events: Iterable[TouchEvent], frame_id: str, may_hold: bool = True) -> None:
        """Call this often, even with no events, so that those which are held go out."""
        self._held += events
        if not self._held:
            return
        listeners = self._publisher.get_subscription_count()
        if may_hold and listeners < self._awaited_listeners and self._clock_s() < self._deadline_s:
            return
        due, self._held = self._held, []
        self._awaited_listeners = 0
        for event in due:
            message = write.touch_event(event, frame_id)
            self._journal.append(message, listeners)
            self._publisher.publish(message)
