"""An H.264 writer."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import Self

import av
import cv2
import numpy as np
from biotuch_core.errors import BioTuchError
from biotuch_core.records import NS_PER_S, Array, Frame

_TICK_S = Fraction(1, 90_000)
_USUAL = {"crf": "18", "preset": "veryfast"}
_HASTY = {"crf": "23", "preset": "ultrafast"}


class VideoWriter:
    """Writes frames, each at its own stamp, to an H.264 file. Use it in a `with` block."""

    def __init__(self, path: Path | str, fps: float = 30.0, is_hasty: bool = False) -> None:
        """`fps` is the nominal rate that players show. A writer that `is_hasty` makes a larger file, far sooner."""
        self._path, self._is_hasty = Path(path), is_hasty
        self._first_ns: int | None = None
        with self._explained():
            self._container = av.open(str(self._path.absolute()), "w")
            rate = Fraction(fps).limit_denominator(1001)
            self._stream = self._container.add_stream("libx264", rate, _HASTY if is_hasty else _USUAL)
        self._stream.cctx.pix_fmt = "yuv420p"
        self._stream.cctx.time_base = _TICK_S

    def write(self, frame: Frame) -> None:
        # H.264 needs even sides. Padding, unlike scaling, leaves the intrinsics true.
        height, width = frame.rgb.shape[:2]
        rgb = frame.rgb
        if height % 2 or width % 2:
            rgb = np.pad(rgb, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
        if self._first_ns is None:
            self._first_ns = frame.stamp_ns
            self._stream.cctx.height, self._stream.cctx.width = rgb.shape[:2]
        if self._is_hasty:  # OpenCV is several times as quick as FFmpeg, since it does not filter the colours.
            planes: Array = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420)
            picture = av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")
        else:
            picture = av.VideoFrame.from_ndarray(rgb, format="rgb24")
        picture.time_base = _TICK_S
        picture.pts = round(Fraction(frame.stamp_ns - self._first_ns, NS_PER_S) / _TICK_S)
        with self._explained():
            self._container.mux(self._stream.encode(picture))

    def close(self) -> None:
        with self._explained():
            if self._first_ns is not None:
                self._container.mux(self._stream.encode(None))
            self._container.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (av.FFmpegError, OSError, ValueError) as error:
            raise BioTuchError(f"cannot write video '{self._path}' ({error}): name an .mp4 in a folder") from None
