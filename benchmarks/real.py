"""The arms of real people, against joints that were triangulated from several cameras.

./run exec python benchmarks/real.py FOLDER [--body-model FILE]

FOLDER/clips/NAME holds video.avi, camera.yaml and contact.json. FOLDER/reference/NAME.npz holds `joints_m` (T, J, 3) in
the camera's frame, their OpenPose `names`, and `touches`: JSON with each touch's `first` and `last` frame, its `kind`,
and what the `left` and the `right` hand touch.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from biotuch.cli.commands.evaluate import table_text
from biotuch.evaluation.metrics import procrustes
from biotuch_body.model.joints import JOINT, LANDMARK_VERTICES
from biotuch_core.records import NS_PER_S, Frame
from biotuch_estimator.tracking.bodies import BodyTracker
from biotuch_estimator.tracking.landmarks import POSE
from biotuch_estimator.tracking.roster import Roster
from biotuch_io.video import read_video

import biotuch

PARTS = ("shoulder", "elbow", "wrist", "knee", "ankle")
JOINTS = [f"{side}_{part}" for part in PARTS for side in ("left", "right")]
REFERENCE_NAMES = [*(f"{side}{part.title()}" for part in PARTS for side in "LR"), "Nose"]
ARMS = {side: [JOINTS.index(f"{side}_{part}") for part in ("elbow", "wrist")] for side in ("left", "right")}
WRISTS = [JOINTS.index("left_wrist"), JOINTS.index("right_wrist")]
NOSE = len(JOINTS)


def points_of(result, refined=True):
    """(T, 11, 3): the joints and the nose."""
    rows, nose = [JOINT[name] for name in JOINTS], np.array([LANDMARK_VERTICES["nose"]])
    bodies = map(result.body if refined else result.estimate, range(len(result.poses)))
    return np.array([[*result.model.chain(body).joints[rows], *result.model.vertices(body, nose)] for body in bodies])


def mediapipe_points(video):
    """The frames are stamped far apart, so that the network runs on every one."""
    tracker, rows = BodyTracker(Roster()), [POSE[name] for name in (*JOINTS, "nose")]
    frames = (Frame(number * NS_PER_S // 10, frame.rgb) for number, frame in enumerate(read_video(video)))
    return np.array([tracker.step(frame).pose.points_m[rows] for frame in frames])


def methods(clip, body_model, no_contacts, ours, guessed):
    """Each method's name and points."""
    yield "MediaPipe's 3D joints", mediapipe_points(clip / "video.avi")
    yield "our estimate", points_of(ours, refined=False)
    yield "paper", points_of(biotuch.refine(clip, body_model=body_model, method="paper"))
    yield "ours, no contacts", points_of(biotuch.refine(clip, body_model=body_model, contacts=no_contacts))
    yield "ours, guessed contacts", points_of(guessed)
    yield "ours, causal", points_of(biotuch.refine(clip, body_model=body_model, causal=True))
    yield "ours", points_of(ours)


def size(points):
    return np.linalg.norm(points - points.mean(1, keepdims=True), axis=2).mean()


def errors_m(points, reference, touches):
    """Pairs of a metric's name and some of its errors."""
    fits = map(procrustes, points, reference)
    aligned = np.array([frame @ turn + shift for frame, (turn, shift) in zip(points, fits, strict=True)])
    errors = np.linalg.norm(aligned - reference, axis=2)
    yield "arms_mm", errors[:, ARMS["left"] + ARMS["right"]]
    reach, true_reach = (each[:, WRISTS] - each[:, [NOSE]] for each in (points, reference))
    yield "reach_mm", np.linalg.norm(reach * size(reference) / size(points) - true_reach, axis=2)
    for touch in touches:
        touching = [row for side, rows in ARMS.items() if touch[side] for row in rows]
        during = errors[touch["first"] : touch["last"] + 1, touching]
        yield "touching_mm", during
        yield f"touching_{touch['kind']}_mm", during


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--body-model")
    options = parser.parse_args()
    found = defaultdict(lambda: defaultdict(list))
    labelled, guesses = [], []
    with tempfile.TemporaryDirectory() as scratch:
        no_contacts = Path(scratch) / "contact.json"
        no_contacts.write_text("[]")
        for path in sorted((options.folder / "reference").glob("*.npz")):
            truth = np.load(path)
            reference = truth["joints_m"][:, [list(truth["names"]).index(name) for name in REFERENCE_NAMES]]
            clip = options.folder / "clips" / path.stem
            ours = biotuch.refine(clip, body_model=options.body_model)
            guessed = biotuch.refine(clip, body_model=options.body_model, contacts="vision")
            labelled.extend(ours.contact == 1)
            guesses.extend(guessed.contact == 1)
            for method, points in methods(clip, options.body_model, no_contacts, ours, guessed):
                for metric, errors in errors_m(points, reference, json.loads(str(truth["touches"]))):
                    found[method][metric].extend(1000 * errors.ravel())
    means = {method: {name: np.mean(values) for name, values in row.items()} for method, row in found.items()}
    print(table_text(means, 1))
    is_touching, is_right = np.array(labelled), np.equal(labelled, guesses)
    sensitivity, specificity = is_right[is_touching].mean(), is_right[~is_touching].mean()
    print(f"guessed contacts: sensitivity {sensitivity:.3f}, specificity {specificity:.3f}")


if __name__ == "__main__":
    main()
