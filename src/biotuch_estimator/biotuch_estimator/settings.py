"""The estimator's settings."""

from dataclasses import dataclass

from biotuch_core.errors import BioTuchError
from biotuch_core.settings import Settings, setting

_SHORTEST_M = 1.3
_COUNTED_FPS = 30


@dataclass(frozen=True)
class EstimatorSettings(Settings):
    person: int = setting(
        0,
        "Whom to follow when several are in view, counted from the image's left from 1; 0 is the nearest, "
        "or offline the one whose hands agree with the signal.",
        limits=(0, 16),
    )
    idle_hand_period: int = setting(
        4, "A hand that hangs still is tracked once in this many frames, counted at 30 fps.", "frames", limits=(1, 30)
    )
    height_m: float = setting(
        0.0, "The person's height, which fixes the scale; 0 guesses it from their proportions", "m", (0, 2.3)
    )

    @property
    def idle_period_s(self) -> float:
        return self.idle_hand_period / _COUNTED_FPS

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.height_m < _SHORTEST_M:
            raise BioTuchError(
                f"height_m must be at least {_SHORTEST_M} m, not {self.height_m}: the bodies are adults'"
            )


@dataclass(frozen=True)
class EstimatorWiring(Settings):
    simulated: bool = setting(False, "Whether the images are simulated, which image messages cannot say")
