"""The review's server. One thread does what every browser asks, in the order in which it was asked."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import viser
from biotuch_bridge.view.scene import look_at_both
from biotuch_bridge.view.server import PrivateServer
from biotuch_core.errors import BioTuchError, log, one_line

from biotuch.fault_log import logged_fault
from biotuch.study.review.desk import Desk
from biotuch.study.review.sheet import TUNING as SHEET
from biotuch.study.review.sheet import Sheet
from biotuch.study.review.tab import Tab

_HOST = "127.0.0.1"
_PLAY_STEP_S = 1 / 15
"""The time between the frames that are shown while a touch is played."""


class ReviewServer:
    """It listens from when it is made, and answers while `serve` runs."""

    def __init__(self, desk: Desk, port: int) -> None:
        self._desk = desk
        self._work: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._sheets: dict[int, Sheet] = {}
        self._rehearsal: threading.Thread | None = None
        self._server = server = PrivateServer(_HOST, port)
        self.url = server.url
        server.gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False, brand_color=SHEET.brand)
        look_at_both(server.initial_camera)

        async def on_connect(client: viser.ClientHandle) -> None:
            self._work.put(partial(self._welcome, client))

        async def on_disconnect(client: viser.ClientHandle) -> None:
            self._work.put(partial(self._forget, client.client_id))

        server.on_client_connect(on_connect)
        server.on_client_disconnect(on_disconnect)

    def serve(self) -> None:
        """Until `stop` is called from another thread, or until an interrupt."""
        try:
            self._loop()
        finally:
            self._server.stop()

    def stop(self) -> None:
        self._work.put(None)

    def _loop(self) -> None:
        drawn_s = time.monotonic()
        while True:
            playing = [sheet for sheet in self._sheets.values() if sheet.tab.is_playing]
            wait_s = max(drawn_s + _PLAY_STEP_S - time.monotonic(), 0) if playing else None
            try:
                if (work := self._work.get(timeout=wait_s)) is None:
                    return
                work()
            except queue.Empty:
                for sheet in playing:
                    _guarded(sheet, partial(sheet.tab.play_on, time.monotonic() - drawn_s))
            if self._work.empty():  # A key that is held down draws only its last frame.
                drawn_s = time.monotonic()
                for sheet in self._sheets.values():
                    _guarded(sheet, sheet.draw)
                self._rehearse_once()

    def _welcome(self, client: viser.ClientHandle) -> None:
        def on_action(action: str) -> None:
            self._work.put(partial(self._act, client.client_id, action))

        try:
            self._sheets[client.client_id] = Sheet(client, Tab(self._desk), on_action)
        except (BioTuchError, OSError) as error:
            log.warning("%s", one_line(error))
            client.add_notification("The study cannot be shown", one_line(error), auto_close_seconds=None)

    def _forget(self, client_id: int) -> None:
        self._sheets.pop(client_id, None)

    def _act(self, client_id: int, action: str) -> None:
        if sheet := self._sheets.get(client_id):
            _guarded(sheet, partial(sheet.tab.act, action))

    def _rehearse_once(self) -> None:
        """Once the first page is drawn, the refiner is loaded in the background."""

        def rehearse(work: Callable[[], None]) -> None:
            with suppress(BioTuchError):  # A decision will meet it too, and say so.
                work()

        if self._rehearsal is None and self._sheets:
            with suppress(BioTuchError, OSError):
                take = next(iter(self._sheets.values())).tab.take
                self._rehearsal = threading.Thread(target=rehearse, args=(take.rehearse,), daemon=True)
                self._rehearsal.start()


def _guarded(sheet: Sheet, work: Callable[[], None]) -> None:
    """Whatever goes wrong is said on the page, and the review goes on."""
    try:
        work()
    except (BioTuchError, OSError) as error:
        sheet.complain(one_line(error))
    except Exception as error:
        log.error("%s", problem := logged_fault(error))
        sheet.complain(problem)
