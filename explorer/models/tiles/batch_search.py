"""Best-first search that expands many states per call of the successor function."""

from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from explorer.models.tiles.state import Flags, Indices, StateBatch

Successors: TypeAlias = Callable[[StateBatch, Indices], tuple[StateBatch, Flags]]
"""Maps states and one key each to the next states, and whether each ends the episode."""
Heuristic: TypeAlias = Callable[[StateBatch], np.ndarray]

_MIN_BATCH, _MAX_BATCH, _BATCH_DIVISOR = 40, 600, 12


class Root(NamedTuple):
    """The cost of starting at a root state, and the most actions that a path from it may have."""

    cost: int = 0
    max_length: int = 10_000


class SearchTree:
    """The states reached from ``starts``. Node ``i < len(roots)`` is root ``i``.

    Of the equally short paths to a state, a search without a heuristic keeps the one through the
    fewest states whose hashes are in ``visited``.
    """

    def __init__(
        self,
        starts: StateBatch,
        roots: Sequence[Root],
        keys: Indices,
        successors: Successors,
        capacity: int,
        heuristic: Heuristic | None = None,
        weight: float = 1.0,
        memory_bits: int = 0,
        visited: Container[int] = (),
    ) -> None:
        self._keys, self._successors, self._capacity = keys, successors, capacity
        self._heuristic, self._weight, self._memory_bits = heuristic, weight, memory_bits
        rows = capacity + _MAX_BATCH * len(keys)
        layers = np.empty((2, rows, starts.geometry.size), np.uint8)
        self._states = StateBatch(starts.geometry, layers[0], layers[1], np.empty(rows, np.uint8))
        self._parents, self._last_keys, self.costs, self._remaining_lengths = np.empty(
            (4, rows), np.int32
        )
        self._visited, self._revisit_counts = visited, np.zeros(rows, np.int32)
        self._open: dict[int, list[Indices]] = defaultdict(list)
        self._seen = set(starts.compute_hashes(memory_bits).tolist())
        self.node_count = 0
        self.compute_cost = 500
        """The cost of the search apart from its successor function, in about microseconds."""
        self.goal_node: int | None = None
        costs, lengths = np.array(roots).T
        self._add_nodes(starts, np.full(len(roots), -1), np.full(len(roots), -1), costs, lengths)

    @property
    def is_exhausted(self) -> bool:
        """Whether every reachable state, or as many as fit, has been found."""
        return not self._open or self.node_count >= self._capacity

    def get_states(self, start: int = 0) -> StateBatch:
        """Return the states of the nodes from ``start`` on."""
        return self._states.select_states(slice(start, self.node_count))

    def expand_until(self, should_stop: Callable[[], bool]) -> None:
        """Search until the goal holds, nothing is left or ``should_stop`` returns True."""
        while self.goal_node is None and not self.is_exhausted and not should_stop():
            parents = self._pop_nodes().repeat(len(self._keys))
            keys = np.resize(self._keys, len(parents))
            states, is_terminal = self._successors(self._states.select_states(parents), keys)
            self.compute_cost += (150 + len(parents)) * (2 if self._heuristic else 1) * 2 // 3
            alive = np.flatnonzero(~is_terminal)[::-1]
            hashes = states.compute_hashes(self._memory_bits)[alive].tolist()
            rows = dict(zip(hashes, alive.tolist(), strict=True))
            unseen = rows.keys() - self._seen
            new = sorted([rows[state_hash] for state_hash in unseen])
            if new:
                self._seen.update(rows)
                parents, kept = parents[new], np.array(new)
                costs, remaining_lengths = (
                    self.costs[parents] + 1,
                    self._remaining_lengths[parents] - 1,
                )
                if self._visited:
                    is_visited = [h in self._visited for h in sorted(unseen, key=rows.__getitem__)]
                    span = slice(self.node_count, self.node_count + len(new))
                    self._revisit_counts[span] = self._revisit_counts[parents] + is_visited
                self._add_nodes(
                    states.select_states(kept), parents, keys[kept], costs, remaining_lengths
                )

    def trace_path(self, node: int) -> list[tuple[int, int]]:
        """Return the (key, node reached) steps to ``node``. The first is (-1, its root)."""
        path = []
        while node >= 0:
            path.append((int(self._last_keys[node]), node))
            node = int(self._parents[node])
        return path[::-1]

    def _pop_nodes(self) -> Indices:
        """Remove and return the best open nodes; in breadth-first search, of one depth only."""
        size = _MAX_BATCH
        if self._heuristic:
            size = min(max(_MIN_BATCH, self.node_count // _BATCH_DIVISOR), size)
        parts = []
        while size and self._open:
            priority = min(self._open)
            nodes = self._open[priority].pop()
            if len(nodes) > size:
                self._open[priority].append(nodes[size:])
            parts.append(nodes[:size])
            size -= len(parts[-1])
            if not self._open[priority]:
                del self._open[priority]
                if not self._heuristic:
                    break
        nodes = np.concatenate(parts)
        if self._visited:  # the first parent of a state becomes its path
            nodes = nodes[np.argsort(self._revisit_counts[nodes], kind="stable")]
        return nodes

    def _add_nodes(
        self,
        states: StateBatch,
        parents: Indices,
        keys: Indices,
        costs: np.ndarray,
        remaining_lengths: np.ndarray,
    ) -> None:
        start = self.node_count
        self.node_count += states.state_count
        span = slice(start, self.node_count)
        for stored, new in zip(self._states[1:], states[1:], strict=True):
            stored[span] = new
        self._parents[span], self._last_keys[span] = parents, keys
        self.costs[span], self._remaining_lengths[span] = costs, remaining_lengths
        priorities = costs
        if self._heuristic:
            distances = np.maximum(self._heuristic(states), parents < 0)  # a root has not won
            if not distances.all():
                self.goal_node = start + int(np.where(distances == 0, costs, np.inf).argmin())
            priorities = costs + (self._weight * distances).astype(np.intp)
        order = np.flatnonzero(remaining_lengths > 0)
        order = order[np.argsort(priorities[order], kind="stable")]
        ranked = priorities[order]
        bounds = [0, *(np.flatnonzero(ranked[1:] != ranked[:-1]) + 1).tolist(), len(order)]
        nodes = order + start
        for low, high in zip(bounds, bounds[1:] if len(order) else (), strict=False):
            self._open[int(ranked[low])].append(nodes[low:high])
