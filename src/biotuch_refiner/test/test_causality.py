"""`--causal` uses no future frame: two recordings that share a past get the same results for it.

The recordings go through the whole pipeline from files, since `Refiner.step` alone is never shown the future.
"""

from dataclasses import replace

import numpy as np
import pytest
from biotuch_core.records import Contact
from offline_commands import write_folder

import biotuch

BY_FRAME = ("poses", "trans", "contact", "status", "touched", "gap_m", "touch_point")

pytestmark = pytest.mark.slow


def refined(folder, observations, causal):
    """The arrays of `poses.npz`, for observations that are first written as another estimator's folder."""
    write_folder(folder, observations)
    biotuch.refine(folder, body_model="open", causal=causal).save(folder / "out")
    return dict(np.load(folder / "out" / "poses.npz"))


def with_another_future(observations, other, cut):
    """From `cut` on, the poses are those of `other`, the person has another shape, and every contact is reversed."""
    future = []
    for (_, contact), (estimate, _) in zip(observations[cut:], other[cut:], strict=False):
        body = replace(estimate.body, betas=estimate.body.betas + 0.5)
        reversed_contact = Contact.FREE if contact is Contact.CONTACT else Contact.CONTACT
        future.append((replace(estimate, body=body), reversed_contact))
    return observations[:cut] + future


@pytest.fixture(scope="module")
def recordings(perform):
    """Two recordings for each moment, which part there, and the number of frames that they share."""
    observations, other = perform("cheek")[1], perform("palms")[1]
    touching = np.flatnonzero([contact for _, contact in observations])
    cuts = {"onset": touching[0], "opening": touching[1], "held": touching[15], "easing": touching[-1] + 5}
    return {moment: (observations, with_another_future(observations, other, cut), cut) for moment, cut in cuts.items()}


@pytest.mark.parametrize("moment", ["onset", "opening", "held", "easing"])
def test_another_future_leaves_earlier_causal_results_identical(recordings, tmp_path, moment):
    observations, changed, cut = recordings[moment]
    first = refined(tmp_path / "first", observations, causal=True)
    second = refined(tmp_path / "second", changed, causal=True)
    for key in (*BY_FRAME, "frame_betas"):
        np.testing.assert_array_equal(first[key][:cut], second[key][:cut], key)
    assert not np.array_equal(first["poses"][cut], second["poses"][cut])


def test_the_same_comparison_catches_the_offline_refiner_looking_ahead(recordings, tmp_path):
    observations, changed, cut = recordings["onset"]
    first = refined(tmp_path / "first", observations, causal=False)
    second = refined(tmp_path / "second", changed, causal=False)
    assert not np.array_equal(first["poses"][:cut], second["poses"][:cut])


def test_a_causal_result_has_the_mean_shape_and_not_the_last(recordings, tmp_path):
    _, changed, _ = recordings["easing"]
    result = refined(tmp_path / "take", changed, causal=True)
    np.testing.assert_allclose(result["betas"], result["estimate_betas"].mean(axis=0), atol=1e-5)
    assert np.abs(result["frame_betas"][-1] - result["betas"]).max() > 0.005
