"""How far each hand travelled before a touch began. The one that has just arrived is likely the one that touches."""

import copy
from collections import deque

import numpy as np
from biotuch_body.model.joints import JOINT, WRISTS
from biotuch_body.model.kinematics import Chain
from biotuch_core.records import NS_PER_S, Array

from biotuch_refiner.tuning import ArrivalTuning


class Travel:
    """Where the wrists have lately been."""

    def __init__(self, tuning: ArrivalTuning) -> None:
        self._window_ns = tuning.window_s * NS_PER_S
        self._wrists: deque[tuple[int, Array]] = deque()

    def copy(self) -> "Travel":
        twin = copy.copy(self)
        twin._wrists = self._wrists.copy()
        return twin

    def add(self, stamp_ns: int, chain: Chain) -> None:
        self._wrists.append((stamp_ns, wrists_from_chest(chain)))
        while self._wrists[0][0] < stamp_ns - self._window_ns:
            self._wrists.popleft()

    def take(self) -> Array:
        """(N, 2, 3): those places. They are then forgotten, since the touch that begins explains them."""
        wrists = np.array([wrists for _, wrists in self._wrists])
        self._wrists.clear()
        return wrists


def arrivals(chain: Chain, wrists_before: Array, tuning: ArrivalTuning) -> Array:
    """(2,): how clearly each hand has arrived.

    It is 0 for a hand that is where it was in all of `wrists_before` (N, 2, 3), and 1 for one that travelled far.
    """
    if len(wrists_before) < tuning.fewest_frames:
        return np.full(len(WRISTS), tuning.undecided)
    moves_m = (wrists_before - wrists_from_chest(chain)) * (1, 1, tuning.depth_trust)
    travel_m = np.linalg.norm(moves_m, axis=-1).max(0)
    share = (travel_m - tuning.still_m) / (tuning.arrived_m - tuning.still_m)
    return np.asarray(np.clip(share, 0, 1))


def wrists_from_chest(chain: Chain) -> Array:
    """(2, 3): each wrist's place relative to the chest, so that walking does not count as a hand's travel."""
    return np.asarray(chain.joints[WRISTS] - chain.joints[JOINT["spine3"]])
