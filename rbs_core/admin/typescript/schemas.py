"""Turns JSON Schemas into TypeScript types.

A type takes every value that its schema takes, with one exception, so that a misspelt field does not compile: an object
that lists `properties` has no others, unless `additionalProperties` or `patternProperties` says so. What a type cannot
say, such as `minimum` or `not`, is left to the server.
"""

import json
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

from rbs_core.admin.typescript import syntax
from rbs_core.admin.typescript.syntax import NEVER, UNKNOWN, Type, intersection, union
from rbs_core.config.errors import Keys
from rbs_core.config.outline import is_placeholder
from rbs_core.project.json_schema.parts import REFERENCES, Draft, SchemaParts

_SCALARS = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}
_OF_OBJECTS = {"properties", "required", "additionalProperties", "patternProperties"}
_OF_ARRAYS = {"items", "prefixItems"}
_COMBINING = ("allOf", "anyOf", "oneOf")
# Any value but undefined, so that it makes an optional field of another part a required one.
_PRESENT = Type("{} | null", is_compound=True)


class Declarations:
    """The named types of one TypeScript file. Equal schemas share a name."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._texts: dict[str, str] = dict.fromkeys(reserved, "")
        self._names: dict[str, str] = {}

    def add(self, schema: Any, *names: str) -> Type:
        """Declares a schema's type, under its title or the first of the names that is free, and refers to it."""
        converter = _Converter(SchemaParts(schema), self, names)
        if not isinstance(schema, dict) or not schema or schema.keys() - {"$defs", "$schema"} == {"$ref"}:
            return converter.type_of(())
        return converter.named(())

    def texts(self) -> list[str]:
        return [text for text in self._texts.values() if text]

    def name_for(self, fingerprint: str, wanted: list[str]) -> tuple[str, bool]:
        """The name of the schema with this fingerprint, and whether it has yet to be defined."""
        if fingerprint in self._names:
            return self._names[fingerprint], False
        self._names[fingerprint] = self.reserve(*wanted)
        return self._names[fingerprint], True

    def reserve(self, *wanted: str) -> str:
        """Takes the first of these names that is free, or else the last with a number."""
        numbered = (f"{wanted[-1]}{number}" for number in count(2))
        name = next(each for names in (wanted, numbered) for each in names if each not in self._texts)
        self._texts[name] = ""
        return name

    def define(self, name: str, value: Type, note: str = "") -> None:
        self._texts[name] = syntax.alias(name, value, note)


class _Converter:
    def __init__(self, parts: SchemaParts, declarations: Declarations, root_names: tuple[str, ...]) -> None:
        self._parts = parts
        self._declarations = declarations
        self._root_names = root_names

    def named(self, keys: Keys) -> Type:
        wanted = [syntax.type_name(str(keys[-1]))] if keys else list(self._root_names)
        if not keys and isinstance(title := self._part(keys).get("title"), str):
            wanted.insert(0, syntax.type_name(title))
        reached = sorted(self._parts.reached_from(keys), key=str)
        fingerprint = json.dumps([wanted[0], self._parts[keys], [self._parts[each] for each in reached]])
        name, is_new = self._declarations.name_for(fingerprint, wanted)
        if is_new:
            self._declarations.define(name, self.type_of(keys), self._note(keys))
        return Type(name)

    def type_of(self, keys: Keys, has_fields: bool = False) -> Type:
        """`has_fields` says that a schema around this one, which applies to the same value, lists its fields."""
        if self._parts[keys] is False:
            return NEVER
        part = self._part(keys)
        referred = [self._referred_to(keys, target) for target in self._targets(keys)]
        if "$ref" in part and self._parts.draft is Draft.DRAFT_07:
            return intersection(referred)
        if "const" in part or "enum" in part:
            values = [part["const"]] if "const" in part else part["enum"]
            return union(Type("string") if is_placeholder(value) else syntax.literal(value) for value in values)
        shared = [*self._targets(keys), *self._branches(keys, "allOf")]
        has_fields = has_fields or "properties" in part or any(map(self._lists_fields, shared))
        return intersection(
            [
                self._by_type(keys, has_fields or self._lists_fields(keys)),
                *referred,
                *(self.type_of(branch, has_fields) for branch in self._branches(keys, "allOf")),
                *(
                    union(self.type_of(branch, has_fields) for branch in self._branches(keys, keyword))
                    for keyword in ("anyOf", "oneOf")
                    if keyword in part
                ),
            ]
        )

    def _referred_to(self, keys: Keys, target: Keys) -> Type:
        # An alias may refer to itself only from within an object or an array.
        return UNKNOWN if keys in self._same_value(target) else self.named(target)

    def _by_type(self, keys: Keys, has_fields: bool) -> Type:
        part = self._part(keys)
        written = part.get("type")
        if written is None:
            is_object = bool(part.keys() & _OF_OBJECTS or self._conditional_fields(keys))
            names = ["object"] if is_object else ["array"] if part.keys() & _OF_ARRAYS else []
        else:
            names = written if isinstance(written, list) else [written]
        return union(self._one_type(keys, name, has_fields) for name in names) if names else UNKNOWN

    def _one_type(self, keys: Keys, name: str, has_fields: bool) -> Type:
        if name == "object":
            return self._object(keys, has_fields)
        return self._array(keys) if name == "array" else Type(_SCALARS.get(name, "unknown"))

    def _object(self, keys: Keys, has_fields: bool) -> Type:
        part = self._part(keys)
        required = part.get("required", [])
        others = self._other_values(keys, has_fields)
        fields = dict.fromkeys(self._conditional_fields(keys), UNKNOWN)
        fields |= dict.fromkeys(required, _PRESENT if others in (NEVER, UNKNOWN) else others)
        listed = {name: self.type_of((*keys, "properties", name)) for name in part.get("properties", {})}
        fields = listed | {name: value for name, value in fields.items() if name not in listed}
        notes = {name: self._note((*keys, "properties", name)) for name in listed}
        members = [
            syntax.member(name, value, name not in required, notes.get(name, "")) for name, value in fields.items()
        ]
        if others != NEVER:
            # TypeScript holds the listed fields to the index signature too.
            missing = [Type("undefined")] if fields.keys() - required else []
            members.append(f"[key: string]: {union([others, *fields.values(), *missing]).text};")
        if not members and part.get("additionalProperties") is not False and "properties" not in part:
            return UNKNOWN
        return syntax.object_of(members)

    def _other_values(self, keys: Keys, has_fields: bool) -> Type:
        """The type of the fields that the object does not list."""
        part = self._part(keys)
        said = [(*keys, "patternProperties", pattern) for pattern in part.get("patternProperties", {})]
        said += [(*keys, keyword) for keyword in ("additionalProperties", "unevaluatedProperties") if keyword in part]
        if said:
            return union(map(self.type_of, said))
        return NEVER if has_fields and part.get("properties") != {} else UNKNOWN

    def _conditional_fields(self, keys: Keys) -> list[str]:
        """The fields that are listed only under a condition, such as in `then`."""
        part = self._part(keys)
        starts: list[Keys] = [(*keys, keyword) for keyword in ("then", "else") if keyword in part]
        for keyword in ("dependencies", "dependentSchemas"):
            starts += [(*keys, keyword, name) for name, each in part.get(keyword, {}).items() if isinstance(each, dict)]
        applied = (each for start in starts for each in self._same_value(start, conditions=True))
        return [name for each in applied for name in self._part(each).get("properties", {})]

    def _array(self, keys: Keys) -> Type:
        part = self._part(keys)
        is_older_tuple = isinstance(part.get("items"), list)
        first, others = ("items", "additionalItems") if is_older_tuple else ("prefixItems", "items")
        said = [keyword for keyword in (others, "unevaluatedItems") if keyword in part]
        rest = self.type_of((*keys, said[0])) if said else UNKNOWN
        if first not in part:
            return Type(f"{rest.operand}[]")
        items = [
            self.type_of(item).operand + ("" if position < part.get("minItems", 0) else "?")
            for position, item in enumerate(self._branches(keys, first))
        ]
        if rest != NEVER and part.get("maxItems", len(items) + 1) > len(items):
            items.append(f"...{rest.operand}[]")
        return Type(f"[{', '.join(items)}]")

    def _lists_fields(self, keys: Keys) -> bool:
        return any("properties" in self._part(each) for each in self._same_value(keys))

    def _same_value(self, start: Keys, conditions: bool = False) -> list[Keys]:
        """A part, and all that it applies to the very same value."""
        found = [start]
        for keys in found:
            further = [*self._targets(keys), *(each for word in _COMBINING for each in self._branches(keys, word))]
            further += [(*keys, word) for word in ("then", "else") if conditions and word in self._part(keys)]
            found.extend(each for each in further if each not in found)
        return found

    def _targets(self, keys: Keys) -> Iterator[Keys]:
        return (target for keyword in REFERENCES if (target := self._parts.target(keys, keyword)) is not None)

    def _branches(self, keys: Keys, keyword: str) -> list[Keys]:
        return [(*keys, keyword, position) for position in range(len(self._part(keys).get(keyword, [])))]

    def _note(self, keys: Keys) -> str:
        part = self._part(keys)
        return syntax.comment(str(part.get("description", "")), part.get("deprecated") is True)

    def _part(self, keys: Keys) -> dict[str, Any]:
        part = self._parts[keys]
        return part if isinstance(part, dict) else {}
