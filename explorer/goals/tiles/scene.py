"""The counts in a batch of tile states from which all kinds of relation are evaluated."""

from functools import cached_property

import numpy as np

from explorer.goals.relation import ObjectClass, TokenClass
from explorer.models.tiles.state import Flags, Indices, Plane, StateBatch

TILE, OBJECT, SPRITE = "tile", "object", "sprite"
"""The layers of token classes: background ids, families and sprite ids."""


def get_token_class(value: ObjectClass) -> TokenClass:
    """Return ``value``, which is the subject or the target of a relation over tokens."""
    assert isinstance(value, TokenClass)
    return value


class TileScene:
    """The objects of ``states``. Each count is per state."""

    def __init__(self, states: StateBatch, families: Plane) -> None:
        self.states, self._family_table = states, families
        self.cells = np.flatnonzero(states.foreground != 0)
        """The flat index of each object. ``boards``, ``families`` and ``covered`` match it."""
        self.boards = self.cells // states.geometry.size
        self._sprites = states.foreground.take(self.cells)
        self.families = families.take(self._sprites)
        self.covered = states.background.take(self.cells)
        self._member_counts: dict[ObjectClass, Indices] = {}

    def select_objects(self, members: ObjectClass) -> Flags:
        """Return which objects belong to the family or the sprite ``members``."""
        layer, class_id = get_token_class(members)
        ids = self._sprites if layer == SPRITE else self.families
        return np.asarray(ids == class_id if class_id else ids != 0)

    def count_members(self, members: ObjectClass) -> Indices:
        """Return the number of objects or tiles in the class ``members``."""
        if members not in self._member_counts:
            layer, class_id = get_token_class(members)
            if layer == TILE:
                matches = (self.states.background == class_id).view(np.uint32)
                counts = np.bitwise_count(matches).sum(axis=1, dtype=np.intp)
            else:
                counts = self._count_objects(self.select_objects(members))
            self._member_counts[members] = counts
        return self._member_counts[members]

    def count_on(self, subject: ObjectClass, tile: ObjectClass) -> Indices:
        """Return the number of objects of ``subject`` that are on ``tile``."""
        is_on = self.covered == get_token_class(tile).id
        return self._count_objects(self.select_objects(subject) & is_on)

    def count_beside(self, subject: ObjectClass, target: ObjectClass) -> Indices:
        """Return the number of objects of ``subject`` beside the tile or the family ``target``."""
        layer, class_id = get_token_class(target)
        is_beside = (self._neighbours[layer] == class_id).any(axis=0)
        return self._count_objects(self.select_objects(subject) & is_beside)

    @cached_property
    def _neighbours(self) -> dict[str, Plane]:
        """The tiles and the families beside each object, as ``[direction, object]``."""
        cells = self.cells + self.states.geometry.steps[:, None]
        families = self._family_table.take(self.states.foreground.take(cells, mode="wrap"))
        return {TILE: self.states.background.take(cells, mode="wrap"), OBJECT: families}

    def _count_objects(self, is_selected: Flags) -> Indices:
        return np.bincount(self.boards[is_selected], minlength=self.states.state_count)
