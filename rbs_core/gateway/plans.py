"""A call that has passed every check, and what remains to do for it."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Generic, TypeVar

from msgspec import Struct

from rbs_core.model.reply import Reply
from rbs_core.storage.interfaces import Store
from rbs_core.storage.transaction import Transaction

T = TypeVar("T")


class Commit(Struct, Generic[T]):
    """A call's last step. The gateway commits it, so that the call's Idempotency-Key can go in the same transaction."""

    keys: Collection[str]
    decide: Callable[[Transaction], T]
    size: int = 0


class Plan(Struct):
    """Who receives a call, and the function that runs it. Making a plan has no effect yet."""

    receivers: Sequence[str]
    # A Commit's `decide` gives the Reply.
    run: Callable[[], Awaitable[Reply | Commit[Reply]]]
    # It is safe to run again until its Commit is stored.
    ends_in_commit: bool = False
    # It also writes before that.
    goes_in_steps: bool = False
    # Idempotency-Key and Prefer do not apply.
    ignores_retry_headers: bool = False
    # Its writes are made even on a full disk.
    is_essential: bool = False


async def carry_out(store: Store, plan: Plan) -> Reply:
    """Runs a plan, and commits its last step if it has one."""
    result = await plan.run()
    if isinstance(result, Reply):
        return result
    reply: Reply = await store.commit(result.keys, result.decide, result.size)
    return reply
