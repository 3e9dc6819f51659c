"""What an agent learns and plans with: the transition log, state graph, models and goals."""
