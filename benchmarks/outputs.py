"""What the outputs cost: a marker, a browser, viewers that hang, and how soon a fault is shown.

./run exec python benchmarks/outputs.py [markers] [viewers] [faults]
"""

import contextlib
import os
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/helpers"))
from biotuch_body.model import load_body_model
from biotuch_bridge.ros.markers import MeshMarker
from biotuch_bridge.ros.topics import MESH
from biotuch_core.colours import AFTER
from biotuch_core.messages import stamp_of
from biotuch_core.records import Body
from biotuch_core.ros import topics
from browser import open_view, viewer_url, wait_for_text
from disturbances import deaf_subscriber, frozen_browser, mismatches, reading_browser, stopped
from geometry_msgs.msg import Point
from live_graph import Capture, Probe, new_namespace

VIEWER = ("viewer:=true", "viewer_port:=0")
SECONDS = 10


def median_ms(job, times):
    def once():
        began = time.perf_counter()
        job()
        return time.perf_counter() - began

    return 1000 * np.median([once() for _ in range(times)])


def markers():
    model, header = load_body_model(), topics.write.header(0, "camera")
    body = Body(np.random.default_rng(0).normal(0, 0.3, (55, 3)), np.zeros(3), np.zeros(10))
    marker, vertices = MeshMarker("refined", model.faces, AFTER), model.vertices(body)

    def ordinary():
        points = [Point(x=x, y=y, z=z) for x, y, z in vertices[model.faces.ravel()].tolist()]
        publisher.publish(MESH.message_class(header=header, points=points))

    with Probe(new_namespace(), ()) as probe, deaf_subscriber(probe):
        publisher = probe.publisher(MESH)
        ours_ms = median_ms(lambda: publisher.publish(marker.cdr(header, vertices)), 200)
        print(f"marker of {len(model.faces)} faces, built and published within one process: {ours_ms:.2f} ms")
        print(f"  from Point objects: {median_ms(ordinary, 5) / ours_ms:.0f} times as long")
        print(f"  posing the body first: {median_ms(lambda: model.vertices(body), 200):.2f} ms")


def cpu_s(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def viewers():
    with Capture("sensor:=sim", "camera:=sim", *VIEWER) as capture, Probe(capture.namespace, [topics.REFINED]) as probe:
        probe.wait_until_started()
        url, pids = viewer_url(probe), capture.nodes()
        cases = {
            "no browser": lambda: [],
            "a browser": lambda: [reading_browser(url)],
            "a frozen browser": lambda: [frozen_browser(url)],
            "the viewer's process stopped": lambda: [reading_browser(url), pause(), stopped(pids["viewer"])],
            "markers that nobody takes": lambda: [deaf_subscriber(probe)],
        }
        for name, contexts in cases.items():
            with contextlib.ExitStack() as stack:
                for context in (*contexts(), pause()):
                    stack.enter_context(context)
                first, before_s = len(probe.heard[topics.REFINED]), {node: cpu_s(pids[node]) for node in pids}
                time.sleep(SECONDS)
                arrivals_ns, stamps_ns = np.array(
                    [(at, stamp_of(m)) for at, m in probe.heard[topics.REFINED][first:]]
                ).T
                shares = {node: (cpu_s(pids[node]) - before_s[node]) / SECONDS for node in ("viewer", "bridge")}
            lost = round(np.ptp(stamps_ns) * 30e-9) + 1 - len(stamps_ns)
            median, high = np.percentile(arrivals_ns - stamps_ns, [50, 95]) / 1e6
            print(
                f"{name}: {len(stamps_ns)} bodies, {lost} lost, latency {median:.0f} / {high:.0f} ms, "
                f"viewer {shares['viewer']:.0%} and bridge {shares['bridge']:.0%} of a core"
            )


@contextlib.contextmanager
def pause():
    time.sleep(1)
    yield


def faults():
    arguments = ("sensor:=none", "estimator:=topic", *VIEWER)
    with Capture(*arguments) as capture, Probe(capture.namespace, ()) as probe, open_view(viewer_url(probe)) as page:
        for words in mismatches(probe):
            began = time.monotonic()
            wait_for_text(page, "#problems", words)
            print(f"{time.monotonic() - began:.1f} s until the view says: {words}")


if __name__ == "__main__":
    for part in (markers, viewers, faults):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
