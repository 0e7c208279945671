"""`rbs-core types`."""

import sys
from dataclasses import replace
from typing import Annotated

import typer
from msgspec import structs

from rbs_core.admin.typescript.projects import project_types
from rbs_core.cli.options import ConfigurationFolder
from rbs_core.config.folder import ParsedFolder, parse_folder, read_folder
from rbs_core.config.placeholders import parameters_in
from rbs_core.config.template import DocumentSchema, Template
from rbs_core.model.errors import CannotStart
from rbs_core.process.configuration import tell
from rbs_core.process.environment import with_dotenv
from rbs_core.project.json_schema.validator import DocumentSchemas, Schema
from rbs_core.project.members import placed
from rbs_core.project.paths import compile_path


def types(
    context: typer.Context,
    folder: ConfigurationFolder,
    project: Annotated[str, typer.Option(help="Only this project, when DIR holds several.")] = "",
) -> None:
    """Print TypeScript types for the documents and the services' actions in DIR. It needs no secrets."""
    files = read_folder(folder, with_dotenv(context.obj.environment))
    used = [use for text in files.texts.values() for use in parameters_in(text)]
    stand_ins = {name: name for name, has_default in used if not has_default}
    parsed = parse_folder(replace(files, parameters=stand_ins | files.parameters))
    _check_what_types_rest_on(parsed)
    if errors := parsed.report.in_order().errors:
        for error in errors:
            tell(f"error: {error}")
        raise CannotStart(f"Found {len(errors)} config {'error' if len(errors) == 1 else 'errors'} in {folder}.")
    # The schemas come from a reading in which each parameter stays a placeholder, as its value is no part of a type.
    unfilled = parse_folder(replace(files, parameters={name: f"$PARAM({name})" for name, _ in used}))
    templates = [
        structs.replace(template, document_schemas=_with_schemas_of(twin, template))
        for (template, _), (twin, _) in zip(parsed.templates, unfilled.templates, strict=True)
        if project in ("", template.project_id)
    ]
    if not templates:
        known = ", ".join(template.project_id for template, _ in parsed.templates)
        raise CannotStart(f"{folder} has no project {project}. Its projects: {known}.")
    manifests = {
        manifest.id: structs.replace(manifest, schema_list=twin.schema_list)
        for (manifest, _), (twin, _) in zip(parsed.manifests, unfilled.manifests, strict=True)
    }
    sys.stdout.buffer.write(project_types(templates, manifests).encode())


def _with_schemas_of(twin: Template, template: Template) -> list[DocumentSchema]:
    pairs = zip(template.document_schemas, twin.document_schemas, strict=True)
    return [DocumentSchema(entry.path, unfilled.schema) for entry, unfilled in pairs]


def _check_what_types_rest_on(parsed: ParsedFolder) -> None:
    """Reports bad schemas and paths. The rest of `check` would need the real parameters."""
    for manifest, place in parsed.manifests:
        for entry, at in placed(manifest.schema_list, place.at("schemaList")):
            Schema(entry.input, at.at("input"))
            Schema(entry.output, at.at("output"))
    service_ids = [manifest.id for manifest, _ in parsed.manifests]
    for template, place in parsed.templates:
        DocumentSchemas(template.document_schemas, place.at("documentSchemas"))
        for definition, at in placed(template.access_definitions, place.at("accessDefinitions")):
            compile_path(definition.path, at.at("path"))
        for installation, at in placed(template.services, place.at("services")):
            if installation.service_id not in service_ids:
                at.at("serviceId").error("no manifest defines this service")
