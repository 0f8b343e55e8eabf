"""The bridge's node: refined bodies in; markers, vertices, tf frames and VMC out."""

from typing import Any

from biotuch_body.settings import BodyModelSettings
from biotuch_core.messages import read_refined, read_touch_event
from biotuch_core.ros import topics
from biotuch_core.ros.node import BioTuchNode, run_node
from biotuch_core.ros.parameters import declare_settings

from biotuch_bridge.settings import BridgeSettings
from biotuch_bridge.showing import refined_body


class BridgeNode(BioTuchNode):
    def __init__(self) -> None:
        super().__init__("bridge", "bodies")
        settings = declare_settings(self, BridgeSettings)
        # These take a second to load, which DDS can now spend on discovery.
        from biotuch_body.model import load_body_model

        from biotuch_bridge.ros.outputs import Outputs
        from biotuch_bridge.vmc import VmcSender
        from biotuch_bridge.warm_up import warm_up

        model = load_body_model(declare_settings(self, BodyModelSettings).body_model or None)
        warm_up(model)
        self._outputs = Outputs(self, model, settings.estimate_shift_m)
        self._vmc = vmc = VmcSender(model, *settings.vmc_address()) if settings.vmc else None
        self._bodies = self.listen(topics.REFINED, self._take_body, newest_only=True)
        if vmc:
            self.listen(topics.TOUCH, lambda message: vmc.send_touch(read_touch_event(message)), steady=False)

    def problem(self) -> str:
        return self._vmc.trouble if self._vmc else ""

    def _take_body(self, message: Any) -> None:
        refined = read_refined(message)
        if self._vmc:
            self._vmc.send_body(refined_body(refined))
        self._outputs.publish(message.header, refined)
        self.meter.add()
        self.meter.dropped = self._bodies.missed


def main() -> int:
    return run_node(BridgeNode)
