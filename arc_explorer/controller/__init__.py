"""One play of one game for a caller that reads text and images, such as a language model."""

from arc_explorer.controller.game_controller import GameController, GameSnapshot
from arc_explorer.controller.reports import AgentDigest, BatchReport, StepReport
from arc_explorer.controller.views import FrameObject

__all__ = [
    "AgentDigest",
    "BatchReport",
    "FrameObject",
    "GameController",
    "GameSnapshot",
    "StepReport",
]
