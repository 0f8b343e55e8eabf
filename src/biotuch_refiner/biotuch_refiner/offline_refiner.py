"""Our method with the future in hand: smooth without lag, solve each touch as a whole, and ease in and out of it."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.joints import ARMS
from biotuch_body.model.keypoints import keypoint_riders
from biotuch_body.model.kinematics import forward
from biotuch_body.surface.patches import Surface
from biotuch_core.records import LONGEST_STEP_S, NS_PER_S, Array, Body, BodyEstimate, Contact, RefinedBody, Status

from biotuch_refiner.arms.clearance import Clearance
from biotuch_refiner.arrival import wrists_from_chest
from biotuch_refiner.evidence import gather
from biotuch_refiner.faults import fault_of, kept
from biotuch_refiner.frames import Outcome, corrected, fade, result_of, touches_of, without_contact
from biotuch_refiner.hypotheses import arms_of
from biotuch_refiner.offline_touch import solve_event
from biotuch_refiner.settings import RefinerSettings
from biotuch_refiner.smoothing import smoothed_without_lag
from biotuch_refiner.tuning import TUNING, FollowingTuning, RefinerTuning

Observation = tuple[BodyEstimate, Contact]


class OfflineRefiner:
    """Refines one person's whole recording."""

    def __init__(
        self, model: BodyModel, settings: RefinerSettings, betas: Array, tuning: RefinerTuning = TUNING
    ) -> None:
        """`betas` is the person's mean shape."""
        self._model = model
        self._settings = settings
        self._surface = Surface(model)
        self._betas = betas
        self._tuning = tuning
        self._shape = model.shape(betas)
        self._riders = keypoint_riders(model, betas)

    def refine(self, observations: Iterable[Observation]) -> Iterator[RefinedBody]:
        """One result for each observation. Their stamps must rise."""
        clearance = Clearance(self._surface, self._tuning)
        for piece in _pieces(observations, self._tuning):
            faults = [fault_of(estimate, self._model) for estimate, _ in piece]
            sound = [observation for observation, fault in zip(piece, faults, strict=True) if fault is None]
            results = self._refine_sound(sound, clearance)
            for observation, fault in zip(piece, faults, strict=True):
                yield next(results) if fault is None else kept(*observation, fault)

    def _refine_sound(self, piece: list[Observation], clearance: Clearance) -> Iterator[RefinedBody]:
        """One result for each of these observations, none of which has a fault."""
        time_s = np.array([(estimate.stamp_ns - piece[0][0].stamp_ns) / NS_PER_S for estimate, _ in piece])
        bodies = [replace(estimate.body, betas=self._betas) for estimate, _ in piece if estimate.body]
        if self._tuning.smoothing.smooths_offline:
            bodies = smoothed_without_lag(bodies, time_s, self._settings, self._tuning.smoothing)
        angles = np.array([self._model.angles_of(body) for body in bodies])
        corrections = np.zeros_like(angles)
        outcomes: dict[int, Outcome] = {}
        events = _events(time_s, [contact for _, contact in piece], self._tuning.following)
        if not self._tuning.offline.solves_touches_whole:
            events = ([frame] for event in events for frame in event)
        for event in events:
            outcomes |= self._refine_event(event, piece, time_s, angles, corrections)
        _ease(corrections, time_s, self._tuning.following)
        bodies = [
            corrected(self._model, *frame, self._tuning.evidence)
            for frame in zip(bodies, angles, corrections, strict=True)
        ]
        placed = [outcomes[frame].placed if frame in outcomes else () for frame in range(len(piece))]
        bodies = self._cleared(clearance, [estimate.stamp_ns for estimate, _ in piece], bodies, placed)
        for frame, (estimate, contact) in enumerate(piece):
            is_eased = bool(corrections[frame].any())
            outcome = outcomes.get(frame) or without_contact(contact, is_eased)
            yield result_of(estimate, contact, outcome, bodies[frame], is_eased)

    def _cleared(
        self, clearance: Clearance, stamps_ns: list[int], bodies: list[Body], placed: list[tuple[int, ...]]
    ) -> list[Body]:
        """The bodies with their buried arms pushed out, and each push then eased towards its end."""
        cleared = [
            clearance.step(stamp_ns, body, self._shape, arms)
            for stamp_ns, body, arms in zip(stamps_ns, bodies, placed, strict=True)
        ]
        for frame in reversed(range(len(bodies) - 1)):
            if cleared[frame] is not bodies[frame]:
                next_push = self._model.angles_of(cleared[frame + 1]) - self._model.angles_of(bodies[frame + 1])
                step_s = (stamps_ns[frame + 1] - stamps_ns[frame]) / NS_PER_S
                cleared[frame] = clearance.eased_out(bodies[frame], cleared[frame], next_push, self._shape, step_s)
        return cleared

    def _refine_event(
        self, event: list[int], piece: list[Observation], time_s: Array, angles: Array, corrections: Array
    ) -> dict[int, Outcome]:
        """Each frame's touches, or why it has none. Fills in `corrections`."""
        evidence = {
            frame: gather(piece[frame][0], angles[frame], self._shape, self._riders, self._settings, self._tuning)
            for frame in event
        }
        ours = [frame for frame in event if not evidence[frame].is_other_person]
        outcomes = dict.fromkeys(event, Outcome(Status.OTHER_PERSON))
        if not ours:
            return outcomes
        wrists = self._wrists_before(event[0], piece, time_s, angles)
        solutions = solve_event(self._surface, [evidence[frame] for frame in ours], time_s[ours], wrists)
        for frame, solution in zip(ours, solutions, strict=True):
            outcomes[frame] = Outcome(Status.OUT_OF_REACH)
            if solution is not None:
                corrections[frame] = solution.closure.angles - angles[frame]
                touches = touches_of(self._surface, evidence[frame], *solution)
                outcomes[frame] = Outcome(Status.REFINED, touches, arms_of(solution.hypothesis))
        return outcomes

    def _wrists_before(self, onset: int, piece: list[Observation], time_s: Array, angles: Array) -> Array:
        """(N, 2, 3): the wrists on their way to the frame `onset`, back to the window's start or the last touch."""
        earliest = int(time_s.searchsorted(time_s[onset] - self._tuning.arrival.window_s))
        wrists = []
        for frame in reversed(range(earliest, onset)):
            _, contact = piece[frame]
            if contact is Contact.CONTACT:
                break
            wrists.append(wrists_from_chest(forward(angles[frame], self._shape.joints)))
        return np.array(wrists)


def _pieces(observations: Iterable[Observation], tuning: RefinerTuning) -> Iterator[list[Observation]]:
    """The recording in pieces, cut in the middle of a pause between touches, where neither side needs the other."""
    margin_ns = max(tuning.arrival.window_s, tuning.following.ease_s) * NS_PER_S
    piece: list[Observation] = []
    touched_ns = -math.inf
    for estimate, contact in observations:
        piece.append((estimate, contact))
        if contact is Contact.CONTACT:
            touched_ns = estimate.stamp_ns
        is_pause = estimate.stamp_ns - touched_ns > 2 * margin_ns
        enough_frames = tuning.offline.shortest_piece_frames if is_pause else tuning.offline.longest_piece_frames
        if len(piece) >= enough_frames:
            cut_ns = estimate.stamp_ns - margin_ns
            count = sum(earlier.stamp_ns < cut_ns for earlier, _ in piece) or len(piece)
            yield piece[:count]
            piece = piece[count:]
    yield piece


def _events(time_s: Array, contacts: list[Contact], tuning: FollowingTuning) -> Iterator[list[int]]:
    """The contact frames of each touch. A free frame ends it, as does a long silence or a long step in time."""
    event: list[int] = []
    for frame, contact in enumerate(contacts):
        since_s = time_s[frame] - time_s[event[-1]] if event else 0.0
        patience_s = tuning.silence_s if contact is Contact.UNKNOWN else LONGEST_STEP_S
        if event and (contact is Contact.FREE or since_s > patience_s):
            yield event
            event = []
        if contact is Contact.CONTACT:
            event.append(frame)
    if event:
        yield event


def _ease(corrections: Array, time_s: Array, tuning: FollowingTuning) -> None:
    """Fade each arm's corrections into the frames before and after, in place."""
    for joints in ARMS:
        arm = corrections[:, joints]
        solved = np.flatnonzero(arm.any((1, 2)))
        if not len(solved):
            continue
        # Each of these has two rows: for the solved frame before each frame, and for the one after it.
        following = np.searchsorted(solved, np.arange(len(arm)))
        neighbours = solved[np.clip([following - 1, following], 0, len(solved) - 1)]
        has_neighbour = [following > 0, following < len(solved)]
        shares = fade(np.abs(time_s - time_s[neighbours]), tuning) * has_neighbour
        shares = shares / np.maximum(shares.sum(0), 1)
        eased = np.einsum("nt,ntja->tja", shares, arm[neighbours])
        eased[solved] = arm[solved]
        corrections[:, joints] = eased
