"""What a label or a prompt says that each hand touches, in the search's terms.

A label binds: its links are closed, on its regions alone. A prompt only makes the other accounts dearer.
"""

from collections.abc import Iterable

from biotuch_core.records import HANDS, ContactPatch, Expected, Touch

from biotuch_refiner.hypotheses import BOTH_HANDS, FAMILIES, HAND_TO_HAND, Hypothesis, Link, regions_of


def expected_links(expected: Expected) -> tuple[Link, ...]:
    """A link for each family that a hand should touch, with each hand's main one first."""
    links = []
    for family in FAMILIES:
        for hand, regions in enumerate(_by_hand(expected)):
            link = HAND_TO_HAND.links[0] if family == "hand" else Link(hand, family)
            if set(regions or ()) & set(regions_of(link)):
                links.append(_narrowed(link, expected))
    return tuple(dict.fromkeys(links))


def open_hands(expected: Expected) -> tuple[int, ...]:
    """The hands whose touch the search may choose."""
    return tuple(hand for hand in BOTH_HANDS if not expected.is_binding or _by_hand(expected)[hand] is None)


def names_both_hands(expected: Expected) -> bool:
    """Whether each hand is to touch something, as it does in a posture."""
    return all(_by_hand(expected))


def agrees(hypothesis: Hypothesis, expected: Expected) -> bool:
    """Whether each hand that is to touch has a link on its regions, and each that is not has none."""
    touched: list[set[str]] = [set(), set()]
    for link in hypothesis.links:
        for hand in BOTH_HANDS if link.family == "hand" else (link.hand,):
            touched[hand].update(regions_of(link))
    return _is_met(touched, expected)


def narrowed(hypothesis: Hypothesis, expected: Expected) -> Hypothesis:
    """The hypothesis with each link kept to the regions of a label."""
    return hypothesis._replace(links=tuple(_narrowed(link, expected) for link in hypothesis.links))


def is_unprompted(touches: Iterable[Touch], patches: Iterable[ContactPatch], expected: Expected) -> bool:
    """Whether a fitted frame's contacts are not those that a prompt asked for."""
    touched: dict[str, set[str]] = {touch.hand: {touch.region} for touch in touches}
    for patch in patches:
        if patch.part == "hand" and patch.side in touched:
            touched[patch.side].add(patch.region)
    return not expected.is_binding and not _is_met([touched.get(hand, set()) for hand in HANDS], expected)


def _is_met(touched: list[set[str]], expected: Expected) -> bool:
    """`touched` has each hand's regions."""
    for regions, wanted in zip(touched, _by_hand(expected), strict=True):
        if wanted is None:
            continue
        is_missed = bool(wanted) and regions.isdisjoint(wanted)
        is_unwanted = bool(regions) and not wanted
        if is_missed or is_unwanted:
            return False
    return True


def _narrowed(link: Link, expected: Expected) -> Link:
    if not expected.is_binding or link.family == "hand":
        return link
    named = _by_hand(expected)[link.hand] or ()
    return link._replace(only=tuple(region for region in regions_of(link) if region in named))


def _by_hand(expected: Expected) -> tuple[tuple[str, ...] | None, ...]:
    return expected.left, expected.right
