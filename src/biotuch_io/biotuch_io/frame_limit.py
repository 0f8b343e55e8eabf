"""The refusal of an input with too many frames."""

from pathlib import Path

from biotuch_core.errors import BioTuchError
from biotuch_core.records import MOST_FRAMES


def check_frame_count(path: Path | str, count: int) -> None:
    if count > MOST_FRAMES:
        raise BioTuchError(f"'{path}' is past the limit of {MOST_FRAMES:,} frames: split it")
