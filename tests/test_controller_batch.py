"""The action batch parser, including fuzzing."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arc_explorer.controller.action_batch import (
    ACTION_NAMES,
    MAX_BATCH_LENGTH,
    format_action,
    parse_action_batch,
)
from game import CLICK, DOWN, LEFT, RESET, UP, Action, InvalidInputError

EXPECTED = [Action(UP), Action(UP), Action(CLICK, 12, 30), Action(LEFT)]
COORDINATES = st.integers(0, 63)
ACTIONS = st.builds(Action, st.sampled_from([0, 1, 2, 3, 4, 5, 7])) | st.builds(
    Action, st.just(CLICK), COORDINATES, COORDINATES
)
FRAGMENTS = st.sampled_from([*ACTION_NAMES, *" ,;*()[]=xy-.\n\0", "0", "7", "63", "64", "9" * 5000])


@pytest.mark.parametrize(
    "batch",
    [
        "up*2 click 12 30 left",
        "UP, Up; Click(12,30), LEFT",
        "\ufeffup x2\r\nclick (x=12, y=30)\u00a0left\n",
        "ACTION1 \u00d7 2 ACTION6 12,30 ACTION3",
        '["up", "up", "click 12 30", "left"]',
        "\u201cup up click 12 30 left\u201d",
        ["up * 2", Action(CLICK, 12, 30), LEFT],
        (np.int64(UP), "up", "click 12 30 left"),
    ],
)
def test_parser_accepts_equivalent_spellings(batch):
    assert parse_action_batch(batch) == EXPECTED


def test_parser_accepts_a_single_action():
    assert parse_action_batch(Action(DOWN)) == parse_action_batch(DOWN) == [Action(DOWN)]
    assert parse_action_batch(RESET) == [Action(RESET)]


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        ("", "empty"),
        ([], "empty"),
        ("up jump", "cannot parse 'jump'"),
        ("up 3", "cannot parse '3'"),
        ("upup", "cannot parse"),
        ("up*-1", "cannot parse"),
        ("up*1.5", "cannot parse"),
        ("up*0", "at least 1"),
        ("up*999999999", "at most 200"),
        ("up*150 down*51", "at most 200"),
        ("up 3 4", "no coordinates"),
        ("click", "two whole numbers"),
        ("click 3", "two whole numbers"),
        ("click 3 4.5", "two whole numbers"),
        ("click y=3 x=4", "two whole numbers"),
        ("click(3,4", "two whole numbers"),
        ("click 3 4 5", "cannot parse '5'"),
        ("click 64 0", r"0 to 63, not \(64, 0\)"),
        ("click -1 0", r"0 to 63, not \(-1, 0\)"),
        (CLICK, "two whole numbers"),
        ([8], "0 to 7, not 8"),
        ([True], "not bool"),
        (None, "not NoneType"),
        (b"\1", "not bytes"),
        ({"up", "down"}, "not set"),
    ],
)
def test_parser_names_the_cause_of_a_malformed_batch(batch, message):
    with pytest.raises(InvalidInputError, match=message):
        parse_action_batch(batch)


@given(st.lists(ACTIONS, min_size=1, max_size=20), st.sampled_from([" ", ",", "; ", "\r\n"]))
def test_parser_inverts_format_action(actions, separator):
    assert parse_action_batch(separator.join(map(format_action, actions))) == actions


@settings(max_examples=600)
@given(
    st.text() | st.lists(FRAGMENTS, max_size=12).map("".join) | st.lists(FRAGMENTS).map(" ".join)
)
def test_parser_returns_actions_or_a_short_error_for_any_text(text):
    try:
        actions = parse_action_batch(text)
    except InvalidInputError as error:
        assert str(error).isprintable() and len(str(error)) < 400
    else:
        assert 1 <= len(actions) <= MAX_BATCH_LENGTH
        assert parse_action_batch([format_action(action) for action in actions]) == actions
