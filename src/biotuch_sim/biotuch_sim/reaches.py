"""What a gesture is made of: places on the skin, shapes of the hand, and what each hand does with them.

Everything is written for the left hand, and mirrored for the right. Places and directions are in the body's own axes:
x to its left, y up, z forward.
"""

from dataclasses import dataclass
from typing import NamedTuple

from biotuch_core.records import HANDS

Triple = tuple[float, float, float]
Arm = tuple[Triple, Triple, Triple, Triple]
"""The angles of the collar, the shoulder, the elbow and the wrist."""
LEFT = (1, 0, 0)
RIGHT = (-1, 0, 0)
UP = (0, 1, 0)
DOWN = (0, -1, 0)
FRONT = (0, 0, 1)
BACK = (0, 0, -1)


class Link(NamedTuple):
    """One contact: a hand or a forearm, and the region that it lies on."""

    side: str
    part: str
    region: str


@dataclass(frozen=True)
class Site:
    """The skin of `region` that lies `outward` of a point near `joint`, on the body in the T-pose."""

    region: str
    joint: str
    offset_m: Triple
    outward: Triple


@dataclass(frozen=True)
class Grip:
    """The part of the hand that touches, and how far the fingers curl."""

    pad: Site
    index_curl_deg: float
    others_curl_deg: float
    is_flat: bool = True
    """Whether the palm lies along the skin that it touches."""
    wrap_deg: float = 0.0
    """How much further the fingers curl once the hand has arrived, unless the skin stops them."""
    is_fist: bool = False
    """Whether the thumb lies over the fingers."""


@dataclass(frozen=True)
class Route:
    """The angles, in degrees, that an arm's pose is kept close to, and those that it passes on its way there."""

    end: Arm
    early: Arm | None = None
    """Without this, the hand comes straight in towards the skin."""
    late_shoulder: Triple = (0, 0, 0)
    """Added to the shoulder later on the way."""


@dataclass(frozen=True)
class Reach:
    """One hand goes to a site."""

    grip: Grip
    site: Site
    fingers: Triple
    """Where the fingers point."""
    slide_to: Site | None = None
    """Where a rubbing hand slides to, and back from."""
    gap_m: float = 0.0
    """How far from the skin a hovering hand stops."""
    palm: Triple | None = None
    """Where the palm faces, if not towards the site."""
    route: Route | None = None
    """The arm's route, if not the usual one in front of the body."""
    also: tuple[tuple[str, str], ...] = ()
    """This arm's further contacts, each a part and a region."""


@dataclass(frozen=True)
class Offer:
    """The right hand is held out to be touched."""

    wrist_m: Triple
    """The wrist's place, measured from the chest."""
    fingers: Triple
    palm: Triple
    route: Route | None = None
    grip: Grip | None = None
    """The hand's shape, if it is not flat."""


@dataclass(frozen=True)
class Gesture:
    """What the two hands do, and the category that it counts in."""

    category: str
    reach: Reach
    other: Reach | Offer | None = None
    """What the other hand does. A `Reach` here is mirrored."""
    is_crossed: bool = False
    """Whether each hand reaches across the chest, with the other hand's forearm nearer to it."""
    nod_deg: float = 0.0
    """How much further than at rest the neck and the head each bow."""
    slowness: float = 1.0
    """How many times as long as usual the hands take to arrive, because they have far to go."""

    def reaches(self, hand: int) -> dict[int, Reach]:
        """The reach of each hand that has one, when `hand` leads. The leading hand's is last."""
        others = {1 - hand: self.other} if isinstance(self.other, Reach) else {}
        return others | {hand: self.reach}

    def contacts(self, hand: int) -> frozenset[Link]:
        """All that touches when `hand` leads. Hand on hand and forearm on forearm are given once, as the left's."""
        return frozenset(
            Link(HANDS[0 if part == region else side], part, region)
            for side, reach in self.reaches(hand).items()
            for part, region in (("hand", reach.site.region), *reach.also)
            if not reach.gap_m
        )
