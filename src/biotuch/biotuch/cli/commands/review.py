"""Accept, correct or exclude a study's touches in a browser.

It serves a page to this machine alone, until Ctrl-C. Each decision is saved at once, in the take's labels.csv.
"""

import argparse
import signal

from biotuch_body.settings import BodyModelSettings

from biotuch.api import review
from biotuch.cli.options import add_groups, given_settings
from biotuch.settings import ReviewSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("output", metavar="OUT", help="the folder that 'refine' wrote, or one result in it")
    add_groups(parser, {ReviewSettings: "page", BodyModelSettings: "if the results' body model has moved"})


def run(args: argparse.Namespace) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    review(args.output, **given_settings(args, ReviewSettings, BodyModelSettings))
    return 0
