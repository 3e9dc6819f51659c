"""The play loop: one agent plays one game to its end."""

from collections.abc import Callable
from threading import Event

from agents import Agent
from arc_explorer.results import PlayResult, Stop
from arc_explorer.session import PlaySession, validate_agent
from game.recorder import Recorder
from game.steps import Cancelled
from game.types import Environment


def play_game(
    environment: Environment,
    agent: Agent,
    *,
    max_actions: int = 4000,
    time_limit: float | None = None,
    stop: Event | None = None,
    recorder: Recorder | None = None,
    progress: Callable[[PlayResult], None] | None = None,
) -> PlayResult:
    """Let ``agent`` play ``environment`` until it wins or a budget ends.

    The keyword arguments are those of PlaySession. An ``environment`` that was already played
    raises GameError, and an exception from the game or the agent propagates.
    """
    validate_agent(agent)
    session = PlaySession(
        environment,
        max_actions=max_actions,
        time_limit=time_limit,
        stop=stop,
        recorder=recorder,
        progress=progress,
    )
    try:
        session.start()
        return session.get_result(session.run_agent(agent))
    except Cancelled:
        return session.get_result(session.stop_reason or Stop.INTERRUPTED)
