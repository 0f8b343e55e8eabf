"""What another tool's estimates lack, keypoints or fingers, from our estimator's view of the same images."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.joints import JOINT, POSE_PARTS
from biotuch_core.errors import log
from biotuch_core.records import Body, BodyEstimate
from biotuch_io.importers.source import Source


@dataclass(frozen=True)
class CompletionTuning:
    same_person_m: float = 0.35
    """Two necks that are further apart than this across the view, about a shoulder's breadth, are two people's."""


TUNING = CompletionTuning()
_FINGERS = slice(POSE_PARTS["left_hand_pose"].start, POSE_PARTS["right_hand_pose"].stop)


def completed(
    model: BodyModel,
    source: Source,
    estimates: Sequence[BodyEstimate],
    ours: Mapping[int, BodyEstimate],
    lacks_keypoints: bool,
) -> Iterator[BodyEstimate]:
    """`ours` are by stamp. Nothing is taken from a frame in which our estimator followed somebody else."""
    strangers = 0
    for estimate in estimates:
        body, seen = estimate.body, ours.get(estimate.stamp_ns)
        if not (body and body.is_sound and seen and seen.body):
            yield estimate
        elif source.places_bodies and not _is_same_person(model, body, seen.body):
            strangers += 1
            yield estimate
        else:
            pose_rotvecs = body.pose_rotvecs.copy()
            if source.lacks_fingers:
                pose_rotvecs[_FINGERS] = seen.body.pose_rotvecs[_FINGERS]
            keypoints = seen.keypoints if lacks_keypoints else estimate.keypoints
            yield replace(estimate, body=replace(body, pose_rotvecs=pose_rotvecs), keypoints=keypoints)
    if strangers:
        log.warning(
            "in %d frames the video's person is not where the estimates are: see --video and --person", strangers
        )


def same_person(model: BodyModel, estimates: Sequence[BodyEstimate], people: Sequence[Sequence[BodyEstimate]]) -> int:
    """Which of the people whom our estimator saw is most often where the estimates are."""
    if len(people) == 1:
        return 0
    theirs = {estimate.stamp_ns: estimate.body for estimate in estimates if estimate.body and estimate.body.is_sound}
    counts = []
    for person in people:
        pairs = ((theirs[ours.stamp_ns], ours.body) for ours in person if ours.body and ours.stamp_ns in theirs)
        counts.append(sum(_is_same_person(model, *pair) for pair in pairs))
    return int(np.argmax(counts))


def _is_same_person(model: BodyModel, theirs: Body, ours: Body) -> bool:
    their_neck, our_neck = (model.chain(body).joints[JOINT["neck"]] for body in (theirs, ours))
    at_their_depth = our_neck * their_neck[2] / our_neck[2]
    return bool(np.linalg.norm(at_their_depth - their_neck) < TUNING.same_person_m)
