"""The model-free policy: count-based exploration of the level's state graph."""

from collections.abc import Sequence

from explorer.actions import KEY_ACTIONS, attach_reason
from explorer.config import AgentConfig
from explorer.graph.action_values import ActionValueTable
from explorer.graph.frontier import FrontierSearch
from explorer.graph.guidance import HeuristicGuidance
from explorer.graph.history import HistoryFeature, ignore_history, select_history_feature
from explorer.graph.state_graph import StateGraph, StateNode
from explorer.level import Level
from explorer.policy import Beliefs, Budget, ClickCoverage, PlanStep, Policy, Proposal
from explorer.protocols import Goal
from explorer.transitions import Transition, TransitionKind
from frame_processor.percept import Percept
from game.types import CLICK, RESET, Action


class GraphPolicy(Policy):
    """Always has an action to propose. It explores one step at a time, so others can preempt it."""

    name = "graph"

    def __init__(self, config: AgentConfig, seed: int = 0) -> None:
        self.won_without_clicks = False
        """Whether the shortest known solution of the last level won had no click."""
        self._config = config
        self._action_values = ActionValueTable(
            config.graph.action_values, config.components.action_values
        )
        self._guidance = HeuristicGuidance(config, seed, self._action_values)
        self._frontier = FrontierSearch(config, seed, self._action_values, self._guidance)
        self._level_index: int | None = None

    def start_level(self, level: Level) -> None:
        self._guidance.start_level()
        if level.restart_count:  # the graph holds observations, not beliefs
            return
        if level.index == self._level_index:  # started again, because it had been misperceived
            self._action_values.discard_level()
        self._level_index = level.index
        self._next_history_review = self._config.graph.history.first_review
        self._searched_goals: Sequence[Goal[Percept]] = ()
        self._action_values.start_level()
        self._rebuild_graph(level, ignore_history)

    def observe_transition(self, level: Level, transition: Transition) -> None:
        if transition.kind is TransitionKind.LEVEL_WON:
            self._record_solution(transition.action)
        elif self._revision == level.revision:  # otherwise a replay follows
            if len(self.graph.nodes) >= self._config.graph.max_nodes:
                self._clear_graph(level, self.graph.history_feature)
            self.graph.add_transition(transition)
            self._review_history(level)
            self._report_stall(level)

    def replay_transitions(self, level: Level) -> None:
        self._rebuild_graph(level, self.graph.history_feature)
        self._review_history(level)
        self._report_stall(level)

    def propose_plan(self, level: Level, budget: Budget) -> Proposal:
        if level.goals != self._searched_goals:
            self._searched_goals = level.goals
            if proposal := self._plan_path_to_goal(level):
                return proposal
        action, value = self._frontier.select_action(level, self.graph)
        self._report_stall(level)
        return Proposal([PlanStep(action)], value)

    def propose_untried_click(self, coverage: ClickCoverage) -> Proposal | None:
        """Return a promising click that has not been tried, outside a model's ``coverage``."""
        node = self.graph.current_node
        click = self._frontier.select_untried_click(node, coverage) if node else None
        return Proposal([PlanStep(click[0])], click[1]) if click else None

    def describe_beliefs(self) -> Beliefs:
        heuristic = self._guidance.description
        return Beliefs(goals=[heuristic] if heuristic else [])

    def _clear_graph(self, level: Level, history_feature: HistoryFeature) -> None:
        self._action_values.discard_level()
        self._revision = level.revision
        self.graph = StateGraph(
            self._config, level.initial_percept, self._action_values, history_feature
        )

    def _rebuild_graph(self, level: Level, history_feature: HistoryFeature) -> None:
        self._clear_graph(level, history_feature)
        for transition in level.log:
            self.graph.add_transition(transition)

    def _review_history(self, level: Level) -> None:
        """Select the history feature again once enough outcomes have been inconsistent."""
        config, is_enabled = self._config.graph.history, self._config.components.history_features
        is_due = self.graph.inconsistency_count >= self._next_history_review
        if is_enabled and is_due and level.is_logging:
            feature = select_history_feature(self.graph.trajectory, config)
            if feature is not self.graph.history_feature:
                self._rebuild_graph(level, feature)
            grown_count = int(config.review_growth * self.graph.inconsistency_count)
            self._next_history_review = max(self._next_history_review, grown_count) + 2

    def _report_stall(self, level: Level) -> None:
        max_retests = self._config.log.max_retests_with_mask
        level.is_exploration_stalled = self.graph.retest_count >= max_retests

    def _record_solution(self, winning_action: Action) -> None:
        """Reward the actions on the shortest known path to the win."""
        has_clicks = winning_action.id == CLICK
        node, last_node = self.graph.start_node, self.graph.current_node
        if node and last_node:
            path = self.graph.edges.path(node, lambda other: other is last_node) or []
            for action, target in (*path, (winning_action, last_node)):
                if (index := node.candidates.find_index(action)) is not None:
                    self._action_values.record_winning_action(node.candidates, index)
                node, has_clicks = target, has_clicks or action.id == CLICK
        self.won_without_clicks = not has_clicks

    def _plan_path_to_goal(self, level: Level) -> Proposal | None:
        """Return a path to a known state in which one of the user's goals holds, if any."""

        def get_percept(node: StateNode) -> Percept:
            return level.percept.replace_frame(node.frame.decompress_frame())

        def is_goal(node: StateNode) -> bool:
            return any(not goal.compute_distance(get_percept(node)) for goal in level.goals)

        graph, start = self.graph, self.graph.start_node
        if not level.goals or not graph.current_node:
            return None
        path = graph.edges.path(graph.current_node, is_goal)
        if not path and start and (rest := graph.edges.path(start, is_goal)) is not None:
            path = [(KEY_ACTIONS[RESET], start), *rest]
        if not path:
            return None
        steps = [
            PlanStep(
                attach_reason(action, f"path to a known goal state, {len(path) - index} to go"),
                get_percept(node).has_same_state,
            )
            for index, (action, node) in enumerate(path)
        ]
        return Proposal(steps, is_goal_directed=True)
