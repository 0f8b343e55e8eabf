"""The browser view in headless Chromium."""

import contextlib
import os
import shutil

import pytest
from live_graph import START_S, wait_for

NAMES = ("chromium", "chromium-browser", "google-chrome")
FLAGS = ["--enable-unsafe-swiftshader", "--disable-background-networking", "--disable-component-update"]
# Without a GPU, drawing as often as it can would take both cores from the graph.
SELDOM = """
const nextFrame = window.requestAnimationFrame.bind(window);
window.requestAnimationFrame = (draw) => setTimeout(() => nextFrame(draw), 500);
window.cancelAnimationFrame = clearTimeout;
"""
SAYS = """([selector, words]) => {
  const element = document.querySelector(selector);
  return (element?.checkVisibility() ? element.innerText : "").includes(words);
}"""
MESH_HAS_MOVED = """(metres) => {
  let now;
  const scene = document.querySelector("#scene").contentWindow;
  scene.__viserMutable?.nodeRefFromName["/after/skin"]?.traverse((part) => {
    now ??= part.geometry?.attributes.position.array;
  });
  if (!now?.some(Boolean)) return false;
  window.firstVertices ??= now.slice();
  return now.some((value, index) => Math.abs(value - window.firstVertices[index]) > metres);
}"""


def viewer_url(probe):
    wait_for(lambda: "viewer" in probe.health(), "the viewer", START_S)
    return probe.figures("viewer")["url"]


@contextlib.contextmanager
def open_view(url, with_scene=True):
    """A Playwright page. Its `requests` lists every address that it has asked for. The 3D scene is slow to draw."""
    chromium = next(filter(None, map(shutil.which, NAMES)), None)
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no browser: install one of {', '.join(NAMES)}")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        page = browser.new_page(viewport={"width": 900, "height": 600})
        page.set_default_timeout(60_000)
        page.requests = []
        page.on("request", lambda request: page.requests.append(request.url))
        page.add_init_script(SELDOM)
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        if not with_scene:
            page.route("**/index.html*", lambda route: route.fulfill(body="", content_type="text/html"))
        page.goto(f"{url}/?fixedDpr=0.5")
        page.wait_for_function("!document.body.classList.contains('stopped')", polling=50)
        yield page
        assert not errors
        browser.close()


def press(page, label):
    """Not by its place, which changes whenever a card comes or goes. Playwright's wait for that is slow here."""
    page.locator(f"button:enabled:text-is('{label}')").dispatch_event("click")


def wait_for_text(page, selector, words):
    page.wait_for_function(
        SAYS,
        arg=[selector, words],
        polling=50,
    )
