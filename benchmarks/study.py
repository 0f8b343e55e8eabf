"""Times the report, every export, the summary, the API and the review, on small inputs and on ten times as much.

    ./run exec python benchmarks/study.py [PART ...] [--video FILE] [--folder DIR]

A take is 30 s of the simulated participant, and the long one is that ten times over. A study is 10 or 100 copies of the
long one. Commands run whole, start-up included. `holistic` compares the video export with MediaPipe Holistic alone,
which is set up as `holistic.py` says.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import av
import msgspec
import numpy as np
import zstandard
from biotuch.api.refinement import Refinement
from biotuch.offline.pipeline import open_take, prepare, refine_prepared
from biotuch.offline.refine_options import Options
from biotuch.study.review.desk import Desk
from biotuch.study.review.tab import Tab
from biotuch_io.importers.inputs import Input
from biotuch_io.results.report import write_report
from biotuch_io.video import Video
from holistic import run_holistic
from viser import __version__ as viser_version
from websockets.sync.client import connect

import biotuch

TIMES = 10
GESTURES = "nose,palms,chest,hug,cheek,forearm,chin"
CAMERA = {"wxyz": (1, 0, 0, 0), "position": (0, 0, 1), "look_at": (0, 0, 0), "up_direction": (0, 0, 1)}
CAMERA |= {"fov": 1.0, "near": 0.1, "far": 10.0, "image_height": 480, "image_width": 640}
"""Viser greets a browser once it has said where its camera is."""


def timed(work, *arguments):
    """Wall and CPU seconds, those of child processes included."""

    def cpu_s():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    wall_s, used_s = time.perf_counter(), cpu_s()
    work(*arguments)
    return np.array([time.perf_counter() - wall_s, cpu_s() - used_s])


def python(*words):
    subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True)


def command(*words):
    return timed(python, "-m", "biotuch", *words)


def row(name, small, large):
    print(
        f"| {name} | {small[0]:.2f} | {small[1]:.2f} | {large[0]:.2f} | {large[1]:.2f} | {large[1] / small[1]:.1f} |",
        flush=True,
    )


def looped(video, path, times):
    """The same packets, over and over. Returns how long one round lasts."""
    length_s = Video(video).duration_s
    with av.open(str(path), "w") as target:
        for round_number in range(times):
            with av.open(str(video)) as source:
                stream = source.streams.video[0]
                copy = target.streams.video[0] if round_number else target.add_stream_from_template(stream)
                for packet in (packet for packet in source.demux(stream) if packet.size):
                    shift = round(round_number * length_s / stream.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, copy
                    target.mux(packet)
    return length_s


def make_takes(folder):
    """The long take repeats the short one's estimates, which spares it the networks."""
    short, long = folder / "short", folder / "long"
    command("simulate", "-o", short, "--gestures", GESTURES)
    options = Options.checked({})
    prepared = prepare(open_take(Input(short).with_companions(), options))
    long.mkdir()
    length_s = looped(short / "video.mp4", long / "video.mp4", TIMES)
    signal = np.loadtxt(short / "impedance.csv", delimiter=",", skiprows=1)
    signal = signal[signal[:, 0] < length_s]
    rounds = np.concatenate([np.add(signal, (number * length_s, 0)) for number in range(TIMES)])
    np.savetxt(long / "impedance.csv", rounds, "%.4f", ",", header="time_s,magnitude_ohm", comments="")
    shutil.copy(short / "camera.yaml", long)
    estimates, stamps_ns = prepared.estimated.estimates, Video(long / "video.mp4").stamps_ns.tolist()
    repeated = [replace(estimates[number % len(estimates)], stamp_ns=ns) for number, ns in enumerate(stamps_ns)]
    count = len(repeated)
    earlier = replace(prepared.estimated, estimates=repeated, numbers=np.arange(count), expression=np.zeros((count, 0)))
    for each in (prepared, prepare(open_take(Input(long).with_companions(), options), earlier)):
        result = Refinement(refine_prepared(each), each.take.model, estimated=each.estimated)
        result.save(folder / "out" / each.take.given.path.name, report=False)


def make_study(folder, count):
    study = folder / f"study_{count}"
    shutil.rmtree(study, ignore_errors=True)
    for number in range(count):
        ignored = shutil.ignore_patterns("overlay.mp4", "bedlam", "report.html")
        shutil.copytree(folder / "out/long", study / f"take_{number:03}", copy_function=os.link, ignore=ignored)
    return study


def take(folder, _):
    results = folder / "out/short", folder / "out/long"

    def meshes(result):
        loaded = biotuch.load(result)
        for frame in loaded.frame:  # Keeping the meshes would time the allocation of gigabytes.
            loaded.vertices(frame)

    meshes(results[0])
    row("API: load, and list the touches", *(timed(lambda path: biotuch.load(path).touches, path) for path in results))
    row("API: and every frame's mesh", *(timed(meshes, result) for result in results))
    row("API: save, with the report", *(timed(biotuch.load(result).save, result) for result in results))
    for words in ("amass", "gltf", "video", "bedlam", "bedlam --blur-faces"):
        row(f"export --to {words}", *(command("export", result, "--to", *words.split()) for result in results))
    for result in results:
        shutil.rmtree(result / "bedlam")


def report(folder, _):
    """The long take's touches, cut into 1,000 by freeing every few frames."""
    result = biotuch.load(folder / "out/long")
    touching = np.flatnonzero(result.contact == 1)
    result.contact[touching[np.linspace(0, len(touching) - 1, 1000).astype(int)]] = 0
    page = folder / "many.html"
    _, cpu_s = timed(write_report, page, "many", result, result.model, result.images())
    print(f"report of {result.touches.touch.max()} touches: {cpu_s:.0f} s of CPU, {page.stat().st_size / 1e6:.0f} MB")


def authors(folder, _):
    """It writes a megabyte for each frame, so it is timed on a tenth as many."""
    result, times = biotuch.load(folder / "out/short"), []
    for count in (len(result.frame) // TIMES, len(result.frame)):
        with tempfile.TemporaryDirectory() as name, np.load(result.file) as file:
            cut = {key: file[key][:count] for key in file if file[key].shape[:1] == result.frame.shape}
            np.savez(Path(name) / "poses.npz", **{**file, **cut})
            times.append(command("export", name, "--to", "authors", "--input", folder / "short"))
    row("export --to authors, of 3 s and 30 s", *times)


def unpacked(message):
    """The text in one of viser's messages, which begins with its size unpacked and then packed."""
    return zstandard.decompress(message[16 : 16 + int.from_bytes(message[8:16], "little")], 1 << 28)


def first_page(study):
    """From the command until its first frame reaches a browser's connection."""
    words = [sys.executable, "-m", "biotuch", "review", str(study), "--port", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        url = server.stdout.readline().split()[2].replace("http", "ws")
        with connect(url, subprotocols=[f"viser-v{viser_version}"], max_size=None, proxy=None) as connection:
            connection.send(msgspec.msgpack.encode({"type": "ViewerCameraMessage", **CAMERA}))
            while b"Frame " not in unpacked(connection.recv()):
                pass
        server.kill()


def study(folder, _):
    studies = [make_study(folder, count) for count in (TIMES, TIMES**2)]
    row("summary, of 10 and 100 takes", *(command("summary", each) for each in studies))
    row("review opens, with 10 and 100 takes", *(timed(first_page, each) for each in studies))


def review(folder, _):
    """Each decision is made on seven touches, and the slowest counts. Those with steps before them refine."""
    actions = {"accept": None, "exclude": None, "region neck": [], "start": ["jump start", "step 3"]}
    slowest = {action: [] for action in actions}
    for name in ("short", "long"):
        with tempfile.TemporaryDirectory() as scratch:
            copy = shutil.copytree(
                folder / "out" / name, Path(scratch) / name, ignore=shutil.ignore_patterns("report.*")
            )
            with closing(Desk(copy, "")) as desk:
                tab = Tab(desk)
                tab.take.rehearse()
                for action, before in actions.items():
                    times = [decision(tab, entry, before or [], action) for entry in desk.entries_in(name)[-7:]]
                    slowest[action].append(np.max(times, axis=0))
    for action, (short, long) in slowest.items():
        if actions[action] is not None:
            row(f"review: {action}, first shown", short[0], long[0])
        row(f"review: {action}, done", short[1], long[1])


def decision(tab, entry, before, action):
    """Wall and CPU seconds until the frame is first shown corrected, and until the whole touch is."""
    for step in (f"select {entry.first_frame} {entry.take}", *before):
        tab.act(step)
    tab.take.film.photo(tab.row)
    clocks = [(time.perf_counter(), time.process_time())]
    tab.on_progress = lambda take: take and clocks.append((time.perf_counter(), time.process_time()))
    tab.act(action)
    clocks.append((time.perf_counter(), time.process_time()))
    tab.on_progress = lambda _: None
    tab.act("undo")
    tab.desk.wait_until_saved()
    return np.subtract([clocks[1], clocks[-1]], clocks[0])


def holistic(folder, video):
    result, filmed = folder / "out/short", folder / "short/video.mp4"
    if video:
        result, filmed = folder / "out" / video.stem, video
        (folder / "none.json").write_text("[]")
        command("refine", video, "--contacts", folder / "none.json", "-o", folder / "out", "--no-report")
    ours, theirs = command("export", result, "--to", "video"), timed(run_holistic, filmed)
    print(
        f"video export {ours[0]:.1f} s, Holistic {theirs[0]:.1f} s:",
        "{:.2f} times as fast, and {:.2f} in CPU time".format(*theirs / ours),
    )


def main():
    parts = {part.__name__: part for part in (take, authors, report, study, review, holistic)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts)[:-1], help=", ".join(parts))
    parser.add_argument("--video", type=Path, help="a video for `holistic`, in place of the simulated one")
    parser.add_argument("--folder", type=Path, help="where to keep the inputs for another run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.folder or Path(scratch)).resolve()
        if not (folder / "out/long").exists():
            make_takes(folder)
        print("| | Small, s | CPU s | Ten times, s | CPU s | Ratio of CPU |\n" + "|---" * 6 + "|")
        for name in args.parts:
            parts[name](folder, args.video)


if __name__ == "__main__":
    main()
