"""Per-level statistics and their text diagnosis, shared by the page, the JSON and the terminal."""

from collections import Counter
from dataclasses import dataclass

from arc_explorer.report.analysis import Analysis, LevelAnalysis, Outcome
from arc_explorer.report.timeline import Timeline
from game.types import GameInfo

MIN_ACTIONS_FOR_CAUSE = 20
"""With fewer actions in a level, the shares of the outcomes do not indicate a cause."""
_CAUSES = {
    Outcome.NEW_STATE: "the state space is large, or a counter is outside the mask",
    Outcome.NO_EFFECT: "actions are ranked poorly, or the mask covers the playfield",
    Outcome.REVISIT: "paths to untried actions are long, or the agent is in a cycle",
    Outcome.DEATH: "the agent does not avoid a hazard, or the level has an action limit",
    Outcome.RESET: "the agent resets after deaths or dead ends",
    Outcome.LOST_REPLY: "the connection is unreliable",
}
_EMPTY_FRONTIER_CAUSE = "the game has hidden state, or the mask or segmentation hides a difference"


@dataclass(frozen=True, slots=True)
class LevelSummary:
    """Statistics of one level. Field names are keys of the JSON report; see ``docs/report.md``."""

    level: int
    won: bool
    first_step: int
    actions: int
    baseline_actions: int | None
    outcomes: dict[Outcome, int]
    states: int
    frontier: int | None
    actions_since_new_state: int
    predictions: int
    correct_predictions: int


def summarise_levels(info: GameInfo, timeline: Timeline, analysis: Analysis) -> list[LevelSummary]:
    """Return a summary of each level reached, in ascending order."""
    return [
        _summarise_level(level_index, level, info, timeline, analysis)
        for level_index, level in sorted(analysis.levels.items())
    ]


def _summarise_level(
    level_index: int, level: LevelAnalysis, info: GameInfo, timeline: Timeline, analysis: Analysis
) -> LevelSummary:
    action_steps = [index for index in level.step_indices if index < len(analysis.outcomes)]
    outcomes = [analysis.outcomes[index] for index in action_steps]
    outcome_counts = Counter(outcomes)
    prediction_counts = Counter(timeline.steps[i].is_prediction_correct for i in action_steps)
    baselines = info.baseline_actions
    return LevelSummary(
        level=level_index + 1,
        won=level.winning_node is not None,
        first_step=level.step_indices[0],
        actions=len(outcomes),
        baseline_actions=(baselines[level_index] or None) if level_index < len(baselines) else None,
        outcomes={outcome: outcome_counts[outcome] for outcome in Outcome},
        states=len(level.graph),
        frontier=analysis.frontier_sizes[level.step_indices[-1]] if timeline.has_actions else None,
        actions_since_new_state=[*reversed(outcomes), Outcome.NEW_STATE].index(Outcome.NEW_STATE),
        predictions=prediction_counts[True] + prediction_counts[False],
        correct_predictions=prediction_counts[True],
    )


def diagnose_level(summary: LevelSummary) -> str:
    """Return a few sentences on how the actions were spent and, if not won, a possible cause."""
    if not summary.actions:
        return "No action was played."
    actions = _format_count(summary.actions, "action")
    baseline = f" (human baseline {summary.baseline_actions:,})" if summary.baseline_actions else ""
    ranked_outcomes = Counter(summary.outcomes).most_common()
    shares = ", ".join(
        f"{_format_share(count / summary.actions)} {outcome.replace('_', ' ')}"
        for outcome, count in ranked_outcomes
        if count
    )
    sentences = [f"{'Won in' if summary.won else 'Not won after'} {actions}{baseline}: {shares}."]
    if summary.predictions:
        predictions = _format_count(summary.predictions, "prediction")
        sentences.append(f"{summary.correct_predictions:,} of {predictions} correct.")
    if summary.won:
        return " ".join(sentences)
    states = _format_count(summary.states, "state")
    if summary.frontier is not None:
        states += f", {summary.frontier:,} with an untried action"
    sentences.append(f"{states}.")
    if summary.actions_since_new_state:
        last_actions = _format_count(summary.actions_since_new_state, "action")
        sentences.append(f"The last {last_actions} found no new state.")
    if summary.frontier == 0:
        sentences.append(f"Possible cause: {_EMPTY_FRONTIER_CAUSE}.")
    elif summary.actions >= MIN_ACTIONS_FOR_CAUSE:
        sentences.append(f"Possible cause: {_CAUSES[ranked_outcomes[0][0]]}.")
    return " ".join(sentences)


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _format_share(share: float) -> str:
    return "<1%" if share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
