"""Value types, environments, recordings and scoring.

The built-in simulator is in ``m0r0``, the API client in ``remote``, recording verification in
``replay`` and the official score in ``scoring``.
"""

from game.directory import GameFile, find_games, get_short_name
from game.local import LocalGame, load_engine
from game.recorder import Recorder, make_recording_path
from game.recording import Recording
from game.steps import ActionCounter, Cancelled, LostCommand, Step, UnreliableEnvironment
from game.types import (
    CLICK,
    DOWN,
    INTERACT,
    LEFT,
    RESET,
    RIGHT,
    SIZE,
    UNDO,
    UP,
    Action,
    Environment,
    Frame,
    GameError,
    GameInfo,
    InvalidInputError,
    Observation,
    State,
    close_environment,
)

__all__ = [
    "CLICK",
    "DOWN",
    "INTERACT",
    "LEFT",
    "RESET",
    "RIGHT",
    "SIZE",
    "UNDO",
    "UP",
    "Action",
    "ActionCounter",
    "Cancelled",
    "Environment",
    "Frame",
    "GameError",
    "GameFile",
    "GameInfo",
    "InvalidInputError",
    "LocalGame",
    "LostCommand",
    "Observation",
    "Recorder",
    "Recording",
    "State",
    "Step",
    "UnreliableEnvironment",
    "close_environment",
    "find_games",
    "get_short_name",
    "load_engine",
    "make_recording_path",
]
