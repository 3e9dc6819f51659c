"""Model-free exploration: the state graph, action values and the frontier policy."""
