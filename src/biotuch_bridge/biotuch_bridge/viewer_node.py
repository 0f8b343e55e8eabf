"""The viewer's node: serves the browser view. With no browser open, it only keeps the touches and the nodes' health."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from biotuch_body.settings import BodyModelSettings
from biotuch_core.messages import read_touch_event, stamp_of
from biotuch_core.ros import topics
from biotuch_core.ros.node import BioTuchNode, run_node
from biotuch_core.ros.parameters import declare_settings
from diagnostic_msgs.msg import DiagnosticStatus

from biotuch_bridge.ros.record_button import RecordSwitch
from biotuch_bridge.settings import ViewerSettings
from biotuch_bridge.view.boards import Health, HealthBoard, TouchList


@dataclass(frozen=True)
class ViewerTuning:
    niceness: int = 5
    """How far the process lowers its priority."""
    tend_s: float = 0.2
    """Between updates of the lists and the record button, and looks at whether a browser is open."""


TUNING = ViewerTuning()


class ViewerNode(BioTuchNode):
    def __init__(self) -> None:
        super().__init__("viewer", "frames")
        settings = declare_settings(self, ViewerSettings)
        self._touches, self._health, self._switch = TouchList(), HealthBoard(), RecordSwitch(self)
        self.listen(topics.TOUCH, lambda message: self._touches.add(read_touch_event(message)), steady=False)
        self.listen(topics.DIAGNOSTICS, self._take_diagnostics, steady=False)
        _give_way()
        # These take a second to load, which DDS can now spend on discovery.
        from biotuch_body.model import load_body_model

        from biotuch_bridge.ros.busy_topics import Streams
        from biotuch_bridge.view.page import Page
        from biotuch_bridge.view.server import PrivateServer
        from biotuch_bridge.warm_up import warm_up

        model = load_body_model(declare_settings(self, BodyModelSettings).body_model or None)
        warm_up(model)
        self._server = PrivateServer(settings.viewer_host, settings.viewer_port)
        self._page = Page(self._server, model, self._switch.press)
        self._open_streams = partial(Streams, self, self._health)
        self._streams: Streams | None = None
        self._rest_until_s = 0.0
        self._drawing = self.every(1 / settings.viewer_fps, self._draw, autostart=False)
        self.every(TUNING.tend_s, self._tend)
        self.get_logger().info(f"watch at {self._server.url}")

    def figures(self) -> dict[str, str]:
        return {"url": self._server.url, "browsers": str(len(self._server.get_clients()))}

    def close(self) -> None:
        self._server.stop()

    def _take_diagnostics(self, message: Any) -> None:
        for node, status in self.own_statuses(message).items():
            figures = {pair.key: pair.value for pair in status.values}
            problem = "" if status.level == DiagnosticStatus.OK else status.message
            self._health.add_report(Health(node, problem, figures, time.monotonic()))
            if node == "recorder":
                self._switch.hear(figures.get("bag", ""), stamp_of(message))

    def _tend(self) -> None:
        is_watched = bool(self._server.get_clients())
        if is_watched and not self._streams:
            self._streams = self._open_streams()
            self._drawing.reset()
        elif self._streams and not is_watched:
            self._drawing.cancel()
            self._streams.close()
            self._streams = None
            self._page.show_bodies(None, None, None)  # or the next browser would get this image first
        self._switch.act()
        if self._streams:
            self._streams.sample_latencies()
            self._page.show_health(self._health.rows(time.monotonic()))
            self._page.show_touches(self._touches, self.schedule.start_ns if self.schedule else 0)
            self._page.show_recording(self._switch.is_available, self._switch.bag, self._switch.remark)

    def _draw(self) -> None:
        """Rests for as long as it drew. A topic gives one message between timers, so the signal would fall behind."""
        began_s = time.monotonic()
        if self._streams and began_s >= self._rest_until_s:
            self._page.show_bodies(*self._streams.newest())
            self._page.show_signal(self._streams.trace.plot())
            self.meter.add()
            ended_s = time.monotonic()
            self._rest_until_s = ended_s + (ended_s - began_s)


def _give_way() -> None:
    """Lowers this process's priority, so that the view gets the time that the capture leaves over."""
    os.nice(TUNING.niceness)
    if os.getsid(0) == os.getpid():  # desktop kernels share time between sessions first, and this one is ours alone
        with suppress(OSError):
            Path("/proc/self/autogroup").write_text(str(TUNING.niceness))


def main() -> int:
    return run_node(ViewerNode)
