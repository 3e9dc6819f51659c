"""The run cache, from which an interrupted benchmark continues."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import xxhash

from arc_explorer.bench.execution import FinishedJob
from arc_explorer.bench.jobs import Job
from arc_explorer.bench.runs import Run
from arc_explorer.files import prepare_directory, write_json
from arc_explorer.runner.inputs import compute_file_digest, compute_variable_digest


class RunCache:
    """A directory with one file per run, named by a digest of the job.

    Runs are saved in its ``unfinished`` subdirectory until their benchmark finishes. One instance
    sees each of the user's source files in one version, the first that it reads.
    """

    def __init__(self, directory: Path) -> None:
        self._directory, self._unfinished_directory = directory, directory / "unfinished"
        prepare_directory(directory)
        prepare_directory(self._unfinished_directory)
        self._get_file_digest = cache(compute_file_digest)

    def load_run(self, job: Job, *, include_finished: bool = False) -> Run | None:
        """Return the saved run, unless it is missing or damaged, or one of its inputs changed."""
        directories = [self._unfinished_directory, *([self._directory] * include_finished)]
        for directory in directories:
            with suppress(FileNotFoundError, KeyError, TypeError, ValueError):
                data = json.loads((directory / _get_file_name(job)).read_bytes())
                run, variables = Run.from_json(data), dict(data["variables"])
                is_stale = self._find_changed_source(run) or any(
                    compute_variable_digest(name) != digest for name, digest in variables.items()
                )
                return None if is_stale else replace(run, agent=job.agent)
        return None

    def save_run(self, finished: FinishedJob) -> Run:
        """Save a new run and return it, or an excluded run if it was played with other code.

        A failed run is not saved, so that it is played again.
        """
        job, run, variables = finished
        if path := self._find_changed_source(run):
            return job.create_excluded_run(
                f"{path} changed during the benchmark, or differs on a worker"
            )
        if not run.error:
            data = run.to_json() | {"variables": dict(variables)}
            write_json(self._unfinished_directory / _get_file_name(job), data)
        return run

    def mark_finished(self, jobs: Iterable[Job]) -> None:
        """Make the runs of ``jobs`` load only with ``include_finished``."""
        for file_name in map(_get_file_name, jobs):
            with suppress(FileNotFoundError):
                (self._unfinished_directory / file_name).replace(self._directory / file_name)

    def _find_changed_source(self, run: Run) -> str | None:
        sources = run.sources.items()
        return next((p for p, digest in sources if self._get_file_digest(p) != digest), None)


def _get_file_name(job: Job) -> str:
    task = job.task
    key = [
        (job.spec.name, job.spec.options, job.game_id, task.seed),
        (task.max_actions, task.time_limit, task.disguise, str(task.recordings_dir)),
        (job.framework_digest, job.game_directory_digest),
    ]
    return f"{xxhash.xxh3_128_hexdigest(json.dumps(key).encode())}.json"
