"""A bag as an input. One pass reads all but the images, which are streamed whenever they are asked for."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from biotuch_core.camera_info import read_camera_info
from biotuch_core.errors import BioTuchError, log
from biotuch_core.messages import read_contact, read_estimate, read_impedance, read_prompt, stamp_of
from biotuch_core.records import NS_PER_S, BodyEstimate, Camera, Contact, ContactState, Frame, ImpedanceBlock, Prompt
from biotuch_core.signals import BLOCK_NS, GAP_NS, ContactTrack, Signal

from biotuch_io.bags.bag import CAMERA_INFO, CONTACT, ESTIMATE, IMPEDANCE, LOST_MESSAGES, NOTE, PROMPT, REFINED, Bag
from biotuch_io.bags.stamp_steps import Mended, Stamped, StampSteps, beside_signal
from biotuch_io.calibration import read_calibration
from biotuch_io.importers.source import Source

_INFO_JITTER_NS = 2_000_000
"""Some drivers stamp an image and its camera_info separately."""

_READERS: dict[str, Callable[[Any], Any]] = {
    CONTACT: read_contact,
    ESTIMATE: read_estimate,
    IMPEDANCE: read_impedance,
    NOTE: lambda note: note.text,
    PROMPT: read_prompt,
    REFINED: lambda refined: read_contact(refined).contact,
}


def open_bag(path: Path, topics: str = "", calibration: Path | None = None) -> Source:
    """With a `calibration`, the bag's images are estimated anew: its own estimates were for another camera."""
    bag = Bag(path, topics)
    if lost := bag.settings.get(LOST_MESSAGES):
        log.warning("'%s': %s messages were lost while it was recorded, so frames or signal may be missing", path, lost)
    records = _records(bag)
    first_inputs = [records[kind][0].value for kind in (ESTIMATE, IMPEDANCE, CONTACT) if records[kind]]
    source = Source(
        frames=partial(bag_frames, bag) if bag.image_type else None,
        signal=partial(_signal, bag, records[IMPEDANCE]) if IMPEDANCE in bag.topics else None,
        track=_track(_mended(bag, CONTACT, records[CONTACT])),
        live_settings=bag.settings,
        notes=[(note.stamp_ns, note.value) for note in records[NOTE]],
        prompts=_prompts(records[PROMPT]),
        guessed={state.value.guessed for state in records[CONTACT]} == {True},
        simulated=bool(bag.settings.get("simulated")) or any(record.simulated for record in first_inputs),
    )
    camera = read_calibration(calibration, bag.is_rectified) if calibration else None
    if camera and source.frames:
        source.camera = camera
    elif ESTIMATE in bag.topics:
        blocks = list(StampSteps().rising(records[IMPEDANCE] or records[CONTACT]))
        estimates = beside_signal(list(_rising(bag, ESTIMATE, records[ESTIMATE])), blocks)
        source.estimates = partial(_estimates, bag, estimates)
        contacts = {refined.stamp_ns: refined.value for refined in records[REFINED]}
        source.live_contacts = {ns: contacts[each.stamp_ns] for ns, each in estimates if each.stamp_ns in contacts}
    elif records[CAMERA_INFO]:
        source.camera_at = _cameras(bag, records[CAMERA_INFO])
    return source


def bag_frames(bag: Bag) -> Iterator[Frame]:
    """The bag's images, if it has any."""
    from biotuch_core.pixels import rgb_of  # OpenCV is slow to load

    if (kind := bag.image_type) is None:
        return
    count, unreadable, cause = 0, 0, ""
    messages = ((stored.received_ns, bag.parsed(kind, stored)) for _, stored in bag.serialized([kind]))
    images = (Stamped(stamp_of(message), received_ns, message) for received_ns, message in messages)
    for stamp_ns, image in _rising(bag, kind, images):
        try:
            rgb = rgb_of(image.value)
        except BioTuchError as error:
            unreadable, cause = unreadable + 1, str(error)
            continue
        count += 1
        yield Frame(stamp_ns, rgb)
    if unreadable and not count:
        raise BioTuchError(f"'{bag.path}': the images on {bag.topics[kind]} cannot be read: {cause}")
    if unreadable:
        log.warning("'%s': %d images cannot be read, and are left out: %s", bag.path, unreadable, cause)


def _records(bag: Bag) -> dict[str, list[Stamped]]:
    """By type, in the order received. States are needed only without a signal, and cameras without estimates."""
    records: dict[str, list[Stamped]] = defaultdict(list)
    readers = {kind: read for kind, read in _READERS.items() if kind != CONTACT or IMPEDANCE not in bag.topics}
    if ESTIMATE not in bag.topics:
        readers[CAMERA_INFO] = partial(_camera_or_error, bag)
    for place, (kind, stored) in enumerate(bag.serialized(readers)):
        message = bag.parsed(kind, stored)
        with suppress(BioTuchError):  # such as a block with no period, which was a gap live too
            records[kind].append(Stamped(stamp_of(message), stored.received_ns, readers[kind](message), place))
    return records


def _prompts(records: list[Stamped]) -> list[Prompt]:
    """Each once: the current one is stored again when the recorder or the prompter restarts."""
    return sorted(dict.fromkeys(record.value for record in records), key=lambda prompt: prompt.stamp_ns)


def _camera_or_error(bag: Bag, message: Any) -> Camera | str:
    """A lens that we do not know matters only if no calibration is given in its place."""
    try:
        return read_camera_info(message, bag.is_rectified)
    except BioTuchError as error:
        return str(error)


def _cameras(bag: Bag, records: list[Stamped]) -> Callable[[int], Camera]:
    """The camera at a stamp, since a driver may change its region or its binning while it runs."""
    if error := next((record.value for record in records if isinstance(record.value, str)), None):
        raise BioTuchError(f"'{bag.path}': {error}, and pass that with --camera")
    in_order = list(StampSteps().rising(records))
    changes = [next(alike) for _, alike in groupby(in_order, lambda mended: mended.record.value)]
    starts_ns = [stamp_ns - _INFO_JITTER_NS for stamp_ns, _ in changes[1:]]
    cameras: list[Camera] = [record.value for _, record in changes]
    return lambda stamp_ns: cameras[bisect_right(starts_ns, stamp_ns)]


def _estimates(bag: Bag, records: list[Mended]) -> list[BodyEstimate]:
    """One that does not name its body model is for the one that the graph ran on."""
    model_hash = str(bag.settings.get("body_model_hash", ""))
    return [
        replace(record.value, stamp_ns=stamp_ns, body_model=record.value.body_model or model_hash)
        for stamp_ns, record in records
    ]


def _signal(bag: Bag, records: list[Stamped]) -> Signal:
    blocks: Iterator[ImpedanceBlock] = _mended(bag, IMPEDANCE, records)
    signal = Signal(tuple(block for block in blocks if len(block.magnitude_ohm)))
    if not signal.blocks:
        raise BioTuchError(f"'{bag.path}' holds no impedance samples: pass --impedance FILE or --contacts FILE")
    return signal


def _track(states: Iterable[ContactState]) -> ContactTrack | None:
    """Where the states pause, contact is unknown."""
    stamps_ns, contacts = list[int](), list[int]()
    for state in states:
        if stamps_ns and state.stamp_ns - stamps_ns[-1] > GAP_NS:
            stamps_ns.append(stamps_ns[-1] + BLOCK_NS)
            contacts.append(Contact.UNKNOWN)
        stamps_ns.append(state.stamp_ns)
        contacts.append(state.contact)
    if not stamps_ns:
        return None
    return ContactTrack.from_states(np.array(stamps_ns), np.array(contacts), stamps_ns[-1] + BLOCK_NS)


def _mended(bag: Bag, kind: str, records: list[Stamped]) -> Iterator[Any]:
    """The sensor's records with their true stamps. A step either way leaves a gap, and so never an edge."""
    shift_ns, gap_until_ns = 0, 0
    for stamp_ns, record in _rising(bag, kind, records):
        if stamp_ns - record.stamp_ns != shift_ns:
            gap_until_ns = stamp_ns + 2 * GAP_NS
        shift_ns = stamp_ns - record.stamp_ns
        if stamp_ns >= gap_until_ns:
            yield replace(record.value, stamp_ns=stamp_ns) if shift_ns else record.value


def _rising(bag: Bag, kind: str, records: Iterable[Stamped]) -> Iterator[Mended]:
    steps = StampSteps()
    yield from steps.rising(records)
    if steps.steps_ns:
        log.warning(
            "'%s': time goes back on %s, by up to %.2f s: later messages are put at the times when they arrived",
            bag.path,
            bag.topics[kind],
            max(steps.steps_ns) / NS_PER_S,
        )
