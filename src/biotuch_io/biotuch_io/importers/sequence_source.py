"""Estimators that write a whole video's bodies in one file: GVHMR, WHAM and PromptHMR. None of them has fingers."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.joints import ROOT
from biotuch_core.errors import BioTuchError
from biotuch_core.records import Array, Camera
from scipy.spatial.transform import Rotation

from biotuch_io.calibration import at_size
from biotuch_io.frame_limit import check_frame_count
from biotuch_io.importers.footage import Footage, of_copy, of_images, of_video
from biotuch_io.importers.one_person import USUAL_SIZE, Conventions, Following, Found, blamed
from biotuch_io.importers.safe_load import load_data
from biotuch_io.importers.source import Source
from biotuch_io.settings import USUAL_FPS
from biotuch_io.video import Video

_USUAL_NAMES = ("hmr4d_results.pt", "wham_output.pkl", "results.pkl")
_SUFFIXES = (".pt", ".pth", ".pkl", ".pickle")
_GVHMR_COPY = "0_input_video.mp4"
"""Every frame of the video, written again at 30 fps whatever its rate was."""
_PROMPTHMR_MOST_FPS = 60
_SAME_SHAPE = 0.05
"""Images whose aspect ratios are within this share may be the same ones, resized."""
Size = tuple[int, int]


class _Track(NamedTuple):
    """One person: the numbers of their frames, and each parameter with a row for each."""

    numbers: Array
    parameters: Mapping[str, Array]


@dataclass(frozen=True)
class _Sequence:
    tracks: list[_Track]
    camera: Callable[[Size | None], Camera]
    """The one that the tool assumed, for images of this size if that is known."""
    adds_hand_mean: bool = False
    is_smpl: bool = False
    step: int = 1
    """It estimated the last of every so many frames."""


def sequence_file(path: Path) -> Path | None:
    """The file itself, or the one that such a tool writes in this folder."""
    if not path.is_dir():
        return path if path.suffix.lower() in _SUFFIXES else None
    found = [path / name for name in _USUAL_NAMES if (path / name).is_file()]
    if len(found) > 1:
        raise BioTuchError(f"'{path}' holds both {found[0].name} and {found[1].name}: name the file that you want")
    return found[0] if found else None


def sequence_footage(file: Path, video: Path | None, fps: float) -> Footage:
    if video:
        return of_video(Video(video, fps))
    if (copy := file.with_name(_GVHMR_COPY)).is_file():
        return of_copy(Video(copy), fps or USUAL_FPS)
    return of_images({}, fps or USUAL_FPS)


def open_sequence(file: Path, model: BodyModel, camera: Camera | None, footage: Footage, person: int) -> Source:
    data, rows = load_data(file), defaultdict(list)
    with blamed(file):
        sequence = _sequence(file, data, model, footage)
        for track in sequence.tracks:
            _check(file, track)
            for row, number in enumerate(track.numbers.tolist()):
                rows[int(number)].append((track, row))
        size = footage.size
        own_camera = sequence.camera(size or ((camera.width, camera.height) if camera else None))
    if not rows:
        raise BioTuchError(f"nobody is in view in '{file}'")

    def people_in_frame(number: int) -> Iterator[Found]:
        for track, row in rows.get(number, ()):
            yield Found(file, {name: values[row] for name, values in track.parameters.items()}, own_camera)

    source = footage.as_source()
    source.camera = at_size(camera, own_camera.width, own_camera.height) if camera else own_camera
    source.needs_root, source.needs_smplx = sequence.is_smpl, not sequence.is_smpl
    source.places_bodies = source.lacks_fingers = True
    following = Following(source, model, Conventions(sequence.adds_hand_mean, places_bodies=True), person)
    numbers = range(sequence.step - 1, max(max(rows) + 1, len(footage.numbers)), sequence.step)
    source.estimates = partial(following.read, people_in_frame, numbers, replace(footage, numbers=()), {})
    return source


def _sequence(file: Path, data: Any, model: BodyModel, footage: Footage) -> _Sequence:
    if isinstance(data, Mapping):
        if "smpl_params_incam" in data:
            return _gvhmr(data)
        if "people" in data and "camera_world" in data:
            return _prompthmr(data, model, footage)
        if all(isinstance(track, Mapping) and "frame_ids" in track for track in data.values()):
            return _wham(data)
    raise BioTuchError(
        f"'{file}' is not a result of GVHMR, WHAM or PromptHMR: for a tool with a file for each frame, name the folder"
    )


def _check(file: Path, track: _Track) -> None:
    check_frame_count(file, int(track.numbers.max(initial=0)) + 1)
    if track.numbers.min(initial=0) < 0 or any(len(rows) != len(track.numbers) for rows in track.parameters.values()):
        raise ValueError("its parameters do not have a row for each of its frames")


def _gvhmr(data: Mapping[str, Any]) -> _Sequence:
    """One person in every frame, on SMPL-X with the mean hands."""
    parameters = {name: np.asarray(values) for name, values in data["smpl_params_incam"].items()}
    (focal, _, cx), (_, _, cy), _ = np.reshape(data["K_fullimg"], (-1, 3, 3))[0].tolist()
    track = _Track(np.arange(len(parameters["body_pose"])), parameters)
    return _Sequence([track], partial(_centred_camera, focal, (cx, cy)), adds_hand_mean=True)


def _wham(data: Mapping[Any, Any]) -> _Sequence:
    """SMPL, before a camera whose focal length is the image's diagonal."""

    def camera(size: Size | None) -> Camera:
        width, height = size or USUAL_SIZE
        return _centred_camera(math.hypot(width, height), (width / 2, height / 2), None)

    tracks = [
        _Track(np.ravel(track["frame_ids"]), {name: np.asarray(track[name]) for name in ("pose", "trans")})
        for track in data.values()
    ]
    return _Sequence(tracks, camera, is_smpl=True)


def _prompthmr(data: Mapping[str, Any], model: BodyModel, footage: Footage) -> _Sequence:
    """SMPL-X with flat hands, in its world. It shrinks large images, and of a fast video takes every nth frame."""
    camera, tracks = data["camera"], []
    step = max(round(footage.fps / _PROMPTHMR_MOST_FPS), 1)
    rotmats, shifts = (np.array(data["camera_world"][key], float) for key in ("Rcw", "Tcw"))
    for person in data["people"].values():
        frames = np.ravel(person["frames"])
        parameters = _before_camera(person["smplx_world"], rotmats[frames], shifts[frames], model)
        tracks.append(_Track((frames + 1) * step - 1, parameters))
    focal, (cx, cy) = float(np.ravel(camera["img_focal"])[0]), np.ravel(camera["img_center"]).tolist()
    return _Sequence(tracks, partial(_centred_camera, focal, (cx, cy)), step=step)


def _before_camera(world: Mapping[str, Any], rotmats: Array, shifts: Array, model: BodyModel) -> dict[str, Array]:
    """A track's parameters in the camera's frame, where a world point x is at `rotmats` x + `shifts`, row by row."""
    pose, betas = np.array(world["pose"], float).reshape(len(rotmats), -1, 3), np.array(world["shape"], float)
    rest = np.array([model.rest_joints(each)[ROOT] for each in betas])
    pelvis = np.einsum("tij,tj->ti", rotmats, rest + world["trans"]) + shifts
    is_finite = np.isfinite(rotmats).all((1, 2)) & np.isfinite(pose[:, ROOT]).all(1)  # SciPy would refuse the rest.
    if is_finite.any():
        roots = Rotation.from_matrix(rotmats[is_finite]) * Rotation.from_rotvec(pose[is_finite, ROOT])
        pose[is_finite, ROOT] = roots.as_rotvec()
    return {"pose": pose, "betas": betas, "trans": pelvis - rest}


def _centred_camera(focal: float, centre: tuple[float, float], size: Size | None) -> Camera:
    """A tool's camera, whose image ends at twice its `centre`, for images of this size."""
    cx, cy = centre
    if not (np.isfinite([focal, cx, cy]).all() and min(focal, cx, cy) >= 1):
        raise ValueError("its camera has no positive focal length and centre")
    width, height = size or (round(2 * cx), round(2 * cy))
    if abs(width / height * cy / cx - 1) > _SAME_SHAPE:
        raise BioTuchError(
            f"the estimates are for {2 * cx:.0f}x{2 * cy:.0f} images, not {width}x{height}: "
            "pass the video and the calibration that go with them"
        )
    scale = height / (2 * cy)
    return Camera(width, height, scale * focal, scale * focal, width / 2, height / 2, calibrated=False)
