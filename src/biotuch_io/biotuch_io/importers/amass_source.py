"""AMASS-style npz: a whole motion in one file, in world axes, with no camera."""

import re
from pathlib import Path

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.axes import facing_camera, rotated
from biotuch_body.model.joints import ROOT
from biotuch_core.errors import BioTuchError, log
from biotuch_core.records import JOINT_COUNT, MOST_FRAMES, Body, BodyEstimate, Camera
from scipy.spatial.transform import Rotation

from biotuch_io.body_labels import check_gender
from biotuch_io.frame_limit import check_frame_count
from biotuch_io.importers.body_parameters import body_from
from biotuch_io.importers.numbered import stamp_of
from biotuch_io.importers.safe_load import load_data, rows_in_npz
from biotuch_io.importers.source import Source
from biotuch_io.results.result import check_model
from biotuch_io.settings import FPS_LIMITS

_CAMERA = Camera.guess(1000, 1000)
_DISTANCE_M = 3.0
_KNOWN_KEY = re.compile(
    "poses|transl?|betas|gender|valid|contact|surface_model_type|num_betas|dmpls|root_orient|latent_labels|labels.*"
    "|(mocap|pose|marker|markers|patch|body_model|joint|joints)(_.*)?|doubts|guessed"
)
"""AMASS's own and those of our export. The ones that are not read repeat the poses, or describe the capture."""


def open_amass(path: Path, model: BodyModel, fps: float) -> Source:
    """The motion as a camera would see it that stands in front of its first frame."""
    check_frame_count(path, rows_in_npz(path, "poses"))
    data = load_data(path)
    try:
        if "format_version" in data:
            raise BioTuchError(f"'{path}' is already a result: refine what it was made from")
        poses, betas = np.asarray(data["poses"], float), np.asarray(data.get("betas", np.zeros(10)), float)
        trans = np.asarray(data.get("trans", data.get("transl", np.zeros((len(poses), 3)))), float).reshape(
            len(poses), 3
        )
        fps = float(data.get("mocap_frame_rate", data.get("mocap_framerate", fps)))
        if not (0 < len(poses) <= MOST_FRAMES and FPS_LIMITS[0] <= fps <= FPS_LIMITS[1]):
            raise ValueError(f"it has {len(poses)} frames at {fps:g} a second")
        betas = np.nanmean(betas.reshape(-1, betas.shape[-1]), axis=0)
        is_smplx = poses[0].size in (3 * JOINT_COUNT, 9 * JOINT_COUNT)
        betas = betas if is_smplx else np.zeros(10)  # SMPL and SMPL-H have another shape space.
        valid = np.asarray(data.get("valid", np.ones(len(poses))), bool).reshape(len(poses))
        people = [{"pose": pose, "trans": place, "betas": betas} for pose, place in zip(poses, trans, strict=True)]
        bodies = _in_view(model, [body_from(person, model, adds_hand_mean=False) for person in people])
    except (KeyError, ValueError, TypeError, IndexError, StopIteration) as error:
        raise BioTuchError(f"'{path}' is not an AMASS-style file with poses, trans and betas ({error})") from None
    if "body_model_hash" in data:
        check_model(path, str(data.get("body_model")), str(data["body_model_hash"]), model)
    elif is_smplx and np.size(data.get("gender", ())):
        check_gender(path, data["gender"], model)
    if unread := [key for key in data if not _KNOWN_KEY.fullmatch(key)]:
        log.warning("'%s' has keys that are not known, and not used: %s", path, ", ".join(unread))
    estimates = [
        BodyEstimate(stamp_of(frame, fps), body if valid[frame] else None, _CAMERA) for frame, body in enumerate(bodies)
    ]
    needs_smplx = "body_model_hash" not in data and is_smplx
    return Source(lambda: estimates, fps=fps, camera=_CAMERA, needs_smplx=needs_smplx)


def _in_view(model: BodyModel, bodies: list[Body]) -> list[Body]:
    sound = [body for body in bodies if body.is_sound]
    optical_from_world = facing_camera(Rotation.from_rotvec([body.pose_rotvecs[ROOT] for body in sound]).as_matrix())
    shift = (0, 0, _DISTANCE_M) - rotated(model, sound[0], optical_from_world).trans
    turned = (rotated(model, body, optical_from_world) if body.is_sound else body for body in bodies)
    return [Body(body.pose_rotvecs, body.trans + shift, body.betas) for body in turned]
