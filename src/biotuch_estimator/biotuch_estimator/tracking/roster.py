"""Who is who. Bystanders are remembered as well as the wearer, so that none can take the wearer's place.

Between counts, the wearer is whoever the pose network goes on finding. At a count, everybody in the image is matched
with those who are known, by their look and their place together.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from biotuch_core.records import NS_PER_S, Array
from scipy.optimize import linear_sum_assignment

from biotuch_estimator.tracking.acquaintance import MOST_MISFIT, Acquaintance, Place
from biotuch_estimator.tracking.looks import is_square_on
from biotuch_estimator.tracking.poses import Sight


@dataclass(frozen=True)
class RosterTuning:
    count_period_s: float = 0.5
    """How often the whole image is searched for people while the wearer is followed."""
    fewest_poses_between: int = 4
    """At least this many poses are found between those counts, so that a slow stream is not slowed further."""
    crowded_period_s: float = 0.1
    """How often it is searched while somebody may be crossing the wearer."""
    crowded_m: float = 0.7
    """People who are nearer than this across the view may be about to cross."""
    hiding_m: float = 0.45
    """At this distance one hides some of the other, so their looks are not learnt."""
    crowded_s: float = 1.5
    """Somebody is taken to be still there for this long after they were seen."""
    followed_lenience: float = 2.5
    """The wearer's look may differ this many times as much as usual on an unbroken track, as when they turn round."""
    blink_s: float = 0.4
    """A track that is broken for no longer than this..."""
    blink_lenience: float = 1.5
    """...allows this many times as much."""
    explained_misfit: float = 0.9
    """The most that a change of look counts on either if it has a cause. A better match elsewhere still wins."""
    light_switch: float = 0.3
    """A change this large in the logarithm of the room's light is such a cause."""
    plain_clarity: float = 0.88
    """So is a pose that is less clear than this, whose parts may not be where their colours were taken."""
    recognition_share: float = 0.3
    """The weight of each new image in the running mean of a newcomer's likeness to the wearer."""
    settle_s: float = 1.0
    """For this long after the first person is seen, a nearer one takes over: the detector may find them late."""
    nearer_ratio: float = 1.1
    """They must seem this many times as large."""
    most_known: int = 32
    """Beyond this many people, those who were seen least are forgotten."""


TUNING = RosterTuning()


class Roster:
    def __init__(self, from_left: int = 0) -> None:
        """The wearer is this many from the left in the first image that has so many, or with 0 the nearest."""
        self.from_left = from_left
        self.wearer: Acquaintance | None = None
        self.known: list[Acquaintance] = []
        self.in_view = 0
        """How many people the last count found."""
        self.most_in_view = 0
        self.has_switched = False
        """Whether the first images were given to somebody else, before a nearer person was found."""
        self._is_settled = False
        self._counted_ns = 0
        self._poses_since_count = 0
        self._followed: Sight | None = None
        """The sight that `follows` last passed on to a count."""
        self._last: Sight | None = None
        """The wearer's latest, if nobody was near."""

    def rewound_for(self, person: Acquaintance) -> "Roster":
        """A roster with which to go through the same images again, following `person`."""
        roster = Roster()
        roster.known = [replace(each, last=each.first, met=set()) for each in (person, *person.met)]
        roster.wearer, *others = roster.known
        roster.wearer.met.update(others)
        roster._is_settled = True
        return roster

    def forget_places(self) -> None:
        for person in self.known:
            person.is_placed = False

    def follows(self, sight: Sight, stamp_ns: int) -> bool:
        """Whether a sight in the wearer's crop is theirs without a count. If not, pass it to `pick` with the others."""
        assert self.wearer
        place = Place.of(sight, stamp_ns)
        is_crowded = bool(self.wearer.near(place, TUNING.crowded_m, TUNING.crowded_s))
        since_count_s = abs(stamp_ns - self._counted_ns) / NS_PER_S
        if is_crowded:
            self._last = None
            is_due = since_count_s >= TUNING.crowded_period_s
        else:
            is_due = since_count_s >= TUNING.count_period_s and self._poses_since_count >= TUNING.fewest_poses_between
        has_leapt = self.wearer.last.reaches_to(place) > 1
        if is_due or has_leapt or self._wearers_look_misfit(sight) > MOST_MISFIT:
            self._followed = None if has_leapt else sight
            return False
        self._poses_since_count += 1
        self.wearer.move_to(place, is_crowded)
        self._last = None if is_crowded else sight
        return True

    def expects(self, point_px: Array, stamp_ns: int) -> bool:
        """Whether the wearer was near this point a moment ago."""
        if self.wearer is None or self.wearer.last.seconds_to(stamp_ns) >= TUNING.blink_s:
            return False
        last = self.wearer.last
        return self.wearer.is_placed and last.reaches_to(Place(stamp_ns, point_px, last.pixels_per_metre)) < 1

    def pick(self, sights: list[Sight], stamp_ns: int) -> Sight | None:
        """The wearer, if they are among everybody in an image."""
        self._counted_ns = stamp_ns
        self._poses_since_count = 0
        self.in_view = len(sights)
        self.most_in_view = max(self.most_in_view, len(sights))
        present = self._matched(sights, stamp_ns)
        self._recognise_wearer(present)
        self._note(present, stamp_ns)
        self._choose_wearer(present, stamp_ns)
        self._followed = None
        if self.wearer not in present:
            return None
        is_crowded = self.wearer.near(self.wearer.last, TUNING.crowded_m, TUNING.crowded_s)
        self._last = None if is_crowded else present[self.wearer]
        return present[self.wearer]

    def _matched(self, sights: list[Sight], stamp_ns: int) -> dict[Acquaintance, Sight]:
        """Each sight by whose it is. One that fits nobody is a newcomer's."""
        places = [Place.of(sight, stamp_ns) for sight in sights]
        misfits = np.full((len(sights), len(self.known) + len(sights)), MOST_MISFIT)
        for (row, sight), (column, person) in product(enumerate(sights), enumerate(self.known)):
            if person is self.wearer:
                misfits[row, column] = self._wearers_misfit(sight, places[row], len(sights))
            elif sight is not self._followed or self.wearer in person.met:  # Others may be the wearer, misjudged.
                misfits[row, column] = person.look_misfit(sight) + person.place_misfit(places[row])
        present = {}
        for row, column in zip(*linear_sum_assignment(misfits), strict=True):
            if misfits[row, column] < MOST_MISFIT:
                present[self.known[column]] = sights[row]
            else:
                present[Acquaintance(sights[row].look[None], places[row], places[row])] = sights[row]
        return present

    def _wearers_misfit(self, sight: Sight, place: Place, in_view: int) -> float:
        """Standing where the wearer stood is not enough: without an unbroken track, it takes their look."""
        assert self.wearer
        of_place = self.wearer.place_misfit(place)
        may_be_hidden = len(self.wearer.near(place, TUNING.crowded_m, TUNING.crowded_s)) >= in_view
        is_unbroken = sight is self._followed
        if may_be_hidden or not (is_unbroken or self.expects(sight.chest_px, place.stamp_ns)):
            of_look = self.wearer.look_misfit(sight)
        else:
            lenience = TUNING.followed_lenience if is_unbroken else TUNING.blink_lenience
            of_look = self._wearers_look_misfit(sight) / lenience
            is_everybody_seen = len(self.wearer.near(place, np.inf, TUNING.crowded_s)) < in_view
            if is_everybody_seen and self._explains_change(sight):
                of_look = min(of_look, TUNING.explained_misfit)
        return of_look + of_place if of_look < MOST_MISFIT else MOST_MISFIT

    def _explains_change(self, sight: Sight) -> bool:
        """Whether the wearer would look different now: they have turned or stooped, or the light has changed."""
        if self._last is None:
            return False
        has_switched_light = abs(np.log(sight.light / self._last.light)) > TUNING.light_switch
        is_plain = all(each.clarity > TUNING.plain_clarity and is_square_on(each.pose) for each in (sight, self._last))
        return has_switched_light or not is_plain

    def _wearers_look_misfit(self, sight: Sight) -> float:
        assert self.wearer
        return self.wearer.look_misfit(sight, self._last.look if self._last else None)

    def _recognise_wearer(self, present: dict[Acquaintance, Sight]) -> None:
        """A wearer who comes back half hidden passes for a newcomer, until they have looked like themselves a while."""
        wearer = self.wearer
        if wearer is None or wearer in present:
            return
        misfits = {}
        for person in present.keys() - wearer.met:
            now = wearer.look_misfit(present[person])
            before = now if person.unlike_wearer is None else person.unlike_wearer
            misfits[person] = person.unlike_wearer = before + TUNING.recognition_share * (now - before)
        likest = min(misfits, key=misfits.__getitem__, default=None)
        if likest and misfits[likest] < MOST_MISFIT:
            present[wearer] = present.pop(likest)
            self._forget(likest)

    def _note(self, present: dict[Acquaintance, Sight], stamp_ns: int) -> None:
        for person, sight in present.items():
            if person not in self.known:
                self.known.append(person)
            place = Place.of(sight, stamp_ns)
            person.met.update(present.keys() - {person})
            person.move_to(place, bool(person.near(place, TUNING.hiding_m, TUNING.crowded_s)))
            person.sightings += 1
        for person, sight in present.items():
            if not person.near(person.last, TUNING.hiding_m, TUNING.crowded_s):
                person.learn(sight)
        absent = [person for person in self.known if person not in present and person is not self.wearer]
        if absent and len(self.known) > TUNING.most_known:
            self._forget(min(absent, key=lambda person: person.sightings))

    def _choose_wearer(self, present: dict[Acquaintance, Sight], stamp_ns: int) -> None:
        if self._is_settled or len(present) < max(self.from_left, 1):
            return
        if self.from_left:
            self.wearer = sorted(present, key=lambda person: person.last.chest_px[0])[self.from_left - 1]
            self._is_settled = True
            return
        nearest = max(present, key=_size)
        if self.wearer is None:
            self.wearer = nearest
        elif self.known[0].first.seconds_to(stamp_ns) > TUNING.settle_s:
            self._is_settled = True
        elif self.wearer in present and _size(nearest) > TUNING.nearer_ratio * _size(self.wearer):
            self.wearer = nearest
            self.has_switched = True

    def _forget(self, person: Acquaintance) -> None:
        self.known = [other for other in self.known if other is not person]
        for other in self.known:
            other.met.discard(person)


def _size(person: Acquaintance) -> float:
    return person.last.pixels_per_metre
