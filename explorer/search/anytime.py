"""Anytime best-first search: it yields every node, and is limited by counted cost, not time."""

import gc
import heapq
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import TypeVar

Node = TypeVar("Node")


@dataclass(slots=True)
class SearchBudget:
    """The cost ``limit`` of one search. Whatever does work for it adds to ``spent``."""

    limit: int
    spent: int = 0

    @property
    def is_exhausted(self) -> bool:
        return self.spent >= self.limit


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Disable the cycle collector in the block. Reference counting alone frees a search tree."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def iterate_best_first(
    starts: Iterable[tuple[float, Node]],
    get_successors: Callable[[Node], Iterable[Node]],
    get_priority: Callable[[Node], float | None],
    budget: SearchBudget,
) -> Iterator[Node]:
    """Yield each node generated from the (priority, node) pairs ``starts``.

    Nodes are expanded by lowest priority, and in order of generation among equals. A node whose
    priority is None is not expanded, which is how duplicates are pruned. No expansion starts once
    ``budget`` is exhausted. The caller stops iterating when it has the node that it needs.
    """
    sequence = count()
    queue = [(priority, next(sequence), node) for priority, node in starts]
    heapq.heapify(queue)
    while queue and not budget.is_exhausted:
        for successor in get_successors(heapq.heappop(queue)[2]):
            yield successor
            if (priority := get_priority(successor)) is not None:
                heapq.heappush(queue, (priority, next(sequence), successor))
