"""Finding and selecting games in a games directory, compared with the toolkit."""

import json

import pytest
from helpers import WALK, write_game
from hypothesis import given, settings
from hypothesis import strategies as st

from arc_explorer.sources import find_closest_version, find_game, local_games
from game import GameError, GameInfo, find_games
from game.directory import parse_metadata

pytestmark = pytest.mark.usefixtures("engine")


def list_game_ids(games_dir, *prefixes):
    return [game.info.game_id for game in local_games(games_dir, prefixes)]


def test_find_games_ignores_formatting_variants(tmp_path):
    text = '\ufeff{\r\n\r\n "game_id": "WALK-1", "local_dir": "/", "baseline_actions": ["4"]}\r\n'
    (write_game(tmp_path) / "metadata.json").write_bytes(text.encode())
    [game] = find_games(str(tmp_path))
    assert (game.info, game.source.name) == (GameInfo("WALK-1", (4,)), "walk.py")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not JSON"),
        ("[]", "JSON object"),
        ('{"model": "large"}', "game_id"),
        ('{"game_id": "../x"}', "class_name"),
        ('{"game_id": "walk", "class_name": "../X"}', "class_name"),
        ('{"game_id": "walk", "baseline_actions": ["four"]}', "baseline_actions"),
        ('{"game_id": "walk", "date_downloaded": "01/02/2026"}', "date_downloaded"),
        (f'{{"game_id": "{WALK}"}}', "walk.py.*missing"),
    ],
)
def test_invalid_metadata_is_a_warning_unless_no_game_remains(tmp_path, caplog, text, message):
    (tmp_path / "metadata.json").write_text(text)
    with pytest.raises(GameError, match=f"metadata.json: .*{message}"):
        find_games(tmp_path)
    write_game(tmp_path)
    assert list_game_ids(tmp_path) == [WALK]
    assert f"skipping {tmp_path / 'metadata.json'}" in caplog.text


def test_find_games_follows_symlinks_once(tmp_path):
    (root := tmp_path / "set").mkdir()
    (root / "game").symlink_to(write_game(tmp_path))
    (root / "loop").symlink_to(root)
    assert len(find_games(root)) == 1


def test_find_games_warns_about_duplicate_id(tmp_path, caplog):
    write_game(tmp_path, path="new", date_downloaded="2026-02-01")
    write_game(tmp_path, path="old", date_downloaded="2026-01-01")
    assert [game.source.parent.name for game in find_games(tmp_path)] == ["new"]
    assert "same game_id" in caplog.text


@pytest.mark.parametrize("is_flat", [False, True])
def test_local_games_selects_latest_version_with_warning(tmp_path, caplog, is_flat):
    for game_id, month in (("walk-v10", 6), ("walk-v1", 1), ("walk-v2", 2)):
        path = game_id if is_flat else None
        write_game(tmp_path, game_id, path=path, date_downloaded=f"2026-0{month}-01T00:00:00")
    assert list_game_ids(tmp_path) == list_game_ids(tmp_path, "w", "WALK") == ["walk-v10"]
    assert "older versions, unless named in full: walk-v1, walk-v2" in caplog.text
    assert list_game_ids(tmp_path, "walk-v1", "walk") == ["walk-v1", "walk-v10"]
    assert find_closest_version("walk-v1", tmp_path).info.game_id == "walk-v1"
    assert find_closest_version("walk-v9", tmp_path).info.game_id == "walk-v10"
    assert find_closest_version("walk", tmp_path).info.game_id == "walk-v10"


def test_hyphenated_ids_are_separate_games(tmp_path, caplog):
    game_ids = ["my-cave", "my-cave-2", "my-lake"]
    for game_id in game_ids:
        write_game(tmp_path, game_id, path=game_id, class_name="Walk")
    assert list_game_ids(tmp_path) == list_game_ids(tmp_path, "my") == game_ids
    assert not caplog.text
    for game_id in game_ids:
        assert find_game(game_id, tmp_path).info.game_id == game_id
        assert find_closest_version(game_id, tmp_path).info.game_id == game_id
    with pytest.raises(GameError, match="ambiguous"):
        find_game("my", tmp_path)
    with pytest.raises(GameError, match="no game is named"):
        find_closest_version("my-hill", tmp_path)


def test_local_games_treats_string_as_one_prefix(games_dir):
    assert [game.info.game_id for game in local_games(str(games_dir), "walk")] == [WALK]


baselines = st.integers(-9, 99) | st.sampled_from([4.0, 4.5, "7", " 7 ", "7.0", "x", True, None])
dates = st.sampled_from(
    [None, "2026-01-02", "2026-01-02 03:04:05Z", "2026-01-02T03:04+02:00", 1.7e9, 17 * 10**11, "x"]
)
metadata_objects = st.fixed_dictionaries(
    {
        "game_id": st.from_regex(
            r"[a-zA-Zé][a-zA-Z0-9_]{0,5}([-. ][a-zA-Z0-9.]{0,3}){0,2}", fullmatch=True
        )
    },
    optional={
        "class_name": st.sampled_from([None, "MyGame", "_Game", "game"]),
        "baseline_actions": st.none() | st.lists(baselines, max_size=3),
        "date_downloaded": dates,
    },
)


@settings(max_examples=300)
@given(metadata=metadata_objects)
def test_parse_metadata_agrees_with_toolkit(toolkit, tmp_path_factory, metadata):
    directory = tmp_path_factory.getbasetemp()
    try:
        expected = toolkit.EnvironmentInfo.model_validate_json(json.dumps(metadata))
    except ValueError:
        expected = None
    if expected is None or not expected.class_name.isidentifier():
        with pytest.raises(ValueError, match="must"):
            parse_metadata(metadata, directory)
        return
    game = parse_metadata(metadata, directory)
    expected_baselines = tuple(map(abs, expected.baseline_actions or ()))
    assert game.info == GameInfo(expected.game_id, expected_baselines)
    assert game.class_name == expected.class_name
    if metadata.get("date_downloaded") and expected.date_downloaded.tzinfo:
        assert game.download_time == expected.date_downloaded


@settings(max_examples=15)
@given(st.lists(st.integers(2000, 2020), unique=True, min_size=1, max_size=3), st.booleans())
def test_short_id_selects_same_version_as_toolkit(create_arcade, tmp_path_factory, years, undated):
    root = tmp_path_factory.mktemp("versions")
    for index, year in enumerate(years):
        date = None if undated and index == 0 else f"{year}-01-01T00:00:00Z"
        write_game(root, f"walk-{index}", date_downloaded=date)
    expected_id = create_arcade(root).make("walk").environment_info.game_id
    assert find_game("walk", root).info.game_id == expected_id
