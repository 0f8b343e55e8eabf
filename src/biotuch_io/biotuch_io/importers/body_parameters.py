"""One person's parameters, as each estimator saves them, to a `Body`."""

import re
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
_SHAPE_KEYS = ("betas", "shape", "shapes", "pred_betas")
_TRANS_KEYS = ("transl", "trans", "cam_trans")
_OTHER_NAMES = {
    "root_pose": "global_orient",
    "root_orient": "global_orient",
    "pose_body": "body_pose",
    "lhand_pose": "left_hand_pose",
    "rhand_pose": "right_hand_pose",
    "pose_jaw": "jaw_pose",
    "expr": "expression",
}
_READ_KEYS = {*POSE_PARTS, *_WHOLE_POSE_KEYS, *_SHAPE_KEYS, *_TRANS_KEYS}
_READ_KEYS |= {"rotvec", "transl_pelvis", "Rh", "Th", "expression", "gender"}
_DERIVED = re.compile(r"(.*_)?(id|scores?|loc|vert(s|ices)|joints|[jv][23]d|bbox|keypoints|seen|model)(_.*)?")
"""Keys that say nothing of the pose that the parameters do not."""
_LIKE_POSE = re.compile("pose|orient|hand|rot", re.IGNORECASE)
_EASYMOCAP_HAND_VALUES = 6
_EASYMOCAP_SMPLH_SIZE = 3 * 22 + 2 * _EASYMOCAP_HAND_VALUES
_EASYMOCAP_SMPLX_SIZE = _EASYMOCAP_SMPLH_SIZE + 3 * 3
SMPL_PELVIS_M = np.array([-0.0018, -0.2233, 0.0282])
"""Where SMPL's mean body has its pelvis at rest. Its translation is added to that."""


def people_in(data: Any) -> list[Parameters]:
    """A file holds one person's parameters, or a list of people. Their keys come back under SMPL-X's names."""
    listed = data["annots"] if isinstance(data, Mapping) and "annots" in data else data
    people = listed if isinstance(listed, list | tuple) else [listed]
    if not all(isinstance(person, Mapping) for person in people):
        raise ValueError("it holds no dictionary of parameters")
    named = (person.get("params", person) for person in people)
    return [{_OTHER_NAMES.get(key, key): value for key, value in person.items()} for person in named]


def unread_keys(person: Parameters) -> list[str]:
    """Those that we do not know. One that may hold a part of the pose that is otherwise missing is refused."""
    unread = [str(key) for key in person if key not in _READ_KEYS and not _DERIVED.fullmatch(str(key))]
    has_root = "body_pose" not in person or "global_orient" in person
    doubtful = [key for key in unread if _LIKE_POSE.search(key)]
    if doubtful and not (has_root and has_fingers(person)):
        raise ValueError(f"its '{doubtful[0]}' is not known, and may be one of {', '.join(POSE_PARTS)}")
    return unread


def has_fingers(person: Parameters) -> bool:
    if "body_pose" in person or "rotvec" in person:
        return "rotvec" in person or all(person.get(name) is not None for name in _HAND_PARTS)
    return not is_smpl(person) and not ("Rh" in person and np.size(person["poses"]) == _EASYMOCAP_SMPLH_SIZE)


def is_smpl(person: Parameters) -> bool:
    """Whether these are SMPL's 24 joints, with no fingers."""
    whole = _first(person, _WHOLE_POSE_KEYS)
    if "body_pose" in person:
        return np.size(person["body_pose"]) in (3 * (_SMPL_JOINTS - 1), 9 * (_SMPL_JOINTS - 1))
    return whole is not None and whole.size in (3 * (_SMPL_JOINTS - 1), 3 * _SMPL_JOINTS, 9 * _SMPL_JOINTS)


def has_smpl_shape(person: Parameters) -> bool:
    """Whether the body is SMPL or SMPL-H, whose shape space and origin are not SMPL-X's."""
    is_smplh = "Rh" in person and np.size(person["poses"]) in (_EASYMOCAP_SMPLH_SIZE, 3 * _SMPLH_JOINTS)
    return is_smplh or is_smpl(person)


def body_from(person: Parameters, model: BodyModel, adds_hand_mean: bool) -> Body:
    """A missing root is zero. SMPL's betas are dropped, its pelvis stays in place, and its hands are relaxed."""
    betas, trans = _first(person, _SHAPE_KEYS), _first(person, _TRANS_KEYS)
    betas = np.zeros(10) if betas is None or has_smpl_shape(person) else betas.flat[: model.beta_count]
    if "rotvec" in person:
        return _from_multi_hmr(person, model, betas)
    if "Rh" in person:
        return _from_easymocap(person, model, betas)
    pose_rotvecs = _from_parts(person, model) if "body_pose" in person else whole_pose(_first(person, _WHOLE_POSE_KEYS))
    if adds_hand_mean or is_smpl(person):
        pose_rotvecs[_HANDS] += model.hand_means.reshape(-1, 3)
    if trans is None:
        return Body(pose_rotvecs, np.zeros(3), betas)
    to_our_origin = SMPL_PELVIS_M - model.rest_joints(betas)[ROOT] if is_smpl(person) else 0
    return Body(pose_rotvecs, _sized(trans, "transl", (3,)).flatten() + to_our_origin, betas)


def _from_easymocap(person: Parameters, model: BodyModel, betas: Array) -> Body:
    """Its `Rh` turns the body about the origin, not the pelvis. Hands are six PCA values, and the face comes last."""
    poses = np.array(person["poses"], float).ravel()
    if poses.size == 3 * (_SMPL_JOINTS - 1):
        poses = np.append(np.zeros(3), poses)
    if poses.size in (_EASYMOCAP_SMPLH_SIZE, _EASYMOCAP_SMPLX_SIZE):
        body, hands, face = np.split(poses, [3 * _BODY.stop, _EASYMOCAP_SMPLH_SIZE])
        components = model.hand_components[:, :_EASYMOCAP_HAND_VALUES]
        fingers = np.einsum("hc,hcv->hv", hands.reshape(2, -1), components)
        poses = np.concatenate([body, face if face.size else np.zeros(9), fingers.ravel()])
    pose_rotvecs = whole_pose(poses)
    if not has_fingers(person):  # SMPL-H's PCA values are MANO's, which we do not have.
        pose_rotvecs[_HANDS] = model.hand_means.reshape(-1, 3)
    turn_rotvec = _rotvecs(np.array(person["Rh"], float), "Rh", (1,))[0]
    if not np.isfinite([turn_rotvec, pose_rotvecs[ROOT]]).all():  # SciPy would refuse them.
        return Body(np.full_like(pose_rotvecs, np.nan), np.full(3, np.nan), betas)
    turn = Rotation.from_rotvec(turn_rotvec)
    pose_rotvecs[ROOT] = (turn * Rotation.from_rotvec(pose_rotvecs[ROOT])).as_rotvec()
    our_pelvis = model.rest_joints(betas)[ROOT]
    pelvis = turn.apply(SMPL_PELVIS_M if has_smpl_shape(person) else our_pelvis)
    return Body(pose_rotvecs, pelvis + _sized(np.array(person["Th"], float), "Th", (3,)).ravel() - our_pelvis, betas)


def whole_pose(values: Array | None) -> Array:
    """(55, 3) from all the joints of SMPL, SMPL-H or SMPL-X."""
    if values is None:
        raise ValueError("it has no body_pose, rotvec or pose")
    rotvecs = _rotvecs(values, "pose", (_SMPL_JOINTS, _SMPLH_JOINTS, JOINT_COUNT))
    if len(rotvecs) == JOINT_COUNT:
        return rotvecs
    pose_rotvecs = np.zeros((JOINT_COUNT, 3))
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
