"""Compiles a rule's dotted field, such as old.owner, into the function that reads it."""

import re
from collections.abc import Hashable
from typing import Any, cast

from rbs_core.config.errors import ConfigError, suggestion
from rbs_core.model.clock import iso_time
from rbs_core.model.document import RESERVED_KEYS, TIME_FIELDS
from rbs_core.model.errors import quoted
from rbs_core.model.path import MAX_PAIRS, is_name, split_names
from rbs_core.model.path_patterns import Names, PathPattern
from rbs_core.rules.call_fields import CLAIMS, CONTEXT, LISTS
from rbs_core.rules.context import UNKNOWN, Data, RuleContext
from rbs_core.rules.fields import TIME, Lookup, LookupVariable, Reader, Scope, descend
from rbs_core.rules.operators import MISSING

_BRACES = re.compile(r"\{(?:\$\.)?([^{}]+)\}")


def compile_field(name: str, scope: Scope) -> Reader:
    """The field's reader. It notes in `scope` what is read, and raises ConfigError if there is no such field."""
    root, *keys = name.split(".")
    rest, path = ".".join(keys), scope.path
    # An access rule sees the present: a watch, or a request that is sent slowly, outlasts the moment when it began.
    if name == TIME and path:
        return lambda context: context.call.now()
    if root == "context" and rest in CONTEXT:
        read = CONTEXT[rest]
        return lambda context: read(context.call)
    if root == "context" and rest.startswith(f"{CLAIMS}.") and all(keys):
        return lambda context: descend(context.call.caller.claims, keys[2:])
    if root == "path" and path and rest in path.variables:
        position = path.variables[rest]
        return lambda context: context.names[position] or UNKNOWN
    if root == "path" and path and rest == path.rest:
        return lambda context: _joined(context.names[path.length :])
    if is_data(name) and scope.has_old and all(keys) and (keys or root != "lookup"):
        return _data_field(root, keys, scope)
    raise ConfigError(f'unknown field "{name}"{suggestion(name, _known_fields(scope))}')


def identity_of(name: str, scope: Scope) -> Hashable:
    """What is equal for two fields only if they have the same value, also in two definitions with the same path."""
    root, _, rest = name.partition(".")
    if root == "path" and scope.path:
        return root, scope.path.variables.get(rest)
    if root == "lookup":
        return scope.lookups.get(rest.partition(".")[0]), rest
    return name


def compile_lookup(text: str, path: PathPattern) -> Lookup:
    """Compiles a lookup's path, whose braces may name variables of `path`. Raises ConfigError."""
    names = split_names(text)
    if not names or len(names) % 2 or len(names) > 2 * MAX_PAIRS:
        raise ConfigError("must be a document's path, such as /teams/{teamId}/members/{$.context.userId}")
    return Lookup(tuple(_lookup_part(name, path) for name in names))


def refuse_reserved_key(key: str) -> None:
    """Raises ConfigError for a key that no document's data has.

    A rule on it would deny nobody, or with EX: false grant to all.
    """
    if key in RESERVED_KEYS:
        advice = "; name the field itself, as in new.role and not new.data.role" if key == "data" else ""
        raise ConfigError(f'"{key}" is a reserved key, which no document\'s data has{advice}')


def may_be_a_list(name: str) -> bool:
    """Whether the field can be the operand of IN and NIN."""
    return is_claim(name) or is_data(name) or name.removeprefix("context.") in LISTS


def is_claim(name: str) -> bool:
    """Whether the field is the token's claims, or one of them."""
    return f"{name}.".startswith(f"context.{CLAIMS}.")


def is_old(name: str) -> bool:
    """Whether the field is of the stored document."""
    return name.partition(".")[0] == "old"


def is_data(name: str) -> bool:
    """Whether the field is of any document."""
    return name.partition(".")[0] in ("old", "new", "lookup")


def _lookup_part(name: str, path: PathPattern) -> str | LookupVariable:
    if braces := _BRACES.fullmatch(name):
        source = braces[1] if "." in braces[1] else f"path.{braces[1]}"
        return LookupVariable(compile_field(source, Scope(path)), path.variables.get(source.removeprefix("path.")))
    if not is_name(name):
        raise ConfigError(f"{quoted(name)} is neither a name, nor {{x}} from the path, nor {{$.context.x}}")
    return name


def _data_field(root: str, keys: list[str], scope: Scope) -> Reader:
    scope.reads_document = True
    if root == "old" and len(keys) == 1 and keys[0] in TIME_FIELDS:
        scope.reads_old = True
        position = TIME_FIELDS.index(keys[0])
        return lambda context: _time_of(context.old, position)
    inside = keys[1:] if root == "lookup" else keys
    if inside:
        refuse_reserved_key(inside[0])
    if root == "old":
        scope.reads_old = True
        return lambda context: _inside(context.old, keys)
    if root == "new":
        if not scope.has_new:
            raise ConfigError(
                "new exists only in a put, and this rule's output names none of create, update, write and expire"
            )
        return lambda context: _inside(context.new, keys)
    lookup, *keys = keys
    if lookup not in scope.lookups:
        raise ConfigError(f'the lookup "{lookup}" is not declared in lookups{suggestion(lookup, scope.lookups)}')
    scope.read_lookups.add(lookup)
    locate = scope.lookups[lookup].locate

    def read(context: RuleContext) -> Any:
        if context.found is None:
            return UNKNOWN
        path = locate(context)
        return _inside(context.found[path], keys) if isinstance(path, str) else path

    return read


def _inside(data: Data | None, keys: list[str]) -> Any:
    if data is None:
        return UNKNOWN
    return descend(data.member(keys[0]), keys[1:]) if keys else data.fields


def _time_of(data: Data | None, position: int) -> Any:
    if data is None:
        return UNKNOWN
    return iso_time(data.times[position]) if data.times else MISSING


def _known_fields(scope: Scope) -> list[str]:
    variables = [*scope.path.variables, scope.path.rest] if scope.path else []
    lookups = [f"lookup.{name}" for name in scope.lookups]
    return [f"context.{name}" for name in CONTEXT] + [f"path.{name}" for name in variables if name] + lookups


def _joined(names: Names) -> Any:
    return UNKNOWN if None in names else "/".join(cast(list[str], names))
