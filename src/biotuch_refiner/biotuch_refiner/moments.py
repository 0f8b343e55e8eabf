"""Each frame as the later steps take it: the smoothed estimate, the person, and the touch that it belongs to."""

import copy
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from biotuch_body.model import BodyModel, Shape
from biotuch_body.model.joints import FINGER_JOINTS, ROOT
from biotuch_body.model.keypoints import HAND_KEYPOINTS, Riders, keypoint_riders
from biotuch_body.model.kinematics import Chain, forward
from biotuch_body.seen.figure import Figure, figures_of
from biotuch_body.surface.patches import Surface
from biotuch_core.records import ANYTHING, LONGEST_STEP_S, NS_PER_S, Array, Body, BodyEstimate, Contact, Expected

from biotuch_refiner.fit.evidence import Evidence, gather
from biotuch_refiner.fit.feet import Feet, Plant
from biotuch_refiner.search.arrival import Travel
from biotuch_refiner.search.overruling import Overruling, overruling_of
from biotuch_refiner.settings import RefinerSettings
from biotuch_refiner.tuning import RefinerTuning


class Observation(NamedTuple):
    """All that the refiner is told of one frame."""

    estimate: BodyEstimate
    contact: Contact
    expected: Expected = ANYTHING


class Person(NamedTuple):
    """One shape, in each form that the steps need."""

    betas: Array
    shape: Shape
    riders: Riders
    figure: Figure


def person_of(model: BodyModel, betas: Array) -> Person:
    return Person(betas, model.shape(betas), keypoint_riders(model, betas), figures_of(model).of(betas))


@dataclass(frozen=True, eq=False)
class Episode:
    """One touch as the sensor tells it. All its moments share this object."""

    wrists_before: Array
    """(N, 2, 3): where the wrists were on the way to it."""


@dataclass(eq=False)
class Moment:
    """One frame whose estimate is sound."""

    estimate: BodyEstimate
    contact: Contact
    expected: Expected
    body: Body
    """The estimate's, smoothed and with the person's shape."""
    angles: Array
    chain: Chain
    elapsed_s: float
    """The time since the moment before, or infinity if that has nothing to do with this one."""
    person: Person
    pitch_rad: float
    plants: tuple[Plant | None, ...]
    """Where each foot is planted, if it is."""
    episode: Episode | None
    settings: RefinerSettings
    tuning: RefinerTuning
    overruling: Overruling | None = None
    """What a label that names regions changes in a touch."""

    @property
    def is_sighted(self) -> bool:
        """Whether the estimate carries the sightings from which the whole body can be fitted."""
        return self.estimate.sightings is not None

    def seconds_to(self, other: "Moment") -> float:
        """The time between the two, whichever is the later."""
        return abs(other.estimate.stamp_ns - self.estimate.stamp_ns) / NS_PER_S

    @cached_property
    def evidence(self) -> Evidence:
        person = self.person
        return gather(self.estimate, self.angles, person.shape, person.riders, self.settings, self.tuning)

    @property
    def may_touch(self) -> bool:
        """Whether a contact is closed on this frame. It is in a brief silence too, or the wrist would jump."""
        return self.episode is not None and (self.is_sighted or not self.evidence.is_other_person)


class Observer:
    """Turns a stream of smoothed estimates into moments."""

    def __init__(self, model: BodyModel, settings: RefinerSettings, tuning: RefinerTuning) -> None:
        self._model = model
        self._settings = settings
        self._tuning = tuning
        self._travel = Travel(tuning.arrival)
        self._feet = Feet(tuning.feet)
        self._last: Moment | None = None
        self._touched_ns = 0

    @cached_property
    def _surface(self) -> Surface:
        """Only labels need it."""
        return Surface(self._model)

    def copy(self) -> "Observer":
        twin = copy.copy(self)
        twin._travel = self._travel.copy()
        twin._feet = self._feet.copy()
        return twin

    def elapsed_s(self, stamp_ns: int) -> float:
        """The time since the last moment, or infinity if a frame with this stamp does not follow on from it."""
        if self._last is None:
            return math.inf
        elapsed_s = (stamp_ns - self._last.estimate.stamp_ns) / NS_PER_S
        return elapsed_s if 0 <= elapsed_s <= LONGEST_STEP_S else math.inf

    def step(self, observation: Observation, body: Body, person: Person, pitch_rad: float) -> Moment:
        """`body` is the estimate's, smoothed."""
        estimate, contact, expected = observation
        elapsed_s = self.elapsed_s(estimate.stamp_ns)
        if math.isinf(elapsed_s):
            self._last = None
            self._travel = Travel(self._tuning.arrival)
            self._feet = Feet(self._tuning.feet)
        episode = self._episode(estimate.stamp_ns, contact, expected)
        if self._last and episode and estimate.sightings:
            body = _with_fingers_of(self._last.body, body, hidden_hands(estimate))
        angles = self._model.angles_of(body)
        if self._last:
            angles[ROOT] = _nearest_form(angles[ROOT], self._last.angles[ROOT])
        chain = forward(angles, person.shape.joints)
        plants = self._feet.step(estimate, chain)
        if episode is None:
            self._travel.add(estimate.stamp_ns, chain)
        self._last = Moment(
            estimate,
            contact,
            expected,
            body,
            angles,
            chain,
            elapsed_s,
            person,
            pitch_rad,
            plants,
            episode,
            self._settings,
            self._tuning,
        )
        if episode and _label(expected) != ANYTHING:
            self._last.overruling = overruling_of(self._surface, self._last.evidence, expected)
        return self._last

    def _episode(self, stamp_ns: int, contact: Contact, expected: Expected) -> Episode | None:
        """The touch that goes on, or begins. A free frame ends it, and so do a long silence and another label."""
        episode = self._last.episode if self._last and _label(self._last.expected) == _label(expected) else None
        if contact is Contact.CONTACT:
            self._touched_ns = stamp_ns
            return episode or Episode(self._travel.take())
        is_brief = stamp_ns - self._touched_ns <= self._tuning.following.silence_s * NS_PER_S
        return episode if contact is Contact.UNKNOWN and is_brief else None


def _label(expected: Expected) -> Expected:
    return expected if expected.is_binding and (expected.left, expected.right) != (None, None) else ANYTHING


def hidden_hands(estimate: BodyEstimate) -> Array:
    """(2,): whether none of each hand's keypoints was seen."""
    return np.asarray(~estimate.keypoints[HAND_KEYPOINTS, 2].any(1))


def _with_fingers_of(last: Body, body: Body, hands: Array) -> Body:
    """`body`, with these hands in the shape that they last had. The estimator would let a hidden fist open."""
    pose_rotvecs = body.pose_rotvecs.copy()
    pose_rotvecs[FINGER_JOINTS[hands]] = last.pose_rotvecs[FINGER_JOINTS[hands]]
    return replace(body, pose_rotvecs=pose_rotvecs)


def _nearest_form(rotvec: Array, last: Array) -> Array:
    """The same rotation, written as near to `last` as it can be. A body that faces the camera is at half a turn."""
    angle = math.hypot(*rotvec)
    is_reversed = angle > math.pi / 2 and rotvec @ last < 0
    return np.asarray(rotvec * (1 - 2 * math.pi / angle)) if is_reversed else rotvec
