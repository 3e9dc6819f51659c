"""Plays benchmark jobs on this machine."""

import math
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from threading import Event
from typing import NamedTuple

from arc_explorer.bench.jobs import Job
from arc_explorer.bench.runs import Run
from arc_explorer.results import Stop
from arc_explorer.runner.pool import PoolConfig, ProcessPool


class FinishedJob(NamedTuple):
    """``variables`` has the digests of the environment variables that the run read."""

    job: Job
    run: Run
    variables: Mapping[str, str]


class LongestJobFirst:
    """Orders jobs so that no core is idle at the end while another plays a long one.

    Unmeasured pairs of agent and game come first, then those that took longest on another seed.
    """

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._keys = [(job.agent, job.game_id) for job in jobs]
        self._seconds: dict[tuple[str, str], float] = {}

    def select_job(self, indices: Iterable[int]) -> int:
        return max(indices, key=lambda index: self._seconds.get(self._keys[index], math.inf))

    def record_duration(self, index: int, seconds: float) -> None:
        self._seconds[self._keys[index]] = seconds


def run_jobs(jobs: Sequence[Job], worker_count: int, stop: Event) -> Generator[FinishedJob]:
    """Yield the jobs as they finish, except those that ``stop`` interrupts."""
    order = LongestJobFirst(jobs)
    pool = ProcessPool(
        [job.task for job in jobs],
        PoolConfig(worker_count),
        stop=stop,
        select_task=order.select_job,
    )
    with closing(pool.run()) as reports:
        for index, report in reports:
            order.record_duration(index, report.wall_seconds)
            if report.result.stopped not in (Stop.INTERRUPTED, Stop.NOT_STARTED):
                yield FinishedJob(jobs[index], jobs[index].create_run(report), report.variables)
