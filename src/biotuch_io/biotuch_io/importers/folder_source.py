"""Folders with a file for each frame: images, keypoints, and the estimates of other tools."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.joints import ROOT
from biotuch_body.projection import seen_by
from biotuch_core.errors import BioTuchError
from biotuch_core.records import KEYPOINT_COUNT, NS_PER_S, Array, Body, BodyEstimate, Camera

from biotuch_io.calibration import at_size
from biotuch_io.importers.body_parameters import Parameters, body_from, is_smpl, people_in
from biotuch_io.importers.numbered import IMAGE_SUFFIXES, numbered_files, one_each, read_image, read_images, stamp_of
from biotuch_io.importers.openpose import read_keypoints, rough_place
from biotuch_io.importers.people import Follower
from biotuch_io.importers.safe_load import SUFFIXES, load_data
from biotuch_io.importers.source import Source
from biotuch_io.settings import ESTIMATORS, USUAL_FPS, InputSettings

ESTIMATE_FOLDERS = ("initialization", "smplx", "params")
_ADDS_HAND_MEAN = ("smpler-x", "aios")
_FILE_FOR_EACH = ("smpler-x", "aios")
"""These write a file for each person; the others, one for each frame."""
_PLACES_BODIES = ("multi-hmr", "smpler-x")
"""These give each body its true place before a camera of their own."""
_LONG_FOCAL_PX = 5000.0
_USUAL_SIZE = (1920, 1080)
_NO_KEYPOINTS = np.zeros((KEYPOINT_COUNT, 3), np.float32)


def folder_images(folder: Path) -> dict[int, str]:
    has_subfolders = any((folder / name).is_dir() for name in ("frames", *ESTIMATE_FOLDERS))
    return one_each(numbered_files(folder / "frames" if has_subfolders else folder, IMAGE_SUFFIXES))


def open_folder(folder: Path, model: BodyModel, camera: Camera | None, settings: InputSettings, person: int) -> Source:
    images = folder_images(folder)
    found = (numbered_files(folder / name, SUFFIXES) for name in (*ESTIMATE_FOLDERS, ""))
    files = next(filter(None, found), {})
    if not images and not files:
        raise BioTuchError(f"'{folder}' holds no bag, video, frames/ or initialization/ that can be refined")
    fps = settings.fps or USUAL_FPS
    source = Source(camera=camera, fps=fps, frame_number=lambda stamp_ns: round(stamp_ns * fps / NS_PER_S))
    source.frames = partial(read_images, images, fps) if images else None
    if not files:
        return source
    first_path, first_person = _first_person(files)
    tool = _tool(first_path, first_person) if settings.source == "auto" else settings.source
    if tool not in _FILE_FOR_EACH:
        one_each(files)  # refuses two files for one frame
    keypoints = one_each(numbered_files(folder / "keypoints", (".json",)))
    size = _image_size(images, camera)
    own_camera = _own_camera(tool, first_path, size)
    source.camera = at_size(camera, *size) if camera else own_camera
    reader = _Reader(model, tool, source.camera, own_camera, Follower(person), Follower(person), source.expressions)
    source.estimates = partial(reader.read, files, keypoints, sorted({*files, *images, *keypoints}), fps)
    source.needs_root = tool not in _PLACES_BODIES
    source.needs_smplx = tool != "smpl"
    return source


def _image_size(images: dict[int, str], camera: Camera | None) -> tuple[int, ...]:
    if images:
        return read_image(Path(next(iter(images.values())))).shape[1::-1]
    return (camera.width, camera.height) if camera else _USUAL_SIZE


def _first_person(files: dict[int, list[str]]) -> tuple[Path, Parameters]:
    for path in (Path(paths[0]) for paths in files.values()):
        with _blamed(path):
            if people := people_in(load_data(path)):
                return path, people[0]
    raise BioTuchError(f"nobody is in view in any estimate in '{path.parent}'")


def _tool(path: Path, person: Parameters) -> str:
    """Which estimator wrote this file. No file says whether its hands include the mean, so nothing is guessed."""
    with _blamed(path):
        if "rotvec" in person or is_smpl(person):
            return "multi-hmr" if "rotvec" in person else "smpl"
    if "personId" in path.name:
        return "aios"
    if path.parent.name == "initialization":
        return "authors"
    if path.parent.name == "smplx" and _meta_path(path).exists():
        return "smpler-x"
    raise BioTuchError(
        f"cannot tell which estimator wrote '{path}', and so whether its hands include the mean pose: "
        f"pass --source {'|'.join(ESTIMATORS)}"
    )


def _meta_path(path: Path) -> Path:
    return path.parent.parent / "meta" / f"{path.stem}.json"


def _own_camera(tool: str, path: Path, size: tuple[int, ...]) -> Camera:
    """The camera that the estimator assumed for this file."""
    width, height = size
    if tool == "multi-hmr":
        return Camera.guess(width, height)
    if tool != "smpler-x":
        return Camera(width, height, _LONG_FOCAL_PX, _LONG_FOCAL_PX, width / 2, height / 2, calibrated=False)
    with _blamed(_meta_path(path)):
        meta = json.loads(_meta_path(path).read_bytes())
        fx, fy, cx, cy = map(float, (*meta["focal"], *meta["princpt"]))
        if not min(fx, fy) > 0:
            raise ValueError("its focal length is not positive")
        return Camera(width, height, fx, fy, cx, cy, calibrated=False)


@contextmanager
def _blamed(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise BioTuchError(f"'{path}' is not a usable estimate ({error}): write it again, or remove it") from None


@dataclass
class _Reader:
    model: BodyModel
    tool: str
    camera: Camera
    own_camera: Camera
    bodies: Follower
    keypoints: Follower
    expressions: dict[int, Array]

    def read(
        self, files: dict[int, list[str]], keypoints: dict[int, str], numbers: list[int], fps: float
    ) -> list[BodyEstimate]:
        estimates = []
        for number in numbers:
            stamp_ns = stamp_of(number, fps)
            body, had_company = self._body(files.get(number, []), stamp_ns)
            seen = read_keypoints(Path(keypoints[number])) if number in keypoints else []
            estimates.append(BodyEstimate(stamp_ns, body, self.camera, self._own(seen, body, had_company, stamp_ns)))
        self.bodies.check_found()
        return estimates

    def _body(self, paths: list[str], stamp_ns: int) -> tuple[Body | None, bool]:
        """Our person's body, and whether there were others."""
        people = [found for path in paths for found in self._people(Path(path))]
        if self.tool == "authors":  # One person, whose root may mean nothing.
            index = 0 if people else None
        else:
            index = self.bodies.choose(np.array([body.trans for body, _ in people]), stamp_ns / NS_PER_S)
        if index is None:
            return None, False
        body, expression = people[index]
        if expression.any():
            self.expressions[stamp_ns] = expression
        return body, len(people) > 1

    def _people(self, path: Path) -> Iterator[tuple[Body, Array]]:
        with _blamed(path):
            for person in people_in(load_data(path)):
                body = body_from(person, self.model, self.tool in _ADDS_HAND_MEAN)
                if self.tool in _PLACES_BODIES and body.is_sound:
                    own = _own_camera(self.tool, path, (self.own_camera.width, self.own_camera.height))
                    body = seen_by(self.camera, own, body, self.model.rest_joints(body.betas)[ROOT])
                yield body, np.ravel(person.get("expression", ())).astype(np.float32)

    def _own(self, seen: list[Array], body: Body | None, had_company: bool, stamp_ns: int) -> Array:
        """Which of the keypoints are our person's: those nearest to the body, if its place means anything."""
        if len(seen) < 2:
            return seen[0] if seen else _NO_KEYPOINTS
        places = np.array([rough_place(keypoints, self.camera) for keypoints in seen])
        if body is not None and body.trans[2] > 0 and (had_company or self.camera.calibrated):
            apart = np.abs(places[:, 0] / places[:, 2] - body.trans[0] / body.trans[2])
            return seen[int(np.nan_to_num(apart, nan=np.inf).argmin())]
        index = self.keypoints.choose(places, stamp_ns / NS_PER_S)
        return _NO_KEYPOINTS if index is None else seen[index]
