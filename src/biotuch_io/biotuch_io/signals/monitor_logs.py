"""What serial monitors and loggers save: the host's time before each line, and labels before the values."""

import re
from collections import Counter

import numpy as np
from biotuch_core.records import NS_PER_S, Array

from biotuch_io.settings import NS_PER_UNIT
from biotuch_io.signals.cells import best_delimiter, cells_of, is_value
from biotuch_io.signals.clock_patterns import CLOCK

HOST_TIME = "host time"
_BRACKETED = rf"[\[(<] ?(?P<bracketed>{CLOCK.pattern})(?: \d{{4}})? ?[\])>]:?"
"""Some terminals put the year last."""
_BARE = rf"(?P<bare>(?>{CLOCK.pattern}))(?: ?-?>|:? (?! *[,;|\t]))"
"""Before an arrow or a space. Before a table's own delimiter, it is an ordinary column."""
_PREFIX = re.compile(rf"[\s\ufeff]*(?:{_BRACKETED}|{_BARE})[ \t]*")
_LABEL = re.compile(r"(?<![^\s,;])([A-Za-z|][\w|()]*) ?[:=] ?(?=[-+.\d])")
_OHMS = re.compile(r"(?<=\d) ?(?P<kilo>k)?(?:ohms?|Ω)(?!\w)", re.IGNORECASE)
_SAME_PACE = 0.03
"""A board's clock runs within this share of the host's."""


class LogLines:
    """Rewrites such lines as rows with tabs between their cells, the host's time first if there is one."""

    def __init__(self, usual_lines: list[str]) -> None:
        rests = [_split(line)[1] for line in usual_lines]
        self.has_host_time = 2 * sum(bool(_split(line)[0]) for line in usual_lines) > len(usual_lines)
        labels = Counter(tuple(_LABEL.findall(rest)) for rest in rests).most_common(1)
        self.labels = [*labels[0][0]] if labels else []
        self._delimiter = best_delimiter([_LABEL.sub("", rest) for rest in rests])

    @property
    def is_log(self) -> bool:
        return self.has_host_time or bool(self.labels)

    def as_row(self, line: str) -> str:
        host_time, rest = _split(line)
        cells = cells_of(_LABEL.sub("", rest) if self.labels else rest, self._delimiter)
        if host_time and self.has_host_time:
            cells.insert(0, host_time if any(map(is_value, cells)) else HOST_TIME)
        return "\t".join(cells).replace('"', "")


def _split(line: str) -> tuple[str, str]:
    """The host's time, if the line has one, and the rest. A value that states its unit becomes a number of ohms."""
    unquoted = line.replace('"', "")  # A spreadsheet may have saved it again.
    prefix = _PREFIX.match(unquoted)
    host_time, rest = (prefix["bracketed"] or prefix["bare"], unquoted[prefix.end() :]) if prefix else ("", line)
    return host_time, _OHMS.sub(lambda unit: "e3" if unit["kilo"] else "", rest)


def is_counter(values: Array) -> bool:
    """Whether a column rises from row to row, as a board's clock or a count of samples does."""
    steps = np.diff(values[np.isfinite(values)])
    return bool(len(steps) and np.mean(steps > 0) > 0.95)


def board_unit(values: Array, host_s: Array) -> str:
    """The unit in which a counter keeps pace with the host's clock, or empty if it is no clock."""
    known = np.isfinite(values) & np.isfinite(host_s)
    values, host_s = values[known], host_s[known]
    half = len(values) // 2
    if not half:
        return ""
    rise, rise_s = (np.median(each[half : 2 * half] - each[:half]) for each in (values, host_s))
    host_steps_s = np.diff(host_s)
    if rise_s <= 0 or not (host_steps_s > 0).any():
        return ""
    slack_s = _SAME_PACE * rise_s + np.median(host_steps_s[host_steps_s > 0])
    fitting = (
        unit for unit, ns in NS_PER_UNIT.items() if abs(rise * ns / NS_PER_S - rise_s) <= min(slack_s, rise_s / 2)
    )
    return next(fitting, "")
