"""Write results of 'refine' in another form, such as a training set."""

import argparse

from biotuch_body.settings import BodyModelSettings
from biotuch_io.exports.forms import FORMS
from biotuch_io.settings import TrainingSettings

from biotuch.api import export
from biotuch.cli.options import add_groups, given_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", nargs="+", metavar="OUT_OR_RESULT", help="OUT, OUT/NAME, or the poses.npz in it")
    parser.add_argument("--to", choices=list(FORMS), required=True)
    parser.add_argument("-o", "--output", metavar="PATH", help="by default, beside poses.npz, or OUT/bedlam")
    parser.add_argument("--input", metavar="PATH", help="where the video, bag or folder is, if it has moved")
    add_groups(parser, {TrainingSettings: "sharing", BodyModelSettings: "if the result's body model has moved"})
    parser.epilog = "\n".join(["forms:", *(f"  {name:<9}{form.meaning}" for name, form in FORMS.items())])


def run(args: argparse.Namespace) -> int:
    options = given_settings(args, TrainingSettings, BodyModelSettings)
    print(*export(args.results, args.to, args.output, source=args.input, **options), sep="\n")
    return 0
