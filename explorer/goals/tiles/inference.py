"""Infers goals: short conjunctions of relations that hold in every win and in no other state."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from explorer.goals.kinds.catalogue import count_violations
from explorer.goals.relation import Kind, Relation, TokenClass
from explorer.goals.source import Hypothesis
from explorer.goals.tiles.scene import OBJECT, SPRITE, TILE, TileScene, get_token_class
from explorer.models.tiles.config import GoalInferenceConfig
from explorer.models.tiles.features import ClassTables
from explorer.models.tiles.history import LevelHistory, Step
from explorer.models.tiles.state import KEYS, MAX_CLASSES, Flags, Indices, StateBatch
from game.types import INTERACT


class InferredGoals(NamedTuple):
    """The result of goal inference. Lists are ordered by cost."""

    hypotheses: list[Hypothesis]
    win_count: int
    """How many wins the hypotheses explain."""
    novelties: list[Hypothesis]
    """The other relations that have never come true."""
    compute_cost: int
    """The cost of the inference, in units of about a microsecond."""


def infer_goals(
    levels: Sequence[LevelHistory],
    tables: ClassTables,
    config: GoalInferenceConfig,
    needs_submit: bool = False,
) -> InferredGoals:
    """Return the cheapest hypotheses that fit ``levels``.

    Earlier levels are ignored, oldest first, while no hypothesis fits them all.
    """
    states, level_indices, is_win = _collect_states(levels, needs_submit)
    scene = TileScene(states, tables.families)
    costs = {
        relation: cost
        for index in np.unique(level_indices)
        for relation, cost in _list_relations(
            states.select_states(np.flatnonzero(level_indices == index)), tables, config
        )
    }
    violations = np.array([count_violations(scene, relation) for relation in costs])
    is_same_level = level_indices[1:] == level_indices[:-1]
    has_varied = ((violations[:, 1:] != violations[:, :-1]) & is_same_level).any(axis=1)
    is_count = np.array(
        [
            relation.subject is None and get_token_class(relation.target).layer != SPRITE
            for relation in costs
        ]
    )
    totals = np.array(list(costs.values())) + config.constant_cost * (is_count & ~has_varied)
    singles = [Hypothesis(cost, (r,)) for cost, r in zip(totals.tolist(), costs, strict=True)]
    order = np.argsort(totals, kind="stable")
    singles, fails = [singles[index] for index in order], violations[order] != 0
    has_come_true = (fails[:, :-1] & ~fails[:, 1:] & is_same_level).any(axis=1)
    is_novel = fails[:, level_indices == level_indices[-1]].all(axis=1) & ~has_come_true
    novel = [singles[i] for i in np.flatnonzero(is_novel)]
    compute_cost = 2000 + 10 * len(is_win) + len(costs) * (25 + len(scene.cells) // 200)
    for first in range(len(levels)):
        wins, others = ((is_win == flag) & (level_indices >= first) for flag in (True, False))
        kept = np.flatnonzero(~fails[:, wins].any(axis=1) & fails[:, others].any(axis=1))
        rows = np.packbits(fails[kept][:, others], axis=1, bitorder="little")
        exclusions = [int.from_bytes(row.tobytes(), "little") for row in rows]
        everything = (1 << int(others.sum())) - 1
        covers: set[tuple[int, ...]] = {
            (index,) for index, excluded in enumerate(exclusions) if excluded == everything
        }
        search = _list_covers(exclusions[: config.max_conjuncts], everything, (), config)
        covers.update(filter(None, islice(search, config.max_cover_steps)))
        found = [
            _join_relations([singles[kept[i]] for i in cover], config) for cover in sorted(covers)
        ]
        compute_cost += 500 + 30 * len(found) + 40 * min(len(exclusions), config.max_conjuncts)
        if found:
            novel = novel[: config.max_goals // 2 * bool(wins.any())]
            return InferredGoals(
                sorted(found, key=lambda hypothesis: hypothesis.cost)[: config.max_goals],
                int(wins.sum()),
                novel,
                compute_cost,
            )
    return InferredGoals([], 0, novel[: config.max_goals], compute_cost)


def is_counterexample(step: Step, needs_submit: bool) -> bool:
    """Return whether a goal that holds after ``step``, which did not win, should have won."""
    return not step.is_death and not (needs_submit and step.key not in (None, KEYS.index(INTERACT)))


def _collect_states(
    levels: Sequence[LevelHistory], needs_submit: bool
) -> tuple[StateBatch, Indices, Flags]:
    """Return each level's distinct states, their level indices and whether they won."""
    items = [
        item
        for index, level in enumerate(levels)
        for item in {
            state.to_bytes(): (state, index, step.is_win)
            for step, state in zip(level.steps, level.states, strict=True)
            if (step.key is not None if step.is_win else is_counterexample(step, needs_submit))
        }.values()
    ]
    states, level_indices, is_win = zip(*items, strict=True)
    return StateBatch.from_states(states), np.array(level_indices), np.array(is_win)


def _join_relations(parts: list[Hypothesis], config: GoalInferenceConfig) -> Hypothesis:
    relations = tuple(part.relations[0] for part in parts)
    repetitions = len(relations) - len(
        {(r.kind, get_token_class(r.target).layer) for r in relations}
    )
    cost = sum(part.cost for part in parts) - config.repetition_saving * repetitions
    return Hypothesis(cost, relations)


def _list_covers(
    exclusions: list[int], remaining: int, chosen: tuple[int, ...], config: GoalInferenceConfig
) -> Iterator[tuple[int, ...]]:
    """Yield minimal supersets of ``chosen`` whose ``exclusions``, bit sets, cover ``remaining``.

    An empty tuple is yielded per call, so that the caller can bound the effort.
    """
    yield ()
    newest, branches = 1 << remaining.bit_length() >> 1, []
    for index, excluded in enumerate(exclusions):
        if not (left := remaining & ~excluded):
            if _is_minimal([exclusions[i] for i in (*chosen, index)]):
                yield tuple(sorted((*chosen, index)))
        elif excluded & newest:
            branches.append((index, left))
    if len(chosen) + 1 < config.max_relations:
        if len(chosen) > 1:  # greedy from here on
            branches.sort(key=lambda branch: branch[1].bit_count())
        width = max(1, config.first_branching // config.branching_divisor ** len(chosen))
        for index, left in branches[:width]:
            if len(chosen) < 2 or 2 * left.bit_count() <= remaining.bit_count():
                yield from _list_covers(exclusions, left, (*chosen, index), config)


def _is_minimal(exclusions: list[int]) -> bool:
    for index, excluded in enumerate(exclusions):
        for other in exclusions[:index] + exclusions[index + 1 :]:
            excluded &= ~other
        if not excluded:
            return False
    return True


def _list_relations(
    states: StateBatch, tables: ClassTables, config: GoalInferenceConfig
) -> Iterator[tuple[Relation, float]]:
    """Yield the relations between the classes in one level's ``states``, with their priors."""
    costs, any_object = config.relations, TokenClass(OBJECT)
    backgrounds, sprites = (
        (np.flatnonzero(np.bincount(layer.ravel())[1:]) + 1).tolist() for layer in states[1:3]
    )
    families = sorted(set(tables.families[sprites].tolist()) - {0})
    tile_counts = np.bincount(states.background[0], minlength=MAX_CLASSES)
    family_counts = np.bincount(tables.families[states.foreground[0]], minlength=MAX_CLASSES)
    is_common = tile_counts > config.common_fraction * tile_counts[1:].sum()
    for other in backgrounds:
        tile, common = TokenClass(TILE, other), config.common_cost * is_common[other]
        yield Relation(Kind.NONE_LEFT, None, tile), costs.no_background + common
        yield Relation(Kind.SOME_EXISTS, None, tile), costs.some_background + common
        cost = common + config.blocked_cost * tables.is_obstacle[other] + config.any_family_cost
        yield Relation(Kind.COVERS_ALL, any_object, tile), costs.covers_all + cost
        for family in families:
            subject = TokenClass(OBJECT, family)
            cost = common + config.blocked_cost * tables.is_blocked[family, other]
            unequal = config.unequal_count_cost * (family_counts[family] != tile_counts[other])
            yield Relation(Kind.COVERS_ALL, subject, tile), costs.covers_all + cost + unequal
            yield Relation(Kind.ALL_ON, subject, tile), costs.all_on + cost + unequal
            yield Relation(Kind.SOME_ON, subject, tile), costs.some_on + cost
            yield Relation(Kind.NONE_ON, subject, tile), costs.none_on + cost
            yield Relation(Kind.BESIDE, subject, tile), costs.beside_background + common
    for index, family in enumerate(families):
        subject = TokenClass(OBJECT, family)
        cost = config.avatar_loss_cost * (family == tables.avatar_family)
        yield Relation(Kind.NONE_LEFT, None, subject), costs.no_family + cost
        yield Relation(Kind.SINGLE, None, subject), costs.single
        for other in families[index + (family_counts[family] < 2) :]:
            yield Relation(Kind.BESIDE, subject, TokenClass(OBJECT, other)), costs.beside_family
    for sprite in sprites:
        if np.count_nonzero(tables.families == tables.families[sprite]) > 1:
            yield Relation(Kind.NONE_LEFT, None, TokenClass(SPRITE, sprite)), costs.no_sprite
            yield Relation(Kind.SOME_EXISTS, None, TokenClass(SPRITE, sprite)), costs.some_sprite
