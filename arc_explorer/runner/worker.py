"""The worker's side of the process runner: plays one task and reports on it."""

import atexit
import gc
import io
import logging
import os
import random
import sys
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from enum import Enum, auto
from logging.handlers import QueueHandler
from multiprocessing.connection import Connection
from operator import index
from threading import Event, Lock, Thread
from typing import TYPE_CHECKING

import numpy as np

from arc_explorer.cli.streams import guard_standard_streams
from arc_explorer.loading import AgentSpec
from arc_explorer.loggers import get_project_loggers
from arc_explorer.machine import get_peak_memory
from arc_explorer.results import PlayResult, Stop, create_empty_result, describe_error
from arc_explorer.resume import replay_into_session
from arc_explorer.runner.heartbeat import (
    Heartbeat,
    MonitoredEnvironment,
    MonitoredRemoteEnvironment,
    Phase,
)
from arc_explorer.runner.histogram import get_bin
from arc_explorer.runner.inputs import compute_source_digests, track_variable_reads
from arc_explorer.runner.processes import exit_process
from arc_explorer.runner.tasks import PlayTask, TaskReport
from arc_explorer.session import PlaySession
from game import (
    Cancelled,
    Environment,
    GameError,
    Recorder,
    Recording,
    UnreliableEnvironment,
    close_environment,
    make_recording_path,
)
from game.disguise import Disguise

if TYPE_CHECKING:
    from agents import Agent

_REPORT_INTERVAL_SECONDS = 0.5

_logger = logging.getLogger(__name__)


class Command(Enum):
    """A message from the parent. The worker obeys it between two actions."""

    SUSPEND = auto()
    RESUME = auto()
    STOP = auto()


class TaskExecution:
    """One execution of ``task``. It seeds the process's global random generators.

    ``send_report`` receives the progress at the start, after each completed level and twice a
    second. The play waits while ``is_resumed`` is clear, and ends once ``stop`` is set.
    """

    def __init__(
        self,
        task: PlayTask,
        heartbeat: Heartbeat,
        stop: Event,
        send_report: Callable[[TaskReport], None] | None = None,
        is_resumed: Event | None = None,
    ) -> None:
        self._task, self._heartbeat, self._send_report = task, heartbeat, send_report
        self._stop, self._is_resumed = stop, is_resumed
        self._agent: Agent | None = None
        self._result = create_empty_result(task.game.info)
        self._histogram = Counter[str]()
        self._sources: dict[str, str] = {}
        self._start_time = time.monotonic()
        self._next_report_time = 0.0

    @property
    def result(self) -> PlayResult:
        """The result so far, which another thread may read."""
        return self._result

    def run(self) -> TaskReport:
        """Play the task. An exception ends it with ``Stop.ERROR`` and the counts so far."""
        self._call_reporting_errors(self._play_task)
        report = replace(self._create_report(), is_game_unavailable=self._heartbeat.is_loading_game)
        if not self._task.is_benchmark:
            self._agent = None  # the caller may keep this object for its result
            return report
        metrics: dict[str, int] = {}
        self._heartbeat.enter_phase(Phase.AGENT)
        self._call_reporting_errors(lambda: metrics.update(_read_metrics(self._agent)))
        self._record_sources()
        return replace(report, result=self._result, metrics=metrics, sources=self._sources)

    def record_error(self, error: BaseException) -> None:
        """End the play with ``Stop.ERROR``. The first error's message is kept."""
        _logger.debug("%s failed", self._result.game_id, exc_info=error)
        message = describe_error(error)
        if not isinstance(error, GameError):
            message = f"{self._heartbeat.describe_event('failed')}: {message}"
        message = self._result.error or message
        self._result = replace(self._result, stopped=Stop.ERROR, error=message)

    def _call_reporting_errors(self, function: Callable[[], None]) -> None:
        try:
            function()
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # including SystemExit and asyncio.CancelledError
            self.record_error(error)

    def _play_task(self) -> None:
        task = self._task
        random.seed(task.seed)
        np.random.seed(task.seed % 2**32)
        self._heartbeat.enter_phase(Phase.AGENT)
        agent = self._agent = task.create_agent(task.seed)
        self._record_sources()
        with ExitStack() as resources:
            session = PlaySession(
                self._open_environment(resources),
                max_actions=task.max_actions,
                time_limit=task.time_limit,
                stop=self._stop,
                progress=self._handle_progress,
            )
            try:
                if task.resume_path:
                    recording = Recording(task.resume_path)
                    self._agent = replay_into_session(
                        session, recording, agent, lambda: task.create_agent(task.seed)
                    )
                    if task.recordings_dir and not session.stop_reason:
                        self._heartbeat.enter_phase(Phase.RUNNER)
                        session.recorder = resources.enter_context(
                            Recorder.reopen_recording(recording)
                        )
                        self._heartbeat.enter_phase(Phase.AGENT)
                else:
                    session.recorder = self._open_recorder(resources)
                    session.start()
                reason = session.run_agent(self._agent)
            except Cancelled:
                reason = Stop.INTERRUPTED
            self._result = session.get_result(reason)

    def _open_environment(self, resources: ExitStack) -> Environment:
        self._heartbeat.enter_phase(Phase.GAME)
        environment = self._task.game.open()
        resources.callback(close_environment, environment)
        if isinstance(environment, UnreliableEnvironment):
            return MonitoredRemoteEnvironment(environment, self._heartbeat)
        if self._task.disguise:
            environment = Disguise(environment, self._task.seed)
        return MonitoredEnvironment(environment, self._heartbeat)

    def _open_recorder(self, resources: ExitStack) -> Recorder | None:
        task, game_id = self._task, self._result.game_id
        if task.recordings_dir is None:
            return None
        path = make_recording_path(task.recordings_dir, game_id, task.agent_name)
        return resources.enter_context(Recorder(path, game_id))

    def _record_sources(self) -> None:
        """Keep the first digest of each module, since its file may be edited during the play."""
        if self._task.is_benchmark:
            factory = self._task.create_agent
            module_name = factory.name.rpartition(":")[0] if isinstance(factory, AgentSpec) else ""
            self._sources = compute_source_digests(module_name) | self._sources

    def _handle_progress(self, result: PlayResult) -> None:
        previous, self._result, heartbeat = self._result, result, self._heartbeat
        if (decision_seconds := result.think_seconds - previous.think_seconds) > 0:
            self._histogram[get_bin(decision_seconds)] += 1
        heartbeat.action_count, heartbeat.is_started = result.actions, True
        now = time.monotonic()
        is_new_level = result.levels_completed != previous.levels_completed
        if self._send_report and (now >= self._next_report_time or is_new_level):
            self._next_report_time = now + _REPORT_INTERVAL_SECONDS
            self._send_report(self._create_report())
        if self._is_resumed and not self._is_resumed.is_set():
            heartbeat.enter_phase(Phase.RUNNER)
            self._is_resumed.wait()
        heartbeat.enter_phase(Phase.AGENT)

    def _create_report(self) -> TaskReport:
        wall_seconds = time.monotonic() - self._start_time
        return TaskReport(self._result, wall_seconds, get_peak_memory(), dict(self._histogram))


def _read_metrics(agent: "Agent | None") -> dict[str, int]:
    if not hasattr(agent, "get_metrics"):
        return {}
    metrics = agent.get_metrics()  # type: ignore[union-attr]
    if isinstance(metrics, Mapping):
        with suppress(TypeError):
            return {str(name): index(count) for name, count in metrics.items()}
    raise GameError(f"get_metrics() must return a mapping of names to integers, not {metrics!r}")


class _Channel:
    """A connection on which several threads can send. It also serves as a logging queue."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._lock = connection, Lock()

    def put_nowait(self, message: TaskReport | logging.LogRecord) -> None:
        with self._lock:
            self._connection.send(message)


def run_worker(
    task: PlayTask, heartbeat: Heartbeat, connection: Connection, log_level: int
) -> None:
    """Play ``task``, sending TaskReports and log records on ``connection``, and exit."""
    atexit._clear()
    channel, stop, is_resumed = _Channel(connection), Event(), Event()
    is_resumed.set()
    for logger in get_project_loggers():
        logger.addHandler(QueueHandler(channel))  # type: ignore[arg-type]
        logger.setLevel(log_level)
        logger.propagate = False
    Thread(target=_receive_commands, args=(connection, stop, is_resumed), daemon=True).start()
    variables: dict[str, str] = {}
    if task.is_benchmark:
        os.dup2(2, 1)
        variables = track_variable_reads()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # a killed process loses its buffer
    with guard_standard_streams():
        execution = TaskExecution(task, heartbeat, stop, channel.put_nowait, is_resumed)
        channel.put_nowait(replace(execution.run(), variables=variables.copy()))
        _finalise_interpreter()
    os._exit(0)


def _receive_commands(connection: Connection, stop: Event, is_resumed: Event) -> None:
    """Apply each Command to the two events, and end the process if the parent disconnects."""
    with suppress(EOFError, ConnectionError):
        while True:
            command = connection.recv()
            if command is Command.STOP:
                stop.set()
            if command is Command.SUSPEND:
                is_resumed.clear()
            else:
                is_resumed.set()
    exit_process()


def _finalise_interpreter() -> None:
    """Run the agent's exit handlers and flush its open files, which ``os._exit`` would skip."""
    atexit._run_exitfuncs()
    file_types = {io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom}
    for file in [item for item in gc.get_objects() if type(item) in file_types]:
        with suppress(ValueError):  # it is closed already
            file.flush()
