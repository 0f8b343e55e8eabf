"""Pickle, joblib, JSON, npz, npy and torch files as plain data. Nothing that a file names is imported or called."""

import codecs
import io
import json
import math
import pickle
import struct
import zipfile
import zlib
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, ClassVar

import numpy as np
from biotuch_core.errors import BioTuchError
from biotuch_core.records import Array

SUFFIXES = (".pkl", ".pickle", ".npz", ".npy", ".pt", ".pth")
LARGEST_BYTES = 2**30
_TORCH_MAGIC = 0x1950A86A20F9469CFC6C
_JOBLIB = "joblib.numpy_pickle"
_PACKED = (b"\x1f\x8b", b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")
"""How gzip and zlib begin, with which joblib compresses."""
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_PACKED_PIECE_BYTES = 2**12
"""These unpack to 4 MB at most."""
_STORAGES = {"Half": "f2", "Float": "f4", "Double": "f8", "Int": "i4", "Long": "i8", "Byte": "u1", "Bool": "?"}


class _Refused(pickle.UnpicklingError):
    pass


class _TooLarge(Exception):
    pass


def _tensor(storage: Array, offset: int, size: tuple[int, ...], stride: tuple[int, ...], *_: Any) -> Array:
    step = storage.itemsize
    return np.ndarray(size, storage.dtype, storage.data, offset * step, [along * step for along in stride])


def _scalar(dtype: np.dtype[Any], data: bytes | str) -> Any:
    return np.frombuffer(data.encode("latin1") if isinstance(data, str) else data, dtype)[0]


_NUMPY: dict[str, Any] = {
    "dtype": np.dtype,
    "ndarray": None,  # Only ever an argument of _reconstruct. Called, it could make objects out of raw bytes.
    "_reconstruct": lambda *_: np.empty(0),
    "_frombuffer": lambda data, dtype, shape, order: np.frombuffer(data, dtype).reshape(shape, order=order),
    "scalar": _scalar,
}
_ALLOWED: dict[tuple[str, str], Any] = {
    ("_codecs", "encode"): lambda text, _: codecs.latin_1_encode(text)[0],
    ("collections", "OrderedDict"): OrderedDict,
    ("collections", "defaultdict"): lambda *_: {},
    **{(module, name): None for module in ("builtins", "__builtin__") for name in ("dict", "list")},  # its arguments
    ("__builtin__", "bytes"): lambda: b"",
    ("torch._utils", "_rebuild_tensor_v2"): _tensor,
    ("torch._utils", "_rebuild_parameter"): lambda tensor, *_: tensor,
    ("torch.storage", "_load_from_bytes"): lambda data: _load_pickle(io.BytesIO(data)),
    **{("torch", f"{name}Storage"): np.dtype(code) for name, code in _STORAGES.items()},
}


def _allowed(module: str, name: str) -> Any:
    if module.partition(".")[0] == "numpy" and name in _NUMPY:
        return _NUMPY[name]
    if (module, name) not in _ALLOWED:
        raise _Refused(f"{module}.{name}")
    return _ALLOWED[module, name]


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes], storage: Callable[[np.dtype[Any], str, int], Array] | None = None) -> None:
        super().__init__(file, encoding="latin1")
        self._storage = storage

    def find_class(self, module: str, name: str) -> Any:
        return _allowed(module, name)

    def persistent_load(self, reference: Any) -> Array:
        _, dtype, key, _, count, *_ = reference
        if self._storage is None or dtype.hasobject or count * dtype.itemsize > LARGEST_BYTES:
            raise pickle.UnpicklingError("a stray reference")
        return self._storage(dtype, key, count)


class _JoblibArray:
    """What joblib pickles in an array's place. The array's bytes follow it in the file."""

    shape: tuple[int, ...]
    order: Any
    dtype: np.dtype[Any]
    numpy_array_alignment_bytes: int | None = None

    def read(self, file: IO[bytes]) -> Any:
        if self.dtype.hasobject:
            return _JoblibUnpickler(file).load()
        if self.numpy_array_alignment_bytes is not None:
            file.read(file.read(1)[0])
        data = file.read(math.prod(self.shape) * self.dtype.itemsize)
        return np.frombuffer(data, self.dtype).reshape(self.shape, order=self.order)


class _JoblibUnpickler(pickle._Unpickler):
    """joblib's own loader imports what a file names. Only Python's slower unpickler can pause for an array."""

    stack: list[Any]

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="latin1")
        self._file = file

    def find_class(self, module: str, name: str) -> Any:
        return _JoblibArray if (module, name) == (_JOBLIB, "NumpyArrayWrapper") else _allowed(module, name)

    def _load_build(self) -> None:
        if not isinstance(self.stack[-2], _JoblibArray | np.dtype | np.ndarray | dict):
            raise pickle.UnpicklingError("a stray state")
        super().load_build()  # type: ignore[misc]
        if isinstance(self.stack[-1], _JoblibArray):
            self.stack[-1] = _JoblibArray.read(self.stack[-1], self._file)

    dispatch: ClassVar[dict[int, Any]] = {**pickle._Unpickler.dispatch, pickle.BUILD[0]: _load_build}


def load_data(path: Path) -> Any:
    """Dictionaries, lists, numbers, strings and NumPy arrays. Torch tensors become arrays; an npz, a dictionary."""
    size = path.stat().st_size
    try:
        if size > LARGEST_BYTES:
            raise _TooLarge
        return _load(path)
    except _TooLarge:
        raise BioTuchError(
            f"'{path}' is past the limit of 1 GiB, unpacked, for a file of estimates: split it"
        ) from None
    except _Refused as error:
        raise BioTuchError(f"'{path}' would run code ({error}) and is refused: save plain arrays instead") from None
    except PermissionError:
        raise
    except Exception as error:  # A damaged pickle can raise anything.
        cause = str(error) or type(error).__name__
        raise BioTuchError(f"'{path}' is damaged ({cause}): write it again, or remove it") from None


def rows_in_npz(path: Path, key: str) -> int:
    """The length of one array, from its header alone. 0 if that cannot be read, which `load_data` will explain."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open(f"{key}.npy") as file:
            return int(_npy_header(file)[0][0])
    except Exception:
        return 0


def _load(path: Path) -> Any:
    with path.open("rb") as file:
        if file.read(2) == b"PK":
            return _load_zip(zipfile.ZipFile(file))
    data = path.read_bytes()
    if path.suffix.lower() == ".json":
        return json.loads(data)
    if path.suffix.lower() == ".npy":
        return _load_npy(io.BytesIO(data))
    if data.startswith(_PACKED):
        data = zlib.decompress(data, _GZIP_OR_ZLIB, _unpacked_size(data))
    return _JoblibUnpickler(io.BytesIO(data)).load() if _JOBLIB.encode() in data else _load_pickle(io.BytesIO(data))


def _unpacked_size(packed: bytes) -> int:
    """No header states it, so the data is unpacked once without being kept."""
    unpacker, size = zlib.decompressobj(_GZIP_OR_ZLIB), 0
    for start in range(0, len(packed), _PACKED_PIECE_BYTES):
        size += len(unpacker.decompress(packed[start : start + _PACKED_PIECE_BYTES]))
        if size > LARGEST_BYTES:
            raise _TooLarge
    return size


def _load_pickle(file: IO[bytes]) -> Any:
    """A plain pickle, or torch's older format: three pickles of preamble, the data, its storages' keys, their bytes."""
    first = _Unpickler(file).load()
    if not (isinstance(first, int) and first == _TORCH_MAGIC):
        return first
    storages: dict[str, Array] = {}

    def storage(dtype: np.dtype[Any], key: str, count: int) -> Array:
        return storages.setdefault(key, np.zeros(count, dtype))

    _, _, data, keys = (_Unpickler(file, storage).load() for _ in range(4))
    for key in keys:
        (count,) = struct.unpack("<q", file.read(8))
        storages[key][:] = np.frombuffer(file.read(count * storages[key].itemsize), storages[key].dtype)
    return data


def _load_zip(archive: zipfile.ZipFile) -> Any:
    if sum(member.file_size for member in archive.infolist()) > LARGEST_BYTES:
        raise _TooLarge
    if torch_data := next((name for name in archive.namelist() if name.endswith("/data.pkl")), None):

        def storage(dtype: np.dtype[Any], key: str, _: int) -> Array:
            return np.frombuffer(archive.read(f"{torch_data.removesuffix('.pkl')}/{key}"), dtype)

        return _Unpickler(archive.open(torch_data), storage).load()
    return {name.removesuffix(".npy"): _load_npy(io.BytesIO(archive.read(name))) for name in archive.namelist()}


def _npy_header(file: IO[bytes]) -> Any:
    """Shape, whether it is in Fortran's order, and type."""
    npy: Any = np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    return read_header(file)


def _load_npy(file: io.BytesIO) -> Any:
    shape, is_fortran, dtype = _npy_header(file)
    if dtype.hasobject:
        return _Unpickler(file).load().tolist()
    return np.frombuffer(file.read(), dtype).reshape(shape, order="F" if is_fortran else "C")
