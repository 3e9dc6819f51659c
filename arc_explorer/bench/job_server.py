"""A Dask worker's subprocess: answers each pickled Job on stdin with its run on stdout."""

import os
import pickle
import sys
import time
from contextlib import suppress
from threading import Event, Thread

from arc_explorer.bench.execution import run_jobs
from arc_explorer.bench.jobs import Job
from arc_explorer.cli.setup import load_settings
from arc_explorer.runner.inputs import compute_framework_digest
from arc_explorer.runner.processes import start_fork_server


def serve_jobs(working_directory: str, parent_id: int) -> None:
    """Serve until stdin ends, or the process ``parent_id`` does.

    If the command's ``working_directory`` exists here too, agents see it and its ``.env``.
    """
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what games and agents print must not mix with the replies
    with suppress(OSError):
        os.chdir(working_directory)
        load_settings()
    framework_digest, stop = compute_framework_digest(), Event()
    Thread(target=_wait_for_parent_exit, args=(parent_id, stop), daemon=True).start()
    with suppress(EOFError, BrokenPipeError):
        while not stop.is_set():
            job: Job = pickle.load(sys.stdin.buffer)
            if job.framework_digest == framework_digest:
                start_fork_server(preload_engine=job.task.game.file is not None, preload_api=True)
                runs = [finished.run for finished in run_jobs([job], 1, stop)]
            else:
                runs = [job.create_excluded_run("the worker's arc-explorer code differs")]
            for run in runs:
                pickle.dump(run.to_json(), replies)
                replies.flush()


def _wait_for_parent_exit(parent_id: int, stop: Event) -> None:
    while os.getppid() == parent_id or sys.platform == "win32":
        time.sleep(1)
    stop.set()


if __name__ == "__main__":
    serve_jobs(sys.argv[1], int(sys.argv[2]))
