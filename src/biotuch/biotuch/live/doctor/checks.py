"""The checks of `biotuch doctor`. Each tries the real thing, and returns what it found or raises the remedy."""

import importlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from biotuch_body.model import load_body_model
from biotuch_body.settings import BodyModelSettings
from biotuch_camera.settings import CameraSettings
from biotuch_camera.webcam import Webcam
from biotuch_core.errors import BioTuchError, one_line
from biotuch_core.records import NS_PER_S, Frame, ImpedanceBlock
from biotuch_core.signals import SLOWEST_RATE_HZ, Signal
from biotuch_detector.settings import DetectorSettings
from biotuch_estimator.estimator import Estimator
from biotuch_estimator.settings import EstimatorSettings
from biotuch_io.calibration import read_calibration
from biotuch_io.importers.numbered import read_contact_frames
from biotuch_io.settings import SignalLayout
from biotuch_io.signals.signal_files import read_signal, write_signal
from biotuch_io.video import Video
from biotuch_sensor.boards.board_driver import open_board
from biotuch_sensor.boards.kinds import BOARDS
from biotuch_sensor.device import Device
from biotuch_sensor.mfia.mfia_driver import Mfia
from biotuch_sensor.settings import MfiaSettings, SensorSettings

from biotuch.live.doctor.touch_grading import Finding, grade
from biotuch.live.doctor.touch_test import Step, first_blocks, record
from biotuch.live.rviz import why_no_rviz

Arguments = Mapping[str, str]
_LISTEN_S = 1.0
_DARKEST = 12
"""Of 255: below this mean, the lens is covered."""
_RATHER_SIMULATE = "To try BioTUCH without it, pass {}:=sim"


def examine(arguments: Arguments) -> Iterator[Finding]:
    checks: dict[str, Callable[[Arguments], str]] = {
        "ROS 2": _ros,
        "outputs": _outputs,
        "body model": _body_model,
        "estimator": _estimator,
        "camera": _camera,
        "sensor": _sensor,
    }
    for subject, check in checks.items():
        try:
            yield Finding(subject, True, check(arguments))
        except (BioTuchError, OSError) as error:
            yield Finding(subject, False, one_line(error))


def take_touch_test(
    arguments: Arguments, steps: Sequence[Step], output: Path, say: Callable[[str], None]
) -> Iterator[Finding]:
    """Records the steps from a live sensor into `output`, or reads an earlier test's file, and grades the signal."""
    settings, detector = SensorSettings.from_own(arguments), DetectorSettings.from_own(arguments)
    if settings.impedance:
        return grade(read_signal(settings.impedance, SignalLayout.from_own(arguments)), steps, detector)
    if settings.sensor in ("sim", "none", "vision", "file"):
        raise BioTuchError("the touch test needs a live sensor, or impedance:=FILE with the signal of an earlier test")
    is_mfia = settings.sensor == "mfia"
    device: Device = Mfia(settings.port, MfiaSettings.from_own(arguments)) if is_mfia else open_board(settings)
    blocks: list[ImpedanceBlock] = []
    try:
        with closing(device):
            record(device, steps, say, blocks)
    finally:
        if blocks:
            write_signal(output, Signal(tuple(blocks)))
            say(f"The signal is saved in {output}")
    return grade(read_signal(output, SignalLayout()), steps, detector)


def _require(remedy: str, *modules: str) -> None:
    for module in modules:
        try:
            importlib.import_module(module)
        except ImportError as error:
            raise BioTuchError(f"{module} cannot be imported ({error}): {remedy}") from None


def _ros(arguments: Arguments) -> str:
    _require("use ./run from a checkout, or source ROS 2 Jazzy. Offline commands need no ROS", "rclpy")
    _require("build the workspace and source install/setup.bash, or use ./run", "biotuch_msgs.msg")
    _require("run 'rosdep install --from-paths src --ignore-src'", "cv_bridge", "message_filters", "tf2_msgs.msg")
    return str(importlib.import_module("biotuch.live.ros.round_trip").round_trip(arguments.get("network", "")))


def _outputs(_: Arguments) -> str:
    _require("pip install --no-deps -r runtime/product.lock", "viser", "pythonosc")
    return f"the browser view and VMC are installed; {why_no_rviz() or 'so is RViz'}"


def _body_model(arguments: Arguments) -> str:
    model = load_body_model(BodyModelSettings.from_own(arguments).body_model or None)
    return f"{model.name} ({model.hash}), {len(model.template)} vertices"


def _estimator(arguments: Arguments) -> str:
    if arguments.get("estimator") == "topic":
        return "your own; the refiner will say if its topic is silent"
    Estimator(load_body_model(None), EstimatorSettings())
    return "MediaPipe's networks load"


def _camera(arguments: Arguments) -> str:
    settings = CameraSettings.from_own(arguments)
    if settings.camera in ("sim", "topic"):
        return "simulated" if settings.camera == "sim" else "another driver's; the estimator will say if it is silent"
    if settings.device:
        frames = _film(Webcam(settings.device, settings))
        pace = f"{(len(frames) - 1) * NS_PER_S / max(frames[-1].stamp_ns - frames[0].stamp_ns, 1):.0f} fps"
    else:
        video = Video(settings.camera)
        pace, frames = f"{video.duration_s:.1f} s long", [next(video.frames())]
    height, width = frames[-1].rgb.shape[:2]
    if not settings.calibration:
        return f"{width}x{height}, {pace}; uncalibrated, so calibration:=FILE would improve depth"
    if not read_calibration(settings.calibration).resized(width, height).calibrated:
        raise BioTuchError(f"the calibration is not for {width}x{height} images: calibrate at that shape")
    return f"{width}x{height}, {pace}, calibrated"


def _film(webcam: Webcam) -> list[Frame]:
    frames: list[Frame] = []
    with closing(webcam):
        while not frames or frames[-1].stamp_ns - frames[0].stamp_ns < _LISTEN_S * NS_PER_S:
            if not (frame := webcam.read()):
                trouble = webcam.waiting_for or "images that can be decoded"
                raise BioTuchError(
                    f"capture would wait for {trouble}. Plug it in, or choose another with camera:=NUMBER. "
                    + _RATHER_SIMULATE.format("camera")
                )
            frames.append(frame)
    if frames[-1].rgb.mean() < _DARKEST:
        raise BioTuchError("the image is black: uncover the lens, or light the room")
    return frames


def _sensor(arguments: Arguments) -> str:
    settings = SensorSettings.from_own(arguments)
    if settings.sensor == "file" or settings.impedance:
        if not settings.impedance:
            raise BioTuchError("sensor:=file needs impedance:=FILE")
        return _describe(list(read_signal(settings.impedance, SignalLayout.from_own(arguments)).blocks))
    if settings.sensor == "mfia":
        sighting = Mfia(settings.port, MfiaSettings.from_own(arguments)).look()
        if sighting.output_is_on:
            raise BioTuchError(f"the data server has {sighting}")
        return f"the data server has {sighting}; nothing was measured"
    if settings.sensor in BOARDS and "contacts" not in arguments:
        return _describe(_sample(open_board(settings)))
    if settings.sensor == "vision":
        return "none; contacts will be guessed from the video"
    if contacts := CameraSettings.from_own(arguments).contacts:
        return f"none; the list has {len(read_contact_frames(Path(contacts)))} frames in contact"
    return "simulated" if settings.sensor == "sim" else "none; the detector will say if its topic is silent"


def _sample(board: Device) -> list[ImpedanceBlock]:
    with closing(board):
        try:
            blocks, until = first_blocks(board), time.monotonic() + _LISTEN_S
        except BioTuchError as error:
            raise BioTuchError(f"{error}. {_RATHER_SIMULATE.format('sensor')}") from None
        while time.monotonic() < until:
            blocks += board.read()
    if board.waiting_for:
        raise BioTuchError(f"the samples stopped, and capture would wait for {board.waiting_for}")
    return blocks


def _describe(blocks: list[ImpedanceBlock]) -> str:
    magnitude_ohm = np.concatenate([block.magnitude_ohm for block in blocks])
    rate_hz = NS_PER_S / np.median([block.period_ns for block in blocks])
    if np.isnan(magnitude_ohm).mean() > 0.5:
        raise BioTuchError("the input is overloaded or open: check the straps, the amplitude and the ranges")
    if rate_hz < 0.9 * SLOWEST_RATE_HZ:
        raise BioTuchError(f"{rate_hz:.1f} samples a second cannot show a touch: sample at {SLOWEST_RATE_HZ} or more")
    return f"{rate_hz:.0f} samples a second, around {np.nanmedian(magnitude_ohm):.4g} ohm"
