"""The baseline: graph exploration as published by Rudakov, Shock and Cowley, arXiv:2512.24156."""

from collections import deque
from collections.abc import Callable, Hashable, Sequence
from typing import TypeAlias

from agents.base import create_random
from explorer.actions import KEY_ACTIONS, attach_reason, get_click
from explorer.graph.level_graph import LevelGraph
from frame_processor.click_tiers import click_tiers
from frame_processor.hashing import state_key
from frame_processor.segmentation import Mask, segment
from frame_processor.status_bars import status_bar_mask
from game.types import CLICK, RESET, Action, Frame, Observation, State, require_type

StateKey: TypeAlias = Callable[[Frame, Mask], Hashable]
"""Returns the graph node of a frame, given the level's status-bar mask."""

Ranking: TypeAlias = Callable[[Observation, Mask], Sequence[Sequence[Action]]]
"""Lists the actions worth testing in a new state, in tiers, most promising tier first."""


def published_ranking(observation: Observation, mask: Mask) -> list[list[Action]]:
    """Return the available keys in tier 0, and one click per segment in its click tier.

    The paper predates undo (action 7), so it goes in the last tier, with the status bars.
    """
    available = observation.available_actions
    tiers: list[list[Action]] = [[KEY_ACTIONS[key] for key in available if RESET < key < CLICK]]
    tiers += [[], [], [], [KEY_ACTIONS[key] for key in available if key > CLICK]]
    if CLICK in available:
        segments = segment(observation.frame)
        xs, ys = segments.click_points()
        for tier, x, y in zip(
            click_tiers(segments, mask).tolist(), xs.tolist(), ys.tolist(), strict=True
        ):
            tiers[tier].append(get_click(x, y))
    return tiers


class JustExplore:
    """Tests every action of a tier in every reachable state before it turns to the next tier.

    ``key`` decides which frames are one state, and ``ranking`` lists the actions to test in each.
    """

    def __init__(
        self, seed: int = 0, *, key: StateKey = state_key, ranking: Ranking = published_ranking
    ) -> None:
        self._random = create_random(seed)
        require_type(key, "key", Callable, "a function")
        require_type(ranking, "ranking", Callable, "a function")
        self._key, self._ranking = key, ranking
        self._level_key: tuple[int, tuple[int, ...]] | None = None
        self._previous: tuple[Hashable, Action] | None = None

    def act(self, observation: Observation) -> Action:
        previous, self._previous = None if observation.gap else self._previous, None
        if observation.state is not State.NOT_FINISHED or not observation.frames:
            if previous and observation.state is State.GAME_OVER:
                self._graph.record(*previous, None)
            return Action(RESET, reason="game over")
        level_key = (observation.levels_completed, observation.frame.shape)
        if level_key != self._level_key:
            self._level_key, previous = level_key, None
            self._start_level(observation.frame)
        node = (self._key(observation.frame, self._mask), frozenset(observation.available_actions))
        if node not in self._untested:
            self._graph.add_node(node)
            self._untested[node] = [list(tier) for tier in self._ranking(observation, self._mask)]
            self._is_exhausted = False
        if previous:
            self._graph.record(*previous, node)
        action, reason = self._select_action(node)
        if action.id not in observation.available_actions:
            self._graph.record(node, action, node)
            return Action(RESET, reason="no candidate action is available")
        self._previous = (node, action)
        return attach_reason(action, reason)

    def _start_level(self, frame: Frame) -> None:
        self._mask = status_bar_mask(segment(frame))
        self._graph: LevelGraph[Hashable, Action] = LevelGraph()
        self._untested: dict[Hashable, list[list[Action]]] = {}
        self._path: deque[tuple[Action, Hashable]] = deque()
        self._expected_node: Hashable = None
        self._tier = 0
        self._is_exhausted = False

    def _select_action(self, node: Hashable) -> tuple[Action, str]:
        if node != self._expected_node:
            self._path.clear()
        if not self._path and not self._is_exhausted:
            self._find_frontier(node)
        if self._path:
            action, self._expected_node = self._path.popleft()
            return action, f"path to an untested action, {len(self._path) + 1} to go"
        for tier, actions in enumerate(self._untested[node]):
            if actions:
                return actions.pop(self._random.randrange(len(actions))), f"untested, tier {tier}"
        known = list(self._graph.tested(node)) or [KEY_ACTIONS[RESET]]
        return self._random.choice(known), "every reachable action is tested"

    def _find_frontier(self, node: Hashable) -> None:
        """Plan the path from ``node`` to the nearest untested action, opening tiers as needed."""

        def has_untested(other: Hashable) -> bool:
            return any(self._untested[other][: self._tier + 1])

        while (path := self._graph.path(node, has_untested)) is None:
            if self._tier + 1 >= len(self._untested[node]):
                self._is_exhausted = not any(map(has_untested, self._untested))
                return
            self._tier += 1
        self._path = deque(path)
