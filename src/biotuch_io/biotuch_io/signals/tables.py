"""Text tables of numbers, as instruments, spreadsheets and people save them, read a piece at a time."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from biotuch_core.errors import BioTuchError, log
from biotuch_core.records import Array

from biotuch_io.signals.cells import (
    COMPLEX,
    GROUPING,
    LONGEST_LINE,
    NUMBER,
    best_delimiter,
    cells_of,
    is_value,
    with_ascii_digits,
)
from biotuch_io.signals.clock_patterns import CLOCK
from biotuch_io.signals.columns import NO_VALUES, is_known_name, is_unit, words
from biotuch_io.signals.monitor_logs import HOST_TIME, LogLines
from biotuch_io.text_table import decoded

if TYPE_CHECKING:
    from biotuch_io.signals.clock_times import ClockTimes

_HEAD_BYTES = 1 << 17
_SAMPLE_LINES = 400
_PIECE_CHARACTERS = 1 << 21
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "inf", "-inf", "-"}


class Table:
    """A file's layout, found from its first lines. Titles, comments and empty rows are passed over."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        text = decoded(head)
        self._encoding = text.encoding
        lines = re.split(r"\r\n|\r|\n", with_ascii_digits(str(text)))
        lines = _first_lines(lines[: max(1, len(lines) - 1)])
        usual_lines = [line for line in lines[len(lines) // 2 :] if line.strip()]
        self.log = LogLines(usual_lines)
        self._delimiter = "\t" if self.log.is_log else best_delimiter(usual_lines)
        self._has_warned = False
        as_saved, lines = lines, [*map(self.log.as_row, lines)] if self.log.is_log else lines
        rows = [cells_of(line, self._delimiter) for line in lines]
        self._skipped_lines = _first_data_row(rows)
        self.preamble = "\n".join(lines[: self._skipped_lines])
        data = [row for row in rows[self._skipped_lines :] if any(map(is_value, row))]
        self._width = Counter(map(len, data)).most_common(1)[0][0]
        self.sample = [row for row in data if len(row) == self._width]
        if len(self.sample) > 2 and CLOCK.fullmatch(self.sample[1][0]) and not CLOCK.fullmatch(self.sample[0][0]):
            del self.sample[0]  # The capture began in the middle of a line.
        self.host_column = 0 if self.log.has_host_time else None
        """The one with the time at which a logger received each line, if the file is such a log."""
        self.names = self._log_names(as_saved) if self.log.is_log else self._header(lines[: self._skipped_lines])
        if not any(self.names) and self._width > 2:
            self._name_host_time()

    def holds_clock_times(self, column: int) -> bool:
        return bool(CLOCK.fullmatch(self.sample[0][column]))

    def has_other_zero(self, column: int) -> bool:
        """Whether this time column is known not to count from the video's start."""
        return not self._clock(column).is_elapsed if self.holds_clock_times(column) else self.host_column is not None

    def pieces(self, columns: Sequence[int]) -> Iterator[dict[int, Array]]:
        """The columns as float64, a few megabytes at a time. Clock times become seconds, and other text NaN."""
        import pandas as pd  # It is slow to load, and commands that read no signal do without it.

        cells = {column: [row[column] for row in self.sample] for column in columns}
        decimal = _decimal_mark(list(chain(*cells.values())))
        own_decimal = {column: _clear_decimal_mark(cells[column]) or decimal for column in columns}
        clocks = {column: self._clock(column) for column in columns if self.holds_clock_times(column)}
        for text in self._texts():
            try:
                frame = pd.read_csv(
                    io.BytesIO(text.encode()),
                    sep=r"\s+" if self._delimiter == " " else self._delimiter,
                    decimal=decimal,
                    dtype={column: str for column in columns if own_decimal[column] != decimal},
                    names=range(self._width),
                    usecols=columns,
                    index_col=False,
                    skipinitialspace=True,
                    low_memory=False,
                )
            except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
                raise BioTuchError(f"its rows cannot be read: {error}") from None
            numbers = {
                column: self._numbers(frame[column], column, own_decimal[column])
                for column in columns
                if column not in clocks
            }
            yield numbers | {
                column: clock.seconds(frame[column].astype(str).str.strip()) for column, clock in clocks.items()
            }

    def _clock(self, column: int) -> "ClockTimes":
        from biotuch_io.signals.clock_times import ClockTimes

        name = self.names[column]
        return ClockTimes(self.sample[0][column], "elapsed" in words(name), is_wall_clock=name == HOST_TIME)

    def _name_host_time(self) -> None:
        """A table without a header, and with one column of dates or times of day, is a logger's too."""
        clocks = [column for column in range(self._width) if self.holds_clock_times(column)]
        if len(clocks) == 1 and self.has_other_zero(clocks[0]):
            self.host_column = clocks[0]
            self.names[self.host_column] = HOST_TIME
            self.names = self._with_words_named(self.names)

    def _with_words_named(self, names: list[str]) -> list[str]:
        """Marks each nameless column that holds no value, such as a logger's INFO, so that it is never chosen."""
        has_values = [any(is_value(row[column]) for row in self.sample) for column in range(self._width)]
        return [name if name or has_values[column] else NO_VALUES for column, name in enumerate(names)]

    def _log_names(self, lines: list[str]) -> list[str]:
        """A log's columns are named by their labels, or by a line that the board or the logger wrote above them."""
        above = [self.log.as_row(line) for line in lines[: self._skipped_lines] if line.strip()][-1:]
        headers = [line.split() for line in above] + [line.split("\t") for line in above]
        width = self._width - self.log.has_host_time
        names = [""] * self._width
        for given in (*sorted(headers, key=len), self.log.labels):
            if len(given) in (width, self._width) and any(map(is_known_name, given)):
                names = given
        names = self._with_words_named([HOST_TIME] * (self._width - len(names)) + names)
        return [names[0] or HOST_TIME, *names[1:]] if self.log.has_host_time else names

    def _texts(self) -> Iterator[str]:
        with self._path.open(encoding=self._encoding, errors="replace") as file:
            for _ in range(self._skipped_lines):
                file.readline()
            before = ""
            while text := file.read(_PIECE_CHARACTERS) + file.readline(LONGEST_LINE):
                if not text.endswith("\n"):
                    *_, previous, last = ("\n" + before[-LONGEST_LINE:] + text).rsplit("\n", 2)
                    if self._is_half_written(last, previous):
                        text = text.removesuffix(last)
                before, text = text, with_ascii_digits(text)
                if self.log.is_log:
                    text = "\n".join(map(self.log.as_row, text.split("\n")))
                if self._width == 1 or self._delimiter in text:
                    yield text.removeprefix("\ufeff")

    def _is_half_written(self, last: str, previous: str) -> bool:
        """Whether a last row without a line end has fewer cells than the one before, or a shorter last cell.

        A whole row may too. But dropping it costs one sample, where 850 cut to 85 would look like a touch.
        """
        if len(last) >= LONGEST_LINE:
            raise BioTuchError(f"it has a line of over {LONGEST_LINE} characters")
        if not (last.strip() and previous.strip()):
            return False
        rows = (self.log.as_row(line) if self.log.is_log else line for line in (last, previous))
        cells, cells_before = (cells_of(row, self._delimiter) or [""] for row in rows)
        is_shorter = len(cells) < len(cells_before) or len(cells[-1]) < len(cells_before[-1])
        if is_shorter and not self._has_warned:
            log.warning("'%s': the last row, '%s', may be half written, and is left out", self._path, last[:60])
            self._has_warned = True
        return is_shorter

    def _numbers(self, cells: Any, column: int, decimal: str) -> Array:
        import pandas as pd

        if cells.dtype.kind in "fiu":
            return np.asarray(cells, np.float64)
        cells = cells.astype(str).str.strip()
        if COMPLEX.fullmatch(self.sample[len(self.sample) // 2][column]):
            parts = cells.str.extract(f"^{COMPLEX.pattern}$", flags=re.I).astype(float)
            return np.asarray(np.hypot(parts[0], parts[1]), np.float64)
        grouping = f"{GROUPING}|[{'.' if decimal == ',' else ','}]"
        cells = cells.str.replace(rf"(?<=\d)({grouping})(?=\d{{3}}(?!\d))", "", regex=True)
        cells = cells.str.replace(decimal, ".").str.replace("\u2212", "-")
        return np.asarray(pd.to_numeric(cells, errors="coerce"), np.float64)

    def _header(self, lines: list[str]) -> list[str]:
        """The nearest line above the data that names its columns, joined with a line of units if there is one."""
        filled = max(index + 1 for row in self.sample for index, cell in enumerate(row) if cell)
        units = [""] * self._width
        for line in reversed(lines):
            splits = (cells_of(line.lstrip("#% \ufeff"), delimiter) for delimiter in self._delimiter + ",;\t")
            names = next((cells for cells in splits if len(cells) >= filled and any(cells)), None)
            if names is None or any(map(is_value, names)) or (self._delimiter == " " and len(names) > self._width):
                continue
            names = [f"{name} {unit}".strip() for name, unit in zip(names + units, units, strict=False)]
            if any(units) or not all(map(is_unit, names)):
                return names
            units = names
        above = cells_of(lines[-1], self._delimiter) if lines else []
        if 1 < len(above) < filled and self._delimiter != " " and not any(map(is_value, above)):
            raise BioTuchError(
                f"its header names {len(above)} columns but its rows have {filled}: "
                "name every column, and with decimal commas put ';' between them"
            )
        return units


def _first_lines(lines: list[str]) -> list[str]:
    """Up to the `_SAMPLE_LINES`th that is not empty."""
    filled = [index for index, line in enumerate(lines) if line.strip()]
    return lines[: filled[:_SAMPLE_LINES][-1] + 1] if filled else lines


def _first_data_row(rows: list[list[str]]) -> int:
    """The first of two rows running that have values where most rows do."""
    filled = [(index, row) for index, row in enumerate(rows) if any(row)]
    patterns = Counter(tuple(i for i, cell in enumerate(row) if is_value(cell)) for _, row in filled)
    del patterns[()]
    if not patterns:
        raise BioTuchError(f"it has no rows of numbers in its first {_SAMPLE_LINES} lines")
    usual = patterns.most_common(1)[0][0]

    def is_data(row: list[str]) -> bool:
        cells = [row[i] for i in usual if i < len(row) and row[i].lower() not in _MISSING]
        return len(row) > usual[-1] and bool(cells) and all(map(is_value, cells))

    data = [is_data(row) for _, row in filled]
    firsts = [index for (index, _), this, after in zip(filled, data, [*data[1:], True], strict=True) if this and after]
    if not firsts:
        raise BioTuchError("its rows of numbers are broken up by text: keep one header and one row for each sample")
    first = firsts[0]
    while first and _has_time_alone(rows[first - 1], rows[first]):
        first -= 1
    return first


def _has_time_alone(row: list[str], below: list[str]) -> bool:
    """Whether a row above the data is a sample whose value is an error, such as OVLD. The signal starts with it."""
    is_alike = len(row) == len(below) > 1 and abs(len(row[0]) - len(below[0])) <= 1
    return is_alike and is_value(row[0])


def _decimal_mark(cells: list[str]) -> str:
    if mark := _clear_decimal_mark(cells):
        return mark
    if unclear := [cell for cell in cells if NUMBER.fullmatch(cell) and "," in cell]:
        raise BioTuchError(f"the comma in '{unclear[0]}' could mark decimals or thousands: save it with decimal points")
    return "."


def _clear_decimal_mark(cells: list[str]) -> str:
    """Empty if no cell has a mark, or if every mark could group thousands."""
    marked = [cell for cell in cells if NUMBER.fullmatch(cell) and re.search("[.,]", cell)]
    telling = [cell for cell in marked if not re.fullmatch(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+", cell)]
    if not telling:
        return ""
    return "," if 2 * sum(cell.rfind(",") > cell.rfind(".") for cell in telling) > len(telling) else "."
