"""What is wrong is doubted, and what is right is not."""

from dataclasses import replace

import numpy as np
import pytest
from biotuch_body.model.joints import ARMS, ELBOWS, FINGER_JOINTS, JOINT, WRISTS
from biotuch_body.model.keypoints import KEYPOINT
from biotuch_body.model.limits import LOW
from biotuch_core.records import Contact, Doubt, Status
from refining import both_ways, refine, sighted, with_fingers_hidden


def flagged(result, doubt):
    return set(np.flatnonzero(result.joint_doubts & doubt))


@both_ways
@pytest.mark.parametrize("gesture", ["cheek", "chest", "palms"])
def test_a_true_touch_is_not_doubted(model, perform, causal, gesture):
    truths, observations = perform(gesture)
    touching = [result for result in refine(model, sighted(model, truths, observations), causal) if result.touches]
    assert np.mean([bool(result.doubts or result.joint_doubts[ARMS[1]].any()) for result in touching]) < 0.2


@both_ways
def test_a_contact_while_the_hand_is_on_its_way_is_doubted(model, perform, causal):
    truths, observations = perform("crown")
    shoulder_to_wrist = [np.diff(model.chain(truth.body).joints[ARMS[1, ::2]], axis=0) for truth in truths]
    estimate, _ = observations[int(np.argmax(np.linalg.norm(np.array(shoulder_to_wrist)[:, 0, ::2], axis=1)))]
    held_out = [(replace(estimate, stamp_ns=frame * 33_000_000), Contact(frame >= 10)) for frame in range(20)]
    for result in refine(model, held_out, causal)[10:]:
        assert result.status is Status.OUT_OF_REACH or result.doubts & Doubt.APART


@both_ways
def test_legs_out_of_view_and_hidden_fingers_are_unseen_and_the_legs_stand(model, perform, causal):
    truths, observations = perform("cheek")
    hidden = [(with_fingers_hidden(each, 0), state) for each, state in sighted(model, truths, observations)[:20]]
    result = refine(model, hidden, causal)[-1]
    unseen = flagged(result, Doubt.UNSEEN)
    assert {JOINT["left_ankle"], JOINT["right_foot"], *FINGER_JOINTS[0]} <= unseen
    assert not {JOINT["head"], *ARMS[1]} & unseen
    assert np.abs(result.body.pose_rotvecs[[JOINT["left_knee"], JOINT["right_knee"]]]).max() < 0.2


def test_without_keypoints_only_what_is_outside_the_image_is_unseen(model, perform):
    estimate, _ = perform("cheek")[1][0]
    (result,) = refine(model, [(replace(estimate, keypoints=0 * estimate.keypoints), Contact.FREE)], True)
    assert JOINT["left_ankle"] in flagged(result, Doubt.UNSEEN)
    assert JOINT["left_elbow"] not in flagged(result, Doubt.UNSEEN)


def test_a_joint_that_is_seen_elsewhere_or_is_at_its_limit_or_leaps_says_so(model, perform):
    truths, observations = perform("cheek")
    still = [replace(each, body=truths[0].body) for each, _ in sighted(model, truths[:1] * 4, observations[:4])]
    still = [replace(each, sightings=None) for each in still]

    def last_of(estimate):
        return refine(model, [(each, Contact.FREE) for each in (*still[:-1], estimate)], True)[-1]

    assert not (last_of(still[-1]).joint_doubts & ~np.uint8(Doubt.UNSEEN)).any()
    keypoints = still[-1].keypoints.copy()
    keypoints[KEYPOINT["left_elbow"], 0] += 80
    assert flagged(last_of(replace(still[-1], keypoints=keypoints)), Doubt.MISFIT) == {ELBOWS[0]}
    angles = model.angles_of(truths[0].body)
    angles[ELBOWS[0], 1] = LOW[ELBOWS[0], 1] - 0.05
    bent = last_of(replace(still[-1], body=model.body_of(angles, truths[0].body.betas)))
    assert WRISTS[0] in flagged(bent, Doubt.JUMPS)
    assert WRISTS[1] not in flagged(bent, Doubt.JUMPS)
    (alone,) = refine(
        model, [(replace(still[0], body=model.body_of(angles, truths[0].body.betas)), Contact.FREE)], True
    )
    assert ELBOWS[0] in flagged(alone, Doubt.STRAINED)
