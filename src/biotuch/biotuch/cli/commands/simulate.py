"""Make a recording of a simulated participant, with ground truth.

It writes video.mp4, impedance.csv, camera.yaml and truth.npz, and never overwrites. With --protocol or --participant
it writes a bag instead, as the live graph would:

  biotuch simulate -o study/S01 --protocol standard --participant S01
"""

import argparse
import shlex
from pathlib import Path

from biotuch_body.settings import BodyModelSettings
from biotuch_core.errors import BioTuchError
from biotuch_io.settings import StudySettings
from biotuch_sim.settings import SimSettings

from biotuch.cli.options import add_groups, given_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder to write to")
    add_groups(
        parser, {BodyModelSettings: "body", SimSettings: "participant, camera and sensor", StudySettings: "study"}
    )
    parser.add_argument("--seated", dest="posture", action="store_const", const="seated", help="--posture seated")
    parser.add_argument(
        "--with-estimates",
        action="store_true",
        help="put made-up estimates in the bag, which are the truth with errors added, so that refining it is quick",
    )


def run(args: argparse.Namespace) -> int:
    from biotuch_body.model import load_body_model
    from biotuch_sim.study.bag_take import write_bag
    from biotuch_sim.take import CAMERA, IMPEDANCE, VIDEO, write_recording

    settings, folder = SimSettings.from_text(given_settings(args, SimSettings)), args.output.expanduser()
    study = StudySettings.from_text(given_settings(args, StudySettings))
    if study.protocol and args.gestures:
        raise BioTuchError("the simulated participant follows either --gestures or --protocol, so pass only one")
    model = load_body_model(args.body_model or None)
    if study.protocol or study.participant or args.with_estimates:
        script = write_bag(folder, model, settings, study, args.with_estimates).script
        inputs = [folder, "-o", "refined"]
    else:
        script = write_recording(folder, model, settings).script
        inputs = [folder / VIDEO, "--impedance", folder / IMPEDANCE, "--camera", folder / CAMERA]
        inputs += ["-o", folder / "refined"]
    touches = sum(act.touches for act in script.acts)
    print(f"simulated {script.duration_s:.1f} s in {folder} (gestures: {len(script.acts)}, with a touch: {touches})")
    inputs += ["--body-model", args.body_model] if args.body_model else []
    print("next:", shlex.join(map(str, ["biotuch", "refine", *inputs])))
    return 0
