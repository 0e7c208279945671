"""Compiles a list of rules into a tree of conditions, and reports their config errors."""

from typing import Any, cast

from rbs_core.config.errors import ConfigError, Place
from rbs_core.config.outline import shown
from rbs_core.config.template import Rules
from rbs_core.model.document import OTHER_KEYS
from rbs_core.project.access_rules.fields import compile_field, identity_of, is_claim, is_data, is_old
from rbs_core.project.access_rules.operands import (
    NOT_FILLED_IN,
    REFERENCE,
    compile_operand,
    constant,
    holds_braces,
    is_reference,
    warn_of_unlikely_operand,
)
from rbs_core.rules.conditions import Combination, Condition, Rule
from rbs_core.rules.context import FILE_KEY, UNKNOWN, RuleContext
from rbs_core.rules.fields import TIME, Reader, Scope
from rbs_core.rules.operators import MISSING, OPERATORS, Operator
from rbs_core.rules.rule_index import Requirement, Requirements

_SWITCHES = ("all", "orMissing")
_ALL_WITHIN = Operator(lambda keys, fields: set(keys).issubset(fields), is_whole=True)
_ANY_WITHIN = Operator(lambda keys, fields: not set(keys).isdisjoint(fields), is_whole=True)


def compile_rules(entries: Rules, needs_all: bool, scope: Scope, place: Place) -> Rule:
    """One rule that holds if any entry does, or with `needs_all` every one. An empty list always holds."""
    rules = [_compile_entry(entry, scope, place.at(position)) for position, entry in enumerate(entries)]
    return _combine(rules, needs_all or not rules)


def limited_to_fields(fields: list[str], rule: Rule, grants: bool) -> Rule:
    """The rule, limited by its output's `fields`.

    A grant applies to a put that changes no other top-level key, and a denial to one that changes any of these.
    """

    def changed(context: RuleContext) -> Any:
        return UNKNOWN if context.changed is None else sorted(context.changed)

    name, operator = ("WITHIN", _ALL_WITHIN) if grants else ("ANY_OF", _ANY_WITHIN)
    protects_data = not grants and any(key != FILE_KEY for key in fields)
    keys = constant([*fields, OTHER_KEYS] if protects_data else fields)
    return Combination([Condition("changed keys", name, fields, changed, keys, operator, {}), rule], True)


def _combine(rules: list[Rule], needs_all: bool) -> Rule:
    return rules[0] if len(rules) == 1 else Combination(rules, needs_all)


def _compile_entry(entry: dict[str, dict[str, Any]], scope: Scope, place: Place) -> Rule:
    if not entry:
        place.error("has no condition; to grant always, write rules: []")
    conditions = []
    for field, operands in entry.items():
        conditions += _compile_conditions(field, operands, scope, place.at(field))
    return _combine(conditions, needs_all=True)


def _compile_conditions(field: str, operands: dict[str, Any], scope: Scope, place: Place) -> list[Rule]:
    try:
        if holds_braces(field):
            raise ConfigError(NOT_FILLED_IN)
        read = compile_field(field, scope)
    except ConfigError as error:
        place.error(str(error))
        read = constant(MISSING)
    names = [name for name in operands if name not in _SWITCHES]
    if not names:
        place.error("has no operator")
    _check_switches(field, operands, place)
    _check_missing_field(field, names, operands, scope, place)
    conditions: list[Rule] = []
    for name in names:
        try:
            read_operand = compile_operand(name, operands[name], scope)
        except ConfigError as error:
            place.at(name).error(str(error))
            continue
        warn_of_unlikely_operand(field, name, operands[name], scope, place.at(name))
        fields = [field, operands[name].removeprefix(REFERENCE)] if is_reference(operands[name]) else [field]
        conditions.append(
            Condition(
                field,
                name,
                shown(operands[name], place.at(name)),
                read,
                read_operand,
                OPERATORS[name],
                _requirements(field, name, operands[name], read, scope),
                for_every_item=operands.get("all") is True,
                or_missing=operands.get("orMissing") is True,
                is_on_data=is_data(field),
                reads_claim=any(map(is_claim, fields)),
                reads_old=any(map(is_old, fields)),
                reads_time=TIME in fields,
                entry=cast(int, place.keys[-2]),
            )
        )
    return conditions


def _requirements(field: str, operator_name: str, operand: Any, read: Reader, scope: Scope) -> Requirements:
    """The values that a condition asks of its field, if it names them all."""
    if operator_name not in ("EQ", "IN", "CONTAINS") or is_reference(operand) or field == TIME:
        return {}
    values = operand if operator_name == "IN" else [operand]
    if not all(isinstance(value, str | int | float) for value in values):
        return {}
    return {identity_of(field, scope): Requirement(read, frozenset(values))}


def _check_switches(field: str, operands: dict[str, Any], place: Place) -> None:
    for switch in _SWITCHES:
        if not isinstance(operands.get(switch, False), bool):
            place.at(switch).error("must be true or false")
    if operands.get("all") is True and is_data(field):
        place.at("all").warn("has no effect: a list in a document is one value, and only CONTAINS looks inside it")


def _check_missing_field(field: str, names: list[str], operands: dict[str, Any], scope: Scope, place: Place) -> None:
    """Either guess at what a denial means for a missing field would be wrong for someone."""
    negations = [name for name in names if name in OPERATORS and OPERATORS[name].is_negative]
    if operands.get("orMissing") is True:
        if scope.denies is False:
            place.at("orMissing").error("works only in a path rule that denies; to grant, add an entry with EX: false")
        elif negations != names:
            place.at("orMissing").error("can stand only beside NE, NL and NIN, as no other operator would hold")
    elif negations and scope.denies and is_data(field) and operands.get("EX") is not True:
        place.at(negations[0]).error(
            "in a path rule that denies, say what a missing field means: "
            "add orMissing: true beside it to deny then too, or EX: true to deny only where the field exists"
        )
