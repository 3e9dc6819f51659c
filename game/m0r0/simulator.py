"""The m0r0 ``Environment``, which plays a sequence of levels."""

import copy
from collections.abc import Iterable
from dataclasses import fields
from functools import lru_cache
from typing import Any, Self

from game.m0r0 import official
from game.m0r0.level import Level, parse_levels
from game.m0r0.renderer import Renderer
from game.m0r0.rules import ACTION_LIMIT, Position, Rules
from game.types import (
    CLICK,
    RESET,
    Action,
    Frame,
    GameError,
    GameInfo,
    InvalidInputError,
    Observation,
    State,
    require_action,
    require_type,
)

_AVAILABLE_ACTIONS = (1, 2, 3, 4, 5, 6)
_NOT_FINISHED = State.NOT_FINISHED
_MAX_CACHED_MOVES = 16_384
_SHARED_ATTRIBUTES = {
    "levels",
    "info",
    "_rules",
    "_renderer",
    "_apply_key",
    "_render_frame",
    "_traps",
}
_allocate = object.__new__
_set_frames, _set_state, _set_completed, _set_win_levels, _set_available, _set_gap, _set_error = (
    getattr(Observation, field.name).__set__ for field in fields(Observation)
)


class M0r0:
    """The six official levels, or custom ``levels``: map text, or a list of maps or Levels.

    An invalid map raises GameError. The game has baselines if every level has one.
    ``copy.deepcopy`` returns an independent game in the same state.
    """

    _position: Position
    _action_count: int
    _state: State

    def __init__(self, levels: str | Iterable[str | Level] | None = None) -> None:
        require_type(levels, "levels", Iterable | None, "map text or a list of maps")
        game_id = official.GAME_ID if levels is None else "m0r0-custom"
        maps = official.MAPS if levels is None else levels
        self.levels = parse_levels(maps) if isinstance(maps, str) else _collect_levels(maps)
        baselines = tuple(level.baseline for level in self.levels)
        self.info = GameInfo(game_id, baselines if all(baselines) else ())
        self._load_level(0)

    def start(self) -> Observation:
        return self.step(Action(RESET))

    def step(self, action: Action) -> Observation:
        if type(action) is not Action:
            require_action(action)
        key = action.id
        if key == RESET:
            frames = self._reset_level()
        elif self._state is not _NOT_FINISHED:
            frames = ()
        elif self._action_count == ACTION_LIMIT:
            self._state = State.GAME_OVER
            frames = (self._render_frame(self._position, self._action_count),)
        else:
            self._action_count = action_count = self._action_count + 1
            self._position = position = (
                self._apply_click(action) if key == CLICK else self._apply_key(self._position, key)
            )
            a, b = position.a, position.b
            if a in self._traps or b in self._traps:
                frames = self._trigger_trap()
            elif a == b:
                frames = self._complete_level()
            else:
                frames = (self._render_frame(position, action_count),)

        # The frozen dataclass's constructor would double the cost of a step.
        observation = _allocate(Observation)
        _set_frames(observation, frames)
        _set_state(observation, self._state)
        _set_completed(observation, self._levels_completed)
        _set_win_levels(observation, len(self.levels))
        _set_available(observation, _AVAILABLE_ACTIONS)
        _set_gap(observation, False)
        _set_error(observation, "")
        return observation

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Share the rules, the renderer and their caches, which do not depend on the state."""
        duplicate = memo[id(self)] = copy.copy(self)
        for name in vars(self).keys() - _SHARED_ATTRIBUTES:
            setattr(duplicate, name, copy.deepcopy(getattr(self, name), memo))
        return duplicate

    def _load_level(self, index: int) -> None:
        self._levels_completed = index
        self._rules, self._renderer = Rules(self.levels[index]), Renderer(self.levels[index])
        self._apply_key = lru_cache(_MAX_CACHED_MOVES)(self._rules.apply_key)
        self._render_frame, self._traps = self._renderer.render_frame, self._rules.traps
        self._restore_initial_state()

    def _restore_initial_state(self) -> None:
        self._position = self._rules.initial_position
        self._action_count, self._state = 0, _NOT_FINISHED

    def _reset_level(self) -> tuple[Frame, ...]:
        if self._state is State.WIN:
            self._load_level(0)
        self._restore_initial_state()
        return (self._render_frame(self._position, 0),)

    def _apply_click(self, action: Action) -> Position:
        position = self._position
        if not position.blocks or (cell := self._renderer.get_cell(action.x, action.y)) is None:
            return position
        return self._rules.apply_click(position, cell)

    def _trigger_trap(self) -> tuple[Frame, ...]:
        animation = self._renderer.render_trap(self._position, self._action_count, self._traps)
        self._position = self._rules.respawn_pieces(self._position)
        return *animation, self._render_frame(self._position, self._action_count)

    def _complete_level(self) -> tuple[Frame, ...]:
        solved_frame = self._render_frame(self._position, self._action_count)
        if self._levels_completed + 1 == len(self.levels):
            self._levels_completed, self._state = len(self.levels), State.WIN
            return (solved_frame,)
        self._load_level(self._levels_completed + 1)
        return solved_frame, self._render_frame(self._position, 0)


def _collect_levels(maps: Iterable[str | Level]) -> tuple[Level, ...]:
    levels: list[Level] = []
    for number, item in enumerate(maps, start=1):
        try:
            levels += [item] if isinstance(item, Level) else parse_levels(item)
        except GameError as error:
            raise InvalidInputError(f"item {number} of the maps: {error}") from None
    if not levels:
        raise InvalidInputError("m0r0 needs at least one level map")
    return tuple(levels)
