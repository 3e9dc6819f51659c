"""Plans in the object model for the user's goals, which are defined on frames."""

from collections.abc import Sequence
from math import inf

from explorer.goals.objects.base import GoalState
from explorer.goals.objects.conjunction import Conjunction
from explorer.models.objects.facts import NO_EFFECT
from explorer.models.objects.level_model import LevelModel
from explorer.models.objects.state import ModelState, Outcome
from explorer.planning.config import ModelPolicyConfig
from explorer.planning.goal_policy import PlanningRequest
from explorer.planning.plan import ModelPlan
from explorer.planning.state_space import SearchNode, StateSpace
from explorer.protocols import Goal
from explorer.search.anytime import SearchBudget
from frame_processor.percept import Percept


class _RenderedGoal:
    """The least distance to one of ``goals`` in the frame that a model state renders to."""

    def __init__(self, goals: Sequence[Goal[Percept]], model: LevelModel, percept: Percept) -> None:
        self._goals, self._model, self._percept = goals, model, percept
        self.distances: dict[ModelState, float] = {}

    def compute_distance(self, state: GoalState, /) -> float:
        model_state = state.outcome.state
        if model_state not in self.distances:
            frame = self._model.render_frame(model_state, self._percept.frame)
            percept = self._percept.replace_frame(frame)
            self.distances[model_state] = min(g.compute_distance(percept) for g in self._goals)
        return self.distances[model_state]


class UserGoalPolicy:
    """Searches for ``goals`` in one level, with backoff after a search that finds nothing."""

    def __init__(self, config: ModelPolicyConfig, goals: Sequence[Goal[Percept]] = ()) -> None:
        self.goals = goals
        self._config = config
        self._next_search = 0
        self._best_distance = inf

    def find_plan(self, request: PlanningRequest, percept: Percept) -> ModelPlan | None:
        """Return a plan that reaches a goal, or gets closer to one than any earlier plan."""
        config, account = self._config.goal_policy, request.accounts.likely_goals
        if not self.goals or request.action_count < self._next_search or account.balance <= 0:
            return None
        goal = _RenderedGoal(self.goals, request.model, percept)
        distance = goal.compute_distance(GoalState(Outcome(request.context.state)))
        if not distance:  # the model does not represent the pixels that keep the goal unreached
            return None
        limit = int(config.max_balance_fraction * account.balance)
        budget = SearchBudget(min(limit, config.user_goal_budget))
        best = self._search_goal(request, goal, budget)
        account.balance -= budget.spent
        if not best or (best.distance and best.distance >= min(distance, self._best_distance)):
            delay = config.min_search_delay + budget.spent // config.confirmed_cost_per_delay
            self._next_search = request.action_count + delay
            return None
        self._best_distance = best.distance or self._best_distance
        plan = ModelPlan(best, [], f"goal: {' or '.join(map(str, self.goals))}")
        plan.is_goal_directed = True
        return plan

    def _search_goal(
        self, request: PlanningRequest, goal: _RenderedGoal, budget: SearchBudget
    ) -> SearchNode | None:
        """Return the safe node closest to ``goal``, stopping at the first that satisfies it."""
        config, best, rendered_count = self._config, None, 0
        space = StateSpace(config.search, request.model, request.limit, budget, Conjunction([goal]))
        for node in space.search_nodes():
            budget.spent += config.goal_policy.render_cost * (len(goal.distances) - rendered_count)
            rendered_count = len(goal.distances)
            if node.outcome.termination is NO_EFFECT and (
                not best or node.distance < best.distance
            ):
                best = node
                if not node.distance:
                    break
        return best
