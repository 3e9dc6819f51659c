"""Coverage: every target is under an object or, for alignment, in line with one."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from explorer.goals.frames.scene import FrameScene
from explorer.goals.objects.base import ConstraintGoal, GoalState, ObjectGoal
from explorer.goals.objects.context import GoalContext
from explorer.goals.relation import OWN_COLOUR, TRAIL, Kind, Relation
from explorer.goals.tiles.scene import TileScene
from explorer.models.objects.state import Background
from explorer.models.tiles.state import Indices
from frame_processor.bitboards import Bitboard
from frame_processor.segmentation import COLOUR_COUNT
from frame_processor.tracking import get_occupied_pixels

_COLOURS = range(COLOUR_COUNT)
FRAME_RELATIONS = [
    *(Relation(Kind.COVERS_ALL, (a,), b) for a in _COLOURS for b in _COLOURS),
    *(Relation(kind, (c,), c) for kind in (Kind.SAME_COLUMN, Kind.SAME_ROW) for c in _COLOURS),
]


def measure_frame(scene: FrameScene) -> NDArray[np.float64]:
    """Return the distances of ``FRAME_RELATIONS``, in pixels."""
    euclidean, along_x, along_y = scene.compute_target_distances()
    return np.concatenate([euclidean.ravel(), along_x.diagonal(), along_y.diagonal()])


def count_violations(scene: TileScene, relation: Relation) -> Indices:
    """Count the target tiles that no subject covers."""
    return scene.count_members(relation.target) - scene.count_on(relation.subject, relation.target)


class CoverGoal(ObjectGoal):
    """Holds when the target colour is collected, painted over, or under the subject.

    With ``OWN_COLOUR``, each target colour must be covered by the objects that contain it. The
    subject ``TRAIL`` covers every pixel that an object has occupied in the episode.
    """

    def __init__(self, context: GoalContext, relation: Relation) -> None:
        super().__init__(context, relation)
        members = context.find_members(None)
        self._members_by_colour: dict[int, list[int]] = {}
        if relation.subject == TRAIL:
            if members:
                self.trail_pixels = _find_trail_pixels(context, relation.colour)
        elif relation.colour == OWN_COLOUR:
            for colour, pixels in context.targets.items():
                owners = [i for i in members if colour in context.get_object(i).sprite.signature]
                if owners and pixels.bit_count() > 1:
                    self._members_by_colour[colour] = owners
        elif relation.colour in context.targets:
            self._members_by_colour[relation.colour] = members
        self.is_applicable = bool(self._members_by_colour or self.trail_pixels)
        min_count = context.config.min_cover_subgoals
        self._subgoal_areas = {
            colour: max(1, min(context.samples_per_cell, pixels.bit_count() // min_count))
            for colour, pixels in context.targets.items()
        }

    @classmethod
    def propose_relations(
        cls, context: GoalContext, is_won: bool
    ) -> Iterator[tuple[Relation, int]]:
        if not context.is_tile_puzzle:
            yield Relation(Kind.COVERS_ALL, None, OWN_COLOUR), 0
        for colour, layer in enumerate(context.initial_layers):
            pixels = context.targets.get(colour)
            if context.is_tile_puzzle:
                is_proposed = bool(layer)
            else:
                has_changed = pixels and pixels.bit_count() != layer.bit_count()
                is_proposed = bool(pixels and (context.families or is_won or has_changed))
            if is_proposed:
                yield Relation(Kind.COVERS_ALL, None, colour), 2
        for colour in context.targets or _COLOURS if len(context.state.objects) == 1 else ():
            if _find_trail_pixels(context, colour).bit_count() > context.samples_per_cell:
                yield Relation(Kind.COVERS_ALL, TRAIL, colour), 2

    @classmethod
    def bind_relation(cls, context: GoalContext, relation: Relation) -> ObjectGoal | None:
        if context.is_tile_puzzle and relation.colour != OWN_COLOUR and not relation.subject:
            return TileCoverGoal.bind_relation(context, relation)
        return super().bind_relation(context, relation)

    def compute_distance(self, state: GoalState, /) -> float:
        context, (background, all_objects) = self.context, state.outcome.state
        if remaining := self.trail_pixels & ~state.visited:
            cost = context.config.trail_cost * remaining.bit_count() / context.samples_per_cell
            return cost + context.estimate_steps(remaining, list(filter(None, all_objects)))
        total = 0.0
        for colour, members in self._members_by_colour.items():
            objects = [item for i in members if i < len(all_objects) and (item := all_objects[i])]
            remaining = background.layers[colour] & context.sample_pixels
            if remaining := remaining ^ remaining & get_occupied_pixels(objects):
                subgoal_count = remaining.bit_count() / self._subgoal_areas[colour]
                total += 1 + context.config.subgoal_cost * subgoal_count
                total += context.estimate_steps(remaining, objects)
        return total


def _find_trail_pixels(context: GoalContext, colour: int) -> Bitboard:
    """Return the sample pixels that had ``colour`` at first, or 0 if there are too many."""
    pixels = context.initial_layers[colour] & context.sample_pixels
    max_area = context.config.max_trail_cells * context.samples_per_cell
    return pixels if pixels.bit_count() <= max_area else 0


class TileCoverGoal(ConstraintGoal):
    """The form of ``CoverGoal`` on a tile grid: no paintable tile has the target colour."""

    def find_violations(self, background: Background) -> list[Bitboard]:
        return [background.layers[self.relation.colour] & self.context.paintable_tiles]
