"""The settings of the offline commands, of the graph as a whole, and of its session."""

import re
from dataclasses import dataclass

from biotuch_body.settings import BodyModelSettings
from biotuch_core.errors import BioTuchError
from biotuch_core.frame_names import DEFAULT_NAMESPACE
from biotuch_core.live.network import NETWORK
from biotuch_core.settings import Settings, setting
from biotuch_detector.settings import METHODS as DETECTORS
from biotuch_detector.settings import DetectorSettings
from biotuch_estimator.settings import EstimatorSettings
from biotuch_io.settings import FPS_LIMITS, InputSettings, SignalLayout
from biotuch_refiner.settings import METHODS, RefinerSettings

_SWITCH = ("auto", "true", "false")


@dataclass(frozen=True)
class GraphSettings(Settings):
    estimator: str = setting(
        "mediapipe", "With 'topic', your own estimator publishes BodyEstimate", choices=("mediapipe", "topic")
    )
    rviz: str = setting("auto", "Open RViz; 'auto' does if it is installed and has a display", choices=_SWITCH)
    viewer: str = setting("auto", "Serve the browser view; 'auto' does unless RViz opens", choices=_SWITCH)
    params_file: str = setting("", "A ROS parameter file for the nodes. Arguments override it")
    namespace: str = setting(DEFAULT_NAMESPACE, "The namespace of the nodes and their topics")
    network: str = setting(NETWORK.default, NETWORK.meaning, choices=NETWORK.choices)
    use_sim_time: bool = setting(False, "Take the time from /clock, as a simulator or `ros2 bag play --clock` gives it")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch(r"/?([A-Za-z_]\w*(/[A-Za-z_]\w*)*)?/?", self.namespace, re.ASCII):
            raise BioTuchError(
                f"namespace '{self.namespace}' must be names of letters, digits and '_', with '/' between"
            )

    @property
    def absolute_namespace(self) -> str:
        return "/" + self.namespace.strip("/")


@dataclass(frozen=True)
class SessionSettings(Settings):
    loop: bool = setting(False, "Play files again and again")
    duration: float = setting(0.0, "Stop after this long; 0 for no limit", "s", (0, 1e7))


@dataclass(frozen=True)
class SessionWiring(Settings):
    nodes: str = setting("", "The nodes to wait for, with commas between")
    replay_rate: float = setting(0.0, "How fast a bag is played; 0 if none is", limits=(0, 100))
    replay_start_ns: int = setting(0, "When the bag begins, on the clock of its stamps", "ns", (0, 2**62))


@dataclass(frozen=True)
class RefineSettings(Settings):
    method: str = setting("ours", "Ours, the paper's, or the paper's with one loss only", choices=METHODS)
    causal: bool = setting(False, "Use no future frame, as the live graph does")
    camera_offset_s: float = setting(
        0.0, "The image's stamp minus the sensor's time. If it is not given, it is estimated", "s", (-4e9, 4e9)
    )


@dataclass(frozen=True)
class ParticipantSettings(Settings):
    participant: str = setting("", "Who is in all the inputs, whatever their bags say. Their takes get one shape")
    participant_from_folder: bool = setting(False, "Where a bag names nobody, use the name of each input's folder")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.participant and self.participant_from_folder:
            raise BioTuchError("--participant and --participant-from-folder both say who is in the inputs: give one")


@dataclass(frozen=True)
class ReviewSettings(Settings):
    port: int = setting(8090, "The page's port; if it is taken, the next free one (default 8090)", limits=(0, 65535))


@dataclass(frozen=True)
class DetectSettings(Settings):
    method: str = setting("ours", "The detector (default ours)", choices=DETECTORS)
    causal: bool = setting(False, "The states as they are published live, never revised")
    fps: float = setting(30.0, "The video's frame rate (default 30)", "Hz", FPS_LIMITS)


REFINE_GROUPS: dict[type[Settings], str] = {
    RefineSettings: "method",
    ParticipantSettings: "study",
    BodyModelSettings: "body",
    InputSettings: "where a folder does not say",
    SignalLayout: "where the signal's file does not say",
    DetectorSettings: "detector",
    EstimatorSettings: "estimator",
    RefinerSettings: "refiner",
}
"""The options of `refine`, as a command and in the API, with their titles in its help."""
DETECT_GROUPS: dict[type[Settings], str] = {
    DetectSettings: "method",
    DetectorSettings: "detector",
    SignalLayout: "where the file does not say",
}
"""The same for `detect`."""
