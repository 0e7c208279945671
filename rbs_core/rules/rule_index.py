"""Finds which of many rules may hold, so that an evaluation passes over those for other roles, users or values."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from rbs_core.rules.context import UNKNOWN, RuleContext
from rbs_core.rules.fields import Reader

T = TypeVar("T")

# So many rules cost less to evaluate than to look up.
FEW_RULES = 4


@dataclass(frozen=True, slots=True)
class Requirement:
    """A rule fails unless a field has one of these values, or is a list with one of them."""

    read: Reader
    values: frozenset[Hashable]


# All that is known to be required by one rule, by what identifies each field.
Requirements = dict[Hashable, Requirement]


def required_by_all(parts: Iterable[Requirements]) -> Requirements:
    """What a rule requires that holds only if all of its parts do."""
    return {source: requirement for part in parts for source, requirement in part.items()}


def required_by_any(parts: Sequence[Requirements]) -> Requirements:
    """What a rule requires that holds if any of its parts does."""
    return {
        source: Requirement(first.read, frozenset().union(*(part[source].values for part in parts)))
        for source, first in (parts[0].items() if parts else ())
        if all(source in part for part in parts)
    }


@dataclass(slots=True)
class _Field:
    """The places of the rules that are listed under one field."""

    read: Reader
    every: list[int] = field(default_factory=list)
    by_value: dict[Hashable, list[int]] = field(default_factory=dict)

    def places_for(self, value: Any) -> list[int]:
        """Python takes true for 1, which only lets a rule through that then fails."""
        if value is UNKNOWN:
            return self.every
        items = value if isinstance(value, list) else (value,)
        return [place for item in items if isinstance(item, str | int | float) for place in self.by_value.get(item, ())]


class RuleIndex(Generic[T]):
    """Items that each have a rule, in their order. Each is listed under the field that tells most of them apart."""

    __slots__ = ("_fields", "_items", "_unlisted")

    def __init__(self, entries: Iterable[tuple[Requirements, T]]) -> None:
        listed = list(entries)
        self._items = [item for _, item in listed]
        self._fields: dict[Hashable, _Field] = {}
        self._unlisted: list[int] = []
        choices: dict[Hashable, set[frozenset[Hashable]]] = defaultdict(set)
        for requirements, _ in listed:
            for source, requirement in requirements.items():
                choices[source].add(requirement.values)
        for place, (requirements, _) in enumerate(listed):
            if requirements and len(listed) > FEW_RULES:
                source = max(requirements, key=lambda each: len(choices[each]))
                self._list(place, source, requirements[source])
            else:
                self._unlisted.append(place)

    def candidates(self, context: RuleContext) -> list[T]:
        """All items but some whose rules are sure to fail."""
        if not self._fields or context.assumes_old_denies:
            return self._items
        places = set(self._unlisted)
        for each in self._fields.values():
            places.update(each.places_for(each.read(context)))
        return [self._items[place] for place in sorted(places)]

    def _list(self, place: int, source: Hashable, requirement: Requirement) -> None:
        listed = self._fields.setdefault(source, _Field(requirement.read))
        listed.every.append(place)
        for value in requirement.values:
            listed.by_value.setdefault(value, []).append(place)
