"""Plays tasks on a bounded number of worker processes."""

import math
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, field, replace
from multiprocessing.connection import wait
from threading import Event

from arc_explorer.machine import get_memory_capacity, get_resident_memory
from arc_explorer.results import PlayResult, Stop, create_empty_result
from arc_explorer.runner.heartbeat import Heartbeat
from arc_explorer.runner.supervision import Worker
from arc_explorer.runner.tasks import GRACE_SECONDS, PlayTask, TaskReport
from arc_explorer.runner.time_sharing import TimeSharing
from arc_explorer.runner.worker import Command, TaskExecution

SUSPENDED_PER_WORKER = 4
"""Suspended plays keep their processes, so their number is bounded by the worker count."""
MEMORY_FRACTION = 0.8
"""The default memory limit, as a fraction of the machine's or the container's memory."""
_POLL_SECONDS = 0.05
_STARTUP_SECONDS = 2.0
"""How far a slice is extended for a play that has not played its first action."""


@dataclass(frozen=True, slots=True)
class PoolConfig:
    """Limits for all tasks together."""

    worker_count: int
    """Plays that run at a time. With 0 they run one by one in this process, without isolation."""
    deadline: float = math.inf
    """When all plays stop, on the clock of ``time.monotonic``. They share the time until then."""
    level_weight: float = 0.0
    """How much each completed level adds to a play's share of the time: see TimeSharing."""
    memory_limit: float = field(default_factory=lambda: MEMORY_FRACTION * get_memory_capacity())
    """Resident bytes for all workers."""
    grace_seconds: float = GRACE_SECONDS
    """How long a play has to finish its current action after a stop request."""


@dataclass(frozen=True, slots=True)
class _Slice:
    start_time: float
    waiting_count: int
    is_first: bool


class ProcessPool:
    """Plays each task in a process of its own, so that a failure affects no other task.

    Setting ``stop`` ends all plays, and the pool sets it at the deadline. ``watch`` periodically
    receives every task's result so far. ``select_task`` returns the index of the task to start
    next, out of the pending ones; the default is their order.
    """

    def __init__(
        self,
        tasks: Sequence[PlayTask],
        config: PoolConfig,
        *,
        stop: Event | None = None,
        watch: Callable[[list[PlayResult]], None] | None = None,
        select_task: Callable[[Iterable[int]], int] = min,
    ) -> None:
        self.peak_memory = 0
        """The highest sum of the workers' resident bytes."""
        self._tasks, self._config = tasks, config
        self._stop, self._watch, self._select_task = stop or Event(), watch, select_task
        self._results = [create_empty_result(task.game.info) for task in tasks]
        self._pending = dict.fromkeys(range(len(tasks)))
        self._workers: dict[int, Worker] = {}
        self._slices: dict[int, _Slice] = {}
        self._suspended = deque[int]()
        self._sharing = TimeSharing(config.deadline, config.worker_count, config.level_weight)
        self._logged_messages = set[str]()
        self._stop_reason: Stop | None = None

    def run_to_completion(self) -> list[PlayResult]:
        """Return the results in the order of the tasks."""
        reports = dict(self.run())
        return [reports[index].result for index in range(len(self._tasks))]

    def run(self) -> Generator[tuple[int, TaskReport]]:
        """Yield each task's index and final report. Closing the generator kills the workers."""
        try:
            while not self._config.worker_count and self._pending and not self._check_stop():
                index = self._take_pending_task()
                yield index, self._run_in_process(index)
            while self._workers or (self._pending and not self._check_stop()):
                yield from self._poll_workers()
        finally:
            for worker in self._workers.values():
                worker.kill_process("the command was aborted")
        for index in self._pending:
            yield index, TaskReport(replace(self._results[index], stopped=Stop.NOT_STARTED))

    def _check_stop(self) -> Stop | None:
        if not self._stop_reason:
            if self._stop.is_set():
                self._stop_reason = Stop.INTERRUPTED
            elif time.monotonic() >= self._config.deadline:
                self._stop_reason = Stop.TIME_LIMIT
        return self._stop_reason

    def _take_pending_task(self) -> int:
        index = self._select_task(self._pending)
        del self._pending[index]
        return index

    def _poll_workers(self) -> Iterable[tuple[int, TaskReport]]:
        if reason := self._check_stop():
            for worker in self._workers.values():
                worker.request_stop(reason)
            self._stop.set()
        else:
            self._suspend_expired_plays()
            yield from self._fill_free_slots()
        ready = wait([worker.connection for worker in self._workers.values()], _POLL_SECONDS)
        for worker in self._workers.values():
            if worker.connection in ready:
                worker.receive_messages()
            if not worker.is_finished:
                worker.check_timeouts()
        self._enforce_memory_limit()
        for index, worker in list(self._workers.items()):
            self._results[index] = worker.report.result
            if worker.is_finished:
                self._end_slice(index)
                del self._workers[index]
                yield index, worker.report
        self._suspended = deque(
            i for i in self._suspended if i in self._workers and not self._workers[i].is_ending
        )
        if self._watch:
            self._watch(self._results.copy())

    def _fill_free_slots(self) -> Iterable[tuple[int, TaskReport]]:
        """Start pending tasks or, once there are none, resume the suspended plays in order.

        Yields the tasks for which the system refuses a process.
        """
        activated: dict[int, bool] = {}
        for _ in range(self._config.worker_count - len(self._slices)):
            if self._pending:
                index = self._take_pending_task()
                try:
                    self._workers[index] = Worker(
                        self._tasks[index], self._config.grace_seconds, self._logged_messages
                    )
                    activated[index] = True
                except (OSError, EOFError) as error:
                    message = f"cannot start a worker process: {error}"
                    result = replace(self._results[index], stopped=Stop.ERROR, error=message)
                    yield index, TaskReport(result, is_game_unavailable=True)
            elif self._suspended:
                index = self._suspended.popleft()
                self._workers[index].send_command(Command.RESUME)
                activated[index] = False
        waiting_count = len(self._pending or self._suspended)
        for index, is_first in activated.items():
            self._slices[index] = _Slice(time.monotonic(), waiting_count, is_first)
        while len(self._suspended) > SUSPENDED_PER_WORKER * self._config.worker_count:
            self._evict_suspended_play()

    def _suspend_expired_plays(self) -> None:
        if not (self._pending or self._suspended):
            return
        for index, time_slice in list(self._slices.items()):
            worker = self._workers[index]
            end_time = self._sharing.compute_slice_end(
                time_slice.start_time,
                time_slice.waiting_count,
                worker.report.result.levels_completed,
            )
            if not worker.heartbeat.action_count:
                end_time += _STARTUP_SECONDS
            if time.monotonic() >= end_time and not worker.is_ending:
                worker.send_command(Command.SUSPEND)
                self._end_slice(index)
                self._suspended.append(index)

    def _end_slice(self, index: int) -> None:
        if (time_slice := self._slices.pop(index, None)) and time_slice.is_first:
            self._sharing.record_first_slice(self._results[index].levels_completed)

    def _evict_suspended_play(self) -> None:
        """Stop the suspended play with the fewest levels. It has had its share of the time."""
        index = min(self._suspended, key=lambda index: self._results[index].levels_completed)
        self._suspended.remove(index)
        self._workers[index].request_stop(Stop.TIME_LIMIT)

    def _enforce_memory_limit(self) -> None:
        """Over the limit, evict a suspended play or, if there is none, kill the largest."""
        sizes = {
            worker: get_resident_memory(worker.process.pid) or worker.report.peak_memory
            for worker in self._workers.values()
            if not worker.is_finished
        }
        self.peak_memory = max(self.peak_memory, sum(sizes.values()))
        limit = self._config.memory_limit
        largest = max(sizes, key=sizes.__getitem__, default=None)
        remaining_size = sum(size for worker, size in sizes.items() if not worker.is_ending)
        if largest is None or max(remaining_size, sizes[largest]) <= limit:
            return
        if self._suspended and sizes[largest] <= limit / 2:
            self._evict_suspended_play()
        else:
            largest.kill_process(
                f"its process used {sizes[largest] / 1e9:.2f} GB, the most of any game, "
                f"when all together exceeded the memory limit of {limit / 1e9:.2f} GB"
            )

    def _run_in_process(self, index: int) -> TaskReport:
        task = self._tasks[index]
        if self._config.deadline < math.inf:
            share = (self._config.deadline - time.monotonic()) / (1 + len(self._pending))
            task = replace(task, time_limit=min(share, task.time_limit or math.inf))
        return TaskExecution(task, Heartbeat(), self._stop).run()
