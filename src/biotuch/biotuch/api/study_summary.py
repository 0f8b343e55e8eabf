"""What `biotuch.summary` returns."""

from collections import Counter
from pathlib import Path

import pandas as pd
from biotuch_body.model import BodyModel
from biotuch_core.errors import log
from biotuch_core.records import Array
from biotuch_io.atomic import atomic_path
from biotuch_io.results.result import model_for
from biotuch_io.signals.cells import as_text_cell

from biotuch.api.arguments import AnyPath, as_path, file_errors_as_ours
from biotuch.study.saved_takes import current_result, result_files
from biotuch.study.tallies import Item, items_of, tally, usual_doubts
from biotuch.study.touch_map import save_touch_map, seconds_touched

SUMMARY = "summary.csv"
TOUCH_MAP = "summary.png"


class Summary:
    """The counts, durations and doubts of every result in a folder. Each table ends with a row for all."""

    def __init__(self, folder: Path, body_model: str) -> None:
        self._items: list[Item] = []
        self._seconds: dict[str, tuple[BodyModel, Array]] = {}
        """By the hash of the body model, since vertices differ from one to another."""
        self._takes = Counter[str]()
        self._duration_s = 0.0
        self._participants: set[str] = set()
        for file in result_files(folder):
            result = current_result(file, body_model)
            self._items += items_of(result)
            model, seconds = self._seconds.get(result.body_model_hash) or (model_for(result, file, body_model), 0)
            self._seconds[model.hash] = model, seconds + seconds_touched(result, model)
            self._takes.update(all=1, simulated=int(result.simulated), guessed=int(result.guessed))
            self._duration_s += result.time_s[-1] - result.time_s[0] + 1 / result.fps
            self._participants.add(result.participant)

    def __repr__(self) -> str:
        return f"<Summary of {self.headline}>"

    def __str__(self) -> str:
        tables = (table.to_string(index=False, na_rep="-") for table in (self.by_participant, self.by_category))
        doubts = "\n".join(f"{count:6}  {reason}" for reason, count in self.doubts)
        return "\n\n".join([self.headline, *tables, *([f"Doubts still to review:\n{doubts}"] if doubts else [])])

    @property
    def headline(self) -> str:
        takes, people = self._takes["all"], len(self._participants - {""})
        parts = [f"{takes} take{'s' * (takes != 1)}", f"{people} named participant{'s' * (people != 1)}"]
        parts.append(f"{self._duration_s / 60:.1f} minutes")
        marks = {"simulated": "simulated", "guessed": "with contacts guessed from the video"}
        return ", ".join(parts) + "".join(f"; {self._takes[key]} {marks[key]}" for key in marks if self._takes[key])

    @property
    def by_participant(self) -> pd.DataFrame:
        return tally(self._items, ["participant"])

    @property
    def by_category(self) -> pd.DataFrame:
        return tally(self._items, ["category"])

    @property
    def table(self) -> pd.DataFrame:
        """By participant and category."""
        return tally(self._items, ["participant", "category"])

    @property
    def doubts(self) -> list[tuple[str, int]]:
        """Each reason, with the number of unreviewed touches that have it."""
        return usual_doubts(self._items)

    @file_errors_as_ours
    def save(self, folder: AnyPath) -> list[Path]:
        """Write `table` as summary.csv, and `plot` as summary.png. Returns their paths."""
        paths, table = [as_path(folder) / name for name in (SUMMARY, TOUCH_MAP)], self.table
        table[["participant", "category"]] = table[["participant", "category"]].map(as_text_cell)
        with atomic_path(paths[0]) as unfinished:
            table.to_csv(unfinished, index=False)
        self.plot(paths[1])
        return paths

    @file_errors_as_ours
    def plot(self, path: AnyPath) -> None:
        """Draw where on the body the touches fall, as .png, .svg or .pdf."""
        model, seconds = max(self._seconds.values(), key=lambda pair: pair[1].sum())
        if len(self._seconds) > 1:
            log.warning("the results are on several body models, and the picture has only those on %s", model.name)
        save_touch_map(as_path(path), model, seconds, f"Where touches fall: {self.headline}")
