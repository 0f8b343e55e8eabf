"""A result as a skinned, animated glTF 2.0 file: y up, in metres, with the camera at the origin."""

from pathlib import Path
from typing import Any

import numpy as np
import pygltflib as gltf
from biotuch_body.model import BodyModel
from biotuch_body.model.axes import Y_UP_FROM_OPTICAL, rotated
from biotuch_body.model.horizon import horizon_of
from biotuch_body.model.joints import NAMES, PARENTS, ROOT
from biotuch_body.render.raster import vertex_normals
from biotuch_core.records import Array
from scipy.spatial.transform import Rotation

from biotuch_io.atomic import atomic_path
from biotuch_io.results.result import Result

_COMPONENTS: dict[type, int] = {np.uint8: gltf.UNSIGNED_BYTE, np.uint32: gltf.UNSIGNED_INT, np.float32: gltf.FLOAT}
_TYPES = {(): gltf.SCALAR, (3,): gltf.VEC3, (4,): gltf.VEC4, (4, 4): gltf.MAT4}
_INFLUENCES = 4
"""Joints for each vertex. Most viewers read no more."""
_SKIN = gltf.PbrMetallicRoughness(baseColorFactor=[0.55, 0.42, 0.72, 1.0], metallicFactor=0, roughnessFactor=0.7)


class _Document:
    """A glTF document, and the one buffer that holds its arrays."""

    def __init__(self) -> None:
        self.gltf = gltf.GLTF2(asset=gltf.Asset(generator="BioTUCH"))
        self._data = bytearray()

    def add(self, values: Array, dtype: type = np.float32, target: int | None = None, bounded: bool = False) -> int:
        """Store `values`, and return the number of their accessor."""
        values, number = np.ascontiguousarray(values, dtype), len(self.gltf.accessors)
        view = gltf.BufferView(buffer=0, byteOffset=len(self._data), byteLength=values.nbytes, target=target)
        accessor = gltf.Accessor(
            bufferView=number, count=len(values), componentType=_COMPONENTS[dtype], type=_TYPES[values.shape[1:]]
        )
        if bounded:
            accessor.min, accessor.max = values.min(0).ravel().tolist(), values.max(0).ravel().tolist()
        self.gltf.bufferViews.append(view)
        self.gltf.accessors.append(accessor)
        self._data += values.tobytes()
        return number

    def save(self, path: Path) -> None:
        self.gltf.buffers = [gltf.Buffer(byteLength=len(self._data))]
        self.gltf.set_binary_blob(bytes(self._data))
        if path.suffix.lower() == ".gltf":
            self.gltf.convert_buffers(gltf.BufferFormat.DATAURI)
            path.write_text(self.gltf.gltf_to_json())
        else:
            path.write_bytes(b"".join(self.gltf.save_to_bytes()))


def export(path: Path, result: Result, model: BodyModel) -> None:
    """Binary, unless the name ends in .gltf. Pose correctives are left out, since glTF has none."""
    document, shape = _Document(), model.shape(result.betas)
    vertices, joints = shape.bind_vertices, shape.bind_joints
    unbind = np.tile(np.eye(4), (len(joints), 1, 1))
    unbind[:, 3, :3] = -joints  # glTF's matrices go column by column.
    skin = gltf.Skin(joints=list(range(len(joints))), skeleton=ROOT, inverseBindMatrices=document.add(unbind))
    document.gltf.nodes = [*_bones(joints), gltf.Node(name="body", mesh=0, skin=0)]
    document.gltf.scene, document.gltf.scenes = 0, [gltf.Scene(nodes=[ROOT, len(joints)])]
    document.gltf.skins = [skin]
    document.gltf.meshes = [gltf.Mesh(primitives=[_primitive(document, model, vertices)])]
    document.gltf.materials = [gltf.Material(pbrMetallicRoughness=_SKIN, alphaCutoff=None)]
    document.gltf.animations = [_animation(document, result, model)]
    with atomic_path(path) as unfinished:
        document.save(unfinished)


def _bones(joints: Array) -> list[gltf.Node]:
    """A node for each joint, placed from its parent."""
    offsets = joints - np.where(PARENTS[:, None] < 0, 0, joints[PARENTS])
    return [
        gltf.Node(name=name, translation=offsets[joint].tolist(), children=np.flatnonzero(joint == PARENTS).tolist())
        for joint, name in enumerate(NAMES)
    ]


def _primitive(document: _Document, model: BodyModel, vertices: Array) -> gltf.Primitive:
    joints = np.argsort(-model.weights, axis=1)[:, :_INFLUENCES]
    weights = np.take_along_axis(model.weights, joints, 1).clip(0)
    normals = vertex_normals(vertices.astype(float), model.faces)
    normals[np.linalg.norm(normals, axis=1) < 0.99] = 0, 0, 1  # A vertex in no triangle still needs a unit normal.
    attributes = gltf.Attributes(
        POSITION=document.add(vertices, target=gltf.ARRAY_BUFFER, bounded=True),
        NORMAL=document.add(normals, target=gltf.ARRAY_BUFFER),
        JOINTS_0=document.add(joints * (weights > 0), np.uint8, gltf.ARRAY_BUFFER),
        WEIGHTS_0=document.add(weights / weights.sum(1, keepdims=True), target=gltf.ARRAY_BUFFER),
    )
    indices = document.add(model.faces.ravel(), np.uint32, gltf.ELEMENT_ARRAY_BUFFER)
    return gltf.Primitive(attributes=attributes, indices=indices, material=0)


def _animation(document: _Document, result: Result, model: BodyModel) -> gltf.Animation:
    rows = np.flatnonzero(result.has_body)
    seen = [result.body(row) for row in rows.tolist()]
    world_from_optical = Y_UP_FROM_OPTICAL @ horizon_of(model, seen).level_from_optical
    bodies = [rotated(model, body, world_from_optical) for body in seen]
    pelvis = np.array([body.trans for body in bodies]) + model.rest_joints(result.betas)[ROOT]
    rotvecs_by_joint = np.stack([body.pose_rotvecs for body in bodies], 1)
    tracks = [(ROOT, gltf.TRANSLATION, pelvis)]
    tracks += [(joint, gltf.ROTATION, _quaternions(rotvecs)) for joint, rotvecs in enumerate(rotvecs_by_joint)]
    extras = {"guessed": result.guessed, "contact": result.contact[rows].tolist()}
    animation = gltf.Animation(name="motion", extras=extras | (_labels(result, rows) if result.is_labelled else {}))
    times = document.add(result.time_s[rows] - result.time_s[0], bounded=True)
    for number, (node, what, values) in enumerate(tracks):
        target = gltf.AnimationChannelTarget(node=node, path=what)
        animation.samplers.append(gltf.AnimationSampler(input=times, output=document.add(values)))
        animation.channels.append(gltf.AnimationChannel(sampler=number, target=target))
    return animation


def _labels(result: Result, rows: Array) -> dict[str, list[Any]]:
    """For each keyframe, its contacts and the nodes of the joints that were not seen. Viewers pass over `extras`."""
    contacts = [
        [
            {"side": patch.side, "part": patch.part, "region": patch.region, "vertices": patch.vertices.tolist()}
            for patch in result.patch_arrays.in_row(row)
        ]
        for row in rows
    ]
    return {"contacts": contacts, "unseen_joints": [np.flatnonzero(~seen).tolist() for seen in result.seen(rows)]}


def _quaternions(rotvecs: Array) -> Array:
    """Each with the sign that is nearer to the one before, so that no viewer blends the long way round."""
    quaternions = Rotation.from_rotvec(rotvecs).as_quat()
    flips = np.where((quaternions[1:] * quaternions[:-1]).sum(1) < 0, -1, 1)
    return np.asarray(quaternions * np.cumprod(np.append(1, flips))[:, None])
