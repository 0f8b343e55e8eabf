"""Splitting a line of text into cells, and telling which of them are values."""

import csv
import re

from biotuch_io.signals.clock_patterns import CLOCK

LONGEST_LINE = 1 << 16
GROUPING = "[ '\u00a0\u202f\u2019]"
NUMBER = re.compile(
    rf"[-+\u2212]?(\d+({GROUPING}\d{{3}}(?!\d))*([.,]\d{{3}}(?=[.,]))*(\.\d*|,\d+)?|[.,]\d+)(e[-+]?\d+)?", re.I
)
_REAL = r"\d+(?:\.\d*)?(?:e[-+]?\d+)?"
COMPLEX = re.compile(rf"\(?([-+]?{_REAL})([-+]{_REAL})[ij]\)?", re.I)
_FULL_WIDTH = {ord(character) + 0xFEE0: character for character in "0123456789+-.:/"}
_DELIMITERS = "\t;|, "
_FORMULA = re.compile(r"'*[-=+@\t\r]")
"""A spreadsheet would run a cell that begins so, but for the apostrophes."""


def as_text_cell(text: str) -> str:
    """Somebody's text, as a cell that no spreadsheet runs."""
    return f"'{text}" if _FORMULA.match(text) else text


def from_text_cell(cell: str) -> str:
    """The inverse of `as_text_cell`."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def with_ascii_digits(text: str) -> str:
    """East Asian keyboards type full-width ones."""
    return text if text.isascii() else text.translate(_FULL_WIDTH)


def cells_of(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return re.findall(r"\S+(?: [(\[][^)\]]*[)\]])?", line)
    row = next(csv.reader([line[:LONGEST_LINE]], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in row]


def is_value(cell: str) -> bool:
    return len(cell) < 64 and any(pattern.fullmatch(cell) for pattern in (NUMBER, CLOCK, COMPLEX))


def best_delimiter(lines: list[str]) -> str:
    return max(_DELIMITERS, key=lambda delimiter: _fitness(lines, delimiter))


def _fitness(lines: list[str], delimiter: str) -> float:
    """Values count for a delimiter, and numbers that it leaves stuck together count against it."""
    cells = [cell for line in lines for cell in cells_of(line, delimiter)]
    return sum(1 if is_value(cell) else -0.5 * bool(re.search(r"\d", cell)) for cell in cells)
