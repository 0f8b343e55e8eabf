"""A result under other labels. Only the frames around those that change are refined again, and spliced in."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.rotations import turned_by, turns_between
from biotuch_core.errors import BioTuchError
from biotuch_core.records import Array, Contact
from biotuch_io.results.estimate_cache import Estimated
from biotuch_io.results.labels_file import Label, check_frames, labels_in
from biotuch_io.results.patch_arrays import PatchArrays
from biotuch_io.results.result import Result, runs_of
from biotuch_refiner.settings import RefinerSettings
from biotuch_refiner.tuning import TUNING as REFINER

from biotuch.offline.guided.guidance import Guidance, Unlabelled, guidance_of, marked
from biotuch.offline.guided.refining import Recipe, refined_arrays


@dataclass(frozen=True)
class SpliceTuning:
    longest_reach_s: float = 10.0
    """A contact that changes anywhere is refined again whole, as far as this from the change."""
    fade_s: float = 0.3
    """Beyond its easing, the new bodies fade into the old over this long."""
    context_s: float = 0.4
    """Frames this much further out are fitted too, for what they say of the others, and then dropped."""


TUNING = SpliceTuning()
_GLIMPSED_FRAMES = 2


def has_labels(result: Result, labels: Sequence[Label]) -> bool:
    return labels_in(result.label_rows) == list(labels)


def corrected(result: Result, model: BodyModel, estimated: Estimated | None, labels: Sequence[Label]) -> Result:
    """`labels` take the place of those that the result has. `estimated` is what it was made from."""
    if estimated is None or not is_made_from(result, estimated):
        raise BioTuchError("the result's estimates are not beside it, so it cannot be corrected: refine it again")
    check_frames(labels, result.frame)
    frames = Unlabelled.of(result)
    old, new = guidance_of(frames, labels_in(result.label_rows)), guidance_of(frames, labels)
    recipe = _recipe_of(result, model, estimated)
    is_stale = (old.contact != new.contact) | (old.expected != new.expected) | (old.is_excluded & ~new.is_excluded)
    if is_stale.any() and (result.causal or result.method != "ours"):  # Each of their frames rests on all before it.
        result = replace(result, **refined_arrays(recipe, estimated.estimates[:], new))
    else:
        is_touching = (old.contact == Contact.CONTACT) | (new.contact == Contact.CONTACT)
        for core in _cores(result.time_s, is_stale, is_touching):
            result = _refined_around(result, recipe, estimated, new, core, is_touching)
    return marked(result, labels, new.is_excluded)


def glimpsed(result: Result, model: BodyModel, estimated: Estimated, labels: Sequence[Label], row: int) -> Result:
    """With only the few frames about `row` refined under `labels`: a first sight of a correction, not to be saved."""
    rows = slice(max(row - _GLIMPSED_FRAMES, 0), min(row + _GLIMPSED_FRAMES + 1, len(result.time_s)))
    guidance = guidance_of(Unlabelled.of(result), labels).within(rows)
    arrays = refined_arrays(_recipe_of(result, model, estimated), estimated.estimates[rows], guidance)
    return _spliced(result, rows, arrays, slice(None), np.ones(rows.stop - rows.start))


def is_made_from(result: Result, estimated: Estimated) -> bool:
    if not (result.sensed_contact.size and np.array_equal(estimated.numbers, result.frame)):
        return False
    row = int(result.has_body.argmax())
    body = estimated.estimates[row].body
    return body is not None and np.allclose(body.trans, result.estimate_trans[row])


def _recipe_of(result: Result, model: BodyModel, estimated: Estimated) -> Recipe:
    settings = RefinerSettings.from_own(json.loads(result.refiner_settings))
    return Recipe(model, settings, result.method, result.causal, result.betas.astype(float), estimated.mean_betas)


def _cores(time_s: Array, is_stale: Array, is_touching: Array) -> list[slice]:
    """The stale frames in runs, with the rest of each contact that they are part of or next to."""
    is_core = is_stale.copy()
    for start, stop in runs_of(is_stale | is_touching):
        if len(stale := start + np.flatnonzero(is_stale[start:stop])):
            reach = _widened(time_s, slice(stale[0], stale[-1] + 1), TUNING.longest_reach_s)
            is_core[max(start, reach.start) : min(stop, reach.stop)] = True
    return [slice(*run) for run in runs_of(is_core)]


def _refined_around(
    result: Result, recipe: Recipe, estimated: Estimated, guidance: Guidance, core: slice, is_touching: Array
) -> Result:
    """The touches on either side of `core` stay exactly as they are, since they may have been reviewed."""
    eased = _widened(result.time_s, core, REFINER.following.ease_s + TUNING.fade_s)
    fitted = _widened(result.time_s, eased, TUNING.context_s)
    earlier = np.flatnonzero(is_touching[eased.start : core.start])
    later = np.flatnonzero(is_touching[core.stop : eased.stop])
    start = eased.start + int(earlier[-1]) + 1 if len(earlier) else eased.start
    stop = core.stop + int(later[0]) if len(later) else eased.stop
    arrays = refined_arrays(recipe, estimated.estimates[fitted], guidance.within(fitted))
    own = slice(start - fitted.start, stop - fitted.start)
    return _spliced(result, slice(start, stop), arrays, own, _new_shares(result.time_s, slice(start, stop), core))


def _widened(time_s: Array, rows: slice, by_s: float) -> slice:
    start = time_s.searchsorted(time_s[rows.start] - by_s)
    return slice(int(start), int(time_s.searchsorted(time_s[rows.stop - 1] + by_s, "right")))


def _new_shares(time_s: Array, rows: slice, core: slice) -> Array:
    """For each of `rows`, how much of the new body it takes: all of it, but near the rows that stay."""
    shares = np.ones(rows.stop - rows.start)
    for staying, inside in ((rows.start - 1, core.start), (rows.stop, core.stop - 1)):
        if 0 <= staying < len(time_s):
            fade_s = min(TUNING.fade_s, abs(time_s[inside] - time_s[staying]))
            shares = np.minimum(shares, np.abs(time_s[rows] - time_s[staying]) / fade_s)
    return shares


def _spliced(result: Result, rows: slice, arrays: dict[str, Any], own: slice, shares: Array) -> Result:
    """The result with the rows `own` of `arrays` in place of its `rows`."""
    patches = PatchArrays(*(arrays.pop(key) for key in PatchArrays._fields))
    merged = result.patch_arrays.with_rows(rows, patches._replace(patch_spans=patches.patch_spans[own]))._asdict()
    for key in arrays.keys() - {"betas"}:
        merged[key] = getattr(result, key).copy()
        merged[key][rows] = arrays[key][own]
    for place in np.flatnonzero((shares < 1) & result.has_body[rows]):
        row, share = rows.start + place, shares[place]
        old, new = (poses[row].reshape(-1, 3).astype(float) for poses in (result.poses, merged["poses"]))
        merged["poses"][row] = turned_by(old, share * turns_between(old, new)).ravel()
        merged["trans"][row] = result.trans[row] + share * (merged["trans"][row] - result.trans[row])
    return replace(result, **merged)
