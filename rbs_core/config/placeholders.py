"""Replaces $PARAM(name) and $ENV(name), once, after parsing."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from rbs_core.config.errors import Place, suggestion

PARAMETER_PREFIX = "RBS_PARAM_"

_START = re.compile(r"\$(PARAM|ENV)\(")
_PLACEHOLDER = re.compile(r'\$(PARAM|ENV)\(\s*([\w.-]+)\s*(?:,\s*("(?:[^"\\]|\\.)*")\s*)?\)')
# Prose may speak of placeholders, and one in a secretKey is a config error.
_NOT_WARNED_OF = ("readmeMd", "description", "secretKey")


@dataclass(frozen=True)
class NoValue:
    """Stands where a placeholder had no value, until its key turns out to be optional or required."""

    reason: str


def parameters_of(environment: Mapping[str, str]) -> dict[str, str]:
    """The RBS_PARAM_* variables, by their names in lower case.

    An empty variable counts as unset, as tools such as Docker Compose pass on unset ones as empty.
    """
    return {
        name[len(PARAMETER_PREFIX) :].casefold(): value
        for name, value in environment.items()
        if name.upper().startswith(PARAMETER_PREFIX) and value
    }


def parameters_in(text: str) -> list[tuple[str, bool]]:
    """Each use of a parameter in a file's text: its name in lower case, and whether it has a default there."""
    return [(name.casefold(), bool(default)) for kind, name, default in _PLACEHOLDER.findall(text) if kind == "PARAM"]


def fill_manifest(manifest: dict[str, Any], place: Place, parameters: Mapping[str, str]) -> Any:
    """A copy with each $PARAM replaced."""
    return _Filler(parameters, environments=None).fill(manifest, place)


def fill_template(template: dict[str, Any], place: Place, parameters: Mapping[str, str]) -> Any:
    """A copy with each $PARAM and $ENV replaced."""
    written = template.get("environments")
    return _Filler(parameters, written if isinstance(written, dict) else {}).fill(template, place)


@dataclass
class _Filler:
    parameters: Mapping[str, str]
    # As written, with their own placeholders.
    environments: Mapping[str, Any] | None
    # The environments being looked up, to find a circle among them.
    within: tuple[str, ...] = ()

    def fill(self, value: Any, place: Place) -> Any:
        if isinstance(value, dict):
            return {key: self.fill(item, place.at(key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.fill(item, place.at(position)) for position, item in enumerate(value)]
        if isinstance(value, str) and _START.match(value):
            return self._replace(value, place)
        if isinstance(value, str) and _START.search(value) and place.keys[0] not in _NOT_WARNED_OF:
            place.warn("stays as it is written: $PARAM and $ENV stand only for a whole value")
        return value

    def _replace(self, text: str, place: Place) -> Any:
        try:
            kind, name, default = _parse(text)
        except (ValueError, msgspec.DecodeError):
            place.reject('malformed placeholder: write $PARAM(Name) or $PARAM(Name, "default"), and $ENV alike')
            return ""
        place.source.placeholders[place.keys] = f"${kind}({name})"
        value = self._parameter(name) if kind == "PARAM" else self._environment(name, place)
        return default if isinstance(value, NoValue) and default is not None else value

    def _parameter(self, name: str) -> Any:
        value = self.parameters.get(name.casefold())
        if value is None:
            return NoValue(f"$PARAM({name}) has no value: set {PARAMETER_PREFIX}{name}")
        return value

    def _environment(self, name: str, place: Place) -> Any:
        if self.environments is None:
            place.reject("$ENV works only in a template; use $PARAM in a manifest")
            return ""
        if name in self.within:
            place.reject(f"$ENV({name}) refers to itself")
            return ""
        if name not in self.environments:
            return NoValue(f"$ENV({name}) has no value: it is not in environments{suggestion(name, self.environments)}")
        inner = _Filler(self.parameters, self.environments, (*self.within, name))
        value = inner.fill(self.environments[name], Place(place.source, ("environments", name)))
        if spelling := place.source.spellings.get(("environments", name)):
            place.source.spellings[place.keys] = spelling
        return NoValue(f"$ENV({name}) has no value, as {value.reason}") if isinstance(value, NoValue) else value


def _parse(text: str) -> tuple[str, str, str | None]:
    match = _PLACEHOLDER.fullmatch(text)
    if match is None:
        raise ValueError(text)
    kind, name, default = match.groups()
    if default is None:
        return kind, name, None
    return kind, name, msgspec.json.decode(default, type=str)
