"""The steps of a play, with the learned status bar and the states seen in the current level."""

import copy
from typing import Self

import numpy as np

from arc_explorer.controller.reports import StepReport
from frame_processor.hashing import state_key
from frame_processor.mask_learner import MaskLearner
from game import CLICK, RESET, Action, Observation, State


class StepHistory:
    def __init__(self, opening: Observation) -> None:
        frame = opening.frame
        self._mask_learner = MaskLearner()
        self._mask_learner.start_level(frame)
        self._mask = np.zeros(frame.shape, dtype=bool)
        self.steps = [StepReport(0, Action(RESET), opening, frame, frame, self._mask, None, False)]
        self._level_start_index = 0
        self._first_index_by_key = {state_key(frame): 0}

    def add_step(self, action: Action, observation: Observation) -> StepReport:
        previous, index = self.steps[-1], len(self.steps)
        frame = observation.frame if observation.frames else previous.frame
        is_level_won = observation.levels_completed > previous.observation.levels_completed
        status_bar = self._mask
        if is_level_won:
            self._level_start_index, self._first_index_by_key = index, {}
        if is_level_won or observation.gap:
            self._mask_learner.start_level(frame)
        elif observation.frames:
            click = (action.x, action.y) if action.id == CLICK else None
            self._mask_learner.update(frame, action.id, click)
        if not np.array_equal(self._mask_learner.mask, self._mask):
            self._mask = self._mask_learner.mask.copy()
            self._rebuild_index()
        seen_at = self._first_index_by_key.get(state_key(frame, self._mask))
        status_bar = status_bar if is_level_won else self._mask
        step = StepReport(
            index, action, observation, frame, previous.frame, status_bar, seen_at, is_level_won
        )
        self.steps.append(step)
        self._index_step(step)
        return step

    def create_copy(self) -> Self:
        """Return an independent history that shares the immutable steps."""
        other = copy.copy(self)
        other.steps = self.steps.copy()
        other._first_index_by_key = self._first_index_by_key.copy()
        other._mask_learner = copy.deepcopy(self._mask_learner)
        return other

    def _rebuild_index(self) -> None:
        self._first_index_by_key = {}
        for step in self.steps[self._level_start_index :]:
            self._index_step(step)

    def _index_step(self, step: StepReport) -> None:
        if step.observation.state is State.NOT_FINISHED:
            self._first_index_by_key.setdefault(state_key(step.frame, self._mask), step.index)
