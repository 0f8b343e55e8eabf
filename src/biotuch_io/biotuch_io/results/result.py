"""poses.npz: one input's refined bodies, readable without pickle."""

import dataclasses
import json
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from biotuch_body.model import BodyModel, load_body_model
from biotuch_body.rotations import turned_by, turns_between
from biotuch_core.errors import BioTuchError, existing_file
from biotuch_core.records import (
    HANDS,
    JOINT_COUNT,
    NS_PER_S,
    Array,
    Body,
    Camera,
    Doubt,
    Status,
    are_sound,
)
from biotuch_core.signals import usual_rate_hz

from biotuch_io.atomic import atomic_path
from biotuch_io.results.labels_file import COLUMNS as LABEL_COLUMNS
from biotuch_io.results.patch_arrays import PatchArrays
from biotuch_io.settings import USUAL_FPS

POSES = "poses.npz"
PATHS = ".paths.json"
"""Beside poses.npz, where its inputs are. poses.npz itself is for sharing, and has only their names."""
_PATH_KEYS = ("source", "source_video", "body_model_path")
FORMAT_VERSION = 2
PROMPT_COLUMNS = ("gesture", "category", "text", *HANDS)
LABEL_KEYS = (*PatchArrays._fields, "doubts", "joint_doubts")
"""A result has all of these or none."""


_nothing = partial(np.zeros, 0)


class Review(StrEnum):
    """What a person has said of a frame. Unreviewed frames have an empty text."""

    ACCEPTED = "accepted"
    CORRECTED = "corrected"


@dataclass
class Result:
    """Each field is a key of the file; `docs/offline.md` describes them. A frame with nobody in it is NaN.

    A key that the file lacks is empty. That is the whole migration from format 1, which has no patches or doubts.
    """

    poses: Array
    trans: Array
    betas: Array
    time_s: Array
    contact: Array
    status: Array
    touched: Array
    gap_m: Array
    body_model: str
    body_model_hash: str
    frame: Array = field(default_factory=_nothing)
    gap_before_m: Array = field(default_factory=_nothing)
    touch_point: Array = field(default_factory=_nothing)
    patch_spans: Array = field(default_factory=_nothing)
    patch_names: Array = field(default_factory=_nothing)
    patch_vertex_spans: Array = field(default_factory=_nothing)
    patch_vertices: Array = field(default_factory=_nothing)
    doubts: Array = field(default_factory=_nothing)
    joint_doubts: Array = field(default_factory=_nothing)
    estimate_poses: Array = field(default_factory=_nothing)
    estimate_trans: Array = field(default_factory=_nothing)
    estimate_betas: Array = field(default_factory=_nothing)
    frame_betas: Array = field(default_factory=_nothing)
    expression: Array = field(default_factory=_nothing)
    sensed_contact: Array = field(default_factory=_nothing)
    review: Array = field(default_factory=_nothing)
    label_rows: Array = field(default_factory=_nothing)
    prompt: Array = field(default_factory=_nothing)
    prompts: Array = field(default_factory=_nothing)
    prompt_redone: Array = field(default_factory=_nothing)
    participant: str = ""
    camera_matrix: Array = field(default_factory=_nothing)
    distortion: Array = field(default_factory=_nothing)
    image_size: Array = field(default_factory=_nothing)
    fisheye: bool = False
    signal_time_s: Array = field(default_factory=_nothing)
    signal_ohm: Array = field(default_factory=_nothing)
    note_time_s: Array = field(default_factory=_nothing)
    notes: Array = field(default_factory=_nothing)
    warnings: Array = field(default_factory=_nothing)
    start_ns: int = 0
    camera_offset_s: float = 0.0
    camera_offset_note: str = ""
    method: str = "ours"
    causal: bool = False
    refiner_settings: str = "{}"
    simulated: bool = False
    guessed: bool = False
    source: str = ""
    source_fps: float = 30.0
    source_topics: str = ""
    source_video: str = ""
    job: str = ""
    body_model_path: str = ""
    format_version: int = FORMAT_VERSION

    @cached_property
    def has_body(self) -> Array:
        """(T,): which rows hold a body that can be posed."""
        return np.asarray(are_sound(self.poses, self.trans, self.betas) & (self.status != Status.INVALID_ESTIMATE))

    @property
    def is_labelled(self) -> bool:
        """Whether patches and doubts were recorded. Format 1 and the paper's method have neither."""
        return bool(self.doubts.size)

    @property
    def patch_arrays(self) -> PatchArrays:
        return PatchArrays(self.patch_spans, self.patch_names, self.patch_vertex_spans, self.patch_vertices)

    def vertex_labels(self, row: int, model: BodyModel) -> Array:
        """(V,) bool: the vertices in any of a labelled row's patches."""
        labels = np.zeros(len(model.template), bool)
        for patch in self.patch_arrays.in_row(row):
            if patch.vertices.max(initial=0) >= len(labels):
                raise BioTuchError(f"the result is damaged: {model.name} has no vertex {patch.vertices.max()}")
            labels[patch.vertices] = True
        return labels

    def seen(self, rows: Array | int) -> Array:
        """(..., 55) bool: the joints that the camera saw in these labelled rows."""
        is_unseen = self.joint_doubts[rows] & int(Doubt.UNSEEN) != 0
        return np.asarray(~is_unseen & self.has_body[rows, None])

    @property
    def reviews(self) -> Array:
        """(T,): `review`, which is all empty in a result without it."""
        return self.review if self.review.size else np.full(len(self.time_s), "")

    def prompt_in(self, row: int) -> dict[str, str]:
        """What the participant had been asked to do, by `PROMPT_COLUMNS`. The texts are empty if nothing."""
        if not self.prompt.size or self.prompt[row] < 0:
            return dict.fromkeys(PROMPT_COLUMNS, "")
        return dict(zip(PROMPT_COLUMNS, self.prompts[self.prompt[row]].tolist(), strict=True))

    @property
    def frame_numbers(self) -> Array:
        """(T,): `frame`, or for a truth without it, the rows' own numbers."""
        return self.frame if self.frame.size else np.arange(len(self.time_s))

    def rows_of(self, first_frame: int, last_frame: int) -> tuple[int, int]:
        """The first and the last row that lie within these frames."""
        numbers = self.frame_numbers
        return int(numbers.searchsorted(first_frame)), int(numbers.searchsorted(last_frame, "right")) - 1

    @property
    def filmed_in(self) -> Path | None:
        """The input that holds its images, if that is still there. A bare name could be any file's."""
        path = Path(self.source_video or self.source)
        return path if path.is_absolute() and path.exists() else None

    @property
    def stamps_ns(self) -> Array:
        """(T,): on the input's own clock."""
        return np.asarray(self.start_ns + np.rint(self.time_s * NS_PER_S).astype(np.int64))

    @cached_property
    def fps(self) -> float:
        return usual_rate_hz(self.time_s) if len(self.time_s) > 1 else USUAL_FPS

    @property
    def camera(self) -> Camera:
        if not self.camera_matrix.size:
            return Camera.guess(640, 480)
        (fx, _, cx), (_, fy, cy), _ = self.camera_matrix.tolist()
        width, height = self.image_size.tolist()
        return Camera(width, height, fx, fy, cx, cy, tuple(self.distortion.tolist()), fisheye=self.fisheye)

    def body(self, row: int) -> Body:
        return self._body(self.poses, self.trans, row)

    def estimate(self, row: int) -> Body:
        """The unrefined pose, on the same shape as `body`."""
        if not self.estimate_poses.size:
            return self.body(row)
        return self._body(self.estimate_poses, self.estimate_trans, row)

    def _body(self, poses: Array, trans: Array, row: int) -> Body:
        betas = self.frame_betas[row] if self.frame_betas.size else self.betas
        return Body(poses[row].reshape(-1, 3).astype(float), trans[row].astype(float), betas.astype(float))

    def evenly(self, fps: float) -> tuple[list[Body], Array]:
        """Bodies at a steady rate, blended across missing frames, and the nearest frame to each."""
        known = np.flatnonzero(self.has_body)
        time_s = self.time_s[0] + np.arange(round(np.ptp(self.time_s) * fps) + 1) / fps
        bodies = []
        for place in np.interp(time_s, self.time_s[known], np.arange(len(known))):
            before, after = self.body(known[int(place)]), self.body(known[min(int(place) + 1, len(known) - 1)])
            turns, share = turns_between(before.pose_rotvecs, after.pose_rotvecs), place % 1
            trans = before.trans + share * (after.trans - before.trans)
            bodies.append(Body(turned_by(before.pose_rotvecs, share * turns), trans, self.betas))
        return bodies, np.rint(np.interp(time_s, self.time_s, np.arange(len(self.time_s)))).astype(int)


def runs_of(is_chosen: Array) -> list[tuple[int, int]]:
    """The start and stop of each run of true values."""
    edges = np.flatnonzero(np.diff(is_chosen, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def save_result(path: Path, result: Result) -> None:
    values = {key.name: getattr(result, key.name) for key in dataclasses.fields(Result)}
    paths = {key: values[key] for key in _PATH_KEYS}
    values |= {key: Path(text).name for key, text in paths.items()}
    with atomic_path(path) as unfinished:
        np.savez_compressed(unfinished, **values)
        if any(paths.values()):
            with atomic_path(path.with_name(PATHS)) as unfinished_paths:
                unfinished_paths.write_text(json.dumps(paths, indent=1) + "\n")


def result_path(path: Path) -> Path:
    """`path` is a result's folder, or its file."""
    return existing_file(path / POSES if path.is_dir() else path, "result")


def read_keys(path: Path, names: Iterable[str]) -> dict[str, Any]:
    """Those of `names` that the file has. Single values come as Python's own."""
    try:
        with np.load(path, allow_pickle=False) as file:
            if (version := int(file["format_version"])) > FORMAT_VERSION:
                raise BioTuchError(f"'{path}' has format {version}, from a later BioTUCH: upgrade to read it")
            arrays = {name: file[name] for name in names if name in file}
    except (KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise BioTuchError(f"'{path}' is damaged, or not a result of 'biotuch refine' ({error})") from None
    values = {name: array if array.ndim else array.item() for name, array in arrays.items()}
    return values | _whole_paths(path.with_name(PATHS), values)


def _whole_paths(file: Path, values: dict[str, Any]) -> dict[str, str]:
    """For each of the `values` that names an input, its path, if `file` has that."""
    if not (values.keys() & _PATH_KEYS and file.is_file()):
        return {}
    try:
        paths = json.loads(file.read_text())
        return {key: paths[key] for key in _PATH_KEYS if Path(paths[key]).name == values.get(key)}
    except (ValueError, KeyError, TypeError):
        raise BioTuchError(f"'{file}' is damaged: remove it, and refine again") from None


def load_result(path: Path) -> Result:
    path = result_path(path)
    try:
        result = Result(**read_keys(path, (declared.name for declared in dataclasses.fields(Result))))
        rows = {len(array) for array in (result.poses, result.trans, result.time_s, result.contact, result.status)}
        if (
            len(rows) > 1
            or result.betas.ndim != 1
            or result.poses.shape[1:] != (3 * JOINT_COUNT,)
            or not result.has_body.any()
            or (result.is_labelled and not _has_sound_labels(result))
            or not _has_sound_study(result)
        ):
            raise TypeError("its arrays do not fit together, or hold no body")
    except (TypeError, AttributeError) as error:
        raise BioTuchError(f"'{path}' is damaged, or not a result of 'biotuch refine' ({error})") from None
    return result


def _has_sound_labels(result: Result) -> bool:
    count = len(result.time_s)
    has_sizes = result.doubts.shape == (count,) and result.joint_doubts.shape == (count, JOINT_COUNT)
    are_flags = all(flags.dtype.kind in "iu" for flags in (result.doubts, result.joint_doubts))
    return has_sizes and are_flags and result.patch_arrays.is_sound(count)


def _has_sound_study(result: Result) -> bool:
    by_frame = (result.sensed_contact, result.review, result.prompt)
    tables = ((result.prompts, PROMPT_COLUMNS), (result.label_rows, LABEL_COLUMNS))
    return bool(
        all(array.shape in ((0,), result.time_s.shape) for array in by_frame)
        and all(array.shape[1:] == (len(columns),) for array, columns in tables if array.size)
        and (not result.prompt.size or result.prompt.dtype.kind == "i")
        and (result.prompt < min(len(result.prompts), len(result.prompt_redone))).all()
    )


def model_for(result: Result, path: Path, chosen: str) -> BodyModel:
    """The body model that the result at `path` was made with: the one `chosen`, or else the one it names."""
    model = load_body_model(chosen or (result.body_model_path if Path(result.body_model_path).is_file() else None))
    check_model(path, result.body_model, result.body_model_hash, model)
    return model


def check_model(path: Path, name: str, model_hash: str, model: BodyModel) -> None:
    if model_hash != model.hash:
        raise BioTuchError(
            f"'{path}' was made with another body model, {name} ({model_hash}), not {model.name} ({model.hash}): "
            "pass that one with --body-model"
        )
