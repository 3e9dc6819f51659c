"""Maps a game's RGB colours one-to-one onto a fixed palette."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment


def map_colours(colours: Sequence[int], palette: NDArray[np.uint8]) -> dict[int, int]:
    """Return a distinct ``palette`` index per 0xRRGGBB colour, at least total squared distance."""
    channels = np.array(colours)[:, None] >> np.array([16, 8, 0]) & 0xFF
    distances = ((channels[:, None] - palette.astype(int)) ** 2).sum(axis=2)
    _, indices = linear_sum_assignment(distances)
    return dict(zip(colours, indices.tolist(), strict=True))


def select_bar_colour(
    used_colours: Collection[int], background_colour: int, palette: NDArray[np.uint8]
) -> int:
    """Return the ``palette`` index furthest from the background, preferring an unused one."""
    distances = ((palette.astype(int) - palette[background_colour]) ** 2).sum(axis=1)
    return max(range(len(palette)), key=lambda index: (index not in used_colours, distances[index]))
