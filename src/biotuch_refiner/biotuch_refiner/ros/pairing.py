"""Pairs each estimate with the contact state of its moment, through `ApproximateTimeSynchronizer`.

The synchroniser drops what it cannot match, silently, and jams when time goes back. Here every estimate comes out
exactly once and in order, as UNKNOWN if it finds no partner. It also uses each message once, so a contact is given back
to it after a match: estimates may come faster than contacts do.
"""

from collections import deque
from dataclasses import dataclass
from typing import Any

from biotuch_core.messages import read_contact, stamp_of
from biotuch_core.records import NS_PER_S, Contact, ContactState
from biotuch_core.ros.topics import write
from biotuch_core.streams import Arrival, StampOrder
from message_filters import ApproximateTimeSynchronizer, SimpleFilter


@dataclass(frozen=True)
class PairingTuning:
    """How near in time a pair must be, and how long one is waited for."""

    slop_ns: int = 5_100_000
    """The most that a pair's stamps differ: just over half the contacts' period, as the first acceptable pair fires."""
    patience_ns: int = 200_000_000
    """How long an estimate waits for its contact, and how long contacts may pause before none is waited for."""
    queue_size: int = 250
    """How many messages of each kind are kept."""
    most_unmatched: int = 10
    """After this many estimates with no partner the synchroniser is rebuilt, since they stay in it and slow it."""


TUNING = PairingTuning()
_LATEST_STAMP_NS = 2**31 * NS_PER_S - 1
"""The latest time that a ROS header can hold."""


@dataclass
class _Waiting:
    """An estimate that waits for its contact."""

    message: Any
    header: Any
    """A header with the stamp on the sensor's clock, which the synchroniser goes by."""
    deadline_ns: int
    state: ContactState | None = None


class Pairing:
    """Pairs estimates with contacts. It takes messages, and the time of their arrival on any steady clock."""

    def __init__(self) -> None:
        self.camera_offset_s = 0.0
        self.unpaired = 0
        self.stale = 0
        self._waiting: deque[_Waiting] = deque()
        self._contacts: deque[Any] = deque(maxlen=TUNING.queue_size)
        self._estimate_order = StampOrder()
        self._contact_order = StampOrder()
        self._used_contacts: list[Any] = []
        self._contact_heard_ns: int | None = None
        self._rebuild()

    def add_estimate(self, message: Any, now_ns: int) -> None:
        arrival = self._estimate_order.admit(stamp_of(message))
        if arrival is Arrival.STALE:
            self.stale += 1
            return
        if arrival is Arrival.JUMP or self._unmatched > TUNING.most_unmatched:
            self._rebuild()
        offset_ns = round(self.camera_offset_s * NS_PER_S)
        sensor_ns = min(max(0, stamp_of(message) - offset_ns), _LATEST_STAMP_NS)
        deadline_ns = now_ns + TUNING.patience_ns + max(0, -offset_ns)
        waiting = _Waiting(message, write.header(sensor_ns), deadline_ns)
        self._waiting.append(waiting)
        self._offer(self._estimates_in, waiting)

    def add_contact(self, message: Any, now_ns: int) -> None:
        if stamp_of(message) < 0 or (arrival := self._contact_order.admit(stamp_of(message))) is Arrival.STALE:
            return
        if arrival is Arrival.JUMP:
            self._contacts.clear()
            self._rebuild()
        self._contact_heard_ns = now_ns
        self._contacts.append(message)
        self._offer(self._contacts_in, message)

    def ready(self, now_ns: int) -> list[tuple[Any, ContactState]]:
        """The estimates that need wait no longer, each with its contact."""
        pairs = []
        while self._waiting and (self._waiting[0].state or self._is_hopeless(self._waiting[0], now_ns)):
            waiting = self._waiting.popleft()
            self.unpaired += waiting.state is None
            self._unmatched += waiting.state is None
            pairs.append((waiting.message, waiting.state or ContactState(stamp_of(waiting), Contact.UNKNOWN)))
        return pairs

    def upcoming(self) -> tuple[Any, Contact] | None:
        """The estimate that will be ready next, and the contact that it will likely have: the newest."""
        if not (self._waiting and self._contacts):
            return None
        return self._waiting[0].message, read_contact(self._contacts[-1]).contact

    def _is_hopeless(self, waiting: _Waiting, now_ns: int) -> bool:
        if self._contact_heard_ns is None or now_ns - self._contact_heard_ns > TUNING.patience_ns:
            return True
        return now_ns > waiting.deadline_ns or stamp_of(self._contacts[-1]) > stamp_of(waiting) + TUNING.slop_ns

    def _rebuild(self) -> None:
        self._unmatched = 0
        self._estimates_in = SimpleFilter()
        self._contacts_in = SimpleFilter()
        synchronizer = ApproximateTimeSynchronizer(
            [self._estimates_in, self._contacts_in], TUNING.queue_size, TUNING.slop_ns / NS_PER_S
        )
        synchronizer.registerCallback(self._match)
        for contact in self._contacts:
            self._contacts_in.signalMessage(contact)
        for waiting in self._waiting:
            if waiting.state is None:
                self._offer(self._estimates_in, waiting)

    def _offer(self, way_in: Any, message: Any) -> None:
        way_in.signalMessage(message)
        while self._used_contacts:
            self._contacts_in.signalMessage(self._used_contacts.pop())

    def _match(self, waiting: _Waiting, contact: Any) -> None:
        """Called with the synchroniser's lock held, so it must not give the contact back itself."""
        waiting.state = read_contact(contact)
        self._used_contacts.append(contact)
