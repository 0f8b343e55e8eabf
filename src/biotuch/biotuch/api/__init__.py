"""The functions of the Python API. Each does its slow imports itself, so that `import biotuch` is quick.

`**options` are those of the command of the same name, with `_` for `-`: `--time-unit ms` is `time_unit="ms"`.
"""

from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from biotuch_core.errors import BioTuchError

from biotuch.api.arguments import AnyPath, Option, as_path, as_paths, as_text, file_errors_as_ours

if TYPE_CHECKING:
    from biotuch.api.contacts_found import Detection
    from biotuch.api.refinement import Refinement
    from biotuch.api.study_summary import Summary
    from biotuch.offline.batch import Outcome


@file_errors_as_ours
def refine(
    path: AnyPath,
    /,
    *,
    impedance: AnyPath | None = None,
    contacts: AnyPath | None = None,
    camera: AnyPath | None = None,
    video: AnyPath | None = None,
    labels: AnyPath | None = None,
    progress: bool = False,
    **options: Option,
) -> "Refinement":
    """Close the contacts in a video, a bag, a folder of frames, estimates, or an AMASS-style npz. Writes nothing.

    `impedance` is a signal file, `contacts` a JSON list of frames, `camera` a ROS calibration file, and `video` the
    one that another tool's estimates were made from. Those that are not given are looked for beside `path`.
    `contacts="vision"` guesses the contacts from the video, with no sensor.
    `labels` is a labels file, which overrules the sensor on its frames.
    Common options are `body_model`, `causal` and `camera_offset_s`.
    """
    from biotuch_io.results.labels_file import read_labels

    from biotuch.api.arguments import as_inputs, refine_options
    from biotuch.api.refinement import Refinement
    from biotuch.offline.pipeline import open_take, prepare, refine_prepared
    from biotuch.offline.refine_options import Options

    if isinstance(path, list | tuple):
        raise BioTuchError("refine takes one input: refine_all takes several")
    chosen = Options.checked(refine_options(options))
    (given,) = as_inputs([path], impedance, contacts, camera, video)
    rows = read_labels(as_path(labels)) if labels else []
    take = open_take(given.with_companions(), chosen)
    prepared = prepare(take, shows_progress=progress)
    result = refine_prepared(prepared, rows, shows_progress=progress)
    return Refinement(result, take.model, take.source.frames, estimated=prepared.estimated)


@file_errors_as_ours
def refine_all(
    sources: Iterable[AnyPath],
    output: AnyPath,
    *,
    impedance: AnyPath | None = None,
    contacts: AnyPath | None = None,
    camera: AnyPath | None = None,
    video: AnyPath | None = None,
    labels: AnyPath | None = None,
    force: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    report: bool = True,
    **options: Option,
) -> list["Outcome"]:
    """`refine` each source and save it as `output`/NAME, unless that is already done. This is `biotuch refine`.

    It prints a line for each. A source that fails does not stop the rest, and its outcome says why.
    With `force`, what is done is done again, estimates included. Labels that are kept beside a result still hold.
    """
    from biotuch_io.atomic import sole_writer
    from biotuch_io.results.touch_table import join_touch_tables

    from biotuch.api.arguments import as_inputs, as_labels, refine_options
    from biotuch.offline.batch import run_jobs
    from biotuch.offline.job import plan
    from biotuch.offline.refine_options import Options

    chosen, folder = Options.checked(refine_options(options), runs_here=not scheduler), as_path(output).resolve()
    if jobs < 1:
        raise BioTuchError(f"--jobs must be 1 or more, not {jobs}")
    if folder.is_file():
        raise BioTuchError(f"-o '{folder}' is a file: name a folder")
    inputs = as_inputs(sources, impedance, contacts, camera, video)
    outcomes = run_jobs(plan(inputs, folder, chosen, report, force, as_labels(labels, inputs)), jobs, scheduler)
    if not all(outcome.failed for outcome in outcomes):
        with sole_writer(folder):
            join_touch_tables(folder)
    return outcomes


@file_errors_as_ours
def load(path: AnyPath, *, body_model: AnyPath | None = None) -> "Refinement":
    """A saved result, from its folder or its poses.npz. Give `body_model` only if that file has moved.

    If the labels beside it have changed since it was saved, it is given as they now say. That writes nothing.
    """
    from biotuch_io.results.result import result_path

    from biotuch.api.refinement import Refinement

    return Refinement.saved(result_path(as_path(path)).resolve(), str(body_model or ""))


@file_errors_as_ours
def export(
    results: AnyPath | Iterable[AnyPath],
    to: str,
    output: AnyPath | None = None,
    *,
    source: AnyPath | None = None,
    body_model: AnyPath | None = None,
    **options: Option,
) -> list[Path]:
    """Write saved results, or every one in a study's folder, in another form. Returns the paths written.

    "bedlam" makes one training set of them all, and any other form an export beside each. The options are `blur_faces`,
    and for "bedlam", `every` and `validation`. Give `source` or `body_model` only if that has moved.
    """
    from biotuch.api.exporting import export_results

    written, moved = (as_path(path) if path else None for path in (output, source))
    return export_results(as_paths(results), to, written, moved, str(body_model or ""), as_text(options))


@file_errors_as_ours
def review(output: AnyPath, *, body_model: AnyPath | None = None, **options: Option) -> None:
    """Serve the review page for every result in a folder, until an interrupt. It prints the page's address."""
    from biotuch.settings import ReviewSettings
    from biotuch.study.review.desk import Desk

    settings = ReviewSettings.from_text(as_text(options))
    with closing(Desk(as_path(output), str(body_model or ""))) as desk:
        from biotuch.study.review.serving import ReviewServer

        server = ReviewServer(desk, settings.port)
        print(f"review at {server.url}  (Ctrl-C ends it; each decision is saved at once)", flush=True)
        with suppress(KeyboardInterrupt):
            server.serve()


@file_errors_as_ours
def summary(output: AnyPath, *, body_model: AnyPath | None = None) -> "Summary":
    """Counts, durations and doubts, by participant and category, of every result in a folder. Writes nothing."""
    from biotuch.api.study_summary import Summary

    return Summary(as_path(output), str(body_model or ""))


@file_errors_as_ours
def detect(signal: AnyPath, **options: Option) -> "Detection":
    """The contacts in a recording of impedance. Common options are `fps`, `causal` and `polarity`."""
    from biotuch.api.contacts_found import Detection

    return Detection(as_path(signal), as_text(options))
