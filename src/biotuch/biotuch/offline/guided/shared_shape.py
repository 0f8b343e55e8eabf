"""One shape for a participant, across their takes."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.joints import ARMS, COLLARS, JOINT, PARENTS, ROOT
from biotuch_core.errors import BioTuchError
from biotuch_core.records import Array, BodyEstimate
from biotuch_io.results.result import POSES, read_keys

_UPPER_BODY = [*(JOINT[name] for name in ("spine1", "spine2", "spine3", "neck", "head")), *COLLARS, *ARMS.ravel()]


class Wearer(NamedTuple):
    """Whose shape is meant. The same betas are another shape on another body model."""

    participant: str
    body_model_hash: str


class Vote(NamedTuple):
    """What one take says of its participant's shape."""

    wearer: Wearer
    betas: Array
    frame_count: int


def agreed_shapes(votes: Sequence[Vote], output: Path, redone: Collection[Path]) -> dict[Wearer, Array]:
    """Each voter's shape: that of their results in `output`, but for the folders `redone`, or else their votes' mean.

    So a take that is added later changes none of those that may already be reviewed.
    """
    kept = dict(_shapes_in(path for path in sorted(output.glob(f"*/{POSES}")) if path.parent not in redone))
    return {
        wearer: kept[wearer] if wearer in kept else _mean([vote for vote in votes if vote.wearer == wearer])
        for wearer in {vote.wearer for vote in votes}
    }


def moved_to_fit(
    model: BodyModel, estimates: Sequence[BodyEstimate], own_betas: Array, betas: Array
) -> Sequence[BodyEstimate]:
    """The estimates, moved along the camera's ray to where a body of `betas` looks as large as one of `own_betas`."""
    if np.array_equal(own_betas, betas):
        return estimates
    own_joints, joints = model.rest_joints(own_betas), model.rest_joints(betas)
    ratio = _size_m(joints) / _size_m(own_joints)

    def moved(estimate: BodyEstimate) -> BodyEstimate:
        if not (estimate.body and estimate.body.is_sound):
            return estimate
        pelvis = ratio * (estimate.body.trans + own_joints[ROOT])
        return replace(estimate, body=replace(estimate.body, trans=pelvis - joints[ROOT]))

    return list(map(moved, estimates))


def _shapes_in(paths: Iterable[Path]) -> Iterable[tuple[Wearer, Array]]:
    for path in paths:
        with suppress(BioTuchError, KeyError):  # A damaged or older result has no say.
            keys = read_keys(path, (*Wearer._fields, "betas", "causal"))
            if not keys["causal"]:
                yield Wearer(*(keys[name] for name in Wearer._fields)), keys["betas"].astype(float)


def _mean(votes: Sequence[Vote]) -> Array:
    count = max(len(vote.betas) for vote in votes)
    betas = [np.pad(vote.betas, (0, count - len(vote.betas))) for vote in votes]
    mean = np.average(betas, axis=0, weights=[vote.frame_count for vote in votes])
    return np.asarray(mean.astype(np.float32), float)  # As it is stored, so that a later take has the very same.


def _size_m(rest_joints: Array) -> float:
    """The summed length of the bones that a camera usually sees."""
    return float(np.linalg.norm(rest_joints[_UPPER_BODY] - rest_joints[PARENTS[_UPPER_BODY]], axis=1).sum())
