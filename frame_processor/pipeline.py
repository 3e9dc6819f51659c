"""The perception pipeline, which turns each frame into a ``Percept``."""

from frame_processor.config import PerceptionConfig
from frame_processor.counters import CounterMask
from frame_processor.cursor import CursorFilter
from frame_processor.percept import Percept
from frame_processor.regions import RegionPair, find_region_pairs
from frame_processor.segmentation import Pixels, segment
from frame_processor.status_bars import status_bar_mask
from frame_processor.tile_grid import TileGrid, find_tile_grid
from frame_processor.tiles import ClickGridEstimator


class PerceptionPipeline:
    """The perception of one game.

    The stages learn after every action, but percepts keep their mask and tile grid until
    ``commit_revision``, because a revision makes all consumers replay the level.
    """

    def __init__(
        self,
        config: PerceptionConfig,
        *,
        learns_mask: bool = True,
        removes_cursor: bool = True,
        finds_region_pairs: bool = True,
    ) -> None:
        self.counters = CounterMask(config.counters)
        self.frame_grid: TileGrid | None = None
        """The tile grid that the level's first frame shows."""
        self._config = config
        self._learns_mask, self._finds_region_pairs = learns_mask, finds_region_pairs
        self._cursor_filter = CursorFilter(config.cursor) if removes_cursor else None
        self._click_grid_estimator = ClickGridEstimator(config.tiles)
        self._mask, self._version = self.counters.mask, 0
        self._tile_grid: TileGrid | None = None

    @property
    def has_cursor(self) -> bool:
        return self._cursor_filter is not None and self._cursor_filter.has_cursor

    @property
    def click_grid(self) -> TileGrid | None:
        """The grid of tiles that clicks recolour in this level, if there is one."""
        return self._click_grid_estimator.tile_grid

    @property
    def has_pending_revision(self) -> bool:
        """Whether the stages have learned a mask or a tile grid that percepts do not use yet."""
        tile_grid = self.click_grid or self.frame_grid
        return self._mask is not self.counters.mask or self._tile_grid != tile_grid

    def remove_cursor(self, frame: Pixels, click: tuple[int, int] | None, is_gap: bool) -> Pixels:
        """Return ``frame`` without the click cursor. Call it once per frame, before the rest."""
        cursor_filter = self._cursor_filter
        return cursor_filter.remove_cursor(frame, click, is_gap) if cursor_filter else frame

    def start_level(self, frame: Pixels) -> None:
        """Prepare for the level whose first frame is ``frame``."""
        self.frame_grid = find_tile_grid(frame, self._config.tiles)
        self._click_grid_estimator = ClickGridEstimator(self._config.tiles)
        self.counters.start_level(frame)
        if not self._learns_mask:
            self.counters.add_pixels(status_bar_mask(segment(frame)))
        self.commit_revision()

    def update_mask(
        self, before: Pixels, after: Pixels, action_id: int, click: tuple[int, int] | None
    ) -> None:
        """Learn counters from an action that neither ended the episode nor refilled them."""
        if self._learns_mask:
            self.counters.observe(before, after, (action_id, click), click)

    def update_click_grid(self, before: Pixels, after: Pixels, click: tuple[int, int]) -> None:
        """Learn the ``click_grid`` from a click that did not end the episode."""
        self._click_grid_estimator.observe(before, after, *click)

    def commit_revision(self) -> None:
        """Use the latest mask and tile grid from now on, under a new version."""
        self._mask, self._tile_grid = self.counters.mask, self.click_grid or self.frame_grid
        self._version += 1

    def create_percept(self, frame: Pixels) -> Percept:
        """Return the percept of ``frame``, which has no cursor, under the current version."""
        return Percept(frame, self._mask, self._tile_grid, self._version)

    def find_region_pairs(self, frame: Pixels) -> list[RegionPair]:
        return find_region_pairs(frame, self._config.regions) if self._finds_region_pairs else []
