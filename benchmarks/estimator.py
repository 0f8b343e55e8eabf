"""The estimator against MediaPipe Holistic in the same run: time a frame, and how often each finds a hand.

    python benchmarks/estimator.py [VIDEO ...]

Without videos it films the simulated participant, and also gives the error of the touching hands.
`holistic.py` says how to set Holistic up.
"""

import argparse
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from biotuch_body.model import BodyModel, load_body_model
from biotuch_body.model.keypoints import HAND_KEYPOINTS, KEYPOINT, keypoint_positions
from biotuch_core.records import NS_PER_S, Array, Camera, Frame
from biotuch_estimator.estimator import Estimator
from biotuch_estimator.fitting.fit import compile_kernels
from biotuch_io.video import VideoWriter, read_video
from biotuch_sim.participant import Participant
from biotuch_sim.settings import SimSettings
from biotuch_sim.studio import Studio
from holistic import Timing, run_holistic
from threadpoolctl import threadpool_limits

REPEATS = 3
ONE_HAND_SHARE = 0.015
"""Two hands whose points are nearer than this share of the image's height are one hand, found twice."""


def figures(timing: Timing, height_px: int) -> Array:
    """Wall and CPU milliseconds a frame, and hands a frame."""
    pairs = (np.array(hands) for hands in timing.hands_px if len(hands) == 2)
    twice = sum(np.linalg.norm(left - right, axis=1).mean() < ONE_HAND_SHARE * height_px for left, right in pairs)
    hands = (sum(map(len, timing.hands_px)) - twice) / len(timing.hands_px)
    return np.array([timing.wall_ms, timing.cpu_ms, hands])


def run_ours(model: BodyModel, frames: Sequence[Frame]) -> Timing:
    estimator = Estimator(model)
    camera = Camera.guess(*frames[0].rgb.shape[1::-1])
    estimator.step(frames[0], camera)
    began_s, used_s = time.perf_counter(), time.process_time()
    found = [estimator.step(frame, camera).keypoints[HAND_KEYPOINTS] for frame in frames[1:]]
    wall_s, cpu_s = time.perf_counter() - began_s, time.process_time() - used_s
    hands_px = [[hand[:, :2] for hand in hands if hand[:, 2].any()] for hands in found]
    return Timing(1000 * wall_s / len(found), 1000 * cpu_s / len(found), hands_px)


def compare(model: BodyModel, video: Path) -> tuple[Array, int]:
    """Our figures and Holistic's, and the number of frames."""
    frames = list(read_video(video))
    runs = [(run_ours(model, frames), run_holistic(video)) for _ in range(REPEATS)]
    return np.median([[figures(timing, len(frames[0].rgb)) for timing in run] for run in runs], axis=0), len(frames)


def film_simulated(model: BodyModel, path: Path) -> Path:
    """Films the participant, and prints the error of the hands that touch, relative to the shoulders."""
    settings = SimSettings(seed=7)
    participant = Participant(model, settings)
    estimator = Estimator(model)
    studio = Studio(model, participant.camera, settings)
    frames = []
    errors = []
    shoulders = [KEYPOINT["left_shoulder"], KEYPOINT["right_shoulder"]]
    for time_s in np.arange(0, participant.script.duration_s, 1 / settings.image_rate_hz):
        truth = participant.truth_at(time_s)
        frames.append(Frame(round(time_s * NS_PER_S), studio.photograph(truth.body)))
        if body := estimator.step(frames[-1], participant.camera).body:
            error = keypoint_positions(model, body) - keypoint_positions(model, truth.body)
            error -= error[shoulders].mean(axis=0)
            errors += [error[rows].mean(axis=0) for rows, gap in zip(HAND_KEYPOINTS, truth.gaps, strict=True) if gap]
    rms_mm = 1000 * np.sqrt(np.mean(np.square(errors), axis=0))
    print("touching hands, RMS error in x, y and depth (mm):", rms_mm.round())
    with VideoWriter(path, settings.image_rate_hz) as video:
        for frame in frames:
            video.write(frame)
    return path


def row(name: str, mine: Array, theirs: Array) -> str:
    wall, cpu, _ = theirs / mine
    return f"| {name} | {mine[0]:.1f} | {theirs[0]:.1f} | {wall:.2f} | {cpu:.2f} | {mine[2]:.2f} | {theirs[2]:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="*", type=Path)
    videos = parser.parse_args().videos
    model = load_body_model()
    cv2.setNumThreads(1)
    compile_kernels(model)
    with tempfile.TemporaryDirectory() as scratch:
        videos = videos or [film_simulated(model, Path(scratch) / "simulated.mp4")]
        results, counts = zip(*(compare(model, video) for video in videos), strict=True)
    print("| Video | Ours, ms | Holistic, ms | Speed ratio | In CPU time | Hands a frame, ours | Holistic |")
    print("|---" * 7 + "|")
    for video, result in zip(videos, results, strict=True):
        print(row(video.stem, *result))
    print(row("all frames", *np.average(results, axis=0, weights=counts)))


if __name__ == "__main__":
    with threadpool_limits(1, "blas"):  # As the product runs.
        main()
