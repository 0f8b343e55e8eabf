"""The ground truth of a bag that the simulator made. The bag holds none: it is performed again from its settings."""

from pathlib import Path

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_core.errors import BioTuchError
from biotuch_core.records import NS_PER_S
from biotuch_io.bags.bag import Bag
from biotuch_io.results.result import Result
from biotuch_sim.participant import Participant
from biotuch_sim.settings import SimSettings
from biotuch_sim.study.prompted import recorded_script
from biotuch_sim.take import truth_arrays


def write_simulated_truth(path: Path, bag: Bag, result: Result, model: BodyModel) -> None:
    """A truth.npz with the frames of `result`."""
    recorded = bag.settings
    if not (recorded.get("simulated") and {"start_ns", "gestures"} <= recorded.keys()):
        raise BioTuchError(f"'{bag.path}' was not captured with camera:=sim, so it has no truth: pass a truth.npz")
    if not recorded["start_ns"] <= result.start_ns <= bag.last_ns:
        raise BioTuchError(f"the result was not made from '{bag.path}': check that they belong together")
    participant = Participant(model, SimSettings.from_own(recorded), recorded_script(bag))
    scene_times_s = result.time_s + (result.start_ns - recorded["start_ns"]) / NS_PER_S
    np.savez(path, **truth_arrays(model, result.time_s, [participant.truth_at(time_s) for time_s in scene_times_s]))
