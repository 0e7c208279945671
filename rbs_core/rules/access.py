"""The access definitions of a project. What none of them grants is denied."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from rbs_core.model.path_index import PathIndex
from rbs_core.model.path_patterns import Names
from rbs_core.rules.context import FILE_KEY, NO_DOCUMENT, Data, RuleContext, RuleInput
from rbs_core.rules.decisions import UNDECIDED, Decision, some
from rbs_core.rules.definitions import OPERATIONS, PUTS, CompiledPathRule, Definition, DefinitionIndex, Operation
from rbs_core.rules.operators import MISSING


class Access:
    """Decides whether a caller may do an operation on a document, from all of a project's definitions."""

    def __init__(self, compiled: Sequence[Mapping[Operation, Definition]]) -> None:
        self.definitions: dict[Operation, list[Definition]] = {
            operation: [each[operation] for each in compiled if operation in each] for operation in OPERATIONS
        }
        self.granting: dict[Operation, DefinitionIndex] = {}
        self._overriding: dict[Operation, DefinitionIndex] = {}
        self._with_lookups: dict[Operation, PathIndex[Definition]] = {}
        self._reading_old: dict[Operation, PathIndex[Definition]] = {}
        for name, listed in self.definitions.items():
            self.granting[name] = DefinitionIndex([each for each in listed if each.may_grant], _granting_rules)
            self._overriding[name] = DefinitionIndex([each for each in listed if each.overriding], _overriding_rules)
            self._with_lookups[name] = _by_path(each for each in listed if each.lookups)
            self._reading_old[name] = _by_path(each for each in listed if each.reads_old)
        self._overriding_delete = _by_path(self._overriding["delete"].definitions)
        self._with_fields = _by_path(each for name in PUTS for each in self.definitions[name] if each.has_fields)
        self._upward_lookups = {
            lookup: each.path
            for listed in self.definitions.values()
            for each in listed
            for lookup in each.lookups.values()
            if lookup.may_find_an_ancestor(each.path)
        }
        # Then one evaluation stands for both, while it is not known whether a put creates.
        self.creates_as_it_updates = self.definitions["create"] == self.definitions["update"]

    @property
    def looks_up_ancestors(self) -> bool:
        """Whether any rule may look up a document above the one that it decides on."""
        return bool(self._upward_lookups)

    def evaluate(self, operation: Operation, context: RuleContext) -> Decision:
        """Whether the operation is allowed. UNDECIDED if that depends on what the context does not know yet."""
        if context.call.caller.is_admin:
            return True
        granted: Decision = False
        for definition in self.granting[operation].candidates(context):
            matches = definition.path.matches(context.names)
            if matches is False or (definition.follows_delete and self.delete_may_be_overridden(context)):
                continue
            grants = definition.evaluate(context)
            if matches and grants:
                granted = True
                break
            if grants is not False:
                granted = UNDECIDED
        if granted is False or not self._overriding[operation].definitions:
            return granted
        overridden = some(each.overrides(context) for each in self._overriding[operation].candidates(context))
        if overridden is UNDECIDED:
            return UNDECIDED
        return False if overridden else granted

    def delete_may_be_overridden(self, context: RuleContext) -> bool:
        """Whether a rule may override a grant of delete, at present or once a document has changed.

        A grant of delete then does not stand for expire.
        """
        return any(
            each.scope.reads_document or each.rule.evaluate(context) is not False
            for definition in self._overriding_delete.matching(context.names)
            for each in definition.overriding
        )

    def lookups(self, operation: Operation, context: RuleContext) -> set[Any]:
        """The paths of the documents that an evaluation may read, and UNKNOWN if one depends on an unknown name."""
        return {
            lookup.locate(context)
            for definition in self._with_lookups[operation].matching(context.names)
            for lookup in definition.lookups.values()
        } - {MISSING}

    def reads_old(self, operation: Operation, names: Names) -> bool:
        """Whether a rule for this operation and path may read the stored document."""
        return bool(self._reading_old[operation].matching(names))

    def has_fields(self, names: Names) -> bool:
        """Whether a rule for this path is limited to `fields`. Then a put also needs the lookups of read."""
        return any(each.path.matches(names) for each in self._with_fields.matching(names))

    def context_of_put(
        self,
        call: RuleInput,
        names: Names,
        old: Data,
        new: Data,
        sent_keys: Collection[str],
        found: Mapping[str, Data],
        *,
        sets_file: bool = False,
    ) -> RuleContext:
        """The context in which to evaluate a put. Only `sent_keys` can differ between `old` and `new`."""
        context = RuleContext(call, names, old, new, found)
        if self.has_fields(names):
            # Otherwise the answer to a put would tell whether a guess at a value was right.
            may_read = self.evaluate("read", RuleContext(call, names, old, NO_DOCUMENT, found))
            context.changed = {key for key in sent_keys if not may_read or old.differs_at(key, new)}
            if sets_file:
                context.changed.add(FILE_KEY)
        return context

    def governs_descendants(self, names: Sequence[str]) -> bool:
        """Whether rules may look this document up to decide on one beneath it."""
        return any(
            lookup.may_find(names) and path.reaches_beneath(names) for lookup, path in self._upward_lookups.items()
        )


def _by_path(definitions: Iterable[Definition]) -> PathIndex[Definition]:
    """Definitions, to be found by a document's path."""
    return PathIndex((each.path, each) for each in definitions)


def _granting_rules(definition: Definition) -> list[CompiledPathRule]:
    return [each for each in definition.path_rules if each.grants]


def _overriding_rules(definition: Definition) -> list[CompiledPathRule]:
    return definition.overriding
