"""The page: what goes where. Text from outside passes through templates that escape it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jinja2
import viser
from biotuch_body.model import BodyModel
from biotuch_body.model.axes import Z_UP_FROM_OPTICAL
from biotuch_body.model.horizon import Horizon
from biotuch_body.render.overlay import SEE_THROUGH, draw_overlay
from biotuch_core.colours import AFTER, TOUCH
from biotuch_core.records import Array, BodyEstimate, Camera, RefinedBody

from biotuch_bridge.showing import estimated_body, refined_body, touch_points
from biotuch_bridge.view import trace
from biotuch_bridge.view.backdrop import backdrop
from biotuch_bridge.view.boards import Health, TouchList
from biotuch_bridge.view.scene import TUNING as SCENE
from biotuch_bridge.view.scene import Stage, look_at_both

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("biotuch_bridge"), autoescape=True, auto_reload=False, trim_blocks=True
)


@dataclass(frozen=True)
class PageTuning:
    brand: tuple[int, int, int] = (112, 80, 215)
    """The colour of the controls."""
    left_px: int = 360
    """The width of the panel with the camera and the sensor."""
    right_px: int = 310
    """The width of the panel with the touches and the health."""
    jpeg_quality: int = 80
    """The quality at which the camera's image is sent, up to 100."""


TUNING = PageTuning()
_NO_CAMERA = Camera.guess(640, 480)


class Page:
    def __init__(self, server: viser.ViserServer, model: BodyModel, on_record: Callable[[], None]) -> None:
        """`on_record` is called from another thread."""
        self._server, self._model = server, model
        self._stage = Stage(server.scene, model)
        look_at_both(server.initial_camera)
        self._horizon = Horizon(model)
        gui = server.gui
        gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False, brand_color=TUNING.brand)
        gui.add_html(_render("style"))
        self._status = gui.add_html("")
        self._record = gui.add_button("Record", icon=viser.Icon.PLAYER_RECORD_FILLED)
        self._record.on_click(lambda _: on_record())
        self._recording = gui.add_html("")
        self._problems = gui.add_html("")
        self._touches = gui.add_html("")
        self._health = gui.add_html("")
        gui.main_panel.dock_right()
        gui.main_panel.set_width(TUNING.right_px)
        self._add_inputs_panel()

    def show_bodies(self, refined: RefinedBody | None, estimate: BodyEstimate | None, rgb: Array | None) -> None:
        camera = estimate.camera if estimate else _NO_CAMERA
        picture = backdrop(rgb, camera)
        after = refined_body(refined) if refined else None
        if after:
            self._horizon.add(after)
        upright_from_optical = Z_UP_FROM_OPTICAL @ self._horizon.level_from_optical
        with self._server.atomic():
            before = estimated_body(estimate, self._model.hash) if estimate else None
            vertices = self._stage.show(refined, before, upright_from_optical)
            if refined and estimate and vertices is not None and self._shows_overlay.value:
                height, width = picture.shape[:2]
                small = camera.resized(width, height)
                draw_overlay(picture, small, vertices, self._model.faces, touch_points(refined), AFTER, SEE_THROUGH)
            self._image.image = picture
            self._status.content = _render("status", refined=refined)

    def show_signal(self, plot: trace.Plot) -> None:
        self._signal.content = _render("signal", plot=plot, tuning=trace.TUNING)

    def show_health(self, health: list[Health]) -> None:
        self._problems.content = _render("problems", health=health)
        self._health.content = _render("health", health=health)

    def show_touches(self, touches: TouchList, start_ns: int) -> None:
        self._touches.content = _render("touches", rows=touches.rows, start_ns=start_ns)

    def show_recording(self, is_available: bool, bag: str, remark: str) -> None:
        self._record.disabled = not is_available
        self._record.label, self._record.color = ("Stop recording", TOUCH) if bag else ("Record", None)
        self._record.icon = viser.Icon.PLAYER_STOP_FILLED if bag else viser.Icon.PLAYER_RECORD_FILLED
        self._recording.content = _render("recording", is_available=is_available, bag=bag, remark=remark)

    def _add_inputs_panel(self) -> None:
        gui = self._server.gui
        panel = gui.add_panel()
        with panel.add_tab("Camera and sensor"):
            self._image = gui.add_image(backdrop(None, _NO_CAMERA), format="jpeg", jpeg_quality=TUNING.jpeg_quality)
            self._signal = gui.add_html("")
            self._shows_overlay = gui.add_checkbox("Overlay", True, hint="Draw the refined body over the image")
            turn = gui.add_slider(
                "Turn bodies",
                min=-180,
                max=180,
                step=5,
                initial_value=SCENE.first_turn_deg,
                marks=(),
                hint="A gap in depth shows from the side",
            )
        turn.on_update(lambda _: self._stage.turn(turn.value))
        panel.dock_left()
        panel.set_width(TUNING.left_px)


def _render(name: str, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{name}.html").render(values)
