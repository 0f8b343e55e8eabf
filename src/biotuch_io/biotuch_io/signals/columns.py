"""Which columns of a file hold the signal, and in which units. Read from its names, or told by the user."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from biotuch_core.errors import BioTuchError

from biotuch_io.settings import SignalLayout

LABONE_CLOCK_HZ = 60e6
NO_VALUES = "unnamed"
"""The name that we give a column of words which has none."""
SWEEP = "it is a frequency sweep, not a time series: record at one frequency with LabOne's Plotter or Data Acquisition"

_UNIT_WORDS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], "s"),
    **dict.fromkeys(["ms", "msec", "millis", "millisecond", "milliseconds"], "ms"),
    **dict.fromkeys(["us", "usec", "micros", "microsecond", "microseconds"], "us"),
    **dict.fromkeys(["ns", "nsec", "nanosecond", "nanoseconds"], "ns"),
    **dict.fromkeys(["tick", "ticks"], "ticks"),
}
_LONG_UNITS = {"min", "mins", "minutes", "h", "hours", "days"}
_TIME = {"t", "time", "times", "timestamp", "stamp", "datetime", "elapsed", "zeit", *_UNIT_WORDS}
_MAGNITUDE = {"magnitude", "mag", "abs", "absz", "zabs", "zmag", "zmod", "modulus", "betrag"}
_REAL = {"real", "re", "realz", "zreal", "zre", "rez", "resistance"}
_IMAGINARY = {"imag", "im", "imaginary", "imagz", "zimag", "zim", "imz", "reactance"}
_LOOSELY_MAGNITUDE = {
    "z",
    "impedance",
    "impedanz",
    "bioimpedance",
    "ohm",
    "ohms",
    "kohm",
    "value",
    "amplitude",
    "signal",
}
_FREQUENCY = {"f", "freq", "frequency"}
_NOT_MAGNITUDE = {"phase", "phasez", "angle", "deg", "rad", "db", "chunk", "index", "unnamed", "frame", *_FREQUENCY}


@dataclass(frozen=True)
class Columns:
    time: int | None
    values: tuple[int, ...]
    """The magnitude, or the real and imaginary parts."""
    frequency: int | None
    ohm_per_unit: float

    @property
    def used(self) -> list[int]:
        return sorted({column for column in (*self.values, self.time, self.frequency) if column is not None})


def words(name: str) -> set[str]:
    """'absZ (kΩ)' gives abs, z and kohm."""
    name = unicodedata.normalize("NFKC", name).replace("μ", "u").replace("Ω", "ohm")
    name = re.sub(r"\|\s*z\s*\|", " abs ", name, flags=re.IGNORECASE)
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.replace("kOhm", "kohm")).lower()  # splits camelCase
    name = name.replace("z''", " imag ").replace("z'", " real ")
    return set(re.findall(r"[a-z]+", name))


def is_unit(text: str) -> bool:
    return words(text) <= {*_UNIT_WORDS, "ohm", "ohms", "kohm", "hz", "deg", "rad"}


def is_known_name(text: str) -> bool:
    return bool(words(text) & (_TIME | _MAGNITUDE | _REAL | _IMAGINARY | _LOOSELY_MAGNITUDE))


def choose_columns(names: Sequence[str], layout: SignalLayout) -> Columns:
    """A column without a name has an empty one."""
    named = [words(name) for name in names]
    if "fieldname" in {word for name in named for word in name}:
        raise BioTuchError(SWEEP)
    frequency = next((index for index, name in enumerate(named) if name & _FREQUENCY), None)
    time = _time_column(names, layout)
    if time is None and not layout.sample_rate_hz:
        if frequency is not None:
            raise BioTuchError(SWEEP)
        raise BioTuchError(f"no time column was found among {_listed(names)}: pass --time-column, or --sample-rate-hz")
    values = _value_columns(names, time, layout)
    return Columns(time, values, frequency, 1e3 if "kohm" in named[values[0]] else 1.0)


def time_unit(names: Sequence[str], time: int, layout: SignalLayout) -> str:
    """The unit that the user or the header gives, or empty."""
    if layout.time_unit != "auto":
        return layout.time_unit
    if words(names[time]) & _LONG_UNITS:
        raise BioTuchError(f"its time, '{names[time]}', is in a unit longer than seconds: convert it")
    units = {_UNIT_WORDS[word] for word in words(names[time]) & _UNIT_WORDS.keys()}
    if len(units) > 1:
        units.discard("ticks")  # MicroPython's ticks_ms and ticks_us
    if not units and (layout.clock_hz or (is_labone(names) and words(names[time]) == {"timestamp"})):
        return "ticks"
    return units.pop() if len(units) == 1 else ""


def is_labone(names: Sequence[str]) -> bool:
    return {"chunk", "timestamp"} <= {name.strip().lower() for name in names}


def _time_column(names: Sequence[str], layout: SignalLayout) -> int | None:
    if layout.time_column:
        return _told(names, layout.time_column)
    found = [index for index, name in enumerate(names) if words(name) & _TIME]
    if len(found) > 1:
        with_unit = [index for index in found if words(names[index]) & _UNIT_WORDS.keys()]
        if len(with_unit) != 1:
            raise BioTuchError(f"several columns hold time ({_listed(names, found)}): pass --time-column")
        found = with_unit
    if found:
        return found[0]
    return 0 if len(names) == 2 and not any(names) else None


def _value_columns(names: Sequence[str], time: int | None, layout: SignalLayout) -> tuple[int, ...]:
    if layout.value_column:
        return (_told(names, layout.value_column),)
    rest = {index: words(name) for index, name in enumerate(names) if index != time}
    if not rest:
        raise BioTuchError(f"it has only the time, {_listed(names)}: add a column with the magnitude")
    rest = {index: name for index, name in rest.items() if not name & (_NOT_MAGNITUDE | _TIME)}
    magnitude, real, imaginary, loose = (
        [index for index, name in rest.items() if name & wanted]
        for wanted in (_MAGNITUDE, _REAL, _IMAGINARY, _LOOSELY_MAGNITUDE)
    )
    if not magnitude and len(real) == len(imaginary) == 1:
        return real[0], imaginary[0]
    found = magnitude or loose or [index for index, name in rest.items() if name] or list(rest)
    if len(found) != 1 or found == imaginary:
        raise BioTuchError(f"it is not clear which of {_listed(names)} is the magnitude: pass --value-column")
    return (found[0],)


def _told(names: Sequence[str], wanted: str) -> int:
    folded = [name.strip().casefold() for name in names]
    if wanted.strip().casefold() in folded:
        return folded.index(wanted.strip().casefold())
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise BioTuchError(f"there is no column '{wanted}' among {_listed(names)}")


def _listed(names: Sequence[str], indices: Sequence[int] | None = None) -> str:
    shown = list(indices or range(len(names)))
    return ", ".join(
        f"column {index + 1}" if names[index] in ("", NO_VALUES) else f"'{names[index][:40]}'" for index in shown[:12]
    )
