"""The parent's side of one worker process: its messages, its timeouts and its final report."""

import logging
import math
import signal
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from threading import Thread

from arc_explorer.results import Stop, create_empty_result
from arc_explorer.runner.heartbeat import Heartbeat, Phase
from arc_explorer.runner.processes import CONTEXT, kill_process_group, start_process
from arc_explorer.runner.proxy import EnvironmentProxy, serve_environment
from arc_explorer.runner.tasks import PlayTask, TaskReport
from arc_explorer.runner.worker import Command, run_worker
from arc_explorer.sources import Game

_MAX_CHECK_INTERVAL_SECONDS = 0.5
"""A longer interval means that the command was suspended, which is no evidence of a hang."""
_EXIT_TIMEOUT_SECONDS = 1.0

_logger = logging.getLogger(__name__)


class Worker:
    """Starts a process that plays ``task``. ``report`` is final once ``is_finished`` is set.

    A process that still runs ``grace_seconds`` after it should have stopped is killed. A benchmark
    plays each game many times, so its workers skip the messages in ``logged_messages``.
    """

    def __init__(self, task: PlayTask, grace_seconds: float, logged_messages: set[str]) -> None:
        self._logged_messages = logged_messages
        self.task = task
        self.report = TaskReport(create_empty_result(task.game.info))
        self.heartbeat = CONTEXT.RawValue(Heartbeat)
        self.is_finished = False
        self.stop_reason: Stop | None = None
        self._grace_seconds = grace_seconds
        self._kill_time = self._deadline = math.inf
        self._sequence_number, self._unresponsive_seconds = 0, 0.0
        self.connection, worker_connection = CONTEXT.Pipe()
        worker_ends = [worker_connection]
        if task.is_game_in_parent:
            server_end, proxy_end = CONTEXT.Pipe()
            worker_ends.append(proxy_end)
            Thread(target=serve_environment, args=(task.game, server_end), daemon=True).start()
            open_proxy = partial(EnvironmentProxy, task.game.info, proxy_end)
            task = replace(task, game=Game(task.game.info, open_proxy))
        try:
            self.process = start_process(
                run_worker, task, self.heartbeat, worker_connection, _logger.getEffectiveLevel()
            )
        finally:
            for connection in worker_ends:
                connection.close()
        self._start_time = self._check_time = time.monotonic()

    @property
    def is_ending(self) -> bool:
        """Whether the play has ended or has been told to."""
        return bool(self.stop_reason or self.report.result.stopped)

    def send_command(self, command: Command) -> None:
        with suppress(ConnectionError):  # ``receive_messages`` reports a dead process
            self.connection.send(command)

    def request_stop(self, reason: Stop) -> None:
        """Tell the play to end after its current action, with ``reason`` as its stop reason."""
        if not self.is_ending:
            self.stop_reason = reason
            self._kill_time = time.monotonic() + self._grace_seconds
            self.send_command(Command.STOP)

    def receive_messages(self) -> None:
        """Handle the messages that have arrived, and the end of the process."""
        try:
            while self.connection.poll():
                message = self.connection.recv()
                if isinstance(message, logging.LogRecord):
                    self._forward_log_record(message)
                else:
                    self._accept_report(message)
        except (EOFError, OSError):
            self.process.join(_EXIT_TIMEOUT_SECONDS)
            self._handle_exit()

    def check_timeouts(self) -> None:
        """Stop or kill the process if one of its limits has passed. Call it periodically."""
        now, heartbeat = time.monotonic(), self.heartbeat
        self._unresponsive_seconds += min(now - self._check_time, _MAX_CHECK_INTERVAL_SECONDS)
        if heartbeat.sequence_number != self._sequence_number:
            self._unresponsive_seconds = 0.0
        self._check_time, self._sequence_number = now, heartbeat.sequence_number
        timeouts = {Phase.GAME: self.task.game_timeout, Phase.AGENT: self.task.agent_timeout}
        timeout = timeouts.get(heartbeat.phase) or math.inf
        if now >= self._deadline:
            self.request_stop(Stop.TIME_LIMIT)
        if now >= self._kill_time:
            cause = f"still running {self._grace_seconds:g} s after the stop request"
            self.kill_process(f"{heartbeat.describe_event('hung')}: {cause}")
        elif self._unresponsive_seconds >= timeout:
            self.kill_process(f"{heartbeat.describe_event('hung')}: no response in {timeout:g} s")
        elif self.process.exitcode not in (None, 255) and not self.connection.poll():
            # A forked descendant keeps the connection open. 255 means that the fork server has
            # ended, which does not affect the worker.
            self._handle_exit()

    def kill_process(self, error: str) -> None:
        """End the process. Unless its play had ended, the result gets ``error``."""
        kill_process_group(self.process)
        self.connection.close()
        self.is_finished = True
        if self.report.result.stopped:
            return
        result = replace(
            self.report.result,
            actions=self.heartbeat.action_count,
            stopped=self.stop_reason or Stop.ERROR,
            error=error,
        )
        self.report = replace(
            self.report,
            result=result,
            wall_seconds=time.monotonic() - self._start_time,
            is_game_unavailable=self.heartbeat.is_loading_game,
        )

    def _forward_log_record(self, record: logging.LogRecord) -> None:
        if self.task.is_benchmark:
            if record.getMessage() in self._logged_messages:
                return
            self._logged_messages.add(record.getMessage())
        logging.getLogger(record.name).handle(record)

    def _accept_report(self, report: TaskReport) -> None:
        if self.task.time_limit is not None:
            self._deadline = min(self._deadline, time.monotonic() + self.task.time_limit)
        if report.result.stopped:
            self._kill_time = time.monotonic() + self._grace_seconds
        if report.result.stopped is Stop.INTERRUPTED and self.stop_reason:
            report = replace(report, result=replace(report.result, stopped=self.stop_reason))
        self.report = report

    def _handle_exit(self) -> None:
        status = self.process.exitcode
        if status is None:
            cause = "its process closed the connection"
        elif status < 0:
            cause = f"its process received signal {-status}, {signal.strsignal(-status)}"
        else:
            cause = f"its process exited with status {status}"
        self.kill_process(f"{self.heartbeat.describe_event('died')}: {cause}")
