"""From an image to SMPL-X parameters: track the person's landmarks, then fit the body to them."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from biotuch_body.model import BodyModel
from biotuch_body.seen.figure import figures_of
from biotuch_core.errors import BioTuchError
from biotuch_core.read_ahead import read_ahead
from biotuch_core.records import NS_PER_S, BodyEstimate, Camera, Frame

from biotuch_estimator.fitting.fit import BodyFit
from biotuch_estimator.settings import EstimatorSettings
from biotuch_estimator.tracking.bodies import BodyTracker
from biotuch_estimator.tracking.hands import HandTracker
from biotuch_estimator.tracking.landmarks import Landmarks
from biotuch_estimator.tracking.roster import Roster


@dataclass(frozen=True)
class EstimatorTuning:
    depth_sigma_m: float = 0.06
    """The hands' error along the camera ray, relative to the body: see `benchmarks/estimator.py`."""
    followed_s: float = 0.5
    """After a longer gap than this, or a step back in time, the last pose says nothing about this one."""
    shortest_step_s: float = 0.005
    """Frames that are closer in time are taken to be this far apart."""
    frames_ahead: int = 8
    """How far one stage may get ahead of the next, when they run side by side."""


TUNING = EstimatorTuning()


class _Stage(NamedTuple):
    """An image, and what has been found in it so far."""

    frame: Frame
    camera: Camera
    landmarks: Landmarks | None


class Estimator:
    """Estimates one person's body from a stream of images, each as it comes."""

    def __init__(
        self, model: BodyModel, settings: EstimatorSettings | None = None, roster: Roster | None = None
    ) -> None:
        """A `roster` from an earlier pass over the same images says whom to follow, in place of the settings."""
        self._model_hash = model.hash
        settings = settings or EstimatorSettings()
        self._height_m = settings.height_m
        self.roster = roster or Roster(settings.person)
        """Everybody who has been in view."""
        self._bodies = BodyTracker(self.roster)
        self._hands = HandTracker(settings.idle_period_s)
        self._figures = figures_of(model)
        self._fit = BodyFit(self._figures, self._height_m)
        self._last: BodyEstimate | None = None
        """The last estimate with a body."""
        self._size: tuple[int, int] | None = None

    def step(self, frame: Frame, camera: Camera, deadline_s: float = math.inf) -> BodyEstimate:
        """After `deadline_s`, by `time.perf_counter`, a network that can wait is left to a later image."""
        return self._fitted(self._with_hands(self._with_body(frame, camera, deadline_s), deadline_s))

    def estimates(
        self, images: Iterator[tuple[Frame, Camera]], is_worth_searching: Callable[[Frame], bool] | None = None
    ) -> Iterator[BodyEstimate]:
        """What `step` gives for each image, with its three stages side by side.

        While nobody is being followed, an image is passed over unless it `is_worth_searching`.
        """

        def with_body(frame: Frame, camera: Camera) -> _Stage:
            if is_worth_searching and not (self._bodies.is_following or is_worth_searching(frame)):
                return _Stage(frame, camera, None)
            return self._with_body(frame, camera)

        with_bodies = read_ahead(itertools.starmap(with_body, images), TUNING.frames_ahead)
        return map(self._fitted, read_ahead(map(self._with_hands, with_bodies), TUNING.frames_ahead))

    def _with_body(self, frame: Frame, camera: Camera, deadline_s: float = math.inf) -> _Stage:
        if frame.rgb.shape != (camera.height, camera.width, 3) or not frame.rgb.size:
            raise BioTuchError(
                f"the image's shape is {frame.rgb.shape} but the camera's is {(camera.height, camera.width, 3)}"
                ": calibrate at the size that you record"
            )
        if self._size not in (None, (camera.width, camera.height)):
            self._bodies.reset()
            self.roster.forget_places()
        self._size = (camera.width, camera.height)
        return _Stage(frame, camera, self._bodies.step(frame, deadline_s))

    def _with_hands(self, stage: _Stage, deadline_s: float = math.inf) -> _Stage:
        frame, camera, landmarks = stage
        return _Stage(frame, camera, landmarks and self._hands.step(frame.rgb, landmarks, deadline_s))

    def _fitted(self, stage: _Stage) -> BodyEstimate:
        frame, camera, landmarks = stage
        if landmarks is None:
            return BodyEstimate(frame.stamp_ns, None, camera, body_model=self._model_hash)
        if landmarks.is_new_person:
            self._fit = BodyFit(self._figures, self._height_m)
            self._last = None
        body, keypoints, sightings = self._fit.step(landmarks, camera, self._elapsed_s(frame, camera))
        self._last = BodyEstimate(
            frame.stamp_ns, body, camera, keypoints, TUNING.depth_sigma_m, self._model_hash, sightings=sightings
        )
        return self._last

    def _elapsed_s(self, frame: Frame, camera: Camera) -> float | None:
        """The time since the last body, or None if this frame cannot follow on from it."""
        if self._last is None or self._last.camera != camera:
            return None
        elapsed_s = (frame.stamp_ns - self._last.stamp_ns) / NS_PER_S
        return max(elapsed_s, TUNING.shortest_step_s) if 0 <= elapsed_s <= TUNING.followed_s else None
