"""An estimate for each frame: the input's own, or else our estimator's."""

from collections.abc import Iterator

from biotuch_core.errors import BioTuchError, log
from biotuch_core.records import BodyEstimate
from biotuch_estimator.settings import EstimatorSettings
from biotuch_io.results.result import check_model
from tqdm import tqdm

from biotuch.offline.completion import completed, same_person
from biotuch.offline.opened import Take
from biotuch.offline.roots import with_roots
from biotuch.offline.sensed_contacts import Contacts
from biotuch.offline.wearer import choose_wearer


def find_estimates(take: Take, contacts: Contacts, shows_progress: bool) -> list[BodyEstimate]:
    """The wearer's. With several people in view, `contacts` tell who that is."""
    source = take.source
    if source.estimates and take.options.settings(EstimatorSettings).height_m:
        raise BioTuchError(f"'{take.given.path}' already holds bodies, which keep their size: drop --height-m")
    if source.estimates:
        estimates = _from_files(take, contacts)
    else:
        people = _from_images(take, shows_progress)
        estimates = people[choose_wearer(take, contacts, people)]
    if other_hashes := {estimate.body_model for estimate in estimates} - {"", take.model.hash}:
        name = source.live_settings.get("body_model_name") or "unnamed"
        check_model(take.given.path, name, min(other_hashes), take.model)
    lacks_keypoints = not any(estimate.keypoints.any() for estimate in estimates)
    if source.frames and (source.lacks_fingers or (source.needs_root and lacks_keypoints)):
        people = _from_images(take, shows_progress)
        if source.places_bodies:
            wearer = same_person(take.model, estimates, people)
        else:
            wearer = choose_wearer(take, contacts, people, says_whom=False)
        ours = {estimate.stamp_ns: estimate for estimate in people[wearer]}
        estimates = list(completed(take.model, source, estimates, ours, lacks_keypoints))
    if take.options.causal and source.live_contacts:  # Leave out what the live refiner dropped.
        estimates = [estimate for estimate in estimates if estimate.stamp_ns in source.live_contacts]
    if not estimates:
        raise BioTuchError(f"'{take.given.path}' holds no frames")
    return list(with_roots(take.model, estimates)) if source.needs_root else estimates


def with_progress[Item](items: Iterator[Item], doing: str, total: int | None, is_shown: bool) -> Iterator[Item]:
    """The bar is drawn only on a terminal."""
    yield from tqdm(items, doing, total, leave=False, unit=" frames", disable=None if is_shown else True)


def _from_files(take: Take, contacts: Contacts) -> list[BodyEstimate]:
    source = take.source
    assert source.estimates
    estimates = source.estimates()
    if len(source.everybody) < 2:
        return estimates
    if take.options.causal:
        log.warning("several people are in view: following the nearest, as the live graph does (see --person)")
        return estimates
    return source.everybody[choose_wearer(take, contacts, [read() for read in source.everybody])]()


def _from_images(take: Take, shows_progress: bool) -> list[list[BodyEstimate]]:
    """For each person who may be the wearer."""
    from biotuch.offline.filmed_people import filmed_people  # Only images need it, and it is slow to load.

    frames = take.source.frames
    if frames is None:
        raise BioTuchError(f"'{take.given.path}' holds neither images nor estimates")
    return filmed_people(take, lambda: with_progress(frames(), "estimating", None, shows_progress))
