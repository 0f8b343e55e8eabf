"""The sensor's node: impedance from the wearable, the MFIA or a file."""

import dataclasses
import re
from collections.abc import Iterator

import numpy as np
from biotuch_core.errors import BioTuchError
from biotuch_core.records import NS_PER_S, ImpedanceBlock
from biotuch_core.ros import topics
from biotuch_core.ros.node import SIMULATOR_HINT, BioTuchNode, run_node
from biotuch_core.ros.parameters import declare_settings
from biotuch_core.ros.topics import write
from biotuch_core.signals import BLOCK_NS, GAP_NS, SLOWEST_RATE_HZ, Signal, last_stamp_ns, live_blocks
from biotuch_io.settings import SignalLayout

from biotuch_sensor.boards.board_driver import open_board
from biotuch_sensor.device import Device
from biotuch_sensor.mfia.mfia_driver import Mfia
from biotuch_sensor.mfia.permit import use_permit
from biotuch_sensor.ros.mfia_switch import describe_wait, serve_switch
from biotuch_sensor.settings import MfiaSettings, MfiaWiring, SensorSettings

_VISION_HINT = "With only a camera, sensor:=vision guesses contacts from the video"


class SensorNode(BioTuchNode):
    def __init__(self) -> None:
        super().__init__("sensor", "samples")
        self._settings = settings = declare_settings(self, SensorSettings)
        mfia, layout = declare_settings(self, MfiaSettings), declare_settings(self, SignalLayout)
        wiring = declare_settings(self, MfiaWiring)
        self._blocks = self.publisher(topics.IMPEDANCE)
        self._device: Device | None = None
        self._overloaded = self._reported_overloaded = 0
        self._period_ns = 0.0
        if settings.sensor == "file":
            signal = _read_file(settings.impedance, layout)
            self.file_length_s = max(signal.end_ns, 1) / NS_PER_S
            self.work(lambda: self._play(signal))
        elif settings.sensor not in ("none", "vision"):
            is_mfia = settings.sensor == "mfia"
            device = self._open_mfia(mfia, wiring) if is_mfia else open_board(settings, self.now_ns)
            self._device = device
            self.work(lambda: self._stream(device))

    def problem(self) -> str:
        lost = self.meter.has_dropped_more()
        overloaded = self._overloaded > self._reported_overloaded
        self._reported_overloaded = self._overloaded
        mfia = self._device if isinstance(self._device, Mfia) else None
        if mfia and mfia.held_because:
            return describe_wait(mfia, self.get_namespace())
        if self._device and self._device.waiting_for:
            never_seen = not self.meter.count and self._settings.sensor != "sim"
            hint = f". {_VISION_HINT}. {SIMULATOR_HINT}" if never_seen else ""
            return f"waiting for {self._device.waiting_for}{hint}"
        if self._period_ns > 1.1 * NS_PER_S / SLOWEST_RATE_HZ:
            return f"the sensor is slower than the {SLOWEST_RATE_HZ} Hz that a touch needs"
        if overloaded and mfia and mfia.invalid_because:
            return mfia.invalid_because
        if overloaded:
            return "the input is overloaded or open: check the straps, the amplitude and the ranges"
        return "samples are being lost" if lost else ""

    def figures(self) -> dict[str, str]:
        return {"overloaded": str(self._overloaded)} | (self._device.figures() if self._device else {})

    def _open_mfia(self, settings: MfiaSettings, wiring: MfiaWiring) -> Mfia:
        held_because = use_permit(wiring.permit_file)
        mfia = Mfia(self._settings.port, settings, self.now_ns, held_because=held_because, stopping=self.stopping)
        serve_switch(self, mfia)
        return mfia

    def _stream(self, device: Device) -> None:
        try:
            while not self.stopping.is_set():
                for block in device.read():
                    self._publish(block)
        finally:
            device.close()

    def _play(self, signal: Signal) -> None:
        """Publishes a file's signal as if it were live. After a restart, it joins where the schedule has got to."""
        if not (schedule := self.wait_for_schedule()):
            return
        joined_ns = self.now_ns() - GAP_NS
        for start_ns in schedule.pass_starts_ns(joined_ns):
            # A gap between passes, so that the step from the file's end to its start is not a touch.
            from_ns = start_ns if start_ns == schedule.start_ns else start_ns + GAP_NS + BLOCK_NS
            for block in _blocks_from(signal, start_ns, max(from_ns, joined_ns)):
                if not self.sleep_until(last_stamp_ns(block)):
                    return
                self._publish(block)
            if not self.sleep_until(start_ns + schedule.period_ns):
                return

    def _publish(self, block: ImpedanceBlock) -> None:
        self._blocks.publish(write.impedance(block))
        self.meter.add(len(block.magnitude_ohm))
        self.meter.dropped += block.lost_before
        self._overloaded += int(np.count_nonzero(np.isnan(block.magnitude_ohm)))
        self._period_ns = block.period_ns


def _blocks_from(signal: Signal, start_ns: int, from_ns: int) -> Iterator[ImpedanceBlock]:
    """Live blocks, with the signal's time 0 at `start_ns`, leaving out those before `from_ns`."""
    for stretch in signal.blocks:
        shifted = dataclasses.replace(stretch, stamp_ns=start_ns + stretch.stamp_ns)
        if last_stamp_ns(shifted) >= from_ns:
            yield from (block for block in live_blocks(shifted) if block.stamp_ns >= from_ns)


def _read_file(path: str, layout: SignalLayout) -> Signal:
    from biotuch_io.signals.signal_files import read_signal  # pandas is slow to load, and live sensors do without it

    try:
        return read_signal(path, layout)
    except BioTuchError as error:  # its remedies name command-line options
        raise BioTuchError(_options_as_arguments(str(error))) from None


def _options_as_arguments(text: str) -> str:
    """Turns each `--time-unit ms` into `time_unit:=ms`."""
    return re.sub(r" --([a-z-]+) ?", lambda option: f" {option[1].replace('-', '_')}:=", text)


def main() -> int:
    return run_node(SensorNode)
