"""The camera's node: image_raw and camera_info from a device or a video file, and contacts from a list."""

from dataclasses import dataclass
from pathlib import Path

from biotuch_core.errors import BioTuchError
from biotuch_core.records import Camera, Contact, ContactState, Frame
from biotuch_core.ros import topics
from biotuch_core.ros.images import ImagePublisher
from biotuch_core.ros.node import SIMULATOR_HINT, BioTuchNode, run_node
from biotuch_core.ros.parameters import declare_settings
from biotuch_core.ros.topics import write
from biotuch_io.calibration import read_calibration
from biotuch_io.importers.numbered import read_contact_frames
from biotuch_io.video import Video

from biotuch_camera.settings import CameraSettings
from biotuch_camera.webcam import Webcam


@dataclass(frozen=True)
class CameraTuning:
    retry_s: float = 0.5
    """Between tries of a camera that gives no images."""
    latest_ns: int = 200_000_000
    """A file's frame that is later than this is dropped, so that a slow machine or a restart catches up."""


TUNING = CameraTuning()


class CameraNode(BioTuchNode):
    def __init__(self) -> None:
        super().__init__("camera", "frames")
        settings = declare_settings(self, CameraSettings)
        self._camera = read_calibration(settings.calibration) if settings.calibration else None
        self._resized_badly = False
        self._images = ImagePublisher(self)
        self._webcam: Webcam | None = None
        if device := settings.device:
            self._webcam = webcam = Webcam(device, settings, self.now_ns)
            self.work(lambda: self._stream(webcam))
        else:
            video = Video(settings.camera)
            self.file_length_s = video.duration_s
            self._in_contact = _listed_frames(settings.contacts, video) if settings.contacts else None
            self._contacts = self.publisher(topics.CONTACT) if settings.contacts else None
            self.work(lambda: self._play(video))

    def problem(self) -> str:
        if self._webcam and self._webcam.waiting_for:
            hint = "" if self.meter.count else f". Plug it in, or choose another with camera:=NUMBER. {SIMULATOR_HINT}"
            return f"waiting for {self._webcam.waiting_for}{hint}"
        return "the calibration is for images of another shape, and is not used" if self._resized_badly else ""

    def _stream(self, webcam: Webcam) -> None:
        while not self.stopping.is_set():
            if frame := webcam.read():
                self._publish(frame)
            elif webcam.waiting_for:
                self.stopping.wait(TUNING.retry_s)
        webcam.close()

    def _play(self, video: Video) -> None:
        if not (schedule := self.wait_for_schedule()):
            return
        for start_ns in schedule.pass_starts_ns(self.now_ns()):
            for frame in video.frames():
                stamp_ns = start_ns + frame.stamp_ns
                if not self.sleep_until(stamp_ns):
                    return
                if self.now_ns() - stamp_ns > TUNING.latest_ns:
                    self.meter.dropped += 1
                    continue
                if self._contacts and self._in_contact is not None:
                    contact = Contact(video.number_of(frame.stamp_ns) in self._in_contact)
                    self._contacts.publish(write.contact(ContactState(stamp_ns, contact)))
                self._publish(Frame(stamp_ns, frame.rgb))

    def _publish(self, frame: Frame) -> None:
        height, width = frame.rgb.shape[:2]
        camera = self._camera.resized(width, height) if self._camera else Camera.guess(width, height)
        self._resized_badly = bool(self._camera and self._camera.calibrated) and not camera.calibrated
        self._images.publish(frame, camera)


def _listed_frames(path: str, video: Video) -> set[int]:
    numbers: set[int] = set(read_contact_frames(Path(path)).tolist())
    if (last := max(numbers, default=0)) >= len(video.stamps_ns):
        raise BioTuchError(
            f"contacts '{path}' lists frame {last}, but '{video.path}' has {len(video.stamps_ns)} frames, "
            "counted from 0: pass the list that belongs to this video"
        )
    return numbers


def main() -> int:
    return run_node(CameraNode)
