"""The patch model: each connected change of a transition is a rule for that key or click."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import combinations
from math import log
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from explorer.models.patches.conditions import ConditionInducer, ObservedStep
from explorer.models.patches.config import PatchModelConfig
from explorer.models.patches.image import (
    NO_EXCHANGE,
    Exchange,
    Image,
    exchange_colour,
    exchange_layers,
)
from explorer.models.patches.rule import Example, Patch, PatchRule, PixelGroup
from explorer.protocols import Prediction
from explorer.transitions import Transition, TransitionKind
from frame_processor.bitboards import (
    FRAME_SIZE,
    Bitboard,
    bitboard_to_mask,
    diff_layers,
    get_bounds,
    get_outline,
    make_box,
    mask_to_bitboard,
)
from frame_processor.percept import Percept
from game.types import CLICK, RESET, UNDO, Action

_NEIGHBOURHOOD = np.ones((3, 3), dtype=bool)
_NO_COLOUR = -1


class _Trigger(NamedTuple):
    """An action, with the colour, position and surroundings of the button that it clicks."""

    action_id: int
    colour: int = _NO_COLOUR
    button: int | None = None
    surroundings: Bitboard = 0

    def get_key(self, exchange: Exchange) -> tuple[int, int]:
        return self.action_id, exchange_colour(self.colour, exchange)


class _Firing(NamedTuple):
    rule: PatchRule
    position: int
    exchange: Exchange

    @property
    def footprint(self) -> Bitboard:
        return self.rule.footprint << self.position


class PatchModel:
    """A ``TransitionModel`` for keys and clicks on 64 by 64 frames. Its rules last for a game."""

    name = "patches"

    def __init__(self, config: PatchModelConfig | None = None) -> None:
        self._config = config = config or PatchModelConfig()
        self.accuracy = 0.5
        self._rules: dict[tuple[int, int], dict[Patch, PatchRule]] = defaultdict(dict)
        """By action id and clicked colour, from the least recently confirmed."""
        self._histories: dict[tuple[int, int], deque[ObservedStep]] = defaultdict(
            lambda: deque(maxlen=config.history_length)
        )
        self._palette: set[int] = set()
        """The colours that are assumed to be interchangeable."""

    def start_level(self, initial: Percept) -> None:
        """Do nothing: rules that do not fit the new level are corrected as they fail."""

    def predict(self, state: Percept, action: Action) -> Prediction | None:
        """Return ``state`` with every rule applied that fires; None for RESET and undo."""
        if not (trigger := self._create_trigger(state, action)):
            return None
        frame = state.frame.copy()
        for rule, position, exchange in self._find_firings(Image.from_percept(state), trigger):
            for pixels, _, colour in rule.patch.groups:
                frame[bitboard_to_mask(pixels << position)] = exchange_colour(colour, exchange)
        return Prediction(frame)

    def update(self, transition: Transition) -> None:
        """Restrict the rules that fired wrongly, and add rules for the unexplained changes."""
        trigger = self._create_trigger(transition.before, transition.action)
        if not trigger or transition.kind is not TransitionKind.STEP:
            return
        before, after = map(Image.from_percept, (transition.before, transition.after))
        step, changed = (
            ObservedStep(before, after, trigger.button),
            diff_layers(before[1], after[1]),
        )
        self._histories[trigger.get_key(NO_EXCHANGE)].appendleft(step)
        unexplained, errors = changed, dict[PatchRule, _Firing]()
        for firing in self._find_firings(before, trigger):
            if firing.rule.is_shown(exchange_layers(after[1], firing.exchange), firing.position):
                self._confirm_rule(firing, trigger, before)
                unexplained &= ~firing.footprint
            else:
                errors[firing.rule] = firing
        for firing in errors.values():
            self._restrict_rule(firing, trigger, before)
        if changed or errors:
            is_exact = not unexplained and not errors
            self.accuracy += self._config.accuracy_rate * (is_exact - self.accuracy)
        if unexplained and changed.bit_count() <= self._config.max_changed_pixels:
            for pixels in self._split_changes(changed):
                if pixels & unexplained:
                    self._explain_change(pixels, trigger, step)

    def _create_trigger(self, state: Percept, action: Action) -> _Trigger | None:
        if action.id in (RESET, UNDO) or state.frame.shape != (FRAME_SIZE, FRAME_SIZE):
            return None
        if action.id != CLICK:
            return _Trigger(action.id)
        segments, radius = state.objects, self._config.click_radius
        label = segments.labels[action.y, action.x]
        x, y = int(segments.left[label]), int(segments.top[label])
        width, height = int(segments.right[label]) - x, int(segments.bottom[label]) - y
        if max(width, height) > self._config.max_button_size:
            x, y, width, height = action.x, action.y, 1, 1
        box = make_box(x - radius, y - radius, width + 2 * radius, height + 2 * radius)
        return _Trigger(CLICK, int(segments.colour[label]), y * FRAME_SIZE + x, box)

    def _list_exchanges(self) -> list[Exchange]:
        return [NO_EXCHANGE, *combinations(sorted(self._palette), 2)]

    def _find_firings(self, image: Image, trigger: _Trigger) -> list[_Firing]:
        """Return matches that do not overlap, preferring large patches in a familiar context."""
        config, matches = self._config, []
        for exchange in self._list_exchanges():
            layers, is_exchanged = exchange_layers(image.layers, exchange), exchange != NO_EXCHANGE
            for rule in reversed(self._rules.get(trigger.get_key(exchange), {}).values()):
                if rule.support < 0 or (
                    is_exchanged and (not rule.allows_exchange or rule.colours.isdisjoint(exchange))
                ):
                    continue
                for position in rule.find_positions(layers, trigger.button):
                    mismatch = rule.compute_mismatch(layers, position)
                    if not is_exchanged or mismatch <= config.max_exchange_mismatch:
                        cost = mismatch - config.area_weight * log(rule.footprint.bit_count())
                        matches.append((cost, _Firing(rule, position, exchange)))
        firings, covered = [], 0
        for _, firing in sorted(matches, key=lambda match: match[0]):
            if not firing.footprint & covered:
                covered |= firing.footprint
                firings.append(firing)
        return firings

    def _confirm_rule(self, firing: _Firing, trigger: _Trigger, before: Image) -> None:
        rule, position, exchange = firing
        rule.add_positive(Example(before.exchange_colours(exchange), position, trigger.button))
        rules = self._rules[trigger.get_key(exchange)]
        rules[rule.patch] = rules.pop(rule.patch, rule)
        if len(rules) > self._config.max_rules:
            del rules[next(iter(rules))]

    def _restrict_rule(self, firing: _Firing, trigger: _Trigger, before: Image) -> None:
        rule, position, exchange = firing
        image = before.exchange_colours(exchange)
        rule.negatives.append(Example(image, position, trigger.button))
        self._induce_conditions(firing, trigger)
        if position in rule.find_positions(image.layers, trigger.button):
            rule.support -= exchange == NO_EXCHANGE
            rule.allows_exchange &= exchange == NO_EXCHANGE

    def _induce_conditions(self, firing: _Firing, trigger: _Trigger) -> None:
        history = self._histories[trigger.get_key(firing.exchange)]
        ConditionInducer(firing.rule, self._config).induce_conditions(history)

    def _split_changes(self, changed: Bitboard) -> Iterator[Bitboard]:
        """Yield the components of ``changed``, which may have gaps of two pixels."""
        mask = bitboard_to_mask(changed)
        labels, count = ndimage.label(ndimage.binary_dilation(mask, _NEIGHBOURHOOD), _NEIGHBOURHOOD)
        if count <= self._config.max_patches:
            yield from (mask_to_bitboard(mask & (labels == label + 1)) for label in range(count))

    def _explain_change(self, pixels: Bitboard, trigger: _Trigger, step: ObservedStep) -> None:
        """Add the change at ``pixels`` to the rule with that patch, which may be a new one."""
        x, y, _, _ = get_bounds(pixels)
        position, is_changed = y * FRAME_SIZE + x, bitboard_to_mask(pixels).ravel()
        before, after = step.before, step.after
        pairs = zip(
            before.pixels[is_changed].tolist(), after.pixels[is_changed].tolist(), strict=True
        )
        groups = [
            PixelGroup((pixels & before.layers[old] & after.layers[new]) >> position, old, new)
            for old, new in set(pairs)
        ]
        offset = None
        if trigger.button is not None and pixels & trigger.surroundings:
            offset = trigger.button - position
        firing = self._find_rule(groups, offset, position, trigger)
        self._confirm_rule(firing, trigger, before)
        self._induce_conditions(firing, trigger)
        _, old, new = groups[0]
        is_figure = not get_outline(pixels) & (before.layers[old] | before.layers[new])
        if (
            len(groups) == 1
            and is_figure
            and pixels.bit_count() >= self._config.min_recoloured_area
        ):
            self._palette |= {old, new}

    def _find_rule(
        self, groups: list[PixelGroup], button_offset: int | None, position: int, trigger: _Trigger
    ) -> _Firing:
        """Return the rule that has ``groups`` under some exchange of colours, or a new one."""
        for exchange in self._list_exchanges():
            exchanged = frozenset(
                PixelGroup(pixels, exchange_colour(old, exchange), exchange_colour(new, exchange))
                for pixels, old, new in groups
            )
            rules = self._rules.get(trigger.get_key(exchange), {})
            rule = rules.get(Patch(exchanged, button_offset))
            if rule and (rule.allows_exchange or exchange == NO_EXCHANGE):
                return _Firing(rule, position, exchange)
        rule = PatchRule(Patch(frozenset(groups), button_offset), self._config)
        return _Firing(rule, position, NO_EXCHANGE)
