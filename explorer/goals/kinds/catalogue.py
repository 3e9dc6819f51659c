"""The kinds of relation that each representation of a state can evaluate."""

from explorer.goals.kinds import adjacency, contact, containment, count, coverage, region_equality
from explorer.goals.kinds.connection import ConnectionGoal
from explorer.goals.objects.base import ObjectGoal
from explorer.goals.objects.context import GoalContext
from explorer.goals.relation import Kind, Relation
from explorer.goals.tiles.scene import TileScene
from explorer.models.tiles.state import Indices

FRAME_DISTANCES = [
    (module.FRAME_RELATIONS, module.measure_frame)
    for module in (count, coverage, containment, region_equality)
]
"""Lists of relations over colours, each with the function that measures them all in a frame."""

OBJECT_GOALS: dict[Kind, type[ObjectGoal]] = {
    Kind.REGIONS_EQUAL: region_equality.PatternGoal,
    Kind.NONE_BESIDE: adjacency.SeparationGoal,
    Kind.CONNECTION: ConnectionGoal,
    Kind.ALL_ON: containment.FillGoal,
    Kind.COVERS_ALL: coverage.CoverGoal,
    Kind.SOME_ON: contact.ContactGoal,
}

_TILE_VIOLATIONS = {
    **dict.fromkeys((Kind.NONE_LEFT, Kind.SOME_EXISTS, Kind.SINGLE), count.count_violations),
    **dict.fromkeys((Kind.SOME_ON, Kind.NONE_ON), contact.count_violations),
    Kind.ALL_ON: containment.count_violations,
    Kind.COVERS_ALL: coverage.count_violations,
    Kind.BESIDE: adjacency.count_violations,
}


def count_violations(scene: TileScene, relation: Relation) -> Indices:
    """Return, per state of ``scene``, a count that is 0 exactly when ``relation`` holds."""
    return _TILE_VIOLATIONS[relation.kind](scene, relation)


def propose_relations(context: GoalContext, is_won: bool = False) -> dict[Relation, int]:
    """Return the relations of ``context`` with their ranks, in the order that breaks ties."""
    return dict(
        p for goal in OBJECT_GOALS.values() for p in goal.propose_relations(context, is_won)
    )
