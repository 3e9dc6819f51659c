"""The states of one level and the actions observed to connect them."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TYPE_CHECKING, Generic, TypeVar

from explorer.search.breadth_first import breadth_first_search

if TYPE_CHECKING:
    import networkx as nx

Node = TypeVar("Node", bound=Hashable)
Move = TypeVar("Move", bound=Hashable)


class LevelGraph(Generic[Node, Move]):
    """A directed graph whose nodes and moves are any hashable values.

    Under state aliasing one move has several outcomes. All are counted, and paths follow the
    latest, so that a path that failed is not planned again. The outcome None is game over. It
    removes the edge only once it is the majority outcome, because a timeout can follow any move.
    """

    def __init__(self) -> None:
        self._outcomes: dict[Node, dict[Move, dict[Node | None, int]]] = {}
        self._edges: dict[Node, dict[Move, Node]] = {}  # the latest outcomes, without self-loops

    def __len__(self) -> int:
        return len(self._outcomes)

    def __contains__(self, node: object) -> bool:
        return node in self._outcomes

    def __iter__(self) -> Iterator[Node]:
        return iter(self._outcomes)

    def add_node(self, node: Node) -> None:
        """Add ``node`` unless it is present."""
        if node not in self._outcomes:
            self._outcomes[node], self._edges[node] = {}, {}

    def record(self, source: Node, move: Move, target: Node | None) -> None:
        """Record that ``move`` led from ``source`` to ``target``, adding nodes as needed."""
        self.add_node(source)
        counts = self._outcomes[source].setdefault(move, {})
        counts[target] = counts.get(target, 0) + 1
        if target == source or (target is None and 2 * counts[None] > sum(counts.values())):
            self._edges[source].pop(move, None)
        elif target is not None:
            self.add_node(target)
            self._edges[source][move] = target

    def add_predicted_edge(self, source: Node, move: Move, target: Node) -> None:
        """Let paths use an untested ``move`` between known nodes until its outcome is recorded."""
        self._edges[source][move] = target

    def tested(self, node: Node) -> dict[Move, dict[Node | None, int]]:
        """Return the moves tried at ``node``, each with its outcome counts. Do not modify it."""
        return self._outcomes[node]

    def get_successors(self, node: Node) -> Iterable[tuple[Move, Node]]:
        """Return (move, target) for each edge from ``node`` that paths may use."""
        return self._edges[node].items()

    def path(self, start: Node, is_goal: Callable[[Node], bool]) -> list[tuple[Move, Node]] | None:
        """Return a shortest path to a node that satisfies ``is_goal``, as (move, node) steps.

        It is empty if ``start`` is a goal, and None if no goal is reachable.
        """
        return breadth_first_search(start, self.get_successors, is_goal)

    def to_networkx(self) -> "nx.MultiDiGraph[Node]":
        """Return a copy with an edge per outcome but game over, carrying ``move`` and ``count``."""
        import networkx as nx  # slow to import, and no agent needs it

        graph: nx.MultiDiGraph[Node] = nx.MultiDiGraph()
        graph.add_nodes_from(self._outcomes)
        for source, moves in self._outcomes.items():
            for move, counts in moves.items():
                for target, count in counts.items():
                    if target is not None:
                        graph.add_edge(source, target, move=move, count=count)
        return graph
