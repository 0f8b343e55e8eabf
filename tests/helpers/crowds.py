"""Images of several simulated people, who are cut out once and then pasted wherever a test wants them."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from biotuch_body.model import load_body_model
from biotuch_core.records import Camera
from biotuch_sim.participant import Participant
from biotuch_sim.settings import SimSettings
from biotuch_sim.studio import Studio

WIDTH, HEIGHT = 960, 480
_CAMERA = Camera.guess(640, HEIGHT)


@cache
def _participant(gesture, turn_deg):
    return Participant(load_body_model(), SimSettings(gestures=gesture, hand="right", turn_deg=turn_deg))


@cache
def cut_out(clothes, gesture="cheek", is_touching=False, turn_deg=0.0):
    """Somebody's image and mask, with their pelvis in the middle. `clothes` is a seed."""
    participant = _participant(gesture, turn_deg)
    body = participant.body_at(participant.script.acts[0].arrive_s + 0.2 if is_touching else 0)
    body = replace(body, trans=body.trans * (0, 1, 1))
    studio = Studio(participant.model, _CAMERA, SimSettings(seed=clothes))
    rgb = studio.photograph(body)
    wall = studio.photograph(replace(body, trans=body.trans + np.array([50, 0, 0])))
    return rgb, (np.abs(rgb.astype(int) - wall).max(axis=2) > 12).astype(np.uint8)


def scene(*people):
    """Each person is a cut-out, its x in pixels or None if it is away, and its size. Larger people are in front."""
    rgb = np.full((HEIGHT, WIDTH, 3), 205, np.uint8)
    for (image, mask), x_px, size in sorted(people, key=lambda person: person[2]):
        if x_px is not None:
            placing = np.array([[size, 0, x_px - size * _CAMERA.cx], [0, size, (1 - size) * HEIGHT]])
            is_covered = cv2.warpAffine(mask, placing, (WIDTH, HEIGHT))
            cv2.copyTo(cv2.warpAffine(image, placing, (WIDTH, HEIGHT)), is_covered, rgb)
    return rgb
