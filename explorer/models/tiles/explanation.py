"""Explains a step as rounds of one-cell moves, followed by changes in place."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from explorer.models.tiles.config import MatchingConfig
from explorer.models.tiles.state import VECTORS, Cell, Flags, Plane, TileState


class Layer(IntEnum):
    """The planes of a snapshot. A motion is 1 + a direction, or 0 for none."""

    BACKGROUND = 0
    FOREGROUND = 1
    PREVIOUS = 2  # the foreground before the step
    ARRIVAL = 3  # the latest motion of the object in the cell
    DEPARTURE = 4  # the latest motion out of the cell
    INITIAL = 5  # the background at the start of the level
    MOTION = 6  # the outcome of a round of moves
    NEW_BACKGROUND = 7  # the outcome of the changes
    NEW_FOREGROUND = 8


class Example(NamedTuple):
    """One step as training data. Each snapshot is indexed ``[Layer, row, column]``."""

    key: int
    memory: int
    is_terminal: bool
    """The step ended the episode or restarted the level, so only its first snapshot is known."""
    rounds: list[Plane]
    """A snapshot before each round of moves. The last round is empty unless it is the first."""
    final: Plane
    """The snapshot between the moves and the changes."""


class _Path(NamedTuple):
    start: Cell
    directions: list[int]


class StepExplainer:
    """Matches the objects of two states, given each sprite's family and the walkable classes."""

    def __init__(self, families: Plane, is_walkable: Flags, config: MatchingConfig) -> None:
        self._families, self._is_walkable, self._config = families, is_walkable, config
        self.signature = families.tobytes() + is_walkable.tobytes()
        """Equal for explainers that give equal results."""

    def explain_step(
        self,
        before: TileState,
        key: int,
        after: TileState,
        initial: TileState,
        is_terminal: bool = False,
    ) -> Example:
        """Return the example whose moves and changes turn ``before`` into ``after``."""
        snapshot = np.zeros((len(Layer), *before.background.shape), np.uint8)
        snapshot[Layer.BACKGROUND], snapshot[Layer.INITIAL] = before.background, initial.background
        snapshot[Layer.FOREGROUND] = snapshot[Layer.PREVIOUS] = before.foreground
        snapshot[Layer.NEW_BACKGROUND], snapshot[Layer.NEW_FOREGROUND] = after[:2]
        paths = [] if is_terminal else self._find_paths(before, key, after)
        rounds, arrival = [snapshot], snapshot[Layer.ARRIVAL].copy()
        while paths:
            following = snapshot.copy()
            following[Layer.ARRIVAL] = 0
            for cell, directions in paths:
                snapshot[Layer.MOTION][cell] = following[Layer.DEPARTURE][cell] = directions[0] + 1
                following[Layer.FOREGROUND][cell] = arrival[cell] = 0
            for cell, directions in paths:
                target = _move_cell(cell, directions[0])
                following[Layer.FOREGROUND][target] = snapshot[Layer.FOREGROUND][cell]
                following[Layer.ARRIVAL][target] = arrival[target] = directions[0] + 1
            paths = [_Path(_move_cell(c, ds[0]), ds[1:]) for c, ds in paths if ds[1:]]
            rounds.append(snapshot := following)
        final = snapshot.copy()
        final[Layer.ARRIVAL] = arrival
        return Example(key, before.memory, is_terminal, rounds, final)

    def _find_paths(self, before: TileState, key: int, after: TileState) -> list[_Path]:
        """Return the paths of the cheapest assignment of old objects to new ones."""
        changed = before.foreground != after.foreground
        if not changed.any():
            return []
        config = self._config
        is_near = changed.any(axis=0) | changed.any(axis=1)[:, None]
        old, new = (np.argwhere(is_near & (state.foreground != 0)) for state in (before, after))
        old_sprites, new_sprites = before.foreground[*old.T], after.foreground[*new.T]
        offsets = new - old[:, None]
        distances = np.abs(offsets).sum(axis=2)
        along = offsets @ (VECTORS[key] if key < len(VECTORS) else (0, 0))
        is_other_family = self._families[old_sprites][:, None] != self._families[new_sprites]
        costs = (
            distances**config.distance_exponent
            + config.off_axis_cost * (distances - along.clip(0))
            + config.undirected_cost * (key >= len(VECTORS)) * (distances > 0)
            + config.turn_cost * (offsets != 0).all(axis=2)
            + config.sprite_change_cost * (old_sprites[:, None] != new_sprites)
            + config.family_change_cost * is_other_family * np.maximum(distances, 1) ** 2
        ).clip(max=config.unmatched_cost)
        paths, unmatched = [], {(row, column) for row, column in old.tolist()}
        for i, j in zip(*linear_sum_assignment(costs), strict=True):
            start, end = (int(old[i, 0]), int(old[i, 1])), (int(new[j, 0]), int(new[j, 1]))
            if costs[i, j] >= config.unmatched_cost:
                continue
            directions = next(self._list_routes(before, after, start, end, key), None)
            if directions is not None:
                unmatched.remove(start)
                paths += [_Path(start, directions)] * bool(directions)
        return paths + list(self._infer_last_moves(before, key, after, sorted(unmatched), paths))

    def _list_routes(
        self, before: TileState, after: TileState, start: Cell, end: Cell, key: int
    ) -> Iterator[list[int]]:
        """Yield the unobstructed routes with at most one turn, the one along ``key`` first."""
        rows, columns = end[0] - start[0], end[1] - start[1]
        vertical = [2 if rows > 0 else 0] * abs(rows)
        horizontal = [1 if columns > 0 else 3] * abs(columns)
        endpoints = before.background[start], before.background[end]
        routes = [vertical + horizontal, horizontal + vertical]
        for route in routes[:: -1 if key % 2 else 1]:
            cell = start
            is_jump = route == [key, key] and not before.foreground[_move_cell(start, key)]
            for direction in [] if is_jump else route[:-1]:
                cell = _move_cell(cell, direction)
                background = before.background[cell]
                if not (self._is_walkable[background] or background in endpoints):
                    break
            else:
                yield route

    def _infer_last_moves(
        self,
        before: TileState,
        key: int,
        after: TileState,
        vanished: list[Cell],
        paths: list[_Path],
    ) -> Iterator[_Path]:
        """Yield a step along ``key`` for each object that plausibly vanished in the next cell."""
        if key >= len(VECTORS):
            return
        entered = {_move_cell(start, directions[0]) for start, directions in paths}
        height, width = before.background.shape
        for cell in vanished:
            target = _move_cell(cell, key)
            if not (0 <= target[0] < height and 0 <= target[1] < width):
                continue
            has_changed = before.background[target] != after.background[target]
            has_changed |= before.foreground[target] != after.foreground[target]
            is_special = (
                not self._is_walkable[before.background[target]] or before.foreground[target]
            )
            is_alone = (
                not paths and len(vanished) == 1 and self._families[before.foreground[cell]] == 1
            )
            if (cell in entered or is_alone) and (has_changed or is_special):
                yield _Path(cell, [key])


def _move_cell(cell: Cell, direction: int) -> Cell:
    return cell[0] + VECTORS[direction][0], cell[1] + VECTORS[direction][1]
