"""Contact: some object is on a class, or none is."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from explorer.goals.objects.base import GoalState, ObjectGoal
from explorer.goals.objects.context import UNREACHABLE_DISTANCE, GoalContext
from explorer.goals.relation import Kind, Relation
from explorer.goals.tiles.scene import TileScene
from explorer.models.tiles.state import Indices
from frame_processor.bitboards import Point, get_bounds


def count_violations(scene: TileScene, relation: Relation) -> Indices:
    """Count the forbidden contacts, or 1 if the required one is missing."""
    counts = scene.count_on(relation.subject, relation.target)
    return counts if relation.kind is Kind.NONE_ON else (counts == 0).astype(np.intp)


class ContactGoal(ObjectGoal):
    """Holds when some object of the subject steps onto the target: a colour, or another object."""

    depends_on_steps = True

    def __init__(self, context: GoalContext, relation: Relation) -> None:
        super().__init__(context, relation)
        self._members, target = context.find_members(relation.subject), relation.target
        self._destinations: list[tuple[int, Point]] = []
        """The index of a member, and a position at which it is on the target colour."""
        self._pairs: list[tuple[int, int]] = []
        """The indices of a member and of a target object, the lower first."""
        if not isinstance(target, int):
            pairs = product(self._members, context.find_members(target))
            self._pairs = sorted({(min(i, j), max(i, j)) for i, j in pairs if i != j})
        elif target in context.targets:
            x, y, width, height = get_bounds(context.targets[target])
            centre, count = (x + width // 2, y + height // 2), context.config.max_contact_positions
            for index in self._members:
                positions = context.find_target_positions(index, target) or (centre,)
                self._destinations += [(index, position) for position in positions[:count]]
        self.is_applicable = bool(self._destinations or self._pairs)

    @classmethod
    def propose_relations(
        cls, context: GoalContext, is_won: bool
    ) -> Iterator[tuple[Relation, int]]:
        # Experiments reach every colour anyway, unless a path has to be painted first.
        is_painted = context.dynamics.tile_clicks is not None
        for colour, family in product(context.targets, context.families):
            if context.initial_layers[colour] if is_painted else is_won:
                yield Relation(Kind.SOME_ON, family, colour), 0
        for family, other in product(context.families, repeat=2):
            relation, max_pairs = Relation(Kind.SOME_ON, family, other), context.config.max_pairs
            if family <= other and len(cls(context, relation)._pairs) <= max_pairs:
                yield relation, 2 if family == other else 4

    def is_satisfied(self, state: GoalState) -> bool:
        objects, pairs = state.outcome.state.objects, self._pairs
        count = len(objects)  # after a restart, only the initial objects remain
        for attempt in state.outcome.attempts:
            index, contact, hit_indices = attempt.mover, attempt.contact, attempt.hit_indices
            if self.relation.target in contact.entered and index in self._members and index < count:
                if not (item := objects[index]) or item.position == contact.moved.position:
                    return True
            elif hit_indices and any((min(index, j), max(index, j)) in pairs for j in hit_indices):
                return True
        for i, j in pairs:
            if j < count and (a := objects[i]) and (b := objects[j]) and a.overlaps(b):
                return True
        return False

    def compute_distance(self, state: GoalState, /) -> float:
        if self.is_satisfied(state):
            return 0
        model_state, compute_cost = state.outcome.state, self.context.compute_path_cost
        costs = [compute_cost(model_state, index, point) for index, point in self._destinations]
        for i, j in self._pairs:
            if j < len(model_state.objects) and (other := model_state.objects[j]):
                costs.append(compute_cost(model_state, i, other.position, j))
        return 1 + min(costs, default=UNREACHABLE_DISTANCE)
