"""Converts one observed transition into training examples for every prediction target."""

from dataclasses import replace

from explorer.models.objects.dynamics import Dynamics
from explorer.models.objects.facts import DISAPPEAR, NO_EFFECT, REFILL, RESTART, Effect, EffectKind
from explorer.models.objects.motion_examples import MotionExampleExtractor
from explorer.models.objects.state import ModelAction, ModelState, Outcome
from frame_processor.bitboards import diff_layers
from frame_processor.sprites import GameObject
from frame_processor.tracking import get_occupied_pixels


def train_on_termination(
    dynamics: Dynamics, state: ModelState, action: ModelAction, outcome: Outcome
) -> tuple[Outcome, int]:
    """Train on the death or restart ``outcome``, whose steps only the rules can supply.

    Return ``outcome`` with those steps, and the training cost.
    """
    context = dynamics.contexts.get_context(state, action)
    objects, attempts = dynamics.motion.move_objects(state, action, context)
    neighbours = dynamics.features.get_neighbour_facts(objects)
    events = dynamics.contexts.get_event_facts(
        context, state.background, objects, attempts, neighbours
    )
    cost = dynamics.rules.termination.add_example(events, [outcome.termination])
    return replace(outcome, attempts=tuple(attempts)), cost


def train_on_step(
    dynamics: Dynamics, state: ModelState, action: ModelAction, outcome: Outcome
) -> tuple[Outcome, int]:
    """Train on an ``outcome`` that continues the episode.

    Return ``outcome`` with the steps that explain it, and the cost, which is 0 if no rule changed.
    """
    rules, contexts = dynamics.rules, dynamics.contexts
    background, next_state = state.background, outcome.state
    context = contexts.get_context(state, action)
    motion = MotionExampleExtractor(dynamics, state, action, next_state)
    motion.train_rules()
    objects, attempts, cost = motion.objects, motion.attempts, motion.training_cost

    neighbours = dynamics.features.get_neighbour_facts(objects)
    events = contexts.get_event_facts(context, background, objects, attempts, neighbours)
    may_have_restarted = next_state == dynamics.initial_state
    cost += rules.termination.add_example(
        events, [NO_EFFECT, RESTART] if may_have_restarted else [NO_EFFECT]
    )
    cost += rules.budget_refill.add_example(
        events, [REFILL if outcome.refills_budget else NO_EFFECT]
    )

    for index, (old, new) in enumerate(zip(objects, next_state.objects, strict=False)):
        if old:
            facts = contexts.get_appearance_facts(
                context, action, background, index, old, attempts, neighbours
            )
            cost += rules.appearance_change.add_example(facts, _list_appearance_changes(old, new))

    changed = diff_layers(background.layers, next_state.background.layers)
    for facts, colour, pixels in contexts.find_vacated_cells(context, state, [*next_state.objects]):
        colours = next_state.background.get_colours(pixels)
        if len(colours) == 1:
            is_unchanged = colours[0] == colour
            effect = NO_EFFECT if is_unchanged else Effect(EffectKind.SET_COLOUR, colour=colours[0])
            cost += rules.vacated_cell_colour.add_example(facts, [effect])
        changed &= ~pixels

    occluded = get_occupied_pixels(next_state.objects)
    if tile_clicks := dynamics.get_tile_click_model(action):
        cost += tile_clicks.add_examples(background, action, next_state.background, occluded)
    elif dynamics.knowledge.config.dynamic_regions.enabled:
        occluded_before = get_occupied_pixels(state.objects)
        cost += dynamics.dynamic_regions.add_example(
            background, next_state.background, events, changed, occluded_before, occluded
        )
    return replace(outcome, attempts=tuple(attempts)), cost


def _list_appearance_changes(old: GameObject, new: GameObject | None) -> list[Effect]:
    """Return the appearance effects that turn ``old`` into ``new``."""
    if not new:
        return [DISAPPEAR]
    set_sprite = Effect(EffectKind.SET_SPRITE, sprite=new.sprite)
    if new.sprite is old.sprite:
        return [NO_EFFECT, set_sprite] if len(old.sprite.orientations) > 1 else [NO_EFFECT]
    before, after = old.sprite.layers, new.sprite.layers
    lost = [colour for colour in old.sprite.signature if before[colour] != after[colour]]
    gained = [colour for colour in new.sprite.signature if after[colour] & ~before[colour]]
    has_equal_shape = old.sprite.shape == new.sprite.shape
    if len(lost) == len(gained) == 1 and not after[lost[0]] and has_equal_shape:
        return [Effect(EffectKind.REPLACE_COLOUR, source=lost[0], colour=gained[0])]
    return [set_sprite]
