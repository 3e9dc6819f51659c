"""Transitions, and the log from which every learner can replay a level."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple, overload

import numpy as np

from frame_processor.percept import Percept
from game.types import Action, Frame


class TransitionKind(Enum):
    """How an action ended."""

    STEP = auto()  # the episode continues
    DEATH = auto()  # the action ended the game
    TIMEOUT = auto()  # the action limit was reached, whatever the action
    RESET = auto()  # ``after`` is the start of an episode
    LEVEL_WON = auto()  # ``after`` is the solved frame, or ``before`` itself if none was shown
    GAP = auto()  # ``after`` is current, but not the outcome of the action


@dataclass(frozen=True, slots=True)
class Transition:
    """One action, with the percepts before and after it under one version of perception."""

    before: Percept
    action: Action
    after: Percept
    kind: TransitionKind = TransitionKind.STEP
    available_actions: tuple[int, ...] = ()
    """The action ids that are available afterwards."""
    is_animated: bool = False
    """Whether an intermediate frame showed something that neither percept shows."""
    episode_step: int = 0
    """Actions since the last reset or refill, including this one; 0 if a gap made it unknown."""
    refilled_counter: bool = False
    """Whether the action restored the full action limit."""


class CompressedFrame:
    """A frame in a small fraction of its size."""

    __slots__ = ("_data", "_shape")

    def __init__(self, frame: Frame) -> None:
        self._data, self._shape = zlib.compress(frame.tobytes(), 1), frame.shape

    def decompress_frame(self) -> Frame:
        return np.frombuffer(zlib.decompress(self._data), dtype=np.uint8).reshape(self._shape)


class _Record(NamedTuple):
    """A ``Transition`` without its percepts. The frame before it is the previous record's."""

    action: Action
    frame: CompressedFrame
    kind: TransitionKind
    available_actions: tuple[int, ...]
    is_animated: bool
    episode_step: int
    refilled_counter: bool


class TransitionLog(Sequence[Transition]):
    """The transitions of one level, starting with the arrival at its first frame.

    It stores frames, and ``create_percept`` perceives them anew on every read, so each reader
    gets the current mask and the current labels.
    """

    def __init__(self, create_percept: Callable[[Frame], Percept]) -> None:
        self.label_version = 0
        """Rises whenever the kind of a logged transition changes."""
        self._create_percept = create_percept
        self._records: list[_Record] = []

    def __len__(self) -> int:
        return len(self._records)

    def __iter__(self) -> Iterator[Transition]:
        return self.replay_from(0)

    @overload
    def __getitem__(self, index: int) -> Transition: ...
    @overload
    def __getitem__(self, index: slice) -> list[Transition]: ...
    def __getitem__(self, index: int | slice) -> Transition | list[Transition]:
        indices = range(len(self))[index]
        if isinstance(indices, int):
            return next(self.replay_from(indices))
        if indices.step == 1:
            return list(islice(self.replay_from(indices.start), len(indices)))
        return [self[position] for position in indices]

    def append_transition(self, transition: Transition) -> None:
        """Add ``transition``, which must start where the previous one ended."""
        self._records.append(
            _Record(
                transition.action,
                CompressedFrame(transition.after.frame),
                transition.kind,
                transition.available_actions,
                transition.is_animated,
                transition.episode_step,
                transition.refilled_counter,
            )
        )

    def clear_transitions(self) -> None:
        self._records = []

    def replay_from(self, start: int) -> Iterator[Transition]:
        """Yield the transitions from the index ``start`` on."""
        if start >= len(self):
            return
        before = self._create_percept(self._records[max(0, start - 1)].frame.decompress_frame())
        for record in map(self._records.__getitem__, range(start, len(self))):
            after = self._create_percept(record.frame.decompress_frame())
            yield Transition(before, record.action, after, *record[2:])
            before = after

    def relabel_timeouts(self, episode_step: int) -> bool:
        """Relabel each death at ``episode_step`` as a timeout; return whether there was one."""
        has_changed = False
        for index, record in enumerate(self._records):
            if record.kind is TransitionKind.DEATH and record.episode_step == episode_step:
                self._records[index] = record._replace(kind=TransitionKind.TIMEOUT)
                has_changed = True
        self.label_version += has_changed
        return has_changed
