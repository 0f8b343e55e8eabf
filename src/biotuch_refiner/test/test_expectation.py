"""A label binds the refiner, and a prompt guides it."""

import numpy as np
import pytest
from biotuch_core.records import Contact, Doubt, Expected, Status
from refining import both_ways, refine, sighted


def held(model, perform, gesture, frames=8):
    """The middle frames of a gesture's touch."""
    truths, observations = perform(gesture)
    touching = np.flatnonzero([truth.contact is Contact.CONTACT for truth in truths])
    middle = slice(touching[len(touching) // 2], touching[len(touching) // 2] + frames)
    return sighted(model, truths[middle], observations[middle])


def told(observations, expected):
    return [(*observation, expected) for observation in observations]


def touched(result):
    return {touch.hand: touch.region for touch in result.touches}


@both_ways
@pytest.mark.parametrize(
    ("gesture", "left", "right", "regions"),
    [
        ("chin", None, ("neck",), {"right": "neck"}),
        ("throat", (), ("face",), {"right": "face"}),
        ("chin", (), ("head",), {"right": "head"}),
        ("chest", (), ("shoulder",), {"right": "shoulder"}),
        ("chest", (), ("neck",), {"right": "neck"}),
        ("hand_back", (), ("forearm",), {"right": "forearm"}),
        ("forearm", ("hand",), ("hand",), {"left": "hand", "right": "hand"}),
        ("both_cheeks", ("face",), (), {"left": "face"}),
        ("both_cheeks", (), None, {"right": "face"}),
        ("hug", ("upper_arm",), ("upper_arm",), {"left": "upper_arm", "right": "upper_arm"}),
    ],
)
def test_a_label_says_which_hand_touches_what(model, perform, causal, gesture, left, right, regions):
    result = refine(model, told(held(model, perform, gesture), Expected(left, right, is_binding=True)), causal)[-1]
    assert result.status is Status.REFINED
    assert touched(result) == regions
    assert all(abs(touch.gap_m) < 0.005 for touch in result.touches)
    assert not result.doubts & Doubt.UNPROMPTED


@both_ways
def test_a_label_on_part_of_a_touch_holds_on_its_frames_only(model, perform, causal):
    observations = held(model, perform, "chin", frames=12)
    results = refine(model, observations[:6] + told(observations[6:], Expected(None, ("neck",), True)), causal)
    assert [touched(result) for result in results[5::6]] == [{"right": "face"}, {"right": "neck"}]


@both_ways
def test_a_label_that_the_image_contradicts_is_doubted(model, perform, causal):
    result = refine(model, told(held(model, perform, "belly"), Expected((), ("face",), True)), causal)[-1]
    assert result.status is Status.OUT_OF_REACH or result.doubts & Doubt.APART


@both_ways
@pytest.mark.parametrize(
    ("left", "right", "is_doubted"),
    [((), ("face", "head"), False), (None, None, False), (("face",), (), True), ((), ("torso",), True), ((), (), True)],
)
def test_a_prompt_does_not_overrule_the_image_but_raises_a_doubt(model, perform, causal, left, right, is_doubted):
    result = refine(model, told(held(model, perform, "forehead"), Expected(left, right)), causal)[-1]
    assert touched(result) == {"right": "face"}
    assert bool(result.doubts & Doubt.UNPROMPTED) == is_doubted


def test_a_prompt_decides_what_the_image_leaves_open(model, perform):
    observations = held(model, perform, "throat")
    for region in ("neck", "face"):
        result = refine(model, told(observations, Expected((), (region,))), False)[-1]
        assert region in {patch.region for patch in result.patches}
        assert not result.doubts & Doubt.UNPROMPTED
