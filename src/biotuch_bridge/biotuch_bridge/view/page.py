"""The page's picture and its 3D scene: the newest frame, or an earlier one while the page is paused."""

import math
from dataclasses import dataclass

import viser
from biotuch_body.model import BodyModel
from biotuch_body.model.axes import Z_UP_FROM_OPTICAL
from biotuch_body.model.horizon import Horizon
from biotuch_body.render.overlay import SEE_THROUGH, draw_overlay
from biotuch_core.colours import AFTER
from biotuch_core.live.touch_log import TouchLog
from biotuch_core.pixels import decoded_rgb, jpeg_of
from biotuch_core.records import NS_PER_S, Array, BodyEstimate, Camera, RefinedBody
from biotuch_core.words import clock

from biotuch_bridge.showing import estimated_body, refined_body, touch_points
from biotuch_bridge.view import captions
from biotuch_bridge.view.backdrop import backdrop
from biotuch_bridge.view.channel import Channel
from biotuch_bridge.view.lookback import Lookback, Still
from biotuch_bridge.view.scene import TUNING as SCENE
from biotuch_bridge.view.scene import Stage, look_at_both


@dataclass(frozen=True)
class PageTuning:
    jpeg_quality: int = 80
    """The quality at which the camera's image is sent and kept, up to 100."""
    narrowest_aspect: float = 1.0
    """In a narrower scene than this, width over height, the view widens so that both bodies still fit."""


TUNING = PageTuning()
_NO_CAMERA = Camera.guess(640, 480)


@dataclass
class _Pause:
    stills: list[Still]
    index: int
    touch_number: int = 0
    """The touch that the stills are of, or 0 if they are simply the latest."""


class Page:
    """Every browser sees the same frame."""

    def __init__(self, server: viser.ViserServer, channel: Channel, model: BodyModel, log: TouchLog) -> None:
        self.lookback = Lookback(log)
        self.start_ns = 0
        """When the page's clock reads 0."""
        self._server, self._channel, self._model = server, channel, model
        self._stage = Stage(server.scene, model)
        look_at_both(server.initial_camera)
        self._horizon = Horizon(model)
        self._pause: _Pause | None = None
        self._shows_overlay, self._turn_deg, self._is_close = True, float(SCENE.first_turn_deg), False

    def add_frame(self, refined: RefinedBody | None, estimate: BodyEstimate | None, rgb: Array | None) -> None:
        picture = backdrop(rgb, estimate.camera if estimate else _NO_CAMERA)
        recent = self.lookback.recent
        if refined and not (recent and recent[-1].stamp_ns == refined.stamp_ns):
            self.lookback.add(Still(refined, estimate, jpeg_of(picture, TUNING.jpeg_quality)))
            if after := refined_body(refined):
                self._horizon.add(after)
        self._channel.show(status=captions.status(refined))
        if not self._pause:
            self._show(refined, estimate, picture)

    def pause(self) -> None:
        if stills := list(self.lookback.recent):
            self._hold(_Pause(stills, len(stills) - 1))

    def see_touch(self, number: int) -> None:
        """Pauses in the middle of that touch, and looks closely at its contact."""
        if stills := self.lookback.clip(number):
            touching = [index for index, still in enumerate(stills) if still.refined.touches] or [0]
            self._hold(_Pause(stills, touching[len(touching) // 2], number))
            self.look(is_close=True)

    def seek(self, index: int) -> None:
        if self._pause:
            self._pause.index = min(max(index, 0), len(self._pause.stills) - 1)
            self._hold(self._pause)

    def go_live(self) -> None:
        self._pause = None
        if self._is_close:
            self.look(is_close=False)

    def rest(self) -> None:
        """For when the last browser has gone. The next must not be shown this moment as if it were live."""
        self.go_live()
        self.add_frame(None, None, None)
        self.lookback.recent.clear()
        self._channel.clear()

    def look(self, is_close: bool) -> None:
        """Makes every browser orbit and zoom about the contact that is shown, or else about both bodies."""
        self._is_close = is_close
        for client in self._server.get_clients().values():
            if is_close:
                self._stage.look_at_contact(client.camera)
            else:
                look_at_both(client.camera)
        self.fit_scenes()

    def set_overlay(self, is_shown: bool) -> None:
        self._shows_overlay = is_shown
        if self._pause:
            self._hold(self._pause)

    def turn(self, degrees: float) -> None:
        self._turn_deg = degrees
        self._stage.turn(degrees)
        if self._is_close:
            self.look(is_close=True)

    def fit_scenes(self) -> None:
        half_height = math.tan(math.radians(SCENE.field_of_view_deg) / 2)
        for client in self._server.get_clients().values():
            aspect = max(client.camera.image_width, 1) / max(client.camera.image_height, 1)
            wanted = 2 * math.atan(half_height * max(1, TUNING.narrowest_aspect / aspect))
            if not math.isclose(client.camera.fov, wanted, rel_tol=0.01):
                client.camera.fov = wanted

    def show_controls(self) -> None:
        paused = None
        if pause := self._pause:
            times_s = [(still.stamp_ns - self.start_ns) / NS_PER_S for still in pause.stills]
            what = f"Touch {pause.touch_number}" if pause.touch_number else "Paused"
            paused = {
                "text": f"{what}, at {clock(times_s[pause.index])}",
                "detail": "{title}. {detail}".format_map(captions.status(pause.stills[pause.index].refined)),
                "index": pause.index,
                "count": len(times_s),
                "step_s": (times_s[-1] - times_s[0]) / len(times_s),
                "touch": pause.touch_number,
            }
        view = {"overlay": self._shows_overlay, "turn": self._turn_deg, "is_close": self._is_close}
        self._channel.show(paused=paused, view=view)

    def _hold(self, pause: _Pause) -> None:
        self._pause, still = pause, pause.stills[pause.index]
        self._show(still.refined, still.estimate, decoded_rgb(still.jpeg))

    def _show(self, refined: RefinedBody | None, estimate: BodyEstimate | None, picture: Array) -> None:
        before = estimated_body(estimate, self._model.hash) if estimate else None
        with self._server.atomic():
            vertices = self._stage.show(refined, before, Z_UP_FROM_OPTICAL @ self._horizon.level_from_optical)
        if refined and estimate and vertices is not None and self._shows_overlay:
            height, width = picture.shape[:2]
            small = estimate.camera.resized(width, height)
            draw_overlay(picture, small, vertices, self._model.faces, touch_points(refined), AFTER, SEE_THROUGH)
        self._channel.show(picture=jpeg_of(picture, TUNING.jpeg_quality))
