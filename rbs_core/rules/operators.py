"""What each operator of a rule means."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Final

import msgspec

from rbs_core.model.clock import parse_time

MISSING: Final = object()

TYPE_NAMES: dict[type, str] = {
    str: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    dict: "object",
    list: "array",
}

_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")

Test = Callable[[Any, Any], bool]


class LongList(list[Any]):
    """The operand of an IN or NIN that is written out, in which a text is found without a search."""

    def __init__(self, items: list[Any]) -> None:
        super().__init__(items)
        self._texts = frozenset(item for item in items if isinstance(item, str))

    def __contains__(self, value: object) -> bool:
        return value in self._texts if isinstance(value, str) else super().__contains__(value)


def equal(left: Any, right: Any) -> bool:
    """Whether two JSON values are the same. Unlike Python's ==, it tells 1 from true, at any depth."""
    if type(left) is str:
        return bool(left == right)
    if TYPE_NAMES.get(type(left)) != TYPE_NAMES.get(type(right)):
        return False
    if isinstance(left, list):
        return len(left) == len(right) and all(map(equal, left, right))
    if isinstance(left, dict):
        return left.keys() == right.keys() and all(equal(item, right[key]) for key, item in left.items())
    return bool(left == right)


def as_number(value: Any) -> float | None:
    """A number, or the number that a text spells. None for anything else."""
    if isinstance(value, str) and _JSON_NUMBER.fullmatch(value):
        try:
            value = msgspec.json.decode(value)
        except msgspec.DecodeError:
            return None
    return value if type(value) in (int, float) else None


def _like(value: Any, operand: Any) -> bool:
    if isinstance(value, str) == isinstance(operand, str):
        return equal(value, operand)
    number = as_number(value)
    return number is not None and number == as_number(operand)


def _ordered(compare: Test) -> Test:
    def test(value: Any, operand: Any) -> bool:
        if isinstance(value, str) and isinstance(operand, str):
            return compare(value, operand)
        left, right = as_number(value), as_number(operand)
        return left is not None and right is not None and compare(left, right)

    return test


def is_among(value: Any, items: Any) -> bool:
    """Whether `items` is a list with an item that is `equal` to the value."""
    # Python's own search is much faster, and finds too much only where true or false passes for a number.
    if not isinstance(items, list) or value not in items:
        return False
    if isinstance(value, str):
        return True
    is_boolean = type(value) is bool
    return any(equal(value, item) for item in items if (type(item) is bool) is is_boolean and item == value)


def _on_text(compare: Test) -> Test:
    return lambda value, operand: isinstance(value, str) and isinstance(operand, str) and compare(value, operand)


def _has_length(value: Any, operand: Any) -> bool:
    return isinstance(value, str | list) and equal(len(value), operand)


def _is_within(value: Any, operand: tuple[int, Any]) -> bool:
    now, span = operand
    # A date alone is no RFC 3339 time.
    if not isinstance(value, str) or ":" not in value or type(span) not in (int, float):
        return False
    try:
        return bool(abs(parse_time(value)[0] - now) <= span)
    except ValueError:
        return False


@dataclass(frozen=True, slots=True)
class Operator:
    """An operator's test, and how it treats lists and missing fields."""

    test: Test
    # The types that a literal operand may have.
    operands: tuple[type, ...] = tuple(TYPE_NAMES)
    # It holds against a missing field, and must hold for every item of a list.
    is_negative: bool = False
    # It looks at a list itself, not at its items.
    is_whole: bool = False
    # It fails against an operand that is not a list.
    needs_list: bool = False
    # Its test takes the present time and the operand, as a pair.
    needs_now: bool = False

    def holds(self, value: Any, operand: Any, for_every_item: bool) -> bool:
        """Applies the test to a field of the call, where a list stands for its items."""
        if self.is_whole:
            return self.test(value, operand)
        if value is MISSING:
            return self.is_negative
        if isinstance(value, list) and value:
            quantifier = all if for_every_item or self.is_negative else any
            return quantifier(self.test(item, operand) for item in value)
        return self.test(value, operand)


_ORDERABLE = (int, float, str)

OPERATORS = {
    "EQ": Operator(equal),
    "NE": Operator(lambda value, operand: not equal(value, operand), is_negative=True),
    "LK": Operator(_like),
    "NL": Operator(lambda value, operand: not _like(value, operand), is_negative=True),
    "GT": Operator(_ordered(operator.gt), _ORDERABLE),
    "GTE": Operator(_ordered(operator.ge), _ORDERABLE),
    "LT": Operator(_ordered(operator.lt), _ORDERABLE),
    "LTE": Operator(_ordered(operator.le), _ORDERABLE),
    "IN": Operator(is_among, (list,), needs_list=True),
    "NIN": Operator(lambda value, operand: not is_among(value, operand), (list,), is_negative=True, needs_list=True),
    "STARTS_WITH": Operator(_on_text(str.startswith), (str,)),
    "ENDS_WITH": Operator(_on_text(str.endswith), (str,)),
    "INCLUDES": Operator(_on_text(operator.contains), (str,)),
    "EX": Operator(lambda value, operand: (value is not MISSING) is operand, (bool,), is_whole=True),
    "IS": Operator(lambda value, operand: TYPE_NAMES.get(type(value)) == operand, (str,), is_whole=True),
    "LN": Operator(_has_length, (int,), is_whole=True),
    "CONTAINS": Operator(lambda value, operand: is_among(operand, value), is_whole=True),
    "WITHIN": Operator(_is_within, (int, float), needs_now=True),
}
