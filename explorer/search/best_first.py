"""Weighted A* search over a successor function, with unit action costs."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

from explorer.search.anytime import SearchBudget, iterate_best_first
from explorer.search.paths import Parents, trace_path

State = TypeVar("State")
Move = TypeVar("Move")


def best_first_search(
    start: State,
    get_successors: Callable[[State], Iterable[tuple[Move, State]]],
    compute_distance: Callable[[State], float],
    max_successors: int,
    *,
    get_key: Callable[[State], Hashable] = lambda state: state,
    heuristic_weight: float = 1.0,
) -> list[tuple[Move, State]] | None:
    """Return a path to a state whose distance is 0, as (move, state reached) steps, or None.

    States are expanded by depth plus ``heuristic_weight`` times distance, and those with one key
    only once. No expansion starts after ``max_successors`` states have been generated.
    """
    states, depths, distances = [start], [0], [compute_distance(start)]
    parents: Parents[int, Move] = {0: None}
    seen_keys, budget = {get_key(start)}, SearchBudget(max_successors)

    def expand_state(index: int) -> Iterator[int]:
        for move, state in get_successors(states[index]):
            budget.spent += 1
            if (key := get_key(state)) not in seen_keys:
                seen_keys.add(key)
                parents[len(states)] = (index, move)
                states.append(state)
                depths.append(depths[index] + 1)
                distances.append(compute_distance(state))
                yield len(states) - 1

    def get_priority(index: int) -> float:
        return depths[index] + heuristic_weight * distances[index]

    if not distances[0]:
        return []
    for index in iterate_best_first([(0.0, 0)], expand_state, get_priority, budget):
        if not distances[index]:
            return [(move, states[reached]) for move, reached in trace_path(parents, index)]
    return None
