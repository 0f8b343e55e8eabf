"""One take, loaded for review."""

import copy
import threading
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from biotuch_body.model.axes import Z_UP_FROM_OPTICAL
from biotuch_core.errors import BioTuchError
from biotuch_core.records import HANDS, Array, Contact, RefinedBody, Status, Touch
from biotuch_io.results.estimate_cache import ESTIMATES, Estimated, load_estimates
from biotuch_io.results.labels_file import Label
from biotuch_io.results.pictures import Painter
from biotuch_io.results.result import load_result, model_for

from biotuch.study.review.film import Film

_REFINING = threading.Lock()
"""A correction waits for the rehearsal, since the two would load the same code at once."""


class OpenTake:
    def __init__(self, file: Path, body_model: str) -> None:
        self.file = file
        self.saved_ns = file.stat().st_mtime_ns
        """When the poses.npz that it stands on was written."""
        self.result = load_result(file)
        self.model = model_for(self.result, file, body_model)
        self.painter = Painter(self.result, self.model)

    @cached_property
    def film(self) -> Film:
        return Film(self.result, self.painter)

    @cached_property
    def upright_from_optical(self) -> Array:
        return np.asarray(Z_UP_FROM_OPTICAL @ self.painter.level_from_optical)

    @cached_property
    def estimated(self) -> Estimated:
        from biotuch.offline.guided.correction import is_made_from  # The refiner is slow to load.

        estimated = load_estimates(self.file.with_name(ESTIMATES))
        if estimated is None or not is_made_from(self.result, estimated):
            raise BioTuchError("this take's estimates are not beside it, so it cannot be changed: refine it again")
        return estimated

    def correct(self, labels: list[Label]) -> None:
        from biotuch.offline.guided.correction import corrected

        with _REFINING:
            self.result = corrected(self.result, self.model, self.estimated, labels)
        self.painter = self.painter.of_corrected(self.result)

    def glimpsed(self, labels: list[Label], row: int) -> Self:
        """A copy to draw this row from while the whole correction is made. Only our offline method gives one."""
        from biotuch.offline.guided.correction import glimpsed

        if self.result.causal or not self.result.is_labelled:
            return self
        take = copy.copy(self)
        with _REFINING:
            take.result = glimpsed(self.result, self.model, self.estimated, labels, row)
        take.painter = self.painter.of_corrected(take.result)
        return take

    def rehearse(self) -> None:
        """Refines a few frames and drops them, so that the first decision finds the refiner loaded."""
        self.glimpsed([], int((self.result.contact == Contact.CONTACT).argmax()))

    def check_correctable(self) -> None:
        _ = self.estimated

    def refined(self, row: int) -> RefinedBody:
        """A row, as the refiner had given it."""
        result = self.result
        touches = tuple(
            Touch(hand, region, result.touch_point[row, side], result.gap_before_m[row, side], result.gap_m[row, side])
            for side, (hand, region) in enumerate(zip(HANDS, result.touched[row].tolist(), strict=True))
            if region and result.touch_point.size
        )
        patches = tuple(result.patch_arrays.in_row(row)) if result.is_labelled else ()
        body = result.body(row) if result.has_body[row] else None
        return RefinedBody(0, body, Contact(result.contact[row]), Status(result.status[row]), touches, patches=patches)
