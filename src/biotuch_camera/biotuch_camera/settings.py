"""The camera's settings."""

from dataclasses import dataclass
from pathlib import Path

from biotuch_core.settings import Settings, setting


@dataclass(frozen=True)
class CameraSettings(Settings):
    camera: str = setting("0", "A device number, a video file, 'sim', or 'topic' for any driver's image_raw")
    calibration: str = setting("", "The camera's ROS calibration file; empty to assume a 60 degree view")
    contacts: str = setting("", "In place of a sensor: a JSON list of the video file's frames that are in contact")
    camera_width: int = setting(640, "The image width to ask a device for", "pixels", (64, 8192))
    camera_height: int = setting(480, "The image height to ask a device for", "pixels", (64, 8192))
    camera_fps: float = setting(30.0, "The frame rate to ask a device for", "Hz", (1, 240))

    @property
    def device(self) -> Path | None:
        if self.camera.isdecimal():
            return Path(f"/dev/video{int(self.camera)}")
        return Path(self.camera) if self.camera.startswith(("/dev/video", "/dev/v4l/")) else None
