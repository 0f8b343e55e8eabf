"""What the stages hand to one another.

Stamps are acquisition times in nanoseconds. Points are metres in the camera's optical frame
(x right, y down, z forward).
"""

from dataclasses import dataclass, field
from enum import IntEnum, IntFlag, StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

NS_PER_S = 1_000_000_000
JOINT_COUNT = 55
KEYPOINT_COUNT = 67
SIGHTED_POINT_COUNT = KEYPOINT_COUNT + 2
SLOPE_COLUMNS = 5
DISTORTION_SIZES = (4, 5, 8, 12, 14)
DISTORTION_MODELS = ("plumb_bob", "rational_polynomial")
"""ROS's names for OpenCV's pinhole distortion."""
FISHEYE_MODELS = ("equidistant", "fisheye")
"""ROS's name for OpenCV's fisheye model, and the one that older calibrators write."""
FISHEYE_SIZE = 4
MOST_FRAMES = 2_000_000
"""In one input: 18 hours at 30 fps."""
MOST_IMAGE_PIXELS = 8192 * 8192
HANDS = ("left", "right")
REGIONS = ("face", "head", "neck", "shoulder", "torso", "upper_arm", "forearm", "hand")
TOUCHING_PARTS = ("hand", "forearm")
LONGEST_STEP_S = 0.5
"""Frames further apart than this have nothing to do with each other, so a touch does not span them."""
FARTHEST_M = 1000.0
"""No real distance comes near it, and likewise for the next four."""
_LARGEST_ANGLE_RAD = 1000.0
_LARGEST_BETA = 50.0
_LARGEST_SIGHTING = 1e6
_MOST_SLOPES = 1000


class Contact(IntEnum):
    """Whether skin touches skin. A silent or faulty sensor is UNKNOWN, never FREE."""

    UNKNOWN = -1
    FREE = 0
    CONTACT = 1


class Status(StrEnum):
    """What the refiner did with a frame, and why."""

    REFINED = "refined"
    """The contact was closed."""
    CLOSING = "closing"
    """Live only: a touch has just begun, and the arm is on its way so that it does not jump."""
    FREE = "free"
    """No contact: the estimate, smoothed."""
    EASED = "eased"
    """No contact, and the correction of a touch nearby is fading in or out."""
    UNKNOWN = "unknown"
    """The signal does not tell whether this frame is in contact."""
    NO_PERSON = "no_person"
    """The estimator saw nobody."""
    INVALID_ESTIMATE = "invalid_estimate"
    """The estimate held NaNs or was made for another body model."""
    OUT_OF_REACH = "out_of_reach"
    """Contact, but no plausible pose closes it. It carries the correction of a touch nearby, or else the estimate."""
    LEFT_OPEN = "left_open"
    """The paper's method only: it moved the arm, and stopped with a gap."""
    OTHER_PERSON = "other_person"
    """Contact, but the keypoints do not belong to this body: the estimate is kept."""
    EXCLUDED = "excluded"
    """Offline only: a label says that this frame is not to be used."""


class Doubt(IntFlag):
    """Why a joint or a touch may be wrong. Results and messages store these numbers, so they never change."""

    NONE = 0
    UNSEEN = 1
    """The joint was hidden or out of view, so its pose is a guess."""
    MISFIT = 2
    """The joint is not where the image shows it."""
    STRAINED = 4
    """The joint is pressed against a limit of its range."""
    JUMPS = 8
    """The joint moves faster than a body can."""
    BURIED = 16
    """The hand or forearm is inside the body."""
    APART = 32
    """Touches only: the image shows the hand clear of the skin."""
    RIVAL = 64
    """Touches only: another hand or region fits nearly as well."""
    UNPROMPTED = 128
    """Touches only: the prompt asked for another hand or region."""


@dataclass(frozen=True, slots=True)
class ImpedanceBlock:
    """Evenly spaced samples: sample `i` was taken at `stamp_ns + i * period_ns`."""

    stamp_ns: int
    period_ns: float
    magnitude_ohm: Array
    """(N,) float32. NaN where the instrument was overloaded."""
    lost_before: int = 0
    """Samples known to be lost between the last block and this one."""
    simulated: bool = False


@dataclass(frozen=True, slots=True)
class ContactState:
    stamp_ns: int
    contact: Contact
    simulated: bool = False
    guessed: bool = False
    """Whether the state is a guess from the video, with no sensor behind it."""


@dataclass(frozen=True, slots=True)
class Expected:
    """Which of `REGIONS` each hand should touch. Empty means nothing, and None leaves it to the refiner."""

    left: tuple[str, ...] | None = None
    right: tuple[str, ...] | None = None
    is_binding: bool = False
    """A label binds the refiner. A prompt only guides it, since the person may have done something else."""


ANYTHING = Expected()


@dataclass(frozen=True, slots=True)
class Prompt:
    """What a participant is asked to do, from `stamp_ns` until the next prompt."""

    stamp_ns: int
    participant: str
    number: int = 0
    """Its place in the protocol, from 1, or 0 while nothing is asked."""
    gesture: str = ""
    category: str = ""
    text: str = ""
    expected: Expected = ANYTHING
    is_redo: bool = False
    """Whether this attempt replaces the earlier ones with the same number."""
    count: int = 0
    """How many prompts the protocol has."""


@dataclass(frozen=True, slots=True)
class Camera:
    """Pinhole intrinsics in pixels, with OpenCV's distortion coefficients."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    calibrated: bool = True
    fisheye: bool = False
    """Whether `distortion` is the four coefficients of the equidistant model, which bends rays even if all are 0."""

    @property
    def distortion_model(self) -> str:
        """By ROS's name."""
        if self.fisheye:
            return FISHEYE_MODELS[0]
        return "rational_polynomial" if len(self.distortion) > 5 else "plumb_bob"

    @classmethod
    def guess(cls, width: int, height: int) -> "Camera":
        """An uncalibrated camera: centred, with 60 degrees across its longer side, as most webcams have."""
        focal = float(max(width, height) / (2 * np.tan(np.radians(30))))
        return cls(width, height, focal, focal, width / 2, height / 2, calibrated=False)

    def resized(self, width: int, height: int) -> "Camera":
        """For images of this size. Another aspect ratio is an unknown crop, so the result is then a guess."""
        if (width, height) == (self.width, self.height):
            return self
        scale = width / self.width
        if abs(self.height * scale - height) > 1:
            return Camera.guess(width, height)
        pinhole = (scale * self.fx, scale * self.fy, scale * self.cx, scale * self.cy)
        return Camera(width, height, *pinhole, self.distortion, self.calibrated, self.fisheye)

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1.0]])


@dataclass(frozen=True, slots=True)
class Frame:
    stamp_ns: int
    rgb: Array
    """(height, width, 3) uint8."""


@dataclass(frozen=True, slots=True)
class Body:
    """SMPL-X parameters, flat hand mean, in the camera's optical frame."""

    pose_rotvecs: Array
    """(55, 3) float64: root, 21 body joints, jaw, two eyes, left hand, right hand."""
    trans: Array
    """(3,) float64."""
    betas: Array
    """(B,) float64, for any B up to the model's number of shape directions."""

    @property
    def is_sound(self) -> bool:
        """Whether it can be posed: the arrays have their sizes, and no value is NaN or absurd."""
        has_sizes = self.pose_rotvecs.shape == (JOINT_COUNT, 3) and self.trans.shape == (3,) and self.betas.ndim == 1
        return has_sizes and bool(are_sound(self.pose_rotvecs.ravel(), self.trans, self.betas))


def are_sound(poses: Array, trans: Array, betas: Array) -> Array:
    """For bodies' values along the last axis of each array, whether none is NaN or absurd."""
    is_posed = (np.abs(poses) < _LARGEST_ANGLE_RAD).all(-1)
    is_placed = (np.abs(trans) < FARTHEST_M).all(-1)
    return np.asarray(is_posed & is_placed & (np.abs(betas) < _LARGEST_BETA).all(-1))


@dataclass(frozen=True, slots=True)
class Sightings:
    """All that our estimator's networks said of one image, from which the refiner can fit the whole body again."""

    points: Array
    """(69, 3): the keypoints, the chin and the brow. Raw-image x and y, and one over the error in metres, or 0."""
    slopes: Array
    """(N, 5): how steeply bones run into the image.

    Each row has the points at a bone's end and start, the cosine between the bone and the camera ray, one over that
    cosine's error, and what to add to it for each unit of the sine of the ray's angle below the horizon.
    """
    legs: Array
    """(2, 2), from 0 to 1: whether the left and the right foot are seen, and then whether each leg is straight."""
    pitch_rad: float = 0.0
    """How far the camera looks down, as far as the images so far show it."""

    @property
    def is_sound(self) -> bool:
        """Whether a body can be fitted to it: the arrays have their sizes, and every value is in its range."""
        has_sizes = (
            self.points.shape == (SIGHTED_POINT_COUNT, 3)
            and self.slopes.shape[1:] == (SLOPE_COLUMNS,)
            and len(self.slopes) <= _MOST_SLOPES
            and self.legs.shape == (2, len(HANDS))
        )
        if not (has_sizes and all((np.abs(values) < _LARGEST_SIGHTING).all() for values in (self.points, self.slopes))):
            return False
        bones = self.slopes[:, :2]
        are_points = (bones >= 0) & (bones < SIGHTED_POINT_COUNT) & (bones == np.floor(bones))
        has_bones = are_points.all() and (bones[:, 0] != bones[:, 1]).all()
        has_weights = (self.points[:, 2] >= 0).all() and (self.slopes[:, 3] >= 0).all()
        has_legs = ((self.legs >= 0) & (self.legs <= 1)).all()
        return bool(has_bones and has_weights and has_legs and abs(self.pitch_rad) <= np.pi / 2)


@dataclass(frozen=True, slots=True)
class BodyEstimate:
    stamp_ns: int
    body: Body | None
    """None when nobody is in view."""
    camera: Camera
    keypoints: Array = field(default_factory=lambda: np.zeros((KEYPOINT_COUNT, 3)))
    """(67, 3) raw-image x, y and confidence: OpenPose's BODY_25, left hand, right hand. Unseen is confidence 0."""
    depth_sigma_m: float = 0.0
    """How far along the camera ray this estimator's hands typically are from the truth; 0 if it does not say."""
    body_model: str = ""
    """The hash of the model that the parameters are for; empty if the estimator does not say."""
    simulated: bool = False
    sightings: Sightings | None = None
    """None from any estimator but ours. Refinement then moves only arms and fingers."""


@dataclass(frozen=True, slots=True)
class Touch:
    hand: str
    """One of `HANDS`."""
    region: str
    """One of `REGIONS`."""
    point_camera: Array
    """(3,) on the touched surface."""
    gap_before_m: float
    gap_m: float
    """Signed, as is `gap_before_m`: negative is inside the body."""


@dataclass(frozen=True, slots=True)
class ContactPatch:
    """Where a hand or a forearm lies on one region."""

    side: str
    """Whose hand or forearm it is: one of `HANDS`."""
    part: str
    """One of `TOUCHING_PARTS`."""
    region: str
    """One of `REGIONS`."""
    vertices: Array
    """(N,) int32: the body model's vertices that touch, on that part and on the region."""

    def __str__(self) -> str:
        """Such as "left hand on face" or "left hand on right upper arm"."""
        other_side = HANDS[1 - HANDS.index(self.side)]
        place = f"{other_side} {self.region}" if self.region in ("upper_arm", *TOUCHING_PARTS) else self.region
        return f"{self.side} {self.part} on {place.replace('_', ' ')}"


@dataclass(frozen=True, slots=True)
class RefinedBody:
    stamp_ns: int
    body: Body | None
    contact: Contact
    status: Status
    touches: tuple[Touch, ...] = ()
    """The main touch of each hand that has one."""
    simulated: bool = False
    patches: tuple[ContactPatch, ...] = ()
    """Every contact of the frame."""
    doubts: Doubt = Doubt.NONE
    """Why this frame's touches may be wrong."""
    joint_doubts: Array = field(default_factory=lambda: np.zeros(JOINT_COUNT, np.uint8))
    """(55,) uint8: each joint's `Doubt`."""
    guessed: bool = False
    """Whether `contact` is a guess from the video."""


@dataclass(frozen=True, slots=True)
class TouchEvent:
    stamp_ns: int
    began: bool
    """False when the touch ended."""
    touch: Touch
    simulated: bool = False
    guessed: bool = False
    cut_short: bool = False
    """Whether the end was not seen. The stamp is then the last moment at which the touch is known to have held."""
