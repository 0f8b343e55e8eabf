"""A study's protocol: a table with a row for each prompt."""

import re
from pathlib import Path

from biotuch_core.errors import BioTuchError
from biotuch_core.prompts import read_regions
from biotuch_core.records import Expected, Prompt

from biotuch_io.settings import STANDARD_PROTOCOL
from biotuch_io.text_table import Row, read_rows

MOST_PROMPTS = 2000
_LONGEST_CELL = 1000
_STANDARD_FILE = Path(__file__).with_name("data") / "standard_protocol.csv"
_SPACE = re.compile(r"[\s\x00-\x1f]+")
"""Control characters count as space, since a prompt goes to the terminal too."""
_ALIASES = {"text": "prompt", "instruction": "prompt", "left_hand": "left", "right_hand": "right"}


def read_protocol(path: str, participant: str = "") -> list[Prompt]:
    """The prompts in a file, or in the one that comes with BioTUCH. They have no stamps yet."""
    file = _STANDARD_FILE if path == STANDARD_PROTOCOL else path
    rows = read_rows(file, "protocol", ["gesture"], ["category", "left", "right", "prompt"], _ALIASES)
    if not 1 <= len(rows) <= MOST_PROMPTS:
        raise BioTuchError(f"protocol '{path}' has {len(rows)} prompts: it must have from 1 to {MOST_PROMPTS}")
    prompts = []
    for number, row in enumerate(rows, 1):
        try:
            prompts.append(_prompt(row, participant, number, len(rows)))
        except BioTuchError as error:
            raise BioTuchError(f"protocol '{path}', line {row.line}: {error}") from None
    return prompts


def _prompt(row: Row, participant: str, number: int, count: int) -> Prompt:
    cells = {name: _SPACE.sub(" ", cell).strip() for name, cell in row.cells.items()}
    if not cells["gesture"]:
        raise BioTuchError("it names no gesture: give each row a short name, such as nose")
    if max(map(len, cells.values())) > _LONGEST_CELL:
        raise BioTuchError(f"a cell is past the limit of {_LONGEST_CELL} characters: shorten it")
    return Prompt(
        stamp_ns=0,
        participant=participant,
        number=number,
        gesture=cells["gesture"],
        category=cells["category"].lower(),
        text=cells["prompt"] or cells["gesture"].replace("_", " "),
        expected=Expected(read_regions(cells["left"]), read_regions(cells["right"])),
        count=count,
    )
