"""With our own estimator's sightings, the whole body is fitted again."""

from dataclasses import replace

import numpy as np
import pytest
from biotuch_body.model.joints import FINGER_JOINTS, JOINT, ROOT, WRISTS
from biotuch_body.model.limits import HIGH, LOW
from biotuch_core.records import Contact, Status
from biotuch_refiner.tuning import FeetTuning, OfflineTuning, RefinerTuning
from refining import both_ways, refine, sighted, with_fingers_hidden

ANKLES = [JOINT["left_ankle"], JOINT["right_ankle"]]


def joints_of(model, bodies):
    return np.array([model.chain(body).joints for body in bodies])


@pytest.fixture(scope="module")
def cheek(model, perform):
    truths, observations = perform("cheek", framing="whole")
    return truths, sighted(model, truths, observations)


@both_ways
def test_every_frame_ends_nearer_the_truth_within_the_limits_and_the_touch_closes(model, cheek, causal):
    truths, observations = cheek
    results = refine(model, observations, causal)
    true = joints_of(model, (truth.body for truth in truths))

    def error_m(bodies):
        joints = joints_of(model, bodies)
        return np.linalg.norm(joints - joints[:, ROOT, None] - true + true[:, ROOT, None], axis=2).mean()

    assert error_m(result.body for result in results) < 0.6 * error_m(estimate.body for estimate, _ in observations)
    for frame in np.flatnonzero([truth.contact for truth in truths])[2:]:
        (touch,) = results[frame].touches
        assert (results[frame].status, touch.hand, touch.region) == (Status.REFINED, "right", "face")
        assert abs(touch.gap_m) < 0.005
    angles = np.array([model.angles_of(result.body) for result in results])[:, : JOINT["jaw"]]
    assert ((angles > LOW[: JOINT["jaw"]] - 2e-3) & (angles < HIGH[: JOINT["jaw"]] + 2e-3)).all()


def test_a_clip_solved_in_windows_is_the_same_as_one_solved_whole(model, cheek):
    whole = refine(model, cheek[1], False)
    windows = refine(model, cheek[1], False, tuning=RefinerTuning(offline=OfflineTuning(window_frames=25)))
    apart_m = joints_of(model, (each.body for each in whole)) - joints_of(model, (each.body for each in windows))
    assert [result.status for result in windows] == [result.status for result in whole]
    assert np.linalg.norm(apart_m, axis=2).max() < 0.015


@pytest.mark.parametrize("has_sightings", [True, False])
def test_fast_frames_that_are_interpolated_end_where_fitting_each_would_put_them(model, cheek, has_sightings):
    fast = [
        (replace(each, stamp_ns=each.stamp_ns // 2, sightings=each.sightings if has_sightings else None), contact)
        for each, contact in cheek[1]
    ]
    thinned = refine(model, fast, False)
    every = refine(model, fast, False, tuning=RefinerTuning(offline=OfflineTuning(shortest_step_s=0.0)))
    apart_m = joints_of(model, (each.body for each in every)) - joints_of(model, (each.body for each in thinned))
    assert [result.status for result in thinned] == [result.status for result in every]
    assert 0 < np.linalg.norm(apart_m[:, WRISTS], axis=2).mean() < 0.006


@both_ways
def test_planted_feet_slide_less(model, cheek, causal):
    def sliding_m(tuning):
        results = refine(model, cheek[1], causal, tuning=tuning)[20:]
        return np.linalg.norm(
            np.diff(joints_of(model, (each.body for each in results))[:, ANKLES], axis=0), axis=2
        ).sum()

    assert sliding_m(RefinerTuning()) < 0.8 * sliding_m(RefinerTuning(feet=FeetTuning(shortest_s=np.inf)))


@both_ways
def test_a_fist_that_is_lost_from_view_on_the_chest_stays_a_fist(model, perform, causal):
    truths, observations = perform("fist_on_chest")
    observations = sighted(model, truths, observations)
    lost = np.flatnonzero([truth.contact for truth in truths])[6:]
    for frame in lost:  # The estimator lets the fingers of a lost hand open.
        estimate = with_fingers_hidden(observations[frame][0], 1)
        opened = estimate.body.pose_rotvecs.copy()
        opened[FINGER_JOINTS[1]] *= np.exp(-(frame - lost[0]) / 10)
        observations[frame] = replace(estimate, body=replace(estimate.body, pose_rotvecs=opened)), Contact.CONTACT
    results = refine(model, observations, causal)

    def reach_m(body):
        joints = model.chain(body).joints
        return np.linalg.norm(joints[JOINT["right_middle3"]] - joints[WRISTS[1]])

    true_m = reach_m(truths[lost[-1]].body)
    assert reach_m(observations[lost[-1]][0].body) > true_m + 0.05
    assert reach_m(results[lost[-1]].body) < true_m + 0.02


@both_ways
def test_a_brief_silence_keeps_the_hand_on_the_skin(model, cheek, causal):
    truths, observations = cheek
    silent = np.flatnonzero([truth.contact for truth in truths])[10:14]
    broken = [(each, Contact.UNKNOWN if frame in silent else state) for frame, (each, state) in enumerate(observations)]
    unbroken, results = refine(model, observations, causal), refine(model, broken, causal)
    for frame in silent:
        assert (results[frame].status, results[frame].touches, results[frame].patches) == (Status.UNKNOWN, (), ())
        np.testing.assert_allclose(results[frame].body.pose_rotvecs, unbroken[frame].body.pose_rotvecs, atol=1e-9)


@both_ways
def test_estimates_with_and_without_sightings_may_take_turns(model, cheek, causal):
    truths, observations = cheek
    mixed = [
        (replace(each, sightings=None) if n % 20 < 3 else each, state) for n, (each, state) in enumerate(observations)
    ]
    results = refine(model, mixed, causal)
    assert all(result.body.is_sound for result in results)
    assert all(result.touches for result, truth in zip(results, truths, strict=True) if truth.contact)


@both_ways
def test_unsound_sightings_make_the_estimate_invalid(model, cheek, causal):
    estimate, _ = cheek[1][0]
    spoilt = replace(estimate, sightings=replace(estimate.sightings, slopes=estimate.sightings.slopes + 1000))
    assert refine(model, [(spoilt, Contact.FREE)], causal)[0].status is Status.INVALID_ESTIMATE


@both_ways
@pytest.mark.parametrize("seed", range(6))
def test_any_sound_estimates_give_sound_bodies(model, cheek, causal, seed):
    """Wild poses, places, stamps and sightings, with contacts at random."""
    random = np.random.default_rng(seed)
    steps_ns = random.choice([1, 4_000_000, 33_000_000, 400_000_000, 900_000_000], 16, p=[0.1, 0.2, 0.5, 0.1, 0.1])
    observations = []
    for stamp_ns, (estimate, _) in zip(np.cumsum(steps_ns).tolist(), cheek[1][60:], strict=False):
        body, sightings = estimate.body, estimate.sightings
        pose_rotvecs = body.pose_rotvecs + random.normal(0, random.choice([0.01, 0.3, 3]), (55, 3))
        trans = body.trans * random.choice([1, 1, 1, 0, -1, 100])
        points = sightings.points * (1, 1, random.choice([0, 1, 1, 5000]))
        sightings = replace(sightings, points=points) if seed % 2 else None
        body = replace(body, pose_rotvecs=pose_rotvecs, trans=trans)
        wild = replace(estimate, stamp_ns=stamp_ns, body=body, sightings=sightings)
        observations.append((wild, Contact(random.choice([-1, 0, 1, 1]))))
    results = refine(model, observations, causal)
    assert [result.contact for result in results] == [contact for _, contact in observations]
    assert all(result.body.is_sound for result in results)
