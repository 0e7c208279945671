"""Finds the services that receive an action, checks its payload, and sends it to them or queues it."""

import hashlib
import re
from functools import partial

import msgspec

from rbs_core.gateway.core import Core
from rbs_core.gateway.plans import Commit, Plan
from rbs_core.model.clock import DAY
from rbs_core.model.errors import BadRequest, NoReceiver, PermissionDenied, TooLarge, quoted
from rbs_core.model.integers import whole_number_in
from rbs_core.model.reply import Element, Reply
from rbs_core.project.call import Call
from rbs_core.project.services import Service, input_error
from rbs_core.services.envelope import origin_of
from rbs_core.services.events.delayed_pushes import EventPush, push_when_due
from rbs_core.services.events.queues import EventQueues
from rbs_core.services.requests import Requests
from rbs_core.storage.transaction import Transaction

# More than a body holds, as a number such as 1e15 is longer once it is written out.
MAX_EVENT_BYTES = 8 << 20
MAX_BYTES_FOR_ALL_RECEIVERS = 48 << 20
MAX_DELAY = 366 * DAY

_EVENT_ID = re.compile(r"[0-9a-f]{32}")
# Senders begin an event's id with its time. The delivery id keeps that part, as dead letters are listed by id.
_TIME_DIGITS = 16

_STARTS_A_PROCESS = ("rbs.process.request.START", "rbs.process.request.START_EXPRESS")


class Routing:
    """Plans every call that is not one of core's own actions."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._requests = core.get(Requests)
        self._events = core.get(EventQueues)

    def plan(self, call: Call) -> Plan:
        """Refuses a call that has no receiver or a bad payload, and otherwise says how to carry it out."""
        receivers = checked_receivers(call)
        names = [service.id for service in receivers]
        if call.action.type == "event":
            return Plan(names, partial(self._publish, call, receivers), ends_in_commit=True)
        return Plan(names, partial(self._requests.send, call, receivers))

    async def _publish(self, call: Call, receivers: list[Service]) -> Commit[Reply]:
        delay = _delay_of(call)
        origin, payload = origin_of(call), event_payload(call, receivers)
        project_id, event, event_id = call.project.id, call.action.name, _event_id_of(call)
        ids = {service.id: _delivery_id(call, service, event_id) if event_id else "" for service in receivers}

        def decide(transaction: Transaction) -> Reply:
            elements = []
            for service_id, delivery_id in ids.items():
                self._events.add(
                    transaction, project_id, service_id, event, payload, origin, delay=delay, delivery_id=delivery_id
                )
                elements.append(Element(service_id, 202))
                elements[-1].set_durations(call.request.received_at, transaction.now, transaction.now)
            if is_for_a_user(call):
                user_id, due_at = call.request.related_user_id, transaction.now + delay
                push = EventPush(transaction.next_version(), due_at, project_id, user_id, event, payload)
                push_when_due(self._core, transaction, push)
            return Reply(elements)

        keys = [key for each in ids.values() if each for key in self._events.keys_of_id(project_id, each)]
        return Commit(keys, decide, len(payload) * (len(receivers) + bool(delay)))


def checked_receivers(call: Call) -> list[Service]:
    """The services that get the call. Refuses one that needs a receiver and has none, or that has a bad payload."""
    receivers = _receivers(call)
    target = call.request.target_service_id
    if target and target not in call.project.services:
        raise NoReceiver(f"targetServiceId names {quoted(target)}, which is not an installed service")
    if not receivers and call.action.type != "event":
        who = f"{quoted(target)} is not a service that" if target else "no other installed service"
        raise NoReceiver(f"{who} receives {call.action.name}")
    _validate(call, receivers)
    return receivers


def event_payload(call: Call, receivers: list[Service]) -> bytes:
    """An event's payload as it is stored. Refuses one that is too large."""
    payload = msgspec.json.encode(call.payload)
    if len(payload) > MAX_EVENT_BYTES or len(payload) * len(receivers) > MAX_BYTES_FOR_ALL_RECEIVERS:
        raise TooLarge("an event is stored for each receiver, and may take 8 MiB for one and 48 MiB for all")
    return payload


def _receivers(call: Call) -> list[Service]:
    receivers = call.project.receivers_of(call.action.name)
    if target := call.request.target_service_id:
        return [service for service in receivers if service.id == target]
    return [service for service in receivers if service.id != call.caller.identity]


def _delay_of(call: Call) -> int:
    text = call.request.delay
    if not text:
        return 0
    if call.caller.kind != "service":
        raise PermissionDenied("only a service or the admin may give delayInMilliseconds")
    delay = whole_number_in(text)
    if delay is None or delay > MAX_DELAY:
        raise BadRequest(f"delayInMilliseconds must be a whole number up to {MAX_DELAY} (366 days)")
    return delay


def _event_id_of(call: Call) -> str:
    """The id that a service gave its event, so that it may safely send it again. Empty if there is none."""
    event_id = call.request.headers.get("x-rbs-eventid")
    if event_id is None or call.caller.kind != "service":
        return ""
    if not _EVENT_ID.fullmatch(event_id):
        raise BadRequest("X-Rbs-EventId must be 32 hexadecimal digits in lower case")
    return event_id


def _delivery_id(call: Call, receiver: Service, event_id: str) -> str:
    parts = (call.project.id, call.caller.key, receiver.id, call.action.name, event_id)
    return event_id[:_TIME_DIGITS] + hashlib.blake2b(msgspec.json.encode(parts), digest_size=12).hexdigest()


def is_for_a_user(call: Call) -> bool:
    """Whether an event also goes to the live sockets of its relatedUserId."""
    if not call.request.related_user_id:
        return False
    return call.project.received_by_roles.match(call.action.name)


def _validate(call: Call, receivers: list[Service]) -> None:
    name, payload = call.action.name, call.payload
    for service in receivers:
        if problem := input_error(service.schemas, name, payload):
            raise BadRequest(f"bad payload for {service.id}: {problem}")
    if name in _STARTS_A_PROCESS and call.project.process_inputs:
        process_id = payload.get("processId") if isinstance(payload, dict) else None
        if not isinstance(process_id, str):
            raise BadRequest("bad payload: processId must be text")
        schema = call.project.process_inputs.get(process_id)
        if schema and (problem := schema.first_error(payload.get("payload", {}))):
            raise BadRequest(f"bad payload for the process {process_id}: {problem} in payload")
