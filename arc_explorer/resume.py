"""Brings a new play to the state in which a recording ends."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from arc_explorer.session import AgentDone, PlaySession
from game import RESET, Action, ActionCounter, GameError, Observation, Recording, State, Step
from game.replay import find_difference, restarts_game

if TYPE_CHECKING:
    from agents import Agent

_logger = logging.getLogger(__name__)


def check_resumable(recording: Recording, max_actions: int) -> int:
    """Return the actions that ``recording`` has spent, or raise GameError with the obstacle."""
    counter = ActionCounter()
    previous: Observation | None = None
    for index, step in enumerate(recording):
        observation = step.observation
        if step.lost:
            cause = f"step {index} is a lost remote command, so the game's state is uncertain"
        elif step.unscored:
            cause = f"step {index} follows a restored snapshot, which cannot be replayed"
        elif observation is None or not (observation.frames or previous):
            cause = "it stores no frames, so the game's state cannot be verified"
        elif previous is None and step.action.id != RESET:
            cause = "it does not begin with the opening RESET"
        elif observation.state is State.WIN:
            cause = "the game is already won"
        elif previous and restarts_game(step, previous):
            cause = f"step {index} restarts the whole game, which the competition rules forbid"
        else:
            if previous:
                counter.count_step(step.action, observation)
            previous = observation if observation.frames else previous
            continue
        raise _create_error(recording, cause)
    if counter.actions >= max_actions:
        cause = f"it has {counter.actions} actions, so --max-actions must exceed that"
        raise _create_error(recording, cause)
    return counter.actions


def replay_into_session(
    session: PlaySession, recording: Recording, agent: "Agent", create_agent: Callable[[], "Agent"]
) -> "Agent":
    """Start ``session``, replay ``recording`` in it, and return the agent that continues the play.

    An agent with an ``observe`` method observes each action. HeuristicAgent, and any agent without
    that method, instead decides each action again for as long as it matches the recording, which
    also restores its random generator. If an agent without ``observe`` decides otherwise, a new
    one from ``create_agent`` takes over at the end, on an observation with ``gap`` set.

    Raises GameError if the game's replies differ from the recorded ones.
    """
    from agents import HeuristicAgent

    observe = getattr(agent, "observe", None)
    is_deciding = observe is None or type(agent) is HeuristicAgent
    steps = iter(recording)
    _verify_step(recording, 0, next(steps), session.start())
    for index, step in enumerate(steps, start=1):
        if session.stop_reason:
            return agent
        if is_deciding and not _decides_action(session, agent, step.action):
            is_deciding = False
            _logger.warning(
                "warning: at step %d the agent does not choose the recorded action (another agent, "
                "seed or option?), so %s",
                index,
                "it observes the remaining steps"
                if observe
                else "it continues without the history, having no observe method",
            )
        if observe and not is_deciding:
            observe(session.observation, step.action)
        session.play_action(step.action)
        _verify_step(recording, index, step, session.observation)
    if observe or is_deciding:
        return agent
    session.observation = replace(session.observation, gap=True)
    return create_agent()


def _decides_action(session: PlaySession, agent: "Agent", action: Action) -> bool:
    try:
        return session.request_action(agent) == action
    except AgentDone:
        return False


def _verify_step(recording: Recording, index: int, step: Step, observation: Observation) -> None:
    if difference := find_difference(step, observation):
        raise _create_error(
            recording,
            f"step {index} differs ({difference}); "
            "the game has changed, or is random and needs the original --seed",
        )


def _create_error(recording: Recording, cause: str) -> GameError:
    return GameError(f"cannot resume {recording.path}: {cause}")
