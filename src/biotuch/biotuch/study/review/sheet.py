"""A tab, drawn in its browser: the list on the left, the body in the middle, and the touch on the right."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import viser
from biotuch_body.model import BodyModel
from biotuch_bridge.view.scene import Stage
from biotuch_core.errors import BioTuchError, one_line
from biotuch_core.records import HANDS, REGIONS, Array
from biotuch_io.results.pages import page_templates
from biotuch_io.results.strip import strips_of

from biotuch.study.review.film import TUNING as FILM
from biotuch.study.review.open_take import OpenTake
from biotuch.study.review.tab import Tab

_TEMPLATES = page_templates("biotuch")


@dataclass(frozen=True)
class SheetTuning:
    brand: tuple[int, int, int] = (112, 80, 215)
    list_px: int = 270
    touch_px: int = 660
    page_entries: int = 100
    """The list shows this many at a time."""
    jpeg_quality: int = 85
    contact_distance_m: float = 3.2
    """From the 3D view's camera to the contact."""


TUNING = SheetTuning()


class Sheet:
    def __init__(self, client: viser.ClientHandle, tab: Tab, on_action: Callable[[str], None]) -> None:
        """`on_action` is called from the server's thread, in the order in which the actions were made."""
        self.tab, self._client, gui = tab, client, client.gui
        self._staged: tuple[BodyModel, Stage] | None = None
        self._drawn: dict[str, Any] = {}
        channel = gui.add_button_group("actions", [""], visible=False)

        async def forward(_: object) -> None:
            on_action(channel.value)

        channel.on_click(forward)
        # Viser has no way for a page's own elements to call back, so the script presses this hidden button by its id.
        gui.add_html(_render("setup", channel=channel._impl.uuid))
        self._parts = {"heading": gui.add_html("")}
        self._image = gui.add_image(np.zeros((1, 2, 3), np.uint8), format="jpeg", jpeg_quality=TUNING.jpeg_quality)
        self._parts |= {name: gui.add_html("") for name in ("timeline", "controls", "remark")}
        panel = gui.add_panel()
        with panel.add_tab("Touches"):
            self._parts["list"] = gui.add_html("")
        for place, width_px in ((gui.main_panel, TUNING.touch_px), (panel, TUNING.list_px)):
            place.set_width(width_px)
        gui.main_panel.dock_right()
        panel.dock_left()
        tab.on_progress = self._show_progress

    def draw(self) -> None:
        """Only the parts that have changed are sent."""
        tab = self.tab
        selection, take = tab.selection, tab.take
        result, about = take.result, {"tab": tab, "entry": tab.entry, "selection": selection, "result": take.result}
        with self._client.atomic():
            if self._has_changed("list", tab.desk.entries, tab.entry, tab.desk.problems.copy()):
                self._parts["list"].content = self._list()
            self._parts["heading"].content = _render("heading", **about, prompt=result.prompt_in(selection.middle))
            self._parts["controls"].content = _render("controls", **about, hands=HANDS, regions=REGIONS)
            self._draw_remark()
            (whole,) = strips_of(result, result.time_s[-1] - result.time_s[0] + 1, most=1)
            self._parts["timeline"].content = _render("timeline", **about, strip=tab.strip, whole=whole)
            if self._has_changed("frame", selection, tab.row):
                self._draw_frame(take)
            if tab.wants_aim and self._staged:
                tab.wants_aim = False
                self._staged[1].look_at_contact(self._client.camera, TUNING.contact_distance_m)

    def complain(self, problem: str) -> None:
        self.tab.remark, self.tab.is_error, self.tab.is_playing = problem, True, False
        self._draw_remark()

    def _show_progress(self, take: OpenTake | None) -> None:
        self._draw_remark()
        if take:
            self._draw_frame(take)

    def _draw_remark(self) -> None:
        self._parts["remark"].content = _render("remark", tab=self.tab)

    def _has_changed(self, part: str, same: object, *equal: object) -> bool:
        last = self._drawn.get(part)
        self._drawn[part] = same, equal
        return last is None or last[0] is not same or last[1] != equal

    def _list(self) -> str:
        entries, place = self.tab.desk.entries, self.tab.place
        first = place - place % TUNING.page_entries
        return _render(
            "list",
            entries=entries[first : first + TUNING.page_entries],
            chosen=self.tab.entry,
            first=first,
            place=place,
            total=len(entries),
            counts=Counter(str(entry.state) for entry in entries),
            problems=self.tab.desk.problems.copy(),
        )

    def _draw_frame(self, take: OpenTake) -> None:
        row = self.tab.row
        self._image.image = self._pictures(take, row)
        if self._staged is None or self._staged[0].hash != take.model.hash:
            self._staged = take.model, Stage(self._client.scene, take.model)
        before = take.result.estimate(row) if take.result.has_body[row] else None
        self._staged[1].show(take.refined(row), before, take.upright_from_optical)

    def _pictures(self, take: OpenTake, row: int) -> Array:
        """The frame without the body, and with it."""
        painter, view = take.painter, take.painter.zoomed(row, FILM.size)
        try:
            photo = take.film.photo(row)
        except (BioTuchError, OSError) as error:
            self.complain(one_line(error))
            photo = None
        bare = painter.photo(None, view) if photo is None else photo
        return np.hstack([bare, painter.overlay(row, bare.copy(), view, painter.vertices(row), photo is not None)])


def _render(name: str, **values: Any) -> str:
    return _TEMPLATES.get_template(f"review/{name}.html").render(values)
