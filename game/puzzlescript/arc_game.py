"""The ``arcengine`` game class that imported PuzzleScript games derive from."""

from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from arcengine import ARCBaseGame, Camera, Level

from game.puzzlescript.definition import DEFINITION_FILE
from game.puzzlescript.engine import Engine, load_engine
from game.types import RESET, Frame


class _FrameCamera(Camera):
    """Returns a frame that is already rendered, in place of drawing ``arcengine`` sprites."""

    frame: Frame

    def render(self, sprites: Any) -> Frame:
        return self.frame


class PuzzleScriptGame(ARCBaseGame):
    """One play of the game that ``import-puzzlescript`` wrote to the subclass's ``directory``."""

    directory: ClassVar[Path]

    def __init__(self) -> None:
        self._frame_camera = _FrameCamera()
        definition = self._engine.definition
        super().__init__(
            game_id=self.directory.name,
            levels=[Level() for _ in definition.levels],
            camera=self._frame_camera,
            available_actions=list(definition.actions),
        )

    @cached_property
    def _engine(self) -> Engine:
        return load_engine(self.directory / DEFINITION_FILE)

    def close(self) -> None:
        """Release the engine. Its process ends unless another play of the game is open."""
        vars(self).pop("_engine", None)

    def on_set_level(self, level: Level) -> None:
        """Restore the initial board and the action limit of the current level."""
        self._level = self._engine.definition.levels[self.level_index]
        self._board = self._checkpoint = self._level.initial_board
        self._remaining_actions = self._level.action_limit
        self._pending_boards: list[str] = []
        self._won = False
        self._render_board(self._board)

    def step(self) -> None:
        """Render the next frame of the current action, and complete the action on its last."""
        if not self._pending_boards:
            self._apply_action(self.action.id.value)
        self._render_board(self._pending_boards.pop(0))
        if self._pending_boards:
            return
        if self._won:
            self.next_level()
        elif self._remaining_actions == 0:
            self.lose()
        self.complete_action()

    def _apply_action(self, action_id: int) -> None:
        """Queue the boards of ``action_id``. An unavailable action only uses up the limit."""
        if action_id != RESET:
            self._remaining_actions -= 1
        if action_id not in self._engine.definition.actions:
            self._pending_boards = [self._board]
            return
        turn = self._engine.play_turn(self._level.index, self._board, action_id)
        self._checkpoint = turn.checkpoint or self._checkpoint
        self._board = self._checkpoint if turn.restarted else turn.boards[-1]
        self._pending_boards = [*turn.boards[:-1], self._board]
        self._won = turn.won

    def _render_board(self, board: str) -> None:
        self._frame_camera.frame = self._engine.renderer.render_frame(
            board, self._level.column_count, self._remaining_actions / self._level.action_limit
        )
