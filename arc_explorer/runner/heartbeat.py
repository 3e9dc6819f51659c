"""Shared memory through which a worker shows what it is executing, even if it hangs or dies."""

import ctypes
from collections.abc import Iterator
from enum import IntEnum

from game import Action, Environment, Observation, Step, UnreliableEnvironment


class Phase(IntEnum):
    """Whose code a worker is executing."""

    RUNNER = 0
    AGENT = 1
    GAME = 2


class Heartbeat(ctypes.Structure):
    """Written by the worker and read by its parent. ``action_count`` is exact at any time."""

    _fields_ = (
        ("sequence_number", ctypes.c_int64),
        ("action_count", ctypes.c_int64),
        ("phase", ctypes.c_int),
        ("is_started", ctypes.c_bool),
    )

    @property
    def is_loading_game(self) -> bool:
        return bool(self.phase == Phase.GAME and not self.is_started)

    def enter_phase(self, phase: Phase) -> None:
        self.phase = phase
        self.sequence_number += 1

    def describe_event(self, verb: str) -> str:
        """Return a phrase such as ``the game hung at action 3``."""
        position = f"at action {self.action_count + 1}" if self.is_started else "while starting"
        return f"the {Phase(self.phase).name.lower()} {verb} {position}"


class MonitoredEnvironment:
    """Sets ``Phase.GAME`` on ``heartbeat`` during each call to ``environment``."""

    def __init__(self, environment: Environment, heartbeat: Heartbeat) -> None:
        self.info = environment.info
        self._environment = environment
        self._heartbeat = heartbeat

    def start(self) -> Observation:
        self._heartbeat.enter_phase(Phase.GAME)
        observation = self._environment.start()
        self._heartbeat.enter_phase(Phase.AGENT)
        return observation

    def step(self, action: Action) -> Observation:
        self._heartbeat.enter_phase(Phase.GAME)
        observation = self._environment.step(action)
        self._heartbeat.enter_phase(Phase.AGENT)
        return observation


class MonitoredRemoteEnvironment(MonitoredEnvironment):
    """A MonitoredEnvironment around an UnreliableEnvironment, whose protocol it forwards."""

    def __init__(self, environment: Environment, heartbeat: Heartbeat) -> None:
        super().__init__(environment, heartbeat)
        assert isinstance(environment, UnreliableEnvironment)
        self._remote = environment

    @property
    def observation(self) -> Observation:
        return self._remote.observation

    @property
    def guid(self) -> str:
        return self._remote.guid

    def send_action(self, action: Action) -> Iterator[Step]:
        self._heartbeat.enter_phase(Phase.GAME)
        for step in self._remote.send_action(action):
            yield step
            self._heartbeat.enter_phase(Phase.GAME)
        self._heartbeat.enter_phase(Phase.AGENT)
