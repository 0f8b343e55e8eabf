"""Refining a frame while its contact state is still on the way.

A state comes some 25 ms after the moment that it describes, which is later than most estimates. It is nearly always the
same as the one before. So the frame is refined for that on a copy of the refiner, which is kept if the state agrees.
"""

from typing import NamedTuple

from biotuch_core.records import BodyEstimate, Contact, Expected, RefinedBody

from biotuch_refiner.live.live_refiner import Refiner


class _Draft(NamedTuple):
    """One frame, refined for what was assumed of it."""

    assumed: tuple[int, Contact, Expected]
    """The frame's stamp, and what the refiner was told of it."""
    refined: RefinedBody
    refiner: Refiner
    """The copy that has taken this step."""


class HeadStart:
    """Gives the results that `refiner` would, but sooner for a frame that has been prepared."""

    def __init__(self, refiner: Refiner) -> None:
        self._refiner = refiner
        self._draft: _Draft | None = None

    @property
    def is_prepared(self) -> bool:
        return self._draft is not None

    def prepare(self, estimate: BodyEstimate, contact: Contact, expected: Expected) -> None:
        """Refine the frame that `step` will get next, with the contact that it will likely have."""
        refiner = self._refiner.copy()
        refined = refiner.step(estimate, contact, expected)
        self._draft = _Draft((estimate.stamp_ns, contact, expected), refined, refiner)

    def step(self, estimate: BodyEstimate, contact: Contact, expected: Expected) -> RefinedBody:
        draft, self._draft = self._draft, None
        if draft is None or draft.assumed != (estimate.stamp_ns, contact, expected):
            return self._refiner.step(estimate, contact, expected)
        self._refiner = draft.refiner
        return draft.refined
