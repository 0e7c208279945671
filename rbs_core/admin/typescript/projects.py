"""The `Project` type that the TypeScript client takes. Its form is `ProjectTypes` in the client's schema.ts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from rbs_core.admin.typescript import syntax
from rbs_core.admin.typescript.schemas import Declarations
from rbs_core.admin.typescript.syntax import UNKNOWN, Type, intersection, union
from rbs_core.config.manifest import Manifest
from rbs_core.config.template import Template
from rbs_core.model.action import CORE
from rbs_core.model.action_patterns import ActionPatterns
from rbs_core.model.path import split_names
from rbs_core.model.path_patterns import PathPattern, parse_path_pattern

Manifests = Mapping[str, Manifest]

_HEADING = "// Written by `rbs-core types`. Change the project's configuration and run it again, rather than edit this."
_SHAPING_KEYWORDS = frozenset(
    {"properties", "required", "additionalProperties", "patternProperties", "dependencies", "dependentSchemas"}
    | {"$ref", "allOf", "anyOf", "oneOf", "then", "else", "const", "enum"}
)


def project_types(templates: list[Template], manifests: Manifests) -> str:
    """A TypeScript module. One project's type is `Project`; of several, shop's is `ShopProject`."""
    declarations = Declarations()
    names = [
        declarations.reserve("Project" if len(templates) == 1 else syntax.type_name(template.project_id, "Project"))
        for template in templates
    ]
    for name, template in zip(names, templates, strict=True):
        members = [
            syntax.member("documents", _documents(template, declarations)),
            f"paths:{_one_to_a_line(_other_paths(template))};",
            syntax.member("actions", _actions(template, manifests, declarations)),
        ]
        note = syntax.comment(f"The documents and actions of {template.project_id}, for `createClient<{name}>`.")
        declarations.define(name, syntax.object_of(members), note)
    return "\n\n".join([_HEADING, *declarations.texts()]) + "\n"


def _documents(template: Template, declarations: Declarations) -> Type:
    types: dict[str, list[Type]] = defaultdict(list)
    for entry in template.document_schemas:
        if _describes_data(entry.schema):
            names = [name for _, name in parse_path_pattern(entry.path).literals]
            wanted = (syntax.type_name(*words, "Document") for words in (names[-1:], names))
            types[_normal(entry.path)].append(declarations.add(entry.schema, *wanted))
    return _table([syntax.member(path, intersection(each)) for path, each in types.items()])


def _describes_data(schema: object) -> bool:
    """False for one that says nothing of fields. Its type would only open up the others that match the same path."""
    return not _SHAPING_KEYWORDS.isdisjoint(schema) if isinstance(schema, dict) else schema is False


def _other_paths(template: Template) -> list[str]:
    described = {_normal(entry.path) for entry in template.document_schemas if _describes_data(entry.schema)}
    patterns = list(map(parse_path_pattern, described))
    paths = [_narrowed(entry.path, patterns) for entry in template.document_schemas]
    paths += [_narrowed(definition.path, patterns) for definition in template.access_definitions]
    paths += [entry.path for entry in template.files] + [seed.path for seed in template.documents]
    paths += [f"{_normal(index.collection)}/{{id}}" for index in template.indexes]
    return sorted({_normal(path) for path in paths} - described - {"/"})


def _narrowed(path: str, described: list[PathPattern]) -> str:
    """Once a schema describes some of a pattern's documents, it stands only for the collections that it names.

    A {rest=**}, or a variable for a collection, would otherwise let every misspelling of the schema's path compile.
    """
    pattern = parse_path_pattern(path)
    if not any(map(pattern.overlaps, described)):
        return path
    variable_collections = [position for position in pattern.variables.values() if position % 2 == 0]
    names = split_names(path)[: min(variable_collections, default=pattern.length)]
    return "/".join([*names, "{id}"] if len(names) % 2 else names)


def _normal(path: str) -> str:
    return "/" + "/".join(split_names(path))


def _one_to_a_line(paths: list[str]) -> str:
    return "".join(f"\n  | {syntax.quoted(path)}" for path in paths) or " never"


def _table(members: list[str]) -> Type:
    return syntax.object_of(members) if members else Type("{}")


@dataclass(frozen=True)
class _Entry:
    """What one service says of the actions that match a pattern."""

    service_id: str
    pattern: str
    description: str = ""
    input: Type = UNKNOWN
    output: Type = UNKNOWN


def _actions(template: Template, manifests: Manifests, declarations: Declarations) -> Type:
    installed = [manifests[each.service_id] for each in template.services if each.service_id in manifests]
    entries = [entry for manifest in installed for entry in _described(manifest, declarations)]
    entries += [
        _Entry(manifest.id, pattern)
        for manifest in installed
        for pattern in manifest.actions.receives
        # As with paths, a * counts only until a schema names one of its actions.
        if not any(ActionPatterns([pattern]).match(entry.pattern) for entry in entries)
    ]
    closed = {each.action for manifest in installed for each in manifest.schedules}
    closed |= {each.action for manifest in installed for each in manifest.webhooks}
    names = sorted({entry.pattern for entry in entries if not entry.pattern.startswith(f"{CORE}.")} - closed)
    exact, patterns = [], []
    for name in names:
        matching = [entry for entry in entries if ActionPatterns([entry.pattern]).match(name)]
        note = syntax.comment("\n\n".join(dict.fromkeys(entry.description for entry in matching if entry.description)))
        if "*" in name:
            patterns.append(_table([f"{note}[action: {syntax.template(name)}]: {_sides(matching).text};"]))
        else:
            exact.append(syntax.member(name, _sides(matching), note=note))
    # In one object type, each member would have to fit every index signature that covers it.
    return intersection([_table(exact), *patterns])


def _described(manifest: Manifest, declarations: Declarations) -> Iterator[_Entry]:
    for entry in manifest.schema_list:
        if not entry.actions:
            continue
        words = [word for word in entry.actions[0].split(".") if word not in ("request", "get", "event", "*")]
        payload, response = (
            declarations.add(schema, *(syntax.type_name(*some, side) for some in (words[-1:], words)))
            for side, schema in (("input", entry.input), ("output", entry.output))
        )
        yield from (_Entry(manifest.id, pattern, entry.description, payload, response) for pattern in entry.actions)


def _sides(entries: list[_Entry]) -> Type:
    """A payload must fit the schemas of every receiver, and a response those of the one that gave it."""
    outputs: dict[str, list[Type]] = defaultdict(list)
    for entry in entries:
        if entry.output != UNKNOWN:
            outputs[entry.service_id].append(entry.output)
    output = union(map(intersection, outputs.values())) if outputs else UNKNOWN
    return Type(f"{{ input: {intersection(entry.input for entry in entries).text}; output: {output.text} }}")
