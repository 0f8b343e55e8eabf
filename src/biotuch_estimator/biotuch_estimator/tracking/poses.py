"""The pose network: one person's landmarks in a crop, and whether anybody is really there."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from biotuch_core.records import Array

from biotuch_estimator.tracking.detection import body_crop
from biotuch_estimator.tracking.landmarks import POSE, POSE_NAMES, Pose, Silhouette
from biotuch_estimator.tracking.looks import look_of, room_light
from biotuch_estimator.tracking.networks import Crop, Network, sigmoid


@dataclass(frozen=True)
class PoseTuning:
    """How a pose is read from the network, and told from a phantom.

    The network's own score lets furniture through. Its heatmaps do not: a pose's *clarity*, the mean of their highest
    peaks, is about 0.9 on people from any side, and from 0.2 to 0.6 on furniture.
    """

    least_presence: float = 0.5
    """With a lower score from the network, nobody is in its crop."""
    clear_landmarks: int = 6
    """How many peaks make up the clarity. They are few, so that most of a person may be hidden."""
    kept_clarity: float = 0.45
    """The clarity that continues a track."""
    found_clarity: float = 0.7
    """The clarity that starts one."""
    far_clarity: float = 0.8
    """The clarity that either takes when the person is far away, where most phantoms are."""
    far_view_m: float = 10.0
    """Someone is far away if the image's longer side spans this much at them: 9 m from a webcam."""
    least_crop_share: float = 0.1
    """The share of a change that the crop always follows."""
    crop_share_gain: float = 8
    """How much more it follows, for a change as large as its own side."""
    heatmap_reach_cells: int = 3
    """How far from a landmark its heatmap is read."""
    least_heat: float = 0.5
    """A heatmap whose peak is no higher than this does not move its landmark."""


TUNING = PoseTuning()
_MASK_OUTPUT = 2
"""The pose network's mask is 40% of its cost, so it is computed only on request."""
_POSE_COUNT = len(POSE_NAMES)
_HIPS_CENTRE = _POSE_COUNT
_BODY_RIM = _POSE_COUNT + 1
"""After the named landmarks, the network gives two that place its next crop."""
_SHOULDERS = [POSE["left_shoulder"], POSE["right_shoulder"]]
_MAIN_PARTS = ("nose", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_MAIN_LANDMARKS = [index for name, index in POSE.items() if name.endswith(_MAIN_PARTS)]
"""Those that stand well apart, so that one blob which is like a face cannot light them all."""


@dataclass(frozen=True, slots=True, eq=False)
class Sight:
    """Somebody in one image."""

    pose: Pose
    look: Array
    """Their colours: see `looks.py`."""
    light: float
    """The whole image's brightness."""
    clarity: float
    next_crop: Crop
    find_silhouette: Callable[[], Silhouette]
    """Runs the costly end of the pose network."""

    @property
    def nose_px(self) -> Array:
        return np.asarray(self.pose.points_px[POSE["nose"], :2])

    @property
    def chest_px(self) -> Array:
        return np.asarray(self.pose.points_px[_SHOULDERS, :2].mean(axis=0))


class PoseFinder:
    def __init__(self) -> None:
        self._network = Network("pose_landmark/pose_landmark_full", late_output=_MASK_OUTPUT)
        self._last_crop: Crop | None = None

    def follow(self, rgb: Array, crop: Crop) -> Sight | None:
        """Whoever is in the crop that the last image gave."""
        return _believed(self._read(rgb, crop), TUNING.kept_clarity, rgb)

    def confirm(self, rgb: Array, rough: Crop, is_expected: bool = False) -> Sight | None:
        """Whoever is in a detector's crop. That is rough, so the first look only places the second.

        Somebody `is_expected` where a track has only just broken.
        """
        least_clarity = TUNING.kept_clarity if is_expected else TUNING.found_clarity
        first = self._read(rgb, rough)
        return _believed(self._read(rgb, first.next_crop), least_clarity, rgb) if first else None

    def _read(self, rgb: Array, crop: Crop) -> Sight | None:
        raw, presence, heatmaps, metric = self._network(rgb, crop)
        self._last_crop = crop
        if presence[0] < TUNING.least_presence:
            return None
        raw = raw.reshape(-1, 5)  # x, y, depth, and two logits of confidence
        unit_points, peaks = _sharpened(raw[:, :2] / self._network.size, heatmaps)
        raw[:, :2] = unit_points * self._network.size
        points_px = self._network.landmarks_px(raw, crop)
        next_crop = _steadied(crop, body_crop(points_px[_HIPS_CENTRE, :2], points_px[_BODY_RIM, :2]))
        points_px = points_px[:_POSE_COUNT]
        points_m = metric.reshape(-1, 3)[:_POSE_COUNT].astype(float)
        points_m[:, :2] = points_m[:, :2] @ crop.axes
        height, width, _ = rgb.shape
        inside = np.all((points_px[:, :2] >= 0) & (points_px[:, :2] < (width, height)), axis=1)
        confidence = sigmoid(raw[:_POSE_COUNT, 3:]).min(axis=1)
        pose = Pose(points_px, points_m, confidence * inside)
        clarity = float(np.sort(peaks[_MAIN_LANDMARKS])[-TUNING.clear_landmarks :].mean())
        light = room_light(rgb)
        find_silhouette = partial(self._silhouette, rgb, crop)
        return Sight(pose, look_of(rgb, pose, light), light, clarity, next_crop, find_silhouette)

    def _silhouette(self, rgb: Array, crop: Crop) -> Silhouette:
        if self._last_crop is not crop:  # The network has looked at somebody else since.
            self._network(rgb, crop)
            self._last_crop = crop
        height, width, _ = rgb.shape
        return Silhouette(self._network.finish()[..., 0], crop, (width, height))


def _believed(sight: Sight | None, least_clarity: float, rgb: Array) -> Sight | None:
    """The sight, unless it is a phantom."""
    if sight is None:
        return None
    is_far = max(rgb.shape[:2]) > TUNING.far_view_m * sight.pose.pixels_per_metre
    return sight if sight.clarity >= (TUNING.far_clarity if is_far else least_clarity) else None


def _steadied(old: Crop, new: Crop) -> Crop:
    """A crop part of the way from `old` to `new`. Small changes are followed slowly, or the landmarks would shake."""
    change_px = np.linalg.norm(new.centre_px - old.centre_px) + abs(new.side_px - old.side_px)
    share = min(1.0, TUNING.least_crop_share + TUNING.crop_share_gain * float(change_px / old.side_px))
    centre_px = old.centre_px + share * (new.centre_px - old.centre_px)
    side_px = old.side_px + share * (new.side_px - old.side_px)
    up = old.up + share * (new.up - old.up)
    return Crop.along(centre_px, side_px, up)


def _sharpened(unit_points: Array, heatmaps: Array) -> tuple[Array, Array]:
    """Each point (N,2) moved to the centre of its heatmap (S,S,N) nearby if that has a clear peak, and the peaks."""
    size = len(heatmaps)
    offsets = np.arange(-TUNING.heatmap_reach_cells, TUNING.heatmap_reach_cells + 1)
    cells = np.floor(unit_points * size).astype(int)
    # These three broadcast to (N, window's rows, window's columns).
    points = np.arange(len(unit_points))[:, None, None]
    rows = cells[:, 1, None, None] + offsets[:, None]
    columns = cells[:, 0, None, None] + offsets
    inside = (rows >= 0) & (rows < size) & (columns >= 0) & (columns < size)
    heat = sigmoid(heatmaps[rows % size, columns % size, points]) * inside
    total = heat.sum(axis=(1, 2)) + 1e-9
    centres = np.column_stack([(heat * columns).sum(axis=(1, 2)), (heat * rows).sum(axis=(1, 2))]) / total[:, None]
    peaks = heat.max(axis=(1, 2))
    return np.where(peaks[:, None] > TUNING.least_heat, centres / size, unit_points), peaks
