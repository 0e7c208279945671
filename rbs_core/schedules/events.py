"""Events for a set time, which their sender can replace or cancel, and events that commit with a batch."""

import math
from dataclasses import dataclass
from typing import Annotated, TypedDict

from msgspec import UNSET, Meta
from msgspec.structs import replace

from rbs_core.auth.logouts import Logouts
from rbs_core.gateway.actions import Payload, action
from rbs_core.gateway.core import Core
from rbs_core.gateway.event_payloads import EventKey, EventTime, EventToSend
from rbs_core.gateway.limits import RateLimits
from rbs_core.gateway.permissions import check_permission
from rbs_core.gateway.plans import Commit
from rbs_core.model import clock
from rbs_core.model.action import parse_action
from rbs_core.model.errors import BadRequest, NoReceiver, PermissionDenied, RateLimited, TooLarge, quoted
from rbs_core.project.call import Call
from rbs_core.project.json_schema.large_values import off_loop_if_large
from rbs_core.schedules.waiting_events import SendersEvents, WaitingEvent
from rbs_core.services.envelope import origin_of
from rbs_core.services.events.delayed_pushes import DELAYED_PUSHES, EventPush, push_when_due
from rbs_core.services.events.queues import EventQueues
from rbs_core.services.routing import checked_receivers, event_payload, is_for_a_user
from rbs_core.storage.transaction import Transaction

# Ten years, with as many leap days as they can have.
MAX_AHEAD = 3653 * clock.DAY


@dataclass(frozen=True)
class ScheduledEventLimits:
    """For each user. Services and the admin have none."""

    max_waiting: int = 100


class ScheduleEvent(EventToSend, kw_only=True):
    """An event, and when it goes out."""

    at: EventTime


@action(
    "rbs.core.request.SCHEDULE_EVENT",
    errors=[
        (BadRequest, "action is not an event, or payload breaks a receiver's input schema."),
        (BadRequest, "at is not an RFC 3339 time, or is more than 10 years ahead."),
        (PermissionDenied, "The caller may not send the event."),
        (NoReceiver, "targetServiceId names no installed service."),
        (TooLarge, "The payload takes more than 48 MiB for all receivers together."),
        (RateLimited, "The event's own rate limit is reached, or the caller is a user with 100 events waiting."),
    ],
)
async def schedule_event(core: Core, call: Call, payload: ScheduleEvent) -> Commit[None]:
    """Stores an event that goes out at a set time, to the services that receive it now.

    The event is permitted, limited and validated now. Using a key again replaces the event that still waits under it.
    """
    return await _plan(core, call, payload)


class CancelEvent(Payload):
    """Names one of the caller's events."""

    key: EventKey


class Cancellation(TypedDict):
    """Whether an event was cancelled."""

    cancelled: Annotated[bool, Meta(description="False if no event waited under the key, or its delivery had begun.")]


@action("rbs.core.request.CANCEL_EVENT")
async def cancel_event(core: Core, call: Call, payload: CancelEvent) -> Commit[Cancellation]:
    """Cancels the event that the caller scheduled under a key, if it still waits."""
    waiting = SendersEvents(call.project.id, call.caller, payload.key)
    await waiting.prepare(core.store)
    return Commit(waiting.keys, lambda transaction: {"cancelled": waiting.cancel(transaction)})


class BatchEvents:
    """The EventPlanner."""

    def __init__(self, core: Core) -> None:
        self._core = core

    async def plan(self, call: Call, event: EventToSend) -> Commit[None]:
        if _is_scheduled(event):
            scheduling = replace(call, action=parse_action(schedule_event.name))
            check_permission(scheduling)
            await self._core.get(RateLimits).apply(scheduling)
        return await _plan(self._core, call, event)


async def _plan(core: Core, outer_call: Call, event: EventToSend) -> Commit[None]:
    call = _call_of(outer_call, event)
    check_permission(call)
    await core.get(RateLimits).apply(call)
    if call.action.is_cores:
        raise NoReceiver(f"core has no action {call.action.name}")
    at = 0 if event.at is UNSET else _time_of(event.at, core.now())
    receivers = await off_loop_if_large(outer_call.request.content_length, checked_receivers, call)
    payload, origin = event_payload(call, receivers), origin_of(call)
    project_id, name, key = call.project.id, call.action.name, event.key or ""
    is_limited = call.caller.kind == "user" and _is_scheduled(event)
    waiting = SendersEvents(project_id, call.caller, key) if key or is_limited else None
    logouts, user_id = core.get(Logouts), call.caller.user_id
    if waiting:
        await waiting.prepare(core.store)

    def store(transaction: Transaction, record_key: str) -> WaitingEvent:
        queues, due_at, push_key = core.get(EventQueues), max(at, transaction.now), ""
        deliveries = [
            queues.add(transaction, project_id, service.id, name, payload, origin, at=at, record_key=record_key)
            for service in receivers
        ]
        if is_for_a_user(call):
            push = EventPush(
                transaction.next_version(), due_at, project_id, call.request.related_user_id, name, payload
            )
            push_when_due(core, transaction, push)
            push_key = DELAYED_PUSHES.key_of(push)
        return WaitingEvent(due_at, [delivery.key for delivery in deliveries], key, push_key)

    def decide(transaction: Transaction) -> None:
        if waiting is None:
            store(transaction, "")
            return
        waiting.free_key(transaction)
        if is_limited:
            # Another process may have just disabled the account, and cancelled its events.
            logouts.check_in(transaction, project_id, call.caller)
            _check_room(waiting.get(transaction), core.limits(ScheduledEventLimits), transaction.now)
        waiting.add(transaction, store(transaction, waiting.record_key))

    keys = [*(waiting.keys if waiting else ()), *([logouts.key_to_check(project_id, user_id)] if is_limited else ())]
    return Commit(keys, decide, len(payload) * (len(receivers) + is_for_a_user(call)))


def _is_scheduled(event: EventToSend) -> bool:
    return event.at is not UNSET or event.key is not UNSET


def _call_of(call: Call, event: EventToSend) -> Call:
    """The call that sending the event by itself would be."""
    own_action = parse_action(event.action)
    if own_action.type != "event":
        raise BadRequest(f"action must be an event, and {own_action.name} is a {own_action.type}")
    request = replace(call.request, action_name=own_action.name, target_service_id=event.target_service_id or "")
    return replace(call, action=own_action, request=request, payload=event.payload)


def _time_of(text: str, now: int) -> int:
    bad_time = BadRequest(f"at must be an RFC 3339 time such as 2030-01-31T08:00:00Z, and not {quoted(text)}")
    try:
        moment, is_exact = clock.parse_time(text)
    except ValueError:
        raise bad_time from None
    if ":" not in text:
        raise bad_time
    if moment > now + MAX_AHEAD:
        raise BadRequest("at is more than 10 years ahead")
    return moment if is_exact else moment + 1


def _check_room(events: list[WaitingEvent], limits: ScheduledEventLimits, now: int) -> None:
    if len(events) >= limits.max_waiting:
        seconds = math.ceil((min(event.at for event in events) - now) / clock.SECOND)
        message = f"a user may have {limits.max_waiting} events waiting; cancel one, or wait until one has gone out"
        raise RateLimited(message, retry_after_seconds=max(1, seconds))
