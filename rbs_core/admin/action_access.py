"""Says who may send an action, who receives it, and which rate limit it counts against."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from rbs_core.admin.reference import is_for_admin
from rbs_core.gateway.actions import Payload, action
from rbs_core.gateway.core import Core
from rbs_core.gateway.features import Features
from rbs_core.gateway.permissions import Needs
from rbs_core.model.action import ADMIN, CORE, Action, parse_action
from rbs_core.model.errors import BadRequest
from rbs_core.project.call import Call
from rbs_core.project.project import Project


class DescribeAction(Payload):
    """The action to ask about."""

    action: Annotated[str, Meta(description="The action's full name.")]


class ActionAccess(Struct, rename="camel"):
    """What the project's configuration says about one action."""

    roles: Annotated[list[str], Meta(description="The roles whose users may send it.")]
    senders: Annotated[list[str], Meta(description="The services that may send it.")]
    receivers: Annotated[list[str], Meta(description="The services that receive it, or rbs.core if core answers it.")]
    rate_limit: Annotated[
        dict[str, Any] | None, Meta(description="The first entry of rateLimitOptions that matches it, or null.")
    ]


@action(f"{ADMIN}.request.DESCRIBE_ACTION", errors=[(BadRequest, "The action's name is malformed.")])
async def describe_action(core: Core, call: Call, payload: DescribeAction) -> ActionAccess:
    """Answers which roles and services may send an action, who receives it, and which rate limit applies to it."""
    project, asked = call.project, parse_action(payload.action)
    declared = next((each for each in core.get(Features).actions if each.name == asked.name), None)
    receivers = [service.id for service in project.receivers_of(asked.name)]
    if asked.is_cores and asked.type != "event":
        receivers = [CORE] if declared else []
    if is_for_admin(asked.name) or (asked.namespace == CORE and asked.type == "event"):
        return ActionAccess([], [], receivers, None)
    needs = declared.needs if declared else Needs.PERMISSION
    return ActionAccess(
        _roles(project, asked, needs), _senders(project, asked, needs), receivers, _rate_limit(project, asked)
    )


def _rate_limit(project: Project, asked: Action) -> dict[str, Any] | None:
    # The outline hides parameters' values.
    shown: list[dict[str, Any]] = project.outline["rateLimit"]["rateLimitOptions"]
    limit = project.limits.first(asked.name)
    return shown[limit.position] if limit else None


def _roles(project: Project, asked: Action, needs: Needs) -> list[str]:
    if asked.name in project.closed_to_users:
        return []
    return [
        name for name, role in project.roles.items() if needs is not Needs.PERMISSION or role.sends.match(asked.name)
    ]


def _senders(project: Project, asked: Action, needs: Needs) -> list[str]:
    is_open = needs in (Needs.TOKEN, Needs.NOTHING)
    return [name for name, service in project.services.items() if is_open or service.sends.match(asked.name)]
