"""A small depth-buffered rasteriser, for overlays, reports and the simulated camera."""

import math
from collections.abc import Callable

import numpy as np
from biotuch_core.records import Array, Camera
from numpy.typing import ArrayLike

from biotuch_body.jit import kernel
from biotuch_body.projection import project
from biotuch_body.vectors import add, cross, dot, put, row, scale, sub, unit

_NEAREST_M = 0.05
_TO_KEY_LIGHT = (-0.36, -0.48, -0.8)
_AMBIENT = 0.38
_KEY_LIGHT = 0.42
_HEAD_LIGHT = 0.25
_DISTANCE_M = 3.0
_DOWN = (0, 1, 0)
_LEVEL = np.eye(3)


def camera_looking(
    middle: Array, ahead: Array, height_m: float, size: tuple[int, int], level_from_optical: Array = _LEVEL
) -> tuple[Camera, Callable[[Array], Array]]:
    """A level camera that sees `height_m` around `middle`, and what takes points into its frame.

    `ahead` is its direction, as a unit vector in the level frame.
    """
    axes = level_from_optical.T @ np.stack([np.cross(_DOWN, ahead), _DOWN, ahead], axis=1)
    shift, focal = (0, 0, _DISTANCE_M) - middle @ axes, size[1] * _DISTANCE_M / height_m
    return Camera(*size, focal, focal, size[0] / 2, size[1] / 2), lambda points: np.asarray(points @ axes + shift)


def draw_mesh(rgb: Array, camera: Camera, vertices_camera: Array, faces: Array, colours: ArrayLike) -> Array:
    """Draw a lit mesh onto `rgb` in place, in one colour or one a vertex (0 to 255). Returns the depth, inf off it."""
    lit = _lighting(vertices_camera, vertex_normals(vertices_camera, faces))[:, None] * np.asarray(colours, float)
    depth = np.full(rgb.shape[:2], np.inf, np.float32)
    _fill(rgb, depth, project(camera, vertices_camera), vertices_camera, faces, lit)
    return depth


@kernel
def vertex_normals(vertices: Array, faces: Array) -> Array:
    normals = np.zeros((len(vertices), 3))
    for face in range(len(faces)):
        first = row(vertices, faces[face, 0])
        area = cross(sub(row(vertices, faces[face, 1]), first), sub(row(vertices, faces[face, 2]), first))
        for corner in range(3):
            put(normals, faces[face, corner], add(row(normals, faces[face, corner]), area))
    for vertex in range(len(normals)):
        put(normals, vertex, unit(row(normals, vertex)))
    return normals


@kernel
def _lighting(vertices: Array, normals: Array) -> Array:
    light = np.empty(len(vertices))
    for vertex in range(len(light)):
        normal, to_camera = row(normals, vertex), scale(unit(row(vertices, vertex)), -1.0)
        key, head = max(dot(normal, _TO_KEY_LIGHT), 0.0), max(dot(normal, to_camera), 0.0)
        light[vertex] = _AMBIENT + _KEY_LIGHT * key + _HEAD_LIGHT * head
    return light


@kernel
def _span(a: float, b: float, c: float, size: int) -> range:
    """The pixels whose centres lie between the least and the greatest of three coordinates."""
    return range(math.ceil(min(max(min(a, b, c), 0.0), size)), math.floor(max(min(max(a, b, c), size - 1), -1.0)) + 1)


@kernel
def _fill(rgb: Array, depth: Array, pixels: Array, vertices: Array, faces: Array, colours: Array) -> None:
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, ay, bx, by, cx, cy = pixels[a, 0], pixels[a, 1], pixels[b, 0], pixels[b, 1], pixels[c, 0], pixels[c, 1]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if not (area < 0 and min(vertices[a, 2], vertices[b, 2], vertices[c, 2]) > _NEAREST_M):
            continue  # It faces away, is behind the camera, or is not finite.
        for y in _span(ay, by, cy, depth.shape[0]):
            for x in _span(ax, bx, cx, depth.shape[1]):
                of_b = ((x - ax) * (cy - ay) - (y - ay) * (cx - ax)) / area
                of_c = ((bx - ax) * (y - ay) - (by - ay) * (x - ax)) / area
                of_a = 1 - of_b - of_c
                z = of_a * vertices[a, 2] + of_b * vertices[b, 2] + of_c * vertices[c, 2]
                if min(of_a, of_b, of_c) > -1e-9 and z < depth[y, x]:
                    depth[y, x] = z
                    for channel in range(3):
                        value = of_a * colours[a, channel] + of_b * colours[b, channel] + of_c * colours[c, channel]
                        rgb[y, x, channel] = min(value + 0.5, 255.0)
