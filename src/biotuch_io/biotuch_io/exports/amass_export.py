"""A result as an AMASS-style npz: the whole motion in one file, in world axes."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.axes import Z_UP_FROM_OPTICAL, rotated
from biotuch_body.model.horizon import horizon_of
from biotuch_core.errors import BioTuchError
from biotuch_core.records import MOST_FRAMES, Array, Doubt, Status

from biotuch_io.atomic import atomic_path
from biotuch_io.body_labels import gender_of, surface_model_type
from biotuch_io.results.result import Result

_BLENDER_FPS = 30
"""The add-on refuses a lower rate, and plays any that is not a multiple of this at the wrong speed."""
_NEARLY = 0.05
"""Rates are rounded up to a multiple of 30, unless they pass one by less than this share of 30: 30.5 stays 30."""
_REACH = 0.75
"""A frame that is further than this many steps from any of the result's stands in a gap."""


def export(path: Path, result: Result, model: BodyModel) -> None:
    """With z up, the lowest point on the floor, and evenly spaced frames at a rate that Blender's add-on takes."""
    fps = _BLENDER_FPS * max(math.ceil(result.fps / _BLENDER_FPS - _NEARLY), 1)
    if (count := round(np.ptp(result.time_s) * fps) + 1) > MOST_FRAMES:
        raise BioTuchError(f"at {fps} fps this would be {count:,} frames, past the limit of {MOST_FRAMES:,}: split it")
    bodies, nearest = result.evenly(fps)
    world_from_optical = Z_UP_FROM_OPTICAL @ horizon_of(model, bodies).level_from_optical
    bodies = [rotated(model, body, world_from_optical) for body in bodies]
    floor_m = np.median([model.vertices(body)[:, 2].min() for body in bodies[:: max(len(bodies) // 50, 1)]])
    off_by_s = np.abs(result.time_s[nearest] - result.time_s[0] - np.arange(len(bodies)) / fps)
    is_seen = result.has_body[nearest] & (off_by_s < _REACH / min(result.fps, fps))
    arrays: dict[str, Any] = {
        "poses": np.array([body.pose_rotvecs.ravel() for body in bodies]),
        "trans": np.array([body.trans for body in bodies]) - (0, 0, floor_m),
        "betas": result.betas,
        "gender": np.array(gender_of(model) or "neutral"),
        "mocap_frame_rate": np.array(float(fps)),
        "surface_model_type": np.array(surface_model_type(model)),
        "contact": np.where(is_seen, result.contact[nearest], -1).astype(np.int8),
        "guessed": np.array(result.guessed),
        "valid": is_seen & (result.status[nearest] != Status.EXCLUDED),
        "body_model": np.array(model.name),
        "body_model_hash": np.array(model.hash),
    }
    if result.is_labelled:
        arrays |= _labels(result, nearest, is_seen)
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez_compressed(file, **arrays)


def _labels(result: Result, nearest: Array, is_valid: Array) -> dict[str, Array]:
    """Those of the rows `nearest`. A blended frame has no patch, and none of its joints was seen."""
    is_valid_row = is_valid[:, None]
    patches = result.patch_arrays._replace(patch_spans=result.patch_spans[nearest] * is_valid_row)
    return patches._asdict() | {
        "doubts": result.doubts[nearest] * is_valid,
        "joint_doubts": np.where(is_valid_row, result.joint_doubts[nearest], Doubt.UNSEEN).astype(np.uint8),
        "joints_seen": result.seen(nearest) & is_valid_row,
    }
