"""The state graph of one level under one version of perception, with its untested actions."""

from collections import deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from explorer.config import AgentConfig
from explorer.graph.action_values import ActionValueTable
from explorer.graph.candidates import ActionCandidates, CandidateGenerator
from explorer.graph.edge_predictor import Edge, EdgePredictor
from explorer.graph.history import HistoryFeature, ignore_history
from explorer.graph.level_graph import LevelGraph
from explorer.transitions import CompressedFrame, Transition, TransitionKind
from frame_processor.percept import Percept
from frame_processor.segmentation import COLOUR_COUNT
from game.types import UNDO, Action

_DEATH_KEY = -1


@dataclass(slots=True, eq=False)
class StateNode:
    """A masked frame, together with its available actions and a value of the history feature."""

    index: int
    frame: CompressedFrame
    """The first frame that showed this state."""
    key: int
    """A hash of the masked frame and of ``available_actions``."""
    available_actions: tuple[int, ...]
    candidates: ActionCandidates
    weights: NDArray[np.float32]
    """Per candidate: 1 while untested, and far less once tested or predicted."""
    value: float = 1.0
    """The cached value of the best candidate."""
    evaluation_time: int = -(10**9)
    """When ``value`` was computed, on the frontier search's clock."""


class NodeBatch:
    """The candidates and weights of ``nodes``, concatenated. ``sizes`` has each node's count."""

    def __init__(self, nodes: Sequence[StateNode]) -> None:
        self.nodes, self.sizes = nodes, [len(node.weights) for node in nodes]
        self.candidates = ActionCandidates.concatenate_columns([node.candidates for node in nodes])
        self.weights = np.concatenate([node.weights for node in nodes])


class StateGraph:
    """Built one transition at a time. ``initial`` supplies the mask and the tile grid."""

    def __init__(
        self,
        config: AgentConfig,
        initial: Percept,
        action_values: ActionValueTable,
        history_feature: HistoryFeature = ignore_history,
    ) -> None:
        self.history_feature = history_feature
        self.edges: LevelGraph[StateNode, Action] = LevelGraph()
        self.nodes: list[StateNode] = []
        self.start_node: StateNode | None = None
        """Where the last RESET led."""
        self.current_node: StateNode | None = None
        """None after a death."""
        self.trajectory: deque[tuple[Action | None, int]] = deque(
            maxlen=config.graph.history.max_length
        )
        self.discovered_edges: list[tuple[StateNode, int, StateNode]] = []
        """(source, candidate index, target) for each first test that led to another node."""
        self.retest_count = 0
        """How often the frontier search has repeated a test since the last first test."""
        self.inconsistency_count = 0
        """How often a tested action did not have its one known outcome."""
        self._config, self._components = config.graph.action_values, config.components
        self._action_values = action_values
        self._generator = CandidateGenerator(
            config.graph.candidates, initial.tile_grid, config.components.background_clicks
        )
        self._nodes_by_key: dict[Hashable, StateNode] = {}
        self._history_value: Hashable = None
        self._is_visible = ~initial.mask
        self._atom_offsets = COLOUR_COUNT * np.arange(np.count_nonzero(self._is_visible))
        self._edge_predictor: EdgePredictor | None = None
        if config.components.edge_prediction:
            atom_count = COLOUR_COUNT * len(self._atom_offsets)
            self._edge_predictor = EdgePredictor(config.graph.edge_prediction, atom_count)

    def add_transition(self, transition: Transition) -> None:
        """Move to the state after ``transition``. Only a step or a death adds an edge."""
        source, action = self.current_node, transition.action
        if source and action.id not in source.available_actions:
            source = None
        if transition.kind is TransitionKind.DEATH and source:
            self.trajectory.append((action, _DEATH_KEY))
            self._record_outcome(source, action, None, 0.0)
            self.current_node = None
            return
        if transition.kind is not TransitionKind.STEP:
            source = None
        key = hash((transition.after.state_key, frozenset(transition.available_actions)))
        self.trajectory.append((action if source else None, key))
        self._history_value = source and self.history_feature(
            self._history_value, action, key != source.key
        )
        node_key = (key, self._history_value)
        node = self._nodes_by_key.get(node_key)
        reward = self._config.known_state_reward if node else 1.0
        if node is None:
            node = self._nodes_by_key[node_key] = self._add_node(
                transition, key, source is not None
            )
        self.current_node = node
        if transition.kind is TransitionKind.RESET:
            self.start_node = node
        if source:
            self._record_outcome(source, action, node, reward * (key != source.key))

    def _add_node(self, transition: Transition, key: int, is_step: bool) -> StateNode:
        percept = transition.after
        candidates = self._generator.list_candidates(
            percept, transition.available_actions, transition.before.frame if is_step else None
        )
        node = StateNode(
            len(self.nodes),
            CompressedFrame(percept.frame),
            key,
            transition.available_actions,
            candidates,
            np.ones(len(candidates), dtype=np.float32),
        )
        self.edges.add_node(node)
        self.nodes.append(node)
        if self._edge_predictor:
            atoms = self._atom_offsets + percept.frame[self._is_visible]
            self._add_predicted_edges(self._edge_predictor.add_state(atoms))
        return node

    def _record_outcome(
        self, source: StateNode, action: Action, target: StateNode | None, reward: float
    ) -> None:
        config, outcomes = self._config, self.edges.tested(source).get(action)
        is_excluded = action.id == UNDO and not self._components.reset_edges
        edge_target = source if is_excluded else target
        self.inconsistency_count += outcomes is not None and list(outcomes) != [edge_target]
        if outcomes is None:
            self.retest_count = 0
        if (index := source.candidates.find_index(action)) is not None:
            if outcomes is None:
                features = source.candidates.feature_indices[:, index]
                self._action_values.record_rewards(features, [reward])
                if target and target is not source:
                    self.discovered_edges.append((source, index, target))
            test_count = 1 + sum(outcomes.values()) if outcomes else 1
            weight = config.tested_weight / test_count**2
            source.weights[index] = weight if target else weight * config.fatal_weight
        self.edges.record(source, action, edge_target)
        if self._edge_predictor and outcomes is None:
            target_index = target.index if target else None
            self._add_predicted_edges(
                self._edge_predictor.add_edge(source.index, action, target_index)
            )

    def _add_predicted_edges(self, edges: list[Edge]) -> None:
        for source_index, action, target_index in edges:
            source = self.nodes[source_index]
            index = source.candidates.find_index(action)
            if index is not None and source.weights[index] == 1:
                source.weights[index] = self._config.predicted_weight
                self.edges.add_predicted_edge(source, action, self.nodes[target_index])
