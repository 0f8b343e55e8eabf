"""From the refiner's records to the arrays of a result."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from biotuch_core.records import HANDS, JOINT_COUNT, REGIONS, Array, Body, BodyEstimate, RefinedBody, Status

from biotuch_io.results.patch_arrays import PatchCollector

_ANGLE_STEP_RAD = 2.0**-14
"""Stored angles are multiples of this, 0.0035 degrees. It halves the file and moves no vertex by 0.1 mm."""


@np.errstate(over="ignore")  # An invalid estimate may hold anything.
def frame_arrays(estimates: Sequence[BodyEstimate], results: Iterable[RefinedBody], beta_count: int) -> dict[str, Any]:
    """The fields of a `Result` that describe its frames."""
    count, hands = len(estimates), len(HANDS)
    shapes: dict[str, tuple[int, ...]] = {"gap_m": (hands,), "gap_before_m": (hands,), "touch_point": (hands, 3)}
    for prefix in ("", "estimate_"):
        shapes |= {f"{prefix}poses": (3 * JOINT_COUNT,), f"{prefix}trans": (3,), f"{prefix}betas": (beta_count,)}
    arrays: dict[str, Array] = {name: np.full((count, *shape), np.nan, np.float32) for name, shape in shapes.items()}
    arrays["contact"] = np.zeros(count, np.int8)
    arrays["status"] = np.zeros(count, np.array(list(Status)).dtype)
    arrays["touched"] = np.zeros((count, hands), np.array(REGIONS).dtype)
    arrays["doubts"] = np.zeros(count, np.uint8)
    arrays["joint_doubts"] = np.zeros((count, JOINT_COUNT), np.uint8)
    patches = PatchCollector()
    for row, (estimate, refined) in enumerate(zip(estimates, results, strict=True)):
        arrays["contact"][row], arrays["status"][row] = refined.contact, refined.status
        arrays["doubts"][row], arrays["joint_doubts"][row] = refined.doubts, refined.joint_doubts
        patches.add_frame(refined.patches)
        _store(refined.body, arrays["poses"][row], arrays["trans"][row], arrays["betas"][row])
        _store(estimate.body, *(arrays[f"estimate_{name}"][row] for name in ("poses", "trans", "betas")))
        for touch in refined.touches:
            at = row, HANDS.index(touch.hand)
            arrays["touched"][at], arrays["touch_point"][at] = touch.region, touch.point_camera
            arrays["gap_m"][at], arrays["gap_before_m"][at] = touch.gap_m, touch.gap_before_m
    arrays["frame_betas"] = arrays.pop("betas")
    return arrays | patches.finish()._asdict()


def _store(body: Body | None, pose: Array, trans: Array, betas: Array) -> None:
    """Write a body into one row of each array, if it has their sizes."""
    if body is not None and body.pose_rotvecs.size == pose.size and body.trans.size == trans.size:
        pose[:] = np.rint(body.pose_rotvecs.ravel() / _ANGLE_STEP_RAD) * _ANGLE_STEP_RAD
        trans[:] = body.trans
        betas[:] = 0
        betas[: len(body.betas)] = body.betas[: len(betas)]
