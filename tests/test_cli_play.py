"""The ``play`` command."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from faulty_plays import (
    MAIN,
    WINS_AT_RANDOM,
    WINS_EVERY_FOURTH_STEP,
    is_running,
    read_process_ids,
    wait_until,
    write_agent,
    write_games,
)
from helpers import ANIMATED_GAME, CRASHING_GAME, MAZE, WALK

import agents
from arc_explorer import Recording, load_agent
from arc_explorer.cli import COMMANDS

PLAY = ("-a", "random", "--max-actions", "30", "--json", "new/out.json")
HANGS_AFTER_ONE_LEVEL = (
    "self.next_level() if self.steps == 1 else (pathlib.Path('pids').write_text("
    "f\"{os.getpid()} {os.getppid()} {subprocess.Popen(['sleep', '99']).pid}\"), "
    "sum(range(10**13)))"
)


def read_results():
    return json.loads(Path("new/out.json").read_text())


def read_actions(game):
    return [step.action for step in Recording(game["recording"])]


def test_play_uses_the_built_in_game_without_a_key(cli):
    Path(".env").write_bytes(MAIN.with_name(".env.example").read_bytes())
    del os.environ["ARC_API_KEY"]
    run = cli(*PLAY, "--seed", "3")
    assert (run.status, run.err) == (0, "")
    assert "built-in" in run.out.splitlines()[0] and "30 actions" in run.out.splitlines()[0]
    assert list(read_results()) == ["agent", "seed", "score", "games"]
    [game] = read_results()["games"]
    assert " ".join(game) == (
        "game_id levels_completed win_levels actions level_actions score stopped think_seconds "
        "recording"
    )
    assert (read_results()["seed"], game["actions"], game["stopped"]) == (3, 30, "max_actions")
    assert cli("replay", game["recording"]).status == 0


def test_play_continues_the_other_games_after_a_failure(cli, games_dir):
    run = cli(*PLAY, "--games-dir", games_dir, write_agent(key=4))
    games = read_results()["games"]
    assert {game["game_id"]: (game["stopped"], game["actions"]) for game in games} == {
        CRASHING_GAME: ("error", 2),
        ANIMATED_GAME: ("win", 12),
        MAZE: ("error", 12),
        WALK: ("win", 12),
    }
    assert run.status == 1 and "only RESET is valid" in run.err
    assert "3 4 5" in run.out
    assert read_results()["score"] == pytest.approx((100 + 100 + 50) / 4)


def test_play_and_bench_give_one_run_per_seed_with_global_generators(cli, engine):
    flags = (
        write_games(a=WINS_AT_RANDOM, b=WINS_AT_RANDOM),
        write_agent("self.key = 1 + (random.randrange(9) + hash('b')) % 4"),
    )

    def play_games(*more_flags):
        cli(*PLAY, *flags, *more_flags)
        return [(game["level_actions"], read_actions(game)) for game in read_results()["games"]]

    expected = play_games("--seed=1", "--jobs=2")
    assert play_games("--seed=1", "--jobs=1") == expected != play_games("--seed=2")
    assert play_games("--seed=1", "--game=b") == expected[1:]
    cli("bench", *PLAY, *flags, "--seed=1", "--seeds=1", "--record")
    assert [(run["level_actions"], read_actions(run)) for run in read_results()["runs"]] == expected


def test_play_gives_a_remote_game_the_same_run_as_a_local_one(cli, games_dir, proxy):
    agent = write_agent(
        "self.key = random.choice([1, 3, 4]); assert not observation.frame.flags.writeable"
    )
    assert cli(*PLAY, agent, "--game=walk,maze").status == 0
    remote_games = read_results()["games"]
    cli(*PLAY, agent, "--game=walk,maze", "--games-dir", games_dir)
    assert list(map(read_actions, remote_games)) == list(map(read_actions, read_results()["games"]))


def test_play_with_zero_jobs_stays_in_the_calling_process(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    agent = write_agent(f"assert os.getpid() == {os.getpid()}")
    assert cli(*PLAY, agent).fails_with("AssertionError")
    assert cli(*PLAY, agent, "--jobs=0").status == 0
    del sys.modules["agent_constants"]


def test_play_plays_a_recording_back_by_path_or_name(cli, games_dir):
    os.environ["RECORDINGS_DIR"] = "my plays"
    cli(*PLAY, "--games-dir", games_dir, "-g", "maze")
    [original] = read_results()["games"]
    path = Path(original["recording"])
    assert path.parent == Path("my plays")
    for name in (path, path.name):
        assert cli(*PLAY, "--games-dir", games_dir, "-a", name, "--max-actions", 99).status == 0
        [game] = read_results()["games"]
        assert (game["game_id"], game["stopped"]) == (MAZE, "agent_done")
        assert read_actions(game) == read_actions(original)


def test_play_stops_at_the_time_limit_and_can_skip_recording(cli):
    assert cli(*PLAY, "--max-actions", 10**9, "--time-limit", 0.3, "--no-record").status == 0
    [game] = read_results()["games"]
    assert (game["stopped"], game["recording"]) == ("time_limit", None)
    assert not Path("recordings").exists()


def test_play_announces_a_shared_limit_and_names_games_that_never_started(cli, engine):
    games = write_games(**{f"g{index:02}": "pass" for index in range(20)})
    run = cli(*PLAY, games, "--max-actions", 10**9, "--time-limit=0.1", "--jobs=1")
    assert "0.1 s shared by all games" in run.out
    assert read_results()["games"][-1]["stopped"] == "not_started"
    assert "never started" in run.err and "g19" in run.err


@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGHUP", "SIGKILL"])
def test_play_ends_a_hung_game_on_a_signal_and_leaves_no_process(cli, engine, signal_name):
    if signal_name == "SIGKILL" and sys.platform != "linux":
        pytest.skip("only Linux kills a worker that holds the interpreter lock")
    arguments = [sys.executable, MAIN, *PLAY, write_games(game=HANGS_AFTER_ONE_LEVEL)]
    with subprocess.Popen(arguments, start_new_session=True) as process:
        try:
            process_ids = read_process_ids("pids")
        finally:
            send_signal = os.kill if signal_name == "SIGKILL" else os.killpg
            send_signal(process.pid, getattr(signal, signal_name))
    wait_until(lambda: not any(map(is_running, process_ids)))
    if signal_name != "SIGKILL":
        [game] = read_results()["games"]
        assert (process.returncode, game["stopped"]) == (130, "interrupted")
        assert game["levels_completed"] == 1


def test_play_fails_a_hung_game_at_the_step_timeout(cli, engine):
    games = write_games(hangs=HANGS_AFTER_ONE_LEVEL, works=WINS_EVERY_FOURTH_STEP)
    assert cli(*PLAY, games, write_agent(), "--step-timeout=2").fails_with("hung at action 2")
    assert [game["levels_completed"] for game in read_results()["games"]] == [1, 3]


def test_play_shows_that_a_game_without_baselines_has_no_score(cli, engine):
    run = cli(*PLAY, write_games(baseline_actions=None, game=WINS_EVERY_FOURTH_STEP))
    assert "0.00" not in run.out and " none " in run.out and "no score" in run.out
    assert read_results()["games"][0]["score_status"] == "no_baselines"


def test_play_writes_the_cards_score_beside_the_mean(cli, proxy):
    assert cli(*PLAY, write_agent(key=4), "--game=walk", "--competition").status == 0
    assert (read_results()["score"], read_results()["card_score"]) == (100, 25)


def test_play_marks_the_score_unknown_if_the_closing_reply_is_lost(cli, proxy):
    def handle_request(request):
        reply = request.forward_upstream()
        if request.path == "/api/games":
            reply.body = [{"game_id": game["game_id"]} for game in reply.parse_json()]
        return None if request.path.endswith("/close") else reply

    proxy.handle = handle_request
    run = cli(*PLAY, write_agent(key=4), "--game=walk", "--competition", "--retry-for=0.1")
    assert run.status == 1 and " unknown " in run.out and "0.00" not in run.out
    [card_path] = Path("recordings").glob("scorecard-*.json")
    for data in read_results(), json.loads(card_path.read_text()):
        [game] = data["games"]
        assert (data["score"], data["card_score"], game["score"]) == (None, None, None)
        assert (game["score_status"], game["levels_completed"]) == ("unknown", 3)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-a nobody", "unknown agent 'nobody'"),
        ("-a heuristicagent-nothing", "unknown component 'nothing'"),
        ("-a heuristicagent --agent-option nothing=1", "unknown config field 'nothing'"),
        ("-a random --agent-option nothing=1", "unexpected keyword argument 'nothing'"),
        ("-a gone.py:Mine", "no such agent file"),
        ("-a gone:Mine", "No module named 'gone'"),
        ("-a json:Mine", "no class named 'Mine'"),
        ("-a pathlib:Path", "no act("),
        ("-a gone.jsonl", "cannot read gone.jsonl"),
        ("-a agent.py:Agent --json agent.py", "is the input file"),
        ("-a agent:Agent --json agent.py", "is the input file"),
        ("-g zz99", "no game starts with 'zz99'"),
        ("--json .", "it is a directory"),
        ("--competition", "--competition"),
    ],
)
def test_play_reports_bad_input_in_one_line(cli, flags, message):
    write_agent()
    assert cli(*PLAY, *flags.split()).fails_with(message)


def test_play_reports_an_empty_or_missing_games_directory(cli, engine):
    assert cli(*PLAY, "--games-dir", ".").fails_with("no games in")
    assert cli(*PLAY, "--games-dir", "gone").fails_with("no such games directory")


def test_play_explains_how_to_get_the_engine(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "arcengine", None)
    assert cli(*PLAY, "--games-dir", ".").fails_with("--python 3.12")


@pytest.mark.parametrize(
    "flag", ["--max-actions=0", "--time-limit=nan", "--seed=x", "--json=", "--agent-option=key"]
)
def test_play_rejects_a_malformed_flag_value(cli, flag):
    with pytest.raises(SystemExit, match="2"):
        cli(flag)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("1 / 0", "the agent failed at action 1: ZeroDivisionError"),
        ("sys.exit()", "SystemExit"),
        ("os._exit(0)", "the agent died at action 1"),
        ("return 4", "must return an Action"),
    ],
)
def test_play_fails_the_game_of_a_broken_agent(cli, body, message):
    assert cli(*PLAY, write_agent(body)).fails_with(message)


def test_play_prints_a_workers_traceback_in_debug_mode(cli):
    os.environ["DEBUG"] = "True"
    assert "Traceback (most recent call last)" in cli(*PLAY, write_agent("1 / 0")).err


def test_play_lets_an_agent_import_a_neighbour_inside_a_method(cli):
    agent = write_agent("import late_neighbour", directory="elsewhere")
    Path("elsewhere/late_neighbour.py").touch()
    assert cli(*PLAY, agent).status == 0


def test_play_runs_an_agents_exit_handlers_and_flushes_its_files(cli):
    suffix = "import atexit\nLOG = open('log', 'a')\n"
    body = "LOG.write('x'); atexit.register(LOG.write, 'y')"
    assert cli(*PLAY, write_agent(body, suffix=suffix), "--max-actions=2").status == 0
    assert Path("log").read_text() == "xxyy"


@pytest.mark.skipif(sys.platform != "linux" or sys.version_info >= (3, 14), reason="needs fork")
def test_play_lets_an_agent_use_its_own_process_pool(cli):
    suffix = "import multiprocessing\ndef double(value): return 2 * value\n"
    body = "assert multiprocessing.Pool(1).map(double, [2]) == [4]"
    assert cli(*PLAY, write_agent(body, suffix=suffix), "--max-actions=1").status == 0


def test_agent_option_sets_a_keyword_and_is_recorded(cli):
    run = cli(*PLAY, write_agent(), "--agent-option", "key=2", "--agent-option= key = 3 ")
    assert "key=3" in run.out.splitlines()[0]
    assert read_results()["agent_options"] == {"key": 3}
    assert {action.id for action in read_actions(read_results()["games"][0])[1:]} == {3}


def test_load_agent_accepts_names_components_options_and_modules(cli):
    assert load_agent("Random") is agents.RandomAgent
    assert load_agent("arc_explorer:RandomAgent") is agents.RandomAgent
    first, second, third, *_ = agents.COMPONENTS
    agent = load_agent(f"heuristicagent-{first}", {f"components.{second}": "false"})(0)
    switches = [getattr(agent.config.components, name) for name in (first, second, third)]
    assert switches == [False, False, True]
    listing = cli("--list-agents").out
    assert all(name in listing for name in (*agents.AGENTS, f"components.{first}=True"))


def test_play_shows_live_progress_on_a_terminal(cli, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert "━" in cli(*PLAY).out


@pytest.mark.parametrize("command", COMMANDS)
def test_help_imports_no_large_library(command):
    code = (
        "import sys, contextlib; from arc_explorer.cli import main\n"
        f"with contextlib.suppress(SystemExit): main([{command!r}, '--help'])\n"
        "assert not {'numpy', 'requests', 'rich'} & set(sys.modules)"
    )
    arguments = [sys.executable, "-c", code]
    process = subprocess.run(arguments, cwd=MAIN.parent, capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, "")
