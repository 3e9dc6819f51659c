"""Estimates the reward of an untested action from the actions that share its features."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from explorer.graph.candidates import FEATURE_TABLE_SIZE, ActionCandidates, Feature
from explorer.graph.config import ActionValueConfig

_TRIALS, _REWARDS = 0, 1


class ActionValueTable:
    """Trial counts and summed rewards per feature value.

    Unless ``is_learning``, trials are still counted, but every estimate is the prior.
    """

    def __init__(self, config: ActionValueConfig, is_learning: bool = True) -> None:
        self._config, self._is_learning = config, is_learning
        self._table = np.zeros((2, FEATURE_TABLE_SIZE), dtype=np.float32)
        self._transferred = np.zeros(self._table.shape, dtype=np.float32)
        # numpy converts a scalar operand in every call, which an array of no dimensions avoids.
        self._prior_weight = np.array(config.prior_weight, np.float32)
        self._min_value = np.array(config.min_value, np.float32)

    def start_level(self) -> None:
        """Scale down the counts of earlier levels, so that the new level can outweigh them."""
        max_trials = self._config.transferred_trials
        self._table *= max_trials / np.maximum(self._table[_TRIALS], max_trials)
        self._transferred = self._table.copy()

    def discard_level(self) -> None:
        """Discard this level's trials, so that a replay can count them again."""
        self._table = self._transferred.copy()

    def record_rewards(self, feature_indices: NDArray[np.int32], rewards: Sequence[float]) -> None:
        """Count one trial per row of ``feature_indices``, with that row's entry of ``rewards``."""
        np.add.at(self._table[_TRIALS], feature_indices.ravel(), np.float32(1))
        repeated = np.array(rewards, np.float32).repeat(len(Feature))
        np.add.at(self._table[_REWARDS], feature_indices.ravel(), repeated)

    def record_winning_action(self, candidates: ActionCandidates, index: int) -> None:
        """Give the colour and type of candidate ``index`` the full reward for the next level."""
        feature_indices = candidates.feature_indices[[Feature.COLOUR, Feature.TYPE], index]
        self._table[:, feature_indices] = self._config.transferred_trials

    def find_untried(self, candidates: ActionCandidates, feature: Feature) -> NDArray[np.bool_]:
        """Return, per candidate, whether its ``feature`` value has no trial in this level."""
        indices = candidates.feature_indices[feature]
        is_untried: NDArray[np.bool_] = self._table[_TRIALS].take(indices) == self._transferred[
            _TRIALS
        ].take(indices)
        return is_untried

    def get_trial_counts(self, candidates: ActionCandidates) -> NDArray[np.float32]:
        """Return how often each candidate was tried in a context like its own."""
        counts: NDArray[np.float32] = self._table[_TRIALS].take(
            candidates.feature_indices[Feature.CONTEXT]
        )
        return counts

    def estimate_rewards(
        self, candidates: ActionCandidates, prior: float | None = None
    ) -> NDArray[np.float32]:
        """Return each candidate's expected reward. Each feature refines the coarser estimate.

        The coarsest refines ``prior`` if given, and otherwise ``candidates.prior``.
        """
        estimate = candidates.prior if prior is None else np.full(len(candidates), prior, "f")
        if not self._is_learning:
            return estimate
        statistics = self._table.take(candidates.feature_indices, axis=1)
        counts, rewards = statistics[_TRIALS] + self._prior_weight, statistics[_REWARDS]
        for feature in range(len(counts)):
            estimate = (rewards[feature] + self._prior_weight * estimate) / counts[feature]
        return estimate + self._min_value
