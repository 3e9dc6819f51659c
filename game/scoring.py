"""The official score of one play."""

from collections.abc import Iterable, Sequence

from game.types import require_integer, require_type

MAX_LEVEL_SCORE = 115.0


def score(
    level_actions: Sequence[int], baseline_actions: Sequence[int], win_levels: int = 0
) -> float:
    """Return the toolkit's score, 0 to 100, given the action count of each completed level.

    Level ``i`` scores ``100 * (baseline / actions) ** 2``, capped at MAX_LEVEL_SCORE, with weight
    ``i``. The weighted mean is capped at the weight share of the levels that scored.

    As in the toolkit, the level count is ``len(baseline_actions)`` whatever ``win_levels`` is, the
    score is 0 if more levels were completed than that, and levels completed by the same action
    (a count of 0) are one level.
    """
    require_type(level_actions, "level_actions", Iterable, "a sequence of integers")
    require_type(baseline_actions, "baseline_actions", Iterable, "a sequence of integers")
    require_integer(win_levels, "win_levels")
    counts = [require_integer(count, "each of level_actions") for count in level_actions]
    counts = [count for count in counts if count]
    baselines = [require_integer(count, "each of baseline_actions") for count in baseline_actions]
    if not counts or len(counts) > len(baselines):
        return 0.0
    score_by_weight = {
        weight: min(MAX_LEVEL_SCORE, 100 * (baseline / count) ** 2)
        for weight, (count, baseline) in enumerate(zip(counts, baselines, strict=False), start=1)
        if baseline
    }
    weighted_sum = sum(weight * level_score for weight, level_score in score_by_weight.items())
    total_weight = len(baselines) * (len(baselines) + 1) // 2
    return min(weighted_sum, 100.0 * sum(score_by_weight)) / total_weight
