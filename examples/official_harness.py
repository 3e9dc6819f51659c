"""``HeuristicAgent`` inside the official harness, github.com/arcprize/ARC-AGI-3-Agents.

Install this project in the harness's environment, and copy this file to the harness's
``agents/templates/``. Among the imports in its ``agents/__init__.py``, add
``from .templates.official_harness import ArcExplorer``. Then run the harness's own
``main.py --agent=arcexplorer``.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from arcengine import FrameData, GameAction, GameState

import arc_explorer

from ..agent import Agent


class ArcExplorer(Agent):
    MAX_ACTIONS = 3999  # the harness plays MAX_ACTIONS + 1 actions

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._agent = arc_explorer.HeuristicAgent(seed=0)
        self._action = arc_explorer.Action(arc_explorer.RESET)
        self._levels_completed = 0

    def is_done(self, frames: list[FrameData], latest_frame: FrameData) -> bool:
        return latest_frame.state is GameState.WIN

    def choose_action(self, frames: list[FrameData], latest_frame: FrameData) -> GameAction:
        observation = arc_explorer.Observation(
            tuple(np.array(grid, dtype=np.uint8) for grid in latest_frame.frame),
            arc_explorer.State(latest_frame.state.name),
            latest_frame.levels_completed,
            latest_frame.win_levels,
            tuple(latest_frame.available_actions),
        )
        is_level_start = observation.state is arc_explorer.State.NOT_FINISHED and (
            self._action.id == arc_explorer.RESET
            or observation.levels_completed != self._levels_completed
        )
        self._action = self._agent.act(observation)
        self._levels_completed = observation.levels_completed
        # At the start of a level the toolkit's RESET restarts the whole game. A level reset would
        # return the same frame, so pass that frame to the agent instead of sending RESET.
        if is_level_start and self._action.id == arc_explorer.RESET:
            self._action = self._agent.act(replace(observation, frames=observation.frames[-1:]))
            if self._action.id == arc_explorer.RESET:
                self._action = arc_explorer.Action(
                    arc_explorer.UP, reason="RESET would restart the game"
                )
        return GameAction.from_id(self._action.id)

    def do_action_request(self, action: GameAction) -> FrameData:
        """Send this agent's coordinates: those of ``action.set_data`` are shared by all threads."""
        is_click = self._action.id == arc_explorer.CLICK
        data = {"x": int(self._action.x), "y": int(self._action.y)} if is_click else {}
        response = self.arc_env.step(action, data=data, reasoning={"reason": self._action.reason})
        return self._convert_raw_frame_data(response)
