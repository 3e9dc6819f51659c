"""Adjacency: some member of a class is beside another class, or none is beside its own."""

from collections.abc import Iterator

import numpy as np

from explorer.goals.objects.base import ConstraintGoal
from explorer.goals.objects.context import GoalContext
from explorer.goals.relation import Kind, Relation
from explorer.goals.tiles.scene import TileScene
from explorer.models.objects.state import DIRECTIONS, Background
from explorer.models.tiles.state import Indices
from frame_processor.bitboards import Bitboard, shift_bitboard


def count_violations(scene: TileScene, relation: Relation) -> Indices:
    """Return 1 where no subject is in a cell beside the target."""
    return (scene.count_beside(relation.subject, relation.target) == 0).astype(np.intp)


class SeparationGoal(ConstraintGoal):
    """Holds when no paintable tile is beside one of its own colour."""

    @classmethod
    def propose_relations(
        cls, context: GoalContext, is_won: bool
    ) -> Iterator[tuple[Relation, int]]:
        if context.is_tile_puzzle:
            yield Relation(Kind.NONE_BESIDE), 1

    def find_violations(self, background: Background) -> list[Bitboard]:
        size, paintable = self.context.tile_clicks.tile_size, self.context.paintable_tiles
        layers = [tiles for layer in background.layers if (tiles := layer & paintable)]
        return [
            sum([tiles & shift_bitboard(tiles, dx * size, dy * size) for tiles in layers])
            for dx, dy in DIRECTIONS
        ]
