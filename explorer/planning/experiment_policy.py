"""Searches for the transition with the highest novelty per action."""

from collections.abc import Hashable
from math import inf
from typing import NamedTuple

from explorer.planning.config import ModelPolicyConfig
from explorer.planning.goal_policy import PlanningRequest
from explorer.planning.novelty import DESCRIPTIONS, ExperimentKind, NoveltyEstimator, NoveltyScore
from explorer.planning.plan import ModelPlan
from explorer.planning.state_space import SearchNode, StateSpace
from explorer.search.anytime import SearchBudget


class Experiment(NamedTuple):
    """A path whose last ``node`` has the novelty ``score``."""

    node: SearchNode
    score: NoveltyScore

    @property
    def value_per_action(self) -> float:
        return self.score.value / (self.node.depth + 1)


class ExperimentPolicy:
    """Plans the experiments of one level.

    Most searches are local. An occasional wide search finds the highest reachable novelty, which
    bounds later searches while the rules and the background are unchanged.
    """

    def __init__(self, config: ModelPolicyConfig, novelty: NoveltyEstimator) -> None:
        self._config, self._search_config, self._novelty = (
            config.experiments,
            config.search,
            novelty,
        )
        self._is_paused = False
        self._bound_key: Hashable = None
        self._novelty_bound = 1.0
        self._next_wide_search: float = -inf

    def find_experiment(self, request: PlanningRequest) -> Experiment | None:
        """Return the best experiment found, and charge the search to the experiments account."""
        config, account = self._config, request.accounts.experiments
        quick_budget = self._search_config.quick_budget
        self._is_paused = account.balance <= 0 or (
            self._is_paused and account.balance < config.resume_budget_factor * quick_budget
        )
        if self._is_paused:
            return None
        limit = min(
            max(quick_budget, account.balance // 2), config.max_budget_factor * quick_budget
        )
        budget = SearchBudget(limit)
        experiment = self._search_experiment(request, budget)
        account.balance -= budget.spent
        return experiment

    def make_plan(self, experiment: Experiment) -> ModelPlan:
        """Return the plan for ``experiment``, and count it as attempted."""
        node, key = experiment.node, experiment.score.key
        self._novelty.record_attempt(key)
        is_held = key[0] is ExperimentKind.HOLD
        repeats = [node.action] * self._config.hold_count if is_held else []
        plan = ModelPlan(node, repeats, f"experiment: {DESCRIPTIONS[key[0]]}")
        plan.value = experiment.value_per_action
        return plan

    def _search_experiment(
        self, request: PlanningRequest, budget: SearchBudget
    ) -> Experiment | None:
        config, model = self._config, request.model
        bound_key = (model.statistics.rule_version, request.context.state.background)
        has_bound = self._bound_key == bound_key
        bound = self._novelty_bound if has_bound else 1.0
        is_wide = (
            request.action_count >= self._next_wide_search + config.wide_search_interval * has_bound
        )
        best: Experiment | None = None
        best_rate = max_novelty = 0.0
        sufficient_cost = inf
        space = StateSpace(self._search_config, model, request.limit, budget)
        for node in space.search_nodes():
            is_sufficient = budget.spent > sufficient_cost
            if bound / (node.depth + 1) <= best_rate or (is_sufficient and not is_wide):
                return best
            if is_sufficient:
                break
            score = self._novelty.score_transition(node.state, node.action, node.outcome)
            budget.spent += config.scoring_cost
            max_novelty = max(max_novelty, score.value)
            if score.value / (node.depth + 1) > best_rate:
                best = Experiment(node, score)
                best_rate = best.value_per_action
                sufficient_cost = self._get_sufficient_cost(score, is_wide)
        self._bound_key, self._novelty_bound = bound_key, max_novelty or 1.0
        self._next_wide_search = request.action_count + budget.spent // config.cost_per_delay
        return best

    def _get_sufficient_cost(self, score: NoveltyScore, is_wide: bool) -> int:
        """Return the cost after which a search whose best experiment has ``score`` stops."""
        config, quick_budget = self._config, self._search_config.quick_budget
        if not is_wide:
            return quick_budget // config.local_budget_divisor
        return quick_budget * (
            1 if score.value >= config.high_novelty / 2 else config.max_budget_factor
        )
