"""Times the refiner for each frame, and `biotuch refine` on folders of two lengths.

The baseline is skinning the whole mesh once with the `smplx` package, forwards only, in the same run.
"""

import argparse
import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import smplx
import torch
from biotuch_body.model import OPEN_BODY, load_body_model
from biotuch_body.model.joints import POSE_PARTS
from biotuch_core.records import NS_PER_S, Contact
from biotuch_io.calibration import write_calibration
from biotuch_refiner.live.live_refiner import Refiner, warm_up
from biotuch_refiner.offline_refiner import OfflineRefiner
from biotuch_refiner.settings import RefinerSettings
from biotuch_sim.mistakes import SimulatedEstimator
from biotuch_sim.participant import Participant
from biotuch_sim.settings import SimSettings
from threadpoolctl import threadpool_limits

FPS = 30


def observe(model, seed):
    participant = Participant(model, SimSettings("all", seed=seed))
    estimator = SimulatedEstimator(model, participant.camera, seed)
    truths = map(participant.truth_at, np.arange(0, participant.script.duration_s, 1 / FPS))
    return [(estimator.estimate(n * NS_PER_S // FPS, truth.body), truth.contact) for n, truth in enumerate(truths)]


def each_ms(call, arguments):
    for argument in arguments:
        began = time.process_time()
        call(*argument)
        yield 1000 * (time.process_time() - began)


def frames(name, path, observations):
    model, theirs = load_body_model(path), smplx.SMPLX(str(path), use_pca=False)
    with torch.no_grad():
        baseline = np.median(list(each_ms(theirs, [()] * 30)))
    warm_up(model)
    touching = np.array([contact is Contact.CONTACT for _, contact in observations])
    live = np.array(list(each_ms(Refiner(model, RefinerSettings()).step, observations)))
    median, slow = np.percentile(live[touching], (50, 99))
    offline = OfflineRefiner(model, RefinerSettings(), observations[0][0].body.betas)
    (whole,) = each_ms(lambda: list(offline.refine(observations)), [()])
    print(
        f"{name}: a contact frame takes {median:.2f} ms ({median / baseline:.2f} of the baseline's {baseline:.1f} ms),",
        f"99th percentile {slow:.1f} ms; a free one {np.median(live[~touching]):.2f} ms;",
        f"offline, all the work is {whole / touching.sum():.2f} ms for each contact frame",
    )


def write_folder(folder, observations, count):
    """The observations over and over, with fresh noise so that the result compresses no better than a real one."""
    random = np.random.default_rng(0)
    for name in ("initialization", "keypoints"):
        (folder / name).mkdir(parents=True)
    for frame in range(count):
        estimate, _ = observations[frame % len(observations)]
        pose_rotvecs = estimate.body.pose_rotvecs + random.normal(0, 0.005, (55, 3))
        values = {name: np.float32(pose_rotvecs[rows]).reshape(1, -1) for name, rows in POSE_PARTS.items()}
        values |= {"betas": estimate.body.betas + random.normal(0, 0.05, 10), "transl": estimate.body.trans}
        (folder / f"initialization/{frame:05}.pkl").write_bytes(pickle.dumps(values, 2))
        parts = (part.ravel().round(3).tolist() for part in np.split(estimate.keypoints, [25, 46]))
        person = {
            f"{key}_keypoints_2d": part for key, part in zip(("pose", "hand_left", "hand_right"), parts, strict=True)
        }
        (folder / f"keypoints/{frame:05}_keypoints.json").write_text(json.dumps({"people": [person]}))
    touching = [frame for frame in range(count) if observations[frame % len(observations)][1]]
    (folder / "contact.json").write_text(json.dumps(touching))
    write_calibration(folder / "camera.yaml", observations[0][0].camera)
    return len(touching) / count


def command(*arguments):
    """Seconds, and peak megabytes, of one run on one core."""
    began, core = time.perf_counter(), max(os.sched_getaffinity(0))
    words = ["/usr/bin/time", "-f", "%M", "taskset", "-c", core, sys.executable, "-m", "biotuch", *arguments]
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=True)
    return time.perf_counter() - began, int(done.stderr.split()[-1]) / 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, nargs="*", default=[6, 60])
    parser.add_argument("--seed", type=int, default=200)
    args = parser.parse_args()
    torch.set_num_threads(1)
    observations = observe(load_body_model(), args.seed)
    with tempfile.TemporaryDirectory() as name:
        scratch, arrays = Path(name), dict(np.load(OPEN_BODY))
        frames("open body", OPEN_BODY, observations)
        arrays["posedirs"] = 2e-4 * np.random.default_rng(0).standard_normal(arrays["posedirs"].shape, np.float32)
        np.savez(scratch / "dense.npz", **arrays)
        frames("dense posedirs", scratch / "dense.npz", observations)
        for minutes in args.minutes:
            folder, count = scratch / f"{minutes:g}min", round(minutes * 60 * FPS)
            share, out = write_folder(folder, observations, count), scratch / "out" / folder.name
            seconds, peak_mb = command("refine", folder, "--body-model", "open", "--no-report", "-o", out.parent)
            size_mb = (out / "poses.npz").stat().st_size / 1e6
            print(f"{minutes:g} minutes, {share:.0%} in contact: {count / seconds:.0f} frames a second,", end=" ")
            print(f"{seconds:.1f} s, {peak_mb:.0f} MB of memory, {size_mb:.1f} MB of results")
            if minutes == args.minutes[0]:
                others = {"report": ("refine", folder, "--body-model", "open", "-o", out.parent)}
                others |= {form: ("export", out, "--to", form) for form in ("amass", "gltf")}
                print(
                    "  " + ", ".join(f"{what} {command(*words)[0] / seconds:.2f}" for what, words in others.items()),
                    "of that time",
                )


if __name__ == "__main__":
    with threadpool_limits(1, "blas"):  # As the product runs.
        main()
