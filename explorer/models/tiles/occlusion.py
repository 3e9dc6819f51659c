"""Keeps track of an object that passes beneath a tile, and so cannot be seen."""

import numpy as np

from explorer.models.tiles.state import VECTORS, Flags, Plane, TileState


def track_hidden_object(
    before: TileState,
    after: TileState,
    is_visible: Flags,
    is_unchanged: Flags,
    key: int,
    families: Plane,
) -> None:
    """Correct ``after`` in place. ``is_visible`` says which objects of ``before`` could be seen.

    The only object of a family that vanishes is assumed to be in the next cell along ``key``, if
    that looks as it did, until it appears again.
    """
    old, new = families[before.foreground], families[after.foreground]
    for row, column in np.argwhere((old != 0) & (~is_visible | (new == 0))).tolist():
        family = old[row, column]
        growth = np.count_nonzero(new == family) - np.count_nonzero(old == family)
        if growth > 0 and not is_visible[row, column]:
            after.foreground[row, column] = 0
        elif key < len(VECTORS) and np.count_nonzero(old == family) == 1:
            target = row + VECTORS[key][0], column + VECTORS[key][1]
            if not all(
                0 <= index < length for index, length in zip(target, old.shape, strict=True)
            ):
                continue
            is_continued = before.background[target] == before.background[row, column]
            is_vacated = (
                growth < 0 and after.background[row, column] == before.background[row, column]
            )
            has_left = is_vacated if is_visible[row, column] else is_continued
            if has_left and is_unchanged[target] and not after.foreground[target]:
                after.foreground[target] = before.foreground[row, column]
                after.foreground[row, column] = 0
