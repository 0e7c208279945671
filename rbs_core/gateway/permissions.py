"""Who may send which action, and in whose name."""

from collections.abc import Iterator
from enum import Enum

from rbs_core.model.action import ADMIN, CORE
from rbs_core.model.errors import PermissionDenied
from rbs_core.project.call import Call
from rbs_core.project.project import Role


class Needs(Enum):
    """What a caller must have to send an action."""

    PERMISSION = "a permission"
    # The handler then confines a user to their own data.
    PERMISSION_FOR_SERVICES = "a user's token, or a service's permission"
    TOKEN = "a token, and no permission"
    NOTHING = "neither a token nor a permission"


def check_permission(call: Call, needs: Needs = Needs.PERMISSION) -> None:
    """Refuses a caller who may not send the call's action, or may not name its relatedUserId."""
    action, caller = call.action, call.caller
    if action.type == "event" and action.namespace == CORE:
        raise PermissionDenied(f"only core sends {CORE}.event.*")
    if caller.is_admin:
        return
    if action.namespace == ADMIN:
        raise PermissionDenied(f"only the admin may send {ADMIN}.*")
    if action.name in call.project.closed_to_users and caller.kind != "service":
        raise PermissionDenied(f"{action.name} belongs to a schedule or a webhook, so no user may send it")
    if not _may_send(call, needs):
        who = f"the service {caller.identity}" if caller.kind == "service" else f"the role {' or '.join(caller.roles)}"
        raise PermissionDenied(f"{action.name} is not in the sends of {who}")
    if call.request.related_user_id:
        check_may_name(call, call.request.related_user_id, "relatedUserId")


def check_may_name(call: Call, user_id: str, field: str) -> None:
    """Refuses a user who names another user in `field`, unless one of their roles has actsForOthers."""
    if call.caller.kind == "service" or user_id == call.caller.user_id:
        return
    if not any(role.acts_for_others for role in roles_of(call)):
        raise PermissionDenied(f"{field} may name only the caller, as none of their roles has actsForOthers")


def roles_of(call: Call) -> Iterator[Role]:
    """The caller's roles. One that the template does not define is left out, and so permits nothing."""
    roles = call.project.roles
    return (roles[name] for name in call.caller.roles if name in roles)


def _may_send(call: Call, needs: Needs) -> bool:
    name = call.action.name
    if call.caller.kind == "service":
        return needs in (Needs.TOKEN, Needs.NOTHING) or call.project.services[call.caller.identity].sends.match(name)
    roles = call.project.roles
    for role_name in call.caller.roles:
        if role_name in roles and roles[role_name].sends.match(name):
            return True
    return needs is not Needs.PERMISSION
