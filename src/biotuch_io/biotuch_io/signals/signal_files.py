"""A recording of impedance as a file: a text table, a LabOne export, a MATLAB file or NumPy arrays."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from biotuch_core.errors import BioTuchError, existing_file, log
from biotuch_core.records import NS_PER_S, Array, ImpedanceBlock
from biotuch_core.signals import Signal, sample_stamps_ns

from biotuch_io.atomic import atomic_path
from biotuch_io.settings import SignalLayout
from biotuch_io.signals import signal_arrays
from biotuch_io.signals.columns import LABONE_CLOCK_HZ, SWEEP, choose_columns
from biotuch_io.signals.monitor_logs import board_unit, is_counter
from biotuch_io.signals.tables import Table
from biotuch_io.signals.timeline import Timeline

MOST_SAMPLES = 1_000_000_000
"""4 GB in memory, or 20 hours at 13.4 kHz."""
_FEWEST_ROWS = 10
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers", ".h5", ".hdf5")


def read_signal(path: Path | str, layout: SignalLayout | None = None) -> Signal:
    """The signal, with time 0 at the first video frame (see `SignalLayout.start`)."""
    file = existing_file(path, "signal")
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            blocks = tuple(_read_blocks(file, layout or SignalLayout()))
        if sum(len(block.magnitude_ohm) for block in blocks) < 2:
            raise BioTuchError("it has fewer than two samples")
        if all(np.isnan(block.magnitude_ohm).all() for block in blocks):
            raise BioTuchError("none of its values is a number: check the straps and the ranges, or --value-column")
        if not any((block.magnitude_ohm > 0).sum() > (block.magnitude_ohm <= 0).sum() for block in blocks):
            raise BioTuchError("its values are not positive numbers, as magnitudes are: pass --value-column")
    except BioTuchError as error:
        raise BioTuchError(f"signal '{path}': {error}") from None
    return Signal(blocks)


def write_signal(path: Path, signal: Signal) -> None:
    """As CSV that `read_signal` reads."""
    with atomic_path(path) as unfinished, unfinished.open("w") as file:
        file.write("time_s,magnitude_ohm\n")
        for block in signal.blocks:
            np.savetxt(file, np.c_[sample_stamps_ns(block) / NS_PER_S, block.magnitude_ohm], "%.7f,%.7g")


def _read_blocks(path: Path, layout: SignalLayout) -> Iterator[ImpedanceBlock]:
    source, layout = _open(path, layout)
    columns = choose_columns(source.names, layout)
    timeline = Timeline(source, columns, layout)
    count = untimed = 0
    for piece in source.pieces(columns.used):
        if columns.frequency is not None and _varies(piece[columns.frequency]):
            raise BioTuchError(SWEEP)
        parts = [piece[column] for column in columns.values]
        magnitude_ohm = (np.hypot(*parts) if len(parts) == 2 else parts[0]) * columns.ohm_per_unit
        times = count + np.arange(len(magnitude_ohm), dtype=float) if columns.time is None else piece[columns.time]
        count += len(times)
        if count > MOST_SAMPLES:
            raise BioTuchError(f"it has over {MOST_SAMPLES:,} samples: split it")
        timed = np.isfinite(times)
        untimed += int(np.count_nonzero(~timed & np.isfinite(magnitude_ohm)))
        if timed.any():
            yield from timeline.blocks(times[timed], magnitude_ohm[timed])
    untimed += timeline.damaged
    if untimed > max(2, count // 100):
        raise BioTuchError(f"{untimed} rows have a value but no readable time: use numbers, dates or times of day")
    if untimed:
        log.warning("'%s': rows without a readable time were skipped: %d", path, untimed)


def _open(path: Path, layout: SignalLayout) -> tuple[Table | signal_arrays.Arrays, SignalLayout]:
    """The file, and the layout with whatever the file adds to it."""
    if path.suffix.lower() in _WORKBOOKS:
        raise BioTuchError(f"{path.suffix} files are not read: save it as CSV")
    if path.suffix.lower() in signal_arrays.SUFFIXES:
        arrays = signal_arrays.Arrays(path)
        clock_hz = layout.clock_hz or arrays.clock_hz() or LABONE_CLOCK_HZ * arrays.is_labone
        return arrays, dataclasses.replace(
            layout, clock_hz=clock_hz, sample_rate_hz=layout.sample_rate_hz or arrays.rate_hz()
        )
    table = Table(path)
    if "sweep frequency" in table.preamble.lower():
        raise BioTuchError(SWEEP)
    return table, layout if table.host_column is None else _with_board_clock(table, table.host_column, layout)


def _with_board_clock(table: Table, host_column: int, layout: SignalLayout) -> SignalLayout:
    """A board's own time beats the host's, which has the delays of USB. Any other counter is no magnitude."""
    piece = next(table.pieces(range(len(table.names))), {})
    for column in range(host_column + 1, len(piece)):
        if not is_counter(piece[column]):
            continue
        unit = board_unit(piece[column], piece[host_column])
        is_chosen = layout.time_column.casefold() in ("", str(column + 1), table.names[column].casefold())
        if unit and is_chosen:
            unit = unit if layout.time_unit == "auto" else layout.time_unit
            layout = dataclasses.replace(layout, time_column=str(column + 1), time_unit=unit)
        elif not table.names[column]:
            table.names[column] = "index"
    return dataclasses.replace(layout, time_column=layout.time_column or str(host_column + 1))


def is_signal(path: Path) -> bool:
    """Whether a file holds a signal, and not notes or the like. Only its start is read."""
    try:
        return path.suffix.lower() in signal_arrays.SUFFIXES or len(Table(path).sample) > _FEWEST_ROWS
    except BioTuchError:
        return False


def _varies(values: Array) -> bool:
    values = values[np.isfinite(values)]
    return len(np.unique(values[:1000])) > 3 and bool(values.max() > 1.1 * values.min())
