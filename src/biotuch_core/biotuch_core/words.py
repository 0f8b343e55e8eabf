"""Figures as people read them, spelled the same in the terminal and on the page."""

_MM_PER_M = 1000


def millimetres(length_m: float, decimals: int = 1) -> str:
    """Without the unit, and never "-0.0"."""
    return f"{_MM_PER_M * length_m:z.{decimals}f}"
