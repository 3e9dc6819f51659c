"""The ARC-AGI-3 API: a thread-safe client, scorecards, remote environments and downloads."""

from game.remote.client import HOSTED_URL, ApiError, Client
from game.remote.download import download_game
from game.remote.environment import RemoteGame
from game.remote.scorecard import Scorecard, ScoredRun, Summary, list_games

__all__ = [
    "HOSTED_URL",
    "ApiError",
    "Client",
    "RemoteGame",
    "Scorecard",
    "ScoredRun",
    "Summary",
    "download_game",
    "list_games",
]
