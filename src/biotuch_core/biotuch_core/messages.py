"""Records to messages and back, for rclpy's message classes and for those of `rosbags` alike.

Reading trusts nothing: a message from outside may be empty, wrongly sized or full of NaNs.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from biotuch_core.camera_info import LARGEST_PX, checked_camera, with_lens
from biotuch_core.errors import BioTuchError
from biotuch_core.prompts import read_regions, regions_text
from biotuch_core.records import (
    ANYTHING,
    FISHEYE_MODELS,
    HANDS,
    JOINT_COUNT,
    KEYPOINT_COUNT,
    NS_PER_S,
    REGIONS,
    SLOPE_COLUMNS,
    TOUCHING_PARTS,
    Array,
    Body,
    BodyEstimate,
    Camera,
    Contact,
    ContactPatch,
    ContactState,
    Doubt,
    Expected,
    ImpedanceBlock,
    Prompt,
    RefinedBody,
    Sightings,
    Status,
    Touch,
    TouchEvent,
)

DEFINITIONS = Path(__file__).with_name("msg")
"""The folder of `.msg` files."""
CAMERA_FRAME = "camera_optical_frame"
_LONGEST_PERIOD_NS = NS_PER_S
_MOST_LOST = 2**32 - 1


class MessageWriter:
    """Makes messages from records.

    `message_class` maps a name such as "std_msgs/msg/Header" to its class, and `sequence` turns a flat NumPy array
    into what those classes hold. For `rosbags`: `MessageWriter(typestore.types.__getitem__)`.
    """

    def __init__(self, message_class: Callable[[str], Any], sequence: Callable[[Array], Any] = np.asarray) -> None:
        self._class = message_class
        self._sequence = sequence

    def header(self, stamp_ns: int, frame_id: str = "") -> Any:
        sec, nanosec = divmod(int(stamp_ns), NS_PER_S)
        stamp = self._class("builtin_interfaces/msg/Time")(sec=sec, nanosec=nanosec)
        return self._class("std_msgs/msg/Header")(stamp=stamp, frame_id=frame_id)

    def impedance(self, block: ImpedanceBlock) -> Any:
        return self._class("biotuch_msgs/msg/ImpedanceBlock")(
            header=self.header(block.stamp_ns),
            period_ns=float(block.period_ns),
            magnitude_ohm=self._numbers(block.magnitude_ohm, np.float32),
            lost_before=min(int(block.lost_before), _MOST_LOST),
            simulated=bool(block.simulated),
        )

    def contact(self, state: ContactState) -> Any:
        return self._class("biotuch_msgs/msg/ContactState")(
            header=self.header(state.stamp_ns),
            contact=int(state.contact),
            simulated=bool(state.simulated),
            guessed=bool(state.guessed),
        )

    def estimate(self, estimate: BodyEstimate, frame_id: str = CAMERA_FRAME) -> Any:
        return self._class("biotuch_msgs/msg/BodyEstimate")(
            header=self.header(estimate.stamp_ns, frame_id),
            body=self._body(estimate.body),
            camera=self._intrinsics(estimate.camera),
            keypoints=self._numbers(estimate.keypoints),
            depth_sigma_m=float(estimate.depth_sigma_m),
            body_model=estimate.body_model,
            simulated=bool(estimate.simulated),
            sightings=[self._sightings(estimate.sightings)] if estimate.sightings else [],
        )

    def refined(self, refined: RefinedBody, frame_id: str = CAMERA_FRAME) -> Any:
        return self._class("biotuch_msgs/msg/RefinedBody")(
            header=self.header(refined.stamp_ns, frame_id),
            body=self._body(refined.body),
            contact=int(refined.contact),
            status=str(refined.status),
            touches=[self._touch(touch) for touch in refined.touches],
            simulated=bool(refined.simulated),
            patches=[self._patch(patch) for patch in refined.patches],
            doubts=int(refined.doubts),
            joint_doubts=self._numbers(refined.joint_doubts, np.uint8),
            guessed=bool(refined.guessed),
        )

    def touch_event(self, event: TouchEvent, frame_id: str = CAMERA_FRAME) -> Any:
        return self._class("biotuch_msgs/msg/TouchEvent")(
            header=self.header(event.stamp_ns, frame_id),
            began=bool(event.began),
            touch=self._touch(event.touch),
            simulated=bool(event.simulated),
            guessed=bool(event.guessed),
            cut_short=bool(event.cut_short),
        )

    def prompt(self, prompt: Prompt) -> Any:
        return self._class("biotuch_msgs/msg/Prompt")(
            header=self.header(prompt.stamp_ns),
            participant=prompt.participant,
            number=int(prompt.number),
            count=int(prompt.count),
            gesture=prompt.gesture,
            category=prompt.category,
            text=prompt.text,
            left=regions_text(prompt.expected.left),
            right=regions_text(prompt.expected.right),
            is_redo=bool(prompt.is_redo),
        )

    def camera_info(self, camera: Camera, stamp_ns: int, frame_id: str = CAMERA_FRAME) -> Any:
        """A zero matrix is ROS's way to say uncalibrated."""
        matrix = camera.matrix * camera.calibrated
        region = self._class("sensor_msgs/msg/RegionOfInterest")
        return self._class("sensor_msgs/msg/CameraInfo")(
            header=self.header(stamp_ns, frame_id),
            height=int(camera.height),
            width=int(camera.width),
            distortion_model=camera.distortion_model,
            d=self._numbers(camera.distortion or np.zeros(5)),
            k=matrix.ravel(),
            r=np.eye(3).ravel(),
            p=np.c_[matrix, np.zeros(3)].ravel(),
            binning_x=0,
            binning_y=0,
            roi=region(x_offset=0, y_offset=0, height=0, width=0, do_rectify=False),
        )

    def _numbers(self, values: Any, dtype: type = np.float64) -> Any:
        return self._sequence(np.ravel(np.asarray(values, dtype)))

    def _xyz(self, name: str, values: Any) -> Any:
        x, y, z = map(float, values)
        return self._class(f"geometry_msgs/msg/{name}")(x=x, y=y, z=z)

    def _body(self, body: Body | None) -> Any:
        body = body or Body(np.empty(0), np.zeros(3), np.empty(0))
        return self._class("biotuch_msgs/msg/Body")(
            pose_rotvecs=self._numbers(body.pose_rotvecs),
            trans=self._xyz("Vector3", body.trans),
            betas=self._numbers(body.betas),
        )

    def _intrinsics(self, camera: Camera) -> Any:
        return self._class("biotuch_msgs/msg/Intrinsics")(
            width=int(camera.width),
            height=int(camera.height),
            **{name: float(getattr(camera, name)) for name in ("fx", "fy", "cx", "cy")},
            distortion=self._numbers(camera.distortion),
            calibrated=bool(camera.calibrated),
            fisheye=bool(camera.fisheye),
        )

    def _sightings(self, sightings: Sightings) -> Any:
        return self._class("biotuch_msgs/msg/Sightings")(
            points=self._numbers(sightings.points),
            slopes=self._numbers(sightings.slopes),
            legs=self._numbers(sightings.legs),
            pitch_rad=float(sightings.pitch_rad),
        )

    def _touch(self, touch: Touch) -> Any:
        return self._class("biotuch_msgs/msg/Touch")(
            hand=str(touch.hand),
            region=str(touch.region),
            point=self._xyz("Point", touch.point_camera),
            gap_before_m=float(touch.gap_before_m),
            gap_m=float(touch.gap_m),
        )

    def _patch(self, patch: ContactPatch) -> Any:
        return self._class("biotuch_msgs/msg/ContactPatch")(
            side=str(patch.side),
            part=str(patch.part),
            region=str(patch.region),
            vertices=self._numbers(patch.vertices, np.int32),
        )


def stamp_of(message: Any) -> int:
    return int(message.header.stamp.sec) * NS_PER_S + int(message.header.stamp.nanosec)


def read_impedance(message: Any) -> ImpedanceBlock:
    if not 1 <= message.period_ns <= _LONGEST_PERIOD_NS:
        raise BioTuchError(f"an impedance block has period_ns {message.period_ns}: it must be from 1 ns to 1 s")
    magnitude_ohm = np.asarray(message.magnitude_ohm, np.float32)
    return ImpedanceBlock(stamp_of(message), message.period_ns, magnitude_ohm, message.lost_before, message.simulated)


def read_contact(message: Any) -> ContactState:
    return ContactState(stamp_of(message), _contact(message.contact), message.simulated, message.guessed)


def read_estimate(message: Any) -> BodyEstimate:
    """Keypoints that are wrongly sized or not finite count as unseen, and sightings that are not sound as absent."""
    keypoints = np.zeros((KEYPOINT_COUNT, 3))
    if len(message.keypoints) == keypoints.size:
        keypoints[:] = np.reshape(message.keypoints, keypoints.shape)
        keypoints[~(np.abs(keypoints) < LARGEST_PX).all(axis=1)] = 0
    depth_sigma_m = message.depth_sigma_m if 0 <= message.depth_sigma_m < math.inf else 0.0
    return BodyEstimate(
        stamp_ns=stamp_of(message),
        body=_body(message.body),
        camera=_camera(message.camera),
        keypoints=keypoints,
        depth_sigma_m=depth_sigma_m,
        body_model=message.body_model,
        simulated=message.simulated,
        sightings=_sightings(message.sightings[0]) if message.sightings else None,
    )


def read_refined(message: Any) -> RefinedBody:
    """A patch with a name that is not ours is left out, as are joints' doubts of the wrong number."""
    status = Status(message.status) if message.status in tuple(Status) else Status.UNKNOWN
    joint_doubts = np.array(message.joint_doubts, np.uint8)
    return RefinedBody(
        stamp_ns=stamp_of(message),
        body=_body(message.body),
        contact=_contact(message.contact),
        status=status,
        touches=tuple(map(_touch, message.touches)),
        simulated=message.simulated,
        patches=tuple(filter(None, map(_patch, message.patches))),
        doubts=Doubt(message.doubts),
        joint_doubts=joint_doubts if len(joint_doubts) == JOINT_COUNT else np.zeros(JOINT_COUNT, np.uint8),
        guessed=message.guessed,
    )


def read_touch_event(message: Any) -> TouchEvent:
    touch = _touch(message.touch)
    return TouchEvent(stamp_of(message), message.began, touch, message.simulated, message.guessed, message.cut_short)


def read_prompt(message: Any) -> Prompt:
    """One that names a region which is not ours expects nothing in particular."""
    try:
        expected = Expected(read_regions(message.left), read_regions(message.right))
    except BioTuchError:
        expected = ANYTHING
    return Prompt(
        stamp_ns=stamp_of(message),
        participant=message.participant,
        number=message.number,
        gesture=message.gesture,
        category=message.category,
        text=message.text,
        expected=expected,
        is_redo=message.is_redo,
        count=message.count,
    )


def _camera(message: Any) -> Camera:
    """A lens that makes no sense is left out."""
    camera = checked_camera(message.width, message.height, (message.fx, message.fy, message.cx, message.cy))
    if camera.calibrated:
        with suppress(BioTuchError):
            camera = with_lens(camera, FISHEYE_MODELS[0] if message.fisheye else "", message.distortion)
    return replace(camera, calibrated=camera.calibrated and message.calibrated)


def _contact(value: int) -> Contact:
    return Contact(value) if Contact.UNKNOWN <= value <= Contact.CONTACT else Contact.UNKNOWN


def _xyz(message: Any) -> Array:
    return np.array([message.x, message.y, message.z])


def _body(message: Any) -> Body | None:
    """A pose of the wrong size becomes NaNs, which the refiner reports as an invalid estimate."""
    pose = np.array(message.pose_rotvecs, np.float64)
    if not pose.size:
        return None
    if pose.size != JOINT_COUNT * 3:
        pose = np.full(JOINT_COUNT * 3, np.nan)
    return Body(pose.reshape(JOINT_COUNT, 3), _xyz(message.trans), np.array(message.betas, np.float64))


def _touch(message: Any) -> Touch:
    return Touch(message.hand, message.region, _xyz(message.point), message.gap_before_m, message.gap_m)


def _patch(message: Any) -> ContactPatch | None:
    if not (message.side in HANDS and message.part in TOUCHING_PARTS and message.region in REGIONS):
        return None
    return ContactPatch(message.side, message.part, message.region, np.array(message.vertices, np.int32))


def _sightings(message: Any) -> Sightings | None:
    try:
        points = np.array(message.points, np.float64).reshape(-1, 3)
        slopes = np.array(message.slopes, np.float64).reshape(-1, SLOPE_COLUMNS)
        legs = np.array(message.legs, np.float64).reshape(-1, len(HANDS))
    except ValueError:
        return None
    sightings = Sightings(points, slopes, legs, message.pitch_rad)
    return sightings if sightings.is_sound else None
