"""Sending actions."""

import copy
import secrets
from collections.abc import Callable, Mapping
from typing import Any, Self, TypedDict, Unpack

import msgspec

from rbs_core.sdk.connection import Connection, Response
from rbs_core.sdk.encoding import to_json
from rbs_core.sdk.errors import RbsError, Unavailable
from rbs_core.sdk.values import Result

_HARMLESS_STEMS = {
    "core": """
        CONSISTENT_DOCUMENT COUNT_DOCUMENTS DOCUMENT EXCHANGE_ID_TOKEN FILE_URL GENERATE_CUSTOM_TOKEN GET_INVALIDATION
        GET_RESULT LIST_ACCOUNTS LIST_COLLECTIONS LIST_DOCUMENTS MY_ACCOUNT PING PROJECT_DETAIL QUERY_DOCUMENTS
    """,
    "admin": """
        CHANGES CONFIGURATION_STATUS DESCRIBE_ACTION DESCRIBE_PROJECT DOCUMENT_HISTORY EXPLAIN LIST_ABSENT_PARENTS
        LIST_BACKUPS LIST_DEAD_LETTERS LIST_SCHEDULES PENDING_WORK SERVICE_STATUS SLOW_QUERIES STATS USAGE
    """,
}
# Repeating these does no harm, so they get no key. With one, core would keep each reply for a day, and need disk space.
_HARMLESS = frozenset(
    f"rbs.{model}.request.{stem}" for model, stems in _HARMLESS_STEMS.items() for stem in stems.split()
)
_PARAMETERS = {
    "target": "targetServiceId",
    "related_user_id": "relatedUserId",
    "culture": "culture",
    "platform": "platform",
}


class SendOptions(TypedDict, total=False):
    # The one service that is to get it.
    target: str
    related_user_id: str
    culture: str
    platform: str
    headers: Mapping[str, str]
    # By default each call gets a new one, which its retries share.
    idempotency_key: str
    # Seconds for each attempt.
    timeout: float
    retries: int
    # Seconds before a service's event is delivered.
    delay: float


class Actions:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.headers: Mapping[str, str] = {}
        # Called before each attempt, which it may forbid by raising.
        self.before_attempt: Callable[[], None] | None = None

    def with_headers(self, headers: Mapping[str, str]) -> Self:
        """A client that adds these to each action, and shares this one's connections and tokens."""
        twin = copy.copy(self)
        twin.headers = {**self.headers, **{name.lower(): value for name, value in headers.items()}}
        return twin

    async def send(self, action: str, payload: Any = None, **options: Unpack[SendOptions]) -> Any:
        """The response of the one receiver, whose failure is raised. NAME stands for rbs.core.request.NAME."""
        return only_response(await self.send_all(action, payload, **options))

    async def send_all(self, action: str, payload: Any = None, **options: Unpack[SendOptions]) -> list[Result]:
        """Each receiver's result. Only a refusal is raised."""
        return (await self._exchange(action, payload, options)).results()

    async def publish(self, event: str, payload: Any = None, **options: Unpack[SendOptions]) -> list[str]:
        """Returns, once core has stored the event, the services that will get it."""
        if ".event." not in event:
            raise ValueError(f"{event} is not an event, such as acme.order.event.PAID")
        return [result.service_id for result in await self.send_all(event, payload, **options)]

    async def send_and_forget(self, action: str, payload: Any = None, **options: Unpack[SendOptions]) -> None:
        """Returns at once. A failure is logged, and closing the client waits for the call."""
        check_options(options)
        frozen = msgspec.Raw(to_json({} if payload is None else payload))

        async def send() -> None:
            for result in await self.send_all(action, frozen, **options):
                result.unwrap()

        self.connection.in_background(send(), action)

    async def _exchange(self, action: str, payload: Any, options: SendOptions) -> Response:
        check_options(options)
        name = action if "." in action else f"rbs.core.request.{action}"
        body = to_json({} if payload is None else payload)
        query = {
            parameter: str(options.get(option)) for option, parameter in _PARAMETERS.items() if options.get(option)
        }
        if delay := options.get("delay"):
            query["delayInMilliseconds"] = str(round(delay * 1000))
        headers = {**self.headers, **{header.lower(): value for header, value in options.get("headers", {}).items()}}
        if "idempotency_key" in options:
            headers["idempotency-key"] = options["idempotency_key"]
        elif name not in _HARMLESS and ".get." not in name:
            headers.setdefault("idempotency-key", secrets.token_hex(16))
        answered: list[Response] = []

        async def attempt() -> Response:
            if self.before_attempt:
                self.before_attempt()
            answered.clear()
            response = await self.connection.action(name, body, query, headers, options.get("timeout"))
            # Core forgets the key of a call that reached no service, and replays any other.
            if b'"BAD_GATEWAY"' in response.body and all(result.status == 502 for result in response.results()):
                answered.append(response)
                raise Unavailable("no service was reached", 502, "BAD_GATEWAY")
            return response

        try:
            return await self.connection.with_retries(attempt, options.get("retries"))
        except Unavailable:
            if answered:
                return answered[0]
            raise


def check_options(options: SendOptions) -> None:
    """A misspelt `target` would otherwise send the action to every receiver."""
    if unknown := options.keys() - SendOptions.__optional_keys__:
        raise TypeError(f"there is no option {min(unknown)}")


def only_response(results: list[Result]) -> Any:
    if len(results) != 1:
        message = f"{len(results)} services got the action; use send_all or publish, or name a target"
        raise RbsError(message, 200, "NOT_ONE_RECEIVER")
    return results[0].unwrap()
