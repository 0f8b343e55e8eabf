"""Misspelt arguments, which `ros2 launch` itself passes over in silence."""

from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from pathlib import Path

from biotuch_core.errors import log
from biotuch_core.settings import nearest_name, unknown_name

_LAUNCHS_OWN = (
    *("launch-prefix", "launch-prefix-filter", "emulate_tty", "sigterm_timeout", "sigkill_timeout"),
    *("ros_namespace", "ros_remaps", "global_params"),
)
_NEAR_NAME = 0.85


def is_started_directly(launch_file: Path, command: Sequence[str]) -> bool:
    """Whether the command line names this file, and not one that includes it."""
    by_package = ("biotuch", launch_file.name) in pairwise(command)
    return by_package or any(word.endswith(".py") and Path(word).resolve() == launch_file.resolve() for word in command)


def check_names(names: Iterable[str], known: Collection[str], is_direct: bool) -> None:
    """A file that includes ours has arguments of its own, so there a name that is nearly ours gets only a warning."""
    for name in names:
        if name not in known and name not in _LAUNCHS_OWN:
            if is_direct:
                raise unknown_name("argument", name, known)
            if meant := nearest_name(name, known, _NEAR_NAME):
                log.warning("BioTUCH has no argument '%s': did you mean '%s'?", name, meant)
