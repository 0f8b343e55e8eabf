"""The sensor's settings."""

from dataclasses import dataclass

from biotuch_core.errors import BioTuchError
from biotuch_core.settings import Settings, setting


@dataclass(frozen=True)
class SensorSettings(Settings):
    sensor: str = setting(
        "wearable",
        "Where impedance comes from. With 'none', something else may publish it. "
        "With 'vision' there is none, and contacts are guessed from the video",
        choices=("sim", "wearable", "max30001", "mfia", "file", "none", "vision"),
    )
    port: str = setting(
        "",
        "The wearable's device, USB serial number or socket://HOST:PORT; empty to find it by USB id. "
        "For the MFIA, its data server's HOST[:PORT]; empty for this machine",
    )
    baud: int = setting(115_200, "The wearable's baud rate, which native USB ignores", "Bd", (1200, 12_000_000))
    impedance: str = setting("", "The signal file that sensor:=file plays")


@dataclass(frozen=True)
class MfiaSettings(Settings):
    mfia_device: str = setting("", "The MFIA's serial, such as dev1234; empty for the only one that the server sees")
    mfia_amplitude_v: float = setting(
        0.0, "The peak voltage across the participant. It must be given: read docs/hardware.md first", "V", (0, 0.5)
    )
    mfia_frequency_hz: float = setting(2.29e6, "The excitation frequency", "Hz", (1e5, 5e6))
    mfia_rate_hz: float = setting(13_400.0, "Samples a second, which the device rounds", "Hz", (100, 110_000))
    mfia_terminals: int = setting(2, "Two- or four-terminal measurement", limits=(2, 4))
    mfia_current_range_a: float = setting(0.01, "The fixed range of the current input", "A", (1e-4, 0.01))
    mfia_voltage_range_v: float = setting(1.0, "The fixed range of the voltage input", "V", (0.001, 3))
    mfia_open_ohm: float = setting(
        10_000.0, "With two terminals, a higher impedance counts as an open circuit", "ohm", (100, 1e9)
    )

    def check_usable(self) -> None:
        if not self.mfia_amplitude_v:
            raise BioTuchError(
                "the MFIA passes current through a person, so it has no default amplitude: "
                "read docs/hardware.md, then pass mfia_amplitude_v:=VOLTS"
            )
        if self.mfia_terminals not in (2, 4):
            raise BioTuchError(f"mfia_terminals must be 2 or 4, not {self.mfia_terminals}")


@dataclass(frozen=True)
class MfiaWiring(Settings):
    permit_file: str = setting(
        "", "A file that allows one start of the MFIA's output. The node that uses it deletes it"
    )
