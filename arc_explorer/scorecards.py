"""Closes a remote scorecard, saves it, and applies the server's counts to the local results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from arc_explorer.files import write_json
from arc_explorer.results import PlayResult, ScoreStatus, Stop, serialise_results
from game import GameError
from game.remote import Scorecard, Summary


@dataclass(frozen=True, slots=True)
class ClosedScorecard:
    """``summary`` is None if closing failed. ``path`` is the scorecard's file.

    ``errors`` has one message for each failure to close or to write.
    """

    results: list[PlayResult]
    summary: Summary | None
    path: Path
    errors: list[str]


def close_scorecard(
    card: Scorecard,
    results: Sequence[PlayResult],
    *,
    recordings_dir: Path,
    agent: str,
    seed: int,
    agent_options: Mapping[str, object] | None = None,
) -> ClosedScorecard:
    """Close ``card`` and save it in ``recordings_dir``. Neither prints nor raises GameError.

    The local results are saved first, because closing can fail and cannot be repeated.
    """
    path, errors = recordings_dir / f"scorecard-{card.card_id}.json", []

    def save_results(results: Sequence[PlayResult], summary: Summary | None) -> None:
        data = serialise_results(results, agent=agent, seed=seed, agent_options=agent_options)
        data |= serialise_scorecard(card, summary)
        try:
            write_json(path, data | ({"scorecard": summary.data} if summary else {}))
        except OSError as error:
            errors.append(f"cannot write {path}: {error.strerror}")

    unconfirmed = [_mark_missing_score_unknown(result) for result in results]
    save_results(unconfirmed, None)
    try:
        summary = card.close()
    except GameError as error:
        errors.append(f"closing the scorecard failed ({error}); the local counts are in {path}")
        return ClosedScorecard(unconfirmed, None, path, errors)
    confirmed = [apply_summary(result, summary) for result in results]
    errors.clear()
    save_results(confirmed, summary)
    return ClosedScorecard(confirmed, summary, path, errors)


def serialise_scorecard(card: Scorecard, summary: Summary | None) -> dict[str, Any]:
    """Return the keys that a remote run adds to its results. An unknown score is None."""
    card_score = summary.score if summary else None
    return {"card_id": card.card_id, "link": card.link, "card_score": card_score}


def apply_summary(result: PlayResult, summary: Summary) -> PlayResult:
    """Return ``result`` with the score and the counts of the closed scorecard.

    Only the server knows every baseline, and the outcome of commands lost in competition mode.
    """
    run = summary.games.get(result.game_id)
    if run is None:
        return _mark_missing_score_unknown(result) if result.levels_completed else result
    return replace(
        result,
        score=run.score,
        score_status=ScoreStatus.SCORED if run.has_baselines else ScoreStatus.NO_BASELINES,
        actions=run.actions,
        level_actions=run.level_actions,
        levels_completed=len(run.level_actions),
        stopped=Stop.WIN if run.won and not result.error else result.stopped,
    )


def _mark_missing_score_unknown(result: PlayResult) -> PlayResult:
    if result.score_status is ScoreStatus.NO_BASELINES:
        return replace(result, score_status=ScoreStatus.UNKNOWN)
    return result
