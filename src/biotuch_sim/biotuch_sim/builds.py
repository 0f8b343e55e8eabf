"""Betas for a person of a given height and weight, on any body model."""

from dataclasses import dataclass

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_core.records import Array

from biotuch_sim.script import Span
from biotuch_sim.settings import SimSettings


@dataclass(frozen=True)
class BuildTuning:
    beta_count: int = 10
    """How many shape coefficients are drawn."""
    beta_sigma: float = 0.6
    """The standard deviation of each."""
    largest_beta: float = 1.5
    """They are clipped to this size, before the height and the weight are set."""
    varied_stature_m: Span = (1.52, 1.92)
    varied_bmi: Span = (18.0, 32.0)
    density_kg_m3: float = 1000.0
    """A person is about as dense as water."""
    newton_steps: int = 3
    """Height is linear in the betas, and weight nearly so."""


TUNING = BuildTuning()


def drawn_betas(model: BodyModel, settings: SimSettings, random: np.random.Generator) -> Array:
    """Random betas, changed as little as possible to give the build that the settings ask for."""
    count = min(TUNING.beta_count, model.beta_count)
    betas = np.clip(random.normal(0, TUNING.beta_sigma, count), -TUNING.largest_beta, TUNING.largest_beta)
    wanted = np.array([settings.stature_m, settings.bmi])
    if settings.build == "varied":
        builds = np.random.default_rng([settings.seed, *b"build"])
        drawn = builds.uniform(*np.transpose([TUNING.varied_stature_m, TUNING.varied_bmi]))
        wanted = np.where(wanted > 0, wanted, drawn)
    if not wanted.any():
        return betas
    wanted = np.where(wanted > 0, wanted, stature_and_bmi(model, betas))
    for _ in range(TUNING.newton_steps):
        now = stature_and_bmi(model, betas)
        slopes = np.array([stature_and_bmi(model, betas + unit) - now for unit in np.eye(count)]).T
        betas = betas + np.linalg.lstsq(slopes, wanted - now, rcond=None)[0]
    return betas


def stature_and_bmi(model: BodyModel, betas: Array) -> Array:
    """(2,): the height in metres, and the body mass index in kg/m^2, from the volume that the skin encloses."""
    vertices = model.shape(betas).vertices.astype(float)
    first, second, third = vertices[model.faces.T]
    volume_m3 = (np.cross(first, second) * third).sum() / 6
    stature_m = np.ptp(vertices[:, 1])
    return np.array([stature_m, TUNING.density_kg_m3 * volume_m3 / stature_m**2])
