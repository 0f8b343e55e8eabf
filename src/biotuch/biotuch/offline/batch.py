"""Run jobs here, in worker processes or on a Dask cluster. One that fails does not stop the rest."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from typing import NamedTuple

from biotuch_core.errors import BioTuchError, log, one_line
from tqdm import tqdm

from biotuch.fault_log import logged_fault
from biotuch.offline.guided.shared_shape import Vote, agreed_shapes
from biotuch.offline.job import Job, run_job


class Outcome(NamedTuple):
    """What became of one input. Its result is in `job.folder`."""

    job: Job
    failed: bool
    lines: list[str]
    """Any warnings, then the summary or the error."""
    vote: Vote | None = None
    """Instead of those, if the input still waits for its participant's shape."""


def run_jobs(jobs: Sequence[Job], workers: int, scheduler: str | None) -> list[Outcome]:
    """The outcomes, which are also printed as they come.

    Participants' takes are run twice: to estimate them all, and then to refine each on its participant's one shape.
    """
    outcomes = _run_once(jobs, workers, scheduler, has_names=len(jobs) > 1)
    votes = {outcome.job.folder: outcome.vote for outcome in outcomes if outcome.vote}
    if not votes:
        return outcomes
    waiting = [job for job in jobs if job.folder in votes]
    shapes = agreed_shapes([votes[job.folder] for job in waiting], jobs[0].folder.parent, redone=votes)
    shaped = [replace(job, force=False, betas=shapes[votes[job.folder].wearer]) for job in waiting]
    finished = [outcome for outcome in outcomes if not outcome.vote]
    return finished + _run_once(shaped, workers, scheduler, has_names=len(jobs) > 1)


def _run_once(jobs: Sequence[Job], workers: int, scheduler: str | None, has_names: bool) -> list[Outcome]:
    coming: Iterator[Outcome] = map(attempt, jobs)
    if scheduler:
        coming = _on_cluster(jobs, scheduler)
    elif min(workers, len(jobs)) > 1:
        coming = _in_processes(jobs, workers)
    outcomes = []
    for outcome in tqdm(coming, total=len(jobs), unit=" inputs", disable=len(jobs) == 1 or None):
        outcomes.append(outcome)
        name = f"{outcome.job.folder.name}: " if has_names else ""
        for problem in outcome.lines if outcome.failed else outcome.lines[:-1]:
            tqdm.write(f"biotuch: {name}{problem}", sys.stderr)
        if not (outcome.failed or outcome.vote):
            tqdm.write(f"{outcome.job.folder}: {outcome.lines[-1]}")
    return outcomes


def attempt(job: Job) -> Outcome:
    """Run one job, and catch its warnings and any error."""
    lines: list[str] = []

    def collect(record: logging.LogRecord) -> bool:
        lines.append(record.getMessage())
        return False

    log.addFilter(collect)
    try:
        ending = run_job(job)
        if isinstance(ending, Vote):
            return Outcome(job, False, [], ending)
        return Outcome(job, False, [*dict.fromkeys(lines), ending])
    except (BioTuchError, OSError) as error:
        return Outcome(job, True, [one_line(error)])
    except Exception as error:
        return Outcome(job, True, [f"'{job.given.path}' met {logged_fault(error)}"])
    finally:
        log.removeFilter(collect)


def _in_processes(jobs: Sequence[Job], workers: int) -> Iterator[Outcome]:
    """A worker that is killed takes the pool with it, so what is left is then tried one job at a time."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    left = {job.folder: job for job in jobs}
    callers_children = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        for outcome in _completed(pool, jobs):
            del left[outcome.job.folder]
            yield outcome
        pool.shutdown()  # A worker that is terminated leaves its semaphores behind.
    except BrokenProcessPool:
        for job in left.values():
            if len(jobs) == 1:
                yield Outcome(job, True, ["its process was killed: is there enough memory?"])
            else:
                yield from _in_processes([job], 1)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for worker in set(multiprocessing.active_children()) - callers_children:
            worker.terminate()


def _follow_parent() -> None:
    """Runs in each worker: Ctrl-C is the parent's to handle, and if the parent is killed the worker goes too."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


def _on_cluster(jobs: Sequence[Job], scheduler: str) -> Iterator[Outcome]:
    try:
        from distributed import Client
    except ImportError:
        raise BioTuchError("--scheduler needs Dask: install BioTUCH with its 'cluster' extra") from None
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise BioTuchError(f"no Dask scheduler answers at '{scheduler}' ({error})") from None
    with client:
        yield from _completed(client.get_executor(pure=False), jobs)


def _completed(executor: Executor, jobs: Sequence[Job]) -> Iterator[Outcome]:
    futures = {executor.submit(attempt, job): job for job in jobs}
    for future in as_completed(futures):
        error = future.exception()
        if isinstance(error, BrokenProcessPool):
            raise error
        yield future.result() if error is None else Outcome(futures[future], True, [f"its worker failed: {error!r}"])
