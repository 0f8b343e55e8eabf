"""What is expected of each hand, as text, and which prompt holds at a given time."""

import re
from collections.abc import Reversible

from biotuch_core.errors import BioTuchError
from biotuch_core.records import REGIONS, Prompt
from biotuch_core.settings import check_names

NOTHING = "none"
"""The word for a hand that touches nothing."""


def read_regions(text: str) -> tuple[str, ...] | None:
    """One hand's part of an `Expected`, from regions joined by `+`, or `none`, or an empty text."""
    names = [re.sub(r"[\s-]+", "_", word.strip().lower()) for word in text.split("+") if word.strip()]
    if not names:
        return None
    if names == [NOTHING]:
        return ()
    if NOTHING in names:
        raise BioTuchError(f"'{text}' joins {NOTHING} to a region: keep one or the other")
    check_names("region", names, (*REGIONS, NOTHING))
    return tuple(dict.fromkeys(names))


def regions_text(regions: tuple[str, ...] | None) -> str:
    """The inverse of `read_regions`."""
    return "" if regions is None else "+".join(regions) or NOTHING


def prompt_at(prompts: Reversible[Prompt], stamp_ns: int) -> Prompt | None:
    """The last of `prompts` that had been shown by then."""
    return next((prompt for prompt in reversed(prompts) if prompt.stamp_ns <= stamp_ns), None)
