"""Lists the candidate actions of a state, each with features from coarse to fine."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from explorer.actions import KEY_ACTIONS, get_click
from explorer.graph.config import CandidateConfig
from frame_processor.percept import Percept
from frame_processor.segmentation import COLOUR_COUNT, MASKED, Ints, segment_outside
from frame_processor.tile_grid import TileGrid
from game.types import CLICK, RESET, SIZE, UNDO, Action, Frame

FEATURE_TABLE_SIZE = 1 << 18
"""Features are hashed to indices below this."""
_FOCUS_OFFSETS = np.array([(6, 0), (4, 4), (0, 6), (-4, 4), (-6, 0), (-4, -4), (0, -6), (4, -4)])
_HASH_MULTIPLIER = 0x2545F4914F6CDD1D
_KEY_OFFSET, _TYPE_OFFSET, _SHAPE_OFFSET = 100, 1000, -(1 << 30)
"""These keep the values of different features apart before they are hashed."""


class Feature(IntEnum):
    """The rows of ``ActionCandidates.feature_indices``."""

    SHAPE = 0
    COLOUR = 1
    TYPE = 2  # shape and colour
    INSTANCE = 3  # type and position
    CONTEXT = 4  # the instance, among the other objects of the state


class Target(IntEnum):
    """What a candidate acts on."""

    KEY = 0
    UNDO = 1
    OBJECT = 2
    LARGE_SEGMENT = 3
    THIN_SEGMENT = 4
    BACKGROUND = 5


@dataclass(slots=True)
class ActionCandidates:
    """The candidate actions of one state, keys first. Each array has one column per action."""

    codes: NDArray[np.int16]
    """``y * SIZE + x`` for a click, and the negated id for a key."""
    feature_indices: NDArray[np.int32]
    """One row of hash table indices per ``Feature``."""
    targets: NDArray[np.int8]
    """Values of ``Target``."""
    prior: NDArray[np.float32]
    """The probability of a new state before anything is learned."""

    @classmethod
    def concatenate_columns(cls, parts: Sequence["ActionCandidates"]) -> "ActionCandidates":
        """Return the columns of all ``parts``, so that one numpy call serves many states."""
        if len(parts) == 1:
            return parts[0]
        return cls(
            np.concatenate([part.codes for part in parts]),
            np.concatenate([part.feature_indices for part in parts], axis=1),
            np.concatenate([part.targets for part in parts]),
            np.concatenate([part.prior for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.codes)

    def get_action(self, index: int) -> Action:
        code = int(self.codes[index])
        return KEY_ACTIONS[-code] if code < 0 else get_click(code % SIZE, code // SIZE)

    def find_index(self, action: Action) -> int | None:
        """Return the column of ``action``, or None if it is not a candidate."""
        code = action.y * SIZE + action.x if action.id == CLICK else -action.id
        matches = (self.codes == code).nonzero()[0]
        return int(matches[0]) if len(matches) and action.id != RESET else None


class CandidateGenerator:
    """Lists candidates under one ``tile_grid``, with or without clicks on the background."""

    def __init__(
        self, config: CandidateConfig, tile_grid: TileGrid | None, clicks_background: bool
    ) -> None:
        self._config = config
        self._key_candidates: dict[tuple[int, ...], ActionCandidates] = {}
        self._priors = np.array(
            [
                config.key_prior,
                config.undo_prior,
                config.object_prior,
                config.large_segment_prior,
                config.thin_segment_prior,
                config.background_prior,
            ],
            dtype=np.float32,
        )
        if not tile_grid or tile_grid.tile_size < config.min_tile_size:
            tile_grid = TileGrid(config.background_spacing, 0, 0)
        self._grid = tile_grid if clicks_background else None

    def list_candidates(
        self, percept: Percept, available_actions: tuple[int, ...], previous_frame: Frame | None
    ) -> ActionCandidates:
        """Return the available keys, a click per segment, and clicks spread over large segments.

        If a small object has moved since ``previous_frame``, the background around it is
        clicked too.
        """
        if CLICK not in available_actions:
            if available_actions not in self._key_candidates:
                candidates = self._encode_columns(_list_keys(available_actions), 0, None)
                self._key_candidates[available_actions] = candidates
            return self._key_candidates[available_actions]
        focus = None
        if previous_frame is not None and self._grid:
            focus = self._find_focus(previous_frame, percept)
        click_columns, state_hash = self._list_clicks(percept, focus)
        columns = np.concatenate([_list_keys(available_actions), *click_columns], axis=1)
        return self._encode_columns(columns, state_hash, focus)

    def _encode_columns(
        self, columns: Ints, state_hash: int, focus: tuple[int, int] | None
    ) -> ActionCandidates:
        """Hash the features of ``columns``, whose rows are code, shape, colour, type and target."""
        config = self._config
        codes, shapes, colours, types, targets = columns
        instances = _mix_bits(types) + codes
        contexts = _mix_bits(instances) + state_hash
        if focus:
            y, x = np.divmod(codes, SIZE)
            distance = np.hypot(x - focus[0], y - focus[1]).astype(np.intp)
            is_near = (codes >= 0) & (distance <= config.focus_radius)
            relative_contexts = _mix_bits(colours) + distance // config.focus_bin_width
            contexts = np.where(is_near, relative_contexts, contexts)
        features = [shapes + _SHAPE_OFFSET, colours, types + _TYPE_OFFSET, instances, contexts]
        indices = (_mix_bits(np.array(features)) >> 40) & (FEATURE_TABLE_SIZE - 1)
        return ActionCandidates(
            codes.astype(np.int16),
            indices.astype(np.int32),
            targets.astype(np.int8),
            self._priors.take(targets),
        )

    def _list_clicks(
        self, percept: Percept, focus: tuple[int, int] | None
    ) -> tuple[list[Ints], int]:
        """Return blocks of click columns, and a hash of the types of the state's small segments."""
        if max(percept.frame.shape) <= SIZE:
            segments = percept.objects
        else:
            segments = segment_outside(percept.frame[:SIZE, :SIZE], percept.mask[:SIZE, :SIZE])
        colour, area, height, width = (
            segments.colour,
            segments.area,
            segments.height,
            segments.width,
        )
        types = ((area * SIZE + height) * SIZE + width) * 256 + colour
        is_large = np.maximum(height, width) > SIZE // 2
        selected = np.flatnonzero(colour < MASKED)
        if len(selected) > (max_segments := self._config.max_segments):
            selected = selected[np.argsort(-area[selected], kind="stable")[:max_segments]]
        xs, ys = segments.click_points()
        codes = ys * SIZE + xs
        small_targets = np.where(np.minimum(height, width) < 2, Target.THIN_SEGMENT, Target.OBJECT)
        segment_columns = np.array(
            [
                codes,
                np.where(is_large, 0, types >> 8),
                colour + COLOUR_COUNT * is_large,
                np.where(is_large, COLOUR_COUNT + colour, types),
                np.where(is_large, Target.LARGE_SEGMENT, small_targets),
            ]
        )

        points, pixels = _list_background_points(self._grid, focus, segments.labels.shape)
        labels = segments.labels.take(pixels)
        is_background = np.bincount(labels, minlength=len(area))[labels] > 1
        is_background &= (colour[labels] < MASKED) & (points != codes[labels])
        background_columns = np.zeros((5, np.count_nonzero(is_background)), dtype=np.intp)
        background_columns[0] = points[is_background]
        background_columns[2:4] = COLOUR_COUNT + colour[labels[is_background]]
        background_columns[4] = Target.BACKGROUND
        state_hash = int((_mix_bits(types[~is_large]) >> 24).sum())
        return [segment_columns[:, selected], background_columns], state_hash

    def _find_focus(self, before: Frame, percept: Percept) -> tuple[int, int] | None:
        """Return the (x, y) where one compact object has replaced a more frequent colour."""
        after = percept.frame
        changed = np.flatnonzero((before != after) & ~percept.mask)
        if not 0 < len(changed) <= self._config.max_focus_area:
            return None
        counts = np.bincount(after.ravel(), minlength=COLOUR_COUNT)
        covered = changed[counts.take(after.take(changed)) < counts.take(before.take(changed))]
        ys, xs = (axis.tolist() for axis in np.divmod(covered, after.shape[1]))
        if not xs or max(max(xs) - min(xs), ys[-1] - ys[0]) > self._config.focus_radius:
            return None
        return sum(xs) // len(xs), sum(ys) // len(ys)


@lru_cache(maxsize=256)
def _list_keys(available_actions: tuple[int, ...]) -> Ints:
    """Return a column for each key among ``available_actions``."""
    keys = np.array(
        [key for key in available_actions if RESET < key <= UNDO and key != CLICK], dtype=np.intp
    )
    targets = np.where(keys == UNDO, Target.UNDO, Target.KEY)
    return np.array([-keys, -keys, _KEY_OFFSET + keys, _KEY_OFFSET + keys, targets])


@lru_cache(maxsize=1024)
def _list_background_points(
    grid: TileGrid | None, focus: tuple[int, int] | None, shape: tuple[int, ...]
) -> tuple[Ints, Ints]:
    """Return the tile centres and the points around ``focus``, as codes and as flat indices."""
    points = np.zeros(0, np.intp)
    if grid:
        size, x, y = grid
        xs, ys = (np.arange((origin + size // 2) % size, SIZE, size) for origin in (x, y))
        points = (ys[:, None] * SIZE + xs).ravel()
    if focus:
        around = np.clip(_FOCUS_OFFSETS + focus, 0, SIZE - 1)
        points = np.union1d(points, around[:, 1] * SIZE + around[:, 0])
    rows, columns = np.divmod(points, SIZE)
    is_inside = (rows < shape[0]) & (columns < shape[1])
    return points[is_inside], (rows * shape[1] + columns)[is_inside]


def _mix_bits(values: Ints) -> Ints:
    """Return a multiplicative hash of ``values``. The overflow is intended."""
    hashes: Ints = (values ^ (values >> 29)) * _HASH_MULTIPLIER
    return hashes
