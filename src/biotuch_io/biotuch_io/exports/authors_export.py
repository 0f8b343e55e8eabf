"""A result in the layout that the paper's code writes."""

import pickle
import tempfile
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.axes import Y_UP_FROM_OPTICAL
from biotuch_body.model.joints import POSE_PARTS
from biotuch_core.errors import BioTuchError
from biotuch_core.records import NS_PER_S, Array, Frame

from biotuch_io.body_labels import surface_model_type
from biotuch_io.results.pictures import Painter, images_for
from biotuch_io.results.result import Result
from biotuch_io.video import VideoWriter

_FOLDERS = ("results", "meshes", "images")


def export(folder: Path, result: Result, model: BodyModel, frames: Iterable[Frame]) -> None:
    """Frames with no body get an image, and no pickle or mesh."""
    if folder.is_file() or any((folder / name).exists() for name in (*_FOLDERS, "output.mp4")):
        raise BioTuchError(f"'{folder}' already holds an export, or is a file: name a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial", dir=folder) as unfinished:
        _write(Path(unfinished), result, model, frames)
        for made in Path(unfinished).iterdir():
            made.rename(folder / made.name)


def _write(folder: Path, result: Result, model: BodyModel, frames: Iterable[Frame]) -> None:
    for name in _FOLDERS:
        (folder / name).mkdir()
    painter, camera = Painter(result, model), result.camera
    faces_text = "f %d %d %d\n" * len(model.faces) % tuple((model.faces + 1).flat)
    obj_format = "v %.6f %.6f %.6f\n" * len(model.template) + faces_text
    with VideoWriter(folder / "output.mp4", result.fps) as video:
        for frame, (number, rgb) in enumerate(zip(result.frame_numbers, images_for(result, frames), strict=True)):
            vertices = painter.vertices(frame)
            picture = painter.overlay(frame, painter.photo(rgb, camera), camera, vertices, has_image=rgb is not None)
            video.write(Frame(round(result.time_s[frame] * NS_PER_S), picture))
            (folder / f"images/{number:05d}.png").write_bytes(cv2.imencode(".png", picture[..., ::-1])[1].tobytes())
            if vertices is not None:
                values = _values(result, model, frame, vertices)
                (folder / f"results/{number:05d}.pkl").write_bytes(pickle.dumps(values, 2))
                (folder / f"meshes/{number:05d}.obj").write_text(
                    obj_format % tuple((vertices @ Y_UP_FROM_OPTICAL.T).ravel().tolist())
                )
    (folder / "surface_model_type.txt").write_text(f"{surface_model_type(model)}\n")


def _values(result: Result, model: BodyModel, frame: int, vertices: Array) -> dict[str, Array]:
    body = result.body(frame)
    expression = result.expression[frame] if result.expression.size else np.zeros(10)
    values = {name: body.pose_rotvecs[rows].ravel() for name, rows in POSE_PARTS.items()}
    values |= {"betas": body.betas, "transl": body.trans, "expression": expression, "vertices": vertices}
    values |= {"contact": result.contact[frame : frame + 1], "guessed": np.array([result.guessed])}
    if result.is_labelled:
        values |= {"contact_vertices": result.vertex_labels(frame, model), "joints_seen": result.seen(frame)}
    return {name: value[None].astype(np.float32) for name, value in values.items()}
