"""``import-puzzlescript``: what it imports, what it rejects, and its messages."""

import json
from pathlib import Path

import numpy as np
import pytest
from puzzlescript_games import (
    PUSH_RULE,
    make_endless_source,
    make_source,
    play_actions,
    require_engine,
    write_sources,
)

from arc_explorer import State, open_game
from arc_explorer.cli import main
from arc_explorer.palette import RGB
from game.puzzlescript import node
from game.puzzlescript.colours import map_colours, select_bar_colour

WIDE_LEVEL = "PC" + "." * 10 + "G"


@pytest.fixture
def run_import(tmp_path, monkeypatch, capsys):
    """Return a function that imports ``sources`` into ``games``, in a temporary directory."""
    monkeypatch.setenv("NODE_PATH", str(require_engine().parent))
    monkeypatch.chdir(tmp_path)

    def run(*flags, manifest=None, **sources):
        write_sources(Path("source"), **sources)
        if manifest:
            Path("manifest.json").write_text(json.dumps(manifest))
            flags = (*flags, "--manifest=manifest.json")
        status = main(["import-puzzlescript", "source", "--out=games", *flags])
        return status, "".join(capsys.readouterr())

    return run


def list_imported_games():
    return sorted(path.name for path in Path("games").iterdir())


def test_import_reads_no_break_spaces_and_names_incomplete_sources(run_import):
    _, output = run_import(
        copied=make_source().replace(" ", "\N{NO-BREAK SPACE}"),
        empty="\n",
        plain=make_source(),
        unclosed=make_source(rules="(comment"),
    )
    copied, empty, plain, unclosed, _ = output.splitlines()
    assert copied.replace("copied", "plain") == plain
    assert "the file is empty" in empty and "unclosed comment" in unclosed


def test_import_lists_each_rejected_game_with_its_reason(run_import):
    names = [f"Paint{letter}" for letter in "abcdefghijkl"]
    paints = "\n\n".join(f"{name}\n#0000{index + 16:x}" for index, name in enumerate(names))
    status, output = run_import(
        broken="not a game",
        colourful=make_source(objects=paints, layers=", ".join(names)),
        direction=make_source(rules="[ Crate ] -> [ randomdir Crate ]"),
        fits=make_source(rules=f"(not random) {PUSH_RULE}"),
        large=make_source(levels=WIDE_LEVEL),
        mixed=make_source(levels=f"{WIDE_LEVEL}\n\nPCG"),
        rule=make_source(rules="random [ Crate ] -> [ Wall ]"),
        spawn=make_source(rules="[ Crate ] -> [ random Wall ]"),
        timed=make_source(prelude="realtime_interval 0.5"),
    )
    expected = [
        "broken.txt: rejected, does not parse",
        "colourful.txt: rejected, too many colours: 18",
        "direction.txt: rejected, random",
        "fits.txt: imported as fits-",
        "large.txt: rejected, too large",
        "mixed.txt: imported as mixed-",
        "rule.txt: rejected, random",
        "spawn.txt: rejected, random",
        "timed.txt: rejected, real-time",
        "2 of 9 games",
    ]
    lines = output.splitlines()
    assert [line[: len(start)] for line, start in zip(lines, expected, strict=True)] == expected
    assert "1 more omitted as too large" in lines[5]
    assert (status, list_imported_games()) == (0, ["fits", "mixed"])


def test_import_rejects_game_that_exceeds_cpu_timeout(run_import, monkeypatch):
    monkeypatch.setattr(node, "CPU_TIMEOUT_SECONDS", 1.5)
    status, output = run_import(endless=make_endless_source("PG.........."))
    assert status == 1
    assert "no result after 1.5 s of CPU time" in output


def test_manifest_selects_split_levels_actions_and_limits(run_import):
    entry = {"id": "a", "file": "g.txt", "levels": [3], "actions": [2, 1], "action_limits": [2]}
    manifest = [{**entry, "split": "dev"}, {**entry, "id": "b", "split": "validation"}]
    status, _ = run_import("--split=dev", manifest=manifest, g=make_source())
    assert (status, list_imported_games()) == (0, ["a"])
    game = open_game("a", "games")
    assert game.start().available_actions == (1, 2)
    states = [observation.state for observation in play_actions(game, "110" + "12")]
    assert (states[1], states[4]) == (State.GAME_OVER, State.WIN)


def test_manifest_entry_that_fails_sets_exit_status_and_spares_the_rest(run_import):
    manifest = [
        {"id": "message", "file": "g.txt", "levels": [0]},
        {"id": "missing", "file": "absent.txt"},
        {"id": "valid", "file": "g.txt"},
    ]
    status, output = run_import(manifest=manifest, g=make_source())
    assert (status, list_imported_games()) == (1, ["valid"])
    assert "no such level: 0" in output and "absent.txt: rejected, unreadable" in output
    assert "no split 'dev'" in run_import("--split=dev", manifest=manifest)[1]


def test_import_replaces_its_own_game_and_no_other_directory(run_import):
    Path("games/notes").mkdir(parents=True)
    Path("games/notes/readme").write_text("mine")
    run_import(crates=make_source(), notes=make_source())
    first_id = open_game("crates", "games").info.game_id
    _, output = run_import(crates=make_source(levels="PCG"))
    game = open_game("crates", "games")
    assert game.info.game_id != first_id and game.start().win_levels == 1
    assert "notes.txt: rejected, name conflict" in output
    assert [path.name for path in Path("games/notes").iterdir()] == ["readme"]


def test_import_treats_windows_text_and_quotes_as_plain_text(run_import):
    source = make_source().replace("Crates", "Cr\u00e4tes \"\"\" ''' \\ {0}")
    windows_text = "\ufeff" + source.rstrip().replace("\n", "\r\n")
    run_import(**{"It's mine": source, "it-s-mine": windows_text})
    names = list_imported_games()
    assert len(names) == 2 and names[0] == "it_s_mine"
    first, second = (open_game(f"{name}-", "games").start().frame for name in names)
    assert np.array_equal(first, second)


@pytest.mark.parametrize(
    ("variable", "expected"), [("PATH", "Node.js"), ("NODE_PATH", "npm install puzzlescript@")]
)
def test_import_names_missing_dependency_in_one_line(run_import, monkeypatch, variable, expected):
    monkeypatch.setenv(variable, "")
    monkeypatch.setattr(node, "PACKAGE_VERSION", "0.0.0")  # hides a global installation
    status, output = run_import(g=make_source())
    assert status == 1 and len(output.splitlines()) == 1 and expected in output


def test_map_colours_is_one_to_one_at_minimum_total_distance():
    assert map_colours([0x101010, 0x000000, 0xF03030], RGB) == {0x101010: 4, 0: 5, 0xF03030: 8}


def test_select_bar_colour_prefers_unused_colour_then_contrast():
    assert select_bar_colour(set(range(16)) - {4}, 5, RGB) == 4
    assert select_bar_colour(range(16), 5, RGB) == 0
