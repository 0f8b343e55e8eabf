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
_FAR_PX = 1e9
_SEAM_PX = 1e-6
"""Triangles overlap by this much, so that rounding leaves no hole between them."""
_TO_KEY_LIGHT = (-0.36, -0.48, -0.8)
_AMBIENT = 0.38
_KEY_LIGHT = 0.42
_HEAD_LIGHT = 0.25
_DISTANCE_M = 3.0
_LEVEL = np.eye(3)


def camera_looking(
    middle: Array, ahead: Array, height_m: float, size: tuple[int, int], level_from_optical: Array = _LEVEL
) -> tuple[Camera, Callable[[Array], Array]]:
    """A level camera that sees `height_m` around `middle`, and what takes points into its frame.

    `ahead` is its direction, as a horizontal unit vector in the level frame.
    """
    axes = np.array([(ahead[2], 0, -ahead[0]), (0, 1, 0), ahead]) @ level_from_optical
    shift, focal = (0, 0, _DISTANCE_M) - axes @ middle, size[1] * _DISTANCE_M / height_m
    return Camera(*size, focal, focal, size[0] / 2, size[1] / 2), lambda points: _moved(points, axes, shift)


def draw_mesh(rgb: Array, camera: Camera, vertices_camera: Array, faces: Array, colours: ArrayLike) -> Array:
    """Draw a lit mesh onto `rgb` in place, in one colour or one a vertex (0 to 255). Returns the depth, inf off it."""
    normals = vertex_normals(vertices_camera, faces)
    lit = _lit(vertices_camera, normals, np.ascontiguousarray(colours, float).reshape(-1, 3))
    depth = np.full(rgb.shape[:2], np.inf, np.float32)
    if camera.fisheye or any(camera.distortion):
        pixels = project(camera, vertices_camera)
    else:
        pixels = _through_pinhole(vertices_camera, *map(float, (camera.fx, camera.fy, camera.cx, camera.cy)))
    _fill(rgb, depth, pixels, vertices_camera, faces, lit)
    return depth


@kernel
def _moved(points: Array, axes: Array, shift: Array) -> Array:
    moved = np.empty((len(points), 3))
    for index in range(len(points)):
        for axis in range(3):
            moved[index, axis] = dot(row(points, index), row(axes, axis)) + shift[axis]
    return moved


@kernel
def _through_pinhole(points: Array, fx: float, fy: float, cx: float, cy: float) -> Array:
    """As `project`, and many times as quick on a whole mesh."""
    pixels = np.empty((len(points), 2))
    for index in range(len(points)):
        x, y, z = row(points, index)
        pixels[index, 0], pixels[index, 1] = fx * x / z + cx, fy * y / z + cy
    return pixels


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
def _lit(vertices: Array, normals: Array, colours: Array) -> Array:
    """(V, 3). `colours` has one row, or one for each vertex."""
    lit = np.empty((len(vertices), 3))
    for vertex in range(len(lit)):
        normal, to_camera = row(normals, vertex), scale(unit(row(vertices, vertex)), -1.0)
        key, head = max(dot(normal, _TO_KEY_LIGHT), 0.0), max(dot(normal, to_camera), 0.0)
        colour = row(colours, min(vertex, len(colours) - 1))
        put(lit, vertex, scale(colour, _AMBIENT + _KEY_LIGHT * key + _HEAD_LIGHT * head))
    return lit


@kernel
def _span(low: float, high: float, size: int) -> tuple[int, int]:
    """The start and stop of the pixels whose centres lie between two coordinates, whatever those are."""
    return max(math.ceil(min(max(low, 0.0), size)), 0), min(math.floor(max(min(high, size), -1.0)) + 1, size)


@kernel
def _narrowed(low: float, high: float, share: float, per_step: float) -> tuple[float, float]:
    """The steps from `low` to `high` at which a corner's `share`, which changes by `per_step`, is not negative."""
    edge = share * (-1 / per_step)  # The division is the same for every row, so the compiler does it once.
    return max(low, edge if per_step > 0 else -_FAR_PX), min(high, edge if per_step < 0 else _FAR_PX)


@kernel
def _fill(rgb: Array, depth: Array, pixels: Array, vertices: Array, faces: Array, colours: Array) -> None:
    """Indices are unsigned, which spares each the check for a negative one."""
    height, width = depth.shape
    for face in range(len(faces)):
        a, b, c = np.uint64(faces[face, 0]), np.uint64(faces[face, 1]), np.uint64(faces[face, 2])
        ax, ay, bx, by, cx, cy = pixels[a, 0], pixels[a, 1], pixels[b, 0], pixels[b, 1], pixels[c, 0], pixels[c, 1]
        az, bz, cz = vertices[a, 2], vertices[b, 2], vertices[c, 2]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        left, right = _span(min(ax, bx, cx), max(ax, bx, cx), width)
        top, bottom = _span(min(ay, by, cy), max(ay, by, cy), height)
        if not ((area < 0) & (min(az, bz, cz) > _NEAREST_M) & (left < right) & (top < bottom)):
            continue  # It faces away, is behind the camera, is not finite, or covers no pixel's centre.
        b_per_x, b_per_y = (cy - ay) / area, (ax - cx) / area
        c_per_x, c_per_y = (ay - by) / area, (bx - ax) / area
        for y in range(top, bottom):
            b_at_ax, c_at_ax = (y - ay) * b_per_y, (y - ay) * c_per_y
            low, high = _narrowed(left - ax, right - 1 - ax, b_at_ax, b_per_x)
            low, high = _narrowed(low, high, c_at_ax, c_per_x)
            low, high = _narrowed(low, high, 1 - b_at_ax - c_at_ax, -b_per_x - c_per_x)
            start, stop = _span(ax + low - _SEAM_PX, ax + high + _SEAM_PX, width)
            for x in range(start, stop):
                of_b, of_c = b_at_ax + (x - ax) * b_per_x, c_at_ax + (x - ax) * c_per_x
                of_a = 1 - of_b - of_c
                z, down, across = of_a * az + of_b * bz + of_c * cz, np.uint64(y), np.uint64(x)
                if z < depth[down, across]:
                    depth[down, across] = z
                    for channel in range(3):
                        value = of_a * colours[a, channel] + of_b * colours[b, channel] + of_c * colours[c, channel]
                        rgb[down, across, channel] = min(value + 0.5, 255.0)
