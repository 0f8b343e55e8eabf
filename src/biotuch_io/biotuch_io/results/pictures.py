"""A result's frames as pictures: over the camera's image, and from the side.

A view is a `Camera`: the result's own, zoomed and shifted. Sizes are (width, height).
"""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.horizon import horizon_of
from biotuch_body.model.joints import ELBOWS, FINGER_JOINTS, JOINT, ROOT, WRISTS
from biotuch_body.projection import project
from biotuch_body.render.overlay import SEE_THROUGH, draw_overlay
from biotuch_body.render.raster import camera_looking, draw_mesh, vertex_normals
from biotuch_core.colours import AFTER, BEFORE, TOUCH
from biotuch_core.records import NS_PER_S, TOUCHING_PARTS, Array, Body, Camera, Frame
from scipy.spatial.transform import Rotation

from biotuch_io.results.result import Result

Size = tuple[int, int]
PAPER = (244, 245, 248)
_SAME_FRAME = 0.4
"""Stamps within this share of the usual step are one frame's. They differ where a camera's clock was mended."""
_ALIASING_SCALE = 0.5
_NO_POINTS = np.zeros((0, 3))
_LOWER_ARMS = np.column_stack([ELBOWS, WRISTS, FINGER_JOINTS])


@dataclass(frozen=True)
class Framing:
    upper_body_m: float = 1.1
    """The height that a zoomed view or a side view shows."""
    close_up_m: float = 0.5
    """The least that a close-up shows."""
    around_touch_m: float = 0.2
    """A close-up shows at least this much on each side of every touch."""
    nearest_m: float = 0.1
    """A body that is nearer is framed as if it were at this distance."""
    in_front_m: float = 0.1
    """A side view is centred this far in front of the chest, where hands usually are."""
    steadying_s: float = 0.5
    """The width (sigma) over which the zoom's path is smoothed."""
    frontal_pull: float = 0.35
    """Touched skin is seen against its mean normal, plus this much of the camera's own direction."""
    levelling_frames: int = 100
    """How many frames tell which way is up."""


FRAMING = Framing()


def images_for(result: Result, frames: Iterable[Frame], rows: slice = slice(None)) -> Iterator[Array | None]:
    """The image of each of the result's rows, where `frames` has one."""
    remaining, frame = iter(frames), None
    same_ns = _SAME_FRAME * NS_PER_S / result.fps
    for stamp_ns in result.stamps_ns[rows].tolist():
        while frame is None or frame.stamp_ns < stamp_ns - same_ns:
            if (following := next(remaining, None)) is None:
                break
            frame = following
        yield frame.rgb if frame and abs(frame.stamp_ns - stamp_ns) <= same_ns else None


class Painter:
    """Draws a result's rows, before or `after` refinement."""

    def __init__(self, result: Result, model: BodyModel) -> None:
        self._result, self._model, self._camera = result, model, result.camera

    def of_corrected(self, result: Result) -> Self:
        """For the same take under other labels. What it knows of the estimates still holds."""
        painter = copy.copy(self)
        painter._result = result
        return painter

    def zoomed(self, row: int, size: Size) -> Camera:
        """A view that follows the upper body."""
        return self._view_of(self._steady_chests[row], FRAMING.upper_body_m, size)

    def close_up(self, row: int, size: Size) -> Camera:
        """A view of the row's touches, or else of the upper body."""
        return self._view_of(*self._around_touches(row), size)

    def photo(self, rgb: Array | None, view: Camera) -> Array:
        """The camera's image, or blank paper, in a view."""
        camera, picture = self._camera, _blank((view.width, view.height))
        if rgb is not None:
            scale = view.fx / camera.fx
            shift = np.array([view.cx - scale * camera.cx, view.cy - scale * camera.cy])
            _paste(picture, rgb, scale * np.divide((camera.width, camera.height), rgb.shape[1::-1]), shift)
        return picture

    def vertices(self, row: int, after: bool = True) -> Array | None:
        body = self._body(row, after)
        return None if body is None else self._model.vertices(body)

    def overlay(self, row: int, photo: Array, view: Camera, vertices: Array | None, has_image: bool = True) -> Array:
        """Draws the refined `vertices` on a photo, in place. Over an image they are see-through."""
        if vertices is not None:
            opacity = SEE_THROUGH if has_image else 1.0
            draw_overlay(photo, view, vertices, self._model.faces, self._points(row), AFTER, opacity)
        return photo

    def side_view(
        self, row: int, size: Size, vertices: Array | None, after: bool, from_right: bool, close_up: bool = False
    ) -> Array:
        """The upper body or the touch, from a quarter turn to the image's right or left."""
        picture, body = _blank(size), self._body(row, after)
        if body is None or vertices is None:
            return picture
        middle, height_m = self._chest(body) - (0, 0, FRAMING.in_front_m), FRAMING.upper_body_m
        if close_up:
            centre, height_m = self._around_touches(row)
            middle = centre + self._chest(body) - self._chest(self._result.body(row))
        ahead = np.array([-1.0 if from_right else 1.0, 0, 0])
        camera, seen = camera_looking(middle, ahead, height_m, size, self.level_from_optical)
        points = seen(self._points(row)) if after and not close_up else _NO_POINTS
        draw_overlay(picture, camera, seen(vertices), self._model.faces, points, AFTER if after else BEFORE)
        return picture

    def uncovered(self, row: int, size: Size, vertices: Array) -> Array | None:
        """The skin that is touched, marked, without the hands and forearms that hide it. None if there is no patch."""
        if not (self._result.is_labelled and (labels := self._result.vertex_labels(row, self._model)).any()):
            return None
        is_shown = self._without_cover(row)
        normals = vertex_normals(vertices, self._model.faces)[labels & is_shown]
        ahead = (0, 0, FRAMING.frontal_pull) - normals.sum(0) * (1, 0, 1) / max(len(normals), 1)
        ahead /= max(np.linalg.norm(ahead), 1e-9)
        middle, height_m = self._around_touches(row)
        camera, seen = camera_looking(middle, ahead, height_m, size, self.level_from_optical)
        picture, faces = _blank(size), self._model.faces
        colours = np.where(labels[:, None], TOUCH, AFTER)
        draw_mesh(picture, camera, seen(vertices), faces[is_shown[faces].all(1)], colours)
        return picture

    def touching_side(self, rows: Iterable[int]) -> bool:
        """Whether the hands that touch in these rows mostly belong to shoulders on the image's right."""
        lean = 0.0
        for row in rows:
            if (touching := self._result.touched[row] != "").any():
                joints = self._model.chain(self._result.body(row)).joints
                lean += (joints[WRISTS[touching], 0] - joints[JOINT["neck"], 0]).sum()
        return lean > 0

    @cached_property
    def level_from_optical(self) -> Array:
        """The turn that stands the person upright, if the camera looked down."""
        rows = np.flatnonzero(self._result.has_body)
        bodies = [self._result.estimate(row) for row in rows[:: len(rows) // FRAMING.levelling_frames + 1]]
        return horizon_of(self._model, bodies).level_from_optical

    @cached_property
    def _steady_chests(self) -> Array:
        """(T, 3). They are the estimate's, so that a correction does not move the view."""
        result, known = self._result, np.flatnonzero(self._result.has_body)
        has_estimates = result.estimate_poses.size
        poses, trans = (result.estimate_poses, result.estimate_trans) if has_estimates else (result.poses, result.trans)
        rest = self._model.bind_joints(result.betas)
        turns = Rotation.from_rotvec(poses[known, :3].astype(float))
        chests = trans[known] + rest[ROOT] + turns.apply(_chest_among(rest) - rest[ROOT])
        filled = np.column_stack([np.interp(result.time_s, result.time_s[known], along) for along in chests.T])
        return cv2.GaussianBlur(
            filled, (1, 0), 1, sigmaY=FRAMING.steadying_s * result.fps, borderType=cv2.BORDER_REPLICATE
        )

    def _without_cover(self, row: int) -> Array:
        """(V,) bool: all the vertices but those that would hide the touched skin."""
        touched, owners = self._result.touched[row], self._model.owners
        if not np.isin(touched, TOUCHING_PARTS).all():
            return ~np.isin(owners, _LOWER_ARMS[touched != ""])
        depths_m = self._model.chain(self._result.body(row)).joints[:, 2]
        nearer, further = depths_m[WRISTS].argsort()  # Each lies on the other, so only one goes.
        is_behind_body = depths_m[WRISTS[further]] > depths_m[ROOT]
        return np.isin(owners, _LOWER_ARMS[further]) if is_behind_body else ~np.isin(owners, _LOWER_ARMS[nearer])

    def _around_touches(self, row: int) -> tuple[Array, float]:
        """The middle and the height of a close-up."""
        if not len(points := self._points(row)):
            return self._steady_chests[row], FRAMING.upper_body_m
        height_m = np.ptp(points, axis=0).max() + 2 * FRAMING.around_touch_m
        return points.mean(0), max(float(height_m), FRAMING.close_up_m)

    def _view_of(self, middle: Array, height_m: float, size: Size) -> Camera:
        """It stays within the image, as far as it can."""
        camera = self._camera
        whole = np.array([camera.width, camera.height])
        scale = max(size[1] * max(middle[2], FRAMING.nearest_m) / (height_m * camera.fy), min(size / whole))
        half = np.minimum(np.divide(size, 2 * scale), whole / 2)
        centre = project(camera, middle[None])[0].clip(half, whole - half)
        cx, cy = scale * (np.array([camera.cx, camera.cy]) - centre) + np.divide(size, 2)
        return replace(camera, width=size[0], height=size[1], fx=camera.fx * scale, fy=camera.fy * scale, cx=cx, cy=cy)

    def _body(self, row: int, after: bool) -> Body | None:
        return (self._result.body if after else self._result.estimate)(row) if self._result.has_body[row] else None

    def _chest(self, body: Body) -> Array:
        return _chest_among(self._model.chain(body).joints)

    def _points(self, row: int) -> Array:
        if not self._result.touch_point.size:
            return _NO_POINTS
        return np.asarray(self._result.touch_point[row, self._result.touched[row] != ""], float)


def encoded(rgb: Array, quality: int) -> bytes:
    """As a JPEG."""
    _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), (cv2.IMWRITE_JPEG_QUALITY, quality))
    return jpeg.tobytes()


def _paste(picture: Array, rgb: Array, scales: Array, shift: Array) -> None:
    """Puts each of the image's pixels at `scales` times its place, plus `shift`, to within half a pixel.

    Only the part that shows is resized, which is several times as quick as a warp, and does not alias.
    """
    size = np.array(picture.shape[1::-1])
    low = np.floor(-shift / scales - 1).clip(0, rgb.shape[1::-1]).astype(int)
    high = np.ceil((size - shift) / scales + 1).clip(0, rgb.shape[1::-1]).astype(int)
    if ((high - low) * scales < 1).any():
        return
    blending = cv2.INTER_AREA if scales.max() < _ALIASING_SCALE else cv2.INTER_LINEAR
    part = cv2.resize(rgb[low[1] : high[1], low[0] : high[0]], None, fx=scales[0], fy=scales[1], interpolation=blending)
    corner = np.rint(scales * (low - 0.5) + 0.5 + shift).astype(int)
    start, stop = corner.clip(0, size), (corner + part.shape[1::-1]).clip(0, size)
    (left, top), (right, bottom) = start - corner, stop - corner
    if (stop > start).all():
        picture[start[1] : stop[1], start[0] : stop[0]] = part[top:bottom, left:right]


def _chest_among(joints: Array) -> Array:
    return np.asarray((2 * joints[JOINT["spine3"]] + joints[JOINT["neck"]]) / 3)


def _blank(size: Size) -> Array:
    return np.repeat(np.tile(np.array(PAPER, np.uint8), (1, size[0], 1)), size[1], axis=0)
