"""The tree of conditions that a list of rules becomes. The same tree enforces and explains."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from rbs_core.rules.context import UNKNOWN, RuleContext
from rbs_core.rules.decisions import UNDECIDED, Decision, every, some
from rbs_core.rules.fields import TIME, Reader
from rbs_core.rules.operators import MISSING, Operator
from rbs_core.rules.rule_index import FEW_RULES, Requirements, RuleIndex, required_by_all, required_by_any


@dataclass(frozen=True, slots=True, eq=False)
class Condition:
    """One comparison of a field with an operand, such as `old.owner EQ $.context.userId`."""

    # As they were written, with no parameter's value.
    field: str
    operator_name: str
    operand: Any

    read: Reader
    read_operand: Reader
    operator: Operator
    requirements: Requirements
    for_every_item: bool = False
    or_missing: bool = False
    # Its field is a document's, where a list is one value and a missing field satisfies only EX: false.
    is_on_data: bool = False
    # What its field or its operand reads.
    reads_claim: bool = False
    reads_old: bool = False
    reads_time: bool = False
    # The position in `rules` of its entry. None for an output's `fields`.
    entry: int | None = None
    # What its path rule does with the operation that is evaluated. A rule of logMapping does neither.
    grants: bool = False
    denies: bool = False

    def evaluate(self, context: RuleContext) -> Decision:
        """Whether it holds. UNDECIDED if it reads something that the context does not know yet."""
        if self.reads_old and context.assumes_old_denies:
            return self.denies
        if self.reads_claim and self.is_barred_to_anonymous(context):
            return False
        value, operand = self.read(context), self.read_operand(context)
        if self.reads_time and context.validity:
            now, other = (value, operand) if self.field == TIME else (operand, value)
            context.validity.note_comparison(now, other)
        if value is MISSING and self.denies and self.or_missing:
            return True
        if value is MISSING and self.is_on_data and self.operator_name != "EX":
            return False
        if operand is MISSING:
            return self._without_operand(value)
        if self.operator.needs_list and operand is not UNKNOWN and not isinstance(operand, list):
            return self._without_operand(value)
        if value is UNKNOWN or operand is UNKNOWN:
            return UNDECIDED
        if self.operator.needs_now:
            operand = (context.call.now(), operand)
        if self.is_on_data:
            return self.operator.test(value, operand)
        return self.operator.holds(value, operand, self.for_every_item)

    def is_barred_to_anonymous(self, context: RuleContext) -> bool:
        """Whether it would grant on a claim to an anonymous caller, which it never may.

        Anyone can become anonymous, so such a caller's lack of a claim proves nothing about them.
        """
        asks_for_absence = self.operator_name == "EX" and self.operand is False
        return self.grants and self.reads_claim and context.call.caller.anonymous and not asks_for_absence

    def deciding(self, grants: bool) -> "Condition":
        """The same condition, for an operation that it grants or denies."""
        return replace(self, grants=grants, denies=not grants)

    def conditions(self) -> Iterator["Condition"]:
        """Itself, as the only leaf of its tree."""
        yield self

    def _without_operand(self, value: Any) -> Decision:
        """The outcome when a `$.` operand is absent, or is not the list that the operator needs.

        A caller with no user id owns nothing: no grant to the owner is theirs, and every ban on others is.
        """
        if not (self.denies and self.operator.is_negative) or value is MISSING:
            return False
        may_be_missing = value is UNKNOWN and self.is_on_data and not self.or_missing
        return UNDECIDED if may_be_missing else True


@dataclass(frozen=True, slots=True, eq=False)
class Combination:
    """Rules of which all must hold, or any one."""

    rules: list["Rule"]
    needs_all: bool
    _index: RuleIndex["Rule"] | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        if not self.needs_all and len(self.rules) > FEW_RULES:
            object.__setattr__(self, "_index", RuleIndex((rule.requirements, rule) for rule in self.rules))

    @property
    def requirements(self) -> Requirements:
        """The values of fields without which it fails."""
        return (required_by_all if self.needs_all else required_by_any)([rule.requirements for rule in self.rules])

    def candidates(self, context: RuleContext) -> list["Rule"]:
        """Its rules, without some that cannot change the outcome."""
        return self._index.candidates(context) if self._index else self.rules

    def evaluate(self, context: RuleContext) -> Decision:
        """Whether it holds, in three-valued logic."""
        return (every if self.needs_all else some)(rule.evaluate(context) for rule in self.candidates(context))

    def deciding(self, grants: bool) -> "Combination":
        """The same rule, for an operation that it grants or denies. Where a value is absent, the two differ."""
        return Combination([rule.deciding(grants) for rule in self.rules], self.needs_all)

    def conditions(self) -> Iterator[Condition]:
        """The leaves of its tree, in the order in which they were written."""
        for rule in self.rules:
            yield from rule.conditions()


Rule = Condition | Combination
