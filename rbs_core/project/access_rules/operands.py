"""Compiles what a rule compares its field with: a literal, or with $. another field."""

import re
from typing import Any, get_args

from rbs_core.config.errors import ConfigError, Place, suggestion
from rbs_core.model.caller import Caller
from rbs_core.project.access_rules.fields import compile_field, may_be_a_list
from rbs_core.rules.context import RuleContext
from rbs_core.rules.fields import Reader, Scope
from rbs_core.rules.operators import MISSING, OPERATORS, TYPE_NAMES, LongList

NOT_FILLED_IN = (
    "{$. is filled in only in lookups, and would be plain text here; a whole operand can be $.context.userId"
)

REFERENCE = "$."

_SHORT_LIST = 16
_CALLER_KINDS = get_args(Caller.__annotations__["kind"])
_WITHOUT_ITS_DOT = re.compile(r"\$(context|path|old|new|lookup)\.")


def compile_operand(operator_name: str, operand: Any, scope: Scope) -> Reader:
    """The operand's reader. Raises ConfigError for an unknown operator, or an operand that does not suit it."""
    if operator_name not in OPERATORS:
        hint = suggestion(operator_name, [*OPERATORS, "orMissing"]) or f"; the operators are {', '.join(OPERATORS)}"
        raise ConfigError(f"unknown operator{hint}")
    if holds_braces(operand):
        raise ConfigError(NOT_FILLED_IN)
    if operator_name == "WITHIN":
        _check_within(operand, scope)
    needs_list = OPERATORS[operator_name].needs_list
    if is_reference(operand):
        return _reference(operand.removeprefix(REFERENCE), scope, needs_list)
    if needs_list and isinstance(operand, str):
        raise ConfigError("the operand must be a list, such as [ada]; to look inside text, use INCLUDES")
    allowed = OPERATORS[operator_name].operands
    if type(operand) not in allowed:
        kinds = " or ".join(dict.fromkeys(TYPE_NAMES[kind] for kind in allowed))
        raise ConfigError(f"the operand's type must be {kinds}, not {TYPE_NAMES.get(type(operand), 'null')}")
    if operator_name == "IS" and operand not in TYPE_NAMES.values():
        raise ConfigError(f"must be string, number, boolean, object or array{suggestion(operand, TYPE_NAMES.values())}")
    if isinstance(operand, list) and any(map(is_reference, operand)):
        raise ConfigError("a list cannot name fields with $.; write one entry of rules for each field")
    return constant(LongList(operand) if needs_list and len(operand) > _SHORT_LIST else operand)


def is_reference(operand: Any) -> bool:
    """Whether the operand names a field."""
    return isinstance(operand, str) and operand.startswith(REFERENCE)


def constant(value: Any) -> Reader:
    """A reader that always gives this value."""
    return lambda context: value


def _check_within(operand: Any, scope: Scope) -> None:
    if scope.decides_read:
        raise ConfigError(
            "cannot stand in a path rule that names read; give the writes a path rule of their own, "
            "and to limit reads in time, compare a number with $.context.requestTimeEpoch"
        )
    if not (is_reference(operand) or (type(operand) in (int, float) and operand >= 0)):
        raise ConfigError("the operand must be a number of milliseconds, 0 or more, such as 900000")


def _reference(field: str, scope: Scope, needs_list: bool) -> Reader:
    """Gives MISSING for null and "" too: what is absent never passes for a match."""
    read = compile_field(field, scope)
    if needs_list and not may_be_a_list(field):
        raise ConfigError(f"the operand must be a list, and {field} never is one; to compare with it, use EQ or NE")

    def read_operand(context: RuleContext) -> Any:
        value = read(context)
        return MISSING if value is None or value == "" else value

    return read_operand


def holds_braces(value: Any) -> bool:
    """Whether any text within the value has a {$., which only a lookup fills in."""
    if isinstance(value, dict):
        return holds_braces([*value, *value.values()])
    if isinstance(value, list):
        return any(map(holds_braces, value))
    return isinstance(value, str) and "{$." in value


def warn_of_unlikely_operand(field: str, operator_name: str, operand: Any, scope: Scope, place: Place) -> None:
    """Warns of text that is compared as it stands, though its author surely meant something else."""
    for text in operand if isinstance(operand, list) else [operand]:
        if not isinstance(text, str) or is_reference(text):
            continue
        if text.startswith("{") and text.endswith("}") and scope.path and text[1:-1] in scope.path.variables:
            place.warn(f"is compared as plain text; for the name in the path, write $.path.{text[1:-1]}")
        elif root := _WITHOUT_ITS_DOT.match(text):
            place.warn(f"is compared as plain text; to name a field, begin with $.{root[1]}.")
        elif "${" in text:
            place.warn("is compared as plain text; for a parameter, write $PARAM(Name) as the whole value")
        elif field == "context.caller" and operator_name in ("EQ", "NE", "IN", "NIN") and text not in _CALLER_KINDS:
            place.warn(f"names no kind of caller, which is user, service or unknown{suggestion(text, _CALLER_KINDS)}")
