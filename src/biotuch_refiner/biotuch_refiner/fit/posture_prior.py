"""The prior over two-handed postures, such as a hug or hands over the face. `bake/bake_postures.py` makes it.

Estimators put such arms at the right place in the image and at almost any depth, and a local solver cannot take one
forearm through the other. So each posture is a Gaussian over a few points of the arms and over their angles. Given
where those points are seen, it says how well it matches, which contacts to close, where to start, and how deep each
point lies. With f the way that the chest faces:

    depth    r = (f . (point - anchor) - expected depth) / sigma
    resting  r = f . (elbow or wrist - chest) / sigma      draws crossed arms in until the chest bears them
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from biotuch_body.model.joints import COLLARS, ELBOWS, JOINT, SHOULDERS, WRISTS
from biotuch_body.model.keypoints import KEYPOINT, Riders
from biotuch_body.model.kinematics import Chain, place_all
from biotuch_body.solver.terms import join, plane_terms
from biotuch_core.records import ANYTHING, HANDS, Array, Expected

from biotuch_refiner.expectation import agrees, names_both_hands, narrowed
from biotuch_refiner.fit.evidence import Evidence
from biotuch_refiner.hypotheses import LIMB_ROWS, Hypothesis, Link

POSTURES_FILE = Path(__file__).parents[1] / "data" / "postures.npz"
ROWS = np.ravel(LIMB_ROWS)
"""The joints whose angles a posture has."""
_PARTS = ("shoulder", "elbow", "wrist", "middle1", "palm")
_POINT_NAMES = ["chest", "nose", *(f"{side}_{part}" for side in HANDS for part in _PARTS)]
_POINT = {name: index for index, name in enumerate(_POINT_NAMES)}
_IS_PALM = np.char.endswith(_POINT_NAMES, "palm")
_ON_HANDS = [[_POINT[f"{side}_{part}"] for part in ("wrist", "middle1")] for side in HANDS]
_ON_ONE_ARM = sum(np.outer(*[np.char.startswith(_POINT_NAMES, side)] * 2) for side in HANDS)
"""(P, P): 1 for two points of the same arm, which share an error in depth."""
_PALM_NORMAL_M = (0.0, -0.05, 0.0)
"""The point `palm` stands this far from the wrist, and so tells which way the hand faces."""
_CHEST = JOINT["spine3"]
_DEPTH_NAMES = [
    ("left_wrist", "right_wrist"),
    ("left_elbow", "right_elbow"),
    *(
        (f"{side}_{part}", anchor.format(side=side, other=other))
        for side, other in (HANDS, HANDS[::-1])
        for part, anchor in (
            ("shoulder", "chest"),
            ("elbow", "{side}_shoulder"),
            ("wrist", "chest"),
            ("middle1", "{side}_wrist"),
            ("palm", "{side}_wrist"),
            ("middle1", "{other}_elbow"),
            ("middle1", "nose"),
        )
    ),
]
_DEPTHS = np.array([[_POINT[name] for name in pair] for pair in _DEPTH_NAMES])
"""(D, 2): each point whose depth a posture holds, and its anchor."""


class Posture(NamedTuple):
    """One Gaussian. Points are flattened, in the chest's axes, and in units of the arm's length."""

    hypothesis: Hypothesis
    mean_points: Array
    mean_angles: Array
    """(len(ROWS), 3)."""
    covariance: Array
    """Of the points."""
    angle_covariance: Array
    """(3 len(ROWS), 3 P): of the angles with the points."""

    @property
    def is_crossed(self) -> bool:
        """Whether each hand grips the other arm."""
        return [link.family for link in self.hypothesis.links] == ["grip", "grip"]

    @property
    def is_behind(self) -> bool:
        """Whether the hands are behind the back."""
        return all(self.mean_points.reshape(-1, 3)[wrist, 2] < 0 for wrist, _ in _ON_HANDS)


def posture_riders(rest_joints: Array, keypoints: Riders) -> Riders:
    """The points that describe a posture. `chest` is midway between the shoulders when the collars are at rest."""
    placed = {
        "chest": (_CHEST, rest_joints[SHOULDERS].mean(0) - rest_joints[_CHEST]),
        "nose": (keypoints.joints[KEYPOINT["nose"]], keypoints.offsets[KEYPOINT["nose"]]),
        **{f"{side}_palm": (wrist, _PALM_NORMAL_M) for side, wrist in zip(HANDS, WRISTS, strict=True)},
    }
    joints, offsets = zip(*(placed.get(name) or (JOINT[name], (0, 0, 0)) for name in _POINT_NAMES), strict=True)
    return Riders(np.array(joints), np.array(offsets))


def arm_length_m(rest_joints: Array) -> float:
    bones = rest_joints[[ELBOWS[0], WRISTS[0]]] - rest_joints[[SHOULDERS[0], ELBOWS[0]]]
    return float(np.linalg.norm(bones, axis=1).sum())


def posture_points(chain: Chain, riders: Riders, length_m: float) -> Array:
    """(3 P,): where those points are, as a `Posture` has them."""
    points = place_all(chain, *riders)
    return np.asarray((points - points[_POINT["chest"]]) @ chain.glob_rotmats[_CHEST] / length_m).ravel()


def recognised(evidence: Evidence, expected: Expected = ANYTHING) -> dict[Hypothesis, float]:
    """The few postures that match the arms, best first, with the cost of each match. None may match well enough.

    A posture without links is a decoy: arms that match it best are left to the search for single contacts. One that
    is `expected` is recognised more readily.
    """
    tuning = evidence.tuning.postures
    seen = _Seen(evidence, evidence.free_chain, tuning.matching_depth_sigma_m)
    costs = {}
    for posture in _postures().values():
        is_possible = agrees(posture.hypothesis, expected) or not (expected.is_binding and posture.hypothesis.links)
        is_possible &= _may_be_behind(evidence) or not posture.is_behind
        is_asked_for = names_both_hands(expected) and agrees(posture.hypothesis, expected)
        most_misfit = tuning.most_expected_misfit if is_asked_for else tuning.most_misfit
        if is_possible and (misfit := seen.misfit(posture)) < most_misfit:
            costs[narrowed(posture.hypothesis, expected)] = misfit + seen.vagueness(posture)
    best = sorted(costs, key=costs.__getitem__)[: tuning.most_tried]
    if not best or not best[0].links:
        return {}
    return {each: costs[each] for each in best if each.links and costs[each] < costs[best[0]] + tuning.rival_cost}


def posture_start(evidence: Evidence, name: str) -> Array:
    """The evidence's angles, with the arms as this posture would have them where they are seen."""
    posture = _postures()[name]
    seen = _Seen(evidence, evidence.free_chain, evidence.tuning.postures.depth_sigma_m)
    angles = evidence.angles.copy()
    angles[ROWS] = posture.mean_angles + (posture.angle_covariance @ seen.surprise(posture)).reshape(-1, 3)
    return angles


def posture_collars(name: str) -> Array:
    """(2, 3): the collars' usual angles in this posture. Nothing in the image tells how far forward they are."""
    return np.asarray(_postures()[name].mean_angles[np.isin(ROWS, COLLARS)])


def is_crossed(name: str) -> bool:
    return _postures()[name].is_crossed


def posture_terms(evidence: Evidence, name: str) -> Array:
    """The depths that this posture expects of arms that are seen where these are."""
    tuning = evidence.tuning.postures
    posture = _postures()[name]
    seen = _Seen(evidence, evidence.chain, tuning.depth_sigma_m)
    points, anchors = _DEPTHS.T
    expected = (posture.mean_points + posture.covariance @ seen.surprise(posture))[2::3]
    spread = posture.covariance[2::3, 2::3]
    variances = spread[points, points] + spread[anchors, anchors] - 2 * spread[points, anchors]
    sigmas_m = np.sqrt(variances * seen.length_m**2 + tuning.least_sigma_m**2)
    joints, offsets = seen.riders
    forward = evidence.chain.glob_rotmats[_CHEST][:, 2]
    depths = plane_terms(
        joints[points],
        offsets[points],
        offsets[anchors],
        np.tile(forward, (len(points), 1)),
        1 / sigmas_m,
        anchor_joints=joints[anchors],
        distances=(expected[points] - expected[anchors]) * seen.length_m,
        robust=tuning.robust_sigmas,
    )
    if not posture.is_crossed:
        return depths
    ends = [*ELBOWS, *WRISTS]
    chest = offsets[_POINT["chest"]]
    resting = plane_terms(ends, 0.0, chest, [forward] * len(ends), 1 / tuning.resting_sigma_m, anchor_joints=_CHEST)
    return join(depths, resting)


class _Seen:
    """A frame's points, and the covariance of their errors: small across the view, and large along it."""

    def __init__(self, evidence: Evidence, chain: Chain, depth_sigma_m: float) -> None:
        tuning = evidence.tuning.postures
        self.riders = posture_riders(evidence.shape.joints, evidence.riders)
        self.length_m = arm_length_m(evidence.shape.joints)
        self._points = posture_points(chain, self.riders, self.length_m)
        rays = place_all(chain, *self.riders) @ chain.glob_rotmats[_CHEST]
        rays /= np.linalg.norm(rays, axis=1, keepdims=True) + 1e-9
        across_m = np.where(_IS_PALM, tuning.palm_sigma_m, tuning.across_sigma_m)
        in_depth = depth_sigma_m**2 * (np.eye(len(rays)) + tuning.arm_depth_factor**2 * _ON_ONE_ARM)
        # All the points are measured from the chest, and so share its error.
        anywhere = np.diag(across_m**2) + tuning.chest_sigma_m**2
        noise = np.einsum("pq,pa,qb->paqb", in_depth, rays, rays) + np.einsum("pq,ab->paqb", anywhere, np.eye(3))
        self._noise = noise.reshape(rays.size, rays.size) / self.length_m**2
        self._evidence = evidence

    def _covariance(self, posture: Posture) -> Array:
        """Of the points as they are seen, if the arms are in this posture."""
        hidden_sigmas = _hidden_sigmas_m(self._evidence, posture).repeat(3) / self.length_m
        return np.asarray(posture.covariance + self._noise + np.diag(hidden_sigmas**2))

    def surprise(self, posture: Posture) -> Array:
        """How far the points are from the posture's mean, divided by the covariance that it and the errors give."""
        return np.linalg.solve(self._covariance(posture), self._points - posture.mean_points)

    def misfit(self, posture: Posture) -> float:
        """The squared Mahalanobis distance from the posture's mean."""
        return float((self._points - posture.mean_points) @ self.surprise(posture))

    def vagueness(self, posture: Posture) -> float:
        """What a posture pays for its own spread, or a wide one would win every match."""
        return float(np.linalg.slogdet(self._covariance(posture))[1] - np.linalg.slogdet(self._noise)[1])


def _may_be_behind(evidence: Evidence) -> bool:
    """Whether the person faces the camera with both hands hidden. One is faintly seen, so they are in the image.

    Another estimator that has put both behind the back already knows more of their places than a posture does.
    """
    chain = evidence.chain
    forward = chain.glob_rotmats[_CHEST][:, 2]
    faces_camera = forward @ evidence.view_axes[0, 2] < 0
    are_hidden = 0 < evidence.seen.max() <= evidence.tuning.evidence.seen_confidence
    are_placed = not evidence.is_sighted and ((chain.joints[WRISTS] - chain.joints[_CHEST]) @ forward < 0).all()
    return bool(faces_camera and are_hidden and not are_placed)


def _hidden_sigmas_m(evidence: Evidence, posture: Posture) -> Array:
    """(P,): the further error of each point of a hand that this posture hides, so that its place is a guess.

    Crossed arms may hide the less sure hand. It is faintly seen, which a hand outside the image is not.
    """
    tuning = evidence.tuning.postures
    sigmas_m = np.zeros(len(_POINT_NAMES))
    hand = int(evidence.seen.argmin())
    if posture.is_behind:
        sigmas_m[np.ravel(_ON_HANDS)] = tuning.behind_sigma_m
    elif posture.is_crossed and evidence.seen[hand] > 0 and evidence.is_seen(1 - hand):
        sigmas_m[_ON_HANDS[hand]] = tuning.hidden_sigma_m * max(1 - evidence.seen[hand] / tuning.sure_confidence, 0)
    return sigmas_m


@cache
def _postures() -> dict[str, Posture]:
    with np.load(POSTURES_FILE, allow_pickle=False) as file:
        arrays = {key: file[key] for key in file}
    postures = {}
    for index, name in enumerate(arrays["names"].tolist()):
        links = zip(arrays["link_hands"][index].tolist(), arrays["link_families"][index].tolist(), strict=True)
        hypothesis = Hypothesis(tuple(Link(hand, family) for hand, family in links if family), name)
        postures[name] = Posture(hypothesis, *(arrays[key][index].astype(float) for key in Posture._fields[1:]))
    return postures
