"""A result's frames as pictures: over the camera's image, and from the side."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.joints import JOINT, WRISTS
from biotuch_body.projection import project
from biotuch_body.render.overlay import SEE_THROUGH, draw_overlay
from biotuch_core.colours import AFTER, BEFORE
from biotuch_core.records import NS_PER_S, Array, Body, Camera, Frame

from biotuch_io.results.result import Result

PAPER = (244, 245, 248)
_SAME_FRAME = 0.4
"""Stamps within this share of the usual step are one frame's. They differ where a camera's clock was mended."""
_FROM_THE_RIGHT = np.array([[0, 0, 1], [0, 1, 0], [-1, 0, 0.0]])


@dataclass(frozen=True)
class Framing:
    upper_body_m: float = 1.0
    """The height that a close-up or a side view shows."""
    side_distance_m: float = 3.0
    nearest_m: float = 0.1
    """A body that is nearer is framed as if it were at this distance."""
    in_front_m: float = 0.1
    """A side view is centred this far in front of the chest, where hands usually are."""
    towards_touch: float = 0.7
    """In a close-up it is instead centred this share of the way to the touch."""


FRAMING = Framing()


def images_for(result: Result, frames: Iterable[Frame]) -> Iterator[Array | None]:
    """The image of each of the result's rows, where `frames` has one."""
    remaining, frame = iter(frames), None
    same_ns = _SAME_FRAME * NS_PER_S / result.fps
    for time_s in result.time_s:
        stamp_ns = result.start_ns + round(time_s * NS_PER_S)
        while frame is None or frame.stamp_ns < stamp_ns - same_ns:
            if (following := next(remaining, None)) is None:
                break
            frame = following
        yield frame.rgb if frame and abs(frame.stamp_ns - stamp_ns) <= same_ns else None


class Painter:
    """Draws a result's rows, before or `after` refinement. Sizes are (width, height)."""

    def __init__(self, result: Result, model: BodyModel) -> None:
        self._result, self._model = result, model

    def overlay(
        self, frame: int, rgb: Array | None, size: tuple[int, int], after: bool = True, close_up: bool = False
    ) -> Array:
        """The camera's view: all of it, or the upper body."""
        camera, body = self._result.camera, self._body(frame, after)
        whole = np.array([camera.width, camera.height])
        centre, scale = whole / 2, min(size / whole)
        if close_up and body is not None:
            chest = self._middle(body)
            centre = project(camera, chest[None])[0]
            scale = size[1] * max(chest[2], FRAMING.nearest_m) / (FRAMING.upper_body_m * camera.fy)
        shift = np.array(size) / 2 - scale * centre
        picture = _blank(size)
        if rgb is not None:
            zoom = np.column_stack([np.diag(scale * whole / rgb.shape[1::-1]), shift])
            picture = cv2.warpAffine(rgb, zoom, size, borderValue=PAPER)
        cx, cy = scale * np.array([camera.cx, camera.cy]) + shift
        view = replace(camera, width=size[0], height=size[1], fx=camera.fx * scale, fy=camera.fy * scale, cx=cx, cy=cy)
        if body is not None:
            opacity = 1.0 if rgb is None else SEE_THROUGH
            self._draw(picture, view, self._model.vertices(body), self._points(frame, after), after, opacity)
        return picture

    def side_view(
        self, frame: int, size: tuple[int, int], after: bool, from_right: bool, close_up: bool = False
    ) -> Array:
        """The upper body, from a quarter turn to the image's right or left. A close-up keeps the touch in view."""
        picture, body = _blank(size), self._body(frame, after)
        if body is None:
            return picture
        middle = self._middle(body)
        touches = self._points(frame, after=True) - self._middle(self._result.body(frame))
        if close_up and len(touches):
            middle[2] += FRAMING.towards_touch * touches[:, 2].mean()
        else:
            middle[2] -= FRAMING.in_front_m
        turn = _FROM_THE_RIGHT if from_right else _FROM_THE_RIGHT.T

        def from_side(points: Array) -> Array:
            return np.asarray((points - middle) @ turn.T + (0, 0, FRAMING.side_distance_m))

        focal = size[1] * FRAMING.side_distance_m / FRAMING.upper_body_m
        camera = Camera(*size, focal, focal, size[0] / 2, size[1] / 2)
        vertices, points = from_side(self._model.vertices(body)), from_side(self._points(frame, after))
        self._draw(picture, camera, vertices, points, after, 1.0)
        return picture

    def touching_side(self, frames: Iterable[int]) -> bool:
        """Whether the hands that touch in these frames mostly belong to shoulders on the image's right."""
        lean = 0.0
        for frame in frames:
            if (touching := self._result.touched[frame] != "").any():
                joints = self._model.chain(self._result.body(frame)).joints
                lean += (joints[WRISTS[touching], 0] - joints[JOINT["neck"], 0]).sum()
        return lean > 0

    def _draw(
        self, picture: Array, camera: Camera, vertices: Array, points: Array, after: bool, opacity: float
    ) -> None:
        draw_overlay(picture, camera, vertices, self._model.faces, points, AFTER if after else BEFORE, opacity)

    def _body(self, frame: int, after: bool) -> Body | None:
        return (self._result.body if after else self._result.estimate)(frame) if self._result.has_body[frame] else None

    def _middle(self, body: Body) -> Array:
        joints = self._model.chain(body).joints
        return np.asarray((2 * joints[JOINT["spine3"]] + joints[JOINT["neck"]]) / 3)

    def _points(self, frame: int, after: bool) -> Array:
        if not (after and self._result.touch_point.size):
            return np.zeros((0, 3))
        return np.asarray(self._result.touch_point[frame, self._result.touched[frame] != ""], float)


def _blank(size: tuple[int, int]) -> Array:
    return np.tile(np.array(PAPER, np.uint8), (size[1], size[0], 1))
