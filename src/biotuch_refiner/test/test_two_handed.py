"""Two-handed postures: their contacts are found and closed, whatever depth the estimate gave the arms."""

from dataclasses import replace

import numpy as np
import pytest
from biotuch_body.model.joints import ARMS, ELBOWS, SHOULDERS, WRISTS
from biotuch_body.model.keypoints import HAND_KEYPOINTS, KEYPOINT, keypoint_positions
from biotuch_body.projection import project
from biotuch_body.solver.least_squares import Prior, solve, unknowns
from biotuch_body.solver.terms import plane_terms
from biotuch_body.surface.patches import Surface
from biotuch_core.records import KEYPOINT_COUNT, BodyEstimate, Contact, Status
from biotuch_refiner.fit.posture_prior import recognised
from biotuch_refiner.moments import Observation, Observer, person_of
from biotuch_refiner.search.candidates import facing_away
from biotuch_refiner.settings import RefinerSettings
from biotuch_refiner.tuning import TUNING
from biotuch_sim.gestures import GESTURES
from biotuch_sim.participant import Participant
from biotuch_sim.posing import clearance_m
from biotuch_sim.settings import SimSettings
from refining import both_ways, refine, sighted

CROSSED = [name for name, gesture in GESTURES.items() if gesture.is_crossed]


def sticking_out(model, estimate, hand):
    """The estimate with one wrist 15 cm nearer the camera, which changes the order of the forearms if it was behind."""
    body = estimate.body
    angles, wrist = model.angles_of(body), model.chain(body).joints[WRISTS[hand]]
    terms = plane_terms(WRISTS[hand], 0.0, wrist * (1 - 0.15 / np.linalg.norm(wrist)), np.eye(3), 200.0)
    prior = Prior(angles, np.full_like(angles, 3.0))
    angles, _ = solve(angles, model.rest_joints(body.betas), unknowns(ARMS[hand]), prior, terms, 20)
    return replace(estimate, body=model.body_of(angles, body.betas))


def evidence_of(model, estimate, contact):
    observer, person = Observer(model, RefinerSettings(), TUNING), person_of(model, estimate.body.betas)
    return observer.step(Observation(estimate, contact), estimate.body, person, 0.0).evidence


def arm_joints(model, body):
    joints = model.chain(body).joints
    return joints[[*ELBOWS, *WRISTS]] - joints[SHOULDERS].mean(0)


@both_ways
@pytest.mark.parametrize("outer", ["left", "right"])
@pytest.mark.parametrize("gesture", CROSSED)
def test_both_hands_close_on_the_opposite_arms_with_nothing_buried(model, perform, gesture, outer, causal):
    truths, observations = perform(gesture, hand=outer)
    inner = int(outer == "left")
    observations = [(sticking_out(model, estimate, inner), contact) for estimate, contact in observations]
    betas = observations[0][0].body.betas
    results = refine(model, observations, causal)
    surface, errors_m = Surface(model), []
    for frame in np.flatnonzero([truth.contact for truth in truths])[2:]:
        result = results[frame]
        assert result.status is Status.REFINED
        assert {touch.hand for touch in result.touches} == {"left", "right"}
        for hand, touch in enumerate(result.touches):
            assert touch.region in ("shoulder", "upper_arm", "forearm")
            assert abs(touch.gap_m) < 0.005
            assert clearance_m(surface, model.angles_of(result.body), model.shape(betas), hand) > -0.015
        true = arm_joints(model, truths[frame].body)
        bodies = observations[frame][0].body, result.body
        errors_m.append([np.linalg.norm(arm_joints(model, body) - true, axis=1).mean() for body in bodies])
    before_m, after_m = np.mean(errors_m, axis=0)
    assert after_m < min(0.04, 0.6 * before_m)


@both_ways
def test_hands_that_float_before_the_face_come_to_touch_it_and_each_other(model, perform, causal):
    truths, observations = perform("cover_face")
    observations = [(sticking_out(model, sticking_out(model, each, 0), 1), contact) for each, contact in observations]
    results = refine(model, observations, causal)
    for frame in np.flatnonzero([truth.contact for truth in truths])[2:]:
        assert [touch.region for touch in results[frame].touches] == ["face", "face"]
        assert truths[frame].contacts <= {(patch.side, patch.part, patch.region) for patch in results[frame].patches}


@both_ways
def test_hidden_hands_that_were_put_in_front_come_together_behind_the_back(model, perform, causal):
    truths, observations = perform("behind", framing="whole")
    frames = np.flatnonzero([truth.contact for truth in truths])[5:11]
    guesses = []
    for frame in frames:
        estimate, contact = observations[frame]
        keypoints = estimate.keypoints.copy()
        keypoints[HAND_KEYPOINTS, 2], keypoints[[KEYPOINT["left_wrist"], KEYPOINT["right_wrist"]], 2] = 0, 0.25
        guess = sticking_out(model, sticking_out(model, replace(estimate, keypoints=keypoints), 0), 0)
        guesses.append((guess, contact))
    result = refine(model, guesses, causal)[-1]
    assert [touch.region for touch in result.touches] == ["hand", "hand"]
    errors_m = arm_joints(model, result.body) - arm_joints(model, truths[frames[-1]].body)
    assert np.linalg.norm(errors_m, axis=1).mean() < 0.08


@pytest.mark.slow
@pytest.mark.parametrize("turn_deg", [0.0, 60.0])
def test_each_posture_is_recognised_and_no_other_gesture_is_taken_for_one(model, turn_deg):
    families = {"hug": "grip", "folded_arms": "grip", "cover_face": "head", "both_cheeks": "head"}
    wanted = {name: {family} for name, family in families.items()} | {"chin_rest": {"head", "grip"}}
    participant = Participant(model, SimSettings("all", seed=5, turn_deg=turn_deg))
    person = person_of(model, participant.betas)
    for act in participant.script.acts:
        body = participant.body_at((act.arrive_s + act.leave_s) / 2)
        observer = Observer(model, RefinerSettings(), TUNING)
        moment = observer.step(
            Observation(BodyEstimate(0, body, participant.camera), Contact.CONTACT), body, person, 0.0
        )
        best_links = [link for posture in list(recognised(moment.evidence))[:1] for link in posture.links]
        assert {link.family for link in best_links} - {"hand"} == wanted.get(act.name, set()), act.name


@pytest.mark.parametrize(("gesture", "is_posture"), [("folded_arms", True), ("chin", False), ("chest", False)])
def test_a_hidden_hand_that_is_guessed_wrongly_spoils_no_crossed_arms_and_makes_none(
    model, perform, gesture, is_posture
):
    truths, observations = perform(gesture)
    frame = np.flatnonzero([truth.contact for truth in truths])[10]
    angles = model.angles_of(truths[frame].body)
    angles[ARMS[0]] = np.radians([(5, -10, -76), (0, -90, 0), (0, 0, 0)])  # The forearm points forward.
    body = model.body_of(angles, truths[frame].body.betas)
    camera = observations[frame][0].camera
    keypoints = np.column_stack([project(camera, keypoint_positions(model, body)), np.ones(KEYPOINT_COUNT)])
    keypoints[HAND_KEYPOINTS[0], 2], keypoints[KEYPOINT["left_wrist"], 2] = 0, 0.4
    observer, person = Observer(model, RefinerSettings(), TUNING), person_of(model, body.betas)
    moment = observer.step(Observation(BodyEstimate(0, body, camera, keypoints), Contact.CONTACT), body, person, 0.0)
    assert bool(recognised(moment.evidence)) == is_posture


@both_ways
def test_hands_that_are_seen_inside_each_other_are_in_reach_whatever_parting_them_costs(model, perform, causal):
    truths, observations = perform("palms")
    touching = np.flatnonzero([truth.contact for truth in truths])[:12]
    pressed = []
    for frame in touching:
        body = truths[frame].body
        angles, wrists = model.angles_of(body), model.chain(body).joints[WRISTS]
        terms = plane_terms(WRISTS[0], 0.0, (wrists[0] + wrists[1]) / 2, np.eye(3), 200.0)
        prior = Prior(angles, np.full_like(angles, 3.0))
        angles, _ = solve(angles, model.rest_joints(body.betas), unknowns(ARMS[0][:2]), prior, terms, 20)
        pressed.append(truths[frame]._replace(body=model.body_of(angles, body.betas)))
    seen = sighted(model, pressed, [observations[frame] for frame in touching])
    thrifty = replace(TUNING, following=replace(TUNING.following, most_added_cost=0.0))
    results = refine(model, seen, causal, tuning=thrifty)[3:]
    assert {result.status for result in results} == {Status.REFINED}
    assert {touch.region for result in results for touch in result.touches} == {"hand"}


def test_hidden_hands_that_another_estimator_put_behind_the_back_stay_where_it_put_them(model, perform):
    truths, observations = perform("behind", framing="whole")
    estimate, contact = observations[np.flatnonzero([truth.contact for truth in truths])[8]]
    keypoints = estimate.keypoints.copy()
    keypoints[HAND_KEYPOINTS, 2], keypoints[[KEYPOINT["left_wrist"], KEYPOINT["right_wrist"]], 2] = 0, 0.25
    placed = replace(estimate, keypoints=keypoints)
    in_front = sticking_out(model, sticking_out(model, placed, 0), 0)
    assert not recognised(evidence_of(model, placed, contact))
    assert [each.posture for each in recognised(evidence_of(model, in_front, contact))] == ["behind"]


def test_a_hand_whose_wrist_alone_is_seen_is_likelier_behind_the_skin_than_before_it(model, perform):
    truths, observations = perform("cheek", framing="whole")
    estimate, contact = observations[np.flatnonzero([truth.contact for truth in truths])[8]]
    wrist_only = estimate.keypoints.copy()
    wrist_only[HAND_KEYPOINTS[1], 2] = 0
    no_hands = wrist_only.copy()
    no_hands[HAND_KEYPOINTS, 2] = 0
    depths = [
        facing_away(evidence_of(model, replace(estimate, keypoints=keypoints), contact), 1)[2]
        for keypoints in (estimate.keypoints, no_hands, wrist_only)
    ]
    assert np.sign(depths).tolist() == [1, 1, -1]


def test_arms_that_were_estimated_in_the_wrong_order_cross_and_uncross_without_a_leap(model, perform):
    truths, observations = perform("hug")
    observations = sighted(model, truths, [(sticking_out(model, each, 0), contact) for each, contact in observations])
    results = refine(model, observations, False)
    errors_m = [arm_joints(model, a.body) - arm_joints(model, b.body) for a, b in zip(results, truths, strict=True)]
    assert np.linalg.norm(np.diff(errors_m, axis=0), axis=2).max() < 0.03
