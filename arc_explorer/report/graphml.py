"""A level's state graph as GraphML."""

from io import BytesIO

import networkx as nx

from arc_explorer.report.analysis import LevelAnalysis
from game.types import CLICK


def render_graphml(level: LevelAnalysis) -> bytes:
    """Return one node per state, and one edge per action and successor."""
    graph: nx.MultiDiGraph[int] = nx.MultiDiGraph()
    for node, step_index in enumerate(level.discovery_steps):
        is_winning = node == level.winning_node
        graph.add_node(
            node, first_seen=step_index, deaths=level.count_deaths(node), wins=is_winning
        )
    edges = (
        (source, action, target, count)
        for source in level.graph
        for action, counts in level.graph.tested(source).items()
        for target, count in counts.items()
        if target is not None
    )
    for edge_index, (source, action, target, count) in enumerate(edges):
        attributes = {"count": count, "action": action.name if action else "unknown"}
        if action and action.id == CLICK:
            attributes |= {"x": action.x, "y": action.y}
        # The key becomes the edge's id, which GraphML requires to be unique in the whole graph.
        graph.add_edge(source, target, f"e{edge_index}", **attributes)
    output = BytesIO()
    nx.write_graphml(graph, output)
    return output.getvalue()
