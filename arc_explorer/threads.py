"""``play_all``: runs the runner's TaskExecution in the caller's process, one thread per game.

Threads let agents be closures and share a model, which worker processes do not.
"""

import math
import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event, Thread

import numpy as np

from agents import AgentFactory
from arc_explorer.results import PlayResult, Stop
from arc_explorer.runner.heartbeat import Heartbeat
from arc_explorer.runner.tasks import GRACE_SECONDS, PlayTask
from arc_explorer.runner.worker import TaskExecution
from arc_explorer.session import validate_budgets
from arc_explorer.sources import Game
from game.paths import parse_path
from game.types import require_event, require_integer, require_type


def play_all(
    games: Sequence[Game],
    agent: AgentFactory,
    *,
    seed: int = 0,
    max_actions: int = 4000,
    time_limit: float | None = None,
    recordings_dir: Path | str | None = None,
    agent_name: str = "agent",
    stop: Event | None = None,
    watch: Callable[[list[PlayResult]], None] | None = None,
) -> list[PlayResult]:
    """Play all ``games`` concurrently, each with a new agent. Return the results in their order.

    A play that raises ends with ``Stop.ERROR`` and keeps its counts, and the others continue.
    Setting ``stop`` ends them all, and it is set after ``time_limit`` seconds. A play that is
    blocked in a step is then abandoned. ``watch`` receives all results so far, at least ten times
    a second, in the calling thread.

    ``random`` and ``numpy.random`` are seeded with ``seed`` and restored afterwards. All threads
    share them, so code that draws from them is reproducible only if ``games`` has one game.
    """
    validate_budgets(max_actions, time_limit)
    require_type(games, "games", Iterable, "a list of Game objects")
    games = list(games)
    for game in games:
        require_type(game, "games", Game, "Game objects, such as local_games() returns")
    require_type(agent, "agent", Callable, "a class or a function that takes a seed")
    require_type(agent_name, "agent_name", str, "a string")
    require_type(watch, "watch", Callable | None, "a function")
    require_event(stop, "stop")
    seed = require_integer(seed, "seed")
    directory = parse_path(recordings_dir, "recordings_dir") if recordings_dir else None
    tasks = [
        PlayTask(game, agent, seed, max_actions, recordings_dir=directory, agent_name=agent_name)
        for game in games
    ]
    deadline = time.monotonic() + (math.inf if time_limit is None else time_limit)
    with _preserve_random_state():
        return _run_in_threads(tasks, deadline, stop or Event(), watch)


def _run_in_threads(
    tasks: Sequence[PlayTask],
    deadline: float,
    stop: Event,
    watch: Callable[[list[PlayResult]], None] | None,
) -> list[PlayResult]:
    executions = [TaskExecution(task, Heartbeat(), stop) for task in tasks]
    finished_executions = SimpleQueue[TaskExecution]()

    def run_execution(execution: TaskExecution) -> None:
        try:
            execution.run()
        except KeyboardInterrupt as error:  # raised by the agent: signals reach the main thread
            execution.record_error(error)
        finally:
            finished_executions.put(execution)

    running = set(executions)
    stop_reason, abandon_time = Stop.INTERRUPTED, math.inf
    try:
        for execution in executions:
            Thread(target=run_execution, args=(execution,), daemon=True).start()
        while running and (now := time.monotonic()) < abandon_time:
            if now >= deadline and not stop.is_set():
                stop_reason = Stop.TIME_LIMIT
                stop.set()
            if stop.is_set():
                abandon_time = min(abandon_time, now + GRACE_SECONDS)
            with suppress(Empty):
                running.remove(finished_executions.get(timeout=0.1))
            if watch:
                watch([execution.result for execution in executions])
    except BaseException:
        stop.set()
        raise
    return [_apply_stop_reason(execution.result, stop_reason) for execution in executions]


@contextmanager
def _preserve_random_state() -> Iterator[None]:
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def _apply_stop_reason(result: PlayResult, reason: Stop) -> PlayResult:
    if result.stopped is None:
        error = f"a step was still running {GRACE_SECONDS:g} s after the stop request"
        return replace(result, stopped=reason, error=error)
    return replace(result, stopped=reason) if result.stopped is Stop.INTERRUPTED else result
