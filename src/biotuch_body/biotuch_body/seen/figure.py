"""The body model as the fit sees it: joints, points that ride on them, and a few ellipsoids for its bulk."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from biotuch_core.records import Array

from biotuch_body.jit import kernel
from biotuch_body.model import BodyModel
from biotuch_body.model.joints import JOINT, LANDMARK_VERTICES
from biotuch_body.model.keypoints import NAMES, keypoint_riders
from biotuch_body.solver.terms import Rider
from biotuch_body.vectors import row

POINT = {name: index for index, name in enumerate((*NAMES, "chin", "brow"))}
"""The OpenPose keypoints, and two more that tell the head's size and pitch."""


@dataclass(frozen=True)
class FigureTuning:
    """How the chin, the brow and the bulk are found on a body model."""

    face_height_m: float = 0.17
    """The height of the brow above the chin."""
    midline_m: float = 0.005
    """The chin is sought no further than this to either side of the nose."""
    chin_behind_m: float = 0.06
    """It is sought no further than this behind the nose."""
    chin_below_m: float = 0.11
    """It is sought no further than this below the nose."""
    chin_direction: tuple[float, float, float] = (0, -1, 0.5)
    """It is the vertex there that lies furthest in this direction."""
    bulk_percentiles: tuple[float, float] = (2, 98)
    """An ellipsoid spans these percentiles of its vertices along each axis."""


TUNING = FigureTuning()
BETA_COUNT = 10
_BULK = {"head": ("head", "jaw"), "spine3": ("spine3", "spine2", "spine1"), "pelvis": ("pelvis", "spine1", "spine2")}
"""The joint that each ellipsoid rides on, and the joints whose vertices it covers."""

_SEEN_OFFSETS_MM = {
    "nose": (0, -5, 0),
    "eye": (0, -3, -3),
    "ear": (-14, 11, 9),
    "hip": (-4, -6, 13),
    "wrist": (11, 2, -3),
    "hand": (11, 2, -3),
    "thumb1": (-8, -3, 0),
    "thumb4": (-8, 3, -5),
    "index1": (-11, -2, -7),
    "middle1": (-8, -4, -2),
    "ring1": (-6, -4, 0),
    "pinky1": (-3, -2, 2),
    **{f"{finger}4": (-8, 0, 0) for finger in ("index", "middle", "ring", "pinky")},
}
"""The step from a keypoint of the body model to where the networks see it, in its joint's frame, on the left side.

They were measured on renderings of the open body, where both are known. The shoulder and the elbow have none: on real
people the networks see those where triangulation puts the joints.
"""


def _seen_offset_m(name: str) -> Array:
    part = name.split("_")[-1]
    mirror = -1 if "right" in name else 1
    return np.asarray(1e-3 * np.multiply(_SEEN_OFFSETS_MM.get(part, 0), (mirror, 1, 1)))


SEEN_OFFSETS_M = np.array([_seen_offset_m(name) for name in POINT])
"""(P,3): that step for each `POINT`."""


class Figure(NamedTuple):
    """One person's skeleton at rest, and where on it the networks see each point."""

    rest_joints: Array
    """(55,3)."""
    joints: Array
    """(P,) the joint on which each `POINT` rides."""
    offsets: Array
    """(P,3) in that joint's frame."""


class Bulk(NamedTuple):
    """Ellipsoids that stand in for the head and the trunk."""

    joints: Array
    centres: Array
    """(3,3) in the frames of those joints."""
    radii: Array


@kernel
def rider_of(figure: Figure, point: int) -> Rider:
    """Where a `POINT` is on the skeleton."""
    return figure.joints[point], row(figure.offsets, point)


class Figures:
    """Every person's `Figure`, which is linear in their betas."""

    def __init__(self, model: BodyModel) -> None:
        self.model = model
        self._chin = _chin_vertex(model)
        self._mean = self._measure(np.zeros(BETA_COUNT))
        units = [self._measure(betas) for betas in np.eye(BETA_COUNT)]
        self._joint_directions = np.stack([unit.rest_joints - self._mean.rest_joints for unit in units], axis=-1)
        self._offset_directions = np.stack([unit.offsets - self._mean.offsets for unit in units], axis=-1)
        low, high = np.stack([_extent(model, names) for names in _BULK.values()], axis=1)
        joints = np.array([JOINT[name] for name in _BULK])
        self.bulk = Bulk(joints, (low + high) / 2 - model.joint_template[joints], (high - low) / 2)
        self.mean_height_m = _height_m(model, np.zeros(BETA_COUNT))
        self.height_per_beta_m = np.array([_height_m(model, unit) for unit in np.eye(BETA_COUNT)]) - self.mean_height_m

    def of(self, betas: Array) -> Figure:
        """The figure of a person with these betas. Any beyond the first `BETA_COUNT` are ignored."""
        betas = np.append(betas, np.zeros(BETA_COUNT))[:BETA_COUNT]
        rest_joints = self._mean.rest_joints + self._joint_directions @ betas
        return Figure(rest_joints, self._mean.joints, self._mean.offsets + self._offset_directions @ betas)

    def _measure(self, betas: Array) -> Figure:
        shape = self.model.shape(betas)
        riders = keypoint_riders(self.model, betas)
        joints = np.full(len(POINT), JOINT["head"])
        offsets = np.zeros((len(POINT), 3))
        joints[: len(riders.joints)], offsets[: len(riders.joints)] = riders
        offsets[POINT["chin"]] = shape.vertices[self._chin] - shape.joints[JOINT["head"]]
        offsets[POINT["brow"]] = offsets[POINT["chin"]] + (0, TUNING.face_height_m, 0)
        return Figure(shape.joints, joints, offsets + SEEN_OFFSETS_M)


@lru_cache(maxsize=2)
def figures_of(model: BodyModel) -> Figures:
    return Figures(model)


def _height_m(model: BodyModel, betas: Array) -> float:
    return float(np.ptp(model.shape(betas).vertices[:, 1]))


def _extent(model: BodyModel, joint_names: tuple[str, ...]) -> Array:
    """(2,3): the low and high corners of the box that holds nearly all the vertices of these joints."""
    is_owned = np.isin(model.owners, [JOINT[name] for name in joint_names])
    return np.asarray(np.percentile(model.template[is_owned], TUNING.bulk_percentiles, axis=0))


def _chin_vertex(model: BodyModel) -> int:
    """The point of the jaw's midline that reaches farthest down and a little forward."""
    from_nose = model.template - model.template[LANDMARK_VERTICES["nose"]]
    is_central = np.abs(from_nose[:, 0]) < TUNING.midline_m
    is_near_nose = (np.abs(from_nose[:, 1]) < TUNING.chin_below_m) & (from_nose[:, 2] > -TUNING.chin_behind_m)
    midline = np.flatnonzero(is_central & is_near_nose)
    return int(midline[np.argmax(from_nose[midline] @ TUNING.chin_direction)])
