"""Estimates how many actions an episode lasts, to tell timeouts from deaths."""

from collections.abc import Hashable

from explorer.config import ActionLimitConfig


class ActionLimit:
    """The action limit of one level.

    ``before`` and ``after`` are the remaining fractions of the level's counter around an action,
    or None if no counter is known.
    """

    def __init__(self, config: ActionLimitConfig) -> None:
        self.limit: int | None = None
        """How many actions an episode lasts, once one has timed out."""
        self.used_actions = 0
        """Actions since the episode started or the counter was refilled."""
        self.is_count_exact = True
        """False from a gap until the next episode or refill, since actions may have been lost."""
        self._config = config
        self._max_survived_actions = 0
        self._death_causes: dict[int, set[Hashable]] = {}  # by episode length
        self._tick_fraction = 0.0

    @property
    def remaining_actions(self) -> int | None:
        """The actions left in this episode, if the limit is known and has not been exceeded."""
        if self.limit is None or self.used_actions > self.limit:
            return None
        return self.limit - self.used_actions

    def restart_count(self) -> None:
        """Note that the full limit is available again."""
        self.used_actions, self.is_count_exact = 0, True

    def record_counter(self, before: float | None, after: float | None) -> bool:
        """Learn the size of a tick, and return whether the counter was on its last one."""
        if before is None:
            return False
        config = self._config
        was_empty = before <= max(config.empty_fraction, config.empty_ticks * self._tick_fraction)
        if 0 < (decrease := before - (after or 0)) < config.max_tick_fraction:
            self._tick_fraction = decrease
        return was_empty

    def record_survival(self, before: float | None, after: float | None) -> bool:
        """Record an action that did not end the game, and return whether it was a refill."""
        if self.is_count_exact:
            self._max_survived_actions = max(self._max_survived_actions, self.used_actions)
            if before is None and self.remaining_actions is None:
                self.limit = None  # exceeded, so the estimate was wrong
        return before is not None and (after or 0) > before + self._config.refill_fraction

    def record_game_over(self, cause: Hashable, was_empty: bool) -> bool:
        """Record a game over after ``cause``, a state and action; return whether it is a timeout.

        It is if the counter ``was_empty``, or if several causes ended an episode at this length
        and none has lasted longer.
        """
        if not self.is_count_exact:
            return was_empty or self.limit == self.used_actions - 1
        config, length = self._config, self.used_actions
        causes = self._death_causes.setdefault(length, set())
        causes.add(cause)
        is_short = length < config.short_episode_length
        min_causes = config.min_causes_if_short if is_short else config.min_causes
        is_recurrent = len(causes) >= min_causes or self.limit == length - 1
        if was_empty or (length > self._max_survived_actions and is_recurrent):
            self.limit = length - 1
            return True
        return False
