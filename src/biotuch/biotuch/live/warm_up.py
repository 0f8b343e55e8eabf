"""Compiles every kernel into the cache, so that the first capture starts as fast as the rest."""

from biotuch_body.model import load_body_model
from biotuch_estimator.fitting.fit import compile_kernels
from biotuch_refiner.live.live_refiner import warm_up
from biotuch_sim.participant import Participant
from biotuch_sim.settings import SimSettings
from biotuch_sim.studio import Studio


def main() -> None:
    model, settings = load_body_model(None), SimSettings(gestures="nose")
    compile_kernels(model)
    warm_up(model)
    participant = Participant(model, settings)
    Studio(model, participant.camera, settings).photograph(participant.body_at(0))


if __name__ == "__main__":
    main()
