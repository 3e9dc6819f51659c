"""The process runner, with real worker processes."""

import ctypes
import os
import sys
import threading
import time
from functools import partial

import pytest
from faulty_plays import FaultyGame, hold_interpreter_lock, kill_parent, leak_memory
from hypothesis import given
from hypothesis import strategies as st

from arc_explorer import Game, GameInfo, RandomAgent, Recording, Stop
from arc_explorer.runner import pool as pool_module
from arc_explorer.runner import supervision
from arc_explorer.runner.pool import PoolConfig, ProcessPool
from arc_explorer.runner.processes import CONTEXT, wait_for_fork_server
from arc_explorer.runner.tasks import PlayTask
from arc_explorer.runner.time_sharing import TimeSharing

UNLIMITED = 10**9


def make_task(game_id, fault=None, **fields):
    game = Game(GameInfo(game_id), partial(FaultyGame, game_id, fault))
    return PlayTask(game, RandomAgent, **{"max_actions": 20} | fields)


def make_endless_tasks(count, **fields):
    return [make_task(f"g{index}", max_actions=UNLIMITED, **fields) for index in range(count)]


def get_deadline(seconds):
    wait_for_fork_server()
    return time.monotonic() + seconds


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (partial(ctypes.string_at, 0), "the game died at action 3: its process received signal"),
        (partial(os._exit, 3), "the game died at action 3: its process exited with status 3"),
        (partial(sys.exit, 0), "the game failed at action 3: SystemExit"),
        (hold_interpreter_lock, "the game hung at action 3: no response in 2 s"),
        (leak_memory, "exceeded the memory limit of 0.30 GB"),
    ],
)
def test_pool_confines_a_fault_to_its_game(fault, message):
    if fault is leak_memory and sys.platform != "linux":
        pytest.skip("another process's memory is read from /proc")
    timeout = 2 if fault is hold_interpreter_lock else None
    tasks = [make_task("a"), make_task("b", fault, game_timeout=timeout), make_task("c")]
    first, faulty, last = ProcessPool(tasks, PoolConfig(1, memory_limit=3e8)).run_to_completion()
    assert (faulty.stopped, faulty.actions) == (Stop.ERROR, 2)
    assert message in faulty.error
    assert [(r.stopped, r.actions) for r in (first, last)] == [(Stop.MAX_ACTIONS, 20)] * 2


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux uses the fork server")
def test_pool_survives_the_end_of_the_fork_server():
    tasks = [make_task("a", kill_parent), make_task("b")]
    results = ProcessPool(tasks, PoolConfig(1)).run_to_completion()
    assert [result.stopped for result in results] == [Stop.MAX_ACTIONS] * 2


def test_pool_retries_a_start_that_a_dying_fork_server_refused(monkeypatch):
    process_class, errors = CONTEXT.Process, [ConnectionRefusedError()]
    start = process_class.start

    def refuse_first_start(process):
        if errors:
            raise errors.pop()
        start(process)

    monkeypatch.setattr(process_class, "start", refuse_first_start)
    [result] = ProcessPool([make_task("a")], PoolConfig(1)).run_to_completion()
    assert not errors and result.stopped is Stop.MAX_ACTIONS


def test_pool_fails_only_the_task_for_which_no_process_starts(monkeypatch):
    start_process = supervision.start_process

    def refuse_first_process(target, task, *arguments):
        if task.game.info.game_id == "a":
            raise OSError("Cannot allocate memory")
        return start_process(target, task, *arguments)

    monkeypatch.setattr(supervision, "start_process", refuse_first_process)
    first, second = ProcessPool([make_task("a"), make_task("b")], PoolConfig(1)).run_to_completion()
    assert "cannot start a worker process" in first.error
    assert second.stopped is Stop.MAX_ACTIONS


def test_pool_kills_a_hung_game_at_its_own_time_limit():
    task = make_task("a", hold_interpreter_lock, time_limit=1)
    [result] = ProcessPool([task], PoolConfig(1, grace_seconds=0.1)).run_to_completion()
    assert (result.stopped, result.actions) == (Stop.TIME_LIMIT, 2)
    assert "still running" in result.error


def test_pool_rotates_more_games_than_workers(monkeypatch):
    monkeypatch.setattr(TimeSharing, "compute_slice_end", lambda _, start, *__: start + 0.1)
    stop = threading.Event()

    def stop_once_all_have_played(results):
        if all(result.actions for result in results):
            stop.set()

    config = PoolConfig(2, get_deadline(120))
    pool = ProcessPool(make_endless_tasks(4), config, stop=stop, watch=stop_once_all_have_played)
    results = pool.run_to_completion()
    assert [result.game_id for result in results] == ["g0", "g1", "g2", "g3"]
    assert all(result.stopped is Stop.INTERRUPTED and result.actions for result in results)
    assert pool.peak_memory > 0


def test_pool_stops_all_games_at_the_deadline():
    pool = ProcessPool(make_endless_tasks(2), PoolConfig(2, get_deadline(1)))
    assert [result.stopped for result in pool.run_to_completion()] == [Stop.TIME_LIMIT] * 2


def test_pool_resumes_a_suspended_game_when_time_is_left(monkeypatch):
    monkeypatch.setattr(TimeSharing, "compute_slice_end", lambda _, start, *__: start + 0.05)
    tasks = [make_task("slow", partial(time.sleep, 1)), make_task("quick")]
    reports = list(ProcessPool(tasks, PoolConfig(1, get_deadline(600))).run())
    assert [(r.result.stopped, r.result.actions) for _, r in reports] == [
        (Stop.MAX_ACTIONS, 20)
    ] * 2


def test_pool_bounds_the_suspended_games(monkeypatch):
    monkeypatch.setattr(TimeSharing, "compute_slice_end", lambda _, start, *__: start)
    monkeypatch.setattr(pool_module, "SUSPENDED_PER_WORKER", 1)
    stop, stop_reasons = threading.Event(), []
    pool = ProcessPool(make_endless_tasks(5), PoolConfig(1, get_deadline(600)), stop=stop)
    for _, report in pool.run():
        stop_reasons.append(report.result.stopped)
        if len(stop_reasons) == 3:
            stop.set()
    assert stop_reasons == [Stop.TIME_LIMIT] * 3 + [Stop.INTERRUPTED] * 2


def test_pool_keeps_results_and_recordings_when_stopped(tmp_path):
    stop = threading.Event()

    def stop_once_playing(results):
        if results[0].actions and results[1].actions:
            stop.set()

    tasks = make_endless_tasks(3, recordings_dir=tmp_path)
    pool = ProcessPool(tasks, PoolConfig(2), stop=stop, watch=stop_once_playing)
    *played, waiting = pool.run_to_completion()
    for result in played:
        assert (result.stopped, result.error) == (Stop.INTERRUPTED, None)
        assert len(list(Recording(result.recording))) == result.actions + 1
    assert (waiting.stopped, waiting.actions) == (Stop.NOT_STARTED, 0)


def simulate_slices(level_counts, worker_count, level_weight):
    """Return the length of each game's first slice, out of 1,000 s."""
    sharing = TimeSharing(1000, worker_count, level_weight)
    free_times, lengths = [0.0] * worker_count, []
    for index, level_count in enumerate(level_counts):
        start_time = free_times.pop(free_times.index(min(free_times)))
        waiting_count = max(0, len(level_counts) - max(index + 1, worker_count))
        free_times.append(sharing.compute_slice_end(start_time, waiting_count, level_count))
        sharing.record_first_slice(level_count)
        lengths.append(free_times[-1] - start_time)
    assert max(free_times) == pytest.approx(1000, abs=1)
    return lengths


@given(st.integers(1, 120), st.integers(1, 8))
def test_time_sharing_gives_equal_games_similar_slices(game_count, worker_count):
    lengths = simulate_slices([0] * game_count, worker_count, level_weight=0)
    equal_share = 1000 * min(1, worker_count / game_count)
    assert min(lengths) >= equal_share / 3


def test_time_sharing_favours_games_with_levels_and_starves_none():
    lengths = simulate_slices([0, 1] * 55, worker_count=8, level_weight=2)
    assert 2.5 < sum(lengths[1::2]) / sum(lengths[::2]) < 3.5
    assert min(lengths) > 1000 * 8 / 110 / 4
