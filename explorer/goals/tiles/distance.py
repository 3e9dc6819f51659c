"""A relaxed-distance heuristic for conjunctions of relations."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from explorer.goals.kinds.catalogue import count_violations
from explorer.goals.relation import Kind, Relation, TokenClass
from explorer.goals.tiles.scene import OBJECT, TILE, TileScene, get_token_class
from explorer.models.tiles.config import GoalInferenceConfig
from explorer.models.tiles.features import ClassTables
from explorer.models.tiles.state import OUTSIDE, Geometry, Indices, StateBatch

_FAR = 99
_PLACEMENTS = (Kind.COVERS_ALL, Kind.ALL_ON, Kind.SOME_ON)


class TileGoalDistance:
    """The distance to ``relations`` in batches of the level that starts at ``initial``."""

    def __init__(
        self,
        relations: Sequence[Relation],
        initial: StateBatch,
        tables: ClassTables,
        config: GoalInferenceConfig,
    ) -> None:
        self._relations, self._tables, self._config = relations, tables, config
        self._background = initial.background[0]
        costs = np.where(tables.is_obstacle[self._background], config.obstacle_cost, 1.0)
        costs[self._background == OUTSIDE] = _FAR
        self._distances = _compute_distances(initial.geometry, costs.tobytes())

    def __call__(self, states: StateBatch) -> NDArray[np.float64]:
        """Return, per state, an estimate of the actions left: 0 exactly when the goal holds."""
        scene = TileScene(states, self._tables.families)
        count, size = states.state_count, states.geometry.size
        is_avatar = scene.families == self._tables.avatar_family
        positions, avatars = scene.cells % size, np.full(count, size - 1)
        avatars[scene.boards[is_avatar]] = positions[is_avatar]
        total, approach = np.zeros(count), np.full(count, _FAR, np.float32)
        for relation in self._relations:
            violations = count_violations(scene, relation)
            total += self._config.violation_cost * violations
            kind, target = relation.kind, get_token_class(relation.target)
            subject = get_token_class(relation.subject or target)
            family, other = subject.id * (subject.layer == OBJECT), target.id
            is_member = scene.select_objects(TokenClass(OBJECT, family))
            if kind in _PLACEMENTS and (self._background == other).any():
                is_member &= scene.covered != other
                boards = scene.boards[is_member]
                to_target = self._distances[:, self._background == other].min(axis=1)
                sums = np.bincount(boards, to_target[positions[is_member]], count)
                total += (
                    sums
                    * violations
                    / np.maximum(np.bincount(boards, minlength=count), violations).clip(1)
                )
            if (kind is Kind.NONE_LEFT and target.layer == TILE) or (
                kind is Kind.COVERS_ALL and not family
            ):
                cells = np.flatnonzero((states.background == other) & (states.foreground == 0))
            elif family and family != self._tables.avatar_family:
                cells = scene.cells[is_member & (violations.take(scene.boards) > 0)]
            else:
                continue
            self._update_approach(approach, avatars, cells, size)
        return np.asarray(total + np.where(approach < _FAR, approach, 0) * (total > 0))

    def _update_approach(
        self, approach: np.ndarray, avatars: Indices, cells: Indices, size: int
    ) -> None:
        """Lower ``approach`` to each avatar's distance to the nearest of ``cells``."""
        boards, positions = np.divmod(cells, size)
        np.minimum.at(approach, boards, self._distances[avatars.take(boards), positions])


@lru_cache(maxsize=4)
def _compute_distances(geometry: Geometry, entry_costs: bytes) -> NDArray[np.float32]:
    """Return the shortest distances between all cells, given the cost of entering each."""
    costs = np.frombuffer(entry_costs)
    sources = np.flatnonzero(costs < _FAR).repeat(4)
    targets = (sources + np.tile(geometry.steps, len(sources) // 4)) % geometry.size
    graph = csr_array((costs[targets], (sources, targets)), shape=(geometry.size,) * 2)
    return np.minimum(dijkstra(graph), _FAR).astype(np.float32)
