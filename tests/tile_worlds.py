"""More one-mechanic grid games, whose rules repeat or trigger one another."""

from tiny_worlds import DIRECTIONS, Keys, Maze, Pushing, add_direction


class Gravity(Maze):
    """After each move the player falls until it lands, unless it is on a ladder."""

    def add_elements(self, rng):
        columns = rng.sample(range(self.size), 2)
        self.ladders = {cell for cell in self.free_cells if cell[0] in columns}
        self.free_cells.sort(key=lambda cell: cell[1])
        return None

    def enter_cell(self, state, cell, direction):
        while cell not in self.ladders and self.is_open(add_direction(cell, (0, 1))):
            cell = add_direction(cell, (0, 1))
        return cell, None

    def get_element_roles(self, state):
        return dict.fromkeys(self.ladders, "item")


class Chains(Maze):
    """A row of boxes of any length can be pushed. Some box must reach the exit."""

    def add_elements(self, rng):
        return frozenset(self.free_cells.pop() for _ in range(2 * self.size // 3))

    def enter_cell(self, state, cell, direction):
        end = cell
        while end in state[1]:
            end = add_direction(end, direction)
        if end == cell:
            return cell, state[1]
        return (cell, state[1] - {cell} | {end}) if self.is_open(end) else state

    def is_won(self, state):
        return self.exit in state[1]

    def get_element_roles(self, state):
        return dict.fromkeys(state[1], "item")


class PressurePlate(Keys):
    """The door is open while the box is on the plate."""

    def add_elements(self, rng):
        super().add_elements(rng)
        return self.free_cells.pop()

    def enter_cell(self, state, cell, direction):
        box = add_direction(cell, direction) if cell == state[1] else state[1]
        is_closed = self.door in (cell, box) and state[1] != self.key
        return state if is_closed or not self.is_open(box) else (cell, box)

    def get_element_roles(self, state):
        door = {} if state[1] == self.key else {self.door: "door"}
        return door | {self.key: "unselected", state[1]: "item"}


class Holes(Keys):
    """The gap is a hole, which only the box can fill."""

    def add_elements(self, rng):
        self.door = self.add_partition(rng)
        return self.free_cells.pop()

    def enter_cell(self, state, cell, direction):
        if cell != state[1]:
            return state if cell == self.door and state[1] else (cell, state[1])
        box = add_direction(cell, direction)
        return (cell, None if box == self.door else box) if self.is_open(box) else state

    def get_element_roles(self, state):
        return {self.door: "door", state[1]: "item"} if state[1] else {}


class Chaser(Pushing):
    """An enemy in line with the player approaches it, and contact restarts the level."""

    def enter_cell(self, state, cell, direction):
        dx, dy = cell[0] - state[1][0], cell[1] - state[1][1]
        step = ((dx > 0) - (dx < 0), (dy > 0) - (dy < 0))
        enemy = add_direction(state[1], step) if step in DIRECTIONS.values() else state[1]
        enemy = enemy if self.is_open(enemy) else state[1]
        return self.start if cell in (enemy, state[1]) else (cell, enemy)

    def is_won(self, state):
        return state[0] == self.exit


class Momentum(Maze):
    """The player cannot reverse its last move, which the frame does not show."""

    def enter_cell(self, state, cell, direction):
        return state if state[1] == (-direction[0], -direction[1]) else (cell, direction)


class Kicking(Pushing):
    """A pushed box slides until it is stopped, and the player stays."""

    def enter_cell(self, state, cell, direction):
        if cell != state[1]:
            return cell, state[1]
        while self.is_open(add_direction(cell, direction)):
            cell = add_direction(cell, direction)
        return state[0], cell
