"""Files and lists that go by frame number."""

import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

import numpy as np
from biotuch_core.errors import BioTuchError, existing_file, log
from biotuch_core.pixels import decoded_rgb
from biotuch_core.records import MOST_FRAMES, NS_PER_S, Array

from biotuch_io.settings import unix_ns_per_unit

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")
LARGEST_NUMBER = 10**8
"""A larger key of `numbered_files` is a Unix time in nanoseconds."""
_NUMBER = re.compile(r"(?<!\d)\d{10}\.\d+|\d+")
_PERSON = re.compile(r"_?personId_\d+")


@dataclass(frozen=True)
class StrayTuning:
    share: float = 0.1
    """Files that are unlike the others are strays if they are at most this share of them, or are alone."""
    leap: int = 10_000
    """A number is unlike the others if it is this far from them, and further than they span ten times over."""


TUNING = StrayTuning()


def stamp_of(number: int, fps: float) -> int:
    return round(number * NS_PER_S / fps)


def numbered_files(folder: Path, suffixes: tuple[str, ...]) -> dict[int, list[str]]:
    """The files in order, by the number that changes from name to name. Hidden ones and those with none are left out.

    Paths are strings: an hour of `Path`s would take 100 MB.
    """
    families: dict[str, list[tuple[str, list[str]]]] = defaultdict(list)
    for count, path in enumerate(folder.iterdir() if folder.is_dir() else ()):
        if count > MOST_FRAMES:
            raise BioTuchError(f"'{folder}' is past the limit of {MOST_FRAMES:,} files: split it")
        stem = _PERSON.sub("", path.stem)
        if path.suffix.lower() in suffixes and not stem.startswith(".") and (numbers := _NUMBER.findall(stem)):
            families[_NUMBER.sub("0", stem)].append((str(path), numbers))
    if not families:
        return {}
    if 2 * max(map(len, families.values())) < sum(map(len, families.values())):  # as with a hash in each name
        families = {"": [(name, numbers[:1]) for family in families.values() for name, numbers in family]}
    files: dict[int, list[str]] = defaultdict(list)
    most = max(map(len, families.values()))
    for family in families.values():
        if _are_strays(len(family), most):
            log.warning("'%s' is named unlike the frames beside it, and is left out", family[0][0])
            continue
        for name, number in _frame_numbers(family):
            files[number].append(name)
    return {number: sorted(files[number]) for number in _without_strays(folder, files)}


def _are_strays(count: int, others: int) -> bool:
    return count <= TUNING.share * others or (count == 1 and others > 2)


def _frame_numbers(family: list[tuple[str, list[str]]]) -> list[tuple[str, int]]:
    """For names of one pattern. The frame is the first of the numbers that differ most, or else the longest."""
    columns = list(zip(*(numbers for _, numbers in family), strict=True))
    changing = [column for column in columns if len(set(column)) > 1]
    frames = max(changing, key=lambda column: len(set(column)), default=max(columns, key=lambda column: len(column[0])))
    if changing and frames is not changing[0]:
        if len(changing[0][0]) >= len(frames[0]) and max(Counter(frames).values()) > 1:
            frames = changing[0]  # The later number counts the people in a frame.
        elif _starts_again(changing[0], frames):
            raise BioTuchError(
                f"'{family[0][0]}' and the files beside it count with several numbers: "
                "keep one camera and take in a folder, and name each file by its frame or its Unix time"
            )
    return [(name, _key(text)) for (name, _), text in zip(family, frames, strict=True)]


def _starts_again(outer: tuple[str, ...], inner: tuple[str, ...]) -> bool:
    in_order = sorted(zip(map(Decimal, outer), map(Decimal, inner), strict=True))
    return any(later <= earlier for (_, earlier), (_, later) in pairwise(in_order))


def _key(text: str) -> int:
    return int(Decimal(text) * int(unix_ns_per_unit(float(text)) or 1))


def _without_strays(folder: Path, files: dict[int, list[str]]) -> list[int]:
    """The numbers in order, without those of a few files far from the rest, such as a photo named by its date."""
    numbers = sorted(files)
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    usual_step = sorted(steps)[(len(steps) - 1) // 2] if steps else 1
    leap = usual_step * max(TUNING.leap, 10 * len(numbers))
    cuts = [index + 1 for index, step in enumerate(steps) if step > leap]
    runs = [numbers[start:stop] for start, stop in pairwise([0, *cuts, len(numbers)])]
    most, kept = max(map(len, runs)), []
    for run in runs:
        if _are_strays(len(run), most):
            log.warning("'%s' is numbered far from the frames beside it, and is left out", files[run[0]][0])
        else:
            kept += run
    are_times = bool(kept) and all(unix_ns_per_unit(number) == 1 for number in (kept[0], kept[-1]))
    if max(kept, default=0) > LARGEST_NUMBER and not are_times:
        raise BioTuchError(f"'{folder}' has files numbered past the limit of {LARGEST_NUMBER:,}, and not by Unix time")
    return kept


def one_each(files: dict[int, list[str]]) -> dict[int, str]:
    for number, paths in files.items():
        if len(paths) > 1:
            names = f"'{paths[0]}' and '{Path(paths[1]).name}'"
            raise BioTuchError(f"{names} are both frame {number}: keep one file for each frame")
    return {number: paths[0] for number, paths in files.items()}


def read_image(path: Path) -> Array:
    try:
        return decoded_rgb(path.read_bytes())
    except BioTuchError as error:
        raise BioTuchError(f"image '{path}' cannot be read, since {error}: write it again, or remove it") from None


def read_contact_frames(path: Path) -> Array:
    """The numbers in a flat JSON list."""
    try:
        numbers = json.loads(existing_file(path, "contacts").read_bytes())
    except (ValueError, RecursionError) as error:
        raise BioTuchError(f"contacts '{path}' is not JSON ({error}): write a list such as [20, 21, 22]") from None
    if not isinstance(numbers, list) or not all(
        type(n) in (int, float) and 0 <= n <= LARGEST_NUMBER and n % 1 == 0 for n in numbers
    ):
        raise BioTuchError(f"contacts '{path}' must be a flat list of frame numbers, such as [20, 21, 22]")
    if len(numbers) > 2 and set(numbers) <= {0, 1}:
        raise BioTuchError(
            f"contacts '{path}' looks like a 0 or 1 for each frame: list the numbers of the frames in contact"
        )
    return np.array(numbers, np.int64)
