"""The comparison of the paper's Table 2 on the simulated participant, and each method's time for a contact frame.

It runs once with a simulated estimator's errors, and once closed-loop through rendered images and MediaPipe. Every
method gets the true contact frames. As in the paper, its method is measured before smoothing; since it treats each
frame alone, it is run on the measured frames only.
"""

import argparse
import time
from collections import defaultdict

import numpy as np
import torch
from biotuch.cli.commands.evaluate import table_text
from biotuch.evaluation.metrics import Ruler, means
from biotuch_body.model import load_body_model
from biotuch_body.surface.contacts import contact_patches
from biotuch_body.surface.patches import Surface
from biotuch_core.records import NS_PER_S, Contact, Frame
from biotuch_estimator.estimator import Estimator
from biotuch_refiner.live.live_refiner import Refiner, warm_up
from biotuch_refiner.offline_refiner import OfflineRefiner
from biotuch_refiner.paper.method import refine_as_paper
from biotuch_refiner.settings import RefinerSettings
from biotuch_sim.gestures import GESTURES
from biotuch_sim.mistakes import SimulatedEstimator
from biotuch_sim.participant import Participant
from biotuch_sim.settings import SimSettings
from biotuch_sim.studio import Studio
from biotuch_sim.take import truth_arrays

FPS = 30
VIEW = {"framing": "whole", "image_width": 1300, "image_height": 1400}
"""As in the paper. Aligning a mesh whose legs were never seen would measure the legs."""
TWO_HANDED = ("hug", "folded_arms", "cover_face")
UNSMOOTHED = RefinerSettings(smoothing_cutoff_hz=1000.0)


def estimates_of(loop, model, participant, settings, truths):
    stamps_ns = [frame * NS_PER_S // FPS for frame in range(len(truths))]
    if loop == "simulated errors":
        estimator = SimulatedEstimator(model, participant.camera, settings.seed)
        return [estimator.estimate(stamp_ns, truth.body) for stamp_ns, truth in zip(stamps_ns, truths, strict=True)]
    estimator, studio = Estimator(model), Studio(model, participant.camera, settings)
    frames = (Frame(stamp_ns, studio.photograph(truth.body)) for stamp_ns, truth in zip(stamps_ns, truths, strict=True))
    return [estimator.step(frame, participant.camera) for frame in frames]


def timed(results, observations, times_ms):
    kept, began = [], time.process_time()
    for result, (_, contact) in zip(results, observations, strict=True):
        if contact is Contact.CONTACT:
            times_ms.append(1000 * (time.process_time() - began))
        kept.append(result)
        began = time.process_time()
    return kept


def compare(model, observations, measured, methods, times_ms):
    """Each method's results on the `measured` frames."""
    betas = np.mean([estimate.body.betas for estimate, _ in observations if estimate.body], axis=0)
    yield "input", [observations[frame][0] for frame in measured]
    few = [observations[frame] for frame in (0, *measured)]
    for method in methods:
        yield method, timed(refine_as_paper(model, UNSMOOTHED, betas, few, method), few, times_ms[method])[1:]
    live = Refiner(model, RefinerSettings())
    results = timed((live.step(*observation) for observation in observations), observations, times_ms["ours, causal"])
    yield "ours, causal", [results[frame] for frame in measured]
    results = list(OfflineRefiner(model, RefinerSettings(), betas).refine(observations))
    yield "ours", [results[frame] for frame in measured]


def contact_scores(model, truth, result):
    """Whether every contact that the gesture intends was found, and how many were found that the true body lacks."""
    true_patches = contact_patches(Surface(model), model.angles_of(truth.body), model.shape(truth.body.betas))
    true, found = (
        {(each.side, each.part, each.region) for each in patches} for patches in (true_patches, result.patches)
    )
    return 100.0 * (truth.contacts <= found), len(found - true)


def report(loop, rows):
    """`rows` has the method, the gesture, the ruler's values and the contact scores of each measured frame."""
    by_method, by_category, by_gesture = defaultdict(list), defaultdict(lambda: defaultdict(list)), defaultdict(list)
    for method, gesture, values, scores in rows:
        by_method[method] += values
        by_category[GESTURES[gesture].category][method] += values
        if method.startswith("ours") and gesture in TWO_HANDED:
            by_gesture[f"{gesture}, {method}"].append(scores)
    table = {method: means(values) for method, values in by_method.items()}
    for row in table.values():
        row["gain_pct"] = 100 * (1 - row["pa_v2v_mm"] / table["input"]["pa_v2v_mm"])
    errors = {
        category: {method: means(values)["pa_v2v_mm"] for method, values in methods.items()}
        for category, methods in by_category.items()
    }
    contacts = {
        name: dict(zip(("all_found_pct", "extra_contacts"), np.mean(scores, axis=0), strict=True))
        for name, scores in sorted(by_gesture.items())
    }
    print(loop, *(table_text(each, 1) for each in (table, errors, contacts)), "", sep="\n", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=2, help="participants, standing and seated by turns")
    parser.add_argument("--gestures", default="all", help="their names, joined by commas")
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--stride", type=int, default=15, help="measure one contact frame in this many")
    parser.add_argument("--methods", nargs="*", default=["paper-2d", "paper-contact", "paper"])
    parser.add_argument("--body-model")
    args = parser.parse_args()
    torch.set_num_threads(1)
    model, times_ms = load_body_model(args.body_model), defaultdict(list)
    warm_up(model)
    ruler = Ruler(model)
    for loop in ("simulated errors", "closed loop"):
        rows = []
        for person in range(args.people):
            posture = ("standing", "seated")[person % 2]
            settings = SimSettings(args.gestures, seed=args.first_seed + person, posture=posture, **VIEW)
            participant = Participant(model, settings)
            times_s = np.arange(0, participant.script.duration_s, 1 / FPS)
            truths = [participant.truth_at(time_s) for time_s in times_s]
            pairs = truth_arrays(model, times_s, truths)["pairs"]
            estimates = estimates_of(loop, model, participant, settings, truths)
            observations = [(estimate, truth.contact) for estimate, truth in zip(estimates, truths, strict=True)]
            touching = np.flatnonzero((pairs >= 0).any((1, 2)))[args.stride // 2 :: args.stride]
            measured = [frame for frame in touching if estimates[frame].body]
            gestures = [participant.script.acts[act].name for act in participant.script.act_index(times_s)]
            for method, results in compare(model, observations, measured, args.methods, times_ms):
                for frame, result in zip(measured, results, strict=True):
                    values = list(ruler.measure(truths[frame].body, result.body, pairs[frame]))
                    scores = contact_scores(model, truths[frame], result) if method.startswith("ours") else None
                    rows.append((method, gestures[frame], values, scores))
        report(loop, rows)
    ours_ms = np.median(times_ms["ours, causal"])
    for method, found in times_ms.items():
        median, slow = np.percentile(found, (50, 99))
        print(f"{method}: median {median:.2f} ms, 99th percentile {slow:.1f} ms, {median / ours_ms:.0f} times ours")


if __name__ == "__main__":
    main()
