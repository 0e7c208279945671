"""Every step of a request, in order."""

from collections.abc import Awaitable, Callable
from typing import Any

from rbs_core.gateway.core import Core
from rbs_core.gateway.core_planner import CorePlanner
from rbs_core.gateway.dispatcher import Dispatcher
from rbs_core.gateway.features import Features
from rbs_core.gateway.limits import RateLimits
from rbs_core.gateway.permissions import Needs, check_permission
from rbs_core.gateway.projects import Projects
from rbs_core.gateway.protocols import Authenticator, Endpoint, Planner
from rbs_core.model.action import Action, parse_action
from rbs_core.model.caller import NOBODY
from rbs_core.model.errors import AuthFailed, BadRequest, MethodNotAllowed, UnknownProject, quoted
from rbs_core.model.jsontext import parse_payload
from rbs_core.model.reply import Reply
from rbs_core.model.request import Request
from rbs_core.project.call import Call
from rbs_core.project.json_schema.large_values import off_loop_if_large
from rbs_core.project.project import Project
from rbs_core.telemetry.action_log import ActionLog, LogEntry
from rbs_core.telemetry.metrics import Metrics

# A larger payload is costly to parse, so it waits until its sender has passed the token's check and the rate limit.
_PARSED_AT_ONCE = 64 << 10


class Gateway:
    """The pipeline that every call passes, whether it came over HTTP or a socket."""

    def __init__(self, core: Core) -> None:
        self._projects = core.get(Projects)
        self._authenticator = core.get(Authenticator)
        self._limits = core.get(RateLimits)
        self._core_actions = {action.name: action for action in core.get(Features).actions}
        self._core_planner = CorePlanner(core, self._core_actions)
        self._service_planner = core.get(Planner)
        self._dispatcher = Dispatcher(core)
        self._now = core.now
        self._log = ActionLog(core.log, core.get(Metrics))

    async def send(self, request: Request, body: bytes | Callable[[Action], Awaitable[bytes]]) -> Reply:
        """The steps of an action. `body` is its payload, or what reads that. Raises nothing but a Refusal."""
        with LogEntry(self._log, request) as entry:
            action = parse_action(request.action_name)
            if request.method != "POST":
                _check_method(request.method, action)
            text = body if isinstance(body, bytes) else await body(action)
            size = request.content_length = len(text)
            payload = parse_payload(text) if size <= _PARSED_AT_ONCE else None
            project = entry.project = self._projects.get(request.project_id) or self._project_of_token(request)
            declared = self._core_actions.get(action.name)
            needs, entry.is_private = (declared.needs, declared.is_private) if declared else (Needs.PERMISSION, False)
            if request.token or not _may_go_without_token(request, action, needs):
                caller = await self._authenticator.identify(project, request)
            else:
                caller = NOBODY
            call = entry.call = Call(project, action, caller, request, payload, self._now)
            check_permission(call, needs)
            await self._limits.apply(call)
            if size > _PARSED_AT_ONCE:
                call.payload = parse_payload(text)
            if request.delay and action.type != "event":
                raise BadRequest(f"delayInMilliseconds is only for events, and {action.name} is a {action.type}")
            # Planning finds the receivers and validates the payload. The handlers of documents apply the access
            # rules, as a listing or a delete evaluates them for each document that it meets.
            if action.is_cores:
                plan = self._core_planner.plan(call)
            else:
                plan = await off_loop_if_large(size, self._service_planner.plan, call)
            reply = await self._dispatcher.dispatch(call, plan)
            entry.answered(reply)
            return reply

    async def enter(self, request: Request, read_endpoint: Callable[[], Endpoint]) -> Any:
        """The steps of a request that is not an action, such as signing in. Raises nothing but a Refusal."""
        with LogEntry(self._log, request) as entry:
            endpoint = read_endpoint()
            project = entry.project = self._projects.get(request.project_id) or self._project_of_token(request)
            caller = await endpoint.identify(project, request)
            call = entry.call = Call(project, parse_action(request.action_name), caller, request, None, self._now)
            endpoint.permit(call)
            await self._limits.apply(call)
            answer = await endpoint.answer(call)
            if isinstance(answer, Reply):
                entry.answered(answer)
            return answer

    def _project_of_token(self, request: Request) -> Project:
        """For a request whose URL names no project that is served."""
        if request.project_id:
            raise UnknownProject(f"there is no project {quoted(request.project_id)}")
        if project := self._projects.get(self._authenticator.project_id_in(request.token)):
            request.project_id = project.id
            return project
        raise AuthFailed("the token is for no project of this server")


def _may_go_without_token(request: Request, action: Action, needs: Needs) -> bool:
    return request.route == "user" and (action.type == "get" or needs is Needs.NOTHING)


def _check_method(method: str, action: Action) -> None:
    allowed = ("GET", "HEAD", "POST") if action.type == "get" else ("POST",)
    if method not in allowed:
        raise MethodNotAllowed(method, allowed=", ".join(allowed))
