"""Whole recordings of impedance and of contact."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from biotuch_core.records import NS_PER_S, Array, Contact, ImpedanceBlock

BLOCK_NS = 10_000_000
"""How much signal one live message holds."""
SLOWEST_RATE_HZ = 20
"""A slower signal cannot show the edge of a touch."""
GAP_NS = 75_000_000
"""Samples further apart than this have a gap between them."""
_JITTER_NS = 2_000_000
_WORTH_A_WORD_NS = 250_000_000


def usual_rate_hz(times_s: Array) -> float:
    """Of two or more rising times. It is from the mean step, since some files round their times; gaps do not count."""
    steps_s = np.diff(times_s)
    return float(1 / steps_s[steps_s < 1.5 * np.median(steps_s)].mean())


def sample_stamps_ns(block: ImpedanceBlock) -> Array:
    return block.stamp_ns + np.rint(np.arange(len(block.magnitude_ohm)) * block.period_ns).astype(np.int64)


def last_stamp_ns(block: ImpedanceBlock) -> int:
    return block.stamp_ns + round((len(block.magnitude_ohm) - 1) * block.period_ns)


def part(block: ImpedanceBlock, start: int, stop: int) -> ImpedanceBlock:
    """Samples `start` up to `stop`."""
    stamp_ns = block.stamp_ns + round(start * block.period_ns)
    lost_before = 0 if start else block.lost_before
    return ImpedanceBlock(stamp_ns, block.period_ns, block.magnitude_ohm[start:stop], lost_before, block.simulated)


def live_blocks(block: ImpedanceBlock) -> Iterator[ImpedanceBlock]:
    """`block`, cut to the size of live messages."""
    size = max(1, round(BLOCK_NS / block.period_ns))
    return (part(block, start, start + size) for start in range(0, len(block.magnitude_ohm), size))


def even_blocks(stamps_ns: Array, magnitude_ohm: Array, period_ns: float) -> Iterator[ImpedanceBlock]:
    """Samples with rising stamps, about `period_ns` apart, as evenly spaced blocks.

    No value is altered, and no sample moves by more than 2 ms or 0.6 periods, whichever is more.
    """
    tolerance_ns = max(_JITTER_NS, 0.6 * period_ns)
    magnitude_ohm = np.asarray(magnitude_ohm, np.float32)

    def fit(start: int, stop: int, lost_before: int) -> Iterator[ImpedanceBlock]:
        count = stop - start
        since_ns = stamps_ns[start:stop] - stamps_ns[start]
        fitted_ns = max(1.0, since_ns[-1] / (count - 1)) if count > 1 else period_ns
        if np.abs(since_ns - np.arange(count) * fitted_ns).max() <= tolerance_ns:
            yield ImpedanceBlock(int(stamps_ns[start]), float(fitted_ns), magnitude_ohm[start:stop], lost_before)
        else:
            yield from fit(start, start + count // 2, lost_before)
            yield from fit(start + count // 2, stop, 0)

    steps_ns = np.diff(stamps_ns, prepend=stamps_ns[:1])
    cuts = np.flatnonzero(steps_ns > min(GAP_NS, period_ns + 1.5 * tolerance_ns)).tolist()
    for start, stop in pairwise([0, *cuts, len(stamps_ns)] if len(stamps_ns) else []):
        yield from fit(start, stop, max(0, round(steps_ns[start] / period_ns) - 1))


@dataclass(frozen=True)
class Signal:
    """A recording of impedance: blocks in order of time, none empty, with any gaps between them."""

    blocks: tuple[ImpedanceBlock, ...]

    @property
    def start_ns(self) -> int:
        return self.blocks[0].stamp_ns

    @property
    def end_ns(self) -> int:
        return last_stamp_ns(self.blocks[-1])

    def envelope(self, start_ns: int, end_ns: int, count: int) -> tuple[Array, Array, Array]:
        """For drawing: the middle stamp, least and greatest magnitude of `count` equal spans. NaN without samples."""
        width_ns = max(1.0, (end_ns - start_ns + 1) / count)
        least, greatest = np.full((2, count), np.nan, np.float32)
        for block in self.blocks:
            if block.stamp_ns <= end_ns and last_stamp_ns(block) >= start_ns:
                spans = (sample_stamps_ns(block) - start_ns) // width_ns
                firsts = np.flatnonzero(np.diff(spans, prepend=-np.inf))
                shown = (spans[firsts] >= 0) & (spans[firsts] < count)
                where = spans[firsts][shown].astype(int)
                for bound, pick in ((least, np.fmin), (greatest, np.fmax)):
                    bound[where] = pick(bound[where], pick.reduceat(block.magnitude_ohm, firsts)[shown])
        return start_ns + ((np.arange(count) + 0.5) * width_ns).astype(np.int64), least, greatest


class Doubt(NamedTuple):
    """A stretch of a recording in which contact is UNKNOWN."""

    start_ns: int
    end_ns: int
    reason: str


@dataclass(frozen=True)
class ContactTrack:
    """Contact over time: `contacts[i]` holds from `stamps_ns[i]` to the next stamp. Before the first, UNKNOWN."""

    stamps_ns: Array
    """(N,) int64, rising."""
    contacts: Array
    """(N,) int8 values of `Contact`. Neighbours differ, and the last is UNKNOWN."""
    doubts: tuple[Doubt, ...] = ()
    """Every UNKNOWN stretch of the signal, those at its start and end too, if a detector made this track."""

    @classmethod
    def from_states(cls, stamps_ns: Array, contacts: Array, end_ns: int, doubts: tuple[Doubt, ...] = ()) -> Self:
        """From states that each hold until the next, and the last until `end_ns`."""
        known = np.asarray(stamps_ns, np.int64) < end_ns
        stamps_ns = np.append(np.asarray(stamps_ns, np.int64)[known], end_ns)
        contacts = np.append(np.asarray(contacts, np.int8)[known], np.int8(Contact.UNKNOWN))
        changed = np.diff(contacts, prepend=np.int8(Contact.UNKNOWN)) != 0
        return cls(stamps_ns[changed], contacts[changed], doubts)

    def at(self, stamps_ns: Array) -> Array:
        """The int8 value of `Contact` at each stamp."""
        padded = np.append(np.int8(Contact.UNKNOWN), self.contacts)
        return padded[np.searchsorted(self.stamps_ns, stamps_ns, side="right")]

    def spans(self, contact: Contact = Contact.CONTACT) -> list[tuple[int, int]]:
        """The start and end of each stretch in the given state."""
        stretches = zip(pairwise(self.stamps_ns.tolist()), self.contacts.tolist(), strict=False)
        return [span for span, state in stretches if state == contact]

    def counted_from(self, start_ns: int) -> Self:
        """With a doubt for the time from `start_ns` until the signal begins, if that is a gap."""
        first_ns = min([*self.stamps_ns[:1].tolist(), *(doubt.start_ns for doubt in self.doubts[:1])], default=start_ns)
        if first_ns - start_ns <= GAP_NS:
            return self
        return replace(self, doubts=(Doubt(start_ns, first_ns, "the signal has not begun"), *self.doubts))

    def explain_doubts(self) -> list[str]:
        """A sentence for each reason that leaves much time unknown, or all of it."""
        unknown_ns: Counter[str] = Counter()
        for doubt in self.doubts:
            unknown_ns[doubt.reason] += doubt.end_ns - doubt.start_ns
        return [
            f"{length_ns / NS_PER_S:.1f} s are unknown, not free: {reason}"
            for reason, length_ns in unknown_ns.most_common()
            if length_ns > _WORTH_A_WORD_NS or not len(self.contacts)
        ]

    def frames(self, fps: float) -> list[int]:
        """The numbers of the frames in contact, with frame 0 at time 0."""
        per_ns = fps / NS_PER_S
        bounds = ((max(0, int(np.ceil(round(stamp * per_ns, 6)))) for stamp in span) for span in self.spans())
        return [frame for span in bounds for frame in range(*span)]
