"""Our method with the future in hand: choose each touch's contacts over all its frames, and fit the clip as a whole."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.surface.patches import Surface
from biotuch_core.records import NS_PER_S, Array, Contact, Doubt, RefinedBody

from biotuch_refiner.faults import fault_of, kept
from biotuch_refiner.fit.following import Fit
from biotuch_refiner.fit.objective import Aim
from biotuch_refiner.fit.whole_clip import fit_run
from biotuch_refiner.hypotheses import BOTH_HANDS, NOTHING, Hypothesis, arms_of
from biotuch_refiner.moments import Moment, Observation, Observer, person_of
from biotuch_refiner.offline_touch import Start, solve_touch
from biotuch_refiner.settings import RefinerSettings
from biotuch_refiner.smoothing import smoothed_without_lag
from biotuch_refiner.tuning import TUNING, RefinerTuning
from biotuch_refiner.verdict import Judge


class OfflineRefiner:
    """Refines one person's whole recording."""

    def __init__(
        self, model: BodyModel, settings: RefinerSettings, betas: Array, tuning: RefinerTuning = TUNING
    ) -> None:
        """`betas` is the person's mean shape."""
        self._model = model
        self._settings = settings
        self._tuning = tuning
        self._surface = Surface(model)
        self._person = person_of(model, betas)

    def refine(self, observations: Iterable[Observation]) -> Iterator[RefinedBody]:
        """One result for each observation. Their stamps must rise."""
        observer = Observer(self._model, self._settings, self._tuning)
        judge = Judge(self._surface)
        last: Fit | None = None
        for piece in _pieces(observations, self._tuning):
            faults = [fault_of(seen.estimate, self._model) for seen in piece]
            sound = [observation for observation, fault in zip(piece, faults, strict=True) if fault is None]
            fits = self._fits(self._moments(observer, sound), last)
            for observation, fault in zip(piece, faults, strict=True):
                if fault:
                    yield kept(observation.estimate, observation.contact, fault)
                else:
                    last, away_s, doubts = next(fits)
                    yield judge.result(last, away_s, doubts)

    def _moments(self, observer: Observer, piece: list[Observation]) -> list[Moment]:
        """The moments of observations that have no fault. They share one pitch of the camera."""
        estimates = [observation.estimate for observation in piece]
        time_s = np.array([(estimate.stamp_ns - estimates[0].stamp_ns) / NS_PER_S for estimate in estimates])
        bodies = [replace(estimate.body, betas=self._person.betas) for estimate in estimates if estimate.body]
        if self._tuning.smoothing.smooths_offline:
            bodies = smoothed_without_lag(bodies, time_s, self._settings, self._tuning.smoothing)
        pitches_rad = [estimate.sightings.pitch_rad for estimate in estimates if estimate.sightings]
        pitch_rad = float(np.median(pitches_rad or 0.0))
        return [observer.step(seen, body, self._person, pitch_rad) for seen, body in zip(piece, bodies, strict=True)]

    def _fits(self, moments: list[Moment], last: Fit | None) -> Iterator[tuple[Fit, float, Doubt]]:
        """Each moment's fit, its time from the nearest touch, and the doubts of its own."""
        in_touches: dict[Moment, Start] = {}
        touching = (moment for moment in moments if moment.may_touch)
        for _, touch in itertools.groupby(touching, lambda moment: moment.episode):
            in_touches |= solve_touch(self._surface, list(touch))
        for run in _runs(moments):
            starts = [in_touches.get(moment) or Start(NOTHING, moment.angles, Doubt.NONE) for moment in run]
            aims = _aims(run, [start.hypothesis for start in starts])
            before = last if last and _follows_on(run[0], last.moment) else None
            fits = fit_run(self._surface, run, aims, np.array([start.angles for start in starts]), before)
            for last, aim, start in zip(fits, aims, starts, strict=True):
                yield last, min(aim.away_s), start.doubts


def _follows_on(moment: Moment, last: Moment) -> bool:
    return math.isfinite(moment.elapsed_s) and moment.is_sighted == last.is_sighted


def _runs(moments: list[Moment]) -> Iterator[list[Moment]]:
    """The moments in runs that can be fitted together."""
    breaks = [frame for frame in range(1, len(moments)) if not _follows_on(moments[frame], moments[frame - 1])]
    for first, stop in itertools.pairwise([0, *breaks, len(moments)] if moments else []):
        yield moments[first:stop]


def _aims(moments: Sequence[Moment], hypotheses: Sequence[Hypothesis]) -> list[Aim]:
    time_s = np.array([(moment.estimate.stamp_ns - moments[0].estimate.stamp_ns) / NS_PER_S for moment in moments])
    away_s = []
    for arm in BOTH_HANDS:
        is_placed = [arm in arms_of(hypothesis) for hypothesis in hypotheses]
        placed_s = np.concatenate([[-math.inf], time_s[is_placed], [math.inf]])
        following = placed_s.searchsorted(time_s)
        away_s.append(np.minimum(time_s - placed_s[following - 1], placed_s[following] - time_s).tolist())
    return [Aim(hypothesis, tuple(away)) for hypothesis, *away in zip(hypotheses, *away_s, strict=True)]


def _pieces(observations: Iterable[Observation], tuning: RefinerTuning) -> Iterator[list[Observation]]:
    """The recording in pieces, cut in the middle of a pause between touches, where neither side needs the other."""
    margin_ns = max(tuning.arrival.window_s, tuning.following.ease_s) * NS_PER_S
    piece: list[Observation] = []
    touched_ns = -math.inf
    for observation in itertools.starmap(Observation, observations):
        estimate, contact, _ = observation
        piece.append(observation)
        if contact is Contact.CONTACT:
            touched_ns = estimate.stamp_ns
        is_pause = estimate.stamp_ns - touched_ns > 2 * margin_ns
        enough_frames = tuning.offline.shortest_piece_frames if is_pause else tuning.offline.longest_piece_frames
        if len(piece) >= enough_frames:
            cut_ns = estimate.stamp_ns - margin_ns
            count = sum(earlier.estimate.stamp_ns < cut_ns for earlier in piece) or len(piece)
            yield piece[:count]
            piece = piece[count:]
    yield piece
