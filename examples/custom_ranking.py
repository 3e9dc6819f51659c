"""Keep the graph search, and replace its action ranking and its state key.

Run it with ``main.py --agent examples/custom_ranking.py:RareFirst``.
"""

import numpy as np

from arc_explorer import CLICK, Action, Frame, JustExplore, Mask, Observation, segment, state_key

MAX_RARE_PIXEL_COUNT = 64


def rank_by_colour_rarity(observation: Observation, mask: Mask) -> list[list[Action]]:
    """Return three tiers: the keys, clicks on rare colours, and the other clicks."""
    keys = [Action(key) for key in observation.available_actions if key != CLICK]
    rare: list[Action] = []
    common: list[Action] = []
    if CLICK in observation.available_actions:
        frame = observation.frame
        pixel_counts = np.bincount(frame.ravel())
        for x, y in zip(*segment(frame).click_points(), strict=True):
            if not mask[y, x]:
                tier = rare if pixel_counts[frame[y, x]] <= MAX_RARE_PIXEL_COUNT else common
                tier.append(Action(CLICK, int(x), int(y)))
    return [keys, rare, common]


def hash_interior(frame: Frame, mask: Mask) -> int:
    """Return a state key that ignores ``mask`` and the outermost pixels."""
    return state_key(frame[1:-1, 1:-1], mask[1:-1, 1:-1])


class RareFirst(JustExplore):
    def __init__(self, seed: int = 0) -> None:
        super().__init__(seed, key=hash_interior, ranking=rank_by_colour_rarity)
