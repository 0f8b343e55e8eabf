"""Single-shot detectors, which find people and palms when tracking has nothing to follow."""

from collections.abc import Callable, Sequence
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
_IMAGE_UP = np.array([0.0, -1.0])
Reach = Callable[[float, Array], float]
"""From a box's side and its points, how near another box's centre must be for it to show the same object."""


class Detector:
    """A network that scores a box, with keypoints, at each anchor of its grids."""

    def __init__(self, network: Network, anchors_by_stride: Sequence[tuple[int, int]], reach: Reach) -> None:
        self._network = network
        self._reach_px = reach
        grids = []
        for stride, count in anchors_by_stride:
            centres = np.arange(stride / 2, network.size, stride)
            cells = np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2)
            grids.append(cells.repeat(count, axis=0))
        self._anchors = np.concatenate(grids)

    def __call__(self, rgb: Array, crop: Crop) -> list[tuple[float, Array]]:
        """Each object, surest first: its box's side, and (N,2) its box's centre and keypoints, in image pixels."""
        raw, logits = self._network(rgb, crop)
        likely = np.flatnonzero(logits[:, 0] > 0)
        likely = likely[np.argsort(-logits[likely, 0])]
        # Each row is pairs of numbers: the box's centre, its size, and then the keypoints.
        pairs = raw[likely].reshape(len(likely), raw.shape[1] // 2, 2) / self._network.size
        sides_px = np.abs(pairs[:, 1]).max(axis=1) * crop.side_px
        from_anchors = np.delete(pairs, 1, axis=1)
        points_px = crop.to_image(from_anchors + self._anchors[likely, None] / self._network.size)
        found = []
        while len(points_px):
            from_surest_px = np.linalg.norm(points_px[:, 0] - points_px[0, 0], axis=1)
            same = from_surest_px <= self._reach_px(sides_px[0], points_px[0])
            found.append((float(sides_px[same].mean()), points_px[same].mean(axis=0)))
            points_px = points_px[~same]
            sides_px = sides_px[~same]
        return found


class Person(NamedTuple):
    """Someone whom the detector has found."""

    face_px: Array
    crop: Crop
    """The pose network's crop, which holds the whole body."""


class PersonDetector:
    def __init__(self) -> None:
        self._detect = Detector(Network("pose_detection/pose_detection", black=-1.0), _PERSON_ANCHORS, _person_reach)

    def __call__(self, rgb: Array) -> list[Person]:
        size = np.array(rgb.shape[1::-1], float)
        found = self._detect(rgb, Crop.along(size / 2, size.max(), _IMAGE_UP))
        return [Person(face, body_crop(hips, rim)) for _, (face, hips, rim, *_) in found]


def _box_reach(side_px: float, _points_px: Array) -> float:
    return TUNING.same_object_boxes * side_px


def _person_reach(side_px: float, points_px: Array) -> float:
    _, hips_px, rim_px, *_ = points_px
    return min(_box_reach(side_px, points_px), TUNING.same_person_radii * float(np.linalg.norm(rim_px - hips_px)))


def body_crop(hips_px: Array, rim_px: Array) -> Crop:
    """The pose network's crop, from the hips' centre and the top of the circle that holds the body."""
    up_px = rim_px - hips_px
    return Crop.along(hips_px, TUNING.body_crop_radii * float(np.linalg.norm(up_px)), up_px)


class PalmDetector:
    def __init__(self) -> None:
        self._detect = Detector(Network("palm_detection/palm_detection_lite"), _PALM_ANCHORS, _box_reach)

    def __call__(self, rgb: Array, crop: Crop) -> list[tuple[Array, Crop]]:
        """Each hand's wrist in pixels, and its crop for the hand network."""
        hands = []
        for side_px, (centre, wrist, _index, middle, *_) in self._detect(rgb, crop):
            palm = Crop.along(centre, TUNING.hand_crop_boxes * side_px, middle - wrist)
            hands.append((wrist, palm.shifted(palm.up * side_px * TUNING.hand_shift_boxes)))
        return hands
