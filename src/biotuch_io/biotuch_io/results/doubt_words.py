"""Why a joint or a touch may be wrong, in plain words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from biotuch_body.model.joints import ARMS, NAMES, WRISTS
from biotuch_body.surface.thresholds import BURIED_M
from biotuch_core.records import Array, Contact, Doubt, Status

from biotuch_io.results.result import Result

_OF_STATUS = {
    Status.OUT_OF_REACH: "no plausible pose closes it",
    Status.OTHER_PERSON: "the keypoints are someone else's",
    Status.LEFT_OPEN: "a gap is left",
    Status.NO_PERSON: "nobody is in view",
    Status.INVALID_ESTIMATE: "the estimate is unusable",
}
_OF_TOUCH = {
    Doubt.UNSEEN: "the hand is hidden or out of view",
    Doubt.MISFIT: "the pose does not fit the image",
    Doubt.STRAINED: "a joint is at the limit of its range",
    Doubt.JUMPS: "the pose jumps",
    Doubt.BURIED: "a hand or forearm is inside the body",
    Doubt.APART: "the image shows the hand clear of the skin",
    Doubt.RIVAL: "another hand or region fits nearly as well",
    Doubt.UNPROMPTED: "it is not the touch that the prompt asked for",
}
_OF_JOINT = {
    Doubt.UNSEEN: "{} is hidden or out of view",
    Doubt.MISFIT: "{} is not where the image shows it",
    Doubt.STRAINED: "{} is at the limit of its range",
    Doubt.JUMPS: "{} jumps",
    Doubt.BURIED: "{} is inside the body",
}


@dataclass(frozen=True)
class DoubtTuning:
    """When a touch is doubted. A share is of the touch's frames."""

    usual_share: float = 0.5
    """A flag counts for a touch if it holds on this share or more, so that one odd frame spoils none."""
    jumps_share: float = 0.0
    """The same for `Doubt.JUMPS`, which is over in a frame. With 0, any one frame counts."""
    unclosed_share: float = 0.15
    """A touch is doubted if more than this share was not closed. A frame or two at either end often are not."""
    brief_s: float = 0.1
    """A shorter touch is doubted."""
    far_m: float = 0.15
    """In a result without flags, a hand that had further to go than this is doubted."""
    steady_share: float = 0.6
    """In a result without flags, so is a touch that spends less than this share on its main region."""


TUNING = DoubtTuning()
_FLAGS = np.array(list(Doubt), np.uint8)
_LEAST_SHARES = np.where(_FLAGS == Doubt.JUMPS, TUNING.jumps_share, TUNING.usual_share)


def checks() -> list[str]:
    """All that can make a touch doubtful."""
    lasting = (reason for flag, reason in _OF_TOUCH.items() if flag is not Doubt.JUMPS)
    return [
        *(f"On {TUNING.usual_share:.0%} of its frames or more, {reason}." for reason in lasting),
        f"On any frame, {_OF_TOUCH[Doubt.JUMPS]}.",
        f"Over {TUNING.unclosed_share:.0%} of its frames could not be closed.",
        f"It lasts under {TUNING.brief_s:g} s.",
        "Contact is unknown just before or after it.",
    ]


def touch_reasons(flags: int) -> list[str]:
    """The reasons for a value of `doubts`."""
    return [reason for flag, reason in _OF_TOUCH.items() if flags & flag.value]


def joint_reasons(flags: int, joint: int) -> list[str]:
    """The reasons for one joint's value of `joint_doubts`."""
    return _reasons_about(flags, _joint_in_words(joint))


def doubts_of_contact(result: Result, start: int, stop: int) -> list[str]:
    """What the signal and the statuses say against every touch in these rows."""
    counts = Counter(result.status[start:stop].tolist())
    doubts = [
        f"{reason} in {counts[status]} of {stop - start} frames"
        for status, reason in _OF_STATUS.items()
        if counts[status] > TUNING.unclosed_share * (stop - start)
    ]
    with_ends = slice(max(start - 1, 0), stop + 1)
    if ((result.contact[with_ends] == Contact.UNKNOWN) & (result.status[with_ends] != Status.EXCLUDED)).any():
        doubts.append("contact is unknown at one end")
    if result.time_s[stop - 1] - result.time_s[start] + 1 / result.fps < TUNING.brief_s:
        doubts.append("it is very brief")
    return doubts


def doubts_of_fit(result: Result, rows: Array, sides: Sequence[int]) -> list[str]:
    """The lasting flags of these rows, and of the arms `sides`. One that a joint has is not said again of the touch."""
    by_arm = _lasting(result.joint_doubts[rows][:, ARMS]).tolist()
    reasons, named = [], 0
    for side in sides:
        # Fingers are left out, since a good touch hides or confuses some. It hides elbows too.
        for joint, lasting in zip(ARMS[side].tolist(), by_arm[side], strict=True):
            flags = lasting & ~(0 if joint == WRISTS[side] else int(Doubt.UNSEEN))
            reasons += joint_reasons(flags, joint)
            named |= flags
    of_touch = int(_lasting(result.doubts[rows]))
    return [*touch_reasons(of_touch & ~named), *dict.fromkeys(reasons)]


def doubts_without_flags(gap_before_m: float, gap_m: float, share_on_region: float) -> list[str]:
    """What the gaps alone say against a touch: for the paper's method, and for results of format 1."""
    holds = {
        "the hand had far to go": abs(gap_before_m) > TUNING.far_m,
        "the hand is buried": gap_m < BURIED_M,
        "it wanders between regions": share_on_region < TUNING.steady_share,
    }
    return [reason for reason, is_true in holds.items() if is_true]


def _lasting(flags: Array) -> Array:
    """The flags that hold on enough of the frames, which are the first axis."""
    shares = (flags[..., None] & _FLAGS != 0).mean(0)
    return np.asarray(((shares > 0) & (shares >= _LEAST_SHARES)) @ _FLAGS)


def _reasons_about(flags: int, subject: str) -> list[str]:
    return [reason.format(subject) for flag, reason in _OF_JOINT.items() if flags & flag.value]


def _joint_in_words(joint: int) -> str:
    return f"the {NAMES[joint].replace('_', ' ')}"
