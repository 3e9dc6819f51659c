"""Turns the observations of one level into classified transitions, and logs them."""

from collections.abc import Sequence

import numpy as np

from explorer.action_limit import ActionLimit
from explorer.actions import KEY_ACTIONS, get_click_position
from explorer.config import AgentConfig
from explorer.goals.belief import GoalBelief
from explorer.goals.frames.source import FrameGoalSource
from explorer.protocols import Goal
from explorer.transitions import Transition, TransitionKind, TransitionLog
from frame_processor.percept import Percept
from frame_processor.pipeline import PerceptionPipeline
from game.types import RESET, Action, Frame, Observation, State

_ANIMATION_SAMPLES = 4
"""About this many frames of an animation are compared with its first and last."""


class Level:
    """The level being played, as every policy sees it. Policies read it and do not change it."""

    def __init__(
        self,
        observation: Observation,
        pipeline: PerceptionPipeline,
        config: AgentConfig,
        belief: GoalBelief | None = None,
        frame_goals: FrameGoalSource | None = None,
    ) -> None:
        """Start the level that ``observation`` shows. Its frame must have no cursor.

        ``belief`` and ``frame_goals`` are the game's. Without them, the level has its own.
        """
        pipeline.start_level(observation.frame)
        self.index = observation.levels_completed
        """The number of levels completed before this one."""
        self.percept = self.initial_percept = pipeline.create_percept(observation.frame)
        """The current state, and the level's first frame."""
        self.available_actions = observation.available_actions
        self.log = TransitionLog(pipeline.create_percept)
        self.action_count = -1
        """Actions played since the level's first frame or its last restart."""
        self.external_action_count = 0
        """How many actions in this level another player chose. The agent counts them."""
        self.restart_count = 0
        self.goals: Sequence[Goal[Percept]] = ()
        """The user's goals that have not been reached in this level."""
        self.revision = 0
        """Rises whenever the log must be replayed, for new perception or new labels."""
        self.is_exploration_stalled = False
        """Set by graph search when only retests are left, so the mask may be hiding state."""
        self.action_limit = ActionLimit(config.action_limit)
        self.pipeline = pipeline
        self.region_pairs = pipeline.find_region_pairs(observation.frame)
        self.belief = belief or GoalBelief(config.belief)
        """The inferred goals. Policies report their attempts on them to it."""
        self.frame_goals = frame_goals or FrameGoalSource(config.frame_goals)
        self._start_goals()
        self._config = config
        self._replayed_count = 0
        self.record_transition(KEY_ACTIONS[RESET], observation)

    @property
    def remaining_actions(self) -> int | None:
        """The actions left before the episode times out, if a limit is known."""
        return self.action_limit.remaining_actions

    @property
    def is_logging(self) -> bool:
        """Whether transitions are still logged, and perception can still be revised."""
        return self.action_count + 1 < self._config.log.max_length

    def is_continued_by(self, observation: Observation) -> bool:
        """Return whether ``observation`` belongs to this level."""
        return not observation.frames or (
            observation.levels_completed == self.index
            and observation.frame.shape == self.percept.frame.shape
        )

    def record_transition(self, action: Action, observation: Observation) -> Transition:
        """Classify and log ``observation``, the reply to ``action``, and update perception."""
        before = self.percept
        frame = observation.frame if observation.frames else before.frame
        action_limit, pipeline = self.action_limit, self.pipeline
        action_limit.used_actions += 1
        self.action_count += 1
        episode_step = action_limit.used_actions if action_limit.is_count_exact else 0
        previous_limit = action_limit.limit
        if self.is_exploration_stalled and previous_limit is None:
            pipeline.counters.retract_counters()
        kind = self._classify_transition(action, observation, frame)
        click = get_click_position(action)
        if click and kind is TransitionKind.STEP and self._config.components.tile_clicks:
            pipeline.update_click_grid(before.frame, frame, click)
        if self.is_logging:
            has_new_limit = action_limit.limit not in (previous_limit, None)
            has_new_labels = has_new_limit and self.log.relabel_timeouts(episode_step)
            if has_new_labels or (pipeline.has_pending_revision and self._can_replay()):
                self._commit_revision()
                before = pipeline.create_percept(before.frame)
        self.percept = pipeline.create_percept(frame)
        self.available_actions = observation.available_actions
        transition = Transition(
            before,
            action,
            self.percept,
            kind,
            observation.available_actions,
            self._is_animated(observation, before.frame),
            episode_step,
            refilled_counter=not action_limit.used_actions,
        )
        if self.is_logging:
            self.log.append_transition(transition)
        self.belief.observe_transition(transition)
        self.frame_goals.observe_transition(transition)
        return transition

    def restart_learning(self) -> None:
        """Discard the log and the goal candidates. The last transition must be a RESET.

        Perception and the action limit are kept. Call ``Policy.start_level`` afterwards.
        """
        self.restart_count += 1
        self.action_count = self._replayed_count = 0
        self.initial_percept = percept = self.percept
        arrival = Transition(
            percept, KEY_ACTIONS[RESET], percept, TransitionKind.RESET, self.available_actions
        )
        self.log.clear_transitions()
        self.log.append_transition(arrival)
        self._start_goals()
        self.belief.observe_transition(arrival)

    def create_winning_transition(self, action: Action, observation: Observation) -> Transition:
        """Return the LEVEL_WON transition for ``observation``, which shows the next level."""
        solved = self.percept
        if len(observation.frames) > 1 and observation.frames[-2].shape == solved.frame.shape:
            solved = solved.replace_frame(observation.frames[-2])
        episode_step = self.action_limit.used_actions + 1
        return Transition(
            self.percept, action, solved, TransitionKind.LEVEL_WON, episode_step=episode_step
        )

    def _start_goals(self) -> None:
        self.belief.start_level()
        self.frame_goals.start_level(self.initial_percept, self.region_pairs)
        self.belief.add_source(self.frame_goals)

    def _can_replay(self) -> bool:
        config = self._config.log
        return self._replayed_count <= config.max_replays * (len(self.log) + config.replay_margin)

    def _commit_revision(self) -> None:
        self.pipeline.commit_revision()
        self.initial_percept = self.pipeline.create_percept(self.initial_percept.frame)
        self.frame_goals.revise_perception(self.initial_percept)
        self._replayed_count += len(self.log)
        self.revision += 1

    def _is_animated(self, observation: Observation, before: Frame) -> bool:
        frames, mask = observation.frames, self.pipeline.counters.mask
        return any(
            frame.shape == before.shape
            and ((frame != frames[-1]) & (frame != before) & ~mask).any()
            for frame in frames[-2 :: -max(1, len(frames) // _ANIMATION_SAMPLES)]
        )

    def _classify_transition(
        self, action: Action, observation: Observation, frame: Frame
    ) -> TransitionKind:
        """Return the kind of the transition to ``frame``; train the action limit and the mask."""
        counters, action_limit = self.pipeline.counters, self.action_limit
        detects_timeouts = self._config.components.action_limit
        if observation.gap or not observation.frames:
            action_limit.is_count_exact = False
            counters.start_episode()
            return TransitionKind.GAP
        if action.id == RESET and observation.state is State.NOT_FINISHED:
            action_limit.restart_count()
            counters.start_episode()
            return TransitionKind.RESET
        before = self.percept.frame
        fractions = counters.get_remaining_fraction(before), counters.get_remaining_fraction(frame)
        was_empty = action_limit.record_counter(*fractions)
        if observation.state is not State.NOT_FINISHED:
            cause = (self.percept.state_key, action)
            if detects_timeouts and action_limit.record_game_over(cause, was_empty):
                return TransitionKind.TIMEOUT
            return TransitionKind.DEATH
        if not action_limit.record_survival(*fractions):
            self.pipeline.update_mask(before, frame, action.id, get_click_position(action))
            return TransitionKind.STEP
        counters.start_episode()
        episode_length = action_limit.used_actions if action_limit.is_count_exact else None
        action_limit.restart_count()
        lives_display = (frame != self.initial_percept.frame) & ~counters.mask
        max_area = self._config.action_limit.max_lives_display_area
        if detects_timeouts and was_empty and np.count_nonzero(lives_display) <= max_area:
            counters.add_pixels(lives_display)  # back at the start, with one life fewer
            if episode_length:
                action_limit.limit = episode_length - 1
            return TransitionKind.TIMEOUT
        return TransitionKind.STEP
