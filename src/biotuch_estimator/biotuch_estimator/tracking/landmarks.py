"""What the tracker sees in one image, and the names of MediaPipe's landmarks."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from biotuch_body.jit import kernel
from biotuch_core.records import Array
from scipy.ndimage import map_coordinates

from biotuch_estimator.tracking.networks import Crop


def _pairs(*parts: str) -> list[str]:
    return [f"{side}_{part}" for part in parts for side in ("left", "right")]


POSE_NAMES = (
    "nose",
    *(f"{side}_eye{corner}" for side in ("left", "right") for corner in ("_inner", "", "_outer")),
    *_pairs("ear", "mouth", "shoulder", "elbow", "wrist", "pinky", "index", "thumb"),
    *_pairs("hip", "knee", "ankle", "heel", "big_toe"),
)
POSE = {name: index for index, name in enumerate(POSE_NAMES)}

# Hand landmarks are in OpenPose's order: the wrist, then four for each finger from the thumb on.
HAND_POINT_COUNT = 21
WRIST = 0
INDEX_KNUCKLE = 5
MIDDLE_KNUCKLE = 9
RING_KNUCKLE = 13
PINKY_KNUCKLE = 17
FINGERS = [list(range(first, first + 4)) for first in range(1, HAND_POINT_COUNT, 4)]
PALM = [WRIST, INDEX_KNUCKLE, MIDDLE_KNUCKLE, RING_KNUCKLE, PINKY_KNUCKLE]

FACE = {
    "nose": [4],
    "left_eye": [263, 362],
    "right_eye": [33, 133],
    "left_cheek": [454],
    "right_cheek": [234],
    "brow": [10],
    "chin": [152],
}
"""Points of the face mesh, each the mean of one or two vertices."""


@dataclass(frozen=True)
class Pose:
    """The pose network's landmarks, in the order of `POSE_NAMES`."""

    points_px: Array
    """(33,3) image x, y and relative depth."""
    points_m: Array
    """(33,3) about the hips, along the axes of a camera that looks straight at them."""
    confidence: Array
    """(33,) 0 outside the image."""
    age_s: float = 0.0
    """The time since the network saw it."""

    @cached_property
    def pixels_per_metre(self) -> float:
        """The image's scale at the person, from how widely the upper body's landmarks spread."""
        upper_body = slice(POSE["left_ear"], POSE["left_wrist"])
        return math.sqrt(_spread(self.points_px[upper_body]) / _spread(self.points_m[upper_body]))


@kernel
def _spread(points: Array) -> float:
    """The variance of points across the view."""
    return float(points[:, 0].var() + points[:, 1].var())


@dataclass(frozen=True, slots=True)
class Hand:
    """The hand network's landmarks for one hand."""

    points_px: Array
    """(21,2)."""
    points_m: Array
    """(21,3) about the hand's centre, z along the camera ray."""
    confidence: float
    side_agreement: float
    """How sure the network is, from 0 to 1, that this is a hand of the side it was sought on."""
    age_s: float = 0.0
    """The time since the network last saw it."""
    is_remembered: bool = False
    """Whether the network has looked since, and not found it."""


@dataclass(frozen=True, slots=True)
class Silhouette:
    """The pose network's mask of the person."""

    logits: Array
    """(S,S) over `crop`, positive on the person."""
    crop: Crop
    image_size_px: tuple[int, int]
    """The image's width and height."""

    def logits_at(self, points_px: Array) -> Array:
        """(N,): the mask at (N,2) points of the image. It is NaN outside the image or the crop."""
        cells = self.crop.from_image(points_px) * len(self.logits) - 0.5
        logits = map_coordinates(self.logits, cells.T[::-1], order=1, cval=np.nan)
        return np.where(((points_px >= 0) & (points_px < self.image_size_px)).all(axis=1), logits, np.nan)


@dataclass(frozen=True, slots=True)
class Landmarks:
    """All that was found of the person in one image."""

    pose: Pose
    hands: tuple[Hand | None, Hand | None]
    """The person's left and right."""
    face_px: Array | None
    """(468,3) image x, y and relative depth."""
    is_new_person: bool = False
    silhouette: Silhouette | None = None
    """It is costly, so only the frames that the shape is to be learnt from have one."""
    elapsed_s: float | None = None
    """The time since the last image, or None if the track was broken there."""
