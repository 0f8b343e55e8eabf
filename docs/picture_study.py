"""Makes the pictures of study.md from its simulated study's results: `./run exec python docs/picture_study.py OUT`.

It works on a copy of OUT, in which it makes a few decisions by script, and sums up and exports that.
"""

import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/helpers"))
from browser import FLAGS, SELDOM, wait_for_text
from PIL import Image
from playwright.sync_api import sync_playwright

import biotuch

IMAGES = Path(__file__).parent / "images"
CROP_PX = 176
CROPS = 7
DRAWING_MS = 8000
"""Without a GPU, the 3D view takes this long."""


def save(name, picture):
    picture.convert("RGB").save(IMAGES / f"study_{name}.webp", quality=72, method=6)


def report(page, out):
    result = min(out.glob("*/report.html")).parent
    touches = biotuch.load(result).touches
    page.goto((result / "report.html").as_uri())
    page.add_style_tag(content="article { content-visibility: visible }")  # or the page shifts as it is photographed
    card = page.locator(f"#touch-{touches.touch[touches.gesture == 'cheek'].iloc[0]}")
    save("report", Image.open(io.BytesIO(card.screenshot())))


def review(page, out):
    words = [sys.executable, "-m", "biotuch", "review", out, "--port", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.set_default_timeout(120_000)
            page.add_init_script(SELDOM)
            page.goto(server.stdout.readline().split()[2])
            page.wait_for_selector("#list")
            page.add_style_tag(content=".mantine-Notification-root { display: none }")  # about drawing without a GPU
            page.keyboard.press("a")
            page.locator(".entry", has_text="left hand on the torso").first.click(force=True)
            page.keyboard.press("3")
            wait_for_text(page, "#heading", "on the neck")
            page.wait_for_timeout(DRAWING_MS)
            save("review", Image.open(io.BytesIO(page.screenshot())))
        finally:
            server.terminate()


def crops(out):
    """As BEDLAM's loader cuts them."""
    (folder,) = biotuch.export(out, "bedlam", every=15)
    data, tiles = dict(np.load(folder / "train.npz")), []
    touching = np.flatnonzero(data["contact"])
    for row in touching[np.linspace(0, len(touching) - 1, CROPS).astype(int)]:
        image = np.array(Image.open(folder / "images" / data["imgname"][row]))
        for x, y, _ in data["gtkps"][row]:
            cv2.circle(image, (round(x), round(y)), 2, (255, 235, 60), cv2.FILLED)
        box = np.tile(data["center"][row], 2) + 100 * data["scale"][row] * np.array([-1, -1, 1, 1])
        tiles.append(Image.fromarray(image).crop(box.round().tolist()).resize((CROP_PX, CROP_PX)))
    save("crops", Image.fromarray(np.hstack(tiles)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        copy = shutil.copytree(sys.argv[1], Path(scratch) / "out")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        report(browser.new_page(viewport={"width": 1100, "height": 900}), copy)
        review(browser.new_page(viewport={"width": 1366, "height": 768}), copy)
        browser.close()
        biotuch.summary(copy).plot(copy / "summary.png")
        save("summary", Image.open(copy / "summary.png"))
        crops(copy)
