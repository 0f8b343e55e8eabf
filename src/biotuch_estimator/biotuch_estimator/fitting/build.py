"""How wide the person is: the silhouette's widths across the trunk and limbs, beside the body model's.

A width is measured along a line in the image that crosses a bone squarely, and only if no other part of the body
comes near either end. It is about linear in the betas, so each gives `ShapeEstimate` one equation.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.joints import JOINT
from biotuch_body.projection import project
from biotuch_body.seen.figure import BETA_COUNT
from biotuch_core.records import HANDS, Array, Camera

from biotuch_estimator.tracking.landmarks import Silhouette


class Stretch(NamedTuple):
    """A bone across which widths are measured."""

    start: str
    end: str
    shares: tuple[float, ...]
    """Where, from 0 at its start to 1 at its end."""
    owners: tuple[str, ...]
    """The joints whose skin is measured there. Any other skin is in the way."""
    clothes_m: float
    """Ordinary clothes add anything from nothing to this much to the width."""
    sigma_m: float
    """The error of a width beyond that."""


_TRUNK = ("pelvis", "spine1", "spine2", "spine3", "left_hip", "right_hip")
_STRETCHES = (
    Stretch("pelvis", "spine3", (-0.15, 0.05, 0.25, 0.45, 0.65), _TRUNK, 0.025, 0.008),
    Stretch("{}_shoulder", "{}_elbow", (0.55, 0.8), ("{}_shoulder", "{}_elbow"), 0.02, 0.006),
    Stretch("{}_elbow", "{}_wrist", (0.3, 0.6), ("{}_shoulder", "{}_elbow"), 0.006, 0.005),
    Stretch("{}_hip", "{}_knee", (0.6, 0.8), ("{}_hip", "{}_knee"), 0.025, 0.008),
    Stretch("{}_knee", "{}_ankle", (0.3,), ("{}_hip", "{}_knee"), 0.025, 0.008),
)


@dataclass(frozen=True)
class BuildTuning:
    ring_m: float = 0.015
    """The skin this near a section, along its bone, gives the model's width."""
    least_across_view: float = 0.7
    """A bone is not measured if less than this share of its length lies across the view."""
    search_m: float = 0.08
    """How far beyond the model's edge the silhouette's is sought."""
    farthest_edge_m: float = 0.5
    """No edge is this far from its bone. One that seems so comes of a failed fit."""
    step_m: float = 0.002
    """The spacing of the points at which the silhouette is read."""
    clear_inside_m: float = 0.015
    """No other part may be this near an edge on its inner side."""
    clear_outside_m: float = 0.025
    """Nor this near on its outer side."""
    clear_along_m: float = 0.03
    """That holds for this far along the bone, each way."""
    sample_m: float = 0.025
    """The other parts' skin is sampled about this finely."""


TUNING = BuildTuning()


class Width(NamedTuple):
    """One measurement."""

    section: int
    seen_m: float
    """The silhouette's width, at the depth where the model has that section."""
    modelled_m: float
    per_beta_m: Array
    """(BETA_COUNT,): how each beta changes `modelled_m`."""
    stretch: Stretch


class _Section(NamedTuple):
    """One place on a stretch, on one model."""

    stretch: Stretch
    bone: tuple[int, int]
    ring: Array
    """(R,) the vertices round it, by their place among those that are posed."""
    ring_directions: Array
    """(R, 3, BETA_COUNT): how the betas move them in the T-pose."""
    others: Array
    """Likewise, those that can be in the way."""


def measured_widths(model: BodyModel, angles: Array, betas: Array, camera: Camera, seen: Silhouette) -> list[Width]:
    """The widths that this frame shows clearly. `angles` and `betas` are its fitted body."""
    body = model.body_of(angles, betas)
    posed, sections = _sections(model)
    chain, vertices = model.chain(body), model.vertices(body, posed)
    if not chain.joints[:, 2].min() > 0:
        return []
    pixels, joints_px = project(camera, vertices), project(camera, chain.joints)
    widths = []
    for number, section in enumerate(sections):
        start, end = section.bone
        metres_per_px = vertices[section.ring, 2].mean() / camera.fx
        bone_m = (joints_px[end] - joints_px[start]) * metres_per_px
        if np.linalg.norm(bone_m) < TUNING.least_across_view * np.linalg.norm(chain.joints[end] - chain.joints[start]):
            continue
        along = bone_m / np.linalg.norm(bone_m)
        across = np.array([-along[1], along[0]])
        centre_px = pixels[section.ring].mean(0)
        across_m, along_m = ((pixels - centre_px) @ axis * metres_per_px for axis in (across, along))
        ends = [across_m[section.ring].argmax(), across_m[section.ring].argmin()]
        modelled_m = np.abs(across_m[section.ring[ends]])
        in_the_way_m = across_m[section.others[np.abs(along_m[section.others]) < TUNING.clear_along_m]]
        seen_m = sum(
            _edge_m(seen, centre_px, sign * across / metres_per_px, edge_m, sign * in_the_way_m)
            for sign, edge_m in zip((1, -1), modelled_m, strict=True)
        )
        if np.isfinite(seen_m):
            across_at_rest = across @ chain.glob_rotmats[start, :2]
            per_beta_m = across_at_rest @ (section.ring_directions[ends[0]] - section.ring_directions[ends[1]])
            widths.append(Width(number, seen_m, modelled_m.sum(), per_beta_m, section.stretch))
    return widths


def _edge_m(seen: Silhouette, centre_px: Array, px_per_m: Array, modelled_m: float, others_m: Array) -> float:
    """How far out from the centre the silhouette ends. It is NaN if that is unseen, or another part is near there."""
    if not modelled_m < TUNING.farthest_edge_m:
        return np.nan
    steps_m = np.arange(0, modelled_m + TUNING.search_m, TUNING.step_m)
    logits = seen.logits_at(centre_px + np.outer(steps_m, px_per_m))
    outside = int(np.argmin(logits > 0))
    if outside == 0:
        return np.nan
    inner, outer = logits[outside - 1 : outside + 1]
    edge_m = steps_m[outside - 1] + TUNING.step_m * inner / (inner - outer)
    nearest_m = min(edge_m, modelled_m) - TUNING.clear_inside_m
    farthest_m = max(edge_m, modelled_m) + TUNING.clear_outside_m
    return np.nan if ((others_m > nearest_m) & (others_m < farthest_m)).any() else float(edge_m)


@lru_cache(maxsize=2)
def _sections(model: BodyModel) -> tuple[Array, list[_Section]]:
    """The vertices that need posing, and the sections."""
    _, samples = np.unique(np.floor(model.template / TUNING.sample_m), axis=0, return_index=True)
    directions = np.stack([model.shape(unit).vertices - model.template for unit in np.eye(BETA_COUNT)], axis=-1)
    sections = []
    for stretch in _STRETCHES:
        for side in HANDS if "{}" in stretch.start else [""]:
            start, end = JOINT[stretch.start.format(side)], JOINT[stretch.end.format(side)]
            is_own = np.isin(model.owners, [JOINT[name.format(side)] for name in stretch.owners])
            bone = model.joint_template[end] - model.joint_template[start]
            length_m = np.linalg.norm(bone)
            along_m = (model.template - model.joint_template[start]) @ bone / length_m
            for share in stretch.shares:
                ring = np.flatnonzero(is_own & (np.abs(along_m - share * length_m) < TUNING.ring_m))
                if len(ring):
                    sections.append(_Section(stretch, (start, end), ring, directions[ring], samples[~is_own[samples]]))
    posed = np.unique(np.concatenate([samples, *(section.ring for section in sections)]))
    return posed, [
        section._replace(ring=posed.searchsorted(section.ring), others=posed.searchsorted(section.others))
        for section in sections
    ]
