"""Makes images/demo.webp: `./run exec python docs/film_demo.py`.

Without a GPU, Chromium cannot draw as fast as the graph runs. So this keeps what a live run sends to a browser, then
passes it to the real page one frame's worth at a time, and photographs each. The film has the speed of the run.
"""

import contextlib
import io
import queue
import shutil
import sys
import tempfile
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/helpers"))
from biotuch_bridge.view.channel import Channel
from biotuch_bridge.view.server import PrivateServer
from biotuch_core.messages import stamp_of
from biotuch_core.ros import topics
from browser import FLAGS, viewer_url
from disturbances import reading_browser
from live_graph import Capture, Probe
from PIL import Image
from playwright.sync_api import sync_playwright
from websockets.sync.server import serve

FPS, FIRST_S, LAST_S = 15, 15.0, 23.2
SIZE = {"width": 1280, "height": 720}
SIMULATION = ("sensor:=sim", "camera:=sim", "image_rate_hz:=15")
VIEWER = ("viewer:=true", "viewer_port:=0")
STUDY = ("protocol:=standard", "participant:=S01", "prompt_s:=4.5", "record:=study/S01")
NEVER_FROZEN = "const later = setTimeout; window.setTimeout = (job, ms) => ms === 2000 || later(job, ms);"
"""Or the page would say that the viewer has frozen, between one photograph and the next."""


def live_run():
    """(seconds since the start, "page" or "scene", message) triples. The take's temporary folder is left out."""
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        Capture(*SIMULATION, *VIEWER, *STUDY) as capture,
        Probe(capture.namespace, ()) as probe,
    ):
        probe.wait_until_started()
        began = stamp_of(probe.messages(topics.SCHEDULE)[0]) / 1e9
        with reading_browser(viewer_url(probe)) as heard:
            time.sleep(began + LAST_S - time.time())
    return [
        (at - began, name, message.replace(f"{folder}/", "") if isinstance(message, str) else message)
        for at, name, message in heard
    ]


def pass_on(page, scene, name, message):
    if name == "scene":
        scene.send(message)
    elif isinstance(message, str):
        page.evaluate("(data) => socket.onmessage({ data })", message)
    else:
        page.evaluate("(bytes) => showPicture(new Blob([new Uint8Array(bytes)]))", list(message))


def photograph(messages):
    connections, pages = queue.Queue(), PrivateServer("127.0.0.1", 0, Channel(print).address)

    def hold(connection):
        connections.put(connection)
        list(connection)

    relay = serve(hold, "127.0.0.1", 0, select_subprotocol=lambda _, offered: offered[0], compression=None)
    threading.Thread(target=relay.serve_forever, daemon=True).start()
    unseen = [item for item in messages if item[0] < FIRST_S - 1 and item[1] == "page" and isinstance(item[2], bytes)]
    messages = [item for item in messages if item not in unseen]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS).new_page(viewport=SIZE)
        page.add_init_script(NEVER_FROZEN)
        page.goto(f"{pages.url}/?fixedDpr=1&websocket=ws://127.0.0.1:{relay.socket.getsockname()[1]}")
        while connections.empty():
            page.wait_for_timeout(100)
        scene = connections.get()
        for frame in range(round(FIRST_S * FPS), round(LAST_S * FPS)):
            while messages and messages[0][0] <= frame / FPS:
                pass_on(page, scene, *messages.pop(0)[1:])
            page.wait_for_timeout(10_000 if frame == round(FIRST_S * FPS) else 150)
            page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
            yield Image.open(io.BytesIO(page.screenshot(timeout=0)))


if __name__ == "__main__":
    first, *rest = photograph(live_run())
    film = Path(__file__).with_name("images") / "demo.webp"
    first.save(film, save_all=True, append_images=rest, duration=round(1000 / FPS), loop=0, quality=70)
