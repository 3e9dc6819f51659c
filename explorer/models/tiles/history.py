"""The frames of one level, as tokens and as layered states."""

from collections import Counter
from copy import copy
from typing import NamedTuple

import numpy as np

from explorer.models.tiles.layers import LayerParser
from explorer.models.tiles.occlusion import track_hidden_object
from explorer.models.tiles.state import Cell, TileState, update_memory
from explorer.models.tiles.tokens import Tokens, TokenTable, find_source_pixels, find_tile_pixels
from frame_processor.percept import Percept
from frame_processor.segmentation import Pixels
from frame_processor.tile_grid import TileGrid

_RECENT_STEPS = 100
"""How far back a frame is looked up, for what its objects covered."""


class Step(NamedTuple):
    """One frame of a level, and the key index that led to it from the previous frame."""

    tokens: Tokens
    key: int | None
    """None after a RESET, a gap or an action that the model does not cover."""
    is_death: bool = False
    is_win: bool = False
    is_restart: bool = False
    """The game restarted the level, without a GAME_OVER."""

    @property
    def is_terminal(self) -> bool:
        return self.is_death or self.is_restart


class LevelHistory:
    """The steps of one level on one grid. ``states[i]`` is the parse of ``steps[i]``."""

    def __init__(self, initial: Percept, grid: TileGrid, table: TokenTable) -> None:
        self.grid, self._table = grid, table
        self.tile_pixels = find_tile_pixels(initial.frame.shape, grid)
        self._sources = find_source_pixels(initial.mask).take(self.tile_pixels)
        self._encoded: tuple[bytes, Tokens] = b"", np.zeros(0, np.int32)
        self.steps = [Step(self.encode_frame(initial.frame), None)]
        self.states: list[TileState] = []
        tokens = self.steps[0].tokens
        self._margin_token = tokens[0, 0]
        self._is_board = tokens != self._margin_token
        self._is_board[0, 0] = not self._is_board.any()
        self.board = self._find_board()
        """The rows and columns that are not a uniform margin."""
        self._revealed: dict[Cell, int] = {}
        self._hidden: set[Cell] = set()

    def copy_start(self) -> "LevelHistory":
        """Return an unparsed history of the same board that has only the first step."""
        history = copy(self)
        history.steps, history._revealed = self.steps[:1], {}
        return history

    def compute_description_length(self, parser: LayerParser) -> float:
        """Return how many events the steps have: a move counts 1, and any other change 2."""
        states = np.array([state[:2] for state in self.states]).reshape(len(self.states), 2, -1)
        played = np.flatnonzero(
            [step.key is not None and not step.is_terminal for step in self.steps]
        )
        before, after = states[played - 1], states[played]
        length = 2.0 * np.count_nonzero(before[:, 0] != after[:, 0])
        old, new = parser.families[before[:, 1]], parser.families[after[:, 1]]
        for family in set(parser.families.tolist()) - {0}:
            was, now = old == family, new == family
            length += (
                np.count_nonzero(was != now) / 2
                + 1.5 * np.abs(was.sum(axis=1) - now.sum(axis=1)).sum()
            )
        return length

    def encode_frame(self, frame: Pixels) -> Tokens:
        """Return the tokens of ``frame``. Masked pixels repeat the nearest unmasked one."""
        tiles = frame.take(self._sources)
        if (data := tiles.tobytes()) != self._encoded[0]:  # each prediction encodes the same frame
            self._encoded = data, self._table.encode_tiles(tiles)
        return self._encoded[1]

    def add_step(self, step: Step, parser: LayerParser) -> bool:
        """Append ``step`` and parse it. Returns whether earlier states are now outdated."""
        self.steps.append(step)
        self._is_board |= step.tokens != self._margin_token
        board, self.board = self.board, self._find_board()
        self._count_tokens(step.tokens, parser)
        return board != self.board or self._parse_next_step(parser)

    def parse_steps(self, parser: LayerParser) -> None:
        """Parse all steps again, until no hidden background is revealed."""
        self._count_tokens(self.steps[0].tokens, parser)
        self._revealed.clear()
        is_outdated = True
        while is_outdated:
            self.states = [self._parse_initial_state(parser)]
            is_outdated = any([self._parse_next_step(parser) for _ in self.steps[1:]])  # noqa: C419

    def find_state(self, tokens: Tokens, parser: LayerParser) -> TileState:
        """Return the latest state that showed ``tokens``, or else a parse of them."""
        for step, state in zip(self.steps[:-_RECENT_STEPS:-1], reversed(self.states), strict=False):
            if np.array_equal(step.tokens, tokens):
                return state
        return self._parse_tokens(tokens, parser)

    def _parse_tokens(self, tokens: Tokens, parser: LayerParser) -> TileState:
        """Return the state of ``tokens``, with hidden backgrounds as in the latest state."""
        index = len(self.states) - 1
        latest = self.states[index]
        if np.array_equal(tokens, self.steps[0].tokens):
            initial = self.states[0]
            return TileState(initial.background.copy(), initial.foreground.copy(), latest.memory)
        background, foreground = latest.background.copy(), latest.foreground.copy()
        visible = tokens[self.board]
        for row, column in np.argwhere(visible != self.steps[index].tokens[self.board]).tolist():
            foreground[row, column], background[row, column] = parser.parse_token(
                int(visible[row, column]), int(background[row, column])
            )
        return TileState(background, foreground, latest.memory)

    def _find_board(self) -> tuple[slice, slice]:
        rows, columns = (np.flatnonzero(self._is_board.any(axis=axis)) for axis in (1, 0))
        return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)

    def _count_tokens(self, tokens: Tokens, parser: LayerParser) -> None:
        counts = parser.knowledge.token_counts
        for token, count in Counter(tokens[self.board].ravel().tolist()).items():
            if count > counts[token]:
                counts[token] = count

    def _parse_initial_state(self, parser: LayerParser) -> TileState:
        tokens = self.steps[0].tokens[self.board]
        parses = np.array([parser.parse_token(t) for t in tokens.ravel().tolist()], np.uint8)
        foreground, background = parses.T.reshape(2, *tokens.shape).copy()
        for cell, revealed in self._revealed.items():
            background[cell] = revealed
        cells = {(row, column) for row, column in np.argwhere(foreground).tolist()}
        self._hidden = cells - self._revealed.keys()
        return TileState(background, foreground)

    def _track_hidden_object(
        self, before: TileState, after: TileState, step: Step, parser: LayerParser
    ) -> None:
        tokens = self.steps[len(self.states) - 1].tokens[self.board]
        is_visible = tokens != np.array(parser.knowledge.background_tokens)[before.background]
        has_hidden = (~is_visible & (before.foreground != 0)).any()
        has_vanished = np.count_nonzero(after.foreground) < np.count_nonzero(before.foreground)
        if (has_hidden or has_vanished) and step.key is not None and not step.is_death:
            is_unchanged = tokens == step.tokens[self.board]
            track_hidden_object(before, after, is_visible, is_unchanged, step.key, parser.families)
            for cell in map(
                tuple, np.argwhere(is_unchanged & (after.foreground > before.foreground))
            ):
                parser.hidden_pairs.add((int(after.foreground[cell]), int(after.background[cell])))

    def _parse_next_step(self, parser: LayerParser) -> bool:
        """Append a state, and return whether it corrects a background of the initial state."""
        before, step = self.states[-1], self.steps[len(self.states)]
        after = self._parse_tokens(step.tokens, parser)
        if step.key is None:
            self.states.append(after._replace(memory=0))
            return False
        self._track_hidden_object(before, after, step, parser)
        has_changed = np.array(before.to_bytes() != after.to_bytes())
        memory = update_memory(np.array(before.memory, np.uint8), np.array(step.key), has_changed)
        self.states.append(after._replace(memory=int(memory)))
        knowledge, is_outdated = parser.knowledge, False
        for row, column in np.argwhere((before.foreground != 0) & (after.foreground == 0)).tolist():
            cell = row, column
            background = int(after.background[cell])
            token = knowledge.background_tokens[background]
            if cell in self._hidden:
                self._hidden.remove(cell)
                if background != before.background[cell] and token not in knowledge.trail_tokens:
                    self._revealed[cell], is_outdated = background, True
            elif background != before.background[cell]:
                knowledge.trail_tokens.add(token)
            elif cell not in self._revealed:
                knowledge.walkable_tokens.add(token)
        return is_outdated
