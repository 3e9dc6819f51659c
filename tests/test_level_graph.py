"""The level graph, against networkx."""

import networkx as nx
from hypothesis import given, settings
from hypothesis import strategies as st

from explorer.graph.level_graph import LevelGraph

nodes = st.integers(0, 9)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.dictionaries(st.tuples(nodes, st.sampled_from("abc")), nodes), st.sets(nodes, max_size=3))
def test_path_is_as_short_as_that_of_networkx(edges, frontier):
    graph, oracle = LevelGraph(), nx.DiGraph()
    graph.add_node(0)
    oracle.add_node(0)
    for (source, move), target in edges.items():
        graph.record(source, move, target)
        oracle.add_edge(source, target)
    lengths = nx.single_source_shortest_path_length(oracle, 0)
    shortest = min((lengths[node] for node in frontier if node in lengths), default=None)
    path = graph.path(0, frontier.__contains__)
    assert (path and len(path)) == shortest or (path == [] and shortest == 0)
    current = 0
    for move, node in path or []:
        assert edges[current, move] == node
        current = node
    assert path is None or current in frontier
    assert graph.to_networkx().number_of_edges() == len(edges)


def test_record_counts_every_outcome_and_paths_follow_the_latest():
    graph = LevelGraph()
    for target in "bbc":
        graph.record("a", "go", target)
    assert graph.tested("a") == {"go": {"b": 2, "c": 1}}
    assert graph.path("a", "c".__eq__) == [("go", "c")]
    assert graph.path("a", "b".__eq__) is None


def test_record_keeps_an_edge_until_game_over_is_the_majority():
    graph = LevelGraph()
    graph.record("a", "go", "b")
    graph.record("a", "go", None)
    assert dict(graph.get_successors("a")) == {"go": "b"}
    graph.record("a", "go", None)
    assert dict(graph.get_successors("a")) == {}
