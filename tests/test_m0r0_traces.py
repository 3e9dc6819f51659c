"""The simulator against frames recorded from the official game."""

from pathlib import Path

import numpy as np
import pytest

from game.m0r0 import M0r0
from game.types import Action

TRACES = Path(__file__).parents[2] / "shared" / "m0r0" / "traces.npz"


@pytest.mark.skipif(not TRACES.exists(), reason="no recorded m0r0 traces beside the checkout")
def test_simulator_matches_every_recorded_frame():
    with np.load(TRACES, allow_pickle=False) as archive:
        trace = dict(archive)
    compared_count, episode = 0, None
    for i, key in enumerate(trace["action"].tolist()):
        if trace["episode"][i] != episode:
            episode, game = trace["episode"][i], M0r0()
        observation = game.step(Action(key, int(trace["x"][i]), int(trace["y"][i])))
        first_index, count = int(trace["frame_start"][i]), int(trace["n_frames"][i])
        case = f"action {i}: {trace['case_names'][trace['case'][i]]}"
        assert observation.state == trace["state_names"][trace["state"][i]], case
        assert observation.levels_completed == trace["levels_completed"][i], case
        assert len(observation.frames) == count, case
        assert all(
            map(
                np.array_equal,
                observation.frames,
                trace["frames"][first_index : first_index + count],
            )
        ), case
        compared_count += count
    assert compared_count == len(trace["frames"])
