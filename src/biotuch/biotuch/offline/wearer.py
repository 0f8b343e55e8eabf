"""With several people in view, which of them wears the sensor: the one whose hands agree with its signal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from biotuch_core.errors import log
from biotuch_core.records import NS_PER_S, Array, BodyEstimate, Contact
from biotuch_io.bags.bag import is_bag

from biotuch.offline.agreement import agreement, nearness_to_skin
from biotuch.offline.opened import Take
from biotuch.offline.sensed_contacts import Contacts


@dataclass(frozen=True)
class WearerTuning:
    least_agreement: float = 0.08
    """Less is chance. A real person's hand at the mouth gave 0.3."""
    rival_share: float = 0.75
    """Somebody with this share of the best agreement agrees as well."""
    reach_s: float = 1.2
    """The camera's offset is not known yet, so those up to this size are tried."""
    step_s: float = 0.1
    """Between them."""
    usual_offset_s: float = 0.8
    """Agreement at this offset counts 1/e as much, so that a bystander who copies the wearer comes second."""
    least_presence: float = 0.5
    """Somebody who is in view for less than this share of another's time is passing by, however near they are."""


TUNING = WearerTuning()
Estimates = Sequence[BodyEstimate]


def choose_wearer(take: Take, contacts: Contacts, people: Sequence[Estimates], says_whom: bool = True) -> int:
    """The wearer's index. Each person has an estimate for every frame. Where the signal does not tell, the nearest."""
    if len(people) == 1:
        return 0
    take.findings.is_in_company = True
    stamps_ns = np.array([estimate.stamp_ns for estimate in people[0]])
    readings = _readings(take, contacts, stamps_ns)
    nearnesses = [nearness_to_skin(take.model, estimates) for estimates in people]
    scores = np.array([max(weight * agreement(each, states) for states, weight in readings) for each in nearnesses])
    is_agreeing = scores >= TUNING.rival_share * scores.max()
    if scores.max() < TUNING.least_agreement:
        is_agreeing[:] = True
    places_m = np.array([_places_m(estimates) for estimates in people])
    wearer = _nearest(places_m, np.flatnonzero(is_agreeing))
    if says_whom:
        why = "whose hands agree with the signal"
        if is_agreeing.sum() > 1:
            why = "who is the nearest of those whom the signal does not tell apart"
        if contacts.guessed:
            why = "who is the nearest"
        whom = _described(places_m, wearer, (stamps_ns - stamps_ns[0]) / NS_PER_S)
        log.warning("%d people are in view: following %s, %s (--person N chooses another)", len(people), whom, why)
    return wearer


def _readings(take: Take, contacts: Contacts, stamps_ns: Array) -> list[tuple[Array, float]]:
    """Each frame's contact state under each camera offset that is worth trying, with that offset's weight."""
    if contacts.guessed:
        return [(np.full(len(stamps_ns), Contact.UNKNOWN), 1.0)]
    if contacts.track is None:
        assert contacts.listed is not None
        number_of = take.source.frame_number
        numbers = [number_of(stamp_ns) for stamp_ns in stamps_ns.tolist()] if number_of else range(len(stamps_ns))
        return [(np.isin(numbers, contacts.listed).astype(np.int8), 1.0)]
    if take.given.impedance and is_bag(take.given.path):  # A file's time counts from the first frame.
        stamps_ns = stamps_ns - stamps_ns[0]
    if (chosen_s := take.options.camera_offset_s) is not None:
        return [(contacts.track.at(stamps_ns - round(chosen_s * NS_PER_S)), 1.0)]
    steps = round(TUNING.reach_s / TUNING.step_s)
    return [
        (contacts.track.at(stamps_ns - round(offset_s * NS_PER_S)), np.exp(-abs(offset_s) / TUNING.usual_offset_s))
        for offset_s in TUNING.step_s * np.arange(-steps, steps + 1)
    ]


def _places_m(estimates: Estimates) -> Array:
    """(T,3): where somebody is in each frame, or NaN."""
    return np.array([each.body.trans if each.body and each.body.is_sound else np.full(3, np.nan) for each in estimates])


def _nearest(places_m: Array, among: Array) -> int:
    """Of these people in (people, T, 3), the one who is usually nearest, passers-by aside."""
    frame_counts = np.isfinite(places_m[among, :, 2]).sum(axis=1)
    if not frame_counts.any():
        return int(among[0])
    staying = among[frame_counts >= TUNING.least_presence * frame_counts.max()]
    return int(staying[np.nanmedian(places_m[staying, :, 2], axis=1).argmin()])


def _described(places_m: Array, person: int, times_s: Array) -> str:
    """How the user can find somebody in the video: at their first moment in the most company."""
    across = places_m[..., 0] / np.maximum(places_m[..., 2], 1e-3)
    company = np.isfinite(across).sum(axis=0) * np.isfinite(across[person])
    frame = company.argmax()
    if company[frame] < 2:
        return f"the one who is first seen at {times_s[frame]:.1f} s"
    from_left = 1 + (across[:, frame] < across[person, frame]).sum()
    return f"number {from_left} from the left at {times_s[frame]:.1f} s"
