"""Frames with their faces blurred, for an export that is to be shared.

The participant's head is placed by the fitted body, so it is blurred from any side and under a hand. Any other face
is found by a detector. A frame in which the participant's head cannot be placed is withheld.
"""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.joints import FINGER_JOINTS, JOINT, LANDMARK_VERTICES, WRISTS
from biotuch_body.projection import project
from biotuch_core.errors import log
from biotuch_core.records import Array, Doubt, Frame, Status
from biotuch_estimator.tracking.detection import Detector
from biotuch_estimator.tracking.networks import Crop, Network
from biotuch_io.results.pictures import images_for
from biotuch_io.results.result import Result


@dataclass(frozen=True)
class BlurTuning:
    head_radius_m: float = 0.16
    """A head fits in 0.12 about the point between its ears and nose. The rest is for the error of the fit."""
    unseen_growth: float = 1.5
    """The circle grows by this where the camera did not see the face."""
    face_radius_boxes: float = 0.9
    """The circle about a face that the detector found, in sides of its box."""
    look_s: float = 0.1
    """The time between the detector's looks."""
    held_looks: int = 3
    """A face that it finds is blurred for this many looks before and after, since it may have missed it there."""
    tile_share: float = 0.6
    """It also looks at tiles with this share of the image's longer side, for small faces."""
    on_hand_m: float = 0.04
    """What it finds with its middle this near a joint of a hand that is seen, is that hand."""
    cells: int = 5
    """A circle keeps this many patches of colour across, which are too few to recognise anybody by."""


TUNING = BlurTuning()
_FACE_ANCHORS = [(4, 1)]
_IMAGE_UP = np.array([0.0, -1.0])
_HEAD = [JOINT[name] for name in ("head", "left_eye", "right_eye")]
_ON_HEAD = np.array([LANDMARK_VERTICES[name] for name in ("nose", "left_ear", "right_ear")])
_HANDS = np.column_stack([WRISTS, FINGER_JOINTS])
_NO_CIRCLES = np.zeros((0, 3))


def blurred_frames(result: Result, model: BodyModel, frames: Iterable[Frame]) -> Iterator[Frame]:
    """The images of the result's rows, but for those that are withheld."""
    filmed = ((row, rgb) for row, rgb in enumerate(images_for(result, frames)) if rgb is not None)
    stamps_ns, withheld = result.stamps_ns, 0
    detect = Detector(Network("face_detection/face_detection_full_range_sparse", black=-1.0), _FACE_ANCHORS)

    def find(row: int, rgb: Array) -> Array:
        return _without_hands(_faces_in(detect, rgb), result, model, row, rgb)

    for row, rgb, faces in _with_faces(filmed, find, every=max(round(TUNING.look_s * result.fps), 1)):
        if (head := _head_circle(result, model, row, rgb)) is None:
            withheld += 1
            continue
        picture = rgb.copy()
        is_elsewhere = np.linalg.norm(faces[:, :2] - head[:2], axis=1) + faces[:, 2] > head[2]
        for circle in (*faces[is_elsewhere], head):
            _blur(picture, circle)
        yield Frame(int(stamps_ns[row]), picture)
    if withheld:
        log.warning("the images of %d frames are withheld, since the face's place in them is not known", withheld)


def _head_circle(result: Result, model: BodyModel, row: int, rgb: Array) -> Array | None:
    """Its x, y and radius in the image's pixels, or None if the body does not say where the head is."""
    flags = Doubt(int(np.bitwise_or.reduce(result.joint_doubts[row, _HEAD]))) if result.is_labelled else Doubt.UNSEEN
    camera = result.camera.resized(*rgb.shape[1::-1])
    is_other_view = camera != result.camera and not camera.calibrated
    if not result.has_body[row] or result.status[row] == Status.OTHER_PERSON or Doubt.MISFIT in flags or is_other_view:
        return None
    middle = model.vertices(result.body(row), _ON_HEAD).mean(0)
    radius_m = TUNING.head_radius_m * (TUNING.unseen_growth if Doubt.UNSEEN in flags else 1)
    if middle[2] < radius_m:
        return None
    centre, *rim = project(camera, middle + radius_m * np.array([(0, 0, 0), *np.eye(3)[:2], *-np.eye(3)[:2]]))
    return np.append(centre, np.linalg.norm(rim - centre, axis=1).max())


def _with_faces(
    filmed: Iterable[tuple[int, Array]], find: Callable[[int, Array], Array], every: int
) -> Iterator[tuple[int, Array, Array]]:
    """Each row and image, with the (N, 3) circles about the faces that were found in it or near it in time."""
    reach = every * TUNING.held_looks
    waiting, found = deque[tuple[int, Array]](), deque[Array](maxlen=2 * reach + 1)
    for count, (row, rgb) in enumerate(filmed):
        found.append(_NO_CIRCLES if count % every else find(row, rgb))
        waiting.append((row, rgb))
        if len(waiting) > reach:
            yield *waiting.popleft(), np.concatenate(found)
    for row, rgb in waiting:
        yield row, rgb, np.concatenate(found)


def _faces_in(detect: Detector, rgb: Array) -> Array:
    size = np.array(rgb.shape[1::-1], float)
    side_px = TUNING.tile_share * size.max()
    middles = [{side_px / 2, length - side_px / 2} if length > side_px else {length / 2} for length in size]
    tiles = [Crop.along(np.array(middle), side_px, _IMAGE_UP) for middle in itertools.product(*middles)]
    circles: list[Array] = []
    for crop in (Crop.along(size / 2, size.max(), _IMAGE_UP), *tiles):
        for box_px, (centre, *_) in zip(*detect(rgb, crop), strict=True):
            if not any(np.linalg.norm(centre - circle[:2]) < circle[2] / 3 for circle in circles):
                circles.append(np.append(centre, TUNING.face_radius_boxes * box_px))
    return np.reshape(circles, (-1, 3))


def _without_hands(faces: Array, result: Result, model: BodyModel, row: int, rgb: Array) -> Array:
    """The detector often takes a hand for a face, and the participant's hands are what the pictures are for."""
    if not (len(faces) and result.is_labelled and result.has_body[row]):
        return faces
    camera, joints = result.camera.resized(*rgb.shape[1::-1]), model.chain(result.body(row)).joints
    for hand in joints[_HANDS[result.seen(row)[WRISTS]]]:
        apart_px = np.linalg.norm(faces[:, None, :2] - project(camera, hand), axis=2).min(1)
        faces = faces[apart_px * hand[0, 2] / camera.fx > TUNING.on_hand_m]
    return faces


def _blur(picture: Array, circle: Array) -> None:
    """In place. The detail is thrown away, not spread, so that it cannot be brought back."""
    x, y, radius = circle
    height, width, _ = picture.shape
    left, right = np.clip((x - radius, x + radius + 1), 0, width).astype(int)
    top, bottom = np.clip((y - radius, y + radius + 1), 0, height).astype(int)
    if not (square := picture[top:bottom, left:right]).size:
        return
    size = right - left, bottom - top
    cells = [max(round(TUNING.cells * side / (2 * radius + 1)), 1) for side in size]
    smooth = cv2.resize(cv2.resize(square, cells, interpolation=cv2.INTER_AREA), size, interpolation=cv2.INTER_LINEAR)
    inside = cv2.circle(
        np.zeros(size[::-1], np.uint8), (round(x) - left, round(y) - top), round(radius), (1,), cv2.FILLED
    )
    square[:] = cv2.copyTo(smooth, inside, square.copy())
