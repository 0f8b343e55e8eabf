"""Figures as people read them, spelled the same in the terminal and on the page."""

from biotuch_core.records import Touch

_MM_PER_M = 1000


def millimetres(length_m: float, decimals: int = 1) -> str:
    """Without the unit, and never "-0.0"."""
    return f"{_MM_PER_M * length_m:z.{decimals}f}"


def clock(time_s: float) -> str:
    """Minutes and seconds, such as "1:07.4"."""
    minutes, tenths = divmod(round(10 * max(time_s, 0)), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def place(touch: Touch) -> str:
    """Such as "left hand on upper arm", or "hand to hand"."""
    return "hand to hand" if touch.region == "hand" else f"{touch.hand} hand on {touch.region.replace('_', ' ')}"
