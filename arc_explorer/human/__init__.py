"""``--agent human``: a person plays in the terminal, through a ``GameController``."""

from arc_explorer.human.play import play_in_terminal, require_terminal

__all__ = ["play_in_terminal", "require_terminal"]
