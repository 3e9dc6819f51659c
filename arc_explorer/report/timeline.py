"""Reads a play in one pass, keeping its frames, reasons and notes compressed."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from arc_explorer.report.chunk_store import FrameStore, JsonStore
from arc_explorer.report.click_targets import ClickTargets
from arc_explorer.report.notes import BELIEF_KEYS, Notes, Rectangle, fill_rectangles, parse_notes
from arc_explorer.report.source import Exchange, RecordedStep, iterate_steps
from frame_processor.hashing import state_key
from frame_processor.segmentation import Mask, segment
from frame_processor.status_bars import status_bar_mask
from game.types import CLICK, Action, Frame, State

ANIMATION_BASE_BYTES = 500_000
ANIMATION_BYTES_PER_ACTION = 400
"""Animations are stored while they fit in the base budget plus this amount for each action."""
MAX_TRACKED_CUSTOM_KEYS = 32
"""Further custom keys are shown only at their own step."""
_CLICK_TARGETS_CACHE_SIZE = 256


@dataclass(slots=True)
class TimelineStep:
    """The part of a step that is kept uncompressed.

    Attributes:
        frame_index: An index into ``Timeline.frames``.
        candidate_count: The number of available keys and clickable segments.
        candidate_id: The negated id of the key or the index of the segment that was played, or
            None if ``action`` is not among the candidates.
        is_prediction_correct: None if there is no prediction, or nothing to compare it with.
    """

    level_index: int
    state: State
    gap: bool
    frame_index: int
    candidate_count: int
    action: Action | None = None
    candidate_id: int | None = None
    is_prediction_correct: bool | None = None


@dataclass(slots=True)
class Timeline:
    """A play of n actions, as n + 1 steps.

    Attributes:
        masks: The final mask of each level, by level index.
        frames: Frames with each pixel's click tier above its colour bits.
        details: One object per step, with its action, reason, notes and animation. Custom notes
            are JSON text, which preserves integers that JavaScript would round.
        standard_keys: The standard note keys that occur.
        belief_steps: For each key in ``BELIEF_KEYS``, the indices of the steps that set it.
        custom_note_steps: The same for custom keys.
        note_warnings: A message about the first invalid value of each standard key.
    """

    steps: list[TimelineStep] = field(default_factory=list)
    masks: dict[int, Mask] = field(default_factory=dict)
    win_levels: int = 0
    frames: FrameStore = field(default_factory=FrameStore)
    animation_frames: FrameStore = field(default_factory=FrameStore)
    details: JsonStore = field(default_factory=JsonStore)
    standard_keys: set[str] = field(default_factory=set)
    belief_steps: dict[str, list[int]] = field(default_factory=dict)
    custom_note_steps: dict[str, list[int]] = field(default_factory=dict)
    note_warnings: dict[str, str] = field(default_factory=dict)

    @property
    def has_actions(self) -> bool:
        """Whether the recording identifies its actions."""
        return any(step.action for step in self.steps)


def read_timeline(exchanges: Iterable[Exchange]) -> Timeline:
    """Return the timeline of ``exchanges``, the first of which is the initial observation."""
    builder = _TimelineBuilder()
    for step in iterate_steps(exchanges):
        builder.add_step(step)
    return builder.timeline


class _TimelineBuilder:
    def __init__(self) -> None:
        self.timeline = Timeline()
        self._mask_rectangles: Sequence[Rectangle] | None = None
        self._click_targets_cache: dict[tuple[int, int], ClickTargets] = {}

    def add_step(self, recorded: RecordedStep) -> None:
        timeline = self.timeline
        level_index, frame, observation, action, _ = recorded
        notes = parse_notes(action.notes if action else None)
        self._index_notes(notes)
        mask = self._update_mask(level_index, frame, notes.standard.get("mask"))
        targets = self._get_click_targets(frame, mask)
        available = set(observation.available_actions)
        step = TimelineStep(
            level_index,
            observation.state,
            observation.gap,
            timeline.frames.add_frame(frame | targets.tier_bits),
            len(available) + (targets.count - 1 if CLICK in available else 0),
            is_prediction_correct=_check_prediction(recorded, notes, mask),
        )
        if action:
            step.action = Action(action.id, action.x, action.y)
            if action.id in available:
                is_click = action.id == CLICK
                step.candidate_id = (
                    targets.find_segment(action.x, action.y) if is_click else -action.id
                )
        timeline.details.add_value(self._build_details(recorded, notes))
        timeline.steps.append(step)
        timeline.win_levels = max(timeline.win_levels, observation.win_levels, level_index + 1)

    def _index_notes(self, notes: Notes) -> None:
        timeline, step_index = self.timeline, len(self.timeline.steps)
        timeline.standard_keys.update(notes.standard)
        for key in BELIEF_KEYS:
            if key in notes.standard:
                timeline.belief_steps.setdefault(key, []).append(step_index)
        custom_steps = timeline.custom_note_steps
        for key in notes.custom:
            if key in custom_steps or len(custom_steps) < MAX_TRACKED_CUSTOM_KEYS:
                custom_steps.setdefault(key, []).append(step_index)
        for key, expected_format in notes.errors.items():
            timeline.note_warnings.setdefault(
                key,
                f'step {step_index}: the note "{key}" is not {expected_format}, '
                "so it is shown as a custom note",
            )

    def _update_mask(
        self, level_index: int, frame: Frame, rectangles: Sequence[Rectangle] | None
    ) -> Mask:
        """Return the agent's latest mask, or else the status bars of the level's first frame."""
        masks, steps = self.timeline.masks, self.timeline.steps
        is_stale = level_index not in masks or masks[level_index].shape != frame.shape
        if rectangles is not None:
            self._mask_rectangles, is_stale = rectangles, True
        if self._mask_rectangles is None:
            if is_stale:
                masks[level_index] = status_bar_mask(segment(frame))
        elif is_stale or steps[-1].level_index != level_index:
            masks[level_index] = fill_rectangles(np.zeros(frame.shape, bool), self._mask_rectangles)
        return masks[level_index]

    def _get_click_targets(self, frame: Frame, mask: Mask) -> ClickTargets:
        """Look up or compute the targets in a least-recently-used cache."""
        cache = self._click_targets_cache
        key = (state_key(frame, mask), state_key(mask.view(np.uint8)))
        targets = cache.pop(key) if key in cache else ClickTargets.from_frame(frame, mask)
        cache[key] = targets
        if len(cache) > _CLICK_TARGETS_CACHE_SIZE:
            del cache[next(iter(cache))]
        return targets

    def _build_details(self, recorded: RecordedStep, notes: Notes) -> dict[str, Any]:
        action, result = recorded.action, recorded.result
        details: dict[str, Any] = {k: v for k, v in notes.standard.items() if k != "mask"}
        if action:
            details |= {"action": [action.id, action.x, action.y], "reason": action.reason}
        if notes.custom:
            details["custom"] = [
                [key, json.dumps(value, ensure_ascii=False)] for key, value in notes.custom.items()
            ]
        if result and len(result.frames) > 1:
            store = self.timeline.animation_frames
            budget = ANIMATION_BASE_BYTES + ANIMATION_BYTES_PER_ACTION * len(self.timeline.steps)
            frames = result.frames[:-1] if store.compressed_bytes < budget else ()
            details["frameCount"] = len(result.frames)
            details["animation"] = [store.add_frame(frame) for frame in frames]
        return details


def _check_prediction(recorded: RecordedStep, notes: Notes, mask: Mask) -> bool | None:
    """Compare the predicted and actual frames outside ``mask``; None if they are not comparable."""
    rectangles, result = notes.standard.get("predicted"), recorded.result
    if (
        rectangles is None
        or result is None
        or result.gap
        or not result.frames
        or result.levels_completed != recorded.observation.levels_completed
        or result.frame.shape != recorded.frame.shape
    ):
        return None
    return not ((fill_rectangles(recorded.frame, rectangles) != result.frame) & ~mask).any()
