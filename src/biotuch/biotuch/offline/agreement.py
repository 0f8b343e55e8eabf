"""Whether the video bears the signal out: hands should be nearer to skin in contact than in free time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.keypoints import HAND_KEYPOINTS, KEYPOINT, keypoint_positions
from biotuch_core.errors import log
from biotuch_core.records import Array, BodyEstimate, Contact
from biotuch_refiner.faults import fault_of


@dataclass(frozen=True)
class AgreementTuning:
    depth_trust: float = 0.4
    """Distance along the camera's axis counts this much, since estimators are worst at it."""
    clear_m: float = 0.1
    """A hand this far from everything that it could touch is probably clear of it..."""
    nearer_share: float = 0.8
    """...unless that is under this share of its distance in free time."""
    reversed_m: float = 0.03
    """Hands that are this much further from skin in contact than in free time contradict the signal too."""
    fewest_frames: int = 5
    most_frames: int = 300
    """Of each state. More would only take time."""
    near_m: float = 0.12
    """A hand at this distance from the body's axes has a nearness of a half."""
    usual_nearness: float = 0.3
    """That of hands in free time, for somebody who is never seen then."""


TUNING = AgreementTuning()
_HEAD = [KEYPOINT[name] for name in ("nose", "left_ear", "right_ear")]
_ARMS = [[KEYPOINT[f"{side}_{joint}"] for joint in ("shoulder", "elbow", "wrist")] for side in ("left", "right")]


def warn_of_disagreement(model: BodyModel, estimates: Sequence[BodyEstimate], states: Array) -> None:
    """`states` has the signal's contact state for each estimate."""
    touching_m = _usual_distance_m(model, estimates, np.flatnonzero(states == Contact.CONTACT))
    free_m = _usual_distance_m(model, estimates, np.flatnonzero(states == Contact.FREE))
    is_nearer = touching_m < TUNING.nearer_share * free_m
    if (touching_m > TUNING.clear_m and not is_nearer) or touching_m > free_m + TUNING.reversed_m:
        in_free = f", and {100 * free_m:.0f} cm where it says free" if np.isfinite(free_m) else ""
        log.warning(
            "the video disagrees with the signal: where it says contact, the hands are %.0f cm from any skin%s. "
            "Check that the two belong together, and --polarity: a signal that goes up at a touch needs 'rises'",
            100 * touching_m,
            in_free,
        )


def nearness_to_skin(model: BodyModel, estimates: Sequence[BodyEstimate]) -> Array:
    """For each estimate, from 0 for hands that are far from any skin to 1; NaN without a body."""
    distances_m = np.full(len(estimates), np.nan)
    for frame, estimate in enumerate(estimates):
        if estimate.body and fault_of(estimate, model) is None:
            distances_m[frame] = _distance_m(keypoint_positions(model, estimate.body))
    return np.asarray(1 / (1 + (distances_m / TUNING.near_m) ** 2))


def agreement(nearness: Array, states: Array) -> float:
    """How much nearer somebody's hands are in contact than in free time. Contact without them in view counts as 0."""
    is_seen, is_contact = np.isfinite(nearness), states == Contact.CONTACT
    free = nearness[is_seen & (states == Contact.FREE)]
    free_nearness = free.mean() if len(free) >= TUNING.fewest_frames else TUNING.usual_nearness
    return float((nearness[is_seen & is_contact] - free_nearness).sum() / max(is_contact.sum(), 1))


def _usual_distance_m(model: BodyModel, estimates: Sequence[BodyEstimate], frames: Array) -> float:
    """The median of `_distance_m` in these frames; NaN if they are too few."""
    sampled = (estimates[frame] for frame in frames[:: len(frames) // TUNING.most_frames + 1])
    bodies = [estimate.body for estimate in sampled if estimate.body and fault_of(estimate, model) is None]
    if len(bodies) < TUNING.fewest_frames:
        return np.nan
    return float(np.median([_distance_m(keypoint_positions(model, body)) for body in bodies]))


def _distance_m(points: Array) -> float:
    """From the nearer hand to the head, the trunk's axis, the other arm or the other hand."""
    chest = (points[_ARMS[0][0]] + points[_ARMS[1][0]]) / 2
    trunk = np.linspace(points[KEYPOINT["nose"]], chest, 3), np.linspace(chest, points[KEYPOINT["pelvis"]], 6)
    distances_m = []
    for hand, other in ((0, 1), (1, 0)):
        shoulder, elbow, wrist = points[_ARMS[other]]
        other_arm = np.linspace(shoulder, elbow, 4), np.linspace(elbow, wrist, 4), points[HAND_KEYPOINTS[other]]
        targets = np.concatenate([points[_HEAD], *trunk, *other_arm])
        apart = (points[HAND_KEYPOINTS[hand], None] - targets) * (1, 1, TUNING.depth_trust)
        distances_m.append(np.linalg.norm(apart, axis=-1).min())
    return float(min(distances_m))
