"""The admin's actions that the console stands on: a project's description and statistics, and explanations."""

from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType

from rbs_core.admin.explanations import Explanation, Inquiry
from rbs_core.admin.reference import core_actions, payload_schema
from rbs_core.admin.reports import ServiceStatus, service_statuses
from rbs_core.config.template import Question
from rbs_core.documents.queries.indexes import catalogue_key, indexes_in
from rbs_core.gateway.actions import Payload, action
from rbs_core.gateway.core import Core
from rbs_core.gateway.features import Features
from rbs_core.model.action import ADMIN
from rbs_core.model.errors import BadRequest
from rbs_core.model.path import parse_path
from rbs_core.project.call import Call
from rbs_core.project.json_schema.large_values import off_loop_if_large
from rbs_core.storage.rows import document_key, is_live
from rbs_core.telemetry.metrics import BUCKET_SECONDS, BUCKETS, CALLS, FAILED_DELIVERIES, Metrics

_RECORDS_TO_SEARCH = 50


class Explain(Question, Payload):
    """A question to the permissions and the access rules."""


@action(
    f"{ADMIN}.request.EXPLAIN",
    errors=[(BadRequest, "A path does not suit the operation, or the project could have no such caller.")],
)
async def explain(core: Core, call: Call, payload: Explain) -> Explanation:
    """Says why a caller may or may not do something at a path, with the documents as they are stored now."""
    inquiry = Inquiry(call.project, payload, call.now)
    rows = await core.store.get_few([call.project.id + path for path in inquiry.paths])
    found = zip(inquiry.paths, rows, strict=True)
    stored = {path: row for path, row in found if row and is_live(row, core.now())}
    size = call.request.content_length + sum(len(row.data) for row in stored.values())
    return await off_loop_if_large(size, inquiry.answer, stored)


class DescribeProject(Payload):
    """It has no fields."""


ProjectDescription = Annotated[
    dict[str, Any],
    Meta(description="The template's sections, along with projectId, services, coreActions and indexesBuilding."),
]


@action(f"{ADMIN}.request.DESCRIBE_PROJECT")
async def describe_project(core: Core, call: Call, payload: DescribeProject) -> ProjectDescription:
    """Answers the project's template, its services and core's actions, without secrets or parameters' values."""
    project = call.project
    indexes = indexes_in(await core.store.get(catalogue_key(project.id)))
    return {
        "projectId": project.id,
        **project.outline,
        "indexesBuilding": sum(index.state == "building" for index in indexes),
        "services": [
            {"serviceId": name, "isConnected": not service.manifest.handler, **service.outline}
            for name, service in project.services.items()
        ],
        "coreActions": [
            {"action": each.name, "input": payload_schema(each), "isPrivate": each.is_private}
            for each in core_actions(core.get(Features))
        ],
    }


class GetServiceStatuses(Payload):
    """It has no fields."""


class Statuses(Struct):
    """How a project's services are doing."""

    data: Annotated[list[ServiceStatus], Meta(description="One entry for each installed service.")]


@action(f"{ADMIN}.request.SERVICE_STATUS")
async def get_service_statuses(core: Core, call: Call, payload: GetServiceStatuses) -> Statuses:
    """Answers each installed service's connected instances, backlog and dead letters."""
    return Statuses(await service_statuses(core, call.project))


class GetStats(Payload):
    """It has no fields."""


class Totals(Struct, rename="camel"):
    """The counts of a project's calls."""

    time: Annotated[int, Meta(description="When the counts were read, in milliseconds since 1970.")]
    calls: Annotated[int, Meta(description="How many calls there have been.")]
    refusals: Annotated[int, Meta(description="How many of them had a status from 400 to 499.")]
    errors: Annotated[int, Meta(description="How many of them had a status of 500 or more.")]
    bucket_seconds: Annotated[tuple[float, ...], Meta(description="The upper bound of each bucket of latency.")]
    latency: Annotated[
        list[int], Meta(description="How many calls fell in each bucket. One more entry counts those that took longer.")
    ]
    failed_deliveries: Annotated[int, Meta(description="How many attempts to deliver an event have failed.")]


@action(f"{ADMIN}.request.STATS")
async def get_stats(core: Core, call: Call, payload: GetStats) -> Totals:
    """Answers the project's totals of calls on all processes, leaving out rbs.admin's own."""
    counts = await core.get(Metrics).totals()
    totals = Totals(core.now(), 0, 0, 0, BUCKET_SECONDS, [0] * (len(BUCKET_SECONDS) + 1), 0)
    for (name, project_id, action_name, *labels), count in counts.items():
        if project_id != call.project.id or action_name.startswith(f"{ADMIN}."):
            continue
        if name == CALLS:
            totals.calls += count
            totals.refusals += count if 400 <= int(labels[0]) < 500 else 0
            totals.errors += count if int(labels[0]) >= 500 else 0
        elif name == BUCKETS:
            totals.latency[int(labels[0])] += count
        elif name == FAILED_DELIVERIES:
            totals.failed_deliveries += count
    return totals


class GetChanges(Payload):
    """Where to look for changes, and since when."""

    path: Annotated[str, Meta(description="The document or collection to look at, with all that is beneath it.")] = "/"
    after: Annotated[int, Meta(ge=0, le=2**53, description="The position from an earlier response.")] | UnsetType = (
        UNSET
    )


class Position(Struct):
    """A place in the change log."""

    position: Annotated[
        int, Meta(description="The change log's position, which the next call sends as its after field.")
    ]
    changed: Annotated[bool, Meta(description="Whether anything may have changed. It is false if after is absent.")]


@action(f"{ADMIN}.request.CHANGES")
async def get_changes(core: Core, call: Call, payload: GetChanges) -> Position:
    """Answers the change log's position, and whether anything at or beneath a path may have changed."""
    prefix, last = document_key(call.project.id, parse_path(payload.path)) + "/", await core.store.settle()
    if payload.after is UNSET or payload.after == last:
        return Position(last, changed=False)
    records = await core.store.changes(payload.after, _RECORDS_TO_SEARCH)
    if not records or records[0].position != payload.after + 1 or records[-1].position < last:
        return Position(last, changed=True)
    changes = (change for record in records for change in record.changes())
    return Position(records[-1].position, any(f"{change.key}/".startswith(prefix) for change in changes))
