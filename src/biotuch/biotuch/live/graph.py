"""The live graph, described once. `biotuch capture` and capture.launch.py both start what `capture_graph` returns;
`biotuch replay` and replay.launch.py, what `replay_graph` does.

Every setting of a node that takes part is also an argument, under the same name.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from biotuch_body.settings import BodyModelSettings
from biotuch_bridge.settings import BridgeSettings, ViewerSettings
from biotuch_camera.settings import CameraSettings
from biotuch_core.errors import BioTuchError, existing_file
from biotuch_core.settings import JournalWiring, Setting, Settings, check_names
from biotuch_detector.settings import DetectorSettings
from biotuch_estimator.settings import EstimatorSettings, EstimatorWiring
from biotuch_io.settings import SignalLayout, StudySettings
from biotuch_recorder.settings import (
    PlayerSettings,
    PlayerWiring,
    PrompterSettings,
    PrompterWiring,
    RecorderSettings,
    RecorderWiring,
)
from biotuch_refiner.settings import PairingSettings, RefinerSettings, RefinerWiring
from biotuch_sensor.mfia.permit import grant_permit
from biotuch_sensor.settings import MfiaSettings, MfiaWiring, SensorSettings
from biotuch_sim.settings import SimSettings, SimWiring

from biotuch.live.parameter_file import read_parameter_file
from biotuch.live.rviz import RVIZ, opens_rviz, rviz_arguments
from biotuch.settings import GraphSettings, SessionSettings, SessionWiring


@dataclass(frozen=True)
class Program:
    """The executable `NAME_node` of `package`."""

    package: str
    settings: tuple[type[Settings], ...] = ()
    """What users may set."""
    wiring: tuple[type[Settings], ...] = ()
    """What only the graph sets."""


PROGRAMS = {
    "sensor": Program("biotuch_sensor", (SensorSettings, MfiaSettings, SignalLayout), (MfiaWiring,)),
    "detector": Program("biotuch_detector", (DetectorSettings,)),
    "camera": Program("biotuch_camera", (CameraSettings,)),
    "estimator": Program("biotuch_estimator", (BodyModelSettings, EstimatorSettings), (EstimatorWiring,)),
    "refiner": Program(
        "biotuch_refiner", (BodyModelSettings, PairingSettings, RefinerSettings), (RefinerWiring, JournalWiring)
    ),
    "bridge": Program("biotuch_bridge", (BodyModelSettings, BridgeSettings)),
    "viewer": Program("biotuch_bridge", (BodyModelSettings, ViewerSettings), (JournalWiring,)),
    "sim": Program("biotuch_sim", (BodyModelSettings, SimSettings), (SimWiring,)),
    "player": Program("biotuch_recorder", (PlayerSettings,), (PlayerWiring,)),
    "prompter": Program("biotuch_recorder", (StudySettings, PrompterSettings), (PrompterWiring,)),
    "recorder": Program("biotuch_recorder", (RecorderSettings,), (RecorderWiring,)),
    "session": Program("biotuch", (SessionSettings,), (SessionWiring, JournalWiring)),
}
_CAPTURE_ONLY = {"sensor", "camera", "sim", "prompter"}
_REPLAY_ONLY = {"player"}
_SIMULATED_PROMPT_S = 6.0
"""Long enough for the simulated participant's slowest gesture."""


@dataclass(frozen=True)
class NodeSpec:
    name: str
    package: str
    executable: str
    parameters: dict[str, Any] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()
    restarts: bool = True
    """False for a window, which its user may close."""
    is_needed: bool = True
    """False for a view. The graph and its recording go on without one that cannot run."""


@dataclass(frozen=True)
class Graph:
    namespace: str
    nodes: tuple[NodeSpec, ...]
    network: str


def declared(*groups: type[Settings]) -> dict[str, Setting]:
    return {name: setting for group in groups for name, setting in group.describe().items()}


def capture_arguments() -> dict[str, Setting]:
    return _arguments_without(_REPLAY_ONLY)


def replay_arguments() -> dict[str, Setting]:
    return _arguments_without(_CAPTURE_ONLY)


def _arguments_without(names: set[str]) -> dict[str, Setting]:
    programs = (program for name, program in PROGRAMS.items() if name not in names)
    return declared(GraphSettings, *(group for program in programs for group in program.settings))


def capture_graph(arguments: Mapping[str, str], scratch: Path) -> Graph:
    """`arguments` are those that the user gave. `scratch` is an empty folder that lasts as long as the graph."""
    options, values = _resolve(arguments, capture_arguments())
    if "impedance" in values["sensor"]:
        values["sensor"].setdefault("sensor", "file")
    elif values["camera"].get("contacts"):
        values["sensor"].setdefault("sensor", "none")
    sensor, camera = _group(SensorSettings, values["sensor"]), _group(CameraSettings, values["camera"])
    if options.estimator == "topic" and "camera" not in values["camera"]:
        camera = CameraSettings("topic")
    _check_inputs(sensor, camera, values)

    port = str(scratch / "wearable") if sensor.sensor == "sim" else ""
    values["sensor"] |= {"port": port} if port else {}
    if sensor.sensor == "mfia":
        values["sensor"] |= {"permit_file": grant_permit(scratch)}
    values["sim"] |= {"virtual_port": port, "images": camera.camera == "sim"}
    values["estimator"] |= {"simulated": camera.camera == "sim"}
    values["refiner"] |= {"guesses_contacts": sensor.sensor == "vision"}
    wanted = {
        "estimator": options.estimator == "mediapipe",
        "refiner": True,
        "sim": "sim" in (sensor.sensor, camera.camera),
        "camera": camera.camera not in ("sim", "topic"),
        "sensor": sensor.sensor not in ("none", "vision"),
        "detector": sensor.sensor != "vision" and not camera.contacts,
        "prompter": any(values["prompter"].get(name) for name in StudySettings.describe()),
    }
    values["prompter"] |= {"place_file": str(scratch / "prompt")}
    if protocol := values["prompter"].get("protocol"):
        _wire_protocol(protocol, values, wanted["sim"])
        options = replace(options, viewer="true") if options.viewer == "auto" else options  # RViz shows no prompts
    return _assemble(options, [name for name, takes_part in wanted.items() if takes_part], values, scratch)


def replay_graph(arguments: Mapping[str, str], scratch: Path) -> Graph:
    """A bag in place of the sensor and the camera. Its own estimates are used if it has no images, or on request."""
    from biotuch_io.bags.bag import CONTACT, ESTIMATE, Bag  # slow to load, for a command whose help must be instant
    from biotuch_recorder.playback import Playback

    options, values = _resolve(arguments, replay_arguments())
    player = _group(PlayerSettings, values["player"])
    if not player.bag:
        raise BioTuchError("name the bag to play: bag:=BAG")
    bag = Bag(Path(player.bag).expanduser(), player.topics)
    estimates_anew = options.estimator == "mediapipe" and bag.image_type is not None
    plays_estimates = not estimates_anew and ESTIMATE in bag.topics
    guesses = bag.settings.get("sensor") == "vision"
    playback = Playback(bag, plays_estimates, with_contacts=not guesses)
    for name, known in declared(PairingSettings, RefinerSettings).items():
        if name in bag.settings:
            values["refiner"].setdefault(name, known.parse(name, str(bag.settings[name])))
    _check_files({"body model": values["refiner"].get("body_model")})
    values["player"] |= {"plays_estimates": plays_estimates, "plays_contacts": not guesses}
    values["refiner"] |= {"guesses_contacts": guesses}
    values["estimator"] |= {"simulated": bag.is_simulated}
    values["session"] |= {"replay_rate": player.rate, "replay_start_ns": playback.start_ns}
    detects = not guesses and CONTACT not in playback.kinds
    wanted = {"estimator": estimates_anew, "refiner": True, "player": True, "detector": detects}
    return _assemble(options, [name for name, takes_part in wanted.items() if takes_part], values, scratch)


def _wire_protocol(protocol: str, values: dict[str, dict[str, Any]], is_simulated: bool) -> None:
    """Refuses a bad protocol before any process starts, and has the simulated participant follow a good one."""
    from biotuch_io.protocol_file import read_protocol  # slow to load, for a command whose help must be instant
    from biotuch_sim.study.prompted import gestures_for

    prompts = read_protocol(protocol)
    if is_simulated:
        if "gestures" in values["sim"]:
            raise BioTuchError("the simulated participant follows either gestures:= or protocol:=, so pass only one")
        values["sim"] |= {"gestures": gestures_for(prompts), "is_prompted": True}
        values["prompter"].setdefault("prompt_s", _SIMULATED_PROMPT_S)


def _resolve(
    arguments: Mapping[str, str], known: Mapping[str, Setting]
) -> tuple[GraphSettings, dict[str, dict[str, Any]]]:
    """The graph's own settings, and each program's values: those of the parameter file, then the arguments."""
    check_names("argument", arguments, known)
    own = GraphSettings.from_text({name: text for name, text in arguments.items() if name in GraphSettings.describe()})
    settings = {name: declared(*program.settings) for name, program in PROGRAMS.items()}
    values = read_parameter_file(own.params_file, own.namespace, settings)
    for node, known in settings.items():
        values[node] |= {name: known[name].parse(name, text) for name, text in arguments.items() if name in known}
        for group in PROGRAMS[node].settings:
            _group(group, values[node])
    return own, values


def _assemble(options: GraphSettings, names: list[str], values: dict[str, dict[str, Any]], scratch: Path) -> Graph:
    """Adds the outputs and the session. The start waits for neither view."""
    rviz, names = opens_rviz(options.rviz), [*names, "bridge", "recorder"]
    values["recorder"] |= {"graph_settings": _as_json(names, values), "state_file": str(scratch / "recording")}
    values["refiner"] |= {"offset_file": str(scratch / "offset")}
    values["session"] |= {"nodes": ",".join(names)}
    names.append("session")
    if options.viewer == "true" or (options.viewer == "auto" and not rviz):
        names.append("viewer")
    clock = {"use_sim_time": True} if options.use_sim_time else {}
    nodes = []
    for name in names:
        program = PROGRAMS[name]
        journal = {"touch_file": str(scratch / "touches")} if JournalWiring in program.wiring else {}
        parameters = values[name] | journal | clock
        nodes.append(NodeSpec(name, program.package, f"{name}_node", parameters, is_needed=name != "viewer"))
    if rviz:
        nodes.append(NodeSpec("rviz", RVIZ, RVIZ, clock, rviz_arguments(options.namespace), False, is_needed=False))
    return Graph(options.absolute_namespace, tuple(nodes), options.network)


def _as_json(names: list[str], values: dict[str, dict[str, Any]]) -> str:
    """Defaults too, since a later release may have others."""
    groups = (_group(group, values[name]) for name in names for group in PROGRAMS[name].settings)
    settings = {name: value for group in groups for name, value in asdict(group).items()}
    wiring = {
        "simulated": values["estimator"]["simulated"],
        "is_prompted": "is_prompted" in values["sim"],
        "has_detector": "detector" in names,
    }
    if values["refiner"]["guesses_contacts"]:
        settings["sensor"] = "vision"
    return json.dumps(settings | wiring)


def _group[Group: Settings](group: type[Group], values: Mapping[str, Any]) -> Group:
    return group(**{name: values[name] for name in group.describe() if name in values})


def _check_inputs(sensor: SensorSettings, camera: CameraSettings, values: dict[str, dict[str, Any]]) -> None:
    """What can be refused before any process starts."""
    if (sensor.sensor == "file") != bool(sensor.impedance):
        raise BioTuchError("sensor:=file and impedance:=FILE go together")
    if sensor.sensor == "mfia":
        _group(MfiaSettings, values["sensor"]).check_usable()
    is_video = not camera.device and camera.camera not in ("sim", "topic")
    if camera.contacts and not (is_video and sensor.sensor == "none"):
        raise BioTuchError(
            "contacts:=FILE lists a video's frames in place of a sensor: pass it with camera:=VIDEO alone"
        )
    if (camera.contacts or sensor.sensor == "vision") and values["refiner"].get("camera_offset_s"):
        raise BioTuchError("without a sensor, contacts are on the video's own clock: leave camera_offset_s at 0")
    files = {
        "contacts": camera.contacts,
        "signal": sensor.impedance,
        "video": (camera.camera or ".") if is_video else "",
        "calibration": camera.calibration,
        "body model": values["refiner"].get("body_model"),
    }
    _check_files(files)


def _check_files(files: Mapping[str, str | None]) -> None:
    for what, path in files.items():
        if path:
            existing_file(path, what)
