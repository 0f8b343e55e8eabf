"""The refiner's node: estimates and contacts in, refined bodies and touch events out."""

import dataclasses
from collections import deque
from typing import Any

from biotuch_body.settings import BodyModelSettings
from biotuch_core.messages import CAMERA_FRAME, read_estimate, read_prompt
from biotuch_core.prompts import prompt_at
from biotuch_core.records import ANYTHING, ContactState, Prompt, Status
from biotuch_core.ros import topics
from biotuch_core.ros.node import BioTuchNode, run_node
from biotuch_core.ros.parameters import declare_settings
from biotuch_core.ros.topics import write

from biotuch_refiner.ros.pairing import Pairing
from biotuch_refiner.settings import PairingSettings, RefinerSettings

_CHECK_S = 0.05
"""The period of the timer that lets waiting estimates go when no message comes."""
_KEPT_PROMPTS = 16
"""An estimate may be older than the latest few prompts."""


class RefinerNode(BioTuchNode):
    def __init__(self) -> None:
        super().__init__("refiner", "bodies")
        # These take a second to load, which DDS can now spend on discovery.
        from biotuch_body.model import load_body_model

        from biotuch_refiner.live_refiner import Refiner, warm_up
        from biotuch_refiner.touch_events import TouchTracker

        model = load_body_model(declare_settings(self, BodyModelSettings).body_model or None)
        self._refiner = Refiner(model, declare_settings(self, RefinerSettings))
        self._identity = {"body_model_name": model.name, "body_model_hash": model.hash}
        warm_up(model)
        self._tracker = TouchTracker()
        self._pairing = Pairing()
        self._set_offset(declare_settings(self, PairingSettings, self._set_offset))
        self._invalid = False
        self._bodies = self.publisher(topics.REFINED)
        self._touches = self.publisher(topics.TOUCH)
        self._prompts: deque[Prompt] = deque(maxlen=_KEPT_PROMPTS)
        self.listen(topics.PROMPT, lambda message: self._prompts.append(read_prompt(message)), steady=False)
        self.listen(topics.CONTACT, self._take_contact)
        self._estimates = self.listen(topics.ESTIMATE, self._take_estimate)
        self._patience = self.create_timer(_CHECK_S, self._drain)

    def problem(self) -> str:
        invalid = self._invalid
        self._invalid = False
        return "estimates hold NaNs, have the wrong size, or are for another body_model" if invalid else ""

    def figures(self) -> dict[str, str]:
        pairing = {"unpaired": str(self._pairing.unpaired), "camera_offset_s": str(self._pairing.camera_offset_s)}
        return pairing | self._identity

    def _set_offset(self, settings: PairingSettings) -> None:
        self._pairing.camera_offset_s = settings.camera_offset_s

    def _take_contact(self, message: Any) -> None:
        self._pairing.add_contact(message, self.patience_ns())
        self._drain()

    def _take_estimate(self, message: Any) -> None:
        self._pairing.add_estimate(message, self.patience_ns())
        self.meter.dropped = self._estimates.missed + self._pairing.stale
        self._drain()

    def _drain(self) -> None:
        for message, state in self._pairing.ready(self.patience_ns()):
            self._refine(message, state)
        self._patience.reset()

    def _refine(self, message: Any, state: ContactState) -> None:
        estimate = read_estimate(message)
        prompt = prompt_at(self._prompts, estimate.stamp_ns)
        refined = self._refiner.step(estimate, state.contact, prompt.expected if prompt else ANYTHING)
        refined = dataclasses.replace(refined, simulated=estimate.simulated or state.simulated, guessed=state.guessed)
        frame_id = message.header.frame_id or CAMERA_FRAME
        self._bodies.publish(write.refined(refined, frame_id))
        for event in self._tracker.update(refined):
            self._touches.publish(write.touch_event(event, frame_id))
        self._invalid |= refined.status is Status.INVALID_ESTIMATE
        self.meter.add()


def main() -> int:
    return run_node(RefinerNode)
