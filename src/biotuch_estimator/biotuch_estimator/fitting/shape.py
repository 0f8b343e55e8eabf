"""A person's betas and the camera's pitch, from the frames so far.

Each sampled frame gives Gauss-Newton equations in pose and shape. The pose is eliminated (Schur complement), so the
shape explains only what no pose can. The frames' equations are averaged, not summed, because their errors repeat.
The pitch is solved for with the betas, since a camera that looks down and a pair of short legs can look alike.
So is the size of the face, which the betas hardly change. A large face would otherwise draw the head to the camera.

The silhouette's widths (see `build`) add an equation each. Clothes only ever add width, so a width costs nothing while
the model is narrower by no more than ordinary clothes explain. One that is much wider still is soon taken for baggy
clothes. The widths add flesh, and leave the skeleton nearly as the landmarks have it.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from biotuch_body.jit import kernel
from biotuch_body.model.joints import JOINT, ROOT
from biotuch_body.model.kinematics import TRANS, forward
from biotuch_body.seen.figure import BETA_COUNT, Figure, Figures
from biotuch_body.solver.least_squares import Prior, Unknowns, normal_equations
from biotuch_body.solver.terms import loss, residual
from biotuch_core.records import Array
from scipy.linalg import cho_solve

from biotuch_estimator.fitting.build import Width


@dataclass(frozen=True)
class ShapeTuning:
    worth_frames: float = 15.0
    """However many frames there are, they count as this many against the prior that betas are standard normal."""
    largest_beta: float = 2.5
    """No beta is taken to be further than this from what is expected."""
    height_sigma_m: float = 0.002
    """How closely a given height is kept."""
    guessed_height_sigma_m: float = 0.03
    """How closely the mean height is kept if none is given. Odd proportions would otherwise make a giant."""
    pitch_sigma_rad: float = 0.3
    """How far cameras look up or down."""
    largest_pitch_rad: float = 0.9
    face_scale_sigma: float = 0.013
    """How far the face is let differ from the model's. It is kept tight, since the face is the best cue to height."""
    largest_face_change: float = 0.15
    widths_kept: int = 40
    """How many of each section's latest widths are kept. Together they count as one, because their errors repeat."""
    half_trusted_widths: float = 1.0
    """A section with this many widths counts as half of one."""
    too_wide_sigmas: float = 1.5
    """A silhouette that is wider than the clothed model by more than this starts to count as an outlier."""
    too_narrow_sigmas: float = 3.0
    """The same for one that is narrower."""
    skeleton_sigma_m: float = 0.02
    """How far the widths may move each joint of the trunk and limbs."""
    robust_rounds: int = 6
    """How often the widths are weighed anew in one solve."""


TUNING = ShapeTuning()
_COUNT = BETA_COUNT + 2
"""The unknowns: the betas, then the pitch and the face's scale, each in units of its sigma."""
_STEP = 1e-4
"""The step of the finite differences, in betas, radians or metres."""


class Constants(NamedTuple):
    """What is the same in all of a person's frames."""

    figure: Figure
    pitch_rad: float
    face_scale: float
    """What the face in the image is scaled by, to be the size of the model's."""


class ShapeEstimate:
    """The betas and the other constants that best explain the frames added so far."""

    def __init__(self, figures: Figures, height_m: float) -> None:
        self._figures = figures
        self._information = np.zeros((_COUNT, _COUNT))
        self._evidence = np.zeros(_COUNT)
        self._count = 0
        self._widths: dict[int, deque[Array]] = defaultdict(lambda: deque(maxlen=TUNING.widths_kept))
        """Each section's equations, in sigmas: a slope for each unknown, the sum that is wanted, and `clothes_m`."""
        self._expected, self._prior_information = _prior(figures, height_m)
        self._skeleton_information = _skeleton_information(figures)
        self._values = self._expected
        self.constants = self._meaning(self._values)

    @property
    def betas(self) -> Array:
        return self._values[:BETA_COUNT]

    def add(
        self,
        angles: Array,
        free: Unknowns,
        prior: Prior,
        terms_of: Callable[[Constants], Array],
        widths: Sequence[Width] = (),
    ) -> Array:
        """Learn from a frame that `angles` fit. Returns the angles that fit it as well with the new shape."""
        terms = terms_of(self.constants)
        rest_joints = self.constants.figure.rest_joints
        entries = tuple(free.entries.T)
        errors = _errors(angles, rest_joints, terms)
        nudged = [self._meaning(self._values + nudge) for nudge in _STEP * np.eye(_COUNT)]
        nudged_errors = [_errors(angles, other.figure.rest_joints, terms_of(other)) for other in nudged]
        by_shape = (np.array(nudged_errors) - errors) / _STEP
        by_pose = _slopes(angles, rest_joints, free.entries, terms)
        weights = _weights(errors, terms)
        pose_pose, pose_gradient = normal_equations(angles, forward(angles, rest_joints), free, prior, terms)
        pose_shape = (by_pose * weights) @ by_shape.T
        # One column at a time: solving for all at once wakes BLAS's threads, which then spin on the other core.
        factor = np.linalg.cholesky(pose_pose + 1e-6 * np.eye(len(pose_pose))), True
        pose_per_value = -np.column_stack([cho_solve(factor, column) for column in pose_shape.T])
        information = (by_shape * weights) @ by_shape.T + pose_shape.T @ pose_per_value
        gradient = by_shape @ (weights * errors) + pose_gradient @ pose_per_value
        self._keep(widths, pose_per_value[free.columns[TRANS, 2]] / (angles[TRANS, 2] + rest_joints[ROOT, 2]))
        before = self._values
        self._average(information, gradient)
        angles = angles.copy()
        angles[entries] = np.clip(angles[entries] + pose_per_value @ (self._values - before), free.low, free.high)
        return angles

    def _keep(self, widths: Sequence[Width], growth_per_value: Array) -> None:
        """Store the widths' equations. A larger person is further away, which makes what was seen wider too."""
        for width in widths:
            slopes = _padded(width.per_beta_m) - width.seen_m * growth_per_value
            wanted = slopes @ self._values + width.seen_m - width.modelled_m
            self._widths[width.section].append(
                np.append(slopes, [wanted, width.stretch.clothes_m]) / width.stretch.sigma_m
            )

    def _with_widths(self, information: Array, evidence: Array) -> Array:
        """The solution of these equations and the widths', by iteratively reweighted least squares."""
        sections = list(self._widths.values())
        rows = np.reshape([row for rows in sections for row in rows], (-1, _COUNT + 2))
        slopes, (wanted, most_clothes) = rows[:, :_COUNT], rows[:, _COUNT:].T
        shares = np.array([1 / (len(rows) + TUNING.half_trusted_widths) for rows in sections for _ in rows])
        from_landmarks = np.linalg.solve(information, evidence)
        information = information + self._skeleton_information
        evidence = information @ from_landmarks
        values = self._values
        for _ in range(TUNING.robust_rounds):
            clothes = np.clip(wanted - slopes @ values, 0, most_clothes)
            excess = wanted - slopes @ values - clothes
            robust = np.where(excess > 0, TUNING.too_wide_sigmas, TUNING.too_narrow_sigmas)
            weighted = slopes.T * shares * (excess != 0) / (1 + (excess / robust) ** 2)
            values = np.linalg.solve(information + weighted @ slopes, evidence + weighted @ (wanted - clothes))
        return values

    def _average(self, information: Array, gradient: Array) -> None:
        """Add one frame's equations to the others, and solve again."""
        self._information += information
        self._evidence += information @ self._values - gradient
        self._count += 1
        share = TUNING.worth_frames / self._count
        values = self._with_widths(
            share * self._information + self._prior_information,
            share * self._evidence + self._prior_information @ self._expected,
        )
        largest_pitch = TUNING.largest_pitch_rad / TUNING.pitch_sigma_rad
        largest_face = TUNING.largest_face_change / TUNING.face_scale_sigma
        largest = np.array([*[TUNING.largest_beta] * BETA_COUNT, largest_pitch, largest_face])
        self._values = np.clip(values, self._expected - largest, self._expected + largest)
        self.constants = self._meaning(self._values)

    def _meaning(self, values: Array) -> Constants:
        pitch, face = values[BETA_COUNT:].tolist()
        figure = self._figures.of(values[:BETA_COUNT])
        return Constants(figure, pitch * TUNING.pitch_sigma_rad, 1 + face * TUNING.face_scale_sigma)


def _padded(per_beta: Array) -> Array:
    """A slope for each unknown, of something that only the betas change."""
    return np.pad(per_beta, (0, _COUNT - BETA_COUNT))


def _prior(figures: Figures, height_m: float) -> tuple[Array, Array]:
    """The mean and the information of the unknowns before any frame: standard normal, but for the height."""
    sigma_m = TUNING.height_sigma_m if height_m else TUNING.guessed_height_sigma_m
    excess_m = height_m - figures.mean_height_m if height_m else 0.0
    taller = _padded(figures.height_per_beta_m)
    return taller * excess_m / (taller @ taller), np.eye(_COUNT) + np.outer(taller, taller) / sigma_m**2


def _skeleton_information(figures: Figures) -> Array:
    """The information that holds the joints of the trunk and limbs where they are, measured from the pelvis."""
    joints = np.array([figures.of(unit[:BETA_COUNT]).rest_joints[: JOINT["jaw"]] for unit in np.eye(_COUNT)])
    moves = joints - figures.of(np.zeros(BETA_COUNT)).rest_joints[: JOINT["jaw"]]
    slopes = (moves - moves[:, ROOT, None]).reshape(_COUNT, -1) / TUNING.skeleton_sigma_m
    return np.asarray(slopes @ slopes.T)


@kernel
def _errors(angles: Array, rest_joints: Array, terms: Array) -> Array:
    chain = forward(angles, rest_joints)
    errors = np.empty(len(terms))
    for index in range(len(terms)):
        errors[index] = residual(terms, index, chain)[0]
    return errors


@kernel
def _weights(errors: Array, terms: Array) -> Array:
    weights = np.empty(len(terms))
    for index in range(len(terms)):
        weights[index] = loss(errors[index], terms[index].robust)[1]
    return weights


@kernel
def _slopes(angles: Array, rest_joints: Array, entries: Array, terms: Array) -> Array:
    """(unknowns, terms): the slope of each residual with each unknown, by forward differences."""
    errors = _errors(angles, rest_joints, terms)
    slopes = np.empty((len(entries), len(terms)))
    for column in range(len(entries)):
        nudged = angles.copy()
        nudged[entries[column, 0], entries[column, 1]] += _STEP
        moved = _errors(nudged, rest_joints, terms)
        for index in range(len(terms)):
            slopes[column, index] = (moved[index] - errors[index]) / _STEP
    return slopes
