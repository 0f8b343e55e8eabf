"""Numba compilation, with a cache that notices every edit.

Numba's own cache looks only at the file of the function that it compiled, so it misses an edit to a callee or a
constant in another file. Here a module's cache folder is named after its source and all of ours that it imports.
"""

import hashlib
import importlib.util
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from platformdirs import user_cache_path

# No "nnan" or "ninf": kernels compare with infinity, and must pass a NaN on.
_FAST_MATH = {"contract", "reassoc", "nsz", "arcp"}
# Inlining lets Numba drop the reference counting of arrays passed between kernels, a third of their time.
_OPTIONS: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    "no_cfunc_wrapper": True,
    "forceinline": True,
    "fastmath": _FAST_MATH,
    "error_model": "numpy",
}
_OUR_IMPORT = re.compile(r"^from (biotuch[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
"""Several times as quick as parsing, which would add to the start of every node."""


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on first use. The globals that it reads are frozen into the compiled code."""
    config: Any = numba.config
    usual_folder, config.CACHE_DIR = config.CACHE_DIR, _cache_folder(Path(function.__code__.co_filename))
    try:
        return cast(Function, numba.njit(**_OPTIONS)(function))
    finally:
        config.CACHE_DIR = usual_folder


@cache
def _cache_folder(source: Path) -> str:
    sources, waiting = set[Path](), [source]
    while waiting:
        if (path := waiting.pop()) not in sources:
            sources.add(path)
            waiting += _imported_by(path)
    digest = hashlib.sha256("".join(sorted(map(_text, sources))).encode())
    return str(user_cache_path("biotuch") / "kernels" / digest.hexdigest()[:16])


@cache
def _imported_by(source: Path) -> list[Path]:
    """The files of our own packages that a source imports at its top level."""
    imported: list[Path] = []
    for module, names in _OUR_IMPORT.findall(_text(source)):
        package, *parts = module.split(".")
        spec = importlib.util.find_spec(package)
        assert spec is not None and spec.origin is not None
        stem = Path(spec.origin).parent.joinpath(*parts)
        submodules = [stem / name for name in re.findall(r"\w+", names)] if stem.is_dir() else []
        for candidate in (stem, *submodules):
            imported += filter(Path.is_file, (candidate.with_suffix(".py"), candidate / "__init__.py"))
    return imported


@cache
def _text(source: Path) -> str:
    return source.read_text(encoding="utf-8")
