"""Converts between game actions and model actions, and lists the actions to search."""

from explorer.models.objects.dynamics import Dynamics
from explorer.models.objects.state import ModelAction, ModelState
from frame_processor.bitboards import Point, iterate_points, make_box
from frame_processor.tracking import get_occupied_pixels
from game.types import CLICK, RESET, Action


class ActionSpace:
    """The model actions of one level."""

    def __init__(self, dynamics: Dynamics) -> None:
        self.keys: list[ModelAction] = []
        self.background_clicks: dict[int | Point | None, ModelAction] = {}
        """The background clicks that have had an effect, by button index or position.

        The key None stands for all clicks on large segments that only move objects.
        """
        self._features, self._tile_clicks = dynamics.features, dynamics.tile_clicks
        self._config = dynamics.knowledge.config.features
        self._can_click = False

    def set_available_actions(self, action_ids: tuple[int, ...]) -> None:
        """Undo is omitted, because its effect depends on history that a state does not hold."""
        self.keys = [ModelAction(key) for key in action_ids if RESET < key < CLICK]
        self._can_click = CLICK in action_ids

    def list_actions(self, state: ModelState, clicks: list[ModelAction]) -> list[ModelAction]:
        """Return the keys and, if clicks are available, ``clicks`` and one click per object."""
        if not self._can_click:
            return self.keys
        object_clicks = (ModelAction(CLICK, i) for i, item in enumerate(state.objects) if item)
        return [*self.keys, *clicks, *object_clicks]

    def record_transition(self, state: ModelState, action: ModelAction, after: ModelState) -> None:
        """Add ``action`` to ``background_clicks`` if it is such a click and changed ``state``."""
        is_full = self._tile_clicks or len(self.background_clicks) >= self._config.max_click_targets
        if action.id == CLICK and action.target < 0 and after != state and not is_full:
            key = self._get_click_key(action.x, action.y)
            is_specific = after.background is not state.background or isinstance(key, int)
            self.background_clicks.setdefault(key if is_specific else None, action)

    def encode_action(self, state: ModelState, action: Action) -> ModelAction:
        """Return the model action for ``action`` in ``state``."""
        if action.id != CLICK:
            return ModelAction(action.id)
        x, y = action.x, action.y
        objects = [(index, item) for index, item in enumerate(state.objects) if item]
        for index, item in objects:
            if item.footprint & make_box(x, y, 1, 1):
                return ModelAction(CLICK, index)
        for index, item in objects:
            margin = (self._features.step_size - item.sprite.width) // 2
            around = make_box(x - margin, y - margin, 2 * margin + 1, 2 * margin + 1)
            if margin <= self._config.max_click_margin and item.footprint & around:
                return ModelAction(CLICK, index)
        if self._tile_clicks:
            return self._tile_clicks.make_click(x, y)
        return self.background_clicks.get(self._get_click_key(x, y), ModelAction(CLICK, -1, x, y))

    def decode_action(self, state: ModelState, action: ModelAction) -> Action:
        """Return the game action for ``action``. An object is clicked where no other covers it."""
        target = state.objects[action.target] if action.target >= 0 else None
        if not target:
            return Action(action.id, action.x, action.y)
        others = get_occupied_pixels([other for other in state.objects if other != target])
        pixels = target.footprint & ~others or target.footprint
        points = list(iterate_points(pixels)) or [(0, 0)]
        return Action(CLICK, *points[len(points) // 2])

    def _get_click_key(self, x: int, y: int) -> int | Point:
        button = self._features.get_button_index(x, y)
        return (x, y) if button is None else button
