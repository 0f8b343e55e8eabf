"""The page's words. Each function gives one part of the page, ready for JSON. The page shows all of it as text."""

from collections.abc import Collection
from typing import Any

from biotuch_core.live.touch_log import LoggedTouch, TouchLog
from biotuch_core.records import NS_PER_S, Prompt, RefinedBody, Status, Touch
from biotuch_core.words import clock, millimetres, place

from biotuch_bridge.view.boards import Health, causes

Part = dict[str, Any]
_UNREFINED = {
    Status.NO_PERSON: ("Nobody in view", "The estimator sees no person."),
    Status.INVALID_ESTIMATE: ("Invalid estimate", "It holds NaNs, or is for another body model."),
    Status.UNKNOWN: ("Contact unknown", "Nothing says whether skin touches skin."),
    Status.OUT_OF_REACH: ("Contact, left open", "No plausible pose closes it."),
    Status.OTHER_PERSON: ("Contact, left open", "The keypoints are someone else's."),
}


def status(refined: RefinedBody | None) -> Part:
    if refined is None:
        tone, title, detail = "warn", "Waiting", "No refined body is arriving."
    elif refined.status in _UNREFINED:
        tone, (title, detail) = "warn", _UNREFINED[refined.status]
    elif refined.touches:
        tone, title, detail = "touch", _touching(refined.touches), f"Gap {_gaps(refined.touches[0])} mm"
    else:
        tone, title, detail = "good", "No contact", "Following the body."
    badges = {"simulated": refined.simulated, "guessed from video": refined.guessed} if refined else {}
    return {"tone": tone, "title": title, "detail": detail, "badges": [text for text, holds in badges.items() if holds]}


def touches(log: TouchLog, start_ns: int, kept: Collection[int]) -> Part:
    """The newest comes first. Those whose numbers are in `kept` can be seen again."""
    rows = [
        {
            "number": logged.number,
            "cells": [
                clock((logged.began_ns - start_ns) / NS_PER_S),
                place(logged.touch).replace(" hand on ", " → "),
                _lasted(logged),
                _gaps(logged.touch),
            ],
            "is_open": logged.ended_ns is None,
            "is_kept": logged.number in kept,
        }
        for logged in reversed(log.touches)
    ]
    is_guessed = any(logged.guessed for logged in log.touches)
    return {"count": f"{log.count} so far" + ", guessed" * is_guessed, "rows": rows}


def problems(rows: list[Health]) -> list[Part]:
    """The recorder's are shown with the take."""
    silent = {row.node for row in rows if row.is_silent}
    return [
        {"tone": "bad" if node in silent else "warn", "node": node, "text": text}
        for node, text in causes(rows).items()
        if node != "recorder"
    ]


def nodes(rows: list[Health]) -> list[Part]:
    return [
        {
            "tone": "bad" if row.is_silent else "warn" if row.problem else "good",
            "cells": [
                row.node,
                _rate(row.figures.get("rate_hz", "")),
                "" if row.latency_ms is None else f"{row.latency_ms:.0f} ms",
                row.figures.get("dropped", ""),
            ],
        }
        for row in rows
        if row.problem or "rate_hz" in row.figures
    ]


def prompt(shown: Prompt | None) -> Part | None:
    """None without a protocol."""
    if shown is None or not shown.count:
        return None
    place_in_protocol = f"{shown.number} of {shown.count}" if shown.number else f"{shown.count} prompts"
    about = [shown.participant, place_in_protocol, shown.category, "again" if shown.is_redo else ""]
    return {"text": shown.text, "about": " · ".join(filter(None, about)), "is_asking": shown.number > 0}


def _touching(touches: tuple[Touch, ...]) -> str:
    places = list(dict.fromkeys(map(place, touches)))
    if len(places) > 1 and touches[0].region == touches[1].region:
        return f"Both hands on {touches[0].region.replace('_', ' ')}"
    return ", ".join(places).capitalize()


def _rate(text: str) -> str:
    try:
        return f"{float(text):.0f} Hz"
    except ValueError:
        return ""


def _gaps(touch: Touch) -> str:
    return f"{millimetres(touch.gap_before_m, 0)} → {millimetres(touch.gap_m)}"


def _lasted(logged: LoggedTouch) -> str:
    if (duration_s := logged.duration_s) is None:
        return "now"
    if logged.is_cut_short:
        return f"≥ {duration_s:.1f} s" if duration_s else "?"
    return f"{duration_s:.1f} s"
