"""The manifest parser, and the project's own manifest."""

import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from game import GameError
from game.puzzlescript.manifest import ManifestEntry, parse_manifest, read_manifest

SPLITS_PATH = Path(__file__).parents[1] / "benchmarks" / "puzzlescript_splits.json"
ENTRY = {"id": "a", "file": "a.txt", "levels": [1, 3], "actions": [1], "action_limits": [9, 9]}
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 8) | st.floats() | st.text("a./\\\0 -", max_size=5),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(st.text(max_size=2), values),
    max_leaves=4,
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_parse_manifest_reads_json_encodings(encoding):
    expected = [ManifestEntry("a", "a.txt", None, [1, 3], [1], [9, 9])]
    assert parse_manifest(json.dumps([ENTRY]).encode(encoding)) == expected


def test_parse_manifest_normalizes_split_and_whole_floats():
    (entry,) = parse_manifest(
        json.dumps([{**ENTRY, "split": " Dev.", "levels": [1.0, 3]}]).encode()
    )
    assert (entry.split, repr(entry.levels)) == ("dev", "[1, 3]")


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"id": "../b"}, "entry 2: id must be"),
        ({"id": "A"}, "id 'a' is used by 2 entries"),
        ({"file": "../b.txt"}, "inside the source directory"),
        ({"file": "/b.txt"}, "inside the source directory"),
        ({"level": [1]}, "unknown field 'level'"),
        ({"levels": [-1, 3]}, "levels must contain integers of at least 0, not -1"),
        ({"levels": [1]}, "action_limits has 2 values, but levels has 1"),
        ({"actions": [6]}, "actions must be 1 to 5, not 6"),
        ({"action_limits": [True, 0]}, "not True"),
    ],
)
def test_parse_manifest_names_invalid_field(changes, expected):
    with pytest.raises(ValueError, match=expected):
        parse_manifest(json.dumps([ENTRY, {**ENTRY, "id": "b", **changes}]).encode())


@pytest.mark.parametrize("text", ["", "{}", "[]", "[" * 100_000, '[{"id": "a", "id": "b"}]'])
def test_read_manifest_names_invalid_file(tmp_path, text):
    (tmp_path / "list.json").write_text(text)
    with pytest.raises(GameError, match=r"list\.json"):
        read_manifest(tmp_path / "list.json")


@given(
    st.binary(max_size=30)
    | st.dictionaries(st.sampled_from([*ENTRY, "split"]), JSON_VALUES, max_size=2).map(
        lambda changes: json.dumps([{**ENTRY, **changes}]).encode()
    )
)
def test_parse_manifest_returns_valid_entries_or_raises_value_error(data):
    try:
        (entry,) = parse_manifest(data)
    except ValueError as error:
        assert "\n" not in str(error)
    else:
        assert entry.id.isascii() and Path(entry.id).name == entry.id
        assert Path("/source", entry.file).resolve().is_relative_to("/source")
        assert set(entry.actions or ()) <= {1, 2, 3, 4, 5}
        assert all(limit > 0 for limit in entry.action_limits or ())


def test_project_manifest_has_both_splits_with_disjoint_authors():
    level_counts = Counter()
    for entry in read_manifest(SPLITS_PATH):
        level_counts[entry.split] += len(entry.levels)
    assert level_counts == {"dev": 285, "validation": 146}
    items = json.loads(SPLITS_PATH.read_bytes())
    authors = [{item["author"] for item in items if item["split"] == s} for s in level_counts]
    assert set.intersection(*authors) <= {None}


def test_parse_manifest_accepts_windows_separators():
    (entry,) = parse_manifest(json.dumps([{**ENTRY, "file": "games\\a.txt"}]).encode())
    assert entry.file == "games/a.txt"
