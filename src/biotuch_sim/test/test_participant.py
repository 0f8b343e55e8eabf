import numpy as np
import pytest
from biotuch_body.model import load_body_model
from biotuch_body.model.joints import ARMS, WRISTS
from biotuch_body.model.keypoints import HAND_KEYPOINTS, keypoint_positions
from biotuch_body.model.limits import HIGH, LOW
from biotuch_body.projection import project
from biotuch_body.surface.closing import hand_gap
from biotuch_body.surface.patches import Surface
from biotuch_body.surface.regions import vertex_parts
from biotuch_core.errors import BioTuchError
from biotuch_core.records import NS_PER_S, Contact
from biotuch_core.signals import Signal
from biotuch_detector.detector import detect
from biotuch_sim.gestures import CATEGORIES, GESTURES, chosen_gestures
from biotuch_sim.impedance import Impedance
from biotuch_sim.mistakes import SimulatedEstimator
from biotuch_sim.participant import Participant
from biotuch_sim.posing import Poser
from biotuch_sim.script import Script
from biotuch_sim.settings import SimSettings
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import cKDTree

MODEL = load_body_model()


@pytest.fixture(scope="module", params=[(11, "standing", "left"), (12, "seated", "right")], ids=str)
def participant(request):
    seed, posture, hand = request.param
    return Participant(MODEL, SimSettings(gestures="all", seed=seed, posture=posture, hand=hand))


def test_every_touch_closes_on_its_region_and_a_hover_does_not(participant):
    parts = vertex_parts(MODEL)
    assert {act.gesture.category for act in participant.script.acts} == set(CATEGORIES)
    for act in participant.script.acts:
        for time_s in np.linspace(act.arrive_s + 1e-6, act.leave_s - 1e-6, 6):
            truth = participant.truth_at(time_s)
            vertices, gap = MODEL.vertices(truth.body), truth.gaps[act.hand]
            if act.touches:
                assert (truth.contact, gap.region) == (Contact.CONTACT, act.gesture.reach.site.region), act.name
                assert abs(gap.distance_m) < 0.003, act.name
                assert parts[gap.hand_vertex] == act.hand != parts[gap.body_vertex]
                assert np.linalg.norm(vertices[gap.hand_vertex] - vertices[gap.body_vertex]) < 0.025, act.name
                assert all(truth.gaps) == (act.gesture.category in ("two", "behind", "hand") and act.name != "forearm")
            else:
                fingers = keypoint_positions(MODEL, truth.body)[HAND_KEYPOINTS[act.hand]]
                assert (truth.contact, gap) == (Contact.FREE, None)
                assert 0.025 < cKDTree(vertices[parts != act.hand]).query(fingers)[0].min() < 0.1, act.name


def test_motion_is_smooth_within_limits_and_never_buries_a_hand(participant):
    surface, shape, wrists = Surface(MODEL), MODEL.shape(participant.betas), []
    for time_s in np.arange(0, participant.script.duration_s + 1, 1 / 20):
        body = participant.body_at(time_s)
        angles = MODEL.angles_of(body)
        assert ((angles >= LOW - 1e-6) & (angles <= HIGH + 1e-6)).all()
        gaps = filter(None, (hand_gap(surface, angles, shape, hand) for hand in (0, 1)))
        assert min((gap.distance_m for gap in gaps), default=0) > -0.004, time_s
        wrists.append(MODEL.chain(body).joints[WRISTS])
    assert np.linalg.norm(np.diff(wrists, axis=0), axis=-1).max() * 20 < 3.0


def test_a_sliding_hand_moves_over_the_skin():
    participant = Participant(MODEL, SimSettings(gestures="rub_chest"))
    (act,) = participant.script.acts
    truths = [participant.truth_at(time_s) for time_s in (act.arrive_s + 0.01, (act.arrive_s + act.leave_s) / 2)]
    start, middle = MODEL.template[[truth.gaps[act.hand].body_vertex for truth in truths]]
    assert np.linalg.norm(start - middle) > 0.03


def test_the_seed_decides_everything():
    first, again, other = (Participant(MODEL, SimSettings(gestures="nose", seed=s)).body_at(1.5) for s in (1, 1, 2))
    assert np.array_equal(first.pose_rotvecs, again.pose_rotvecs)
    assert not np.allclose(first.betas, other.betas)


@pytest.mark.parametrize("rate_hz", [100.0, 13400.0])
def test_the_detector_finds_each_touch_in_the_impedance(rate_hz):
    chosen = SimSettings(gestures="nose,hover,palms,chest", impedance_rate_hz=rate_hz)
    script = Script(chosen)
    signal = Signal((Impedance(script, chosen).block(0, int(script.duration_s * rate_hz)),))
    touches = [(act.arrive_s, act.leave_s) for act in script.acts if act.touches]
    assert np.array(detect(signal, "ours", False).spans()) / NS_PER_S == pytest.approx(np.array(touches), abs=0.03)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.lists(st.integers(1, 1500), min_size=1, max_size=6))
def test_impedance_is_the_same_however_it_is_cut(counts):
    chosen = SimSettings(gestures="nose")
    whole, cut = Impedance(Script(chosen), chosen), Impedance(Script(chosen), chosen)
    pieces = [cut.block(sum(counts[:index]), count).magnitude_ohm for index, count in enumerate(counts)]
    np.testing.assert_allclose(np.concatenate(pieces), whole.block(0, sum(counts)).magnitude_ohm, rtol=1e-6)


def test_simulated_errors_are_slow_and_mostly_in_depth():
    participant = Participant(MODEL, SimSettings())
    estimator, errors, keypoint_errors = SimulatedEstimator(MODEL, participant.camera, 0), [], []
    for time_s in np.arange(0, 20, 0.1):
        truth = participant.body_at(time_s)
        estimate = estimator.estimate(round(time_s * NS_PER_S), truth)
        errors.append((MODEL.chain(estimate.body).joints - MODEL.chain(truth).joints)[WRISTS])
        off_px = estimate.keypoints[:, :2] - project(participant.camera, keypoint_positions(MODEL, truth))
        keypoint_errors += list(off_px[estimate.keypoints[:, 2] > 0])
    spread = np.std(errors, axis=(0, 1))
    assert spread[2] > 2 * spread[:2].max() > 0.02
    assert np.diff(errors, axis=0)[..., 2].std() < spread[2] / 3
    assert 1 < np.std(keypoint_errors) < 4


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.sampled_from([*GESTURES, *CATEGORIES, "all", " Nose "]) | st.text(max_size=5), min_size=1))
def test_a_list_of_gestures_is_understood_or_refused_by_name(words):
    try:
        assert set(GESTURES) >= {name for name, _ in chosen_gestures(",".join(words))} != set()
    except BioTuchError as error:
        assert "unknown gesture" in str(error)


def test_a_misspelt_gesture_gets_a_suggestion():
    with pytest.raises(BioTuchError, match="did you mean 'forehead'"):
        SimSettings(gestures="nose,forhead")


@pytest.mark.parametrize("name", ["nose", "chest", "palms", "crown"])
def test_a_model_with_sloping_arms_is_posed_alike(sloped_model, name):
    arms = []
    for model in (MODEL, sloped_model):
        held = Poser(model, np.zeros(10), seated=False).key_poses(GESTURES[name], 0).held[0]
        arms.append(model.chain(model.body_of(held, np.zeros(10))).joints[ARMS])
    assert np.abs(arms[0] - arms[1]).max() < 0.005
