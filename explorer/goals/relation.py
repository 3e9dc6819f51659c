"""Relations between classes, which state goals independently of a level."""

from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from frame_processor.sprites import ColourSignature

OWN_COLOUR = -1
"""As a relation's ``target``: the colour that each subject has itself."""


class Kind(StrEnum):
    """What a relation states. The value is its display text."""

    NONE_LEFT = "no {target} is left"
    SOME_EXISTS = "some {target} exists"
    SINGLE = "at most one {target} is left"
    ONLY = "only {target} is left"
    SOME_ON = "some {subject} is on {target}"
    NONE_ON = "no {subject} is on {target}"
    ALL_ON = "every {subject} is on {target}"
    COVERS_ALL = "every {target} is under some {subject}"
    SAME_COLUMN = "every {target} has some {subject} in its column"
    SAME_ROW = "every {target} has some {subject} in its row"
    BESIDE = "some {subject} touches {target}"
    NONE_BESIDE = "no tile touches one of its colour"
    REGIONS_EQUAL = "{target} matches"
    CONNECTION = "painted tiles connect {subject} and {target}"


class TokenClass(NamedTuple):
    """Class ``id`` of ``layer``, such as tile 3. The id 0 stands for every class of the layer."""

    layer: str
    id: int = 0


TRAIL = TokenClass("visited cell")
"""The cells that objects have occupied in the episode."""

ObjectClass: TypeAlias = TokenClass | ColourSignature | int | None
"""A class of tokens, the objects with some colours, the pixels of one colour, or all objects."""


class Relation(NamedTuple):
    """A statement of one ``kind`` about the classes ``subject`` and ``target``."""

    kind: Kind
    subject: ObjectClass = None
    target: ObjectClass = OWN_COLOUR

    @property
    def colour(self) -> int:
        """The ``target`` of a relation about a colour."""
        assert isinstance(self.target, int)
        return self.target

    def __str__(self) -> str:
        subject, target = _format_class(self.subject), _format_class(self.target)
        return self.kind.value.format(subject=subject, target=target)


Relations: TypeAlias = tuple[Relation, ...]
"""A goal: it holds when all of its relations do."""


@lru_cache(maxsize=1024)
def format_relations(relations: Relations) -> str:
    """Return the conjunction ``relations`` as one line."""
    return " and ".join(map(str, relations))


def _format_class(value: ObjectClass) -> str:
    if isinstance(value, TokenClass):
        return f"{value.layer} {value.id}" if value.id else value.layer
    if isinstance(value, int):
        return "target of the same colour" if value == OWN_COLOUR else f"colour {value}"
    return "object" if value is None else f"object of colour {'/'.join(map(str, value))}"
