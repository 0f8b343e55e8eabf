"""Folders with a file for each frame: images, keypoints, and the estimates of other tools."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from biotuch_body.model import BodyModel
from biotuch_core.errors import BioTuchError
from biotuch_core.records import Camera

from biotuch_io.calibration import at_size
from biotuch_io.importers.body_parameters import Parameters, has_fingers, has_smpl_shape, is_smpl, people_in
from biotuch_io.importers.footage import Footage, of_images, of_video
from biotuch_io.importers.numbered import IMAGE_SUFFIXES, numbered_files, one_each
from biotuch_io.importers.one_person import USUAL_SIZE, Conventions, Following, Found, blamed
from biotuch_io.importers.safe_load import SUFFIXES, load_data
from biotuch_io.importers.source import Source
from biotuch_io.settings import ESTIMATORS, USUAL_FPS, InputSettings
from biotuch_io.video import Video

_IMAGE_FOLDERS = ("frames", "temp_img")
_JSON_FOLDERS = ("smpl", "smpl_full")
_ESTIMATE_FOLDERS = ("initialization", "smplx", "params", "predictions", *_JSON_FOLDERS)
_CONVENTIONS = {
    "authors": Conventions(is_alone=True),
    "multi-hmr": Conventions(places_bodies=True),
    "smpler-x": Conventions(adds_hand_mean=True, places_bodies=True, file_for_each=True),
    "aios": Conventions(adds_hand_mean=True, file_for_each=True),
    "easymocap": Conventions(),
    "smpl": Conventions(),
}
_LONG_FOCAL_PX = 5000.0
_EASYMOCAP_FOCAL_PER_SIDE = 1.2


def has_frame_folders(folder: Path) -> bool:
    return any((folder / name).is_dir() for name in (*_IMAGE_FOLDERS, *_ESTIMATE_FOLDERS))


def folder_images(folder: Path) -> dict[int, str]:
    place = next((folder / name for name in _IMAGE_FOLDERS if (folder / name).is_dir()), None)
    if place is None and has_frame_folders(folder):
        return {}
    return _from_zero(folder, one_each(numbered_files(place or folder, IMAGE_SUFFIXES)))


def open_folder(
    folder: Path, model: BodyModel, camera: Camera | None, video: Path | None, settings: InputSettings, person: int
) -> Source:
    files = _estimate_files(folder, settings)
    footage = of_images(folder_images(folder), settings.fps or USUAL_FPS, list(files))
    if not footage.numbers and not files:
        raise BioTuchError(f"'{folder}' holds no bag, video, numbered images or estimates that can be refined")
    footage = of_video(Video(video, settings.fps)) if video else footage
    source = footage.as_source()
    source.camera = camera
    if files:
        _add_estimates(source, folder, files, footage, model, settings.source, person)
    return source


def _add_estimates(
    source: Source,
    folder: Path,
    files: dict[int, list[str]],
    footage: Footage,
    model: BodyModel,
    tool: str,
    person: int,
) -> None:
    first_path, first = _first_person(files)
    with blamed(first_path):
        tool = _tool(first_path, first) if tool == "auto" else tool
        source.needs_smplx = tool != "smpl" and not has_smpl_shape(first)
        source.lacks_fingers = not has_fingers(first)
    conventions, camera = _CONVENTIONS[tool], source.camera
    if not conventions.file_for_each:
        one_each(files)  # refuses two files for one frame
    size = footage.size or ((camera.width, camera.height) if camera else USUAL_SIZE)
    source.camera = at_size(camera, *size) if camera else _own_camera(tool, first_path, size)
    source.needs_root = not conventions.places_bodies
    source.places_bodies = conventions.places_bodies

    def people_in_frame(number: int) -> Iterator[Found]:
        for path in map(Path, files.get(number, [])):
            with blamed(path):
                people = people_in(load_data(path))
            yield from (Found(path, parameters, _own_camera(tool, path, size)) for parameters in people)

    keypoints = _from_zero(folder, one_each(numbered_files(folder / "keypoints", (".json",))))
    following = Following(source, model, conventions, person)
    source.estimates = partial(following.read, people_in_frame, files, footage, keypoints)


def _estimate_files(folder: Path, settings: InputSettings) -> dict[int, list[str]]:
    for place in (*(folder / name for name in _ESTIMATE_FOLDERS), folder):
        may_be_json = place.name in _JSON_FOLDERS or settings.source == "easymocap"
        if files := numbered_files(place, (*SUFFIXES, ".json") if may_be_json else SUFFIXES):
            return _from_zero(folder, files)
    return {}


def _from_zero[Files](folder: Path, files: dict[int, Files]) -> dict[int, Files]:
    """SMPLer-X, which alone writes meta/, calls a video's first frame 1, unless it was given a frame 0."""
    meta = folder.parent / "meta" if folder.name == "smplx" else folder / "meta"
    if 0 in files or not (meta.is_dir() and meta.with_name("smplx").is_dir()):
        return files
    starts_at_zero = any(meta.glob("00000_*")) or any(meta.with_name("frames").glob("000000.*"))
    return files if starts_at_zero else {number - 1: each for number, each in files.items()}


def _first_person(files: dict[int, list[str]]) -> tuple[Path, Parameters]:
    for path in (Path(paths[0]) for paths in files.values()):
        with blamed(path):
            if people := people_in(load_data(path)):
                return path, people[0]
    raise BioTuchError(f"nobody is in view in any estimate in '{path.parent}'")


def _tool(path: Path, person: Parameters) -> str:
    """Which estimator wrote this file. No file says whether its hands include the mean, so nothing is guessed."""
    told_by = {
        "multi-hmr": "rotvec" in person,
        "easymocap": "Rh" in person,
        "smpl": is_smpl(person),
        "aios": "personId" in path.name,
        "authors": path.parent.name == "initialization",
        "smpler-x": path.parent.name == "smplx" and _meta_path(path).exists(),
    }
    if tool := next((tool for tool, is_told in told_by.items() if is_told), None):
        return tool
    raise BioTuchError(
        f"cannot tell which estimator wrote '{path}', and so whether its hands include the mean pose: "
        f"pass --source {'|'.join(ESTIMATORS)}"
    )


def _meta_path(path: Path) -> Path:
    return path.parent.parent / "meta" / f"{path.stem}.json"


def _own_camera(tool: str, path: Path, size: tuple[int, int]) -> Camera:
    """The camera that the estimator assumed for this file."""
    width, height = size
    if tool == "multi-hmr":
        return Camera.guess(width, height)
    if tool != "smpler-x":
        focal = _EASYMOCAP_FOCAL_PER_SIDE * min(size) if tool == "easymocap" else _LONG_FOCAL_PX
        return Camera(width, height, focal, focal, width / 2, height / 2, calibrated=False)
    with blamed(_meta_path(path)):
        meta = json.loads(_meta_path(path).read_bytes())
        fx, fy, cx, cy = map(float, (*meta["focal"], *meta["princpt"]))
        if not min(fx, fy) > 0:
            raise ValueError("its focal length is not positive")
        return Camera(width, height, fx, fy, cx, cy, calibrated=False)
