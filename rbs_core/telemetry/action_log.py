"""The action log: one line for each call, refusals included."""

import asyncio
import logging
import time
from types import TracebackType
from typing import Any

from msgspec import UNSET, Struct, field
from msgspec.structs import replace

from rbs_core.model.caller import Caller
from rbs_core.model.clock import iso_time
from rbs_core.model.errors import InternalError, Refusal
from rbs_core.model.reply import Reply
from rbs_core.model.request import Request
from rbs_core.project.call import Call
from rbs_core.project.masks import without_tokens
from rbs_core.project.project import Project
from rbs_core.telemetry.log_output import LogOutput
from rbs_core.telemetry.metrics import Metrics

logger = logging.getLogger(__name__)

_MAX_UNCHECKED_TEXT = 256
_UNIDENTIFIED = Caller("unknown", "")


class _Line(Struct, rename="camel", gc=False):
    time: str
    request_id: str
    project_id: str
    action: str
    caller: str
    identity: str
    user_id: str
    source_ip: str
    status: int
    error_code: str
    duration_in_milliseconds: float
    mapped: Any = UNSET
    request: Any = UNSET

    def __str__(self) -> str:
        outcome = self.status if self.error_code == "0" else f"{self.status} {self.error_code}"
        who = " ".join(part for part in (self.identity or self.caller, self.user_id, self.source_ip) if part)
        extras = "".join(f"  {extra}" for extra in (self.mapped, self.request) if extra is not UNSET)
        took = f"{self.duration_in_milliseconds} ms"
        return f"{self.time[11:23]}  {outcome}  {self.project_id}  {self.action}  {took}  {who}{extras}"


class ActionLog:
    """Logs and counts requests in the turn of the event loop after they end, all together."""

    def __init__(self, output: LogOutput, metrics: Metrics) -> None:
        self._output = output
        self._metrics = metrics
        self._ended: list[LogEntry] = []

    def add(self, entry: "LogEntry") -> None:
        if not self._ended:
            asyncio.get_running_loop().call_soon(self._flush)
        self._ended.append(entry)

    def _flush(self) -> None:
        ended, self._ended = self._ended, []
        lines = []
        for entry in ended:
            self._metrics.observe(entry.project, entry.request.action_name, entry.status, entry.seconds)
            try:
                if self._output.writes_actions:
                    lines.append(_line_of(entry))
            except Exception:
                logger.exception("A request could not be logged.")
        self._output.write(lines)


class LogEntry(Struct):
    """A context manager that logs and counts one request, however it ends. Any error inside leaves as a Refusal."""

    log: ActionLog
    request: Request
    started_at: float = field(default_factory=time.perf_counter)
    seconds: float = 0
    status: int = 200
    error_code: str = "0"
    project: Project | None = None
    call: Call | None = None
    # The call's payload is neither logged nor mapped.
    is_private: bool = False

    def answered(self, reply: Reply) -> None:
        """Takes the line's status from the reply: the highest of its elements'."""
        if reply.result_id:
            self.status = 202
        for element in reply.elements:
            if element.status > self.status:
                self.status, self.error_code = element.status, element.error_code

    def __enter__(self) -> "LogEntry":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.seconds = time.perf_counter() - self.started_at
        self.log.add(self)
        if error is None:
            return
        refusal = error if isinstance(error, Refusal) else InternalError
        self.status, self.error_code = refusal.status, refusal.code
        if isinstance(error, Exception) and not isinstance(error, Refusal):
            logger.error("Request %s failed.", self.request.id, exc_info=error)
            raise InternalError from error


def _line_of(entry: LogEntry) -> _Line:
    request, call = entry.request, entry.call
    if call:
        project_id, action, caller = call.project.id, call.action.name, call.caller
    else:
        project_id, action, caller = _unchecked(request.project_id), _unchecked(request.action_name), _UNIDENTIFIED
    line = _Line(
        iso_time(request.received_at),
        request.id,
        project_id,
        action,
        caller.kind,
        caller.identity,
        caller.user_id,
        request.source_ip,
        entry.status,
        entry.error_code,
        int(entry.seconds * 10_000) / 10,
    )
    if call and call.project.log_policy.shows_anything:
        line.request, line.mapped = call.project.log_policy.shown(
            replace(call, payload=None) if entry.is_private else call
        )
    return line


def _unchecked(text: str) -> str:
    return without_tokens(text[:_MAX_UNCHECKED_TEXT])
