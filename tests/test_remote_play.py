"""Plays on the toolkit's server, through a proxy that drops, delays and corrupts messages."""

import random
import threading

import pytest
from helpers import (
    ANIMATED_GAME,
    CRASHING_GAME,
    FLAKY_GAME,
    KEY,
    MAZE,
    WALK,
    WINNING_ACTIONS,
    Reply,
    Request,
    ScriptedAgent,
    lose_reply,
    lose_request,
    write_game,
)

from arc_explorer import RandomAgent, Stop, play_game
from arc_explorer.sources import local_games
from game import RESET, Action, GameError, GameInfo, LostCommand, Recorder, Recording, State
from game.remote import Client, RemoteGame, Scorecard
from game.replay import replay_recording

both_modes = pytest.mark.parametrize("competition", [False, True], ids=["normal", "competition"])


def open_scorecard(proxy, competition=False, **options):
    client = Client(proxy.url, KEY, backoff=0.001, rate_limit=0, **options)
    return Scorecard.open(client, competition=competition)


@pytest.fixture
def play_verified(proxy, games_dir, tmp_path):
    """A function that plays, then checks the counts against the server and replays the result."""

    def play_and_check(
        agent, competition=False, game_id=WALK, max_actions=100, overcount=0, run_count=1, **options
    ):
        game = local_games(games_dir, [game_id])[0]
        card = open_scorecard(proxy, competition, **options)
        with Recorder(tmp_path / "play.gz", game_id) as recorder:
            remote = RemoteGame(card, game.info)
            result = play_game(remote, agent, max_actions=max_actions, recorder=recorder)
        summary = card.close()
        server_run = summary.games[game_id]
        [entry] = (entry for entry in summary.data["environments"] if entry["id"] == game_id)
        assert len(entry["runs"]) == run_count
        assert result.actions - overcount == server_run.actions
        if not overcount:
            assert result.level_actions == server_run.level_actions
            assert result.score == pytest.approx(server_run.score)
        assert replay_recording(Recording(recorder.path), game.open).difference is None
        return result

    return play_and_check


@both_modes
def test_counts_equal_scorecard(play_verified, competition):
    result = play_verified(
        ScriptedAgent([4, 2, 4, RESET, 1, Action(6, 9, 40), *WINNING_ACTIONS]), competition
    )
    assert (result.stopped, result.level_actions) == (Stop.WIN, (8, 4, 5))


@both_modes
def test_reset_at_level_start_never_restarts_game(play_verified, competition):
    agent = ScriptedAgent([RESET, 4, 4, 4, RESET, RESET, 4, RESET, RESET, *WINNING_ACTIONS])
    result = play_verified(agent, competition)
    assert result.level_actions == ((4, 9, 5) if competition else (3, 8, 5))
    assert [len(observation.frames) for observation in agent.seen[4:7]] == [2, 1, 1]


@both_modes
def test_repeated_resets_consume_budget(play_verified, competition):
    assert (
        play_verified(ScriptedAgent([RESET] * 99), competition, max_actions=9).stopped
        is Stop.MAX_ACTIONS
    )


@pytest.mark.parametrize("script", [[4, 4, 4, 4, RESET], [4, 4, 4, 2, RESET], [4] * 7])
def test_late_command_cannot_make_reset_restart_game(proxy, play_verified, script):
    def deliver_late_command(request):
        proxy.requests[-3].forward_upstream()  # the scorecard request came in between
        return request.forward_upstream()

    proxy.inject_faults(
        {len(script): lambda request: Reply(502), len(script) + 1: deliver_late_command}
    )
    assert (
        play_verified(ScriptedAgent([*script, RESET, *WINNING_ACTIONS]), overcount=-1).stopped
        is Stop.WIN
    )


@both_modes
def test_scorecard_sends_competition_field_only_if_requested(proxy, competition):
    open_scorecard(proxy, competition)
    assert proxy.requests[0].body == {"tags": []} | (
        {"competition_mode": True} if competition else {}
    )


def test_command_sends_reason_but_not_notes_or_card_id(proxy, play_verified):
    play_verified(ScriptedAgent([Action(6, 1, 2, "😀" * 9000, {"belief": 1})]))
    [body] = (request.body for request in proxy.requests if request.command)
    assert body.keys() == {"game_id", "guid", "x", "y", "reasoning"}
    assert body["reasoning"] == {"reason": "😀" * 1000}


def corrupt_response(**fields):
    return lambda request: Reply(200, request.forward_upstream().parse_json() | fields)


RESPONSE_FAULTS = {
    "hang-up": lose_reply,
    "html 502": lambda request: (
        request.forward_upstream() and Reply(502, b"<html><h1>Bad</h1></html>")
    ),
    "html 200": lambda request: request.forward_upstream() and Reply(200, b"<html>Sign in</html>"),
    "cut short": lambda request: Reply(
        200, request.forward_upstream().body[:99], {"Content-Length": 9999}
    ),
    "ragged": corrupt_response(frame=[[[1, 2], [3]]]),
    "colour 16": corrupt_response(frame=[[[16]]]),
    "no grid": corrupt_response(frame=[]),
    "odd state": corrupt_response(state="PAUSED"),
}


@both_modes
@pytest.mark.parametrize("fault", RESPONSE_FAULTS)
def test_lost_response_is_counted_marked_and_not_resent(
    proxy, play_verified, tmp_path, competition, fault
):
    proxy.inject_faults({2: RESPONSE_FAULTS[fault]})
    agent = ScriptedAgent([4, 4, *WINNING_ACTIONS])
    assert play_verified(agent, competition).stopped is Stop.WIN
    assert proxy.commands[1:3] == ["ACTION4", "RESET" if competition else "ACTION1"]
    assert [observation.gap for observation in agent.seen[:4]] == [False, False, True, False]
    assert agent.seen[2].frames
    statuses = [step.lost for step in Recording(tmp_path / "play.gz") if step.lost]
    assert statuses == [LostCommand.UNKNOWN if competition else LostCommand.APPLIED]


def test_timeout_is_a_lost_response(proxy, play_verified):
    done = threading.Event()
    proxy.inject_faults({1: lambda request: request.forward_upstream() and done.wait(30) and None})
    result = play_verified(ScriptedAgent([4, 3]), timeout=1)
    done.set()
    assert (result.actions, proxy.commands) == (3, ["ACTION4", "ACTION1", "ACTION3"])


@both_modes
@pytest.mark.parametrize("lost_index", range(1, 19))
def test_play_wins_despite_any_single_lost_response(proxy, play_verified, competition, lost_index):
    """The script includes GAME_OVER, both kinds of RESET, a completed level and WIN."""
    proxy.inject_faults({lost_index: lose_reply})
    agent = ScriptedAgent([2, RESET, 4, 4, 4, 4, RESET, 4, 4, 4, 4, 2, RESET, *WINNING_ACTIONS])
    # In competition mode, only a RESET distinguishes a lost WIN from a lost GAME_OVER.
    result = play_verified(
        agent, competition, run_count=2 if competition and lost_index == 18 else 1
    )
    assert result.stopped is Stop.WIN


@both_modes
def test_lost_winning_request_still_replays(proxy, play_verified, competition):
    proxy.inject_faults({3: lose_request})
    agent = ScriptedAgent([4, 4, 4, *WINNING_ACTIONS])
    play_verified(agent, competition, overcount=int(competition))
    assert (agent.seen[3].gap, agent.seen[3].levels_completed) == (True, 0)


@pytest.mark.parametrize("lost_index", [2, 3, 4, 5])
def test_reset_waits_until_safe_without_scorecard(proxy, lost_index):
    proxy.inject_faults({lost_index: lose_reply})
    handle_command = proxy.handle
    proxy.handle = lambda r: Reply(404) if r.path.endswith(WALK) else handle_command(r)
    card = open_scorecard(proxy)
    result = play_game(
        RemoteGame(card, GameInfo(WALK)), ScriptedAgent([1, 4, 4, 4, 4, RESET, *WINNING_ACTIONS])
    )
    [entry] = card.close().data["environments"]
    assert [(run["actions"], run["state"]) for run in entry["runs"]] == [(result.actions, "WIN")]


def test_server_wide_competition_mode_is_detected(proxy, toolkit_server, play_verified):
    proxy.upstream = toolkit_server(competition=True)
    proxy.inject_faults({2: lose_reply})
    assert play_verified(ScriptedAgent([4, 4, *WINNING_ACTIONS])).stopped is Stop.WIN
    assert proxy.commands[2] == "RESET"


@both_modes
def test_budget_holds_if_last_response_is_lost(proxy, play_verified, competition):
    proxy.inject_faults({2: lose_reply})
    assert play_verified(ScriptedAgent(WINNING_ACTIONS), competition, max_actions=2).actions == 2
    assert len(proxy.commands) == 2


@both_modes
@pytest.mark.parametrize("fault_rate", [0.05, 0.25])
def test_play_reaches_budget_under_random_faults(proxy, play_verified, competition, fault_rate):
    rng = random.Random(1)
    faults = [lambda request: Reply(429), lose_reply, RESPONSE_FAULTS["html 502"]]
    if not competition:
        faults += [lose_request, lambda request: Reply(503)]
    proxy.inject_faults({n: rng.choice(faults) for n in range(999) if rng.random() < fault_rate})
    result = play_verified(RandomAgent(0), competition, MAZE, max_actions=200)
    assert (result.stopped, result.actions) == (Stop.MAX_ACTIONS, 200)


def test_persistent_losses_fail_after_retry_for(proxy):
    proxy.inject_faults(
        dict.fromkeys(range(99), lambda request: Reply(500, b"<p>disk &amp; fire</p>"))
    )
    with pytest.raises(GameError, match=r"commands were lost.*retry-for.*disk & fire"):
        play_game(RemoteGame(open_scorecard(proxy, retry_for=0.2), GameInfo(WALK)), RandomAgent(0))


@both_modes
def test_lost_opening_response_starts_another_play_unless_competition(proxy, competition):
    card = open_scorecard(proxy, competition)
    proxy.handle = lambda r: lose_reply(r) if len(proxy.requests) == 2 else r.forward_upstream()
    game = RemoteGame(card, GameInfo(WALK))
    if competition:
        with pytest.raises(GameError, match="opening response was lost"):
            game.start()
    else:
        assert (
            play_game(game, ScriptedAgent(WINNING_ACTIONS)).level_actions
            == card.close().games[WALK].level_actions
        )


def test_step_recovers_from_lost_response(proxy):
    game = RemoteGame(open_scorecard(proxy), GameInfo(WALK))
    game.start()
    proxy.inject_faults({1: lose_reply})
    observation = game.step(Action(2))
    assert (observation.gap, observation.state) == (True, State.NOT_FINISHED)
    assert proxy.commands == ["ACTION2", "ACTION1", "RESET"]


def test_response_with_372_frames_is_parsed(play_verified):
    agent = ScriptedAgent([1])
    play_verified(agent, game_id=ANIMATED_GAME)
    assert len(agent.seen[1].frames) == 372


def test_unrecoverable_crash_fails_play(proxy):
    with pytest.raises(GameError, match=r"RESET did not recover.*has not been started"):
        play_game(
            RemoteGame(open_scorecard(proxy), GameInfo(CRASHING_GAME)),
            ScriptedAgent([3, 3, 3, RESET]),
        )


@both_modes
def test_expired_scorecard_is_distinguished_from_lost_play(proxy, competition):
    card = open_scorecard(proxy, competition)
    game = RemoteGame(card, GameInfo(WALK))
    game.start()

    def replace_guid(request):
        if request.command:
            request.body["guid"] = "forgotten"
        return request.forward_upstream()

    proxy.handle = replace_guid
    with pytest.raises(GameError, match=r"lost this play.*game walk-0001 not found"):
        game.step(Action(4))
    proxy.handle = Request.forward_upstream
    card.close()
    with pytest.raises(GameError, match=r"scorecard has expired.*not found"):
        game.step(Action(4))


def test_reset_that_starts_another_play_is_detected(proxy):
    def replace_guid(request):
        guid, request.body["guid"] = request.body["guid"], "forgotten"
        return Reply(200, request.forward_upstream().parse_json() | {"guid": guid})

    proxy.inject_faults({5: replace_guid})
    with pytest.raises(GameError, match="lost this play"):
        play_game(
            RemoteGame(open_scorecard(proxy), GameInfo(WALK)), ScriptedAgent([4, 4, 4, 4, RESET])
        )


def test_play_status_is_parsed_from_summary(proxy, play_verified):
    def return_summary(request):
        request.path = request.path.removesuffix(f"/{WALK}")
        return handle_command(request)

    proxy.inject_faults({1: lose_request})
    handle_command, proxy.handle = proxy.handle, return_summary
    assert play_verified(ScriptedAgent([4, *WINNING_ACTIONS])).actions == 12
    assert proxy.commands == ["ACTION4"] * 13


def delay_command(proxy, timed_out_index, arrival_index):
    """Time out one command, and deliver it just before the command ``arrival_index``."""
    delayed_requests = []

    def hold_command(request):
        delayed_requests.append(request)
        return Reply(504)

    def deliver_both(request):
        delayed_requests[0].forward_upstream()
        return request.forward_upstream()

    proxy.inject_faults({timed_out_index: hold_command, arrival_index: deliver_both})


@both_modes
@pytest.mark.parametrize("arrival_index", [4, 5, 9, 20])
@pytest.mark.parametrize("seed", [0, 1])
def test_late_command_stays_within_budget_and_replays(
    proxy, games_dir, tmp_path, competition, arrival_index, seed
):
    delay_command(proxy, 3, arrival_index)
    rng, [game] = random.Random(seed), local_games(games_dir, [MAZE])
    script = [Action(6, 0, 0), 4, 4, *(rng.choice([1, 3, 3, 4, 4, RESET]) for _ in range(60))]
    card = open_scorecard(proxy, competition)
    with Recorder(tmp_path / "play.gz", MAZE) as recorder:
        remote = RemoteGame(card, game.info)
        play_game(remote, ScriptedAgent(script), max_actions=25, recorder=recorder)
    assert card.close().games[MAZE].actions in (24, 25)
    assert replay_recording(Recording(recorder.path), game.open).difference is None


def test_timed_out_command_is_awaited_on_scorecard(proxy, play_verified):
    was_polled, was_delivered = threading.Event(), threading.Event()

    def handle_request(request):
        if request.command == "ACTION3":
            was_polled.wait(30)
            request.forward_upstream()
            was_delivered.set()
            return None
        is_poll = request.path.endswith(WALK)
        reply = request.forward_upstream()
        if is_poll:
            was_polled.set()
            was_delivered.wait(30)
        return reply

    proxy.handle = handle_request
    assert play_verified(ScriptedAgent([4, 3, 4]), timeout=2).actions == 4
    assert proxy.commands == ["ACTION4", "ACTION3", "ACTION1", "ACTION4"]


@both_modes
def test_play_outlasts_outage_of_whole_server(proxy, play_verified, competition):
    proxy.handle = lambda r: Reply(503) if 5 <= len(proxy.requests) < 14 else r.forward_upstream()
    result = play_verified(RandomAgent(0), competition, MAZE, 20, overcount=int(competition))
    assert (result.stopped, result.actions) == (Stop.MAX_ACTIONS, 20)


def test_play_outlasts_outage_of_command_endpoints(proxy, play_verified):
    proxy.inject_faults(dict.fromkeys(range(3, 13), lambda request: Reply(503)))
    assert play_verified(RandomAgent(0), game_id=MAZE, max_actions=20).actions == 20


@both_modes
def test_reset_recovers_crashed_game_as_in_local_play(proxy, toolkit_server, tmp_path, competition):
    write_game(tmp_path, FLAKY_GAME, baseline_actions=[4, 4, 6])
    proxy.upstream = toolkit_server(directory=tmp_path)
    [game], card = local_games(tmp_path), open_scorecard(proxy, competition)
    script = [3, RESET, 4, 4, 4, 3, RESET, 4, 3, *WINNING_ACTIONS]
    agent = ScriptedAgent(script)
    with Recorder(tmp_path / "play.gz", FLAKY_GAME) as recorder:
        remote = play_game(RemoteGame(card, game.info), agent, recorder=recorder)
    local, server_run = (
        play_game(game.open(), ScriptedAgent(script)),
        card.close().games[FLAKY_GAME],
    )
    assert agent.seen[1].state is State.GAME_OVER and agent.seen[1].error
    assert remote.level_actions == local.level_actions == server_run.level_actions == (4, 5, 5)
    assert local.score == pytest.approx(server_run.score)
    assert replay_recording(Recording(recorder.path), game.open).difference is None


@both_modes
def test_close_with_lost_response_never_invents_a_score(proxy, competition):
    card = open_scorecard(proxy, competition)
    play_game(RemoteGame(card, GameInfo(WALK)), ScriptedAgent(WINNING_ACTIONS))

    def lose_first_close_response(request):
        close_count = sum("close" in earlier.path for earlier in proxy.requests)
        reply = request.forward_upstream()
        return None if "close" in request.path and close_count == 1 else reply

    proxy.handle = lose_first_close_response
    if competition:
        with pytest.raises(GameError, match="already closed"):
            card.close()
    else:
        assert card.close().score == 100


@pytest.mark.parametrize("game_id", ["walk.v2-ä 1", "my-maze-2"])
@pytest.mark.parametrize("baselines", [[], [4, 4, 6]])
def test_summary_reports_missing_baselines_for_any_id(toolkit_server, tmp_path, game_id, baselines):
    write_game(tmp_path, game_id, class_name="Walk", baseline_actions=baselines)
    card = Scorecard.open(Client(toolkit_server(directory=tmp_path), KEY))
    play_game(RemoteGame(card, GameInfo(game_id)), ScriptedAgent(WINNING_ACTIONS))
    assert card.close().games[game_id].has_baselines is bool(baselines)
