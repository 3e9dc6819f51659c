"""The tile model: learns rewrite rules from transitions, and predicts with them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

import numpy as np

from explorer.models.tiles.config import TileModelConfig
from explorer.models.tiles.explanation import Example, Layer, StepExplainer
from explorer.models.tiles.history import LevelHistory, Step
from explorer.models.tiles.layers import ComplexityError
from explorer.models.tiles.orientation import make_class_tables
from explorer.models.tiles.perception import TilePerception
from explorer.models.tiles.rules import Effect, EffectKind, Rule
from explorer.models.tiles.simulator import RuleSet
from explorer.models.tiles.state import KEYS, MAX_CLASSES, Flags, Indices, StateBatch, TileState
from explorer.models.tiles.tokens import PATTERN_SIZE, resample_tile
from explorer.models.tiles.training import Trainer
from explorer.protocols import Prediction
from explorer.transitions import Transition, TransitionKind
from frame_processor.percept import Percept
from game.types import CLICK, Action

StepId: TypeAlias = tuple[int, int]
"""(index of the level, index of the step)."""

_MAX_PREDICTIONS = 4096
_CAUSAL_KINDS = (TransitionKind.STEP, TransitionKind.DEATH, TransitionKind.LEVEL_WON)


class TileModel:
    """A ``TransitionModel`` for games that keys play on a grid of tiles."""

    def __init__(self, config: TileModelConfig | None = None) -> None:
        self.config = config or TileModelConfig()
        self.accuracy = self.config.training.initial_accuracy
        self.version = 0
        """Rises whenever predictions may have changed."""
        self.is_usable = False
        """False before the first level, and in a level that shows too many distinct tiles."""
        self._predictions: dict[object, tuple[TileState, bool]] = {}
        self._predicted_version = 0
        self._training_steps: dict[StepId, bool] = {}
        """The training set; the value says whether the step was mispredicted."""
        self._cost_limit = 0
        self._clear_knowledge()

    @property
    def level(self) -> LevelHistory:
        return self.perception.levels[-1]

    @property
    def state(self) -> TileState:
        """The state after the latest transition."""
        return self.level.states[-1]

    @property
    def reset_state(self) -> TileState:
        """The state after the latest RESET, which may differ from the level's first state."""
        return self.level.states[self._reset_index]

    def start_level(self, initial: Percept) -> None:
        """Prepare for the level that starts at ``initial``, or for a replay of it."""
        levels = self.perception.levels
        is_repeated = bool(levels) and not levels[-1].steps[-1].is_win
        is_repeated = is_repeated and np.array_equal(initial.frame, self.perception.initial.frame)
        has_failed = not is_repeated and self.accuracy < self.config.training.min_kept_accuracy
        if has_failed or not self.is_usable:
            self._clear_knowledge()
            levels, is_repeated = self.perception.levels, False
        if not is_repeated:
            self._cost_limit = max(
                self._cost_limit, self.trainer.compute_cost + self.perception.compute_cost
            )
            self._cost_limit += self.config.training.budget_per_level
            self.accuracy += max(0, self.config.training.initial_accuracy - self.accuracy) / 2
        index = len(levels) - is_repeated
        self._training_steps = {
            step: flag for step, flag in self._training_steps.items() if step[0] < index
        }
        self._tried: dict[tuple[bytes, int, int], int] = {}
        self._is_stale = self.is_usable = True
        self._reset_index = 0
        self._overrides: dict[tuple[int, int], int] = {}
        try:
            self.perception.start_level(initial, is_repeated)
            self._adopt_revision()
        except ComplexityError:
            self.is_usable = False

    def update(self, transition: Transition) -> None:
        """Score the prediction of ``transition``, and train on it if it was wrong."""
        self.update_all([transition])

    def update_all(self, transitions: Iterable[Transition]) -> None:
        """Add ``transitions`` in order, and train once at the end."""
        if not self.is_usable:
            return
        training, pending = self.config.training, list(transitions)
        is_won = bool(pending) and pending[-1].kind is TransitionKind.LEVEL_WON
        max_cost = self.perception.compute_cost + training.max_update_cost
        try:
            for transition in pending:
                self._add_transition(transition)
                is_discarded = is_won and self.accuracy < training.min_kept_accuracy
                if is_discarded or self.perception.compute_cost > min(max_cost, self._cost_limit):
                    raise ComplexityError
        except ComplexityError:
            self.is_usable = False
            return
        if (
            self._is_stale
            and self.trainer.compute_cost + self.perception.compute_cost <= self._cost_limit
        ):
            self._train_rules()

    def predict(self, state: Percept, action: Action) -> Prediction | None:
        """Return the outcome of the key ``action`` in ``state``; None for any other action."""
        if not self.is_usable or action.id not in KEYS:
            return None
        level, parser = self.level, self.perception.parser
        try:
            before = level.find_state(level.encode_frame(state.frame), parser)
        except ComplexityError:
            return None
        after, is_terminal = self.predict_state(before, KEYS.index(action.id))
        if is_terminal and not any(step.is_death for step in level.steps):
            after, is_terminal = level.states[0], False
        frame, size = state.frame.copy(), level.grid.tile_size
        differs = (before.background != after.background) | (before.foreground != after.foreground)
        for row, column in np.argwhere(differs).tolist():
            pattern = parser.render_cell(
                int(after.foreground[row, column]), int(after.background[row, column])
            )
            pixels = level.tile_pixels[level.board][row, column]
            frame.put(pixels, resample_tile(pattern, PATTERN_SIZE, size))
        return Prediction(frame, is_terminal)

    def predict_batch(self, states: StateBatch, keys: Indices) -> tuple[StateBatch, Flags]:
        """Return successors and terminal flags. What was observed overrides the rules."""
        after, is_terminal = self.rule_set.simulate_step(states, keys)
        if self._overrides:
            hashes = states.compute_hashes(self.memory_bits).tolist()
            found = map(self._overrides.get, zip(hashes, keys.tolist(), strict=True))
            view = after.geometry.get_view
            for row, index in enumerate(found):
                if index:
                    state = self.level.states[index]
                    view(after.background[row])[:], view(after.foreground[row])[:] = state[:2]
                    after.memory[row] = state.memory
                    is_terminal[row] = self.level.steps[index].is_terminal
        return after, is_terminal

    @contextmanager
    def assume_rules(self, rules: dict[Effect, list[Rule]]) -> Iterator[int]:
        """Predict with ``rules`` in the block, and yield their number of conflicts."""
        saved = self.rule_set.rules, self._overrides
        self.rule_set.rules, self._overrides = rules, {}
        try:
            conflicts = self._find_conflicts()
            self._override_steps(conflicts)
            yield len(conflicts)
        finally:
            self.rule_set.rules, self._overrides = saved

    def _clear_knowledge(self) -> None:
        self.perception = TilePerception(self.config)
        self.rule_set = RuleSet()
        self.trainer = Trainer(self.rule_set, self.config.induction)
        self.memory_bits = 0
        self._cost_limit = 0
        self._training_steps.clear()
        self.training_examples: list[Example] = []
        self._explainer_signature = b""
        self.conflict_count = 0
        """How many steps of this level the rules do not reproduce."""
        self._examples: dict[object, Example] = {}

    def _adopt_revision(self) -> None:
        """Drop what refers to an earlier parse, since training may be postponed."""
        self.version += 1
        self._is_stale, self.training_examples = True, []
        self._overrides.clear()
        class_count = len(self.perception.parser.knowledge.background_tokens)
        self.rule_set.results = {
            effect: results
            for effect, results in self.rule_set.results.items()
            if effect.kind is EffectKind.SET_SPRITE or max(results) < class_count
        }
        initial = StateBatch.from_states(self.level.states[:1])
        self.rule_set.initial_background = initial.background[0]

    def predict_state(self, state: TileState, key: int) -> tuple[TileState, bool]:
        """Return the successor of ``state`` under the key index, and whether the episode ends."""
        if self._predicted_version != self.version or len(self._predictions) >= _MAX_PREDICTIONS:
            self._predicted_version, self._predictions = self.version, {}
        query = state.to_bytes(), state.memory, key
        if query not in self._predictions:
            after, is_terminal = self.predict_batch(
                StateBatch.from_states([state]), np.array([key])
            )
            self._predictions[query] = after.get_state(0), bool(is_terminal[0])
        return self._predictions[query]

    def _add_transition(self, transition: Transition) -> None:
        training, action, kind = self.config.training, transition.action, transition.kind
        self._cost_limit += int(training.budget_per_action * self.accuracy)
        is_win = kind is TransitionKind.LEVEL_WON
        is_causal = kind in _CAUSAL_KINDS and action.id in KEYS
        is_causal &= not (is_win and transition.after is transition.before)
        key = KEYS.index(action.id) if is_causal else None
        tokens = self.level.encode_frame(transition.after.frame)
        version, before = self.perception.version, self.state
        predicted = None if key is None else self.predict_state(before, key)
        step = Step(tokens, key, kind is TransitionKind.DEATH, is_win)
        self.perception.add_frame(transition.after, step)
        level, index = self.level, len(self.level.steps) - 1
        if kind is TransitionKind.RESET:
            self._reset_index = index
        sprites = self.config.sprites
        is_due = index.bit_count() == 1 and sprites.first_review <= index <= sprites.review_length
        if is_due and self.accuracy < sprites.review_accuracy:
            self.perception.review_sprites()
        if version != self.perception.version:
            self._adopt_revision()
        if key is None or predicted is None:
            has_changed = not np.array_equal(tokens, level.steps[index - 1].tokens)
            if kind is TransitionKind.STEP and action.id == CLICK and has_changed:
                self.accuracy -= training.accuracy_rate * self.accuracy  # no rule predicts a click
            return
        self._score_step(before, key, predicted)

    def _score_step(self, before: TileState, key: int, predicted: tuple[TileState, bool]) -> None:
        """Update the accuracy and the training set from the prediction of the latest step."""
        training, level = self.config.training, self.level
        index = len(level.steps) - 1
        is_exact = predicted[0].to_bytes() == self.state.to_bytes()
        if (predicted[1] or not is_exact) and self._has_restarted():
            level.steps[index] = level.steps[index]._replace(is_restart=True)
        is_terminal = level.steps[index].is_terminal
        is_exact = predicted[1] == is_terminal and (is_exact or is_terminal)
        signature = level.steps[index - 1].tokens.tobytes(), before.memory, key
        is_new = signature not in self._tried
        self._tried[signature] = index
        if is_new and not (is_exact and before.to_bytes() == self.state.to_bytes()):
            families = self.perception.parser.families
            has_positions = np.array_equal(
                families[predicted[0].foreground], families[self.state.foreground]
            )
            has_moved = not np.array_equal(before.foreground, self.state.foreground)
            score = is_exact or training.partial_match_score * (has_positions and has_moved)
            self.accuracy += training.accuracy_rate * (score - self.accuracy)
        if not is_exact or (is_new and len(self._tried) <= training.examples_per_level):
            self._training_steps[len(self.perception.levels) - 1, index] = not is_exact
        if not is_exact:
            self._is_stale = True
            self._override_steps([index])
            self.version += 1

    def _has_restarted(self) -> bool:
        """Return whether the latest step led to the initial state other than by a plain move."""
        level = self.level
        if level.states[0].to_bytes() != self.state.to_bytes():
            return False
        example = self._explain_step(level, len(level.steps) - 1, self._make_explainer())
        final = example.final
        has_changes = (final[: Layer.PREVIOUS] != final[Layer.NEW_BACKGROUND :]).any()
        return bool(has_changes or not np.isin(final[Layer.DEPARTURE], (0, example.key + 1)).all())

    def _make_explainer(self) -> StepExplainer:
        parser, is_walkable = self.perception.parser, np.zeros(MAX_CLASSES, bool)
        tokens = parser.knowledge.background_tokens
        is_walkable[: len(tokens)] = [token in parser.knowledge.walkable_tokens for token in tokens]
        return StepExplainer(parser.families, is_walkable, self.config.matching)

    def _explain_step(self, level: LevelHistory, index: int, explainer: StepExplainer) -> Example:
        before, after, step = level.states[index - 1], level.states[index], level.steps[index]
        assert step.key is not None
        signature = before.to_bytes(), before.memory, step.key, after.to_bytes(), step.is_terminal
        if signature not in self._examples:
            self._examples[signature] = explainer.explain_step(
                before, step.key, after, level.states[0], step.is_terminal
            )
            self.trainer.compute_cost += 300
        return self._examples[signature]

    def _train_rules(self) -> None:
        levels, explainer = self.perception.levels, self._make_explainer()
        if explainer.signature != self._explainer_signature:
            self._explainer_signature = explainer.signature
            self._examples.clear()
        training = self.config.training
        self.trainer.cost_limit = self.trainer.compute_cost + training.max_update_cost
        for _ in range(training.max_rounds):
            ranked = sorted(
                self._training_steps, key=lambda step: (self._training_steps[step], step)
            )
            self._training_steps = {
                s: self._training_steps[s] for s in ranked[-training.max_examples :]
            }
            examples = [
                self._explain_step(levels[i], j, explainer) for i, j in sorted(self._training_steps)
            ]
            self.training_examples = examples
            initial_cost = self.rule_set.compute_cost
            if examples:
                self.trainer.fit_examples(
                    examples, make_class_tables(self.perception.parser, self.perception.tokens)
                )
            self.memory_bits = self.rule_set.compute_memory_bits()
            conflicts = self._find_conflicts()
            self.trainer.compute_cost += self.rule_set.compute_cost - initial_cost
            missing = [
                s for j in conflicts if (s := (len(levels) - 1, j)) not in self._training_steps
            ]
            self._training_steps |= dict.fromkeys(missing[-training.conflicts_per_round :], True)
            if not missing:
                break
        self.conflict_count = len(conflicts)
        self._overrides.clear()
        self._override_steps(conflicts)
        self._is_stale = False
        self.version += 1

    def _find_conflicts(self) -> list[int]:
        """Return the indices of this level's steps that the rules do not reproduce."""
        level, indices = self.level, sorted(self._tried.values())
        if not indices:
            return []
        before, after = (
            StateBatch.from_states([level.states[index - back] for index in indices])
            for back in (1, 0)
        )
        keys = np.array([level.steps[index].key for index in indices])
        predicted, is_terminal = self.rule_set.simulate_step(before, keys)
        was_terminal = np.array([level.steps[index].is_terminal for index in indices])
        differs = (predicted.compute_hashes() != after.compute_hashes()) & ~was_terminal
        self.rule_set.compute_cost += 10 * len(indices)
        return [indices[row] for row in np.flatnonzero(differs | (is_terminal != was_terminal))]

    def _override_steps(self, indices: list[int]) -> None:
        if indices:
            states = StateBatch.from_states([self.level.states[index - 1] for index in indices])
            hashes = states.compute_hashes(self.memory_bits).tolist()
            for state_hash, index in zip(hashes, indices, strict=True):
                self._overrides[state_hash, self.level.steps[index].key or 0] = index
