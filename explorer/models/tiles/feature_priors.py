"""The features that each kind of rule may test, with their costs.

A cheap feature is a plausible cause: it is near, on the rule's axis, or about what just moved.
"""

from collections.abc import Iterator

import numpy as np

from explorer.models.tiles.features import Feature, Location, Quantity, Snapshot
from explorer.models.tiles.priors import FeatureCosts
from explorer.models.tiles.rules import EffectKind


def list_features(
    kind: EffectKind, snapshot: Snapshot, costs: FeatureCosts
) -> Iterator[tuple[Feature, float]]:
    """Yield each feature for rules of ``kind``, with its cost."""
    families, quantities = snapshot.tables.families, _get_quantity_costs(kind, costs)
    if np.count_nonzero(families) > len(set(families.tolist())) - 1:
        quantities[Quantity.SPRITE] = costs.sprite
    if snapshot.tables.sprite_turns.any():
        quantities[Quantity.FACING] = costs.facing
    if snapshot.tables.tile_turns.any():
        quantities |= {Quantity.TILE_SHAPE: costs.background, Quantity.TILE_FACING: costs.facing}
    for location, offsets, location_cost in _list_locations(costs):
        for ahead, right in offsets:
            for quantity, cost in quantities.items():
                yield Feature(quantity, ahead, right, location), location_cost + cost
    for quantity, cost in (
        (Quantity.KEY, costs.key[0]),
        (Quantity.ABSOLUTE_KEY, costs.key[1]),
        (Quantity.DIRECTION, costs.direction),
        (Quantity.AVATAR_AHEAD, costs.avatar_position[0]),
        (Quantity.AVATAR_ALIGNED, costs.avatar_position[0]),
        (Quantity.AVATAR_AXIS, costs.avatar_position[1]),
        (Quantity.LAST_KEY, costs.hidden_state[0]),
        (Quantity.PARITY, costs.hidden_state[1]),
    ):
        yield Feature(quantity), cost
    if kind in (EffectKind.MOVE, EffectKind.REPEAT):
        yield Feature(Quantity.INCOMING, -1), costs.incoming
    if kind is EffectKind.SET_BACKGROUND:
        yield Feature(Quantity.INITIAL_BACKGROUND), costs.initial_background
    for background in np.unique(snapshot.background.take(snapshot.object_cells)).tolist():
        yield Feature(Quantity.HAS_CONTACT, parameter=background), costs.presence[0]
        yield Feature(Quantity.HAS_BACKGROUND, parameter=background), costs.presence[0]
    for sprite_id in np.flatnonzero(families).tolist():
        yield Feature(Quantity.HAS_SPRITE, parameter=sprite_id), costs.presence[1]


def _get_quantity_costs(kind: EffectKind, costs: FeatureCosts) -> dict[Quantity, float]:
    """Return the per-cell quantities that are known when rules of ``kind`` are applied."""
    quantities = {
        Quantity.FAMILY: costs.family,
        Quantity.OBSTACLE: costs.obstacle,
        Quantity.BACKGROUND: costs.background,
    }
    if kind is EffectKind.MOVE:
        quantities[Quantity.MOTION] = costs.motion[0]
    elif kind is EffectKind.REPEAT:
        quantities[Quantity.ARRIVAL] = costs.arrival[0]
        quantities[Quantity.MOTION] = costs.motion[1]
        quantities[Quantity.PREVIOUS] = costs.previous[0]
    elif kind is not EffectKind.TERMINATE:
        quantities[Quantity.ARRIVAL] = costs.arrival[1]
        quantities[Quantity.DEPARTURE] = costs.departure
        quantities[Quantity.PREVIOUS] = costs.previous[1]
    return quantities


def _list_locations(costs: FeatureCosts) -> list[tuple[Location, list[tuple[int, int]], float]]:
    """Return (location, its (ahead, right) offsets, cost) items."""
    along, across = [(1, 0), (-1, 0)], [(0, 1), (0, -1)]
    return [
        (Location.OFFSET, [(0, 0)], 0.0),
        (Location.OFFSET, along, costs.adjacent),
        (Location.OFFSET, [(2, 0), (-2, 0)], costs.two_away),
        (Location.OFFSET, across, costs.side),
        (Location.OFFSET, [(1, 1), (1, -1), (-1, 1), (-1, -1)], costs.diagonal),
        (Location.FIRST_EMPTY, [(1, 0)], costs.first_empty[0]),
        (Location.FIRST_EMPTY, [(-1, 0)], costs.first_empty[1]),
        (Location.FIRST_OBJECT, along, costs.first_object[0]),
        (Location.FIRST_VISIBLE, along, costs.first_visible),
        (Location.FIRST_OBJECT, across, costs.first_object[1]),
        (Location.AVATAR, [(0, 0)], costs.avatar[0]),
        (Location.AVATAR, [(1, 0)], costs.avatar[1]),
        (Location.AVATAR, [(-1, 0)], costs.avatar[2]),
    ]
