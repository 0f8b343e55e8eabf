"""A result against ground truth, by gesture category, before and after refinement."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_core.errors import BioTuchError, existing_file
from biotuch_core.records import Array, Contact
from biotuch_io.bags.bag import Bag, is_bag
from biotuch_io.figures import save_figure
from biotuch_io.results.result import Result, check_model, load_result, read_keys
from matplotlib.figure import Figure

from biotuch.evaluation.metrics import Ruler, detector_rates, means
from biotuch.evaluation.simulated_truth import write_simulated_truth

STAGES = ("before", "after")
_FREE_STRIDE = 5
"""Frames without contact are many and alike, so only one in this many is measured."""
_NO_PAIRS = np.full((2, 2), -1)
Table = dict[str, dict[str, dict[str, float]]]


@dataclass
class Evaluation:
    table: Table = field(default_factory=dict)
    """By category, then "before", "after" or "detector", then metric."""
    points: dict[str, list[tuple[float, ...]]] = field(default_factory=lambda: defaultdict(list))
    """By category, each contact frame's PA-V2V before and after."""


class _Matched(NamedTuple):
    """The truth, and the moments that it shares with a result."""

    truth: Result
    rows: Array
    """Of the result."""
    true_rows: Array
    categories: Array
    """For each of those moments."""
    pairs: Array | None
    """For each of the truth's rows, if it gives them: each hand's touching vertex and the touched one."""


def evaluate(result: Result, model: BodyModel, truth: Path) -> Evaluation:
    """`truth` is a truth.npz, a folder that holds one, or a bag of the simulator."""
    if not is_bag(truth):
        file = existing_file(truth / "truth.npz" if truth.is_dir() else truth, "truth")
        return _compare(result, model, _matched(result, model, file))
    with tempfile.NamedTemporaryFile(suffix=".npz") as made:
        write_simulated_truth(Path(made.name), Bag(truth), result, model)
        return _compare(result, model, _matched(result, model, Path(made.name)))


def _compare(result: Result, model: BodyModel, matched: _Matched) -> Evaluation:
    truth, rows, true_rows, categories, _ = matched
    evaluation = Evaluation()
    values: dict[tuple[str, str], list[tuple[str, float]]] = defaultdict(list)
    for category, by_stage in _measurements(result, Ruler(model), matched):
        for stage, found in zip(STAGES, by_stage, strict=True):
            for group in {category, "all"}:
                values[group, stage] += found
        if "pa_v2v_mm" in dict(by_stage[0]):
            evaluation.points[category].append(tuple(means(found)["pa_v2v_mm"] for found in by_stage))
    for group in (*sorted(set(categories.tolist()) - {"all"}), "all"):
        within = (categories == group) | (group == "all")
        rates = detector_rates(truth.contact[true_rows[within]], result.contact[rows[within]])
        evaluation.table[group] = {stage: means(values[group, stage]) for stage in STAGES} | {"detector": rates}
    return evaluation


def _measurements(
    result: Result, ruler: Ruler, matched: _Matched
) -> Iterator[tuple[str, list[list[tuple[str, float]]]]]:
    """For each moment with a body: its category, and the named values before and after refinement."""
    truth, rows, true_rows, categories, _ = matched
    last_row, last_wrists = None, list[Array]()
    for row, true_row, category in zip(rows.tolist(), true_rows.tolist(), categories.tolist(), strict=True):
        if not (result.has_body[row] and truth.has_body[true_row]):
            continue
        true_body, bodies = truth.body(true_row), (result.estimate(row), result.body(row))
        if truth.contact[true_row] == Contact.CONTACT:
            pairs = ruler.true_pairs(true_body) if matched.pairs is None else matched.pairs[true_row]
            is_measured = bool((pairs >= 0).any())
        else:
            pairs, is_measured = _NO_PAIRS, row % _FREE_STRIDE == 0
        by_stage = [list(ruler.measure(true_body, body, pairs)) if is_measured else [] for body in bodies]
        wrists = [ruler.wrist_errors_m(true_body, body) for body in bodies]
        if last_row == row - 1:
            for found, now, before in zip(by_stage, wrists, last_wrists, strict=True):
                found.append(("jitter_mm", 1000 * np.linalg.norm(now - before, axis=1).mean()))
        last_row, last_wrists = row, wrists
        yield category, by_stage


def _matched(result: Result, model: BodyModel, path: Path) -> _Matched:
    truth, extras = load_result(path), read_keys(path, ("category", "pairs"))
    check_model(path, truth.body_model, truth.body_model_hash, model)
    count = len(truth.time_s)
    nearest = np.rint(np.interp(result.time_s, truth.time_s, np.arange(count))).astype(int)
    rows = np.flatnonzero(np.abs(truth.time_s[nearest] - result.time_s) <= 0.51 / truth.fps)
    if not len(rows):
        raise BioTuchError(f"'{path}' and the result do not overlap in time: check that they belong together")
    categories, pairs = np.asarray(extras.get("category", "all"), str), extras.get("pairs")
    pairs_fit = pairs is None or (
        np.shape(pairs) == (count, 2, 2) and -1 <= pairs.min() <= pairs.max() < len(model.template)
    )
    if categories.shape not in ((), (count,)) or not pairs_fit:
        raise BioTuchError(
            f"'{path}' must have a category for each frame, and pairs of vertices shaped ({count}, 2, 2)"
        )
    categories = np.broadcast_to(categories, count)[nearest[rows]]
    return _Matched(truth, rows, nearest[rows], categories, None if pairs is None else pairs.astype(int))


def save_plot(path: Path, evaluation: Evaluation) -> None:
    """After Figure 5 of the paper: points below the diagonal were improved."""
    figure = Figure(figsize=(6, 6), dpi=130, layout="constrained")
    axes = figure.add_subplot()
    for category, points in sorted(evaluation.points.items()):
        axes.plot(*np.transpose(points), ".", markersize=5, alpha=0.6, label=category.replace("$", r"\$"))
    before, after = np.reshape([point for points in evaluation.points.values() for point in points], (-1, 2)).T
    reach = 1.05 * max(before.max(initial=10), after.max(initial=10))
    axes.plot([0, reach], [0, reach], "k--", linewidth=1, label="no change")
    if len(np.unique(before)) > 2:
        curve = np.poly1d(np.polyfit(before, after, 2))
        explained = 1 - (after - curve(before)).var() / max(after.var(), 1e-12)
        axes.plot(np.sort(before), curve(np.sort(before)), color="#23395b", label=f"fit, R² = {explained:.2f}")
    axes.set(xlabel="PA-V2V before (mm)", ylabel="PA-V2V after (mm)", xlim=(0, reach), ylim=(0, reach), aspect="equal")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper left")
    save_figure(path, figure)
