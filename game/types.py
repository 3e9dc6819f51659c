"""Value types exchanged between a game and an agent."""

import reprlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from numbers import Real
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Frame: TypeAlias = NDArray[np.uint8]
"""Colours 0 to 15, indexed ``[y, x]`` from the top left. Official games are 64 by 64."""

SIZE = 64
COLOUR_COUNT = 16
RESET, UP, DOWN, LEFT, RIGHT, INTERACT, CLICK, UNDO = range(8)


class GameError(Exception):
    """An expected failure, reported to the user as a one-line message without a traceback."""


class InvalidInputError(GameError, ValueError):
    """An argument, setting or file has an invalid type or value."""


def require_integer(value: Any, name: str, minimum: int = 0, maximum: int | None = None) -> int:
    """Return ``value`` as an ``int``, or raise InvalidInputError naming the parameter ``name``.

    Numpy integers and floats without a fraction are accepted. Both bounds are inclusive.
    """
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    number: Any = value
    is_integral = isinstance(value, Real) and number % 1 == 0
    if not is_integral or number < minimum or (maximum is not None and number > maximum):
        bounds = f"at least {minimum}" if maximum is None else f"{minimum} to {maximum}"
        raise InvalidInputError(f"{name} must be an integer, {bounds}, not {reprlib.repr(value)}")
    return int(number)


def require_type(value: Any, name: str, expected_type: Any, description: str) -> None:
    """Raise InvalidInputError unless the parameter ``name`` is an instance of ``expected_type``."""
    if not isinstance(value, expected_type):
        raise InvalidInputError(f"{name} must be {description}, not {type(value).__name__}")


def require_event(value: Any, name: str) -> None:
    """Raise InvalidInputError unless ``value`` is None, or an Event of threads or of processes."""
    if value is not None and not hasattr(value, "is_set"):
        raise InvalidInputError(f"{name} must be a threading.Event, not {type(value).__name__}")


def require_seconds(value: Any, name: str) -> float:
    """Return ``value`` as a float of at least 0, possibly infinite, or raise InvalidInputError."""
    if not (isinstance(value, Real) and float(value) >= 0):
        raise InvalidInputError(f"{name} must be a number of seconds, not {reprlib.repr(value)}")
    return float(value)


class State(StrEnum):
    NOT_PLAYED = "NOT_PLAYED"
    NOT_FINISHED = "NOT_FINISHED"
    WIN = "WIN"
    GAME_OVER = "GAME_OVER"


@dataclass(frozen=True, slots=True)
class Action:
    """One command: id 0 is RESET, id 6 clicks at (``x``, ``y``), and the other ids are keys.

    ``reason`` is a short human-readable explanation and ``notes`` is JSON-serialisable diagnostic
    data. Both are recorded, and neither affects equality. Invalid values raise InvalidInputError.
    """

    id: int
    x: int = 0
    y: int = 0
    reason: str = field(default="", compare=False)
    notes: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        # Agents construct many actions, so valid built-in values skip the general checks.
        if not (
            type(self.id) is type(self.x) is type(self.y) is int
            and RESET <= self.id <= UNDO
            and 0 <= self.x < SIZE
            and 0 <= self.y < SIZE
        ):
            object.__setattr__(self, "id", require_integer(self.id, "action id", RESET, UNDO))
            object.__setattr__(self, "x", require_integer(self.x, "x", 0, SIZE - 1))
            object.__setattr__(self, "y", require_integer(self.y, "y", 0, SIZE - 1))
        if type(self.reason) is not str:
            require_type(self.reason, "reason", str, "a string")
        if self.notes is not None:
            require_type(self.notes, "notes", Mapping, "a mapping")

    @property
    def name(self) -> str:
        """The name in the API: ``RESET``, or ``ACTION1`` to ``ACTION7``."""
        return f"ACTION{self.id}" if self.id else "RESET"


@dataclass(frozen=True, slots=True, eq=False)
class Observation:
    """A game's response to one action.

    ``frames`` is the animation, and its last element is the current frame. After a level is
    completed, the solved level precedes the new one. An action after GAME_OVER or WIN returns no
    frames. ``available_actions`` never contains RESET, which is always allowed.

    ``gap`` is set after a command was lost in transit: the frame is current, but it is not the
    result of the agent's last action, so the pair is not a valid transition.

    ``error`` is non-empty if the action raised an exception inside the game. ``state`` is then
    GAME_OVER, ``frames`` repeats the previous frame, and the action is not counted.
    """

    frames: tuple[Frame, ...]
    state: State
    levels_completed: int
    win_levels: int
    available_actions: tuple[int, ...]
    gap: bool = False
    error: str = ""

    def __post_init__(self) -> None:
        try:
            for frame in self.frames:
                frame.setflags(write=False)
        except (AttributeError, TypeError):
            raise InvalidInputError("frames must be a tuple of numpy arrays") from None

    @property
    def frame(self) -> Frame:
        """The current frame. Raises IndexError if ``frames`` is empty."""
        return self.frames[-1]


@dataclass(frozen=True, slots=True)
class GameInfo:
    """Game metadata, available to the runner and never to an agent.

    ``baseline_actions`` is the human action count per level, or empty if unknown.
    """

    game_id: str
    baseline_actions: tuple[int, ...] = ()


class Environment(Protocol):
    """One play of one game, under competition rules."""

    @property
    def info(self) -> GameInfo: ...

    def start(self) -> Observation:
        """Send the opening RESET, which is not counted. Call it once, before ``step``."""
        ...

    def step(self, action: Action) -> Observation:
        """Apply one action.

        RESET restarts the current level only, even if no action was played in it; after WIN it
        restarts the game. After GAME_OVER or WIN any other action has no effect and returns no
        frames, with the current level counts.
        """
        ...


def require_action(action: object) -> None:
    """Raise InvalidInputError unless the argument of ``Environment.step`` is an Action."""
    require_type(action, "action", Action, "an Action, such as Action(UP)")


def close_environment(environment: Environment) -> None:
    """Call the optional ``close`` method of ``environment``, which releases its resources."""
    if close := getattr(environment, "close", None):
        close()
