"""Turns the access rules on `read` into a filter that every readable document meets, so that an index can serve them.

It only narrows the search. The rules themselves still decide on each document that is found.
"""

from typing import Any

from rbs_core.documents.queries.filters import MAX_ITEMS, AllOf, AnyOf, Condition, Expression, is_scalar
from rbs_core.model.document import RESERVED_KEYS
from rbs_core.model.path_patterns import PathPattern
from rbs_core.rules import conditions as rules
from rbs_core.rules.access import Access
from rbs_core.rules.context import RuleContext

ALWAYS, NEVER = AllOf([]), AnyOf([])

# For `context.userId: {IN: $.old.members}` and its like, the operator as seen from the document's field.
_FROM_THE_OPERAND = {"EQ": "EQ", "IN": "CONTAINS", "CONTAINS": "IN"}


def filter_of_rules(access: Access, context: RuleContext) -> Expression:
    """What a document must meet to be granted `read`. `context` has all that is known before any is read."""
    return AnyOf(
        [
            _required_by(path_rule.rule, definition.path, context)
            for definition in access.granting["read"].candidates(context)
            if definition.path.matches(context.names) is not False
            for path_rule in definition.path_rule_index.candidates(context)
            if path_rule.grants
        ]
    )


def _required_by(rule: rules.Rule, path: PathPattern, context: RuleContext) -> Expression:
    if isinstance(rule, rules.Combination):
        parts = [_required_by(part, path, context) for part in rule.candidates(context)]
        return AllOf(parts) if rule.needs_all else AnyOf(parts)
    # A watch outlasts the present.
    if rule.reads_time:
        return ALWAYS
    if rule.evaluate(context) is False:
        return NEVER
    if rule.operator_name not in _FROM_THE_OPERAND:
        return ALWAYS
    names_the_document = rule.field in (f"path.{x}" for x, at in path.variables.items() if at == len(context.names) - 1)
    if names_the_document and rule.operator_name != "CONTAINS":
        return _condition("_documentKey", rule.operator_name, rule.read_operand(context))
    if _is_on_stored_data(rule.field):
        return _condition(rule.field.removeprefix("old."), rule.operator_name, rule.read_operand(context))
    if isinstance(rule.operand, str) and rule.operand.startswith("$.") and _is_on_stored_data(rule.operand[2:]):
        return _condition(
            rule.operand.removeprefix("$.old."), _FROM_THE_OPERAND[rule.operator_name], rule.read(context)
        )
    return ALWAYS


def _is_on_stored_data(field: str) -> bool:
    """Not so old.createdAt and old.updatedAt, which rules compare as text and queries as moments."""
    return field.startswith("old.") and field.split(".")[1] not in RESERVED_KEYS


def _condition(field: str, operator: str, operand: Any) -> Expression:
    """An operand that is not known yet, or that an index cannot look for, narrows nothing."""
    if operator == "IN":
        is_usable = isinstance(operand, list) and len(operand) <= MAX_ITEMS and all(map(_is_known_scalar, operand))
    else:
        is_usable = _is_known_scalar(operand)
    return Condition(field, operator, operand) if is_usable else ALWAYS


def _is_known_scalar(value: Any) -> bool:
    return isinstance(value, str | int | float | None) and is_scalar(value)
