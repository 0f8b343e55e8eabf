"""A simulated participant: their true body at any time, and what they truly touch."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.axes import Y_UP_FROM_OPTICAL
from biotuch_body.model.joints import JOINT, ROOT
from biotuch_body.model.kinematics import TRANS
from biotuch_body.surface.closing import Gap, hand_gap, region_mask
from biotuch_core.records import Array, Body, Camera, Contact
from scipy.spatial.transform import Rotation

from biotuch_sim.builds import drawn_betas
from biotuch_sim.posing import Poser
from biotuch_sim.reaches import Link
from biotuch_sim.script import Act, Script, Span, Wave
from biotuch_sim.settings import SimSettings


@dataclass(frozen=True)
class ParticipantTuning:
    upper_view_m: float = 1.15
    """The height that the image spans at the participant with `framing` upper: from above the head to the thighs."""
    whole_view_m: float = 2.1
    """The same with `framing` whole: down to the floor."""
    tallest_framed_m: float = 1.85
    """Both grow in proportion for someone who is taller than this."""
    above_head_m: float = 0.1
    """The room in the image above the head."""
    distance_factor: Span = (1, 1.08)
    """The participant is this many times as far away as that framing needs."""
    off_centre_m: Span = (-0.08, 0.08)
    """How far to the side of the camera's axis they are."""
    lean_deg: Span = (-3, 3)
    """How far they lean forwards."""
    turn_deg: Span = (-10, 10)
    """How far they are turned, on top of the setting of that name."""
    root_turn_rad: tuple[Wave, ...] = (Wave(0.012, hz=0.11), Wave(0.05, hz=0.07), Wave(0.012, hz=0.13))
    """The whole body's sway about x, y and z."""
    root_shift_m: tuple[Wave, ...] = (Wave(0.012, hz=0.13), Wave(0.002, hz=0.25), Wave(0.015, hz=0.09))
    """Its sway along them."""
    glance_rad: tuple[Wave, ...] = (Wave(0.04, hz=0.17), Wave(0.1, hz=0.12), Wave(0.03, hz=0.1))
    """The head's turns about them, which die away as the hands arrive."""


TUNING = ParticipantTuning()
_SWAY_SIZES, _SWAY_HZ = np.array([*TUNING.root_turn_rad, *TUNING.root_shift_m, *TUNING.glance_rad]).T


class Truth(NamedTuple):
    """What is really so at one moment."""

    body: Body
    contact: Contact
    gaps: tuple[Gap | None, Gap | None]
    """What the left and the right hand touch."""
    category: str
    """The category of the gesture under way, or of the nearest one."""
    contacts: frozenset[Link] = frozenset()
    """Every contact that the gesture intends, as (side, part, region). See `Gesture.contacts`."""


class Participant:
    """One person in front of one camera. The seed decides their shape, their place and their sway."""

    def __init__(self, model: BodyModel, settings: SimSettings, script: Script | None = None) -> None:
        random = np.random.default_rng([settings.seed, *b"participant"])
        self.model, self.script = model, script or Script(settings)
        self.betas = drawn_betas(model, settings, random)
        guess = Camera.guess(settings.image_width, settings.image_height)
        self.camera = Camera(guess.width, guess.height, guess.fx, guess.fy, guess.cx, guess.cy)
        self._poser = Poser(model, self.betas, settings.posture == "seated")
        kinds = {(act.name, act.hand): act.gesture for act in self.script.acts}
        self._keys = {(name, hand): self._poser.key_poses(gesture, hand) for (name, hand), gesture in kinds.items()}
        self._phases = random.uniform(0, 2 * np.pi, len(_SWAY_HZ))
        lean_deg = random.uniform(*TUNING.lean_deg)
        turn_deg = settings.turn_deg + random.uniform(*TUNING.turn_deg)
        stance = Rotation.from_euler("XY", (lean_deg, turn_deg), degrees=True)
        self._optical_from_level = Rotation.from_euler("x", settings.pitch_deg, degrees=True)
        self._facing = self._optical_from_level * Rotation.from_matrix(Y_UP_FROM_OPTICAL.T) * stance
        self._trans = self._place_in_view(settings.framing, random)

    def body_at(self, time_s: float) -> Body:
        """The true body, in the camera's frame."""
        act, progress = self._act(time_s), float(self.script.progress(time_s))
        angles = self._gesturing(act, float(self.script.own_time_s(time_s)), progress)
        sway = _SWAY_SIZES * np.sin(2 * np.pi * _SWAY_HZ * time_s + self._phases)
        turn, shift, glance = sway.reshape(3, 3)
        angles[JOINT["head"]] += glance * (1 - progress) ** 2
        angles[ROOT] = (self._facing * Rotation.from_rotvec(turn)).as_rotvec()
        angles[TRANS] = self._trans + self._optical_from_level.apply(shift)
        return self.model.body_of(angles, self.betas)

    def truth_at(self, time_s: float) -> Truth:
        act, body = self._act(time_s), self.body_at(time_s)
        if self.script.time_in_touch_s(time_s) < 0:
            return Truth(body, Contact.FREE, (None, None), act.gesture.category)
        regions = {hand: reach.site.region for hand, reach in act.gesture.reaches(act.hand).items()}
        surface, shape = self._poser.surface, self._poser.shape
        gaps = {
            hand: hand_gap(surface, self.model.angles_of(body), shape, hand, region_mask([name]))
            for hand, name in regions.items()
        }
        if (gap := gaps[act.hand]) and gap.region == "hand":
            gaps[1 - act.hand] = gap._replace(hand_vertex=gap.body_vertex, body_vertex=gap.hand_vertex)
        return Truth(
            body, Contact.CONTACT, (gaps.get(0), gaps.get(1)), act.gesture.category, act.gesture.contacts(act.hand)
        )

    def _place_in_view(self, framing: str, random: np.random.Generator) -> Array:
        """The translation that frames the participant as asked."""
        shape = self._poser.shape
        view_m = TUNING.upper_view_m if framing == "upper" else TUNING.whole_view_m
        view_m *= max(1.0, np.ptp(shape.vertices[:, 1]) / TUNING.tallest_framed_m)
        distance_m = view_m * self.camera.fy / self.camera.height * random.uniform(*TUNING.distance_factor)
        pelvis_to_crown_m = shape.vertices[:, 1].max() - shape.joints[ROOT, 1]
        below_centre_m = pelvis_to_crown_m + TUNING.above_head_m - view_m / 2
        # The camera goes up or down round the middle of its view.
        from_centre = random.uniform(*TUNING.off_centre_m), below_centre_m, 0
        pelvis = self._optical_from_level.apply(from_centre) + np.array([0, 0, distance_m])
        return np.asarray(pelvis - shape.joints[ROOT])

    def _act(self, time_s: float) -> Act:
        return self.script.acts[int(self.script.act_index(time_s))]

    def _gesturing(self, act: Act, time_s: float, progress: float) -> Array:
        way_there, held = self._keys[act.name, act.hand]
        if not act.arrive_s < time_s < act.leave_s:
            return _along(way_there, progress)
        # A sliding hand goes there and back.
        return _along(held, np.sin(np.pi * (time_s - act.arrive_s) / (act.leave_s - act.arrive_s)) ** 2)


def _along(poses: Array, share: float) -> Array:
    """The pose that is this share of the way through evenly spaced `poses`."""
    weights = np.maximum(1 - np.abs(np.arange(len(poses)) - share * (len(poses) - 1)), 0)
    return np.asarray(np.einsum("k,kja->ja", weights, poses))
