"""How far bodies are from the truth: the metrics of the paper's Table 2, and some that it lacks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.joints import ARMS, WRISTS
from biotuch_body.surface.closing import hand_gap
from biotuch_body.surface.patches import Surface
from biotuch_body.surface.regions import TRUNK
from biotuch_body.surface.thresholds import BURIED_M, TOUCHING_M
from biotuch_core.records import Array, Body, Contact

Values = Iterator[tuple[str, float]]
METRICS = (
    *("pa_v2v_mm", "shoulder_mm", "elbow_mm", "wrist_mm", "detection_pct", "v_distance_mm"),
    *("clean_pct", "right_place_pct", "penetration_mm", "free_v2v_mm", "jitter_mm"),
)
"""`docs/offline.md` defines them."""
_RIGHT_PLACE_M = 0.06
"""A touch within this distance of the true spot is in the right place."""


class Ruler:
    """Measures bodies of one model against their truth."""

    def __init__(self, model: BodyModel) -> None:
        self._model, self._surface = model, Surface(model)

    def true_pairs(self, truth: Body) -> Array:
        """(2, 2): for each hand that touches, its vertex and the touched one, and else -1."""
        gaps = (
            hand_gap(self._surface, self._model.angles_of(truth), self._model.shape(truth.betas), hand)
            for hand in range(len(ARMS))
        )
        return np.array(
            [(gap.hand_vertex, gap.body_vertex) if gap and gap.distance_m <= TOUCHING_M else (-1, -1) for gap in gaps]
        )

    def wrist_errors_m(self, truth: Body, body: Body) -> Array:
        return np.asarray(
            self._model.chain(body).joints[WRISTS] - self._model.chain(truth).joints[WRISTS] - body.trans + truth.trans
        )

    def measure(self, truth: Body, body: Body, pairs: Array) -> Values:
        """One frame's values, once for each hand that truly touches. With no `pairs`, it is a frame without contact."""
        model, parts = self._model, self._surface.mesh.parts
        true_vertices, vertices = model.vertices(truth), model.vertices(body)
        turn, shift = procrustes(vertices, true_vertices)
        errors_mm = 1000 * np.linalg.norm(vertices @ turn + shift - true_vertices, axis=1)
        joint_errors_mm = 1000 * np.linalg.norm(
            model.chain(body).joints @ turn + shift - model.chain(truth).joints, axis=1
        )
        if (pairs < 0).all():
            yield "free_v2v_mm", errors_mm[parts != TRUNK].mean()
        for hand, (on_hand, on_body) in enumerate(pairs.tolist()):
            if on_hand < 0:
                continue
            yield "pa_v2v_mm", errors_mm[parts == hand if parts[on_body] == TRUNK else parts != TRUNK].mean()
            yield from zip(("shoulder_mm", "elbow_mm", "wrist_mm"), joint_errors_mm[ARMS[hand]], strict=True)
            yield "v_distance_mm", 1000 * float(np.linalg.norm(vertices[on_hand] - vertices[on_body]))
            gap = hand_gap(self._surface, self._model.angles_of(body), model.shape(body.betas), hand)
            gap_m, touched = (gap.distance_m, gap.body_vertex) if gap else (np.inf, on_body)
            is_clean = BURIED_M <= gap_m <= TOUCHING_M
            is_near = np.linalg.norm(true_vertices[touched] - true_vertices[on_body]) < _RIGHT_PLACE_M
            yield "detection_pct", 100.0 * (gap_m <= TOUCHING_M)
            yield "clean_pct", 100.0 * is_clean
            yield "right_place_pct", 100.0 * bool(is_clean and is_near)
            yield "penetration_mm", 1000 * max(-gap_m, 0.0)


def means(values: Iterable[tuple[str, float]]) -> dict[str, float]:
    found = defaultdict(list)
    for name, value in values:
        found[name].append(value)
    return {name: float(np.mean(found[name])) for name in METRICS if name in found}


def detector_rates(true: Array, found: Array) -> dict[str, float]:
    """From `Contact` values by frame. UNKNOWN is neither a hit nor a correct rejection."""
    rates = {}
    for name, state in (("sensitivity", Contact.CONTACT), ("specificity", Contact.FREE)):
        if (true == state).any():
            rates[name] = float((found[true == state] == state).mean())
    for name, of, by in (("missed_events", true, found), ("false_events", found, true)):
        events = np.flatnonzero(np.diff(np.r_[False, of == Contact.CONTACT, False])).reshape(-1, 2)
        rates[name] = sum(not (by[start:stop] == Contact.CONTACT).any() for start, stop in events)
    return rates


def procrustes(source: Array, target: Array) -> tuple[Array, Array]:
    """The scaled rotation and the shift for which `source @ turn + shift` is nearest to `target`."""
    centred = source - source.mean(0)
    left, singular, right = np.linalg.svd(centred.T @ target)
    signs = np.array([1, 1, np.linalg.det(left @ right)])
    turn = (left * signs) @ right * (singular @ signs) / (centred**2).sum()
    return turn, target.mean(0) - source.mean(0) @ turn
