"""Our estimator's bodies for each of the people in an input's images."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np
from biotuch_body.model.keypoints import KEYPOINT
from biotuch_core.errors import BioTuchError, log
from biotuch_core.read_ahead import read_ahead
from biotuch_core.records import NS_PER_S, BodyEstimate, Camera, Frame
from biotuch_estimator.estimator import Estimator
from biotuch_estimator.settings import EstimatorSettings
from biotuch_estimator.tracking.acquaintance import Acquaintance, Place
from biotuch_estimator.tracking.roster import Roster
from biotuch_io.calibration import at_size
from biotuch_io.frame_limit import check_frame_count

from biotuch.offline.opened import Take


@dataclass(frozen=True)
class FilmedTuning:
    most_people: int = 5
    """Each takes a pass over the images, so only those who stay longest are estimated."""
    shortest_stay_s: float = 0.4
    """Somebody who is seen for less is passing by, or was misjudged."""
    margin_s: float = 1.0
    """A bystander is looked for from this long before they were first seen until this long after they were last."""
    same_chest_m: float = 0.15
    """Two chests that are this near across the view are one."""
    frames_ahead: int = 4
    """How many images are decoded before the estimator asks for them."""


TUNING = FilmedTuning()
_SHOULDERS = [KEYPOINT["left_shoulder"], KEYPOINT["right_shoulder"]]
Frames = Callable[[], Iterator[Frame]]


def filmed_people(take: Take, frames: Frames) -> list[list[BodyEstimate]]:
    """For each person who may be the wearer, an estimate for every frame."""
    settings = take.options.settings(EstimatorSettings)
    roster = Roster(settings.person)
    people = [list(_estimates(take, frames, roster))]
    if roster.wearer is None:
        if roster.most_in_view:
            raise BioTuchError(f"--person {settings.person} is more than the {roster.most_in_view} in view")
        return people
    others = [person for person in roster.known if _is_rival(person, roster.wearer)]
    if take.options.causal and others and not settings.person:
        log.warning("several people are in view: following the nearest, as the live graph does (see --person)")
    if take.options.causal or settings.person:
        return people
    if roster.has_switched:
        people = [list(_estimates(take, frames, roster.rewound_for(roster.wearer)))]
    for person in sorted(others, key=_stay_s, reverse=True):
        if len(people) < TUNING.most_people and not any(_is_of(person, estimates) for estimates in people):
            estimates = list(_estimates(take, frames, roster.rewound_for(person), person))
            if any(estimate.body for estimate in estimates):
                people.append(estimates)
    return people


def _estimates(take: Take, frames: Frames, roster: Roster, only: Acquaintance | None = None) -> Iterator[BodyEstimate]:
    """Of the roster's wearer. With `only`, frames far outside that person's stay are not searched."""
    estimator = Estimator(take.model, take.options.settings(EstimatorSettings), roster)
    images = read_ahead(_with_cameras(take, frames()), TUNING.frames_ahead)
    usual_threads = cv2.getNumThreads()
    cv2.setNumThreads(1)  # Our own stages fill the cores, and its threads would spin.
    try:
        for estimate in estimator.estimates(images, partial(_may_be_in, person=only) if only else None):
            yield replace(estimate, keypoints=estimate.keypoints.astype(np.float32))
    finally:
        cv2.setNumThreads(usual_threads)


def _with_cameras(take: Take, frames: Iterator[Frame]) -> Iterator[tuple[Frame, Camera]]:
    source = take.source
    for count, frame in enumerate(frames):
        check_frame_count(take.given.path, count + 1)
        height, width, _ = frame.rgb.shape
        known = source.camera_at(frame.stamp_ns) if source.camera_at else source.camera
        yield frame, at_size(known, width, height) if known else Camera.guess(width, height)


def _stay_s(person: Acquaintance) -> float:
    return person.first.seconds_to(person.last.stamp_ns)


def _is_rival(person: Acquaintance, followed: Acquaintance) -> bool:
    """Whether somebody else stayed a while, or, in a very short clip, was there at every count."""
    was_always_there = followed in person.met and person.sightings >= followed.sightings
    return person is not followed and (_stay_s(person) >= TUNING.shortest_stay_s or was_always_there)


def _may_be_in(frame: Frame, person: Acquaintance) -> bool:
    margin_ns = TUNING.margin_s * NS_PER_S
    return person.first.stamp_ns - margin_ns <= frame.stamp_ns <= person.last.stamp_ns + margin_ns


def _is_of(person: Acquaintance, estimates: Sequence[BodyEstimate]) -> bool:
    """Whether these estimates already follow somebody, who may have been taken for a newcomer on the way."""
    return all(_passes(place, estimates) for place in (person.first, person.last))


def _passes(place: Place, estimates: Sequence[BodyEstimate]) -> bool:
    shoulders = next(each for each in estimates if each.stamp_ns == place.stamp_ns).keypoints[_SHOULDERS]
    apart_px = np.linalg.norm(shoulders[:, :2].mean(axis=0) - place.chest_px)
    return bool(shoulders[:, 2].all() and apart_px < TUNING.same_chest_m * place.pixels_per_metre)
