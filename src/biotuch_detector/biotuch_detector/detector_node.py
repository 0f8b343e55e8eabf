"""The detector's node: impedance in, a contact state every 10 ms out, whether or not the sensor speaks."""

from typing import Any

from biotuch_core.messages import read_impedance
from biotuch_core.records import NS_PER_S, Contact, ContactState
from biotuch_core.ros import topics
from biotuch_core.ros.node import BioTuchNode, run_node
from biotuch_core.ros.parameters import declare_settings
from biotuch_core.ros.topics import write
from biotuch_core.signals import last_stamp_ns

from biotuch_detector.live_detector import STATE_NS, Detector
from biotuch_detector.settings import DetectorSettings

SILENCE_NS = 120_000_000
"""After this long without a block, time goes out as UNKNOWN."""
_CHECK_NS = SILENCE_NS // 2


class DetectorNode(BioTuchNode):
    def __init__(self) -> None:
        super().__init__("detector", "states")
        self._detector = Detector(declare_settings(self, DetectorSettings))
        self._states = self.publisher(topics.CONTACT)
        self._blocks = self.listen(topics.IMPEDANCE, self._take)
        self._watchdog = self.every(_CHECK_NS / NS_PER_S, self._check)
        self._quiet_checks = 0
        self._signal_minus_host_ns: int | None = None
        self._previous_block_ns = 0
        self._contact = Contact.UNKNOWN
        self._lost_samples = 0
        self._trouble_before = ""

    def problem(self) -> str:
        """Trouble that lasts from one report to the next."""
        trouble = "" if self._quiet_checks > 1 else self._detector.trouble
        lasting, self._trouble_before = trouble and self._trouble_before, trouble
        return f"contact is unknown: {trouble}" if lasting else ""

    def figures(self) -> dict[str, str]:
        return {
            "state": self._contact.name,
            "trouble": "no signal" if self._quiet_checks > 1 else self._detector.trouble,
            "lost_samples": str(self._lost_samples),
            "lost_blocks": str(self._blocks.missed),
        }

    def _take(self, message: Any) -> None:
        block = read_impedance(message)
        self._lost_samples += block.lost_before
        states = self._detector.push(block)
        self._publish(states)
        # Also without states: a signal that has fallen behind what went out as UNKNOWN must be let catch up.
        if states or (len(block.magnitude_ohm) and block.stamp_ns > self._previous_block_ns):
            self._signal_minus_host_ns = last_stamp_ns(block) - self.patience_ns()
        self._previous_block_ns = block.stamp_ns
        if states:
            if self._quiet_checks > 1:
                self._watchdog.timer_period_ns = round(_CHECK_NS / min(self.rate, 1))
            self._quiet_checks = 0
            self._watchdog.reset()

    def _check(self) -> None:
        """Silence takes two checks, so that blocks which queued while this process was held up are read first."""
        self._quiet_checks += 1
        if self._quiet_checks == 2:
            self._watchdog.timer_period_ns = STATE_NS
            self._watchdog.reset()
        if self._quiet_checks < 2 or (self.schedule is None and self.roll_call.expects_session):
            return  # until the schedule comes, the graph's time may not be the host's
        if self._signal_minus_host_ns is not None:
            self._publish(self._detector.give_up(self.patience_ns() + self._signal_minus_host_ns - SILENCE_NS))
        elif self.count_publishers(topics.CONTACT.name) <= 1:  # with no sensor, contacts may come from elsewhere
            self._publish(self._detector.give_up(max(self.now_ns() - SILENCE_NS, STATE_NS)))

    def _publish(self, states: list[ContactState]) -> None:
        for state in states:
            self._states.publish(write.contact(state))
            self._contact = state.contact
        self.meter.add(len(states))


def main() -> int:
    return run_node(DetectorNode)
