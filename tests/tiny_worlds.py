"""Small grid games with one mechanic each, and seeded random colours and layouts."""

import random
from collections import deque

import numpy as np

from game.types import CLICK, RESET, Action, GameInfo, Observation, State

DIRECTIONS = {1: (0, -1), 2: (0, 1), 3: (-1, 0), 4: (1, 0)}
ROLES = ("floor", "wall", "player", "exit", "item", "door", "unselected")


def add_direction(cell, direction):
    return cell[0] + direction[0], cell[1] + direction[1]


class Maze:
    """Move to the exit. A state is (player cell, extra state); ``None`` means death."""

    available_actions = (1, 2, 3, 4)

    def __init__(self, rng):
        self.size = rng.randint(7, 10)
        cells = [(x, y) for x in range(self.size) for y in range(self.size)]
        rng.shuffle(cells)
        self.walls = set(cells[: self.size])
        self.free_cells = cells[self.size :]
        self.exit = self.free_cells.pop()
        extra_state = self.add_elements(rng)
        self.start = (self.free_cells.pop(), extra_state)

    def add_elements(self, rng):
        return None

    def add_partition(self, rng):
        """Separate the exit from ``free_cells`` by a wall with one gap. Return the gap."""
        column = self.size // 2
        gap = (column, rng.randrange(self.size))
        self.walls = (self.walls | {(column, y) for y in range(self.size)}) - {gap}
        self.exit = next(cell for cell in self.free_cells if cell[0] > column)
        self.free_cells = [cell for cell in self.free_cells if cell[0] < column]
        return gap

    def is_open(self, cell):
        return min(cell) >= 0 and max(cell) < self.size and cell not in self.walls

    def apply_key(self, state, key):
        cell = add_direction(state[0], DIRECTIONS[key])
        return self.enter_cell(state, cell, DIRECTIONS[key]) if self.is_open(cell) else state

    def enter_cell(self, state, cell, direction):
        return cell, state[1]

    def apply_click(self, state, cell):
        return state

    def is_won(self, state):
        return state[0] == self.exit

    def get_element_roles(self, state):
        return {}

    def get_cell_roles(self, state):
        fixed = dict.fromkeys(self.walls, "wall") | {self.exit: "exit"}
        return fixed | self.get_element_roles(state) | {state[0]: "player"}

    def compute_shortest_length(self):
        depths, queue = {self.start: 0}, deque([self.start])
        while queue:
            state = queue.popleft()
            if self.is_won(state):
                return depths[state]
            successors = [self.apply_key(state, key) for key in DIRECTIONS]
            if CLICK in self.available_actions:
                successors += [self.apply_click(state, cell) for cell in self.get_cell_roles(state)]
            for after in successors:
                if after and after not in depths:
                    depths[after] = depths[state] + 1
                    queue.append(after)
        return 0


class Hazards(Maze):
    def add_elements(self, rng):
        self.special_cells = {self.free_cells.pop() for _ in range(self.size)}

    def enter_cell(self, state, cell, direction):
        return None if cell in self.special_cells else (cell, None)

    def get_element_roles(self, state):
        return dict.fromkeys(self.special_cells, "item")


class Traps(Hazards):
    def enter_cell(self, state, cell, direction):
        return self.start if cell in self.special_cells else (cell, None)


class Ice(Hazards):
    def add_elements(self, rng):
        self.special_cells = {self.free_cells.pop() for _ in range(3 * self.size)}

    def enter_cell(self, state, cell, direction):
        while cell in self.special_cells and self.is_open(add_direction(cell, direction)):
            cell = add_direction(cell, direction)
        return cell, None


class Teleports(Hazards):
    def add_elements(self, rng):
        far_cell = next(cell for cell in reversed(self.free_cells) if cell[0] > self.size // 2)
        self.walls.add(self.add_partition(rng))
        self.special_cells = (self.free_cells.pop(), far_cell)

    def enter_cell(self, state, cell, direction):
        return (
            self.special_cells[cell == self.special_cells[0]]
            if cell in self.special_cells
            else cell
        ), None


class Coins(Maze):
    """The exit wins once every coin is collected."""

    def add_elements(self, rng):
        return frozenset(self.free_cells.pop() for _ in range(4))

    def enter_cell(self, state, cell, direction):
        return cell, state[1] - {cell}

    def is_won(self, state):
        return state[0] == self.exit and not state[1]

    def get_element_roles(self, state):
        return dict.fromkeys(state[1], "item")


class Keys(Maze):
    """The door is passable once the player has collected the key."""

    def add_elements(self, rng):
        self.door = self.add_partition(rng)
        self.key = self.free_cells.pop()
        return False

    def enter_cell(self, state, cell, direction):
        return state if cell == self.door and not state[1] else (cell, state[1] or cell == self.key)

    def get_element_roles(self, state):
        return {self.door: "door"} | ({} if state[1] else {self.key: "item"})


class Switches(Keys):
    """Each step onto the switch toggles the door."""

    def enter_cell(self, state, cell, direction):
        return (
            state if cell == self.door and not state[1] else (cell, state[1] ^ (cell == self.key))
        )

    def get_element_roles(self, state):
        return {self.key: "item"} | ({} if state[1] else {self.door: "door"})


class Pushing(Maze):
    """Push the box onto the exit."""

    def add_elements(self, rng):
        return self.free_cells.pop()

    def enter_cell(self, state, cell, direction):
        if cell != state[1]:
            return cell, state[1]
        return (
            (cell, add_direction(cell, direction))
            if self.is_open(add_direction(cell, direction))
            else state
        )

    def is_won(self, state):
        return state[1] == self.exit

    def get_element_roles(self, state):
        return {state[1]: "item"}


class Mirrored(Pushing):
    """A second object, with left and right exchanged, must reach the exit."""

    def apply_key(self, state, key):
        dx, dy = DIRECTIONS[key]
        cells = add_direction(state[0], (dx, dy)), add_direction(state[1], (-dx, dy))
        after = tuple(
            new if self.is_open(new) else old for old, new in zip(state, cells, strict=True)
        )
        return state if after[0] == after[1] else after


class Selection(Pushing):
    """A click selects which of two objects the keys move. Each must occupy an exit."""

    available_actions = (1, 2, 3, 4, 6)

    def add_elements(self, rng):
        self.second_exit = self.free_cells.pop()
        return self.free_cells.pop()

    def enter_cell(self, state, cell, direction):
        return state if cell == state[1] else (cell, state[1])

    def apply_click(self, state, cell):
        return state[::-1] if cell == state[1] else state

    def is_won(self, state):
        return set(state) == {self.exit, self.second_exit}

    def get_element_roles(self, state):
        return {self.second_exit: "exit", state[1]: "unselected"}


class Patrol(Maze):
    """A guard cycles along its row whenever the player moves. Contact with it is fatal."""

    def add_elements(self, rng):
        self.row = self.size // 2
        self.walls = {cell for cell in self.walls if cell[1] != self.row}
        self.exit = next(cell for cell in self.free_cells if cell[1] > self.row)
        self.free_cells = [cell for cell in self.free_cells if cell[1] < self.row]
        return 0

    def enter_cell(self, state, cell, direction):
        guard_column = (state[1] + 1) % self.size
        return (
            None
            if cell in ((guard_column, self.row), (state[1], self.row))
            else (cell, guard_column)
        )

    def get_element_roles(self, state):
        return {(state[1], self.row): "item"}


MECHANICS = (
    Maze,
    Hazards,
    Traps,
    Ice,
    Teleports,
    Coins,
    Keys,
    Switches,
    Pushing,
    Mirrored,
    Selection,
)


class TinyGame:
    """An environment of ``levels`` solvable levels, whose cell size varies by level."""

    def __init__(self, mechanic, seed, levels=3):
        rng = random.Random(f"{mechanic.__name__}{seed}")
        self.info = GameInfo(mechanic.__name__.lower())
        self.colours = dict(zip(ROLES, rng.sample(range(16), len(ROLES)), strict=True))
        self.levels = []
        while len(self.levels) < levels:
            level = mechanic(rng)
            if level.compute_shortest_length() >= 7:
                self.levels.append(level)
        self.level_index, self.state = 0, self.levels[0].start

    def start(self):
        return self.step(Action(RESET))

    def step(self, action):
        level = self.levels[self.level_index]
        if action.id == RESET:
            self.state = level.start
        elif self.state is None:
            return self._make_observation([], State.GAME_OVER)
        else:
            scale, offset = self._get_geometry(level)
            cell = ((action.x - offset) // scale, (action.y - offset) // scale)
            before = self.state
            self.state = (
                level.apply_click(before, cell)
                if action.id == CLICK
                else level.apply_key(before, action.id)
            )
            if self.state is None:
                return self._make_observation([self._render_frame(level, before)], State.GAME_OVER)
        frames = [self._render_frame(level, self.state)]
        if level.is_won(self.state):
            self.level_index += 1
            if self.level_index == len(self.levels):
                return self._make_observation(frames, State.WIN)
            self.state = self.levels[self.level_index].start
            frames.append(self._render_frame(self.levels[self.level_index], self.state))
        return self._make_observation(frames, State.NOT_FINISHED)

    def _get_geometry(self, level):
        scale = 62 // level.size
        return scale, (64 - scale * level.size) // 2

    def _render_frame(self, level, state):
        scale, offset = self._get_geometry(level)
        cells = np.full((level.size, level.size), self.colours["floor"], dtype=np.uint8)
        for (x, y), role in level.get_cell_roles(state).items():
            cells[y, x] = self.colours[role]
        frame = np.full((64, 64), self.colours["wall"], dtype=np.uint8)
        end = offset + scale * level.size
        frame[offset:end, offset:end] = cells.repeat(scale, 0).repeat(scale, 1)
        return frame

    def _make_observation(self, frames, state):
        return Observation(
            tuple(frames),
            state,
            self.level_index,
            len(self.levels),
            self.levels[0].available_actions,
        )
