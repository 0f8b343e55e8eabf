"""The solver's residuals. Each ties a point p that rides on a joint to an anchor a, which may ride on another.

    PLANE    r = weight * (direction . (p - a) - distance)
    BARRIER  r = weight * min(0, direction . (p - a) - distance)
    IMAGE    r = weight * direction . p / p_z

A term costs r^2, or c^2 log(1 + r^2 / c^2) where its `robust` scale c is above zero. Directions are fixed in the
camera's frame.
"""

import math

import numpy as np
from biotuch_core.records import Array
from numpy.typing import ArrayLike

from biotuch_body.jit import kernel
from biotuch_body.model.kinematics import Chain, place
from biotuch_body.vectors import Vector, dot, row, scale, sub, vector

PLANE, BARRIER, IMAGE = range(3)
CAMERA = -1
"""The `anchor_joint` of an anchor that is fixed in the camera's frame."""
Rider = tuple[int, Vector]
"""A joint, and a place in its frame."""
ORIGIN = 0.0, 0.0, 0.0
_NEAREST_M = 0.05
"""An IMAGE term takes its point to be at least this deep, so that it stays finite behind the camera."""

TERM = np.dtype(
    [
        *((name, np.int64) for name in ("kind", "joint", "anchor_joint")),
        *((name, np.float64, 3) for name in ("offset", "anchor", "direction")),
        *((name, np.float64) for name in ("distance", "weight", "robust")),
    ],
    align=True,
)


def plane_terms(
    joints: ArrayLike,
    offsets: ArrayLike,
    anchors: ArrayLike,
    directions: ArrayLike,
    weights: ArrayLike,
    *,
    anchor_joints: ArrayLike = CAMERA,
    distances: ArrayLike = 0.0,
    robust: ArrayLike = 0.0,
    kind: int = PLANE,
) -> Array:
    """One term for each of `directions` (..., 3); the other arguments broadcast to it. Weights are per metre."""
    terms = np.empty(np.shape(directions)[:-1], TERM)
    terms["kind"] = kind
    terms["joint"] = joints
    terms["anchor_joint"] = anchor_joints
    terms["offset"] = offsets
    terms["anchor"] = anchors
    terms["direction"] = directions
    terms["distance"] = distances
    terms["weight"] = weights
    terms["robust"] = robust
    return terms.ravel()


@kernel
def image_terms(joints: Array, offsets: Array, rays: Array, weights: Array, robust: float) -> Array:
    """Two terms a point, which project it onto `rays` (N, 2), its seen (x/z, y/z).

    Weights are focal length / sigma. A point whose weight is zero gets no terms.
    """
    terms = np.empty(2 * len(rays), TERM)
    count = 0
    for index in range(len(rays)):
        if weights[index] != 0:
            point = joints[index], row(offsets, index)
            for direction in ((1.0, 0.0, -rays[index, 0]), (0.0, 1.0, -rays[index, 1])):
                put_term(terms, count, IMAGE, point, (CAMERA, ORIGIN), direction, 0.0, weights[index], robust)
                count += 1
    return terms[:count]


def join(*groups: Array) -> Array:
    """Concatenate terms, several times as fast as `np.concatenate` does for records."""
    return np.frombuffer(bytearray().join([group.tobytes() for group in groups]), TERM)


@kernel
def put_term(
    terms: Array,
    index: int,
    kind: int,
    point: Rider,
    anchor: Rider,
    direction: Vector,
    distance: float,
    weight: float,
    robust: float,
) -> None:
    """Fill in `terms[index]`. It is for kernels, which make the terms of every frame several times as fast."""
    term = terms[index]
    term.kind = kind
    term.joint = point[0]
    term.anchor_joint = anchor[0]
    for axis in range(3):
        term.offset[axis] = point[1][axis]
        term.anchor[axis] = anchor[1][axis]
        term.direction[axis] = direction[axis]
    term.distance = distance
    term.weight = weight
    term.robust = robust


@kernel
def residual(terms: Array, index: int, chain: Chain) -> tuple[float, Vector, Vector, Vector]:
    """One term's residual r, its slope dr/dp (which is -dr/da), its point p and its anchor a."""
    term = terms[index]
    point = place(chain, term.joint, vector(term.offset))
    anchor = vector(term.anchor)
    direction = vector(term.direction)
    if term.kind == IMAGE:
        depth = max(point[2], _NEAREST_M)
        error = dot(direction, point) / depth
        slope = scale(sub(direction, (0.0, 0.0, error)), term.weight / depth)
        return term.weight * error, slope, point, anchor
    if term.anchor_joint != CAMERA:
        anchor = place(chain, term.anchor_joint, anchor)
    error = dot(direction, sub(point, anchor)) - term.distance
    weight = 0.0 if term.kind == BARRIER and error > 0 else term.weight
    return weight * error, scale(direction, weight), point, anchor


@kernel
def loss(error: float, robust: float) -> tuple[float, float]:
    """What a residual costs, and the weight that its row gets in the normal equations."""
    if robust <= 0:
        return error * error, 1.0
    excess = 1 + (error / robust) ** 2
    return robust * robust * math.log(excess), 1 / excess
