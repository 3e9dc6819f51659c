"""The official score, compared with the toolkit's on generated games."""

import pytest
from helpers import GAME_SOURCE, WALK, ScriptedAgent, write_game
from hypothesis import example, given, settings
from hypothesis import strategies as st

from arc_explorer import RESET, open_game, play_game, score

SKIPPING_SOURCE = f"""{GAME_SOURCE}
class Skip(Walk):
    def step(self):
        if self.action.id == GameAction.ACTION5:
            self.next_level()
            self.next_level()
        if self.action.id == GameAction.ACTION7:
            self.win()
        super().step()
"""


@pytest.mark.parametrize(
    ("level_actions", "baselines", "expected"),
    [
        ([17, 19, 15], [43, 12, 23, 9, 9, 9], 25.7037),
        ([21], [22, 9, 9, 9, 9, 9, 9], 3.5714),
        ([5, 5], [5, 5], 100),
        ([5, 5, 5], [5, 5], 0),
        ([21], [], 0),
        ([], [22], 0),
    ],
)
def test_score_matches_reference_values(level_actions, baselines, expected):
    assert score(level_actions, baselines, 7) == pytest.approx(expected, abs=1e-4)


@settings(max_examples=60)
@given(
    game_id=st.sampled_from(["skip", "sKiP-v1.2", "skip-a-b", "skip it"]),
    baselines=st.none() | st.lists(st.integers(-2, 12), max_size=5),
    script=st.lists(st.sampled_from([4] * 12 + [1, 2, 3, 5, 7]), max_size=25),
)
@example(game_id="skip", baselines=[3, 4], script=[4] * 12)
@example(game_id="skip", baselines=[3, 4], script=[4] * 7)
@example(game_id="skip", baselines=[3, 4, 5], script=[5, 4, 4, 4, 4])
def test_local_score_equals_toolkit(
    engine, create_arcade, tmp_path_factory, game_id, baselines, script
):
    root = tmp_path_factory.mktemp("scoring")
    source = f"{SKIPPING_SOURCE}\nSKiP = Skip"  # the default class name keeps the id's case
    write_game(root, game_id, source, path="game", baseline_actions=baselines)
    action_ids = [key for step in script for key in ((step, RESET) if step == 2 else (step,))]
    result = play_game(open_game(game_id, root), ScriptedAgent(action_ids))

    arcade = create_arcade(root)
    environment = arcade.make(game_id)
    for action_id in action_ids[: result.actions]:
        environment.step(engine.GameAction.from_id(action_id))
    assert result.score == pytest.approx(arcade.get_scorecard().score)


@pytest.mark.parametrize(
    ("baseline_count", "has_warning"), [(0, False), (2, True), (3, False), (4, True)]
)
def test_baseline_count_mismatch_is_logged(engine, tmp_path, caplog, baseline_count, has_warning):
    write_game(tmp_path, baseline_actions=[4] * baseline_count)
    open_game(WALK, tmp_path).start()
    assert (f"3 levels but {baseline_count} baseline_actions" in caplog.text) is has_warning
