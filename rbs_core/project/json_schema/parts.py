"""The keywords of each draft of JSON Schema, and the way from a schema to its parts."""

import re
from collections.abc import Callable, Iterator
from enum import Enum
from typing import Any
from urllib.parse import quote, unquote, urldefrag, urljoin

from rbs_core.config.errors import Keys

HOLD_NAMED = ("$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties")
# Each holds a schema or a list of them.
_HOLD_UNNAMED = (
    *("additionalItems", "additionalProperties", "allOf", "anyOf", "contains", "contentSchema", "else", "if", "items"),
    *("not", "oneOf", "prefixItems", "propertyNames", "then", "unevaluatedItems", "unevaluatedProperties"),
)

REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
# These constrain nothing by themselves.
NOTES = frozenset(
    {"$anchor", "$comment", "$defs", "$dynamicAnchor", "$id", "$recursiveAnchor", "$schema", "$vocabulary"}
    | {"contentSchema", "default", "definitions", "deprecated", "description", "discriminator", "examples"}
    | {"readOnly", "title", "writeOnly"}
)
_IN_EVERY_DRAFT = frozenset(
    {"$comment", "$defs", "$id", "$ref", "$schema", "default", "definitions", "deprecated", "description"}
    | {"discriminator", "examples", "readOnly", "title", "writeOnly", "const", "enum", "type"}
    | {"allOf", "anyOf", "else", "if", "not", "oneOf", "then"}
    | {"exclusiveMaximum", "exclusiveMinimum", "maximum", "minimum", "multipleOf"}
    | {"contentEncoding", "contentMediaType", "format", "maxLength", "minLength", "pattern"}
    | {"contains", "items", "maxItems", "minItems", "uniqueItems"}
    | {"additionalProperties", "dependencies", "maxProperties", "minProperties", "patternProperties", "properties"}
    | {"propertyNames", "required"}
)
_SINCE_2019 = frozenset(
    {"$anchor", "$vocabulary", "contentSchema", "dependentRequired", "dependentSchemas", "maxContains", "minContains"}
    | {"unevaluatedItems", "unevaluatedProperties"}
)


class Draft(Enum):
    """The drafts that core reads, by the URI that `$schema` names."""

    DRAFT_07 = "http://json-schema.org/draft-07/schema#"
    DRAFT_2019 = "https://json-schema.org/draft/2019-09/schema"
    DRAFT_2020 = "https://json-schema.org/draft/2020-12/schema"


KEYWORDS = {
    Draft.DRAFT_07: _IN_EVERY_DRAFT | {"additionalItems"},
    Draft.DRAFT_2019: _IN_EVERY_DRAFT | _SINCE_2019 | {"$recursiveAnchor", "$recursiveRef", "additionalItems"},
    Draft.DRAFT_2020: _IN_EVERY_DRAFT | _SINCE_2019 | {"$dynamicAnchor", "$dynamicRef", "prefixItems"},
}

_LATER_DRAFT = re.compile(r"https?://json-schema\.org/draft/(2019-09|2020-12)/schema#?")
# What a schema with no $id is called. Nothing is fetched from there.
_BASE_URI = "https://schema.invalid/root"


def draft_of(schema: Any) -> Draft:
    """The draft that a schema names, and otherwise Draft-07."""
    named = _LATER_DRAFT.fullmatch(str(schema.get("$schema"))) if isinstance(schema, dict) else None
    return Draft(f"https://json-schema.org/draft/{named[1]}/schema") if named else Draft.DRAFT_07


def with_children(keyword: str, value: Any, change: Callable[[Keys], Any]) -> Any:
    """A keyword's value, with each schema in it replaced by what `change` gives for the keys that lead to it."""
    if keyword in HOLD_NAMED and isinstance(value, dict):
        return {name: change((keyword, name)) if _is_schema(item) else item for name, item in value.items()}
    if keyword in _HOLD_UNNAMED and isinstance(value, list):
        return [change((keyword, position)) if _is_schema(item) else item for position, item in enumerate(value)]
    return change((keyword,)) if keyword in _HOLD_UNNAMED and _is_schema(value) else value


def pointer(keys: Keys) -> str:
    """As it stands after a URI's #."""
    return "".join("/" + quote(str(key).replace("~", "~0").replace("/", "~1"), safe="$") for key in keys)


def definition_name(keys: Keys) -> str:
    """For a part that is moved among the definitions of another schema."""
    return "at" + pointer(keys).encode().hex()


class SchemaParts:
    """Every schema within a schema, by the keys that lead to it. The schema need not be a valid one."""

    def __init__(self, root: Any) -> None:
        self.draft = draft_of(root)
        self._root = root
        self._parts: dict[Keys, Any] = {}
        self._base_uris: dict[Keys, str] = {}
        self._named: dict[str, Keys] = {_BASE_URI: ()}
        self._add((), root, _BASE_URI)
        self.uri = self._base_uris.get((), _BASE_URI)
        # A reference may lead beneath a key that is no keyword, such as x-types.
        while outside := {found: keys for keys in self._parts if (found := self._unseen_target(keys))}:
            for found, keys in outside.items():
                self._add(found, self._follow(found)[1], self._base_uris[keys])

    def __getitem__(self, keys: Keys) -> Any:
        return self._parts[keys]

    def mappings(self) -> Iterator[tuple[Keys, dict[str, Any]]]:
        """All parts but true and false."""
        return ((keys, part) for keys, part in self._parts.items() if isinstance(part, dict))

    def target(self, keys: Keys, keyword: str = "$ref") -> Keys | None:
        """Where a part's reference leads, if that is within this schema."""
        part = self._parts[keys]
        if not isinstance(part, dict) or not isinstance(part.get(keyword), str):
            return None
        uri, fragment = _resolved(self._base_uris[keys], part[keyword])
        if (top := self._extension_at_the_top(keyword, uri, fragment)) is not None:
            return top
        if fragment and not fragment.startswith("/"):
            return self._named.get(f"{uri}#{fragment}")
        steps = (step.replace("~1", "/").replace("~0", "~") for step in unquote(fragment).split("/")[1:])
        try:
            found, value = self._follow((*self._named[uri], *steps))
        except (LookupError, TypeError, ValueError):
            return None
        return found if _is_schema(value) else None

    def reached_from(self, start: Keys) -> set[Keys]:
        """The parts that may be applied to a value, or to what it holds, when this one is."""
        reached, unseen = set(), [start]
        while unseen:
            keys = unseen.pop()
            if keys in reached or not isinstance(part := self._parts.get(keys), dict):
                continue
            reached.add(keys)
            unseen += [(*keys, *child) for child in children_of(part) if child[0] not in NOTES]
            unseen += [found for keyword in REFERENCES if (found := self.target(keys, keyword)) is not None]
        return reached

    @property
    def has_fixed_targets(self) -> bool:
        """False if a dynamic reference may lead to one anchor or another, by the way that was taken to it."""
        uris_by_anchor: dict[str, set[str]] = {}
        for keys, part in self.mappings():
            for keyword in part.keys() & {"$dynamicAnchor", "$recursiveAnchor"}:
                uris_by_anchor.setdefault(str(part[keyword]), set()).add(self._base_uris[keys])
        return all(len(uris) == 1 or self.uri in uris for uris in uris_by_anchor.values())

    def _extension_at_the_top(self, keyword: str, uri: str, fragment: str) -> Keys | None:
        """A dynamic reference leads to the outermost anchor of its kind, so one in the top resource always wins."""
        anchor, mark = ("$dynamicAnchor", fragment) if keyword == "$dynamicRef" else ("$recursiveAnchor", True)
        first, top = (self._named.get(f"{each}#{fragment}" if fragment else each) for each in (uri, self.uri))
        if keyword == "$ref" or first is None or top is None:
            return None
        return top if self._parts[first].get(anchor) == mark == self._parts[top].get(anchor) else None

    def _unseen_target(self, keys: Keys) -> Keys | None:
        found = self.target(keys)
        return None if found in self._parts else found

    def _follow(self, steps: Keys) -> tuple[Keys, Any]:
        keys: Keys = ()
        value = self._root
        for step in steps:
            key = int(step) if isinstance(value, list) else step
            keys, value = (*keys, key), value[key]
        return keys, value

    def _add(self, keys: Keys, part: Any, base_uri: str) -> None:
        self._parts[keys] = part
        if not isinstance(part, dict):
            return
        # Draft-07 ignores an $id beside a $ref.
        if isinstance(part.get("$id"), str) and not (keys and self.draft is Draft.DRAFT_07 and "$ref" in part):
            base_uri, fragment = _resolved(base_uri, part["$id"])
            self._named.setdefault(f"{base_uri}#{fragment}" if fragment else base_uri, keys)
        for keyword in ("$anchor", "$dynamicAnchor"):
            if keyword in part:
                self._named[f"{base_uri}#{part[keyword]}"] = keys
        self._base_uris[keys] = base_uri
        for child in children_of(part):
            self._add((*keys, *child), self._follow((*keys, *child))[1], base_uri)


def children_of(part: dict[str, Any]) -> list[Keys]:
    """The keys that lead from a part to each schema directly within it."""
    children: list[Keys] = []
    for keyword, value in part.items():
        with_children(keyword, value, children.append)
    return children


def _resolved(base_uri: str, reference: str) -> tuple[str, str]:
    """A URI and its fragment."""
    if reference.startswith("#"):
        return base_uri, reference[1:]
    try:
        return urldefrag(urljoin(base_uri, reference))
    except ValueError:
        return reference, ""


def _is_schema(value: Any) -> bool:
    return isinstance(value, dict | bool)
