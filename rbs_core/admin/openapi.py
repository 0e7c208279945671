"""An OpenAPI 3.1 description of core's routes and actions, and of the installed services' actions."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Annotated
from urllib.parse import quote

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from rbs_core.admin.drafts import as_component
from rbs_core.admin.openapi_files import file_paths
from rbs_core.admin.openapi_parts import (
    COMPONENT,
    TEXT,
    Json,
    elements_response,
    json_response,
    parameter_object,
    reference_to,
    refusal_responses,
)
from rbs_core.admin.reference import core_actions, is_for_admin, needs_in_words
from rbs_core.gateway.actions import CoreAction
from rbs_core.gateway.features import Features
from rbs_core.gateway.permissions import Needs
from rbs_core.model.action import ADMIN, CORE, parse_action
from rbs_core.model.action_patterns import ActionPatterns
from rbs_core.model.errors import CallError
from rbs_core.model.reply import Element
from rbs_core.project.project import Configuration

_SIGN_INS = {
    "anonymous-auth": ("Signs in a new anonymous user.", "projectId"),
    "auth": ("Signs in the user of a custom token.", "customToken"),
    "auth-refresh": ("Gives a fresh pair for the same login.", "refreshToken"),
}


class Refusal(Struct, rename="camel"):
    """The body of an HTTP error."""

    message: str
    error_code: str
    http_status_code: int
    request_id: str
    retryable: Annotated[bool, Meta(description="False on a 503 that a repeat would meet again.")] | UnsetType = UNSET


class TokenPair(Struct, rename="camel"):
    """A login's tokens."""

    access_token: str
    refresh_token: str


class Promise(Struct, rename="camel"):
    """The id under which an async call will have its result."""

    result_id: str


_REPLIES = (Element, Refusal, TokenPair, Promise)


@dataclass(frozen=True)
class _Operation:
    """What is said of one action, whether it is core's or a service's."""

    name: str
    description: str
    payload: Json
    response: Json
    project_ids: list[str]
    needs: Needs = Needs.PERMISSION
    errors: Sequence[tuple[type[CallError], str]] = ()
    ignores_retry_headers: bool = False


def describe(configuration: Configuration, features: Features) -> Json:
    """The OpenAPI document of a server with these projects and features."""
    project_ids = list(configuration.projects)
    operations, schemas = _core_operations(core_actions(features), project_ids)
    paths = {f"/public/{name}": _sign_in(name, *about, project_ids) for name, about in _SIGN_INS.items()}
    paths |= _redirect_paths(configuration) | file_paths(configuration)
    paths |= _webhook_paths(configuration)
    for operation in operations:
        paths |= _path(operation)
    for name, (entries, serving) in _service_actions(configuration).items():
        sides = [
            [
                as_component(entry[side], f"{name}.{side}{position or ''}", schemas)
                for position, entry in enumerate(entries)
            ]
            for side in ("input", "output")
        ]
        description = next((entry["description"] for entry in entries if entry["description"]), "")
        # Every receiver checks the payload, and each gives a response of its own.
        payload, response = ({word: side} if side else {} for word, side in zip(("allOf", "anyOf"), sides, strict=True))
        paths |= _path(_Operation(name, description, payload, response, serving))
    return {
        "openapi": "3.1.0",
        "info": {"title": "rbs-core", "version": version("rbs-core")},
        "servers": [{"url": "http://127.0.0.1:8000"}],
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _core_operations(actions: list[CoreAction], project_ids: list[str]) -> tuple[list[_Operation], Json]:
    """An operation for each of core's actions, and the schemas that they and the replies refer to."""
    kinds = [*(action.payload for action in actions), *(action.response for action in actions)]
    references, schemas = msgspec.json.schema_components([*kinds, *_REPLIES], ref_template=COMPONENT)
    # If a feature's type is named like one of these, both get longer names, and `reference_to` needs the plain one.
    schemas |= msgspec.json.schema_components(_REPLIES, ref_template=COMPONENT)[1]
    operations = [
        _Operation(
            action.name,
            f"{action.description}\n\nA caller needs {needs_in_words(action)}.",
            payload,
            response,
            project_ids,
            action.needs,
            action.errors,
            action.ignores_retry_headers,
        )
        for action, payload, response in zip(actions, references, references[len(actions) :], strict=False)
    ]
    return operations, schemas


def _service_actions(configuration: Configuration) -> dict[str, tuple[list[Json], list[str]]]:
    """For each action that a manifest names in full: its entries of schemaList, and the projects that serve it."""
    found: dict[str, tuple[list[Json], list[str]]] = {}
    for project in configuration.projects.values():
        for name in sorted(project.named_actions):
            receivers = project.receivers_of(name)
            if receivers and not name.startswith((f"{CORE}.", f"{ADMIN}.")):
                entries, serving = found.setdefault(name, ([], []))
                listed = (entry for service in receivers for entry in service.outline["schemaList"])
                entries += [
                    each for each in listed if ActionPatterns(each["actions"]).match(name) and each not in entries
                ]
                serving.append(project.id)
    return found


def _path(operation: _Operation) -> Json:
    action, response = operation.name, operation.response
    routes = ["admin"] if is_for_admin(action) else ["user", "service", "admin"]
    elements = elements_response(response, operation.errors)
    kind = parse_action(action).type
    is_get = kind == "get"
    if is_get and not action.startswith(f"{CORE}."):
        elements["content"]["*/*"] = {}
    optional = [parameter_object(name, "query") for name in ("targetServiceId", "relatedUserId", "culture", "platform")]
    common: Json = {
        "description": operation.description,
        "tags": [action.rsplit(".", 2)[0]],
        "security": [{"token": []}, {}] if is_get or operation.needs is Needs.NOTHING else [{"token": []}],
        "responses": {"200": elements, **refusal_responses(operation.errors)},
    }
    post: Json = common | {
        "operationId": action,
        "summary": action,
        "parameters": [*optional],
        "requestBody": {"content": {"application/json": {"schema": operation.payload}}},
    }
    if not operation.ignores_retry_headers:
        post["parameters"].append(parameter_object("Idempotency-Key", "header"))
    if kind == "event":
        post["parameters"].append(parameter_object("delayInMilliseconds", "query", {"type": "integer", "minimum": 0}))
    if kind == "request" and not operation.ignores_retry_headers:
        post["parameters"].append(parameter_object("Prefer", "header", {"type": "string", "enum": ["respond-async"]}))
        post["responses"] = {**post["responses"], "202": json_response("An async call.", reference_to("Promise"))}
    in_path = {"route": routes, "projectId": operation.project_ids}
    item = {
        "parameters": [parameter_object(name, "path", TEXT | {"enum": each}, True) for name, each in in_path.items()],
        "post": post,
    }
    if is_get:
        data = parameter_object(
            "data", "query", TEXT | {"contentEncoding": "base64", "description": "The payload's JSON."}
        )
        item["get"] = common | {"operationId": f"{action}.by-get", "summary": action, "parameters": [*optional, data]}
    return {f"/{{route}}/action/{{projectId}}/{action}": item}


def _webhook_paths(configuration: Configuration) -> Json:
    """A path for each webhook of an installed service."""
    serving: dict[tuple[str, str, str], list[str]] = {}
    for project in configuration.projects.values():
        for service in project.services.values():
            for name, action in service.webhooks.items():
                serving.setdefault((service.id, name, action), []).append(project.id)
    answer = {
        "description": "The service's status and data, or a refusal. 502 and 504 mean that it did not answer.",
        "content": {"text/plain": {"schema": TEXT}, "application/json": {"schema": {}}},
    }
    paths = {}
    for (service_id, name, action), project_ids in serving.items():
        common = {
            "summary": f"The webhook {name} of {service_id}",
            "description": f"It needs no token. The service gets the request unchanged, as {action}.",
            "tags": ["webhooks"],
            "responses": {"default": answer},
        }
        paths[f"/hook/{{projectId}}/{quote(service_id)}/{quote(name)}"] = {
            "parameters": [parameter_object("projectId", "path", TEXT | {"enum": project_ids}, True)],
            "get": common | {"operationId": f"hook/{service_id}/{name}/by-get"},
            "post": common | {"operationId": f"hook/{service_id}/{name}", "requestBody": {"content": {"*/*": {}}}},
        }
    return paths


def _sign_in(name: str, description: str, parameter: str, project_ids: list[str]) -> Json:
    is_anonymous = parameter == "projectId"
    parameters = [parameter_object(parameter, "query", TEXT | {"enum": project_ids} if is_anonymous else TEXT, True)]
    if is_anonymous:
        parameters.append(
            parameter_object("ttlInSeconds", "query", {"type": "integer", "minimum": 1, "maximum": 30 * 86_400})
        )
    responses = {"200": json_response("A pair of tokens.", reference_to("TokenPair")), **refusal_responses(())}
    return {
        "get": {
            "operationId": name,
            "summary": description,
            "tags": ["sign in"],
            "parameters": parameters,
            "responses": responses,
        }
    }


def _redirect_paths(configuration: Configuration) -> Json:
    """The two routes of sign-in by redirect, if any project has them."""
    providers = [
        (project.id, provider.id)
        for project in configuration.projects.values()
        for provider in project.template.identity_providers
        if provider.client_id and project.template.accounts
    ]
    if not providers:
        return {}
    in_path = [
        parameter_object(name, "path", TEXT | {"enum": sorted(set(ids))}, True)
        for name, ids in zip(("projectId", "providerId"), zip(*providers, strict=True), strict=True)
    ]

    def redirect(name: str, summary: str, required: Sequence[str], optional: Sequence[str] = ()) -> Json:
        in_query = [parameter_object(each, "query", TEXT, each in required) for each in (*required, *optional)]
        responses = {"302": {"description": "Location says where the browser goes next."}, **refusal_responses(())}
        about = {"operationId": name, "summary": summary, "tags": ["sign in"]}
        return {"get": about | {"parameters": [*in_path, *in_query], "responses": responses}}

    path = "/public/oauth/{projectId}/{providerId}"
    return {
        path: redirect("oauth", "Sends a browser to an identity provider.", ["redirectUrl", "codeChallenge"]),
        f"{path}/callback": redirect(
            "oauth-callback", "Sends it back to the app, with oauthCode or error.", ["state"], ["code", "error", "iss"]
        ),
    }
