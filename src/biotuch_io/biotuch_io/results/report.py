"""report.html: one input's signal and touches, in a page that needs no other file."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_core.read_ahead import read_ahead
from biotuch_core.records import Array, Frame

from biotuch_io.atomic import atomic_path
from biotuch_io.results.doubt_words import checks
from biotuch_io.results.labels_file import labels_in
from biotuch_io.results.listed_touches import ListedTouch, listed_touches
from biotuch_io.results.pages import page_templates, picture_address
from biotuch_io.results.pictures import Painter, images_for
from biotuch_io.results.result import Result
from biotuch_io.results.strip import strips_of
from biotuch_io.results.touch_table import touch_cells


@dataclass(frozen=True)
class ReportTuning:
    strip_s: float = 30.0
    """How much of the signal one strip shows, unless that would take too many."""
    most_strips: int = 120
    most_in_full: int = 150
    """Touches after these get two small pictures, so that the page stays light. Doubtful ones come first."""
    tile_px: int = 320
    small_tile_px: int = 200
    outside_s: float = 0.25
    """A touch's frames begin this long before it, and end this long after."""
    step_s: float = 0.4
    """The least time between those within it..."""
    most_steps: int = 4
    """...and the most of them."""
    images_ahead: int = 4
    """How many of the images that are shown are decoded before they are drawn on."""


TUNING = ReportTuning()


@dataclass
class _Card:
    """One touch on the page. Its pictures are captions with addresses."""

    touch: ListedTouch
    first: int
    last: int
    """Rows, as is `first`."""
    is_in_full: bool
    close_ups: list[tuple[str, str]] = field(default_factory=list)
    film: list[tuple[str, str]] = field(default_factory=list)

    @property
    def middle(self) -> int:
        return (self.first + self.last) // 2


def write_report(path: Path, name: str, result: Result, model: BodyModel, frames: Iterable[Frame]) -> None:
    touches = sorted(listed_touches(name, touch_cells(name, result)), key=lambda touch: not touch.needs_review)
    cards = [
        _Card(touch, *result.rows_of(touch.first_frame, touch.last_frame), is_in_full=place < TUNING.most_in_full)
        for place, touch in enumerate(touches)
    ]
    _paint(cards, result, Painter(result, model), frames)
    strips = strips_of(result, TUNING.strip_s, TUNING.most_strips)
    starts_s = [strip.start_s for strip in strips]
    in_strips: dict[int, list[_Card]] = defaultdict(list)
    for card in cards:
        in_strips[int(np.searchsorted(starts_s, result.time_s[card.middle], "right")) - 1].append(card)
    template = page_templates().get_template("report.html")
    page = template.stream(
        name=name,
        result=result,
        source=Path(result.source).name,
        statuses=Counter(result.status.tolist()).most_common(),
        strips=[(strip, in_strips[place]) for place, strip in enumerate(strips)],
        cards=cards,
        notes=list(zip(result.note_time_s, result.notes.tolist(), strict=True)),
        labels=labels_in(result.label_rows),
        checks=checks(),
    )
    with atomic_path(path) as partial:
        page.dump(str(partial), encoding="utf-8", errors="replace")


def _paint(cards: list[_Card], result: Result, painter: Painter, frames: Iterable[Frame]) -> None:
    """Gives the cards their pictures, in one pass over the frames."""
    middles = {card.middle: card for card in cards}
    in_films: dict[int, list[_Card]] = defaultdict(list)
    for card in cards:
        for row in _film_rows(result, card) if card.is_in_full else ():
            in_films[row].append(card)
    rows = slice(max([*middles, *in_films], default=-1) + 1)
    images = enumerate(images_for(result, frames, rows))
    wanted = ((row, rgb) for row, rgb in images if row in middles or row in in_films)
    for row, rgb in read_ahead(wanted, TUNING.images_ahead):
        if row in middles:
            close_ups = _close_ups(painter, row, rgb, middles[row].is_in_full)
            middles[row].close_ups = [(caption, picture_address(picture)) for caption, picture in close_ups.items()]
        for card in in_films.get(row, ()):
            view = painter.zoomed(row, (TUNING.small_tile_px,) * 2)
            photo = painter.photo(rgb, view)
            if rgb is None:
                painter.overlay(row, photo, view, painter.vertices(row), has_image=False)
            where = ", before it" if row < card.first else ", after it" if row > card.last else ""
            card.film.append((f"{result.frame_numbers[row]}{where}", picture_address(photo)))


def _film_rows(result: Result, card: _Card) -> list[int]:
    length_s = result.time_s[card.last] - result.time_s[card.first]
    count = min(2 + int(length_s / TUNING.step_s), TUNING.most_steps)
    outside = max(round(TUNING.outside_s * result.fps), 1)
    rows = [card.first - outside, *np.linspace(card.first, card.last, count).round(), card.last + outside]
    return sorted({int(row) for row in rows if 0 <= row < len(result.time_s)})


def _close_ups(painter: Painter, row: int, rgb: Array | None, is_in_full: bool) -> dict[str, Array]:
    """By caption."""
    size = (TUNING.tile_px if is_in_full else TUNING.small_tile_px,) * 2
    view, vertices, from_right = painter.close_up(row, size), painter.vertices(row), painter.touching_side([row])
    photo = painter.photo(rgb, view)
    pictures: dict[str, Array | None] = {"as filmed": None if rgb is None else photo}
    if is_in_full:
        pictures["with the body"] = painter.overlay(row, photo.copy(), view, vertices, has_image=rgb is not None)
        before = painter.vertices(row, after=False)
        pictures["before, from the side"] = painter.side_view(row, size, before, False, from_right, close_up=True)
    pictures["after, from the side"] = painter.side_view(row, size, vertices, True, from_right, close_up=True)
    if is_in_full and vertices is not None:
        pictures["the skin that is touched"] = painter.uncovered(row, size, vertices)
    return {caption: picture for caption, picture in pictures.items() if picture is not None}
