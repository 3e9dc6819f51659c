"""Observations, agents and levels for tests of the agent's parts."""

from pictures import compose_frame, make_block

from agents import AgentConfig, HeuristicAgent, apply_overrides, disable_components
from explorer.graph.graph_policy import GraphPolicy
from explorer.level import Level
from frame_processor.pipeline import PerceptionPipeline
from game.types import Action, Observation, State

MODELS = ("object_model", "tile_model")
"""The components to disable for graph search alone."""


def make_observation(*frames, state=State.NOT_FINISHED, available=(1, 2), levels=0, gap=False):
    return Observation(frames, state, levels, 9, available, gap)


def make_dot_frame(position, counter=None):
    """Return a frame with a square at ``position``, and a bar of ``counter`` ticks if given."""
    bar = [] if counter is None else [(0, 63, make_block(3 * counter, 1, 7))]
    return compose_frame((4 + 4 * position, 20, make_block(4, 4, 9)), *bar)


def make_agent(*disabled, seed=0, **keywords):
    """Return a HeuristicAgent without the ``disabled`` components."""
    return HeuristicAgent(seed, config=disable_components(AgentConfig(), disabled), **keywords)


def play_actions(agent, game, max_actions, observation=None):
    """Yield (action, reply) until the game is won or ``max_actions`` are played."""
    observation = observation or game.start()
    for _ in range(max_actions):
        if observation.state is State.WIN:
            return
        action = agent.act(observation)
        observation = game.step(action)
        yield action, observation


class GraphFixture:
    """A level and its graph policy, without an agent. ``overrides`` are by dotted name."""

    def __init__(self, frame, overrides=None, available=(1, 2)):
        self.config = config = apply_overrides(AgentConfig(), overrides or {})
        pipeline = PerceptionPipeline(config.perception)
        self.level = Level(make_observation(frame, available=available), pipeline, config)
        self.policy, self.available = GraphPolicy(config), available
        self.policy.start_level(self.level)

    @property
    def graph(self):
        return self.policy.graph

    def step(self, action_id, frame, **keywords):
        revision = self.level.revision
        observation = make_observation(frame, available=self.available, **keywords)
        transition = self.level.record_transition(Action(action_id), observation)
        self.policy.observe_transition(self.level, transition)
        if revision != self.level.revision:
            self.policy.replay_transitions(self.level)
        return transition


def suspend_models_after(action_count):
    """Return overrides under which no model plans, and each stops after ``action_count``."""
    return {"arbiter.min_accuracy": 1, "arbiter.max_low_accuracy_actions": action_count}
