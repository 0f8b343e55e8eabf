"""A Video4Linux camera that is opened when it appears, and again after it is unplugged."""

import os
import time
from collections.abc import Callable
from pathlib import Path

import cv2
from biotuch_core.records import NS_PER_S, Frame

from biotuch_camera.settings import CameraSettings

_NS_PER_MS = 1_000_000


class Webcam:
    def __init__(self, device: Path, settings: CameraSettings, now_ns: Callable[[], int] = time.time_ns) -> None:
        self.waiting_for = f"camera {device}"
        """Why no frames come; empty while they do."""
        self._device, self._settings, self._now_ns = device, settings, now_ns
        self._capture: cv2.VideoCapture | None = None

    def read(self) -> Frame | None:
        """The next frame. None if it cannot be decoded, or if there is none, which `waiting_for` then explains."""
        self._capture = capture = self._capture or self._open()
        if capture is None:
            return None
        if not capture.grab():
            self.close()
            self.waiting_for = f"camera {self._device}, which gives no images: is another program using it?"
            return None
        # The driver stamps each buffer on the monotonic clock when it is filled, which beats the time of reading.
        age_ns = time.monotonic_ns() - round(capture.get(cv2.CAP_PROP_POS_MSEC) * _NS_PER_MS)
        stamp_ns = self._now_ns() - (age_ns if 0 <= age_ns < NS_PER_S else 0)
        self.waiting_for = ""
        try:
            decoded, bgr = capture.retrieve()
        except cv2.error:  # an empty MJPG buffer
            return None
        return Frame(stamp_ns, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)) if decoded else None

    def close(self) -> None:
        if self._capture is not None:
            self._capture.release()
            self._capture = None

    def _open(self) -> cv2.VideoCapture | None:
        if not os.access(self._device, os.R_OK | os.W_OK):
            reason = "may not be opened: join the 'video' group" if self._device.exists() else "is not there"
            self.waiting_for = f"camera {self._device}, which {reason}"
            return None
        capture = cv2.VideoCapture(str(self._device), cv2.CAP_V4L2)
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))  # USB 2 is too slow for large raw frames
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, self._settings.camera_width)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self._settings.camera_height)
        capture.set(cv2.CAP_PROP_FPS, self._settings.camera_fps)
        return capture
