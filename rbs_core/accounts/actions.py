"""Declares the actions of accounts, none of whose payloads is ever logged."""

from collections.abc import Callable, Sequence

from rbs_core.gateway.actions import CoreAction, Handler, P, action
from rbs_core.gateway.permissions import Needs
from rbs_core.model.action import CORE
from rbs_core.model.errors import CallError, NotFound, Overloaded, RateLimited, RecentLoginNeeded

Errors = Sequence[tuple[type[CallError], str]]

TOO_MANY_TRIES = (RateLimited, "There have been too many tries for this name, or from this source address.")
BUSY_HASHING = (Overloaded, "Too many passwords are waiting to be hashed.")
NO_ACCOUNT = (NotFound, "The caller has no account.")
NOT_RECENT = (RecentLoginNeeded, "The caller's login began more than recentLoginInSeconds ago, or with a custom token.")


def account_action(
    name: str, needs: Needs, errors: Errors = (), *, writes: bool = False, is_essential: bool = False
) -> Callable[[Handler[P]], CoreAction]:
    """As `action`, for rbs.core.request.`name`. One that needs no token never has its reply kept."""
    return action(
        f"{CORE}.request.{name}",
        needs=needs,
        writes=writes,
        errors=errors,
        is_private=True,
        ignores_retry_headers=needs is Needs.NOTHING,
        template_key="accounts",
        is_essential=is_essential,
    )
