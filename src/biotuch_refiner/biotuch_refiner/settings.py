"""The refiner's settings."""

from dataclasses import dataclass

from biotuch_core.settings import Settings, setting

METHODS = ("ours", "paper", "paper-2d", "paper-contact")
"""The last two are the ablations of the paper's Table 2."""


@dataclass(frozen=True)
class RefinerSettings(Settings):
    depth_sigma_m: float = setting(
        0.09, "Typical error of a hand along the camera ray, if the estimator does not state its own.", "m", (0.01, 0.5)
    )
    keypoint_sigma_m: float = setting(
        0.01, "Typical error of a fully confident keypoint, measured at the person.", "m", (0.001, 0.2)
    )
    smoothing_window_s: float = setting(
        0.12, "Offline: the width (sigma) of the window in which motion is taken to be a parabola.", "s", (0.001, 1.0)
    )
    smoothing_cutoff_hz: float = setting(
        3.0, "One Euro filter: the cutoff for a joint at rest. Lower is smoother and lags more.", "Hz", (0.1, 1000.0)
    )
    smoothing_speed_gain: float = setting(
        12.0, "One Euro filter: how far the cutoff rises for each rad/s or m/s.", "Hz s", (0.0, 1000.0)
    )


@dataclass(frozen=True)
class PairingSettings(Settings):
    camera_offset_s: float = setting(
        0.0,
        "How much later the camera stamps a moment than the sensor does. It can be set while running",
        "s",
        (-1.5, 1.5),
    )


@dataclass(frozen=True)
class RefinerWiring(Settings):
    guesses_contacts: bool = setting(False, "Whether contact is guessed from the estimates, for want of a sensor")
    offset_file: str = setting("", "Where an offset that was set while running is kept, for after a restart")
