"""Each kind of goal on constructed states of the object model."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from pictures import compose_frame, make_block, parse_pixels

from explorer.goals.config import ObjectGoalConfig
from explorer.goals.kinds.catalogue import propose_relations
from explorer.goals.kinds.region_equality import ENCLOSURE_MATCH, MIRROR_MATCH, REGION_MATCH
from explorer.goals.objects.base import GoalState
from explorer.goals.objects.conjunction import bind_relations
from explorer.goals.objects.context import GoalContext
from explorer.goals.relation import TRAIL, Kind, Relation
from explorer.models.objects.config import ObjectModelConfig
from explorer.models.objects.dynamics import Dynamics
from explorer.models.objects.facts import NO_FACTS, RESTART
from explorer.models.objects.features import FeatureExtractor
from explorer.models.objects.knowledge import GameKnowledge
from explorer.models.objects.state import DIRECTIONS, ModelState, Outcome, StepAttempt
from frame_processor.bitboards import diff_layers, frame_to_layers, make_box
from frame_processor.regions import RegionPair
from frame_processor.sprites import GameObject
from frame_processor.tile_grid import TileGrid

PLAYER, BOX, TARGET = 9, 8, 3
CELLS = list(product(range(4), repeat=2))
GRID = TileGrid(4, 0, 0)


class GoalFixture:
    """A level with the background cells ``rows`` at (8, 8), and (colour, cell) ``objects``."""

    def __init__(self, rows, *objects, region_pairs=(), click_grid=None):
        self.knowledge = GameKnowledge(ObjectModelConfig())
        self.colours = [colour for colour, _ in objects]
        initial = self.make_objects([cell for _, cell in objects])
        layers = self.make_layers(rows)
        self.features = FeatureExtractor(self.knowledge.config, 0, layers, initial, 4, click_grid)
        self.dynamics = Dynamics(self.knowledge, self.features, list(region_pairs), click_grid)
        self.initial = self.dynamics.initial_state

    def make_layers(self, rows):
        return frame_to_layers(compose_frame((8, 8, parse_pixels(rows, 4)), colour=5))

    def make_objects(self, cells):
        images = (frame_to_layers(compose_frame((0, 0, make_block(4, 4, c)))) for c in self.colours)
        registry = self.knowledge.registry
        sprites = [registry.extract_object(image, make_box(0, 0, 4, 4)).sprite for image in images]
        pairs = zip(sprites, cells, strict=True)
        return tuple(GameObject(sprite, 8 + 4 * x, 8 + 4 * y) for sprite, (x, y) in pairs)

    def make_outcome(self, *cells, rows=None):
        background = self.initial.background
        if rows:
            background = self.features.intern_background(self.make_layers(rows))
        return Outcome(ModelState(background, self.make_objects(cells)))

    def make_step(self, cell, direction):
        """Return the outcome in which the only object steps from ``cell`` in ``direction``."""
        (item,) = self.make_objects([cell])
        attempt = StepAttempt(
            0, self.features.get_contact(self.initial.background, item, direction)
        )
        outcome = self.make_outcome((cell[0] + direction[0], cell[1] + direction[1]))
        return replace(outcome, attempts=(attempt,))

    def train_regions(self, rows):
        """Make the cells in which ``rows`` differs from the initial background dynamic."""
        before, after = self.initial.background, self.make_outcome(rows=rows).state.background
        changed = diff_layers(before.layers, after.layers)
        self.dynamics.dynamic_regions.add_example(before, after, NO_FACTS, changed, 0, 0)

    def train_tile_click(self, x, y, rows):
        """Train that a click on cell (``x``, ``y``) gives ``rows``, and other colours are inert."""
        model, before = self.dynamics.tile_clicks, self.initial.background
        after = self.make_outcome(rows=rows).state.background
        model.add_examples(before, model.make_click(8 + 4 * x, 8 + 4 * y), after, 0)
        for layer in before.layers:
            if layer and not layer & make_box(8 + 4 * x, 8 + 4 * y, 1, 1):
                row, column = divmod(layer.bit_length() - 1, 64)
                model.add_examples(before, model.make_click(column, row), before, 0)
        model.clear_caches()

    def make_context(self):
        return GoalContext(ObjectGoalConfig(), self.dynamics, self.initial)

    def bind_distance(self, *relations):
        """Return the distance function of ``relations``, which must be among the proposals."""
        assert set(relations) <= set(propose_relations(self.make_context(), is_won=True))
        goal = bind_relations(self.make_context(), relations)

        def compute_distance(outcome, visited=0):
            distance = goal.compute_distance(state := GoalState(outcome, visited))
            assert goal.is_satisfied(state) == (distance == 0)
            return distance

        return compute_distance


def make_region_pair(first_x, second_x, width, mirrored=False):
    """Pair two regions of ``width`` cells in the first row of cells."""
    indices = np.arange(64 * 64).reshape(64, 64)[8:12]
    first, second = (indices[:, 8 + 4 * x : 8 + 4 * (x + width)] for x in (first_x, second_x))
    return RegionPair(first.ravel(), second[:, :: -1 if mirrored else 1].ravel(), None, mirrored)


def list_bit_strings(length, digits="01"):
    return ["".join(cells) for cells in product(digits, repeat=length)]


def test_colour_contact_distance_is_zero_exactly_on_entering_the_colour():
    fixture = GoalFixture(".... .... ..3. ....", (PLAYER, (0, 0)))
    distance = fixture.bind_distance(Relation(Kind.SOME_ON, (PLAYER,), TARGET))
    for (x, y), (dx, dy) in product(CELLS, DIRECTIONS):
        holds = (x + dx, y + dy) == (2, 2)
        assert (distance(fixture.make_step((x, y), (dx, dy))) == 0) == holds
    assert distance(fixture.make_outcome((0, 0))) == distance(fixture.make_outcome((2, 1))) + 3


def test_colour_contact_distance_is_positive_when_a_restart_removes_the_object():
    fixture = GoalFixture(".3", (PLAYER, (0, 0)))
    distance = fixture.bind_distance(Relation(Kind.SOME_ON, (PLAYER,), TARGET))
    step = fixture.make_step((0, 0), (1, 0))
    assert distance(step) == 0
    assert distance(Outcome(step.state._replace(objects=()), RESTART, step.attempts)) > 0


def test_object_contact_distance_is_zero_exactly_on_overlap_or_collision():
    fixture = GoalFixture(".... .... .... ....", (PLAYER, (0, 0)), (BOX, (3, 3)))
    distance = fixture.bind_distance(Relation(Kind.SOME_ON, (BOX,), (PLAYER,)))
    for first, second in product(CELLS, repeat=2):
        assert (distance(fixture.make_outcome(first, second)) == 0) == (first == second)
    outcome = fixture.make_outcome((0, 0), (1, 0))
    contact = fixture.features.get_contact(
        outcome.state.background, outcome.state.objects[0], (1, 0)
    )
    assert distance(replace(outcome, attempts=(StepAttempt(0, contact, (1,), ((BOX,),)),))) == 0


def test_object_contact_goal_with_many_pairs_applies_but_is_not_proposed():
    context = GoalFixture("....", *((BOX, cell) for cell in CELLS[:5])).make_context()
    relation = Relation(Kind.SOME_ON, (BOX,), (BOX,))
    assert bind_relations(context, [relation]) and relation not in propose_relations(context)


def test_fill_distance_is_zero_exactly_when_all_targets_are_occupied():
    fixture = GoalFixture("...3 .... 3... ....", (BOX, (1, 1)), (BOX, (2, 2)))
    distance = fixture.bind_distance(Relation(Kind.ALL_ON, (BOX,), TARGET))
    for cells in product(CELLS, repeat=2):
        assert (distance(fixture.make_outcome(*cells)) == 0) == (set(cells) == {(3, 0), (0, 2)})


def test_target_positions_exclude_a_larger_outline_if_an_outline_fits_exactly():
    level = GoalFixture("0", (BOX, (0, 0)))
    outlines = make_box(19, 7, 6, 6) ^ make_box(20, 8, 4, 4)
    outlines |= make_box(31, 19, 18, 14) ^ make_box(32, 20, 16, 12)
    context = GoalContext(ObjectGoalConfig(), level.dynamics, level.initial)
    context.targets[TARGET] = outlines
    assert context.find_target_positions(0, TARGET) == ((20, 8),)


def test_cover_distance_is_zero_exactly_when_the_colour_is_not_visible():
    fixture = GoalFixture("33..", (PLAYER, (3, 0)))
    distance = fixture.bind_distance(Relation(Kind.COVERS_ALL, None, TARGET))
    for rows, x in product(list_bit_strings(2, ".3"), range(4)):
        holds = "3" not in rows[:x] + rows[x + 1 :]
        assert (distance(fixture.make_outcome((x, 0), rows=rows + "..")) == 0) == holds


def test_own_colour_cover_distance_requires_matching_colours():
    fixture = GoalFixture("9.8. ....", (PLAYER, (0, 1)), (BOX, (1, 1)))
    distance = fixture.bind_distance(Relation(Kind.COVERS_ALL))
    for cells in product(CELLS, repeat=2):
        assert (distance(fixture.make_outcome(*cells)) == 0) == (cells == ((0, 0), (2, 0)))


def test_trail_cover_distance_is_zero_exactly_when_all_cells_were_visited():
    fixture = GoalFixture("333.", (PLAYER, (3, 0)))
    distance = fixture.bind_distance(Relation(Kind.COVERS_ALL, TRAIL, TARGET))
    for bits in list_bit_strings(4):
        visited = sum(make_box(8 + 4 * x, 8, 4, 4) for x, bit in enumerate(bits) if bit == "1")
        assert (distance(fixture.make_outcome((3, 0)), visited) == 0) == bits.startswith("111")


def test_region_match_distance_is_zero_exactly_when_the_regions_are_equal():
    fixture = GoalFixture("12.11", region_pairs=[make_region_pair(0, 3, 2)])
    assert bind_relations(fixture.make_context(), [REGION_MATCH]) is None
    fixture.train_regions("12.22")
    distance = fixture.bind_distance(REGION_MATCH)
    for cells in list_bit_strings(2, "12"):
        assert (distance(fixture.make_outcome(rows=f"12.{cells}")) == 0) == (cells == "12")


def test_enclosure_distance_is_zero_exactly_when_the_enclosed_tile_has_its_colour():
    class EnclosureFixture(GoalFixture):
        def make_layers(self, rows):
            tiles = (
                (20 + 12 * x, 20, make_block(4, 4, int(colour))) for x, colour in enumerate(rows)
            )
            return frame_to_layers(
                compose_frame((18, 18, make_block(8, 8, 3)), (19, 19, make_block(6, 6, 0)), *tiles)
            )

    fixture = EnclosureFixture("23")
    fixture.train_regions("32")
    distance = fixture.bind_distance(ENCLOSURE_MATCH)
    for rows in list_bit_strings(2, "23"):
        assert (distance(fixture.make_outcome(rows=rows)) == 0) == rows.startswith("3")


@pytest.mark.parametrize(
    ("relation", "holds"),
    [
        (Relation(Kind.COVERS_ALL, None, 0), lambda cells: cells == "111"),
        (Relation(Kind.NONE_BESIDE), lambda cells: cells in ("010", "101")),
        (Relation(Kind.CONNECTION, 2, 3), lambda cells: cells == "111"),
    ],
)
def test_tile_goal_distance_is_zero_exactly_without_violations(relation, holds):
    fixture = GoalFixture("20003", click_grid=GRID)
    fixture.train_tile_click(2, 0, "20103")
    distance = fixture.bind_distance(relation)
    for cells in list_bit_strings(3):
        assert (distance(fixture.make_outcome(rows=f"2{cells}3")) == 0) == holds(cells)


@pytest.mark.parametrize(("relation", "expected"), [(REGION_MATCH, "12"), (MIRROR_MATCH, "21")])
def test_tile_copy_distance_counts_the_differing_tiles(relation, expected):
    pairs = [make_region_pair(0, 3, 2, mirrored) for mirrored in (False, True)]
    fixture = GoalFixture("12500", region_pairs=pairs, click_grid=GRID)
    fixture.train_tile_click(3, 0, "12510")
    distance = fixture.bind_distance(relation)
    for cells in list_bit_strings(2, "012"):
        difference_count = sum(a != b for a, b in zip(cells, expected, strict=True))
        assert distance(fixture.make_outcome(rows=f"125{cells}")) == difference_count


def test_conjunction_distance_is_zero_exactly_when_all_goals_hold():
    fixture = GoalFixture("3.4.", (PLAYER, (1, 0)), (BOX, (3, 0)))
    distance = fixture.bind_distance(
        Relation(Kind.ALL_ON, (PLAYER,), 3), Relation(Kind.ALL_ON, (BOX,), 4)
    )
    for first, second in product(range(4), repeat=2):
        holds = (first, second) == (0, 2)
        assert (distance(fixture.make_outcome((first, 0), (second, 0))) == 0) == holds
