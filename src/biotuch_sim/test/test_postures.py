"""Every gesture on thin, heavy, short and tall people, and the camera that sees them."""

import numpy as np
import pytest
from biotuch_body.model.horizon import horizon_of
from biotuch_body.model.joints import FINGER_JOINTS, JOINT
from biotuch_body.model.limits import HIGH, LOW
from biotuch_body.projection import project
from biotuch_body.surface.contacts import contact_patches
from biotuch_core.errors import BioTuchError
from biotuch_sim.builds import drawn_betas, stature_and_bmi
from biotuch_sim.gestures import GESTURES
from biotuch_sim.participant import Participant
from biotuch_sim.posing import Poser, clearance_m
from biotuch_sim.settings import SimSettings


def betas_of(model, **chosen):
    return drawn_betas(model, SimSettings(**chosen), np.random.default_rng(0))


@pytest.mark.parametrize(
    ("stature_m", "bmi", "hand", "seated", "which"),
    [
        (1.55, 18, 0, False, "model"),
        (1.9, 19, 1, True, "model"),
        (1.58, 31, 1, False, "model"),
        (1.88, 30, 0, True, "model"),
        (1.7, 24, 0, False, "sloped_model"),
    ],
)
def test_every_gesture_makes_its_contacts_with_nothing_buried(request, stature_m, bmi, hand, seated, which):
    model = request.getfixturevalue(which)
    poser = Poser(model, betas_of(model, stature_m=stature_m, bmi=bmi), seated)
    for name, gesture in GESTURES.items():
        angles = poser.held_pose(gesture, hand)
        found = {
            (patch.side, patch.part, patch.region) for patch in contact_patches(poser.surface, angles, poser.shape)
        }
        assert found >= gesture.contacts(hand), name
        assert bool(found) == (gesture.category != "hover"), name
        assert min(clearance_m(poser.surface, angles, poser.shape, side) for side in (0, 1)) > -0.005, name
        assert ((angles >= LOW - 1e-9) & (angles <= HIGH + 1e-9)).all(), name


def test_a_hug_has_its_collars_forward_and_its_palms_and_fingertips_on_the_arms(model):
    poser = Poser(model, np.zeros(10), seated=False)
    angles = poser.held_pose(GESTURES["hug"], 0)
    patches = contact_patches(poser.surface, angles, poser.shape)
    touching = set(model.owners[np.concatenate([patch.vertices for patch in patches])])
    for hand, (side, forward) in enumerate((("left", -1), ("right", 1))):
        assert forward * np.degrees(angles[JOINT[f"{side}_collar"], 1]) > 15
        assert JOINT[f"{side}_wrist"] in touching
        assert len(touching & set(FINGER_JOINTS[hand, 2::3])) >= 2


@pytest.mark.parametrize(
    ("gesture", "wanted"),
    [
        ("cover_face", "left:hand:face right:hand:face left:hand:hand"),
        ("hug", "left:hand:upper_arm right:hand:upper_arm left:forearm:torso left:forearm:forearm"),
        ("hover_nose", ""),
    ],
)
def test_the_truth_has_the_whole_set_of_contacts(model, gesture, wanted):
    participant = Participant(model, SimSettings(gesture, hand="right"))
    (act,) = participant.script.acts
    assert participant.truth_at(act.arrive_s + 0.1).contacts == {tuple(link.split(":")) for link in wanted.split()}
    assert not participant.truth_at(act.arrive_s - 0.1).contacts


def test_a_build_is_as_asked_or_varies_with_the_seed(model):
    assert stature_and_bmi(model, betas_of(model, stature_m=1.6, bmi=29)) == pytest.approx((1.6, 29), rel=0.005)
    builds = [stature_and_bmi(model, betas_of(model, build="varied", seed=seed)) for seed in range(6)]
    assert (np.ptp(builds, axis=0) > (0.2, 6)).all()
    with pytest.raises(BioTuchError, match="at least 16"):
        SimSettings(bmi=5)


@pytest.mark.parametrize("pitch_deg", [-20.0, 35.0])
def test_a_camera_that_looks_up_or_down_keeps_a_tall_person_framed(model, pitch_deg):
    participant = Participant(model, SimSettings("nose", framing="whole", pitch_deg=pitch_deg, stature_m=2.0))
    body, camera = participant.body_at(0), participant.camera
    pixels = project(camera, model.vertices(body))
    assert ((pixels > 0) & (pixels < (camera.width, camera.height))).all()
    assert horizon_of(model, [body]).pitch_deg == pytest.approx(pitch_deg, abs=4)
