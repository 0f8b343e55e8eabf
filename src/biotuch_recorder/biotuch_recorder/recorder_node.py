"""The recorder's node: the whole graph into a rosbag2 bag, from the start or on request. Idle, it hears nothing."""

import json
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from biotuch_core.errors import BioTuchError, one_line
from biotuch_core.ros import topics
from biotuch_core.ros.node import BioTuchNode, run_node
from biotuch_core.ros.parameters import declare_settings
from biotuch_core.ros.topics import write

from biotuch_msgs.srv import AddNote, StartRecording, StopRecording
from biotuch_recorder.settings import RecorderSettings, RecorderWiring

if TYPE_CHECKING:
    from biotuch_recorder.ros.recording import Recording


@dataclass(frozen=True)
class RecorderTuning:
    collect_s: float = 0.05
    """Between the batches in which messages are fetched and written."""
    last_words_s: float = 0.25
    """When the graph ends, how long the recorder waits for what the others say as they close."""
    longest_name: int = 100
    """The most characters in a take's name."""


TUNING = RecorderTuning()


class RecorderNode(BioTuchNode):
    def __init__(self) -> None:
        super().__init__("recorder")
        self._settings, wiring = declare_settings(self, RecorderSettings), declare_settings(self, RecorderWiring)
        self._graph_settings = json.loads(wiring.graph_settings)
        self._state = Path(wiring.state_file) if wiring.state_file else None
        self._recording: Recording | None = None
        self._trouble = ""
        """What has gone wrong with the take, which is said until it is stopped or the next one begins."""
        self._notes = self.publisher(topics.NOTE)
        self._timer = self.every(TUNING.collect_s, self._collect, autostart=False)
        self.create_service(StartRecording, "start_recording", self._on_start)
        self.create_service(StopRecording, "stop_recording", self._on_stop)
        self.create_service(AddNote, "add_note", self._on_note)
        if self._state and self._state.exists():
            self._carry_on(self._state.read_text(), "the recorder restarted, so the take has a gap of a few seconds")
        elif self._settings.record:
            self._start()

    @property
    def _bag(self) -> str:
        return str(self._recording.bag.folder) if self._recording else ""

    def problem(self) -> str:
        return "; ".join(filter(None, [self._trouble, *(self._recording.problems() if self._recording else ())]))

    def figures(self) -> dict[str, str]:
        if not self._recording:
            return {"bag": ""}
        elapsed_s = f"{self._recording.elapsed_s:.1f}"
        return {"bag": self._bag, "elapsed_s": elapsed_s, "holds": str(self._recording.holdings)}

    def close(self) -> None:
        if self._recording:
            time.sleep(TUNING.last_words_s)
        self._stop()

    def _on_start(self, request: Any, response: Any) -> Any:
        try:
            self._start(request.folder, _checked_name(request.name))
            response.success, response.message = True, f"recording to {self._bag}"
        except BioTuchError as error:
            response.message = str(error)
        response.bag = self._bag
        return response

    def _on_stop(self, _request: Any, response: Any) -> Any:
        response.bag = self._bag
        response.success, response.message = self._stop()
        return response

    def _on_note(self, request: Any, response: Any) -> Any:
        response.success = bool(self._recording)
        response.message = "noted" if self._recording else "nothing is being recorded: start a recording first"
        if self._recording:
            self._notes.publish(topics.NOTE.message_class(header=write.header(self.now_ns()), text=request.text))
        return response

    def _start(self, folder: str = "", name: str = "") -> None:
        from biotuch_io.bags.bag_writer import TAKES_FOLDER, new_bag_folder  # an idle recorder loads nothing

        if self._recording:
            raise BioTuchError(f"already recording to {self._bag}: stop that first")
        wanted = folder or self._settings.record or TAKES_FOLDER
        if folder and name:
            wanted += "/"  # a request that gives both means the named take to go inside the folder
        participant = re.sub(r"[^\w-]", "", self._graph_settings.get("participant", ""))
        try:
            self._open(new_bag_folder(wanted, name, prefix=participant and f"{participant}_"))
        except (OSError, ValueError, RuntimeError) as error:  # the last two are pathlib's, for a name that is no path
            cause = error.strerror if isinstance(error, OSError) else error
            raise BioTuchError(f"cannot record to '{wanted}': {cause}. Choose another folder") from None

    def _carry_on(self, bag: str, trouble: str) -> None:
        """Opens again the bag that was being written, if one was. A failure here must not end the graph."""
        try:
            if bag:
                Path(bag).mkdir(parents=True, exist_ok=True)
                self._open(Path(bag))
                self._trouble = trouble
        except OSError as error:
            self._trouble = f"recording has stopped, and could not carry on: {one_line(error)}"

    def _open(self, folder: Path) -> None:
        from biotuch_recorder.ros.recording import Recording

        self._recording = Recording(self, folder, self._graph_settings, self._settings.jpeg_quality)
        self._trouble = ""
        self.meter.what = "messages"  # no counts are reported until there is a recording
        self._remember()
        self._timer.reset()
        self.get_logger().info(f"recording to {folder}")

    def _collect(self) -> None:
        if recording := self._recording:
            try:
                if recording.bag.is_in_place:
                    recording.collect()
                else:
                    self._replace(recording)
            except OSError as error:
                self._give_up(recording, error)

    def _replace(self, recording: "Recording") -> None:
        """A bag that was moved is finished where it now is."""
        recording.bag.close()
        self._forget(recording)
        trouble = "the take's folder was moved or removed, with all that it held: recording goes on in a new one"
        self._carry_on(str(recording.bag.folder), trouble)

    def _stop(self) -> tuple[bool, str]:
        """Whether a take was saved, and what to tell the operator."""
        self._collect()
        if not (recording := self._recording):
            return False, self._trouble or "nothing is being recorded"
        try:
            is_kept, said = recording.finish()
        except OSError as error:
            self._give_up(recording, error)
            return False, self._trouble
        said, self._trouble = "; ".join(filter(None, (said, self._trouble))), ""
        self.get_logger().info(said)
        self._forget(recording)
        return is_kept, said

    def _give_up(self, recording: "Recording", error: OSError) -> None:
        self._trouble = f"recording has stopped ({error.strerror}): {self._bag} holds what came before"
        if self.stopping.is_set():  # else the next health report says it
            self.get_logger().error(self._trouble)
        recording.bag.abandon()
        self._forget(recording)

    def _forget(self, recording: "Recording") -> None:
        recording.stop_listening()
        self._recording = None
        self._timer.cancel()
        self._remember()

    def _remember(self) -> None:
        if self._state:
            with suppress(OSError):  # the disk may be full
                self._state.write_text(self._bag)


def _checked_name(name: str) -> str:
    name = name.strip()
    if "/" in name or name.startswith(".") or not name.isprintable() or len(name) > TUNING.longest_name:
        raise BioTuchError(
            f"a take's name is up to {TUNING.longest_name} characters, with no '/' and no '.' in front: choose another"
        )
    return name


def main() -> int:
    return run_node(RecorderNode)
