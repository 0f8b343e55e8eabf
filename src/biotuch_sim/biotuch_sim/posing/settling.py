"""Rests any set of hands and forearms on the skin, with no arm inside anything.

Each round measures the surface, and solves with it replaced by its tangent planes:

    contact    r = (n . (p - a) + press) / sigma            at each link's nearest point
    barrier    r = min(0, n . (p - a) - margin) / sigma     at every point that is near anything

The simulator's truth must not rest on the code that it is used to judge, so this is not the refiner's way of closing.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from biotuch_body.model import Shape
from biotuch_body.model.joints import ELBOWS, FINGER_JOINTS, FINGERS, SHOULDERS
from biotuch_body.solver.least_squares import Prior, Unknowns, solve
from biotuch_body.solver.terms import BARRIER, PLANE, join, plane_terms
from biotuch_body.surface.closing import held
from biotuch_body.surface.patches import Posed, Surface
from biotuch_body.surface.proximity import PROXIMITY, proximities
from biotuch_body.surface.regions import HIDDEN, REGION, TRUNK
from biotuch_core.records import HANDS, Array
from scipy.spatial.distance import cdist

from biotuch_sim.posing.aims import MIRRORS
from biotuch_sim.postures import POSTURES
from biotuch_sim.reaches import Link


@dataclass(frozen=True)
class SettlingTuning:
    contact_sigma_m: float = 0.001
    """Holds a link on the skin."""
    barrier_sigma_m: float = 0.001
    """Holds a hand or a forearm out of it."""
    press_m: float = 0.0005
    """How far a link presses in."""
    margin_m: float = 0.009
    """How far from the trunk and the head a hand or a forearm stays that is not meant to touch them."""
    margin_sigma_m: float = 0.003
    upper_arm_give_m: float = 0.015
    """How far an upper arm may sink into the chest. Both are soft."""
    upper_arm_sigma_m: float = 0.005
    armpit_share: float = 0.55
    """This much of the upper arm, from the shoulder, is not kept out: the skin folds there in any pose."""
    upper_arm_near_m: float = 0.06
    """Only its patches that are this near a patch of the chest are."""
    wrap_step_deg: float = 2.0
    """How far wrapping fingers curl at a time."""
    wrap_press_m: float = 0.0015
    """How far they may press in."""
    tolerance_m: float = 0.001
    """The rounds end when no gap or depth is wrong by more than this."""
    rounds: int = 14
    steps_a_round: int = 6
    hold_per_rad: float = 8.0
    """How much harder each round is tied to the one before, so that two tangent planes cannot take turns."""


TUNING = SettlingTuning()
_NO_REGION = np.zeros(HIDDEN + 1, bool)
_ARM_REGIONS = ("upper_arm", "forearm", "hand")
_MAY_ALSO_TOUCH = {
    **dict.fromkeys(("face", "head"), ("face", "head")),
    **dict.fromkeys(("neck", "shoulder", "torso"), ("neck", "shoulder", "torso")),
    "upper_arm": ("shoulder",),
}
"""What lies on a region is not kept off these, which run into it."""


class Settler:
    """Settles poses of one body shape."""

    def __init__(self, surface: Surface, shape: Shape) -> None:
        self._surface, self._shape = surface, shape
        self._seeds = surface.patches.members[surface.patches.starts[:-1]]
        self._torso = self._patches(TRUNK, "torso")
        upper_arms = []
        for arm in range(len(HANDS)):
            patches = self._patches(arm, "upper_arm")
            shoulder_x, elbow_x = shape.joints[[SHOULDERS[arm], ELBOWS[arm]], 0]
            shares = (shape.vertices[self._seeds[patches], 0] - shoulder_x) / (elbow_x - shoulder_x)
            upper_arms.append(patches[shares > TUNING.armpit_share])
        self._upper_arms = upper_arms

    def settled(
        self, angles: Array, free: Unknowns, prior: Prior, terms: Array, links: Collection[Link], closes: bool = True
    ) -> Array:
        """The pose near `angles` that meets `prior` and `terms`, in which `links` touch, or merely may."""
        arms_meet = any(link.region in _ARM_REGIONS for link in links)
        arms = [arm for arm in range(len(HANDS)) if arms_meet or free.columns[SHOULDERS[arm], 0] >= 0]
        for done in range(TUNING.rounds):
            posed = self._surface.pose(angles, self._shape)
            near = {arm: self._near(posed, arm) for arm in arms}
            records = np.concatenate(list(near.values()))
            touches = [self._nearest(posed, near, link) for link in sorted(links) if closes]
            misses_m = [-records["distance"].min(initial=0), *(touch["distance"][0] for touch in touches)]
            if max(misses_m) < TUNING.tolerance_m and (done > 1 or not (closes or len(terms))):
                break
            contacts = [self._terms(posed, touch, PLANE, -TUNING.press_m, TUNING.contact_sigma_m) for touch in touches]
            barriers = [self._barriers(posed, near[arm], arm, links) for arm in arms]
            tied = held(prior, angles, TUNING.hold_per_rad * done)
            all_terms = join(terms, *contacts, *barriers)
            angles = solve(angles, self._shape.joints, free, tied, all_terms, TUNING.steps_a_round)[0]
        return angles

    def wrapped(self, angles: Array, hand: int, wrap_deg: float) -> Array:
        """The pose with the four fingers curled up to `wrap_deg` further. Each bone stops where it meets the skin."""
        fingers = FINGER_JOINTS[hand].reshape(len(FINGERS), -1)[: FINGERS.index("thumb")]
        steps = np.zeros(fingers.shape) - MIRRORS[hand, 0] * np.radians(TUNING.wrap_step_deg) * np.array(
            POSTURES.curl_shares
        )
        for _ in range(round(wrap_deg / TUNING.wrap_step_deg)):
            curled = angles.copy()
            curled[fingers, 2] += steps
            found = self._near(self._surface.pose(curled, self._shape), hand)
            is_sunk = np.isin(
                fingers, self._surface.mesh.owners[found["probe"][found["distance"] < -TUNING.wrap_press_m]]
            )
            # A bone that has sunk in stops its own joint, and those nearer the palm. The finger takes back its step.
            steps[np.logical_or.accumulate(is_sunk[:, ::-1], axis=1)[:, ::-1]] = 0
            stopped = fingers[is_sunk.any(1)]
            curled[stopped] = angles[stopped]
            angles = curled
        return angles

    def _near(self, posed: Posed, arm: int) -> Array:
        return proximities(posed, self._surface.mesh, self._surface.patches, arm, _NO_REGION)

    def _patches(self, part: int, region: str) -> Array:
        patches = self._surface.patches
        own = np.arange(patches.part_starts[part], patches.part_starts[part + 1])
        return np.asarray(own[patches.regions[own] == REGION[region]])

    def _nearest(self, posed: Posed, near: dict[int, Array], link: Link) -> Array:
        """One `PROXIMITY` record: where the link is nearest to touching. From afar, that is judged by the seeds."""
        arm, regions = HANDS.index(link.side), self._surface.mesh.regions
        found = near[arm]
        found = found[
            (regions[found["probe"]] == REGION[link.part]) & (regions[found["target"]] == REGION[link.region])
        ]
        if not len(found):
            targets = self._patches(1 - arm if link.region in _ARM_REGIONS else TRUNK, link.region)
            found = self._between_seeds(posed, self._patches(arm, link.part), targets)
            apart = found["probe_point"] - found["target_point"]
            found["distance"] = np.linalg.norm(apart, axis=1)
            found["normal"] = apart / found["distance"][:, None]
        return np.asarray(found[[found["distance"].argmin()]])

    def _between_seeds(self, posed: Posed, probes: Array, targets: Array) -> Array:
        """A `PROXIMITY` record for each of the patches `probes`, to the tangent plane of the nearest of `targets`."""
        points = posed.seeds.T
        nearest = targets[cdist(points[probes], points[targets]).argmin(1)]
        found = np.empty(len(probes), PROXIMITY)
        found["probe"], found["target"] = self._seeds[probes], self._seeds[nearest]
        found["probe_point"], found["target_point"] = points[probes], points[nearest]
        found["normal"] = posed.seed_normals[nearest]
        found["distance"] = ((points[probes] - points[nearest]) * found["normal"]).sum(1)
        return found

    def _barriers(self, posed: Posed, found: Array, arm: int, links: Collection[Link]) -> Array:
        """What keeps one arm out of everything, and a little off the trunk where it is not meant to touch that."""
        mesh = self._surface.mesh
        keeps_off = mesh.parts[found["target"]] == TRUNK
        for link in links:
            if link.side == HANDS[arm] and link.region in _MAY_ALSO_TOUCH:
                is_allowed = np.isin(
                    mesh.regions[found["target"]], [REGION[name] for name in _MAY_ALSO_TOUCH[link.region]]
                )
                keeps_off &= ~(is_allowed & (mesh.regions[found["probe"]] == REGION[link.part]))
        upper_arm = self._between_seeds(posed, self._upper_arms[arm], self._torso)
        apart_m = np.linalg.norm(upper_arm["probe_point"] - upper_arm["target_point"], axis=1)
        upper_arm = upper_arm[apart_m < TUNING.upper_arm_near_m]
        return join(
            self._terms(posed, found, BARRIER, 0.0, TUNING.barrier_sigma_m),
            self._terms(posed, found[keeps_off], BARRIER, TUNING.margin_m, TUNING.margin_sigma_m),
            self._terms(posed, upper_arm, BARRIER, -TUNING.upper_arm_give_m, TUNING.upper_arm_sigma_m),
        )

    def _terms(self, posed: Posed, found: Array, kind: int, distance_m: float, sigma_m: float) -> Array:
        """A term for each record, whose two points ride on the joints that own them."""
        joints = self._surface.mesh.owners[[found["probe"], found["target"]]]
        from_joints = np.stack([found["probe_point"], found["target_point"]]) - posed.chain.joints[joints]
        offsets, anchors = np.einsum("kna,knab->knb", from_joints, posed.chain.glob_rotmats[joints])
        return plane_terms(
            joints[0],
            offsets,
            anchors,
            found["normal"],
            1 / sigma_m,
            anchor_joints=joints[1],
            distances=distance_m,
            kind=kind,
        )
