"""The real networks and the fit, on images of the simulated participant."""

import importlib.util
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from biotuch_body.model import load_body_model
from biotuch_body.model.axes import rotated
from biotuch_body.model.joints import JOINT, WRISTS
from biotuch_body.model.keypoints import HAND_KEYPOINTS, KEYPOINT, keypoint_positions
from biotuch_body.model.limits import HIGH, LOW
from biotuch_body.projection import project
from biotuch_body.seen.priors import RELAXED, following
from biotuch_core.errors import BioTuchError
from biotuch_core.records import NS_PER_S, Camera, Frame
from biotuch_estimator.estimator import Estimator
from biotuch_estimator.settings import EstimatorSettings
from biotuch_estimator.tracking.networks import Crop, Network
from biotuch_sim.builds import stature_and_bmi
from biotuch_sim.participant import Participant
from biotuch_sim.settings import SimSettings
from biotuch_sim.studio import Studio
from scipy.spatial.transform import Rotation

MODEL = load_body_model()
CAMERA = Camera.guess(640, 480)
NOSE = KEYPOINT["nose"]
RIGHT = 1


def film(gesture, seed=0, **more):
    """The frames and true bodies from rest until well into the touch."""
    settings = SimSettings(gestures=gesture, hand="right", seed=seed, **more)
    participant = Participant(MODEL, settings)
    studio, (act,) = Studio(MODEL, participant.camera, settings), participant.script.acts
    times_s = np.arange(act.start_s, act.arrive_s + 0.5, 1 / 30)
    bodies = [participant.body_at(time_s) for time_s in times_s]
    return [Frame(round(t * NS_PER_S), studio.photograph(b)) for t, b in zip(times_s, bodies, strict=True)], bodies


def estimate_all(frames, camera=CAMERA, **settings):
    estimator = Estimator(MODEL, EstimatorSettings(**settings))
    return [estimator.step(frame, camera) for frame in frames]


def pixels(body, camera=CAMERA):
    return project(camera, keypoint_positions(MODEL, body))


def shown(images, start_s=0.0):
    return [Frame(round((start_s + number / 30) * NS_PER_S), rgb) for number, rgb in enumerate(images)]


@pytest.fixture(scope="module")
def cheek():
    return film("cheek")


@pytest.mark.parametrize(
    ("gesture", "more"), [("mouth", {}), ("palm_point", {"posture": "seated"}), ("shoulder", {"turn_deg": -30.0})]
)
def test_the_body_matches_the_person_during_a_touch(gesture, more):
    frames, bodies = film(gesture, seed=4, **more)
    estimates = estimate_all(frames)
    for estimate in estimates:
        angles = MODEL.angles_of(estimate.body)
        assert (angles >= LOW - 1e-6).all()
        assert (angles <= HIGH + 1e-6).all()
    assert all(estimate.keypoints[HAND_KEYPOINTS[RIGHT], 2].all() for estimate in estimates[-10:])
    body, truth = estimates[-1].body, bodies[-1]
    errors_px = np.linalg.norm(pixels(body) - pixels(truth), axis=1)
    assert errors_px[NOSE] < 4
    assert errors_px[HAND_KEYPOINTS[RIGHT]].mean() < 7
    turns = MODEL.chain(body).glob_rotmats @ MODEL.chain(truth).glob_rotmats.transpose(0, 2, 1)
    degrees = np.degrees(Rotation.from_matrix(turns).magnitude())
    assert degrees[[JOINT["spine3"], JOINT["head"]]].max() < 20
    assert degrees[WRISTS[RIGHT]] < 40
    assert MODEL.chain(body).joints[0, 2] == pytest.approx(MODEL.chain(truth).joints[0, 2], rel=0.15)
    assert estimates[-1].body_model == MODEL.hash


def test_the_stages_side_by_side_give_what_they_give_in_turn(cheek):
    frames = cheek[0][::2]
    together = Estimator(MODEL).estimates((frame, CAMERA) for frame in frames)
    for one, other in zip(estimate_all(frames), together, strict=True):
        assert np.array_equal(one.body.pose_rotvecs, other.body.pose_rotvecs)
        assert np.array_equal(one.keypoints, other.keypoints)


def test_a_still_person_costs_no_more_runs_of_the_networks_at_a_higher_frame_rate(cheek, monkeypatch):
    calls, run = [], Network.__call__
    monkeypatch.setattr(Network, "__call__", lambda *arguments: calls.append(1) or run(*arguments))
    counts = []
    for fps in (30, 120):
        estimates = estimate_all([Frame(n * NS_PER_S // fps, cheek[0][0].rgb) for n in range(fps // 2)])
        assert estimates[-1].keypoints[HAND_KEYPOINTS[RIGHT], 2].all()
        counts.append(len(calls) - sum(counts))
    assert counts[1] < 1.3 * counts[0]


def test_legs_out_of_view_have_no_keypoints_and_stay_straight(cheek):
    estimate = estimate_all(cheek[0][:5])[-1]
    assert not estimate.keypoints[[KEYPOINT["left_ankle"], KEYPOINT["right_ankle"]]].any()
    assert np.abs(estimate.body.pose_rotvecs[[JOINT["left_knee"], JOINT["right_knee"]]]).max() < 0.3


def test_with_no_time_for_networks_the_flow_keeps_the_body_on_a_person_who_moves(cheek, monkeypatch):
    first, *later = shown(np.roll(cheek[0][0].rgb, 6 * number, axis=1) for number in range(4))
    estimator, calls, run = Estimator(MODEL), [], Network.__call__
    before = estimator.step(first, CAMERA).keypoints
    monkeypatch.setattr(Network, "__call__", lambda network, *more: calls.append(network.size) or run(network, *more))
    after = [estimator.step(frame, CAMERA, deadline_s=0).keypoints for frame in later][-1]
    followed = [NOSE, KEYPOINT["left_shoulder"], *HAND_KEYPOINTS[RIGHT]]
    assert (after - before)[followed, 0] == pytest.approx(18, abs=3)
    assert set(calls) == {192}  # the face's alone


def test_a_stoop_is_not_taken_for_standing_upright():
    settings = SimSettings("chest", seed=2, framing="whole", image_width=480, image_height=640, pitch_deg=15)
    participant = Participant(MODEL, settings)
    studio, upright = Studio(MODEL, participant.camera, settings), participant.body_at(0)
    bodies = []
    for lean_rad in np.radians([0] * 6 + [*range(0, 50, 4)] + [50] * 6):
        angles = MODEL.angles_of(upright)
        angles[0] = (Rotation.from_rotvec(angles[0]) * Rotation.from_euler("x", lean_rad)).as_rotvec()
        angles[[JOINT[f"{side}_{part}"] for side in ("left", "right") for part in ("hip", "shoulder")], 0] -= lean_rad
        bodies.append(MODEL.body_of(angles, upright.betas))
    found = estimate_all(shown(map(studio.photograph, bodies)), participant.camera)[-1].body
    trunk, true_trunk = (np.subtract(*MODEL.chain(body).joints[[JOINT["neck"], 0]]) for body in (found, bodies[-1]))
    assert np.degrees(Rotation.align_vectors(trunk, true_trunk)[0].magnitude()) < 20


def estimate_afar(posture, speed_m_s, pitch_deg=0):
    """The last estimate of a whole body that may be moving away, and the truth. The camera may look down on it."""
    settings = SimSettings(gestures="chest", posture=posture, seed=2)
    participant = Participant(MODEL, settings)
    studio, still = Studio(MODEL, CAMERA, settings), participant.body_at(0)
    bodies = [replace(still, trans=still.trans + np.array([0, -0.25, 0.9 + speed_m_s * n / 30])) for n in range(45)]
    turn = Rotation.from_euler("x", pitch_deg, degrees=True).as_matrix()
    bodies = [replace(rotated(MODEL, body, turn), trans=body.trans) for body in bodies]
    return MODEL.chain(estimate_all(shown(map(studio.photograph, bodies)))[-1].body), MODEL.chain(bodies[-1])


@pytest.mark.parametrize(("posture", "speed_m_s"), [("seated", 0.0), ("standing", 0.6)])
def test_a_whole_body_is_followed_sitting_or_moving_away(posture, speed_m_s):
    joints, true_joints = (chain.joints for chain in estimate_afar(posture, speed_m_s))
    assert joints[0, 2] == pytest.approx(true_joints[0, 2], rel=0.12)
    ends = [JOINT["head"], JOINT["left_knee"], JOINT["right_knee"]]
    assert np.abs((joints - joints[0]) - (true_joints - true_joints[0]))[ends].max() < 0.15


@pytest.mark.parametrize(
    ("posture", "pitch_deg", "share"), [("standing", 20, 0.5), ("seated", 20, 0.5), ("standing", -15, 0.2)]
)
def test_a_camera_that_looks_down_or_up_tilts_the_whole_body_and_bends_no_knee(posture, pitch_deg, share):
    """At least this share of the pitch is found. From below, the feet show less of it."""
    chain, truth = estimate_afar(posture, 0.0, pitch_deg)
    parts = [JOINT[name] for name in ("pelvis", "spine3", "left_knee", "right_knee")]
    turns = chain.glob_rotmats[parts] @ truth.glob_rotmats[parts].transpose(0, 2, 1)
    assert np.abs(Rotation.from_matrix(turns).as_rotvec(degrees=True)[:, 0]).max() < (1 - share) * abs(pitch_deg)


def test_a_given_height_fixes_the_size_and_so_the_distance(cheek):
    short, tall = (estimate_all(cheek[0][:10], height_m=height_m)[-1].body for height_m in (1.45, 2.05))
    assert [np.ptp(MODEL.shape(body.betas).vertices[:, 1]) for body in (short, tall)] == pytest.approx(
        [1.45, 2.05], abs=0.01
    )
    assert MODEL.chain(tall).joints[0, 2] > 1.15 * MODEL.chain(short).joints[0, 2]


@pytest.mark.parametrize("height_m", [0.9, 175.0])
def test_a_height_that_no_adult_has_is_refused(height_m):
    with pytest.raises(BioTuchError, match="height_m must be"):
        EstimatorSettings(height_m=height_m)


def test_the_pose_follows_what_is_seen_as_quickly_at_any_frame_rate():
    def share_followed(fps):
        angles, seen_precision = RELAXED.mean.copy(), 5.0
        for _ in range(fps // 5):
            prior = following(angles, 1 / fps)
            pull = prior.weight**2
            angles = (pull * prior.mean + seen_precision * (RELAXED.mean + 1)) / (pull + seen_precision)
        return (angles - RELAXED.mean)[JOINT["left_shoulder"], 0]

    assert share_followed(120) == pytest.approx(share_followed(30), abs=0.03)


def test_hands_behind_the_back_are_put_there():
    estimate = estimate_all(film("behind")[0])[-1]
    joints = MODEL.chain(estimate.body).joints
    assert not estimate.keypoints[HAND_KEYPOINTS].any()
    assert (joints[WRISTS, 2] > joints[JOINT["pelvis"], 2]).all()


def test_a_hand_that_was_covered_is_found_again(cheek):
    rgb, hand_px = cheek[0][0].rgb, pixels(cheek[1][0])[HAND_KEYPOINTS[RIGHT]]
    covered = cv2.circle(rgb.copy(), tuple(hand_px.mean(axis=0).astype(int)), 55, (90, 90, 90), -1)
    estimates = estimate_all(shown([rgb] * 4 + [covered] * 12 + [rgb] * 12))
    seen = [estimate.keypoints[HAND_KEYPOINTS[RIGHT], 2].any() for estimate in estimates]
    assert (seen[3], seen[15], seen[-1]) == (True, False, True)
    assert all(estimate.body for estimate in estimates)


def test_an_empty_room_has_no_body_and_the_person_can_return(cheek):
    rgb = cheek[0][0].rgb
    empty = np.full_like(rgb, 200)
    estimates = estimate_all(shown([empty, rgb, rgb, empty, empty, empty, rgb]))
    assert [bool(estimates[number].body) for number in (0, 1, 4, 5, 6)] == [False, True, False, False, True]
    assert not estimates[0].keypoints.any()


@pytest.mark.parametrize("person", [1, 2])
def test_the_chosen_person_is_followed_and_never_swapped_for_a_bystander(cheek, person):
    people = [frames[0].rgb[:, 160:480] for frames in (cheek[0], film("nose", seed=1)[0])]
    alone = [np.full_like(rgb, 200) if number == person else rgb for number, rgb in enumerate(people, 1)]
    estimates = estimate_all(shown([np.hstack(people)] * 8 + [np.hstack(alone)] * 8), person=person)
    assert [pixels(estimate.body)[NOSE, 0] // 320 + 1 for estimate in estimates[:8]] == [person] * 8
    assert not any(estimate.body for estimate in estimates[10:])


def test_a_wrong_focal_length_still_lines_up_in_the_image(cheek):
    camera = replace(CAMERA, fx=900.0, fy=900.0)
    body = estimate_all(cheek[0][-8:], camera)[-1].body
    errors_px = np.linalg.norm(pixels(body, camera) - pixels(cheek[1][-1]), axis=1)
    assert errors_px[[NOSE, *HAND_KEYPOINTS[RIGHT]]].mean() < 7


def test_time_and_image_size_may_jump(cheek):
    estimator, rgb = Estimator(MODEL), cheek[0][0].rgb
    for time_s, image in [(5, rgb), (5, rgb), (1, rgb), (900, rgb), (900.03, cv2.resize(rgb, (960, 720)))]:
        camera = Camera.guess(*image.shape[1::-1])
        body = estimator.step(Frame(round(time_s * NS_PER_S), image), camera).body
        assert pixels(body, camera)[NOSE] == pytest.approx(pixels(cheek[1][0], camera)[NOSE], abs=6)
    with pytest.raises(BioTuchError, match="calibrate at the size"):
        estimator.step(Frame(0, rgb), camera)


def test_splitting_a_network_leaves_its_outputs_alone(cheek):
    crop, name = Crop.along(np.array([320.0, 300]), 600, np.array([0, -1.0])), "pose_landmark/pose_landmark_full"
    whole, split = Network(name)(cheek[0][0].rgb, crop), Network(name, late_output=2)
    outputs = split(cheek[0][0].rgb, crop)
    outputs.insert(2, split.finish())
    for found, wanted in zip(outputs, whole, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-4)


def test_a_heavy_and_a_thin_person_come_out_heavy_and_thin():
    found = []
    for bmi in (18.0, 34.0):  # The simulated clothes are skin-tight, so the allowance for clothes comes off.
        frames, _ = film("crown", bmi=bmi, stature_m=1.72)
        found.append(stature_and_bmi(MODEL, estimate_all(frames, height_m=1.72)[-1].body.betas)[1])
    assert found[0] < 20
    assert found[1] > 26


def test_a_networks_outputs_outlive_its_next_call(cheek):
    network, rgb = Network("face_landmark/face_landmark"), cheek[0][0].rgb
    first = network(rgb, Crop.along(np.array([320.0, 120]), 150, np.array([0, -1.0])))
    landmarks = first[0].copy()
    second = network(rgb, Crop.along(np.array([320.0, 300]), 400, np.array([0, -1.0])))
    assert np.array_equal(first[0], landmarks)
    assert not np.array_equal(second[0], landmarks)


def test_a_turned_crop_maps_back_to_the_image():
    rgb = cv2.circle(np.zeros((200, 300, 3), np.uint8), (170, 80), 4, (255, 255, 255), -1)
    crop = Crop.along(np.array([150.0, 100]), 120, np.array([2.0, -1]))
    centre = np.argwhere(crop.cut(rgb, 240)[..., 0] > 127).mean(axis=0)[::-1] + 0.5
    assert crop.to_image(centre / 240) == pytest.approx((170, 80), abs=0.2)


@pytest.mark.parametrize(("version", "says"), [((3, 15, 0), "Python 3.14 or older"), ((3, 14, 0), "pip install")])
def test_without_the_networks_it_says_why(monkeypatch, version, says):
    monkeypatch.setattr(importlib.util, "find_spec", lambda _name: None)
    monkeypatch.setattr(sys, "version_info", version)
    with pytest.raises(BioTuchError, match=says):
        Estimator(MODEL)
