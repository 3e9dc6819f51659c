"""Starts the one play that an environment allows."""

from contextlib import suppress
from weakref import WeakValueDictionary

from game.types import Environment, GameError, InvalidInputError, Observation

_started_environments = WeakValueDictionary[int, Environment]()
"""By ``id``. A second play on one environment would count the first play's levels as its own."""


def start_new_play(environment: Environment) -> Observation:
    """Send the opening RESET, or raise GameError if ``environment`` has already been played."""
    was_started = id(environment) in _started_environments
    with suppress(TypeError):  # a class with __slots__ may not support weak references
        _started_environments[id(environment)] = environment
    observation = None if was_started else environment.start()
    if observation is None or observation.levels_completed:
        raise GameError(
            f"game {environment.info.game_id} was already started: "
            "open a new environment for each play"
        )
    return observation


def validate_environment(environment: object) -> None:
    """Raise InvalidInputError unless ``environment`` implements the Environment protocol."""
    if not all(hasattr(environment, name) for name in ("info", "start", "step")):
        raise InvalidInputError(
            "the game must be an Environment, such as open_game() returns, "
            f"not {type(environment).__name__}"
        )
