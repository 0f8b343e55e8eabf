"""What a gesture asks of an arm, as the solver's terms, in the body's own axes."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from biotuch_body.model import Shape
from biotuch_body.model.joints import ELBOWS, JOINT, ROOT, SHOULDERS, WRISTS
from biotuch_body.solver.terms import BARRIER, join, plane_terms
from biotuch_body.surface.patches import Surface
from biotuch_body.surface.regions import REGION
from biotuch_core.records import Array

from biotuch_sim.reaches import DOWN, FRONT, LEFT, Offer, Reach, Site, Triple


@dataclass(frozen=True)
class AimTuning:
    """Each sigma says how closely the solver holds something: the smaller, the more closely."""

    pad_sigma_m: float = 0.004
    """Holds the touching part of the hand to its site."""
    loose_pad_sigma_m: float = 0.006
    """The same when the arms have further contacts to make."""
    fingers_sigma_rad: float = 0.2
    """Holds the direction of its fingers."""
    flat_palm_sigma_rad: float = 0.15
    """Holds a flat hand's palm against the skin, or any palm in a direction that is given."""
    loose_palm_sigma_rad: float = 0.6
    """Holds any other hand's palm towards the skin."""
    offer_sigma_m: float = 0.01
    """Holds an offered hand's wrist in place."""
    offer_sigma_rad: float = 0.1
    """Holds the directions of its fingers and its palm."""
    over_lap_m: float = 0.21
    """How far above the pelvis a seated person holds that wrist, at least."""
    inner_layer_m: float = 0.03
    """How far in front of the chest's skin the middle of the inner of two crossed forearms is, at least."""
    outer_layer_m: float = 0.065
    """How far in front of that the outer one is."""
    elbow_drop_m: float = 0.15
    """How far below the shoulders the elbows of crossed arms hang, at least."""
    layer_sigma_m: float = 0.003
    """Holds crossed arms to those three distances."""
    least_facing: float = 0.3
    """The cosine between a vertex's normal and a site's direction, above which the vertex can be that site."""
    tube_m: float = 0.012
    """Among the vertices this near to a site's line, the outer ones are preferred."""
    outer_preference: float = 0.3
    """How many metres off that line each metre outwards makes up for."""


TUNING = AimTuning()
MIRRORS = np.array([(1, 1, 1), (-1, 1, 1)])
"""What mirrors a place for each hand."""
_AXES = np.eye(3)
_CHEST = JOINT["spine3"]


class Spot(NamedTuple):
    """A `Site` on one body."""

    joint: int
    offset: Array
    normal: Array


class Aims:
    """Makes the terms for one body shape."""

    def __init__(self, surface: Surface, shape: Shape) -> None:
        self._surface, self._shape = surface, shape
        self._spot = lru_cache(maxsize=None)(self._find_spot)

    def reach(self, reach: Reach, hand: int, gap_m: float, slid: float = 0.0, is_loose: bool = False) -> Array:
        """What brings the hand's pad to `gap_m` from its site, with the fingers and the palm turned as asked.

        `slid` is how far along its slide the hand is, from 0 to 1.
        """
        pad, spot, joints = self._spot(reach.grip.pad, hand), self._spot(reach.site, hand), self._shape.joints
        if reach.slide_to:
            end = self._spot(reach.slide_to, hand)
            shift = joints[end.joint] + end.offset - joints[spot.joint] - spot.offset
            spot = spot._replace(offset=spot.offset + slid * shift)
        wrist, target = WRISTS[hand], spot.offset + gap_m * spot.normal
        pad_sigma_m = TUNING.loose_pad_sigma_m if is_loose else TUNING.pad_sigma_m
        place = plane_terms(pad.joint, pad.offset, target, _AXES, 1 / pad_sigma_m, anchor_joints=spot.joint)
        fingers = _aim(wrist, MIRRORS[hand] * LEFT, MIRRORS[hand] * reach.fingers, TUNING.fingers_sigma_rad)
        if reach.palm:
            return join(place, fingers, _aim(wrist, DOWN, MIRRORS[hand] * reach.palm, TUNING.flat_palm_sigma_rad))
        # The palm faces the skin: a point off the palm lies against the normal, which turns with the touched joint.
        palm_sigma_rad = TUNING.flat_palm_sigma_rad if reach.grip.is_flat else TUNING.loose_palm_sigma_rad
        under_skin = spot.offset - spot.normal
        facing = plane_terms(wrist, DOWN, under_skin, _AXES, 1 / palm_sigma_rad, anchor_joints=spot.joint)
        return join(place, fingers, facing)

    def offer(self, offer: Offer, hand: int, seated: bool) -> Array:
        """What holds this hand out. An offer is written for the right hand."""
        mirror, wrist = MIRRORS[1 - hand], WRISTS[hand]
        wrist_m = np.array(mirror * offer.wrist_m)
        if wrist_m[2] > 0:  # In front, it makes room for a large belly, and for the lap.
            model = self._surface.model
            usual_m = self._torso_depth_m(model.template, model.joint_template)
            wrist_m[2] += max(self._torso_depth_m(self._shape.vertices, self._shape.joints) - usual_m, 0)
            lap_m = self._shape.joints[ROOT, 1] + TUNING.over_lap_m - self._shape.joints[_CHEST, 1]
            wrist_m[1] = max(wrist_m[1], lap_m) if seated else wrist_m[1]
        place = plane_terms(wrist, 0.0, wrist_m, _AXES, 1 / TUNING.offer_sigma_m, anchor_joints=_CHEST)
        fingers = _aim(wrist, MIRRORS[hand] * LEFT, mirror * offer.fingers, TUNING.offer_sigma_rad)
        return join(place, fingers, _aim(wrist, DOWN, mirror * offer.palm, TUNING.offer_sigma_rad))

    def layers(self, outer: int, further_m: float) -> Array:
        """What keeps crossed forearms in their order, and `further_m` further out than where they rest."""
        joints, arms = self._shape.joints, [1 - outer, outer]
        elbows, weight = ELBOWS[arms], 1 / TUNING.layer_sigma_m
        middles = (joints[WRISTS[arms]] - joints[elbows]) / 2
        chest_depth_m = self._torso_depth_m(self._shape.vertices, joints)
        layers = plane_terms(
            elbows,
            middles,
            [np.zeros(3), middles[0]],
            [FRONT, FRONT],
            weight,
            anchor_joints=[_CHEST, elbows[0]],
            distances=[chest_depth_m + TUNING.inner_layer_m + further_m, TUNING.outer_layer_m + further_m / 2],
            kind=BARRIER,
        )
        return join(layers, self.hanging_elbows())

    def hanging_elbows(self) -> Array:
        """What keeps both elbows well below the shoulders."""
        drop_m = TUNING.elbow_drop_m - self._shape.joints[SHOULDERS[0], 1] + self._shape.joints[_CHEST, 1]
        weight = 1 / TUNING.layer_sigma_m
        return plane_terms(ELBOWS, 0.0, 0.0, [DOWN, DOWN], weight, anchor_joints=_CHEST, distances=drop_m, kind=BARRIER)

    def _torso_depth_m(self, vertices: Array, joints: Array) -> float:
        """How far the chest or the belly stands out in front of the spine."""
        return float(vertices[self._surface.mesh.regions == REGION["torso"], 2].max() - joints[_CHEST, 2])

    def _find_spot(self, site: Site, hand: int) -> Spot:
        """Where a site is on this body. It is found on the template, so it is the same vertex on every shape."""
        model, mesh = self._surface.model, self._surface.mesh
        outward = np.array(site.outward) / np.linalg.norm(site.outward) * MIRRORS[hand]
        origin = (model.joint_template[JOINT[site.joint]] + site.offset_m) * MIRRORS[hand]
        faces_outward = mesh.rest_normals @ outward > TUNING.least_facing
        facing = np.flatnonzero((mesh.regions == REGION[site.region]) & faces_outward)
        along = (model.template[facing] - origin) @ outward
        across = np.linalg.norm(model.template[facing] - origin - np.outer(along, outward), axis=1)
        credit = TUNING.outer_preference * np.where(across < TUNING.tube_m, along, 0)
        vertex = facing[np.argmin(across - credit)]
        joint = int(mesh.owners[vertex])
        return Spot(joint, self._shape.vertices[vertex] - self._shape.joints[joint], outward)


def _aim(joint: int, axis: Array | Triple, direction: Array, sigma_rad: float) -> Array:
    """Terms that turn `joint`'s own `axis` towards `direction`."""
    distances = direction / np.linalg.norm(direction)
    return plane_terms(joint, axis, 0.0, _AXES, 1 / sigma_rad, anchor_joints=joint, distances=distances)
