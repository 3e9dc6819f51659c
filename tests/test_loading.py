"""Parsing of agent options."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arc_explorer.loading import AgentSpec, parse_option_value


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3", 3),
        ("0.5", 0.5),
        ("true", True),
        ("False", False),
        ("None", None),
        ("[1, 2]", [1, 2]),
        ("1,2", (1, 2)),
        ('"3"', "3"),
        ("gpt-4.1", "gpt-4.1"),
        ("weights/a b.npz", "weights/a b.npz"),
        ("", ""),
    ],
)
def test_parse_option_value_reads_literals_and_keeps_other_text(text, expected):
    value = parse_option_value(text)
    assert (type(value), value) == (type(expected), expected)


@pytest.mark.filterwarnings("ignore")
@given(st.text() | st.text("{}[](),:'\"019.e-jbNaInfity\\"))
def test_agent_spec_serialises_any_option_as_strict_json(text):
    options = AgentSpec("random", (("name", text),)).serialise_options()
    assert list(json.loads(json.dumps(options, allow_nan=False))) == ["name"]
