"""Builds each level's state graph, and classifies each action by its outcome."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import StrEnum

from arc_explorer.report.click_targets import COLOUR_BITS
from arc_explorer.report.timeline import Timeline, TimelineStep
from explorer.graph.level_graph import LevelGraph
from frame_processor.hashing import state_key
from game.types import RESET, Action, State

NO_NODE = -1
"""The node of a step in which the game is over or won."""


class Outcome(StrEnum):
    NEW_STATE = "new_state"
    NO_EFFECT = "no_effect"
    REVISIT = "revisit"
    DEATH = "death"
    RESET = "reset"
    LOST_REPLY = "lost_reply"


@dataclass(slots=True)
class LevelAnalysis:
    """One level. Nodes are numbered from 0 in order of discovery.

    Attributes:
        graph: An edge's action is None if the recording does not identify it.
        step_indices: The steps in this level.
        discovery_steps: The index of each node's first step.
        winning_node: The node from which the level was won, or None if it was not won.
    """

    graph: LevelGraph[int, Action | None] = field(default_factory=LevelGraph)
    step_indices: list[int] = field(default_factory=list)
    discovery_steps: list[int] = field(default_factory=list)
    winning_node: int | None = None

    def count_deaths(self, node: int) -> int:
        """Return how many actions from ``node`` led to GAME_OVER."""
        return sum(counts.get(None, 0) for counts in self.graph.tested(node).values())


@dataclass(slots=True)
class Analysis:
    """``outcomes`` has one entry per action; the other lists have one per step.

    Attributes:
        levels: By level index, in order of first visit.
        state_counts: The number of the level's nodes discovered so far.
        frontier_sizes: How many of those have an untried key or unmasked segment.
    """

    levels: dict[int, LevelAnalysis] = field(default_factory=dict)
    nodes: list[int] = field(default_factory=list)
    state_counts: list[int] = field(default_factory=list)
    frontier_sizes: list[int] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)


def analyse_timeline(timeline: Timeline) -> Analysis:
    """Return the analysis of ``timeline``, keying states by each level's final mask."""
    analysis, steps = Analysis(), timeline.steps
    state_keys = _compute_state_keys(timeline)
    nodes_by_state: dict[tuple[int, int], int] = {}
    tried_candidates: defaultdict[tuple[int, int], set[int]] = defaultdict(set)
    frontier_sizes: defaultdict[int, int] = defaultdict(int)
    for index, step in enumerate(steps):
        level_index = step.level_index
        if level_index not in analysis.levels:
            analysis.levels[level_index] = LevelAnalysis()
        level, node, is_new = analysis.levels[level_index], NO_NODE, False
        level.step_indices.append(index)
        if step.state is State.NOT_FINISHED:
            state = (level_index, state_keys[step.frame_index, level_index])
            node = nodes_by_state.setdefault(state, len(level.graph))
            if is_new := node not in level.graph:
                level.graph.add_node(node)
                level.discovery_steps.append(index)
                frontier_sizes[level_index] += step.candidate_count > 0
        if index:
            outcome = _record_transition(analysis, steps[index - 1], step, node, is_new)
            analysis.outcomes.append(outcome)
        analysis.nodes.append(node)
        analysis.state_counts.append(len(level.graph))
        analysis.frontier_sizes.append(frontier_sizes[level_index])
        if node != NO_NODE and step.candidate_id is not None:
            tried = tried_candidates[level_index, node]
            if step.candidate_id not in tried:
                tried.add(step.candidate_id)
                candidate_count = steps[level.discovery_steps[node]].candidate_count
                frontier_sizes[level_index] -= len(tried) == candidate_count
    return analysis


def _compute_state_keys(timeline: Timeline) -> dict[tuple[int, int], int]:
    """Return the state key of each (frame index, level index) that occurs."""
    levels_by_frame = defaultdict(set)
    for step in timeline.steps:
        levels_by_frame[step.frame_index].add(step.level_index)
    keys = {}
    for frame_index, frame in enumerate(timeline.frames):
        for level_index in levels_by_frame[frame_index]:
            mask = timeline.masks[level_index]
            keys[frame_index, level_index] = state_key(
                frame & COLOUR_BITS, mask if mask.shape == frame.shape else None
            )
    return keys


def _record_transition(
    analysis: Analysis, before: TimelineStep, after: TimelineStep, target: int, is_new: bool
) -> Outcome:
    """Add the action from ``before`` to ``after`` to its level's graph; return its outcome."""
    level, source = analysis.levels[before.level_index], analysis.nodes[-1]
    if after.level_index > before.level_index or (after.state is State.WIN and source != NO_NODE):
        level.winning_node = source
        return Outcome.NEW_STATE
    if after.gap:
        return Outcome.LOST_REPLY
    if (
        (before.action is not None and before.action.id == RESET)
        or after.level_index < before.level_index
        or (source == NO_NODE and target != NO_NODE)
    ):
        return Outcome.RESET
    if source == NO_NODE:
        return Outcome.NO_EFFECT
    level.graph.record(source, before.action, None if target == NO_NODE else target)
    if target == NO_NODE:
        return Outcome.DEATH
    if is_new:
        return Outcome.NEW_STATE
    return Outcome.NO_EFFECT if target == source else Outcome.REVISIT
