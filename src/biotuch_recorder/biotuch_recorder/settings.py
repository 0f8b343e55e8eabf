"""The settings of the recorder's, the prompter's and the player's nodes."""

from dataclasses import dataclass

from biotuch_core.settings import Settings, setting
from biotuch_io.settings import InputSettings


@dataclass(frozen=True)
class RecorderSettings(Settings):
    record: str = setting(
        "", "Record from the start, to a bag of this name, or into this folder if it ends with / or is recordings"
    )
    jpeg_quality: int = setting(90, "The quality at which raw images are recorded", limits=(10, 100))


@dataclass(frozen=True)
class RecorderWiring(Settings):
    graph_settings: str = setting("{}", "Every node's settings as JSON, to keep in the bag")
    state_file: str = setting("", "Where the open bag's name is kept, so that a restart carries on with it")


@dataclass(frozen=True)
class PrompterSettings(Settings):
    prompt_s: float = setting(
        0.0, "Go on to the next prompt after this long; 0 waits for Next. The simulator's default is 6", "s", (0, 3600)
    )


@dataclass(frozen=True)
class PrompterWiring(Settings):
    place_file: str = setting("", "Where the current prompt is kept, so that a restart carries on from it")


@dataclass(frozen=True)
class PlayerSettings(Settings):
    bag: str = setting("", "The bag to play: its folder, or one .mcap or .db3 file")
    rate: float = setting(1.0, "How many times as fast as it was recorded to play it", limits=(0.01, 100))
    topics: str = setting("", InputSettings.describe()["topics"].meaning)


@dataclass(frozen=True)
class PlayerWiring(Settings):
    plays_estimates: bool = setting(False, "Whether the bag's estimates stand in for the estimator")
    plays_contacts: bool = setting(True, "Whether its contacts stand in for the detector, if it has no impedance")
