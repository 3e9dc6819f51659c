"""Runs the MCP server on standard input and output.

The protocol runs in a background thread. Games run in the main thread, one job at a time in the
order of arrival, so a signal can interrupt a game and the scorecard is still closed.
"""

import os
import sys
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import TextIO

from arc_explorer.mcp_server.host import GameHost
from arc_explorer.mcp_server.tools import Content, Job, create_server

POLL_SECONDS = 0.1


def reserve_stdout() -> TextIO:
    """Return a private stream to the client, and send all other output to stderr for good.

    This covers ``print``, writes to descriptor 1, child processes and exit handlers.
    """
    protocol_stream = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return protocol_stream


def serve_stdio(host: GameHost, protocol_stream: TextIO, stop: Event) -> None:
    """Serve until the client disconnects, which sets ``stop``, or until something else sets it."""
    jobs = SimpleQueue[tuple[Job, Future[Content]]]()
    failures: list[Exception] = []

    def submit_job(job: Job) -> Future[Content]:
        future = Future[Content]()
        jobs.put((job, future))
        return future

    @asynccontextmanager
    async def release_stdout(_: object) -> AsyncIterator[None]:
        sys.stdout = sys.stderr
        yield

    def run_protocol() -> None:
        try:
            # The SDK takes its output from sys.stdout, before the lifespan and any job begin.
            sys.stdout = protocol_stream
            server.run("stdio")
        except* BrokenPipeError:
            pass  # the client exited without closing our input first
        except* Exception as errors:
            failures.append(errors)
        finally:
            stop.set()

    server = create_server(host, submit_job, release_stdout)
    Thread(target=run_protocol, daemon=True).start()
    while not stop.is_set():
        try:
            job, future = jobs.get(timeout=POLL_SECONDS)
        except Empty:
            host.log_idle_warning()
            continue
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(job())
            except Exception as error:
                future.set_exception(error)
    if failures:
        raise failures[0]
