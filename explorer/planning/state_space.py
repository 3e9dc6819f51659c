"""Defines the starts, successors and priorities of a best-first search in the object model."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from explorer.goals.objects.base import GoalState
from explorer.goals.objects.conjunction import Conjunction
from explorer.models.objects.facts import DEATH, NO_EFFECT
from explorer.models.objects.level_model import LevelModel
from explorer.models.objects.state import ModelAction, ModelState, Outcome
from explorer.planning.action_effects import ActionEffects
from explorer.planning.config import SearchConfig
from explorer.search.anytime import SearchBudget, iterate_best_first
from frame_processor.bitboards import Bitboard
from frame_processor.tracking import get_occupied_pixels
from game.types import RESET

_UNLIMITED_ACTIONS = 10**6


class EpisodeLimit(NamedTuple):
    """The actions ``used`` in this episode, and the ``maximum`` if one is known to apply."""

    used: int = 0
    maximum: int | None = None


@dataclass(slots=True)
class SearchNode:
    """The last step of a path: ``action`` in ``state`` has ``outcome``."""

    parent: "SearchNode | None"
    state: ModelState
    action: ModelAction
    outcome: Outcome
    depth: int
    actions_left: int
    """The actions that remain in the episode after this step."""
    visited: Bitboard
    distance: float
    """The goal distance after this step, or 0 without a goal."""
    penalty: float = 0
    """The retrace and death costs along the path."""
    is_leaf: bool = False
    """Whether the step ends the episode, or reaches a state that was generated before."""

    def get_path(self) -> list["SearchNode"]:
        """Return the steps from the current state to this one."""
        path: list[SearchNode] = []
        node: SearchNode | None = self
        while node and node.depth:
            path.append(node)
            node = node.parent
        return path[::-1]


class StateSpace:
    """The states reachable from the current state of ``model`` and from a RESET, for one search.

    Nodes are ordered by depth plus the weighted distance to ``goal``. As in width-based search, a
    node is deferred if each of its changed objects was generated before, which finds the few
    relevant moves among many objects. With ``ignore_deaths``, paths continue past a predicted
    death, whose rule may be wrong, unless it was observed twice, or once with the same visited
    pixels. Actions that are inert according to ``effects`` are skipped.
    """

    def __init__(
        self,
        config: SearchConfig,
        model: LevelModel,
        limit: EpisodeLimit,
        budget: SearchBudget,
        goal: Conjunction | None = None,
        ignore_deaths: bool = False,
        effects: ActionEffects | None = None,
    ) -> None:
        assert model.episode.state is not None
        self._config, self._model, self._limit, self._budget = config, model, limit, budget
        self._goal, self._ignore_deaths, self._state = goal, ignore_deaths, model.episode.state
        self._get_state_key = goal.make_state_key_function() if goal else None
        self._effects = effects
        self._actions: dict[Hashable, list[ModelAction]] = {}
        self._is_limited = limit.maximum is not None
        self._max_actions = _UNLIMITED_ACTIONS if limit.maximum is None else limit.maximum
        self._actions_left = self._max_actions - limit.used * self._is_limited
        self._best_actions_left: dict[Hashable, int] = (
            {} if self._get_state_key else {self._state: self._actions_left}
        )
        self._change_counts: dict[Hashable, int] = {}
        self._background_clicks = self._list_background_clicks()

    def search_nodes(self, prefer_reset: bool = False) -> Iterator[SearchNode]:
        """Yield every node generated. With ``prefer_reset``, start only from a RESET if useful."""
        config, roots = self._config, list(self._make_roots())
        starts = [
            (config.reset_cost * root.depth + config.heuristic_weight * root.distance, root)
            for root in (roots[-1:] if prefer_reset else roots)
        ]
        return iterate_best_first(starts, self._expand_node, self._compute_priority, self._budget)

    def _make_roots(self) -> Iterator[SearchNode]:
        """Yield the current state at depth 0, and then the state after a RESET."""
        episode, state, reset = self._model.episode, self._state, ModelAction(RESET)
        yield SearchNode(
            None, state, reset, Outcome(state), 0, self._actions_left, episode.visited, 0
        )
        if episode.reset_state != state or self._limit.used:
            outcome = Outcome(episode.reset_state)
            visited = get_occupied_pixels(episode.reset_state.objects)
            distance = self._goal.compute_distance(GoalState(outcome, visited)) if self._goal else 0
            if distance or not self._goal:  # a RESET does not win, even if the goal then holds
                yield SearchNode(
                    None, state, reset, outcome, 1, self._max_actions, visited, distance
                )

    def _list_background_clicks(self) -> list[ModelAction]:
        """Return the effective clicks; with a state key, one per class of equal predictions."""
        model, clicks = self._model, self._model.actions.background_clicks.values()
        if not self._get_state_key:
            return list(clicks)
        states, predict = (self._state, model.dynamics.initial_state), model.predictor.predict
        classes = {
            tuple(predict(state, click, self._budget).state for state in states): click
            for click in clicks
        }
        return list(classes.values())

    def _list_actions(self, state: ModelState) -> list[ModelAction]:
        goal, actions = self._goal, self._model.actions
        if goal and goal.has_only_tile_goals:
            return goal.find_repair_clicks(state)
        if tile_clicks := self._model.dynamics.tile_clicks:
            clicks = tile_clicks.find_clicks_near_objects(state) if goal or actions.keys[1:] else []
            return actions.list_actions(
                state, clicks if goal else clicks + tile_clicks.sample_clicks
            )
        key = tuple([item and item.sprite for item in state.objects])
        if key not in self._actions:
            self._actions[key] = [
                action
                for action in actions.list_actions(state, self._background_clicks)
                if not (self._effects and self._effects.is_inert(state, action))
            ]
        return self._actions[key]

    def _expand_node(self, node: SearchNode) -> Iterator[SearchNode]:
        """Yield the successors of ``node``. With a goal, omit duplicates that do not satisfy it."""
        goal, config, budget, state = self._goal, self._config, self._budget, node.outcome.state
        predict, is_last_action = self._model.predictor.predict, node.actions_left <= 0
        if is_last_action and not goal:
            return
        get_key, depth, visited = self._get_state_key, node.depth + 1, 0
        get_best_left, margin = self._best_actions_left.get, config.reopen_margin
        actions_left = node.actions_left - self._is_limited
        for action in self._list_actions(state):
            outcome = predict(state, action, budget)
            next_state, termination = outcome.state, outcome.termination
            left = self._max_actions if outcome.refills_budget else actions_left
            if get_key:
                visited = node.visited | get_occupied_pixels(next_state.objects)
            key = get_key(next_state, visited) if get_key else next_state
            is_terminal = termination is not NO_EFFECT and not (
                self._ignore_deaths and termination is DEATH
            )
            is_leaf = is_terminal or is_last_action or get_best_left(key, -margin) + margin > left
            distance = 0.0
            if goal:
                if is_terminal or (is_leaf and not is_last_action and not goal.depends_on_steps):
                    continue
                goal_state = GoalState(outcome, visited)
                if not is_leaf:
                    distance = goal.compute_distance(goal_state)
                elif not goal.is_satisfied(goal_state):  # the action past the limit can still win
                    continue
            penalty = node.penalty + config.retrace_cost * (visited == node.visited != 0)
            if termination is DEATH:
                if self._ignore_deaths and self._is_death_confirmed(state, action, node.visited):
                    continue
                penalty += config.death_cost
            if not is_leaf:
                self._best_actions_left[key] = left
            yield SearchNode(
                node, state, action, outcome, depth, left, visited, distance, penalty, is_leaf
            )

    def _is_death_confirmed(
        self, state: ModelState, action: ModelAction, visited: Bitboard
    ) -> bool:
        counts = self._model.episode.death_counts
        if self._get_state_key:
            return counts[state, action, visited] > 0
        return counts[state, action, 0] > 1

    def _compute_priority(self, node: SearchNode) -> float | None:
        """Return the priority of ``node``, or None if it is terminal or a duplicate."""
        if node.is_leaf:
            return None
        config, distance, background = self._config, node.distance, node.outcome.state.background
        priority = node.depth + config.heuristic_weight * distance + node.penalty
        if not self._get_state_key:
            counts, lowest_count = self._change_counts, inf
            for item in _list_changed_objects(node.state, node.outcome) or [None]:
                change = (background, distance, item)
                count = counts[change] = counts.get(change, -1) + 1
                if count < lowest_count:
                    lowest_count = count
            priority += config.repetition_cost * lowest_count**0.5
        return priority


def _list_changed_objects(state: ModelState, outcome: Outcome) -> list[Hashable]:
    """Return (index, object) for the objects of ``outcome`` that changed or attempted a step."""
    movers, before = [attempt.mover for attempt in outcome.attempts], state.objects
    return [
        (index, item)
        for index, item in enumerate(outcome.state.objects[: len(before)])
        if item is not before[index] or index in movers
    ]
