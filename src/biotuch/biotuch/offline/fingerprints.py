"""Texts that change whenever a result, or its estimates, would come out otherwise."""

import functools
import hashlib
from collections.abc import Collection, Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from biotuch_estimator.settings import EstimatorSettings
from biotuch_io.importers.inputs import Input
from biotuch_io.results.folder import FILE_NAMES
from biotuch_io.settings import EXPORT_NAMES, InputSettings
from biotuch_refiner.settings import RefinerSettings

from biotuch.offline.refine_options import Options
from biotuch.settings import ParticipantSettings

_PACKAGES = (
    "biotuch",
    "biotuch_body",
    "biotuch_core",
    "biotuch_detector",
    "biotuch_estimator",
    "biotuch_io",
    "biotuch_refiner",
)
_SUFFIXES = (".py", ".npz", ".html")
_OF_ESTIMATES = {"body_model", "causal", *InputSettings.describe(), *EstimatorSettings.describe()}
"""The options that estimates depend on."""
_OF_REFINING = {*RefinerSettings.describe(), *ParticipantSettings.describe()}
"""Those that act only once the wearer is chosen."""


class Fingerprints(NamedTuple):
    result: str
    """Of every option, every input file and the code. Labels are not in it, since a result holds its own."""
    alone: str
    """Of what the estimates of somebody who is alone in view depend on."""
    in_company: str
    """The same for somebody whom the signal picks among others."""


def fingerprints_of(given: Input, options: Options, folder: Path, labels: Path | None) -> Fingerprints:
    """`folder` is the result's. Neither it nor the `labels` count, even if they are inside the input."""
    sensed = [path for path in (given.impedance, given.contacts) if path]
    body_model = Path(options.body_model) if options.body_model else None
    filmed = [path for path in (given.path, given.camera, given.video, body_model) if path]
    of_film = _of_files(filmed, folder, aside=(*sensed, labels)) + _hashed(code_version())
    of_all = of_film + _of_files(sensed, folder, aside=()) + given.guesses_contacts

    def with_options(total: int, names: Collection[str]) -> str:
        return f"{total + _hashed([item for item in options.given.items() if item[0] in names]):016x}"

    return Fingerprints(
        with_options(of_all, options.given),
        with_options(of_film, _OF_ESTIMATES),
        with_options(of_all, options.given.keys() - _OF_REFINING),
    )


@functools.cache
def code_version() -> str:
    """A hash of our packages' sources and data. A version number would miss every change between releases."""
    digest = hashlib.sha256()
    for package in _PACKAGES:
        spec = find_spec(package)
        assert spec and spec.origin
        for file in sorted(Path(spec.origin).parent.rglob("*")):
            if file.suffix in _SUFFIXES:
                digest.update(file.read_bytes())
    return digest.hexdigest()


def _of_files(paths: list[Path], folder: Path, aside: Collection[Path | None]) -> int:
    total = _hashed(paths)
    for file in (file for path in paths for file in _files(path, folder) if file not in aside):
        status = file.stat()
        total += _hashed((file.name, status.st_size, status.st_mtime_ns))
    return total


def _files(path: Path, folder: Path) -> Iterable[Path]:
    """A file, or those in a folder and its subfolders, the output's aside."""
    if not path.is_dir():
        return [path] if path.exists() else []
    outputs = (folder, folder.parent, *(folder / name for name in EXPORT_NAMES.values()))
    subfolders = [inside for inside in path.iterdir() if inside.is_dir() and inside.resolve() not in outputs]
    files = (file for each in (path, *subfolders) for file in each.iterdir() if file.is_file())
    return (file for file in files if file.name not in FILE_NAMES and not file.name.startswith("."))


def _hashed(value: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(value).encode(errors="replace")).digest()[:8])
