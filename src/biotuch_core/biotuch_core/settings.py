"""Settings, each declared once with its meaning, unit and range.

A group of settings is a frozen dataclass that derives from `Settings` and declares its fields with `setting`.
ROS parameters, `name:=value` overrides and the reference page all derive from `describe`.
"""

import dataclasses
import difflib
import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from biotuch_core.errors import BioTuchError

_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}


@dataclass(frozen=True)
class Setting:
    default: Any
    meaning: str
    unit: str = ""
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()

    @property
    def default_text(self) -> str:
        return str(self.default).lower() if isinstance(self.default, bool) else str(self.default)

    @property
    def help(self) -> str:
        """The meaning, with the choices or the range and unit."""
        limits = "{:g} to {:g}".format(*self.limits) if self.limits else ""
        detail = ", ".join(self.choices) or f"{limits} {self.unit}".strip()
        return self.meaning.rstrip(".") + (f" ({detail})" if detail else "")

    def parse(self, name: str, text: str) -> Any:
        kind = type(self.default)
        try:
            return _BOOLEANS[text.lower()] if kind is bool else kind(text)
        except (KeyError, ValueError):
            wanted = {bool: "true or false", int: "a whole number", float: "a number"}[kind]
            raise BioTuchError(f"{name} must be {wanted}, not '{text}'") from None

    def check(self, name: str, value: Any) -> None:
        if self.choices and value not in self.choices:
            raise BioTuchError(f"{name} must be one of {', '.join(self.choices)}, not '{value}'")
        low, high = self.limits or (-math.inf, math.inf)
        if isinstance(value, int | float) and not low <= value <= high:
            raise BioTuchError(f"{name} must be from {low:g} to {high:g}{f' {self.unit}'.rstrip()}, not {value}")


def setting[Value: (bool, int, float, str)](
    default: Value,
    meaning: str,
    unit: str = "",
    limits: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
) -> Value:
    """Declare one field of a `Settings` dataclass."""
    declared = Setting(default, meaning, unit, limits, choices)
    return dataclasses.field(default=default, metadata={"setting": declared})


def nearest_name(name: str, valid: Iterable[str], likeness: float = 0.6) -> str:
    """The valid name that was probably meant, or else empty. `likeness` is from 0 to 1, by `difflib`."""
    return "".join(difflib.get_close_matches(name, list(valid), n=1, cutoff=likeness))


def unknown_name(what: str, name: str, valid: Iterable[str]) -> BioTuchError:
    """The error for a misspelt name: it suggests the nearest valid one, or lists them all."""
    names = sorted(valid)
    near = nearest_name(name, names)
    hint = f"did you mean '{near}'?" if near else f"choose from {', '.join(names)}"
    return BioTuchError(f"unknown {what} '{name}': {hint}")


def check_names(what: str, names: Iterable[str], valid: Collection[str]) -> None:
    for name in names:
        if name not in valid:
            raise unknown_name(what, name, valid)


@dataclass(frozen=True)
class Settings:
    """Base of every group of settings. Values are checked on construction."""

    def __post_init__(self) -> None:
        for name, declared in self.describe().items():
            declared.check(name, getattr(self, name))

    @classmethod
    def describe(cls) -> dict[str, Setting]:
        return {field.name: field.metadata["setting"] for field in dataclasses.fields(cls)}

    @classmethod
    def from_text(cls, values: Mapping[str, str]) -> Self:
        declared = cls.describe()
        check_names("argument", values, declared)
        return cls(**{name: declared[name].parse(name, text) for name, text in values.items()})

    @classmethod
    def from_own(cls, values: Mapping[str, Any]) -> Self:
        """From this group's own names among the values of several groups."""
        return cls.from_text({name: str(value) for name, value in values.items() if name in cls.describe()})


def read_groups(groups: Iterable[type[Settings]], values: Mapping[str, str]) -> list[Settings]:
    """Each group with its values. A name that is in none of them is refused."""
    read = [group.from_own(values) for group in groups]
    check_names("option", values, {name for group in read for name in group.describe()})
    return read


@dataclass(frozen=True)
class JournalWiring(Settings):
    touch_file: str = setting("", "Where the touch events are kept, for nodes that restart")
