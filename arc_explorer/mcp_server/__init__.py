"""Serves ``GameController`` over the Model Context Protocol.

``host`` holds the plays and the scorecard, ``tools`` declares the tools, and ``stdio`` runs the
process. Only the last two import the ``mcp`` extra.
"""
