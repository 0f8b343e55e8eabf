"""The page's end of the other nodes' services: the take, its notes, the prompts and the camera's offset."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from biotuch_core.messages import stamp_of
from biotuch_core.ros.node import BioTuchNode
from biotuch_core.words import clock
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from biotuch_bridge.view.boards import Health, HealthBoard
from biotuch_msgs.srv import AddNote, StartRecording, StopRecording


@dataclass(frozen=True)
class DeskTuning:
    take_rest_s: float = 1.0
    """After a take is started or stopped, another press within this time is the rest of a double click."""
    prompt_rest_s: float = 0.5
    """The same for the prompts' buttons."""


TUNING = DeskTuning()
PROMPT_MOVES = ("next", "redo", "previous")


@dataclass(frozen=True)
class _Remark:
    text: str = ""
    is_good: bool = True

    def part(self) -> dict[str, str]:
        return {"text": self.text[:1].upper() + self.text[1:], "tone": "dim" if self.is_good else "warn"}


class Desk:
    """Only the node's thread may call it."""

    def __init__(self, node: BioTuchNode, health: HealthBoard) -> None:
        self._node, self._health = node, health
        self._start = node.create_client(StartRecording, "start_recording")
        self._stop = node.create_client(StopRecording, "stop_recording")
        self._note = node.create_client(AddNote, "add_note")
        self._parameters = node.create_client(SetParameters, "refiner/set_parameters")
        self._prompts = {move: node.create_client(Trigger, f"{move}_prompt") for move in PROMPT_MOVES}
        self._recorder: Health | None = None
        self._answered_ns = 0
        self._pressed_s: dict[str, float] = {}
        self._remarks = {"take": _Remark(), "offset": _Remark(), "prompt": _Remark()}

    def hear_recorder(self, report: Health, diagnostics: Any) -> None:
        """Others can start and stop it too. A report from before its last answer is out of date."""
        if stamp_of(diagnostics) >= self._answered_ns:
            if self._recorder and report.figures.get("bag") != self._recorder.figures.get("bag"):
                self._remarks["take"] = _Remark()
            self._recorder = report

    def start(self, name: str) -> None:
        if self._is_meant("take", TUNING.take_rest_s):
            self._call("take", self._start, StartRecording.Request(name=name), self._started)

    def stop(self) -> None:
        if self._is_meant("take", TUNING.take_rest_s):
            self._call("take", self._stop, StopRecording.Request(), self._stopped)

    def add_note(self, text: str) -> None:
        def noted(answer: Any) -> _Remark:
            return _Remark(f"noted: {text}" if answer.success else answer.message, answer.success)

        if text.strip():
            self._call("take", self._note, AddNote.Request(text=text.strip()), noted)

    def set_offset(self, text: str) -> None:
        """The refiner checks it, and says what is wrong with it."""

        def was_set(answer: Any) -> _Remark:
            return _Remark(answer.results[0].reason, answer.results[0].successful)

        try:
            value = Parameter("camera_offset_s", value=float(text.replace(",", "."))).to_parameter_msg()
        except ValueError:
            self._remarks["offset"] = _Remark(f"the offset must be a number of seconds, not '{text}'", False)
        else:
            self._call("offset", self._parameters, SetParameters.Request(parameters=[value]), was_set)

    def move_prompt(self, move: str) -> None:
        def moved(answer: Any) -> _Remark:
            return _Remark("" if answer.success else answer.message, answer.success)

        if move in self._prompts and self._is_meant("prompt", TUNING.prompt_rest_s):
            self._call("prompt", self._prompts[move], Trigger.Request(), moved)

    def parts(self, now_s: float) -> dict[str, Any]:
        refiner, has_sensor = self._health.of("refiner", now_s), bool(self._health.of("detector", now_s))
        offset_s = refiner.figures.get("camera_offset_s") if refiner and has_sensor else None
        remarks = {name: remark.part() for name, remark in self._remarks.items()}
        return {"take": self._take(now_s), "offset": offset_s, "remarks": remarks}

    def _take(self, now_s: float) -> dict[str, str]:
        latest = self._health.of("recorder", now_s)
        if latest is None or self._recorder is None:
            return {"state": "unknown", "title": "Waiting for the recorder"}
        if latest.is_silent:
            return {"state": "unknown", "title": "The recorder is not answering", "warning": latest.problem}
        figures, warning = self._recorder.figures, self._recorder.problem
        if not figures.get("bag"):
            return {"state": "idle", "title": "Not recording", "warning": warning}
        elapsed_s = float(figures.get("elapsed_s", 0)) + now_s - self._recorder.heard_s
        return {
            "state": "recording",
            "title": f"Recording {clock(elapsed_s).partition('.')[0]}",
            "holds": f"It holds {figures.get('holds', 'nothing')}.",
            "bag": figures["bag"],
            "warning": warning,
        }

    def _is_meant(self, what: str, rest_s: float) -> bool:
        if time.monotonic() - self._pressed_s.get(what, -rest_s) < rest_s:
            return False
        self._pressed_s[what] = time.monotonic()
        return True

    def _call(self, what: str, client: Any, request: Any, on_answer: Callable[[Any], _Remark]) -> None:
        def answered(future: Any) -> None:
            self._remarks[what] = on_answer(future.result())

        if client.service_is_ready():
            client.call_async(request).add_done_callback(answered)
        else:
            self._remarks[what] = _Remark(f"nothing answers at {client.srv_name}: try again in a moment", False)

    def _started(self, answer: Any) -> _Remark:
        self._settle(answer.bag)
        return _Remark("" if answer.success else answer.message, answer.success)

    def _stopped(self, answer: Any) -> _Remark:
        self._settle("")
        has_warnings = ";" in answer.message  # the recorder adds each warning after a semicolon
        return _Remark(answer.message, answer.success and not has_warnings)

    def _settle(self, bag: str) -> None:
        """Shows the recorder's answer at once, until its next report."""
        if self._recorder and bag != self._recorder.figures.get("bag"):
            self._recorder = replace(self._recorder, problem="", figures={"bag": bag}, heard_s=time.monotonic())
            self._answered_ns = self._node.now_ns()
