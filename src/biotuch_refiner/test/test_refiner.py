from dataclasses import replace

import numpy as np
import pytest
from biotuch_body.model.joints import ARMS, FINGER_JOINTS, WRISTS
from biotuch_body.model.limits import HIGH, LOW
from biotuch_body.solver.least_squares import Prior, solve, unknowns
from biotuch_body.solver.terms import plane_terms
from biotuch_body.surface.closing import hand_gap
from biotuch_body.surface.patches import Surface
from biotuch_core.records import HANDS, Contact, RefinedBody, Status, Touch
from biotuch_refiner.live.touch_events import TouchTracker
from biotuch_refiner.settings import RefinerSettings
from biotuch_refiner.tuning import FollowingTuning, OfflineTuning, RefinerTuning
from biotuch_sim.gestures import GESTURES
from biotuch_sim.posing import clearance_m
from refining import both_ways, refine

from biotuch_refiner import moments, offline_refiner

UNSMOOTHED = RefinerSettings(smoothing_cutoff_hz=1000.0, smoothing_window_s=0.001)
ONE_OF_EACH = {gesture.category: name for name, gesture in GESTURES.items() if gesture.category != "hover"}


def with_keypoints(observations, change):
    return [(replace(estimate, keypoints=change(estimate.keypoints)), contact) for estimate, contact in observations]


@both_ways
@pytest.mark.parametrize("gesture", ONE_OF_EACH.values())
def test_the_right_hands_close_their_gaps_within_the_joint_limits(model, perform, gesture, causal):
    (truths, observations), surface = perform(gesture), Surface(model)
    results = refine(model, observations, causal)
    for frame in np.flatnonzero([truth.contact for truth in truths])[2:]:
        result, angles = results[frame], model.angles_of(results[frame].body)
        hands = [hand for hand, gap in enumerate(truths[frame].gaps) if gap]
        assert result.status is Status.REFINED
        assert {touch.hand for touch in result.touches} == {HANDS[hand] for hand in hands}
        for hand in hands:
            assert abs(hand_gap(surface, angles, model.shape(result.body.betas), hand).distance_m) <= 0.005
            assert ((angles >= LOW - 1e-9) & (angles <= HIGH + 1e-9))[ARMS[hand]].all()


@both_ways
@pytest.mark.parametrize("keypoints", [True, False])
def test_the_wrist_ends_nearer_the_truth_and_never_jumps(model, perform, causal, keypoints):
    truths, observations = perform("nose,cheek,forehead")
    results = refine(model, with_keypoints(observations, lambda seen: seen * keypoints), causal)

    def wrists(bodies):
        return np.array([model.chain(body).joints[WRISTS[1]] - body.trans for body in bodies])

    true, touching = wrists(truth.body for truth in truths), [bool(truth.contact) for truth in truths]
    before, after = wrists(e.body for e, _ in observations) - true, wrists(result.body for result in results) - true
    gain = np.linalg.norm(after[touching], axis=1).mean() / np.linalg.norm(before[touching], axis=1).mean()
    assert gain < (0.65 if keypoints else 0.8)
    assert np.linalg.norm(np.diff(after, axis=0), axis=1).max() < (0.06 if causal else 0.03)


@both_ways
def test_only_the_touching_arm_changes(model, perform, causal):
    _, observations = perform("cheek")
    still = [(estimate, Contact.FREE) for estimate, _ in observations]
    for touched, free in zip(refine(model, observations, causal), refine(model, still, causal), strict=True):
        changed = (touched.body.pose_rotvecs != free.body.pose_rotvecs).any(1)
        assert set(np.flatnonzero(changed)) <= {*ARMS[1], *FINGER_JOINTS[1]}
        assert np.array_equal(touched.body.trans, free.body.trans)


def test_a_recording_refined_in_pieces_has_the_same_touches_as_one_refined_whole(model, perform):
    _, observations = perform("nose,cheek,forehead")
    whole = refine(model, observations, False)
    tuning = RefinerTuning(offline=OfflineTuning(shortest_piece_frames=60))
    assert len(list(offline_refiner._pieces(observations, tuning))) > 1
    refiner = offline_refiner.OfflineRefiner(model, RefinerSettings(), observations[0][0].body.betas, tuning)
    for piece, one in zip(refiner.refine(observations), whole, strict=True):
        assert piece.status is one.status
        assert np.abs(piece.body.pose_rotvecs - one.body.pose_rotvecs)[ARMS].max() < (0.02 if one.touches else 0.15)


def spoil(estimate, **body):
    return replace(estimate, body=replace(estimate.body, **body))


@both_ways
@pytest.mark.parametrize(
    ("change", "status"),
    [
        (lambda e: spoil(e, pose_rotvecs=e.body.pose_rotvecs * np.nan), Status.INVALID_ESTIMATE),
        (lambda e: spoil(e, pose_rotvecs=e.body.pose_rotvecs[:22]), Status.INVALID_ESTIMATE),
        (lambda e: replace(e, body_model="another"), Status.INVALID_ESTIMATE),
        (lambda e: replace(e, body=None), Status.NO_PERSON),
        (lambda e: replace(e, keypoints=e.keypoints + (200, 0, 0)), Status.OTHER_PERSON),  # noqa: RUF005
    ],
)
def test_a_bad_frame_is_left_as_it_was_and_says_why(model, perform, causal, change, status):
    observations = list(perform("cheek")[1])
    frame = int(np.flatnonzero([contact for _, contact in observations])[10])
    observations[frame] = change(observations[frame][0]), Contact.CONTACT
    results = refine(model, observations, causal)
    assert (results[frame].status, results[frame].touches) == (status, ())
    assert results[frame].body is observations[frame][0].body
    assert results[frame + 1].status is Status.REFINED


@both_ways
@pytest.mark.parametrize("turn_deg", [0.0, 60.0])
def test_a_wrong_contact_with_the_arms_at_rest_moves_nothing(model, perform, causal, turn_deg):
    resting = [estimate for estimate, _ in perform("cheek", turn_deg=turn_deg)[1][:25]]
    results = refine(model, [(estimate, Contact(frame >= 15)) for frame, estimate in enumerate(resting)], causal)
    for estimate, result in zip(resting[15:], results[15:], strict=True):
        assert result.status is Status.OUT_OF_REACH
        assert result.body is estimate.body


@both_ways
def test_a_silent_sensor_refines_nothing(model, perform, causal):
    estimates = [estimate for estimate, _ in perform("cheek")[1]]
    results = refine(model, [(estimate, Contact.UNKNOWN) for estimate in estimates], causal, UNSMOOTHED)
    assert {result.status for result in results} == {Status.UNKNOWN}
    assert (
        max(
            np.abs(r.body.pose_rotvecs - e.body.pose_rotvecs)[1:].max() for r, e in zip(results, estimates, strict=True)
        )
        < 0.005
    )


@both_ways
@pytest.mark.parametrize("status", [Status.UNKNOWN, Status.OUT_OF_REACH])
def test_a_brief_lapse_within_a_touch_keeps_its_correction(model, perform, causal, status):
    observations = list(perform("cheek")[1])
    unbroken = refine(model, observations, causal)
    lapse = np.flatnonzero([contact for _, contact in observations])[10:14]
    with pytest.MonkeyPatch.context() as patch:
        if status is Status.UNKNOWN:
            for frame in lapse:
                observations[frame] = observations[frame][0], Contact.UNKNOWN
        else:
            fail_to_close(patch, [observations[frame][0].stamp_ns for frame in lapse])
        results = refine(model, observations, causal)

    def wrist(body):
        return model.chain(body).joints[WRISTS[1]]

    for frame in lapse:
        estimate, contact = observations[frame]
        assert (results[frame].status, results[frame].contact, results[frame].touches) == (status, contact, ())
        assert np.linalg.norm(wrist(estimate.body) - wrist(unbroken[frame].body)) > 0.03
        assert np.linalg.norm(wrist(results[frame].body) - wrist(unbroken[frame].body)) < 0.015
    assert results[lapse[-1] + 1].status is Status.REFINED


def fail_to_close(patch, stamps_ns):
    """Make some frames' contact impossible to close, by allowing it no depth at all."""

    observe = moments.Observer.step

    def step(observer, observation, *others):
        moment, estimate = observe(observer, observation, *others), observation.estimate
        if estimate.stamp_ns in stamps_ns:
            moment.tuning = RefinerTuning(following=FollowingTuning(deepest_m=-1.0))
        return moment

    patch.setattr(moments.Observer, "step", step)


def deepest_m(model, body):
    """How far the hands and forearms are inside anything."""
    surface, shape = Surface(model), model.shape(body.betas)
    return -min(clearance_m(surface, model.angles_of(body), shape, hand) for hand in (0, 1))


def with_wrist_pushed_back(model, truths, observations, contact, farthest_m):
    """The true bodies as estimates, with the right wrist drifting away from the camera and back."""
    pushed, free = [], unknowns(ARMS[1])
    for truth, (estimate, _), share in zip(truths, observations, np.hanning(len(truths)), strict=True):
        angles, wrist = model.angles_of(truth.body), model.chain(truth.body).joints[WRISTS[1]]
        terms = plane_terms(WRISTS[1], 0.0, np.add(wrist, (0, 0, share * farthest_m)), np.eye(3), 200.0)
        prior = Prior(angles, np.full_like(angles, 3.0))
        angles, _ = solve(angles, model.rest_joints(truth.body.betas), free, prior, terms, 20)
        pushed.append((replace(estimate, body=model.body_of(angles, truth.body.betas)), contact))
    return pushed


@both_ways
@pytest.mark.parametrize(("contact", "status"), [(Contact.FREE, Status.FREE), (Contact.UNKNOWN, Status.UNKNOWN)])
def test_a_buried_arm_is_brought_smoothly_to_the_skin_and_no_further(model, perform, causal, contact, status):
    truths, observations = perform("chest")
    held = [truth for truth in truths if truth.contact][:1] * 40
    observations = with_wrist_pushed_back(model, held, observations[:40], contact, 0.06)
    results = refine(model, observations, causal, UNSMOOTHED)
    before_m = np.array([deepest_m(model, estimate.body) for estimate, _ in observations])
    after_m = np.array([deepest_m(model, result.body) for result in results])
    assert {result.status for result in results} == {status}
    assert before_m.max() > 0.03
    assert after_m.max() < 0.015
    assert after_m.min() > -0.005
    wrists = np.array([model.chain(result.body).joints[WRISTS] for result in results])
    assert np.linalg.norm(np.diff(wrists, axis=0), axis=2).max() < 0.01


@both_ways
@pytest.mark.parametrize("gesture", ["chest", "hover_chest", "palms"])
def test_a_clear_body_is_left_exactly_as_it_is_even_against_the_skin(model, perform, gesture, causal):
    truths, observations = perform(gesture)
    clear = [pair for pair in zip(truths, observations, strict=True) if deepest_m(model, pair[0].body) < 0.003]
    assert len(clear) > len(truths) / 2
    for truth, (estimate, _) in clear[::5]:
        (result,) = refine(model, [(replace(estimate, body=truth.body), Contact.FREE)], causal)
        np.testing.assert_allclose(result.body.pose_rotvecs[1:], truth.body.pose_rotvecs[1:], atol=1e-12)


def test_a_loop_back_in_time_starts_afresh(model, perform):
    _, observations = perform("cheek")
    twice = refine(model, observations[:80] + observations, True)
    for first, again in zip(twice[:80], twice[80:], strict=False):
        np.testing.assert_allclose(again.body.pose_rotvecs, first.body.pose_rotvecs, atol=0.02)


def test_a_touch_is_announced_once_with_its_gaps_and_survives_a_silent_frame(model, perform):
    observations, tracker = list(perform("cheek")[1]), TouchTracker()
    touching = np.flatnonzero([contact for _, contact in observations])
    observations[touching[10]] = observations[touching[10]][0], Contact.UNKNOWN
    began, ended = [event for result in refine(model, observations, True) for event in tracker.update(result)]
    assert (began.began, began.stamp_ns) == (True, observations[touching[0]][0].stamp_ns)
    assert (ended.began, ended.stamp_ns) == (False, observations[touching[-1] + 1][0].stamp_ns)
    assert (began.touch.hand, began.touch.region) == ("right", "face")
    assert abs(began.touch.gap_m) < 0.005 < abs(began.touch.gap_before_m)


@pytest.mark.parametrize("slide", [("face", "head"), ("upper_arm", "shoulder", "forearm", "shoulder")])
def test_a_touch_may_slide_but_another_part_of_the_body_is_a_new_touch(slide):
    tracker, said = TouchTracker(), []
    for frame, region in enumerate(["hand", "hand", *slide]):
        touches = (Touch("left", region, np.zeros(3), 0.02, 0.0),)
        said += tracker.update(RefinedBody(frame * 33_000_000, None, Contact.CONTACT, Status.REFINED, touches))
    assert [(event.began, event.touch.region) for event in said] == [(True, "hand"), (False, "hand"), (True, slide[0])]
