"""A policy that plans in any ``TransitionModel``, one predicted frame at a time."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from math import inf

from explorer.actions import KEY_ACTIONS, attach_reason, get_click, intern_action
from explorer.backoff import Backoff
from explorer.config import FramePlannerConfig
from explorer.goals.candidate import GoalCandidate
from explorer.level import Level
from explorer.policy import Budget, ModelStatus, PlanOutcome, PlanStep, Policy, Proposal
from explorer.protocols import Goal, Prediction, TransitionModel
from explorer.search.best_first import best_first_search
from explorer.transitions import Transition, TransitionKind
from frame_processor.percept import Percept
from frame_processor.segmentation import MASKED
from game.types import CLICK, INTERACT, RESET, SIZE, Action


class FramePlanner(Policy):
    """Plans for the user's goals or an inferred one, or else to the nearest unvisited state.

    An untried action for which ``model`` predicts nothing counts as such a state.
    """

    def __init__(self, model: TransitionModel, config: FramePlannerConfig, name: str) -> None:
        self.name = name
        self._model, self._config = model, config

    def start_level(self, level: Level) -> None:
        self.replay_transitions(level)

    def replay_transitions(self, level: Level) -> None:
        self._visited: set[int] = set()
        self._tried: set[tuple[int, Action]] = set()
        self._goal_backoff = Backoff(self._config.max_backoff)
        self._exploration_backoff = Backoff(self._config.max_backoff)
        self._level, self._goal_failure_count = level, 0
        self._attempt: tuple[GoalCandidate, int] | None = None
        self._model.start_level(level.initial_percept)
        for transition in level.log:
            self.observe_transition(level, transition)

    def observe_transition(self, level: Level, transition: Transition) -> None:
        self._model.update(transition)
        self._visited.add(transition.after.state_key)
        if transition.kind in (TransitionKind.STEP, TransitionKind.DEATH):
            self._tried.add((transition.before.state_key, transition.action))
        self._time = level.action_count

    def finish_plan(self, proposal: Proposal, outcome: PlanOutcome) -> None:
        backoff = self._goal_backoff if proposal.is_goal_directed else self._exploration_backoff
        if outcome is PlanOutcome.MISPREDICTED:
            backoff.record_failure(self._time + 1)
        elif outcome is PlanOutcome.COMPLETED:
            backoff.record_success()
        attempt, self._attempt, level = self._attempt, None, self._level
        if attempt and outcome in (PlanOutcome.COMPLETED, PlanOutcome.MISPREDICTED):
            candidate, start_time = attempt
            level.belief.record_actions(candidate, level.action_count - start_time)
            plan_key = tuple(intern_action(step.action) for step in proposal.steps)
            distance = candidate.compute_distance(level.percept)
            level.belief.record_attempt(candidate, distance, plan_key)

    def get_model_status(self) -> ModelStatus:
        return ModelStatus(self._model.accuracy)

    def predict_outcome(self, level: Level, action: Action) -> Prediction | None:
        return self._model.predict(level.percept, action)

    def propose_plan(self, level: Level, budget: Budget) -> Proposal | None:
        steps = self._search_plan(level, level.goals) if level.goals else []
        if steps := steps or self._plan_inferred_goal(level, budget):
            return Proposal(steps, 1 / len(steps), is_goal_directed=True)
        if budget.is_scheduled and (steps := self._search_plan(level, ())):
            return Proposal(steps, 1 / len(steps))
        return None

    def _plan_inferred_goal(self, level: Level, budget: Budget) -> list[PlanStep]:
        """Return the steps to one of the belief's best goals, and those that submit it."""
        if level.action_count < self._goal_backoff.ready_time:
            return []
        belief = level.belief
        belief.update_candidates()
        ranked = (
            candidate
            for candidate in belief.rank_candidates()
            if (candidate.is_confirmed or budget.is_scheduled)
            and 0 < candidate.compute_distance(level.percept) < inf
        )
        if not (candidates := list(islice(ranked, self._config.searched_goals))):
            return []
        candidate = candidates[self._goal_failure_count % len(candidates)]
        if not (steps := self._search_plan(level, [candidate])):
            self._goal_failure_count += 1
            belief.record_search_failure(candidate)
            return []
        self._attempt = candidate, level.action_count
        submit = PlanStep(attach_reason(KEY_ACTIONS[INTERACT], f"{self.name}: submit the goal"))
        return steps + [submit] * belief.submit_count * (INTERACT in level.available_actions)

    def _search_plan(self, level: Level, goals: Sequence[Goal[Percept]]) -> list[PlanStep]:
        """Return the steps to one of ``goals`` or, without any, to a new state; or no steps.

        The state None is an unknown outcome.
        """

        def compute_distance(state: Percept | None) -> float:
            if not goals:
                return state is not None and state.state_key in self._visited
            return min(goal.compute_distance(state) for goal in goals) if state else inf

        backoff = self._goal_backoff if goals else self._exploration_backoff
        if level.action_count < backoff.ready_time:
            return []
        start: Percept | None = level.percept
        path = best_first_search(
            start,
            partial(self._predict_successors, level.available_actions),
            compute_distance,
            self._config.max_predictions,
            get_key=lambda state: state and state.state_key,
            heuristic_weight=self._config.heuristic_weight,
        )
        remaining_actions = level.remaining_actions
        if not path or (remaining_actions is not None and len(path) > remaining_actions + 1):
            backoff.record_failure(level.action_count)
            return []
        purpose = "goal" if goals else "new state"
        return [
            PlanStep(
                attach_reason(action, f"{self.name}: {purpose}, {len(path) - index} to go"),
                state.has_same_state if state else None,
            )
            for index, (action, state) in enumerate(path)
        ]

    def _predict_successors(
        self, available_actions: tuple[int, ...], state: Percept | None
    ) -> Iterator[tuple[Action, Percept | None]]:
        """Yield the outcome of each key but undo, and of a click on each segment, unless fatal."""
        if state is None:
            return
        actions = [KEY_ACTIONS[key] for key in available_actions if RESET < key < CLICK]
        if CLICK in available_actions:
            xs, ys = state.objects.click_points()
            is_clickable = (state.objects.colour < MASKED) & (xs < SIZE) & (ys < SIZE)
            actions += map(get_click, xs[is_clickable].tolist(), ys[is_clickable].tolist())
        for action in actions:
            if prediction := self._model.predict(state, action):
                yield (
                    action,
                    state if prediction.is_death else state.replace_frame(prediction.frame),
                )
            else:
                yield action, state if (state.state_key, action) in self._tried else None
