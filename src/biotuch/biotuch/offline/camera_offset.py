"""The camera's clock against the sensor's, from the touches themselves.

A hand stops near the body as a touch begins, and sets off as it ends. Sliding the sensor's edges along that pattern
finds the offset roughly, and tells whether it is clear. But the hand seems to stop early and to leave late, and more
so the slower it moves. So each touch is then timed by itself, with that slack shared out between its two ends by how
long the hand takes at each.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.keypoints import HAND_KEYPOINTS, KEYPOINT, keypoint_riders
from biotuch_body.model.kinematics import forward, place_all
from biotuch_body.projection import rays_of
from biotuch_core.records import NS_PER_S, Array, BodyEstimate
from biotuch_refiner.faults import fault_of
from scipy.ndimage import gaussian_filter1d


@dataclass(frozen=True)
class OffsetTuning:
    reach_s: float = 1.2
    """The largest offset that is looked for, either way. Webcams' stamps can be most of a second off."""
    step_s: float = 0.01
    """Between the offsets that are tried."""
    fewest_touches: int = 3
    most_touches: int = 100
    """More would only take time."""
    fewest_frames: int = 5
    """Around an edge, for it to be used."""
    smooth_s: float = 0.03
    """The width (sigma) over which a hand's speed is smoothed."""
    edge_s: float = 0.3
    """How much time on each side of an edge is compared."""
    slack_s: float = 0.3
    """The most by which a hand seems to stop early and to leave late."""
    still_m_per_s: float = 0.15
    """A hand at this speed counts as half still."""
    near_m: float = 0.25
    """A hand further than this from anything to touch hardly counts."""
    depth_trust: float = 0.4
    """Distance along the camera's axis counts this much."""
    milestones_m: tuple[float, float] = (0.04, 0.15)
    """A hand is timed at these distances from where it rests."""
    clear_step: float = 0.25
    """An offset is clear if the hands rest this much more on one side of the edges..."""
    clear_lead: float = 1.4
    """...and it fits this many times as well as any rival..."""
    rival_s: float = 0.4
    """...that is at least this far from it..."""
    clear_spread_s: float = 0.1
    """...and the touches scatter by no more than this."""
    outlier_sigmas: float = 2.5
    """A touch this far from the others is left out."""
    least_frames: float = 0.75
    """An offset of less than this many frames is not worth applying."""
    seen_confidence: float = 0.5
    """A keypoint with less is not used."""


TUNING = OffsetTuning()
_OFFSETS_S = np.arange(-TUNING.reach_s - TUNING.slack_s, TUNING.reach_s + TUNING.slack_s, TUNING.step_s)
_SIGMA_PER_MEDIAN = 1.48
_SHOULDERS = [KEYPOINT["left_shoulder"], KEYPOINT["right_shoulder"]]
_TARGETS = [*(KEYPOINT[name] for name in ("nose", "left_ear", "right_ear")), *_SHOULDERS]


class Offset(NamedTuple):
    seconds: float
    """Image stamp minus sensor time. Zero unless it is clear, and more than a frame."""
    note: str
    is_clear: bool = False


class _Motion(NamedTuple):
    """The hands around one edge of a touch."""

    time_s: Array
    """(T,) image stamps, counted from the sensor's edge."""
    places_m: Array
    """(T, 2, 2): each hand across the view, relative to the head and shoulders."""
    resting: Array
    """(T - 1,): how many hands are still, and near something that they might touch."""


def estimate_offset(model: BodyModel, estimates: Sequence[BodyEstimate], spans_ns: Sequence[tuple[int, int]]) -> Offset:
    """The camera's offset, from the sensor's contacts `spans_ns`."""
    stamps_ns = np.array([estimate.stamp_ns for estimate in estimates])
    touches = _touches(model, estimates, stamps_ns, spans_ns)
    if len(touches) < TUNING.fewest_touches:
        return Offset(0.0, f"not estimated: it takes {TUNING.fewest_touches} touches")
    rises = [(_rise(onset, edge_s), -_rise(release, edge_s)) for onset, release, edge_s in touches]
    rough_s, is_clear = _rough(np.mean(rises, axis=0))
    each_s = np.array([timed_s for touch in touches if (timed_s := _timed(*touch, rough_s)) is not None])
    unclear = Offset(0.0, f"not applied: {len(touches)} touches show no clear offset")
    if not is_clear or len(each_s) < TUNING.fewest_touches:
        return unclear
    deviations_s = np.abs(each_s - np.median(each_s))
    spread_s = _SIGMA_PER_MEDIAN * np.median(deviations_s)
    if spread_s > TUNING.clear_spread_s:
        return unclear
    seconds = float(each_s[deviations_s <= TUNING.outlier_sigmas * spread_s].mean())
    found = f"{seconds:+.3f} s from {len(each_s)} touches, which scatter by {spread_s:.3f} s"
    uncertainty_s = 2 * spread_s / np.sqrt(len(each_s))
    frame_s = np.median(np.diff(stamps_ns)) / NS_PER_S
    if abs(seconds) <= max(uncertainty_s, TUNING.least_frames * frame_s):
        return Offset(0.0, f"too small to correct: {found}", True)
    return Offset(seconds, f"applied: {found}", True)


def _touches(
    model: BodyModel, estimates: Sequence[BodyEstimate], stamps_ns: Array, spans_ns: Sequence[tuple[int, int]]
) -> list[tuple[_Motion, _Motion, float]]:
    """For each touch that was filmed: the hands around its onset and its release, and how long a stretch to compare."""
    first_ns, last_ns = stamps_ns[0] - NS_PER_S, stamps_ns[-1] + NS_PER_S
    filmed_ns = [(start_ns, end_ns) for start_ns, end_ns in spans_ns if first_ns < start_ns and end_ns < last_ns]
    touches = []
    for start_ns, end_ns in filmed_ns[:: len(filmed_ns) // TUNING.most_touches + 1]:
        onset, release = (_motion(model, estimates, stamps_ns, at_ns) for at_ns in (start_ns, end_ns))
        if onset and release:
            touches.append((onset, release, min((end_ns - start_ns) / NS_PER_S, TUNING.edge_s)))
    return touches


def _rough(rises: Array) -> tuple[float, bool]:
    """The best offset, and whether it stands out. `rises` is how well onsets, then releases, fit at each."""
    onsets, releases = rises
    slack = round(TUNING.slack_s / TUNING.step_s)
    shifts = range(-slack // 6, slack)  # A hand may also seem to stop a little late.
    fit = np.max([np.roll(onsets, shift) + np.roll(releases, -shift) for shift in shifts], axis=0)
    fit, offsets_s = fit[slack:-slack] / 2, _OFFSETS_S[slack:-slack]
    best_s = float(offsets_s[fit.argmax()])
    best_rival = fit[np.abs(offsets_s - best_s) > TUNING.rival_s].max()
    return best_s, fit.max() >= max(TUNING.clear_step, TUNING.clear_lead * best_rival)


def _rise(motion: _Motion, edge_s: float) -> Array:
    """For each offset, how much more the hands rest just after the edge than just before."""
    time_s, sums = motion.time_s, np.append(0, np.cumsum(motion.resting * np.diff(motion.time_s)))
    before, now, after = (np.interp(_OFFSETS_S + way, time_s, sums) for way in (-edge_s, 0, edge_s))
    is_seen = (_OFFSETS_S - edge_s >= time_s[0]) & (_OFFSETS_S + edge_s <= time_s[-1])
    return np.asarray((after - 2 * now + before) / edge_s * is_seen)


def _timed(onset: _Motion, release: _Motion, edge_s: float, rough_s: float) -> float | None:
    """One touch's offset, by the hand that is quickest to get away from it."""
    timings = []
    for hand in range(len(HAND_KEYPOINTS)):
        near_in, far_in = _milestones(-onset.time_s[::-1], onset.places_m[::-1, hand], -rough_s, edge_s)
        near_out, far_out = _milestones(release.time_s, release.places_m[:, hand], rough_s, edge_s)
        slow_in, slow_out = far_in - near_in, far_out - near_out
        timings.append((far_in + far_out, near_out - (near_in + near_out) * slow_out / (slow_in + slow_out)))
    return min((timing for timing in timings if np.isfinite(timing).all()), default=(0, None))[1]


def _milestones(time_s: Array, places_m: Array, rough_s: float, edge_s: float) -> list[float]:
    """When a hand that rests until about `rough_s` has gone each of `TUNING.milestones_m`, or NaN if it does not."""
    held_s = rough_s - np.linspace(0, edge_s / 2, 5)
    held_m = [np.interp(held_s, time_s, along).mean() for along in places_m.T]
    later = (time_s > held_s[-1]) & (time_s < rough_s + 3 * TUNING.edge_s)
    gone_m = np.maximum.accumulate(np.append(0, np.linalg.norm(places_m[later] - held_m, axis=1)))
    return list(np.interp(TUNING.milestones_m, gone_m, np.append(held_s[-1], time_s[later]), right=np.nan))


def _motion(model: BodyModel, estimates: Sequence[BodyEstimate], stamps_ns: Array, at_ns: int) -> _Motion | None:
    reach_ns = (TUNING.reach_s + 3 * TUNING.edge_s) * NS_PER_S
    around = estimates[slice(*stamps_ns.searchsorted((at_ns - round(reach_ns), at_ns + round(reach_ns))))]
    around = [estimate for estimate in around if fault_of(estimate, model) is None]
    if len(around) < TUNING.fewest_frames:
        return None
    bodies = [estimate.body for estimate in around if estimate.body]
    riders, rest_joints = keypoint_riders(model, bodies[0].betas), model.rest_joints(bodies[0].betas)
    points = np.array([place_all(forward(model.angles_of(body), rest_joints), *riders) for body in bodies])
    time_s, moves_m = np.array([estimate.stamp_ns - at_ns for estimate in around]) / NS_PER_S, _moves(around, points)
    steps_s = np.diff(time_s)
    velocities = gaussian_filter1d(moves_m / steps_s[:, None, None], TUNING.smooth_s / np.median(steps_s), axis=0)
    still = 1 / (1 + (velocities**2).sum(2) / TUNING.still_m_per_s**2)
    places_m = np.cumsum(np.concatenate([0 * moves_m[:1], moves_m]), axis=0)
    return _Motion(time_s, places_m, (still * _nearness(points)[1:]).sum(1))


def _moves(estimates: Sequence[BodyEstimate], points: Array) -> Array:
    """(T - 1, 2, 2): each hand's step across the view, from its keypoints where they are seen, and else the body's."""
    keypoints = np.nan_to_num(np.array([estimate.keypoints for estimate in estimates], float))
    rays = rays_of(estimates[0].camera, keypoints[..., :2].reshape(-1, 2)).reshape(len(points), -1, 2)
    is_seen = (keypoints[1:, :, 2:] > TUNING.seen_confidence) & (keypoints[:-1, :, 2:] > TUNING.seen_confidence)
    moves = np.where(is_seen, np.diff(rays, axis=0) * np.median(points[..., 2]), np.diff(points[..., :2], axis=0))
    return np.asarray(moves[:, HAND_KEYPOINTS].mean(2) - moves[:, _TARGETS].mean(1)[:, None])


def _nearness(points: Array) -> Array:
    """(T, 2): from 0 for a hand that is far from the head, the trunk and the other hand, to 1."""
    hands, chest = points[:, HAND_KEYPOINTS].mean(2), points[:, _SHOULDERS].mean(1)
    belly = (chest + 2 * points[:, KEYPOINT["pelvis"]]) / 3
    trunk = np.concatenate([points[:, _TARGETS], np.stack([chest, (chest + belly) / 2, belly], 1)], 1)
    from_trunk = hands[:, :, None] - trunk[:, None]
    from_other_hand = (hands - hands[:, ::-1])[:, :, None]
    apart = np.concatenate([from_trunk, from_other_hand], 2) * (1, 1, TUNING.depth_trust)
    nearest_m = np.linalg.norm(apart, axis=-1).min(2)
    return np.asarray(np.exp(-((nearest_m / TUNING.near_m) ** 6)))
