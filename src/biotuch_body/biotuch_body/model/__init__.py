"""One loader for the shipped open body and a user's SMPL-X file."""

import hashlib
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from biotuch_core.errors import BioTuchError, existing_file
from biotuch_core.records import JOINT_COUNT, Array, Body

from biotuch_body.model.joints import LANDMARK_VERTICES, PARENTS
from biotuch_body.model.kinematics import TRANS, Chain, forward, to_angles, to_rotvecs
from biotuch_body.model.skinning import Skin, bind_chain, skin_vertices
from biotuch_body.model.t_pose import BindTurns, bind_turns, t_posed_joints

OPEN_BODY = Path(__file__).parents[1] / "data" / "open_body.npz"
_REMEDY = "pass SMPLX_NEUTRAL.npz (or _MALE, _FEMALE) from smpl-x.is.tue.mpg.de, or nothing for the open body"
_KEYS = (
    *("v_template", "f", "shapedirs", "posedirs", "J_regressor", "weights", "kintree_table"),
    *("hands_meanl", "hands_meanr", "hands_componentsl", "hands_componentsr"),
)
_SHAPE_COUNT = 300
"""How many of the directions in a full SMPL-X file's `shapedirs` are shape. Those after them are expression."""
_SMALL_FILE_DIRECTIONS = 20
_SMALL_SHAPE_COUNT = 10
"""How many are shape in a file that has at most `_SMALL_FILE_DIRECTIONS`."""
_HASH_LENGTH = 16


class Shape(NamedTuple):
    """A person's body in the T-pose, and in the bind pose, from which skinning and `Body.pose_rotvecs` start."""

    vertices: Array
    """(V, 3) float32."""
    joints: Array
    """(55, 3)."""
    bind_vertices: Array
    bind_joints: Array


@dataclass(frozen=True, eq=False)
class BodyModel:
    """A mesh and skeleton in SMPL-X's layout, and how shape and pose move them.

    What is named `bind_` is as the file has it. Whatever else is at rest is in the T-pose (see `t_pose`).
    """

    name: str
    hash: str
    bind_template: Array
    """(V, 3) float32."""
    faces: Array
    """(F, 3) int64."""
    bind_directions: Array
    """(B, V, 3) float32: how each beta moves the vertices."""
    bind_joint_template: Array
    """(55, 3)."""
    bind_joint_directions: Array
    """(B, 55, 3): how each beta moves the joints."""
    weights: Array
    """(V, 55) float32."""
    skin: Skin
    hand_means: Array
    """(2, 45), left then right."""
    hand_components: Array
    """(2, 45, 45), one component a row."""

    @property
    def beta_count(self) -> int:
        return len(self.bind_directions)

    @cached_property
    def bind_turns(self) -> BindTurns:
        return bind_turns(self.bind_joint_template)

    @cached_property
    def joint_template(self) -> Array:
        """(55, 3): the mean body's joints."""
        return t_posed_joints(self.bind_joint_template, self.bind_turns)

    @cached_property
    def joint_directions(self) -> Array:
        """(B, 55, 3): how each beta moves them."""
        return t_posed_joints(self.bind_joint_directions, self.bind_turns)

    @cached_property
    def template(self) -> Array:
        """(V, 3) float32: the mean body."""
        return self.shape(np.zeros(1)).vertices

    @cached_property
    def owners(self) -> Array:
        """(V,): the joint that moves each vertex most."""
        return np.asarray(self.weights.argmax(1))

    def rest_joints(self, betas: Array) -> Array:
        """(55, 3): the joints of a person with these `betas`, at rest."""
        count = min(len(betas), len(self.joint_directions))
        moves = betas[:count] @ self.joint_directions[:count].reshape(count, self.joint_template.size)
        return np.asarray(self.joint_template + moves.reshape(-1, 3))

    def bind_joints(self, betas: Array) -> Array:
        """(55, 3): the same joints in the bind pose."""
        count = min(len(betas), self.beta_count)
        return np.asarray(self.bind_joint_template + np.tensordot(betas[:count], self.bind_joint_directions[:count], 1))

    def shape(self, betas: Array) -> Shape:
        """The body at rest. Betas beyond the model's shape directions are ignored.

        The result is cached, so callers share its arrays and must not write to them.
        """
        return _shape(self, np.asarray(betas[: self.beta_count], float).tobytes())

    def angles_of(self, body: Body) -> Array:
        """(56, 3): the body's pose as the solver's `angles`."""
        return to_angles(body.pose_rotvecs, body.trans, self.bind_turns.quaternions)

    def body_of(self, angles: Array, betas: Array) -> Body:
        """The inverse of `angles_of`."""
        return Body(to_rotvecs(angles, self.bind_turns.quaternions), angles[TRANS].copy(), betas)

    def chain(self, body: Body) -> Chain:
        """The body's posed skeleton."""
        return forward(self.angles_of(body), self.rest_joints(body.betas))

    def vertices(self, body: Body, which: Array | None = None) -> Array:
        """(V, 3) in the camera's frame, or just the vertices `which`."""
        shape = self.shape(body.betas)
        chosen = np.arange(len(self.bind_template)) if which is None else which
        chain = bind_chain(forward(self.angles_of(body), shape.joints), self.bind_turns.rotmats)
        return skin_vertices(self.skin, chain, shape.bind_vertices, shape.bind_joints, chosen)


@lru_cache(maxsize=4)
def _shape(model: BodyModel, betas_bytes: bytes) -> Shape:
    betas = np.frombuffer(betas_bytes)
    moves = np.einsum("b,bvx->vx", betas.astype(np.float32), model.bind_directions[: len(betas)])
    bind_vertices, bind_joints = model.bind_template + moves, model.bind_joints(betas)
    t_pose = Chain(np.ascontiguousarray(model.bind_turns.rotmats.transpose(0, 2, 1)), model.rest_joints(betas))
    uncorrected = model.skin._replace(features=model.skin.features[:0])
    vertices = skin_vertices(uncorrected, t_pose, bind_vertices, bind_joints, np.arange(len(bind_vertices)))
    return Shape(vertices.astype(np.float32), t_pose.joints, bind_vertices, bind_joints)


@lru_cache(maxsize=2)
def load_body_model(path: Path | str | None = None) -> BodyModel:
    """The model in an SMPL-X `.npz`, or the open body for no `path` or "open". Only numeric keys are read."""
    wanted = OPEN_BODY if path in (None, "", "open") else path
    found = existing_file(wanted, "body model")
    arrays = _read(found)
    _check(found, arrays)
    template = np.asarray(arrays["v_template"], np.float32)
    weights = np.asarray(arrays["weights"], np.float32)
    faces = arrays["f"].astype(np.int64)
    regressor = np.asarray(arrays["J_regressor"], float)
    shapes = _shape_directions(arrays["shapedirs"])
    identity = template.tobytes() + faces.tobytes() + shapes[:_SMALL_SHAPE_COUNT].tobytes()
    return BodyModel(
        name=found.stem,
        hash=hashlib.sha256(identity).hexdigest()[:_HASH_LENGTH],
        bind_template=template,
        faces=faces,
        bind_directions=shapes,
        bind_joint_template=regressor @ template,
        bind_joint_directions=regressor @ shapes,
        weights=weights,
        skin=_sparse_skin(weights, arrays["posedirs"]),
        hand_means=np.stack([arrays["hands_meanl"], arrays["hands_meanr"]]).astype(float),
        hand_components=np.stack([arrays["hands_componentsl"], arrays["hands_componentsr"]]).astype(float),
    )


def _shape_directions(shapedirs: Array) -> Array:
    """(B, V, 3): a file's `shapedirs` without the expressions, or any directions at the end that are all zero."""
    count = _SMALL_SHAPE_COUNT if shapedirs.shape[2] <= _SMALL_FILE_DIRECTIONS else _SHAPE_COUNT
    is_used = shapedirs[:, :, :count].any((0, 1))
    used_count = np.flatnonzero(is_used).max(initial=0) + 1
    return np.ascontiguousarray(np.moveaxis(shapedirs[:, :, :used_count], 2, 0), np.float32)


def _read(path: Path) -> dict[str, Array]:
    try:
        with np.load(path, allow_pickle=False) as file:
            return {key: file[key] for key in _KEYS}
    except KeyError as error:
        raise BioTuchError(f"body model '{path}' is not SMPL-X ({error.args[0]}): {_REMEDY}") from None
    except (ValueError, TypeError, OSError, EOFError, zipfile.BadZipFile, zlib.error):
        raise BioTuchError(f"body model '{path}' is not a readable .npz file: {_REMEDY}") from None


def _check(path: Path, arrays: dict[str, Array]) -> None:
    count = max(len(np.atleast_1d(arrays["v_template"])), max(LANDMARK_VERTICES.values()) + 1)
    shapes = {
        "weights": (count, JOINT_COUNT),
        "v_template": (count, 3),
        "f": (*arrays["f"].shape[:1], 3),
        "shapedirs": (count, 3, *arrays["shapedirs"].shape[-1:]),
        "posedirs": (count, 3, 9 * (JOINT_COUNT - 1)),
        "J_regressor": (JOINT_COUNT, count),
        "kintree_table": (2, JOINT_COUNT),
    }
    for key, wanted in shapes.items():
        if arrays[key].shape != wanted:
            raise BioTuchError(
                f"body model '{path}' is not SMPL-X ({key} is {arrays[key].shape}, not {wanted}): {_REMEDY}"
            )
    if (arrays["kintree_table"][0, 1:] != PARENTS[1:]).any() or arrays["f"].max() >= count:
        raise BioTuchError(f"body model '{path}' does not have SMPL-X's skeleton and a whole mesh: {_REMEDY}")
    if not all(np.isfinite(arrays[key]).all() for key in ("v_template", "weights", "J_regressor")):
        raise BioTuchError(f"body model '{path}' holds NaNs: {_REMEDY}")


def _sparse_skin(weights: Array, posedirs: Array) -> Skin:
    vertices, joints = np.nonzero(weights)
    # A value counts as zero if its bits are, whatever its precision.
    moved = posedirs.view(f"u{posedirs.itemsize}").any(1)
    rows = np.flatnonzero(moved.any(1))
    features = np.flatnonzero(moved.any(0))
    corrective_rows = np.full(len(weights), -1)
    corrective_rows[rows] = np.arange(len(rows))
    return Skin(
        starts=np.searchsorted(vertices, np.arange(len(weights) + 1)),
        joints=np.ascontiguousarray(joints),
        weights=weights[vertices, joints].astype(float),
        corrective_rows=corrective_rows,
        correctives=np.ascontiguousarray(posedirs[rows].take(features, axis=2), np.float32),
        features=features,
    )
