"""The agent's one belief about what wins the levels of a game."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from operator import attrgetter

from explorer.goals.candidate import GoalCandidate
from explorer.goals.config import BeliefConfig
from explorer.goals.relation import Relations
from explorer.goals.source import Evidence, GoalSource, Hypothesis, Win
from explorer.transitions import Transition, TransitionKind
from frame_processor.percept import Percept
from frame_processor.regions import RegionPair
from game.types import INTERACT


@dataclass(slots=True)
class _GameRecord:
    """What the wins of a game have shown about the goals of one source."""

    support: dict[Relations, float] = field(default_factory=dict)
    contradicted: set[Relations] = field(default_factory=set)
    win_count: int = 0


@dataclass(slots=True)
class _LevelRecord:
    """The candidates of one source in one level."""

    hypotheses: Sequence[Hypothesis] = ()
    proposed: list[GoalCandidate] = field(default_factory=list)
    known: dict[Relations, GoalCandidate] = field(default_factory=dict)
    suspended_at: int | None = None


class GoalBelief:
    """Holds the support, refutation, rank and backoff of the goals of every ``GoalSource``.

    Support lasts for a game, and candidates for a level. Times are action counts in the level.
    """

    def __init__(self, config: BeliefConfig) -> None:
        self._config = config
        self.submit_count = 1
        """How often to press the interact key once a goal holds. Before any win, it is tried."""
        self.needs_submit = False
        """Whether the last win was a press of that key that did not change the state."""
        self._records: dict[GoalSource, _GameRecord] = defaultdict(_GameRecord)
        self._wins: deque[Win] = deque(maxlen=config.max_missed_wins)
        self._win_count = 0
        self.start_level()

    def start_level(self) -> None:
        """Discard the candidates. Each source must be added again."""
        self._set_action_count(-1)
        self._levels: dict[GoalSource, _LevelRecord] = {}
        self._ranking_key: object = None
        self._ranking: list[GoalCandidate] = []
        self._recent: deque[Transition] = deque(maxlen=self._config.max_missed_transitions)

    def add_source(self, source: GoalSource) -> None:
        """Use ``source`` in this level. It first learns from the latest wins that it missed."""
        record = self._records[source]
        missed_count, record.win_count = self._win_count - record.win_count, self._win_count
        for win in list(self._wins)[max(0, len(self._wins) - missed_count) :]:
            self._add_evidence(record, source.evaluate_win(win, self))
        self._levels[source] = _LevelRecord()

    def suspend_source(self, source: GoalSource) -> None:
        """Note that the model of ``source`` stops observing, so that a win has to catch it up."""
        if (level := self._levels.get(source)) and level.suspended_at is None:
            level.suspended_at = self._action_count

    def observe_transition(self, transition: Transition) -> None:
        """Count ``transition``. A level's first one is the arrival at its first frame."""
        self._set_action_count(self._action_count + 1)
        self._recent.append(transition)

    def record_win(
        self, level_index: int, initial: Percept, pairs: list[RegionPair], transition: Transition
    ) -> None:
        """Update the support of all goals from the winning ``transition``, whoever played it."""
        is_submit = transition.action.id == INTERACT
        is_held = bool(self._recent) and self._recent[-1].action.id == INTERACT
        self.submit_count = is_submit * (self._config.held_submit_count if is_held else 1)
        self.needs_submit = is_submit and transition.after.has_same_state(transition.before)
        win = Win(level_index, initial, pairs, transition, self._list_transitions_after(-1))
        self._wins.append(win)
        self._win_count += 1
        for source, level in self._levels.items():
            time, record = level.suspended_at, self._records[source]
            missed = [] if time is None else self._list_transitions_after(time)
            own_win = win._replace(missed_transitions=missed, is_started=True)
            self._add_evidence(record, source.evaluate_win(own_win, self))
            record.win_count = self._win_count

    def revise_evidence(self, source: GoalSource, wins: Iterable[Evidence]) -> None:
        """Replace the evidence of all ``wins``, after ``source`` has revised its classes."""
        record = self._records[source]
        record.support.clear()
        record.contradicted.clear()
        for evidence in wins:
            self._add_evidence(record, evidence)

    def get_support(self, source: GoalSource) -> Evidence:
        """Return the support of each goal of ``source`` that has any."""
        return self._records[source].support

    def is_contradicted(self, source: GoalSource, relations: Relations) -> bool:
        """Return whether ``relations`` did not hold at the last win to which they applied."""
        return relations in self._records[source].contradicted

    def list_confirmed(self, source: GoalSource) -> list[Relations]:
        """Return the goals of ``source`` with nearly the highest support, if that is enough."""
        config, support = self._config, self._records[source].support
        highest = max(support.values(), default=0.0)
        threshold = max(config.min_support, config.min_support_ratio * highest)
        return [relations for relations, value in support.items() if value >= threshold]

    def update_candidates(self, source: GoalSource | None = None) -> None:
        """Renew the candidates of ``source``, or of all, and refute those that have held."""
        for each in self._levels if source is None else (source,):
            self._adopt_proposals(each)
            candidates = {c.relations: c for c in self._levels[each].proposed if self.is_open(c)}
            for relations in each.find_satisfied(list(candidates), self.needs_submit):
                self._record_refutation(candidates[relations])
            self._adopt_proposals(each)

    def clear_candidates(self, source: GoalSource) -> None:
        """Forget this level's attempts on the goals of ``source``, whose model has changed."""
        self._levels[source] = _LevelRecord()

    def rank_candidates(
        self, source: GoalSource | None = None, max_count: int | None = None
    ) -> list[GoalCandidate]:
        """Return the open candidates of ``source``, or of all, by confidence and then by cost."""
        key = [(each.reliability, level.proposed) for each, level in self._levels.items()]
        if key != self._ranking_key:
            proposed = [candidate for _, candidates in key for candidate in candidates]
            proposed.sort(key=attrgetter("cost"))
            if any(map(attrgetter("is_confirmed"), proposed)):
                proposed.sort(key=attrgetter("confidence"), reverse=True)
            self._ranking_key, self._ranking = key, proposed
        ranking = [c for c in self._ranking if c.source is source] if source else self._ranking
        return list(islice(filter(self.is_open, ranking), max_count))

    def compute_weights(self, candidates: Sequence[GoalCandidate]) -> list[float]:
        """Return the odds with which to sample each of ``candidates``, the best most often."""
        config = self._config
        likelihoods = [min(c.support, 1) ** config.support_exponent for c in candidates]
        scores = [
            likelihood * c.support * 2 ** (-config.prior_exponent * c.prior_cost)
            for c, likelihood in zip(candidates, likelihoods, strict=True)
        ]
        totals: dict[GoalSource, float] = defaultdict(float)
        strengths: dict[GoalSource, float] = defaultdict(float)
        for candidate, score, likelihood in zip(candidates, scores, likelihoods, strict=True):
            totals[candidate.source] += score
            strengths[candidate.source] += likelihood
        weights = []
        for c, score in zip(candidates, scores, strict=True):
            share = score and score / totals[c.source] * min(1, strengths[c.source])
            weight = 2**-c.prior_cost + config.supported_weight * share
            weight *= c.source.reliability**config.reliability_exponent
            weights.append(weight * 2 ** (c.prior_cost - c.cost))
        return weights

    def is_open(self, candidate: GoalCandidate) -> bool:
        """Return whether ``candidate`` is not suspended, and is confirmed or has actions left."""
        return candidate.suspended_until <= self._time and (
            candidate.is_confirmed or candidate.action_count < self._action_allowance
        )

    def record_actions(self, candidate: GoalCandidate, action_count: int = 1) -> None:
        """Charge ``candidate`` with ``action_count`` actions that were played to reach it."""
        candidate.action_count += action_count

    def record_attempt(
        self,
        candidate: GoalCandidate,
        distance: float,
        plan_key: Hashable = None,
        is_completed: bool = False,
    ) -> None:
        """Record that an attempt on ``candidate`` ended at ``distance``, without a win.

        The distance 0 refutes it, and one that is no new minimum suspends it with exponential
        backoff. That grows faster for a ``plan_key`` that failed before, and for a plan that
        ``is_completed`` as predicted, since the model learned nothing from it.
        """
        config = self._config
        if not distance:
            self._record_refutation(candidate)
        elif distance < candidate.best_distance:
            candidate.best_distance = distance
        else:
            candidate.penalty += 1 + config.repetition_penalty * (
                candidate.plan_failures[plan_key] + is_completed
            )
            candidate.plan_failures[plan_key] += plan_key is not None
            exponent = candidate.penalty / config.penalty_per_doubling - config.free_doublings
            self._suspend_candidate(candidate, int(2 ** min(config.max_doublings, exponent)))

    def record_search_failure(self, candidate: GoalCandidate) -> None:
        """Record that a search for ``candidate`` used up its budget and found no plan."""
        candidate.search_failure_count += 1
        self._update_cost(candidate)

    def _set_action_count(self, action_count: int) -> None:
        config, self._action_count, self._time = self._config, action_count, max(0, action_count)
        self._action_allowance = config.unconfirmed_actions + config.unconfirmed_share * self._time

    def _record_refutation(self, candidate: GoalCandidate) -> None:
        """Suspend a goal that held without a win. It may yet win once something else is done."""
        config = self._config
        if candidate.suspended_until <= self._action_count:
            is_best = candidate.is_confirmed and not any(
                other.is_confirmed and other.prior_cost < candidate.prior_cost
                for other in self._levels.get(candidate.source, _LevelRecord()).proposed
            )
            duration = config.confirmed_suspension if is_best else config.candidate_suspension
            candidate.refutation_count += 1
            self._suspend_candidate(candidate, duration * 2**candidate.refutation_count)

    def _suspend_candidate(self, candidate: GoalCandidate, duration: int) -> None:
        candidate.suspended_until = max(candidate.suspended_until, self._action_count + duration)
        self._update_cost(candidate)

    def _update_cost(self, candidate: GoalCandidate) -> None:
        config, self._ranking_key = self._config, None
        candidate.cost = candidate.prior_cost + candidate.penalty / config.penalty_per_bit
        if not candidate.is_confirmed:
            candidate.cost += config.refutation_cost * candidate.refutation_count
            candidate.cost += min(candidate.search_failure_count, config.max_search_failure_cost)

    def _adopt_proposals(self, source: GoalSource) -> None:
        level, hypotheses = self._levels[source], source.propose_goals(self)
        if hypotheses is level.hypotheses:
            return
        support, confirmed = self.get_support(source), set(self.list_confirmed(source))
        level.hypotheses, level.proposed = hypotheses, []
        for cost, relations, supported_by in hypotheses:
            if not (candidate := level.known.get(relations)):
                candidate = level.known[relations] = GoalCandidate(source, relations)
            candidate.prior_cost = cost
            candidate.support = support.get(supported_by or relations, 0.0)
            candidate.is_confirmed = (supported_by or relations) in confirmed
            self._update_cost(candidate)
            level.proposed.append(candidate)

    def _add_evidence(self, record: _GameRecord, evidence: Evidence) -> None:
        for relations, value in evidence.items():
            if value:
                record.support[relations] = record.support.get(relations, 0.0) + value
                record.contradicted.discard(relations)
            else:
                record.contradicted.add(relations)
                if support := record.support.get(relations):
                    discounted = support * self._config.contradiction_discount
                    record.support[relations] = max(discounted, support - 1)

    def _list_transitions_after(self, time: int) -> list[Transition]:
        """Return the transitions after action ``time``; the first is a GAP if some are lost."""
        transitions, count = list(self._recent), self._action_count - time
        if count > len(transitions):
            transitions[0] = replace(transitions[0], kind=TransitionKind.GAP)
        return transitions[max(0, len(transitions) - count) :]
