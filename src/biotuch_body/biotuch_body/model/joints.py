"""SMPL-X's 55 joints by name. In the T-pose the body faces +z with +y up, and its left arm points along +x."""

import numpy as np
from biotuch_core.records import HANDS

FINGERS = ("index", "middle", "pinky", "ring", "thumb")
NAMES = (
    *("pelvis", "left_hip", "right_hip", "spine1", "left_knee", "right_knee", "spine2", "left_ankle", "right_ankle"),
    *("spine3", "left_foot", "right_foot", "neck", "left_collar", "right_collar", "head"),
    *("left_shoulder", "right_shoulder", "left_elbow", "right_elbow", "left_wrist", "right_wrist"),
    *("jaw", "left_eye", "right_eye"),
    *(f"{hand}_{finger}{bone}" for hand in HANDS for finger in FINGERS for bone in (1, 2, 3)),
)
JOINT = {name: index for index, name in enumerate(NAMES)}
ROOT = JOINT["pelvis"]

_LIMB_PARENTS = {
    **{"hip": "pelvis", "knee": "{}_hip", "ankle": "{}_knee", "foot": "{}_ankle", "eye": "head"},
    **{"collar": "spine3", "shoulder": "{}_collar", "elbow": "{}_shoulder", "wrist": "{}_elbow"},
    **{f"{finger}1": "{}_wrist" for finger in FINGERS},
    **{f"{finger}{bone}": f"{{}}_{finger}{bone - 1}" for finger in FINGERS for bone in (2, 3)},
}
_PARENT_NAMES = {
    **{"spine1": "pelvis", "spine2": "spine1", "spine3": "spine2", "neck": "spine3", "head": "neck", "jaw": "head"},
    **{f"{hand}_{part}": parent.format(hand) for hand in HANDS for part, parent in _LIMB_PARENTS.items()},
}
PARENTS = np.array([-1, *(JOINT[_PARENT_NAMES[name]] for name in NAMES[1:])])

ARMS = np.array([[JOINT[f"{hand}_{part}"] for part in ("shoulder", "elbow", "wrist")] for hand in HANDS])
"""(2, 3): shoulder, elbow and wrist of the left arm, then of the right."""
SHOULDERS, ELBOWS, WRISTS = np.ascontiguousarray(ARMS.T)
COLLARS = np.array([JOINT[f"{hand}_collar"] for hand in HANDS])
FINGER_JOINTS = np.array([np.arange(JOINT[f"{hand}_index1"], JOINT[f"{hand}_thumb3"] + 1) for hand in HANDS])
"""(2, 15)."""

POSE_PARTS = {
    "global_orient": slice(ROOT, ROOT + 1),
    "body_pose": slice(ROOT + 1, JOINT["jaw"]),
    "jaw_pose": slice(JOINT["jaw"], JOINT["left_eye"]),
    "leye_pose": slice(JOINT["left_eye"], JOINT["right_eye"]),
    "reye_pose": slice(JOINT["right_eye"], JOINT["left_index1"]),
    "left_hand_pose": slice(JOINT["left_index1"], JOINT["right_index1"]),
    "right_hand_pose": slice(JOINT["right_index1"], len(NAMES)),
}
"""The rows of a pose that each of the `smplx` package's arguments holds."""

LANDMARK_VERTICES = {
    **{"nose": 9120, "right_eye": 9929, "left_eye": 9448, "right_ear": 616, "left_ear": 6},
    **{"left_big_toe": 5770, "left_small_toe": 5780, "left_heel": 8846},
    **{"right_big_toe": 8463, "right_small_toe": 8474, "right_heel": 8635},
    **{"left_thumb4": 5361, "left_index4": 4933, "left_middle4": 5058, "left_ring4": 5169, "left_pinky4": 5286},
    **{"right_thumb4": 8079, "right_index4": 7669, "right_middle4": 7794, "right_ring4": 7905, "right_pinky4": 8022},
}
"""Where the SMPL-X file layout keeps the keypoints that are not joints. A finger's fourth point is its tip."""
