"""What a call gets back. Replies are also stored as JSON for idempotency keys, so their fields' names are a format."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from rbs_core.model.errors import CallError


class Element(Struct, rename="camel"):
    """One receiver's answer to an action."""

    service_id: Annotated[str, Meta(description="The receiver: a service's id, or rbs.core.")]
    status: Annotated[int, Meta(description="This receiver's HTTP status.")]
    error_code: Annotated[str, Meta(description='Names the kind of failure. It is "0" for a success.')] = "0"
    errors: Annotated[list[Any], Meta(description="What went wrong, if anything.")] = []
    response: Annotated[Any, Meta(description="What the receiver answered, or null.")] = None
    headers: Annotated[dict[str, str], Meta(description="The headers that are passed on from the receiver.")] = {}
    duration_in_milliseconds: Annotated[int, Meta(description="The time since core received the call.")] = 0
    execution_duration_in_milliseconds: Annotated[int, Meta(description="The time that the receiver took.")] = 0
    is_extract: Annotated[bool, Meta(description="Always false.")] = False

    def set_durations(self, received_at: int, started_at: int, now: int) -> None:
        """Sets both durations, from when core received the call and when the receiver started on it."""
        if now > received_at:
            self.duration_in_milliseconds = now - received_at
        if now > started_at:
            self.execution_duration_in_milliseconds = now - started_at

    @classmethod
    def of_result(cls, service_id: str, result: Any) -> "Element":
        """A success: 200 with the result, or 204 for None."""
        return cls(service_id, 204 if result is None else 200, response=result)

    @classmethod
    def of_failure(cls, service_id: str, failure: CallError) -> "Element":
        """A failure, with the error's status, code and message."""
        return cls(service_id, failure.status, failure.code, [str(failure)])


class Answer(Struct):
    """A service's HTTP response, before it is parsed. Header names are in lower case."""

    status: int
    headers: dict[str, str]
    body: bytes

    @property
    def is_success(self) -> bool:
        """Whether the status is a 2xx."""
        return 200 <= self.status < 300


class File(Struct):
    """A get's answer that is not JSON, such as an image."""

    content_type: str
    body: bytes


class Reply(Struct):
    """What a dispatched action gets: its elements, or in their place a file, or the id of a result that is to come."""

    elements: list[Element]
    file: File | None = None
    result_id: str = ""
    # Every receiver is known to have missed the call.
    did_nothing: bool = False
    is_from_cache: bool = False
