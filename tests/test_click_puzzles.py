"""Click puzzles without objects, in which the model must learn non-local click effects."""

import numpy as np
import pytest
from pictures import compose_frame, make_block
from scipy import ndimage

from agents import HeuristicAgent
from arc_explorer import play_game
from game.types import CLICK, RESET, Action, GameInfo, Observation, State


class ClickPuzzle:
    """Three levels of one puzzle. Subclasses generate, render, update and check the tiles."""

    info = GameInfo("click-puzzle")

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.colours = self.rng.permutation(16).tolist()
        self.initial_tiles = [self.generate_tiles() for _ in range(3)]
        self.level_index = 0

    def start(self):
        return self.step(Action(RESET))

    def step(self, action):
        self.tiles = (
            self.initial_tiles[self.level_index]
            if action.id == RESET
            else self.apply_click(action.x, action.y)
        )
        frames = [self.render_frame()]
        if self.is_solved():
            self.level_index += 1
            self.tiles = self.initial_tiles[self.level_index % 3]
            frames += [self.render_frame()] * (self.level_index < 3)
        state = State.WIN if self.level_index == 3 else State.NOT_FINISHED
        return Observation(tuple(frames), state, self.level_index, 3, (CLICK,))


class LightsOut(ClickPuzzle):
    """A click flips a tile and its neighbours."""

    def generate_tiles(self):
        self.tiles = np.zeros((3, 3), dtype=int)
        for cell in self.rng.choice(9, 4, replace=False):
            self.tiles = self.apply_click(8 + 16 * (cell % 3), 8 + 16 * (cell // 3))
        return self.tiles

    def apply_click(self, x, y):
        rows, columns = np.indices((3, 3))
        is_flipped = abs(rows - (y - 8) // 16) + abs(columns - (x - 8) // 16) <= 1
        return self.tiles ^ (is_flipped & (8 <= min(x, y) <= max(x, y) < 56))

    def render_frame(self):
        cells = np.array(self.colours, dtype=np.uint8)[self.tiles]
        return compose_frame((8, 8, cells.repeat(16, 0).repeat(16, 1)), colour=self.colours[2])

    def is_solved(self):
        return not self.tiles.any()


class Rings(ClickPuzzle):
    """Two buttons rotate two overlapping rings. Colour 0 must end between its markers."""

    RINGS = ([0, 1, 2, 3, 9, 8, 7, 6], [2, 3, 4, 5, 11, 10, 9, 8])

    def generate_tiles(self):
        tiles = self.rng.integers(1, 6, 12)
        tiles[self.rng.choice([0, 1, 6, 7])] = 0
        return tiles

    def apply_click(self, x, y):
        tiles = self.tiles.copy()
        if 50 <= y < 57 and x // 8 in (1, 6):
            ring = self.RINGS[x // 8 == 6]
            tiles[ring] = np.roll(tiles[ring], 1)
        return tiles

    def render_frame(self):
        colours = self.colours
        tiles = [
            (5 + 10 * (i % 6), 13 + 11 * (i // 6), make_block(4, 4, colours[c]))
            for i, c in enumerate(self.tiles)
        ]
        markers = [(x, y, make_block(2, 2, colours[0])) for x in (53, 59) for y in (22, 28)]
        buttons = [(x, 50, make_block(8, 7, colours[6 + i])) for i, x in enumerate((8, 48))]
        return compose_frame(*tiles, *markers, *buttons, colour=colours[8])

    def is_solved(self):
        return self.tiles[11] == 0


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("puzzle", [LightsOut, Rings])
def test_agent_solves_click_puzzles_with_dynamic_regions(puzzle, seed):
    result = play_game(puzzle(seed), HeuristicAgent(seed), max_actions=600)
    assert result.levels_completed == 3
    assert result.level_actions[-1] < 80


class TileGridPuzzle(ClickPuzzle):
    """A grid of varying size, too large to test tile by tile. The last click is marked."""

    GRID_SIZES = (9, 7, 11)
    last_click = None

    def __init__(self, seed):
        self.grid_sizes = iter(self.GRID_SIZES)
        super().__init__(seed)

    def get_geometry(self):
        tile_size = 58 // len(self.tiles)
        return tile_size, (64 - tile_size * len(self.tiles)) // 2

    def apply_click(self, x, y):
        tile_size, margin = self.get_geometry()
        row, column = (y - margin) // tile_size, (x - margin) // tile_size
        if not 0 <= min(row, column) <= max(row, column) < len(self.tiles):
            return self.tiles
        self.last_click = row, column
        return self.paint_tiles(self.tiles.copy(), row, column)

    def paint_tiles(self, tiles, row, column):
        if tiles[row, column] < 2:
            tiles[row, column] ^= 1
        return tiles

    def render_frame(self):
        tile_size, margin = self.get_geometry()
        cells = (
            np.array(self.colours, dtype=np.uint8)[self.tiles]
            .repeat(tile_size, 0)
            .repeat(tile_size, 1)
        )
        if self.last_click and max(self.last_click) < len(self.tiles):
            y, x = (tile_size * index + tile_size // 2 for index in self.last_click)
            cells[y, x - 1 : x + 2] = cells[y - 1 : y + 2, x] = self.colours[8]
        return compose_frame((margin, margin, cells), colour=self.colours[9])


class PairFlip(TileGridPuzzle):
    """A click flips a tile and the next one. All tiles must become 0."""

    def generate_tiles(self):
        size = next(self.grid_sizes)
        tiles = np.zeros((size, size), dtype=int)
        for row, column in self.rng.integers(size - 1, size=(12, 2)):
            self.paint_tiles(tiles, row, column)
        return tiles

    def paint_tiles(self, tiles, row, column):
        tiles[row, column : column + 2] ^= 1
        return tiles

    def is_solved(self):
        return not self.tiles.any()


class Reflection(TileGridPuzzle):
    """The right region must mirror the left one, which ignores clicks."""

    def generate_tiles(self):
        size = next(self.grid_sizes)
        tiles = np.zeros((size, size), dtype=int)
        tiles[:, size // 2] = 3
        tiles[self.rng.choice(size, 4, replace=False), self.rng.integers(1, size // 2, size=4)] = 2
        return tiles

    def paint_tiles(self, tiles, row, column):
        return super().paint_tiles(tiles, row, column) if column > len(tiles) // 2 else tiles

    def is_solved(self):
        return ((self.tiles > 0) == (self.tiles[:, ::-1] > 0)).all()


class Connection(TileGridPuzzle):
    """Painted tiles must connect two terminals around a wall."""

    def generate_tiles(self):
        size = next(self.grid_sizes)
        tiles = np.zeros((size, size), dtype=int)
        tiles[: size - 2, size // 2], tiles[1, 1], tiles[1, -2] = 2, 3, 4
        return tiles

    def is_solved(self):
        labels, _ = ndimage.label(np.isin(self.tiles, (1, 3, 4)))
        return labels[1, 1] == labels[1, -2]


class GraphColouring(TileGridPuzzle):
    """No tile may have the colour of its neighbour."""

    def generate_tiles(self):
        return np.zeros((next(self.grid_sizes),) * 2, dtype=int)

    def is_solved(self):
        return np.diff(self.tiles, axis=0).all() and np.diff(self.tiles, axis=1).all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("puzzle", [PairFlip, Reflection, Connection, GraphColouring])
def test_agent_solves_large_grids_with_the_tile_click_model(puzzle, seed):
    result = play_game(puzzle(seed), HeuristicAgent(seed), max_actions=700)
    assert result.levels_completed == 3
    assert result.level_actions[-1] < TileGridPuzzle.GRID_SIZES[-1] ** 2
