"""Switch the MFIA's output on or off, in a capture that is running.

After a cut link, a restarted node or a changed setting, the output stays off until you ask for it:

  biotuch mfia on

A recording carries on either way.
"""

import argparse

from biotuch_core.errors import BioTuchError
from biotuch_core.settings import check_names

from biotuch.cli.options import add_assignments, read_assignments
from biotuch.settings import GraphSettings

_ARGUMENTS = {name: GraphSettings.describe()[name] for name in ("namespace", "network")}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("state", choices=("on", "off"), help="what the output is to be")
    add_assignments(parser, _ARGUMENTS)


def run(args: argparse.Namespace) -> int:
    arguments = read_assignments(args)
    check_names("argument", arguments, _ARGUMENTS)
    namespace = GraphSettings.from_text(arguments).absolute_namespace
    try:
        from biotuch_sensor.ros.mfia_switch import call_switch
    except ImportError:
        raise BioTuchError("this needs ROS 2: use ./run from a checkout, or source the capture's workspace") from None
    print(call_switch(namespace, args.state == "on", arguments.get("network", "")))
    return 0
