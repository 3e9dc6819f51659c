"""Plays benchmark jobs on a Dask cluster, through the same process runner as on one machine.

Each Dask thread passes its jobs to a ``job_server`` subprocess. A Dask worker cannot use the runner
directly, because it is a daemon process and may have imported older code.
"""

import os
import pickle
import subprocess
import sys
import uuid
from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Event, get_ident
from typing import Any

from arc_explorer.bench import job_server
from arc_explorer.bench.execution import FinishedJob
from arc_explorer.bench.jobs import Job
from arc_explorer.bench.runs import Run
from arc_explorer.runner.processes import get_interpreter_variables
from game import GameError

_CONNECT_TIMEOUT_SECONDS = 10
_WORKER_TIMEOUT_SECONDS = 120
_POLL_SECONDS = 0.05

_servers: dict[int, tuple[str, subprocess.Popen[bytes]]] = {}
"""By Dask thread: the id of the latest benchmark, and its job server."""


def run_jobs_on_cluster(jobs: Sequence[Job], address: str, stop: Event) -> Generator[FinishedJob]:
    """Yield the jobs as they finish. Setting ``stop`` or closing the generator cancels the rest.

    Every machine needs this package, and the games and the user's agents at the same paths.
    """
    try:
        import distributed
        from distributed.comm.addressing import resolve_address
    except ImportError:
        raise GameError("--cluster needs Dask: install arc-explorer with its dask extra") from None
    try:
        resolve_address(address)  # a Client with a malformed address cannot be closed
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise GameError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        for _ in range(_WORKER_TIMEOUT_SECONDS):
            if client.nthreads() or stop.wait(1):
                break
        else:
            raise GameError(f"no worker joined {address} in {_WORKER_TIMEOUT_SECONDS} s")
        context = uuid.uuid4().hex, str(Path.cwd())
        job_by_future = {
            client.submit(_run_job, pickle.dumps(job), *context, pure=False): job for job in jobs
        }
        completed = distributed.as_completed(job_by_future, loop=client.loop)
        while job_by_future and not stop.wait(_POLL_SECONDS):
            for future in completed.next_batch(block=False):
                job = job_by_future.pop(future)
                try:
                    run = Run.from_json(future.result())
                except Exception as error:
                    cause = f"{type(error).__name__}: {error}"
                    run = job.create_excluded_run(f"the cluster lost the run: {cause}")
                yield FinishedJob(job, run, {})


def _run_job(pickled_job: bytes, benchmark_id: str, working_directory: str) -> Any:
    """Return the JSON data of the job's run. Runs on a Dask worker's thread."""
    server_benchmark_id, server = _servers.pop(get_ident(), ("", None))
    if server is None or server_benchmark_id != benchmark_id:
        if server:
            server.communicate()
        server = subprocess.Popen(
            [sys.executable, "-m", job_server.__name__, working_directory, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=get_interpreter_variables(),
        )
    assert server.stdin and server.stdout
    with suppress(BrokenPipeError, EOFError):
        server.stdin.write(pickled_job)
        server.stdin.flush()
        run_data = pickle.load(server.stdout)
        _servers[get_ident()] = benchmark_id, server
        return run_data
    server.communicate()
    raise GameError(f"the job server exited with status {server.returncode}")
