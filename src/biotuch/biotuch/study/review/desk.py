"""A study under review. A decision is in its take's labels file before anything else is done with it.

poses.npz and the tables follow in the background. If that is cut short, whatever opens the take next catches up.
"""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from biotuch_core.errors import BioTuchError, log, one_line
from biotuch_io.atomic import sole_writer
from biotuch_io.importers.inputs import frames_of
from biotuch_io.results.folder import REPORT, has_current_table, save_folder
from biotuch_io.results.labels_file import Label, decision_note, labels_in, stored_labels
from biotuch_io.results.result import POSES, read_keys
from biotuch_io.results.touch_table import TOUCHES, join_touch_tables, read_touch_table, touch_cells, write_touch_table

from biotuch.offline.guided.kept_labels import editing_labels
from biotuch.study.review.decisions import Decision
from biotuch.study.review.entries import Entry, Outline, State, entries_of
from biotuch.study.review.open_take import OpenTake
from biotuch.study.saved_takes import changed_labels, result_files

_MOST_OPEN = 4


class Desk:
    """Its methods are for one thread."""

    def __init__(self, path: Path, body_model: str) -> None:
        self._files = {file.parent.name: file for file in map(Path.resolve, result_files(path))}
        if odd := [file for file in self._files.values() if file.name != POSES]:
            raise BioTuchError(f"'{odd[0]}' is not in a result's folder: name the folder that 'biotuch refine' wrote")
        self._body_model = body_model
        self._open = OrderedDict[str, OpenTake]()
        self._entries: dict[str, list[Entry]] = {}
        self._doubted: dict[str, set[tuple[int, int]]] = {}
        """The frames of whatever has been doubtful. It keeps its place in the list once it is reviewed."""
        self._listed: list[Entry] = []
        self._saver = ThreadPoolExecutor(1)
        self._saves: dict[str, Future[None]] = {}
        self._had_report: set[str] = set()
        self.problems: dict[str, str] = {}
        """By take, why it cannot be opened or saved."""
        for name in self._files:
            try:
                self._list_saved(name)
            except (BioTuchError, OSError) as error:
                self._complain(name, error)
        if not self._entries:
            raise BioTuchError(f"no result in '{path}' can be opened")

    @property
    def entries(self) -> list[Entry]:
        """Of all takes, doubtful ones first."""
        if not self._listed:
            every = (entry for name in self._files for entry in self._entries.get(name, ()))
            self._listed = sorted(every, key=lambda entry: not self._was_doubted(entry))
        return self._listed

    def entries_in(self, name: str) -> list[Entry]:
        return self._entries[name]

    def open(self, name: str) -> OpenTake:
        """It is loaded again if another program has rewritten it."""
        file, take = self._files[name], self._open.get(name)
        if take is None or not (self._is_saving(name) or take.saved_ns == file.stat().st_mtime_ns):
            take = self._open[name] = OpenTake(file, self._body_model)
            self._list_open(name)
            if (labels := changed_labels(file, take.result.label_rows)) is not None:
                self._apply(name, labels)
        self._open.move_to_end(name)
        for oldest in list(self._open)[:-_MOST_OPEN]:
            if not self._is_saving(oldest):
                del self._open[oldest]
        return take

    def decide(self, name: str, decision: Decision, on_saved: Callable[[list[Label]], None]) -> None:
        """`on_saved` gets its labels as they are stored, for `undo`, before the take is corrected."""
        take = self.open(name)
        take.check_correctable()
        with editing_labels(take.file.parent) as labels:
            note = decision_note(max((label.decision for label in labels), default=0) + 1, decision.words)
            added = [replace(label, note=note) for label in decision.labels]
            labels += added
        on_saved(added)
        self._apply(name, labels)

    def last_decision(self, name: str) -> list[Label]:
        labels = stored_labels(self._files[name].parent) or []
        number = max((label.decision for label in labels), default=0)
        return [label for label in labels if number and label.decision == number]

    def undo(self, name: str, decided: Sequence[Label]) -> None:
        take = self.open(name)
        take.check_correctable()
        with editing_labels(take.file.parent) as labels:
            labels[:] = [label for label in labels if label not in decided]
        self._apply(name, labels)

    def wait_until_saved(self) -> None:
        wait(self._saves.values())

    def close(self) -> None:
        """Waits for what is being saved, and then writes again the reports of the takes that have changed."""
        self.wait_until_saved()
        for name in self._saves.keys() - self.problems.keys():  # Another program may have saved an older state since.
            self._list_saved(name)
        self._saver.shutdown()
        for name in sorted(self._had_report - self.problems.keys()):
            take = OpenTake(self._files[name], self._body_model)
            result = take.result
            frames = frames_of(result.filmed_in, result.source_fps, result.source_topics) if result.filmed_in else ()
            save_folder(take.file.parent, result, take.model, frames)

    def _apply(self, name: str, labels: list[Label]) -> None:
        take = self._open[name]
        if labels != labels_in(take.result.label_rows):
            take.correct(labels)
        self._list_open(name)
        if take.file.with_name(REPORT).exists():
            self._had_report.add(name)
        if name in self._saves:
            self._saves[name].cancel()
        self._saves[name] = self._saver.submit(self._save, name, take)

    def _save(self, name: str, take: OpenTake) -> None:
        """On the saver's thread. A result that another program has written meanwhile is left as it is."""
        folder = take.file.parent
        try:
            if take.saved_ns == take.file.stat().st_mtime_ns:
                take.saved_ns = save_folder(folder, take.result, None, ()).stat().st_mtime_ns
            if (folder.parent / TOUCHES).exists():
                with sole_writer(folder.parent):
                    join_touch_tables(folder.parent)
            self.problems.pop(name, None)
        except (BioTuchError, OSError) as error:
            self._complain(name, error)

    def _is_saving(self, name: str) -> bool:
        return name in self._saves and not self._saves[name].done()

    def _list_saved(self, name: str) -> None:
        file = self._files[name]
        table, keys = file.with_name(TOUCHES), read_keys(file, Outline._fields)
        is_current = "contact" in keys and has_current_table(file.parent)
        if is_current and changed_labels(file, Outline(**keys).label_rows) is None:
            with suppress(ValueError):  # A spreadsheet has had its way with the table.
                self._list(name, entries_of(name, read_touch_table(table), Outline(**keys)))
                return
        take = self.open(name)
        if not (self._is_saving(name) or has_current_table(file.parent)):
            with sole_writer(file.parent):
                write_touch_table(table, name, take.result)

    def _list_open(self, name: str) -> None:
        result = self._open[name].result
        outline = Outline(*(getattr(result, key) for key in Outline._fields))
        self._list(name, entries_of(name, touch_cells(name, result), outline))

    def _list(self, name: str, entries: list[Entry]) -> None:
        self._entries[name], self._listed = entries, []
        doubtful = (entry for entry in entries if entry.state is State.DOUBTFUL)
        self._doubted.setdefault(name, set()).update((entry.first_frame, entry.last_frame) for entry in doubtful)

    def _was_doubted(self, entry: Entry) -> bool:
        return any(entry.overlap(*frames) > 0 for frames in self._doubted[entry.take])

    def _complain(self, name: str, error: BioTuchError | OSError) -> None:
        self.problems[name] = one_line(error)
        log.warning("%s: %s", name, self.problems[name])
