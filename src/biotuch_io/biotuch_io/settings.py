"""What the user may say about an input, or about a signal file."""

from dataclasses import dataclass

from biotuch_core.errors import BioTuchError
from biotuch_core.settings import Settings, setting

FPS_LIMITS = (0.1, 1000)
USUAL_FPS = 30.0
EXPORT_NAMES = {
    "amass": "amass.npz",
    "authors": "authors",
    "bedlam": "bedlam",
    "gltf": "body.glb",
    "video": "overlay.mp4",
}
"""What each form of export is called beside its result."""
DATA_CARD = "DATA_CARD.md"
"""It describes a training set, and marks its folder as one of ours."""
ESTIMATORS = ("authors", "multi-hmr", "smpler-x", "aios", "easymocap", "smpl")


@dataclass(frozen=True)
class InputSettings(Settings):
    fps: float = setting(
        0.0,
        "The frame rate of an input with no times; 0 for the rate that it states, or else 30",
        "Hz",
        (0, FPS_LIMITS[1]),
    )
    source: str = setting(
        "auto",
        "The estimator that wrote a folder, where its files do not tell; 'authors' is any with a flat hand mean",
        choices=("auto", *ESTIMATORS),
    )
    topics: str = setting("", "Where a bag holds several graphs or cameras: how the wanted topics begin, with commas")

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.fps < FPS_LIMITS[0]:
            raise BioTuchError(f"fps must be from {FPS_LIMITS[0]:g} to {FPS_LIMITS[1]:g} Hz, not {self.fps}")


STANDARD_PROTOCOL = "standard"
"""The name of the protocol that comes with BioTUCH."""
_LONGEST_PARTICIPANT = 64


@dataclass(frozen=True)
class StudySettings(Settings):
    protocol: str = setting("", f"A table of prompts to show one at a time, or '{STANDARD_PROTOCOL}' for our own")
    participant: str = setting("", "The participant's id, such as P07, which is kept in each recording")

    def __post_init__(self) -> None:
        super().__post_init__()
        name = self.participant
        if not name.isprintable() or name != name.strip() or len(name) > _LONGEST_PARTICIPANT:
            raise BioTuchError(
                f"participant {name!r} must be up to {_LONGEST_PARTICIPANT} characters, with no space at either end"
            )


@dataclass(frozen=True)
class TrainingSettings(Settings):
    blur_faces: bool = setting(
        False, "Blur faces in every picture, and withhold images where the face's place is unknown"
    )
    every: int = setting(1, "For bedlam: take one frame in this many", limits=(1, 100_000))
    validation: str = setting("", "For bedlam: the participants of val.npz, with commas between; by default, a fifth")


NS_PER_UNIT = {"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1.0}
_UNIX_NS = (1.2e18, 2.2e18)
"""From 2008 to 2039."""


def unix_ns_per_unit(time: float) -> float:
    """The unit of a Unix time, which its size tells. 0 for any other number."""
    return next((ns for ns in NS_PER_UNIT.values() if _UNIX_NS[0] <= time * ns <= _UNIX_NS[1]), 0.0)


@dataclass(frozen=True)
class SignalLayout(Settings):
    """What a signal file does not say for itself."""

    time_column: str = setting("", "The name of the time column, or its number from 1")
    value_column: str = setting("", "The name of the magnitude column, or its number from 1")
    time_unit: str = setting("auto", "The unit of the time column", choices=("auto", *NS_PER_UNIT, "ticks"))
    clock_hz: float = setting(0.0, "Ticks per second; 0 for LabOne's 60 MHz in its own files", "Hz", (0, 1e12))
    sample_rate_hz: float = setting(
        0.0, "The sample rate of a file with no time column; 0 to use that column", "Hz", (0, 1e7)
    )
    start: str = setting(
        "auto",
        "The file's time, in seconds, at the first video frame, or 'first' for its first sample. "
        "'auto' is 0, unless the times are ticks, dates, times of day or a serial monitor's",
    )
