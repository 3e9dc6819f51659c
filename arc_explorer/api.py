"""The public names, which ``arc_explorer`` imports from here on first use."""

from pathlib import Path

from agents import (
    Agent,
    AgentConfig,
    HeuristicAgent,
    JustExplore,
    RandomAgent,
    apply_overrides,
    flatten_config,
    published_ranking,
)
from agents.tracker import MovingObjectTracker, TrackedObject
from arc_explorer.controller import GameController
from arc_explorer.frames import (
    click_tiers,
    compute_frame_difference,
    segment,
    state_key,
    status_bar_mask,
)
from arc_explorer.loading import load_agent
from arc_explorer.palette import RGB
from arc_explorer.play import play_game
from arc_explorer.report import Report
from arc_explorer.results import PlayResult, Stop, mean_score
from arc_explorer.session import AgentDone
from arc_explorer.sources import Game, find_game, local_games
from arc_explorer.threads import play_all
from explorer.graph.level_graph import LevelGraph
from explorer.level import Level
from explorer.policy import (
    Beliefs,
    Budget,
    ClickCoverage,
    ModelStatus,
    PlanOutcome,
    PlanStep,
    Policy,
    Proposal,
)
from explorer.protocols import Goal, Prediction, TransitionModel
from explorer.transitions import Transition, TransitionKind
from frame_processor.frame_difference import (
    Appearance,
    Disappearance,
    Fill,
    FrameDifference,
    Move,
    Recolouring,
    Rotation,
    Scroll,
)
from frame_processor.mask_learner import MaskLearner
from frame_processor.percept import Percept
from frame_processor.segmentation import Mask, Segments
from game import (
    CLICK,
    DOWN,
    INTERACT,
    LEFT,
    RESET,
    RIGHT,
    UNDO,
    UP,
    Action,
    Environment,
    Frame,
    GameError,
    GameInfo,
    InvalidInputError,
    Observation,
    Recorder,
    Recording,
    State,
)
from game.m0r0 import M0r0
from game.remote import Client, RemoteGame, Scorecard, list_games
from game.scoring import score

__all__ = [
    "CLICK",
    "DOWN",
    "INTERACT",
    "LEFT",
    "RESET",
    "RGB",
    "RIGHT",
    "UNDO",
    "UP",
    "Action",
    "Agent",
    "AgentConfig",
    "AgentDone",
    "Appearance",
    "Beliefs",
    "Budget",
    "ClickCoverage",
    "Client",
    "Disappearance",
    "Environment",
    "Fill",
    "Frame",
    "FrameDifference",
    "Game",
    "GameController",
    "GameError",
    "GameInfo",
    "Goal",
    "HeuristicAgent",
    "InvalidInputError",
    "JustExplore",
    "Level",
    "LevelGraph",
    "M0r0",
    "Mask",
    "MaskLearner",
    "ModelStatus",
    "Move",
    "MovingObjectTracker",
    "Observation",
    "Percept",
    "PlanOutcome",
    "PlanStep",
    "PlayResult",
    "Policy",
    "Prediction",
    "Proposal",
    "RandomAgent",
    "Recolouring",
    "Recorder",
    "Recording",
    "RemoteGame",
    "Report",
    "Rotation",
    "Scorecard",
    "Scroll",
    "Segments",
    "State",
    "Stop",
    "TrackedObject",
    "Transition",
    "TransitionKind",
    "TransitionModel",
    "apply_overrides",
    "click_tiers",
    "compute_frame_difference",
    "flatten_config",
    "list_games",
    "load_agent",
    "local_games",
    "mean_score",
    "open_game",
    "play_all",
    "play_game",
    "published_ranking",
    "score",
    "segment",
    "state_key",
    "status_bar_mask",
]


def open_game(name: str = "m0r0", games_dir: Path | str | None = None) -> Environment:
    """Return a new play of the game whose id starts with ``name``, built in or in ``games_dir``."""
    return find_game(name, games_dir).open()
