import numpy as np
import pytest
from biotuch_core.records import ANYTHING, Contact, Expected
from biotuch_refiner.live.head_start import HeadStart
from biotuch_refiner.live.live_refiner import Refiner
from biotuch_refiner.settings import RefinerSettings
from refining import refine, sighted


@pytest.mark.parametrize("has_sightings", [True, False])
def test_results_are_the_plain_refiners_whatever_was_assumed(model, perform, has_sightings):
    truths, observations = perform("cheek,hug", framing="whole")
    if has_sightings:
        observations = sighted(model, truths, observations)
    random = np.random.default_rng(0)
    refiner = HeadStart(Refiner(model, RefinerSettings()))
    for (estimate, contact), plain in zip(observations, refine(model, observations, causal=True), strict=True):
        if random.random() < 0.8:
            expected = ANYTHING if random.random() < 0.8 else Expected(("torso",), ())
            refiner.prepare(estimate, list(Contact)[random.integers(len(Contact))], expected)
        early = refiner.step(estimate, contact, ANYTHING)
        assert (early.contact, early.status, early.doubts) == (plain.contact, plain.status, plain.doubts)
        np.testing.assert_array_equal(early.joint_doubts, plain.joint_doubts)
        np.testing.assert_array_equal(early.body.pose_rotvecs, plain.body.pose_rotvecs)
        np.testing.assert_array_equal(early.body.trans, plain.body.trans)


def test_a_frame_that_was_prepared_rightly_is_not_refined_again(model, perform, monkeypatch):
    estimate, contact = perform("cheek")[1][0]
    refiner = HeadStart(Refiner(model, RefinerSettings()))
    refiner.prepare(estimate, contact, ANYTHING)
    monkeypatch.delattr(Refiner, "step")
    assert refiner.step(estimate, contact, ANYTHING).stamp_ns == estimate.stamp_ns
    assert not refiner.is_prepared
