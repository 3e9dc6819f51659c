"""Predicts edges between known states: an action changes the same pixels as it did elsewhere.

A state's signature is an additive Zobrist hash, with one random number per pixel and colour. The
difference of two signatures therefore identifies a change, whatever the other pixels show.
"""

from collections import Counter
from collections.abc import Container
from typing import TypeAlias

import numpy as np

from explorer.graph.config import EdgePredictionConfig
from frame_processor.segmentation import Ints, Mask
from game.types import UNDO, Action

Edge: TypeAlias = tuple[int, Action, int]
"""(source, action, target). States are indexed in the order in which they were added."""
_FILTER_SIZE = 1 << 18


class EdgePredictor:
    """The predictions for one state graph. An atom is an index for a (pixel, colour) pair."""

    def __init__(self, config: EdgePredictionConfig, atom_count: int) -> None:
        self._config = config
        self._atom_hashes = np.random.default_rng(0).integers(1 << 48, size=atom_count)
        self._signatures: list[int] = []
        self._states: dict[int, int] = {}  # by signature
        self._state_signatures = np.zeros(config.max_states, np.int64)  # the keys of _states
        self._state_filter, self._action_filter = np.zeros((2, _FILTER_SIZE), bool)
        """Bloom filters for the keys of ``_states`` and ``_actions``, with one hash function."""
        self._actions: dict[int, Action] = {}  # by observed or inferred difference
        self._observed_actions: dict[int, Action] = {}
        self._inverses: dict[Action, Action] = {}
        self._predictions: dict[tuple[int, Action], int] = {}
        self._correct_counts: Counter[int] = Counter()  # by action id
        self._test_counts: Counter[int] = Counter()

    def add_state(self, atoms: Ints) -> list[Edge]:
        """Add the state that shows ``atoms``, and return the predicted edges to and from it."""
        state, signature = len(self._signatures), int(self._atom_hashes.take(atoms).sum())
        self._signatures.append(signature)
        if state >= self._config.max_states:
            return []
        states, actions = self._states, self._actions
        self._state_signatures[len(states)] = signature
        self._state_filter[signature % _FILTER_SIZE] = True
        states.setdefault(signature, state)
        deltas = self._state_signatures[: len(states)] - signature
        outgoing = _find_members(deltas, actions, self._action_filter)
        incoming = _find_members(-deltas, actions, self._action_filter)
        return self._register_edges(
            [(state, actions[delta], states[signature + delta]) for delta in outgoing]
            + [(states[signature - delta], actions[delta], state) for delta in incoming]
        )

    def add_edge(self, source: int, action: Action, target: int | None) -> list[Edge]:
        """Add the first test of ``action``, and return the edges that it predicts elsewhere.

        ``target`` is None for a death.
        """
        if (predicted := self._predictions.get((source, action))) is not None:
            self._test_counts[action.id] += 1
            self._correct_counts[action.id] += predicted == target
        delta = 0 if target is None else self._signatures[target] - self._signatures[source]
        if not delta or action.id == UNDO or len(self._actions) >= self._config.max_differences:
            return []
        observed, inverses = self._observed_actions, self._inverses
        observed[delta] = action
        inferred = [(delta, action)]
        if (inverse := observed.get(-delta)) and action not in inverses:
            inverses[action], inverses[inverse] = inverse, action
            inferred += [(-d, inverses[a]) for d, a in observed.items() if a in (action, inverse)]
        elif action in inverses:
            inferred.append((-delta, inverses[action]))
        edges, states = [], self._states
        for delta, action in inferred:
            if delta not in self._actions:
                self._actions[delta] = action
                self._action_filter[delta % _FILTER_SIZE] = True
                moved = self._state_signatures[: len(states)] + delta
                ends = _find_members(moved, states, self._state_filter)
                edges += [(states[end - delta], action, states[end]) for end in ends]
        return self._register_edges(edges)

    def _register_edges(self, edges: list[Edge]) -> list[Edge]:
        """Store ``edges`` for scoring, and return those whose action id has proved predictable."""
        self._predictions.update(((source, action), target) for source, action, target in edges)
        correct, tested = self._correct_counts, self._test_counts
        min_accuracy = self._config.min_accuracy
        return [
            (source, action, target)
            for source, action, target in edges
            if correct[action.id] + 1 >= min_accuracy * (tested[action.id] + 1)
        ]


def _find_members(values: Ints, members: Container[int], bloom_filter: Mask) -> list[int]:
    """Return the ``values`` that are in ``members``, sorted."""
    candidates = values[bloom_filter.take(values & _FILTER_SIZE - 1)]
    return sorted(filter(members.__contains__, candidates.tolist()))
