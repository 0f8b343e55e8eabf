"""From another tool's parameters, frame by frame, to one person's estimates."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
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
from biotuch_io.importers.people import Follower
from biotuch_io.importers.source import Source

USUAL_SIZE = (1920, 1080)
"""Of images that we have not been given."""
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


class Following:
    """Reads the estimates of `person`, for the camera of `source`, and fills in its expressions."""

    def __init__(self, source: Source, model: BodyModel, conventions: Conventions, person: int) -> None:
        assert source.camera
        self._camera, self._expressions = source.camera, source.expressions
        self._model, self._conventions = model, conventions
        self._bodies, self._keypoints = Follower(person), Follower(person)
        self._checked: set[tuple[object, ...]] = set()

    def read(
        self,
        people_in_frame: Callable[[int], Iterable[Found]],
        numbers: Iterable[int],
        footage: Footage,
        keypoint_files: dict[int, str],
    ) -> list[BodyEstimate]:
        estimates = []
        for number in sorted({*numbers, *footage.numbers, *keypoint_files}):
            stamp_ns = footage.stamp_of(number)
            people = list(people_in_frame(number))
            body = self._followed(people, stamp_ns)
            seen = read_keypoints(Path(keypoint_files[number])) if number in keypoint_files else []
            estimates.append(
                BodyEstimate(stamp_ns, body, self._camera, self._own(seen, body, len(people) > 1, stamp_ns))
            )
        self._bodies.check_found()
        return estimates

    def _followed(self, people: list[Found], stamp_ns: int) -> Body | None:
        bodies = [self._body(found) for found in people]
        if self._conventions.is_alone:
            index = 0 if bodies else None
        else:
            index = self._bodies.choose(np.array([body.trans for body in bodies]), stamp_ns / NS_PER_S)
        if index is None:
            return None
        with blamed(people[index].path):
            expression = np.ravel(people[index].parameters.get("expression", ())).astype(np.float32)
        if expression.any():
            self._expressions[stamp_ns] = expression
        return bodies[index]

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

    def _own(self, seen: list[Array], body: Body | None, had_company: bool, stamp_ns: int) -> Array:
        """Which of the keypoints are our person's: those nearest to the body, if its place means anything."""
        if len(seen) < 2:
            return seen[0] if seen else _NO_KEYPOINTS
        places = np.array([rough_place(keypoints, self._camera) for keypoints in seen])
        if body is not None and body.trans[2] > 0 and (had_company or self._camera.calibrated):
            apart = np.abs(places[:, 0] / places[:, 2] - body.trans[0] / body.trans[2])
            return seen[int(np.nan_to_num(apart, nan=np.inf).argmin())]
        index = self._keypoints.choose(places, stamp_ns / NS_PER_S)
        return _NO_KEYPOINTS if index is None else seen[index]
