"""Containment: every object is on, or enclosed by, a target."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray

from explorer.goals.frames.scene import MAX_DISTANCE, FrameScene, get_doubled_centres
from explorer.goals.objects.base import GoalState, ObjectGoal
from explorer.goals.objects.context import UNREACHABLE_DISTANCE, GoalContext
from explorer.goals.relation import Kind, Relation, TokenClass
from explorer.goals.tiles.scene import TileScene
from explorer.models.tiles.state import Indices
from frame_processor.bitboards import Point
from frame_processor.tracking import Objects

FRAME_RELATIONS = [Relation(Kind.ALL_ON, None, TokenClass("a target of its size"))]


def measure_frame(scene: FrameScene) -> NDArray[np.float64]:
    """Return the summed distance from each target to a moved object that it equals in size.

    An outline also matches an object that fits exactly inside it.
    """
    segments, targets = scene.segments, scene.targets
    is_wide = np.minimum(segments.width, segments.height) >= targets.config.min_shape_side
    moved = np.flatnonzero(scene.has_moved & is_wide)[: targets.config.max_objects, None]
    if not len(moved):
        return np.array([MAX_DISTANCE * len(targets.colours)])
    extra_width = targets.sizes[0] - segments.width[moved]
    extra_height = targets.sizes[1] - segments.height[moved]
    dx, dy = get_doubled_centres(segments)[:, moved] - targets.centres[:, None]
    fits = (extra_width == 0) | (extra_width == 2) & targets.is_outline
    fits &= extra_width == extra_height
    distances = np.where(fits, np.hypot(dx, dy) / 2, MAX_DISTANCE)
    nearest = distances.min(axis=0, initial=MAX_DISTANCE)
    is_movable = (segments.colour[moved] == targets.colours).any(axis=0)
    return np.array([np.where(is_movable, MAX_DISTANCE, nearest).sum()])


def count_violations(scene: TileScene, relation: Relation) -> Indices:
    """Count the subjects that are not on a target tile."""
    return scene.count_members(relation.subject) - scene.count_on(relation.subject, relation.target)


class FillGoal(ObjectGoal):
    """Holds when every object of the family is on a target position, or every one is occupied."""

    def __init__(self, context: GoalContext, relation: Relation) -> None:
        super().__init__(context, relation)
        self._positions: dict[int, tuple[Point, ...]] = {}
        if relation.colour in context.targets:
            for index in context.find_members(relation.subject):
                positions = context.find_target_positions(index, relation.colour)
                if 0 < len(positions) <= context.config.max_fill_positions:
                    self._positions[index] = positions
        distinct = {position for positions in self._positions.values() for position in positions}
        self._required_count = min(len(self._positions), len(distinct))
        self.is_applicable = self._required_count > 0

    @classmethod
    def propose_relations(
        cls, context: GoalContext, is_won: bool
    ) -> Iterator[tuple[Relation, int]]:
        """Prefer a colour that marks exactly as many positions as there are objects."""
        subjects = context.families if is_won or len(context.state.objects) > 1 else []
        for colour, subject in product(
            context.targets, [*subjects, None] if subjects[1:] else subjects
        ):
            members = context.find_members(subject)
            positions = {p for i in members for p in context.find_target_positions(i, colour)}
            yield Relation(Kind.ALL_ON, subject, colour), 1 if len(positions) == len(members) else 3

    def compute_distance(self, state: GoalState, /) -> float:
        """Match objects to positions greedily by Manhattan distance, and sum the matches."""
        objects, step_size = state.outcome.state.objects, self.context.step_size
        options = sorted(
            (abs(item.x - x) + abs(item.y - y), index, x, y)
            for index, positions in self._positions.items()
            if index < len(objects) and (item := objects[index])
            for x, y in positions
        )
        matched: set[int | Point] = set()
        total = approach = 0.0
        for distance, index, x, y in options:
            if index not in matched and (x, y) not in matched:
                matched.update((index, (x, y)))
                if distance:
                    total += self.context.config.subgoal_cost + distance / step_size
                    approach = approach or self._compute_pusher_distance(objects, index) / step_size
        missing_count = max(0, self._required_count - len(matched) // 2)
        return total + approach / 2 + UNREACHABLE_DISTANCE * missing_count

    def _compute_pusher_distance(self, objects: Objects, index: int) -> int:
        """Return the pixels from object ``index`` to the nearest object outside this goal."""
        item = objects[index]
        assert item is not None
        others = (other for i, other in enumerate(objects) if other and i not in self._positions)
        return min((abs(other.x - item.x) + abs(other.y - item.y) for other in others), default=0)
