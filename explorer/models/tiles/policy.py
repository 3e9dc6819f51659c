"""The policy that learns a tile model and plans in it."""

from collections import deque
from dataclasses import replace

import numpy as np

from explorer.backoff import Backoff
from explorer.goals.relation import format_relations
from explorer.level import Level
from explorer.models.tiles.batch_search import Root
from explorer.models.tiles.config import TileModelConfig
from explorer.models.tiles.description import describe_rule
from explorer.models.tiles.model import TileModel
from explorer.models.tiles.planner import RESTART, Target, TilePlan, TilePlanner
from explorer.models.tiles.rule_pictures import draw_rule_pictures
from explorer.models.tiles.state import KEYS, StateBatch, TileState
from explorer.policy import Beliefs, Budget, ModelStatus, PlanOutcome, PlanStep, Policy, Proposal
from explorer.protocols import Prediction
from explorer.transitions import Transition, TransitionKind
from frame_processor.bitboards import mask_to_rectangles
from game.types import CLICK, INTERACT, RESET, Action, Frame


class TilePolicy(Policy):
    """Proposes one step at a time, and keeps a plan for as long as it still reaches its goal."""

    name = "tiles"
    can_catch_up = True

    def __init__(self, config: TileModelConfig, seed: int) -> None:
        self._config = config.planning
        self.model = TileModel(config)
        self.planner = TilePlanner(self.model, config.planning, seed)
        self._is_active = False
        self._plan: TilePlan | None = None
        self._steps: deque[tuple[int, TileState | None]] = deque()
        self._expected: TileState | None = None
        self._proposed: Action | None = None
        self._click_score = 0
        """Per click in the game, 1 if it changed nothing and ``-changing_click_weight`` if not."""
        self._beliefs: tuple[object, Beliefs] = (None, Beliefs())

    def start_level(self, level: Level) -> None:
        has_keys = any(key in level.available_actions for key in KEYS[:4])
        self._is_active, self._is_waiting = False, has_keys
        self._steps.clear()
        self._backoff = Backoff(self._config.max_backoff)
        self._pictured_rules: object = None
        self._plan, self._belief = None, level.belief
        self._start_model(level)

    def observe_transition(self, level: Level, transition: Transition) -> None:
        is_own, self._proposed = transition.action == self._proposed, None
        if not is_own:
            self._steps.clear()
        elif self._plan and self._plan.goal and self._plan.goal.candidate:
            level.belief.record_actions(self._plan.goal.candidate)
        if transition.kind is TransitionKind.LEVEL_WON:
            self.planner.add_budget(self._config.budget_per_win * is_own)
        elif self._is_active:  # the goal source passes a win on to the model
            self.model.update(transition)
        elif transition.action.id == CLICK and transition.kind is TransitionKind.STEP:
            is_inert = transition.after.has_same_state(transition.before)
            self._click_score += 1 if is_inert else -self._config.changing_click_weight
        if transition.kind is not TransitionKind.LEVEL_WON:
            self._start_model(level)
        if not level.is_logging:  # which bounds memory
            self.suspend_model()
        if self._is_active:
            self.planner.add_budget(self._config.budget_per_action)

    def replay_transitions(self, level: Level) -> None:
        self._steps.clear()
        if self._is_active:
            self.model.start_level(level.initial_percept)
            self.model.update_all(level.log.replay_from(1))

    def suspend_model(self) -> None:
        self._is_active = self._is_waiting = False
        self._belief.suspend_source(self.planner.goals)

    def get_model_status(self) -> ModelStatus:
        if not self._has_model():
            return ModelStatus(0.0, has_control=False)
        return ModelStatus(self.model.accuracy, bool(self.model.rule_set.tables.order))

    def resume_plan(self, level: Level) -> Proposal | None:
        if not self._plan or not self._has_model():
            return None
        is_on_track = (
            self._expected is None or self._expected.to_bytes() == self.model.state.to_bytes()
        )
        if self._steps and (is_on_track or self._repair_plan()):
            return self._propose_step(level)
        plan, self._plan = self._plan, None
        self._steps.clear()
        if plan.goal and plan.goal.candidate:
            distance = self._compute_distance(plan.goal, self.model.state)
            plan_key = tuple((key, state and state.to_bytes()) for key, state in plan.steps)
            level.belief.record_attempt(plan.goal.candidate, distance, hash(plan_key))
        return None

    def propose_plan(self, level: Level, budget: Budget) -> Proposal | None:
        keys = np.array([index for index, key in enumerate(KEYS) if key in level.available_actions])
        if not self._has_model() or not self.model.rule_set.tables.order or not len(keys):
            return None
        if level.goals or level.action_count < self._backoff.ready_time:
            return None
        unlimited = Root().max_length
        roots = [
            Root(0, unlimited if level.remaining_actions is None else level.remaining_actions + 1),
            Root(self._config.restart_cost, (level.action_limit.limit or unlimited) + 1),
        ]
        self._plan = self.planner.find_plan(keys, roots, budget.is_scheduled)
        if self._plan is None:
            self._backoff.record_failure(level.action_count)
            if not budget.is_scheduled:
                self._backoff.cancel_delay()
            return None
        self._backoff.record_success()
        self._steps = deque(self._plan.steps)
        if self._plan.goal and self._plan.goal.candidate and INTERACT in level.available_actions:
            self._steps += [(KEYS.index(INTERACT), None)] * min(1, level.belief.submit_count)
        return self._propose_step(level)

    def finish_plan(self, proposal: Proposal, outcome: PlanOutcome) -> None:
        if outcome is PlanOutcome.INTERRUPTED:
            self._steps.clear()
            self._plan = None

    def predict_outcome(self, level: Level, action: Action) -> Prediction | None:
        return self.model.predict(level.percept, action) if self._has_model() else None

    def describe_beliefs(self) -> Beliefs:
        if not self._has_model():
            return Beliefs()
        rule_set = self.model.rule_set
        signature = self.model.version
        if signature != self._beliefs[0]:
            rules = [
                describe_rule(e, rule, rule_set.results.get(e, ()))
                for e, rules in rule_set.rules.items()
                for rule in rules
            ]
            self._beliefs = signature, Beliefs(rules)
        return self._beliefs[1]

    def _start_model(self, level: Level) -> None:
        """Learn from the log, unless the game may need clicks, which no rule predicts."""
        if self._is_waiting and (
            CLICK not in level.available_actions
            or self._click_score >= self._config.inert_clicks
            or level.external_action_count >= self._config.min_external_actions
        ):
            self._is_active, self._is_waiting = True, False
            level.belief.add_source(self.planner.goals)
            self.model.start_level(level.initial_percept)
            start = max(1, len(level.log) - self.model.config.training.catch_up_length)
            transitions = level.log[start:]
            if start > 1:
                transitions[0] = replace(transitions[0], kind=TransitionKind.GAP)
            self.model.update_all(transitions)
            self.planner.start_level(level.belief)

    def _has_model(self) -> bool:
        return self._is_active and self.model.is_usable

    def _repair_plan(self) -> bool:
        """Predict the remaining steps anew, and return whether they still reach the goal."""
        if not self._plan or not self._plan.goal or self._steps[0][0] == RESTART:
            return False
        state, steps = self.model.state, deque[tuple[int, TileState | None]]()
        for key, _ in self._steps:
            state, is_terminal = self.model.predict_state(state, key)
            steps.append((key, state))
            if is_terminal:
                return False
        self._steps = steps
        return not self._compute_distance(self._plan.goal, state)

    def _compute_distance(self, target: Target, state: TileState) -> float:
        distance = self.planner.goals.bind_goal(target.relations)
        return float(distance(StateBatch.from_states([state]))[0])

    def _propose_step(self, level: Level) -> Proposal:
        assert self._plan is not None
        goal, remaining = self._plan.goal, len(self._steps)
        key, self._expected = self._steps.popleft()
        is_goal_directed = bool(goal and goal.candidate)
        purpose = "goal" if is_goal_directed else "experiment"
        target = format_relations(goal.relations) if goal else "an untested tile context"
        action_id = RESET if key == RESTART else KEYS[key]
        notes: dict[str, object] = {}
        if prediction := self.model.predict(level.percept, Action(action_id)):
            notes["predicted"] = _list_changed_rectangles(level.percept.frame, prediction.frame)
        if self._pictured_rules != self.model.rule_set.rules:
            self._pictured_rules = dict(self.model.rule_set.rules)
            notes["rule_pictures"] = draw_rule_pictures(self.model)
        reason = f"{purpose}: {target}, {remaining} to go"
        self._proposed = Action(action_id, reason=reason, notes=notes or None)
        return Proposal([PlanStep(self._proposed)], self._plan.value, is_goal_directed)


def _list_changed_rectangles(frame: Frame, predicted: Frame) -> list[list[int]]:
    """Return [x, y, width, height, colour] where ``predicted`` differs from ``frame``."""
    differs = frame != predicted
    return [
        [*rectangle, colour]
        for colour in np.unique(predicted[differs]).tolist()
        for rectangle in mask_to_rectangles(differs & (predicted == colour))
    ]
