"""The viewer's node: serves the browser view. With no browser open, it only keeps the touches and the nodes' health."""

import queue
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from biotuch_body.settings import BodyModelSettings
from biotuch_core.live.priority import Niceness, give_way
from biotuch_core.live.touch_log import TouchLog
from biotuch_core.messages import read_prompt, read_touch_event
from biotuch_core.records import NS_PER_S, Prompt
from biotuch_core.ros import topics
from biotuch_core.ros.node import BioTuchNode, run_node
from biotuch_core.ros.parameters import declare_settings
from biotuch_core.ros.touch_journal import TouchJournal
from biotuch_core.words import clock
from diagnostic_msgs.msg import DiagnosticStatus

from biotuch_bridge.ros.operating import Desk
from biotuch_bridge.settings import ViewerSettings
from biotuch_bridge.view import captions
from biotuch_bridge.view.boards import Health, HealthBoard


@dataclass(frozen=True)
class ViewerTuning:
    tend_s: float = 0.2
    """Between updates of the lists and the take, and looks at whether a browser is open."""
    held_up_s: float = 1.0
    """After a longer wait between updates, one is skipped: the others' reports have not been read yet."""


TUNING = ViewerTuning()


class ViewerNode(BioTuchNode):
    def __init__(self) -> None:
        super().__init__("viewer", "frames")
        settings = declare_settings(self, ViewerSettings)
        self._touches, self._health = TouchLog(), HealthBoard()
        self._desk = Desk(self, self._health)
        self._prompt: Prompt | None = None
        self.listen(topics.TOUCH, self._take_touch, steady=False)
        self.listen(topics.PROMPT, self._take_prompt, steady=False)
        self.listen(topics.DIAGNOSTICS, self._take_diagnostics, steady=False)
        give_way(Niceness.VIEWER)
        # These take a second to load, which DDS can now spend on discovery.
        from biotuch_body.model import load_body_model

        from biotuch_bridge.ros.busy_topics import Streams
        from biotuch_bridge.view.channel import Channel
        from biotuch_bridge.view.page import Page
        from biotuch_bridge.view.server import PrivateServer
        from biotuch_bridge.warm_up import warm_up

        model = load_body_model(declare_settings(self, BodyModelSettings).body_model or None)
        warm_up(model)
        for event in TouchJournal(self).events():
            self._touches.add(event)
        self._commands: queue.SimpleQueue[Mapping[str, Any]] = queue.SimpleQueue()
        self._has_commands = self.create_guard_condition(self._obey)
        self._channel = Channel(self._queue)
        self._server = PrivateServer(settings.viewer_host, settings.viewer_port, self._channel.address)
        self._page = Page(self._server, self._channel, model, self._touches)
        self._open_streams = partial(Streams, self, self._health)
        self._streams: Streams | None = None
        self._rest_until_s = 0.0
        self._tended_s = time.monotonic()
        self._drawing = self.every(1 / settings.viewer_fps, self._draw, autostart=False)
        self.every(TUNING.tend_s, self._tend)
        self.get_logger().info(f"watch at {self._server.url}")

    def figures(self) -> dict[str, str]:
        return {"url": self._server.url, "browsers": str(self._channel.page_count)}

    def close(self) -> None:
        self._channel.stop()
        self._server.stop()

    def _take_touch(self, message: Any) -> None:
        self._touches.add(read_touch_event(message))

    def _take_prompt(self, message: Any) -> None:
        self._prompt = read_prompt(message)

    def _take_diagnostics(self, message: Any) -> None:
        for node, status in self.own_statuses(message).items():
            figures = {pair.key: pair.value for pair in status.values}
            problem = "" if status.level == DiagnosticStatus.OK else status.message
            self._health.add_report(report := Health(node, problem, figures, time.monotonic()))
            if node == "recorder":
                self._desk.hear_recorder(report, message)

    def _queue(self, command: Mapping[str, Any]) -> None:
        """Any thread may call it."""
        self._commands.put(command)
        self._has_commands.trigger()

    def _obey(self) -> None:
        """A command has a name and a value, both text. One that makes no sense is passed over."""
        desk, page = self._desk, self._page
        actions: dict[str, Callable[[str], None]] = {
            "start": desk.start,
            "stop": lambda _: desk.stop(),
            "note": desk.add_note,
            "offset": desk.set_offset,
            "prompt": desk.move_prompt,
            "pause": lambda _: page.pause(),
            "live": lambda _: page.go_live(),
            "touch": lambda text: page.see_touch(int(text)),
            "seek": lambda text: page.seek(int(text)),
            "close": lambda text: page.look(text == "true"),
            "overlay": lambda text: page.set_overlay(text == "true"),
            "turn": lambda text: page.turn(int(text)),
        }
        while not self._commands.empty():
            command = self._commands.get()
            text = str(command.get("value", "")).encode(errors="replace").decode().replace("\0", "")
            if action := actions.get(str(command.get("name"))):
                with suppress(ValueError, OverflowError):
                    action(text)
        page.show_controls()

    def _tend(self) -> None:
        was_held_up = time.monotonic() - self._tended_s > TUNING.held_up_s
        self._tended_s = time.monotonic()
        is_watched = bool(self._channel.page_count)
        if is_watched and not self._streams:
            self._streams = self._open_streams()
            self._drawing.reset()
        elif self._streams and not is_watched:
            self._drawing.cancel()
            self._streams.close()
            self._streams = None
            self._page.rest()
        if self._streams and not was_held_up:
            self._streams.sample_latencies()
            self._show_lists()

    def _show_lists(self) -> None:
        """`beat` changes every time. A page that hears none for two seconds says that nothing is live."""
        page, now_s = self._page, time.monotonic()
        page.start_ns = self.schedule.start_ns if self.schedule else self.now_ns()
        page.lookback.tidy()
        page.fit_scenes()
        page.show_controls()
        rows = self._health.rows(now_s)
        self._channel.show(
            beat=now_s,
            clock=clock((self.now_ns() - page.start_ns) / NS_PER_S),
            problems=captions.problems(rows),
            nodes=captions.nodes(rows),
            touches=captions.touches(self._touches, page.start_ns, page.lookback.numbers()),
            prompt=captions.prompt(self._prompt),
            **self._desk.parts(now_s),
        )

    def _draw(self) -> None:
        """Rests for as long as it drew, since a topic gives only one message between timers."""
        began_s = time.monotonic()
        if self._streams and began_s >= self._rest_until_s:
            self._page.add_frame(*self._streams.newest())
            self._channel.show(signal=vars(self._streams.plot()))
            self.meter.add()
            ended_s = time.monotonic()
            self._rest_until_s = ended_s + (ended_s - began_s)


def main() -> int:
    return run_node(ViewerNode)
