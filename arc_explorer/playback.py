"""An agent that plays back the actions of a recording."""

from collections.abc import Iterator

from arc_explorer.session import AgentDone
from game import RESET, Action, GameError, LostCommand, Observation, Recording
from game.replay import restarts_game

ONLY_RESETS_MESSAGE = (
    "every action in it is logged as RESET, as the 2026 official harness does, "
    "so the original actions cannot be recovered"
)


def has_only_resets(recording: Recording) -> bool:
    return all(step.action.id == RESET for step in recording)


class Playback:
    """Returns the actions of ``recording`` whatever the observation, then raises AgentDone."""

    def __init__(self, recording: Recording, seed: int = 0) -> None:
        self._actions = _read_actions(recording)

    def act(self, observation: Observation) -> Action:
        if action := next(self._actions, None):
            return action
        raise AgentDone


def _read_actions(recording: Recording) -> Iterator[Action]:
    """Yield the actions after the opening RESET, except those that never reached the game."""
    previous = None
    for index, step in enumerate(recording):
        if step.unscored:
            raise GameError(f"the recording uses a snapshot at step {index}, which a play cannot")
        if previous and restarts_game(step, previous):
            raise GameError(f"the recording restarts the whole game at step {index}")
        if step.observation and step.observation.win_levels + step.observation.levels_completed:
            previous = step.observation
        if (index or step.action.id != RESET) and step.lost is not LostCommand.DROPPED:
            yield step.action
