"""A document's change, as subscribers and the history show it."""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

from msgspec import Meta, Raw

from rbs_core.documents.stored_files import FileMeta, file_of
from rbs_core.model.clock import iso_time
from rbs_core.storage.rows import Change


class ChangedBy(TypedDict):
    """Who made a change."""

    identity: Annotated[str, Meta(description="The user's role, or the service's id.")]
    userId: Annotated[str, Meta(description="The user's id.")]


class DocumentChange(TypedDict):
    """One write or delete of a document."""

    type: Annotated[Literal["CREATED", "UPDATED", "DELETED"], Meta(description="What the change did.")]
    data: Annotated[Any, Meta(description="The whole document after the change, or null after a delete.")]
    updateToken: Annotated[str, Meta(description="The version that the change made.")]
    changedAt: Annotated[str, Meta(description="When it was made. A rewind to this time gives this version back.")]
    changedBy: Annotated[
        ChangedBy | None, Meta(description="Who made it. It is null for an expiry, and when a socket has closed.")
    ]
    file: NotRequired[Annotated[FileMeta, Meta(description="The document's file after the change, if it has one.")]]
    rewind: NotRequired[Annotated[bool, Meta(description="It is true if a rewind made the change, and else absent.")]]


def describe_change(change: Change) -> DocumentChange:
    """Takes a change that has all its data."""
    author = change.author
    described: DocumentChange = {
        "type": "DELETED" if change.new is None else "UPDATED" if change.old else "CREATED",
        "data": Raw(change.new.data) if change.new else None,
        "updateToken": change.version,
        "changedAt": iso_time(change.at),
        "changedBy": {"identity": author.identity, "userId": author.user_id} if author else None,
    }
    if file := file_of(change.new):
        described["file"] = file.meta()
    if change.cause == "rewind":
        described["rewind"] = True
    return described
