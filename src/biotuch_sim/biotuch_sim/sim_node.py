"""The simulator's node: one participant, seen by a camera and wired to a virtual wearable."""

from typing import Any

from biotuch_body.model import load_body_model
from biotuch_body.settings import BodyModelSettings
from biotuch_core.messages import stamp_of
from biotuch_core.records import NS_PER_S, Frame
from biotuch_core.ros import topics
from biotuch_core.ros.images import ImagePublisher
from biotuch_core.ros.node import BioTuchNode, run_node
from biotuch_core.ros.parameters import declare_settings
from biotuch_core.signals import BLOCK_NS, last_stamp_ns, live_blocks

from biotuch_sim.impedance import Impedance
from biotuch_sim.participant import Participant
from biotuch_sim.script import Script
from biotuch_sim.settings import SimSettings, SimWiring
from biotuch_sim.studio import Studio
from biotuch_sim.virtual_port import VirtualPort

_BLOCKS_AT_ONCE = 25
"""How many blocks of impedance are worked out together, before they are sent one by one."""


class SimNode(BioTuchNode):
    def __init__(self) -> None:
        super().__init__("sim", "frames")
        wiring, self._settings = declare_settings(self, SimWiring), declare_settings(self, SimSettings)
        model_path = declare_settings(self, BodyModelSettings).body_model
        self._script = Script(self._settings, wiring.is_prompted)
        self._prompted_ns = 0
        self.listen(topics.PROMPT, self._take_prompt, steady=False)
        if wiring.images:
            participant = Participant(load_body_model(model_path or None), self._settings, self._script)
            studio, images = Studio(participant.model, participant.camera, self._settings), ImagePublisher(self)
            studio.photograph(participant.body_at(0.0))  # Loads the kernels before the clock starts.
            self.work(lambda: self._film(participant, studio, images))
        if wiring.virtual_port:
            self.work(lambda: self._sense(wiring.virtual_port))

    def _take_prompt(self, message: Any) -> None:
        """One that comes before the schedule is passed over: it is from before the start, or before a restart."""
        if self.schedule and stamp_of(message) != self._prompted_ns:  # a prompter that restarts says it again
            self._prompted_ns = stamp_of(message)
            self._script.cue(message.number, (self._prompted_ns - self.schedule.start_ns) / NS_PER_S)

    def _film(self, participant: Participant, studio: Studio, images: ImagePublisher) -> None:
        if not (schedule := self.wait_for_schedule()):
            return
        period_ns = round(NS_PER_S / self._settings.image_rate_hz)
        number = max(0, (self.now_ns() - schedule.start_ns) // period_ns + 1)
        while True:
            stamp_ns = schedule.start_ns + number * period_ns
            rgb = studio.photograph(participant.body_at(number * period_ns / NS_PER_S))
            if not self.sleep_until(stamp_ns):
                return
            images.publish(Frame(stamp_ns, rgb), participant.camera)
            late = max(0, (self.now_ns() - stamp_ns) // period_ns - 1)
            self.meter.dropped += late
            number += 1 + late

    def _sense(self, link: str) -> None:
        impedance = Impedance(self._script, self._settings)
        samples_per_block = max(1, round(impedance.rate_hz * BLOCK_NS / NS_PER_S))
        count = _BLOCKS_AT_ONCE * samples_per_block
        with VirtualPort(link) as port:
            if not (schedule := self.wait_for_schedule()):
                return
            first = max(0, round((self.now_ns() - schedule.start_ns) / NS_PER_S * impedance.rate_hz))
            while True:
                for block in live_blocks(impedance.block(first, count, schedule.start_ns)):
                    if not self.sleep_until(last_stamp_ns(block)):
                        return
                    port.send(block)
                first += count


def main() -> int:
    return run_node(SimNode)
