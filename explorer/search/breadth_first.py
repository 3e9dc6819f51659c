"""Breadth-first search over a successor function."""

from collections.abc import Callable, Hashable, Iterable
from math import inf
from typing import Generic, TypeVar

from explorer.search.paths import Parents, trace_path

Node = TypeVar("Node", bound=Hashable)
Move = TypeVar("Move")


class BreadthFirstTree(Generic[Node, Move]):
    """A search tree that grows one depth at a time. ``layer`` holds its deepest nodes."""

    def __init__(
        self, start: Node, get_successors: Callable[[Node], Iterable[tuple[Move, Node]]]
    ) -> None:
        self.layer = [start]
        self._get_successors = get_successors
        self._parents: Parents[Node, Move] = {start: None}

    def __len__(self) -> int:
        return len(self._parents)

    def expand_layer(self) -> None:
        """Replace ``layer`` with its successors that are not in the tree yet."""
        parents, get_successors, next_layer = self._parents, self._get_successors, []
        for node in self.layer:
            for move, successor in get_successors(node):
                if successor not in parents:
                    parents[successor] = (node, move)
                    next_layer.append(successor)
        self.layer = next_layer

    def get_path(self, node: Node) -> list[tuple[Move, Node]]:
        """Return the (move, node reached) steps from the start to ``node``."""
        return trace_path(self._parents, node)


def breadth_first_search(
    start: Node,
    get_successors: Callable[[Node], Iterable[tuple[Move, Node]]],
    is_goal: Callable[[Node], bool],
    max_nodes: float = inf,
) -> list[tuple[Move, Node]] | None:
    """Return a shortest path to a goal node, as (move, node reached) steps, or None.

    The path is empty if ``start`` is a goal. No layer is expanded once the tree has
    ``max_nodes`` nodes.
    """
    tree = BreadthFirstTree(start, get_successors)
    while tree.layer:
        for node in tree.layer:
            if is_goal(node):
                return tree.get_path(node)
        if len(tree) >= max_nodes:
            break
        tree.expand_layer()
    return None
