"""The actions that begin and end a user's login."""

import json
from typing import Annotated, Any, Protocol, TypedDict

from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import replace

from rbs_core.auth.logouts import Logouts
from rbs_core.auth.user_tokens import UserTokens
from rbs_core.gateway.actions import Payload, action
from rbs_core.gateway.core import Core
from rbs_core.gateway.permissions import Needs
from rbs_core.model.caller import Caller
from rbs_core.model.errors import AccountDisabled, AuthFailed, BadRequest, Conflict, PermissionDenied, quoted
from rbs_core.project.call import Call

# Tokens travel in headers and URLs.
MAX_CLAIMS_BYTES = 16 << 10

UserId = Annotated[str, Meta(min_length=1, max_length=1024)]


class AccountDirectory(Protocol):
    """Knows the users of a project that has accounts."""

    async def delegated_user(self, call: Call, user_id: str) -> Caller | None:
        """An account's user, for a new login that the caller vouches for. None if there is no such account."""


class GenerateCustomToken(Payload):
    """Says who the user is. Give either roleNames or userRoleId, unless the user has an account."""

    user_id: Annotated[UserId, Meta(description="The user's id, which you choose.")]
    role_names: (
        Annotated[list[str], Meta(min_length=1, max_length=100, description="The user's roles.")] | UnsetType
    ) = UNSET
    user_role_id: Annotated[str, Meta(description="The user's one role, in place of roleNames.")] | UnsetType = UNSET
    claims: Annotated[
        dict[str, Any], Meta(description="What access rules and services should know of the user, up to 16 KiB.")
    ] = {}


class CustomToken(TypedDict):
    """Lets one user sign in."""

    customToken: Annotated[str, Meta(description="The user gives it to /public/auth within 120 seconds.")]


@action(
    "rbs.core.request.GENERATE_CUSTOM_TOKEN",
    errors=[
        (BadRequest, "Both or neither of roleNames and userRoleId are given, or claims is too large."),
        (BadRequest, "The admin names a role that the project does not have."),
        (PermissionDenied, "The caller is neither the admin nor a service in delegatedBy of every role."),
        (AccountDisabled, "The user's account is disabled."),
        (Conflict, "The user's account was deleted, and its documents are still being deleted."),
    ],
)
async def generate_custom_token(core: Core, call: Call, payload: GenerateCustomToken) -> CustomToken:
    """Answers a token with which a user signs in at /public/auth within 120 seconds.

    Only the admin may ask, or a service that is in delegatedBy of every role. Give roleNames or userRoleId.
    A user who has an account gets that account's roles and claims instead, and the caller must be able to manage it.
    """
    roles = _requested_roles(payload)
    for role in roles:
        check_may_delegate(call, role)
    check_claims_size(payload.claims)
    # Before the account is read, so that a change between the two reads reaches this login.
    state = await core.get(Logouts).state_of(call.project.id, payload.user_id)
    user = None
    if call.project.template.accounts:
        user = await core.get(AccountDirectory).delegated_user(call, payload.user_id)
    if user is None:
        if not roles:
            raise BadRequest("give either roleNames or userRoleId")
        user = Caller("user", roles[0], payload.user_id, roles, payload.claims)
    user = replace(user, epoch=state.at, revision=state.revision)
    return {"customToken": core.get(UserTokens).issue_custom(call.project.id, user)}


class LogoutUser(Payload):
    """Says which logins to end. With no field, it is the caller's own."""

    refresh_token: (
        Annotated[str, Meta(description="Ends the login of this refresh token, which must be the caller's own.")]
        | UnsetType
    ) = UNSET
    all_tokens: Annotated[bool, Meta(description="Ends every login of the user.")] = False
    user_id: Annotated[UserId, Meta(description="The user whom a service logs out.")] | UnsetType = UNSET


@action(
    "rbs.core.request.LOGOUT_USER",
    is_essential=True,
    needs=Needs.PERMISSION_FOR_SERVICES,
    writes=True,
    errors=[
        (BadRequest, "A service leaves out userId or allTokens."),
        (AuthFailed, "refreshToken is not a refresh token of this project."),
        (PermissionDenied, "A user gives another's userId or refreshToken."),
    ],
)
async def logout_user(core: Core, call: Call, payload: LogoutUser) -> None:
    """Ends the caller's login, the login of refreshToken, or with allTokens every login of the user.

    A service must give userId and allTokens.
    """
    project_id, logouts = call.project.id, core.get(Logouts)
    if call.caller.kind == "service":
        if payload.user_id is UNSET or not payload.all_tokens:
            raise BadRequest("a service must give userId and allTokens: true")
        await logouts.end_all_logins(project_id, payload.user_id)
        return
    login = call.caller
    if payload.refresh_token is not UNSET:
        # A login outlives each of its refresh tokens, so an expired one still names it.
        login = core.get(UserTokens).verify("refresh", project_id, payload.refresh_token, may_be_expired=True).caller
    if login.user_id != call.caller.user_id or payload.user_id not in (UNSET, call.caller.user_id):
        raise PermissionDenied("a user may name only their own userId and refreshToken")
    if payload.all_tokens:
        await logouts.end_all_logins(project_id, login.user_id)
    else:
        await logouts.end_login(project_id, login)


def may_delegate(call: Call, role_name: str) -> bool:
    """Whether the caller is the admin, or a service in the role's delegatedBy."""
    role, caller = call.project.roles.get(role_name), call.caller
    return caller.is_admin or bool(role and caller.kind == "service" and caller.identity in role.delegated_by)


def check_may_delegate(call: Call, role_name: str) -> None:
    """Refuses a caller who may not give a user this role."""
    if not may_delegate(call, role_name):
        raise PermissionDenied(f"only a service in delegatedBy of the role {quoted(role_name)} may issue its tokens")
    if role_name not in call.project.roles:
        raise BadRequest(f"the project has no role {quoted(role_name)}")


def check_claims_size(claims: dict[str, Any]) -> None:
    """Refuses claims that would make the user's tokens too long."""
    if len(json.dumps(claims, separators=(",", ":"))) > MAX_CLAIMS_BYTES:
        raise BadRequest(f"claims is larger than {MAX_CLAIMS_BYTES} bytes of JSON")


def _requested_roles(payload: GenerateCustomToken) -> tuple[str, ...]:
    if payload.role_names is UNSET:
        return () if payload.user_role_id is UNSET else (payload.user_role_id,)
    if payload.user_role_id is not UNSET:
        raise BadRequest("give either roleNames or userRoleId")
    return tuple(dict.fromkeys(payload.role_names))
