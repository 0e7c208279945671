"""The `where` of a query or a watch."""

import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec import Struct

from rbs_core.documents.queries.fields import Document, check_field, reader_of
from rbs_core.model import clock
from rbs_core.model.document import META_FIELDS, TIME_FIELDS
from rbs_core.model.errors import BadRequest, quoted
from rbs_core.model.numbers import is_storable_number
from rbs_core.rules.operators import MISSING, TYPE_NAMES, is_among

MAX_CONDITIONS = 30
MAX_DEPTH = 3
MAX_ITEMS = 500

_ORDERINGS = {"GT": operator.gt, "GTE": operator.ge, "LT": operator.lt, "LTE": operator.le}
_OPERATORS = ("EQ", "NE", *_ORDERINGS, "IN", "NIN", "EX", "CONTAINS", "STARTS_WITH")
_SCALAR = "text, a number within 64 signed bits, true, false or null"
_TIME = "an RFC 3339 time, such as 2026-01-31T12:00:00+03:00, or a date"

Predicate = Callable[[Document], bool]


class Condition(Struct, frozen=True):
    """One operator on one field."""

    field: str
    operator: str
    operand: Any

    @property
    def values(self) -> list[Any]:
        """The operand's items, or the operand alone."""
        return self.operand if isinstance(self.operand, list) else [self.operand]

    @property
    def is_range(self) -> bool:
        """Whether the values that meet it lie between two bounds."""
        return self.operator in _ORDERINGS or self.operator == "STARTS_WITH"


class AllOf(Struct, frozen=True):
    """Holds if every part does, so always if there is none."""

    parts: list["Expression"]


class AnyOf(Struct, frozen=True):
    """Holds if some part does, so never if there is none."""

    parts: list["Expression"]


Expression = Condition | AllOf | AnyOf


class Filter:
    """A `where`, checked and compiled. `matches(document)` says whether a document meets it."""

    def __init__(self, where: dict[str, Any]) -> None:
        # All of them, at whatever depth.
        self.conditions: list[Condition] = []
        self.expression = self._parse(where, depth=0)
        self.matches = predicate_of(self.expression)

    def _parse(self, where: dict[str, Any], depth: int) -> AllOf:
        parts: list[Expression] = []
        for field, operands in where.items():
            if field in ("OR", "AND") and isinstance(operands, list):
                sides = self._parse_sides(field, operands, depth + 1)
                parts.append(AnyOf(sides) if field == "OR" else AllOf(sides))
            else:
                parts += self._parse_field(field, operands)
        return AllOf(parts)

    def _parse_sides(self, name: str, sides: list[Any], depth: int) -> list[Expression]:
        if depth > MAX_DEPTH:
            raise BadRequest(f"where: OR and AND are nested more than {MAX_DEPTH} deep; flatten them")
        if len(sides) > MAX_CONDITIONS:
            raise _too_many_conditions()
        if not sides or not all(isinstance(side, dict) and side for side in sides):
            raise BadRequest(f'where: {name} must list conditions, none of them empty, as in [{{"a": {{"EQ": 1}}}}]')
        return [self._parse(side, depth) for side in sides]

    def _parse_field(self, field: str, operands: Any) -> list[Condition]:
        check_field(field, "where")
        if not isinstance(operands, dict) or not operands:
            raise BadRequest(f'where: {quoted(field)} must map to operators, as in {{"EQ": 1}}')
        conditions = [_condition(field, name, operand) for name, operand in operands.items()]
        self.conditions += conditions
        if len(self.conditions) > MAX_CONDITIONS:
            raise _too_many_conditions()
        return conditions


def _too_many_conditions() -> BadRequest:
    return BadRequest(f"where has more than {MAX_CONDITIONS} conditions; use IN for many values of one field")


def _condition(field: str, name: str, operand: Any) -> Condition:
    if name not in _OPERATORS:
        raise BadRequest(f"where: unknown operator {quoted(name)} on {quoted(field)}; use {', '.join(_OPERATORS)}")
    if name == "CONTAINS" and field in META_FIELDS:
        raise BadRequest(f"where: CONTAINS looks into a list, and {field} is never one")
    if name == "STARTS_WITH":
        if field in TIME_FIELDS:
            raise BadRequest(f"where: {field} is a moment and not text, so use GTE and LT in place of STARTS_WITH")
        if not isinstance(operand, str):
            raise _bad_operand(field, name, "text")
    elif name == "EX":
        if not isinstance(operand, bool):
            raise _bad_operand(field, name, "true or false")
    elif name in ("IN", "NIN"):
        if not isinstance(operand, list) or len(operand) > MAX_ITEMS:
            raise _bad_operand(field, name, f"a list of at most {MAX_ITEMS} items")
        operand = [_comparable(field, name, item) for item in operand]
    else:
        operand = _comparable(field, name, operand)
    return Condition(field, name, operand)


def _comparable(field: str, name: str, value: Any) -> Any:
    """An operand, or an item of one, in the form in which the field's values compare with it."""
    if field in TIME_FIELDS:
        if isinstance(value, str):
            with suppress(ValueError):
                return _time_as_text(*clock.parse_time(value))
        raise _bad_operand(field, name, _TIME, is_item=name in ("IN", "NIN"))
    if value is None and "." not in field and name != "CONTAINS":
        raise BadRequest(f"where: {quoted(field)} is never null, as a top-level null removes its field; use EX")
    if not is_scalar(value):
        raise _bad_operand(field, name, _SCALAR, is_item=name in ("IN", "NIN"))
    if name in _ORDERINGS and type(value) not in (int, float, str):
        raise _bad_operand(field, name, "a number or text")
    return value


def _time_as_text(moment: int, is_exact: bool) -> str:
    """Documents' times are texts of one width. With a suffix, a text lies between two of them, and equals none."""
    if moment < 0:
        return ""
    text = clock.iso_time(min(moment, clock.LATEST))
    return text if is_exact and moment <= clock.LATEST else text + "+"


def _bad_operand(field: str, name: str, kind: str, *, is_item: bool = False) -> BadRequest:
    kind = f"a list in which each item is {kind}" if is_item else kind
    return BadRequest(f"where: the operand of {name} on {quoted(field)} must be {kind}")


def predicate_of(expression: Expression) -> Predicate:
    """Compiles an expression into the function that says whether a document meets it."""
    if isinstance(expression, Condition):
        field, operand = expression.field, expression.operand
        # The commonest condition takes one call. Nothing but text equals a text.
        if expression.operator == "EQ" and isinstance(operand, str) and "." not in field and field not in META_FIELDS:
            return lambda document: bool(document.member(field) == operand)
        read, test = reader_of(field), _test(expression.operator, operand)
        return lambda document: test(read(document))
    parts = [predicate_of(part) for part in expression.parts]
    if len(parts) == 1:
        return parts[0]
    deciding = isinstance(expression, AnyOf)

    def combined(document: Document) -> bool:
        for part in parts:
            if part(document) is deciding:
                return deciding
        return not deciding

    return combined


def _test(name: str, operand: Any) -> Callable[[Any], bool]:
    if name == "STARTS_WITH":
        return lambda value: isinstance(value, str) and value.startswith(operand)
    if name == "EX":
        return lambda value: (value is not MISSING) is operand
    if name in ("IN", "NIN"):
        items = set(map(_typed, operand))
        return lambda value: (not isinstance(value, dict | list) and _typed(value) in items) is (name == "IN")
    if name in _ORDERINGS:
        kind, compare = TYPE_NAMES[type(operand)], _ORDERINGS[name]
        return lambda value: TYPE_NAMES.get(type(value)) == kind and compare(value, operand)
    if name == "CONTAINS":
        return lambda value: is_among(operand, value)
    is_boolean, expected = isinstance(operand, bool), name == "EQ"
    return lambda value: (value == operand and isinstance(value, bool) is is_boolean) is expected


def is_scalar(value: Any) -> bool:
    """Whether a JSON value may be an operand."""
    return is_storable_number(value) if type(value) is int else not isinstance(value, dict | list)


def _typed(value: Any) -> tuple[bool, Any]:
    """In Python, 1 == True."""
    return isinstance(value, bool), value
