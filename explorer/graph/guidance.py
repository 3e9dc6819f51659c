"""Steers graph search towards low distances to one goal at a time."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from explorer.config import AgentConfig
from explorer.goals.candidate import GoalCandidate
from explorer.goals.relation import Kind, Relation
from explorer.goals.source import GoalSource
from explorer.graph.action_values import ActionValueTable
from explorer.graph.state_graph import NodeBatch, StateGraph, StateNode
from explorer.level import Level
from explorer.protocols import Goal
from frame_processor.percept import Percept
from frame_processor.segmentation import Mask


class _UserGoals(NamedTuple):
    """Holds when one of ``goals`` does."""

    goals: Sequence[Goal[Percept]]

    def compute_distance(self, state: Percept, /) -> float:
        return min(goal.compute_distance(state) for goal in self.goals)

    def __str__(self) -> str:
        return " or ".join(map(str, self.goals))


class HeuristicGuidance:
    """Lasts for a game. It alternates between the belief's goals, which it samples by weight.

    While the user has set goals, they are selected first, and then every second time.
    """

    def __init__(self, config: AgentConfig, seed: int, action_values: ActionValueTable) -> None:
        self._graph_config, self._config = config.graph, config.graph.guidance
        self._uses_belief = config.components.heuristic_guidance
        self._random = np.random.default_rng([seed, 1])
        self._action_values = action_values
        self.start_level()

    @property
    def description(self) -> str:
        """The selected goal as text, or an empty string during unguided exploration."""
        return str(self._goal or "")

    def start_level(self) -> None:
        self._graph: StateGraph | None = None
        self._run_counts: Counter[GoalCandidate | None] = Counter()
        self._remaining_actions = float(self._config.initial_unguided_actions)
        self._goal: GoalCandidate | _UserGoals | None = None
        self._run_length = 0
        self._user_goals: Sequence[Goal[Percept]] = ()

    def update_heuristic(
        self, level: Level, graph: StateGraph, action_count: int, min_run_length: int
    ) -> bool:
        """Account for ``action_count`` more actions; return whether all node values are stale.

        A goal, or the absence of one, lasts at least ``min_run_length`` actions.
        """
        if not (self._uses_belief or level.goals or self._user_goals):
            return False
        is_stale, self._level, goal = graph is not self._graph, level, self._goal
        if is_stale:
            self._graph = graph
            self._distances: dict[GoalCandidate, tuple[object, dict[int, float]]] = {}
            self._select_goal(goal)
        self._remaining_actions -= action_count
        if isinstance(goal, GoalCandidate):
            level.belief.record_actions(goal, action_count)
            self._remaining_actions *= level.belief.is_open(goal)
        self._run_length += action_count
        is_due = self._remaining_actions <= 0 and self._run_length >= min_run_length
        if level.goals != self._user_goals or is_due:
            self._run_length = 0
            self._select_goal(self._choose_goal(level, graph))
            self._restart_timeout()
            is_stale = True
        if self._goal:
            self._evaluate_new_nodes(graph)
        return is_stale

    def weight_rewards(self, batch: NodeBatch, rewards: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return the candidates' expected ``rewards``, weighted by the chance of a new minimum."""
        if not self._goal:
            return rewards
        config, candidates, values = self._config, batch.candidates, self._sorted_values
        get_value = self._node_values.get
        ranks = [1 + bisect_left(values, get_value(node.index, inf)) for node in batch.nodes]
        divisors = np.array(ranks, np.float32).repeat(batch.sizes)
        if 1 in ranks:
            may_submit = (candidates.codes < 0) & (divisors == 1)
            rewards = np.maximum(rewards, config.submit_fraction * candidates.prior * may_submit)
        weights = self._descent_values.estimate_rewards(candidates, config.plateau_reward)
        weights /= divisors
        if self._region_relation:
            is_mismatched = np.concatenate([self._find_mismatched_clicks(n) for n in batch.nodes])
            weights[is_mismatched] *= config.mismatch_bonus
        is_tested = batch.weights <= self._graph_config.action_values.tested_weight
        weights[is_tested] = config.increase_reward / len(values)
        trial_counts = self._action_values.get_trial_counts(candidates)
        return rewards * weights * (1 + trial_counts) ** np.float32(-config.repetition_exponent)

    def _find_mismatched_clicks(self, node: StateNode) -> Mask:
        """Return which candidates of ``node`` click a pixel that violates the region relation."""
        if node not in self._mismatched_clicks:
            assert self._region_relation is not None
            pixels = self._level.frame_goals.find_mismatched_pixels(
                self._region_relation, self._get_percept(node)
            )
            self._mismatched_clicks[node] = np.isin(node.candidates.codes, pixels, kind="table")
        return self._mismatched_clicks[node]

    def _restart_timeout(self) -> None:
        """A goal that has timed out before in this level is followed for longer."""
        goal = self._goal
        run_count = 0 if isinstance(goal, _UserGoals) else self._run_counts[goal]
        self._remaining_actions = self._config.timeout * (1 + run_count) ** 0.5

    def _choose_goal(self, level: Level, graph: StateGraph) -> GoalCandidate | _UserGoals | None:
        """Report the attempt that has ended, and return the next goal."""
        goal, has_changed = self._goal, level.goals != self._user_goals
        self._user_goals = level.goals
        if not isinstance(goal, _UserGoals):
            self._run_counts[goal] += 1
            if goal and self._sorted_values:
                level.belief.record_attempt(goal, self._sorted_values[0])
        if level.goals and (has_changed or not isinstance(goal, _UserGoals)):
            return _UserGoals(level.goals)
        return self._sample_goal(level, graph) if self._uses_belief else None

    def _sample_goal(self, level: Level, graph: StateGraph) -> GoalCandidate | None:
        """Return a goal whose distance varies in ``graph``, or None for unguided exploration."""
        config, candidates = self._config, []
        level.belief.update_candidates()
        counts: Counter[GoalSource] = Counter()
        for candidate in level.belief.rank_candidates():
            source = candidate.source
            counts[source] += 1
            if source is level.frame_goals or counts[source] <= config.goals_per_model:
                candidates.append(candidate)
        odds = np.array([*level.belief.compute_weights(candidates), config.unguided_weight])
        probes = graph.nodes[:: 1 + len(graph.nodes) // config.probe_size]
        for _ in range(config.max_draws):
            index = self._random.choice(len(odds), p=odds / odds.sum())
            if index == len(candidates):
                break
            goal, odds[index] = candidates[index], 0
            if goal.source is level.frame_goals:  # only those that vary are proposed
                return goal
            if len({goal.compute_distance(self._get_percept(node)) for node in probes}) > 1:
                return goal
        return None

    def _select_goal(self, goal: GoalCandidate | _UserGoals | None) -> None:
        self._goal = goal
        self._descent_values = ActionValueTable(self._graph_config.action_values)
        self._learned_edge_count = 0
        self._node_values: dict[int, float] = {}  # by node index, in ascending order
        self._region_relation: Relation | None = None
        self._mismatched_clicks: dict[StateNode, Mask] = {}
        if isinstance(goal, GoalCandidate):
            relation = goal.relations[0]
            if goal.source is self._level.frame_goals and relation.kind is Kind.REGIONS_EQUAL:
                self._region_relation = relation
            version, values = self._distances.get(goal, (None, self._node_values))
            if version == goal.source.version:
                self._node_values = values
            self._distances[goal] = goal.source.version, self._node_values
        self._sorted_values = sorted(self._node_values.values())

    def _get_percept(self, node: StateNode) -> Percept:
        return self._level.percept.replace_frame(node.frame.decompress_frame())

    def _evaluate_new_nodes(self, graph: StateGraph) -> None:
        """Evaluate the nodes added since the last call, and learn which actions lower the value."""
        config, goal, values = self._config, self._goal, self._node_values
        assert goal is not None
        start = max(next(reversed(values), -1) + 1, len(graph.nodes) - config.ranked_nodes)
        for node in graph.nodes[start:]:
            value = round(goal.compute_distance(self._get_percept(node)), 3)
            if values and value < self._sorted_values[0]:
                self._restart_timeout()
            values[node.index] = value
            insort(self._sorted_values, value)
        if isinstance(goal, GoalCandidate) and not (goal.is_confirmed or self._sorted_values[0]):
            self._remaining_actions = min(self._remaining_actions, config.refuted_timeout)
        edges = graph.discovered_edges
        start = max(self._learned_edge_count, len(edges) - config.replayed_edges)
        features, rewards = [], []
        for source, index, target in edges[start:]:
            if source.index not in values or target.index not in values:
                continue
            before, after = values[source.index], values[target.index]
            reward = config.decrease_reward if after < before else config.increase_reward
            features.append(source.candidates.feature_indices[:, index])
            rewards.append(config.plateau_reward if after == before else reward)
        if rewards:
            self._descent_values.record_rewards(np.array(features), rewards)
        self._learned_edge_count = len(edges)
