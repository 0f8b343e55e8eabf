"""A result as a film: the person with the body over them, before and after from the side, and the signal."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from biotuch_body.model import BodyModel
from biotuch_core.colours import TOUCH
from biotuch_core.records import HANDS, NS_PER_S, Array, Frame
from biotuch_core.words import millimetres

from biotuch_io.atomic import atomic_path
from biotuch_io.exports.two_cores import in_order
from biotuch_io.results.pictures import Painter, images_for
from biotuch_io.results.result import Result
from biotuch_io.results.strip import Strip, strips_of
from biotuch_io.video import VideoWriter

_OVERLAY = (480, 480)
"""Width and height in pixels, as are the next two."""
_SIDE = (272, 480)
_STRIP = (1024, 112)
_PLOT_CORNER = (16, 6)
_PLOT = (992, 82)
"""The part of the strip that the signal fills. The frames' numbers go under it."""
_STRIP_S = 20.0
"""The most of the signal that is shown at once."""
_TICKS = 12
_SIDE_SAMPLES = 500
"""How many frames decide from which side the body is shown."""
_INK = (29, 36, 51)
_WHITE = (255, 255, 255)
_BANDS = {
    "contact": (250, 200, 206),
    "unknown": (217, 220, 225),
    "excluded": (170, 175, 188),
    "cleared": (200, 226, 245),
}
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_FINE_BITS = 4
"""OpenCV draws lines between points in sixteenths of a pixel."""


def export(path: Path, result: Result, model: BodyModel, frames: Iterable[Frame]) -> None:
    film = _Film(result, model)
    with atomic_path(path) as unfinished, VideoWriter(unfinished, result.fps, is_hasty=True) as video:
        for frame in in_order(film.frame, enumerate(images_for(result, frames))):
            video.write(frame)


class _Film:
    def __init__(self, result: Result, model: BodyModel) -> None:
        count = len(result.time_s)
        self._result, self._painter = result, Painter(result, model)
        self._from_right = self._painter.touching_side(range(0, count, count // _SIDE_SAMPLES + 1))
        self._strips = strips_of(result, _STRIP_S, most=count)
        self._ends_s = np.array([strip.end_s for strip in self._strips])
        self._strip_picture = lru_cache(2)(lambda page: _drawn(self._strips[page]))

    def frame(self, row: int, rgb: Array | None) -> Frame:
        result, painter = self._result, self._painter
        view, after = painter.zoomed(row, _OVERLAY), painter.vertices(row)
        overlay = painter.overlay(row, painter.photo(rgb, view), view, after, has_image=rgb is not None)
        _label(overlay, _caption(result, row), 6)
        _label(overlay, f"frame {result.frame_numbers[row]}   {result.time_s[row]:.2f} s", _OVERLAY[1] - 30)
        before = painter.vertices(row, after=False)
        sides = [
            _label(painter.side_view(row, _SIDE, vertices, name == "after", self._from_right), name, 6)
            for name, vertices in (("before", before), ("after", after))
        ]
        picture = cv2.vconcat([cv2.hconcat([overlay, *sides]), self._strip(row)])
        return Frame(round((result.time_s[row] - result.time_s[0]) * NS_PER_S), picture)

    def _strip(self, row: int) -> Array:
        page = int(self._ends_s.searchsorted(self._result.time_s[row]))
        x = _column(self._strips[page].place_of(row))
        top, bottom = _PLOT_CORNER[1], _PLOT_CORNER[1] + _PLOT[1]
        return cv2.line(self._strip_picture(page).copy(), (x, top), (x, bottom), TOUCH, 2)


def _caption(result: Result, row: int) -> str:
    touches = [
        f"{hand} hand on {region.replace('_', ' ')}, gap {millimetres(gap_m, 0)} mm"
        for hand, region, gap_m in zip(HANDS, result.touched[row], result.gap_m[row], strict=True)
        if region
    ]
    if (result.touched[row] == "hand").all():
        touches = [touches[0].replace("left hand on", "hand to")]
    marks = "simulated: " * result.simulated + "guessed: " * result.guessed
    return marks + ("; ".join(touches) or str(result.status[row]).replace("_", " "))


def _label(picture: Array, text: str, top: int) -> Array:
    """A text that is too long for the picture is made smaller."""
    (full_width, _), _ = cv2.getTextSize(text, _FONT, 1, 1)
    scale = min(0.5, (picture.shape[1] - 24) / full_width)
    cv2.rectangle(picture, (6, top), (round(scale * full_width) + 18, top + 24), _WHITE, cv2.FILLED)
    return cv2.putText(picture, text, (12, top + 17), _FONT, scale, _INK, 1, cv2.LINE_AA)


def _column(place: float) -> int:
    return round(_PLOT_CORNER[0] + place * _PLOT[0])


def _drawn(strip: Strip) -> Array:
    picture = np.full((_STRIP[1], _STRIP[0], 3), _WHITE, np.uint8)
    top, bottom = _PLOT_CORNER[1], _PLOT_CORNER[1] + _PLOT[1]
    for kind, left, width in strip.bands():
        cv2.rectangle(picture, (_column(left), top), (_column(left + width), bottom), _BANDS[kind], cv2.FILLED)
    if lines := [((line * _PLOT + _PLOT_CORNER) * 2**_FINE_BITS).astype(np.int32) for line in strip.lines()]:
        cv2.polylines(picture, lines, False, _INK, 1, cv2.LINE_AA, _FINE_BITS)
        for ohm, y in zip(strip.range_ohm(), (bottom - 4, top + 10), strict=True):
            cv2.putText(picture, f"{ohm:.4g} ohm", (_column(0) + 4, y), _FONT, 0.4, _INK, 1, cv2.LINE_AA)
    cv2.line(picture, (_column(0), bottom), (_column(1), bottom), _INK)
    for row in strip.ticks(_TICKS):
        x, number = _column(strip.place_of(row)), str(strip.result.frame_numbers[row])
        cv2.line(picture, (x, bottom), (x, bottom + 18), _INK)
        cv2.putText(picture, number, (x + 4, bottom + 18), _FONT, 0.45, _INK, 1, cv2.LINE_AA)
    return picture
