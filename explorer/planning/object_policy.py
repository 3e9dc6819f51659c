"""The ``Policy`` that plans in the object model."""

from collections.abc import Sequence

from explorer.actions import KEY_ACTIONS, intern_action
from explorer.config import AgentConfig
from explorer.goals.objects.source import ObjectGoalSource
from explorer.goals.source import Win
from explorer.level import Level
from explorer.models.objects.knowledge import GameKnowledge
from explorer.models.objects.level_model import LevelModel
from explorer.models.objects.state import Outcome
from explorer.models.objects.tile_clicks import get_tile_origin
from explorer.models.objects.view import LevelInputs, Perception
from explorer.planning.accounts import SearchAccounts
from explorer.planning.goal_policy import GoalPolicy
from explorer.planning.notes import BeliefFormatter, build_notes
from explorer.planning.novelty import NoveltyEstimator
from explorer.planning.planner import LevelPlanner
from explorer.planning.state_space import EpisodeLimit
from explorer.policy import (
    Beliefs,
    Budget,
    ClickCoverage,
    ModelStatus,
    PlanOutcome,
    PlanStep,
    Policy,
    Proposal,
)
from explorer.protocols import Prediction
from explorer.transitions import Transition, TransitionKind
from frame_processor.bitboards import ALL_PIXELS, FRAME_SIZE, bitboard_to_mask, make_box
from frame_processor.percept import Percept
from frame_processor.regions import RegionPair
from frame_processor.tile_grid import TileGrid
from frame_processor.tracking import get_occupied_pixels
from game.types import INTERACT, RESET, Action


class ObjectPolicy(Policy):
    """Proposes goal plans and experiments one step at a time, and revalidates them in between."""

    name = "objects"
    can_catch_up = True

    def __init__(self, config: AgentConfig) -> None:
        self._config = settings = config.objects.apply_components(config.components)
        self.model: LevelModel | None = None
        """None in a level whose frames are not 64 by 64."""
        self.knowledge = GameKnowledge(settings.model)
        self.goal_source = ObjectGoalSource(settings.goals, self._follow_win)
        self._novelty = NoveltyEstimator(settings.novelty, settings.hold_keys)
        self._formatter = BeliefFormatter(settings.notes)
        self._last_action: Action | None = None
        self._expected_action: Action | None = None

    def start_level(self, level: Level) -> None:
        self._last_action = self._expected_action = self.model = None
        self._is_suspended, self._label_version = False, level.log.label_version
        if level.initial_percept.frame.shape != (FRAME_SIZE, FRAME_SIZE):
            return
        self._belief, self._find_region_pairs = level.belief, level.pipeline.find_region_pairs
        if self._config.goal_policy.enabled:
            level.belief.add_source(self.goal_source)
        goal_policy = GoalPolicy(self._config, level.belief, self.goal_source)
        accounts = SearchAccounts(self._config.accounts, goal_policy.confidence)
        model = self._start_model(
            level.index,
            level.initial_percept,
            level.pipeline.frame_grid,
            level.region_pairs,
            level.log,
        )
        self._planner = LevelPlanner(self._config, model, goal_policy, self._novelty, accounts)

    def observe_transition(self, level: Level, transition: Transition) -> None:
        if not (model := self.model):
            return
        action = transition.action
        if transition.kind is TransitionKind.LEVEL_WON:
            self._store_priors(model)
            return
        if action != self._expected_action:
            self._planner.plan = None  # another player interrupted it, so it has not failed
        is_game_over = transition.kind in (TransitionKind.DEATH, TransitionKind.TIMEOUT)
        self._last_action = None if transition.kind is TransitionKind.GAP else action
        self._expected_action = KEY_ACTIONS[RESET] if is_game_over else None
        if self._is_suspended:
            return
        perception = Perception(level.percept.mask, level.pipeline.click_grid, level.is_logging)
        model.observe_transition(transition, perception)
        self.goal_source.record_step(action.id == INTERACT)
        self._planner.record_action()

    def replay_transitions(self, level: Level) -> None:
        """Retrain after relabelling. The model follows a new mask within its own replay limit."""
        if self.model and not self._is_suspended and self._label_version != level.log.label_version:
            self._label_version = level.log.label_version
            self.model.replay_log()

    def suspend_model(self) -> None:
        """Stop training. The goal belief passes the latest transitions on if the level is won."""
        self._is_suspended = True
        self._belief.suspend_source(self.goal_source)

    def resume_plan(self, level: Level) -> Proposal | None:
        model = self.model
        if not model or not (state := model.episode.state):
            return None
        if model.episode.needs_retry and self._last_action:
            reason = "retry a step that was predicted to succeed"
            return self._create_proposal(Action(self._last_action.id, reason=reason))
        self._planner.review_plan(state, level.goals)
        return self._pop_step(model)

    def propose_plan(self, level: Level, budget: Budget) -> Proposal | None:
        model, action_limit = self.model, level.action_limit
        if not model or not (state := model.episode.state):
            return None
        maximum = None if level.remaining_actions is None else action_limit.limit
        limit = EpisodeLimit(action_limit.used_actions, maximum)
        self._planner.start_plan(state, limit, budget, level.percept)
        return self._pop_step(model)

    def finish_plan(self, proposal: Proposal, outcome: PlanOutcome) -> None:
        if outcome is PlanOutcome.INTERRUPTED and self.model:
            self._planner.plan = None

    def get_model_status(self) -> ModelStatus | None:
        if not (model := self.model):
            return None
        has_control = bool(model.dynamics.initial_state.objects or model.dynamics.tile_clicks)
        return ModelStatus(model.statistics.accuracy, has_control, model.statistics.training_cost)

    def get_click_coverage(self) -> ClickCoverage | None:
        """Return the objects, floors and known buttons, unless a plan is running."""
        model = self.model
        if not model or not (state := model.episode.state):
            return None
        if self._planner.plan and self._planner.plan.steps:
            return None
        dynamics, grid = model.dynamics, model.dynamics.features.button_grid
        floor_colours = set[int]().union(*dynamics.obstacles.floor_colours)
        pixels = sum(state.background.layers[colour] for colour in floor_colours)
        pixels |= ALL_PIXELS if dynamics.tile_clicks else get_occupied_pixels(state.objects)
        if grid:
            for click in model.actions.background_clicks.values():
                x, y = get_tile_origin(grid, click.x, click.y)
                pixels |= make_box(x, y, grid.tile_size, grid.tile_size)
        return ClickCoverage(bitboard_to_mask(pixels), has_tiles=bool(grid))

    def predict_outcome(self, level: Level, action: Action) -> Prediction | None:
        if not self.model or not (state := self.model.episode.state):
            return None
        return self.model.predict_frame(state, level.percept.frame, action)

    def describe_beliefs(self) -> Beliefs:
        return self._formatter.describe_beliefs(self.model) if self.model else Beliefs()

    def _start_model(
        self,
        level_index: int,
        initial: Percept,
        grid: TileGrid | None,
        region_pairs: list[RegionPair],
        log: Sequence[Transition],
    ) -> LevelModel:
        inputs = LevelInputs(
            level_index, initial.frame, grid, region_pairs, self._find_region_pairs, log
        )
        self.model = LevelModel(self.knowledge, inputs, initial.mask, self._novelty)
        self.goal_source.start_level(self.model)
        return self.model

    def _store_priors(self, model: LevelModel) -> None:
        model.store_object_priors()
        self._novelty.store_familiar_classes()

    def _follow_win(self, win: Win) -> list[Outcome]:
        """Train on what the model missed of a won level, and return the last action's outcomes."""
        model, initial, transition = self.model, win.initial, win.transition
        if initial.frame.shape != (FRAME_SIZE, FRAME_SIZE):
            return []
        if model and win.is_started:
            perception = Perception(model.view.mask, model.view.click_grid, is_log_complete=False)
            for missed in win.missed_transitions:
                model.observe_transition(missed, perception)
        else:
            model = self._start_model(
                win.level_index,
                initial,
                initial.tile_grid,
                win.region_pairs,
                win.missed_transitions,
            )
        self._store_priors(model)
        solved_frame = None if transition.after is transition.before else transition.after.frame
        return model.infer_winning_outcomes(transition.action, solved_frame)

    def _pop_step(self, model: LevelModel) -> Proposal | None:
        """Return the next step of the planner's plan, if it has one."""
        plan, state = self._planner.plan, model.episode.state
        if not plan or not state:
            return None
        reason = f"{plan.reason}, {len(plan.steps)} to go"
        step = plan.pop_step(model)
        action = model.actions.decode_action(state, step.action)
        notes = build_notes(self._config.notes, model, step.predict_outcome(model, state).state)
        return self._create_proposal(Action(action.id, action.x, action.y, reason, notes))

    def _create_proposal(self, action: Action) -> Proposal:
        self._expected_action, plan = intern_action(action), self._planner.plan
        if not plan:
            return Proposal([PlanStep(action)])
        return Proposal([PlanStep(action)], plan.value, plan.is_goal_directed)
