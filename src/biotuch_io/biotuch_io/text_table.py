"""Small tables of text with named columns, as people type them and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

import charset_normalizer
from biotuch_core.errors import BioTuchError, existing_file
from biotuch_core.settings import nearest_name

MOST_BYTES = 32 << 20
_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 100
_END = "\ue000"
"""A last line, which is in no text. It stays a row of its own unless a quotation mark swallows it."""


class Row(NamedTuple):
    line: int
    """Where the row begins in the file, from 1."""
    cells: dict[str, str]
    """By the column's name. Every wanted column is there, and is empty if the file lacks it."""


def read_rows(
    path: Path | str,
    what: str,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, str] = MappingProxyType({}),
) -> list[Row]:
    """The rows under the first one that names all the `required` columns. `what` names the file in errors.

    `aliases` maps other names for a column to ours. Titles, empty rows, `#` comments and other columns are passed over.
    """
    file = existing_file(path, what)
    try:
        text = _text_of(file)
        for delimiter in _DELIMITERS:
            rows = _filled_rows(text, delimiter)
            for _, cells in islice(rows, _MOST_TITLE_ROWS):
                names = [aliases.get(name, name) for name in map(_column_name, cells)]
                if set(required) <= set(names):
                    return list(_named_rows(rows, names, (*required, *optional), delimiter))
        raise BioTuchError(f"no row names the columns: begin it with {','.join((*required, *optional))}")
    except (BioTuchError, csv.Error) as error:
        raise BioTuchError(f"{what} '{path}': {error}") from None


def _text_of(file: Path) -> str:
    if file.stat().st_size > MOST_BYTES:
        raise BioTuchError(f"it is past the limit of {MOST_BYTES >> 20} MB")
    return str(decoded(file.read_bytes())).removeprefix("\ufeff")


def decoded(data: bytes) -> charset_normalizer.CharsetMatch:
    """A table's text, and its encoding."""
    text = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=0.6).best()
    if text is None:
        raise BioTuchError("it is not a text table: save it as CSV")
    return text


def _filled_rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds anything, with its first line's number."""
    reader = csv.reader(io.StringIO(f"{text}\n{_END}", newline=None), delimiter=delimiter, skipinitialspace=True)
    line = 1
    for row in reader:
        if row == [_END]:
            return
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield line, cells
        line = reader.line_num + 1


def _column_name(cell: str) -> str:
    """In lower case, with `_` between its words."""
    return "_".join(re.findall(r"[^\W_]+", cell.lower()))


def _named_rows(
    rows: Iterator[tuple[int, list[str]]], names: list[str], wanted: Sequence[str], delimiter: str
) -> Iterator[Row]:
    _check_names(names, wanted)
    for line, cells in rows:
        if cells[-1].endswith(_END):
            raise BioTuchError(f"line {line}: a quotation mark is opened and never closed")
        is_header_again = list(map(_column_name, cells)) == names
        if is_header_again or re.match(r"#(?!\d|[A-Z]+[!?]$|DIV/0!|N/A$|#+$)|```", cells[0]):
            continue
        if any(cells[len(names) :]):
            raise BioTuchError(
                f"line {line} has more cells than the header: put text with a {delimiter!r} in it between double quotes"
            )
        named = dict(zip(names, cells, strict=False))
        yield Row(line, {name: named.get(name, "") for name in wanted})


def _check_names(names: list[str], wanted: Sequence[str]) -> None:
    """A misspelt column would otherwise be passed over, and its values with it."""
    absent = [name for name in wanted if name not in names]
    for name in names:
        if name in wanted and names.count(name) > 1:
            raise BioTuchError(f"two columns are named {name}: keep one")
        if name not in wanted and (meant := nearest_name(name, absent, likeness=0.75)):
            raise BioTuchError(f"it has a column '{name}' and none named '{meant}': rename it")
