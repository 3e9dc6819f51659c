"""Worst-case inputs that no part of the project was tuned to."""

import json
import random
from pathlib import Path

import numpy as np

from arc_explorer import Action, Frame, GameInfo, Observation, State
from game import SIZE

MAX_REPLY_FRAMES = 372
"""The most frames that an official game was seen to return for one action."""

_LONG_ANIMATION_SOURCE = f"""
from arcengine import ARCBaseGame, Camera, Level, Sprite

class Long(ARCBaseGame):
    def __init__(self):
        self.tick = 0
        super().__init__("long", [Level([Sprite([[9, 8], [8, 9]], name="dot")])], Camera())

    def step(self):
        self.tick += 1
        dot = self.current_level.get_sprites()[0]
        dot.set_position(self.tick % 61, self.tick // 61 % 61)
        if self.tick % {MAX_REPLY_FRAMES} == 0:
            self.complete_action()
"""

_PUZZLESCRIPT_SECTIONS = {
    "OBJECTS": "Background\nblack\n\nPlayer\nblue\n\nCrate\norange",
    "LEGEND": ". = Background\nP = Player\nC = Crate",
    "SOUNDS": "",
    "COLLISIONLAYERS": "Background\nPlayer, Crate",
    "RULES": "[ > Player | Crate ] -> [ > Player | > Crate ]\n"
    "[ > Crate | Crate ] -> [ > Crate | > Crate ]",
    "WINCONDITIONS": "No Crate",
}


def make_checkerboard_frame() -> Frame:
    """Return a frame of 4,096 segments, the maximum."""
    y, x = np.indices((SIZE, SIZE))
    frame: Frame = ((x + y) % 2).astype(np.uint8)
    return frame


def make_noise_frame(rng: np.random.Generator) -> Frame:
    """Return a frame of independent, uniformly random colours."""
    return rng.integers(0, 16, (SIZE, SIZE), dtype=np.uint8)


class NoiseGame:
    """An endless game that replies to every action with a new noise frame."""

    info = GameInfo("noise")

    def __init__(self) -> None:
        self._rng = np.random.default_rng(0)

    def start(self) -> Observation:
        frames = (make_noise_frame(self._rng),)
        return Observation(frames, State.NOT_FINISHED, 0, 1, (1, 2, 3, 4, 5, 6))

    def step(self, action: Action) -> Observation:
        return self.start()


def write_long_animation_game(games_dir: Path) -> Path:
    """Write the game ``long``, whose replies have ``MAX_REPLY_FRAMES``. Returns ``games_dir``."""
    game_directory = games_dir / "long" / "1"
    game_directory.mkdir(parents=True, exist_ok=True)
    (game_directory / "long.py").write_text(_LONG_ANIMATION_SOURCE)
    (game_directory / "metadata.json").write_text(json.dumps({"game_id": "long-1"}))
    return games_dir


def make_puzzlescript_source(side_length: int) -> str:
    """Return an unwinnable game of ``side_length`` squared cells, a third of which hold crates."""
    rng = random.Random(0)
    rows = [rng.choices("..C", k=side_length) for _ in range(side_length)]
    rows[side_length // 2][side_length // 2] = "P"
    sections = {**_PUZZLESCRIPT_SECTIONS, "LEVELS": "\n".join(map("".join, rows))}
    return "title Crates\n\n" + "".join(
        f"===\n{name}\n===\n\n{text}\n\n" for name, text in sections.items()
    )
