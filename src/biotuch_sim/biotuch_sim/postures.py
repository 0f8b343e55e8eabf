"""The joint angles that the participant rests in, and that the search for a gesture's poses starts from."""

from dataclasses import dataclass

from biotuch_sim.reaches import DOWN, Arm, Grip, Route, Site, Triple

_RELAXED = Grip(Site("hand", "left_middle1", (0, 0, 0), DOWN), index_curl_deg=15, others_curl_deg=21)


@dataclass(frozen=True)
class Postures:
    """Each triple is a joint's angles about x, y and z. All are for the left side."""

    hanging_deg: Arm = ((0, 0, -4), (5, -1, -76), (0, -16, 0), (0, 0, -4))
    """The arm at rest, standing."""
    over_lap_deg: Arm = ((0, 0, -4), (15, -14, -68), (25, -68, 0), (25, 0, -4))
    """The arm at rest, seated."""
    lift_deg: tuple[Triple, Triple] = ((0, 0, 1.5), (0, -0.7, 0))
    """One step of the shoulder and the elbow that lifts a resting hand off the body."""
    arm_sigmas_deg: Arm = ((3, 8, 6), (35, 30, 18), (35, 60, 2), (35, 12, 22))
    """How freely each angle leaves the end of its route."""
    offer_swing_deg: Triple = (-15, 0, 12)
    """Added to the shoulder early on the way to holding a hand out."""
    seated_hip_deg: Triple = (-84, 0, -2)
    """The hip, seated."""
    seated_knee_deg: Triple = (86, 0, 0)
    """The knee, seated."""
    nod_deg: float = 7
    """How far the head is bowed to look at the camera, which is at chest height."""
    relaxed_grip: Grip = _RELAXED
    """The hand at rest."""
    curl_shares: Triple = (1.0, 1.25, 0.7)
    """The multiple of a grip's curl that each of a finger's joints takes, from the knuckle outwards."""
    together_deg: tuple[float, ...] = (3, 0, -17, -6)
    """The spreads that bring the index, middle, little and ring fingers side by side."""
    gathered_deg: tuple[float, ...] = (3, 0, -10, -5)
    """The twists that do so instead once they are curled."""
    closed_deg: float = 70
    """The curl at which the twists have taken over."""
    flat_thumb_deg: tuple[Triple, ...] = ((-15, 8, 18), (0, 8, 12), (0, 0, 5))
    """The thumb's three joints in a flat hand."""
    tucked_thumb_deg: tuple[Triple, ...] = ((10, 0, 0), (10, 12, -8), (15, 22, -12))
    """The same in a pointing hand."""
    fist_thumb_deg: tuple[Triple, ...] = ((15, 12, 5), (15, 35, -10), (25, 55, -20))
    """The same in a fist."""


POSTURES = Postures()

IN_FRONT = Route(((0, -3, 0), (10, -30, -60), (-20, -110, 0), (-15, 0, 0)))
"""The usual reach."""
LOW = Route(((0, -6, -4), (45, -15, -82), (0, -45, 0), (0, 0, 0)))
"""To the front of the hips, with the arm hanging."""
BEHIND = Route(
    end=((0, 8, -4), (80, 35, -65), (-20, -70, 0), (-15, 0, 0)),
    early=((0, 8, 0), (40, 45, -25), (0, -15, 0), (0, 0, 0)),
    late_shoulder=(-10, 15, 5),
)
"""Round the hip, to the small of the back."""
OVERHEAD = Route(
    end=((-10, -3, 22), (-70, -35, 20), (-30, -100, 0), (-20, 0, 0)),
    early=((0, -3, 5), (-30, -50, -30), (-10, -90, 0), (0, 0, 0)),
)
BEHIND_HEAD = Route(
    end=((-12, 0, 18), (-100, -45, 10), (-10, -140, 0), (-10, 0, -10)),
    early=((0, -3, 5), (-50, -40, -20), (-10, -100, 0), (0, 0, 0)),
)
UNDER_ELBOW = Route(((0, -10, -3), (55, -20, -80), (-40, -85, 0), (-25, 0, 0)))
"""Across the belly, with the palm up."""
INNER_ARM = Route(((0, -25, 2), (45, -45, -85), (0, -100, 0), (0, 0, -20)))
"""The one of two crossed arms that lies on the chest. Its collar comes forward."""
OUTER_ARM = Route(end=INNER_ARM.end, early=((0, -3, 0), (0, -35, -30), (0, -30, 0), (0, 0, 0)))
"""The other, which is held out while the inner one passes."""
ELBOW_IN = Route(((0, -12, -3), (0, -45, -85), (-30, -135, 0), (-15, 0, 0)))
"""To the chin, with the elbow in front of the ribs."""
