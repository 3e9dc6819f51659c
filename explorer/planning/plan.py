"""A plan in the object model, and the monitoring of its execution."""

from collections import deque
from typing import NamedTuple

from explorer.models.objects.level_model import LevelModel
from explorer.models.objects.state import ModelAction, ModelState, Outcome
from explorer.planning.state_space import SearchNode
from game.types import INTERACT, RESET


class ModelStep(NamedTuple):
    """``action`` in ``state`` is expected to have ``outcome``."""

    state: ModelState
    action: ModelAction
    outcome: Outcome

    def predict_outcome(self, model: LevelModel, state: ModelState) -> Outcome:
        """Return the outcome of this step's action in ``state`` under the current rules."""
        return (
            self.outcome if self.action.id == RESET else model.predictor.predict(state, self.action)
        )


class ModelPlan:
    """The path to ``node``, followed by ``final_actions`` that are expected to change nothing."""

    is_goal_directed = False
    value = 1.0
    """The expected value per action, as in ``Proposal``."""

    def __init__(self, node: SearchNode, final_actions: list[ModelAction], reason: str) -> None:
        end = node.outcome.state
        self.steps = deque(ModelStep(n.state, n.action, n.outcome) for n in node.get_path())
        """The steps that have not been played yet."""
        self.steps.extend(ModelStep(end, action, Outcome(end)) for action in final_actions)
        self.reason = reason
        self.key = tuple((step.action, step.outcome.state.objects) for step in self.steps)
        """Equal for plans that have the same actions and move the objects alike."""
        self.outcome_before_submit: Outcome | None = None
        """If the last step was the interact key: the observed outcome that preceded it."""
        self._rule_version: int | None = None

    def pop_step(self, model: LevelModel) -> ModelStep:
        """Remove and return the next step, which is about to be played."""
        self._rule_version, step = model.statistics.rule_version, self.steps.popleft()
        if not self.steps and step.action.id == INTERACT:
            self.outcome_before_submit = model.episode.last_outcome
        return step

    def is_executable(self, model: LevelModel, state: ModelState) -> bool:
        """Return whether steps remain and, from ``state``, still move the objects as planned.

        The outcome of the last step may differ, since observing it is the point of an experiment.
        """
        if not self.steps:
            return False
        planned = self.steps[0].state
        if planned == state and self._rule_version == model.statistics.rule_version:
            return True
        if planned.objects != state.objects or not state.objects:
            return False
        for step in self.steps:
            outcome = step.predict_outcome(model, state)
            state = outcome.state
            if (
                state.objects != step.outcome.state.objects
                or outcome.termination != step.outcome.termination
            ):
                return step is self.steps[-1]
        return True
