"""The goal that painted tiles connect the terminals of two colours."""

from collections.abc import Iterator
from itertools import combinations, islice

from explorer.goals.objects.base import ConstraintGoal
from explorer.goals.objects.context import GoalContext
from explorer.goals.relation import Kind, Relation
from explorer.models.objects.state import Background
from explorer.models.objects.tile_clicks import TileSet
from frame_processor.bitboards import INTERIOR, iterate_points, make_box, shift_four_ways


class ConnectionGoal(ConstraintGoal):
    """Holds when all tiles of a small Steiner tree between the terminals have been recoloured.

    The relation's ``subject`` holds the first colour, and its ``target`` the second.
    """

    def __init__(self, context: GoalContext, relation: Relation) -> None:
        super().__init__(context, relation)
        assert isinstance(relation.subject, int)
        colours, terminals = (relation.subject, relation.colour), _find_terminals(context)
        self.is_applicable = terminals.keys() >= set(colours)
        if self.is_applicable:
            layers = (
                context.initial_layers[colour] & context.tile_clicks.tiles for colour in colours
            )
            roots, leaves = sorted(layers, key=int.bit_count)
            starts = islice(iterate_points(leaves), context.config.max_tree_starts)
            first_targets = [leaves, *(make_box(x, y, 1, 1) for x, y in starts)]
            trees = filter(None, (self._grow_tree(roots, first, leaves) for first in first_targets))
            self._tree = min(trees, key=int.bit_count, default=0)

    @classmethod
    def propose_relations(
        cls, context: GoalContext, is_won: bool
    ) -> Iterator[tuple[Relation, int]]:
        if context.is_tile_puzzle:
            for first, second in combinations(_find_terminals(context), 2):
                yield Relation(Kind.CONNECTION, first, second), 1

    def find_violations(self, background: Background) -> list[TileSet]:
        return [self._tree & sum(map(int.__and__, self.context.initial_layers, background.layers))]

    def _grow_tree(self, roots: TileSet, targets: TileSet, leaves: TileSet) -> TileSet:
        """Return a path from ``roots`` to one of ``targets``, with branches to all ``leaves``."""
        tree = 0
        while path := self._find_path(roots | tree, targets):
            tree, leaves = tree | path & ~leaves, leaves & ~path
            targets = leaves
        return tree

    def _find_path(self, starts: TileSet, ends: TileSet) -> TileSet:
        """Return a shortest path over paintable tiles from ``starts`` to ``ends``, or 0."""
        size, passable = self.context.tile_clicks.tile_size, self.context.paintable_tiles | ends
        frontiers, reached = [starts], starts
        while frontiers[-1] and not frontiers[-1] & ends:
            frontiers.append(shift_four_ways(frontiers[-1], size) & passable & ~reached)
            reached |= frontiers[-1]
        path, candidates = 0, ends
        for frontier in reversed(frontiers[1:]):
            candidates &= frontier
            tile = candidates & -candidates
            path, candidates = path | tile, shift_four_ways(tile, size)
        return path


def _find_terminals(context: GoalContext) -> dict[int, TileSet]:
    """Return the tiles that clicks do not change, for each colour that has few of them."""
    tile_clicks = context.dynamics.tile_clicks
    fixed = tile_clicks.tiles & ~context.paintable_tiles if tile_clicks else 0
    return {
        colour: tiles
        for colour, layer in enumerate(context.initial_layers)
        if (tiles := layer & fixed) & INTERIOR
        and tiles.bit_count() <= context.config.max_terminal_tiles
    }
