"""The player's node: a bag's impedance and images, as the sensor and the camera once published them."""

from pathlib import Path

from biotuch_core.records import NS_PER_S
from biotuch_core.ros import topics
from biotuch_core.ros.node import BioTuchNode, run_node
from biotuch_core.ros.parameters import declare_settings
from biotuch_io.bags.bag import Bag

from biotuch_recorder.playback import TUNING, Playback
from biotuch_recorder.settings import PlayerSettings, PlayerWiring

_PLAYED = (topics.IMPEDANCE, topics.CONTACT, topics.IMAGE, topics.COMPRESSED_IMAGE, topics.CAMERA_INFO, topics.ESTIMATE)


class PlayerNode(BioTuchNode):
    def __init__(self) -> None:
        super().__init__("player", "messages")
        settings, wiring = declare_settings(self, PlayerSettings), declare_settings(self, PlayerWiring)
        bag = Bag(Path(settings.bag).expanduser(), settings.topics)
        self._playback = Playback(bag, wiring.plays_estimates, wiring.plays_contacts)
        self._outputs = {topic.kind: self.publisher(topic) for topic in _PLAYED if topic.kind in self._playback.kinds}
        self._outputs[topics.PROMPT.kind] = self.publisher(topics.PROMPT)
        self.file_length_s = self._playback.period_ns / NS_PER_S
        self.work(self._play)

    def problem(self) -> str:
        if self.meter.has_dropped_more():
            return "the bag cannot be read this fast, so messages are left out: lower rate:="
        return ""

    def _play(self) -> None:
        if not (schedule := self.wait_for_schedule()):
            return
        latest_ns = round(TUNING.latest_ns * self.rate)
        for start_ns in schedule.pass_starts_ns(self.now_ns()):
            for due_ns, kind, data in self._playback.one_pass(start_ns, self.now_ns() - latest_ns):
                if not self.sleep_until(due_ns):
                    return
                if self.now_ns() - due_ns > latest_ns and kind != topics.PROMPT.kind:
                    self.meter.dropped += 1
                else:
                    self._outputs[kind].publish(data)
                    self.meter.add()
            if self.stopping.is_set():
                return


def main() -> int:
    return run_node(PlayerNode)
