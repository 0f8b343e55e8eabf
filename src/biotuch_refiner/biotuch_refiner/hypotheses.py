"""What touches what, in words that the search and the fit share."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from biotuch_body.model.joints import ARMS, COLLARS, FINGER_JOINTS
from biotuch_body.surface.closing import NO_REGION, Goal, region_mask
from biotuch_core.records import Array

BOTH_HANDS = (0, 1)
_FAMILY_REGIONS = {
    "head": ("face", "head"),
    "trunk": ("neck", "shoulder", "torso"),
    "arm": ("upper_arm", "forearm"),
    "hand": ("hand",),
}
FAMILIES = {family: region_mask(regions) for family, regions in _FAMILY_REGIONS.items()}
"""The regions in groups, each of which the search tries on its own."""
_REGIONS = {**_FAMILY_REGIONS, "grip": ("shoulder", "upper_arm", "forearm")}
"""A posture's hand may also grip the other arm anywhere up to the shoulder."""
LIMB_ROWS = [[int(COLLARS[hand]), *ARMS[hand].tolist(), *FINGER_JOINTS[hand].tolist()] for hand in BOTH_HANDS]
"""For each hand, the joints from the collar to the fingertips."""


class Link(NamedTuple):
    """One hand on one family of regions. Hand to hand is one link, that of the right hand."""

    hand: int
    family: str
    only: tuple[str, ...] = ()
    """The regions of the family that a label keeps it to, if any does."""

    @property
    def arms(self) -> tuple[int, ...]:
        """The arms that it moves."""
        return (self.hand,) if self.family in ("head", "trunk") else BOTH_HANDS


class Hypothesis(NamedTuple):
    """Any set of links, with each hand's main one first, and the posture that they are part of, if any."""

    links: tuple[Link, ...] = ()
    posture: str = ""


NOTHING = Hypothesis()
HAND_TO_HAND = Hypothesis((Link(1, "hand"),))


def regions_of(link: Link) -> tuple[str, ...]:
    """The regions on which a link's hand may rest."""
    return link.only or _REGIONS[link.family]


def could_slide(first: str, second: str) -> bool:
    """Whether one link can hold a hand on both of these regions."""
    return any(first in regions and second in regions for regions in _REGIONS.values())


@cache
def arms_of(hypothesis: Hypothesis) -> tuple[int, ...]:
    """The arms that a hypothesis places."""
    return tuple(sorted({arm for link in hypothesis.links for arm in link.arms}))


@cache
def goals_of(hypothesis: Hypothesis) -> tuple[Goal, ...]:
    """A goal for each link, in order, then one that keeps any other hand that it places out of the body."""
    others = set(arms_of(hypothesis)) - {link.hand for link in hypothesis.links}
    touching = [Goal(link.hand, region_mask(regions_of(link)), link.family == "grip") for link in hypothesis.links]
    return (*touching, *(Goal(hand, NO_REGION) for hand in others))


@cache
def all_goals_of(hypothesis: Hypothesis) -> tuple[Goal, ...]:
    """`goals_of`, and then a loose goal for each arm that is not placed."""
    idle = [Goal(hand, NO_REGION, is_loose=True) for hand in BOTH_HANDS if hand not in arms_of(hypothesis)]
    return (*goals_of(hypothesis), *idle)


def with_arms(angles: Array, source: Array, arms: Iterable[int]) -> Array:
    """A copy of `angles` that has these arms from `source`, from the collar to the fingertips."""
    merged = angles.copy()
    for arm in arms:
        merged[LIMB_ROWS[arm]] = source[LIMB_ROWS[arm]]
    return merged
