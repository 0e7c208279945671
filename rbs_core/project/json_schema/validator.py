"""The JSON Schemas that projects and services write."""

from typing import Any, NoReturn

import jsonschema_rs

from rbs_core.config.errors import Place
from rbs_core.config.fields import JsonSchema
from rbs_core.config.outline import shown
from rbs_core.config.template import DocumentSchema
from rbs_core.model.errors import InvalidDocument
from rbs_core.model.path import Path
from rbs_core.model.path_index import PathIndex
from rbs_core.model.path_patterns import PathPattern
from rbs_core.project.json_schema.custom_keywords import custom_keywords
from rbs_core.project.json_schema.flattening import check_unevaluated, flattened, needs_flattening
from rbs_core.project.json_schema.keywords import check_keywords
from rbs_core.project.json_schema.large_values import with_switch_points
from rbs_core.project.json_schema.locator import locator_for, stated_cause
from rbs_core.project.json_schema.parts import Draft, SchemaParts
from rbs_core.project.paths import MATCHES_NO_DOCUMENT, compile_path
from rbs_core.rules.context import Data

_LINEAR_ONLY = "; a pattern runs in linear time, so it has no lookarounds or backreferences: combine several with allOf"
# Their messages name only fields and types.
_QUOTING_NO_VALUE = ("required", "additionalProperties", "type")
_MAX_FIELD_LENGTH = 1000
_VALIDATORS = {
    Draft.DRAFT_07: jsonschema_rs.Draft7Validator,
    Draft.DRAFT_2019: jsonschema_rs.Draft201909Validator,
    Draft.DRAFT_2020: jsonschema_rs.Draft202012Validator,
}


class Schema:
    """A compiled JSON Schema. One with a config error accepts every value."""

    def __init__(self, schema: JsonSchema, place: Place) -> None:
        self._holds_parameters = shown(schema, place) != schema
        parts = SchemaParts(schema)
        check_keywords(parts, place)
        check_unevaluated(parts, place)
        if isinstance(schema, dict):
            schema = schema | {"$schema": parts.draft.value}
        try:
            self._validator = _compile(schema, parts.draft)
            if needs_flattening(parts):
                schema = flattened(parts)
                parts, self._validator = SchemaParts(schema), _compile(schema, parts.draft)
            registry = jsonschema_rs.Registry([(parts.uri, with_switch_points(schema))], retriever=_never_fetch)
            self._locator = _compile(locator_for(parts), parts.draft, registry)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            cause = str(error).splitlines()[0]
            hint = _LINEAR_ONLY if "regex" in cause else ""
            at = place.at(*getattr(error, "instance_path", ()))
            if at.keys == place.keys or not at.holds_rejected:
                at.error(f"bad schema: {cause}{hint}")
            self._validator = self._locator = _compile(True, parts.draft)

    def first_error(self, value: Any) -> str | None:
        """The value's first validation error, or None if it is valid.

        Names the field and the cause. It repeats no value, and no parameter unless that names a field.
        """
        if self._validator.is_valid(value):
            return None
        try:
            self._locator.validate(value)
        except jsonschema_rs.ValidationError as error:
            field = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in error.instance_path)
            return f"{self._cause(error)} - at `${field[:_MAX_FIELD_LENGTH]}`"
        return "the value does not fit - at `$`"

    def _cause(self, error: jsonschema_rs.ValidationError) -> str:
        if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Not):
            return stated_cause(error.kind.schema) or 'the value breaks "not"'
        keyword = error.schema_path[-1] if error.schema_path else "false"
        if self._holds_parameters and keyword not in _QUOTING_NO_VALUE:
            return f'the value breaks "{keyword}"'
        return error.message[:500]


def _compile(
    schema: JsonSchema, draft: Draft, registry: jsonschema_rs.Registry | None = None
) -> jsonschema_rs.Validator:
    return _VALIDATORS[draft](
        with_switch_points(schema),
        registry=registry,
        retriever=_never_fetch,
        mask="the value",
        pattern_options=jsonschema_rs.RegexOptions(),
        # By default, the later drafts take a format for a mere note.
        validate_formats=True,
        keywords=custom_keywords(draft),
    )


def _never_fetch(uri: str) -> NoReturn:
    raise LookupError("a $ref is never fetched; put its target under definitions")


class DocumentSchemas:
    """A template's documentSchemas."""

    def __init__(self, entries: list[DocumentSchema], place: Place) -> None:
        schemas: list[tuple[PathPattern, Schema]] = []
        for position, entry in enumerate(entries):
            schema = Schema(entry.schema, place.at(position, "schema"))
            path = compile_path(entry.path, place.at(position, "path"))
            if path and path.can_match_a_document:
                schemas.append((path, schema))
            elif path:
                place.at(position, "path").error(MATCHES_NO_DOCUMENT)
        self._schemas = PathIndex(schemas)

    def covers(self, document: Path) -> bool:
        """Whether any schema's path matches the document."""
        return any(self._schemas.matching(document.names))

    def check(self, document: Path, data: Data) -> None:
        """Raises InvalidDocument if the data breaks a schema whose path matches the document."""
        for schema in self._schemas.matching(document.names):
            if problem := schema.first_error(data.fields):
                raise InvalidDocument(f"the document would break its schema: {problem}")
