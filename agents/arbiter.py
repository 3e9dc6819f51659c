"""Selects one policy's proposal per decision, and owns all scheduling between policies."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agents.ranking import ModelRanking
from agents.schedule import ModelSchedule
from explorer.config import ArbiterConfig
from explorer.graph.graph_policy import GraphPolicy
from explorer.level import Level
from explorer.plan_executor import PlanExecutor
from explorer.policy import Budget, PlanOutcome, Policy, Proposal
from explorer.protocols import Prediction
from explorer.transitions import Transition, TransitionKind
from game.types import RESET, Action


class Decision(NamedTuple):
    """A selected action, and the plan that it belongs to."""

    action: Action
    is_goal_directed: bool = False
    starts_plan: bool = True


class Arbiter:
    """Passes every event to all policies, and asks them for plans in this order:

    1. The running plan, while its predictions hold.
    2. The policies without a model.
    3. The model-based policies that their schedules allow, the most accurate first. Those of
       similar accuracy rotate in being asked first, starting with the last level's winner. The
       others wait until a level has lasted one cycle.
    4. An untried click that no model covers. It also outbids an experiment of low value.
    5. The policy named "graph", and finally ``graph_policy``, which always has a proposal.

    After a level that an accurate model won, the others that ``can_catch_up`` are deferred: they
    get no events until that model stalls.
    """

    def __init__(
        self, config: ArbiterConfig, policies: Sequence[Policy], graph_policy: GraphPolicy
    ) -> None:
        self._config, self._graph_policy = config, graph_policy
        self._policies = [policy for policy in policies if policy.name != graph_policy.name]
        self._fallbacks = [policy for policy in policies if policy.name == graph_policy.name]
        self._fallbacks.append(graph_policy)
        self._executor, self._ranking = PlanExecutor(), ModelRanking(config)
        self._schedules: dict[str, ModelSchedule] = {}
        self._selected_name = self._winner_name = ""
        self._is_goal_directed = False
        self._revision = self._own_action_count = 0
        self._deferred: list[Policy] = []
        self._leader: Policy | None = None

    @property
    def active_policies(self) -> list[Policy]:
        """The policies that are not suspended in this level."""
        active = [p for p in self._started_policies if not self._schedules[p.name].is_suspended]
        return active + self._fallbacks

    @property
    def _started_policies(self) -> list[Policy]:
        return [policy for policy in self._policies if policy not in self._deferred]

    @property
    def _is_stalled(self) -> bool:
        return self._own_action_count >= self._config.restart_interval

    def start_level(self, level: Level) -> None:
        self._executor.interrupt_plan()
        self._schedules = {policy.name: ModelSchedule(self._config) for policy in self._policies}
        self._revision, self._own_action_count = level.revision, 0
        leader = self._leader
        self._deferred = [
            p for p in self._policies if leader and p is not leader and p.can_catch_up
        ]
        for policy in self._fallbacks + self._started_policies:
            policy.start_level(level)

    def observe_transition(self, level: Level, transition: Transition, is_own: bool) -> None:
        """Pass ``transition`` on. ``is_own`` is whether the agent chose its action."""
        is_revised, self._revision = self._revision != level.revision, level.revision
        self._own_action_count += is_own
        self._ranking.score_predictions(transition)
        self._executor.check_transition(transition, is_revised)
        for policy in self._fallbacks + self._started_policies:
            policy.observe_transition(level, transition)
            if is_revised:
                policy.replay_transitions(level)
        if transition.kind is TransitionKind.LEVEL_WON:
            self._record_win(is_own)
            return
        for policy in self._started_policies:
            schedule = self._schedules[policy.name]
            if not schedule.is_suspended and (status := policy.get_model_status()):
                schedule.record_action(status, is_own)
                if schedule.is_suspended:
                    policy.suspend_model()
        if self._is_stalled and transition.kind is TransitionKind.RESET:
            level.restart_learning()
            self._leader = None
            self.start_level(level)
        elif self._leader and not self._can_stay_alone(self._leader, level):
            self._start_deferred_policies(level)

    def interrupt_plan(self) -> None:
        self._executor.interrupt_plan()

    def select_action(self, level: Level) -> Decision:
        """Return an available action for the current state of ``level``."""
        if action := self._executor.get_next_action(level.available_actions):
            return Decision(action, self._is_goal_directed, starts_plan=False)
        if self._is_stalled:
            return Decision(Action(RESET, reason="to restart a stalled level with fresh beliefs"))
        for policy, proposal, starts_plan in self._collect_proposals(level):
            self._executor.start_plan(policy, proposal)
            if action := self._executor.get_next_action(level.available_actions):
                self._selected_name, self._is_goal_directed = policy.name, proposal.is_goal_directed
                return Decision(action, proposal.is_goal_directed, starts_plan)
        raise AssertionError("the graph policy proposed no available action")

    def collect_predictions(self, level: Level, action: Action) -> Prediction | None:
        """Return ``predict_outcome`` for an untried action that is played next, and rank by it."""
        return self._ranking.collect_predictions(self.active_policies, level, action)

    def predict_outcome(self, level: Level, action: Action) -> Prediction | None:
        """Return the prediction of the most accurate model that has one."""
        for policy in self._sort_by_accuracy():
            if prediction := policy.predict_outcome(level, action):
                return prediction
        return None

    def compute_goal_distance(self, level: Level) -> float | None:
        """Return the distance of the best goal of the most accurate model that has one."""
        distances = (policy.compute_goal_distance(level) for policy in self._sort_by_accuracy())
        return next((distance for distance in distances if distance is not None), None)

    def _record_win(self, is_own: bool) -> None:
        winner = next((p for p in self._policies if is_own and p.name == self._selected_name), None)
        self._winner_name = winner.name if winner else self._winner_name
        is_dominant = winner and _get_accuracy(winner) >= self._config.dominant_accuracy
        self._leader = winner if is_dominant else None

    def _can_stay_alone(self, leader: Policy, level: Level) -> bool:
        config, accuracy = self._config, _get_accuracy(leader)
        has_head_start = level.action_count < config.head_start
        min_accuracy = config.head_start_accuracy if has_head_start else config.dominant_accuracy
        return accuracy >= min_accuracy and level.action_count < config.max_deferred_actions

    def _start_deferred_policies(self, level: Level) -> None:
        deferred, self._deferred, self._leader = self._deferred, [], None
        for policy in deferred:
            policy.start_level(level)

    def _sort_by_accuracy(self) -> list[Policy]:
        return self._ranking.sort_policies(self.active_policies)

    def _collect_proposals(self, level: Level) -> Iterator[tuple[Policy, Proposal, bool]]:
        """Yield (policy, proposal, whether its plan is new), best first and only on demand."""
        budgets = self._allocate_budgets()
        click = self._find_untried_click(level, budgets)
        min_value = click.value * self._config.click_discount if click else 0.0
        for policy, _ in budgets:
            if proposal := policy.resume_plan(level):
                yield policy, proposal, False
        for policy, budget in budgets:
            proposal = budget and policy.propose_plan(level, budget._replace(min_value=min_value))
            if budget and proposal:
                if proposal.is_goal_directed or (
                    budget.is_scheduled and proposal.value >= min_value
                ):
                    yield policy, proposal, True
                else:
                    policy.finish_plan(proposal, PlanOutcome.INTERRUPTED)
        if click:
            yield self._graph_policy, click, True
        for policy in self._fallbacks:
            if proposal := policy.propose_plan(level, Budget()):
                yield policy, proposal, True

    def _allocate_budgets(self) -> list[tuple[Policy, Budget | None]]:
        """Return the policies in order of priority, each with its budget if it may plan."""
        model_free: list[tuple[Policy, Budget | None]] = []
        model_based: list[tuple[Policy, Budget | None]] = []
        for policy in self._started_policies:
            if (schedule := self._schedules[policy.name]).is_suspended:
                continue
            if status := policy.get_model_status():
                model_based.append((policy, schedule.get_budget(status)))
            else:
                model_free.append((policy, Budget()))
        model_based.sort(key=lambda item: item[0].name != self._winner_name)
        scores = self._ranking.compute_scores([policy for policy, _ in model_based])
        threshold = max(scores, default=0.0) - self._config.accuracy_margin
        leading = [
            item for item, score in zip(model_based, scores, strict=True) if score >= threshold
        ]
        offset = self._own_action_count // self._config.cycle_length % max(1, len(leading))
        trailing = [item for item in model_based if item not in leading]
        if self._own_action_count < self._config.cycle_length:
            trailing = [(policy, None) for policy, _ in trailing]
        return model_free + leading[offset:] + leading[:offset] + trailing

    def _find_untried_click(
        self, level: Level, budgets: list[tuple[Policy, Budget | None]]
    ) -> Proposal | None:
        """Return a click that the first scheduled policy with a click coverage leaves untried."""
        is_delayed = level.action_count < self._config.click_delay
        if is_delayed and self._graph_policy.won_without_clicks:
            return None
        for policy, budget in budgets:
            if budget and budget.is_scheduled and (coverage := policy.get_click_coverage()):
                return self._graph_policy.propose_untried_click(coverage)
        return None


def _get_accuracy(policy: Policy) -> float:
    status = policy.get_model_status()
    return status.accuracy if status else 0.0
