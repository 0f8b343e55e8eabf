"""The prompter's node: says who the participant is, and what a protocol asks of them now."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from biotuch_core.errors import BioTuchError
from biotuch_core.records import NS_PER_S
from biotuch_core.ros import topics
from biotuch_core.ros.node import BioTuchNode, run_node
from biotuch_core.ros.parameters import declare_settings
from biotuch_core.ros.topics import write
from biotuch_io.atomic import atomic_path
from biotuch_io.protocol_file import read_protocol
from biotuch_io.settings import StudySettings
from std_srvs.srv import Trigger

from biotuch_recorder.prompting import Prompter
from biotuch_recorder.settings import PrompterSettings, PrompterWiring

_TICK_S = 0.1
_LEAD_IN_NS = NS_PER_S
"""From the graph's start to the first prompt, if they come by themselves."""


class PrompterNode(BioTuchNode):
    def __init__(self) -> None:
        super().__init__("prompter")
        study, wiring = declare_settings(self, StudySettings), declare_settings(self, PrompterWiring)
        self._period_ns = round(declare_settings(self, PrompterSettings).prompt_s * NS_PER_S)
        prompts = read_protocol(study.protocol, study.participant) if study.protocol else []
        self._prompter = prompter = Prompter(prompts, study.participant, self.now_ns())
        self._state = Path(wiring.place_file) if wiring.place_file else None
        if self._state and self._state.exists():
            prompter.restore(self._state.read_text())
        self._prompts = self.publisher(topics.PROMPT)
        for name, move in (("next", prompter.next), ("redo", prompter.redo), ("previous", prompter.back)):
            self.create_service(Trigger, f"{name}_prompt", partial(self._on_request, move))
        if self._period_ns:
            self.every(_TICK_S, self._advance_when_due)
        self._announce()

    def _on_request(self, move: Callable[[int], None], _request: Any, response: Any) -> Any:
        try:
            move(self.now_ns())
        except BioTuchError as error:
            response.message = str(error)
        else:
            self._announce()
            response.success, response.message = True, self._prompter.prompt.text
        return response

    def _advance_when_due(self) -> None:
        prompter = self._prompter
        if self.schedule and not prompter.is_finished:
            first_due_ns = max(self.schedule.start_ns, prompter.prompt.stamp_ns) + _LEAD_IN_NS
            due_ns = prompter.prompt.stamp_ns + self._period_ns if prompter.has_begun else first_due_ns
            if self.now_ns() >= due_ns:
                prompter.next(self.now_ns())
                self._announce()

    def _announce(self) -> None:
        self._prompts.publish(write.prompt(self._prompter.prompt))
        if self._state:
            with suppress(OSError), atomic_path(self._state) as partial_path:  # the disk may be full
                partial_path.write_text(self._prompter.saved())


def main() -> int:
    return run_node(PrompterNode)
