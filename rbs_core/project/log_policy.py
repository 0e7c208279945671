"""What a project's log lines show of a payload."""

from dataclasses import dataclass
from typing import Any, Protocol

import msgspec
from jsonpath_rfc9535 import JSONPathQuery
from jsonpath_rfc9535 import compile as compile_jsonpath
from msgspec import UNSET

from rbs_core.config.errors import Keys, Place
from rbs_core.config.template import Template
from rbs_core.project.access_rules.conditions import compile_rules
from rbs_core.project.json_path import compile_query
from rbs_core.project.masks import masked
from rbs_core.rules.call_fields import whole_context
from rbs_core.rules.conditions import Rule
from rbs_core.rules.context import RuleContext, RuleInput
from rbs_core.rules.fields import Scope
from rbs_core.rules.rule_index import RuleIndex

MAX_LOGGED_BYTES = 4096
# Searching a payload keeps other calls waiting, so one with more values than this is not shown at all.
MAX_SEARCHED_VALUES = 20_000

_INNER_PAYLOADS = {
    action: [compile_jsonpath(query) for query in queries]
    for action, queries in {
        "rbs.core.request.SCHEDULE_EVENT": ["$.payload"],
        "rbs.core.request.WRITE_BATCH": ["$.writes[:100]['put','delete']", "$.writes[:100].event.payload"],
    }.items()
}


class LoggedCall(RuleInput, Protocol):
    """What a log line reads of a Call."""

    payload: Any


@dataclass(frozen=True)
class _Mapping:
    key: str
    query: JSONPathQuery
    rule: Rule


class LogPolicy:
    """A template's logPayloads, logMasks and logMapping, compiled."""

    def __init__(self, template: Template, place: Place) -> None:
        self._shows_payloads = template.log_payloads
        self._masks = [
            (compile_query(mask.query, place.at("logMasks", position, "query")), mask)
            for position, mask in enumerate(template.log_masks)
        ]
        mappings = [
            _Mapping(
                entry.key,
                compile_query(entry.query, place.at("logMapping", position, "query")),
                compile_rules(entry.rules, False, Scope(), place.at("logMapping", position, "rules")),
            )
            for position, entry in enumerate(template.log_mapping)
        ]
        self._mappings = RuleIndex((mapping.rule.requirements, mapping) for mapping in mappings)
        self.shows_anything = self._shows_payloads or bool(mappings)

    def shown(self, call: LoggedCall) -> tuple[Any, Any]:
        """A line's `request` and `mapped`, each UNSET if it has none."""
        context = RuleContext(call, ())
        mappings = [mapping for mapping in self._mappings.candidates(context) if mapping.rule.evaluate(context)]
        if not mappings and not self._shows_payloads:
            return UNSET, UNSET
        if _has_many_values(call.payload):
            payload = f"not shown: more than {MAX_SEARCHED_VALUES} values"
        else:
            payload = masked(call.payload, self._masks, _inner_payloads(call))
        mapped = _mapped(mappings, call, payload) if mappings else None
        return _cut(payload) if self._shows_payloads and call.payload is not None else UNSET, mapped or UNSET


def _inner_payloads(call: LoggedCall) -> list[tuple[Keys, Any]]:
    queries = _INNER_PAYLOADS.get(call.action.name, ())
    return [(match.location, match.value) for query in queries for match in query.finditer(call.payload)]


def _has_many_values(payload: Any) -> bool:
    unseen, count = [payload], 0
    while unseen:
        value = unseen.pop()
        if isinstance(value, dict | list):
            count += len(value)
            if count > MAX_SEARCHED_VALUES:
                return True
            unseen.extend(value.values() if isinstance(value, dict) else value)
    return False


def _mapped(mappings: list[_Mapping], call: LoggedCall, payload: Any) -> dict[str, Any]:
    context = whole_context(call)
    token_payload = masked(context.pop("tokenPayload"))
    document = {"request": {"data": payload}, "context": {**masked(context), "tokenPayload": token_payload}}
    found = {}
    for mapping in mappings:
        try:
            match = mapping.query.find_one(document)
        except Exception:
            # A filter can fail on a payload that it does not expect.
            continue
        if match is not None:
            found[mapping.key] = _cut(match.value)
    return found


def _cut(value: Any) -> Any:
    """The value, or the start of its JSON as text."""
    encoded = msgspec.json.encode(value)
    if len(encoded) <= MAX_LOGGED_BYTES:
        return value
    return encoded[: MAX_LOGGED_BYTES - 3].decode(errors="ignore") + "..."
