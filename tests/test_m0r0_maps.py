"""The level map parser, on canonical, reformatted, invalid and fuzzed text."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from game.m0r0 import Level, M0r0, parse_levels
from game.m0r0.level import SYMBOLS
from game.types import Action, GameError

CANONICAL_TEXT = "colours: 6 7\nbaseline: 9\nA.#\n=xB\n\nAgGB\n"
LEVELS = (Level(("A.#", "=xB"), (6, 7), 9), Level(("AgGB",)))


@pytest.mark.parametrize(
    "text",
    [
        CANONICAL_TEXT,
        CANONICAL_TEXT.rstrip(),
        "\ufeff" + CANONICAL_TEXT,
        CANONICAL_TEXT.replace("\n", "\r\n"),
        CANONICAL_TEXT.replace("\n", " \t\n    "),
        "\n\n" + CANONICAL_TEXT.replace("\n\n", "\n\n \n\n") + "\n\n",
        CANONICAL_TEXT.replace("colours: 6 7", "Colors : 6, 7"),
        CANONICAL_TEXT.replace("9\n", "9\n\n"),
    ],
)
def test_parse_levels_ignores_formatting_variants(text):
    assert parse_levels(text) == LEVELS


@pytest.mark.parametrize(
    ("maps", "message"),
    [
        ("", "no level map"),
        ([], "at least one"),
        ("A.B\n\nA.B\n..", "level 2, from line 3: row 2 has 2 cells, but row 1 has 3"),
        (["A.B", "A?B"], r"item 2 .* row 1 has '\?'"),
        ("A B", "has ' '"),
        ("A..", "exactly one twin B, not 0"),
        ("AAB", "exactly one twin A, not 2"),
        ("AB" + "." * 20, "at most 21 by 21, not 22 by 1"),
        ("colours: 3 16\nAB", "0 to 15"),
        ("colours: 3\nAB", "line 1: colours takes two colours"),
        ("size: 3\nAB", "unknown setting 'size'"),
        ("baseline: 1\nbaseline: 2\nAB", "line 2: baseline is set twice"),
        ("AB\nbaseline: 2", "settings go above"),
        ("baseline: -1\nAB", "a number of actions"),
        ("baseline: \u00b2\nAB", "a number of actions"),
        ("baseline: " + "9" * 5000 + "\nAB", "a number of actions"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_m0r0_names_cause_of_invalid_map(maps, message):
    with pytest.raises(GameError, match=message):
        M0r0(maps)


@st.composite
def generate_levels(draw):
    width, height = draw(st.integers(2, 21)), draw(st.integers(1, 21))
    filler_symbols = st.text(SYMBOLS.replace("AB", ""), min_size=1, max_size=30)
    cells = "".join(
        draw(st.permutations("AB" + (draw(filler_symbols) * 441)[: width * height - 2]))
    )
    rows = tuple(cells[i : i + width] for i in range(0, len(cells), width))
    colours = draw(st.tuples(st.integers(0, 15), st.integers(0, 15)))
    return Level(rows, colours, draw(st.integers(0, 999)))


actions = st.builds(Action, st.integers(0, 7), st.integers(0, 63), st.integers(0, 63))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(generate_levels(), st.lists(actions, max_size=30))
def test_level_round_trips_through_text_and_is_playable(level, script):
    game = M0r0(str(level))
    assert game.levels == (level,)
    for observation in [game.start(), *map(game.step, script)]:
        assert all(frame.shape == (64, 64) and frame.max() < 16 for frame in observation.frames)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.integers(0, len(CANONICAL_TEXT)),
    st.integers(0, 5),
    st.text(max_size=4) | st.text(SYMBOLS + ":\n"),
)
@example(0, 0, ":")
def test_parse_levels_accepts_or_rejects_fuzzed_text_in_one_line(start, deleted_length, inserted):
    try:
        parsed = parse_levels(
            CANONICAL_TEXT[:start] + inserted + CANONICAL_TEXT[start + deleted_length :]
        )
    except GameError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert parse_levels("\n\n".join(map(str, parsed))) == parsed
