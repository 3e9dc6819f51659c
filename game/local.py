"""Official-format games, played through ``arcengine``. Loading a game executes its code."""

import copy
import inspect
import logging
from dataclasses import replace
from typing import Any, Self

import numpy as np

from game.copying import copy_game
from game.crashes import CrashTracker
from game.directory import GameFile
from game.importer import GameImporter
from game.parsing import get_action_data
from game.types import RESET, Action, GameError, Observation, State, require_action

_logger = logging.getLogger(__name__)


def load_engine() -> Any:
    """Return the ``arcengine`` module, or raise a GameError with installation instructions."""
    try:
        import arcengine
    except ImportError as error:
        raise GameError(
            "games directories need the arcengine package, which needs Python 3.12 or later: use "
            "`uv run --python 3.12 main.py ...`, or `uv tool install --python 3.12 ...`"
        ) from error
    return arcengine


class LocalGame:
    """An ``Environment`` for one game file. ``seed`` goes to a constructor that declares it.

    Each instance executes the file again, so plays share no state and can run in separate threads.
    ``copy.deepcopy`` returns an independent game in the same state. An exception during an action
    is reported in ``Observation.error``; see ``CrashTracker``.
    """

    def __init__(self, file: GameFile, seed: int = 0) -> None:
        self.info = file.info
        self._file = file
        self._engine = load_engine()
        self._crash_tracker = CrashTracker(file.info.game_id)
        self._last_observation = Observation((), State.NOT_PLAYED, 0, 0, ())
        try:
            self._importer = GameImporter(file.source, file.import_paths)
            game_class: Any = getattr(self._importer.main_module, file.class_name, None)
            if self._engine.ARCBaseGame not in getattr(game_class, "__mro__", ()):
                raise TypeError(f"{file.source} has no ARCBaseGame named {file.class_name}")
            accepts_seed = "seed" in inspect.signature(game_class).parameters
            self._game = game_class(seed=seed) if accepts_seed else game_class()
        except (Exception, SystemExit) as error:
            cause = _format_exception(error)
            raise GameError(f"game {self.info.game_id} cannot be loaded: {cause}") from error

    def start(self) -> Observation:
        observation = self._perform_action(Action(RESET))
        baseline_count = len(self.info.baseline_actions)
        if baseline_count not in (0, observation.win_levels):
            _logger.warning(
                "warning: game %s has %d levels but %d baseline_actions; as in the toolkit, it is "
                "scored out of %d levels, and scores 0 if more are completed",
                self.info.game_id,
                observation.win_levels,
                baseline_count,
                baseline_count,
            )
        return observation

    def step(self, action: Action) -> Observation:
        require_action(action)
        if action.id == RESET:
            # The engine restarts the whole game if this count is 0. The only alternative is an
            # environment variable, which would affect every engine in the process.
            self._game._action_count = self._game._action_count or 1
        return self._perform_action(action)

    def close(self) -> None:
        """Call the game's own ``close`` method, if it has one that takes no arguments."""
        close = getattr(self._game, "close", None)
        if inspect.ismethod(close) and not inspect.signature(close).parameters:
            close()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        duplicate = copy.copy(self)
        duplicate._crash_tracker = copy.deepcopy(self._crash_tracker, memo)
        try:
            duplicate._importer = GameImporter(self._file.source, self._file.import_paths)
            module_pairs = self._importer.pair_modules(duplicate._importer)
            duplicate._game = copy_game(self._game, module_pairs)
        except Exception as error:
            cause = _format_exception(error)
            raise GameError(f"game {self.info.game_id} cannot be copied: {cause}") from error
        return duplicate

    def _perform_action(self, action: Action) -> Observation:
        action_input = self._engine.ActionInput(
            id=self._engine.GameAction.from_id(action.id), data=get_action_data(action)
        )
        previous = self._last_observation
        try:
            response = self._game.perform_action(action_input, raw=True)
            frames = tuple(np.asarray(frame).astype(np.uint8) for frame in response.frame)
        except (Exception, SystemExit) as error:
            _logger.debug("game %s raised an exception", self.info.game_id, exc_info=True)
            cause = _format_exception(error)
            self._last_observation = self._crash_tracker.record_crash(action, previous, cause)
            return self._last_observation
        state = State(response.state.name)
        if not frames:  # the engine rejected the action, and reports both level counts as 0
            return replace(previous, frames=(), state=state, error="")
        self._crash_tracker.record_success(action)
        action_ids = tuple(number for number in response.available_actions if number != RESET)
        self._last_observation = Observation(
            frames, state, response.levels_completed, response.win_levels, action_ids
        )
        return self._last_observation


def _format_exception(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
