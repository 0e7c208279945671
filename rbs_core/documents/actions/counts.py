"""The action that counts, sums and groups the documents of a query."""

from typing import Annotated, NotRequired, TypedDict

from msgspec import UNSET, Meta, UnsetType

from rbs_core.concurrency.time_slice import TimeSlice
from rbs_core.documents.actions.queries import QueryPath, SearchText, Where
from rbs_core.documents.queries.fields import check_field
from rbs_core.documents.queries.query import parse_query
from rbs_core.documents.queries.runner import QueryRunner
from rbs_core.documents.queries.totals import CountLimits, Groups, GroupValue, Totals
from rbs_core.gateway.actions import Payload, action
from rbs_core.gateway.core import Core
from rbs_core.model.errors import AccessDenied, BadRequest, Unavailable
from rbs_core.project.call import Call

MAX_SUMS = 30


class CountDocuments(Payload):
    """Which documents to count, as in a query, and what to add up over them."""

    path: QueryPath
    where: Where = {}
    search: SearchText | UnsetType = UNSET
    sum: Annotated[list[str], Meta(max_length=MAX_SUMS, description="Dotted fields whose numbers are added up.")] = []
    group_by: Annotated[str, Meta(description="A dotted field. Each value gets its own totals.")] | UnsetType = UNSET


class Counted(TypedDict):
    """The totals of some documents."""

    count: Annotated[int, Meta(description="How many documents there are.")]
    sum: Annotated[dict[str, int | float], Meta(description="The sum of each field, which is 0 if it has no numbers.")]


class CountedGroup(Counted):
    """The totals of the documents that have one value in the field groupBy."""

    value: Annotated[GroupValue, Meta(description="The value, or null for all but numbers, text and booleans.")]


class DocumentCount(Counted):
    """The totals of all the documents that match."""

    groups: NotRequired[
        Annotated[list[CountedGroup], Meta(description="With groupBy: numbers, then text, false, true and null.")]
    ]


@action(
    "rbs.core.request.COUNT_DOCUMENTS",
    errors=[
        (BadRequest, "path, where or search would be refused in a query, or sum or groupBy has an invalid field."),
        (BadRequest, "There are more than 1,000 groups or 8 MiB of their values, or a sum is too large for a number."),
        (AccessDenied, "No access definition could let the caller read a document in this collection."),
        (Unavailable, "The count was still running after 10 s. The message gives the index to add."),
    ],
)
async def count_documents(core: Core, call: Call, payload: CountDocuments) -> DocumentCount:
    """Answers the exact count, sums and groups of the documents that the same query would give the caller."""
    query = parse_query(call, payload.path, payload.where, search=None if payload.search is UNSET else payload.search)
    summed_fields = list(dict.fromkeys(payload.sum))
    for field in summed_fields:
        check_field(field, "sum")
    groups = None
    if payload.group_by is not UNSET:
        check_field(payload.group_by, "groupBy")
        groups = Groups(payload.group_by, summed_fields, core.limits(CountLimits))

    run = await core.get(QueryRunner).start(call, query)
    if not summed_fields and groups is None:
        return {"count": await run.count(), "sum": {}}
    totals, time_slice = Totals(summed_fields), TimeSlice()
    async for documents in run.in_any_order():
        for document in documents:
            totals.add(document)
            if groups:
                groups.add(document)
            await time_slice.yield_if_over()

    counted: DocumentCount = {"count": totals.count, "sum": totals.sums()}
    if groups:
        counted["groups"] = []
        for value, each in groups.in_order():
            counted["groups"].append({"value": value, "count": each.count, "sum": each.sums()})
            await time_slice.yield_if_over()
    return counted
