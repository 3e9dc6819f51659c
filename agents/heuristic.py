"""The main agent, as wiring only: perceive, record, update, select."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from math import isfinite

import numpy as np

from agents.arbiter import Arbiter, Decision
from agents.diagnostics import NoteWriter, collect_beliefs
from agents.frame_predictor import FramePredictor
from agents.metrics import MetricsCollector
from explorer.actions import KEY_ACTIONS, get_click_position, intern_action
from explorer.config import AgentConfig
from explorer.frame_goal import FrameGoal, GoalFunction
from explorer.frame_planner import FramePlanner
from explorer.goals.belief import GoalBelief
from explorer.goals.frames.source import FrameGoalSource
from explorer.graph.graph_policy import GraphPolicy
from explorer.level import Level
from explorer.models.tiles.policy import TilePolicy
from explorer.overrides import validate_config
from explorer.planning.object_policy import ObjectPolicy
from explorer.policy import Beliefs, Policy
from explorer.protocols import Goal, TransitionModel
from frame_processor.percept import Percept
from frame_processor.pipeline import PerceptionPipeline
from frame_processor.segmentation import Mask
from game.types import (
    RESET,
    Action,
    Frame,
    InvalidInputError,
    Observation,
    State,
    require_integer,
    require_type,
)


class HeuristicAgent:
    """Plans in learned models where they are accurate, and otherwise explores the state graph.

    ``policies`` are added to the built-in ones, and replace those with the same name. Each of
    ``models`` gets a planner. ``goals`` are as for ``set_goal``.

    Pass each observation, in order, to ``act`` or ``observe``. The queries describe the last one.
    """

    def __init__(
        self,
        seed: int = 0,
        *,
        config: AgentConfig | None = None,
        policies: Iterable[Policy] = (),
        models: Iterable[TransitionModel] = (),
        goals: Iterable[Goal[Percept] | GoalFunction] = (),
    ) -> None:
        self.config = config = validate_config(AgentConfig() if config is None else config)
        seed = require_integer(seed, "seed")
        self._pipeline = PerceptionPipeline(
            config.perception,
            learns_mask=config.components.counter_mask,
            removes_cursor=config.components.cursor_filter,
            finds_region_pairs=config.components.region_pairs,
        )
        self._arbiter = Arbiter(
            config.arbiter,
            _create_policies(config, seed, policies, models),
            GraphPolicy(config, seed),
        )
        self._goals = tuple(map(_convert_goal, goals))
        self.belief = GoalBelief(config.belief)
        """The inferred goals, which all policies share."""
        self._frame_goals = FrameGoalSource(config.frame_goals)
        self._metrics, self._note_writer = MetricsCollector(), NoteWriter()
        self._predictor = FramePredictor(config.patches) if config.components.patch_model else None
        self._level: Level | None = None
        self._observation: Observation | None = None  # the last, unless its action is settled
        self._is_awaiting_reply = False
        self._action: Action | None = None  # the action played on the last observation
        self._decision: Decision | None = None  # the agent's own choice for it

    def act(self, observation: Observation) -> Action:
        """Learn from ``observation``, and return the next action."""
        if self._is_awaiting_reply:  # a game may return the same object when nothing changed
            self._observation = None
        self.update(observation)
        if observation.state is not State.NOT_FINISHED:
            decision = Decision(Action(RESET, reason="game over"))
        elif self._level is None:
            decision = Decision(Action(RESET, reason="to observe the start of the level"))
        else:
            decision = self._arbiter.select_action(self._level)
        self._decision, self._action = decision, intern_action(decision.action)
        self._is_awaiting_reply = True
        if self._level is None:
            return decision.action
        mask, beliefs = self._level.percept.mask, self.describe_beliefs()
        return self._note_writer.annotate_action(decision.action, mask, beliefs)

    def observe(self, observation: Observation, action: Action) -> None:
        """Learn from ``observation``, on which someone else plays ``action``. It never searches.

        To override a proposal, pass the same object that ``act`` has just received.
        """
        require_type(action, "action", Action, "an Action")
        self.update(observation)
        action = intern_action(action)
        if action != self._action:
            self._decision, self._note_writer = None, NoteWriter()
        self._observation, self._action = None, action

    def update(self, observation: Observation) -> None:
        """Learn from ``observation`` without choosing an action, so that queries describe it.

        ``act`` or ``observe`` may follow with the same object.
        """
        require_type(observation, "observation", Observation, "an Observation")
        self._is_awaiting_reply = False
        if observation is self._observation:
            return
        action, decision = self._action, self._decision
        self._observation, self._action, self._decision = observation, None, None
        if action is None and self._level:  # the action that led here was not reported
            observation = replace(observation, gap=True)
        self._process_reply(action or KEY_ACTIONS[RESET], observation, decision)

    def set_goal(self, goal: Goal[Percept] | GoalFunction | None) -> None:
        """Guide graph search and planning towards ``goal``, replacing any earlier user goals.

        A function takes a frame, and returns whether the goal holds, or a distance that is 0
        when it does. Once it holds without a win, it is ignored until the next level.
        """
        self._goals = () if goal is None else (_convert_goal(goal),)
        self._arbiter.interrupt_plan()
        if self._level:
            _set_unreached_goals(self._level, self._goals)

    @property
    def mask(self) -> Mask | None:
        """True at the pixels that are not part of the state. None before the first frame."""
        return self._level.percept.mask if self._level else None

    def predict_frame(self, action: Action) -> Frame | None:
        """Return the most accurate model's next frame, if any. Masked pixels stay as they are."""
        if (level := self._level) is None:
            return None
        action, percept = intern_action(action), level.percept
        prediction = self._arbiter.predict_outcome(level, action)
        if self._predictor:
            prediction = self._predictor.select_prediction(level, action, prediction)
        return np.where(percept.mask, percept.frame, prediction.frame) if prediction else None

    def compute_goal_distance(self) -> float | None:
        """Return the distance of the best goal, which is the user's if set. None without a goal."""
        if (level := self._level) is None:
            return None
        if self._goals:
            return min(goal.compute_distance(level.percept) for goal in self._goals)
        if (distance := self._arbiter.compute_goal_distance(level)) is not None:
            return distance
        distances = (goal.compute_distance(level.percept) for goal in self.belief.rank_candidates())
        return next(filter(isfinite, distances), None)

    def describe_beliefs(self) -> Beliefs:
        """Return the current rules and goals as text, best goal first."""
        if self._level is None:
            return Beliefs([], [])
        max_goals = self.config.belief.max_described
        return collect_beliefs(self._level, self._arbiter.active_policies, max_goals)

    def get_metrics(self) -> Mapping[str, int]:
        """Return cumulative counts of how actions were spent and how well they were predicted."""
        return self._metrics.get_counts()

    def _process_reply(
        self, action: Action, observation: Observation, decision: Decision | None
    ) -> None:
        level, had_cursor = self._level, self._pipeline.has_cursor
        self._metrics.record_decision(decision)
        if observation.frames:
            click = get_click_position(action)
            frame = self._pipeline.remove_cursor(observation.frame, click, observation.gap)
            if frame is not observation.frame:
                observation = replace(observation, frames=(*observation.frames[:-1], frame))
        is_own = decision is not None
        if level and level.is_continued_by(observation):
            if self._pipeline.has_cursor == had_cursor:
                self._continue_level(level, action, observation, is_own)
                return
            self._level = level = None  # its log is full of cursors, so start it again
            if is_own:  # with a RESET
                return
        if not observation.frames:
            return
        if level and observation.levels_completed > level.index and not observation.gap:
            transition = level.create_winning_transition(action, observation)
            self._metrics.record_transition(level, transition, None)
            self._arbiter.observe_transition(level, transition, is_own)
            self.belief.record_win(
                level.index, level.initial_percept, level.region_pairs, transition
            )
        elif not level and action.id != RESET:  # this is not the level's initial state
            observation = replace(observation, gap=True)
        self._start_level(observation)
        if not is_own:
            self.belief.update_candidates()

    def _start_level(self, observation: Observation) -> None:
        self._level = level = Level(
            observation, self._pipeline, self.config, self.belief, self._frame_goals
        )
        _set_unreached_goals(level, self._goals)
        self._note_writer = NoteWriter()
        self._metrics.start_level(level)
        self._arbiter.start_level(level)

    def _continue_level(
        self, level: Level, action: Action, observation: Observation, is_own: bool
    ) -> None:
        is_untried = action.id != RESET and self._metrics.is_untried(level, action)
        prediction = self._arbiter.collect_predictions(level, action) if is_untried else None
        level.external_action_count += not is_own
        transition = level.record_transition(action, observation)
        if is_untried and self._predictor:
            self._predictor.observe_transition(transition, prediction)
        if observation.state is State.NOT_FINISHED:
            _set_unreached_goals(level, level.goals)
        self._metrics.record_transition(level, transition, prediction)
        self._arbiter.observe_transition(level, transition, is_own)
        if not is_own and not level.action_count % self.config.belief.update_interval:
            self.belief.update_candidates()  # no policy is planning, which would do this


def _create_policies(
    config: AgentConfig, seed: int, policies: Iterable[Policy], models: Iterable[TransitionModel]
) -> list[Policy]:
    """Return ``policies``, a planner for each of ``models``, and the built-in ones not replaced."""
    added = list(policies)
    for index, model in enumerate(models, 1):
        name = getattr(model, "name", f"model {index}")
        added.append(FramePlanner(model, config.frame_planner, name))
    for policy in added:
        if not hasattr(policy, "name") or not hasattr(policy, "resume_plan"):
            raise InvalidInputError(
                f"policy {type(policy).__name__} must subclass Policy and set name"
            )
    names = [policy.name for policy in added]
    if len(set(names)) < len(names):
        raise InvalidInputError(f"policy names must be unique, not {names}")
    built_in: list[Policy] = []
    if config.components.tile_model:
        built_in.append(TilePolicy(config.tiles, seed))
    if config.components.object_model:
        built_in.append(ObjectPolicy(config))
    return added + [policy for policy in built_in if policy.name not in names]


def _convert_goal(goal: Goal[Percept] | GoalFunction) -> Goal[Percept]:
    if isinstance(goal, Goal):
        return goal
    if not callable(goal):
        raise InvalidInputError(f"goal must be a function of the frame or a Goal, not {goal!r}")
    return FrameGoal(goal)


def _set_unreached_goals(level: Level, goals: Iterable[Goal[Percept]]) -> None:
    level.goals = tuple(goal for goal in goals if goal.compute_distance(level.percept))
