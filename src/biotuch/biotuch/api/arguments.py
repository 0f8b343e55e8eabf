"""From the API's arguments to what the pipeline takes, and its errors back."""

import difflib
import functools
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from biotuch_core.errors import BioTuchError, existing_file, one_line

if TYPE_CHECKING:
    from biotuch_io.importers.inputs import Input

AnyPath = str | os.PathLike[str]
Option = AnyPath | float | bool | None
"""None leaves an option at its default."""


def file_errors_as_ours[**Parameters, Returned](
    function: Callable[Parameters, Returned],
) -> Callable[Parameters, Returned]:
    """A file that cannot be read or written is a `BioTuchError` too, so that callers need catch only that."""

    @functools.wraps(function)
    def guarded(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Returned:
        try:
            return function(*args, **kwargs)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise BioTuchError(one_line(error)) from error

    return guarded


def as_path(path: AnyPath) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise BioTuchError(f"a path is needed here, not a {type(path).__name__}: save it as a file, and pass its name")
    return Path(path).expanduser()


def as_paths(paths: AnyPath | Iterable[AnyPath]) -> list[Path]:
    return list(map(as_path, [paths] if isinstance(paths, str | os.PathLike) else paths))


def as_text(options: Mapping[str, Option]) -> dict[str, str]:
    """Options as the command line gives them, which is how settings are parsed and checked."""
    return {name: str(value) for name, value in options.items() if value is not None}


def refine_options(options: Mapping[str, Option]) -> dict[str, str]:
    """`as_text`, once no name is a misspelling of a file's argument."""
    for name in options:
        if near := difflib.get_close_matches(name, ("impedance", "contacts", "camera", "video", "labels"), cutoff=0.8):
            raise BioTuchError(f"unknown option '{name}': did you mean '{near[0]}'?")
    return as_text(options)


def as_inputs(
    sources: Iterable[AnyPath],
    impedance: AnyPath | None,
    contacts: AnyPath | None,
    camera: AnyPath | None,
    video: AnyPath | None,
) -> list["Input"]:
    from biotuch_io.importers.inputs import Input

    paths = list(map(_as_named, as_paths(sources)))
    is_guessed = contacts == "vision"
    contacts = None if is_guessed else contacts
    named = {"--impedance": impedance, "--contacts": contacts, "--camera": camera, "--video": video}
    signal_file, list_file, camera_file, video_file = (
        None if path is None else _existing(path, what) for what, path in named.items()
    )
    if not paths:
        raise BioTuchError("there is nothing to refine: name at least one input")
    if impedance and (contacts or is_guessed):
        raise BioTuchError("--impedance and --contacts both say when the contacts are: give only one")
    if len(paths) > 1 and (impedance or contacts or video):
        raise BioTuchError("--impedance, --contacts and --video belong to one input: put each file beside its own")
    return [Input(path, signal_file, list_file, camera_file, video_file, is_guessed) for path in paths]


def as_labels(labels: AnyPath | None, inputs: list["Input"]) -> Path | None:
    if labels and len(inputs) > 1:
        raise BioTuchError("--labels belongs to one input: refine that one alone, and its labels are kept with it")
    return _existing(labels, "--labels") if labels else None


def _existing(path: AnyPath, what: str) -> Path:
    return _as_named(existing_file(as_path(path), what))


def _as_named(path: Path) -> Path:
    """Absolute, with its links kept. Only what comes before a '..' has to be followed."""
    parts = path.absolute().parts
    if ".." not in parts:
        return Path(*parts)
    after = len(parts) - parts[::-1].index("..")
    return Path(*parts[:after]).resolve().joinpath(*parts[after:])
