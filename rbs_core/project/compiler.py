"""Compiles a configuration folder, with a Project for each of its templates."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from ipaddress import ip_network

import msgspec

from rbs_core.config.errors import Place, Report
from rbs_core.config.folder import Folder, parse_folder
from rbs_core.config.outline import template_outline
from rbs_core.config.template import Index, Template
from rbs_core.model.action import parse_action
from rbs_core.model.action_patterns import ActionIndex, ActionPatterns
from rbs_core.model.addresses import Networks
from rbs_core.model.document import META_FIELDS, RESERVED_KEYS, Patch
from rbs_core.model.errors import CallError, Refusal
from rbs_core.model.jsontext import check_nesting
from rbs_core.model.path import Path, document_path
from rbs_core.model.path_index import PathIndex
from rbs_core.project.access_rules.definitions import compile_access
from rbs_core.project.accounts import check_accounts
from rbs_core.project.core_names import CoreNames, check_sent_action
from rbs_core.project.file_policies import compile_file_policies
from rbs_core.project.json_schema.validator import DocumentSchemas, Schema
from rbs_core.project.log_policy import LogPolicy
from rbs_core.project.members import (
    check_service_reference,
    compile_absent_services,
    compile_roles,
    compile_services,
    placed,
)
from rbs_core.project.paths import compile_path
from rbs_core.project.project import Configuration, Limit, Project
from rbs_core.project.providers import check_identity_providers
from rbs_core.project.services import CompiledManifest, Service, compile_manifest
from rbs_core.rules.context import Data

MAX_INDEX_FIELDS = 8


def compile_folder(folder: Folder, names: CoreNames) -> tuple[Configuration | None, Report]:
    """Compiles every project in a folder. If the report holds an error, there is no configuration.

    `names` are the actions and events of core itself, against which permissions are checked.
    """
    parsed = parse_folder(folder)
    manifests = {manifest.id: compile_manifest(manifest, names, place) for manifest, place in parsed.manifests}
    projects = {
        template.project_id: _compile_project(template, manifests, names, place) for template, place in parsed.templates
    }
    report = parsed.report.in_order()
    if report.errors:
        return None, report
    as_written = {name: each.manifest for name, each in manifests.items()}
    return Configuration(projects, as_written, folder.digest(), folder.read_at), report


def _compile_project(
    template: Template, manifests: Mapping[str, CompiledManifest], names: CoreNames, place: Place
) -> Project:
    _check_subscriptions(template, manifests, place.at("subscriptions"))
    indexes = _indexes(template, place.at("indexes"))
    document_schemas = DocumentSchemas(template.document_schemas, place.at("documentSchemas"))
    check_identity_providers(template, place.at("identityProviders"))
    check_accounts(template, place.at("accounts"))
    for option, at in placed(template.rate_limit.rate_limit_options, place.at("rateLimit", "rateLimitOptions")):
        check_sent_action(option.action, names, at.at("action"))
    services = compile_services(template, manifests, place)
    return Project(
        id=template.project_id,
        template=template,
        roles=compile_roles(template, manifests, names, place),
        received_by_roles=ActionPatterns(pattern for role in template.roles for pattern in role.permissions.receives),
        services=services,
        absent_services=compile_absent_services(template, manifests),
        access=compile_access(template.access_definitions, place.at("accessDefinitions")),
        document_schemas=document_schemas,
        files=compile_file_policies(template.files, place.at("files")),
        indexes=indexes,
        seeds=_seeds(template, document_schemas, place.at("documents")),
        limits=ActionIndex(_limits(template)),
        unlimited_networks=_networks(template.rate_limit.white_list, place.at("rateLimit", "whiteList")),
        log_policy=LogPolicy(template, place),
        outline=template_outline(template, place),
        named_actions=frozenset(_named_actions(services.values())),
        closed_to_users=frozenset(_closed_to_users(services.values())),
        rule_tests=list(placed(template.rule_tests, place.at("ruleTests"))),
        process_inputs=_process_inputs(template, place.at("processSchemaList")),
    )


def _named_actions(services: Iterable[Service]) -> Iterator[str]:
    for service in services:
        listed = (action for entry in service.manifest.schema_list for action in entry.actions)
        for pattern in (*service.manifest.actions.receives, *listed, *service.webhooks.values()):
            with suppress(Refusal):
                yield parse_action(pattern).name


def _closed_to_users(services: Iterable[Service]) -> Iterator[str]:
    for service in services:
        yield from (schedule.action for schedule in service.schedules.values())
        yield from service.webhooks.values()


def _seeds(template: Template, schemas: DocumentSchemas, place: Place) -> list[tuple[Path, Patch]]:
    seeds: dict[Path, Patch] = {}
    for document, at in placed(template.documents, place):
        path = patch = None
        try:
            path = document_path(document.path)
        except Refusal as error:
            at.at("path").error(str(error))
        try:
            check_nesting(msgspec.json.encode({"data": document.data}))
            patch = Patch(document.data)
            data, problem = patch.applied_to(None)
            if problem:
                raise problem
            if path:
                schemas.check(path, Data(data))
        except CallError as error:
            at.at("data").error(str(error))
        if path in seeds:
            at.at("path").error(f"{document.path} is seeded twice")
        if path and patch:
            seeds[path] = patch
    return list(seeds.items())


def _limits(template: Template) -> Iterator[tuple[str, Limit]]:
    for position, option in enumerate(template.rate_limit.rate_limit_options):
        name = f"{template.project_id}/{option.action}/{option.duration}/{option.by}"
        yield option.action, Limit(position, option, name)


def _networks(entries: list[str], place: Place) -> Networks:
    networks = []
    for entry, at in placed(entries, place):
        try:
            networks.append(ip_network(entry, strict=False))
        except ValueError:
            at.error(f'"{entry}" is neither an address nor a network such as 10.1.0.0/16')
    return Networks(networks)


def _process_inputs(template: Template, place: Place) -> dict[str, Schema]:
    inputs = {}
    for process, at in placed(template.process_schema_list, place):
        if process.process_id in inputs:
            at.at("processId").error(f'the process "{process.process_id}" is listed twice')
        inputs[process.process_id] = Schema(process.input, at.at("input"))
        Schema(process.output, at.at("output"))
    return inputs


def _check_subscriptions(template: Template, manifests: Mapping[str, CompiledManifest], place: Place) -> None:
    for subscription, at in placed(template.subscriptions, place):
        compile_path(subscription.subscription_path, at.at("subscriptionPath"))
        check_service_reference(subscription.subscriber_id, template, manifests, at.at("subscriberId"))


def _indexes(template: Template, place: Place) -> PathIndex[Index]:
    entries = []
    searched: dict[object, list[str]] = {}
    for index, at in placed(template.indexes, place):
        pattern = compile_path(index.collection, at.at("collection"))
        if pattern and (pattern.rest or pattern.length % 2 == 0):
            at.at("collection").error("must name collections, as in /users/{userId}/notes")
        if not (index.fields or index.search):
            at.at("fields").error("must name at least one field, unless the entry has search")
        _check_indexed_fields(index.fields, at.at("fields"))
        _check_indexed_fields(index.search, at.at("search"))
        if pattern and index.search:
            same = searched.setdefault((pattern.length, pattern.literals), index.search)
            if same != index.search:
                at.at("search").error("differs from an earlier entry's for these collections; list the fields in one")
        if pattern:
            entries.append((pattern, index))
    return PathIndex(entries)


def _check_indexed_fields(fields: list[str], place: Place) -> None:
    if len(fields) > MAX_INDEX_FIELDS or len(set(fields)) < len(fields):
        place.error(f"must be at most {MAX_INDEX_FIELDS} fields, each once")
    for field, at in placed(fields, place):
        if not all(field.split(".")):
            at.error("must be a dotted field, such as address.city")
        elif field.partition(".")[0] in RESERVED_KEYS and field not in META_FIELDS:
            at.error("starts with a reserved key, which no document has; write city, and not data.city")
