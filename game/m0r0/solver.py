"""Best-first search over a level's rules, used to validate generated layouts."""

import heapq
from collections import Counter
from collections.abc import Hashable, Iterator

from game.m0r0.level import Level
from game.m0r0.renderer import Renderer
from game.m0r0.rules import ACTION_LIMIT, Position, Rules
from game.types import CLICK, DOWN, LEFT, RIGHT, UP, Action

_KEY_ACTIONS = tuple(Action(key) for key in (UP, DOWN, LEFT, RIGHT))


def solve_level(
    level: Level, *, limit: int = 100_000, allow_clicks: bool = True
) -> list[Action] | None:
    """Return actions that win without a trap, or None if ``limit`` positions contain no win.

    Without blocks the solution is optimal. With blocks, positions are ordered by the visit count
    of the twins' or the blocks' cells, which finds deeper solutions than breadth-first search.
    """
    rules, renderer = Rules(level), Renderer(level)
    parents: dict[Position, tuple[Position, Action] | None] = {rules.initial_position: None}
    visit_counts: Counter[Hashable] = Counter()
    queue = [(0, 0, 0, rules.initial_position)]
    while queue and len(parents) < limit:
        _, depth, _, position = heapq.heappop(queue)
        if depth == ACTION_LIMIT:
            continue
        for action, successor in _generate_successors(rules, renderer, position, allow_clicks):
            if successor in parents or rules.is_trapped(successor):
                continue
            parents[successor] = position, action
            if successor.a == successor.b:
                return _reconstruct_path(parents, successor)
            twin_state = (successor.a, successor.b, successor.open_gates)
            novelty_key = twin_state if successor.selected_block is None else successor.blocks
            visit_counts[novelty_key] += 1
            heapq.heappush(queue, (visit_counts[novelty_key], depth + 1, len(parents), successor))
    return None


def _generate_successors(
    rules: Rules, renderer: Renderer, position: Position, allow_clicks: bool
) -> Iterator[tuple[Action, Position]]:
    for action in _KEY_ACTIONS:
        yield action, rules.apply_key(position, action.id)
    if allow_clicks:
        for cell in position.blocks if position.selected_block is None else (position.a,):
            yield Action(CLICK, *renderer.get_centre(cell)), rules.apply_click(position, cell)


def _reconstruct_path(
    parents: dict[Position, tuple[Position, Action] | None], position: Position
) -> list[Action]:
    actions = []
    while parent_edge := parents[position]:
        position, action = parent_edge
        actions.append(action)
    return actions[::-1]
