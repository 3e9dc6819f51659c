"""The ``bench`` command, with real worker processes."""

import json
import os
import pickle
import signal
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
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

from arc_explorer import local_games
from arc_explorer.bench import job_server
from arc_explorer.bench.execution import LongestJobFirst
from arc_explorer.bench.jobs import BenchSettings, plan_jobs
from arc_explorer.cli import main
from arc_explorer.loading import AgentSpec
from arc_explorer.runner.processes import get_interpreter_variables


@pytest.fixture(autouse=True)
def in_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_bench(*flags, status=0, output="out.json"):
    assert main(["bench", "--max-actions=60", "--seeds=1", f"--json={output}", *flags]) == status
    return json.loads(Path(output).read_text()) if Path(output).exists() else None


def get_outcomes(results):
    keys = ("agent", "game_id", "seed", "actions", "level_actions", "score", "stopped", "error")
    return [[run.get(key) for key in keys] for run in results["runs"]]


def plan_built_in_jobs(names, seeds):
    specs = {name: AgentSpec(name) for name in names}
    return plan_jobs(specs, local_games(), seeds, BenchSettings(5), step_timeout=30)


@pytest.fixture
def count_saved_runs(capsys):
    """A function that runs a benchmark, and returns how many runs it took from the cache."""

    def run_and_count(*flags):
        capsys.readouterr()
        run_bench(*flags)
        return int(capsys.readouterr().out.split("of which ")[1].split()[0])

    return run_and_count


def test_bench_prints_games_totals_and_paired_differences(engine, capsys):
    games = write_games(fast=WINS_EVERY_FOURTH_STEP, idle="pass")
    flags = "--agent=random,justexplore", "--seeds=2", "--seed=5", "--max-actions=250"
    results = run_bench(games, *flags)
    assert [run["seed"] for run in results["runs"]] == [5] * 4 + [6] * 4
    total = results["totals"]["random"]
    assert (total["levels"], total["levels_within"], total["score"]) == (3, {"250": 3}, 12.5)
    assert total["max_wall_seconds"] > total["max_think_seconds"] > 0
    assert min(total["median_decision_ms"], total["peak_megabytes"]) > 0
    assert results["differences"][0]["levels"] == {"value": 0, "interval": [0, 0]}
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["fast", "3.0", "3", "3.0", "-", "-", "25.00", "3.0"] in [row[:8] for row in rows]
    assert ["random", "3.0", "6", "3.0", "-", "-", "12.50"] in [row[:7] for row in rows]
    assert ["random", "justexplore", "4", "+0.0", "[+0.0,", "+0.0]"] in [row[:6] for row in rows]


def test_bench_prints_no_game_with_totals_only(engine, capsys):
    run_bench(write_games(heldout=WINS_EVERY_FOURTH_STEP), "-arandom", "--totals-only")
    assert main(["bench", "--compare", "out.json", "--totals-only"]) == 0
    output = capsys.readouterr().out
    assert "heldout" not in output and output.count("25.00") == 2


def test_bench_shows_that_a_game_without_baselines_has_no_score(engine, capsys):
    games = write_games(baseline_actions=None, game=WINS_EVERY_FOURTH_STEP)
    total = run_bench(games, "-arandom")["totals"]["random"]
    assert (total["games_without_baselines"], total["levels_within_cutoff"]) == (1, None)
    assert " none " in capsys.readouterr().out


def test_bench_prints_a_games_warning_once(cli, engine):
    run = cli(
        "bench", write_games(baseline_actions=[2], game="pass"), "-arandom", "--max-actions=1"
    )
    assert run.err.count("warning") == 1


def test_bench_reports_the_stage_metrics_of_any_agent(capsys):
    suffix = (
        "    def get_metrics(self):\n"
        "        return {'exact_predictions': 1, 'novel_changing_transitions': 8,\n"
        "                'new_state_actions': self.count // 2, 'own_count': 7}\n"
    )
    results = run_bench(write_agent(suffix=suffix))
    expected = {"exact_prediction_rate": 0.125, "new_state_share": 0.5}
    assert results["totals"]["agent.py:Agent"]["stages"] == expected
    assert results["runs"][0]["metrics"]["own_count"] == 7
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["agent.py:Agent", "12.5%", "50.0%", "-", "-", "-"] in rows


def test_bench_reports_malformed_metrics_and_keeps_the_counts():
    agent = write_agent(suffix="    def get_metrics(self): return {'exact_predictions': 0.5}")
    [run] = run_bench(agent, status=1)["runs"]
    assert run["actions"] == 60 and "get_metrics() must return" in run["error"]


@pytest.mark.parametrize("fault", ["raise MemoryError", "os._exit(1)"])
def test_bench_counts_a_failed_agent_with_the_levels_that_it_won(engine, fault, capsys):
    games = write_games(easy="self.next_level()", hard="if self.steps == 2: self.next_level()")
    results = run_bench(games, write_agent(f"if self.count > 5: {fault}"), status=1)
    total = results["totals"]["agent.py:Agent"]
    assert (total["failed"], total["games"], total["levels"]) == (1, 2, 4)
    assert total["score"] == pytest.approx((100 + 100 / 6) / 2)
    assert "FAILED agent.py:Agent on hard, seed 0: the agent" in capsys.readouterr().out
    assert main(["bench", "--compare", "out.json"]) == 1


def test_bench_counts_an_agent_that_cannot_be_constructed_as_zero():
    agent = write_agent(suffix="    def __init__(self, seed): raise KeyError('[bold]')")
    results = run_bench(agent, status=1)
    assert "the agent failed while starting: KeyError: '[bold]'" in results["runs"][0]["error"]
    assert results["totals"]["agent.py:Agent"]["score"] == 0


def test_bench_excludes_only_a_game_that_cannot_start(engine):
    games = write_games(broken="syntax error", exits="os._exit(3)", works=WINS_EVERY_FOURTH_STEP)
    results = run_bench(games, "--agent=random", status=1)
    broken, exits, works = results["runs"]
    assert "score" not in broken and "SyntaxError" in broken["error"]
    assert exits["error"] == "the game died at action 1: its process exited with status 3"
    total = results["totals"]["random"]
    assert (total["failed"], total["excluded"], total["score"]) == (2, 1, works["score"] / 2)


def test_bench_keeps_apart_the_same_named_modules_of_two_agents():
    write_agent("assert KEY == 1", key=1, directory="old")
    write_agent("assert KEY == 2", key=2, directory="new")
    runs = run_bench("--agent=old/agent.py:Agent,new/agent.py:Agent")["runs"]
    assert [run["error"] for run in runs] == [None, None]


def test_bench_plays_a_finished_benchmark_again_unless_asked_to_reuse_it(count_saved_runs):
    agent = write_agent()
    assert [count_saved_runs(agent), count_saved_runs(agent)] == [0, 0]
    assert count_saved_runs(agent, "--reuse", "--seeds=2", "--jobs=1", "--step-timeout=9") == 1
    next(Path("bench-runs").glob("*.json")).write_text('{"agent": "trunc')
    assert count_saved_runs(agent, "--reuse", "--seeds=2") == 1


def test_bench_reuses_no_run_whose_inputs_changed(count_saved_runs):
    body = "os.environ.get('STRATEGY')"
    agent = write_agent(body)
    assert [count_saved_runs(agent, "--reuse") for _ in range(2)] == [0, 1]
    flags = "--max-actions=61", "--disguise", "--time-limit=99", "--agent-option=key=2", "--record"
    for flag in flags:
        assert count_saved_runs(agent, "--reuse", flag) == 0
    os.environ["UNRELATED"] = "1"
    assert count_saved_runs(agent, "--reuse") == 1
    Path(".env").write_text("STRATEGY=secret-value")
    assert count_saved_runs(agent, "--reuse") == 0
    assert not any("secret" in path.read_text() for path in Path().rglob("*.json"))
    assert count_saved_runs(write_agent(body, key="1 + 1"), "--reuse") == 0
    assert count_saved_runs(write_agent(key="1 + 1"), "--reuse") == 0


@pytest.mark.parametrize("path", ["games/game/data/levels.txt", "games/shared.py"])
def test_bench_reuses_no_run_whose_game_files_changed(engine, count_saved_runs, path):
    flags = write_games(game="pass"), "-arandom", "--reuse"
    assert [count_saved_runs(*flags) for _ in range(2)] == [0, 1]
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text("changed = True")
    assert count_saved_runs(*flags) == 0


def test_bench_records_the_agent_options():
    results = run_bench(write_agent("assert self.key == 2"), "--agent-option=key=2")
    assert results["settings"]["agent_options"] == {"key": 2}


def test_bench_excludes_a_run_whose_source_was_edited():
    agent = write_agent("pathlib.Path('agent_constants.py').write_text('KEY = 1 + 1')")
    old, new = run_bench(agent, "--seeds=2", "--jobs=1", status=1)["runs"]
    assert "agent_constants.py changed during the benchmark" in old["error"]
    assert new["error"] is None


def test_bench_shows_the_agent_a_disguised_game():
    agent = write_agent("assert observation.frame[1, 0] == 11")
    assert run_bench(agent)["runs"][0]["actions"] == 60
    assert "AssertionError" in run_bench(agent, "--disguise", status=1)["runs"][0]["error"]


@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGTERM"])
def test_bench_continues_after_a_signal_and_leaves_no_process(count_saved_runs, signal_name):
    Path("slow").touch()
    body = (
        "if self.seed and os.path.exists('slow'): "
        "pathlib.Path('pid').write_text(str(os.getpid())); time.sleep(1)"
    )
    flags = write_agent(body), "--seeds=2", "--jobs=1", "--max-actions=60"
    arguments = [sys.executable, MAIN, "bench", *flags]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        try:
            [worker_id] = read_process_ids("pid")
        finally:
            process.send_signal(getattr(signal, signal_name))
        assert "interrupted after 1 of 2 runs" in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    wait_until(lambda: not is_running(worker_id))
    Path("slow").unlink()
    assert [count_saved_runs(*flags) for _ in range(2)] == [1, 0]


def test_longest_job_first_starts_unmeasured_jobs_and_then_the_longest():
    jobs = plan_built_in_jobs(["random", "justexplore"], [0, 1])
    order, pending, started = LongestJobFirst(jobs), [0, 1, 2, 3], []
    while pending:
        index = order.select_job(pending)
        pending.remove(index)
        order.record_duration(index, 9 if jobs[index].agent == "justexplore" else 1)
        started.append((jobs[index].agent, jobs[index].task.seed))
    assert started == [("random", 0), ("justexplore", 0), ("justexplore", 1), ("random", 1)]


def test_bench_compares_and_plots_saved_results(capsys):
    pytest.importorskip("matplotlib")
    run_bench("--agent=random", "--plot=plots/one.png", output="$a$.json")
    tags = run_bench("-arandom", "--max-actions=70", "-t", "x,y", output="b.json")["tags"]
    assert tags == ["x", "y"]
    capsys.readouterr()
    [difference] = run_bench("--compare", "$a$.json", "b.json", "--plot=both.svg")["differences"]
    assert (difference["agent"], difference["baseline"]) == ("random ($a$.json)", "random (b.json)")
    assert "settings differ" in capsys.readouterr().out
    assert Path("plots/one.png").read_bytes().startswith(b"\x89PNG")
    assert "random ($a$.json)" in Path("both.svg").read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--agent=random,nobody", "unknown agent 'nobody'"),
        ("--agent=human", "unknown agent 'human'"),
        ("--game=zz", "no game starts with 'zz'"),
        ("--plot=levels.txt", "must end in"),
        ("--json=.", "is a directory"),
        ("--compare missing.json", "missing.json"),
        ("--compare play.json", "play.json is not a result of bench --json"),
        ("--compare play.json --json play.json", "is the input file"),
    ],
)
def test_bench_reports_bad_input_in_one_line(cli, flags, message):
    Path("play.json").write_text('{"agent": "random", "games": []}')
    assert cli("bench", *flags.split()).fails_with(message)


@pytest.fixture
def cluster_address(tmp_path):
    """The address of a real scheduler with two worker processes, all on loopback."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=tmp_path,
    ) as cluster:
        yield cluster.scheduler_address


def test_cluster_gives_the_same_results_as_one_machine(cluster_address):
    Path(".env").write_text("CONFIGURED_KEY=2")
    write_agent("self.key = random.randint(1, int(os.environ['CONFIGURED_KEY']))")
    flags, status = ["--agent=justexplore,agent.py:Agent", "--seeds=2", "--disguise"], 0
    if find_spec("arcengine"):
        flags, status = [*flags, write_games(random=WINS_AT_RANDOM, exits="os._exit(3)")], 1
    expected = get_outcomes(run_bench(*flags, status=status))
    assert get_outcomes(run_bench(*flags, "--cluster", cluster_address, status=status)) == expected


def test_job_server_refuses_a_job_of_other_code():
    [job] = plan_built_in_jobs(["random"], [0])
    reply = subprocess.check_output(
        [sys.executable, "-m", job_server.__name__, ".", str(os.getpid())],
        input=pickle.dumps(replace(job, framework_digest="another version")),
        env=get_interpreter_variables(),
    )
    assert "code differs" in pickle.loads(reply)["error"]


@pytest.mark.parametrize("address", ["foo://127.0.0.1:1", "127.0.0.1"])
def test_cluster_reports_a_malformed_address_in_one_line(cli, address):
    pytest.importorskip("distributed")
    message = f"cannot reach a Dask scheduler at {address}"
    assert cli("bench", "--cluster", address).fails_with(message)
