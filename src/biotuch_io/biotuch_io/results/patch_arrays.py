"""The contact patches of all frames as flat arrays, which a file can hold without pickle.

`patch_spans` gives each frame's start and stop among the patches, and `patch_vertex_spans` each patch's among
`patch_vertices`. So frames can be picked or reordered by indexing `patch_spans` alone, like any other row.
"""

from array import array
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from biotuch_core.records import HANDS, REGIONS, TOUCHING_PARTS, Array, ContactPatch


class PatchArrays(NamedTuple):
    """Each field is a key of poses.npz."""

    patch_spans: Array
    """(T, 2)."""
    patch_names: Array
    """(P, 3): side, part and region."""
    patch_vertex_spans: Array
    """(P, 2)."""
    patch_vertices: Array
    """(N,) int32."""

    def in_row(self, row: int) -> list[ContactPatch]:
        patches = []
        for patch in range(*self.patch_spans[row]):
            side, part, region = self.patch_names[patch].tolist()
            start, stop = self.patch_vertex_spans[patch]
            patches.append(ContactPatch(side, part, region, self.patch_vertices[start:stop].copy()))
        return patches

    def picked(self, spans: Array) -> "PatchArrays":
        """For frames that have these (N, 2) spans among the patches, and without the patches that none of them has."""
        patches, patch_spans = _gathered(spans)
        places, vertex_spans = _gathered(self.patch_vertex_spans[patches])
        return PatchArrays(patch_spans, self.patch_names[patches], vertex_spans, self.patch_vertices[places])

    def with_rows(self, rows: slice, other: "PatchArrays") -> "PatchArrays":
        """With the frames of `other` in place of these rows."""
        both = joined_patches([self, other])
        spans, others_spans = np.split(both.patch_spans, [len(self.patch_spans)])
        spans[rows] = others_spans
        return both.picked(spans)

    def is_sound(self, frame_count: int) -> bool:
        """Whether the arrays fit together, so that `in_row` can read each of so many frames."""
        names, vertices = self.patch_names, self.patch_vertices
        if names.shape[1:] != (3,) or vertices.ndim != 1 or vertices.dtype.kind not in "iu":
            return False
        choices = (HANDS, TOUCHING_PARTS, REGIONS)
        return bool(
            all(np.isin(column, known).all() for column, known in zip(names.T, choices, strict=True))
            and _are_spans(self.patch_spans, frame_count, len(names))
            and _are_spans(self.patch_vertex_spans, len(names), len(vertices))
            and (vertices >= 0).all()
        )


class PatchCollector:
    """Takes the patches of one frame after another."""

    def __init__(self) -> None:
        self._frame_edges = array("q", [0])
        self._patch_edges = array("q", [0])
        self._names: list[tuple[str, str, str]] = []
        self._vertices = bytearray()

    def add_frame(self, patches: Iterable[ContactPatch]) -> None:
        for patch in patches:
            self._names.append((patch.side, patch.part, patch.region))
            self._vertices += np.asarray(patch.vertices, np.int32).tobytes()
            self._patch_edges.append(self._patch_edges[-1] + len(patch.vertices))
        self._frame_edges.append(len(self._names))

    def finish(self) -> PatchArrays:
        return PatchArrays(
            patch_spans=_spans(np.array(self._frame_edges)),
            patch_names=np.array(self._names, str).reshape(-1, 3),
            patch_vertex_spans=_spans(np.array(self._patch_edges)),
            patch_vertices=np.frombuffer(self._vertices, np.int32),
        )


def joined_patches(parts: Sequence[PatchArrays]) -> PatchArrays:
    """The frames of one part after another's."""
    patch_starts = np.cumsum([0, *(len(part.patch_names) for part in parts[:-1])])
    vertex_starts = np.cumsum([0, *(len(part.patch_vertices) for part in parts[:-1])])
    return PatchArrays(
        np.concatenate([part.patch_spans + start for part, start in zip(parts, patch_starts, strict=True)]),
        np.concatenate([part.patch_names for part in parts]),
        np.concatenate([part.patch_vertex_spans + start for part, start in zip(parts, vertex_starts, strict=True)]),
        np.concatenate([part.patch_vertices for part in parts]),
    )


def _spans(edges: Array) -> Array:
    return np.column_stack([edges[:-1], edges[1:]])


def _gathered(spans: Array) -> tuple[Array, Array]:
    """Every index that these spans cover, in their order, and where each span lies among those."""
    counts = spans[:, 1] - spans[:, 0]
    edges = np.append(0, np.cumsum(counts))
    return np.arange(edges[-1]) + np.repeat(spans[:, 0] - edges[:-1], counts), _spans(edges)


def _are_spans(spans: Array, count: int, total: int) -> bool:
    """Whether there are `count` of them, and each lies within `total` items."""
    if spans.shape != (count, 2) or spans.dtype.kind not in "iu":
        return False
    starts, stops = spans.T
    return bool(((starts >= 0) & (starts <= stops) & (stops <= total)).all())
