"""The Gymnasium environment."""

import numpy as np
import pytest
from helpers import GAME_SOURCE, write_game
from hypothesis import given
from hypothesis import strategies as st

from arc_explorer import CLICK, RGB, Action, GameError, M0r0

gymnasium = pytest.importorskip("gymnasium", reason="needs the gym extra")
from gymnasium.utils.env_checker import check_env  # noqa: E402

from arc_explorer import GymEnv  # noqa: E402

ENV_ID = "arc_explorer.gym_env:ArcExplorer-v0"


def make_env(**options):
    return gymnasium.make(ENV_ID, **options).unwrapped


@pytest.mark.filterwarnings("error")
def test_built_in_game_passes_env_checker():
    check_env(make_env())
    check_env(make_env(game=M0r0, render_mode="rgb_array"))


def test_directory_game_passes_env_checker(games_dir):
    check_env(make_env(game="walk", games_dir=games_dir))


def test_step_rewards_levels_and_terminates_on_win(games_dir):
    env = GymEnv("walk", games_dir, max_actions=12)
    _, info = env.reset()
    assert np.flatnonzero(info["action_mask"][:8]).tolist() == [0, 1, 2, 3, 4]
    assert env.action_masks()[8:].all()
    steps = [env.step(4) for _ in range(12)]
    assert [n for n, step in enumerate(steps, 1) if step[1] == 1] == [3, 7, 12]
    assert [step[2:4] for step in steps] == [(False, False)] * 11 + [(True, False)]
    assert env.reset()[1]["levels_completed"] == 0


@pytest.mark.parametrize("end_on_game_over", [True, False])
def test_action_mask_after_game_over_allows_only_reset(games_dir, end_on_game_over):
    env = GymEnv("walk", games_dir, end_on_game_over=end_on_game_over)
    env.reset()
    frame, _, terminated, _, info = env.step(2)
    assert terminated is end_on_game_over
    assert env.action_space.sample(mask=info["action_mask"]) == 0
    assert np.array_equal(env.step(4)[0], frame)
    assert env.step(0)[4]["state"] == "NOT_FINISHED"


def test_step_matches_game_until_truncation():
    env, game = GymEnv(max_actions=3, render_mode="rgb_array"), M0r0()
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(1)
    assert np.array_equal(env.reset()[0], game.start().frame)
    for action, is_last in ((Action(1), False), (Action(CLICK, 3, 50), False), (Action(4), True)):
        frame, _, _, truncated, _ = env.step(np.int64(GymEnv.encode(action)))
        assert np.array_equal(frame, game.step(action).frame) and truncated is is_last
    assert np.array_equal(env.render()[::8, ::8], RGB[frame])


@given(st.integers(-5, 4110) | st.sampled_from([-1, 7, 8, 4103, 4104]))
def test_decode_inverts_encode_or_rejects_index(index):
    if not 0 <= index < 4104:
        with pytest.raises(ValueError, match="must be"):
            GymEnv.decode(index)
    elif index != CLICK:
        assert GymEnv.encode(GymEnv.decode(index)) == index


SEEDED_SOURCE = f"""{GAME_SOURCE}
class Dice(Walk):
    def __init__(self, seed=0):
        super().__init__()
        self.camera.background = seed % 16
"""


def test_reset_passes_seed_to_game(tmp_path, engine):
    write_game(tmp_path, "dice-1", SEEDED_SOURCE)
    env = GymEnv("dice", str(tmp_path))

    def get_backgrounds(*seeds):
        return [env.reset(seed=seed)[0][0, 0] for seed in seeds]

    assert get_backgrounds(None, None, 7, np.int64(9)) == [0, 0, 7, 9]
    derived = get_backgrounds(1, None, None, None)
    assert derived == get_backgrounds(1, None, None, None) and len(set(derived[1:])) > 1


def test_reset_passes_seed_to_factory():
    seeds = []
    GymEnv(lambda seed: seeds.append(seed) or M0r0()).reset(seed=5)
    assert seeds == [5]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda env: env.reset(options={"level": 3}), "unknown options.*level"),
        (lambda env: env.reset(seed=-1), "seed"),
        (lambda env: env.step("up"), "action must be"),
        (lambda env: env.step(1.5), "action must be"),
        (lambda env: env.step(np.array([1, 2])), "action must be"),
        (lambda env: env.encode(1), "action must be"),
        (lambda _: GymEnv(render_mode="human"), "render_mode"),
        (lambda _: GymEnv(max_actions=0), "max_actions"),
        (lambda _: GymEnv(M0r0()), "game must be"),
    ],
)
def test_invalid_argument_raises_game_error_and_value_error(call, message):
    env = GymEnv()
    env.reset(options={})
    with pytest.raises(GameError, match=message) as caught:
        call(env)
    assert isinstance(caught.value, ValueError)


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_vector_environment_seeds_steps_and_resets_each_game(tmp_path, engine, mode):
    write_game(tmp_path, "dice-1", SEEDED_SOURCE)
    options = {"vector_kwargs": {"context": "spawn"}} if mode == "async" else {}
    envs = gymnasium.make_vec(ENV_ID, 2, mode, game="dice", games_dir=tmp_path, **options)
    try:
        frames, infos = envs.reset(seed=6)
        assert frames[:, 0, 0].tolist() == [6, 7]
        actions = envs.action_space.sample(mask=tuple(infos["action_mask"]))
        assert infos["action_mask"][[0, 1], actions].all()
        envs.step([4, 4])
        assert envs.step([4, 2])[2].tolist() == [False, True]
        _, rewards, terminated, _, _ = envs.step([4, 0])
        assert (rewards.tolist(), terminated.tolist()) == ([1, 0], [False, False])
    finally:
        envs.close()
