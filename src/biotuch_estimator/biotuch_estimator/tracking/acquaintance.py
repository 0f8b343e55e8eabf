"""One person who has been in view, and how well a new sight fits them."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from biotuch_core.records import NS_PER_S, Array

from biotuch_estimator.tracking.looks import unlikeness
from biotuch_estimator.tracking.poses import Sight


@dataclass(frozen=True)
class AcquaintanceTuning:
    same_look: float = 0.09
    """Looks that differ by less are one person's. Most people's differ by 0.2 to 0.5, and two black jumpers by 0.15."""
    new_look: float = 0.04
    """A look that is further than this from all that are known is worth keeping."""
    no_look: float = 1.5
    """The misfit of a look that shows none of the parts that are known."""
    most_looks: int = 48
    """The first half of them stay for good, and the rest are the latest."""
    same_place_m: float = 0.3
    """How far the chest may be from where it last was."""
    walking_m_s: float = 1.5
    """How fast that distance grows."""
    size_noise: float = 0.05
    """The share by which somebody's size seems to change as they move their arms."""
    size_misfit: float = 4.0
    """The misfit of a size that differs by a further share of 1."""
    crowded_size_share: float = 0.1
    """How much of a new size is believed while somebody else is near, since it may be half theirs."""
    place_lasts_s: float = 2.0
    """The time constant with which a last place ceases to tell who somebody is."""
    wrong_place: float = 0.3
    """The misfit of a place that they cannot have reached. It is small, since a video may be cut or looped."""


TUNING = AcquaintanceTuning()
MOST_MISFIT = 1.0
"""A sight that fits a person worse than this is somebody else."""


class Place(NamedTuple):
    stamp_ns: int
    chest_px: Array
    pixels_per_metre: float

    @classmethod
    def of(cls, sight: Sight, stamp_ns: int) -> "Place":
        return cls(stamp_ns, sight.chest_px, sight.pose.pixels_per_metre)

    def seconds_to(self, stamp_ns: int) -> float:
        return abs(stamp_ns - self.stamp_ns) / NS_PER_S

    def across_m(self, other: "Place") -> float:
        """The distance across the view, at the nearer of the two."""
        return math.dist(self.chest_px, other.chest_px) / max(self.pixels_per_metre, other.pixels_per_metre)

    def reaches_to(self, other: "Place") -> float:
        """The distance to `other`, as a multiple of how far a person can go in the time between."""
        reach_m = TUNING.same_place_m + TUNING.walking_m_s * self.seconds_to(other.stamp_ns)
        return self.across_m(other) / reach_m


@dataclass(eq=False)
class Acquaintance:
    looks: Array
    """(N, parts, 3, 3): how they have looked, from different sides and in different light."""
    first: Place
    last: Place
    is_placed: bool = True
    """Whether `last` says anything of the next image."""
    sightings: int = 0
    """How many counts of the people in view have found them."""
    met: set["Acquaintance"] = field(default_factory=set)
    """Those who have been in an image with them, and so are certainly other people."""
    unlike_wearer: float | None = None
    """The running mean of their look's misfit as the wearer's, while the wearer is away."""

    def look_misfit(self, sight: Sight, also: Array | None = None) -> float:
        """From 0, in units of the most that one person's looks differ. `also` is one more look of theirs."""
        looks = self.looks if also is None else np.concatenate([self.looks, also[None]])
        difference = unlikeness(sight.look, looks)
        return TUNING.no_look if math.isnan(difference) else difference / TUNING.same_look

    def place_misfit(self, place: Place) -> float:
        """-1 where they have just been, and 0 once that is long ago."""
        freshness = self.is_placed * math.exp(-self.last.seconds_to(place.stamp_ns) / TUNING.place_lasts_s)
        size_change = abs(math.log(place.pixels_per_metre / self.last.pixels_per_metre))
        of_size = TUNING.size_misfit * max(size_change - TUNING.size_noise, 0)
        return freshness * min(self.last.reaches_to(place) - 1 + of_size, TUNING.wrong_place)

    def move_to(self, place: Place, is_crowded: bool) -> None:
        if is_crowded and self.is_placed:
            change = place.pixels_per_metre - self.last.pixels_per_metre
            place = place._replace(pixels_per_metre=self.last.pixels_per_metre + TUNING.crowded_size_share * change)
        self.last = place
        self.is_placed = True

    def near(self, place: Place, reach_m: float, within_s: float) -> list["Acquaintance"]:
        """The other people who were lately so near `place`, across the view."""
        recent = (other for other in self.met if other.last.seconds_to(place.stamp_ns) < within_s)
        return [other for other in recent if other.last.across_m(place) < reach_m]

    def learn(self, sight: Sight) -> None:
        if unlikeness(sight.look, self.looks) < TUNING.new_look:
            return
        if len(self.looks) == TUNING.most_looks:
            self.looks = np.delete(self.looks, TUNING.most_looks // 2, axis=0)
        self.looks = np.concatenate([self.looks, sight.look[None]])
