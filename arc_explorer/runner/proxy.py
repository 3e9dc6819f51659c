"""Lets a worker play a remote game whose client is in the parent process."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import cast

from arc_explorer.results import describe_error
from arc_explorer.sources import Game
from game import (
    Action,
    Cancelled,
    GameError,
    GameInfo,
    Observation,
    State,
    Step,
    UnreliableEnvironment,
)

_START, _CONTINUE = "start", "continue"
"""Requests. The third kind is an Action, which begins a call of send_action."""


class EnvironmentProxy:
    """An UnreliableEnvironment that forwards each call to ``serve_environment``."""

    def __init__(self, info: GameInfo, connection: Connection) -> None:
        self.info = info
        self.guid = ""
        self.observation = Observation((), State.NOT_PLAYED, 0, 0, ())
        self._connection = connection

    def start(self) -> Observation:
        self._send_request(_START)
        return self.observation

    def step(self, action: Action) -> Observation:
        for _ in self.send_action(action):
            pass
        return self.observation

    def send_action(self, action: Action) -> Iterator[Step]:
        request: Action | str = replace(action, notes=None)  # notes need not be picklable
        while step := self._send_request(request):
            is_agent_action = step.action == action and step.action.reason == action.reason
            yield replace(step, action=action) if is_agent_action else step
            request = _CONTINUE

    def _send_request(self, request: Action | str) -> Step | None:
        self._connection.send(request)
        reply = self._connection.recv()
        if isinstance(reply, GameError):
            raise reply
        step, observation, self.guid = reply
        self.observation = replace(observation)  # makes the unpickled frames read-only again
        return cast(Step | None, step)


def serve_environment(game: Game, connection: Connection) -> None:
    """Answer the requests of one EnvironmentProxy until it disconnects."""
    steps: Iterator[Step] = iter(())
    with connection, suppress(EOFError, ConnectionError):
        while True:
            request = connection.recv()
            reply: object
            try:
                if request == _START:
                    environment = game.open()
                    environment.start()
                assert isinstance(environment, UnreliableEnvironment)
                if isinstance(request, Action):
                    steps = environment.send_action(request)
                reply = next(steps, None), environment.observation, environment.guid
            except Cancelled as error:
                reply = Cancelled(str(error))
            except Exception as error:
                reply = GameError(describe_error(error))
            connection.send(reply)
