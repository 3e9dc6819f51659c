"""The input and the output of the process runner."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from arc_explorer.results import PlayResult
from arc_explorer.sources import Game

if TYPE_CHECKING:
    from agents import AgentFactory

GRACE_SECONDS = 5.0
"""How long a play has to finish its current action after a stop request."""


@dataclass(frozen=True, slots=True)
class PlayTask:
    """One play. ``game`` and ``create_agent`` must be picklable, unless a field says otherwise."""

    game: Game
    create_agent: "AgentFactory"
    seed: int = 0
    max_actions: int = 4000
    time_limit: float | None = None
    """Seconds for this play alone, from its opening RESET."""
    game_timeout: float | None = None
    """Seconds after which one call to the game counts as hung."""
    agent_timeout: float | None = None
    """Seconds after which one call to the agent counts as hung."""
    recordings_dir: Path | None = None
    agent_name: str = "agent"
    """The agent's part of the recording's file name."""
    resume_path: Path | None = None
    """A recording to replay and then continue."""
    disguise: bool = False
    is_game_in_parent: bool = False
    """Keep ``game``, an UnreliableEnvironment, in a thread of the parent process.

    Remote games can then share one client, with its rate limit and cookies.
    """
    is_benchmark: bool = False
    """Collect ``metrics``, ``sources`` and ``variables``, and redirect stdout to stderr."""


@dataclass(frozen=True, slots=True)
class TaskReport:
    """A play's result or, while ``result.stopped`` is None, its progress, with measurements."""

    result: PlayResult
    wall_seconds: float = 0.0
    peak_memory: int = 0
    """The peak resident bytes of the worker process, or 0 where the platform does not tell."""
    decision_histogram: Mapping[str, int] = field(default_factory=dict)
    """The CPU times of the agent's decisions, in the bins of ``histogram.get_bin``."""
    is_game_unavailable: bool = False
    """Whether the game failed before its first observation, which no agent can cause."""
    metrics: Mapping[str, int] = field(default_factory=dict)
    """The result of the agent's optional ``get_metrics`` method."""
    sources: Mapping[str, str] = field(default_factory=dict)
    """Digests of the user's modules that the play imported, by path."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """Digests of the environment variables that the play read, by name."""
