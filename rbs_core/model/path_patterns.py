"""Patterns of paths, in which {x} matches one name and a final {x=**} zero or more."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from rbs_core.model.errors import quoted
from rbs_core.model.path import MAX_PAIRS, is_name, split_names

# None is the name of a document that is not known, as when a whole collection is evaluated.
Names = Sequence[str | None]

_VARIABLE = re.compile(r"\{([\w-]+)(=\*\*)?\}")


class InvalidPattern(ValueError):
    """Text that is no path pattern. The message says why."""


@dataclass(frozen=True, slots=True)
class PathPattern:
    """A parsed pattern such as /users/{id}/{rest=**}. Literals and variables are kept with their positions."""

    # How many names come before a final {x=**}.
    length: int
    literals: tuple[tuple[int, str], ...]
    variables: dict[str, int]
    rest: str | None

    @property
    def can_match_a_document(self) -> bool:
        """False if it matches only collections, or the root."""
        return self.rest is not None or (self.length > 0 and self.length % 2 == 0)

    def matches(self, names: Names) -> bool | None:
        """Whether the path matches, or None if that depends on a name that is not known."""
        if len(names) < self.length or (len(names) > self.length and self.rest is None):
            return False
        decision: bool | None = True
        for position, literal in self.literals:
            if names[position] is None:
                decision = None
            elif names[position] != literal:
                return False
        return decision

    def overlaps(self, other: "PathPattern") -> bool:
        """Whether some document matches both."""
        literals = dict(self.literals)
        if any(literals.get(position, literal) != literal for position, literal in other.literals):
            return False
        return not self._document_lengths().isdisjoint(other._document_lengths())

    def reaches_beneath(self, names: Names) -> bool:
        """Whether it may match a document beneath this one."""
        if not any(length > len(names) for length in self._document_lengths()):
            return False
        return all(position >= len(names) or names[position] in (None, literal) for position, literal in self.literals)

    def _document_lengths(self) -> set[int]:
        longest = self.length if self.rest is None else 2 * MAX_PAIRS
        return {length for length in range(2, longest + 1, 2) if length >= self.length}


@lru_cache(maxsize=4096)
def parse_path_pattern(text: str) -> PathPattern:
    """Parses a pattern. Raises InvalidPattern."""
    parts = split_names(text)
    literals: list[tuple[int, str]] = []
    variables: dict[str, int] = {}
    rest = None
    for position, part in enumerate(parts):
        variable = _VARIABLE.fullmatch(part)
        if variable is None and not is_name(part):
            raise InvalidPattern(f"{quoted(part)} is neither a name, nor {{x}}, nor a final {{x=**}}")
        if variable is None:
            literals.append((position, part))
        elif variable[1] in variables:
            raise InvalidPattern(f"{{{variable[1]}}} stands twice in the path")
        elif not variable[2]:
            variables[variable[1]] = position
        elif position == len(parts) - 1:
            rest = variable[1]
        else:
            raise InvalidPattern(f"{part} must end the path")
    length = len(parts) - (rest is not None)
    if length > 2 * MAX_PAIRS:
        raise InvalidPattern(f"a path has at most {MAX_PAIRS} pairs of collection and document")
    return PathPattern(length, tuple(literals), variables, rest)
