"""Chooses between goal plans and experiments in one level, and executes the chosen plan."""

from collections.abc import Sequence

from explorer.backoff import Backoff
from explorer.goals.objects.context import GoalContext
from explorer.models.objects.level_model import LevelModel
from explorer.models.objects.state import ModelState
from explorer.planning.accounts import SearchAccounts
from explorer.planning.config import ModelPolicyConfig
from explorer.planning.experiment_policy import ExperimentPolicy
from explorer.planning.goal_policy import GoalPlan, GoalPolicy, PlanningRequest
from explorer.planning.novelty import NoveltyEstimator
from explorer.planning.plan import ModelPlan
from explorer.planning.state_space import EpisodeLimit
from explorer.planning.user_goals import UserGoalPolicy
from explorer.policy import Budget
from explorer.protocols import Goal
from explorer.search.anytime import pause_garbage_collection
from frame_processor.percept import Percept


class LevelPlanner:
    """Maintains the current ``plan`` in ``model``. It is independent of graph and schedule."""

    def __init__(
        self,
        config: ModelPolicyConfig,
        model: LevelModel,
        goal_policy: GoalPolicy,
        novelty: NoveltyEstimator,
        accounts: SearchAccounts,
    ) -> None:
        self.plan: ModelPlan | None = None
        self._config, self._model, self._accounts = config, model, accounts
        self._goal_policy, self._novelty = goal_policy, novelty
        self._experiment_policy = ExperimentPolicy(config, novelty)
        self._user_goal_policy = UserGoalPolicy(config)
        self._click_grid, self._replay_count = model.view.click_grid, model.replay_count
        self._action_count = self._discovery_count = 0
        self._last_seen = model.episode.state, model.statistics.rule_version
        self._backoff = Backoff(config.experiments.max_idle_time)

    def record_action(self) -> None:
        """Count an action that the model has observed, whoever chose it."""
        if self._click_grid != self._model.view.click_grid:  # earlier failures no longer apply
            self._click_grid = self._model.view.click_grid
            self._goal_policy.belief.clear_candidates(self._goal_policy.source)
            self._goal_policy.source.start_level(self._model)
            self._accounts.add_level_grants()
        if isinstance(self.plan, GoalPlan):
            self._goal_policy.belief.record_actions(self.plan.candidate)
        state, version = self._model.episode.state, self._model.statistics.rule_version
        self._discovery_count += state != self._last_seen[0] and version != self._last_seen[1]
        self._last_seen = state, version
        self._action_count += 1
        self._accounts.add_action_grants(self._action_count)

    def review_plan(self, state: ModelState, user_goals: Sequence[Goal[Percept]] = ()) -> None:
        """Keep ``plan`` if it is executable from ``state`` and ``user_goals`` are unchanged."""
        model = self._model
        if user_goals != self._user_goal_policy.goals:
            self._user_goal_policy = UserGoalPolicy(self._config, user_goals)
            self.plan = None
            self._backoff.cancel_delay()
        if self._replay_count != model.replay_count:
            self._replay_count, self.plan = model.replay_count, None
            self._backoff.cancel_delay()
        if self.plan and self.plan.is_executable(model, state):
            return
        if isinstance(self.plan, GoalPlan):
            self._goal_policy.review_plan(self.plan, model)
        self.plan = None

    def start_plan(
        self, state: ModelState, limit: EpisodeLimit, budget: Budget, percept: Percept
    ) -> None:
        """Search for a new ``plan`` from ``state``, which ``percept`` shows."""
        model, dynamics = self._model, self._model.dynamics
        self.plan = None
        has_dynamics = state.objects or dynamics.dynamic_regions.regions or dynamics.tile_clicks
        if has_dynamics and self._action_count >= self._backoff.ready_time:
            model.predictor.trim_caches()
            context = GoalContext(self._config.goals, dynamics, state)
            request = PlanningRequest(
                model,
                context,
                limit,
                self._accounts,
                self._action_count,
                self._novelty.action_effects,
                self._discovery_count,
            )
            user_plan = self._user_goal_policy.find_plan(request, percept)
            with pause_garbage_collection():
                self.plan = user_plan or self._find_plan(request, budget)

    def _find_plan(self, request: PlanningRequest, budget: Budget) -> ModelPlan | None:
        """Try a quick likely goal, a highly novel experiment, any goal, then any experiment."""
        config, goal_policy = self._config.experiments, self._goal_policy
        candidates = goal_policy.list_open_candidates(request)
        plan = goal_policy.find_quick_plan(request, candidates)
        if plan or not budget.is_scheduled:
            return plan
        self._novelty.locked_colours = goal_policy.find_locked_colours(request.context)
        experiment = self._experiment_policy.find_experiment(request)
        if (experiment.value_per_action if experiment else 0) < budget.min_value:
            return None
        novelty = experiment.score.value if experiment else 0
        if novelty < config.high_novelty and (
            plan := goal_policy.find_thorough_plan(request, candidates)
        ):
            return plan
        if not experiment or novelty < config.min_novelty:
            self._backoff.record_failure(self._action_count)
            return None
        self._backoff.record_success()
        return self._experiment_policy.make_plan(experiment)
