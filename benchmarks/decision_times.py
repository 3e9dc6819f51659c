"""Plays one game with the checkout in the working directory, and prints its CPU times as JSON.

``benchmarks.agent_cpu`` runs it as a script. It uses only names that every release exports.
"""

import json
import sys
import time
from pathlib import Path


def main() -> None:
    game_id, games_dir, seed, max_actions = json.loads(sys.argv[1])
    sys.path[0] = str(Path.cwd())
    from arc_explorer import HeuristicAgent, State, local_games  # of that checkout

    (game,) = local_games(games_dir and Path(games_dir), [game_id])
    agent, environment, seconds = HeuristicAgent(seed), game.open(), list[float]()
    observation = environment.start()
    while len(seconds) < max_actions and observation.state is not State.WIN:
        start_time = time.process_time()
        action = agent.act(observation)
        seconds.append(time.process_time() - start_time)
        observation = environment.step(action)
    print(json.dumps([observation.levels_completed, seconds]))


if __name__ == "__main__":
    main()
