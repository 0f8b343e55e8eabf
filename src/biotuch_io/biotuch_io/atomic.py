"""Writing a file so that readers see all of it or none."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from biotuch_core.errors import BioTuchError


@contextmanager
def atomic_path(path: Path, is_precious: bool = False) -> Iterator[Path]:
    """A path to write to, with the same suffix. It replaces `path` if the block succeeds.

    A file that `is_precious` cannot be made again, so it reaches the disk first, and a power cut leaves one version.
    """
    if path.is_dir():
        raise BioTuchError(f"'{path}' is a folder: name a file to write")
    if path.exists() and not path.is_file():  # a device or pipe, such as /dev/stdout
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        yield partial
        if is_precious:
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def sole_writer(folder: Path, of_what: str = "") -> Iterator[None]:
    """Makes the folder, and waits until nobody else is writing a result or a table in it, or else `of_what`."""
    from filelock import FileLock  # slow to load

    folder.mkdir(parents=True, exist_ok=True)
    lock = folder / f".{of_what}lock"
    with FileLock(lock):
        try:
            yield
        finally:
            # Safe while it is held: a process that then wins the removed file sees that, and tries again.
            with suppress(OSError):
                lock.unlink()
