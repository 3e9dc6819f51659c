"""Decision list induction."""

from dataclasses import fields

from hypothesis import given, settings
from hypothesis import strategies as st

from explorer.models.objects.config import PredicateWeights, RuleConfig
from explorer.models.objects.facts import BLOCKED, NO_EFFECT, Effect, EffectKind, Predicate
from explorer.models.objects.rules import RuleLearner

STEP_UP = Effect(EffectKind.STEP, (0, -1))
FLOOR, WALL, DOOR, KEY_COLOUR = range(4)


def make_facts(**arguments):
    return frozenset((Predicate[name.upper()], value) for name, value in arguments.items())


def make_learner(**settings):
    return RuleLearner(RuleConfig(**settings))


def train_on_floor_and_wall(learner):
    learner.add_example(make_facts(ahead=FLOOR, target_position=1), [NO_EFFECT])
    return learner.add_example(make_facts(ahead=WALL, target_position=2), [BLOCKED])


def test_weights_cover_exactly_the_predicates():
    assert {field.name.upper() for field in fields(PredicateWeights)} == set(Predicate.__members__)


def test_learner_generalises_by_the_most_plausible_predicate():
    learner = make_learner()
    assert train_on_floor_and_wall(learner) > 0
    assert learner.predict(make_facts(ahead=WALL, target_position=9)) == BLOCKED
    assert learner.predict(make_facts(ahead=FLOOR, target_position=2)) == NO_EFFECT


def test_learner_uses_the_configured_weights():
    learner = make_learner(weights=PredicateWeights(target_position=2))
    train_on_floor_and_wall(learner)
    assert learner.predict(make_facts(ahead=WALL, target_position=9)) == NO_EFFECT
    assert learner.predict(make_facts(ahead=FLOOR, target_position=2)) == BLOCKED


def test_learner_has_no_cost_for_a_predicted_example():
    learner = make_learner()
    train_on_floor_and_wall(learner)
    assert learner.add_example(make_facts(ahead=WALL, target_position=5), [BLOCKED]) == 0


def test_learner_induces_a_conjunction():
    learner = make_learner()
    has_key, lacks_key = make_facts(colour_absent=KEY_COLOUR), make_facts(object_present=KEY_COLOUR)
    for position in range(4):
        door = make_facts(ahead=DOOR, target_position=position)
        floor = make_facts(ahead=FLOOR, target_position=position)
        learner.add_example(door | lacks_key, [BLOCKED])
        learner.add_example(floor | lacks_key, [NO_EFFECT])
        learner.add_example(door | has_key, [NO_EFFECT])
    door = make_facts(ahead=DOOR, target_position=7)
    assert learner.predict(door | lacks_key) == BLOCKED
    assert learner.predict(door | has_key) == NO_EFFECT


def test_learner_keeps_a_general_rule_behind_its_exception():
    learner = make_learner()
    for position in range(12):
        effect = NO_EFFECT if position == 8 else STEP_UP
        learner.add_example(make_facts(key=1, source_position=position), [effect])
    assert learner.predict(make_facts(key=1, source_position=8)) == NO_EFFECT
    assert learner.predict(make_facts(key=1, source_position=99)) == STEP_UP
    assert len(learner.rules) == 2


def test_learner_disambiguates_effects_with_later_examples():
    learner, move_to = make_learner(), Effect(EffectKind.MOVE_TO, (9, 0))
    for x in (3, 5):
        effects = [Effect(EffectKind.MOVE_BY, (9 - x, 0)), move_to]
        learner.add_example(make_facts(key=6, source_position=x), effects)
    assert learner.predict(make_facts(key=6, source_position=1)) == move_to


def test_discard_examples_keeps_other_levels():
    learner = make_learner()
    learner.add_example(make_facts(ahead=WALL, level=0), [BLOCKED])
    learner.add_example(make_facts(ahead=DOOR, level=1), [STEP_UP])
    learner.discard_examples((Predicate.LEVEL, 1))
    assert learner.predict(make_facts(ahead=WALL, level=2)) == BLOCKED
    assert learner.predict(make_facts(ahead=DOOR, level=2)) == NO_EFFECT


EXAMPLES = st.tuples(*[st.integers(0, 2)] * 3, st.sampled_from([NO_EFFECT, BLOCKED, STEP_UP]))


@settings(max_examples=80, deadline=None, derandomize=True)
@given(st.lists(EXAMPLES, max_size=25))
def test_learner_fits_the_latest_effect_of_every_example(examples):
    learner, expected = make_learner(), {}
    for key, ahead, signature, effect in examples:
        facts = make_facts(key=key, ahead=ahead, signature=signature)
        learner.add_example(facts, [effect])
        expected[facts] = effect
    assert {facts: learner.predict(facts) for facts in expected} == expected


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3), st.booleans()), max_size=20),
    st.lists(st.integers(0, 2), min_size=1, max_size=3),
)
def test_discarding_examples_equals_never_having_seen_them(steps, discarded_levels):
    learner, reference = make_learner(), make_learner()
    for level, colour, is_blocked in steps:
        example = make_facts(level=level, ahead=colour), [BLOCKED if is_blocked else NO_EFFECT]
        learner.add_example(*example)
        if level not in discarded_levels:
            reference.add_example(*example)
    for level in discarded_levels:
        learner.discard_examples((Predicate.LEVEL, level))
    reference.discard_examples((Predicate.LEVEL, -1))
    assert learner.rules == reference.rules
