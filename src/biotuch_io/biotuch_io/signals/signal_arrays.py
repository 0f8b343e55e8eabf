"""The named arrays in a NumPy or MATLAB file, as the columns of a table. Loading them runs no code."""

import struct
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from biotuch_core.errors import BioTuchError
from biotuch_core.records import Array

from biotuch_io.signals.columns import words

SUFFIXES = (".npz", ".npy", ".mat")
_PIECE_ROWS = 1 << 18
_MOST_COLUMNS = 8
_LARGEST_BYTES = 4 * 2**30
_MAT_HEADER_BYTES = 128
_MAT_BYTE_ORDERS = {b"\x00\x01IM": "<", b"\x01\x00MI": ">"}
"""By the header's last four bytes, in MATLAB's versions 5 to 7."""
_MAT_COMPRESSED = 15


class Arrays:
    """Like `Table`. The longest vectors are the columns, and scalars may give the rate or the clock."""

    preamble = ""

    def __init__(self, path: Path) -> None:
        parts: dict[tuple[str, ...], list[Array]] = defaultdict(list)
        for keys, array in _leaves((), _load(path)):
            parts[keys].append(array)
        self._scalars = {keys[-1]: float(abs(found[0][0])) for keys, found in parts.items() if found[0].size == 1}
        vectors = {keys: np.concatenate(found) if len(found) > 1 else found[0] for keys, found in parts.items()}
        length = max(map(len, vectors.values()), default=0)
        if length < 2:
            raise BioTuchError("it holds no array of numbers")
        columns = {keys: vector for keys, vector in vectors.items() if len(vector) == length}
        self._columns = list(columns.values())
        self.names = [keys[-1] for keys in columns]
        self.is_labone = any("sample" in key for keys in columns for key in keys[:-1]) or any(
            keys[-1] == "timestamp" and vector.dtype == np.uint64 and "z" in self.names
            for keys, vector in columns.items()
        )

    def rate_hz(self) -> float:
        """The sample rate that the file states; 0 if it states none, or several."""
        others = {"f", "freq", "frequency", "clock", "clockbase", "frame"}
        rates = {
            value
            for name, value in self._scalars.items()
            if words(name) & {"rate", "samplerate", "fs", "sr", "hz"} and not words(name) & others
        }
        return rates.pop() if len(rates) == 1 else 0.0

    def clock_hz(self) -> float:
        return next((value for name, value in self._scalars.items() if words(name) & {"clock", "clockbase"}), 0.0)

    def holds_clock_times(self, column: int) -> bool:
        return False

    def pieces(self, columns: Sequence[int]) -> Iterator[dict[int, Array]]:
        for start in range(0, len(self._columns[0]), _PIECE_ROWS):
            piece = {column: self._columns[column][start : start + _PIECE_ROWS] for column in columns}
            yield {
                column: np.asarray(np.abs(values) if np.iscomplexobj(values) else values, np.float64)
                for column, values in piece.items()
            }


def _load(path: Path) -> dict[str, Any]:
    from scipy.io import matlab  # slow to load, and most signals are tables

    try:
        if path.suffix.lower() == ".mat":
            _check_size(_unpacked_mat_bytes(path))
            return dict(matlab.loadmat(path, simplify_cells=True))
        loaded = np.load(path, "r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"": loaded}
        with loaded:
            _check_size(sum(member.file_size for member in loaded.zip.infolist()))
            return dict(loaded)
    except NotImplementedError:
        raise BioTuchError("it is a MATLAB 7.3 file: save it again with save(..., '-v7')") from None
    except (ValueError, TypeError, IndexError, EOFError, OSError, zipfile.BadZipFile, zlib.error, matlab.MatReadError):
        raise BioTuchError("it is damaged, or holds pickled objects: save plain arrays of numbers") from None


def _check_size(unpacked_bytes: int) -> None:
    if unpacked_bytes > _LARGEST_BYTES:
        raise BioTuchError("it unpacks to more than the limit of 4 GiB: split it, or save it as .npy or CSV")


def _unpacked_mat_bytes(path: Path) -> int:
    """From the tag, a type and a size, that begins each variable. SciPy's `whosmat` cannot see inside a struct."""
    with path.open("rb") as file:
        byte_order = _MAT_BYTE_ORDERS.get(file.read(_MAT_HEADER_BYTES)[-4:])
        if byte_order is None:  # Version 4 is never compressed, and 7.3 is refused unread.
            return path.stat().st_size
        tag, total = struct.Struct(f"{byte_order}II"), 0
        while len(head := file.read(tag.size)) == tag.size:
            kind, size = tag.unpack(head)
            end = file.tell() + size
            if kind == _MAT_COMPRESSED:
                inner_head = zlib.decompressobj().decompress(file.read(min(size, 1024)), tag.size)
                _, size = tag.unpack(inner_head.ljust(tag.size, b"\0"))
            total += size
            file.seek(end)
    return total


def _leaves(keys: tuple[str, ...], value: Any) -> Iterator[tuple[tuple[str, ...], Array]]:
    """Every vector and scalar under `value`, with the keys that lead to it. LabOne's chunks share their keys."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves((*keys, key), inner)
        return
    if isinstance(value, list):
        for inner in value:
            yield from _leaves(keys, inner)
        return
    array = np.squeeze(value)
    if array.dtype.names:
        yield from _leaves(keys, {name: array[name] for name in array.dtype.names})
    elif array.dtype.kind in "fiuc" and array.size:
        if array.ndim < 2:
            yield keys, array.ravel()
        elif array.ndim == 2 and min(array.shape) <= _MOST_COLUMNS:
            for index, column in enumerate(array.T if array.shape[0] > array.shape[1] else array):
                yield (*keys, str(index), ""), column
