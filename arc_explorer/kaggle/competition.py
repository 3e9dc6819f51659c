"""Plays all of the gateway's games on one scorecard, on all cores, within one time limit."""

import time
from dataclasses import dataclass
from functools import partial
from threading import Event

from arc_explorer.kaggle.gateway import create_gateway_client, open_gateway_game, wait_for_games
from arc_explorer.kaggle.plan import Plan
from arc_explorer.loading import AgentSpec
from arc_explorer.machine import count_usable_cores, get_peak_memory
from arc_explorer.results import PlayResult
from arc_explorer.runner.pool import PoolConfig, ProcessPool
from arc_explorer.runner.tasks import PlayTask
from arc_explorer.scorecards import apply_summary
from arc_explorer.sources import Game
from game import GameError
from game.remote import ApiError, Scorecard, Summary

GATEWAY_TIMEOUT_SECONDS = 600.0
CLOSING_SECONDS = 300.0
"""Reserved at the end, up to a quarter of the limit: a third to stop, and the rest to close."""
AGENT_TIMEOUT_SECONDS = 600.0
"""Below the 15 minutes after which a scorecard without commands expires."""
WORKERS_PER_CORE = 2
"""One game can compute while the other waits for the gateway."""
MIN_GIGABYTES_PER_WORKER = 0.5
LEVEL_WEIGHT = 2.0
"""A game with one completed level gets three times the time of a game with none."""


@dataclass(frozen=True, slots=True)
class CompetitionResult:
    """The closed scorecard's score and games, and the peak resident bytes of all processes."""

    score: float
    games: list[PlayResult]
    peak_memory: int


def load_plan_agent(plan: Plan) -> AgentSpec:
    """Return the validated agent of ``plan``. An edited notebook may have non-string options."""
    options = ((name, str(value)) for name, value in plan.agent_options.items())
    return AgentSpec.from_arguments(plan.agent, options)


def play_competition(plan: Plan, gateway: str, stop: Event) -> CompetitionResult:
    """Play, then close the scorecard, whatever the agent does. Setting ``stop`` ends play early."""
    end_time = time.monotonic() + plan.time_limit
    closing_seconds = min(CLOSING_SECONDS, plan.time_limit / 4)
    deadline = end_time - closing_seconds
    agent = load_plan_agent(plan)  # only one scorecard can ever be opened, so fail before that
    client = create_gateway_client(gateway)
    infos = wait_for_games(client, min(time.monotonic() + GATEWAY_TIMEOUT_SECONDS, deadline), stop)
    config = PoolConfig(
        worker_count=plan.jobs or _compute_worker_count(plan.memory),
        deadline=deadline,
        level_weight=LEVEL_WEIGHT,
        memory_limit=plan.memory * 1e9,
        grace_seconds=closing_seconds / 3,
    )
    card = Scorecard.open(client, competition=True)
    try:
        tasks = [
            PlayTask(
                Game(info, partial(open_gateway_game, client.base_url, card.card_id, info)),
                agent,
                plan.seed,
                plan.max_actions,
                agent_timeout=AGENT_TIMEOUT_SECONDS,
            )
            for info in infos
        ]
        pool = ProcessPool(tasks, config, stop=stop)
        results = pool.run_to_completion()
    finally:
        summary = _close_with_retries(card, end_time)
    games = [apply_summary(result, summary) for result in results]
    return CompetitionResult(summary.score, games, get_peak_memory() + pool.peak_memory)


def _compute_worker_count(memory_gigabytes: float) -> int:
    memory_bound = int(memory_gigabytes / MIN_GIGABYTES_PER_WORKER)
    return max(1, min(WORKERS_PER_CORE * count_usable_cores(), memory_bound))


def _close_with_retries(card: Scorecard, deadline: float) -> Summary:
    """Close ``card``, retrying until ``deadline`` while the gateway is unreachable."""
    while True:
        try:
            return card.close()
        except GameError as error:
            if isinstance(error, ApiError) or time.monotonic() + 1 >= deadline:
                raise
        time.sleep(1)
