"""The route through which the outside world calls a service, with no token and with its bytes unchanged."""

import base64
from functools import partial
from typing import TypedDict

import msgspec
from msgspec.structs import replace

from rbs_core.gateway.bodies import read_whole
from rbs_core.gateway.core import Core
from rbs_core.gateway.pipeline import Gateway
from rbs_core.gateway.projects import Projects
from rbs_core.gateway.protocols import Endpoint
from rbs_core.gateway.routes import AsgiRoute, Receive, Scope, Send
from rbs_core.model.caller import Caller
from rbs_core.model.errors import (
    BadGateway,
    MethodNotAllowed,
    NoReceiver,
    Refusal,
    TimedOut,
    TooLarge,
    UnknownProject,
    quoted,
)
from rbs_core.model.reply import Element, Reply
from rbs_core.model.request import Request
from rbs_core.project.call import Call
from rbs_core.project.project import Project
from rbs_core.services.requests import Requests

MAX_BODY_BYTES = 1 << 20
METHODS = ("GET", "POST")

_OUTSIDER = Caller("unknown", "unknown", anonymous=True)
_TOO_LARGE = f"a webhook's body is at most 1 MiB ({MAX_BODY_BYTES} bytes)"
_STATUSES_WITHOUT_BODY = (204, 205)
# The service's text often repeats the sender's, and must not run as a page of core's origin.
_REPLY_HEADERS = (
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"content-security-policy", b"sandbox; default-src 'none'"),
)


class WebhookPayload(TypedDict):
    """What the service is sent."""

    method: str
    query: str
    headers: dict[str, str]
    bodyBase64: str


class NotAnswered(Refusal):
    """The service was unreachable or slow. It is an HTTP error, so that the sender tries again."""

    def __init__(self, element: Element) -> None:
        super().__init__(str(element.errors[0]))
        self.status, self.code = element.status, element.error_code


async def _serve(core: Core, scope: Scope, receive: Receive, send: Send) -> None:
    names, headers, received = scope["path_params"], _headers_of(scope), scope["state"]["request"]
    # The query and the headers are the sender's, and so say nothing of the caller.
    request = Request(received.id, received.received_at, received.source_ip, method=scope["method"])
    request.project_id = names["projectId"]
    request.headers = {name: value for name, value in headers.items() if name == "traceparent"}

    def read_endpoint() -> Endpoint:
        request.action_name = _action_of(core, request.project_id, names["serviceId"], names["name"])
        if request.method not in METHODS:
            raise MethodNotAllowed(request.method, ", ".join(METHODS))
        return Endpoint(_identify, partial(_call_service, core, scope, headers, receive))

    reply: Reply = await core.get(Gateway).enter(request, read_endpoint)
    await _send_answer(reply.elements[0], send)


WEBHOOK_ROUTE = AsgiRoute("/hook/{projectId}/{serviceId}/{name}", _serve, METHODS, holds_body=True)


def _action_of(core: Core, project_id: str, service_id: str, name: str) -> str:
    project = core.get(Projects).get(project_id)
    if project is None:
        raise UnknownProject(f"there is no project {quoted(project_id)}")
    service = project.services.get(service_id)
    if service is None or name not in service.webhooks:
        raise NoReceiver(f"no installed service {quoted(service_id)} has a webhook {quoted(name)}")
    return service.webhooks[name]


async def _identify(project: Project, request: Request) -> Caller:
    return _OUTSIDER


async def _call_service(core: Core, scope: Scope, headers: dict[str, str], receive: Receive, call: Call) -> Reply:
    payload: WebhookPayload = {
        "method": scope["method"],
        "query": _as_text(scope["query_string"]),
        "headers": headers,
        "bodyBase64": base64.b64encode(await _read_body(headers, receive)).decode(),
    }
    service = call.project.services[scope["path_params"]["serviceId"]]
    # On a copy, as the call itself is logged.
    reply = await core.get(Requests).send(replace(call, payload=payload), [service])
    [element] = reply.elements
    if element.response is None and (element.status, element.error_code) in (
        (BadGateway.status, BadGateway.code),
        (TimedOut.status, TimedOut.code),
    ):
        raise NotAnswered(element)
    return reply


def _headers_of(scope: Scope) -> dict[str, str]:
    values: dict[str, list[str]] = {}
    for name, value in scope["headers"]:
        if name != b"cookie":
            values.setdefault(name.decode(), []).append(_as_text(value))
    return {name: ", ".join(each) for name, each in values.items()}


def _as_text(raw: bytes) -> str:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("latin-1")


async def _read_body(headers: dict[str, str], receive: Receive) -> bytes:
    if float(headers.get("content-length", "0")) > MAX_BODY_BYTES:
        raise TooLarge(_TOO_LARGE)
    return await read_whole(receive, MAX_BODY_BYTES, _TOO_LARGE)


async def _send_answer(element: Element, send: Send) -> None:
    data, headers, body = element.response, [*_REPLY_HEADERS], b""
    if data is not None and element.status not in _STATUSES_WITHOUT_BODY:
        body = data.encode() if isinstance(data, str) else msgspec.json.encode(data)
        headers.append(
            (b"content-type", b"text/plain; charset=utf-8" if isinstance(data, str) else b"application/json")
        )
    if element.status != 204:
        headers.append((b"content-length", b"%d" % len(body)))
    await send({"type": "http.response.start", "status": element.status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
