"""Who is who in another tool's files, which number people afresh in each frame.

People are linked from frame to frame by where they are heading, and across an absence by their shape.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from biotuch_core.records import Array


@dataclass(frozen=True)
class PeopleTuning:
    stride_m: float = 0.6
    """Someone within this of where a person is expected may be that person."""
    walking_m_s: float = 1.0
    """How fast that distance grows while they are not seen."""
    depth_trust: float = 0.3
    """Distance along the camera's axis counts this much..."""
    trusted_depth_m: float = 3.0
    """...and less in proportion beyond this depth."""
    velocity_s: float = 0.2
    """The time constant with which a person's velocity is learnt."""
    absent_s: float = 1.0
    """After this long unseen, a person is known again only by their shape."""
    same_shape: float = 2.0
    """Mean shapes whose first betas are further apart than this are two people's. Two at random are 4.5 apart."""
    frame_shape_noise: float = 1.5
    """A single frame's shape may be this many times as far off."""
    settle_s: float = 1.0
    """The nearest is chosen from all who are seen within this time of the first."""


TUNING = PeopleTuning()
_BETA_COUNT = 10
_UNPLACED = 0.99
"""The misfit of a place that holds NaNs: it goes to whoever is left over."""
_NO_MATCH = 1e3


class Seen(NamedTuple):
    """Somebody in one frame."""

    place_m: Array
    """(3,) in the camera's frame."""
    betas: Array = np.zeros(0)


@dataclass(eq=False)
class Person:
    first_s: float
    first_place_m: Array
    last_s: float
    place_m: Array
    velocity_m_s: Array = field(default_factory=lambda: np.zeros(3))
    shape_sum: Array = field(default_factory=lambda: np.zeros(_BETA_COUNT))
    indices: dict[int, int] = field(default_factory=dict)
    """For each frame that shows them, which of its people they are."""

    @property
    def shape(self) -> Array:
        return self.shape_sum / len(self.indices)

    def add(self, frame: int, index: int, seen: Seen, time_s: float) -> None:
        if np.isfinite(seen.place_m).all():
            step_s = time_s - self.last_s
            surprise_m = np.nan_to_num(seen.place_m - self.place_m - self.velocity_m_s * step_s)
            self.velocity_m_s = self.velocity_m_s + surprise_m / (TUNING.velocity_s + step_s)
            self.place_m = seen.place_m
        self.last_s = time_s
        self.shape_sum = self.shape_sum + _shape(seen)
        self.indices[frame] = index

    def misfit(self, seen: Seen, time_s: float) -> float:
        unseen_s = time_s - self.last_s
        reach_m = TUNING.stride_m + TUNING.walking_m_s * unseen_s
        of_place = _apart_m(seen.place_m, self.place_m + self.velocity_m_s * unseen_s) / reach_m
        if np.isnan(of_place):
            return _UNPLACED
        of_shape = math.dist(_shape(seen), self.shape) / (TUNING.frame_shape_noise * TUNING.same_shape)
        return of_place + of_shape if max(of_place, of_shape) < 1 else _NO_MATCH


def people_of(frames: Sequence[Sequence[Seen]], times_s: Sequence[float]) -> list[Person]:
    """Everybody in the frames, in the order in which they appear."""
    people: list[Person] = []
    for stretch in _stretches(frames, times_s):
        gone = [person for person in people if person.last_s < stretch.first_s]
        alike = [person for person in gone if np.linalg.norm(person.shape - stretch.shape) < TUNING.same_shape]
        if not alike:
            people.append(stretch)
            continue
        person = min(alike, key=lambda person: _return_misfit(person, stretch))
        person.indices |= stretch.indices
        person.shape_sum = person.shape_sum + stretch.shape_sum
        person.last_s, person.place_m = stretch.last_s, stretch.place_m
    return people


def chosen(people: Sequence[Person], frames: Sequence[Sequence[Seen]], from_left: int) -> Person | None:
    """The one who is this many from the left in the first frame that has so many, or with 0 the nearest at first."""
    if not from_left:
        early = [person for person in people if person.first_s <= people[0].first_s + TUNING.settle_s]
        return min(early, key=lambda person: np.nan_to_num(person.first_place_m[2], nan=np.inf), default=None)
    frame = next((frame for frame, seen in enumerate(frames) if len(seen) >= from_left), None)
    if frame is None:
        return None
    places_m = np.array([seen.place_m for seen in frames[frame]])
    index = np.argsort(places_m[:, 0] / np.maximum(places_m[:, 2], 1e-3))[from_left - 1]
    return next(person for person in people if person.indices.get(frame) == index)


def _stretches(frames: Sequence[Sequence[Seen]], times_s: Sequence[float]) -> list[Person]:
    """Each time that somebody is in view without a long absence, as a person of their own."""
    is_ever_shared = any(len(frame) > 1 for frame in frames)
    stretches: list[Person] = []
    recent: list[Person] = []
    for frame, (everybody, time_s) in enumerate(zip(frames, times_s, strict=True)):
        recent = [each for each in recent if time_s - each.last_s <= TUNING.absent_s or frame - 1 in each.indices]
        # A body that is always alone is not judged by its place, which may jump about or mean nothing.
        owners = _owners(recent, everybody, time_s) if is_ever_shared else dict(enumerate(recent))
        for index, seen in enumerate(everybody):
            if index not in owners:
                owners[index] = Person(time_s, seen.place_m, time_s, seen.place_m)
                stretches.append(owners[index])
                recent.append(owners[index])
            owners[index].add(frame, index, seen, time_s)
    return stretches


def _owners(recent: Sequence[Person], everybody: Sequence[Seen], time_s: float) -> dict[int, Person]:
    """Whose each of a frame's bodies is, by its index, unless it is a newcomer's."""
    misfits = np.array([person.misfit(seen, time_s) for seen in everybody for person in recent])
    misfits = misfits.reshape(len(everybody), len(recent))
    from scipy.optimize import linear_sum_assignment  # slow to load

    pairs = zip(*linear_sum_assignment(misfits), strict=True)
    return {int(row): recent[column] for row, column in pairs if misfits[row, column] < _NO_MATCH}


def _return_misfit(person: Person, stretch: Person) -> float:
    reach_m = TUNING.stride_m + TUNING.walking_m_s * (stretch.first_s - person.last_s)
    of_place = np.nan_to_num(_apart_m(person.place_m, stretch.first_place_m) / reach_m, nan=_UNPLACED)
    return float(of_place + np.linalg.norm(person.shape - stretch.shape) / TUNING.same_shape)


def _shape(seen: Seen) -> Array:
    shape = np.zeros(_BETA_COUNT)
    betas = np.nan_to_num(seen.betas[:_BETA_COUNT], posinf=0, neginf=0)
    shape[: len(betas)] = betas
    return shape


def _apart_m(one_m: Array, other_m: Array) -> float:
    depth_trust = TUNING.depth_trust / max(abs(one_m[2]) / TUNING.trusted_depth_m, 1)
    return float(np.linalg.norm((one_m - other_m) * (1, 1, depth_trust)))
