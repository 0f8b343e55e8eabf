"""Single-shot detectors, which find people and palms when tracking has nothing to follow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from biotuch_core.records import Array

from biotuch_estimator.tracking.networks import Crop, Network


@dataclass(frozen=True)
class DetectionTuning:
    """How a detector's boxes are merged, and turned into crops."""

    same_object_boxes: float = 0.6
    """Boxes whose centres are nearer than this many box sides show the same object."""
    same_person_radii: float = 0.25
    """Likewise for people, in radii of the circle that holds the body, since their boxes all have the same size."""
    body_crop_radii: float = 2.5
    """The side of the pose network's crop, in radii of the circle that holds the body."""
    hand_crop_boxes: float = 2.6
    """The side of the hand network's crop, in sides of the palm's box."""
    hand_shift_boxes: float = 0.5
    """How far that crop is moved from the palm towards the fingers, in the same unit."""


TUNING = DetectionTuning()
_PERSON_ANCHORS = [(8, 2), (16, 2), (32, 6)]
"""For each of the person detector's grids, its stride in pixels and the number of anchors in a cell."""
_PALM_ANCHORS = [(8, 2), (16, 6)]
_FACE, _HIPS, _RIM = range(3)
"""The first points of a person's box."""
_IMAGE_UP = np.array([0.0, -1.0])


class Detector:
    """A network that scores a box, with keypoints, at each anchor of its grids."""

    def __init__(self, network: Network, anchors_by_stride: Sequence[tuple[int, int]]) -> None:
        self._network = network
        grids = []
        for stride, count in anchors_by_stride:
            centres = np.arange(stride / 2, network.size, stride)
            cells = np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2)
            grids.append(cells.repeat(count, axis=0))
        self._anchors = np.concatenate(grids)

    def __call__(self, rgb: Array, crop: Crop) -> tuple[Array, Array]:
        """The likely boxes, surest first: (B,) their sides, and (B,N,2) their centres and keypoints, in pixels."""
        raw, logits = self._network(rgb, crop)
        likely = np.flatnonzero(logits[:, 0] > 0)
        likely = likely[np.argsort(-logits[likely, 0])]
        # Each row is pairs of numbers: the box's centre, its size, and then the keypoints.
        pairs = raw[likely].reshape(len(likely), raw.shape[1] // 2, 2) / self._network.size
        sides_px = np.abs(pairs[:, 1]).max(axis=1) * crop.side_px
        from_anchors = np.delete(pairs, 1, axis=1)
        points_px = crop.to_image(from_anchors + self._anchors[likely, None] / self._network.size)
        return sides_px, points_px


def _merged(sides_px: Array, points_px: Array, reaches_px: Array) -> list[tuple[float, Array]]:
    """Each object's side and points, surest first: the mean of the boxes within the reach of its surest."""
    found = []
    is_left = np.ones(len(sides_px), bool)
    while is_left.any():
        surest = is_left.argmax()
        same = is_left & (np.linalg.norm(points_px[:, 0] - points_px[surest, 0], axis=1) <= reaches_px[surest])
        found.append((float(sides_px[same].mean()), points_px[same].mean(axis=0)))
        is_left &= ~same
        is_left[surest] = False
    return found


class Person(NamedTuple):
    """Someone whom the detector has found."""

    face_px: Array
    crop: Crop
    """The pose network's crop, which holds the whole body."""


class PersonDetector:
    def __init__(self) -> None:
        self._detect = Detector(Network("pose_detection/pose_detection", black=-1.0), _PERSON_ANCHORS)

    def __call__(self, rgb: Array) -> list[Person]:
        size = np.array(rgb.shape[1::-1], float)
        sides_px, points_px = self._detect(rgb, Crop.along(size / 2, size.max(), _IMAGE_UP))
        radii_px = np.linalg.norm(points_px[:, _RIM] - points_px[:, _HIPS], axis=1)
        reaches_px = np.minimum(TUNING.same_object_boxes * sides_px, TUNING.same_person_radii * radii_px)
        found = _merged(sides_px, points_px, reaches_px)
        return [Person(points[_FACE], body_crop(points[_HIPS], points[_RIM])) for _, points in found]


def body_crop(hips_px: Array, rim_px: Array) -> Crop:
    """The pose network's crop, from the hips' centre and the top of the circle that holds the body."""
    up_px = rim_px - hips_px
    return Crop.along(hips_px, TUNING.body_crop_radii * float(np.linalg.norm(up_px)), up_px)


class PalmDetector:
    def __init__(self) -> None:
        self._detect = Detector(Network("palm_detection/palm_detection_lite"), _PALM_ANCHORS)

    def __call__(self, rgb: Array, crop: Crop) -> list[tuple[Array, Crop]]:
        """Each hand's wrist in pixels, and its crop for the hand network."""
        hands = []
        sides_px, points_px = self._detect(rgb, crop)
        palms = _merged(sides_px, points_px, TUNING.same_object_boxes * sides_px)
        for side_px, (centre, wrist, _index, middle, *_) in palms:
            palm = Crop.along(centre, TUNING.hand_crop_boxes * side_px, middle - wrist)
            hands.append((wrist, palm.shifted(palm.up * side_px * TUNING.hand_shift_boxes)))
        return hands
