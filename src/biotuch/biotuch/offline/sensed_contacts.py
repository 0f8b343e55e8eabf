"""The contact state of each frame, from a list of frames, a signal, a bag's own states or a guess."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from biotuch_core.errors import BioTuchError, log
from biotuch_core.records import NS_PER_S, Array, BodyEstimate, Contact
from biotuch_core.signals import ContactTrack, Signal
from biotuch_detector.detector import detect
from biotuch_detector.settings import DetectorSettings
from biotuch_io.importers.numbered import read_contact_frames
from biotuch_io.settings import SignalLayout
from biotuch_io.signals.signal_files import read_signal
from biotuch_refiner.guessing import ContactGuesser

from biotuch.offline.agreement import warn_of_disagreement
from biotuch.offline.camera_offset import Offset, estimate_offset
from biotuch.offline.opened import Take

_KEPT_RATE_HZ = 100
"""Of the copy of the signal that a result keeps for its pictures."""
_MOST_KEPT_SAMPLES = 10**7
_GUESSED_OFFSET = Offset(0.0, "none: the contacts are guessed from the video")


@dataclass(frozen=True)
class Contacts:
    """A list of frames, or a track in time with a small copy of any signal, or neither while they await a guess."""

    listed: Array | None = None
    track: ContactTrack | None = None
    signal_ns: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    signal_ohm: Array = field(default_factory=lambda: np.zeros(0, np.float32))
    guessed: bool = False
    """Whether they are guessed from the video, with no sensor behind them."""

    def shifted(self, by_ns: int) -> Self:
        track = self.track and ContactTrack(self.track.stamps_ns + by_ns, self.track.contacts)
        return replace(self, track=track, signal_ns=self.signal_ns + by_ns)


def find_contacts(take: Take) -> Contacts:
    """Done before the frames are read: it fails sooner, and a file's signal is let go before they fill memory."""
    given, source = take.given, take.source
    if given.guesses_contacts:
        return Contacts(guessed=True)
    if given.contacts:
        return Contacts(listed=read_contact_frames(given.contacts))
    if given.impedance:
        return _detected(take, read_signal(given.impedance, take.options.settings(SignalLayout)), recorded={})
    if source.signal:
        return _detected(take, source.signal(), source.live_settings)
    if source.track is None:
        raise BioTuchError(
            f"'{given.path}' comes with no signal or contacts: pass --impedance FILE or --contacts FILE, "
            "or guess them with --contacts vision"
        )
    return Contacts(track=source.track, guessed=source.guessed)


def align(take: Take, contacts: Contacts, estimates: Sequence[BodyEstimate], numbers: Array) -> tuple[Array, Offset]:
    """Each frame's state, and the camera's offset that was used."""
    if contacts.listed is not None:
        return _from_list(take, contacts.listed, numbers), Offset(0.0, "none: the contacts are listed by frame")
    if contacts.track is None:
        guesser = ContactGuesser(take.model)
        return np.array([guesser.step(estimate) for estimate in estimates], np.int8), _GUESSED_OFFSET
    stamps_ns, chosen_s = np.array([estimate.stamp_ns for estimate in estimates]), take.options.camera_offset_s
    if take.options.causal and take.source.live_contacts and chosen_s is None and not take.given.impedance:
        live = [take.source.live_contacts.get(stamp_ns, Contact.UNKNOWN) for stamp_ns in stamps_ns.tolist()]
        return np.array(live), Offset(_live_offset_s(take), "as it was live")
    known_ns = contacts.signal_ns if len(contacts.signal_ns) else contacts.track.stamps_ns
    _check_overlap(take, known_ns, stamps_ns - round((chosen_s or 0) * NS_PER_S))
    offset = _offset(take, contacts.track, estimates)
    sensor_ns = stamps_ns - round(offset.seconds * NS_PER_S)
    states = contacts.track.at(sensor_ns)
    _warn_of_unfilmed(contacts.track, sensor_ns)
    warn_of_disagreement(take.model, estimates, states)
    return states, offset


def _detected(take: Take, signal: Signal, recorded: Mapping[str, Any]) -> Contacts:
    method = "ours" if take.options.method == "ours" else "paper"
    track = detect(signal, method, take.options.causal, take.options.settings(DetectorSettings, recorded))
    for line in track.explain_doubts():
        log.warning("%s", line)
    period_ns = max(NS_PER_S / _KEPT_RATE_HZ, 1.5 * signal.blocks[0].period_ns)  # so that no span is empty
    count = int(np.clip((signal.end_ns - signal.start_ns) / period_ns, 1, _MOST_KEPT_SAMPLES))
    stamps_ns, least, greatest = signal.envelope(signal.start_ns, signal.end_ns, count)
    return Contacts(None, track, stamps_ns, (least + greatest) / 2)


def _offset(take: Take, track: ContactTrack, estimates: Sequence[BodyEstimate]) -> Offset:
    if (chosen_s := take.options.camera_offset_s) is not None:
        return Offset(chosen_s, f"set to {chosen_s:+.3f} s")
    if take.source.guessed and not take.given.impedance:
        return _GUESSED_OFFSET
    if take.options.causal:
        return Offset(0.0, "not estimated, since that looks ahead")
    offset = estimate_offset(take.model, estimates, track.spans())
    if not offset.is_clear and (live_s := _live_offset_s(take)):
        return Offset(live_s, f"as it was live, {live_s:+.3f} s")
    return offset


def _live_offset_s(take: Take) -> float:
    return float(take.source.live_settings.get("camera_offset_s", 0.0))


def _from_list(take: Take, listed: Array, numbers: Array) -> Array:
    outside = listed[(listed < numbers[0]) | (listed > numbers[-1])]
    file, span = take.given.contacts, f"frames {numbers[0]} to {numbers[-1]} of '{take.given.path}'"
    if len(listed) and len(outside) == len(listed):
        log.warning("'%s' lists frames %d to %d, none of them among the %s", file, listed.min(), listed.max(), span)
    elif len(outside):
        log.warning("%d of the frames in '%s' are beyond the %s", len(outside), file, span)
    return np.isin(numbers, listed).astype(np.int8)


def _warn_of_unfilmed(track: ContactTrack, stamps_ns: Array) -> None:
    """Of the touches on which no frame falls. `stamps_ns` are the frames', on the signal's clock."""
    starts_ns: dict[str, list[int]] = defaultdict(list)
    for start_ns, end_ns in track.spans():
        first, stop = stamps_ns.searchsorted((start_ns, end_ns))
        if first == stop:
            places = {0: "before the video's start", len(stamps_ns): "beyond the video's end"}
            starts_ns[places.get(first, "between the video's frames")].append(start_ns)
    for place, starts in starts_ns.items():
        touches = "a touch lies" if len(starts) == 1 else f"{len(starts)} touches lie"
        log.warning("%s %s, from %.2f s: no frame shows it", touches, place, (starts[0] - stamps_ns[0]) / NS_PER_S)


def _check_overlap(take: Take, known_ns: Array, stamps_ns: Array) -> None:
    if len(known_ns) and (known_ns[0] > stamps_ns[-1] or known_ns[-1] < stamps_ns[0]):
        signal, frames = (f"{ns[0] / NS_PER_S:.2f} to {ns[-1] / NS_PER_S:.2f} s" for ns in (known_ns, stamps_ns))
        raise BioTuchError(
            f"the signal ({signal}) and the frames of '{take.given.path}' ({frames}) do not overlap in time: "
            "check that they belong together, and pass --start or --camera-offset-s"
        )
