"""A Gymnasium environment for any game. Importing this module registers ENV_ID."""

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arc_explorer.palette import RGB
from arc_explorer.sources import find_game
from game import (
    CLICK,
    RESET,
    SIZE,
    UNDO,
    Action,
    Environment,
    Frame,
    InvalidInputError,
    Observation,
    State,
    close_environment,
)
from game.lifecycle import start_new_play, validate_environment
from game.paths import PathArgument
from game.types import require_action, require_integer, require_type

try:
    import gymnasium
except ModuleNotFoundError as error:
    error.add_note('GymEnv needs the "gym" extra: uv sync --extra gym, or pip install gymnasium')
    raise

ENV_ID = "ArcExplorer-v0"
FIRST_CLICK_INDEX = UNDO + 1
ACTION_COUNT = FIRST_CLICK_INDEX + SIZE * SIZE
_RENDER_SCALE = 8
_MAX_DERIVED_SEED = 2**31


class GymEnv(gymnasium.Env[Frame, Any]):
    """An episode is one play of ``game``: a name, or a function that returns a new play.

    The observation is the 64 by 64 frame; a smaller frame is padded with colour 0. Action indices
    0 to 7 are the API's ids, and ``8 + 64 * y + x`` clicks at (x, y); index 6, a click without
    coordinates, is always masked. The reward is 1 per completed level. An episode terminates on
    WIN and, if ``end_on_game_over``, on GAME_OVER. It is truncated after ``max_actions``.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array", "ansi"], "render_fps": 10}  # noqa: RUF012

    def __init__(
        self,
        game: str | Callable[..., Environment] = "m0r0",
        games_dir: PathArgument | None = None,
        *,
        max_actions: int = 4000,
        end_on_game_over: bool = True,
        render_mode: str | None = None,
    ) -> None:
        if render_mode not in (None, *(modes := self.metadata["render_modes"])):
            raise InvalidInputError(f"render_mode must be one of {modes}, not {render_mode!r}")
        self.render_mode = render_mode
        self.observation_space = gymnasium.spaces.Box(0, len(RGB) - 1, (SIZE, SIZE), np.uint8)
        self.action_space = gymnasium.spaces.Discrete(ACTION_COUNT)
        self._create_game = (
            find_game(game, games_dir).open_with_seed if isinstance(game, str) else game
        )
        require_type(self._create_game, "game", Callable, "a name, or a function that opens a game")
        self._accepts_seed = "seed" in inspect.signature(self._create_game).parameters
        self._max_actions = require_integer(max_actions, "max_actions", minimum=1)
        self._terminal_states = {State.WIN, State.GAME_OVER} if end_on_game_over else {State.WIN}
        self._game: Environment | None = None
        self._frame: Frame = np.zeros((SIZE, SIZE), np.uint8)
        self._observation = Observation((), State.NOT_PLAYED, 0, 0, ())
        self._action_count = 0
        self._is_seeded = False

    @staticmethod
    def encode(action: Action) -> int:
        """Return the index of ``action`` in the action space."""
        require_action(action)
        return FIRST_CLICK_INDEX + SIZE * action.y + action.x if action.id == CLICK else action.id

    @staticmethod
    def decode(number: int) -> Action:
        """Return the action with index ``number``, or raise InvalidInputError."""
        index = require_integer(number, "action", 0, ACTION_COUNT - 1)
        if index < FIRST_CLICK_INDEX:
            return Action(index)
        y, x = divmod(index - FIRST_CLICK_INDEX, SIZE)
        return Action(CLICK, x, y)

    @property
    def last_reply(self) -> Observation:
        """The game's last ``Observation``, including its animation, as ``Agent.act`` takes it."""
        return self._observation

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Frame, dict[str, Any]]:
        """Start a new play at level 1. No ``options`` are supported.

        A game that declares a ``seed`` parameter receives ``seed``. If that is None, it receives
        a seed drawn from ``np_random`` after an earlier seeded reset, and otherwise 0.
        """
        if options:
            raise InvalidInputError(f"unknown options {options!r}: reset() supports none")
        if seed is not None:
            seed, self._is_seeded = require_integer(seed, "seed"), True
        super().reset(seed=seed)
        if seed is None:
            seed = int(self.np_random.integers(_MAX_DERIVED_SEED)) if self._is_seeded else 0
        self.close()
        arguments = {"seed": seed} if self._accepts_seed else {}
        environment = self._create_game(**arguments)
        validate_environment(environment)
        self._game, self._action_count = environment, 0
        return self._store_observation(start_new_play(environment))

    def step(self, action: Any) -> tuple[Frame, float, bool, bool, dict[str, Any]]:
        if self._game is None:
            raise gymnasium.error.ResetNeeded("call reset() before step()")
        previous_level_count = self._observation.levels_completed
        is_single_element = hasattr(action, "item") and math.prod(action.shape) == 1
        index = action.item() if is_single_element else action  # a numpy value or a tensor
        frame, info = self._store_observation(self._game.step(self.decode(index)))
        self._action_count += 1
        reward = float(max(self._observation.levels_completed - previous_level_count, 0))
        terminated = self._observation.state in self._terminal_states
        truncated = not terminated and self._action_count >= self._max_actions
        return frame, reward, terminated, truncated, info

    def action_masks(self) -> NDArray[np.bool_]:
        """Return a mask of the available actions. After GAME_OVER only RESET is available."""
        mask = np.zeros(ACTION_COUNT, dtype=bool)
        mask[RESET] = True
        if self._observation.state is State.NOT_FINISHED:
            for action_id in self._observation.available_actions:
                mask[slice(FIRST_CLICK_INDEX, None) if action_id == CLICK else action_id] = True
        return mask

    def render(self) -> Any:
        if self.render_mode == "rgb_array":
            return RGB[self._frame].repeat(_RENDER_SCALE, 0).repeat(_RENDER_SCALE, 1)
        if self.render_mode == "ansi":
            return "\n".join(row.tobytes().hex()[1::2] for row in self._frame)
        return None

    def close(self) -> None:
        if self._game is not None:
            close_environment(self._game)
            self._game = None

    def _store_observation(self, observation: Observation) -> tuple[Frame, dict[str, Any]]:
        """Store ``observation``, and return its padded frame and Gymnasium's ``info``."""
        self._observation = observation
        if observation.frames:
            height, width = observation.frame.shape
            self._frame = np.zeros((SIZE, SIZE), np.uint8)
            self._frame[:height, :width] = observation.frame
        return self._frame.copy(), {
            "action_mask": self.action_masks().view(np.int8),
            "state": observation.state.value,
            "levels_completed": observation.levels_completed,
            "win_levels": observation.win_levels,
        }


if ENV_ID not in gymnasium.registry:
    gymnasium.register(ENV_ID, entry_point=f"{__name__}:{GymEnv.__name__}")
