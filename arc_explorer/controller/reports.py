"""What the controller returns. ``str`` of each report is the text for a language model."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from arc_explorer.controller.action_batch import ACTION_NAMES, format_action
from arc_explorer.results import PlayResult, ScoreStatus
from frame_processor.frame_difference import FrameDifference, compute_frame_difference
from frame_processor.segmentation import Mask
from game import CLICK, Action, Frame, Observation, State

MAX_DIGEST_ITEMS = 8
MAX_STATUS_BAR_CHANGES = 3


@dataclass(frozen=True, eq=False)
class StepReport:
    """One action and its outcome. Step 0 is the opening RESET.

    ``frame`` is the screen after the step, which is ``previous_frame`` if the reply had no frames.
    ``seen_at`` is the first step of this level with the same screen outside ``status_bar``, or
    None for a new state.
    """

    index: int
    action: Action
    observation: Observation = field(repr=False)
    frame: Frame = field(repr=False)
    previous_frame: Frame = field(repr=False)
    status_bar: Mask = field(repr=False)
    seen_at: int | None
    is_level_won: bool

    @cached_property
    def difference(self) -> FrameDifference:
        """The change outside the status bar: after a win, up to the solved level's last frame."""
        before = self.previous_frame
        return compute_frame_difference(
            before, np.where(self.status_bar, before, self._get_outcome_frame())
        )

    def __str__(self) -> str:
        observation = self.observation
        parts = [str(self.difference)]
        if status_bar_change := self._describe_status_bar():
            parts.append(f"status bar: {status_bar_change}")
        if len(observation.frames) > 1 + self.is_level_won:
            parts.append(f"animation of {len(observation.frames)} frames")
        if observation.gap:
            parts.append("a command was lost, so this is not the outcome of this action alone")
        parts.append(self.describe_outcome())
        return f"{self.index} {format_action(self.action)}: {' | '.join(parts)}"

    def describe_outcome(self) -> str:
        observation = self.observation
        if observation.state is State.WIN:
            return "GAME WON"
        if self.is_level_won:
            return f"LEVEL {observation.levels_completed} WON"
        if observation.state is State.GAME_OVER:
            # The exception's text is left out, because it can quote the game's source.
            return "GAME OVER (the game crashed)" if observation.error else "GAME OVER"
        return "new state" if self.seen_at is None else f"seen at step {self.seen_at}"

    def _describe_status_bar(self) -> str:
        before, after = self.previous_frame, self._get_outcome_frame()
        changed = self.status_bar & (before != after)
        counts = Counter(zip(before[changed].tolist(), after[changed].tolist(), strict=True))
        return ", ".join(
            f"{count} px {old:x} -> {new:x}"
            for (old, new), count in counts.most_common(MAX_STATUS_BAR_CHANGES)
        )

    def _get_outcome_frame(self) -> Frame:
        frames = self.observation.frames
        shows_next_level = self.is_level_won and self.observation.state is not State.WIN
        return frames[-2] if shows_next_level and len(frames) > 1 else self.frame


@dataclass(frozen=True, slots=True)
class BatchReport:
    """The steps that a batch played. ``skipped`` are the actions that it stopped before."""

    steps: tuple[StepReport, ...]
    skipped: tuple[Action, ...]
    status: str

    def __str__(self) -> str:
        lines = [str(step) for step in self.steps]
        if self.skipped:
            lines.append(f"The batch stopped early; actions not played: {len(self.skipped)}.")
        return "\n".join([*lines, self.status])


@dataclass(frozen=True, slots=True)
class AgentDigest:
    """What the agent did in one ``run_agent`` call, and what it believes afterwards.

    ``stopped`` is ``max_actions``, ``goal_reached``, ``level_won``, ``timeout``, ``cancelled`` or
    ``play_ended``.
    """

    steps: tuple[StepReport, ...]
    stopped: str
    rules: tuple[str, ...]
    goals: tuple[str, ...]
    status: str

    def __str__(self) -> str:
        steps = self.steps
        span = f" (steps {steps[0].index}-{steps[-1].index})" if steps else ""
        lines = [f"Agent actions: {len(steps)}{span}. Stopped: {self.stopped}."]
        if steps:
            lines += [
                f"Tried: {self._describe_actions()}.",
                f"Outcome: {self._describe_outcomes()}.",
            ]
        if self.rules or self.goals:
            lines.append("Below, colours are decimal, and keys 1 to 4 are up, down, left, right.")
        for title, sentences in (("Rules", self.rules), ("Goals", self.goals)):
            lines.append(f"{title}:" if sentences else f"{title}: none yet.")
            lines += [f"- {sentence}" for sentence in sentences[:MAX_DIGEST_ITEMS]]
            if len(sentences) > MAX_DIGEST_ITEMS:
                lines.append(f"- and {len(sentences) - MAX_DIGEST_ITEMS} more")
        return "\n".join([*lines, self.status])

    def _describe_actions(self) -> str:
        counts = Counter(step.action.id for step in self.steps)
        effective = [
            s.action for s in self.steps if ((s.frame != s.previous_frame) & ~s.status_bar).any()
        ]
        effective_counts = Counter(action.id for action in effective)
        text = ", ".join(
            f"{ACTION_NAMES[action_id]} {count} ({effective_counts[action_id]} with an effect)"
            for action_id, count in sorted(counts.items())
        )
        points = dict.fromkeys(f"({a.x},{a.y})" for a in reversed(effective) if a.id == CLICK)
        latest = " ".join(list(points)[:MAX_DIGEST_ITEMS])
        return f"{text}; latest clicks with an effect: {latest}" if points else text

    def _describe_outcomes(self) -> str:
        new_count = sum(step.seen_at is None for step in self.steps)
        loss_count = sum(step.observation.state is State.GAME_OVER for step in self.steps)
        wins = [
            f"level {step.observation.levels_completed} won at step {step.index}"
            for step in self.steps
            if step.is_level_won
        ]
        return ", ".join([f"new states {new_count}", f"game overs {loss_count}", *wins])


def format_result(result: PlayResult) -> str:
    """Return a play's counts and score in one line."""
    is_scored = result.score_status is ScoreStatus.SCORED
    score = f"score {result.score:.2f}" if is_scored else f"no score ({result.score_status})"
    return (
        f"{result.game_id}: {result.levels_completed} of {result.win_levels} levels won in "
        f"{result.actions} actions, {score}."
    )
