"""How dates and times of day are written. It stands apart from `clock_times.py`, whose pandas is slow to load."""

import re

_DATES = (
    r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}",  # 2026-03-04, 3/4/26
    r"20\d\d[01]\d[0-3]\d",  # 20260304
    r"\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}",  # 04-Mar-2026
    r"[A-Za-z]{3,9} +\d\d?(?:,? \d{4})?",  # March 4, 2026
)
_WEEKDAY = r"[A-Za-z]{3},? "
DAY = rf"(?:(?:{_WEEKDAY})?(?:{'|'.join(_DATES)})(?:[T_]| - |,? +)|\d+ days?,? )"
DAY_WITHOUT_YEAR = rf"(?:{_WEEKDAY})?[A-Za-z]{{3,9}} +\d\d?,? +\d\d?:"
_TIME = r"(?:\d+:\d\d:\d\d(?:[.,:]\d+)?|\d\d?:\d\d[.,]\d+)"
_ZONE = r"(?: ?[AaPp][Mm])?(?:Z| UTC| ?[-+]\d\d:\d\d|[-+]\d{4}| [-+]\d\d[03]0)?"
CLOCK = re.compile(f"{DAY}?{_TIME}{_ZONE}")
