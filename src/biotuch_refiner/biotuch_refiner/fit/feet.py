"""A foot that is seen to stay still is planted, and two planted feet are on one floor.

planted   r = (ankle - its mean place since it came to rest) / sigma
floor     r = down . (left ankle - right ankle) / sigma
"""

import copy
import math
from dataclasses import dataclass

import numpy as np
from biotuch_body.model.joints import JOINT
from biotuch_body.model.keypoints import KEYPOINT
from biotuch_body.model.kinematics import Chain
from biotuch_body.seen.stance import down_of
from biotuch_body.solver.terms import join, plane_terms
from biotuch_core.records import HANDS, NS_PER_S, Array, BodyEstimate

from biotuch_refiner.tuning import FeetTuning

_ANKLES = [JOINT[f"{side}_ankle"] for side in HANDS]
_KEYPOINTS = [KEYPOINT[f"{side}_ankle"] for side in HANDS]


@dataclass
class Plant:
    """One stay of one foot. It is shared by the stay's frames, and grows with each, so offline they all see its end."""

    first_ns: int
    last_ns: int
    pixel: Array
    """The ankle's mean place in the image."""
    place: Array
    """Its mean place in the camera's frame."""
    count: int = 1

    def add(self, stamp_ns: int, pixel: Array, place: Array) -> None:
        self.last_ns = stamp_ns
        self.count += 1
        self.pixel = self.pixel + (pixel - self.pixel) / self.count
        self.place = self.place + (place - self.place) / self.count


class Feet:
    """Follows both feet from stay to stay."""

    def __init__(self, tuning: FeetTuning) -> None:
        self._tuning = tuning
        self._plants: list[Plant | None] = [None, None]

    def copy(self) -> "Feet":
        twin = copy.copy(self)
        twin._plants = [copy.copy(plant) for plant in self._plants]
        return twin

    def step(self, estimate: BodyEstimate, chain: Chain) -> tuple[Plant | None, ...]:
        """Each foot's stay, or None if it is not seen. Other estimators' legs are never moved, so they have none."""
        if estimate.sightings is None:
            return None, None
        for side, plant in enumerate(self._plants):
            keypoint = estimate.keypoints[_KEYPOINTS[side]]
            pixel, confidence = keypoint[:2], keypoint[2]
            place = chain.joints[_ANKLES[side]]
            if not confidence > self._tuning.least_confidence:
                self._plants[side] = None
            elif plant and math.dist(pixel, plant.pixel) * place[2] < self._tuning.still_m * estimate.camera.fx:
                plant.add(estimate.stamp_ns, pixel, place)
            else:
                self._plants[side] = Plant(estimate.stamp_ns, estimate.stamp_ns, pixel, place)
        return tuple(self._plants)


def feet_terms(plants: tuple[Plant | None, ...], pitch_rad: float, tuning: FeetTuning) -> Array:
    """The terms of those stays that are long enough to be believed."""
    shortest_ns = tuning.shortest_s * NS_PER_S
    places = {
        ankle: plant.place
        for ankle, plant in zip(_ANKLES, plants, strict=True)
        if plant and plant.last_ns - plant.first_ns >= shortest_ns
    }
    robust = tuning.robust_sigmas
    terms = [
        plane_terms(ankle, 0.0, place, np.eye(3), 1 / tuning.planted_sigma_m, robust=robust)
        for ankle, place in places.items()
    ]
    if len(places) == len(_ANKLES):
        left, right = _ANKLES
        down = [down_of(pitch_rad)]
        terms.append(plane_terms(left, 0.0, 0.0, down, 1 / tuning.floor_sigma_m, anchor_joints=right, robust=robust))
    return join(*terms)
