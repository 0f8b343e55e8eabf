"""What the refiner is told of each frame: the sensor's word, then the prompts', and last the labels'."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from biotuch_core.prompts import read_regions, regions_text
from biotuch_core.records import ANYTHING, HANDS, NS_PER_S, Array, Contact, Expected, Prompt, Status
from biotuch_io.results.labels_file import Label, Ruling, label_array
from biotuch_io.results.result import PROMPT_COLUMNS, Result, Review, runs_of

_LINGERS_S = 2.0
"""A touch that ends this soon after the next prompt appears still answers the one before."""
_NO_PROMPT = -1
_STATES = {Ruling.TOUCH: Contact.CONTACT, Ruling.FREE: Contact.FREE}


class Unlabelled(NamedTuple):
    """A take's frames before any label. Each field is a key of poses.npz."""

    frame: Array
    sensed_contact: Array
    prompt: Array
    prompts: Array
    prompt_redone: Array

    @classmethod
    def of(cls, result: Result) -> Self:
        return cls(*(getattr(result, key) for key in cls._fields))


class Guidance(NamedTuple):
    """For each frame."""

    contact: Array
    expected: Array
    """Of `Expected`."""
    is_excluded: Array
    """The refiner is not told this, so that excluding frames leaves their neighbours as they were."""

    def within(self, rows: slice) -> "Guidance":
        return Guidance(*(array[rows] for array in self))


def unlabelled(numbers: Array, stamps_ns: Array, states: Array, shown: Sequence[Prompt], causal: bool) -> Unlabelled:
    """`stamps_ns` are the frames'. With `causal`, each has simply the prompt that was `shown` then, as it had live."""
    asked = [place for place, prompt in enumerate(shown) if prompt.number]
    numbered = np.full(len(shown) + 1, _NO_PROMPT, np.int32)  # The first is for the time before any prompt.
    numbered[1:][asked] = np.arange(len(asked))
    prompt = numbered[np.searchsorted([each.stamp_ns for each in shown], stamps_ns, "right")]
    for start, stop in () if causal else runs_of(states == Contact.CONTACT):
        later = np.flatnonzero(prompt[start:stop] != prompt[start])
        is_lingering = len(later) and stamps_ns[stop - 1] - stamps_ns[start + later[0]] < _LINGERS_S * NS_PER_S
        if is_lingering and prompt[start] != _NO_PROMPT:
            prompt[start:stop] = prompt[start]
    attempts = [shown[place] for place in asked]
    last_redos = {attempt.number: place for place, attempt in enumerate(attempts) if attempt.is_redo}
    is_redone = [place < last_redos.get(attempt.number, 0) for place, attempt in enumerate(attempts)]
    texts = np.array(list(map(_texts_of, attempts)), str).reshape(-1, len(PROMPT_COLUMNS))
    return Unlabelled(numbers, np.asarray(states, np.int8), prompt, texts, np.array(is_redone, bool))


def guidance_of(frames: Unlabelled, labels: Sequence[Label]) -> Guidance:
    by_prompt = [Expected(read_regions(left), read_regions(right)) for *_, left, right in frames.prompts.tolist()]
    prompted = np.array([*by_prompt, ANYTHING], object)[frames.prompt]
    is_redone = np.append(frames.prompt_redone, False)[frames.prompt]
    guidance = Guidance(frames.sensed_contact.copy(), prompted.copy(), is_redone)
    for label in labels:
        rows = label.rows_in(frames.frame)
        if label.contact is not Ruling.ACCEPT:
            guidance.is_excluded[rows] = label.contact is Ruling.EXCLUDE
        if label.contact in _STATES:
            names_a_hand = label.contact is Ruling.TOUCH and (label.left, label.right) != (None, None)
            guidance.contact[rows] = _STATES[label.contact]
            guidance.expected[rows] = Expected(label.left, label.right, True) if names_a_hand else prompted[rows]
    return guidance


def marked(result: Result, labels: Sequence[Label], is_excluded: Array) -> Result:
    """The result with its labels: excluded frames say nothing about contact, and reviewed ones say that they are."""
    blanks = {"contact": Contact.UNKNOWN, "status": Status.EXCLUDED, "touched": "", "doubts": 0}
    blanks |= dict.fromkeys(("gap_m", "gap_before_m", "touch_point"), np.nan)
    arrays = {key: getattr(result, key).copy() for key in (*blanks, "poses")}
    for key, blank in blanks.items():
        if arrays[key].size:
            arrays[key][is_excluded] = blank
    arrays["poses"][is_excluded & ~result.has_body] = np.nan  # Its status no longer says that it has no body.
    if result.is_labelled:
        arrays |= result.patch_arrays.picked(result.patch_spans * ~is_excluded[:, None])._asdict()
    result = replace(result, **arrays, label_rows=label_array(labels))
    return replace(result, review=_reviews(result, labels))


def _texts_of(prompt: Prompt) -> tuple[str, ...]:
    regions = regions_text(prompt.expected.left), regions_text(prompt.expected.right)
    return prompt.gesture, prompt.category, prompt.text, *regions


def _reviews(result: Result, labels: Sequence[Label]) -> Array:
    reviews = np.zeros(len(result.frame), np.array(list(Review)).dtype)
    for label in labels:
        rows = label.rows_in(result.frame)
        if label.contact is not Ruling.ACCEPT:
            reviews[rows] = Review.CORRECTED
        elif _is_as_accepted(result.touched[rows], label):
            reviews[rows][reviews[rows] == ""] = Review.ACCEPTED
    return reviews


def _is_as_accepted(touched: Array, label: Label) -> bool:
    accepted = (getattr(label, hand) for hand in HANDS)
    return all(
        regions is None or set(own.tolist()) <= {"", *regions} for own, regions in zip(touched.T, accepted, strict=True)
    )
