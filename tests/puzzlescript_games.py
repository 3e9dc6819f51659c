"""Small PuzzleScript games, and helpers that import them."""

import importlib.util
import os

import pytest

from game import Action, GameError
from game.puzzlescript.node import find_package

PUSH_RULE = "[ > Player | Crate ] -> [ > Player | > Crate ]"
SPARK = "Spark\n#ffdc00"
FLASH_RULES = """[ Player no Spark ] -> [ action Player Spark ] again
[ stationary Player Spark ] -> [ Player ] again"""
TWO_LEVELS = """message first

######
#PC.G#
######

message second

###
#P#
#C#
#G#
###"""


def make_source(*, prelude="", objects="", layers="", rules=PUSH_RULE, levels=TWO_LEVELS):
    """Return a game that is won when every goal has a crate on it."""
    return f"""title Crates
author Tests
{prelude}

===
OBJECTS
===

Background
#cccccc

Goal
#4fcc30

Wall
#333333

Player
#1e93ff
.....
.000.
.000.
.000.
.....

Crate
#ff851b

{objects}

===
LEGEND
===

. = Background
# = Wall
P = Player
C = Crate
G = Goal

===
SOUNDS
===

===
COLLISIONLAYERS
===

Background
Goal
Player, Wall, Crate
{layers}

===
RULES
===

{rules}

===
WINCONDITIONS
===

All Goal on Crate

===
LEVELS
===

{levels}
"""


def make_endless_source(level):
    """Return a game whose turn takes minutes of CPU time once the player reaches a goal."""
    pattern = "[ Player Goal ] [ ] [ ] [ ] [ ]"
    rules = [
        *[f"{pattern} -> {pattern}"] * 20,
        "[ Player Goal no Spark ] -> [ action Player Goal Spark ]",
        "[ stationary Player Spark ] -> [ Player ]",
        "[ Player Goal ] -> again",
        "[ > Player | Goal ] -> again",
    ]
    return make_source(objects=SPARK, layers="Spark", rules="\n".join(rules), levels=level)


def require_engine():
    """Skip without Node.js or the npm package, or fail if REQUIRE_PUZZLESCRIPT is set."""
    if not importlib.util.find_spec("arcengine"):
        pytest.skip("games directories need Python 3.12")
    try:
        return find_package()
    except GameError as error:
        if os.environ.get("REQUIRE_PUZZLESCRIPT"):
            raise
        pytest.skip(str(error))


def write_sources(directory, **sources):
    directory.mkdir(exist_ok=True)
    for name, source in sources.items():
        (directory / f"{name}.txt").write_text(source, encoding="utf-8")
    return directory


def play_actions(game, digits):
    """Return the observation after each action of ``digits``."""
    return [game.step(Action(int(digit))) for digit in digits]
