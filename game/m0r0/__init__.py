"""A fast, pixel-exact simulator of the official game m0r0, in which two twins must meet."""

from game.m0r0.generator import generate_level
from game.m0r0.level import Level, parse_levels
from game.m0r0.simulator import M0r0
from game.m0r0.solver import solve_level

__all__ = ["Level", "M0r0", "generate_level", "parse_levels", "solve_level"]
