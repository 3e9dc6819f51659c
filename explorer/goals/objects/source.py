"""Proposes and measures goals over the classes of the object model."""

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from math import inf

from explorer.goals.belief import GoalBelief
from explorer.goals.candidate import GoalCandidate
from explorer.goals.config import ObjectGoalConfig
from explorer.goals.kinds.catalogue import propose_relations
from explorer.goals.objects.base import GoalState
from explorer.goals.objects.conjunction import Conjunction, bind_relations
from explorer.goals.objects.context import GoalContext
from explorer.goals.relation import TRAIL, Kind, Relation, Relations
from explorer.goals.source import Evidence, Hypothesis, Win
from explorer.models.objects.level_model import LevelModel
from explorer.models.objects.state import DIRECTIONS, ModelState, Outcome, StepAttempt
from frame_processor.percept import Percept
from frame_processor.tracking import get_occupied_pixels


class ObjectGoalSource:
    """Lasts for a game. ``follow_win`` brings ``model`` to a win, and returns its outcomes."""

    model: LevelModel

    def __init__(
        self, config: ObjectGoalConfig, follow_win: Callable[[Win], list[Outcome]]
    ) -> None:
        self._config, self._follow_win = config, follow_win
        self._static_config = replace(
            config, distance=replace(config.distance, max_distance_maps=0)
        )

    def start_level(self, model: LevelModel) -> None:
        self.model, self._replay_count = model, model.replay_count
        self._hypotheses: list[Hypothesis] = []
        self._proposal_key: Hashable = None
        self._bound_goals: dict[Relations, Conjunction | None] = {}
        self._perceived_goal: tuple[Hashable, Conjunction | None] = (None, None)
        self._unchecked: deque[tuple[GoalState, bool]] = deque(maxlen=self._config.max_unchecked)
        self._last_state: GoalState | None = None
        self._ranks: dict[Relations, int] = {}
        """The prior of each relation proposed in this level. The objects found may change."""

    @property
    def reliability(self) -> float:
        return self.model.statistics.accuracy

    @property
    def version(self) -> object:
        return self.model, self.model.replay_count

    def record_step(self, is_submit: bool) -> None:
        """Keep the model's last outcome for ``find_satisfied``, and the one that it submitted."""
        episode = self.model.episode
        if self._replay_count != self.model.replay_count:
            self._replay_count, self._last_state = self.model.replay_count, None
            self._unchecked.clear()
        state = GoalState(episode.last_outcome, episode.visited) if episode.last_outcome else None
        states = (self._last_state if is_submit else None, state)
        self._unchecked.extend((each, is_submit) for each in states if each)
        self._last_state = state

    def get_rank(self, candidate: GoalCandidate) -> float:
        """Return 0 for the full confirmed goal and the likeliest others, and more for the rest."""
        return candidate.prior_cost - self._config.base_cost

    def list_confirmed(self, belief: GoalBelief) -> list[Relation]:
        return [relations[0] for relations in belief.list_confirmed(self)]

    def propose_goals(self, belief: GoalBelief) -> Sequence[Hypothesis]:
        model = self.model
        state = model.episode.state or model.dynamics.initial_state
        key = (model.statistics.rule_version, state.background)
        if key != self._proposal_key:
            self._proposal_key, self._bound_goals = key, {}
            self._context = GoalContext(self._config, model.dynamics, state)
            hypotheses: dict[Relations, Hypothesis] = {}
            confirmed = self.list_confirmed(belief)
            for rank, relations in self._list_goals(confirmed):
                general = relations[:1] if relations[0] in confirmed else None
                hypothesis = Hypothesis(self._config.base_cost + rank, relations, general)
                hypotheses.setdefault(relations, hypothesis)
            self._hypotheses = list(hypotheses.values())
        return self._hypotheses

    def compute_distance(self, relations: Relations, state: Percept) -> float:
        model, step = self.model, self.model.dynamics.features.step_size
        image, parsed = model.view.convert_frame(state.frame), model.episode.state
        if not parsed or image != model.episode.image:
            parsed = model.estimator.detect_state(image)
        layout = [item and (item.sprite, item.x % step, item.y % step) for item in parsed.objects]
        key = (relations, model.statistics.rule_version, *layout)
        if key != self._perceived_goal[0]:
            start = ModelState(model.dynamics.initial_state.background, parsed.objects)
            context = GoalContext(self._static_config, model.dynamics, start)
            self._perceived_goal = key, bind_relations(context, relations)
        if not (goal := self._perceived_goal[1]):
            return inf
        visited = model.episode.visited | get_occupied_pixels(parsed.objects)
        outcome = Outcome(parsed, attempts=tuple(self._list_arrivals(parsed)))
        return float(goal.compute_distance(GoalState(outcome, visited)))

    def find_satisfied(self, goals: Sequence[Relations], needs_submit: bool) -> list[Relations]:
        is_current = self._replay_count == self.model.replay_count
        states = [
            state
            for state, is_submit in self._unchecked
            if is_current and (is_submit or not needs_submit)
        ]
        self._unchecked.clear()
        satisfied = []
        for relations in goals if states else ():
            if relations not in self._bound_goals:
                self._bound_goals[relations] = bind_relations(self._context, relations)
            if (goal := self._bound_goals[relations]) and any(map(goal.is_satisfied, states)):
                satisfied.append(relations)
        return satisfied

    def evaluate_win(self, win: Win, belief: GoalBelief) -> Evidence:
        """Test the relations that were false at the start on the outcomes of the winning action."""
        outcomes = self._follow_win(win)
        if not outcomes:
            return {}
        dynamics, visited = self.model.dynamics, self.model.episode.visited
        context = GoalContext(self._config, dynamics, dynamics.initial_state)
        start = GoalState(Outcome(dynamics.initial_state))
        ends = [
            GoalState(end, visited | get_occupied_pixels(end.state.objects)) for end in outcomes
        ]
        proposed = [(relation,) for relation in propose_relations(context, is_won=True)]
        return {
            relations: any(map(goal.is_satisfied, ends))
            for relations in dict.fromkeys([*belief.get_support(self), *proposed])
            if (goal := bind_relations(context, relations)) and not goal.is_satisfied(start)
        }

    def _list_goals(self, confirmed: list[Relation]) -> Iterator[tuple[int, Relations]]:
        """Yield (rank, goal): the ``confirmed`` relations together and singly, then the others."""
        context = self._context
        if conjunction := self._select_applicable(confirmed):
            yield 0, conjunction
        for rank, relation in enumerate(confirmed, self._config.partial_goal_rank):
            yield rank, (relation,)
        self._ranks.update({(r,): rank for r, rank in propose_relations(context).items()})
        yield from ((rank, goal) for goal, rank in self._ranks.items())

    def _select_applicable(self, confirmed: list[Relation]) -> Relations:
        """Return the ``confirmed`` relations that apply, keeping the most specific per target."""
        has_cover_goal = any(r.kind is Kind.COVERS_ALL and r.subject != TRAIL for r in confirmed)
        selected: dict[Hashable, Relation] = {}
        for relation in sorted(confirmed, key=lambda r: (r.kind is not Kind.ALL_ON, not r.subject)):
            is_implied = relation.subject == TRAIL and has_cover_goal
            if not is_implied and bind_relations(self._context, [relation]):
                selected.setdefault((relation.target, relation.kind is Kind.COVERS_ALL), relation)
        return tuple(selected.values())

    def _list_arrivals(self, state: ModelState) -> Iterator[StepAttempt]:
        """Yield, per object, a step onto what it stands on: a single frame shows no steps."""
        features = self.model.dynamics.features
        for index, item in enumerate(state.objects):
            if item:
                contact = features.get_contact(state.background, item, DIRECTIONS[0])
                under = features.get_surroundings(state.background, item).under
                yield StepAttempt(index, replace(contact, entered=under, moved=item))
