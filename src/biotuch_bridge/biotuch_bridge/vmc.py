"""The body and its touches over the VMC protocol, which avatar programs take: OSC messages in UDP."""

import socket
import time
from typing import Any

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.axes import UNITY_FROM_Y_UP, Y_UP_FROM_OPTICAL, rotated
from biotuch_body.model.horizon import Horizon
from biotuch_body.model.joints import FINGERS, NAMES, PARENTS, ROOT
from biotuch_core.errors import BioTuchError
from biotuch_core.records import HANDS, Array, Body, TouchEvent
from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message import OscMessage
from pythonosc.osc_message_builder import OscMessageBuilder
from pythonosc.udp_client import UDPClient
from scipy.spatial.transform import Rotation

_MIDDLE_BONES = {
    "pelvis": "Hips",
    "spine1": "Spine",
    "spine2": "Chest",
    "spine3": "UpperChest",
    "neck": "Neck",
    "head": "Head",
    "jaw": "Jaw",
}
_SIDE_BONES = {
    "hip": "UpperLeg",
    "knee": "LowerLeg",
    "ankle": "Foot",
    "foot": "Toes",
    "eye": "Eye",
    "collar": "Shoulder",
    "shoulder": "UpperArm",
    "elbow": "LowerArm",
    "wrist": "Hand",
    **{
        f"{finger}{number}": finger.replace("pinky", "little").title() + bone
        for finger in FINGERS
        for number, bone in enumerate(("Proximal", "Intermediate", "Distal"), 1)
    },
}
_BONE_OF = _MIDDLE_BONES | {
    f"{side}_{joint}": side.title() + bone for side in HANDS for joint, bone in _SIDE_BONES.items()
}
_BONES = [_BONE_OF[name] for name in NAMES]
"""Each joint's name among Unity's `HumanBodyBones`."""
_LOADED = 1
_CALIBRATED = 3
_NORMAL_MODE = 0
_AT_ORIGIN = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
"""A position and an xyzw rotation that change nothing."""
_PER_PACKET = 15
"""So many messages fit one Ethernet frame."""


class VmcSender:
    """Sends bodies and touches to one receiver.

    The avatar starts on the floor at the origin, facing +z if the person faces the camera, and moves as they do.
    """

    def __init__(self, model: BodyModel, host: str, port: int) -> None:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            *_, (address, *_) = socket.getaddrinfo(host, port, family)[0]
        except (OSError, UnicodeError) as error:
            raise BioTuchError(f"vmc host '{host}' cannot be found ({error}): pass its IP address") from None
        self.trouble = ""
        """Why the last packet could not be sent. UDP cannot tell whether anyone receives it."""
        self._model, self._name = model, f"{host}:{port}"
        self._client = UDPClient(str(address), port)
        self._began = time.monotonic()
        self._horizon = Horizon(model)
        self._first_pelvis: Array | None = None
        """Where the person was first seen, in the camera's frame."""
        self._pelvis_height_m = 0.0

    def send_body(self, body: Body | None) -> None:
        messages = []
        if body is not None:
            messages.append(_message("/VMC/Ext/Root/Pos", "root", *_AT_ORIGIN))
            bones = zip(_BONES, self._local_poses(body).tolist(), strict=True)
            messages += [_message("/VMC/Ext/Bone/Pos", bone, *pose) for bone, pose in bones]
        messages.append(_message("/VMC/Ext/OK", _LOADED, _CALIBRATED, _NORMAL_MODE, int(body is not None)))
        messages.append(_message("/VMC/Ext/T", time.monotonic() - self._began))
        self._send(messages)

    def send_touch(self, event: TouchEvent) -> None:
        """Sends a touch's start or end under `/VMC/Thru`, the protocol's place for a vendor's own messages."""
        if event.touch.hand in HANDS:
            address = f"/VMC/Thru/BioTUCH/{event.touch.hand.title()}Touch"
            self._send([_message(address, event.touch.region, int(event.began))])

    def _local_poses(self, body: Body) -> Array:
        """(55, 7): each bone's position and xyzw rotation in its parent, in Unity's axes."""
        self._horizon.add(body)
        world_from_optical = Y_UP_FROM_OPTICAL @ self._horizon.level_from_optical
        upright, rest = rotated(self._model, body, world_from_optical), self._model.rest_joints(body.betas)
        pelvis = rest[ROOT] + body.trans
        if self._first_pelvis is None:
            self._first_pelvis = pelvis
            self._pelvis_height_m = rest[ROOT, 1] - self._model.shape(body.betas).vertices[:, 1].min()
        positions = rest - rest[PARENTS]
        positions[ROOT] = world_from_optical @ (pelvis - self._first_pelvis) + (0, self._pelvis_height_m, 0)
        # An avatar rests in the T-pose, so its bones turn as the chain's do, and not as `pose_rotvecs` say.
        turns = self._model.chain(upright).glob_rotmats
        turns[ROOT + 1 :] = turns[PARENTS[ROOT + 1 :]].transpose(0, 2, 1) @ turns[ROOT + 1 :]
        rotations = Rotation.from_matrix(UNITY_FROM_Y_UP @ turns @ UNITY_FROM_Y_UP)
        return np.column_stack([positions @ UNITY_FROM_Y_UP, rotations.as_quat()])

    def _send(self, messages: list[OscMessage]) -> None:
        try:
            for first in range(0, len(messages), _PER_PACKET):
                bundle = OscBundleBuilder(IMMEDIATELY)
                for message in messages[first : first + _PER_PACKET]:
                    bundle.add_content(message)
                self._client.send(bundle.build())
            self.trouble = ""
        except OSError as error:
            self.trouble = f"VMC cannot be sent to {self._name}: {error.strerror}"


def _message(address: str, *values: Any) -> OscMessage:
    builder = OscMessageBuilder(address)
    for value in values:
        builder.add_arg(value)
    return builder.build()
