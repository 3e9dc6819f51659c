"""Search algorithms over a start state and a successor function."""
