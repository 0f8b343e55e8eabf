"""The refiner's node: estimates and contacts in, refined bodies and touch events out."""

import dataclasses
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

from biotuch_body.settings import BodyModelSettings
from biotuch_core.messages import CAMERA_FRAME, read_estimate, read_prompt, stamp_of
from biotuch_core.prompts import prompt_at
from biotuch_core.records import ANYTHING, NS_PER_S, BodyEstimate, ContactState, Expected, Prompt, Status
from biotuch_core.ros import topics
from biotuch_core.ros.node import BioTuchNode, run_node
from biotuch_core.ros.parameters import declare_settings
from biotuch_core.ros.topics import write
from biotuch_core.ros.touch_journal import TouchJournal
from biotuch_core.streams import Arrival, StampOrder
from rclpy.parameter import Parameter

from biotuch_refiner.ros.pairing import Pairing
from biotuch_refiner.settings import PairingSettings, RefinerSettings, RefinerWiring

_CHECK_S = 0.05
"""The period of the timer that lets waiting estimates go when no message comes."""
_KEPT_PROMPTS = 16
"""An estimate may be older than the latest few prompts."""
_SILENCE_NS = NS_PER_S
"""When no estimate has come for this long, the touches end."""


class RefinerNode(BioTuchNode):
    def __init__(self) -> None:
        super().__init__("refiner", "bodies")
        self._bodies = self.publisher(topics.REFINED)
        touches = self.publisher(topics.TOUCH)
        # These take a second to load, which DDS can now spend on discovery.
        from biotuch_body.model import load_body_model

        from biotuch_refiner.live.head_start import HeadStart
        from biotuch_refiner.live.live_refiner import Refiner, warm_up
        from biotuch_refiner.live.touch_events import TouchTracker
        from biotuch_refiner.ros.announcer import Announcer

        model = load_body_model(declare_settings(self, BodyModelSettings).body_model or None)
        self._refiner = HeadStart(Refiner(model, declare_settings(self, RefinerSettings)))
        self._identity = {"body_model_name": model.name, "body_model_hash": model.hash}
        warm_up(model)
        self._tracker = TouchTracker()
        self._announcer = Announcer(touches, TouchJournal(self))
        self._frame_id, self._refined_ns = CAMERA_FRAME, 0
        self._pairing = Pairing()
        self._pairing.camera_offset_s = declare_settings(self, PairingSettings, self._set_offset).camera_offset_s
        wiring = declare_settings(self, RefinerWiring)
        self._offset_file = Path(wiring.offset_file) if wiring.offset_file else None
        if self._offset_file and self._offset_file.exists() and (kept := self._offset_file.read_text()):
            self.set_parameters([Parameter("camera_offset_s", value=float(kept))])
        self._invalid = False
        self._prompts: deque[Prompt] = deque(maxlen=_KEPT_PROMPTS)
        self.listen(topics.PROMPT, lambda message: self._prompts.append(read_prompt(message)), steady=False)
        if wiring.guesses_contacts:
            from biotuch_refiner.guessing import ContactGuesser

            self._guesser, self._order = ContactGuesser(model), StampOrder()
            self._guesses = self.publisher(topics.CONTACT)
            self._estimates = self.listen(topics.ESTIMATE, self._guess_and_refine)
        else:
            self.listen(topics.CONTACT, self._take_contact)
            self._estimates = self.listen(topics.ESTIMATE, self._take_estimate)
        self._patience = self.every(_CHECK_S, self._drain)

    def problem(self) -> str:
        invalid = self._invalid
        self._invalid = False
        return "estimates hold NaNs, have the wrong size, or are for another body_model" if invalid else ""

    def figures(self) -> dict[str, str]:
        pairing = {"unpaired": str(self._pairing.unpaired), "camera_offset_s": str(self._pairing.camera_offset_s)}
        return pairing | self._identity

    def close(self) -> None:
        self._announcer.announce(self._tracker.end_all(), self._frame_id, may_hold=False)

    def _set_offset(self, settings: PairingSettings) -> None:
        self._pairing.camera_offset_s = settings.camera_offset_s
        if self._offset_file:
            with suppress(OSError):  # the disk may be full
                self._offset_file.write_text(str(settings.camera_offset_s))

    def _take_contact(self, message: Any) -> None:
        self._pairing.add_contact(message, self.patience_ns())
        self._drain()

    def _take_estimate(self, message: Any) -> None:
        self._pairing.add_estimate(message, self.patience_ns())
        self.meter.dropped = self._estimates.missed + self._pairing.stale
        self._drain()

    def _guess_and_refine(self, message: Any) -> None:
        self.meter.dropped = self._estimates.missed
        if self._order.admit(stamp_of(message)) is not Arrival.STALE:
            estimate = read_estimate(message)
            state = ContactState(estimate.stamp_ns, self._guesser.step(estimate), estimate.simulated, guessed=True)
            self._guesses.publish(write.contact(state))
            self._refine(estimate, message.header.frame_id, state)

    def _drain(self) -> None:
        for message, state in self._pairing.ready(self.patience_ns()):
            self._refine(read_estimate(message), message.header.frame_id, state)
        if not self._refiner.is_prepared and (upcoming := self._pairing.upcoming()):
            message, contact = upcoming
            estimate = read_estimate(message)
            self._refiner.prepare(estimate, contact, self._expected(estimate))
        if self.schedule and self.patience_ns() - self._refined_ns > _SILENCE_NS:
            self._announcer.announce(self._tracker.end_all(), self._frame_id)
        self._patience.reset()

    def _refine(self, estimate: BodyEstimate, frame_id: str, state: ContactState) -> None:
        refined = self._refiner.step(estimate, state.contact, self._expected(estimate))
        refined = dataclasses.replace(refined, simulated=estimate.simulated or state.simulated, guessed=state.guessed)
        self._frame_id, self._refined_ns = frame_id or CAMERA_FRAME, self.patience_ns()
        self._bodies.publish(write.refined(refined, self._frame_id))
        self._announcer.announce(self._tracker.update(refined), self._frame_id)
        self._invalid |= refined.status is Status.INVALID_ESTIMATE
        self.meter.add()

    def _expected(self, estimate: BodyEstimate) -> Expected:
        prompt = prompt_at(self._prompts, estimate.stamp_ns)
        return prompt.expected if prompt else ANYTHING


def main() -> int:
    return run_node(RefinerNode)
