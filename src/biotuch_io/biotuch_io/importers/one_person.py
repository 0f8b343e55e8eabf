"""From another tool's parameters, frame by frame, to one person's estimates."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.joints import ROOT
from biotuch_body.projection import seen_by
from biotuch_core.errors import BioTuchError, log
from biotuch_core.records import KEYPOINT_COUNT, NS_PER_S, Array, Body, BodyEstimate, Camera

from biotuch_io.body_labels import check_gender
from biotuch_io.importers.body_parameters import Parameters, body_from, has_smpl_shape, unread_keys
from biotuch_io.importers.footage import Footage
from biotuch_io.importers.openpose import read_keypoints, rough_place
from biotuch_io.importers.people import Seen, chosen, people_of
from biotuch_io.importers.source import Source

USUAL_SIZE = (1920, 1080)
"""Of images that we have not been given."""
_MOST_PEOPLE = 16
"""In a crowd, only those who stay longest may be the wearer."""
_NO_KEYPOINTS = np.zeros((KEYPOINT_COUNT, 3), np.float32)


@dataclass(frozen=True)
class Conventions:
    """What an estimator's files do not say."""

    adds_hand_mean: bool = False
    """Its model adds the mean hand pose to the fingers that it writes."""
    places_bodies: bool = False
    """It gives each body its true place before a camera of its own."""
    file_for_each: bool = False
    """It writes a file for each person, not for each frame."""
    is_alone: bool = False
    """It has one person, whose root may mean nothing."""


class Found(NamedTuple):
    """One person in one frame."""

    path: Path
    parameters: Parameters
    camera: Camera
    """The one that the estimator assumed."""


@contextmanager
def blamed(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, KeyError, AttributeError, IndexError, OverflowError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise BioTuchError(f"'{path}' is not a usable estimate ({cause}): write it again, or remove it") from None


class _Frame(NamedTuple):
    """Everybody in one frame."""

    stamp_ns: int
    bodies: list[Body]
    expressions: list[Array]
    keypoints: list[Array]
    """Of whoever OpenPose saw, in an order of its own."""


class Following:
    """Reads the estimates of `person`, for the camera of `source`, and fills in its expressions and `everybody`."""

    def __init__(self, source: Source, model: BodyModel, conventions: Conventions, person: int) -> None:
        assert source.camera
        self._camera, self._source = source.camera, source
        self._model, self._conventions, self._person = model, conventions, person
        self._checked: set[tuple[object, ...]] = set()

    def read(
        self,
        people_in_frame: Callable[[int], Iterable[Found]],
        numbers: Iterable[int],
        footage: Footage,
        keypoint_files: dict[int, str],
    ) -> list[BodyEstimate]:
        frames = []
        for number in sorted({*numbers, *footage.numbers, *keypoint_files}):
            found = list(islice(people_in_frame(number), 1 if self._conventions.is_alone else None))
            keypoints = read_keypoints(Path(keypoint_files[number])) if number in keypoint_files else []
            bodies = [self._body(each) for each in found]
            frames.append(_Frame(footage.stamp_of(number), bodies, [_expression(each) for each in found], keypoints))
        if self._conventions.is_alone:
            return self._estimates(frames, {row: 0 for row, frame in enumerate(frames) if frame.bodies})
        seen = [[Seen(body.trans, body.betas) for body in frame.bodies] for frame in frames]
        people = people_of(seen, [frame.stamp_ns / NS_PER_S for frame in frames])
        person = chosen(people, seen, self._person)
        if people and person is None:
            raise BioTuchError(f"--person {self._person} is more than the {max(map(len, seen))} in view")
        if len(people) > 1 and not self._person:
            staying = sorted(people, key=lambda each: -len(each.indices))[:_MOST_PEOPLE]
            self._source.everybody = [partial(self._estimates, frames, each.indices) for each in staying]
        return self._estimates(frames, person.indices if person else {})

    def _estimates(self, frames: list[_Frame], indices: dict[int, int]) -> list[BodyEstimate]:
        """Of the person who has these indices in these frames."""
        self._source.expressions.clear()
        followed_keypoints = self._followed_keypoints(frames)
        estimates = []
        for row, frame in enumerate(frames):
            body = frame.bodies[indices[row]] if row in indices else None
            if body is not None and (expression := frame.expressions[indices[row]]).any():
                self._source.expressions[frame.stamp_ns] = expression
            keypoints = self._own_keypoints(frame, body, followed_keypoints.get(row))
            estimates.append(BodyEstimate(frame.stamp_ns, body, self._camera, keypoints))
        return estimates

    def _body(self, found: Found) -> Body:
        with blamed(found.path):
            self._check(found)
            body = body_from(found.parameters, self._model, self._conventions.adds_hand_mean)
        if self._conventions.places_bodies and body.is_sound:
            return seen_by(self._camera, found.camera, body, self._model.rest_joints(body.betas)[ROOT])
        return body

    def _check(self, found: Found) -> None:
        """Once for each set of keys and gender."""
        gender = found.parameters.get("gender")
        if (form := (*found.parameters, str(gender))) in self._checked:
            return
        self._checked.add(form)
        if unread := unread_keys(found.parameters):
            log.warning("'%s' has keys that are not known, and not used: %s", found.path, ", ".join(unread))
        if gender is not None and not has_smpl_shape(found.parameters):
            check_gender(found.path, gender, self._model)

    def _followed_keypoints(self, frames: list[_Frame]) -> dict[int, int]:
        """For each frame, which of its keypoints are our person's, going by the keypoints alone."""
        if all(len(frame.keypoints) < 2 for frame in frames):
            return {}
        seen = [[Seen(rough_place(each, self._camera)) for each in frame.keypoints] for frame in frames]
        person = chosen(people_of(seen, [frame.stamp_ns / NS_PER_S for frame in frames]), seen, self._person)
        return person.indices if person else {}

    def _own_keypoints(self, frame: _Frame, body: Body | None, followed: int | None) -> Array:
        """Those nearest to the body, if its place means anything, and else the `followed`."""
        seen = frame.keypoints
        if len(seen) < 2:
            return seen[0] if seen else _NO_KEYPOINTS
        if body is not None and body.trans[2] > 0 and (len(frame.bodies) > 1 or self._camera.calibrated):
            places = np.array([rough_place(keypoints, self._camera) for keypoints in seen])
            apart = np.abs(places[:, 0] / places[:, 2] - body.trans[0] / body.trans[2])
            return seen[int(np.nan_to_num(apart, nan=np.inf).argmin())]
        return _NO_KEYPOINTS if followed is None else seen[followed]


def _expression(found: Found) -> Array:
    with blamed(found.path):
        return np.ravel(found.parameters.get("expression", ())).astype(np.float32)
