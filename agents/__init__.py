"""The built-in agents by name, and the settings of ``HeuristicAgent``."""

from agents.base import Agent, AgentFactory
from agents.heuristic import HeuristicAgent
from agents.just_explore import JustExplore, Ranking, StateKey, published_ranking
from agents.random_agent import RandomAgent
from explorer.components import COMPONENTS
from explorer.config import AgentConfig
from explorer.overrides import apply_overrides, disable_components, flatten_config

AGENTS: dict[str, AgentFactory] = {
    "heuristicagent": HeuristicAgent,
    "justexplore": JustExplore,
    "random": RandomAgent,
}

__all__ = [
    "AGENTS",
    "COMPONENTS",
    "Agent",
    "AgentConfig",
    "AgentFactory",
    "HeuristicAgent",
    "JustExplore",
    "RandomAgent",
    "Ranking",
    "StateKey",
    "apply_overrides",
    "disable_components",
    "flatten_config",
    "published_ranking",
]
