"""PuzzleScript games in the official format, run by the npm package ``puzzlescript``.

``importer`` writes a games directory, and ``arc_game`` is the class that its games derive from.
"""
