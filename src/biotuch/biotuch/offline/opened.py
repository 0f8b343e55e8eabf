"""What every step of the pipeline works on."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from biotuch_body.model import BodyModel
from biotuch_core.errors import log
from biotuch_io.importers.inputs import Input
from biotuch_io.importers.source import Source

from biotuch.offline.refine_options import Options

_FOLDERS = re.compile(r"(?<=')(?:[A-Za-z]:)?[/\\][^']*[/\\]")
"""In a path between quotes, all but its last name."""


@dataclass
class Findings:
    """What the steps come across on their way."""

    warnings: list[str] = field(default_factory=list)
    is_in_company: bool = False
    """Whether the wearer was chosen among several people, by the signal."""


class Take(NamedTuple):
    """One input, opened."""

    given: Input
    options: Options
    model: BodyModel
    source: Source
    findings: Findings


@contextmanager
def noting(warnings: list[str]) -> Iterator[None]:
    """Adds each warning to the list, and still lets it through."""

    def note(record: logging.LogRecord) -> bool:
        warnings.append(record.getMessage())
        return True

    log.filters.insert(0, note)  # Ahead of a batch's filter, which holds warnings back.
    try:
        yield
    finally:
        log.removeFilter(note)


def without_folders(text: str, given: Input) -> str:
    """A warning for a page that may be shared: its paths keep only their last names."""
    paths = filter(None, (given.path, given.impedance, given.contacts, given.camera, given.video))
    folders = {str(path.parent) for path in map(Path, paths) if path.parent != Path(path.anchor)}
    for folder in sorted(folders, key=len, reverse=True):
        text = text.replace(f"{folder}/", "")
    return _FOLDERS.sub("", text)
