"""Files and lists that go by frame number."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from biotuch_core.errors import BioTuchError, existing_file
from biotuch_core.pixels import decoded_rgb
from biotuch_core.records import MOST_FRAMES, NS_PER_S, Array, Frame

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")
_LARGEST_NUMBER = 10**8
_NUMBER = re.compile(r"\d+")
_OPENPOSE_NUMBER = re.compile(r"\d+(?=_keypoints$)")
"""OpenPose puts the video's name, which may have digits of its own, before the number."""


def stamp_of(number: int, fps: float) -> int:
    return round(number * NS_PER_S / fps)


def numbered_files(folder: Path, suffixes: tuple[str, ...]) -> dict[int, list[str]]:
    """The files by the first number in their names, in order. Hidden files and those with no number are left out.

    Paths are strings: an hour of `Path`s would take 100 MB.
    """
    files = defaultdict(list)
    for path in folder.iterdir() if folder.is_dir() else ():
        stem = re.sub(r"_?personId_\d+", "", path.stem)
        number = _OPENPOSE_NUMBER.search(stem) or _NUMBER.search(stem)
        if number and path.suffix.lower() in suffixes and not stem.startswith("."):
            files[int(number[0])].append(str(path))
    if len(files) > MOST_FRAMES or max(files, default=0) > _LARGEST_NUMBER:
        raise BioTuchError(
            f"'{folder}' is past the limit of {MOST_FRAMES:,} frames, numbered up to {_LARGEST_NUMBER:,}"
        )
    return {number: sorted(files[number]) for number in sorted(files)}


def one_each(files: dict[int, list[str]]) -> dict[int, str]:
    for number, paths in files.items():
        if len(paths) > 1:
            names = f"'{paths[0]}' and '{Path(paths[1]).name}'"
            raise BioTuchError(f"{names} are both frame {number}: the first number in a name must be its frame")
    return {number: paths[0] for number, paths in files.items()}


def read_image(path: Path) -> Array:
    try:
        return decoded_rgb(path.read_bytes())
    except BioTuchError as error:
        raise BioTuchError(f"image '{path}' cannot be read, since {error}: write it again, or remove it") from None


def read_images(images: dict[int, str], fps: float) -> Iterator[Frame]:
    return (Frame(stamp_of(number, fps), read_image(Path(path))) for number, path in images.items())


def read_contact_frames(path: Path) -> Array:
    """The numbers in a flat JSON list."""
    try:
        numbers = json.loads(existing_file(path, "contacts").read_bytes())
    except (ValueError, RecursionError) as error:
        raise BioTuchError(f"contacts '{path}' is not JSON ({error}): write a list such as [20, 21, 22]") from None
    if not isinstance(numbers, list) or not all(
        type(n) in (int, float) and 0 <= n <= _LARGEST_NUMBER and n % 1 == 0 for n in numbers
    ):
        raise BioTuchError(f"contacts '{path}' must be a flat list of frame numbers, such as [20, 21, 22]")
    if len(numbers) > 2 and set(numbers) <= {0, 1}:
        raise BioTuchError(
            f"contacts '{path}' looks like a 0 or 1 for each frame: list the numbers of the frames in contact"
        )
    return np.array(numbers, np.int64)
