"""The agent's object discovery and tracking, for use without an agent."""

from typing import NamedTuple

from explorer.actions import intern_action
from explorer.config import AgentConfig
from explorer.level import Level
from explorer.planning.object_policy import ObjectPolicy
from frame_processor.pipeline import PerceptionPipeline
from game.types import Action, Observation, require_type


class TrackedObject(NamedTuple):
    """An object's bounding box in pixels, and its sorted colours."""

    id: int
    """Stable while the object moves, turns or changes colour.

    Objects are numbered again at a new level, a RESET, or the discovery of another object.
    """
    x: int
    y: int
    width: int
    height: int
    colours: tuple[int, ...]


class MovingObjectTracker:
    """Finds the objects of one game that have been seen to move, in frames of 64 by 64."""

    def __init__(self) -> None:
        self._config = AgentConfig()
        self._pipeline = PerceptionPipeline(self._config.perception)
        self._policy = ObjectPolicy(self._config)
        self._level: Level | None = None

    def update(self, observation: Observation, action: Action | None = None) -> list[TrackedObject]:
        """Take in ``observation``, the reply to ``action``, and return the objects that it shows.

        Pass every observation in order. Without ``action``, tracking starts anew.
        """
        require_type(observation, "observation", Observation, "an Observation")
        require_type(action, "action", Action | None, "an Action or None")
        level, policy = self._level, self._policy
        if level and action and level.is_continued_by(observation):
            policy.observe_transition(
                level, level.record_transition(intern_action(action), observation)
            )
        elif observation.frames:
            if policy.model:
                policy.model.store_object_priors()
            self._level = Level(observation, self._pipeline, self._config)
            policy.start_level(self._level)
        state = policy.model.episode.state if policy.model else None
        return [
            TrackedObject(
                index, item.x, item.y, item.sprite.width, item.sprite.height, item.sprite.signature
            )
            for index, item in enumerate(state.objects if state else ())
            if item
        ]
