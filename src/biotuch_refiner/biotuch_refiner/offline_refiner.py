"""Our method with the future in hand: choose each touch's contacts over all its frames, and fit the clip as a whole."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.surface.patches import Surface
from biotuch_core.read_ahead import read_ahead
from biotuch_core.records import NS_PER_S, Array, Contact, Doubt, RefinedBody, Status

from biotuch_refiner.faults import fault_of, kept
from biotuch_refiner.fit.following import Fit
from biotuch_refiner.fit.objective import Aim
from biotuch_refiner.fit.whole_clip import Solved, fit_run, settled
from biotuch_refiner.hypotheses import BOTH_HANDS, NOTHING, Hypothesis, arms_of
from biotuch_refiner.moments import Moment, Observation, Observer, person_of
from biotuch_refiner.offline_touch import Start, solve_touch
from biotuch_refiner.settings import RefinerSettings
from biotuch_refiner.smoothing import smoothed_without_lag
from biotuch_refiner.tuning import TUNING, RefinerTuning
from biotuch_refiner.verdict import Judge


class _Piece(NamedTuple):
    """A part of the recording whose touches have been searched."""

    observations: list[Observation]
    faults: list[Status | None]
    starts: dict[Moment, Start]
    """For each observation without a fault, in order."""


class OfflineRefiner:
    """Refines one person's whole recording."""

    def __init__(
        self, model: BodyModel, settings: RefinerSettings, betas: Array, tuning: RefinerTuning = TUNING
    ) -> None:
        """`betas` is the person's mean shape."""
        self._model = model
        self._settings = settings
        self._tuning = tuning
        self._person = person_of(model, betas)

    def refine(self, observations: Iterable[Observation]) -> Iterator[RefinedBody]:
        """One result for each observation. Their stamps must rise.

        The stages run side by side, each on a surface of its own.
        """
        frames_ahead = self._tuning.offline.frames_ahead
        searched = read_ahead(self._searched(observations), 1)
        fitted = read_ahead(self._fitted(searched), frames_ahead)
        judge = Judge(Surface(self._model))
        for frame in read_ahead(self._settled(fitted), frames_ahead):
            yield frame if isinstance(frame, RefinedBody) else judge.result(*frame)

    def _searched(self, observations: Iterable[Observation]) -> Iterator[_Piece]:
        observer = Observer(self._model, self._settings, self._tuning)
        for piece in _pieces(observations, self._tuning):
            faults = [fault_of(seen.estimate, self._model) for seen in piece]
            moments = self._moments(observer, [seen for seen, fault in zip(piece, faults, strict=True) if not fault])
            starts = {moment: Start(NOTHING, moment.angles, Doubt.NONE) for moment in moments}
            touching = (moment for moment in moments if moment.may_touch)
            touches = (list(touch) for _, touch in itertools.groupby(touching, lambda moment: moment.episode))
            with ThreadPoolExecutor(self._tuning.offline.touches_at_once) as threads:
                for solved in threads.map(lambda touch: solve_touch(Surface(self._model), touch), touches):
                    starts |= solved
            yield _Piece(piece, faults, starts)

    def _fitted(self, pieces: Iterator[_Piece]) -> Iterator[tuple[Solved, Doubt] | RefinedBody]:
        """Each frame with the doubts about its touch, or as it came if it has a fault."""
        surface = Surface(self._model)
        last: Solved | None = None
        for observations, faults, starts in pieces:
            fits = _fits(surface, starts, last)
            for (estimate, contact, _), fault in zip(observations, faults, strict=True):
                if fault:
                    yield kept(estimate, contact, fault)
                else:
                    last = next(fits)
                    yield last, starts[last.moment].doubts

    def _settled(
        self, frames: Iterator[tuple[Solved, Doubt] | RefinedBody]
    ) -> Iterator[tuple[Fit, float, Doubt] | RefinedBody]:
        """Each frame as `Judge.result` takes it, or as it came if it has a fault."""
        surface = Surface(self._model)
        last: Fit | None = None
        for frame in frames:
            if isinstance(frame, RefinedBody):
                yield frame
            else:
                solved, doubts = frame
                last = settled(surface, solved, last if last and _follows_on(solved.moment, last.moment) else None)
                yield last, min(solved.aim.away_s), doubts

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


def _fits(surface: Surface, starts: dict[Moment, Start], last: Solved | None) -> Iterator[Solved]:
    """`last` is the frame before the first."""
    for run in _runs(list(starts)):
        aims = _aims(run, [starts[moment].hypothesis for moment in run])
        before = last if last and _follows_on(run[0], last.moment) else None
        yield from fit_run(surface, run, aims, np.array([starts[moment].angles for moment in run]), before)
        last = None


def _follows_on(moment: Moment, last: Moment) -> bool:
    return math.isfinite(moment.elapsed_s) and moment.is_sighted == last.is_sighted


def _runs(moments: list[Moment]) -> Iterator[list[Moment]]:
    """The moments in runs that can be fitted together."""
    breaks = [frame for frame in range(1, len(moments)) if not _follows_on(moments[frame], moments[frame - 1])]
    for first, stop in itertools.pairwise([0, *breaks, len(moments)] if moments else []):
        yield moments[first:stop]


def _aims(moments: Sequence[Moment], hypotheses: Sequence[Hypothesis]) -> list[Aim]:
    time_ns = np.array([moment.estimate.stamp_ns - moments[0].estimate.stamp_ns for moment in moments])
    away_s = []
    for arm in BOTH_HANDS:
        is_placed = [arm in arms_of(hypothesis) for hypothesis in hypotheses]
        placed_ns = np.concatenate([[-math.inf], time_ns[is_placed], [math.inf]])
        following = placed_ns.searchsorted(time_ns)
        away_ns = np.minimum(time_ns - placed_ns[following - 1], placed_ns[following] - time_ns)
        away_s.append((away_ns / NS_PER_S).tolist())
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
