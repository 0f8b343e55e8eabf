"""The simulated participant's settings."""

from dataclasses import dataclass

from biotuch_core.errors import BioTuchError
from biotuch_core.settings import Settings, setting

from biotuch_sim.gestures import CATEGORIES, GESTURES, TOUR, chosen_gestures

_LEAST = {"stature_m": 1.4, "bmi": 16.0}


@dataclass(frozen=True)
class SimSettings(Settings):
    gestures: str = setting(
        TOUR,
        f"What the participant does, separated by commas: all, a category ({', '.join(CATEGORIES)}) "
        f"or a gesture ({', '.join(GESTURES)}). Add :left or :right to choose its hand.",
    )
    hand: str = setting("either", "The hand that leads each gesture.", choices=("either", "left", "right"))
    seed: int = setting(
        0, "Varies the participant's shape and colours, the view and the timing.", limits=(0, 2**31 - 1)
    )
    posture: str = setting("standing", "How the participant is placed.", choices=("standing", "seated"))
    framing: str = setting("upper", "How much of the participant the camera sees.", choices=("upper", "whole"))
    turn_deg: float = setting(0.0, "How far the participant is turned to their left.", "degrees", (-180, 180))
    pitch_deg: float = setting(
        0.0,
        "How far the simulated camera looks down, from a place that keeps the participant framed.",
        "degrees",
        (-45, 60),
    )
    build: str = setting(
        "usual",
        "What the seed draws: a build near the average, or any from thin to heavy and short to tall.",
        choices=("usual", "varied"),
    )
    stature_m: float = setting(
        0.0, "The participant's height, from 1.4 to 2.1; 0 leaves it to the seed.", "m", (0, 2.1)
    )
    bmi: float = setting(0.0, "Their body mass index, from 16 to 36; 0 leaves it to the seed.", "kg/m^2", (0, 36))
    image_width: int = setting(640, "The simulated image's width.", "pixels", (160, 2048))
    image_height: int = setting(480, "The simulated image's height.", "pixels", (120, 2048))
    image_rate_hz: float = setting(30.0, "The simulated camera's rate.", "Hz", (1, 120))
    impedance_rate_hz: float = setting(1000.0, "The simulated sensor's rate.", "Hz", (20, 13400))

    def __post_init__(self) -> None:
        super().__post_init__()
        chosen_gestures(self.gestures)
        for name, least in _LEAST.items():
            if 0 < (value := getattr(self, name)) < least:
                raise BioTuchError(f"{name} is {value:g}: pass at least {least:g}, or 0 to leave it to the seed")


@dataclass(frozen=True)
class SimWiring(Settings):
    virtual_port: str = setting("", "Where the virtual wearable appears; empty for none")
    images: bool = setting(True, "Whether to publish camera images")
    is_prompted: bool = setting(False, "Whether each gesture waits for the prompt with its number")
