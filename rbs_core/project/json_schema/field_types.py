"""Which JSON types some schemas allow for each top-level field of a document."""

from collections.abc import Callable, Iterable
from typing import Any

from rbs_core.config.errors import Keys
from rbs_core.project.json_schema.parts import REFERENCES, Draft, SchemaParts

Types = frozenset[str]

# An integer counts as a number.
_TYPES = {str: "string", int: "number", float: "number", bool: "boolean", list: "array", dict: "object"}
ANY_TYPE: Types = frozenset({*_TYPES.values(), "null"})


class FieldTypes:
    """For documents that must fit all of these schemas. It may allow too much, but never too little."""

    def __init__(self, schemas: Iterable[Any]) -> None:
        self._schemas = [SchemaParts(schema) for schema in schemas]
        self.names = list(dict.fromkeys(name for parts in self._schemas for name in _listed_names(parts, (), ())))

    def of(self, name: str) -> Types:
        return ANY_TYPE.intersection(*(_of_field(parts, name) for parts in self._schemas))


def _listed_names(parts: SchemaParts, keys: Keys, around: tuple[Keys, ...]) -> list[str]:
    part = parts[keys]
    if not isinstance(part, dict) or keys in around:
        return []
    inner = _targets(parts, keys) + [each for word in ("allOf", "anyOf", "oneOf") for each in _list(part, keys, word)]
    further = (name for each in inner for name in _listed_names(parts, each, (*around, keys)))
    return [*part.get("properties", {}), *further]


def _of_field(parts: SchemaParts, name: str) -> Types:
    def in_object(keys: Keys) -> Types:
        part = parts[keys]
        if name in part.get("properties", {}):
            return _combined(parts, (*keys, "properties", name), lambda each: _own_types(parts[each]))
        if isinstance(part.get("additionalProperties"), dict) and "patternProperties" not in part:
            return _combined(parts, (*keys, "additionalProperties"), lambda each: _own_types(parts[each]))
        return ANY_TYPE

    return _combined(parts, (), in_object)


def _own_types(part: dict[str, Any]) -> Types:
    if "const" in part or "enum" in part:
        values = [part["const"]] if "const" in part else part["enum"]
        return frozenset(_TYPES.get(type(value), "null") for value in values)
    written = part.get("type", list(ANY_TYPE))
    names = frozenset("number" if name == "integer" else name for name in _as_list(written))
    # A type that a placeholder hides may be any.
    return names if names <= ANY_TYPE else ANY_TYPE


def _combined(parts: SchemaParts, keys: Keys, own: Callable[[Keys], Types], around: tuple[Keys, ...] = ()) -> Types:
    """What `own` says of a part, joined with what it says of those that the part refers to or combines."""
    part = parts[keys]
    if not isinstance(part, dict) or keys in around:
        return ANY_TYPE

    def of_each(inner: list[Keys]) -> list[Types]:
        return [_combined(parts, each, own, (*around, keys)) for each in inner]

    if "$ref" in part and parts.draft is Draft.DRAFT_07:
        return ANY_TYPE.intersection(*of_each(_targets(parts, keys)))
    choices = [frozenset().union(*of_each(_list(part, keys, word))) for word in ("anyOf", "oneOf") if word in part]
    return own(keys).intersection(*of_each(_targets(parts, keys) + _list(part, keys, "allOf")), *choices)


def _targets(parts: SchemaParts, keys: Keys) -> list[Keys]:
    return [target for keyword in REFERENCES if (target := parts.target(keys, keyword)) is not None]


def _list(part: dict[str, Any], keys: Keys, keyword: str) -> list[Keys]:
    return [(*keys, keyword, position) for position in range(len(part.get(keyword, [])))]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
