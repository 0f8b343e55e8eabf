"""The estimator against MediaPipe Holistic in the same run: time a frame, and how often each finds a hand.

    python benchmarks/estimator.py [VIDEO ...]

Without videos it films the simulated participant, and also gives the error of the touching hands.
Holistic needs the mediapipe wheel's own dependencies, which the estimator does not.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
from biotuch_body.model import BodyModel, load_body_model
from biotuch_body.model.keypoints import HAND_KEYPOINTS, KEYPOINT, keypoint_positions
from biotuch_core.records import NS_PER_S, Array, Camera, Frame
from biotuch_estimator.estimator import Estimator
from biotuch_estimator.fitting.fit import compile_kernels
from biotuch_io.video import read_video
from biotuch_sim.participant import Participant
from biotuch_sim.settings import SimSettings
from biotuch_sim.studio import Studio
from mediapipe.python.solutions.holistic import Holistic
from threadpoolctl import threadpool_limits

REPEATS = 3
ONE_HAND_SHARE = 0.015
"""Two hands whose points are nearer than this share of the image's height are one hand, found twice."""


def measure(frames: Sequence[Frame], find_hands: Callable[[Frame], list[Array]]) -> Array:
    """Wall and CPU milliseconds a frame, and hands a frame. The first frame loads the networks, and is left out."""
    find_hands(frames[0])
    wall_s = time.perf_counter()
    cpu_s = time.process_time()
    found = [find_hands(frame) for frame in frames[1:]]
    wall_s = time.perf_counter() - wall_s
    cpu_s = time.process_time() - cpu_s
    least_px = ONE_HAND_SHARE * len(frames[0].rgb)
    twice = sum(len(hands) == 2 and np.linalg.norm(hands[0] - hands[1], axis=1).mean() < least_px for hands in found)
    return np.array([1e3 * wall_s, 1e3 * cpu_s, sum(map(len, found)) - twice]) / len(found)


def ours(model: BodyModel, frames: Sequence[Frame]) -> Array:
    estimator = Estimator(model)
    camera = Camera.guess(*frames[0].rgb.shape[1::-1])

    def find_hands(frame: Frame) -> list[Array]:
        return [hand[:, :2] for hand in estimator.step(frame, camera).keypoints[HAND_KEYPOINTS] if hand[:, 2].any()]

    return measure(frames, find_hands)


def holistic(frames: Sequence[Frame]) -> Array:
    with Holistic() as graph:

        def find_hands(frame: Frame) -> list[Array]:
            result = graph.process(frame.rgb)
            size = frame.rgb.shape[1::-1]
            hands = filter(None, (result.left_hand_landmarks, result.right_hand_landmarks))
            return [np.array([(point.x, point.y) for point in hand.landmark]) * size for hand in hands]

        return measure(frames, find_hands)


def simulated_frames(model: BodyModel) -> list[Frame]:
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
    return frames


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
    results = []
    counts = []
    print("| Video | Ours, ms | Holistic, ms | Speed ratio | In CPU time | Hands a frame, ours | Holistic |")
    print("|---" * 7 + "|")
    for video in videos or [None]:
        frames = list(read_video(video)) if video else simulated_frames(model)
        results.append(np.median([(ours(model, frames), holistic(frames)) for _ in range(REPEATS)], axis=0))
        counts.append(len(frames))
        name = video.stem if video else "simulated"
        print(row(name, *results[-1]), flush=True)
    print(row("all frames", *np.average(results, axis=0, weights=counts)))


if __name__ == "__main__":
    with threadpool_limits(1, "blas"):  # As the product runs.
        main()
