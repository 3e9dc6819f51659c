"""The agent's config, its overrides, and the component switches."""

import ast
import inspect
from contextlib import suppress
from dataclasses import FrozenInstanceError, fields, is_dataclass
from functools import cache

import pytest
from agent_helpers import MODELS, make_agent, make_dot_frame, make_observation, play_actions
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import compose_frame, parse_pixels
from tiny_worlds import Maze, Patrol, Switches, TinyGame

from agents import COMPONENTS, disable_components
from arc_explorer import (
    CLICK,
    Action,
    AgentConfig,
    HeuristicAgent,
    InvalidInputError,
    apply_overrides,
    flatten_config,
)
from explorer.config import ArbiterConfig
from explorer.planning.object_policy import ObjectPolicy

DEFAULTS = flatten_config(AgentConfig())


def test_overrides_accept_text_and_change_only_their_fields():
    overrides = {
        "arbiter.head_start": " 50",
        "components.reset_edges": "Off",
        "log.max_length": 1e3,
    }
    values = flatten_config(apply_overrides(AgentConfig(), overrides))
    changed = {name: value for name, value in values.items() if value != DEFAULTS[name]}
    assert changed == dict(zip(overrides, (50, False, 1000), strict=True))
    assert isinstance(values["log.max_length"], int)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("head_start", 1, "similar fields: arbiter.head_start"),
        ("arbiter", 1, "unknown config field"),
        ("arbiter.head_start", "1.5", "an integer from 0 up"),
        ("arbiter.head_start", True, "an integer from 0 up"),
        ("arbiter.cycle_length", 0, "an integer from 1 up"),
        ("arbiter.min_accuracy", "nan", "a number from 0 to 1"),
        ("components.object_model", "maybe", "true or false"),
    ],
)
def test_invalid_override_is_rejected_with_its_cause(name, value, message):
    with pytest.raises(InvalidInputError, match=message):
        apply_overrides(AgentConfig(), {name: value})


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sampled_from(list(DEFAULTS)), st.text() | st.floats() | st.integers() | st.none())
def test_any_override_is_applied_with_the_field_type_or_rejected(name, value):
    with suppress(InvalidInputError):
        result = flatten_config(apply_overrides(AgentConfig(), {name: value}))[name]
        assert isinstance(result, int | float | tuple)
        assert isinstance(result, bool) == isinstance(DEFAULTS[name], bool)


def test_every_default_survives_a_round_trip_through_text():
    overrides = {name: str(value) for name, value in DEFAULTS.items()}
    assert apply_overrides(AgentConfig(), overrides) == AgentConfig()


def test_agent_validates_a_constructed_config():
    with pytest.raises(InvalidInputError, match=r"arbiter\.cycle_length"):
        HeuristicAgent(config=AgentConfig(arbiter=ArbiterConfig(cycle_length=0)))
    with pytest.raises(InvalidInputError, match="must be an AgentConfig"):
        HeuristicAgent(config={})


def iterate_sections(section):
    yield section
    for field in fields(section):
        if is_dataclass(value := getattr(section, field.name)):
            yield from iterate_sections(value)


def test_every_section_is_frozen_and_documented():
    for section in iterate_sections(AgentConfig()):
        assert ast.get_docstring(ast.parse(inspect.getsource(type(section))).body[0])
        with pytest.raises(FrozenInstanceError):
            setattr(section, fields(section)[0].name, 0)


def test_unknown_component_is_rejected():
    with pytest.raises(InvalidInputError, match="choose from"):
        disable_components(AgentConfig(), ["wheels"])


@cache
def list_maze_actions(*disabled):
    return [action for action, _ in play_actions(make_agent(*disabled), TinyGame(Maze, 0), 150)]


@pytest.mark.parametrize("component", sorted(COMPONENTS.keys() - {*MODELS, "goal_inference"}))
def test_switch_changes_nothing_in_a_game_that_does_not_use_its_component(component):
    """The object model alone solves a plain maze, with static walls and no counter."""
    assert list_maze_actions("tile_model", component) == list_maze_actions("tile_model")


@pytest.mark.parametrize("disabled", [(), ("tile_model",)])
def test_tile_model_switch_decides_whether_rules_are_pictured(disabled):
    has_pictures = any("rule_pictures" in (a.notes or {}) for a in list_maze_actions(*disabled))
    assert has_pictures == (not disabled)


def play_with_object_policy(mechanic, *disabled):
    """Return the object policy and all rules that it held, after two levels or 400 actions."""
    config = disable_components(AgentConfig(), ["tile_model", *disabled])
    policy, rules = ObjectPolicy(config), set()
    agent = HeuristicAgent(0, config=config, policies=[policy])
    for _ in play_actions(agent, TinyGame(mechanic, 0), 400):
        rules.update(agent.describe_beliefs().rules)
        if policy.model.level.level_index == 2:
            break
    return policy, rules


def test_goal_inference_switch_keeps_the_transfer_of_objects():
    enabled, disabled = (play_with_object_policy(Maze, *off)[0] for off in ([], ["goal_inference"]))
    assert enabled._planner._goal_policy.confirmed and not disabled._planner._goal_policy.confirmed
    assert disabled.knowledge.previous_sprites


@pytest.mark.parametrize(
    ("component", "mechanic", "prefix"),
    [
        ("dynamic_regions", Switches, "dynamic_region"),
        ("autonomous_objects", Patrol, "autonomous_motion"),
    ],
)
def test_model_switch_removes_only_its_rules(component, mechanic, prefix):
    enabled, disabled = (play_with_object_policy(mechanic, *off)[1] for off in ([], [component]))
    assert any(prefix in rule.partition(":")[0] for rule in enabled)
    assert not any(prefix in rule.partition(":")[0] for rule in disabled)
    assert any(rule.startswith("intended_motion") for rule in disabled)


@pytest.mark.parametrize("is_enabled", [True, False])
def test_action_repeats_switch_decides_between_retrying_and_learning(is_enabled):
    config = apply_overrides(AgentConfig(), {"components.action_repeats": is_enabled})
    policy = ObjectPolicy(config)
    agent = HeuristicAgent(config=config, policies=[policy])
    for position in range(6):
        agent.observe(make_observation(make_dot_frame(position), available=(4,)), Action(4))
    action = agent.act(make_observation(make_dot_frame(5), available=(4,)))
    has_learned_failure = policy.model.episode.last_outcome is not None
    assert (action.reason.startswith("retry"), has_learned_failure) == (is_enabled, not is_enabled)


@pytest.mark.parametrize("disabled", [[], ["counter_mask"]])
def test_counter_mask_switch_decides_whether_an_interior_counter_is_masked(disabled):
    agent = make_agent(*disabled)
    for step in range(8):
        frame = compose_frame((10, 40, parse_pixels("7" * (40 - step))))
        agent.observe(make_observation(frame), Action(1 + step % 2))
    assert agent.mask.any() == (not disabled)


def click_and_get_level(disabled, draw_click):
    agent, frame = make_agent(*disabled), compose_frame()
    for x, y in ((10, 10), (34, 18), (50, 42), (18, 50)):
        agent.observe(make_observation(frame, available=(CLICK,)), Action(CLICK, x, y))
        frame = draw_click(frame, x, y)
    agent.update(make_observation(frame, available=(CLICK,)))
    return agent._level


@pytest.mark.parametrize("disabled", [[], ["cursor_filter"]])
def test_cursor_filter_switch_decides_whether_the_cursor_is_erased(disabled):
    cross = parse_pixels("..b.. ..b.. bbbbb ..b.. ..b..")
    level = click_and_get_level(disabled, lambda frame, x, y: compose_frame((x - 2, y - 2, cross)))
    assert level.percept.frame.any() == bool(disabled)


@pytest.mark.parametrize("disabled", [[], ["tile_clicks"]])
def test_tile_clicks_switch_decides_whether_a_click_grid_is_found(disabled):
    def paint_tile(frame, x, y):
        frame = frame.copy()
        frame[y - 2 : y + 6, x - 2 : x + 6] = 3
        return frame

    level = click_and_get_level(disabled, paint_tile)
    assert level.pipeline.click_grid == (None if disabled else (8, 0, 0))
