"""Extend ``HeuristicAgent`` with a policy, a transition model and a goal of your own.

Run it with ``main.py --agent examples/custom_components.py:ExtendedAgent``.
"""

from collections.abc import Hashable

import numpy as np

from arc_explorer import (
    CLICK,
    Action,
    Budget,
    Frame,
    HeuristicAgent,
    Level,
    Percept,
    PlanStep,
    Policy,
    Prediction,
    Proposal,
    Transition,
    TransitionKind,
)


class KeySweepPolicy(Policy):
    """Presses each key once at the start of the game, and then leaves the choice to others."""

    name = "key sweep"

    def propose_plan(self, level: Level, budget: Budget) -> Proposal | None:
        keys = [key for key in level.available_actions if key < CLICK]
        if level.index or level.action_count or not keys:
            return None
        return Proposal([PlanStep(Action(key)) for key in keys])


class LookupModel:
    """Predicts the outcome that a state and an action had last time, and nothing otherwise."""

    name = "lookup"

    def __init__(self) -> None:
        self.accuracy = 0.5
        self._outcomes: dict[Hashable, Prediction] = {}

    def start_level(self, initial: Percept) -> None:
        self._outcomes.clear()

    def update(self, transition: Transition) -> None:
        if transition.kind in (TransitionKind.STEP, TransitionKind.DEATH):
            before, after = transition.before, transition.after
            known = self.predict(before, transition.action)
            is_correct = known and after.has_same_state(after.replace_frame(known.frame))
            self.accuracy += 0.05 * (bool(is_correct) - self.accuracy)
            is_death = transition.kind is TransitionKind.DEATH
            self._outcomes[before.state_key, transition.action] = Prediction(after.frame, is_death)

    def predict(self, state: Percept, action: Action) -> Prediction | None:
        return self._outcomes.get((state.state_key, action))


def count_extra_colours(frame: Frame) -> float:
    """Return a goal distance that is 0 once at most three colours are left."""
    return max(0, np.count_nonzero(np.bincount(frame.ravel())) - 3)


class ExtendedAgent(HeuristicAgent):
    def __init__(self, seed: int = 0) -> None:
        super().__init__(
            seed, policies=[KeySweepPolicy()], models=[LookupModel()], goals=[count_extra_colours]
        )
