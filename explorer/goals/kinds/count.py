"""Counts: a class is absent or present, has one member, or is all that is left."""

import numpy as np
from numpy.typing import NDArray

from explorer.goals.frames.scene import FrameScene
from explorer.goals.relation import Kind, Relation, TokenClass
from explorer.goals.tiles.scene import TileScene
from explorer.models.tiles.state import Indices
from frame_processor.segmentation import COLOUR_COUNT

FRAME_RELATIONS = [
    *(Relation(k, None, c) for k in (Kind.NONE_LEFT, Kind.ONLY) for c in range(COLOUR_COUNT)),
    Relation(Kind.SINGLE, None, TokenClass("segment")),
]


def measure_frame(scene: FrameScene) -> NDArray[np.float64]:
    """Return the distances of ``FRAME_RELATIONS``, in pixels and in segments."""
    segments = scene.segments
    areas = np.bincount(segments.colour, segments.area, COLOUR_COUNT)[:COLOUR_COUNT]
    extra_count = max(0, int(np.count_nonzero(segments.colour < COLOUR_COUNT)) - 1)
    return np.concatenate([areas, areas.sum() - areas, [extra_count]], dtype=np.float64)


def count_violations(scene: TileScene, relation: Relation) -> Indices:
    """Count the members in excess, or 1 if a required one is missing."""
    counts = scene.count_members(relation.target)
    if relation.kind is Kind.SOME_EXISTS:
        return (counts == 0).astype(np.intp)
    return np.maximum(counts - 1, 0) if relation.kind is Kind.SINGLE else counts
