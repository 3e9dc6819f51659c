"""The name that games written by ``import-puzzlescript`` import. Stored games depend on it."""

from game.puzzlescript.arc_game import PuzzleScriptGame

__all__ = ["PuzzleScriptGame"]
