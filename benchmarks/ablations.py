"""What each of our departures from the paper is worth: the offline method with one of them taken out.

It runs on the simulated participant with a simulated estimator's errors, and prints the metrics of `biotuch evaluate`.
"""

import argparse
import math
import sys
from dataclasses import replace

import numpy as np
from biotuch.cli.commands.evaluate import table_text
from biotuch.evaluation.metrics import Ruler, means
from biotuch_body.model import load_body_model
from biotuch_body.surface.closing import ClosingTuning
from biotuch_core.records import NS_PER_S
from biotuch_refiner.offline_refiner import OfflineRefiner
from biotuch_refiner.settings import RefinerSettings
from biotuch_refiner.tuning import (
    TUNING,
    ArrivalTuning,
    EvidenceTuning,
    FollowingTuning,
    OfflineTuning,
    PostureTuning,
    RefinerTuning,
    SmoothingTuning,
)
from biotuch_sim.mistakes import SimulatedEstimator
from biotuch_sim.participant import Participant
from biotuch_sim.settings import SimSettings
from biotuch_sim.take import truth_arrays

FPS = 30
STRIDE = 6
"""The metrics of single frames are taken on one frame in this many."""
SHOWN = ("pa_v2v_mm", "clean_pct", "right_place_pct", "free_v2v_mm", "worst_jump_mm")
TAKEN_OUT = {
    "nothing": RefinerTuning(),
    "keypoints": RefinerTuning(evidence=EvidenceTuning(least_confidence=math.inf)),
    "the offset of the keypoints": RefinerTuning(evidence=EvidenceTuning(offset_sigma_m=0, local_offset_sigma_m=0)),
    "looseness along the ray": RefinerTuning(evidence=EvidenceTuning(largest_depth_sigma_m=0.03)),
    "the hand's facing": RefinerTuning(evidence=EvidenceTuning(facing_sigma_rad=100.0)),
    "the penetration barrier": RefinerTuning(
        closing=replace(TUNING.closing, keeps_out=False),
        trying=ClosingTuning(keeps_out=False),
        settling=ClosingTuning(keeps_out=False),
    ),
    "settling the fingers": RefinerTuning(closing=TUNING.trying),
    "the prior over postures": RefinerTuning(postures=PostureTuning(most_misfit=0.0)),
    "the hand's arrival": RefinerTuning(arrival=ArrivalTuning(fewest_frames=sys.maxsize, undecided=0.5)),
    "the fit of the whole clip": RefinerTuning(offline=OfflineTuning(rounds=0, carried_s=0.0)),
    "easing in and out": RefinerTuning(following=FollowingTuning(ease_s=1e-6)),
    "smoothing the estimate": RefinerTuning(smoothing=SmoothingTuning(smooths_offline=False)),
}


def perform(model, seed):
    """One participant's true frames, true pairs of vertices, observations, and the gesture of each frame."""
    turn_deg = (0.0, 0.0, 50.0)[seed % 3]
    posture = ("standing", "seated")[seed % 2]
    participant = Participant(model, SimSettings("all", seed=seed, posture=posture, turn_deg=turn_deg))
    times_s = np.arange(0, participant.script.duration_s, 1 / FPS)
    estimator = SimulatedEstimator(model, participant.camera, seed)
    truths = [participant.truth_at(time_s) for time_s in times_s]
    observations = [(estimator.estimate(n * NS_PER_S // FPS, true.body), true.contact) for n, true in enumerate(truths)]
    return truths, truth_arrays(model, times_s, truths)["pairs"], observations, participant.script.act_index(times_s)


def measure(model, people, tuning):
    """The metrics in `SHOWN`, over all the people."""
    ruler = Ruler(model)
    values = []
    jumps_mm = []
    for truths, pairs, observations, acts in people:
        refiner = OfflineRefiner(model, RefinerSettings(), observations[0][0].body.betas, tuning)
        bodies = [result.body for result in refiner.refine(observations)]
        for frame in range(0, len(truths), STRIDE):
            values += ruler.measure(truths[frame].body, bodies[frame], pairs[frame])
        errors_m = [ruler.wrist_errors_m(truth.body, body) for truth, body in zip(truths, bodies, strict=True)]
        steps_mm = 1000 * np.linalg.norm(np.diff(errors_m, axis=0), axis=2).max(1)
        jumps_mm += [steps_mm[acts[1:] == act].max() for act in np.unique(acts)]
    found = means(values) | {"worst_jump_mm": float(np.mean(jumps_mm))}
    return {name: found[name] for name in SHOWN}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(400, 406))
    model = load_body_model()
    people = [perform(model, seed) for seed in parser.parse_args().seeds]
    rows = {name: measure(model, people, tuning) for name, tuning in TAKEN_OUT.items()}
    print(table_text(rows, 1))


if __name__ == "__main__":
    main()
