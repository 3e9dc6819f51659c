"""The settings of a notebook."""

from dataclasses import dataclass, field

GATEWAY = "http://gateway:8001"
GATEWAY_KEY = "test-key-123"
"""The competition's placeholder. The gateway accepts any key."""


@dataclass(frozen=True, slots=True)
class Plan:
    """``time_limit`` is in seconds and ``memory`` in gigabytes, both for all games together.

    ``agent`` and ``agent_options`` are as typed on the command line. ``jobs`` is the number of
    concurrent games, or None for the default.
    """

    agent: str
    seed: int
    time_limit: float
    max_actions: int
    memory: float
    jobs: int | None
    agent_options: dict[str, str] = field(default_factory=dict)
