"""Declares core's own actions. Validation, permissions, OpenAPI and the reference all follow from the declaration.

class CountNotes(Payload):
    path: Annotated[str, Meta(description="The collection to count.")]

@action("rbs.core.request.COUNT_NOTES")
async def count_notes(core: Core, call: Call, payload: CountNotes) -> NoteCount:
    '''Answers how many notes a collection holds.'''
"""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Any, Generic, TypeVar, Union, get_args, get_origin, get_type_hints

from msgspec import Struct

from rbs_core.gateway.core import Core
from rbs_core.gateway.permissions import Needs
from rbs_core.gateway.plans import Commit
from rbs_core.model.errors import CallError
from rbs_core.project.call import Call

T = TypeVar("T")
P = TypeVar("P", bound="Payload")


class Payload(Struct, rename="camel", forbid_unknown_fields=True):
    """The base of every action's payload. An unknown field is refused, so that a misspelt one cannot pass unnoticed."""


class FromCache(Struct, Generic[T]):
    """A response that is a cached copy."""

    response: T


Handler = Callable[[Core, Call, P], Awaitable[Any]]


@dataclass(frozen=True)
class CoreAction:
    """One of core's own actions. Make one with `action`, and list it in its feature's `actions`."""

    name: str
    handler: Handler[Any]
    description: str
    payload: type[Payload]
    # None for a 204.
    response: Any
    needs: Needs
    writes: bool
    # It ends in a Commit, and so is safe to run again until that is stored.
    ends_in_commit: bool
    goes_in_steps: Callable[[Any], bool]
    errors: Sequence[tuple[type[CallError], str]]
    is_private: bool
    ignores_retry_headers: bool
    template_key: str
    is_essential: bool


def action(
    name: str,
    *,
    needs: Needs = Needs.PERMISSION,
    writes: bool = False,
    goes_in_steps: Callable[[P], bool] = lambda payload: False,
    errors: Sequence[tuple[type[CallError], str]] = (),
    is_private: bool = False,
    ignores_retry_headers: bool = False,
    template_key: str = "",
    is_essential: bool = False,
) -> Callable[[Handler[P]], CoreAction]:
    """Declares an action. The handler's annotations give its payload and response, and its docstring describes it.

    A handler that writes returns a `Commit` of its response, which the gateway stores together with the call's
    Idempotency-Key. A Failure that it raises stands in the reply's element, and a Refusal becomes the HTTP error.

    needs: what a caller must have.
    writes: true for a handler that stores something without returning a Commit.
    goes_in_steps: says of a payload whether the handler also writes before its Commit.
    errors: those particular to this action, each with when it happens, for the reference.
    is_private: true if no part of its payload may be logged or mapped, whatever the template says.
    ignores_retry_headers: true if Idempotency-Key and Prefer do not apply, so that its reply is never kept.
    template_key: the optional key of the template without which a project does not have the action.
    is_essential: true for a delete or a logout, which must work on a full disk.
    """

    def declare(handler: Handler[P]) -> CoreAction:
        hints = get_type_hints(handler, include_extras=True)
        result = hints["return"]
        return CoreAction(
            name=name,
            handler=handler,
            description=inspect.getdoc(handler) or "",
            payload=hints["payload"],
            response=_response_in(result),
            needs=needs,
            writes=writes or get_origin(result) is Commit,
            ends_in_commit=get_origin(result) is Commit,
            goes_in_steps=goes_in_steps,
            errors=errors,
            is_private=is_private,
            ignores_retry_headers=ignores_retry_headers,
            template_key=template_key,
            is_essential=is_essential,
        )

    return declare


def _response_in(result: Any) -> Any:
    """The type within `Commit[T]`, or beside `FromCache[T]`."""
    if get_origin(result) is Commit or (
        get_origin(result) in (Union, UnionType) and get_origin(get_args(result)[-1]) is FromCache
    ):
        result = get_args(result)[0]
    return None if result is NoneType else result
