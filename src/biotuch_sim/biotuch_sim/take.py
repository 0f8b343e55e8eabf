"""A simulated session as the files that a real one would leave, and its ground truth."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_core.errors import BioTuchError
from biotuch_core.records import HANDS, NS_PER_S, Array, Contact, Frame, Status
from biotuch_io.atomic import atomic_path
from biotuch_io.calibration import write_calibration
from biotuch_io.video import VideoWriter

from biotuch_sim.impedance import Impedance
from biotuch_sim.participant import Participant, Truth
from biotuch_sim.settings import SimSettings
from biotuch_sim.studio import Studio

VIDEO = "video.mp4"
IMPEDANCE = "impedance.csv"
CAMERA = "camera.yaml"
TRUTH = "truth.npz"
_SAMPLES_AT_ONCE = 100_000


def write_recording(folder: Path, model: BodyModel, settings: SimSettings) -> Participant:
    """Writes the files of one pass through the script. Nothing that is already in `folder` is overwritten."""
    for name in (VIDEO, IMPEDANCE, CAMERA, TRUTH):
        if (folder / name).exists():
            raise BioTuchError(f"'{folder / name}' already exists: choose another folder")
    participant = Participant(model, settings)
    studio = Studio(model, participant.camera, settings)
    times_s = np.arange(int(participant.script.duration_s * settings.image_rate_hz)) / settings.image_rate_hz
    truths = [participant.truth_at(time_s) for time_s in times_s]
    with atomic_path(folder / VIDEO) as path, VideoWriter(path, settings.image_rate_hz) as video:
        for time_s, truth in zip(times_s, truths, strict=True):
            video.write(Frame(round(time_s * NS_PER_S), studio.photograph(truth.body)))
    with atomic_path(folder / IMPEDANCE) as path:
        _write_impedance(path, Impedance(participant.script, settings), participant.script.duration_s)
    with atomic_path(folder / CAMERA) as path:
        write_calibration(path, participant.camera)
    with atomic_path(folder / TRUTH) as path:
        np.savez_compressed(path, **truth_arrays(model, times_s, truths))
    return participant


def truth_arrays(model: BodyModel, times_s: Array, truths: Sequence[Truth]) -> dict[str, Any]:
    """The keys of poses.npz, and three more.

    `category` (T,) is the gesture's. `pairs` (T,2,2) has each hand's vertex and its partner, or -1. `true_contacts`
    (T,) has every contact, as in "left:forearm:torso left:hand:upper_arm".
    """
    gaps = [gap for truth in truths for gap in truth.gaps]
    frames = (len(truths), len(HANDS))
    return {
        "poses": np.array([truth.body.pose_rotvecs.ravel() for truth in truths]),
        "trans": np.array([truth.body.trans for truth in truths]),
        "betas": truths[0].body.betas,
        "time_s": times_s,
        "contact": np.array([truth.contact for truth in truths], np.int8),
        "status": np.array(
            [str(Status.REFINED if truth.contact is Contact.CONTACT else Status.FREE) for truth in truths]
        ),
        "touched": np.reshape([gap.region if gap else "" for gap in gaps], frames),
        "gap_m": np.reshape([gap.distance_m if gap else np.nan for gap in gaps], frames),
        "pairs": np.reshape([(gap.hand_vertex, gap.body_vertex) if gap else (-1, -1) for gap in gaps], (*frames, 2)),
        "category": np.array([truth.category for truth in truths]),
        "true_contacts": np.array([" ".join(map(":".join, sorted(truth.contacts))) for truth in truths]),
        "body_model": np.array(model.name),
        "body_model_hash": np.array(model.hash),
        "format_version": np.array(1),
        "simulated": np.array(True),
    }


def _write_impedance(path: Path, impedance: Impedance, duration_s: float) -> None:
    total = int(duration_s * impedance.rate_hz)
    with path.open("w") as file:
        file.write("time_s,magnitude_ohm\n")
        for first in range(0, total, _SAMPLES_AT_ONCE):
            magnitude_ohm = impedance.block(first, min(_SAMPLES_AT_ONCE, total - first)).magnitude_ohm
            times_s = (first + np.arange(len(magnitude_ohm))) / impedance.rate_hz
            np.savetxt(file, np.column_stack([times_s, magnitude_ohm]), "%.7f,%.3f")
