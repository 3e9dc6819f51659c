"""Proposes and measures goals on frames alone, so that there are goals without any model."""

from collections.abc import Iterator, Sequence
from math import inf, log2

import numpy as np
from numpy.typing import NDArray

from explorer.goals.belief import GoalBelief
from explorer.goals.config import FrameGoalConfig
from explorer.goals.frames.scene import FrameScene, FrameTargets
from explorer.goals.kinds.catalogue import FRAME_DISTANCES
from explorer.goals.kinds.region_equality import REGION_MATCH
from explorer.goals.relation import Kind, Relation, Relations
from explorer.goals.source import Evidence, Hypothesis, Win
from explorer.transitions import Transition
from frame_processor.percept import Percept
from frame_processor.regions import RegionPair
from frame_processor.segmentation import COLOUR_COUNT, Ints, Mask
from game.types import INTERACT

_RELATIONS = [relation for relations, _ in FRAME_DISTANCES for relation in relations]
_INDICES = {relation: index for index, relation in enumerate(_RELATIONS)}
_POSITIONS = {
    relation: (group, offset)
    for group, (relations, _) in enumerate(FRAME_DISTANCES)
    for offset, relation in enumerate(relations)
}
"""The entry of ``FRAME_DISTANCES`` that measures each relation, and its index in that entry."""
_SAME_COLOUR = {
    kind: np.array([_INDICES[Relation(kind, (colour,), colour)] for colour in range(COLOUR_COUNT)])
    for kind in (Kind.COVERS_ALL, Kind.SAME_COLUMN, Kind.SAME_ROW)
}


def _select_kinds(*kinds: Kind) -> Ints:
    return np.flatnonzero([relation.kind in kinds for relation in _RELATIONS])


class FrameGoalSource:
    """Lasts for a game. It judges goals on an evenly spaced sample of the level's states."""

    def __init__(self, config: FrameGoalConfig) -> None:
        self._config, self.reliability = config, config.reliability
        self.version = 0

    def start_level(self, initial: Percept, region_pairs: list[RegionPair]) -> None:
        self._region_pairs = region_pairs
        self._samples: dict[int, Percept] = {}
        self._stride, self._skipped_count = 1, 0
        self.revise_perception(initial)

    def revise_perception(self, initial: Percept) -> None:
        """Perceive the samples again under the mask of ``initial``."""
        self.version += 1
        self._targets = FrameTargets(self._config, initial, self._region_pairs)
        samples = (initial.replace_frame(sample.frame) for sample in self._samples.values())
        self._samples = {sample.state_key: sample for sample in (initial, *samples)}
        self._distances: dict[tuple[int, int], NDArray[np.float32]] = {}
        self._unchecked = {initial.state_key: False}
        """The samples that ``find_satisfied`` has not seen, and whether each was submitted."""
        self._hypotheses: list[Hypothesis] | None = None

    def observe_transition(self, transition: Transition) -> None:
        """Sample the state after ``transition``."""
        key, is_submitted = transition.after.state_key, transition.action.id == INTERACT
        if key not in self._samples:
            self._skipped_count += 1
            if self._skipped_count < self._stride:
                return
            if len(self._samples) >= self._config.sample_size:
                self._samples, self._stride = dict([*self._samples.items()][::2]), 2 * self._stride
            self._samples[key] = self._targets.initial.replace_frame(transition.after.frame)
            self._skipped_count, self._hypotheses, self._unchecked[key] = 0, None, False
        if is_submitted:
            self._unchecked[key] = True

    def propose_goals(self, belief: GoalBelief) -> Sequence[Hypothesis]:
        if self._hypotheses is None:
            weights: dict[tuple[Relations, Relations | None], float] = {}
            for indices, weight, general in self._list_priors(belief):
                relations = tuple(_RELATIONS[index] for index in indices)
                weights.setdefault((relations, general), weight)
            self._hypotheses = [Hypothesis(-log2(w), *goal) for goal, w in weights.items() if w]
        return self._hypotheses

    def compute_distance(self, relations: Relations, state: Percept) -> float:
        if state.frame.shape != self._targets.initial.frame.shape:
            return inf
        scene, positions = FrameScene(self._targets, state), map(_POSITIONS.__getitem__, relations)
        return sum([self._evaluate_group(state, scene, group).item(i) for group, i in positions])

    def find_satisfied(self, goals: Sequence[Relations], needs_submit: bool) -> list[Relations]:
        unchecked, self._unchecked = self._unchecked, {}
        rows = [
            self._evaluate_state(self._samples[key])
            for key, is_submitted in unchecked.items()
            if key in self._samples and (is_submitted or not needs_submit)
        ]
        holds = np.reshape(rows, (-1, len(_RELATIONS))) == 0
        return [goal for goal in goals if holds[:, [_INDICES[r] for r in goal]].all(axis=1).any()]

    def evaluate_win(self, win: Win, belief: GoalBelief) -> Evidence:
        """Grade each relation by how far below the samples its distance was at the win.

        The solved frame may be faded, so the frame before it counts too.
        """
        config, samples, transition = self._config, self._evaluate_samples(), win.transition
        final = np.minimum(*map(self._evaluate_state, (transition.before, transition.after)))
        is_minimal = (final <= samples.min(axis=0)) & (final < samples[0])
        values = is_minimal * (samples > final).mean(axis=0) ** 2
        distances, regions = _select_kinds(*_SAME_COLOUR), _select_kinds(Kind.REGIONS_EQUAL)
        values[distances] /= 1 + (final[distances] / config.distance_scale) ** 2
        values[regions] *= final[regions] < config.max_region_mismatch
        counts = _select_kinds(Kind.NONE_LEFT, Kind.ONLY)
        values[counts] *= np.where(final[counts] == 0, 1, config.trend_discount)
        has_varied = (samples != final).any(axis=0)
        evidence: dict[Relations, float] = {
            (_RELATIONS[index],): float(values[index])
            for index in np.setdiff1d(np.flatnonzero(has_varied), regions)
        }
        # The next level has other region pairs, and may use other colours.
        generals = [(Relation(kind), indices) for kind, indices in _SAME_COLOUR.items()]
        for general, indices in (*generals, (REGION_MATCH, regions)):
            if has_varied[indices].any():
                evidence[general,] = float(values[indices].max())
        return evidence

    def find_mismatched_pixels(self, relation: Relation, state: Percept) -> Ints:
        """Return the flat indices at which ``state`` violates a ``REGIONS_EQUAL`` relation."""
        pair = self._region_pairs[_INDICES[relation] - int(_select_kinds(relation.kind)[0])]
        mismatch = pair.compute_mismatch(state.frame)
        return np.concatenate([pair.first_indices[mismatch], pair.second_indices[mismatch]])

    def _list_priors(
        self, belief: GoalBelief
    ) -> Iterator[tuple[list[int], float, Relations | None]]:
        """Yield the relation indices of each informative goal, its prior and its general form."""
        config, is_informative = self._config, self._find_informative()
        for kind, indices in _SAME_COLOUR.items():
            members = [
                index
                for index in indices[is_informative[indices]].tolist()
                if not belief.is_contradicted(self, (_RELATIONS[index],))
            ]
            is_distance = kind is Kind.COVERS_ALL
            weight = config.same_colour_weight if is_distance else config.alignment_weight
            weight *= min(len(members), config.max_colours)
            is_informative[members] = False
            yield members, weight * (1.5 if len(members) == 1 else 1), (Relation(kind),)
            if len(members) > 1:
                yield from (([index], weight / 2 / len(members), None) for index in members)
        for kind, weight in (
            (Kind.REGIONS_EQUAL, config.region_weight),
            (Kind.ALL_ON, config.shape_weight),
            (Kind.NONE_LEFT, config.pixel_count_weight),
            (Kind.ONLY, config.growth_weight),
            (Kind.COVERS_ALL, config.distance_weight),
            (Kind.SINGLE, config.segment_count_weight),
        ):
            members = [index for index in _select_kinds(kind).tolist() if is_informative[index]]
            general = (REGION_MATCH,) if kind is Kind.REGIONS_EQUAL else None
            yield from (([index], weight / len(members), general) for index in members)

    def _find_informative(self) -> Mask:
        """Return which relations were false at the start, and have had three distances."""
        samples = self._evaluate_samples()
        change_counts = np.count_nonzero(np.diff(np.sort(samples, axis=0), axis=0), axis=0)
        return np.asarray((change_counts >= 2) & (samples[0] != 0))

    def _evaluate_samples(self) -> NDArray[np.float32]:
        """Return the distances as ``[sample, relation]``. Sample 0 is the first frame."""
        return np.array([self._evaluate_state(sample) for sample in self._samples.values()])

    def _evaluate_state(self, state: Percept) -> NDArray[np.float32]:
        scene, groups = FrameScene(self._targets, state), range(len(FRAME_DISTANCES))
        return np.concatenate([self._evaluate_group(state, scene, group) for group in groups])

    def _evaluate_group(self, state: Percept, scene: FrameScene, group: int) -> NDArray[np.float32]:
        """Return the distances of one entry of ``FRAME_DISTANCES``. ``scene`` shows ``state``."""
        cache, key = self._distances, (state.state_key, group)
        if key not in cache:
            if len(cache) >= self._config.max_cached_states:
                cache.clear()
            cache[key] = FRAME_DISTANCES[group][1](scene).astype(np.float32)
        return cache[key]
