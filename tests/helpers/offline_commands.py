"""Running the offline commands as a user does, and inputs for them."""

import json
import pickle

import numpy as np
from biotuch.cli import main
from biotuch_body.model.joints import POSE_PARTS
from biotuch_io.calibration import write_calibration


def biotuch(*arguments):
    return main([str(argument) for argument in arguments])


def refused(capsys, *arguments):
    capsys.readouterr()
    assert biotuch(*arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    return line


def write_folder(folder, observations, first=0):
    """The authors' layout."""
    for name in ("initialization", "keypoints"):
        (folder / name).mkdir(parents=True)
    for frame, (estimate, _) in enumerate(observations, first):
        values = {name: estimate.body.pose_rotvecs[rows].reshape(1, -1) for name, rows in POSE_PARTS.items()}
        values |= {"betas": estimate.body.betas, "transl": estimate.body.trans, "expression": np.full(10, 0.5)}
        (folder / f"initialization/{frame:05}.pkl").write_bytes(pickle.dumps(values))
        keys = "pose_keypoints_2d", "hand_left_keypoints_2d", "hand_right_keypoints_2d"
        person = dict(
            zip(keys, (part.ravel().tolist() for part in np.split(estimate.keypoints, [25, 46])), strict=True)
        )
        (folder / f"keypoints/take2_{frame:012}_keypoints.json").write_text(json.dumps({"people": [person]}))
    touching = [frame for frame, (_, contact) in enumerate(observations, first) if contact]
    (folder / "contact.json").write_text(json.dumps(touching))
    write_calibration(folder / "camera.yaml", observations[0][0].camera)
    return touching


def shortened(result, first, folder):
    """Two frames of a result, as a new result in `folder`."""
    file = np.load(result / "poses.npz")
    by_frame = {key: file[key][first : first + 2] for key in file if file[key].shape[:1] == file["time_s"].shape}
    np.savez(folder / "poses.npz", **{**file, **by_frame})
    return folder


def refine(*arguments):
    return biotuch("refine", *arguments, "--body-model", "open", "--no-report")
