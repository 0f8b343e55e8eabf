"""What a take holds, in words."""

from collections.abc import Mapping
from dataclasses import dataclass

from biotuch_io.bags import bag as bags


@dataclass(frozen=True)
class Holdings:
    counts: Mapping[str, int]
    """Of messages, by type. A type that is absent counts 0."""
    needs_signal: bool

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing in it to refine. The detector's UNKNOWN states and the diagnostics do not count."""
        return not (self._has_pictures or self._count(bags.IMPEDANCE))

    @property
    def is_worth_keeping(self) -> bool:
        return not self.is_empty or bool(self._count(bags.NOTE))

    @property
    def lack(self) -> str:
        """What is missing for the take to be refined, or else an empty text."""
        if self.is_empty:
            return "the take is empty: no images and no signal have reached it"
        if not self._has_pictures:
            return "the take has no images"
        return "the take has no signal" if self.needs_signal and not self._count(bags.IMPEDANCE) else ""

    def __str__(self) -> str:
        """Such as "370 images, 366 bodies, the signal, 1 note"."""
        parts = [
            _counted(self._count(bags.COMPRESSED_IMAGE), "image", "images"),
            _counted(self._count(bags.REFINED), "body", "bodies"),
            "the signal" if self._count(bags.IMPEDANCE) else "",
            _counted(self._count(bags.NOTE), "note", "notes"),
        ]
        return ", ".join(filter(None, parts)) or "nothing"

    @property
    def _has_pictures(self) -> bool:
        return bool(self._count(bags.COMPRESSED_IMAGE) or self._count(bags.ESTIMATE))

    def _count(self, kind: str) -> int:
        return self.counts.get(kind, 0)


def _counted(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}" if count else ""
