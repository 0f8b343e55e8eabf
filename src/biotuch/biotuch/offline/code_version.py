"""Which code makes results, so that those of other code are made again."""

import functools
import hashlib
from importlib.util import find_spec
from pathlib import Path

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


@functools.cache
def code_version() -> str:
    """A hash of their sources and data. A version number would miss every change between releases."""
    digest = hashlib.sha256()
    for package in _PACKAGES:
        spec = find_spec(package)
        assert spec and spec.origin
        for file in sorted(Path(spec.origin).parent.rglob("*")):
            if file.suffix in _SUFFIXES:
                digest.update(file.read_bytes())
    return digest.hexdigest()
