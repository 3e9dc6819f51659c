"""Rations search cost over a level, separately for each purpose."""

from dataclasses import dataclass

from explorer.planning.config import AccountConfig


@dataclass(slots=True)
class SearchAccount:
    """A ``balance`` of search cost. A search may overdraw it."""

    grant_per_level: int
    grant_per_action: int
    balance: int = 0


class SearchAccounts:
    """The accounts of one level. ``confidence`` is the support of the best goal."""

    def __init__(self, config: AccountConfig, confidence: float) -> None:
        self.likely_goals = SearchAccount(
            config.likely_goals_per_level, config.likely_goals_per_action
        )
        self.other_goals = SearchAccount(
            config.other_goals_per_level, config.other_goals_per_action
        )
        self.experiments = SearchAccount(
            config.experiments_per_level, config.experiments_per_action
        )
        self._accounts = (self.likely_goals, self.other_goals, self.experiments)
        self._decay_start = config.decay_start
        self.add_level_grants()
        self.likely_goals.balance += round(config.likely_goals_per_win * confidence**2)

    def add_level_grants(self) -> None:
        """Cancel each account's overdraft, and add its grant per level."""
        for account in self._accounts:
            account.balance = max(0, account.balance) + account.grant_per_level

    def add_action_grants(self, action_count: int) -> None:
        """Add the grants for the level's action number ``action_count``."""
        factor = (self._decay_start / max(self._decay_start, action_count)) ** 2
        for account in self._accounts:
            account.balance += round(factor * account.grant_per_action)
