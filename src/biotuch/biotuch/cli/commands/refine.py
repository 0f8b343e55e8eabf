"""Close the contacts in recordings, and write SMPL-X parameters and a report for each.

An input is a bag, a video, a folder of frames, another tool's estimates, or an AMASS-style npz. Its signal, contacts
and calibration are looked for as NAME.csv, NAME.json and NAME.yaml, and in a folder also as impedance.csv,
contact.json and camera.yaml. Run the same command again to carry on after an interruption.

A labels file has the columns first_frame,last_frame,contact,left,right. contact is touch, free or exclude; left and
right are regions joined by +, or none, or empty. Labels are kept with the result, and hold when it is refined again.
"""

import argparse

from biotuch_core.errors import USER_ERROR_STATUS, BioTuchError

from biotuch.api import refine_all
from biotuch.cli.options import add_groups, given_settings
from biotuch.settings import REFINE_GROUPS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT")
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="results go to OUT/NAME/")
    parser.add_argument("--impedance", metavar="FILE", help="the signal, in any form that 'detect' reads")
    parser.add_argument(
        "--contacts", metavar="FILE", help="or else a JSON list of the frames in contact, or 'vision' to guess them"
    )
    parser.add_argument("--camera", metavar="FILE", help="the camera's ROS calibration file")
    parser.add_argument("--video", metavar="FILE", help="the video that another tool's estimates were made from")
    parser.add_argument("--labels", metavar="FILE", help="a table that sets, clears or excludes frames of one input")
    parser.add_argument("--force", action="store_true", help="estimate and refine again what is already done")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="inputs to work on at once (default 1)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, which must see the files")
    parser.add_argument("--no-report", action="store_true", help="write no report.html")
    add_groups(parser, REFINE_GROUPS)


def run(args: argparse.Namespace) -> int:
    outcomes = refine_all(
        args.inputs,
        args.output,
        impedance=args.impedance,
        contacts=args.contacts,
        camera=args.camera,
        video=args.video,
        labels=args.labels,
        force=args.force,
        jobs=args.jobs,
        scheduler=args.scheduler,
        report=not args.no_report,
        **given_settings(args, *REFINE_GROUPS),
    )
    failures = sum(outcome.failed for outcome in outcomes)
    if failures and len(outcomes) > 1:
        raise BioTuchError(f"{failures} of {len(outcomes)} inputs failed")
    return USER_ERROR_STATUS if failures else 0
