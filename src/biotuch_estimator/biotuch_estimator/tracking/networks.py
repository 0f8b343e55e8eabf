"""MediaPipe's networks, run directly under LiteRT on one thread. `runtime/networks` installs their files."""

import importlib.resources
import importlib.util
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from biotuch_core.errors import BioTuchError
from biotuch_core.records import Array

_REMEDY = "in the checkout, run: pip install ai-edge-litert ./runtime/networks"


@dataclass(frozen=True, slots=True)
class Crop:
    """A turned square of the image."""

    centre_px: Array
    side_px: float
    up: Array
    """(2,) the unit vector in the image that points up in the crop."""

    @classmethod
    def along(cls, centre_px: Array, side_px: float, direction: Array) -> "Crop":
        """The square about `centre_px` that has `direction` up."""
        angle = np.arctan2(direction[1], direction[0])
        return cls(centre_px, max(float(side_px), 1.0), np.array([np.cos(angle), np.sin(angle)]))

    @classmethod
    def around(cls, points_px: Array, direction: Array, margin: float) -> "Crop":
        """The box of `points_px` (N,2) with `direction` up, made square and `margin` times as large."""
        axes = cls.along(points_px[0], 1.0, direction).axes
        turned = points_px @ axes.T
        low, high = turned.min(axis=0), turned.max(axis=0)
        centre_px = (low + high) / 2 @ axes
        return cls.along(centre_px, margin * (high - low).max(), direction)

    @property
    def axes(self) -> Array:
        """(2,2) the crop's x and y axes in the image, as rows."""
        return np.array([[-self.up[1], self.up[0]], -self.up])

    def shifted(self, by_px: Array) -> "Crop":
        return Crop(self.centre_px + by_px, self.side_px, self.up)

    def to_image(self, unit_points: Array) -> Array:
        """Points (...,2) that run from 0 to 1 across the crop, in the image's pixels."""
        return np.asarray(self.centre_px + (unit_points - 0.5) @ self.axes * self.side_px)

    def from_image(self, points_px: Array) -> Array:
        """The inverse of `to_image`."""
        return np.asarray((points_px - self.centre_px) @ self.axes.T / self.side_px + 0.5)

    def cut(self, rgb: Array, size: int) -> Array:
        """The crop's pixels, as an image of `size` by `size`."""
        scaled = self.axes.T * self.side_px / size
        # The networks' coordinates put a pixel's centre at a half; OpenCV's put it at a whole number.
        image_from_crop = np.column_stack([scaled, self.to_image(np.full(2, 0.5 / size))])
        return cv2.warpAffine(rgb, image_from_crop, (size, size), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def _read_network(name: str) -> bytes:
    if not all(importlib.util.find_spec(package) for package in ("ai_edge_litert", "biotuch_networks")):
        if sys.version_info >= (3, 15):
            raise BioTuchError(
                "estimating from images needs Python 3.14 or older, since LiteRT has no build for "
                f"{sys.version_info[0]}.{sys.version_info[1]}: use that, or bring another estimator's results"
            )
        raise BioTuchError(f"estimating from images needs MediaPipe's networks and LiteRT; {_REMEDY}")
    return (importlib.resources.files("biotuch_networks") / f"{name}.tflite").read_bytes()


def _needed(operators: list[Any], tensors: Sequence[int]) -> list[Any]:
    """Those of `operators` that it takes to compute `tensors`."""
    needed, kept = set(tensors), []
    for operator in reversed(operators):
        if needed.intersection(operator.outputs):
            needed.update(operator.inputs)
            kept.append(operator)
    return kept[::-1]


@cache
def _split(content: bytes, late_output: int) -> tuple[bytes, bytes]:
    """The network as two: one for all its other outputs, and one that goes on from there to `late_output`.

    The first's outputs end with the second's inputs.
    """
    import flatbuffers
    from ai_edge_litert.schema_py_generated import ModelT

    model = ModelT.InitFromPackedBuf(content)
    model.signatureDefs = []
    graph = model.subgraphs[0]
    outputs = list(graph.outputs)
    late = [outputs.pop(late_output)]
    first = _needed(graph.operators, outputs)
    second = [operator for operator in _needed(graph.operators, late) if operator not in first]
    made = {tensor for operator in first for tensor in operator.outputs}
    handed_on = sorted(made & {tensor for operator in second for tensor in operator.inputs})

    def packed(operators: list[Any], inputs: Sequence[int], outputs: Sequence[int]) -> bytes:
        graph.operators, graph.inputs, graph.outputs = operators, inputs, outputs
        builder = flatbuffers.Builder(len(content))
        builder.Finish(model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    return packed(first, graph.inputs, [*outputs, *handed_on]), packed(second, handed_on, late)


@contextmanager
def _silenced() -> Iterator[None]:
    """LiteRT announces its delegate on standard error, from C++, and has no setting to stop that."""
    standard_error = 2
    saved = os.dup(standard_error)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), standard_error)
            yield
    finally:
        os.dup2(saved, standard_error)
        os.close(saved)


def _interpreter(content: bytes) -> Any:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_content=content, num_threads=1)
    with _silenced():
        interpreter.allocate_tensors()
    return interpreter


class Network:
    """One network that takes a square RGB crop."""

    def __init__(self, name: str, late_output: int | None = None, black: float = 0.0) -> None:
        """`late_output` is computed only by `finish`. The network wants pixels from `black` to 1."""
        content = _read_network(name)
        self._late_inputs = []
        if late_output is not None:
            content, late_content = _split(content, late_output)
            self._late = _interpreter(late_content)
            self._late_inputs = [source["index"] for source in self._late.get_input_details()]
        self._interpreter = _interpreter(content)
        (source,) = self._interpreter.get_input_details()
        self.size = int(source["shape"][1])
        self._input = self._interpreter.tensor(source["index"])
        """Gives a view of the interpreter's own input buffer, which every call overwrites. No view may be kept."""
        outputs = [output["index"] for output in self._interpreter.get_output_details()]
        self._outputs = outputs[: len(outputs) - len(self._late_inputs)]
        self._black = black

    def __call__(self, rgb: Array, crop: Crop) -> list[Array]:
        """The network's outputs for a crop. They are copies, which the caller may keep or change."""
        np.multiply(crop.cut(rgb, self.size), np.float32((1 - self._black) / 255), out=self._input()[0])
        if self._black:
            self._input()[0] += self._black
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index)[0] for index in self._outputs]

    def finish(self) -> Array:
        """The late output for the last call's crop."""
        for index in self._late_inputs:
            self._late.set_tensor(index, self._interpreter.tensor(index)())
        self._late.invoke()
        (output,) = self._late.get_output_details()
        return np.asarray(self._late.get_tensor(output["index"])[0])

    def landmarks_px(self, raw: Array, crop: Crop) -> Array:
        """Raw landmarks (N,3+) as image x, y and relative depth, all in the image's pixels."""
        across_px = crop.to_image(raw[:, :2] / self.size)
        depth_px = raw[:, 2] * crop.side_px / self.size
        return np.column_stack([across_px, depth_px])


def sigmoid(logits: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))
