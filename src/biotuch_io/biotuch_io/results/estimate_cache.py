"""estimates.npz: all that the estimator said of a take, so that refining it again needs no networks."""

import dataclasses
import json
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any, overload

import numpy as np
from biotuch_core.records import Array, Body, BodyEstimate, Camera, Sightings

from biotuch_io.atomic import atomic_path

ESTIMATES = "estimates.npz"
_VERSION = 1
"""It is only a cache, so one of another version is made again."""
_ARRAYS: dict[str, Callable[[BodyEstimate], object]] = {
    **dict.fromkeys(("pose_rotvecs", "trans", "betas"), attrgetter("body")),
    "keypoints": lambda estimate: estimate,
    **dict.fromkeys(("points", "slopes", "legs"), attrgetter("sightings")),
}
"""An estimate's arrays, and what holds each. Any may be missing, or of any size."""
_MISSING = -1
"""In place of an array's count of rows. In place of its count of columns, it means that it has one axis."""


@dataclass(frozen=True)
class Estimated:
    """A take once it is estimated."""

    estimates: Sequence[BodyEstimate]
    numbers: Array
    """(T,): their frames' numbers."""
    expression: Array
    mean_betas: Array
    warnings: tuple[str, ...]
    """What was said while they were made, such as that the video is damaged."""
    key: str = ""
    """A text that changes with whatever they were made from. Empty if that is not known."""


def save_estimates(path: Path, estimated: Estimated) -> None:
    """One array at a time, since all of them together would double the memory in use."""
    with atomic_path(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, array in _packed(estimated):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load_estimates(path: Path) -> Estimated | None:
    """None if the file is missing, damaged or of another version."""
    try:
        with np.load(path, allow_pickle=False) as file:
            if file["version"] != _VERSION:
                return None
            arrays = dict(file)
        about = arrays["numbers"], arrays["expression"], arrays["mean_betas"], tuple(arrays["warnings"].tolist())
        return Estimated(_Unpacked(arrays), *about, str(arrays["key"]))
    except (FileNotFoundError, KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile):
        return None


def _packed(estimated: Estimated) -> Iterator[tuple[str, Any]]:
    estimates = estimated.estimates
    yield "version", _VERSION
    yield from ((name, getattr(estimated, name)) for name in ("numbers", "expression", "mean_betas", "key"))
    yield "warnings", np.array(estimated.warnings, str)
    yield "stamps_ns", [estimate.stamp_ns for estimate in estimates]
    yield "depth_sigmas_m", [estimate.depth_sigma_m for estimate in estimates]
    yield "pitches_rad", [estimate.sightings.pitch_rad if estimate.sightings else 0.0 for estimate in estimates]
    kinds: dict[tuple[Camera, str, bool], int] = {}
    yield "kind", [kinds.setdefault((each.camera, each.body_model, each.simulated), len(kinds)) for each in estimates]
    yield "kinds", json.dumps([(dataclasses.asdict(camera), *rest) for camera, *rest in kinds], default=np.generic.item)
    for name, holder_of in _ARRAYS.items():
        arrays = [getattr(holder_of(estimate), name, None) for estimate in estimates]
        yield f"{name}_shapes", [_shape_of(array) for array in arrays]
        yield name, np.concatenate([array.ravel() for array in arrays if array is not None] or [np.zeros(0)])


def _shape_of(array: Array | None) -> tuple[int, int]:
    if array is None:
        return _MISSING, _MISSING
    return (array.shape[0], array.shape[1]) if array.ndim == 2 else (array.size, _MISSING)


class _Unpacked(Sequence[BodyEstimate]):
    """Makes each estimate when it is asked for, since a correction needs few of them."""

    def __init__(self, arrays: dict[str, Array]) -> None:
        self._arrays = arrays
        self._kinds = [
            (Camera(**camera | {"distortion": tuple(camera["distortion"])}), body_model, simulated)
            for camera, body_model, simulated in json.loads(str(arrays["kinds"]))
        ]
        self._edges = {}
        for name in _ARRAYS:
            rows, columns = arrays[f"{name}_shapes"].T
            self._edges[name] = np.append(0, np.cumsum(rows.clip(0) * np.abs(columns)))

    def __len__(self) -> int:
        return len(self._arrays["stamps_ns"])

    @overload
    def __getitem__(self, index: int) -> BodyEstimate: ...

    @overload
    def __getitem__(self, index: slice) -> list[BodyEstimate]: ...

    def __getitem__(self, index: int | slice) -> BodyEstimate | list[BodyEstimate]:
        rows = range(len(self))
        return list(map(self._estimate, rows[index])) if isinstance(index, slice) else self._estimate(rows[index])

    def _estimate(self, row: int) -> BodyEstimate:
        pose_rotvecs, trans, betas, keypoints, points, slopes, legs = (self._array(name, row) for name in _ARRAYS)
        camera, body_model, simulated = self._kinds[self._arrays["kind"][row]]
        pitch_rad = float(self._arrays["pitches_rad"][row])
        return BodyEstimate(
            int(self._arrays["stamps_ns"][row]),
            None if trans is None else Body(pose_rotvecs, trans, betas),
            camera,
            keypoints,
            float(self._arrays["depth_sigmas_m"][row]),
            body_model,
            simulated,
            None if points is None else Sightings(points, slopes, legs, pitch_rad),
        )

    def _array(self, name: str, row: int) -> Any:
        rows, columns = self._arrays[f"{name}_shapes"][row].tolist()
        if rows == _MISSING:
            return None
        values = self._arrays[name][self._edges[name][row] : self._edges[name][row + 1]]
        return values if columns == _MISSING else values.reshape(rows, columns)
