"""What core answers."""

from datetime import datetime
from typing import Any

from msgspec import Struct, field

from rbs_core.sdk.errors import error_for


class Result(Struct, rename="camel"):
    """One receiver's answer. A get's file, such as an image, is a `response` of bytes."""

    service_id: str
    status: int
    error_code: str = "0"
    errors: list[Any] = []
    response: Any = None
    headers: dict[str, str] = {}

    @property
    def ok(self) -> bool:
        return self.status < 300

    def unwrap(self) -> Any:
        """The response, or its failure as an error."""
        if self.ok:
            return self.response
        raise error_for("; ".join(map(str, self.errors)), self.status, self.error_code, service_id=self.service_id)


class Tokens(Struct, frozen=True, rename="camel"):
    access_token: str
    refresh_token: str = ""

    def __repr__(self) -> str:
        return "Tokens(...)"


class FileInfo(Struct, frozen=True, rename="camel"):
    """The file that a document carries."""

    name: str
    size: int
    content_type: str
    sha256: str


class ChangedBy(Struct, frozen=True, rename="camel"):
    """Who changed a document."""

    identity: str
    user_id: str


class _OptionalMeta(Struct, frozen=True, kw_only=True, rename="camel"):
    """Keyword-only, so that a Document's `data` can follow."""

    # None for a document with no deadline.
    expires_at: datetime | None = None
    file: FileInfo | None = None


class Meta(_OptionalMeta, frozen=True):
    id: str = field(name="_documentKey")
    path: str
    collection: str
    update_token: str
    created_at: datetime
    updated_at: datetime


class Document(Meta, frozen=True):
    data: dict[str, Any]


class Update(Struct, frozen=True):
    """A watch's documents by path, after these changes. Later updates change `documents` in place.

    With `order_by`, the documents are in that order. `pushed_out` has those of `removed` that only fell past the limit.
    `rewound` has the paths whose latest change a rewind made.
    """

    documents: dict[str, Document]
    changed: list[Document]
    removed: list[str]
    pushed_out: list[str] = []
    rewound: list[str] = []


class Group(Struct, frozen=True):
    """The documents of a count that have one value in its `group_by` field."""

    value: int | float | str | bool | None
    count: int
    sum: dict[str, int | float]


class Count(Struct, frozen=True):
    """How many documents match, and the sum of each field that was asked for."""

    count: int
    sum: dict[str, int | float]
    groups: list[Group] = []


class Event(Struct, frozen=True):
    action: str
    payload: Any
