"""The reference of core's actions in Markdown, made from their declarations."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from rbs_core.admin.reference import core_actions, needs_in_words
from rbs_core.gateway.actions import CoreAction
from rbs_core.gateway.features import Features
from rbs_core.model.errors import Failure

Json = dict[str, Any]

_INTRODUCTION = """\
# Core's actions

This page lists every action that core answers itself, with its payload, its response and its errors. To send one, post
its payload as JSON:

```sh
curl localhost:8000/user/action/demo/rbs.core.request.DOCUMENT \\
  -H "Authorization: Bearer $TOKEN" -d '{"path": "/users/'$ME'/notes/first"}'
```

The reply is a list with one element, and the response described here is that element's `response`.
[The protocol](protocol.md) explains [routes](protocol.md#routes), [replies](protocol.md#replies),
[errors](protocol.md#errors) and [permissions](protocol.md#permissions). The admin token may send every action.
Uploads and downloads, the actions `PUT_FILE` and `rbs.core.get.FILE`, have [routes of their own](protocol.md#files).

`rbs-core openapi DIR` prints the same as OpenAPI 3.1, along with your services' actions. `make schemas` writes this
page from the code, so change the action's declaration and not the page.
"""

_SHARED_ERRORS = """\
## Errors that every action shares

An error comes in one of two ways. A refusal is an HTTP error. A failure comes with HTTP 200, as the `status` and
`errorCode` of the element, and the tables below mark it "in the element". Any action can meet these refusals:

| Error | When |
|---|---|
| 400 `BAD_REQUEST` | The payload is not JSON, or a field is missing, unknown or invalid. The message names the field. |
| 401 `AUTH_FAILED` | The token is missing, expired or revoked, or is for another route or project. |
| 403 `PERMISSION_DENIED` | The caller lacks what the action needs. |
| 404 `UNKNOWN_PROJECT` | The server has no such project. |
| 408 `TOO_SLOW` | The request took too long to arrive. |
| 409 `IN_PROGRESS` | An earlier call with the same `Idempotency-Key` is still running. |
| 413 `TOO_LARGE` | The request is over one of the [limits](limits.md). |
| 422 `KEY_REUSED` | The `Idempotency-Key` was used for a different call. |
| 429 `RATE_LIMITED` | The caller is over a rate limit. `Retry-After` says how many seconds to wait. |
| 500 `INTERNAL_ERROR` | Core failed. Its log has the cause under the request id. |
| 503 `UNAVAILABLE` | The database is out of reach or the server is overloaded. A write may have taken effect. |
"""

# The fields of an object this far down are left to the JSON Schema and OpenAPI.
_MAX_DEPTH = 2


def reference_page(features: Features) -> str:
    """The whole page."""
    actions = core_actions(features)
    index = _table(("Action", "What it does"), map(_index_row, actions))
    return "\n".join([_INTRODUCTION, index, _SHARED_ERRORS, *(part for each in actions for part in _section(each))])


def _index_row(action: CoreAction) -> Sequence[str]:
    first_sentence = " ".join(action.description.split()).partition(". ")[0].removesuffix(".")
    return f"[`{action.name}`](#{action.name.replace('.', '').lower()})", f"{first_sentence}."


def _section(action: CoreAction) -> Iterator[str]:
    yield f"## {action.name}\n\n{action.description}\n"
    effect = "It writes to the store." if action.writes else "It writes nothing."
    yield f"A caller needs {needs_in_words(action)}. {effect}\n"
    if traits := " ".join(_traits(action)):
        yield f"{traits}\n"
    yield from _payload(action)
    yield from _response(action)
    if action.errors:
        yield "**Errors**\n"
        rows = (
            (f"{kind.status} `{kind.code}`{', in the element' if issubclass(kind, Failure) else ''}", when)
            for kind, when in sorted(action.errors, key=lambda error: error[0].status)
        )
        yield _table(("Error", "When"), rows)


def _traits(action: CoreAction) -> Iterator[str]:
    if action.template_key:
        yield f"A project has it only if its template has the key `{action.template_key}`."
    if action.is_private:
        yield "Its payload is never logged."
    if action.ignores_retry_headers:
        yield "It ignores `Idempotency-Key` and `Prefer`."


def _payload(action: CoreAction) -> Iterator[str]:
    schema = Schema(action.payload)
    heading = f"**Payload** ([schema](../../schemas/actions/{action.name}.json))"
    rows = [
        (f"`{name}`", schema.type_of(field), _default(field, is_required), schema.description_of(field))
        for name, field, is_required in schema.fields()
    ]
    if rows:
        yield f"{heading}\n"
        yield _table(("Field", "Type", "Default", "Description"), rows)
    else:
        yield f"{heading}: it has no fields.\n"


def _response(action: CoreAction) -> Iterator[str]:
    if action.response is None:
        yield "**Response**: there is none, and the element's status is 204.\n"
        return
    schema = Schema(action.response)
    rows = [
        (f"`{name}`", schema.type_of(field) + ("" if is_required else ", optional"), schema.description_of(field))
        for name, field, is_required in schema.fields(are_defaults_sent=True)
    ]
    if rows:
        yield "**Response**\n"
        yield _table(("Field", "Type", "Description"), rows)
    else:
        yield f"**Response** ({schema.type_of(schema.root)}): {schema.description_of(schema.root)}\n"


def _default(field: Json, is_required: bool) -> str:
    if is_required:
        return "required"
    return "optional" if field.get("default") is None else f"`{json.dumps(field['default'])}`"


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [" | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in row) for row in (heading, *rows)]
    return "".join([f"| {lines[0]} |\n", "|---" * len(heading) + "|\n", *(f"| {line} |\n" for line in lines[1:])])


class Schema:
    """The JSON Schema of a payload or a response, put into words."""

    def __init__(self, kind: Any) -> None:
        self.root = msgspec.json.schema(kind)

    def fields(self, *, are_defaults_sent: bool = False) -> Iterator[tuple[str, Json, bool]]:
        """Each field's name and schema, and whether it is always there. Inner fields follow, as `data[].path`."""
        return self._fields(self.root, "", 1, are_defaults_sent)

    def description_of(self, field: Json) -> str:
        """The field's own description, which for a union may stand on one of its members."""
        described = (each for each in (field, *field.get("anyOf", ())) if "description" in each)
        return str(next(described, {}).get("description", ""))

    def type_of(self, field: Json) -> str:
        schema = self._resolved(field)
        if "anyOf" in schema:
            return " or ".join(dict.fromkeys(map(self.type_of, schema["anyOf"])))
        if "enum" in schema:
            return "one of " + ", ".join(f"`{json.dumps(value)}`" for value in schema["enum"])
        if schema.get("type") == "array" and (item := self.type_of(schema.get("items") or {})) != "any":
            return f"list, each {item}" if " " in item else f"list of {item}s"
        return {"array": "list"}.get(name := schema.get("type", "any"), str(name))

    def _fields(
        self, field: Json, prefix: str, depth: int, are_defaults_sent: bool
    ) -> Iterator[tuple[str, Json, bool]]:
        schema = self._resolved(field)
        for option in schema.get("anyOf", ()):
            yield from self._fields(option, prefix, depth, are_defaults_sent)
        if schema.get("items"):
            yield from self._fields(schema["items"], f"{prefix}[]", depth, are_defaults_sent)
        for name, inner in schema.get("properties", {}).items():
            path = f"{prefix}.{name}" if prefix else name
            yield path, inner, name in schema.get("required", ()) or (are_defaults_sent and "default" in inner)
            if depth < _MAX_DEPTH:
                yield from self._fields(inner, path, depth + 1, are_defaults_sent)

    def _resolved(self, field: Json) -> Json:
        return self.root["$defs"][field["$ref"].rpartition("/")[2]] if "$ref" in field else field
