"""Selects the next action to test by its value per action spent, including the path to it."""

from collections import deque
from itertools import accumulate
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from explorer.actions import KEY_ACTIONS, attach_reason
from explorer.config import AgentConfig
from explorer.graph.action_values import ActionValueTable
from explorer.graph.candidates import Feature, Target
from explorer.graph.guidance import HeuristicGuidance
from explorer.graph.state_graph import NodeBatch, StateGraph, StateNode
from explorer.level import Level
from explorer.policy import ClickCoverage
from explorer.search.breadth_first import BreadthFirstTree
from game.types import RESET, Action

_ZERO = np.zeros(1, np.float32)
"""Pads a batch's values, since its last node may have no candidate."""


class _SearchResult(NamedTuple):
    rate: float
    """The best value per action."""
    path: list[tuple[Action, StateNode]]
    """The path to the node with that rate."""
    max_value: float
    """The highest value that may be reachable."""


class FrontierSearch:
    """Follows the state graph to the best untested action, and tests it. Lasts for a game."""

    def __init__(
        self,
        config: AgentConfig,
        seed: int,
        action_values: ActionValueTable,
        guidance: HeuristicGuidance,
    ) -> None:
        self._config, self._uses_reset = config.graph.frontier, config.components.reset_edges
        self._tested_weight = config.graph.action_values.tested_weight
        self._random = np.random.default_rng(seed)
        self._action_values, self._guidance = action_values, guidance
        self._path: deque[tuple[Action, StateNode]] = deque()
        self._expected_node: StateNode | None = None
        self._value_bound = 1.0  # the highest value believed to be reachable
        self._clock = self._actions_since_search = 0
        self._value_lifetime = self._config.value_lifetime

    def select_action(self, level: Level, graph: StateGraph) -> tuple[Action, float]:
        """Return the next action, with the value per action of the test that it leads to."""
        config, node = self._config, graph.current_node
        assert node is not None
        self._clock += 1
        self._actions_since_search += 1
        is_on_path, self._expected_node = node is self._expected_node, None
        if not (is_on_path and self._path):
            action_count, self._actions_since_search = self._actions_since_search, 0
            interval = self._compute_refresh_interval(level, graph)
            self._value_lifetime = max(config.value_lifetime, interval)
            if self._guidance.update_heuristic(level, graph, action_count, interval):
                self._clock += max(config.value_lifetime, config.max_refresh_interval) + 1
                self._value_bound, is_on_path = 1.0, False
            values = self._evaluate_nodes([node])
            needs_search = node.value < self._value_bound / 2 and not is_on_path
            self._path = deque(self._find_best_path(level, graph, node) if needs_search else ())
            self._value_bound = max(self._value_bound, node.value)
            if not self._path:
                return self._select_test(graph, node, values), node.value
        length, rate = len(self._path), self._path[-1][1].value / (len(self._path) + 1)
        action, self._expected_node = self._path.popleft()
        return attach_reason(action, f"path to the next test, {length} to go"), rate

    def select_untried_click(
        self, node: StateNode, coverage: ClickCoverage
    ) -> tuple[Action, float] | None:
        """Return the best click outside ``coverage`` on a segment type not clicked in this level.

        A new instance of a known type counts too, unless it is thin, or is background in a level
        without clickable tiles. The result is None if no value exceeds ``min_click_value``.
        """
        candidates, table = node.candidates, self._action_values
        if not len(candidates) or candidates.codes[-1] < 0:
            return None
        targets = candidates.targets
        is_distinct = (targets == Target.OBJECT) | (targets == Target.LARGE_SEGMENT)
        if coverage.has_tiles:
            is_distinct |= targets == Target.BACKGROUND
        is_untried = table.find_untried(candidates, Feature.INSTANCE) & is_distinct
        is_untried |= table.find_untried(candidates, Feature.TYPE)
        is_untried &= (candidates.codes >= 0) & ~coverage.mask.take(candidates.codes)
        if not is_untried.any():
            return None
        values = table.estimate_rewards(candidates) * node.weights * is_untried
        index = self._select_noisy_maximum(values)
        if values[index] <= self._config.min_click_value:
            return None
        return attach_reason(candidates.get_action(index), "untried click"), float(values[index])

    def _compute_refresh_interval(self, level: Level, graph: StateGraph) -> int:
        """Return the minimum time between changes of goal, and between updates of stale values.

        Each evaluates many nodes again, so on long budgets the interval grows with ``graph``.
        """
        if not level.restart_count:
            return 0
        config = self._config
        return min(len(graph.nodes) // config.nodes_per_refresh_action, config.max_refresh_interval)

    def _select_test(
        self, graph: StateGraph, node: StateNode, values: NDArray[np.float32]
    ) -> Action:
        if not len(values):
            return Action(RESET, reason="no action is available")
        index = self._select_noisy_maximum(values)
        if node.weights[index] > self._tested_weight:
            reason = f"untested action, value {values[index]:.2f}"
            if goal := self._guidance.description:
                reason += f", towards: {goal}"
            return attach_reason(node.candidates.get_action(index), reason)
        graph.retest_count += 1
        odds = np.sqrt(values, dtype=np.float64).cumsum()  # sampled, so every sequence is tried
        index = int(odds.searchsorted(odds[-1] * self._random.random()))
        return attach_reason(node.candidates.get_action(index), "retest, in case of hidden state")

    def _select_noisy_maximum(self, values: NDArray[np.float32]) -> int:
        noise = 1 + self._config.value_noise * self._random.random(len(values))
        return int((values * noise).argmax())

    def _evaluate_nodes(self, nodes: list[StateNode]) -> NDArray[np.float32]:
        """Return the value of each candidate of ``nodes``, and cache each node's maximum."""
        batch = NodeBatch(nodes)
        rewards = self._action_values.estimate_rewards(batch.candidates)
        values: NDArray[np.float32] = self._guidance.weight_rewards(batch, rewards) * batch.weights
        starts = [*accumulate(batch.sizes[:-1], initial=0)]
        maxima = np.maximum.reduceat(np.concatenate([values, _ZERO]), starts).tolist()
        for node, size, maximum in zip(nodes, batch.sizes, maxima, strict=True):
            node.value, node.evaluation_time = maximum if size else 0.0, self._clock
        return values

    def _find_best_path(
        self, level: Level, graph: StateGraph, node: StateNode
    ) -> list[tuple[Action, StateNode]]:
        """Return the best path from ``node`` within the action limit, or a better one via RESET."""
        start = graph.start_node
        rate, path, max_value = self._search_from(graph, node, 1, level.remaining_actions, 0.0)
        if self._uses_reset and start and (start is not node or level.action_limit.used_actions):
            cost = self._config.reset_cost
            restarted = self._search_from(graph, start, cost, None, rate)
            max_value = max(max_value, restarted.max_value)
            if restarted.rate > rate:
                path = [(KEY_ACTIONS[RESET], start), *restarted.path]
        self._value_bound = min(self._value_bound, max_value)
        return path

    def _search_from(
        self, graph: StateGraph, origin: StateNode, cost: int, max_cost: int | None, rate: float
    ) -> _SearchResult:
        """Search breadth first until no deeper node can beat the best rate, starting from ``rate``.

        ``cost`` is the cost of a test at ``origin``, and ``max_cost`` the highest affordable cost.
        """
        config = self._config
        tree = BreadthFirstTree(origin, graph.edges.get_successors)
        best_node, max_value = origin, 0.0
        stale_time = self._clock - self._value_lifetime
        while tree.layer and (max_cost is None or cost <= max_cost):
            if self._value_bound / cost <= rate:
                max_value = self._value_bound
                break
            threshold = rate * cost
            outdated = [
                node
                for node in tree.layer
                if node.evaluation_time < (self._clock if node.value > threshold else stale_time)
            ]
            if outdated:
                self._evaluate_nodes(outdated)
            node = max(tree.layer, key=attrgetter("value"))
            max_value = max(max_value, node.value)
            if node.value > threshold:
                best_node, rate = node, node.value / cost
            tree.expand_layer()
            has_value = max_value > config.min_useful_value
            max_nodes = config.max_nodes if has_value else config.max_nodes_without_value
            if len(tree) > max_nodes:
                break
            cost += 1
        return _SearchResult(rate, tree.get_path(best_node), max_value)
