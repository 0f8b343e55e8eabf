"""A label may name a region other than the one that the image shows. The image of that arm then has to give way.

Otherwise the hand would slide back to where it is seen, and the contact would never close.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from biotuch_body.model.joints import NAMES
from biotuch_body.solver.terms import join
from biotuch_body.surface.closing import Problem, region_mask
from biotuch_body.surface.patches import Surface
from biotuch_core.records import Array, Expected
from scipy.spatial import KDTree

from biotuch_refiner.expectation import expected_links
from biotuch_refiner.fit.evidence import Evidence
from biotuch_refiner.hypotheses import LIMB_ROWS, Link, regions_of
from biotuch_refiner.search.candidates import Candidate, approach_terms, candidates


class Overruling(NamedTuple):
    """What a label changes in one frame's problem."""

    candidates: dict[Link, Candidate]
    """Where each of its links is cheapest."""
    added_costs: dict[Link, float]
    """How much dearer that is than the hand's cheapest place."""
    trust: Array
    """(55,): the share of its weight that a term on each joint keeps."""
    terms: Array
    """They draw each hand to its candidate."""

    def applied_to(self, problem: Problem) -> Problem:
        terms = problem.terms.copy()
        terms["weight"] *= self.trust[terms["joint"]]
        return problem._replace(terms=join(terms, self.terms))


def overruling_of(surface: Surface, evidence: Evidence, label: Expected) -> Overruling:
    """The dearer a label's place is, the more it changes. One that agrees with the image changes nothing."""
    tuning = evidence.tuning.labels
    posed = surface.pose(evidence.free_fit[0], evidence.shape)
    found, added_costs, trust, pulls = {}, {}, np.ones(len(NAMES)), []
    for link in expected_links(label):
        if link.family == "hand":
            continue
        anywhere = candidates(surface, posed, evidence, link.hand).values()
        on_regions = candidates(surface, posed, evidence, link.hand, _patches_of(surface, regions_of(link), 0.0))
        added_costs[link] = max(on_regions[link.family].rough_cost - min(each.rough_cost for each in anywhere), 0.0)
        share = min(added_costs[link] / tuning.overruling_cost, 1.0)
        well_inside = _patches_of(surface, regions_of(link), tuning.margin_m)
        found[link] = candidates(surface, posed, evidence, link.hand, well_inside)[link.family]
        pull = approach_terms(surface, posed, link.hand, found[link], evidence.tuning.search)
        pull["weight"] *= share * tuning.pull_share
        pulls.append(pull)
        trust[LIMB_ROWS[link.hand]] = np.minimum(trust[LIMB_ROWS[link.hand]], tuning.least_trust**share)
    return Overruling(found, added_costs, trust, join(*pulls))


@lru_cache(maxsize=64)
def _patches_of(surface: Surface, regions: tuple[str, ...], margin_m: float) -> Array:
    """(P,): whether each patch is on these regions, and this far from any other."""
    patches = surface.patches
    is_on = region_mask(regions)[patches.regions]
    seeds = surface.model.template[patches.members[patches.starts[:-1]]]
    apart_m, _ = KDTree(seeds[~is_on]).query(seeds)
    return np.asarray(is_on & (apart_m >= min(margin_m, np.median(apart_m[is_on]))))
