"""Estimates and guidance to refined bodies, by whichever method was asked for."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_core.errors import log
from biotuch_core.records import Array, BodyEstimate, Contact, RefinedBody
from biotuch_io.results.frame_rows import frame_arrays
from biotuch_io.results.result import LABEL_KEYS
from biotuch_refiner.live.live_refiner import Refiner
from biotuch_refiner.moments import Observation
from biotuch_refiner.offline_refiner import OfflineRefiner
from biotuch_refiner.paper.method import refine_as_paper
from biotuch_refiner.settings import RefinerSettings
from threadpoolctl import threadpool_limits

from biotuch.offline.estimates import with_progress
from biotuch.offline.guided.guidance import Guidance
from biotuch.offline.guided.shared_shape import moved_to_fit


class Recipe(NamedTuple):
    """How a take is refined."""

    model: BodyModel
    settings: RefinerSettings
    method: str
    causal: bool
    betas: Array
    """The shape to refine on."""
    own_betas: Array
    """The mean of the take's own estimates. It is another if the participant has more takes."""


def refined_arrays(
    recipe: Recipe, estimates: Sequence[BodyEstimate], guidance: Guidance, shows_progress: bool = False
) -> dict[str, Any]:
    """A result's bodies and their shape. With `causal` each frame also has its own: the shape as learnt so far."""
    betas = recipe.betas
    placed = estimates if recipe.causal else moved_to_fit(recipe.model, estimates, recipe.own_betas, betas)
    observations = list(map(Observation, placed, map(Contact, guidance.contact), guidance.expected))
    with threadpool_limits(1, "blas"):  # The matrices are small, so further threads would only spin.
        refined = with_progress(_refined(recipe, observations), "refining", len(estimates), shows_progress)
        arrays = frame_arrays(estimates, refined, len(betas))
    if not recipe.causal:
        del arrays["frame_betas"]
    if recipe.method != "ours":  # The paper's method looks for neither patches nor doubts.
        arrays = {key: values for key, values in arrays.items() if key not in LABEL_KEYS}
    return arrays | {"betas": betas.astype(np.float32)}


def _refined(recipe: Recipe, observations: list[Observation]) -> Iterator[RefinedBody]:
    if recipe.method != "ours":
        if any(observation.expected.is_binding for observation in observations):
            log.warning("the paper's method chooses its own hands and regions, so those in the labels are not used")
        return refine_as_paper(recipe.model, recipe.settings, recipe.betas, observations, recipe.method)
    if recipe.causal:
        refiner = Refiner(recipe.model, recipe.settings)
        return (refiner.step(*observation) for observation in observations)
    return OfflineRefiner(recipe.model, recipe.settings, recipe.betas).refine(observations)
