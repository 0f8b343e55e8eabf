"""MediaPipe Holistic alone on a video: the baseline of other benchmarks.

Its last release needs Python 3.12 or older, so it runs in an environment of its own:

    python3.12 -m venv ../holistic && ../holistic/bin/pip install mediapipe==0.10.21
    export HOLISTIC_PYTHON=../holistic/bin/python
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple


class Timing(NamedTuple):
    """Milliseconds a frame, without decoding or the first frame, which loads the networks."""

    wall_ms: float
    cpu_ms: float
    hands_px: list
    """For each frame, the points of each hand that was found."""


def holistic_python() -> str:
    return os.environ.get("HOLISTIC_PYTHON") or sys.exit(__doc__)


def run_holistic(video: Path, most_frames: int = sys.maxsize) -> Timing:
    command = [holistic_python(), "-I", __file__, video, str(most_frames)]
    return Timing(*json.loads(subprocess.check_output(command)))


def _measure(video: str, most_frames: int) -> Timing:
    import cv2
    from mediapipe.python.solutions.holistic import Holistic

    capture = cv2.VideoCapture(video, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    wall_s, cpu_s, hands_px = [], [], []
    with Holistic() as graph:
        while len(wall_s) < most_frames and (bgr := capture.read()[1]) is not None:
            rgb = cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
            began_s, used_s = time.perf_counter(), time.process_time()
            result = graph.process(rgb)
            wall_s.append(time.perf_counter() - began_s)
            cpu_s.append(time.process_time() - used_s)
            height, width, _ = rgb.shape
            hands = filter(None, (result.left_hand_landmarks, result.right_hand_landmarks))
            hands_px.append([[(point.x * width, point.y * height) for point in hand.landmark] for hand in hands])
    count = len(wall_s) - 1
    return Timing(1000 * sum(wall_s[1:]) / count, 1000 * sum(cpu_s[1:]) / count, hands_px[1:])


if __name__ == "__main__":
    print(json.dumps(_measure(sys.argv[1], int(sys.argv[2]))))
