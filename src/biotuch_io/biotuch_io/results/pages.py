"""The templates of the pages that show results. Whatever goes into HTML is escaped."""

import base64
import re

import jinja2
from biotuch_core.records import Array

from biotuch_io.results.pictures import encoded

_QUALITY = 78


def picture_address(rgb: Array, quality: int = _QUALITY) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(encoded(rgb, quality)).decode()}"


def _percent(share: float) -> str:
    return f"{100 * share:.3f}%"


def _svg_points(places: Array) -> str:
    """For a polyline in a box of 1000 by 100."""
    return "%.1f,%.0f " * len(places) % tuple((places * (1000, 100)).flat)


def _markdown_text(text: str) -> str:
    return re.sub(r"[^\w ().-]|(?<!\w)_", lambda match: f"&#{ord(match[0])};", text)


def page_templates(*packages: str) -> jinja2.Environment:
    """Ours, and those of `packages`."""
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(package) for package in (*packages, "biotuch_io")])
    environment = jinja2.Environment(
        loader=loader,
        autoescape=jinja2.select_autoescape(default=True, disabled_extensions=["md"]),
        auto_reload=False,
        trim_blocks=True,
    )
    environment.filters |= {"picture_address": picture_address, "percent": _percent, "svg_points": _svg_points}
    environment.filters["markdown_text"] = _markdown_text
    return environment
