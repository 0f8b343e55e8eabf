"""What robots and avatars get, rebuilt from the outside and compared with the mesh's joints."""

import socket
import struct
from dataclasses import replace

import numpy as np
import pytest
from biotuch_body.model.axes import rotated
from biotuch_body.model.joints import JOINT
from biotuch_bridge.links import LINK_NAMES, link_poses
from biotuch_bridge.settings import BridgeSettings
from biotuch_bridge.vmc import VmcSender
from biotuch_core.errors import BioTuchError
from biotuch_core.records import Body, Touch, TouchEvent
from scipy.spatial.transform import Rotation

# Unity's humanoid, as chains of (bone, the joint that it starts at) under a parent.
CHAINS = [("root", "Hips:pelvis Spine:spine1 Chest:spine2 UpperChest:spine3 Neck:neck Head:head Jaw:jaw")]
for side in ("Left", "Right"):
    limbs = [
        ("Hips", "{S}UpperLeg:{s}_hip {S}LowerLeg:{s}_knee {S}Foot:{s}_ankle {S}Toes:{s}_foot"),
        ("UpperChest", "{S}Shoulder:{s}_collar {S}UpperArm:{s}_shoulder {S}LowerArm:{s}_elbow {S}Hand:{s}_wrist"),
        ("Head", "{S}Eye:{s}_eye"),
    ]
    for bone, joint in zip(
        ("Thumb", "Index", "Middle", "Ring", "Little"), ("thumb", "index", "middle", "ring", "pinky"), strict=True
    ):
        finger = "{S}#Proximal:{s}_@1 {S}#Intermediate:{s}_@2 {S}#Distal:{s}_@3"
        limbs.append((f"{side}Hand", finger.replace("#", bone).replace("@", joint)))
    CHAINS += [(parent, chain.format(S=side, s=side.lower())) for parent, chain in limbs]


def read_osc(packet):
    """OSC 1.0, without the sender's library: (address, type tags, values) of each message."""
    if packet.startswith(b"#bundle\0"):
        rest = packet[16:]
        while rest:
            (size,) = struct.unpack(">i", rest[:4])
            yield from read_osc(rest[4 : 4 + size])
            rest = rest[4 + size :]
        return

    def take(kind):
        nonlocal packet
        size = packet.index(0) // 4 * 4 + 4 if kind == "s" else 4
        taken, packet = packet[:size], packet[size:]
        return taken.rstrip(b"\0").decode() if kind == "s" else struct.unpack(">" + kind, taken)[0]

    address, tags = take("s"), take("s").removeprefix(",")
    yield address, tags, [take(tag) for tag in tags]


class Marionette:
    """A receiver as the VMC specification has it: each bone's local position and rotation are set as they come."""

    def __init__(self):
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 0))
        self.socket.settimeout(10)
        self.local, self.others = {}, {}

    def receive_until(self, wanted):
        self.others.pop(wanted, None)
        while wanted not in self.others:
            packet = self.socket.recv(1 << 16)
            assert len(packet) <= 1472
            for address, tags, values in read_osc(packet):
                if address in ("/VMC/Ext/Root/Pos", "/VMC/Ext/Bone/Pos"):
                    assert tags == "sfffffff"
                    self.local[values[0]] = np.array(values[1:4]), Rotation.from_quat(values[4:])
                else:
                    self.others[address] = values
        return self.others[wanted]

    def joints(self):
        world, joints = {"root": self.local["root"]}, np.full((55, 3), np.nan)
        for parent, chain in CHAINS:
            for bone, joint in (link.split(":") for link in chain.split()):
                (above, turn), (offset, own_turn) = world[parent], self.local[bone]
                world[bone], parent = (above + turn.apply(offset), turn * own_turn), bone
                joints[JOINT[joint]] = world[bone][0]
        return joints


@pytest.fixture
def avatar(model):
    marionette = Marionette()
    with marionette.socket:
        yield VmcSender(model, *marionette.socket.getsockname()), marionette


def standing(left_arm_deg=-90, right_arm_deg=90):
    """Upright and facing the camera, 2 m away."""
    pose = np.zeros((55, 3))
    pose[JOINT["pelvis"], 0] = np.pi
    pose[[JOINT["left_shoulder"], JOINT["right_shoulder"]], 2] = np.radians([left_arm_deg, right_arm_deg])
    return Body(pose, np.array([0.1, 0.4, 2.0]), np.zeros(10))


def asymmetric():
    random = np.random.default_rng(0)
    return Body(
        standing().pose_rotvecs + random.normal(0, 0.4, (55, 3)), np.array([0.5, 0.2, 1.6]), random.normal(size=10)
    )


def test_a_receiver_rebuilds_every_joint_to_a_millimetre(model, avatar):
    sender, marionette = avatar
    shifts = []
    for body in (standing(), asymmetric()):
        sender.send_body(body)
        marionette.receive_until("/VMC/Ext/T")
        # Unity's camera, looking along -z, has -x on its right and y up.
        shifts += list(marionette.joints() + model.chain(body).joints)
    assert np.ptp(shifts, axis=0).max() < 1e-3
    assert marionette.others["/VMC/Ext/OK"] == [1, 3, 0, 1]


def test_the_avatar_stands_on_the_floor_and_raises_the_same_arm(avatar):
    sender, marionette = avatar
    sender.send_body(standing(left_arm_deg=45))
    marionette.receive_until("/VMC/Ext/T")
    left, right, toes, ankle = marionette.joints()[
        [JOINT[n] for n in ("left_wrist", "right_wrist", "left_foot", "left_ankle")]
    ]
    assert left[0] < -0.4 < 0 < right[0]  # in Unity, +x is the right of whoever faces +z
    assert left[1] > right[1] + 0.5
    assert 0 < toes[1] < 0.08
    assert toes[2] > ankle[2]


def test_the_avatar_walks_upright_on_the_floor_under_a_camera_that_looks_down(model, avatar):
    sender, marionette = avatar
    optical_from_level = Rotation.from_euler("x", 20, degrees=True).as_matrix()
    shifts = []
    for away_m in (0, 1):
        body = replace(standing(), trans=standing().trans + np.array([0, 0, away_m]))
        sender.send_body(rotated(model, body, optical_from_level))
        marionette.receive_until("/VMC/Ext/T")
        shifts += list(marionette.joints() + model.chain(body).joints)
    assert np.ptp(shifts, axis=0).max() < 1e-3


def test_a_model_with_sloping_arms_turns_the_avatar_and_the_links_alike(model, sloped_model):
    angles = model.angles_of(asymmetric())
    bones, links = [], []
    for each in (model, sloped_model):
        marionette, body = Marionette(), each.body_of(angles, np.zeros(10))
        with marionette.socket:
            VmcSender(each, *marionette.socket.getsockname()).send_body(body)
            marionette.receive_until("/VMC/Ext/T")
        assert np.ptp(marionette.joints() + each.chain(body).joints, axis=0).max() < 1e-3
        bones.append(Rotation.concatenate([turn for _, turn in marionette.local.values()]))
        links.append(Rotation.from_quat(link_poses(each.chain(body))[1]))
    assert (bones[0] * bones[1].inv()).magnitude().max() < 1e-4
    assert (links[0] * links[1].inv()).magnitude().max() < 1e-4


def test_touches_and_a_lost_person_are_told(avatar):
    sender, marionette = avatar
    for began in (True, False):
        sender.send_touch(TouchEvent(0, began, Touch("left", "face", np.zeros(3), 0.05, 0.0)))
        assert marionette.receive_until("/VMC/Thru/BioTUCH/LeftTouch") == ["face", began]
    sender.send_body(None)
    assert marionette.receive_until("/VMC/Ext/OK")[3] == 0
    assert not marionette.local


@pytest.mark.parametrize("text", ["39539", "host", "host:", "host:0", "host:70000", "host:port", ":1", "udp://host:1"])
def test_a_bad_vmc_address_is_refused(text):
    with pytest.raises(BioTuchError, match="HOST:PORT"):
        BridgeSettings(text)


def test_an_ipv6_vmc_address_is_read():
    assert BridgeSettings("[::1]:39539").vmc_address() == ("::1", 39539)


def test_links_lie_on_the_joints(model):
    chain = model.chain(asymmetric())
    positions, rotations = link_poses(chain)
    positions[1:] = positions[0] + Rotation.from_quat(rotations[0]).apply(positions[1:])
    joints = {name: np.array([z, -x, -y]) for name, (x, y, z) in zip(JOINT, chain.joints, strict=True)}
    joints["body"] = (joints["left_hip"] + joints["right_hip"]) / 2
    joints["torso"] = (joints["left_shoulder"] + joints["right_shoulder"]) / 2
    assert len(LINK_NAMES) == 15
    for name, position in zip(LINK_NAMES, positions, strict=True):
        assert position == pytest.approx(joints[name.replace("l_", "left_").replace("r_", "right_")], abs=1e-9)


def test_every_link_of_a_standing_person_is_x_forward_and_z_up(model):
    body = model.body_of(np.vstack([standing().pose_rotvecs, standing().trans]), standing().betas)
    rotations = Rotation.from_quat(link_poses(model.chain(body))[1]).as_matrix()
    assert rotations[0] == pytest.approx(np.diag([-1, -1, 1]), abs=1e-6)  # they face the camera
    assert rotations[1:] == pytest.approx(np.tile(np.eye(3), (14, 1, 1)), abs=1e-6)
