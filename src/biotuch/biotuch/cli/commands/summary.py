"""Count a study's touches by participant and category, and draw where on the body they fall.

It prints the tables, and writes summary.csv and summary.png in OUT.
"""

import argparse
from pathlib import Path

from biotuch_body.settings import BodyModelSettings

from biotuch.api import summary
from biotuch.cli.options import add_groups


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("output", type=Path, metavar="OUT", help="the folder that 'refine' wrote, or one result in it")
    add_groups(parser, {BodyModelSettings: "if the results' body model has moved"})


def run(args: argparse.Namespace) -> int:
    counted = summary(args.output, body_model=args.body_model)
    print(counted, end="\n\n")
    print(*counted.save(args.output.parent if args.output.is_file() else args.output), sep="\n")
    return 0
