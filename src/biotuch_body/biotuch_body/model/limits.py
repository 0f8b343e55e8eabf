"""How far each joint can turn, as bounds on the solver's `angles`.

They are measured from the T-pose, so they hold for any model. Those of the arm are the clinical ranges of the American
Academy of Orthopaedic Surgeons, with a margin for supple people. The shoulder's are those of the whole shoulder girdle,
so that they admit every posture while the collar stays still. Its twist is wide because swinging the arm forward from
hanging counts as twist too. The forearm's turn, of about 90 degrees each way, is shared by the elbow and the wrist.
"""

import numpy as np
from biotuch_core.records import Array

from biotuch_body.model.joints import FINGERS, JOINT
from biotuch_body.model.kinematics import TRANS

_Degrees = tuple[tuple[float, float], tuple[float, float], tuple[float, float]]

# About x, y and z. On the trunk: bend forward, turn left, lean right.
_TRUNK: dict[str, _Degrees] = {
    "spine1": ((-25, 50), (-25, 25), (-20, 20)),
    "spine2": ((-20, 30), (-25, 25), (-20, 20)),
    "spine3": ((-20, 30), (-25, 25), (-20, 20)),
    "neck": ((-35, 40), (-45, 45), (-30, 30)),
    "head": ((-40, 35), (-45, 45), (-25, 25)),
    "jaw": ((0, 30), (-5, 5), (-5, 5)),
}
# The left side. On an arm or finger: twist (negative turns the palm up), swing back, swing up.
_LEFT: dict[str, _Degrees] = {
    "hip": ((-130, 30), (-50, 50), (-30, 60)),
    "knee": ((0, 150), (-15, 15), (-15, 15)),
    "ankle": ((-35, 50), (-25, 25), (-25, 25)),
    "foot": ((-45, 30), (-5, 5), (-5, 5)),
    "eye": ((-30, 30), (-40, 40), (0, 0)),
    "collar": ((-25, 25), (-35, 25), (-30, 45)),
    "shoulder": ((-155, 150), (-135, 85), (-115, 110)),
    "elbow": ((-75, 60), (-155, 0), (-15, 15)),
    "wrist": ((-55, 45), (-30, 45), (-85, 80)),
    **{f"{finger}1": ((-10, 10), (-25, 25), (-95, 30)) for finger in FINGERS},
    **{f"{finger}2": ((0, 0), (0, 0), (-110, 5)) for finger in FINGERS},
    **{f"{finger}3": ((0, 0), (0, 0), (-80, 10)) for finger in FINGERS},
    "thumb1": ((-30, 70), (-35, 50), (-50, 30)),
    "thumb2": ((-30, 45), (-25, 55), (-45, 20)),
    "thumb3": ((-30, 55), (-30, 70), (-55, 25)),
}


def _bounds() -> Array:
    bounds = np.tile([-np.inf, np.inf], (TRANS + 1, 3, 1))
    for name, degrees in _TRUNK.items():
        bounds[JOINT[name]] = np.radians(degrees)
    for name, degrees in _LEFT.items():
        left = np.radians(degrees)
        bounds[JOINT[f"left_{name}"]] = left
        # A mirror keeps the twist, and reverses both swings.
        bounds[JOINT[f"right_{name}"]] = [left[0], -left[1, ::-1], -left[2, ::-1]]
    return bounds


LOW, HIGH = np.ascontiguousarray(np.moveaxis(_bounds(), -1, 0))
"""(56, 3) each, in radians. The root and the translation are unbounded."""
