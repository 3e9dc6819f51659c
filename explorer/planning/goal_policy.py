"""Searches for plans to the goal belief's candidates, and reports how the plans end."""

from collections import defaultdict
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from explorer.goals.belief import GoalBelief
from explorer.goals.candidate import GoalCandidate
from explorer.goals.kinds.region_equality import REGION_MATCH
from explorer.goals.objects.base import GoalState
from explorer.goals.objects.conjunction import Conjunction, bind_relations
from explorer.goals.objects.context import GoalContext
from explorer.goals.objects.source import ObjectGoalSource
from explorer.goals.relation import Kind
from explorer.models.objects.level_model import LevelModel
from explorer.models.objects.state import ModelAction, Outcome
from explorer.planning.accounts import SearchAccount, SearchAccounts
from explorer.planning.action_effects import ActionEffects
from explorer.planning.config import ModelPolicyConfig
from explorer.planning.plan import ModelPlan
from explorer.planning.state_space import EpisodeLimit, SearchNode, StateSpace
from explorer.search.anytime import SearchBudget
from game.types import INTERACT


class PlanningRequest(NamedTuple):
    """The inputs of one planning decision, made after ``action_count`` actions in the level."""

    model: LevelModel
    context: GoalContext
    limit: EpisodeLimit
    accounts: SearchAccounts
    action_count: int
    effects: ActionEffects | None = None
    discovery_count: int = 0
    """How often the rules were revised for a change of state, which may open new paths."""


class GoalPlan(ModelPlan):
    """A plan for ``candidate``. It is partial if ``node`` only gets closer to the goal."""

    is_goal_directed = True

    def __init__(
        self, candidate: GoalCandidate, node: SearchNode, submit_actions: list[ModelAction]
    ) -> None:
        self.candidate, self.is_partial = candidate, bool(node.distance)
        super().__init__(node, [] if self.is_partial else submit_actions, f"goal: {candidate}")


@dataclass(slots=True)
class _SearchRecord:
    """How this planner rations its searches for one goal."""

    next_quick_search: int = 0
    next_thorough_search: int = 0
    failed_discovery_count: int | None = None
    """The request's ``discovery_count`` when the last search failed."""
    lowest_distance: float = inf
    """The lowest distance that a failed search has reached."""
    stall_count: int = 0
    """The failed searches since one succeeded, or lowered that distance."""
    has_no_safe_plan: bool = False
    """Whether the last search ran out of states, and not out of budget."""
    had_plan: bool = False
    """Whether the last search found a complete plan."""
    has_last_plan_failed: bool = False


class GoalPolicy:
    """Plans for the candidates that ``source`` has in ``belief``. It lasts for a level."""

    def __init__(
        self, config: ModelPolicyConfig, belief: GoalBelief, source: ObjectGoalSource
    ) -> None:
        self.belief, self.source = belief, source
        self._config, self._search_config = config.goal_policy, config.search
        self._hold_keys, self._goal_config = config.hold_keys, config.goals
        self.confirmed = source.list_confirmed(belief)
        """The relations that held at earlier wins."""
        self.confidence = max(belief.get_support(source).values()) if self.confirmed else 0.0
        """Their support."""
        self._records: dict[GoalCandidate, _SearchRecord] = defaultdict(_SearchRecord)

    def find_locked_colours(self, context: GoalContext) -> set[int]:
        """Return the colours whose contact is confirmed together with a region match."""
        relations = self.confirmed if self._requires_region_match(context) else []
        return {c for kind, _, c in relations if kind is Kind.SOME_ON and isinstance(c, int)}

    def _requires_region_match(self, context: GoalContext) -> bool:
        """Return whether a region match is confirmed, and applies in ``context``."""
        return REGION_MATCH in self.confirmed and bool(bind_relations(context, [REGION_MATCH]))

    def list_open_candidates(self, request: PlanningRequest) -> list[GoalCandidate]:
        """Update the candidates, and return those that may be searched for now, best first."""
        if not self._config.enabled:
            return []
        self.belief.update_candidates(self.source)
        candidates = self.belief.rank_candidates(self.source)
        if self._requires_region_match(request.context):  # no subset of that goal can win
            return [
                c
                for c in candidates
                if c.is_confirmed and not self.source.get_rank(c) and REGION_MATCH in c.relations
            ]
        return candidates

    def find_quick_plan(
        self, request: PlanningRequest, candidates: list[GoalCandidate]
    ) -> GoalPlan | None:
        """Search briefly for the likely ``candidates`` that a discovery may have made reachable.

        Before any win, a cheap plan is worth trying for the others too, except on painted tiles,
        where nearly every goal has one.
        """
        config, accuracy = self._config, request.model.statistics.accuracy
        is_broad = not request.context.is_tile_puzzle and accuracy > config.quick_accuracy
        max_rank = config.max_quick_rank if is_broad and not self.confirmed else 0
        likely = [
            c
            for c in candidates
            if (c.is_confirmed or not self.confirmed)
            and self.source.get_rank(c) <= max_rank
            and self._records[c].next_quick_search <= request.action_count
            and self._records[c].failed_discovery_count != request.discovery_count
        ]
        return self._find_plan(request, likely, is_thorough=False)

    def find_thorough_plan(
        self, request: PlanningRequest, candidates: list[GoalCandidate]
    ) -> GoalPlan | None:
        """Search at length for the ``candidates`` that are due."""
        time = request.action_count
        due = [c for c in candidates if self._records[c].next_thorough_search <= time]
        return self._find_plan(request, due, is_thorough=True)

    def review_plan(self, plan: GoalPlan, model: LevelModel) -> None:
        """Report a ``plan`` that was completed or abandoned without a win."""
        episode, candidate = model.episode, plan.candidate
        assert episode.state is not None
        context = GoalContext(self._goal_config, model.dynamics, episode.state)
        distance = inf
        if goal := bind_relations(context, candidate.relations):
            last = episode.last_outcome or Outcome(episode.state)
            outcomes = filter(None, (last, plan.outcome_before_submit))
            distance = min(goal.compute_distance(GoalState(o, episode.visited)) for o in outcomes)
        is_completed = plan.is_partial and not plan.steps
        self._records[candidate].has_last_plan_failed = bool(distance) and not is_completed
        self.belief.record_attempt(candidate, distance, plan.key, is_completed)

    def _find_plan(
        self, request: PlanningRequest, candidates: list[GoalCandidate], is_thorough: bool
    ) -> GoalPlan | None:
        """Return a plan for the first of ``candidates`` that has one, within ``max_searches``."""
        config, model, costs = self._config, request.model, list[int]()
        current = GoalState(Outcome(request.context.state), model.episode.visited)
        for candidate in candidates:
            if len(costs) >= config.max_searches or sum(costs) >= config.confirmed_budget:
                break
            record = self._records[candidate]
            account = self._select_account(request, candidate, is_thorough)
            budget = self._make_budget(candidate, account, is_thorough)
            goal = bind_relations(request.context, candidate.relations) if budget.limit else None
            if not goal or not (distance := goal.compute_distance(current)):
                continue
            has_deaths = bool(model.episode.death_counts)
            ignore_deaths = is_thorough and record.has_no_safe_plan and has_deaths
            best = self._search_goal(request, candidate, goal, budget, ignore_deaths)
            account.balance -= budget.spent
            costs.append(budget.spent)
            lowest = best.distance if best else inf
            is_cut_short = budget.is_exhausted and budget.limit > config.probe_budget
            may_be_partial = is_thorough and is_cut_short and not ignore_deaths
            if best and (
                not lowest
                or (
                    may_be_partial
                    and self._allows_partial(model, candidate, goal, lowest, distance)
                )
            ):
                record.has_no_safe_plan, record.failed_discovery_count = False, None
                record.stall_count, record.had_plan = 0, not lowest
                return GoalPlan(candidate, best, self._list_submit_actions(model))
            threshold = config.promising_ratio * min(distance, record.lowest_distance)
            is_promising = candidate.is_confirmed and (record.had_plan or lowest <= threshold)
            self._record_failure(request, candidate, budget, lowest, is_thorough)
            if is_promising and is_cut_short and not is_thorough:
                return self._find_plan(request, [candidate], is_thorough=True)
        return None

    def _select_account(
        self, request: PlanningRequest, candidate: GoalCandidate, is_thorough: bool
    ) -> SearchAccount:
        is_likely = candidate.is_confirmed or (is_thorough and not self.confirmed)
        return request.accounts.likely_goals if is_likely else request.accounts.other_goals

    def _make_budget(
        self, candidate: GoalCandidate, account: SearchAccount, is_thorough: bool
    ) -> SearchBudget:
        """Return the budget of a search, whose limit is 0 if ``account`` does not allow one."""
        config = self._config
        if account.balance <= 0:
            is_best = candidate.is_confirmed and not self.source.get_rank(candidate)
            return SearchBudget(config.probe_budget * is_best)
        if not is_thorough and not candidate.is_confirmed:
            return SearchBudget(config.probe_budget)
        limit = config.confirmed_budget if candidate.is_confirmed else config.unconfirmed_budget
        limit = min(limit, int(config.max_balance_fraction * account.balance))
        return SearchBudget(max(self._search_config.quick_budget, limit * is_thorough))

    def _search_goal(
        self,
        request: PlanningRequest,
        candidate: GoalCandidate,
        goal: Conjunction,
        budget: SearchBudget,
        ignore_deaths: bool,
    ) -> SearchNode | None:
        """Return the node closest to ``goal``, stopping at the first that satisfies it."""
        model, best = request.model, None
        space = StateSpace(
            self._search_config,
            model,
            request.limit,
            budget,
            goal,
            ignore_deaths,
            request.effects,
        )
        # A failed plan on a tile grid may have used up paint that only a RESET restores.
        has_paint = bool(model.dynamics.tile_clicks and request.context.families)
        prefer_reset = has_paint and self._records[candidate].has_last_plan_failed
        evaluation_cost = self._config.cost_per_relation * len(candidate.relations)
        for node in space.search_nodes(prefer_reset):
            budget.spent += evaluation_cost
            if not best or node.distance < best.distance:
                best = node
                if not node.distance:
                    break
        return best

    def _allows_partial(
        self,
        model: LevelModel,
        candidate: GoalCandidate,
        goal: Conjunction,
        end: float,
        start: float,
    ) -> bool:
        """Return whether to play a plan that lowers the distance from ``start`` to ``end``."""
        after_reset = goal.compute_distance(GoalState(Outcome(model.episode.reset_state))) or inf
        if end > min(start, after_reset) - self._config.min_progress:
            return False
        if REGION_MATCH in candidate.relations:  # its distance does not indicate a direction
            return False
        if candidate.is_confirmed:
            return not self.source.get_rank(candidate) or candidate.best_distance == inf
        return model.statistics.accuracy > self._config.reliable_accuracy

    def _record_failure(
        self,
        request: PlanningRequest,
        candidate: GoalCandidate,
        budget: SearchBudget,
        distance: float,
        is_thorough: bool,
    ) -> None:
        """Delay the next search by the ``budget`` spent, and more while ``distance`` stalls."""
        config, record = self._config, self._records[candidate]
        record.failed_discovery_count, record.had_plan = request.discovery_count, False
        record.has_no_safe_plan = not budget.is_exhausted
        record.stall_count = 0 if distance < record.lowest_distance else record.stall_count + 1
        record.lowest_distance = min(record.lowest_distance, distance)
        quick_budget = self._search_config.quick_budget
        time = (
            request.action_count
            + record.stall_count * min(budget.spent, quick_budget) // quick_budget
        )
        if not is_thorough:
            record.next_quick_search = time
            return
        if budget.is_exhausted:
            self.belief.record_search_failure(candidate)
        is_confirmed = candidate.is_confirmed
        divisor = (
            config.confirmed_cost_per_delay if is_confirmed else config.candidate_cost_per_delay
        )
        record.next_thorough_search = time + config.min_search_delay + budget.spent // divisor

    def _list_submit_actions(self, model: LevelModel) -> list[ModelAction]:
        """Return the actions to play once a goal holds."""
        count = self.belief.submit_count if self._hold_keys else min(1, self.belief.submit_count)
        return [key for key in model.actions.keys if key.id == INTERACT] * count
