"""Sends a request or a get to all its receivers at once."""

import asyncio
import logging
import time
from collections import Counter
from functools import partial

import msgspec

from rbs_core.gateway.core import Core
from rbs_core.gateway.protocols import AnswerCache
from rbs_core.model.errors import BadGateway, CallError, NotReached, Overloaded
from rbs_core.model.reply import Answer, Element, Reply
from rbs_core.project.call import Call
from rbs_core.project.json_schema.large_values import off_loop_if_large
from rbs_core.project.services import Service
from rbs_core.services.answers import element_of, file_in, shown_headers
from rbs_core.services.envelope import Origin, headers_for, origin_of
from rbs_core.services.transport import Transport
from rbs_core.services.usage import Usage
from rbs_core.telemetry.metrics import BROKEN_REPLIES, Metrics

logger = logging.getLogger(__name__)

# For each service of each project, in each process. It is what ends a circle of services that call each other.
MAX_UNDER_WAY = 256


class Requests:
    """Calls services while the caller waits, and counts their usage."""

    def __init__(self, core: Core) -> None:
        self._cache = core.get(AnswerCache)
        self._transport = core.get(Transport)
        self._usage = core.get(Usage)
        self._under_way: Counter[tuple[str, str]] = Counter()
        self._metrics = core.get(Metrics)
        self._now = core.now

    async def send(self, call: Call, receivers: list[Service]) -> Reply:
        """Gives a reply with one element for each receiver."""
        origin, body = origin_of(call), msgspec.json.encode(call.payload)
        if len(receivers) == 1:
            reply = await self._ask(call, receivers[0], origin, body, may_be_file=call.action.type == "get")
        else:
            reply = _together(await asyncio.gather(*(self._ask(call, service, origin, body) for service in receivers)))
        # If only some are busy, each says so in its own element, and the others answer.
        if reply.did_nothing and all(element.status == Overloaded.status for element in reply.elements):
            raise Overloaded(reply.elements[0].errors[0])
        return reply

    async def _ask(self, call: Call, service: Service, origin: Origin, body: bytes, may_be_file: bool = False) -> Reply:
        started_at = self._now()
        headers = headers_for(call.project.id, service, call.action, origin, started_at)
        try:
            if call.action.type == "get":
                answer, is_from_cache = await self._get(call, service, headers, body, may_be_file)
            else:
                answer, is_from_cache = await self._exchange(call, service, headers, body), False
            reply = _reply_of(service, answer, may_be_file)
            reply.is_from_cache = is_from_cache
            if service.schemas and not (reply.file or is_from_cache):
                await self._check_output(call, service, reply.elements[0], len(answer.body))
        except CallError as error:
            reply = Reply(
                [Element.of_failure(service.id, error)], did_nothing=isinstance(error, NotReached | Overloaded)
            )
        reply.elements[0].set_durations(call.request.received_at, started_at, self._now())
        return reply

    async def _get(
        self, call: Call, service: Service, headers: dict[str, str], body: bytes, may_be_file: bool
    ) -> tuple[Answer, bool]:
        return await self._cache.get(
            call,
            service.id,
            headers,
            ask=partial(self._exchange, call, service, headers, body),
            is_usable=partial(_is_usable, service, may_be_file),
        )

    async def _exchange(self, call: Call, service: Service, headers: dict[str, str], body: bytes) -> Answer:
        if self._under_way[call.project.id, service.id] >= MAX_UNDER_WAY:
            raise Overloaded(f"the limit of {MAX_UNDER_WAY} calls under way to {service.id} is reached; try again")
        self._under_way[call.project.id, service.id] += 1
        started_at, was_reached = time.perf_counter(), True
        try:
            return await self._transport.send(call.project.id, service, call.action, headers, body)
        except NotReached:
            was_reached = False
            raise
        finally:
            self._under_way[call.project.id, service.id] -= 1
            if was_reached:
                self._usage.count(call.project.id, service, call.action.name, 1, time.perf_counter() - started_at)

    async def _check_output(self, call: Call, service: Service, element: Element, size: int) -> None:
        for schemas in service.schemas if element.status < 300 else ():
            if not schemas.actions.match(call.action.name):
                continue
            if problem := await off_loop_if_large(size, schemas.output.first_error, element.response):
                self._metrics.count(BROKEN_REPLIES, call.project.id, service.id)
                logger.warning(
                    "The reply of %s to %s in request %s breaks its output schema: %s",
                    service.id,
                    call.action.name,
                    call.request.id,
                    problem,
                )
                return


def _reply_of(service: Service, answer: Answer, may_be_file: bool) -> Reply:
    if may_be_file and (file := file_in(answer)):
        return Reply([Element(service.id, answer.status, headers=shown_headers(answer))], file)
    return Reply([element_of(service.id, answer)])


def _is_usable(service: Service, may_be_file: bool, answer: Answer) -> bool:
    try:
        _reply_of(service, answer, may_be_file)
    except BadGateway:
        return False
    return True


def _together(replies: list[Reply]) -> Reply:
    return Reply(
        [reply.elements[0] for reply in replies],
        did_nothing=all(reply.did_nothing for reply in replies),
        is_from_cache=all(reply.is_from_cache for reply in replies),
    )
