"""Reconstructs paths from a search tree."""

from collections.abc import Hashable
from typing import TypeAlias, TypeVar

Node = TypeVar("Node", bound=Hashable)
Move = TypeVar("Move")

Parents: TypeAlias = dict[Node, tuple[Node, Move] | None]
"""The parent of each node and the move from it, or None for the root."""


def trace_path(parents: Parents[Node, Move], node: Node) -> list[tuple[Move, Node]]:
    """Return the (move, node reached) steps from the root to ``node``."""
    steps = []
    while (link := parents[node]) is not None:
        steps.append((link[1], node))
        node = link[0]
    return steps[::-1]
