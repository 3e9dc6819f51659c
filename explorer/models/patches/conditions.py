"""Induces a patch rule's conditions: a greedy cover of the matches at which it did not fire."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from explorer.models.patches.config import PatchModelConfig
from explorer.models.patches.image import Image
from explorer.models.patches.rule import CONTEXT_OFFSET, Condition, Example, PatchRule
from frame_processor.bitboards import FRAME_SIZE, UNKNOWN_COLOUR, make_box
from frame_processor.segmentation import Pixels

_PIXEL_COUNT = FRAME_SIZE * FRAME_SIZE
_PADDING = np.full(CONTEXT_OFFSET, UNKNOWN_COLOUR, dtype=np.uint8)


class ObservedStep(NamedTuple):
    """One transition, with the position of the clicked button, if any."""

    before: Image
    after: Image
    button: int | None


class ConditionInducer:
    """The features are the pixels around the patch, the frame's pixels, and its row and column."""

    def __init__(self, rule: PatchRule, config: PatchModelConfig) -> None:
        self._rule, self._config, margin = rule, config, config.condition_margin
        ys, xs = np.mgrid[-margin : rule.height + margin, -margin : rule.width + margin]
        self._offsets = (ys * FRAME_SIZE + xs).ravel()
        distances = abs(ys - ys.clip(0, rule.height - 1)) + abs(xs - xs.clip(0, rule.width - 1))
        self._priors = np.concatenate(
            [
                1 / (1 + config.distance_penalty * distances.ravel()),
                np.full(_PIXEL_COUNT, config.absolute_prior),
                np.full(2, config.position_prior),
            ]
        )

    def induce_conditions(self, history: Sequence[ObservedStep]) -> None:
        """Replace the conditions, so that they exclude the rule's errors and those in ``history``.

        Every positive example still satisfies them.
        """
        rule, config = self._rule, self._config
        rule.clear_conditions()
        buttons = {example.button for example in rule.positives}
        rule.buttons = buttons if len(buttons) <= config.max_remote_buttons else None
        positives, negatives = self._read_features(rule.positives), list(rule.negatives)
        while negatives := negatives + self._find_errors(history):
            state = len(rule.conditions), rule.positions, rule.buttons
            for example in self._cover_examples(positives, negatives):
                if example.button not in buttons:
                    rule.buttons = buttons
                elif all(example.position != other.position for other in rule.positives):
                    rule.positions &= ~(1 << example.position)
            if state == (len(rule.conditions), rule.positions, rule.buttons):
                break
            if len(rule.conditions) >= config.max_conditions:
                break
            negatives = []

    def _find_errors(self, history: Sequence[ObservedStep]) -> list[Example]:
        rule, errors = self._rule, list[Example]()
        for before, after, button in history:
            errors += [
                Example(before, position, button)
                for position in rule.find_positions(before.layers, button)
                if not rule.is_shown(after.layers, position)
            ]
            if len(errors) >= self._config.max_matches:
                break
        return errors

    def _read_features(self, examples: Iterable[Example]) -> Pixels:
        rows = []
        for (pixels, _), position, _ in examples:
            padded = np.concatenate([_PADDING, pixels, _PADDING])
            window = padded.take(self._offsets + position + CONTEXT_OFFSET)
            coordinates = np.array(divmod(position, FRAME_SIZE), dtype=np.uint8)
            rows.append(np.concatenate([window, pixels, coordinates]))
        return np.array(rows)

    def _cover_examples(self, positives: Pixels, negatives: list[Example]) -> list[Example]:
        """Add the conditions that exclude the most ``negatives``, and return those that remain."""
        rule, features = self._rule, self._read_features(negatives)
        remaining, required = np.arange(len(negatives)), positives[0]
        is_required = (positives == required).all(axis=0)
        is_required[:-2] &= required[:-2] != UNKNOWN_COLOUR
        presence_priors = self._priors * is_required * self._compute_rarity()[required]
        while len(remaining) and len(rule.conditions) < self._config.max_conditions:
            rows = features[remaining]
            forbidden = rows[0]
            is_forbidden = (positives != forbidden).all(axis=0) & (forbidden != UNKNOWN_COLOUR)
            is_forbidden[-2:] = False
            presence = (rows != required).sum(axis=0) * presence_priors
            absence = (rows == forbidden).sum(axis=0) * self._priors * is_forbidden
            if not presence.any() and not absence.any():
                break
            is_present = bool(presence.max() >= absence.max())
            feature = int((presence if is_present else absence).argmax())
            value = int((required if is_present else forbidden)[feature])
            self._add_condition(feature, value, is_present)
            remaining = remaining[(rows[:, feature] == value) == is_present]
        return [negatives[index] for index in remaining]

    def _compute_rarity(self) -> NDArray[np.float64]:
        """Return a factor near 1 per feature value, which breaks ties in favour of rare colours."""
        counts = np.bincount(self._rule.positives[0].image.pixels, minlength=FRAME_SIZE)
        return 1.1 - 0.1 * np.sqrt(counts / _PIXEL_COUNT)

    def _add_condition(self, feature: int, value: int, is_present: bool) -> None:
        rule, position = self._rule, feature - len(self._offsets)
        if position == _PIXEL_COUNT:
            rule.positions &= make_box(0, value, FRAME_SIZE, 1)
        elif position > _PIXEL_COUNT:
            rule.positions &= make_box(value, 0, 1, FRAME_SIZE)
        else:
            offset = position if position >= 0 else int(self._offsets[feature])
            rule.conditions.append(Condition(position >= 0, offset, value, is_present))
            if is_present:
                rule.colours.add(value)
