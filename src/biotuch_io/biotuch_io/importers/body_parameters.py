"""One person's parameters, as each estimator saves them, to a `Body`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.joints import POSE_PARTS, ROOT
from biotuch_core.records import JOINT_COUNT, Array, Body
from scipy.spatial.transform import Rotation

Parameters = Mapping[str, Any]
_HAND_PARTS = ("left_hand_pose", "right_hand_pose")
_SMPL_JOINTS = 24
_SMPLH_JOINTS = 52
_MULTI_HMR_JOINTS = 53
_BODY = slice(ROOT, POSE_PARTS["body_pose"].stop)
_HANDS = slice(POSE_PARTS["left_hand_pose"].start, JOINT_COUNT)
_WHOLE_POSE_KEYS = ("pose", "poses", "pred_rotmat", "rotmat", "full_pose")
_SHAPE_KEYS = ("betas", "shape", "pred_betas")
_TRANS_KEYS = ("transl", "trans", "cam_trans")


def people_in(data: Any) -> list[Parameters]:
    """A file holds one person's parameters, or a list of people."""
    people = data if isinstance(data, list | tuple) else [data]
    if not all(isinstance(person, Mapping) for person in people):
        raise ValueError("it holds no dictionary of parameters")
    return [person.get("params", person) for person in people]


def is_smpl(person: Parameters) -> bool:
    """Whether these are SMPL's 24 joints, with no fingers."""
    whole = _first(person, _WHOLE_POSE_KEYS)
    if "body_pose" in person:
        return np.size(person["body_pose"]) in (3 * (_SMPL_JOINTS - 1), 9 * (_SMPL_JOINTS - 1))
    return whole is not None and whole.size in (3 * _SMPL_JOINTS, 9 * _SMPL_JOINTS)


def body_from(person: Parameters, model: BodyModel, adds_hand_mean: bool) -> Body:
    """A missing root is zero. SMPL's shape space is not SMPL-X's, so its betas are dropped and its hands relaxed."""
    betas, trans = _first(person, _SHAPE_KEYS), _first(person, _TRANS_KEYS)
    betas = np.zeros(10) if betas is None or is_smpl(person) else betas.flat[: model.beta_count]
    if "rotvec" in person:
        return _from_multi_hmr(person, model, betas)
    pose_rotvecs = _from_parts(person, model) if "body_pose" in person else whole_pose(_first(person, _WHOLE_POSE_KEYS))
    if adds_hand_mean or is_smpl(person):
        pose_rotvecs[_HANDS] += model.hand_means.reshape(-1, 3)
    return Body(pose_rotvecs, np.zeros(3) if trans is None else _sized(trans, "transl", (3,)).flatten(), betas)


def whole_pose(values: Array | None) -> Array:
    """(55, 3) from all the joints of SMPL, SMPL-H or SMPL-X."""
    if values is None:
        raise ValueError("it has no body_pose, rotvec or pose")
    rotvecs, pose_rotvecs = (
        _rotvecs(values, "pose", (_SMPL_JOINTS, _SMPLH_JOINTS, JOINT_COUNT)),
        np.zeros((JOINT_COUNT, 3)),
    )
    if len(rotvecs) == JOINT_COUNT:
        return rotvecs
    pose_rotvecs[_BODY] = rotvecs[_BODY]
    if len(rotvecs) == _SMPLH_JOINTS:
        pose_rotvecs[_HANDS] = rotvecs[_BODY.stop :]
    return pose_rotvecs


def _from_multi_hmr(person: Parameters, model: BodyModel, betas: Array) -> Body:
    """Its jaw comes last, and its `transl` is the head's."""
    rotvecs = _rotvecs(np.array(person["rotvec"], float), "rotvec", (_MULTI_HMR_JOINTS,))
    pose_rotvecs, pelvis = whole_pose(rotvecs[:-1]), _first(person, ("transl_pelvis",))
    pose_rotvecs[POSE_PARTS["jaw_pose"]] = rotvecs[-1]
    if pelvis is None:
        raise ValueError("it has no transl_pelvis")
    return Body(pose_rotvecs, _sized(pelvis, "transl_pelvis", (3,)).ravel() - model.rest_joints(betas)[ROOT], betas)


def _from_parts(person: Parameters, model: BodyModel) -> Array:
    pose_rotvecs = np.zeros((JOINT_COUNT, 3))
    for name, rows in POSE_PARTS.items():
        values, count = _first(person, (name,)), rows.stop - rows.start
        if values is None:
            continue
        if name in _HAND_PARTS and 0 < values.size < 3 * count:
            values = values.ravel() @ model.hand_components[_HAND_PARTS.index(name), : values.size]
        counts = (count, _SMPL_JOINTS - 1) if name == "body_pose" else (count,)
        pose_rotvecs[rows] = _rotvecs(values, name, counts)[:count]
    return pose_rotvecs


def _rotvecs(values: Array, name: str, counts: tuple[int, ...]) -> Array:
    """(N, 3) from N rotation vectors or matrices."""
    _sized(values, name, tuple(size * count for size in (3, 9) for count in counts))
    if values.size // 3 in counts:
        return values.reshape(-1, 3)
    if not np.isfinite(values).all():
        return np.full((values.size // 9, 3), np.nan)
    return np.asarray(Rotation.from_matrix(values.reshape(-1, 3, 3)).as_rotvec())


def _sized(values: Array, name: str, sizes: tuple[int, ...]) -> Array:
    if values.size not in sizes:
        raise ValueError(f"its {name} has {values.size} numbers, not {' or '.join(map(str, sizes))}")
    return values


def _first(person: Parameters, keys: tuple[str, ...]) -> Array | None:
    return next((np.array(person[key], float) for key in keys if person.get(key) is not None), None)
