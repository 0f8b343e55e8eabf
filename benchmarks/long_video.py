"""The whole of `biotuch refine` on one long video, against MediaPipe Holistic alone in the same run.

./run exec python benchmarks/long_video.py VIDEO CONTACTS [--seconds N]

The video is played forwards and backwards by turns until it is long enough. CONTACTS is its JSON list of frames.
`holistic.py` says how to set Holistic up.
"""

import argparse
import itertools
import json
import resource
import subprocess
import sys
import tempfile
import time
from fractions import Fraction
from pathlib import Path

import av
from biotuch_io.importers.numbered import read_contact_frames
from biotuch_io.video import Video
from holistic import holistic_python, run_holistic

MOST_HOLISTIC_FRAMES = 1200


def write_long(video: Video, contacts: Path, seconds: float, folder: Path) -> int:
    """Write video.mp4 and contact.json, and return the number of frames."""
    images = [frame.rgb for frame in video.frames()]
    there_and_back = [*range(len(images)), *range(len(images) - 2, 0, -1)]
    order = list(itertools.islice(itertools.cycle(there_and_back), round(seconds * video.fps)))
    with av.open(folder / "video.mp4", "w") as container:
        stream = container.add_stream("libx264", Fraction(round(video.fps)), {"preset": "veryfast", "crf": "18"})
        stream.cctx.height, stream.cctx.width, _ = images[0].shape
        for number in order:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(images[number])))
        container.mux(stream.encode())
    touching = set(read_contact_frames(contacts).tolist())
    (folder / "contact.json").write_text(json.dumps([at for at, number in enumerate(order) if number in touching]))
    return len(order)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("video", type=Path)
    parser.add_argument("contacts", type=Path)
    parser.add_argument("--seconds", type=float, default=60)
    args = parser.parse_args()
    holistic_python()  # Fail before the long part.
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "take"
        folder.mkdir()
        count = write_long(Video(args.video), args.contacts, args.seconds, folder)
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "biotuch", "refine", folder, "-o", Path(scratch) / "out"], check=True)
        ours_ms = 1000 * (time.perf_counter() - began) / count
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        theirs_ms = run_holistic(folder / "video.mp4", MOST_HOLISTIC_FRAMES).wall_ms
    cores = 1000 * (used.ru_utime + used.ru_stime) / count / ours_ms
    print(f"{count} frames: ours {ours_ms:.1f} ms a frame on {cores:.2f} cores, {used.ru_maxrss / 1000:.0f} MB")
    print(f"Holistic alone {theirs_ms:.1f} ms: the whole command is {theirs_ms / ours_ms:.2f} times as fast")


if __name__ == "__main__":
    main()
