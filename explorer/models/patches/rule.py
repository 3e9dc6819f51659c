"""A patch rule: pixels before and after an action, and the conditions under which it fires."""

from collections import deque
from typing import NamedTuple

from explorer.models.patches.config import MAX_MARGIN, PatchModelConfig
from explorer.models.patches.image import Image, shift_down
from frame_processor.bitboards import FRAME_SIZE, Bitboard, Layers, get_bounds, make_box

CONTEXT_OFFSET = (MAX_MARGIN + 1) * FRAME_SIZE
"""The bit of a context that stands for the patch's position, so that earlier pixels fit."""


class PixelGroup(NamedTuple):
    """The pixels of a patch, relative to its top left, that go from one colour to another."""

    pixels: Bitboard
    before: int
    after: int


class Patch(NamedTuple):
    """A connected change. Equal patches have one rule."""

    groups: frozenset[PixelGroup]
    button_offset: int | None
    """The clicked button's position less the patch's. None for a key or a remote button."""


class Example(NamedTuple):
    """A ``position`` at which a patch matches ``image``, and the clicked ``button``, if any."""

    image: Image
    position: int
    button: int | None


class Condition(NamedTuple):
    """The pixel at ``offset``, from the patch or from the frame's corner, has or lacks a colour."""

    is_absolute: bool
    offset: int
    colour: int
    is_present: bool


class PatchRule:
    """Rewrites ``patch`` at every position at which it matches and the conditions hold."""

    def __init__(self, patch: Patch, config: PatchModelConfig) -> None:
        self.patch, self._config = patch, config
        self.footprint = sum(group.pixels for group in patch.groups)
        _, _, self.width, self.height = get_bounds(self.footprint)
        self.colours = {colour for group in patch.groups for colour in group[1:]}
        """The colours that the rule tests or draws."""
        self.positives: deque[Example] = deque(maxlen=config.max_examples)
        self.negatives: deque[Example] = deque(maxlen=config.max_examples)
        self.support = 0
        """Confirmations, less the errors that no condition could exclude."""
        self.allows_exchange = True
        self.buttons: set[int | None] | None = None
        """The remote buttons that trigger it. None allows all."""
        self._context: dict[int, Bitboard] | None = None
        self.clear_conditions()

    def clear_conditions(self) -> None:
        self.conditions: list[Condition] = []
        self.positions = make_box(0, 0, FRAME_SIZE + 1 - self.width, FRAME_SIZE + 1 - self.height)
        """Where it may fire."""

    def find_positions(self, layers: Layers, button: int | None) -> list[int]:
        """Return where the rule fires in ``layers`` after a key, or a click on ``button``."""
        candidates, offset = self.positions, self.patch.button_offset
        if offset is not None and button is not None:
            candidates &= shift_down(1 << button, offset)
        elif self.buttons is not None and button not in self.buttons:
            return []
        for pixels, colour, _ in self.patch.groups:
            candidates &= layers[colour] >> pixels.bit_length() - 1
            if not candidates:
                return []
        for is_absolute, offset, colour, is_present in self.conditions:
            if not is_absolute:
                shifted = shift_down(layers[colour], offset)
                candidates &= shifted if is_present else ~shifted
            elif layers[colour] >> offset & 1 != is_present:
                return []
        return self._verify_candidates(layers, candidates)

    def is_shown(self, after: Layers, position: int) -> bool:
        """Return whether ``after`` has the rule's result at ``position``."""
        return all(
            after[colour] >> position & pixels == pixels for pixels, _, colour in self.patch.groups
        )

    def add_positive(self, example: Example) -> None:
        """Confirm the rule, and reduce its context to the pixels that ``example`` shares."""
        self.support += 1
        self.positives.append(example)
        offset, layers = example.position - CONTEXT_OFFSET, example.image.layers
        if self._context is None:
            margin, (y, x) = self._config.context_margin, divmod(example.position, FRAME_SIZE)
            box = make_box(
                x - margin, y - margin, self.width + 2 * margin, self.height + 2 * margin
            )
            window = shift_down(box & ~(self.footprint << example.position), offset)
            self._context = dict.fromkeys(range(len(layers)), window)
        self._context = {
            colour: shared
            for colour, pixels in self._context.items()
            if (shared := pixels & shift_down(layers[colour], offset))
        }

    def compute_mismatch(self, layers: Layers, position: int) -> float:
        """Return the fraction of the pixels common to all positive examples that differ here."""
        total = matched = 0
        for colour, pixels in (self._context or {}).items():
            total += pixels.bit_count()
            matched += (pixels & shift_down(layers[colour], position - CONTEXT_OFFSET)).bit_count()
        return (total - matched) / (total + 1)

    def _verify_candidates(self, layers: Layers, candidates: Bitboard) -> list[int]:
        """Return the ``candidates`` that match. A differing pixel is tested on all at once."""
        positions: list[int] = []
        while candidates and len(positions) < self._config.max_matches:
            position = candidates.bit_length() - 1
            for pixels, colour, _ in self.patch.groups:
                if missing := pixels & ~(layers[colour] >> position):
                    candidates &= layers[colour] >> missing.bit_length() - 1
                    break
            else:
                positions.append(position)
                candidates ^= 1 << position
        return positions
