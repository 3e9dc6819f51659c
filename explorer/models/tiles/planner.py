"""Chooses between plans for goals and plans for experiments in the tile model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from explorer.goals.belief import GoalBelief
from explorer.goals.candidate import GoalCandidate
from explorer.goals.relation import Relations
from explorer.goals.tiles.source import TileGoalSource
from explorer.models.tiles.batch_search import Heuristic, Root, SearchTree
from explorer.models.tiles.config import TilePlanningConfig
from explorer.models.tiles.contexts import ContextCounter
from explorer.models.tiles.model import TileModel
from explorer.models.tiles.relaxation import relax_rules
from explorer.models.tiles.state import Indices, StateBatch, TileState

RESTART = -1
"""The key index of RESET in a plan."""


class Target(NamedTuple):
    """States that are worth reaching: those of a goal, or of a relation that has never held."""

    relations: Relations
    value: float
    """Where 1 is that of a first contact."""
    candidate: GoalCandidate | None = None


class TilePlan(NamedTuple):
    """Key indices, each with the state that it should lead to, if that is predicted."""

    steps: list[tuple[int, TileState | None]]
    value: float
    """Per action."""
    goal: Target | None


class _Failure(NamedTuple):
    """A search that found no plan."""

    model_version: int = -1
    budget: int = 0


class TilePlanner:
    """Plans from the current state of ``model``, within a budget of counted computation."""

    def __init__(self, model: TileModel, config: TilePlanningConfig, seed: int) -> None:
        self._model, self._config = model, config
        self._random = np.random.default_rng([seed, 2])
        self.goals = TileGoalSource(model)
        self._contexts = ContextCounter(model)
        self._cost_limit = self._search_cost = 0
        self._failures: dict[Relations, _Failure] = {}
        self._exhausted_version = self._relaxed_version = -1

    @property
    def compute_cost(self) -> int:
        """The cost of planning so far."""
        return self._search_cost + self.goals.compute_cost + self._contexts.compute_cost

    @property
    def remaining_budget(self) -> int:
        return self._cost_limit - self.compute_cost

    def add_budget(self, budget: int) -> None:
        """Raise the limit of ``compute_cost`` by ``budget``."""
        self._cost_limit += budget

    def start_level(self, belief: GoalBelief) -> None:
        """Forget failed searches, and grant the level's budget."""
        self._cost_limit = max(self._cost_limit, self.compute_cost) + self._config.budget_per_level
        self._failures.clear()
        self._belief = belief

    def find_plan(
        self, keys: Indices, roots: Sequence[Root], is_thorough: bool = True
    ) -> TilePlan | None:
        """Return a plan that starts at the current state or, as root 1, with a RESET.

        In order: a quick plan to a confirmed goal, a valuable experiment, a long plan to any
        goal, any experiment. Unless ``is_thorough``, only the first is tried.
        """
        config = self._config
        if self.remaining_budget <= 0:
            return None
        self._keys, self._roots = keys, roots
        self._update_targets()
        plan = None
        if self._is_confirmed:
            plan = self._search_goal(self._goal_targets[0], config.quick_search_budget)
        if plan or not is_thorough:
            return plan
        tree, budget = (
            self._start_search(None, config.max_exploration_size),
            config.exploration_budget,
        )
        plan = self._find_experiment(tree, budget)
        if plan and plan.value >= config.high_value:
            return plan
        if goal_plan := self._search_goals(plan.value if plan else 0.0):
            return goal_plan
        if goal_plan := self._search_optimistically(plan.value if plan else 0.0):
            return goal_plan
        while not tree.is_exhausted and (not plan or plan.value < config.low_value):
            budget *= config.search_growth
            if budget > self.remaining_budget // config.search_growth:
                break
            plan = self._find_experiment(tree, budget)
        return plan

    def _update_targets(self) -> None:
        """Value the belief's open goals by their costs, and then the novel relations."""
        config = self._config
        self._belief.update_candidates(self.goals)
        candidates = self._belief.rank_candidates(self.goals)
        self._is_confirmed = bool(candidates) and candidates[0].is_confirmed
        scale = config.goal_value
        if self._is_confirmed:
            scale = config.confirmed_goal_value * 2 ** candidates[0].cost
        self._goal_targets = [Target(c.relations, scale * 2**-c.cost, c) for c in candidates]
        self._targets = self._goal_targets + [
            Target(relations, config.novelty_value * 2**-cost)
            for cost, relations, _ in self.goals.novelties
        ]

    def _start_search(self, heuristic: Heuristic | None, capacity: int) -> SearchTree:
        model, config = self._model, self._config
        starts = StateBatch.from_states([model.state, model.reset_state][: len(self._roots)])
        capacity = min(capacity, config.max_search_bytes // (2 * starts.geometry.size))
        return SearchTree(
            starts,
            self._roots,
            self._keys,
            model.predict_batch,
            capacity,
            heuristic,
            config.heuristic_weight,
            model.memory_bits,
            () if heuristic else self._contexts.collect_visited_hashes(),
        )

    def _expand_tree(self, tree: SearchTree, budget: int) -> None:
        """Expand ``tree`` until that has cost ``budget``."""
        rule_set = self._model.rule_set
        start = rule_set.compute_cost + tree.compute_cost
        tree.expand_until(lambda: rule_set.compute_cost + tree.compute_cost - start >= budget)
        self._search_cost += rule_set.compute_cost + tree.compute_cost - start

    def _make_plan(
        self, tree: SearchTree, node: int, value: float, goal: Target | None
    ) -> TilePlan:
        states, path = tree.get_states(), tree.trace_path(node)
        steps: list[tuple[int, TileState | None]] = [(key, states.get_state(n)) for key, n in path]
        return TilePlan(steps if path[0][1] else steps[1:], value, goal)

    def _find_goal_state(self, tree: SearchTree) -> TilePlan | None:
        """Return the plan to the target in ``tree`` with the best value per action."""
        if not (targets := self._targets):
            return None
        holds = self.goals.evaluate_goals([t.relations for t in targets], tree.get_states())
        order = sorted(range(len(targets)), key=lambda index: -targets[index].value)
        values = np.zeros(tree.node_count)
        for index in reversed(order):
            values[holds[index]] = targets[index].value
        rates = values / (tree.costs[: tree.node_count] + self._config.step_overhead)
        rates[: len(self._roots)] = 0
        node = int(rates.argmax())
        if rates[node] < self._config.min_value:
            return None
        target = next(targets[index] for index in order if holds[index, node])
        return self._make_plan(tree, node, rates[node], target)

    def _find_experiment(self, tree: SearchTree, budget: int) -> TilePlan | None:
        """Return the untested context or the target with the best value per action."""
        config = self._config
        self._expand_tree(tree, budget)
        rates = self._contexts.compute_values(tree.get_states(), self._keys)
        rates *= 1 + config.value_noise * self._random.random(rates.shape)
        rates /= tree.costs[: tree.node_count, None] + config.step_overhead + 1
        plan = self._find_goal_state(tree)
        if rates.max() <= (plan.value if plan else config.min_value):
            return plan
        node, key = divmod(int(rates.argmax()), len(self._keys))
        plan = self._make_plan(tree, node, rates[node, key], None)
        plan.steps.append((int(self._keys[key]), None))
        return plan

    def _search_goals(self, min_value: float) -> TilePlan | None:
        """Search for the best targets, each with a larger budget than its last failed search."""
        config = self._config
        halvings = (
            max(0, config.reliable_accuracy - self._model.accuracy) / config.accuracy_half_range
        )
        max_budget = max(int(config.max_search_budget / 2**halvings), config.quick_search_budget)
        cost_limit = self.compute_cost + max_budget  # shared by the searches of one decision
        for rank, target in enumerate(self._goal_targets[: config.searched_goals]):
            if target.value / config.typical_plan_length < min_value:
                break
            failure = self._failures.get(target.relations, _Failure())
            budget = max(failure.budget * config.search_growth, config.quick_search_budget)
            divisor = config.budget_divisors[0] + config.budget_divisors[1] * rank
            budget = min(budget, cost_limit - self.compute_cost, self.remaining_budget // divisor)
            if plan := self._search_goal(target, budget):
                return plan if plan.value > min_value or plan.goal == target else None
        return None

    def _search_optimistically(self, min_value: float) -> TilePlan | None:
        """Search for the best target under rules without their least supported restrictions."""
        config, model, targets = self._config, self._model, self._goal_targets
        if (
            not targets
            or min_value >= config.optimism_value
            or self._relaxed_version == model.version
        ):
            return None
        initial_cost = model.rule_set.compute_cost
        rules = relax_rules(model, config.max_relaxed_conflicts)
        self._search_cost += model.rule_set.compute_cost - initial_cost
        if rules != model.rule_set.rules:
            with model.assume_rules(rules):
                budget = config.search_growth * config.quick_search_budget
                tree = self._start_search(self.goals.bind_goal(targets[0].relations), budget)
                self._expand_tree(tree, budget)
            if tree.goal_node is not None:
                return self._make_plan(tree, tree.goal_node, config.optimism_value, targets[0])
        self._relaxed_version = model.version
        return None

    def _search_goal(self, target: Target, budget: int) -> TilePlan | None:
        """Return a plan for ``target`` or, if its search met another one, for that."""
        config, version = self._config, self._model.version
        failure = self._failures.get(target.relations, _Failure())
        is_repeated = failure.model_version == version and budget < 2 * failure.budget
        if is_repeated or budget < config.quick_search_budget or version == self._exhausted_version:
            return None
        tree = self._start_search(self.goals.bind_goal(target.relations), budget)
        self._expand_tree(tree, budget)
        if tree.goal_node is not None:
            rate = target.value / (tree.costs[tree.goal_node] + config.step_overhead)
            return self._make_plan(tree, tree.goal_node, rate, target)
        if target.candidate and not tree.is_exhausted:
            self._belief.record_search_failure(target.candidate)
        self._failures[target.relations] = _Failure(
            version, max(budget, failure.budget // config.search_growth)
        )
        if budget == config.quick_search_budget and self._is_confirmed and not tree.is_exhausted:
            return None
        plan = self._find_goal_state(tree)
        if tree.is_exhausted and not plan:
            self._exhausted_version = version
        return plan
