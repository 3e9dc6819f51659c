"""Breadth-first and best-first search, on tiny graphs."""

import gc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explorer.backoff import Backoff
from explorer.search.anytime import pause_garbage_collection
from explorer.search.best_first import best_first_search
from explorer.search.breadth_first import breadth_first_search

nodes = st.integers(0, 9)


def get_number_successors(number):
    return [("add", number + 1), ("double", 2 * number)]


def test_breadth_first_search_finds_a_shortest_path():
    path = breadth_first_search(1, get_number_successors, lambda number: number == 10)
    assert [number for _, number in path] == [2, 4, 5, 10]


def test_breadth_first_search_stops_at_max_nodes():
    assert breadth_first_search(1, get_number_successors, (1000).__eq__, max_nodes=20) is None


def test_best_first_search_needs_fewer_states_with_a_heuristic():
    def search_line(compute_distance):
        return best_first_search(
            0, lambda x: [("left", x - 1), ("right", x + 1)], compute_distance, 45
        )

    assert len(search_line(lambda x: abs(20 - x))) == 20
    assert search_line(lambda x: x != 20) is None


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.dictionaries(nodes, st.lists(nodes, max_size=3)), nodes)
def test_best_first_search_without_a_heuristic_equals_breadth_first(edges, goal):
    def get_successors(node):
        return enumerate(edges.get(node, ()))

    expected = breadth_first_search(0, get_successors, goal.__eq__)
    assert best_first_search(0, get_successors, goal.__ne__, 1000) == expected


def test_backoff_doubles_to_its_limit_and_restarts_after_a_success():
    backoff, delays = Backoff(max_delay=4), []
    for is_success in (False, False, False, False, True, False):
        if is_success:
            backoff.record_success()
        else:
            backoff.record_failure(10)
            delays.append(backoff.ready_time - 10)
    assert delays == [1, 2, 4, 4, 1]


def test_collector_is_enabled_again_only_by_the_block_that_paused_it():
    with pytest.raises(KeyError), pause_garbage_collection():
        with pause_garbage_collection():
            pass
        assert not gc.isenabled()
        raise KeyError
    assert gc.isenabled()
