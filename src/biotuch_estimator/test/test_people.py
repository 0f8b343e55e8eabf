"""The tracker follows the wearer, and nobody and nothing else."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from biotuch_core.records import NS_PER_S, Frame
from biotuch_estimator.tracking import poses
from biotuch_estimator.tracking.bodies import BodyTracker
from biotuch_estimator.tracking.landmarks import POSE
from biotuch_estimator.tracking.roster import Roster
from crowds import cut_out, scene

SHOULDERS = [POSE["left_shoulder"], POSE["right_shoulder"]]


def chests_px(images, fps, person=0):
    """The x of whoever is followed in each image, or None."""
    tracker = BodyTracker(Roster(person))
    found = [tracker.step(Frame(round(number / fps * NS_PER_S), rgb)) for number, rgb in enumerate(images)]
    return [each and each.pose.points_px[SHOULDERS, 0].mean() for each in found]


def near(*places_px):
    return [x_px and pytest.approx(x_px, abs=35) for x_px in places_px]


@pytest.mark.parametrize(("near_px", "far_px"), [(250, 700), (700, 250)])
@pytest.mark.parametrize("clothes", [(0, 1), (1, 0)])
def test_the_nearest_is_followed(near_px, far_px, clothes):
    rgb = scene((cut_out(clothes[0]), near_px, 1.0), (cut_out(clothes[1]), far_px, 0.8))
    assert chests_px([rgb], 30) == near(near_px)


@pytest.mark.parametrize("person", [0, 1])
@pytest.mark.parametrize("bystanders_clothes", [1, 0], ids=["unlike", "twin"])
def test_a_bystander_who_takes_the_wearers_place_is_not_followed_however_long_it_lasts(person, bystanders_clothes):
    wearer_px = [250, 250, None, None, None, None, None, None, 720, 720]
    bystander_px = [700, 700, 700, 550, 400, 250, 250, 250, 250, 250]
    images = [
        scene((cut_out(0), wearer, 1.0), (cut_out(bystanders_clothes), bystander, 0.85))
        for wearer, bystander in zip(wearer_px, bystander_px, strict=True)
    ]
    assert chests_px(images, 2, person) == near(*wearer_px)


def test_a_stranger_who_comes_while_the_wearer_is_away_is_not_followed():
    wearer, stranger, empty = scene((cut_out(0), 400, 1.0)), scene((cut_out(2), 400, 1.0)), scene()
    back_in_dim_light = (0.6 * scene((cut_out(0), 700, 0.7))).astype(np.uint8)
    found = chests_px([wearer, wearer, empty, *[stranger] * 3, empty, back_in_dim_light], 1)
    assert found == near(400, 400, *[None] * 5, 700)


@pytest.mark.parametrize("size", [1.0, 0.65], ids=["in front", "behind"])
def test_somebody_who_crosses_does_not_carry_the_track_off(size):
    crossing_px = [None] * 10 + list(range(900, 0, -50))
    found = chests_px((scene((cut_out(0), 480, 0.8), (cut_out(1), x_px, size)) for x_px in crossing_px), 8)
    assert found[:14] + found[-3:] == near(*[480] * 17)
    assert [x_px for x_px in found if x_px and abs(x_px - 480) > 45] == []


def test_a_wearer_who_turns_hides_their_face_jumps_stoops_or_loses_the_light_is_kept():
    turning = [scene((cut_out(0, turn_deg=turn), 480, 0.8)) for turn in (0.0, 60.0, 120.0, 180.0, -90.0)]
    upright, hidden = turning[0], scene((cut_out(0, "cover_face", is_touching=True), 480, 0.8))
    jumping = [np.roll(upright, -up_px, axis=0) for up_px in (50, 90, 50)]
    tilts = [cv2.getRotationMatrix2D((480, 420), degrees, 1) for degrees in (20, 40, 60, 40, 20)]
    stooping = [cv2.warpAffine(upright, tilt, upright.shape[1::-1], borderValue=(205,) * 3) for tilt in tilts]
    dark = (0.15 * upright + np.random.default_rng(0).uniform(0, 12, upright.shape)).astype(np.uint8)
    found = chests_px([*turning, upright, hidden, hidden, *jumping, upright, *stooping, upright, dark, dark], 8)
    assert None not in found


def furniture(seed):
    random = np.random.default_rng(seed)
    rgb = np.full((480, 640, 3), random.integers(120, 220), np.uint8)
    for _ in range(random.integers(3, 25)):
        colour = (random.integers(0, 256) * random.uniform(0.6, 1, 3)).astype(int).tolist()
        x, y = random.integers(0, (640, 480)).tolist()
        width, height = random.integers(5, (60, 120)).tolist()
        if random.random() < 0.5:
            cv2.ellipse(rgb, (x, y), (width, height), 0, 0, 360, colour, -1)
        else:
            cv2.rectangle(rgb, (x, y), (x + width, y + 2 * height), colour, -1)
    return cv2.GaussianBlur(rgb, (5, 5), 1)


def test_furniture_that_fools_the_networks_scores_is_nobody(monkeypatch):
    room = furniture(39)
    assert chests_px([room] * 3, 30) == [None] * 3
    monkeypatch.setattr(poses, "TUNING", replace(poses.TUNING, found_clarity=0))
    assert chests_px([room], 30) != [None]
