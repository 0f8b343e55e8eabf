"""Check ROS, the camera, the sensor and the body model, and say how to mend what is wrong.

It takes those arguments of `biotuch capture` that choose them. It never switches an MFIA's output on, except for
--touch-test. That test asks the participant to rest, move their arms and touch their nose three times, which takes half
a minute, and then says whether this set-up will work.
"""

import argparse
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from biotuch_body.settings import BodyModelSettings
from biotuch_camera.settings import CameraSettings
from biotuch_core.errors import BioTuchError
from biotuch_core.settings import check_names
from biotuch_detector.settings import DetectorSettings
from biotuch_io.settings import SignalLayout
from biotuch_sensor.settings import MfiaSettings, SensorSettings

from biotuch.cli.options import add_assignments, read_assignments
from biotuch.live.graph import capture_arguments, declared

_GROUPS = (CameraSettings, SensorSettings, MfiaSettings, SignalLayout, DetectorSettings, BodyModelSettings)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--touch-test", action="store_true", help="test the sensor on a person, and nothing else")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="where its signal is saved (default touch_test_DATE_TIME.csv)"
    )
    add_assignments(parser, declared(*_GROUPS))


def run(args: argparse.Namespace) -> int:
    from biotuch.live.doctor.checks import examine, take_touch_test
    from biotuch.live.doctor.touch_test import plan_steps

    arguments = read_assignments(args)
    check_names("argument", arguments, capture_arguments())
    if args.output and not args.touch_test:
        raise BioTuchError("-o is where the touch test saves its signal: add --touch-test")
    if args.touch_test:
        with _signals_as_interrupts():
            findings = take_touch_test(arguments, plan_steps(), _output(args.output), _say)
    else:
        findings = examine(arguments)
    faults = 0
    for finding in findings:
        print(f"{'ok' if finding.is_well else 'FAULT':<6}{finding.subject:<12}{finding.text}", flush=True)
        faults += not finding.is_well
    return int(faults > 0)


def _output(chosen: Path | None) -> Path:
    """Checked before anyone is asked to do anything."""
    output = chosen.expanduser() if chosen else Path(time.strftime("touch_test_%Y%m%d_%H%M%S.csv"))
    if output.suffix.lower() != ".csv":
        raise BioTuchError(f"-o '{output}' must end in .csv")
    if output.exists():
        raise BioTuchError(f"-o '{output}' already exists: remove it, or choose another name")
    output.parent.mkdir(parents=True, exist_ok=True)
    output.touch()  # fails now if it cannot be written
    output.unlink()
    return output


def _say(text: str) -> None:
    with suppress(OSError):  # a closed terminal must not keep the signal from being saved
        print(text, flush=True)


@contextmanager
def _signals_as_interrupts() -> Iterator[None]:
    """However the command is ended, the current is switched off and the signal so far is saved."""
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)

    def interrupt_once(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)  # a second one would cut the switching off or the saving short
        raise KeyboardInterrupt

    handlers = {number: signal.signal(number, interrupt_once) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
