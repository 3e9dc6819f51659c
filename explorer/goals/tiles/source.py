"""Proposes and measures goals over the classes of the tile model."""

from collections.abc import Sequence
from math import inf

import numpy as np

from explorer.goals.belief import GoalBelief
from explorer.goals.kinds.catalogue import count_violations
from explorer.goals.relation import Relations
from explorer.goals.source import Evidence, Hypothesis, Win
from explorer.goals.tiles.distance import TileGoalDistance
from explorer.goals.tiles.inference import infer_goals, is_counterexample
from explorer.goals.tiles.scene import TileScene
from explorer.models.tiles.layers import ComplexityError
from explorer.models.tiles.model import TileModel
from explorer.models.tiles.state import KEYS, Flags, StateBatch
from frame_processor.percept import Percept


class TileGoalSource:
    """Lasts for a game. It proposes only conjunctions that fit every state of ``model``."""

    def __init__(self, model: TileModel) -> None:
        self._model = model
        self.novelties: Sequence[Hypothesis] = ()
        """The relations that cannot be the goal, but have never come true."""
        self.compute_cost = 0
        """The cost of inference and evaluation so far."""
        self._hypotheses: Sequence[Hypothesis] = ()
        self._signature: object = None
        self._checked_count = 0
        self._distances: dict[tuple[object, ...], TileGoalDistance] = {}

    @property
    def reliability(self) -> float:
        return self._model.accuracy

    @property
    def version(self) -> object:
        model = self._model
        if not model.is_usable:
            return None
        perception, tables = model.perception, model.rule_set.tables
        return perception, perception.version, tables.avatar_family, tables.is_obstacle.tobytes()

    def propose_goals(self, belief: GoalBelief) -> Sequence[Hypothesis]:
        """Infer goals again if one has held, or if their classes were revised."""
        model = self._model
        if not model.is_usable or not model.rule_set.tables.order:
            return ()
        tile_count = len(model.perception.parser.knowledge.background_tokens)
        signature = self.version, tile_count, len(model.level.states).bit_length()
        if signature != self._signature:
            self._signature, self._checked_count = signature, len(model.level.states)
            self._hypotheses, win_count, self.novelties, compute_cost = infer_goals(
                model.perception.levels,
                model.rule_set.tables,
                model.config.goals,
                belief.needs_submit,
            )
            evidence = {hypothesis.relations: 1.0 for hypothesis in self._hypotheses}
            belief.revise_evidence(self, [evidence] * win_count)
            self.compute_cost += compute_cost
        return self._hypotheses

    def compute_distance(self, relations: Relations, state: Percept) -> float:
        model = self._model
        if not model.is_usable:
            return inf
        level, parser = model.level, model.perception.parser
        try:
            parsed = level.find_state(level.encode_frame(state.frame), parser)
        except ComplexityError:  # the frame has more classes of tile than the model allows
            return inf
        return float(self.bind_goal(relations)(StateBatch.from_states([parsed]))[0])

    def find_satisfied(self, goals: Sequence[Relations], needs_submit: bool) -> list[Relations]:
        if not self._model.is_usable or not self._model.rule_set.tables.order:
            return []
        level = self._model.level
        start, self._checked_count = self._checked_count, len(level.states)
        new = zip(level.steps[start:], level.states[start:], strict=True)
        if not (states := [state for step, state in new if is_counterexample(step, needs_submit)]):
            return []
        targets = [*goals, *(novelty.relations for novelty in self.novelties)]
        has_held = self.evaluate_goals(targets, StateBatch.from_states(states)).any(axis=1)
        if has_held.any():
            self._signature = None
        return [goal for goal, is_true in zip(goals, has_held, strict=False) if is_true]

    def evaluate_win(self, win: Win, belief: GoalBelief) -> Evidence:
        """Add ``win`` to the model's history. The next inference reports the evidence of all."""
        missed = win.missed_transitions
        if win.is_started or win.transition.action.id in KEYS:
            if not win.is_started:
                self._model.start_level(win.initial)
                missed = missed[1:] if missed[0].after.has_same_state(win.initial) else missed
            self._model.update_all([*missed, win.transition])
        return {}

    def bind_goal(self, relations: Relations) -> TileGoalDistance:
        """Return the distance to ``relations`` on the states of the current level."""
        model, key = self._model, (relations, self.version, self._model.version)
        if key not in self._distances:
            initial = StateBatch.from_states(model.level.states[:1])
            tables, config = model.rule_set.tables, model.config.goals
            self._distances = {key: TileGoalDistance(relations, initial, tables, config)}
        return self._distances[key]

    def evaluate_goals(self, goals: Sequence[Relations], states: StateBatch) -> Flags:
        """Return whether each of ``goals`` holds in each of ``states``, as ``[goal, state]``."""
        scene = TileScene(states, self._model.rule_set.tables.families)
        relations = {relation for goal in goals for relation in goal}
        holds = {relation: count_violations(scene, relation) == 0 for relation in relations}
        self.compute_cost += len(relations) * (25 + states.state_count // 25)
        rows = [np.logical_and.reduce([holds[relation] for relation in goal]) for goal in goals]
        return np.array(rows, dtype=bool).reshape(len(goals), states.state_count)
