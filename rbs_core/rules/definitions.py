"""One access definition in its compiled form, which is separate for each operation that it decides."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from rbs_core.model.path_index import PathIndex
from rbs_core.model.path_patterns import PathPattern
from rbs_core.rules.conditions import Rule
from rbs_core.rules.context import RuleContext
from rbs_core.rules.decisions import UNDECIDED, Decision, some
from rbs_core.rules.fields import Lookup, Scope
from rbs_core.rules.rule_index import FEW_RULES, RuleIndex, required_by_any

Operation = Literal["read", "create", "update", "delete", "expire"]
OPERATIONS: tuple[Operation, ...] = ("read", "create", "update", "delete", "expire")
WRITES: tuple[Operation, ...] = ("create", "update", "delete")
PUTS: tuple[Operation, ...] = ("create", "update", "expire")
MAX_LOOKUPS = 3


@dataclass(frozen=True, slots=True)
class CompiledPathRule:
    """One entry of pathRules, and what it means for one operation."""

    position: int
    rule: Rule
    grants: bool
    # It denies, and that beats every grant.
    overrides: bool
    has_fields: bool
    scope: Scope


@dataclass(frozen=True, slots=True)
class Definition:
    """One definition, with the path rules that name one operation, and what those read."""

    position: int
    path: PathPattern
    path_rules: list[CompiledPathRule]
    overriding: list[CompiledPathRule]
    lookups: dict[str, Lookup]
    reads_old: bool
    reads_document: bool
    has_fields: bool
    # The operation is expire, which no output names, so these are the path rules on delete.
    follows_delete: bool = False
    path_rule_index: RuleIndex[CompiledPathRule] = field(init=False, compare=False)
    _overriding_index: RuleIndex[CompiledPathRule] = field(init=False, compare=False)

    def __post_init__(self) -> None:
        for name, path_rules in (("path_rule_index", self.path_rules), ("_overriding_index", self.overriding)):
            object.__setattr__(self, name, RuleIndex((each.rule.requirements, each) for each in path_rules))

    @property
    def may_grant(self) -> bool:
        """False if it can only override."""
        return any(each.grants for each in self.path_rules) and not (self.follows_delete and self.reads_document)

    def evaluate(self, context: RuleContext) -> Decision:
        """Whether it grants. The first path rule that holds decides, and an undecided one may or may not be that."""
        grants = may_grant = may_deny = False
        for path_rule in self.path_rule_index.candidates(context):
            holds = path_rule.rule.evaluate(context)
            if holds:
                grants = path_rule.grants
                break
            if holds is UNDECIDED:
                may_grant, may_deny = may_grant or path_rule.grants, may_deny or not path_rule.grants
        return UNDECIDED if (may_deny if grants else may_grant) else grants

    def overrides(self, context: RuleContext) -> Decision:
        """Whether one of its denials holds that beat every grant."""
        matches = self.path.matches(context.names)
        if matches is False:
            return False
        holds = some(each.rule.evaluate(context) for each in self._overriding_index.candidates(context))
        return UNDECIDED if holds and not matches else holds


class DefinitionIndex:
    """Finds the definitions that may bear on an evaluation, by their paths and then by their rules.

    rules_of: the path rules of which one must hold for a definition to matter.
    """

    __slots__ = ("_by_path", "definitions")

    def __init__(
        self, definitions: list[Definition], rules_of: Callable[[Definition], Iterable[CompiledPathRule]]
    ) -> None:
        self.definitions = definitions
        alike: dict[object, list[Definition]] = defaultdict(list)
        for each in definitions:
            alike[each.path.length, each.path.literals, each.path.rest is None].append(each)

        def by_rules(group: list[Definition]) -> RuleIndex[Definition]:
            return RuleIndex(
                (required_by_any([path_rule.rule.requirements for path_rule in rules_of(each)]), each) for each in group
            )

        self._by_path = PathIndex((group[0].path, by_rules(group)) for group in alike.values())

    def candidates(self, context: RuleContext) -> list[Definition]:
        """All but some of those that do not matter. Their paths have yet to be matched."""
        if len(self.definitions) <= FEW_RULES:
            return self.definitions
        return [each for group in self._by_path.matching(context.names) for each in group.candidates(context)]
