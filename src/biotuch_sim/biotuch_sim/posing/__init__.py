"""Inverse kinematics: the key poses of a gesture on any body, in the body's own axes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from biotuch_body.model import BodyModel, Shape
from biotuch_body.model.joints import ARMS, COLLARS, FINGER_JOINTS, JOINT
from biotuch_body.model.kinematics import TRANS
from biotuch_body.model.limits import HIGH, LOW
from biotuch_body.solver.least_squares import Prior, Unknowns, solve, unknowns
from biotuch_body.solver.terms import TERM, join
from biotuch_body.surface.patches import Surface
from biotuch_body.surface.proximity import proximities
from biotuch_body.surface.regions import HIDDEN
from biotuch_core.records import HANDS, Array
from numpy.typing import ArrayLike

from biotuch_sim.gestures import PALM
from biotuch_sim.posing.aims import MIRRORS, Aims
from biotuch_sim.posing.settling import Settler
from biotuch_sim.postures import IN_FRONT, POSTURES
from biotuch_sim.reaches import Gesture, Grip, Offer, Route


@dataclass(frozen=True)
class PosingTuning:
    near_m: float = 0.07
    """How far short of its end a reach's last control point is."""
    far_m: float = 0.2
    """How far from the skin the control point before that is."""
    approach_m: tuple[float, ...] = (0.05, 0.03, 0.015)
    """How far from the skin a hand is posed, step by step, before its gap is closed."""
    slide_keys: int = 9
    """How many poses a slide is made of."""
    way_keys: int = 33
    """How many poses the way to a gesture is made of."""
    stay_per_rad: float = 30.0
    """The weight that holds every joint while the last millimetres are closed, or an obstacle is cleared."""
    detour_kept: float = 0.85
    """The share of a detour round an obstacle that is left one pose further on the way."""
    iterations: int = 40
    """The most steps of one solve."""
    rest_clearance_m: float = 0.035
    """How far a resting hand is kept from the body."""
    most_lifts: int = 20
    """How often a resting arm is lifted to get there."""


TUNING = PosingTuning()
_BOWING = [JOINT["neck"], JOINT["head"]]
_NO_TERMS = np.empty(0, TERM)


class KeyPoses(NamedTuple):
    """The poses that a gesture passes through, as joint angles."""

    way_there: Array
    """(N,56,3), evenly spaced in progress, from rest to the first of `held`."""
    held: Array
    """(K,56,3), through which a sliding hand passes; just one if it stays."""


class Poser:
    """Finds the poses of gestures for one body shape."""

    def __init__(self, model: BodyModel, betas: Array, seated: bool) -> None:
        self.surface, self.shape = Surface(model), model.shape(betas)
        self._aims, self._settler = Aims(self.surface, self.shape), Settler(self.surface, self.shape)
        self._seated = seated
        self.rest = np.zeros((TRANS + 1, 3))
        self.rest[JOINT["head"], 0] = np.radians(POSTURES.nod_deg)
        for hand, side in enumerate(HANDS):
            self.rest[_arm_rows(hand)] = _side(hand, POSTURES.over_lap_deg if seated else POSTURES.hanging_deg)
            _set_grip(self.rest, hand, POSTURES.relaxed_grip)
            if seated:
                self.rest[JOINT[f"{side}_hip"]] = _side(hand, POSTURES.seated_hip_deg)
                self.rest[JOINT[f"{side}_knee"]] = _side(hand, POSTURES.seated_knee_deg)
        for hand in range(len(HANDS)):
            self.rest = self._cleared_from_body(self.rest, hand)

    def key_poses(self, gesture: Gesture, hand: int) -> KeyPoses:
        """The whole gesture, with `hand` leading."""
        held = [self.held_pose(gesture, hand)]
        if gesture.reach.slide_to:
            for slid in np.linspace(0, 1, TUNING.slide_keys)[1:]:
                held.append(self._touching(held[-1], gesture, hand, slid))
        return KeyPoses(self._way_to(held[0], gesture, hand), np.stack(held))

    def held_pose(self, gesture: Gesture, hand: int) -> Array:
        """(56,3): the pose in which the hands have arrived."""
        angles = self.rest.copy()
        angles[_BOWING, 0] += np.radians(gesture.nod_deg)
        for side, route in _routes(gesture, hand).items():
            angles[_arm_rows(side)] = _side(side, route.end)
        for side, reach in gesture.reaches(hand).items():
            _set_grip(angles, side, reach.grip)
        if isinstance(gesture.other, Offer):
            _set_grip(angles, 1 - hand, gesture.other.grip or PALM)
            free, prior = _arm_problem({1 - hand: _routes(gesture, hand)[1 - hand]})
            terms = self._aims.offer(gesture.other, 1 - hand, self._seated)
            angles = solve(angles, self.shape.joints, free, prior, terms, TUNING.iterations)[0]
            angles = self._settler.settled(angles, free, prior, terms, ())
        angles = self._touching(self._short_of(angles, gesture, hand, TUNING.near_m), gesture, hand)
        for side, reach in gesture.reaches(hand).items():
            angles = self._settler.wrapped(angles, side, reach.grip.wrap_deg)
        return angles

    def _short_of(self, angles: Array, gesture: Gesture, hand: int, gap_m: float) -> Array:
        """The pose in which each reaching hand is still `gap_m` from where it will stop."""
        reaches, routes = gesture.reaches(hand), _routes(gesture, hand)
        terms = [self._aims.reach(reach, side, reach.gap_m + gap_m) for side, reach in reaches.items()]
        if gesture.is_crossed:
            terms.append(self._aims.layers(hand, gap_m))
        free, prior = _arm_problem({side: routes[side] for side in reaches})
        return solve(angles, self.shape.joints, free, prior, join(*terms), TUNING.iterations)[0]

    def _touching(self, angles: Array, gesture: Gesture, hand: int, slid: float = 0.0) -> Array:
        """The pose in which the gesture's contacts are made, from one that is clear of the skin."""
        reaches, routes, links = gesture.reaches(hand), _routes(gesture, hand), gesture.contacts(hand)
        free, prior = _arm_problem({side: routes[side] for side in reaches})
        is_loose = any(reach.also for reach in reaches.values())
        for gap_m in (*TUNING.approach_m, 0.0):
            terms = [self._aims.reach(one, side, one.gap_m + gap_m, slid, is_loose) for side, one in reaches.items()]
            if gesture.is_crossed:
                terms.append(self._aims.layers(hand, gap_m / 2) if gap_m else self._aims.hanging_elbows())
            angles = self._settler.settled(angles, free, prior, join(*terms), links, closes=not gap_m)
        # A pad may be unable to reach its very site, so the last millimetres ask only for contact.
        return self._settler.settled(angles, free, _staying(angles), _NO_TERMS, links)

    def _way_to(self, arrived: Array, gesture: Gesture, hand: int) -> Array:
        """A Bezier curve from rest, bent round whatever is in its way. It is followed backwards, from the skin."""
        controls = np.stack([self.rest, *self._control_poses(arrived, gesture, hand), arrived])
        done = np.linspace(0, 1, TUNING.way_keys)
        left = 1 - done
        way = np.einsum("ck,cja->kja", [left**3, 3 * left**2 * done, 3 * left * done**2, done**3], controls)
        free, _ = _arm_problem(_routes(gesture, hand))
        detour = np.zeros_like(arrived)
        for key in range(len(way) - 2, 0, -1):
            start = np.clip(way[key] + detour * min(TUNING.detour_kept, key / (key + 1)), LOW, HIGH)
            cleared = self._settler.settled(start, free, _staying(start), _NO_TERMS, (), closes=False)
            detour, way[key] = cleared - way[key], cleared
        return np.asarray(way)

    def _control_poses(self, arrived: Array, gesture: Gesture, hand: int) -> tuple[Array, Array]:
        """The poses that the way there is drawn towards, early and late."""
        unwrapped = arrived.copy()
        for side, reach in gesture.reaches(hand).items():
            _set_grip(unwrapped, side, reach.grip)
        near = self._short_of(unwrapped, gesture, hand, TUNING.near_m)
        far = self._short_of(near, gesture, hand, TUNING.far_m)
        if isinstance(gesture.other, Offer):
            far[ARMS[1 - hand, 0]] += _side(1 - hand, POSTURES.offer_swing_deg)
        for side, route in _routes(gesture, hand).items():
            near[ARMS[side, 0]] += _side(side, route.late_shoulder)
            if route.early:
                far[_arm_rows(side)] = _side(side, route.early)
        return far, near

    def _cleared_from_body(self, angles: Array, hand: int) -> Array:
        """Lift a resting arm until its hand is clear of the hips and thighs, whatever their size."""
        angles = angles.copy()
        for _ in range(TUNING.most_lifts):
            gap = clearance_m(self.surface, angles, self.shape, hand)
            if gap > TUNING.rest_clearance_m:
                break
            angles[ARMS[hand, :2]] += _side(hand, POSTURES.lift_deg)
        return angles


def clearance_m(surface: Surface, angles: Array, shape: Shape, hand: int) -> float:
    """The distance from a hand and its forearm to anything else, legs included; negative inside."""
    found = proximities(surface.pose(angles, shape), surface.mesh, surface.patches, hand, np.ones(HIDDEN + 1, bool))
    return float(found["distance"].min(initial=np.inf))


def _side(hand: int, degrees: ArrayLike) -> Array:
    """Angles that are written in degrees for the left side, in radians for this hand's side."""
    sign = MIRRORS[hand, 0]
    return np.asarray(np.radians(np.array(degrees, float)) * (1, sign, sign))


def _arm_rows(hand: int) -> list[int]:
    return [COLLARS[hand], *ARMS[hand]]


def _set_grip(angles: Array, hand: int, grip: Grip) -> None:
    """Curls one hand's fingers, in place."""
    curls = np.array([grip.index_curl_deg, *[grip.others_curl_deg] * 3])
    closed = np.minimum(curls / POSTURES.closed_deg, 1)
    fingers = np.zeros((len(curls), len(POSTURES.curl_shares), 3))
    fingers[:, 0, 0] = closed * POSTURES.gathered_deg
    fingers[:, 0, 1] = (1 - closed) * POSTURES.together_deg
    fingers[:, :, 2] = -np.outer(curls, POSTURES.curl_shares)
    thumb = POSTURES.flat_thumb_deg if grip.is_flat else POSTURES.tucked_thumb_deg
    if grip.is_fist:
        thumb = POSTURES.fist_thumb_deg
    angles[FINGER_JOINTS[hand]] = _side(hand, [*fingers.reshape(-1, 3), *thumb])


def _routes(gesture: Gesture, hand: int) -> dict[int, Route]:
    """The route of each arm that moves."""
    moves = {hand: gesture.reach, 1 - hand: gesture.other}
    return {side: move.route or IN_FRONT for side, move in moves.items() if move}


def _arm_problem(routes: dict[int, Route]) -> tuple[Unknowns, Prior]:
    """These arms as unknowns, each kept close to the end of its route."""
    prior = Prior(np.zeros((TRANS + 1, 3)), np.zeros((TRANS + 1, 3)))
    for side, route in routes.items():
        prior.mean[_arm_rows(side)] = _side(side, route.end)
        prior.weight[_arm_rows(side)] = 1 / np.radians(POSTURES.arm_sigmas_deg)
    return unknowns([row for side in routes for row in _arm_rows(side)]), prior


def _staying(angles: Array) -> Prior:
    return Prior(angles, np.full_like(angles, TUNING.stay_per_rad))
