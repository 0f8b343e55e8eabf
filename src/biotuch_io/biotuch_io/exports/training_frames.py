"""Which of a result's frames are fit to train on, and why the others are not."""

import numpy as np
from biotuch_core.records import Array, Status

from biotuch_io.results.listed_touches import missed_prompts
from biotuch_io.results.result import Result, runs_of
from biotuch_io.results.touch_table import touch_rows

_SOUND = (Status.REFINED, Status.FREE, Status.EASED)
KEPT = ""


def reasons_to_leave_out(result: Result) -> Array:
    """(T,) of text, which is `KEPT` for a frame that has no such reason."""
    is_excluded = result.status == Status.EXCLUDED
    is_doubtful = np.zeros(len(result.time_s), bool)
    for touch in touch_rows(result):
        is_doubtful[touch.first : touch.last + 1] |= bool(touch.doubts)
    is_doubtful &= result.reviews == ""
    reasons = {
        "excluded by a label, or of an attempt that was redone": is_excluded,
        "without a body": ~result.has_body,
        "with contact unknown": result.status == Status.UNKNOWN,
        "with a contact that is not closed": ~np.isin(result.status, _SOUND),
        "of a doubtful touch that nobody has reviewed": is_doubtful,
        "of a prompt whose touch was not sensed, and that nobody has reviewed": _in_unreviewed_miss(result),
        "easing into or out of such a touch, or an excluded one": _easing_beside(result, is_doubtful | is_excluded),
    }
    return np.select(list(reasons.values()), list(reasons), KEPT).astype(object)


def _in_unreviewed_miss(result: Result) -> Array:
    """The frames of prompts that got no touch. One through clothing is not sensed, so they may not be free."""
    is_in_miss = np.zeros(len(result.time_s), bool)
    for prompt in missed_prompts(result.prompt, result.prompts, result.contact):
        is_own = result.prompt == prompt
        if (result.reviews[is_own] == "").all():
            is_in_miss |= is_own
    return is_in_miss


def _easing_beside(result: Result, is_dropped: Array) -> Array:
    """The eased frames next to dropped ones. They carry part of a correction that is not trusted."""
    is_easing = np.zeros_like(is_dropped)
    for start, stop in runs_of(np.isin(result.status, (Status.EASED, Status.OUT_OF_REACH))):
        is_easing[start:stop] = is_dropped[max(start - 1, 0) : stop + 1].any()
    return is_easing
