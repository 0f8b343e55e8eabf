"""One frame as BEDLAM's loader takes it: an image of a plain pinhole camera, a box, and 127 projected joints."""

import math
from pathlib import Path

import cv2
import numpy as np
from biotuch_body.model import OPEN_BODY, BodyModel
from biotuch_body.model.joints import FINGER_JOINTS, LANDMARK_VERTICES, WRISTS
from biotuch_body.projection import project
from biotuch_core.errors import BioTuchError
from biotuch_core.records import Array, Body, Camera

_BOX_UNIT_PX = 200
"""A box's `scale` is its side in these."""
_BODY_BOX = 1.2
"""A box's side over its joints' extent, as is the next."""
_HAND_BOX = 3.0
_CENTRED_PX = 0.5
"""A principal point that is this near the image's middle is left where it is."""
_LARGEST_GROWTH = 2
"""Centring the principal point enlarges an image's sides by at most this."""


class Pinhole:
    """The loader knows only a focal length. So images are redrawn without distortion, about their principal point."""

    def __init__(self, camera: Camera) -> None:
        self._size = whole = np.array([camera.width, camera.height])
        self._maps: tuple[Array, Array] | None = None
        self.camera = camera
        off_px = np.abs((camera.cx, camera.cy) - whole / 2)
        if any(camera.distortion) or camera.fisheye or camera.fx != camera.fy or off_px.max() > _CENTRED_PX:
            width, height = (math.ceil(side) for side in np.minimum(whole + 2 * off_px, _LARGEST_GROWTH * whole))
            self.camera = Camera(width, height, camera.fx, camera.fx, width / 2, height / 2)
            maps_of = cv2.fisheye.initUndistortRectifyMap if camera.fisheye else cv2.initUndistortRectifyMap
            lens = camera.matrix, np.array(camera.distortion or (0.0,) * 4)
            self._maps = maps_of(*lens, np.eye(3), self.camera.matrix, (width, height), cv2.CV_16SC2)

    def fits(self, rgb: Array) -> bool:
        """Whether an image has the size that the camera describes."""
        return bool((self._size == rgb.shape[1::-1]).all())

    def image(self, rgb: Array) -> Array:
        return rgb if self._maps is None else cv2.remap(rgb, *self._maps, cv2.INTER_LINEAR)


class Skeleton:
    """The joints that the `smplx` package gives: 55 of the skeleton, 21 on the skin, and 51 on the face."""

    def __init__(self, model: BodyModel, model_path: str) -> None:
        path = Path(model_path) if Path(model_path).is_file() else OPEN_BODY
        with np.load(path, allow_pickle=False) as file:
            if "lmk_faces_idx" not in file or "lmk_bary_coords" not in file:
                raise BioTuchError(f"body model '{path}' has no face landmarks, which gtkps needs: use SMPL-X's file")
            corners, self._shares = model.faces[file["lmk_faces_idx"].astype(int)], file["lmk_bary_coords"]
        crown = model.template[:, 1].argmax()
        self._model, self._vertices = model, np.array([*LANDMARK_VERTICES.values(), *corners.flat, crown])

    def joints_and_crown(self, body: Body) -> Array:
        """(128, 3). The top of the head comes last, and is only there so that the person's box holds it."""
        on_skin, corners, crown = np.split(self._model.vertices(body, self._vertices), [len(LANDMARK_VERTICES), -1])
        on_face = np.einsum("lc,lcx->lx", self._shares, corners.reshape(-1, 3, 3))
        return np.concatenate([self._model.chain(body).joints, on_skin, on_face, crown])


def sample_of(body: Body, skeleton: Skeleton, camera: Camera) -> dict[str, Array] | None:
    """The loader's keys that differ from frame to frame. None if the person is outside the image."""
    pixels = project(camera, skeleton.joints_and_crown(body))
    is_inside = ((pixels >= 0) & (pixels < (camera.width, camera.height))).all(1)
    if is_inside.sum() < 2:
        return None
    centre, scale = _box(pixels[is_inside], _BODY_BOX)
    hands = np.column_stack([WRISTS, FINGER_JOINTS])
    hand_centres, hand_scales = zip(*(_box(pixels[joints], _HAND_BOX) for joints in hands), strict=True)
    values = {
        "center": centre,
        "scale": scale,
        "pose_cam": body.pose_rotvecs.ravel(),
        "shape": body.betas,
        "trans_cam": body.trans,
        "gtkps": np.column_stack([pixels, np.ones(len(pixels))])[:-1],
        "center_hand": hand_centres,
        "scale_hand": hand_scales,
    }
    return {key: np.asarray(value, np.float32) for key, value in values.items()}


def _box(pixels: Array, margin: float) -> tuple[Array, float]:
    low, high = pixels.min(0), pixels.max(0)
    return (low + high) / 2, float(margin * (high - low).max() / _BOX_UNIT_PX)
